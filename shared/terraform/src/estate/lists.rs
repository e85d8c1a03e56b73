//! What a group's or an ACL's own list means, beside the resources that each hold one rule.
//!
//! A refresh puts every live rule in the list, whoever made it. The apply changes the list only if
//! the code has inline or dynamic blocks, and then it revokes all that they lack.

use std::{collections::HashSet, hash::Hash};

use driftless_reconcile::count;
use itertools::Itertools;

use super::{
    origin::Origin,
    view::{Moment, View},
};
use crate::plan::{Resource, Type, Value};

pub const DIRECTIONS: [&str; 2] = ["ingress", "egress"];

/// One direction of a group or an ACL, as rules of the type `R`.
pub struct List<R> {
    /// From its own attribute.
    pub inline: Vec<R>,
    /// What the last apply left in that attribute, if `inline` has only the code's constants.
    pub applied: Vec<R>,
    /// What rule resources hold now, and the apply deletes or changes.
    pub going: Vec<R>,
    /// What rule resources hold at this moment, each with whether the apply writes it.
    pub separate: Vec<(R, bool)>,
    /// A resource says that the separate rules are all that it may have.
    pub is_exclusive: bool,
}

impl<R> Default for List<R> {
    fn default() -> Self {
        let (inline, applied, going, separate, is_exclusive) = Default::default();
        Self { inline, applied, going, separate, is_exclusive }
    }
}

/// The blocks of one direction. One that is unknown stands for any number of them.
pub fn blocks<'p>(view: View<'p>, resource: &'p Resource, way: &str) -> &'p [Value] {
    let list = view.value(resource).map_or(&Value::Null, |it| it.get(way));
    match constants(view, resource, way) {
        Some(constant) => constant.items(),
        // The provider computes a list that the code leaves out.
        _ if list.is_unknown() && !view.plan.sets(resource, way) => &[],
        _ => list.items(),
    }
}

/// Where the plan leaves a list alone, only the code can show what an edit has done to it.
fn constants<'p>(view: View<'p>, resource: &'p Resource, way: &str) -> Option<&'p Value> {
    resource.constant(way).filter(|_| view.moment == Moment::Declared && !resource.changes(way))
}

/// The blocks of [`List::applied`]. A plan's code omits `dynamic` blocks, so they show only here.
pub fn applied_blocks<'p>(view: View<'p>, resource: &'p Resource, way: &str) -> &'p [Value] {
    let state = resource.recorded.as_ref().or(resource.before.as_ref());
    state.filter(|_| constants(view, resource, way).is_some()).map_or(&[], |it| it.get(way).items())
}

impl<R> List<R> {
    /// The rules at this moment. Two rules with one `identity` are the same rule.
    pub fn settle<K: Eq + Hash>(
        self,
        view: View<'_>,
        (origin, way): (&mut Origin<'_>, &'static str),
        identity: impl Fn(&R) -> K,
    ) -> Vec<R> {
        let (Self { mut inline, applied, going, mut separate, is_exclusive }, resource) =
            (self, origin.resource);
        let is_rewritten = !origin.is_foreign && resource.changes(way);
        if view.moment != Moment::Before && !is_rewritten {
            let going: HashSet<_> = going.iter().map(&identity).collect();
            inline.retain(|rule| !is_exclusive && !going.contains(&identity(rule)));
        }
        if view.moment == Moment::After && is_rewritten && !resource.is_new {
            separate.retain(|(_, is_written)| *is_written);
        }
        if view.moment == Moment::Declared && !origin.is_foreign && !is_rewritten {
            let declared: HashSet<_> = separate.iter().map(|(rule, _)| identity(rule)).collect();
            let others = inline.iter().filter(|rule| !declared.contains(&identity(rule))).count();
            let known: HashSet<_> = inline.iter().chain(&going).map(&identity).collect();
            let unexplained = applied.iter().map(&identity);
            let unexplained =
                unexplained.filter(|it| !known.contains(it) && !declared.contains(it));
            if let number @ 1.. = unexplained.count() {
                cannot_tell(origin, way, number);
            } else if !is_in_the_code(view, origin, way, (others, separate.len())) {
                inline.clear();
            }
        }
        separate.into_iter().map(|(rule, _)| rule).chain(inline).unique_by(identity).collect()
    }
}

/// Whether the code declares a list that the apply leaves as it is. Says so if there is no telling.
fn is_in_the_code(
    view: View<'_>,
    origin: &mut Origin<'_>,
    way: &'static str,
    (others, separate): (usize, usize),
) -> bool {
    let resource = origin.resource;
    let is_set = view.plan.sets(resource, way) || resource.kind == Type::DefaultAcl;
    if resource.constant(way).is_some() || (is_set && !resource.absorbs_an_edit(way)) {
        return true;
    } else if is_set {
        let why =
            "it was edited outside Terraform, and the plan keeps that, as `ignore_changes` does";
        origin.undeclared.push((way, Some(why.into())));
    } else if others > 0 && separate > 0 {
        let rules = count(others, "live rule");
        let remark = format!("enforcing removes {rules} in `{way}` that no rule resource here has");
        origin.remarks.push((way, remark));
    } else if others > 0 {
        cannot_tell(origin, way, others);
    }
    false
}

fn cannot_tell(origin: &mut Origin<'_>, way: &'static str, rules: usize) {
    let why = format!(
        "the plan cannot tell whether a dynamic block or a hand edit made {} in `{way}`; a plan \
         with `-replace='{}'` can",
        count(rules, "live rule"),
        origin.resource.address
    );
    origin.undeclared.push((way, Some(why)));
}

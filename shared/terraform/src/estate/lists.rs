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
    /// What rule resources hold now, and the apply deletes or changes.
    pub going: Vec<R>,
    /// What rule resources hold at this moment, each with whether the apply writes it.
    pub separate: Vec<(R, bool)>,
    /// A resource says that the separate rules are all that it may have.
    pub is_exclusive: bool,
}

impl<R> Default for List<R> {
    fn default() -> Self {
        Self { inline: Vec::new(), going: Vec::new(), separate: Vec::new(), is_exclusive: false }
    }
}

/// The blocks of one direction. One that is unknown stands for any number of them.
pub fn blocks<'p>(view: View<'p>, resource: &'p Resource, way: &str) -> &'p [Value] {
    let list = view.value(resource).map_or(&Value::Null, |it| it.get(way));
    match resource.constant(way) {
        Some(constant) if view.moment == Moment::Declared => constant.items(),
        // The provider computes a list that the code leaves out.
        _ if list.is_unknown() && !view.plan.sets(resource, way) => &[],
        _ => list.items(),
    }
}

impl<R> List<R> {
    /// The rules at this moment. Two rules with one `identity` are the same rule.
    pub fn settle<K: Eq + Hash>(
        self,
        view: View<'_>,
        (origin, way): (&mut Origin<'_>, &'static str),
        identity: impl Fn(&R) -> K,
    ) -> Vec<R> {
        let (Self { mut inline, going, mut separate, is_exclusive }, resource) =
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
            if !is_in_the_code(view, origin, way, (others, separate.len())) {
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
    let rules = format!("{} in `{way}`", count(others, "live rule"));
    if resource.constant(way).is_some() || (is_set && !resource.absorbs_an_edit(way)) {
        return true;
    } else if is_set {
        let why =
            "it was edited outside Terraform, and the plan keeps that, as `ignore_changes` does";
        origin.undeclared.push((way, Some(why.into())));
    } else if others > 0 && separate > 0 {
        let remark = format!("no rule resource here declares {rules}, so enforcing removes that");
        origin.remarks.push((way, remark));
    } else if others > 0 {
        let why = format!(
            "the plan cannot tell whether a dynamic block or a hand edit made {rules}; a plan \
             with `-replace='{}'` can",
            resource.address
        );
        origin.undeclared.push((way, Some(why)));
    }
    false
}

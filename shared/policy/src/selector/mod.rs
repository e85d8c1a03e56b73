//! `match`, `exclude` and `within`, and the exceptions to them.
//!
//! Selectors are evaluated here, never sent as API filters, where `*` and `?` would change meaning.

mod criteria;
mod exception;
mod only;
mod unknown;
mod vpc;

use std::borrow::Cow;

use driftless_catalogue::{Arn, ResourceType, is_ec2_id};
use driftless_reconcile::{
    AccountId, Compliance, Item, Judgement, Kind, Markings, Relation, Scope, Tags, printable,
};
use jiff::Timestamp;

pub(crate) use self::criteria::AnyKind;
use self::criteria::{Criteria, ForDatabases, Id, Mismatch, Plain};
pub use self::{
    exception::{Excepted, Exception},
    only::{Only, Sort},
    unknown::Unknowns,
    vpc::{VpcId, VpcNames, VpcRef},
};
use crate::{Entry, Fields, OneOrMany, resolve::WITHIN};

const ABOUT_MATCH: &str =
    "The resources to govern, such as `{tags: {env: prod}}` or `{all: true}`.";
const ABOUT_EXCLUDE: &str = "Resources to leave out, in the form of `match`. In a list, any one.";
const ABOUT_WITHIN: &str = "Must hold as well as `match`. `include` gives it to a confined file.";

/// What a selector can see of a resource.
#[derive(Debug, Clone)]
pub struct Candidate<'a> {
    /// As findings spell it.
    pub id: Cow<'a, str>,
    pub name: Option<&'a str>,
    pub vpc: Option<&'a str>,
    pub tags: &'a Tags,
    /// Only databases have one.
    pub engine: Option<&'a str>,
}

/// A candidate, and where it is.
#[derive(Debug, Clone)]
pub struct Seen<'a> {
    scope: Option<&'a Scope>,
    candidate: Candidate<'a>,
    is_replica: bool,
    description: Option<&'a str>,
    sort: Option<Sort>,
    /// Of its engine. Empty if it is unknown.
    version: &'a str,
}

impl<'a> Seen<'a> {
    pub fn new(scope: &'a Scope, candidate: Candidate<'a>) -> Self {
        Self::at(Some(scope), candidate)
    }

    fn at(scope: Option<&'a Scope>, candidate: Candidate<'a>) -> Self {
        Self { scope, candidate, is_replica: false, description: None, sort: None, version: "" }
    }

    pub fn candidate(&self) -> &Candidate<'a> {
        &self.candidate
    }

    #[must_use]
    pub fn of_sort(self, sort: Sort) -> Self {
        Self { sort: Some(sort), ..self }
    }

    #[must_use]
    pub fn at_version(self, version: &'a str) -> Self {
        Self { version, ..self }
    }

    /// Judges each of `entries` that selects this, by the items that it would have `alone`.
    /// `declares` says whether one without a selector is about it.
    pub fn judge<'e, T: Selecting, Edit>(
        &self,
        entries: &'e [Entry<T>],
        declares: impl Fn(&Entry<T>) -> bool,
        alone: impl Fn(&'e Entry<T>) -> Vec<Item<Edit>>,
    ) -> Vec<Judgement> {
        let judge = |entry: &'e Entry<T>| {
            let (name, selector) = (&entry.source.name, entry.body.selector());
            if selector.map_or_else(|| declares(entry), |it| it.selects(self)) {
                return Some(Judgement::of(name, &alone(entry)));
            }
            Some(Judgement::because(name, Compliance::NotApplicable, selector?.passes_over(self)?))
        };
        entries.iter().filter_map(judge).collect()
    }

    #[must_use]
    pub fn replica(self, is_replica: bool) -> Self {
        Self { is_replica, ..self }
    }

    #[must_use]
    pub fn described(self, description: Option<&'a str>) -> Self {
        Self { description, ..self }
    }

    /// What `managed_by` goes by.
    pub fn markings(&self) -> Markings<'a> {
        let Candidate { tags, name, .. } = self.candidate;
        Markings { tags, name, description: self.description }
    }

    fn anywhere(candidate: &Candidate<'a>) -> Self {
        Self::at(None, candidate.clone())
    }

    /// What this resource adds to [`Outcome::matched`](driftless_reconcile::Outcome): the
    /// [`CarveOut::mark`] of each carve-out of `entries` that it fits.
    pub fn marks<T: Selecting>(&self, entries: &[Entry<T>]) -> Vec<String> {
        let carve_outs = entries.iter().filter_map(|it| it.body.selector());
        let carve_outs = carve_outs.flat_map(Selector::carve_outs);
        let fitting = carve_outs.filter(|it| it.criteria.hold_for(self) == Some(true));
        fitting.map(CarveOut::mark).collect()
    }
}

/// The body of an entry that may have a selector.
pub trait Selecting {
    fn selector(&self) -> Option<&Selector>;

    /// Whether [`Self::resolve_vpcs`] has anything to do.
    fn names_a_vpc(&self) -> bool {
        self.selector().is_some_and(Selector::names_a_vpc)
    }

    /// Whether it has a `within`.
    fn is_confined(&self) -> bool {
        self.selector().is_some_and(|it| it.within.is_some())
    }

    /// Makes it fit the scope that has these VPCs. The error says why it cannot.
    fn resolve_vpcs(&mut self, names: &VpcNames) -> Result<(), String>;
}

/// One id, name or other item of an `exclude` or an exception. It protects nothing if it is mistyped.
#[derive(Debug, Clone, PartialEq)]
pub struct CarveOut {
    criteria: Criteria,
    label: String,
}

impl CarveOut {
    fn all_in(criteria: &Criteria, of: &str) -> impl Iterator<Item = Self> {
        criteria.parts().into_iter().map(move |criteria| {
            let label = printable(&format!("`{{{}}}` in {of}", criteria.words()));
            Self { criteria, label }
        })
    }

    /// No entry has this as its name.
    pub fn mark(&self) -> String {
        format!("\n{}", self.label)
    }

    /// As in "`{name: bastion}` in the `exclude` of `web`".
    pub fn label(&self) -> &str {
        &self.label
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Selector {
    include: Criteria,
    within: Option<Box<Criteria>>,
    exclude: Vec<Criteria>,
    exceptions: Vec<Exception>,
    carve_outs: Vec<CarveOut>,
    /// Set if it is one control's.
    only: Option<Only>,
}

impl Selector {
    /// Reads `match`, which must be there, and `exclude`. Ids must start with `prefix`, as in `i-`.
    pub fn read(fields: &mut Fields<'_>, prefix: &str) -> Option<Self> {
        let include = fields.required::<Plain>("match", ABOUT_MATCH);
        Self::read_plain(fields, include, prefix)
    }

    /// For kinds whose entries can also declare a resource.
    pub fn read_optional(fields: &mut Fields<'_>, prefix: &str) -> Option<Option<Self>> {
        let include = fields.optional::<Plain>("match", ABOUT_MATCH).flatten();
        let selector = Self::read_plain(fields, include, prefix);
        match (fields.has("match"), fields.has(WITHIN)) {
            (true, _) => selector.map(Some),
            (false, false) => Some(None),
            (false, true) => fields.refuse(
                "vpc",
                "an entry under `within` needs `match`, as what it declared could lie outside",
                "use `match`, or declare the resource in a file that has no `within`",
            ),
        }
    }

    fn read_plain(fields: &mut Fields<'_>, include: Option<Plain>, prefix: &str) -> Option<Self> {
        let exclude = fields.optional::<OneOrMany<Plain>>("exclude", ABOUT_EXCLUDE);
        let exclude = exclude.map(|it| it.into_iter().flat_map(|it| it.0).map(|it| it.0).collect());
        let fits = |it: &ResourceType| it.prefix == prefix;
        let resolve = |text: &str| match Id::known(text, fits) {
            // Of a type that the catalogue lacks.
            Err(None) => {
                let id = Arn::parse(text).map_or(text, |arn| arn.type_and_id().1);
                is_ec2_id(id, prefix).then(|| Id::Spelled(id.into())).ok_or(None)
            }
            id => id,
        };
        let example = format!("`{prefix}0abc1234`");
        Self::complete(fields, include.map(|it| it.0), exclude, &example, resolve)
    }

    /// Also accepts `engine` and `replica`. RDS stores identifiers in lower case, so they match in any.
    pub fn read_for_databases(fields: &mut Fields<'_>) -> Option<Self> {
        let include = fields.required::<ForDatabases>("match", ABOUT_MATCH);
        let exclude = fields.optional::<OneOrMany<ForDatabases>>("exclude", ABOUT_EXCLUDE);
        let exclude = exclude.map(|it| it.into_iter().flat_map(|it| it.0).map(|it| it.0).collect());
        let resolve = |text: &str| Id::known(text, |it| it.kind == Kind::Rds);
        let example = "`orders`, `db:orders` or `cluster:orders`";
        let selector = Self::complete(fields, include.map(|it| it.0), exclude, example, resolve);
        selector.map(Self::ignoring_case_of_names)
    }

    /// For an entry of `controls`, which is about resources of several kinds.
    pub fn read_for_controls(fields: &mut Fields<'_>) -> Option<Self> {
        let include = fields.required::<AnyKind>("match", ABOUT_MATCH);
        let exclude = fields.optional::<OneOrMany<AnyKind>>("exclude", ABOUT_EXCLUDE);
        let exclude = exclude.map(|it| it.into_iter().flat_map(|it| it.0).map(|it| it.0).collect());
        Self::complete(fields, include.map(|it| it.0), exclude, "", |_| Err(None))
    }

    /// The same, for the control `id` of the entry that `fields` has.
    #[must_use]
    pub fn for_control(&self, fields: &mut Fields<'_>, id: &str, only: Only) -> Self {
        let entry = fields.entry_name().unwrap_or_default();
        let context = &mut fields.problems.context;
        context.controls.insert((entry.into(), id.into()));
        let exceptions = context.exceptions.iter().filter(|it| it.is_for_control(entry, id));
        let mut own = Self { only: Some(only), ..self.clone() };
        own.set_carve_outs(entry, exceptions.cloned().collect());
        own
    }

    fn set_carve_outs(&mut self, entry: &str, exceptions: Vec<Exception>) {
        let of = format!("the `exclude` of `{entry}`");
        let excluded = self.exclude.iter().flat_map(|it| CarveOut::all_in(it, &of));
        self.carve_outs = excluded.collect();
        for exception in &exceptions {
            self.carve_outs.extend(CarveOut::all_in(&exception.criteria, &exception.to_string()));
        }
        self.exceptions = exceptions;
    }

    /// Whether it is one control's.
    pub fn is_of_control(&self) -> bool {
        self.only.is_some()
    }

    /// Why a control does not apply to a resource of its type that its entry selects.
    pub fn passes_over(&self, seen: &Seen<'_>) -> Option<String> {
        let only = self.only.filter(|only| only.concerns(seen) && !self.is_excluded(seen))?;
        only.objection(seen).filter(|_| self.needed().all(|it| it.hold_for(seen) == Some(true)))
    }

    fn complete(
        fields: &mut Fields<'_>,
        include: Option<Criteria>,
        exclude: Option<Vec<Criteria>>,
        example: &str,
        resolve: impl Fn(&str) -> Result<Id, Option<String>>,
    ) -> Option<Self> {
        let within = fields.optional::<AnyKind>(WITHIN, ABOUT_WITHIN);
        let name = fields.entry_name().unwrap_or_default();
        if fields.has("match") {
            fields.problems.context.selecting.insert(name.into());
        }
        let (mut include, mut exclude) = (include?, exclude?);
        include.resolve_ids(fields, "match", example, &resolve);
        exclude.iter_mut().for_each(|it| it.resolve_ids(fields, "exclude", example, &resolve));
        let exceptions = fields.problems.context.exceptions.iter().filter(|it| it.is_for(name));
        let exceptions = exceptions.cloned().collect();
        let within = within?.map(|AnyKind(criteria)| Box::new(criteria));
        let mut selector =
            Self { include, within, exclude, exceptions: vec![], carve_outs: vec![], only: None };
        selector.set_carve_outs(name, exceptions);
        Some(selector)
    }

    /// The same, for resources whose names differ in more than letter case.
    #[must_use]
    pub fn ignoring_case_of_names(mut self) -> Self {
        self.criteria_mut().for_each(Criteria::ignore_case_of_names);
        self
    }

    fn criteria_mut(&mut self) -> impl Iterator<Item = &mut Criteria> {
        let own = [&mut self.include].into_iter().chain(self.within.as_deref_mut());
        let exceptions = self.exceptions.iter_mut().map(|it| &mut it.criteria);
        let carve_outs = self.carve_outs.iter_mut().map(|it| &mut it.criteria);
        own.chain(&mut self.exclude).chain(exceptions).chain(carve_outs)
    }

    /// `match` and `within`.
    fn needed(&self) -> impl Iterator<Item = &Criteria> {
        [&self.include].into_iter().chain(self.within.as_deref())
    }

    /// Until it has had [`Self::resolve_vpcs`], such a selector picks nothing that is in doubt.
    pub fn names_a_vpc(&self) -> bool {
        let carve_outs = self.carve_outs.iter().map(|it| &it.criteria);
        self.needed().chain(carve_outs).any(Criteria::names_a_vpc)
    }

    pub fn resolve_vpcs(&mut self, names: &VpcNames) {
        self.criteria_mut().for_each(|criteria| criteria.resolve_vpcs(names));
    }

    /// The tag keys that `match` looks at.
    pub fn tag_keys(&self) -> impl Iterator<Item = &str> {
        self.needed().flat_map(|criteria| criteria.tags.keys()).map(String::as_str)
    }

    /// The `accounts` of `match`.
    pub fn accounts(&self) -> impl Iterator<Item = &AccountId> {
        self.needed().flat_map(|criteria| &criteria.accounts)
    }

    pub fn carve_outs(&self) -> &[CarveOut] {
        &self.carve_outs
    }

    pub fn exceptions(&self) -> &[Exception] {
        &self.exceptions
    }

    /// The exception that holds for a resource now.
    pub fn exception(&self, seen: &Seen<'_>, now: Timestamp) -> Option<&Exception> {
        let mut holding = self.exceptions.iter().filter(|it| it.holds_at(now));
        holding.find(|it| it.criteria.hold_for(seen) != Some(false))
    }

    pub fn selects(&self, seen: &Seen<'_>) -> bool {
        self.needed().all(|it| it.hold_for(seen) == Some(true)) && !self.leaves_out(seen)
    }

    /// The key on which it hangs whether this selects a resource that is only partly known.
    pub fn doubt(&self, seen: &Seen<'_>, unknowns: &Unknowns) -> Option<&'static str> {
        let mut doubt = None;
        for criteria in self.needed() {
            let (known, first_unknown) = criteria.without(unknowns);
            (known.hold_for(seen) != Some(false)).then_some(())?;
            doubt = doubt.or(first_unknown);
        }
        let is_excluded =
            |it: &Criteria| it.without(unknowns).1.is_none() && it.hold_for(seen) == Some(true);
        let is_ruled_out = !unknowns.engine && self.objection(seen).is_some();
        doubt.filter(|_| !is_ruled_out && !self.exclude.iter().any(is_excluded))
    }

    /// Like [`Self::selects`] and [`Self::exception`] together, with the reason.
    pub fn relation(&self, seen: &Seen<'_>, now: Timestamp) -> Relation {
        for (key, criteria) in ["match", WITHIN].into_iter().zip(self.needed()) {
            match criteria.mismatch(seen) {
                Some(Mismatch::Id) => return Relation::Elsewhere,
                Some(Mismatch::Key(why)) => return Relation::Unmatched(format!("`{key}` {why}")),
                None => {}
            }
        }
        if let Some(item) = self.exclude.iter().find(|it| it.hold_for(seen) != Some(false)) {
            return Relation::Excluded(format!("`exclude` has {{{}}}", item.words()));
        }
        if let Some(why) = self.objection(seen) {
            let is_of_its_type = self.only.is_some_and(|only| only.concerns(seen));
            return if is_of_its_type { Relation::Unmatched(why) } else { Relation::Elsewhere };
        }
        self.exception(seen, now).map_or(Relation::Applies, |it| Relation::Excepted(it.reason()))
    }

    /// Whether `exclude` has it, or it is not what the control is about.
    pub fn leaves_out(&self, seen: &Seen<'_>) -> bool {
        self.is_excluded(seen) || self.objection(seen).is_some()
    }

    fn objection(&self, seen: &Seen<'_>) -> Option<String> {
        self.only?.objection(seen)
    }

    fn is_excluded(&self, seen: &Seen<'_>) -> bool {
        self.exclude.iter().any(|it| it.hold_for(seen) != Some(false))
    }

    /// Whether it selects a resource of `scope`. An ARN selects only in its own account and region.
    pub fn matches_in(&self, scope: &Scope, candidate: &Candidate<'_>) -> bool {
        self.matches_database(scope, candidate, false)
    }

    pub fn excludes_in(&self, scope: &Scope, candidate: &Candidate<'_>) -> bool {
        self.excludes_database(scope, candidate, false)
    }

    /// Like [`Self::matches_in`], for something that may be a read replica.
    pub fn matches_database(&self, scope: &Scope, it: &Candidate<'_>, is_replica: bool) -> bool {
        self.selects(&Seen::new(scope, it.clone()).replica(is_replica))
    }

    pub fn excludes_database(&self, scope: &Scope, it: &Candidate<'_>, is_replica: bool) -> bool {
        self.leaves_out(&Seen::new(scope, it.clone()).replica(is_replica))
    }

    /// Like [`Self::matches_in`] for a resource whose scope is unknown, so that an ARN is its id.
    pub fn matches(&self, candidate: &Candidate<'_>) -> bool {
        self.selects(&Seen::anywhere(candidate))
    }

    /// Like [`Self::excludes_in`] for a resource whose scope is unknown.
    pub fn excludes(&self, candidate: &Candidate<'_>) -> bool {
        self.leaves_out(&Seen::anywhere(candidate))
    }
}

#[cfg(test)]
mod tests;

//! What ties a resource of the estate to the code, and what the plan leaves open about it.

use std::collections::BTreeSet;

use driftless_policy::Unknowns;
use driftless_reconcile::{Change, Kind, State};
use serde_json::Value as Json;

use super::places::Place;
use crate::plan::{Resource, Value};

#[derive(Debug)]
pub struct Origin<'p> {
    pub kind: Kind,
    pub resource: &'p Resource,
    /// The same before and after the apply, though the id may change.
    pub key: String,
    /// Another workspace, or nobody, declares it. Only the rules that this one adds are known.
    pub is_foreign: bool,
    /// The apply changes it, or one of its rules.
    pub is_changed: bool,
    pub is_sensitive: bool,
    pub unknowns: Unknowns,
    pub gaps: Vec<Gap>,
    /// The rules that resources of their own declare, before or after.
    pub rules: Vec<(&'static str, Json, &'p Resource)>,
    /// Questions that the plan cannot answer, each with the entry that raises it.
    pub doubts: Vec<(String, String)>,
    /// What a finding about a field should add.
    pub remarks: Vec<(&'static str, String)>,
    /// The keys of an entry that the code leaves open, each with the reason if people need one.
    pub undeclared: Vec<(&'static str, Option<String>)>,
}

/// A value that a guess stands in for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gap {
    /// As in a change.
    pub field: &'static str,
    pub what: String,
}

impl<'p> Origin<'p> {
    pub fn of(kind: Kind, resource: &'p Resource, value: &Value, place: &Place) -> Self {
        let tags = value.get("tags_all");
        let unknown_keys = tags_of(value).pairs().filter(|(_, value)| value.is_unknown());
        let mut unknowns = Unknowns::default();
        unknowns.tags = unknown_keys.map(|(key, _)| key.into()).collect::<BTreeSet<_>>();
        // The provider also computes the tags of a new resource that has none.
        let has_none = !value.get("tags").is_set() && !place.may_have_default_tags;
        unknowns.all_tags = tags.is_unknown() && !has_none;
        (unknowns.account, unknowns.region) = (!place.is_account_known, !place.is_region_known);
        Self {
            kind,
            resource,
            key: resource.address.clone(),
            is_foreign: resource.is_data,
            is_changed: !resource.is_data && resource.is_changed(),
            is_sensitive: resource.is_sensitive,
            unknowns,
            gaps: Vec::new(),
            rules: Vec::new(),
            doubts: Vec::new(),
            remarks: Vec::new(),
            undeclared: Vec::new(),
        }
    }

    /// For what `rule` is a rule of, if the plan has no more than its id, or not even that.
    pub fn mentioned(kind: Kind, rule: &'p Resource, id: Option<&str>, place: &Place) -> Self {
        let mut origin = Self::of(kind, rule, &Value::Null, place);
        let unknowns = &mut origin.unknowns;
        (unknowns.name, unknowns.vpc, unknowns.all_tags) = (true, true, true);
        Self {
            key: id.unwrap_or(&rule.address).into(),
            is_foreign: true,
            is_changed: false,
            ..origin
        }
    }

    pub fn lacks(&mut self, field: &'static str, what: String) {
        let gap = Gap { field, what };
        if self.gaps.last() != Some(&gap) {
            self.gaps.push(gap);
        }
    }

    /// Takes in a resource that adds a rule or a subnet to it.
    pub fn has_part(&mut self, part: &Resource) {
        self.is_changed |= part.is_changed();
        self.is_sensitive |= part.is_sensitive;
    }

    /// Takes in a rule resource. Under `ignore_changes`, it may no longer be what the code says.
    pub fn has_rule(&mut self, rule: &Resource, way: &'static str) {
        self.has_part(rule);
        let live = rule.after.as_deref().unwrap_or(&Value::Null);
        let is_edited = |(key, value): (&str, &Value)| {
            let constant = rule.constant(key).filter(|_| key.contains("cidr"));
            !key.starts_with("tags")
                && (rule.absorbs_an_edit(key)
                    || constant.is_some_and(|it| !it.means_the_same_as(value)))
        };
        if !rule.is_changed() && live.pairs().any(is_edited) {
            let why = format!("`{}` was edited outside Terraform, and stays so", rule.address);
            self.undeclared.push((way, Some(why)));
        }
    }

    /// The rule resource that a change would take back, or make again.
    pub fn declarer_of(&self, change: &Change) -> Option<&'p Resource> {
        let State { data, .. } = change.before.as_ref().or(change.after.as_ref())?;
        let data = without_description(data.clone());
        let mut own =
            self.rules.iter().filter(|(field, it, _)| is_of(change, field) && *it == data);
        own.next_back().map(|(.., resource)| *resource)
    }
}

/// Whether a change is of `field`. A `forbid` has fields of its own for the two lists.
pub fn is_of(change: &Change, field: &str) -> bool {
    change.field == field
        || matches!(
            (change.field.as_str(), field),
            ("forbid", "ingress") | ("forbid_egress", "egress")
        )
}

pub fn without_description(mut rule: Json) -> Json {
    rule.as_object_mut().map(|keys| keys.shift_remove("description"));
    rule
}

/// With the provider's default tags, unless one unknown value has made them all unknown.
pub fn tags_of(value: &Value) -> &Value {
    let all = Some(value.get("tags_all")).filter(|it| it.is_set() && !it.is_unknown());
    all.unwrap_or(value.get("tags"))
}

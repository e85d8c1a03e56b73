//! Security groups, with the rules of their blocks and of both generations of rule resources.

mod permissions;
mod port;

use std::collections::{BTreeMap, HashSet};

use driftless_network::{Group, RawPeer, RawPermission, RawRule};
use driftless_reconcile::{Kind, Scope};

pub use self::permissions::GROUPS;
use self::permissions::Permissions;
use super::{
    Builder,
    lists::{DIRECTIONS, List, applied_blocks, blocks},
    networks::vpc_of,
    origin::{Origin, tags_of, without_description},
    view::{Link, Moment, planned},
};
use crate::plan::{Resource, Type, Value};

const RULES: &[Type] = &[Type::GroupRule, Type::IngressRule, Type::EgressRule];

/// By id, each with its scope and rules.
pub type Groups = BTreeMap<String, (Scope, Group, Vec<RawRule>)>;

struct Draft<'p> {
    scope: Scope,
    group: Group,
    origin: Origin<'p>,
    lists: [List<RawPermission>; 2],
}

type Drafts<'p> = BTreeMap<String, Draft<'p>>;

impl<'p> Builder<'p> {
    pub(super) fn add_groups(&mut self) {
        let (view, mut drafts) = (self.view, Drafts::new());
        // A managed group comes last, and so replaces a data source that reads it.
        for is_data in [true, false] {
            let groups = view.each(GROUPS).filter(|(it, _)| it.is_data == is_data);
            let groups = groups.filter_map(|(resource, value)| self.draft_group(resource, value));
            drafts.extend(groups.map(|draft| (draft.group.id.clone(), draft)));
        }
        let described = drafts.keys().cloned().collect();
        for Draft { group, origin, lists, .. } in
            drafts.values_mut().filter(|it| !it.origin.is_foreign)
        {
            let resource = origin.resource;
            for (way, list) in DIRECTIONS.into_iter().zip(lists) {
                let applied = applied_blocks(view, resource, way).iter();
                let applied = applied.map(|it| Permissions::of(view, resource, it, &group.id));
                list.applied.extend(applied.flat_map(|it| it.known));
                for block in blocks(view, resource, way) {
                    let permissions = Permissions::of(view, resource, block, &group.id);
                    list.inline.extend(self.guessed(
                        permissions,
                        &described,
                        (origin, way),
                        resource,
                    ));
                }
            }
        }
        for rule in view.ever(RULES).filter(|it| !it.is_data) {
            self.add_rule(rule, &described, &mut drafts);
        }
        for (resource, _) in view.each(&[Type::ExclusiveRules]) {
            let id = view.link(resource, "security_group_id", GROUPS).id();
            if let Some(draft) = id.and_then(|id| drafts.get_mut(&id)) {
                draft.origin.has_part(resource);
                draft.lists.iter_mut().for_each(|list| list.is_exclusive = true);
            }
        }
        drafts.into_values().for_each(|draft| self.finish_group(draft));
    }

    fn draft_group(&self, resource: &'p Resource, value: &'p Value) -> Option<Draft<'p>> {
        let (view, place) = (self.view, self.places.of(resource)?);
        let mut origin = Origin::of(Kind::SecurityGroup, resource, value, &place);
        let name = match view.given(resource, "name") {
            _ if resource.kind == Type::DefaultGroup => "default".into(),
            Some(name) => name.into(),
            None => {
                origin.unknowns.name = ["name", "name_prefix"]
                    .iter()
                    .any(|key| value.get(key).is_unknown() && view.plan.sets(resource, key));
                planned(value.get("name_prefix").text().unwrap_or("terraform-"), resource)
            }
        };
        let group = Group {
            id: view.id(resource),
            name,
            description: value.get("description").text().unwrap_or_default().into(),
            vpc: vpc_of(view, resource),
            account: Some(place.scope.account().into()),
            tags: tags_of(value).tags(),
        };
        self.estate.networks.doubt(group.vpc.as_deref(), &mut origin.unknowns);
        Some(Draft { scope: place.scope, group, origin, lists: Default::default() })
    }

    fn add_rule(
        &mut self,
        rule: &'p Resource,
        described: &HashSet<String>,
        drafts: &mut Drafts<'p>,
    ) {
        let view = self.view;
        // Its group has a place at both moments, so that only what the rule changes is new.
        for value in rule.before.iter().chain(&rule.after) {
            let Some(id) = value.get("security_group_id").text() else { continue };
            let Some(draft) = self.group_for(rule, Some(id), drafts) else { continue };
            let (at, way) = direction(rule, value);
            let known = Permissions::of(view, rule, value, id).known;
            let data = known.iter().filter_map(|it| it.data(&draft.group));
            draft.origin.rules.extend(data.map(|it| (way, without_description(it), rule)));
            draft.origin.has_part(rule);
            if rule.is_changed() && rule.before.as_ref() == Some(value) {
                draft.lists[at].going.extend(known);
            }
        }
        let Some(value) = view.value(rule) else { return };
        let ((at, way), link) =
            (direction(rule, value), view.link(rule, "security_group_id", GROUPS));
        let unclear = format!("the group that `{}` is for", rule.address);
        if let Link::Unclear(candidates) = &link {
            for id in candidates.iter().map(|it| view.id(it)) {
                drafts.entry(id).and_modify(|it| it.origin.lacks(way, unclear.clone()));
            }
        }
        let id = link.id();
        let Some(Draft { group, origin, lists, .. }) = self.group_for(rule, id.as_deref(), drafts)
        else {
            return;
        };
        if id.is_none() {
            origin.lacks(way, unclear);
        }
        let permissions = Permissions::of(view, rule, value, &group.id);
        let permissions = self.guessed(permissions, described, (origin, way), rule);
        let data = permissions.iter().filter_map(|it| it.data(group));
        origin.rules.extend(data.map(|it| (way, without_description(it), rule)));
        origin.has_rule(rule, way);
        let separate = permissions.into_iter().map(|it| (it, rule.is_changed()));
        lists[at].separate.extend(separate);
    }

    /// `None` for a group that the apply deletes.
    fn group_for<'d>(
        &self,
        rule: &'p Resource,
        id: Option<&str>,
        drafts: &'d mut Drafts<'p>,
    ) -> Option<&'d mut Draft<'p>> {
        let own_id = id.map_or_else(|| planned("sg-", rule), String::from);
        if !drafts.contains_key(&own_id) && !self.managed_ids.contains(own_id.as_str()) {
            let place = self.places.of(rule)?;
            let origin = Origin::mentioned(Kind::SecurityGroup, rule, id, &place);
            let (group, lists) = (port::bare_group(&own_id, "", None), Default::default());
            drafts.insert(own_id.clone(), Draft { scope: place.scope, group, origin, lists });
        }
        drafts.get_mut(&own_id)
    }

    /// The known permissions, and under one extreme the most that the others can admit.
    fn guessed(
        &mut self,
        Permissions { mut known, mut at_most, unknown }: Permissions,
        described: &HashSet<String>,
        (origin, way): (&mut Origin<'p>, &'static str),
        resource: &Resource,
    ) -> Vec<RawPermission> {
        if let Some(key) = unknown {
            origin.lacks(way, format!("`{key}` in the {way} of `{}`", resource.address));
        }
        let networks = &mut self.estate.networks;
        for permission in known.iter().chain(&at_most) {
            if let Some(RawPeer::PrefixList(id)) = &permission.peer {
                networks.prefix_list(id);
            }
        }
        // The policy may call it by a name that the plan does not tie to its id.
        if self.view.moment != Moment::Declared && self.entries_name_peers {
            let is_stranger = |it: &mut RawPermission| match &it.peer {
                Some(RawPeer::Group { id, .. }) => !described.contains(id),
                Some(RawPeer::PrefixList(id)) => {
                    networks.prefix_lists.get(id).is_none_or(|it| it.0.name.is_none())
                }
                _ => false,
            };
            for stranger in known.extract_if(.., is_stranger) {
                origin.lacks(
                    way,
                    format!("the name of a peer in the {way} of `{}`", resource.address),
                );
                at_most.push(stranger);
            }
        }
        if !at_most.is_empty() {
            known.extend(self.view.guess.pick(Vec::new(), at_most));
        }
        known
    }

    fn finish_group(&mut self, Draft { scope, group, mut origin, lists }: Draft<'p>) {
        let mut rules = Vec::new();
        for (way, list) in DIRECTIONS.into_iter().zip(lists) {
            let identity = |it: &RawPermission| match it.data(&group) {
                Some(data) => without_description(data).to_string(),
                None => format!("{it:?}"),
            };
            for permission in list.settle(self.view, (&mut origin, way), identity) {
                let (id, egress) = (format!("{:05}", rules.len()), Some(way == "egress"));
                rules.push(RawRule { id, group: group.id.clone(), egress, permission });
            }
        }
        self.origins.insert((scope.clone(), group.id.clone()), origin);
        self.estate.groups.insert(group.id.clone(), (scope, group, rules));
    }
}

fn direction(rule: &Resource, value: &Value) -> (usize, &'static str) {
    let is_egress = rule.kind == Type::EgressRule || value.get("type").text() == Some("egress");
    if is_egress { (1, "egress") } else { (0, "ingress") }
}

//! Reads the project's groups, and what uses those that are to go.

use std::{collections::BTreeSet, rc::Rc};

use driftless_network::rules::Step;
use driftless_policy::{Entry, Presence};
use driftless_reconcile::{CloudError, CloudResult, Fault, Run, SNOOZE_TAG, Targets};
use itertools::Itertools;

use crate::{
    entry::{GroupEntry, named},
    neutron::Neutron,
    plan::{DEFAULT_GROUP, Edit, plan},
    raw::{Group, RawRule},
    slot::Slot,
    turns,
};

pub struct Reader<'a> {
    pub neutron: &'a Neutron,
    pub run: &'a Run<'a>,
    pub entries: &'a [Entry<GroupEntry>],
}

impl Reader<'_> {
    pub async fn observe(&self, targets: &Targets) -> CloudResult<Vec<Slot>> {
        let entries = self.entries.iter().filter(|entry| targets.covers(&entry.source.name));
        let project = self.neutron.groups(self.run).await?.into();
        let mut slots: Vec<Slot> = Vec::new();
        for slot in turns::slots(entries.collect(), &project) {
            slots.push(self.with_users(slot, &slots).await?);
        }
        Ok(slots)
    }

    /// Waits for a group that we created to show, since it would otherwise be created twice.
    pub async fn refresh(&self, slot: &Slot) -> CloudResult<Slot> {
        let mut delays = self.run.retry.delays();
        let project: Rc<[Group]> = loop {
            let groups = self.neutron.groups(self.run).await?;
            if slot.created.as_ref().is_none_or(|id| groups.iter().any(|group| group.id == *id)) {
                break groups.into();
            }
            if !self.run.retry.wait(delays.next()).await {
                let detail = "it is not visible yet";
                return Err(CloudError::new(Fault::NotFound, "reading the new group", detail));
            }
        };
        let fresh = Slot { project, turn: slot.turn.begun(), users: Vec::new(), ..slot.clone() };
        self.with_users(fresh, &[]).await
    }

    /// Neutron would drop other groups' rules along with the group, so those count. A plan may
    /// expect the `earlier` turns to remove some, but the read before a deletion expects nothing.
    async fn with_users(&self, slot: Slot, earlier: &[Slot]) -> CloudResult<Slot> {
        let Some(own) = slot.group().filter(|group| self.is_unwanted(group)) else {
            return Ok(slot);
        };
        let ports = self.neutron.ports_in(self.run, &own.id).await?;
        let mut rules = self.neutron.rules_naming(self.run, &own.id).await?;
        rules.retain(|rule| {
            rule.security_group_id != own.id && !earlier.iter().any(|it| self.removes(it, rule))
        });
        let holders = rules.iter().map(|rule| rule.security_group_id.as_str()).unique();
        let named = self.unwanted_named_by(own, &slot.project);
        let is_in_circle = holders.clone().any(|id| named.contains(id));
        let ports = ports.iter().map(|id| format!("port {id}"));
        let users =
            ports.chain(holders.map(|id| format!("a rule of {}", slot.label(id)))).collect();
        Ok(Slot { users, is_in_circle, ..slot })
    }

    fn is_unwanted(&self, group: &Group) -> bool {
        group.name != DEFAULT_GROUP
            && named(self.entries, &group.name)
                .is_some_and(|it| it.body.presence == Presence::Absent)
    }

    /// The ids of the unwanted groups that `start` names, directly or through one another.
    fn unwanted_named_by<'g>(&self, start: &'g Group, project: &'g [Group]) -> BTreeSet<&'g str> {
        let (mut found, mut holders) = (BTreeSet::new(), vec![start]);
        while let Some(holder) = holders.pop() {
            let ids = holder.rules.iter().filter_map(|rule| rule.remote_group_id.as_ref());
            let peers = ids.filter_map(|id| project.iter().find(|group| group.id == *id));
            holders.extend(peers.filter(|it| self.is_unwanted(it) && found.insert(it.id.as_str())));
        }
        found
    }

    /// Whether the turn of `slot` is planned to remove `rule`, on its own or with its group.
    fn removes(&self, slot: &Slot, rule: &RawRule) -> bool {
        let Some(holder) = slot.group().filter(|it| it.id == rule.security_group_id) else {
            return false;
        };
        let tag = holder.tags.get(SNOOZE_TAG);
        let snooze = tag.and_then(|tag| self.run.guard.snoozed_by_tag(&slot.name, tag));
        let revokes = |step: &Step| step.sides().0.iter().any(|old| old.id == rule.id);
        let does = |edit: &Edit| match edit {
            Edit::Delete { .. } => true,
            Edit::Rules(_, steps) => steps.iter().any(revokes),
            _ => false,
        };
        snooze.is_none() && plan(self.entries, slot).edits().into_iter().any(does)
    }
}

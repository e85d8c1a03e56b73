//! Reads groups, and what planning needs to know about them, in few calls.

use std::{
    collections::{BTreeMap, BTreeSet},
    slice,
};

use driftless_policy::{Entry, is_ec2_id};
use driftless_reconcile::{
    CloudError, CloudResult, Fault, Mode, RESOURCES_AT_ONCE, Run, SECOND_LOOK_AFTER, Targets,
};
use itertools::Itertools;

use super::{
    entry::GroupEntry,
    port::{Group, GroupPort, Lookup},
    raw::RawRule,
    slot::{History, Slot},
    turns,
};

pub struct Reader<'a> {
    pub port: &'a dyn GroupPort,
    pub run: &'a Run<'a>,
    pub entries: &'a [Entry<GroupEntry>],
}

impl Reader<'_> {
    /// The slots, for [`Self::fill`] to complete.
    pub async fn list(&self, targets: &Targets) -> CloudResult<Vec<Slot>> {
        let ids = targets.hints.keys().map(String::as_str);
        let ids = ids.filter(|id| is_ec2_id(id, "sg-")).collect_vec();
        let which = if targets.whole_scope { Lookup::All } else { Lookup::Ids(&ids) };
        let mut groups = self.groups(which).await?;
        let scope = self.run.scope;
        let declared = self.entries.iter().filter_map(|it| Slot::declared_by(scope, it));
        let mut declared =
            declared.unique_by(|it| (it.vpc.clone(), it.name.to_ascii_lowercase())).collect_vec();
        if !targets.whole_scope {
            // A deleted group has no name left to tell whether it was a declared one.
            if targets.hints.keys().all(|id| groups.iter().any(|(group, _)| group.id == *id)) {
                declared.clear();
            } else if !declared.is_empty() {
                groups = self.groups(Lookup::All).await?;
            }
        }
        groups.retain(|(group, _)| group.belongs_to(scope));
        let is_default = |group: &&Group| group.is_default();
        let own_vpcs = groups.iter().map(|(group, _)| group).filter(is_default);
        let mut owners = own_vpcs.filter_map(|it| Some((it.vpc.clone()?, Some(true)))).collect();
        // A VPC with no group of ours is another scope's, unless an entry says that it is shared.
        declared.retain(|slot| {
            groups.iter().any(|(group, _)| group.vpc == slot.vpc)
                || self
                    .entries
                    .iter()
                    .any(|it| it.body.account.is_some() && slot.is_declared_by(it))
        });
        groups.retain(|(it, _)| {
            targets.covers(&it.id) || declared.iter().any(|at| at.is_place_of(it))
        });
        declared.retain(|slot| !groups.iter().any(|(group, _)| slot.is_place_of(group)));

        let mut slots = Vec::new();
        for slot in groups.into_iter().map(|it| Slot::of(scope, it)).chain(declared) {
            slots.extend(self.in_its_vpc(slot, &mut owners).await?);
        }
        if slots.len() > RESOURCES_AT_ONCE {
            // Governed groups share their reads. One with no id cannot be handed on, so it leads.
            slots.sort_by_cached_key(|it| (it.entries(self.entries).is_empty(), it.id.is_some()));
        }
        self.in_turns(turns::creations_first(self.entries, slots)).await
    }

    /// Finds out whose its VPC is, if an entry depends on that. `None` for an empty place that is
    /// not this scope's. `is_ours` has the answers so far, with `None` for a VPC that is not here.
    async fn in_its_vpc(
        &self,
        mut slot: Slot,
        is_ours: &mut BTreeMap<String, Option<bool>>,
    ) -> CloudResult<Option<Slot>> {
        let Run { scope, retry, .. } = *self.run;
        let is_named = self.entries.iter().any(|entry| slot.is_named_by(entry));
        let Some(vpc) = slot.vpc.clone().filter(|_| is_named) else { return Ok(Some(slot)) };
        if !is_ours.contains_key(&vpc) {
            let owner = retry.call(|| self.port.vpc_owner(scope, &vpc)).await?;
            is_ours.insert(vpc.clone(), owner.map(|owner| owner == scope.account()));
        }
        let is_ours = is_ours.get(&vpc).copied().flatten();
        slot.is_in_own_vpc = is_ours == Some(true);
        let is_wanted = is_ours.is_some() && slot.declarer(self.entries).is_some();
        Ok((is_wanted || slot.group.is_some()).then_some(slot))
    }

    async fn in_turns(&self, slots: Vec<Slot>) -> CloudResult<Vec<Slot>> {
        let Run { scope, retry, .. } = *self.run;
        let mut going = BTreeMap::new();
        for slot in &slots {
            if slot.doomed_by(self.entries).is_some_and(|it| it.source.mode == Mode::Enforce) {
                let id = slot.label();
                let members = retry.call(|| self.port.interfaces_in_group(scope, &id)).await?;
                let stays = !members.is_empty()
                    || slot.group.iter().any(Group::is_default)
                    || self.is_snoozed(slot).await;
                going.insert(id, stays);
            }
        }
        if going.is_empty() {
            return Ok(slots);
        }
        let ids = going.keys().map(String::as_str).collect_vec();
        let naming = retry.call(|| self.port.rules_with_peers(scope, &ids)).await?;
        let mut snoozed = BTreeSet::new();
        for slot in &slots {
            let id = slot.label();
            if naming.iter().any(|rule| rule.group == id) && self.is_snoozed(slot).await {
                snoozed.insert(id);
            }
        }
        Ok(turns::arrange(self.entries, slots, &going, &naming, &snoozed))
    }

    async fn is_snoozed(&self, slot: &Slot) -> bool {
        self.run.is_snoozed(&slot.label(), slot.group.as_ref().map(|group| &group.tags)).await
    }

    /// A declared group that is gone leaves its empty slot. Any other leaves `None`.
    pub async fn refresh(&self, slot: &Slot) -> CloudResult<Option<Slot>> {
        if slot.history == History::Created {
            return self.created(slot).await.map(Some);
        }
        let mut fresh = self.look(slot).await?;
        if slot.history == History::Requested && fresh.group.is_some() {
            (fresh.group, fresh.history) = (None, History::Created);
            return self.created(&fresh).await.map(Some);
        }
        if fresh.group.is_none() && slot.group.is_some() && slot.history != History::Deleted {
            self.run.retry.pause(SECOND_LOOK_AFTER).await?;
            fresh = self.look(slot).await?;
        }
        Ok((fresh.group.is_some() || slot.declarer(self.entries).is_some()).then_some(fresh))
    }

    /// Waits for a group that we created to show.
    pub async fn created(&self, slot: &Slot) -> CloudResult<Slot> {
        // Until the first read, it must have its default egress too, or that would be overlooked.
        let shows = |fresh: &Slot| {
            fresh.group.is_some() && (slot.group.is_some() || !fresh.rules.is_empty())
        };
        let mut delays = self.run.retry.delays();
        loop {
            let fresh = self.look(slot).await?;
            if shows(&fresh) {
                return Ok(fresh);
            }
            let Some(delay) = delays.next() else {
                // After so long, someone has revoked the default egress already.
                let detail = "it is not visible yet";
                let unseen = CloudError::new(Fault::NotFound, "reading the new group", detail);
                return if fresh.group.is_some() { Ok(fresh) } else { Err(unseen) };
            };
            self.run.retry.pause(delay).await?;
        }
    }

    pub async fn rules(&self, which: Lookup<'_>) -> CloudResult<Vec<RawRule>> {
        let mut rules =
            self.run.retry.call(|| self.port.group_rules(self.run.scope, which)).await?;
        rules.sort_by(|a, b| (&a.group, &a.id).cmp(&(&b.group, &b.id)));
        rules.dedup();
        Ok(rules)
    }

    pub async fn groups(&self, which: Lookup<'_>) -> CloudResult<Vec<(Group, Option<usize>)>> {
        let Run { scope, retry, .. } = *self.run;
        let mut groups = retry.call(|| self.port.groups_with_quotas(scope, which)).await?;
        groups.sort_by(|(a, _), (b, _)| a.id.cmp(&b.id));
        groups.dedup_by(|(a, _), (b, _)| a.id == b.id);
        Ok(groups)
    }

    async fn look(&self, slot: &Slot) -> CloudResult<Slot> {
        let id = slot.id.as_deref().filter(|_| {
            slot.group.is_some() || !matches!(slot.history, History::Untouched | History::Requested)
        });
        let ids = Vec::from_iter(id);
        let listed = self.groups(id.map_or(Lookup::All, |_| Lookup::Ids(&ids))).await?;
        let listed = listed.into_iter().find(|(group, _)| match id {
            Some(id) => group.id == id,
            None => slot.is_place_of(group) && group.belongs_to(&slot.scope),
        });
        let mut fresh = slot.clone();
        (fresh.group, fresh.rules, fresh.users) = (None, Vec::new(), Vec::new());
        fresh.turn.is_begun = true;
        let mut fresh = listed.into_iter().fold(fresh, Slot::holding);
        self.fill(slice::from_mut(&mut fresh)).await?;
        Ok(fresh)
    }

    /// Reads nothing about a group that no entry is about.
    pub async fn fill(&self, slots: &mut [Slot]) -> CloudResult<()> {
        let Run { scope, retry, .. } = *self.run;
        let governed = slots.iter_mut().filter(|slot| !slot.entries(self.entries).is_empty());
        let mut governed = governed.collect_vec();
        let ids = governed.iter().filter_map(|slot| Some(slot.group.as_ref()?.id.as_str()));
        let ids = ids.collect_vec();
        let rules = if ids.is_empty() { Vec::new() } else { self.rules(Lookup::Ids(&ids)).await? };
        let doomed = governed.iter().filter_map(|slot| self.doomed(slot)).collect_vec();
        let referring = match doomed.is_empty() {
            true => Vec::new(),
            false => retry.call(|| self.port.rules_with_peers(scope, &doomed)).await?,
        };
        let mut by_group = rules.into_iter().into_group_map_by(|rule| rule.group.clone());
        for slot in &mut governed {
            slot.read_at = self.run.clock.now();
            let own = slot.group.as_ref().and_then(|group| by_group.remove(&group.id));
            slot.rules = own.unwrap_or_default();
            if let Some(id) = self.doomed(slot) {
                let mut users = retry.call(|| self.port.interfaces_in_group(scope, id)).await?;
                let has_members = !users.is_empty();
                let others = referring.iter().filter(|rule| {
                    rule.group != id && rule.has_peer(id) && !slot.turn.foreseen.contains(&rule.id)
                });
                let others = others.map(|rule| &rule.group).sorted().dedup();
                users.extend(others.map(|group| format!("a rule of {group}")));
                (slot.users, slot.has_members) = (users, has_members);
            }
        }
        self.find_members(&mut governed).await?;
        self.find_dead_peers(&mut governed).await?;
        self.find_named_peers(&mut governed).await?;
        self.read_prefix_lists(&mut governed).await
    }

    async fn find_members(&self, slots: &mut [&mut Slot]) -> CloudResult<()> {
        let Run { scope, retry, .. } = *self.run;
        let is_asked = |slot: &Slot| {
            slot.entries(self.entries).iter().any(|entry| entry.body.asks_about_members())
        };
        let asked = slots.iter_mut().filter(|slot| slot.group.is_some() && is_asked(slot));
        let asked = asked.collect_vec();
        let ids = asked.iter().filter_map(|slot| slot.id.as_deref()).collect_vec();
        if ids.is_empty() {
            return Ok(());
        }
        let members = retry.call(|| self.port.interfaces_by_group(scope, &ids)).await?;
        for slot in asked {
            slot.has_members = members.get(&slot.label()).is_some_and(|all| !all.is_empty());
        }
        Ok(())
    }

    /// The id of a group that exists and should not.
    fn doomed<'s>(&self, slot: &'s Slot) -> Option<&'s str> {
        slot.doomed_by(self.entries).and(slot.id.as_deref())
    }
}

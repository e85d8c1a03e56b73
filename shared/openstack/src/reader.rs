//! Reads the project's groups, and what uses those that are to go.

use std::{collections::BTreeSet, rc::Rc};

use driftless_network::rules::Step;
use driftless_policy::{Entry, Presence};
use driftless_reconcile::{CloudError, CloudResult, Fault, Run, Targets};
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
        let mut slots = turns::slots(entries.collect(), &project);
        for slot in &mut slots {
            slot.users = self.users(slot).await?;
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
        let fresh = Slot { project, turn: slot.turn.begun(), ..slot.clone() };
        Ok(Slot { users: self.users(&fresh).await?, ..fresh })
    }

    /// Neutron would drop other groups' rules along with the group, so those count, unless this
    /// run removes them anyway: on their own, or with a group that nothing uses in its turn.
    async fn users(&self, slot: &Slot) -> CloudResult<Vec<String>> {
        let Some(own) = slot.group().filter(|group| self.is_unwanted(group)) else {
            return Ok(Vec::new());
        };
        let (mut users, mut seen) = (Vec::new(), BTreeSet::from([own.id.as_str()]));
        // Each group that has to go, and the use that remains if it cannot.
        let mut going = vec![(own, None::<String>)];
        while let Some((group, through)) = going.pop() {
            let blame = |user: String| through.clone().unwrap_or(user);
            let ports = self.neutron.ports_in(self.run, &group.id).await?;
            users.extend(ports.iter().map(|id| blame(format!("port {id}"))));
            for rule in self.neutron.rules_naming(self.run, &group.id).await? {
                let id = rule.security_group_id.as_str();
                let user = blame(format!("a rule of {}", slot.label(id)));
                match slot.project.iter().find(|holder| holder.id == id) {
                    _ if seen.contains(id) => {}
                    Some(holder) if self.goes_too(slot, holder) => {
                        seen.insert(&holder.id);
                        going.push((holder, Some(user)));
                    }
                    Some(holder) if self.will_revoke(slot, holder, &rule) => {}
                    _ => users.push(user),
                }
            }
        }
        Ok(users.into_iter().unique().collect())
    }

    fn is_unwanted(&self, group: &Group) -> bool {
        group.name != DEFAULT_GROUP
            && named(self.entries, &group.name)
                .is_some_and(|it| it.body.presence == Presence::Absent)
    }

    fn goes_too(&self, slot: &Slot, holder: &Group) -> bool {
        let name = &holder.name;
        self.is_unwanted(holder)
            && slot.named(name).len() == 1
            && (slot.turn.awaits(name) || slot.turn.precedes(name))
    }

    fn will_revoke(&self, slot: &Slot, holder: &Group, rule: &RawRule) -> bool {
        let plan = plan(self.entries, &Slot { name: holder.name.clone(), ..slot.clone() });
        let revokes = |step: &Step| step.sides().0.iter().any(|old| old.id == rule.id);
        let does = |edit: &Edit| matches!(edit, Edit::Rules(_, steps) if steps.iter().any(revokes));
        slot.turn.awaits(&holder.name) && plan.edits().into_iter().any(does)
    }
}

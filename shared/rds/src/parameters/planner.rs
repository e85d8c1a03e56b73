//! Decides what to do about each parameter of one database.

use std::iter;

use driftless_policy::Entry;
use driftless_reconcile::{Change, Item, Mode, Source, State, Status, Verdict};
use itertools::Itertools;

use super::{DesiredValue, PREFIX, Parameter, ParameterGroup, ParameterUpdate, desired::flag};
use crate::{Class, Edit, Listed, RdsEntry, Subject, database::Layout};

/// Turning one on refuses every client that does not use TLS.
const TLS_SWITCHES: [&str; 2] = ["rds.force_ssl", "require_secure_transport"];

/// Whether the database's own group has a say in any of the entry's parameters.
pub(crate) fn applies_to(entry: &RdsEntry, subject: &Subject) -> bool {
    entry.parameters.keys().any(|name| is_owner(subject, name))
}

/// A member follows its cluster's group, unless it is Aurora and someone has set the value in its own.
fn is_owner(Subject { database, parameters, .. }: &Subject, name: &str) -> bool {
    match (database.id.class(), database.layout()) {
        (Class::Cluster, _) | (_, Layout::Standalone) => true,
        (_, Layout::MultiAzCluster) => false,
        (_, Layout::Aurora) => {
            matches!(parameters.values, Some(Err(_)))
                || parameters.get(name).is_some_and(|it| it.is_set_by_user)
        }
    }
}

/// Of the `others`, one may match only a relative, or another user of the group.
pub(crate) fn items(
    matching: &[&Entry<RdsEntry>],
    others: &[&Entry<RdsEntry>],
    subject: &Subject,
) -> Vec<Item<Edit>> {
    let names = subject.parameters.managed.iter().filter(|name| is_owner(subject, name));
    names.flat_map(|name| Question { subject, name, others }.ask(matching)).collect()
}

#[derive(Clone, Copy)]
struct Demand<'a> {
    entry: &'a Entry<RdsEntry>,
    desired: &'a DesiredValue,
}

struct Question<'a> {
    subject: &'a Subject,
    name: &'a str,
    others: &'a [&'a Entry<RdsEntry>],
}

impl<'a> Question<'a> {
    fn demands(&self, entries: &[&'a Entry<RdsEntry>]) -> Vec<Demand<'a>> {
        let demand = |&entry: &&'a Entry<RdsEntry>| {
            Some(Demand { entry, desired: entry.body.parameters.get(self.name)? })
        };
        entries.iter().filter_map(demand).collect()
    }

    fn ask(&self, matching: &[&'a Entry<RdsEntry>]) -> Vec<Item<Edit>> {
        let demands = self.demands(matching);
        let Some(strictest) = demands.iter().rev().max_by_key(|it| it.entry.source.mode) else {
            return Vec::from_iter(self.missed());
        };
        let (group, live) = match self.live() {
            Ok(found) => found,
            Err((status, why)) => {
                return vec![self.item(&strictest.entry.source, Verdict::Leave(status, why))];
            }
        };
        let (enforced, mut reported): (Vec<Demand<'a>>, Vec<Demand<'a>>) =
            demands.iter().partition(|it| it.entry.source.mode == Mode::Enforce);
        // A report entry must not shape what is written, and says only what that would leave.
        reported.retain(|it| !it.desired.accepts(&goal(&enforced, live)));
        let items =
            [enforced, reported].into_iter().filter_map(|it| self.compare(&it, group, live));
        let mut items = items.collect_vec();
        let met = demands.iter().filter(|it| it.desired.accepts(live));
        let met = met.rev().max_by_key(|it| it.entry.source.mode);
        items.extend(met.and_then(|it| self.not_in_force(&it.entry.source, group, live)));
        items
    }

    fn live(&self) -> Result<(&'a ParameterGroup, &'a Parameter), (Status, String)> {
        let (parameters, name) = (&self.subject.parameters, self.name);
        let unknown = || (Status::Failed, "RDS did not say which parameter group it has".into());
        let group = parameters.group.as_ref().ok_or_else(unknown)?;
        if let Some(Err(error)) = &parameters.values {
            return Err((Status::Failed, format!("cannot read {group}: {error}")));
        }
        let why =
            format!("{group} has no `{name}`; correct the name, or narrow `match` by `engine`");
        Ok((group, parameters.get(name).ok_or((Status::Held, why))?))
    }

    fn compare(
        &self,
        demands: &[Demand<'a>],
        group: &ParameterGroup,
        live: &Parameter,
    ) -> Option<Item<Edit>> {
        let asking = demands.iter().filter(|it| !it.desired.accepts(live)).copied().collect_vec();
        let (source, goal, name) = (&asking.first()?.entry.source, goal(demands, live), self.name);
        if let Some(rival) = self.rival(demands, &goal) {
            let other = demands.iter().find(|it| it.desired.accepts(&goal));
            let (one, other) = (&other.map_or(source, |it| &it.entry.source).name, &rival.name);
            let why = format!("entries `{one}` and `{other}` disagree about {name} in {group}");
            return Some(self.item(source, Verdict::Leave(Status::Conflict, why)));
        }
        let forces_tls = TLS_SWITCHES.contains(&name) && !is(live, true) && !is(&goal, false);
        let mut affected = asking.iter().copied().chain(self.elsewhere(demands, live));
        let objector = affected.find(|it| !it.entry.body.consent.allow_disruption);
        let objector = objector.filter(|_| forces_tls).map(|it| &it.entry.source.name);
        let tls = "this refuses every client without TLS";
        let verdict = match (self.obstacle(&asking, group, live), objector) {
            (Some((status, why)), _) => Verdict::Leave(status, why),
            (None, Some(entry)) => {
                let advice = format!("give the entry `{entry}` `allow_disruption: true`");
                Verdict::Leave(
                    Status::Held,
                    format!("{tls}; make the change yourself, or {advice}"),
                )
            }
            (None, None) => {
                let Parameter { name, value, is_static, .. } = goal.clone();
                Verdict::Repair(Edit::of_parameter(ParameterUpdate { name, value, is_static }))
            }
        };
        let mut item = self.item(source, verdict).changing(vec![self.change(live, &goal)]);
        let sharers = self.subject.parameters.users.len().saturating_sub(1);
        let effects = [
            (sharers > 0).then(|| format!("{group} also serves {sharers} more")),
            live.is_static
                .then(|| format!("{name} takes effect only at a reboot, which is yours to do")),
            (forces_tls && objector.is_none()).then(|| tls.into()),
        ];
        item.effects.extend(effects.into_iter().flatten());
        Some(item)
    }

    /// An entry that `goal` would leave unmet, here or on another user of the group.
    fn rival(&self, demands: &[Demand<'a>], goal: &Parameter) -> Option<&'a Source> {
        let mut all = demands.iter().copied().chain(self.elsewhere(demands, goal));
        all.find(|it| !it.desired.accepts(goal)).map(|it| &it.entry.source)
    }

    /// What other entries enforce on the group's other users, and `value` does not meet.
    fn elsewhere(&self, demands: &[Demand<'a>], value: &Parameter) -> Vec<Demand<'a>> {
        let users = &self.subject.parameters.users;
        let mut elsewhere = self.demands(self.others);
        elsewhere.retain(|it| {
            it.entry.source.mode == Mode::Enforce
                && demands.iter().all(|own| own.entry.source.mode == Mode::Enforce)
                && !it.desired.accepts(value)
                && users.iter().any(|user| self.governs(it.entry, user))
        });
        elsewhere
    }

    fn governs(&self, entry: &Entry<RdsEntry>, user: &Listed) -> bool {
        let (selector, Subject { scope, read_at, .. }) = (&entry.body.selector, self.subject);
        let seen = user.database.seen(scope, user.is_replica);
        selector.selects(&seen) && selector.exception(&seen, *read_at).is_none()
    }

    fn obstacle(
        &self,
        asking: &[Demand<'_>],
        group: &ParameterGroup,
        live: &Parameter,
    ) -> Option<(Status, String)> {
        let parameters = &self.subject.parameters;
        let others =
            parameters.users.iter().filter(|it| it.database.id != self.subject.database.id);
        let mut outside =
            others.filter(|user| !asking.iter().any(|it| self.governs(it.entry, user)));
        let own = "give the database a group of its own, which takes a reboot";
        Some(if let Some(refusal) = parameters.refusals.get(self.name) {
            (Status::Failed, refusal.to_string())
        } else if live.is_fixed {
            (Status::Held, format!("RDS lets nobody change {}", self.name))
        } else if group.is_default() {
            (Status::Held, format!("{group} is a default one, which cannot be changed; {own}"))
        } else if let Some(user) = outside.next() {
            let id = &user.database.id;
            let why = format!("{group} also serves {id}, which the entry leaves out or excepts");
            (Status::Held, format!("{why}; govern that one too, or {own}"))
        } else {
            let id = parameters.snoozed_user.as_ref()?;
            (Status::Snoozed, format!("{group} also serves {id}, which is snoozed"))
        })
    }

    /// No call shows the running value, and one status stands for the whole group.
    fn not_in_force(
        &self,
        source: &Source,
        group: &ParameterGroup,
        live: &Parameter,
    ) -> Option<Item<Edit>> {
        let name = self.name;
        let is_ours = self.subject.parameters.written_static.contains(name);
        let status = self.subject.facts.parameter_status.as_deref();
        let verdict = match if is_ours { "pending-reboot" } else { status? } {
            "in-sync" => return None,
            "applying" => Verdict::Leave(Status::Pending, format!("RDS is applying {group}")),
            "pending-reboot" => {
                let state =
                    if live.is_static { "waits" } else { "may be waiting, with its group," };
                let advice =
                    "reboot it when you can: neither Driftless nor the maintenance window will";
                Verdict::Leave(
                    Status::Held,
                    format!("{name} is set, but {state} for a reboot; {advice}"),
                )
            }
            other => {
                Verdict::Leave(Status::Held, format!("{name} is set, but {group} is `{other}`"))
            }
        };
        Some(Item::new(format!("{PREFIX}{name} in force"), source, verdict))
    }

    /// An entry that matches only a member would otherwise do nothing, and say nothing.
    fn missed(&self) -> Option<Item<Edit>> {
        let Subject { database, relatives, .. } = self.subject;
        let live = self.live().ok().filter(|_| database.id.class() == Class::Cluster)?.1;
        self.demands(self.others).into_iter().find_map(|Demand { entry, desired }| {
            let selector = &entry.body.selector;
            let member = relatives.iter().find(|it| self.subject.is_selected(it, selector))?;
            (!desired.accepts(live) && !selector.leaves_out(&self.subject.seen())).then_some(())?;
            let why = self.subject.belongs_here(&member.id, self.name);
            let change = self.change(live, &desired.nearest(live.clone()));
            Some(self.item(&entry.source, Verdict::Leave(Status::Held, why)).changing(vec![change]))
        })
    }

    fn item(&self, source: &Source, verdict: Verdict<Edit>) -> Item<Edit> {
        Item::new(format!("{} {PREFIX}{}", source.mode, self.name), source, verdict)
    }

    fn change(&self, live: &Parameter, goal: &Parameter) -> Change {
        let default = || "the default".to_owned();
        let text = |it: &Parameter| it.value.clone().unwrap_or_else(default);
        let before = State { data: live.value.clone().into(), text: text(live) };
        let after = State { data: goal.written(), text: text(goal) };
        Change::between(format!("{PREFIX}{}", self.name), Some(before), Some(after))
    }
}

fn is(parameter: &Parameter, wanted: bool) -> bool {
    parameter.value.as_deref().and_then(flag) == Some(wanted)
}

/// An exact value has the last word, so that the others are judged against it.
fn goal(demands: &[Demand<'_>], live: &Parameter) -> Parameter {
    let is_exact = |it: &&Demand<'_>| matches!(it.desired, DesiredValue::Exactly(_));
    let in_order = iter::chain(demands, demands.iter().find(is_exact));
    in_order.fold(live.clone(), |goal, demand| demand.desired.nearest(goal))
}

//! Decides. Given what has been read, it says what to write, or what must be read first.
//!
//! Asking for reads keeps the common case cheap. A launch needs one seek, or two with a PTR record.
//! Only a contested or hand-edited name makes the planner ask for the whole zone.

mod explain;
mod holder;
mod markers;
mod party;
mod pointers;
mod service;
mod shadow;
mod slots;
mod successors;
mod survey;
#[cfg(test)]
mod tests;
mod view;
mod warnings;
mod zone;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

use driftless_reconcile::{
    AccountId, Finding, Kind, Mode, Outcome, ReasonCode, Scope, Source, Status,
};
pub use explain::explain;
use holder::Holder;
use itertools::Itertools;
use jiff::Timestamp;
pub use party::Unit;
pub use survey::{Needs, Survey, ZoneNeeds};
pub use view::ZoneView;

use crate::{
    Adoption, Entries,
    adoption::Tally,
    model::{ClaimId, Registry, Series, Unresolved, Zone, ZoneId},
};

/// The parts of the policy that DNS obeys.
#[derive(Debug, Clone)]
pub struct Rules {
    pub entries: Entries,
    /// Governs the records of entries that are no longer in the policy.
    pub default_mode: Mode,
    pub absent_grace: Duration,
    pub has_several_scopes: bool,
    /// Set for `adopt`: take records over, and do nothing else.
    pub adopt: Option<Rc<Adoption>>,
}

/// Everything that a plan is made from.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub rules: &'a Rules,
    pub survey: &'a Survey,
    pub scope: &'a Scope,
    pub registry: &'a Registry,
    pub now: Timestamp,
}

/// A plan. It is provisional, and must not be written, while it has `needs`.
#[derive(Debug, Default)]
pub struct Draft {
    pub needs: Needs,
    /// Forward zones come first, so that no PTR record precedes its name.
    pub writes: Vec<(ZoneId, Vec<Unit>)>,
    /// Whatever is not to be written.
    pub outcome: Outcome,
    /// A zone was not found, which a newer list of zones might cure.
    pub missed_a_zone: bool,
    /// EC2 does not yet show an instance that an event says has started.
    pub awaits_a_launch: bool,
    pub tally: Tally,
    /// The series that an instance waits for a slot in.
    full: BTreeSet<(ZoneId, Series)>,
}

impl Draft {
    fn note(
        &mut self,
        inputs: Inputs<'_>,
        resource: &str,
        entry: &str,
        (status, code): (Status, ReasonCode),
        why: impl ToString,
    ) {
        // Other drift is no concern of `adopt`.
        if inputs.rules.adopt.is_none() || status == Status::Failed {
            let finding = Finding::new(Kind::Dns, inputs.scope, resource, status);
            self.outcome.findings.push(finding.for_entry(entry).because(why).coded(code));
        }
    }

    fn unresolved(&mut self, inputs: Inputs<'_>, resource: &str, entry: &str, problem: Unresolved) {
        match problem {
            Unresolved::NeedsAttachments(vpc) => {
                self.needs.attachments.insert(vpc);
            }
            Unresolved::Failed(why) => {
                self.missed_a_zone = true;
                let unread = inputs.survey.catalog.unread.values().next();
                let code = unread.map_or_else(|| part("zone"), |it| ReasonCode::Call(it.fault));
                self.note(inputs, resource, entry, (Status::Failed, code), why);
            }
        }
    }
}

/// The code of a finding about one record, or one other part of an entry.
fn part(name: impl ToString) -> ReasonCode {
    ReasonCode::Part(name.to_string())
}

pub fn plan(inputs: Inputs<'_>) -> Draft {
    let mut draft = Draft::default();
    if inputs.survey.is_sweep {
        check_zones(inputs, &mut draft);
    }
    let mut holders = holder::all(inputs, &mut draft);
    if !draft.needs.members.is_empty() {
        return draft;
    }
    let (reverse, forward): (Vec<&Zone>, Vec<&Zone>) =
        inputs.survey.catalog.zones.iter().partition(|zone| zone.name.is_reverse());

    for zone in forward {
        zone::plan(inputs, zone, &mut holders, &mut draft);
    }
    if !draft.needs.is_empty() {
        if inputs.survey.is_sweep && inputs.survey.zones.is_empty() {
            foresee_reverse_zones(inputs, &holders, &mut draft);
        }
        return draft;
    }
    for holder in holders.values_mut() {
        holder.add_pointers(inputs, &mut draft);
    }
    for zone in reverse {
        zone::plan(inputs, zone, &mut holders, &mut draft);
    }
    successors::find(inputs, &mut draft);
    report_unread_accounts(inputs, &mut draft);
    let is_governed = |holder: &&Holder<'_>| holder.is_governed;
    draft.outcome.checked = holders.values().filter(is_governed).count();
    if inputs.survey.is_sweep {
        draft.outcome.warnings.extend(warnings::about_tags(inputs));
    }
    draft
}

/// A zone that cannot be found is a failure even while no instance wants a name in it.
fn check_zones(inputs: Inputs<'_>, draft: &mut Draft) {
    for entry in inputs.rules.entries.hosts().iter().filter(|entry| entry.body.applies) {
        if let Err(why) = inputs.survey.catalog.candidates(&entry.body.zone) {
            let resource = entry.body.zone.to_string();
            draft.unresolved(inputs, &resource, &entry.source.name, Unresolved::Failed(why));
        }
    }
}

/// Asks for them along with the forward zones, which saves planning those once more to find out.
fn foresee_reverse_zones(inputs: Inputs<'_>, holders: &Holders<'_>, draft: &mut Draft) {
    let zones = holders.values().flat_map(|holder| holder.reverse_zones(&inputs.survey.catalog));
    // A zone in another account is not read whole.
    for id in zones.map(|zone| &zone.id).filter(|id| id.account.is_none()).dedup() {
        draft.needs.zones.insert(id.clone(), ZoneNeeds::Whole);
    }
}

/// An ended instance has no entry to speak for it, yet its records may be in such an account.
fn report_unread_accounts(inputs: Inputs<'_>, draft: &mut Draft) {
    for (account, error) in &inputs.survey.catalog.unread {
        let account = account.as_ref().map_or(inputs.scope.account(), AccountId::as_str);
        let finding = Finding::new(Kind::Dns, inputs.scope, account, Status::Failed);
        let why = format!("cannot list its zones: {error}");
        draft.outcome.findings.push(finding.because_of(error).because(why));
        draft.outcome.note_unread(error);
    }
}

type Holders<'a> = BTreeMap<ClaimId, Holder<'a>>;

impl Inputs<'_> {
    /// The entry that a claim says wrote a record, unless it has left the policy since.
    fn entry(&self, holder: &ClaimId, name: &str) -> Option<&Source> {
        let (entries, is_it) = (&self.rules.entries, |source: &&Source| source.name == name);
        match holder {
            ClaimId::Instance(_) => entries.hosts().iter().map(|entry| &entry.source).find(is_it),
            ClaimId::Fixed(_) => entries.fixed().iter().map(|entry| &entry.source).find(is_it),
        }
    }

    fn source_of(&self, holder: &ClaimId, name: &str) -> Source {
        let mode = self.entry(holder, name).map_or(self.rules.default_mode, |source| source.mode);
        Source { name: name.into(), mode }
    }
}

//! The referee's own account of one scope's records and writes, to hold history and the topic to.

use std::{collections::BTreeMap, rc::Rc};

use driftless_ledger::Repair;
use driftless_reconcile::{Change, Finding};
use tokio::time::Instant;

use super::{Promise, Verdict};
use crate::soak::{WINDOW, caller::Caller, stage::States};

/// A unit as someone else last left it, and the repairs since. Undoing those must bring it back.
#[derive(Clone)]
pub struct Baseline {
    pub state: String,
    pub repairs: Vec<String>,
    since: Instant,
}

struct Begun {
    /// As it was first stored.
    repair: Repair,
    unit: String,
    by: Rc<Caller>,
    first_write: Option<Instant>,
    last_told: Option<Instant>,
    /// What findings say of it. A repair can grow after it was first stored.
    reported: Vec<String>,
}

#[derive(Default)]
pub struct Books {
    pub baselines: BTreeMap<String, Baseline>,
    /// Oldest first.
    begun: Vec<Begun>,
}

impl Books {
    /// Someone else has changed `unit`, so no undo owes anything from before.
    pub fn touch(&mut self, unit: &str, states: &States) {
        let (state, since) = (states[unit].clone(), Instant::now());
        self.baselines.insert(unit.into(), Baseline { state, repairs: Vec::new(), since });
    }

    /// A record that was read before someone else's change cannot bring that change back.
    pub fn begin(&mut self, repair: Repair, unit: String, read_at: Instant, states: &States) {
        let baseline = self.baselines.get_mut(&unit).unwrap();
        if read_at > baseline.since {
            baseline.repairs.push(repair.id.clone());
        } else {
            self.touch(&unit, states);
        }
        let by = Caller::current();
        let (first_write, last_told, reported) = Default::default();
        self.begun.push(Begun { repair, unit, by, first_write, last_told, reported });
    }

    /// Books a write under its caller's latest record of that unit, if `fits` it. Says if it did.
    /// `fits` is also told whether the record has had a write.
    pub fn write(
        &mut self,
        unit: &str,
        states: &States,
        fits: impl Fn(&Repair, bool) -> bool,
    ) -> bool {
        let caller = Caller::current();
        let mut own = self.begun.iter_mut().rev().filter(|it| Rc::ptr_eq(&it.by, &caller));
        let begun = own.find(|it| it.unit == unit && fits(&it.repair, it.first_write.is_some()));
        let id = begun.map(|begun| {
            begun.first_write.get_or_insert_with(Instant::now);
            begun.repair.id.clone()
        });
        // What is routine, or overlaps someone else's change, counts as someone else's too.
        if id.as_ref().is_none_or(|id| !self.baselines[unit].repairs.contains(id)) {
            self.touch(unit, states);
        }
        id.is_some()
    }

    pub fn report(&mut self, finding: &Finding) {
        let is_its = |it: &&mut Begun| finding.repair_id.as_ref() == Some(&it.repair.id);
        for begun in self.begun.iter_mut().filter(is_its) {
            begun.reported.extend(finding.changes.iter().map(ToString::to_string));
        }
    }

    /// A repair is told when a message says how to undo it, or sends people to history for the rest.
    pub fn hear(&mut self, message: &str) {
        let is_clipped = message.contains("Repairs: driftless history");
        for begun in &mut self.begun {
            if is_clipped || message.contains(&format!("undo {} ", begun.repair.id)) {
                begun.last_told = Some(Instant::now());
            }
        }
    }

    /// By design, the same change to the same resource is told only once in a window.
    pub fn judge_telling(&self) -> Verdict {
        for Begun { repair, unit, first_write, last_told, .. } in &self.begun {
            let Some(written) = first_write.filter(|_| last_told.is_none()) else { continue };
            let stands_for_it = |other: &Begun| {
                other.unit == *unit
                    && other.last_told.is_some_and(|told| told + WINDOW >= written)
                    && repair.changes.iter().any(|it| {
                        other.repair.changes.contains(it)
                            || other.reported.contains(&Change::from(it).to_string())
                    })
            };
            Promise::OnRecord.requires(self.begun.iter().any(stands_for_it), || {
                format!("repair {} of {} was never told", repair.id, repair.resource)
            })?;
        }
        Ok(())
    }
}

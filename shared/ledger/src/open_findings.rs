//! What is known of one resource: its open findings, and which of them people have been told.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use driftless_reconcile::{Change, Finding, Kind, Manager, ReasonCode, Scope, Status, clipped};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::fingerprint;

/// After the last run that saw a finding, as when its scope leaves the policy.
pub(crate) const KEPT_FOR: Duration = Duration::from_hours(14 * 24);
// These keep an item small. There are marks for both lists of the largest group, several times over.
const MOST_FINDINGS: usize = 16;
const MOST_CHANGES: usize = 20;
const MOST_MARKS: usize = 20_000;
const LONGEST_CHANGE: usize = 300;
const LONGEST_REASON: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenFinding {
    pub kind: Kind,
    #[serde(flatten)]
    pub scope: Scope,
    pub resource: String,
    pub entry: Option<String>,
    pub status: Status,
    pub reason: Option<String>,
    /// One line each. The last line of a long list counts the rest.
    pub changes: Vec<String>,
    pub actor: Option<String>,
    /// When the drift began, or else when it was first seen.
    pub since: Timestamp,
}

/// A finding or a repair that people should hear of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct News {
    #[serde(flatten)]
    pub finding: OpenFinding,
    pub repair_id: Option<String>,
}

/// News, with what a message needs in order to group it with others.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Announcement {
    pub news: News,
    /// The limit on removals holds it, as it may hold many at once.
    pub is_over_limit: bool,
    /// What people call the resource.
    pub name: Option<String>,
    pub managed_by: Option<Manager>,
}

impl From<News> for Announcement {
    fn from(news: News) -> Self {
        Self { news, is_over_limit: false, name: None, managed_by: None }
    }
}

/// One invocation's sole right to tell some news. It lapses, in case the invocation dies.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reservation {
    pub by: String,
    pub until: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Untold {
    news: News,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_over_limit: bool,
    #[serde(rename = "claim")]
    reservation: Option<Reservation>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpenFindings {
    pub resource: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    managed_by: Option<Manager>,
    pub open: Vec<OpenFinding>,
    /// Fingerprints of what is no longer news. Each lasts while it is seen, and until its time.
    marks: BTreeMap<String, Mark>,
    untold: Vec<Untold>,
    /// For each open change, a number that is higher the later it was first seen.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    waves: BTreeMap<String, u32>,
    expires: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Mark {
    is_open: bool,
    until: Option<Timestamp>,
}

/// What one run saw of one resource.
pub(crate) struct Observation<'a> {
    pub resource: &'a str,
    /// Each with whether it is worth telling.
    pub findings: Vec<(&'a Finding, bool)>,
    /// Whether what the run did not find is known not to be there.
    pub is_conclusive: bool,
    pub began: Option<Timestamp>,
    pub now: Timestamp,
    /// Until when a repair or a hold that is told now is not told again.
    pub quiet_until: Timestamp,
}

impl OpenFindings {
    /// Takes in an observation. Returns the expiry to store it with, or `None` if it need not be stored.
    pub fn revise(
        &mut self,
        observation: &Observation<'_>,
        reservation: Option<&Reservation>,
    ) -> Option<Timestamp> {
        let now = observation.now;
        self.resource = observation.resource.into();
        self.forget(now);
        let before = self.clone();
        let is_seen = !observation.findings.is_empty();
        if let Some(name) = observation.findings.iter().find_map(|(it, _)| it.name.as_ref()) {
            self.name = Some(name.clone());
        }
        if is_seen {
            self.managed_by = observation.findings.iter().find_map(|(it, _)| it.managed_by);
        }
        if is_seen || observation.is_conclusive {
            let open = observation.findings.iter().map(|(it, _)| *it).filter(|it| is_open(it));
            let changes = open.clone().flat_map(|it| &it.changes).take(MOST_MARKS);
            self.waves = before.waves_of(changes);
            let describe =
                |it: &Finding| before.describe(it, &self.newest_first(&it.changes), observation);
            self.open = open.take(MOST_FINDINGS).map(describe).collect();
        }
        if let Some(reservation) = reservation {
            self.gather_news(&before, observation);
            let is_free =
                |it: &&mut Untold| it.reservation.as_ref().is_none_or(|it| it.until <= now);
            self.untold
                .iter_mut()
                .filter(is_free)
                .for_each(|it| it.reservation = Some(reservation.clone()));
        }
        let is_ageing = is_seen && !self.open.is_empty() && self.expires < later(now, KEPT_FOR / 2);
        (*self != before || is_ageing).then(|| self.renew(now))
    }

    pub fn reserved_by(&self, reservation: &Reservation) -> Vec<Announcement> {
        let reserved = self.untold.iter().filter(|it| it.reservation.as_ref() == Some(reservation));
        reserved
            .map(|it| Announcement {
                news: it.news.clone(),
                is_over_limit: it.is_over_limit,
                name: self.name.clone(),
                managed_by: self.managed_by,
            })
            .collect()
    }

    /// Ends a reservation. Returns the expiry to store the item with, if the reservation still stood.
    pub fn settle(
        &mut self,
        reservation: &Reservation,
        was_told: bool,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let before = self.untold.clone();
        self.untold.retain_mut(|it| {
            it.reservation.take_if(|held| held == reservation).is_none() || !was_told
        });
        (self.untold != before).then(|| self.renew(now))
    }

    fn gather_news(&mut self, before: &Self, observation: &Observation<'_>) {
        if observation.is_conclusive {
            self.marks.values_mut().for_each(|mark| mark.is_open = false);
        }
        for (finding, _) in observation.findings.iter().filter(|(_, is_worth_it)| *is_worth_it) {
            // A fight closes and reopens these two over and over.
            let recurs = matches!(finding.status, Status::Repaired | Status::Held);
            let until = recurs.then_some(observation.quiet_until);
            let mut is_new = Vec::new();
            for print in self.fingerprints(finding, before) {
                let is_unmarked = self.marks.len() < MOST_MARKS && !self.marks.contains_key(&print);
                if is_unmarked {
                    self.marks.insert(print.clone(), Mark { is_open: false, until });
                }
                self.marks.entry(print).and_modify(|mark| mark.is_open = is_open(finding));
                is_new.push(is_unmarked);
            }
            if self.mark_write(finding, observation) || is_new.contains(&true) {
                let described = match finding.status {
                    Status::Drifted | Status::Conflict if is_new.contains(&false) => {
                        before.describe_new(finding, &is_new, observation)
                    }
                    _ => {
                        before.describe(finding, &self.newest_first(&finding.changes), observation)
                    }
                };
                let news = News { finding: described, repair_id: finding.repair_id.clone() };
                let is_over_limit = finding.reason_code == Some(ReasonCode::RemovalLimit);
                self.untold.push(Untold { news, is_over_limit, reservation: None });
            }
        }
        self.untold.drain(..self.untold.len().saturating_sub(MOST_FINDINGS));
        self.forget(observation.now);
    }

    /// Whether it tells of a write that is news, even if the finding itself has long been open.
    fn mark_write(&mut self, finding: &Finding, observation: &Observation<'_>) -> bool {
        let known = self.marks.len();
        let mark = Mark { is_open: false, until: Some(observation.quiet_until) };
        let is_write = finding.repair_id.is_some() && is_open(finding);
        let changes = finding.changes.iter().filter(|_| is_write);
        for change in changes.take(MOST_MARKS.saturating_sub(known)) {
            self.marks.entry(fingerprint::of_write(change)).or_insert(mark.clone());
        }
        self.marks.len() > known
    }

    /// The finding's fingerprints, to which the marks that the first release left are moved.
    fn fingerprints(&mut self, finding: &Finding, before: &Self) -> Vec<String> {
        let prints = fingerprint::of(finding);
        let is_same =
            |it: &&OpenFinding| (it.status, &it.entry) == (finding.status, &finding.entry);
        let stored = before.open.iter().filter(is_same).map(|it| &it.reason);
        let has_worded = self.marks.keys().any(|print| fingerprint::is_worded(print));
        for reason in stored.chain([&finding.reason]).filter(|_| has_worded) {
            for (old, new) in fingerprint::worded(finding, reason.as_deref()).iter().zip(&prints) {
                if let Some(mark) = self.marks.remove(old) {
                    self.marks.insert(new.clone(), mark);
                }
            }
        }
        prints
    }

    fn forget(&mut self, now: Timestamp) {
        self.marks.retain(|_, mark| mark.is_open || mark.until.is_some_and(|until| now < until));
    }

    fn renew(&mut self, now: Timestamp) -> Timestamp {
        let is_live = !(self.open.is_empty() && self.untold.is_empty());
        let quiet = self.marks.values().filter_map(|mark| mark.until);
        self.expires = quiet.chain(is_live.then(|| later(now, KEPT_FOR))).max().unwrap_or(now);
        self.expires
    }

    fn waves_of<'c>(&self, changes: impl Iterator<Item = &'c Change>) -> BTreeMap<String, u32> {
        let next = self.waves.values().max().map_or(0, |last| last.saturating_add(1));
        let with_wave = |print: String| {
            let wave = self.waves.get(&print).copied().unwrap_or(next);
            (print, wave)
        };
        changes.map(fingerprint::of_change).map(with_wave).collect()
    }

    fn newest_first<'c>(&self, changes: &'c [Change]) -> Vec<&'c Change> {
        let mut changes: Vec<_> = changes.iter().collect();
        if self.waves.values().min() != self.waves.values().max() {
            changes.sort_by_cached_key(|it| Reverse(self.waves.get(&fingerprint::of_change(it))));
        }
        changes
    }

    /// Only the changes that are news, so that nobody is blamed for the others.
    fn describe_new(
        &self,
        finding: &Finding,
        is_new: &[bool],
        observation: &Observation<'_>,
    ) -> OpenFinding {
        let new = finding.changes.iter().zip(is_new).filter(|(_, is_new)| **is_new);
        let new: Vec<_> = new.map(|(change, _)| change).collect();
        let mut described = self.describe(finding, &new, observation);
        described.changes.push(format!("and {} already told", finding.changes.len() - new.len()));
        OpenFinding { since: observation.began.unwrap_or(observation.now), ..described }
    }

    /// A sweep knows neither who nor when, so both carry over from the entry's earlier finding.
    fn describe(
        &self,
        finding: &Finding,
        shown: &[&Change],
        observation: &Observation<'_>,
    ) -> OpenFinding {
        let lines = shown.iter().take(MOST_CHANGES);
        let mut changes: Vec<_> =
            lines.map(|it| clipped(&it.to_string(), LONGEST_CHANGE)).collect();
        let rest = shown.len() - changes.len();
        changes.extend((rest > 0).then(|| format!("and {rest} more")));

        let of_entry = || self.open.iter().filter(|it| it.entry == finding.entry);
        let same = of_entry().find(|it| it.changes == changes);
        let earlier = same.or_else(|| of_entry().next());
        let actor_of = |it: Option<&OpenFinding>| it.and_then(|it| it.actor.clone());
        OpenFinding {
            kind: finding.kind,
            scope: finding.scope.clone(),
            resource: finding.resource.clone(),
            entry: finding.entry.clone(),
            status: finding.status,
            reason: finding.reason.as_ref().map(|reason| clipped(reason, LONGEST_REASON)),
            changes,
            actor: actor_of(same).or_else(|| finding.actor.clone()),
            since: earlier.map(|it| it.since).or(observation.began).unwrap_or(observation.now),
        }
    }
}

/// A repair is over once it is told, and so is the news of one that was cut short.
fn is_open(finding: &Finding) -> bool {
    finding.status != Status::Repaired && finding.reason_code != Some(ReasonCode::Interrupted)
}

fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests;

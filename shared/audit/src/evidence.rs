//! Every result of one audit, and what it was made with.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use driftless_controls::{CONTROLS, Repair};
use driftless_engine::{Job, Policy};
use driftless_reconcile::{Audit, Audited, Compliance, Judgement, Scope, split_control};
use driftless_report::Exit;
use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use strum::VariantArray;

use crate::Row;

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    pub time: Timestamp,
    pub driftless_version: &'static str,
    pub policy_digest: String,
    pub owner: String,
    /// By control, in the table's order, and then by place.
    pub results: Vec<Row>,
    /// The reads that failed.
    pub unread: BTreeSet<String>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// How many results there are of each sort.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Tally(BTreeMap<Compliance, usize>);

impl Tally {
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Self {
        let mut counts: BTreeMap<_, _> = Compliance::VARIANTS.iter().map(|&it| (it, 0)).collect();
        rows.into_iter().for_each(|row| *counts.entry(row.result).or_default() += 1);
        Self(counts)
    }

    /// As in `2 fail, 7 pass`.
    pub fn words(&self) -> String {
        let occurring = self.0.iter().filter(|(_, number)| **number > 0);
        occurring.map(|(result, number)| format!("{number} {result}").replace('_', " ")).join(", ")
    }
}

impl Evidence {
    /// `home` is where the command ran, and `time` when the resources were read.
    pub fn new(policy: &Policy, home: &Scope, time: Timestamp, audits: Vec<(Job, Audit)>) -> Self {
        let mut evidence = Self {
            time: Timestamp::from_second(time.as_second()).unwrap_or(time),
            driftless_version: env!("CARGO_PKG_VERSION"),
            policy_digest: policy.digest().into(),
            owner: policy.settings.owner.as_str().into(),
            results: Vec::new(),
            unread: BTreeSet::new(),
            warnings: policy.warnings(time).collect(),
        };
        audits.into_iter().for_each(|(job, audit)| evidence.add(policy, &job, audit));
        for (scope, it) in policy.scopes(home).into_iter().cartesian_product(policy.controls()) {
            let Repair::Unjudged(need) = it.control.repair else { continue };
            let why = format!("Driftless does not judge this control, which needs {need}");
            let judgement = Judgement::because(&it.source.name, Compliance::Unknown, why);
            let job = Job { kind: it.control.kind, scope };
            evidence.results.push(Row::new(&job, Some(it.control), judgement));
        }
        evidence.warn_of_idle_entries();
        evidence.warnings = evidence.warnings.into_iter().sorted().dedup().collect();
        evidence.results.sort_by_cached_key(|row| {
            let place = row.title.and(CONTROLS.iter().position(|it| it.id == row.control));
            let place = place.unwrap_or(CONTROLS.len());
            (place, row.control.clone(), row.scope.clone(), row.resource.clone(), row.result)
        });
        // Two entries can have one control. A resource counts once under it, with its worse result.
        evidence.results.dedup_by(|one, other| {
            let place = |row: &Row| (row.control.clone(), row.scope.clone(), row.resource.clone());
            one.title.is_some() && place(one) == place(other)
        });
        evidence
    }

    fn add(
        &mut self,
        policy: &Policy,
        job: &Job,
        Audit { resources, unread, warnings, .. }: Audit,
    ) {
        let row = |it: Judgement| Row::new(job, policy.control(&it.entry).map(|it| it.control), it);
        let place = format!("{} in {}", job.kind, job.scope);
        let mut judged = HashSet::new();
        for Audited { resource, name, judgements, .. } in resources {
            for judgement in judgements {
                judged.insert(judgement.entry.clone());
                if judgement.is_unread {
                    self.unread.insert(format!("{place}: {}", judgement.reasons.join("; ")));
                }
                self.results.push(Row {
                    resource: resource.clone(),
                    name: name.clone(),
                    ..row(judgement)
                });
            }
        }
        // Silence would look like a pass. A site's entries are its own, and each has a result.
        let unread = unread.into_iter().unique().join("; ");
        for source in policy.entries(job.kind).into_iter().filter(|_| !job.scope.is_site()) {
            let (result, why) = match judged.contains(&source.name) {
                _ if !unread.is_empty() => (Compliance::Unknown, unread.as_str()),
                false => {
                    (Compliance::NotApplicable, "it selects no resource here that it is about")
                }
                true => continue,
            };
            self.results.push(row(Judgement::because(&source.name, result, why)));
        }
        self.unread.extend((!unread.is_empty()).then(|| format!("{place}: {unread}")));
        self.warnings.extend(warnings);
    }

    /// A mistyped selector would otherwise give an audit in which nothing fails.
    fn warn_of_idle_entries(&mut self) {
        let list_of =
            |row: &Row| split_control(&row.entry).map_or(&*row.entry, |it| it.0).to_owned();
        let is_idle = |row: &&Row| {
            row.resource.is_none()
                && matches!(row.result, Compliance::NotApplicable | Compliance::Unknown)
        };
        let by_entry = self.results.iter().into_group_map_by(|row| list_of(row));
        let idle = by_entry
            .into_iter()
            .filter(|(_, rows)| self.unread.is_empty() && rows.iter().all(is_idle));
        self.warnings.extend(idle.map(|(name, _)| format!("the entry `{name}` matches nothing")));
    }

    pub fn tally(&self) -> Tally {
        Tally::of(&self.results)
    }

    pub(crate) fn by_control(&self) -> impl Iterator<Item = &[Row]> {
        self.results.chunk_by(|one, other| one.control == other.control)
    }

    /// A control that is not judged is no failed read.
    pub fn exit(&self) -> Exit {
        match self.results.iter().any(|row| row.result == Compliance::Fail) {
            _ if !self.unread.is_empty() => Exit::Error,
            true => Exit::DriftRemains,
            false => Exit::Done,
        }
    }
}

//! Whether resources meet entries, each entry judged as if it were the only one.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::{Change, Finding, Item, Outcome, Status, Verdict};

/// How one resource stands against one entry. The worst comes first.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Compliance {
    /// It differs from what the entry wants.
    Fail,
    /// It could not be judged.
    Unknown,
    /// It differs, under an exception.
    Excepted,
    /// It is as the entry wants.
    Pass,
    /// The entry selects it, but wants nothing of its sort.
    NotApplicable,
}

/// What one entry makes of one resource.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Judgement {
    /// The entry's name.
    pub entry: String,
    /// The result.
    pub compliance: Compliance,
    /// For people. A pass has none.
    pub reasons: Vec<String>,
    /// What would make it pass.
    pub changes: Vec<Change>,
    /// What those changes mean.
    pub effects: Vec<String>,
    /// Whether `apply` would make all of them, if the entry enforced.
    pub is_repairable: bool,
    /// Whether it is unknown because a read failed.
    pub is_unread: bool,
}

impl Judgement {
    /// One that has only a reason.
    pub fn because(entry: &str, compliance: Compliance, reason: impl Into<String>) -> Self {
        Self { compliance, reasons: vec![reason.into()], ..Self::passed(entry) }
    }

    /// A pass.
    pub fn passed(entry: &str) -> Self {
        let (reasons, changes, effects, is_repairable, is_unread) = Default::default();
        let (entry, compliance) = (entry.into(), Compliance::Pass);
        Self { entry, compliance, reasons, changes, effects, is_repairable, is_unread }
    }

    /// From all that a plan has for `entry`.
    pub fn of<'a, Edit: 'a>(entry: &str, items: impl IntoIterator<Item = &'a Item<Edit>>) -> Self {
        let mut judgement = Self::passed(entry);
        for Item { verdict, changes, effects, .. } in items {
            let (status, reason) = match verdict {
                Verdict::Repair(_) => (Status::Drifted, None),
                Verdict::Wait(reason) => (Status::Pending, Some(reason)),
                Verdict::Leave(status, reason) => (*status, Some(reason)),
            };
            judgement.add(status, reason, changes, effects);
        }
        judgement
    }

    fn add(&mut self, status: Status, why: Option<&String>, changes: &[Change], more: &[String]) {
        let compliance = match status {
            Status::Snoozed => Compliance::Excepted,
            Status::Failed | Status::Pending if changes.is_empty() => Compliance::Unknown,
            _ => Compliance::Fail,
        };
        let is_first = self.compliance == Compliance::Pass;
        self.is_repairable = (is_first || self.is_repairable) && status == Status::Drifted;
        self.is_unread |= status == Status::Failed;
        self.compliance = self.compliance.min(compliance);
        self.reasons.extend(why.filter(|it| !self.reasons.contains(it)).cloned());
        self.changes.extend_from_slice(changes);
        self.effects.extend_from_slice(more);
    }
}

/// One resource, and what each entry that selects it makes of it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Audited {
    /// As findings name it. `None` stands for all that a kind judges together, such as a zone's names.
    pub resource: Option<String>,
    /// As in [`Finding::name`].
    pub name: Option<String>,
    /// One for each entry.
    pub judgements: Vec<Judgement>,
}

/// The audit of one kind in one scope.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Audit {
    /// Every resource that some entry selects.
    pub resources: Vec<Audited>,
    /// Why resources may be missing from it.
    pub unread: Vec<String>,
    /// What a person should know, about no result.
    pub warnings: BTreeSet<String>,
}

impl Audit {
    /// Adds the audit of other resources.
    pub fn absorb(&mut self, other: Self) {
        self.resources.extend(other.resources);
        self.unread.extend(other.unread);
        self.warnings.extend(other.warnings);
    }

    /// Of a kind that cannot see its scope.
    pub fn unreadable(why: impl ToString) -> Self {
        Self { unread: vec![why.to_string()], ..Self::default() }
    }

    /// From a plan, which does not list what is in step. An entry with no finding passes as a whole.
    pub fn of_plan(Outcome { findings, warnings, matched, unread, .. }: Outcome) -> Self {
        let mut audit = Self { warnings, ..Self::default() };
        audit.unread.extend(unread.map(|error| error.to_string()));
        let is_in_step = |entry: &str| findings.iter().all(|it| it.entry.as_deref() != Some(entry));
        let entries = matched.iter().map(|(_, entry)| entry).filter(|it| !it.starts_with('\n'));
        let passed = entries.filter(|it| audit.unread.is_empty() && is_in_step(it));
        let judgements = passed.map(|entry| Judgement::passed(entry)).collect();
        audit.resources.push(Audited { resource: None, name: None, judgements });
        for Finding { resource, name, entry, status, reason, changes, effects, .. } in &findings {
            if entry.is_none() && *status == Status::Failed {
                audit.unread.extend(reason.clone().filter(|it| !audit.unread.contains(it)));
                continue;
            }
            let mut judgement = Judgement::passed(entry.as_deref().unwrap_or_default());
            let why = reason.as_ref().filter(|_| *status != Status::Drifted);
            judgement.add(*status, why, changes, effects);
            let (resource, name) = (Some(resource.clone()), name.clone());
            audit.resources.push(Audited { resource, name, judgements: vec![judgement] });
        }
        audit
    }
}

//! A planner's decisions about one resource.

use std::collections::BTreeSet;

use crate::{Change, Finding, Kind, Mode, ReasonCode, Scope, Source, Status};

/// The reason that drift is only reported.
pub const IN_REPORT_MODE: &str = "the entry is in report mode";

/// What a planner makes of one field that differs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict<Edit> {
    /// This edit would put it right. The entry's mode decides whether it is written.
    Repair(Edit),
    /// There is nothing to write, for the reason given.
    Leave(Status, String),
    /// It cannot be written until the resource has settled.
    Wait(String),
}

/// One field that is not as the policy wants it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item<Edit> {
    /// Unique within a plan. An item is repaired once a new plan no longer has its field.
    pub field: String,
    /// The entry that wants it otherwise.
    pub source: Source,
    /// What differs.
    pub changes: Vec<Change>,
    /// What the changes mean, for people.
    pub effects: Vec<String>,
    /// What is to be done.
    pub verdict: Verdict<Edit>,
    /// It ends traffic that `forbid` bans, so it goes ahead even in a fight.
    pub ends_forbidden: bool,
}

impl<Edit> Item<Edit> {
    /// One with no changes yet.
    pub fn new(field: impl Into<String>, source: &Source, verdict: Verdict<Edit>) -> Self {
        Self {
            field: field.into(),
            source: source.clone(),
            changes: Vec::new(),
            effects: Vec::new(),
            verdict,
            ends_forbidden: false,
        }
    }

    /// One that will not be written, for this reason.
    pub fn left(field: impl Into<String>, source: &Source, status: Status, why: String) -> Self {
        Self::new(field, source, Verdict::Leave(status, why))
    }

    /// The same item, with these changes.
    #[must_use]
    pub fn changing(self, changes: Vec<Change>) -> Self {
        Self { changes, ..self }
    }

    /// The same item, for a planner whose edits are a part of another's.
    pub fn map_edit<Whole>(self, wrap: impl FnOnce(Edit) -> Whole) -> Item<Whole> {
        let Self { field, source, changes, effects, verdict, ends_forbidden } = self;
        let verdict = match verdict {
            Verdict::Repair(edit) => Verdict::Repair(wrap(edit)),
            Verdict::Leave(status, reason) => Verdict::Leave(status, reason),
            Verdict::Wait(reason) => Verdict::Wait(reason),
        };
        Item { field, source, changes, effects, verdict, ends_forbidden }
    }

    /// The same item, of an entry that was planned alone as it lacks consent, which would do `harm`.
    #[must_use]
    pub fn awaiting_consent(self, harm: &str) -> Self {
        let why = format!("{harm}; make it yourself, or give the entry `allow_disruption: true`");
        let verdict = match self.verdict {
            Verdict::Repair(_) | Verdict::Wait(_) => Verdict::Leave(Status::Held, why),
            left @ Verdict::Leave(..) => left,
        };
        Self { field: format!("{}, of {}", self.field, self.source.name), verdict, ..self }
    }

    /// The edit, if its entry may write.
    pub fn edit(&self) -> Option<&Edit> {
        match &self.verdict {
            Verdict::Repair(edit) if self.source.mode == Mode::Enforce => Some(edit),
            _ => None,
        }
    }

    /// How this item reads while nothing has been written for it.
    pub fn finding(&self, kind: Kind, scope: &Scope, resource: &str) -> Finding {
        let (status, reason) = match (&self.verdict, self.source.mode) {
            (Verdict::Leave(status, reason), _) => (*status, Some(reason.clone())),
            (_, Mode::Report) => (Status::Drifted, Some(IN_REPORT_MODE.into())),
            (Verdict::Wait(reason), Mode::Enforce) => (Status::Pending, Some(reason.clone())),
            (Verdict::Repair(_), Mode::Enforce) => (Status::Drifted, None),
        };
        Finding {
            changes: self.changes.clone(),
            effects: self.effects.clone(),
            reason,
            reason_code: matches!(self.verdict, Verdict::Leave(..))
                .then(|| ReasonCode::Part(self.field.clone())),
            ..Finding::new(kind, scope, resource, status).for_entry(&self.source.name)
        }
    }
}

/// A planner's decisions about one resource. It has no items if the resource is in step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plan<Edit> {
    /// The entries that match the resource, in step with it or not.
    pub matched: BTreeSet<String>,
    /// In the order that they must be written.
    pub items: Vec<Item<Edit>>,
    /// What a person should know, about no item.
    pub warnings: Vec<String>,
}

impl<Edit> Default for Plan<Edit> {
    fn default() -> Self {
        Self { matched: BTreeSet::new(), items: Vec::new(), warnings: Vec::new() }
    }
}

impl<Edit> Plan<Edit> {
    /// An empty plan for a resource that these entries match.
    pub fn matching<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Self {
        let matched = sources.into_iter().map(|source| source.name.clone()).collect();
        Self { matched, ..Self::default() }
    }

    /// The items that may be written.
    pub fn repairs(&self) -> impl Iterator<Item = &Item<Edit>> {
        self.items.iter().filter(|item| item.edit().is_some())
    }

    /// The changes of the items that may be written. One that several items share is there once.
    pub fn changes(&self) -> Vec<&Change> {
        distinct_changes(self.repairs())
    }

    /// The edits of the items that may be written, in order.
    pub fn edits(&self) -> Vec<&Edit> {
        self.items.iter().filter_map(Item::edit).collect()
    }
}

pub(crate) fn distinct_changes<'a, Edit: 'a>(
    items: impl Iterator<Item = &'a Item<Edit>>,
) -> Vec<&'a Change> {
    let mut all = Vec::new();
    for item in items {
        let new: Vec<_> = item.changes.iter().filter(|change| !all.contains(change)).collect();
        all.extend(new);
    }
    all
}

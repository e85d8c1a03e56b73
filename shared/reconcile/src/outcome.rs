//! Everything that came of one or more runs.

use std::collections::{BTreeMap, BTreeSet};

use crate::{CloudError, Fault, Finding, Kind, ReasonCode, Scope, Status};

/// How unfinished work goes back to the queue.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FollowUp {
    /// Nothing is wrong, but the resource will not be ready for minutes.
    Later,
    /// The attempt failed in a way that the next one may not.
    Retry,
}

/// What came of one or more runs.
#[derive(Debug, Default)]
pub struct Outcome {
    /// Everything that was not in step.
    pub findings: Vec<Finding>,
    /// What a person should know, about no finding.
    pub warnings: BTreeSet<String>,
    /// The entries that matched at least one resource. A text that starts with a line break is no
    /// entry, but marks a part of one that did, such as an `exclude`.
    pub matched: BTreeSet<(Kind, String)>,
    /// How many resources some entry matched.
    pub checked: usize,
    /// Resources that deserve another try.
    pub unfinished: BTreeMap<String, FollowUp>,
    /// Set when a read failed, so that any resource may have been missed.
    pub unread: Option<CloudError>,
}

impl Outcome {
    /// The outcome of a run that could not see its scope.
    pub fn unreadable(kind: Kind, scope: &Scope, error: CloudError) -> Self {
        let finding =
            Finding::new(kind, scope, scope.to_string(), Status::Failed).because_of(&error);
        Self { findings: vec![finding], unread: Some(error), ..Self::default() }
    }

    /// Adds a finding, joined to the one before it if they differ only in their changes.
    pub fn report(&mut self, finding: Finding) {
        let same_resource = |other: &&mut Finding| other.resource == finding.resource;
        let mut recent = self.findings.iter_mut().rev().take_while(same_resource);
        let twin = recent.find(|other| {
            (&other.entry, other.status, &other.reason, &other.repair_id)
                == (&finding.entry, finding.status, &finding.reason, &finding.repair_id)
        });
        match twin {
            Some(twin) => {
                twin.changes.extend(finding.changes);
                let is_new = |effect: &String| !twin.effects.contains(effect);
                let effects: Vec<_> = finding.effects.into_iter().filter(is_new).collect();
                twin.effects.extend(effects);
                twin.is_routine &= finding.is_routine;
            }
            None => self.findings.push(finding),
        }
    }

    /// Records that a read missed a resource which an event says was just made.
    pub fn not_yet_visible(&mut self, kind: Kind, scope: &Scope, resource: &str) {
        let finding = Finding::new(kind, scope, resource, Status::Pending);
        self.report(finding.because("it is too new to be visible"));
        self.follow_up(resource, FollowUp::Retry);
    }

    /// Records a failed read. Prefers a temporary error, so that the caller retries.
    pub fn note_unread(&mut self, error: &CloudError) {
        if self.unread.is_none() || error.fault.is_temporary() {
            self.unread = Some(error.clone());
        }
    }

    /// Asks for another try at `resource`. Of two requests, the sooner holds.
    pub fn follow_up(&mut self, resource: &str, how: FollowUp) {
        let known = self.unfinished.entry(resource.to_owned()).or_insert(how);
        *known = how.max(*known);
    }

    /// Asks for another try at `resource` if `error` is temporary. A failure that was just reported
    /// for it with no code gets that of `error`.
    pub fn follow_up_after(&mut self, resource: &str, error: &CloudError) {
        let reported = self.findings.last_mut().filter(|last| last.resource == resource);
        if let Some(finding) = reported.filter(|last| last.status == Status::Failed) {
            finding.reason_code.get_or_insert(ReasonCode::Call(error.fault));
        }
        match error.fault {
            Fault::Busy => self.follow_up(resource, FollowUp::Later),
            fault if fault.is_temporary() => self.follow_up(resource, FollowUp::Retry),
            _ => {}
        }
    }

    /// Adds the outcome of another run.
    pub fn absorb(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.warnings.extend(other.warnings);
        self.matched.extend(other.matched);
        self.checked += other.checked;
        for (resource, how) in other.unfinished {
            self.follow_up(&resource, how);
        }
        self.unread = self.unread.take().or(other.unread);
    }
}

//! What one message asks for, whether it is an event or a work item.

use std::collections::BTreeMap;

use driftless_catalogue::News;
use driftless_engine::Job;
use driftless_reconcile::{Clue, Kind, Scope, Targets};
use serde_json::Value;

use crate::{event, work_item};

pub(crate) type TargetsByKind = BTreeMap<Kind, Targets>;

#[derive(Debug)]
pub(crate) struct Message {
    pub origin: Origin,
    /// How many invocations of a worker led to this message.
    pub hop: u32,
    pub reach: Reach,
    pub targets: TargetsByKind,
    /// What may narrow targets that are a whole scope.
    pub clue: Option<Clue>,
    pub news: News,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Event,
    /// A schedule, which will ask again by itself.
    Sweep,
    /// Work that has been put off this many times.
    Deferral(u32),
}

/// The scopes that a message is about.
#[derive(Debug)]
pub(crate) enum Reach {
    Scope(Scope),
    Account(String),
    Everywhere,
}

/// Why a body starts no work. The reasons are constants, so that no content reaches a log.
#[derive(Debug)]
pub(crate) enum Ignored {
    NotAnEvent(&'static str),
    /// A real event that calls for nothing.
    Skipped(&'static str),
    /// A work item from a later release, as after a rollback.
    LaterVersion,
}

impl Message {
    pub fn read(body: &str, home: &Scope) -> Result<Self, Ignored> {
        let body: Value =
            serde_json::from_str(body).map_err(|_| Ignored::NotAnEvent("it is not JSON"))?;
        match work_item::version(&body) {
            Some(version) => work_item::read(version, &body, home),
            None => event::read(&body, home),
        }
    }

    pub fn targets_for(&self, job: &Job) -> Option<&Targets> {
        let is_reached = match &self.reach {
            Reach::Scope(scope) => *scope == job.scope,
            Reach::Account(account) => account == job.scope.account(),
            Reach::Everywhere => true,
        };
        self.targets.get(&job.kind).filter(|_| is_reached)
    }
}

//! Open findings, kept by the runs that cover their resources, and the news that they make.
//!
//! Each kind in each scope has a partition, so that a run reads only its own. An index lists them.

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet},
    future::ready,
    time::Duration,
};

use driftless_reconcile::{
    Cause, CloudError, CloudResult, Fault, Finding, FollowUp, Kind, Outcome, ReasonCode, Scope,
    Status, Targets,
};
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use crate::{
    Announcement, Key, Ledger, News, OpenFinding,
    format::Item,
    items::{CONCURRENT_CALLS, Known, Then},
    open_findings::{KEPT_FOR, Observation, OpenFindings, Reservation},
};

const INDEX: &str = "findings";
/// Longer than an invocation can last.
const RESERVATION_TERM: Duration = Duration::from_mins(3);
/// For more resources than this, one listing is quicker.
const MOST_SINGLE_READS: usize = 2;

#[derive(Serialize, Deserialize)]
struct Partition {
    kind: Kind,
    #[serde(flatten)]
    scope: Scope,
}

impl Item for Partition {}
impl Item for OpenFindings {}

/// By resource. An item that cannot be read is `None`.
type StoredFindings = BTreeMap<String, Option<Known<OpenFindings>>>;

impl Partition {
    fn key(&self, resource: &str) -> Key {
        Key::new(format!("{INDEX}#{}#{}", self.scope, self.kind), resource)
    }
}

/// Asks a run to reserve what people have not been told.
#[derive(Debug, Clone, Copy)]
pub struct Telling {
    /// How long the same repair, or the same hold, is not news again.
    pub window: Duration,
}

/// What came of [`Ledger::note`]. Its news is for the caller alone to tell, and then to settle.
pub struct Noted {
    pub news: Vec<News>,
    /// Why the run was not noted in full.
    pub error: Option<CloudError>,
    /// The resources whose items are up to date.
    pub done: BTreeSet<String>,
    reservation: Reservation,
    reserved: Vec<(Key, Known<OpenFindings>)>,
    announcements: Vec<Announcement>,
    unchanged: BTreeSet<String>,
    unreadable: BTreeSet<String>,
}

impl Noted {
    /// The same as `news`, with what a message groups it by.
    pub fn announcements(&self) -> &[Announcement] {
        &self.announcements
    }

    /// The part of `done` that was up to date already.
    pub fn unchanged(&self) -> &BTreeSet<String> {
        &self.unchanged
    }

    /// The resources whose items are damaged, or of a later version. They are left as they are.
    pub fn unreadable(&self) -> &BTreeSet<String> {
        &self.unreadable
    }
}

/// A finished run.
struct FinishedRun<'a> {
    partition: Partition,
    targets: &'a Targets,
    outcome: &'a Outcome,
    telling: Option<Telling>,
}

impl Ledger<'_> {
    /// By scope, kind and resource.
    pub async fn open_findings(&self) -> CloudResult<Vec<OpenFinding>> {
        Ok(self.named_open_findings().await?.into_iter().map(|(finding, _)| finding).collect())
    }

    /// Like [`Self::open_findings`], each with what people call its resource.
    pub async fn named_open_findings(&self) -> CloudResult<Vec<(OpenFinding, Option<String>)>> {
        let mut findings = Vec::new();
        for partition in self.list::<Partition>(&Key::new(INDEX, "")).await? {
            let stored_findings: Vec<OpenFindings> = self.list(&partition.key("")).await?;
            for OpenFindings { open, name, .. } in stored_findings {
                findings.extend(open.into_iter().map(|finding| (finding, name.clone())));
            }
        }
        Ok(findings)
    }

    /// Since when a finding about each resource has been open, and whom it blames.
    pub(crate) async fn open_causes(
        &self,
        kind: Kind,
        scope: &Scope,
        resources: &[&str],
    ) -> CloudResult<BTreeMap<String, Cause>> {
        let partition = Partition { kind, scope: scope.clone() };
        let stored = self.stored_findings(&partition, Some(resources)).await?;
        let cause = |(resource, known): (String, Option<Known<OpenFindings>>)| {
            let open = known?.item?.open;
            let at = open.iter().map(|finding| finding.since).min();
            Some((resource, Cause { at, actor: open.into_iter().find_map(|it| it.actor) }))
        };
        Ok(stored.into_iter().filter_map(cause).collect())
    }

    /// Opens, keeps and closes the findings of the resources that a run covered.
    pub async fn note(
        &self,
        kind: Kind,
        scope: &Scope,
        targets: &Targets,
        outcome: &Outcome,
        telling: Option<Telling>,
    ) -> Noted {
        let by = format!("{:016x}", self.retry.random());
        let mut noted = Noted {
            news: Vec::new(),
            error: None,
            done: BTreeSet::new(),
            reservation: Reservation { by, until: self.after(RESERVATION_TERM) },
            reserved: Vec::new(),
            announcements: Vec::new(),
            unchanged: BTreeSet::new(),
            unreadable: BTreeSet::new(),
        };
        let partition = Partition { kind, scope: scope.clone() };
        let run = FinishedRun { partition, targets, outcome, telling };
        noted.error = self.revise_all(&run, &mut noted).await.err();
        noted
    }

    /// Drops news that was told, or else frees it for the next run.
    pub async fn settle(&self, noted: &Noted, was_told: bool) -> CloudResult<()> {
        let settle = |item: &mut OpenFindings| {
            item.settle(&noted.reservation, was_told, self.now()).map_or(Then::Keep, Then::Store)
        };
        let writes = stream::iter(&noted.reserved)
            .map(|(key, known)| self.update_known(key, known.clone(), settle));
        writes.buffer_unordered(CONCURRENT_CALLS).map_ok(drop).try_collect().await
    }

    async fn revise_all(&self, run: &FinishedRun<'_>, noted: &mut Noted) -> CloudResult<()> {
        let mut found: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
        found.extend(run.targets.hints.keys().map(|name| (name.as_str(), Vec::new())));
        for finding in run.outcome.findings.iter().filter(|finding| !finding.is_routine) {
            found.entry(&finding.resource).or_default().push(finding);
        }
        let named: Option<Vec<_>> =
            (!run.targets.whole_scope).then(|| found.keys().copied().collect());
        let stored = self.stored_findings(&run.partition, named.as_deref()).await?;
        let live = stored.iter().filter(|(_, it)| it.as_ref().is_none_or(|it| it.item.is_some()));
        for (name, _) in live.filter(|_| run.targets.whole_scope) {
            found.entry(name).or_default();
        }

        let reservation = run.telling.map(|_| noted.reservation.clone());
        let saw_everything = run.saw_everything();
        let mut stale = Vec::new();
        for (resource, findings) in found {
            let observation = run.observation(self, resource, findings, saw_everything);
            let Some(known) = stored.get(resource).cloned().unwrap_or(Some(Known::default()))
            else {
                noted.unreadable.insert(resource.into());
                continue;
            };
            let mut trial = known.item.clone().unwrap_or_default();
            match trial.revise(&observation, reservation.as_ref()) {
                Some(_) => stale.push((observation, known)),
                None => noted.unchanged.extend([resource.to_owned()]),
            }
        }
        noted.done.clone_from(&noted.unchanged);
        if stale.is_empty() {
            return Ok(());
        }

        // First, and for longer, so that no item is ever missing from the index.
        let Partition { kind, scope } = &run.partition;
        let index = Key::new(INDEX, format!("{scope}#{kind}"));
        self.put(index, &run.partition, Some(self.after(KEPT_FOR * 2))).await?;
        // A repair is seen only once, so repairs go first.
        stale.sort_by_key(|(it, _)| it.findings.iter().all(|(it, _)| it.repair_id.is_none()));
        let has_failed = Cell::new(false);
        let reservation = reservation.as_ref();
        let mut writes = stream::iter(stale)
            .take_while(|_| ready(!has_failed.get()))
            .map(|(observation, known)| {
                self.revise(&run.partition, observation, known, reservation)
            })
            .buffered(CONCURRENT_CALLS);
        // The calls under way are seen through, or their news would stay reserved and untold.
        let mut result = Ok(());
        while let Some(written) = writes.next().await {
            match written {
                Ok((key, known)) => noted.add(key, known, reservation),
                Err(error) => {
                    has_failed.set(true);
                    result = result.and(Err(error));
                }
            }
        }
        result
    }

    async fn revise(
        &self,
        partition: &Partition,
        observation: Observation<'_>,
        known: Known<OpenFindings>,
        reservation: Option<&Reservation>,
    ) -> CloudResult<(Key, Known<OpenFindings>)> {
        let key = partition.key(observation.resource);
        let revise = |item: &mut OpenFindings| {
            item.revise(&observation, reservation).map_or(Then::Keep, Then::Store)
        };
        let stored = self.update_known(&key, known, revise).await?;
        Ok((key, stored.unwrap_or_default()))
    }

    /// Of the whole partition, or at least of `resources`.
    async fn stored_findings(
        &self,
        partition: &Partition,
        resources: Option<&[&str]>,
    ) -> CloudResult<StoredFindings> {
        let mut stored = StoredFindings::new();
        if let Some(few) = resources.filter(|it| it.len() <= MOST_SINGLE_READS) {
            for &resource in few {
                let known = self.tolerate(self.read(&partition.key(resource)).await)?;
                stored.insert(resource.into(), known);
            }
            return Ok(stored);
        }
        let wanted: Option<BTreeSet<_>> = resources.map(|it| it.iter().copied().collect());
        for row in self.rows(&partition.key("")).await? {
            if wanted.as_ref().is_none_or(|it| it.contains(row.key.sort.as_str())) {
                let known = self.tolerate(self.open(&row).await)?;
                stored.insert(row.key.sort, known);
            }
        }
        Ok(stored)
    }
}

impl Noted {
    fn add(&mut self, key: Key, known: Known<OpenFindings>, reservation: Option<&Reservation>) {
        let item = known.item.as_ref().zip(reservation);
        let news = item.map(|(item, it)| item.reserved_by(it)).unwrap_or_default();
        self.done.insert(key.sort.clone());
        self.reserved.extend((!news.is_empty()).then_some((key, known)));
        self.news.extend(news.iter().map(|it| it.news.clone()));
        self.announcements.extend(news);
    }
}

impl<'a> FinishedRun<'a> {
    /// A failure that belongs to no entry, such as a zone's, can hide any resource.
    fn saw_everything(&self) -> bool {
        let hides = |it: &Finding| it.status == Status::Failed && it.entry.is_none();
        self.outcome.unread.is_none() && !self.outcome.findings.iter().any(hides)
    }

    fn observation(
        &self,
        ledger: &Ledger<'_>,
        resource: &'a str,
        findings: Vec<&'a Finding>,
        saw_everything: bool,
    ) -> Observation<'a> {
        let is_retried = self.outcome.unfinished.get(resource) == Some(&FollowUp::Retry);
        Observation {
            resource,
            findings: findings.into_iter().map(|it| (it, self.is_worth_telling(it))).collect(),
            is_conclusive: saw_everything && self.targets.covers(resource) && !is_retried,
            began: self.targets.cause_of(resource).at,
            now: ledger.now(),
            quiet_until: ledger.after(self.telling.map(|it| it.window).unwrap_or_default()),
        }
    }

    fn is_worth_telling(&self, finding: &Finding) -> bool {
        let follow_up = self.outcome.unfinished.get(&finding.resource);
        let is_reread = self.outcome.unread.as_ref().is_some_and(|it| it.fault.is_temporary());
        let is_throttled = finding.reason_code == Some(ReasonCode::Call(Fault::Throttled));
        match finding.status {
            // Every write is told. One that failed and is retried has an open record, and the run
            // that completes it tells what landed. Throttling is a refusal, so its record is closed.
            Status::Pending | Status::Held | Status::Snoozed if finding.repair_id.is_some() => true,
            Status::Failed
                if finding.repair_id.is_some() && (finding.is_out_of_time() || is_throttled) =>
            {
                true
            }
            Status::Repaired | Status::Drifted | Status::Conflict => true,
            Status::Held => follow_up != Some(&FollowUp::Retry),
            Status::Failed => follow_up.is_none() && !is_reread,
            Status::Pending | Status::Snoozed => false,
        }
    }
}

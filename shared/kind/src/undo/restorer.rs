//! A kind's own repairer, which writes only while the resource is as the repair left it.

use std::cell::{Cell, RefCell};

use async_trait::async_trait;
use driftless_reconcile::{
    Action, Aftermath, CloudError, CloudResult, Fault, Finding, Interrupted, Kind, Lag, Manager,
    Outcome, Plan, Reconciler, Recorded, Repairer, Run, Status, Tags, Targets,
};
use serde_json::Value;

use super::reversal::{Reversal, leftovers, objection};

pub struct Restorer<R> {
    repairer: R,
    reversal: Box<dyn Reversal>,
}

impl<R> Restorer<R> {
    /// `repairer` must have entries that want the earlier state.
    pub fn new(repairer: R, reversal: impl Reversal + 'static) -> Self {
        Self { repairer, reversal: Box::new(reversal) }
    }
}

#[async_trait(?Send)]
impl<R: Repairer<Resource: Clone>> Reconciler for Restorer<R> {
    fn kind(&self) -> Kind {
        R::KIND
    }

    fn is_same_resource(&self, one: &Recorded, other: &Recorded) -> bool {
        self.repairer.is_same_resource(one, other)
    }

    async fn aftermath(
        &self,
        run: &Run<'_>,
        repairs: &[Interrupted],
    ) -> CloudResult<Vec<Aftermath>> {
        self.repairer.aftermath(run, repairs).await
    }

    async fn reconcile(&self, run: &Run<'_>, targets: &Targets) -> Outcome {
        let (reversal, repair) = (&*self.reversal, self.reversal.repair());
        let checked = Checked {
            inner: &self.repairer,
            reversal,
            subject: RefCell::default(),
            refusal: RefCell::default(),
            is_under_way: Cell::default(),
        };
        let mut outcome = checked.reconcile(run, targets).await;
        let finding = |status, why| {
            let finding = Finding::new(R::KIND, run.scope, &repair.resource, status);
            finding.for_entry(repair.entry_name()).because(why)
        };
        if let Some(why) = checked.refusal.take() {
            // Only what was written is still of interest.
            outcome.findings.retain(|it| it.repair_id.is_some() || it.status == Status::Repaired);
            outcome.report(finding(Status::Conflict, why));
        } else if let Some(first) = checked.subject.take() {
            for why in leftovers(reversal, &self.repairer.snapshot(&first)) {
                outcome.report(finding(Status::Held, why));
            }
        }
        outcome
    }
}

/// The repairer during one run.
struct Checked<'a, R: Repairer> {
    inner: &'a R,
    reversal: &'a dyn Reversal,
    /// The repaired resource, as it was when the run began.
    subject: RefCell<Option<R::Resource>>,
    refusal: RefCell<Option<String>>,
    /// Our own writes are half done, so what differs from both snapshots is our doing.
    is_under_way: Cell<bool>,
}

impl<R: Repairer<Resource: Clone>> Checked<'_, R> {
    fn refuse(&self, why: String) -> CloudError {
        let error = CloudError::new(Fault::Rejected, "undoing", &why);
        self.refusal.replace(Some(why));
        error
    }

    fn is_origin(&self, resource: &R::Resource) -> bool {
        self.reversal.is_origin(&self.inner.name_of(resource))
    }

    fn check(&self, subject: Option<&R::Resource>) -> CloudResult<()> {
        let objection = match subject {
            None => Some("it no longer exists".into()),
            Some(it) => objection(self.reversal, &self.name_of(it), &self.snapshot(it)),
        };
        objection.map_or(Ok(()), |why| Err(self.refuse(why)))
    }

    /// Taking a member back changes the subject too, so that needs its lease and its check.
    async fn write_to_origin(
        &self,
        run: &Run<'_>,
        origin: &mut R::Resource,
        edits: &[&R::Edit],
    ) -> CloudResult<()> {
        let Some(subject) = self.subject.borrow().clone() else { return self.check(None) };
        let name = self.name_of(&subject);
        run.guard.lease(&name).await.map_err(|refusal| self.refuse(refusal.reason()))?;
        let write = async {
            self.check(self.inner.refresh(run, &subject).await?.as_ref())?;
            self.inner.write(run, origin, edits).await
        };
        let written = write.await;
        run.guard.release(&name).await;
        written
    }
}

#[async_trait(?Send)]
impl<R: Repairer<Resource: Clone>> Repairer for Checked<'_, R> {
    const KIND: Kind = R::KIND;
    const LAG: Lag = R::LAG;
    type Resource = R::Resource;
    type Edit = R::Edit;

    fn name_of(&self, resource: &R::Resource) -> String {
        self.inner.name_of(resource)
    }

    fn display_name(&self, resource: &R::Resource) -> Option<String> {
        self.inner.display_name(resource)
    }

    fn manager(&self, resource: &R::Resource) -> Option<Manager> {
        self.inner.manager(resource)
    }

    fn tags_of<'r>(&self, resource: &'r R::Resource) -> Option<&'r Tags> {
        self.inner.tags_of(resource)
    }

    fn snapshot(&self, resource: &R::Resource) -> Value {
        self.inner.snapshot(resource)
    }

    /// Origins come first: a member must leave before the rules that it is under change.
    async fn observe(&self, run: &Run<'_>, targets: &Targets) -> CloudResult<Vec<R::Resource>> {
        let all = self.inner.observe(run, targets).await?.into_iter();
        let (mut resources, others): (Vec<_>, Vec<_>) = all.partition(|it| self.is_origin(it));
        let is_subject =
            |it: &R::Resource| self.reversal.is_about(&self.name_of(it), &self.snapshot(it));
        let subject = others.into_iter().find(is_subject);
        if self.check(subject.as_ref()).is_err() {
            return Ok(Vec::new());
        }
        self.subject.replace(subject.clone());
        resources.extend(subject);
        Ok(resources)
    }

    async fn refresh(&self, run: &Run<'_>, seen: &R::Resource) -> CloudResult<Option<R::Resource>> {
        let gone = || self.refuse(format!("{} no longer exists", self.name_of(seen)));
        self.inner.refresh(run, seen).await?.ok_or_else(gone).map(Some)
    }

    fn plan(&self, resource: &R::Resource) -> Plan<R::Edit> {
        let mut plan = self.inner.plan(resource);
        if self.is_origin(resource) {
            // Its entry lists only the members that return. It keeps the others.
            plan.items.retain(|item| item.changes.iter().all(|it| it.action == Action::Create));
        }
        plan
    }

    /// `resource` was read under its lease.
    async fn write(
        &self,
        run: &Run<'_>,
        resource: &mut R::Resource,
        edits: &[&R::Edit],
    ) -> CloudResult<()> {
        if self.is_origin(resource) {
            return self.write_to_origin(run, resource, edits).await;
        }
        if !self.is_under_way.get() {
            self.check(Some(resource))?;
        }
        if let Some(detail) = self.reversal.awaits(&self.snapshot(resource)) {
            return Err(CloudError::new(Fault::Raced, "undoing", detail));
        }
        let written = self.inner.write(run, resource, edits).await;
        self.is_under_way.set(match &written {
            Ok(()) => self.creates_first(edits),
            Err(error) => error.fault != Fault::Raced,
        });
        written
    }

    fn creates_first(&self, edits: &[&R::Edit]) -> bool {
        self.inner.creates_first(edits)
    }

    async fn conclude(&self, run: &Run<'_>, outcome: &mut Outcome) {
        self.inner.conclude(run, outcome).await;
    }
}

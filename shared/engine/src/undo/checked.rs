//! A kind's own repairer, which writes only while the resource is as the repair left it.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use async_trait::async_trait;
use driftless_reconcile::{
    Action, CloudError, CloudResult, Fault, Finding, Kind, Outcome, Plan, Repairer, Run, Status,
    Tags, Targets,
};
use serde_json::Value;

use super::reversal::Reversal;

/// What one run has seen of the resource that is being restored.
pub struct Watch {
    reversal: Rc<Reversal>,
    /// Its snapshot when the run began.
    first: RefCell<Option<Value>>,
    refusal: RefCell<Option<String>>,
}

impl Watch {
    pub fn new(reversal: Rc<Reversal>) -> Self {
        Self { reversal, first: RefCell::default(), refusal: RefCell::default() }
    }

    /// Adds what the engine cannot know: a refusal, and whatever no policy can restore.
    pub fn amend(&self, outcome: &mut Outcome) {
        let repair = &self.reversal.repair;
        let finding = |status, why| {
            let finding = Finding::new(repair.kind, &repair.scope, &repair.resource, status);
            finding.for_entry(self.reversal.entry_name()).because(why)
        };
        if let Some(why) = self.refusal.take() {
            // Only what was written is still of interest.
            outcome.findings.retain(|it| it.repair_id.is_some() || it.status == Status::Repaired);
            outcome.report(finding(Status::Conflict, why));
        } else if let Some(live) = self.first.take() {
            for why in self.reversal.leftovers(&live) {
                outcome.report(finding(Status::Held, why));
            }
        }
    }

    fn refuse(&self, why: String) -> CloudError {
        let error = CloudError::new(Fault::Rejected, "undoing", &why);
        self.refusal.replace(Some(why));
        error
    }
}

pub struct Checked<R: Repairer> {
    inner: R,
    watch: Rc<Watch>,
    subject: RefCell<Option<R::Resource>>,
    /// A write of ours broke off, so what differs from both snapshots is our own doing.
    is_under_way: Cell<bool>,
}

impl<R: Repairer<Resource: Clone>> Checked<R> {
    pub fn new(inner: R, watch: &Rc<Watch>) -> Self {
        Self {
            inner,
            watch: watch.clone(),
            subject: RefCell::default(),
            is_under_way: false.into(),
        }
    }

    /// An ACL that subnets return to.
    fn is_origin(&self, resource: &R::Resource) -> bool {
        self.watch.reversal.returns.contains_key(&self.inner.name_of(resource))
    }

    fn check(&self, subject: Option<&R::Resource>) -> CloudResult<()> {
        let objection = match subject {
            None => Some("it no longer exists".into()),
            Some(it) => self.watch.reversal.objection(&self.name_of(it), &self.snapshot(it)),
        };
        objection.map_or(Ok(()), |why| Err(self.watch.refuse(why)))
    }

    /// Taking a subnet changes the subject too, so that needs its lease and its check.
    async fn write_to_origin(
        &self,
        run: &Run<'_>,
        origin: &mut R::Resource,
        edits: &[&R::Edit],
    ) -> CloudResult<()> {
        let Some(subject) = self.subject.borrow().clone() else { return self.check(None) };
        let name = self.name_of(&subject);
        run.guard.lease(&name).await.map_err(|refusal| self.watch.refuse(refusal.reason()))?;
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
impl<R: Repairer<Resource: Clone>> Repairer for Checked<R> {
    const KIND: Kind = R::KIND;
    type Resource = R::Resource;
    type Edit = R::Edit;

    fn name_of(&self, resource: &R::Resource) -> String {
        self.inner.name_of(resource)
    }

    fn tags_of<'r>(&self, resource: &'r R::Resource) -> Option<&'r Tags> {
        self.inner.tags_of(resource)
    }

    fn snapshot(&self, resource: &R::Resource) -> Value {
        self.inner.snapshot(resource)
    }

    /// Origins come first: a subnet must leave before the rules that it is under change.
    async fn observe(&self, run: &Run<'_>, targets: &Targets) -> CloudResult<Vec<R::Resource>> {
        let all = self.inner.observe(run, targets).await?.into_iter();
        let (mut resources, others): (Vec<_>, Vec<_>) = all.partition(|it| self.is_origin(it));
        let is_subject =
            |it: &R::Resource| self.watch.reversal.is_about(&self.name_of(it), &self.snapshot(it));
        let subject = others.into_iter().find(is_subject);
        if self.check(subject.as_ref()).is_err() {
            return Ok(Vec::new());
        }
        self.watch.first.replace(subject.as_ref().map(|it| self.snapshot(it)));
        self.subject.replace(subject.clone());
        resources.extend(subject);
        Ok(resources)
    }

    async fn refresh(&self, run: &Run<'_>, seen: &R::Resource) -> CloudResult<Option<R::Resource>> {
        let gone = || self.watch.refuse(format!("{} no longer exists", self.name_of(seen)));
        self.inner.refresh(run, seen).await?.ok_or_else(gone).map(Some)
    }

    fn plan(&self, resource: &R::Resource) -> Plan<R::Edit> {
        let mut plan = self.inner.plan(resource);
        if self.is_origin(resource) {
            // Its entry lists only the subnets that return. It keeps the others.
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
        if let Some(subnet) = self.watch.reversal.straggler(&self.snapshot(resource)) {
            let detail = format!("{subnet} has not yet returned to the ACL that it came from");
            return Err(CloudError::new(Fault::Raced, "undoing", detail));
        }
        let written = self.inner.write(run, resource, edits).await;
        self.is_under_way.set(written.as_ref().is_err_and(|error| error.fault != Fault::Raced));
        written
    }

    async fn conclude(&self, run: &Run<'_>, outcome: &mut Outcome) {
        self.inner.conclude(run, outcome).await;
    }
}

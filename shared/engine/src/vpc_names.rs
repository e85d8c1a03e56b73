//! Runs a kind whose entries give VPCs by name. Each scope has its own, so each run looks them up.

use std::rc::Rc;

use async_trait::async_trait;
use driftless_policy::{Entry, Selecting, VpcNames};
use driftless_reconcile::{
    Aftermath, Audit, CloudResult, Explanation, Finding, Interrupted, Kind, Outcome, Reconciler,
    Recorded, Run, Scope, Status, Targets,
};
use futures::future::LocalBoxFuture;

/// Reads the names of a scope's VPCs.
pub type LookUp = Rc<dyn Fn(Scope) -> LocalBoxFuture<'static, CloudResult<VpcNames>>>;

pub struct ByVpcName<T, Make> {
    pub entries: Vec<Entry<T>>,
    pub look_up: LookUp,
    /// Makes the kind's reconciler.
    pub make: Make,
}

impl<T: Selecting + Clone, R: Reconciler, Make: Fn(Vec<Entry<T>>) -> R> ByVpcName<T, Make> {
    /// The reconciler for this scope, and what became of the entries that it lacks.
    async fn resolve(&self, run: &Run<'_>) -> CloudResult<(R, Outcome)> {
        let names = run.retry.call(|| (self.look_up)(run.scope.clone())).await?;
        let (kind, mut entries, mut outcome) =
            (self.kind(), self.entries.clone(), Outcome::default());
        entries.retain_mut(|Entry { source, body }| {
            let Err(why) = body.resolve_vpcs(&names) else { return true };
            let finding = Finding::new(kind, run.scope, &source.name, Status::Conflict);
            outcome.report(finding.for_entry(&source.name).because(why));
            outcome.matched.insert((kind, source.name.clone()));
            false
        });
        Ok(((self.make)(entries), outcome))
    }
}

#[async_trait(?Send)]
impl<T: Selecting + Clone, R: Reconciler, Make: Fn(Vec<Entry<T>>) -> R> Reconciler
    for ByVpcName<T, Make>
{
    fn kind(&self) -> Kind {
        (self.make)(Vec::new()).kind()
    }

    fn is_same_resource(&self, one: &Recorded, other: &Recorded) -> bool {
        (self.make)(Vec::new()).is_same_resource(one, other)
    }

    async fn aftermath(
        &self,
        run: &Run<'_>,
        repairs: &[Interrupted],
    ) -> CloudResult<Vec<Aftermath>> {
        self.resolve(run).await?.0.aftermath(run, repairs).await
    }

    async fn explain(&self, run: &Run<'_>, words: &str) -> CloudResult<Vec<Explanation>> {
        self.resolve(run).await?.0.explain(run, words).await
    }

    async fn audit(&self, run: &Run<'_>) -> Audit {
        let (reconciler, unresolved) = match self.resolve(run).await {
            Ok(resolved) => resolved,
            Err(error) => return Audit::unreadable(error),
        };
        let mut audit = reconciler.audit(run).await;
        audit.absorb(Audit::of_plan(unresolved));
        audit
    }

    async fn reconcile(&self, run: &Run<'_>, targets: &Targets) -> Outcome {
        let (reconciler, unresolved) = match self.resolve(run).await {
            Ok(resolved) => resolved,
            Err(error) => return Outcome::unreadable(self.kind(), run.scope, error),
        };
        let mut outcome = reconciler.reconcile(run, targets).await;
        if targets.whole_scope {
            outcome.absorb(unresolved);
        }
        outcome
    }
}

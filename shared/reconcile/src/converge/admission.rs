//! One resource's permit, and the changes that it covers.

use crate::{
    Change, Kind, Nature, Permit, Plan, Proposal, Run, Veto, plan::distinct_changes, removals,
};

pub struct Admission {
    kind: Kind,
    resource: String,
    permit: Permit,
    changes: Vec<Change>,
}

impl Admission {
    /// Refuses what is not worth a lease. In a fight a plan shrinks to what `forbid` needs, so the
    /// limit is tried on that part if there is one.
    pub async fn screen<Edit>(
        run: &Run<'_>,
        resource: &str,
        plan: &Plan<Edit>,
    ) -> Result<(), Veto> {
        let least = distinct_changes(plan.repairs().filter(|item| item.ends_forbidden));
        let changes = if least.is_empty() { plan.changes() } else { least };
        run.screen(&proposal(resource, plan, changes)).await
    }

    pub async fn ask<Edit>(
        run: &Run<'_>,
        kind: Kind,
        resource: &str,
        plan: &Plan<Edit>,
    ) -> Result<Self, Veto> {
        let permit = run.permit(kind, &proposal(resource, plan, plan.changes())).await?;
        let changes = plan.changes().into_iter().cloned().collect();
        Ok(Self { kind, resource: resource.into(), permit, changes })
    }

    /// A plan made after a lost race answers to the limits for whatever it adds.
    pub async fn extend<Edit>(&mut self, run: &Run<'_>, plan: &Plan<Edit>) -> Result<(), Veto> {
        let added = self.added_by(plan);
        self.permit
            .join(run.permit(self.kind, &proposal(&self.resource, plan, added.clone())).await?);
        self.changes.extend(added.into_iter().cloned());
        Ok(())
    }

    /// The defaults of a resource that this run made are nobody's edit. Removing them costs
    /// nothing, and was approved with the creation.
    pub async fn finish_creation<Edit>(
        &self,
        run: &Run<'_>,
        plan: &Plan<Edit>,
    ) -> Result<(), Veto> {
        let proposal = Proposal { removals: 0, ..proposal(&self.resource, plan, plan.changes()) };
        run.guard.reserve(&proposal).await.map_err(|veto| run.explain(veto))
    }

    /// Every change that it has admitted.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Refunds the changes that are `left`, and returns the others. If it is unknown what is left,
    /// all may have happened.
    pub async fn settle(mut self, run: &Run<'_>, left: Option<&[&Change]>) -> Vec<Change> {
        let is_left = |change: &mut Change| left.is_some_and(|left| left.contains(&&*change));
        let unused: Vec<_> = self.changes.extract_if(.., is_left).collect();
        self.permit.commit_except(run, removals(&unused)).await;
        self.changes
    }

    fn added_by<'p, Edit>(&self, plan: &'p Plan<Edit>) -> Vec<&'p Change> {
        plan.changes().into_iter().filter(|change| !self.changes.contains(change)).collect()
    }
}

fn proposal<'a, Edit>(
    resource: &'a str,
    plan: &Plan<Edit>,
    changes: Vec<&'a Change>,
) -> Proposal<'a> {
    Proposal {
        resource,
        nature: nature(plan),
        removals: removals(changes.iter().copied()),
        changes,
    }
}

pub fn nature<Edit>(plan: &Plan<Edit>) -> Nature {
    if plan.repairs().all(|item| item.ends_forbidden) {
        Nature::Forbidden
    } else {
        Nature::Reverting
    }
}

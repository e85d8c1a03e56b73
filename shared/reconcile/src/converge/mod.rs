//! The loop that brings resources into step, one at a time.

mod admission;
mod aftermath;
mod attempt;
mod audit;
mod case;
mod explain;
mod slow;
mod surprise;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde_json::Value;

use self::case::Case;
use crate::{
    Aftermath, Applicability, Audit, CloudResult, Clue, Explanation, Fault, Finding, Interrupted,
    Judgement, Kind, Lag, Manager, Markings, Outcome, Plan, Recorded, Run, Status, Tags, Targets,
};

/// How many resources' details the loop reads, and holds, at a time. It is as many as EC2 takes in
/// one filter.
pub const RESOURCES_AT_ONCE: usize = 200;

/// One kind of resource, as the engine sees it.
#[async_trait(?Send)]
pub trait Reconciler {
    /// The sort of resource that it serves.
    fn kind(&self) -> Kind;

    /// Never fails: whatever could not be done is in the outcome.
    async fn reconcile(&self, run: &Run<'_>, targets: &Targets) -> Outcome;

    /// The resources that `clues` lead to, which may be none. `None` means that it could be any.
    async fn locate(&self, _run: &Run<'_>, _clues: &BTreeSet<Clue>) -> Option<Vec<String>> {
        None
    }

    /// Each resource of the scope that a person's `words` mean, governed or not. It only reads.
    async fn explain(&self, _run: &Run<'_>, _words: &str) -> CloudResult<Vec<Explanation>> {
        Ok(Vec::new())
    }

    /// What passes in the whole scope, as well as what fails. `run` must be a plan.
    async fn audit(&self, run: &Run<'_>) -> Audit {
        Audit::of_plan(self.reconcile(run, &Targets::whole_scope()).await)
    }

    /// Whether history means one resource by both.
    fn is_same_resource(&self, one: &Recorded, other: &Recorded) -> bool {
        one.resource == other.resource
    }

    /// Finds out what each of `repairs` did. It only reads.
    async fn aftermath(
        &self,
        _run: &Run<'_>,
        repairs: &[Interrupted],
    ) -> CloudResult<Vec<Aftermath>> {
        Ok(vec![Aftermath::Unknown; repairs.len()])
    }
}

/// A kind whose resources can be repaired independently. Each is a [`Reconciler`].
#[async_trait(?Send)]
pub trait Repairer {
    /// Labels its findings.
    const KIND: Kind;
    /// Decides what a write means that does not read back. A kind whose reads lag makes its writes
    /// through [`Retry::write`](crate::Retry::write), and if the lag is brief, its client must not send
    /// one again by itself.
    const LAG: Lag = Lag::Never;
    /// One resource as it was read, with all that planning needs to know.
    type Resource;
    /// One write that a plan can ask for.
    type Edit;

    /// The name that events and findings know a resource by.
    fn name_of(&self, resource: &Self::Resource) -> String;

    /// What people call a resource. By default, its Name tag.
    fn display_name(&self, resource: &Self::Resource) -> Option<String> {
        self.tags_of(resource)?.get("Name").cloned()
    }

    /// The other tool that looks after a resource. By default, its tags and its name tell.
    fn manager(&self, resource: &Self::Resource) -> Option<Manager> {
        let (tags, name) = (self.tags_of(resource)?, self.display_name(resource));
        Manager::of(Markings { tags, name: name.as_deref(), description: None })
    }

    /// How each entry bears on a resource, for `explain`. Empty if each resource is its own entry.
    fn applicability(&self, _resource: &Self::Resource) -> Vec<Applicability> {
        Vec::new()
    }

    /// What each entry makes of a resource, for an audit. A kind in whose `plan` one entry can answer
    /// for another must judge each of them alone.
    fn judge(&self, _resource: &Self::Resource, plan: &Plan<Self::Edit>) -> Vec<Judgement> {
        let items_of = |entry| plan.items.iter().filter(move |item| &item.source.name == entry);
        plan.matched.iter().map(|entry| Judgement::of(entry, items_of(entry))).collect()
    }

    /// Reads what [`Self::read_details`] skips of a resource that no entry governs.
    async fn read_ungoverned(
        &self,
        _run: &Run<'_>,
        _resource: &mut Self::Resource,
    ) -> CloudResult<()> {
        Ok(())
    }

    /// `None` for a resource that does not exist yet.
    fn tags_of<'r>(&self, resource: &'r Self::Resource) -> Option<&'r Tags>;

    /// The live state of all that an entry can manage, in the policy's own syntax.
    fn snapshot(&self, resource: &Self::Resource) -> Value;

    /// The name that the resource of a snapshot has while it has no id, if that is another.
    fn name_without_id(&self, _snapshot: &Value) -> Option<String> {
        None
    }

    /// The name under which a run may be creating this resource right now. A repair leases it too,
    /// since that run does not know the id that it would have to lease.
    fn name_at_creation(&self, _resource: &Self::Resource) -> Option<String> {
        None
    }

    /// What the resource adds to [`Outcome::matched`] besides entries, governed or not.
    fn marks(&self, _resource: &Self::Resource) -> Vec<String> {
        Vec::new()
    }

    /// Reads the targets: all of them, or an error.
    async fn observe(&self, run: &Run<'_>, targets: &Targets) -> CloudResult<Vec<Self::Resource>>;

    /// Like [`Self::observe`], but it may leave out what [`Self::read_details`] adds. A kind whose
    /// details are large implements both, so that a scope of any size fits in memory and in time.
    async fn list(&self, run: &Run<'_>, targets: &Targets) -> CloudResult<Vec<Self::Resource>> {
        self.observe(run, targets).await
    }

    /// Completes up to [`RESOURCES_AT_ONCE`] of the resources that [`Self::list`] gave.
    async fn read_details(
        &self,
        _run: &Run<'_>,
        _resources: &mut [Self::Resource],
    ) -> CloudResult<()> {
        Ok(())
    }

    /// Reads one resource again. `None` means that it is gone.
    async fn refresh(
        &self,
        run: &Run<'_>,
        resource: &Self::Resource,
    ) -> CloudResult<Option<Self::Resource>>;

    /// Decides. It must be pure, and give no repair once its repairs are written.
    fn plan(&self, resource: &Self::Resource) -> Plan<Self::Edit>;

    /// Carries out edits in order. One that creates the resource records its id in `resource`.
    async fn write(
        &self,
        run: &Run<'_>,
        resource: &mut Self::Resource,
        edits: &[&Self::Edit],
    ) -> CloudResult<()>;

    /// Whether `edits` create the resource, and [`Self::write`] stops once it has read the new one
    /// into `resource`. The loop then plans the rest, and shows it to the guard.
    fn creates_first(&self, _edits: &[&Self::Edit]) -> bool {
        false
    }

    /// Whatever is done once in a run, after every resource: saving a configuration, say.
    async fn conclude(&self, _run: &Run<'_>, _outcome: &mut Outcome) {}
}

#[async_trait(?Send)]
impl<R: Repairer> Reconciler for R {
    fn kind(&self) -> Kind {
        R::KIND
    }

    fn is_same_resource(&self, one: &Recorded, other: &Recorded) -> bool {
        aftermath::is_same_resource(self, one, other)
    }

    async fn aftermath(
        &self,
        run: &Run<'_>,
        repairs: &[Interrupted],
    ) -> CloudResult<Vec<Aftermath>> {
        aftermath::find(self, run, repairs).await
    }

    async fn explain(&self, run: &Run<'_>, words: &str) -> CloudResult<Vec<Explanation>> {
        explain::all(self, run, words).await
    }

    async fn audit(&self, run: &Run<'_>) -> Audit {
        audit::all(self, run).await
    }

    async fn reconcile(&self, run: &Run<'_>, targets: &Targets) -> Outcome {
        let mut resources = match self.list(run, targets).await {
            Ok(resources) => resources,
            Err(error) => return Outcome::unreadable(R::KIND, run.scope, error),
        };
        let mut outcome = Outcome::default();
        for expected in targets.expected() {
            if !resources.iter().any(|resource| self.name_of(resource) == expected) {
                outcome.not_yet_visible(R::KIND, run.scope, expected);
            }
        }
        if targets.whole_scope && !targets.hints.is_empty() {
            // What an event named goes before the rest of a sweep.
            resources.sort_by_cached_key(|it| !targets.hints.contains_key(&self.name_of(it)));
        }
        settle_in_parts(self, run, resources, &mut outcome).await;
        self.conclude(run, &mut outcome).await;
        outcome
    }
}

/// Of several parts, those that there was no time to read are reported by name, so that another run
/// can take them up without starting over.
async fn settle_in_parts<R: Repairer>(
    repairer: &R,
    run: &Run<'_>,
    resources: Vec<R::Resource>,
    outcome: &mut Outcome,
) {
    let has_several = resources.len() > RESOURCES_AT_ONCE;
    let (mut rest, mut checked) = (resources.into_iter().peekable(), BTreeSet::new());
    while rest.peek().is_some() {
        let mut part: Vec<_> = rest.by_ref().take(RESOURCES_AT_ONCE).collect();
        match repairer.read_details(run, &mut part).await {
            Ok(()) => {
                for it in part {
                    let name = repairer.name_of(&it);
                    // One that has two turns is still one resource.
                    let is_first_turn = checked.insert(name.clone());
                    let is_governed = Case::new(repairer, run, name, outcome).settle(it).await;
                    outcome.checked += usize::from(is_governed && is_first_turn);
                }
            }
            Err(error) if has_several && error.fault == Fault::OutOfTime => {
                for name in part.iter().map(|resource| repairer.name_of(resource)) {
                    let finding = Finding::new(R::KIND, run.scope, &name, Status::Failed);
                    outcome.report(finding.because_of(&error));
                    outcome.follow_up_after(&name, &error);
                }
            }
            Err(error) => return outcome.absorb(Outcome::unreadable(R::KIND, run.scope, error)),
        }
    }
}

//! Reads a whole scope, and asks the kind to judge each resource.

use std::collections::BTreeSet;

use super::{RESOURCES_AT_ONCE, Repairer};
use crate::{Audit, Audited, CloudResult, Outcome, Run, Targets};

pub async fn all<R: Repairer>(repairer: &R, run: &Run<'_>) -> Audit {
    let mut audit = Audit::default();
    let read = judge_in_parts(repairer, run, &mut audit).await;
    audit.unread.extend(read.err().map(|error| error.to_string()));
    repairer.conclude(run, &mut Outcome::default()).await;
    audit
}

async fn judge_in_parts<R: Repairer>(
    repairer: &R,
    run: &Run<'_>,
    audit: &mut Audit,
) -> CloudResult<()> {
    let mut rest = repairer.list(run, &Targets::whole_scope()).await?.into_iter().peekable();
    let mut judged = BTreeSet::new();
    while rest.peek().is_some() {
        let mut part: Vec<_> = rest.by_ref().take(RESOURCES_AT_ONCE).collect();
        repairer.read_details(run, &mut part).await?;
        // One that has two turns is still one resource.
        for resource in part.iter().filter(|it| judged.insert(repairer.name_of(it))) {
            let plan = repairer.plan(resource);
            let judgements = repairer.judge(resource, &plan);
            audit.warnings.extend(plan.warnings);
            let (id, name) = (Some(repairer.name_of(resource)), repairer.display_name(resource));
            audit.resources.push(Audited { resource: id, name, judgements });
        }
    }
    Ok(())
}

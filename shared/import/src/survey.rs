//! Reads what is selected, drafts its entries, and plans them against what was read.

use std::rc::Rc;

use driftless_engine::{Policy, Session};
use driftless_ledger::{JobGuard, Ledger, MemoryLedger, Terms, Waiver};
use driftless_network::{AclPort, GroupPort, NetworkAcls, SecurityGroups};
use driftless_policy::{Limits, Owner};
use driftless_rds::{Databases, RdsPort};
use driftless_reconcile::{CloudResult, Intent, Kind, Repairer, Run, Targets};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    ImportError, Imported, Selection,
    document::policy_of,
    draft::{Draft, Live, name_apart},
    quota,
};

/// Only reads. Any read that fails is an error, since a part would pass for the whole.
pub async fn import<P: AclPort + GroupPort + RdsPort + 'static>(
    port: Rc<P>,
    session: Session<'_>,
    selection: &Selection,
    owner: Option<&Owner>,
) -> Result<Imported, ImportError> {
    let Session { home, clock, retry, .. } = session;
    let (table, limits) = (MemoryLedger::default(), Limits::default());
    let mut imported = Imported::new(home, owner);
    for (kind, probe) in selection.probes()? {
        let terms = Terms {
            kind,
            scope: home,
            targets: &Targets::whole_scope(),
            limits: &limits,
            waiver: Waiver::Nothing,
            is_shared: false,
            may_write: false,
        };
        let guard = &JobGuard::new(Ledger::new(&table, retry, clock), terms);
        let run =
            Run { scope: home, is_first_scope: true, intent: Intent::Plan, clock, retry, guard };
        Survey { run, kind, probe, imported: &mut imported }.take(&port).await?;
    }
    let found = imported.drafts.iter().map(|draft| draft.id.as_str()).collect_vec();
    if found.is_empty() {
        return Err(ImportError::NothingMatches { scope: home.clone(), skipped: imported.notes });
    }
    let missed = selection.missed_ids(&found);
    imported.notes.extend(missed.iter().map(|id| format!("nothing was imported for `{id}`")));
    Ok(imported)
}

/// Of one kind.
struct Survey<'a> {
    run: Run<'a>,
    kind: Kind,
    probe: Value,
    imported: &'a mut Imported,
}

impl Survey<'_> {
    async fn take<P>(mut self, port: &Rc<P>) -> Result<(), ImportError>
    where
        P: AclPort + GroupPort + RdsPort + 'static,
    {
        let (Run { scope, retry, .. }, limits) = (self.run, &Limits::default());
        let drafts = match self.kind {
            Kind::NetworkAcl => {
                let acls = self.read(retry.call(|| port.all_acls(scope)).await)?;
                let defaults = acls.iter().filter(|acl| acl.is_default).map(|acl| &*acl.id);
                let repairer = |it: Policy| NetworkAcls::new(port.clone(), it.network_acls, limits);
                let drafts = self.describe(repairer, &defaults.collect_vec()).await?;
                self.imported.raise("acl_quota", limits.acl_quota, quota::of_acls(&drafts));
                drafts
            }
            Kind::SecurityGroup => {
                let repairer =
                    |it: Policy| SecurityGroups::new(port.clone(), it.security_groups, limits);
                let drafts = self.describe(repairer, &[]).await?;
                let lists = match quota::needs_prefix_lists(&drafts) {
                    true => self.read(retry.call(|| port.prefix_lists(scope)).await)?,
                    false => Vec::new(),
                };
                let needed = quota::of_groups(&drafts, &lists);
                self.imported.raise("group_quota", limits.group_quota, needed);
                drafts
            }
            Kind::Rds => self.describe(|it| Databases::new(port.clone(), it.rds), &[]).await?,
            _ => Vec::new(),
        };
        self.imported.drafts.extend(drafts);
        Ok(())
    }

    fn read<T>(&self, answer: CloudResult<T>) -> Result<T, ImportError> {
        answer.map_err(|cause| ImportError::Unread { kind: self.kind, cause })
    }

    async fn describe<R: Repairer>(
        &mut self,
        repairer: impl Fn(Policy) -> R,
        default_acls: &[&str],
    ) -> Result<Vec<Draft>, ImportError> {
        let kind = self.kind;
        let prober = repairer(policy_of(kind, vec![self.probe.clone()])?);
        let resources = self.read(prober.observe(&self.run, &Targets::whole_scope()).await)?;
        let mut drafts = Vec::new();
        for resource in &resources {
            let (id, plan) = (prober.name_of(resource), prober.plan(resource));
            if plan.matched.is_empty() {
                // Such as for DocumentDB and Neptune.
                self.imported.notes.extend(plan.warnings);
                continue;
            }
            let live = Live {
                kind,
                is_default_acl: default_acls.contains(&id.as_str()),
                id,
                tags: prober.tags_of(resource).cloned().unwrap_or_default(),
                snapshot: prober.snapshot(resource),
            };
            let mut draft = Draft::of(&live);
            for direction in live.unreadable_directions() {
                // A plan for the list names the rule that is to blame.
                let entry = json!({"name": "import", "match": {"all": true}, direction: []});
                let items = repairer(policy_of(kind, vec![entry])?).plan(resource).items;
                let findings = items.iter().map(|it| it.finding(kind, self.run.scope, &live.id));
                draft.give_up(direction, &findings.filter_map(|it| it.reason).join("; "));
            }
            match draft.manages_something() {
                true => drafts.push(draft),
                false => self
                    .imported
                    .notes
                    .extend(draft.warnings().chain([format!("{kind} {} is left out", draft.id)])),
            }
        }
        name_apart(&mut drafts);

        let planner = repairer(policy_of(kind, drafts.iter().map(Draft::entry).collect())?);
        for resource in &resources {
            let id = planner.name_of(resource);
            for item in planner.plan(resource).items {
                if let Some(draft) = drafts.iter_mut().find(|draft| draft.name == item.source.name)
                {
                    draft.account_for(&item.finding(kind, self.run.scope, &id));
                }
            }
        }
        Ok(drafts)
    }
}

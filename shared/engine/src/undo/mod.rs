//! Takes back one repair, by the path that any repair takes.

mod checked;
mod reversal;
mod site;
mod snoozes;

use std::{rc::Rc, time::Duration};

use driftless_dns::{DnsPort, DnsUndo};
use driftless_ledger::{Ledger, LedgerPort, Repair, Waiver};
use driftless_network::{AclPort, GroupPort, NetworkAcls, SecurityGroups};
use driftless_policy::Limits;
use driftless_rds::{Databases, RdsPort};
use driftless_reconcile::{
    Cause, CloudError, Finding, Hint, Intent, Kind, Outcome, Status, Targets,
};

pub use self::site::SiteAccess;
use self::{
    checked::{Checked, Watch},
    reversal::Reversal,
    snoozes::Snoozes,
};
use crate::{Engine, Job, Session};

/// The most that `limits` can say of a quota.
const HIGHEST_QUOTA: usize = 1000;

/// Why an undo did not start. Nothing was written.
#[derive(Debug, thiserror::Error)]
pub enum UndoError {
    #[error("there is no repair `{0}`, or it has expired; `driftless history` lists the ids")]
    Unknown(String),
    #[error("repair {id} cannot be undone: {why}")]
    Impossible { id: String, why: String },
    #[error("nothing was undone: {0}")]
    Cloud(#[from] CloudError),
}

pub struct Undo<'a, P> {
    pub port: Rc<P>,
    pub table: Rc<dyn LedgerPort>,
    /// With [`Intent::Plan`], it only shows what it would do.
    pub session: Session<'a>,
    pub snooze_for: Duration,
    /// Who asks for it, for history.
    pub operator: Option<String>,
    /// Needed only for a repair outside AWS.
    pub sites: Option<SiteAccess<'a>>,
}

impl<P: AclPort + GroupPort + RdsPort + DnsPort + 'static> Undo<'_, P> {
    pub async fn run(&self, id: &str) -> Result<Outcome, UndoError> {
        let ledger = Ledger::new(self.table.as_ref(), self.session.retry, self.session.clock);
        let repair = ledger.repair(id).await?.ok_or_else(|| UndoError::Unknown(id.into()))?;
        let reversal = Rc::new(self.reverse(repair).await?);

        // History does not know the account's quotas. Try the least that they can be, since an
        // order that fits those fits any, and assume more only if there is no such order.
        let mut limits = reversal.least_limits();
        let mut plan = self.pass(&reversal, &limits, Intent::Plan).await?;
        if plan.findings.iter().any(|finding| finding.status == Status::Held) {
            limits = Limits { acl_quota: HIGHEST_QUOTA, group_quota: HIGHEST_QUOTA, ..limits };
            plan = self.pass(&reversal, &limits, Intent::Plan).await?;
        }
        let has_work = plan.findings.iter().any(Finding::is_repairable);
        if !has_work || matches!(self.session.intent, Intent::Plan) {
            return Ok(conclude(plan, &reversal.repair));
        }

        let mut snoozes = Snoozes::open(ledger, &reversal.repair.scope, self.snooze_for).await?;
        for name in reversal.names() {
            if let Err(error) = snoozes.add(&name).await {
                snoozes.take_back().await;
                return Err(error.into());
            }
        }
        let mut outcome = self.pass(&reversal, &limits, self.session.intent).await?;
        snoozes.settle(&mut outcome).await;
        Ok(conclude(outcome, &reversal.repair))
    }

    async fn reverse(&self, repair: Repair) -> Result<Reversal, UndoError> {
        let acls = match repair.kind {
            Kind::NetworkAcl => {
                self.session.retry.call(|| self.port.all_acls(&repair.scope)).await?
            }
            _ => Vec::new(),
        };
        let id = repair.id.clone();
        Reversal::new(repair, &acls).map_err(|why| UndoError::Impossible { id, why })
    }

    /// One run of the engine, with a policy that wants the earlier state.
    async fn pass(
        &self,
        reversal: &Rc<Reversal>,
        limits: &Limits,
        intent: Intent<'_>,
    ) -> Result<Outcome, UndoError> {
        let Repair { id, kind, scope, resource, before, after, .. } = &reversal.repair;
        let impossible = |why| UndoError::Impossible { id: id.clone(), why };
        let policy = reversal.policy().map_err(impossible)?;
        let (port, watch) = (self.port.clone(), Rc::new(Watch::new(reversal.clone())));
        let engine = Engine::new(policy.clone());
        let engine = match kind {
            Kind::Dns => {
                let undo = DnsUndo::new(port, resource, &reversal.entry_name(), before, after);
                engine.running(undo.map_err(impossible)?)
            }
            Kind::NetworkAcl => engine
                .running(Checked::new(NetworkAcls::new(port, policy.network_acls, limits), &watch)),
            Kind::SecurityGroup => engine.running(Checked::new(
                SecurityGroups::new(port, policy.security_groups, limits),
                &watch,
            )),
            Kind::Rds => engine.running(Checked::new(Databases::new(port, policy.rds), &watch)),
            _ => site::restoring(engine, self.sites.as_ref(), reversal, &watch)
                .map_err(impossible)?,
        };
        let engine = engine.with_ledger(self.table.clone()).waiving(Waiver::Everything);
        let job = Job { kind: *kind, scope: scope.clone() };
        let actor = self.operator.as_ref().map(|operator| format!("{operator} (with undo)"));
        let cause = Cause { actor, at: Some(reversal.repair.at) };
        let targets = Targets::one(resource, Hint { cause, ..Hint::changed() });
        let mut outcome = engine.run(Session { intent, ..self.session }, &job, &targets).await;
        watch.amend(&mut outcome);
        Ok(outcome)
    }
}

fn conclude(mut outcome: Outcome, repair: &Repair) -> Outcome {
    // No queue will come back to this, so what is only put off is not on its way.
    for finding in &mut outcome.findings {
        if finding.status == Status::Pending && outcome.unfinished.contains_key(&finding.resource) {
            let why = finding.reason.take().unwrap_or_default();
            finding.reason = Some(format!("{why}; run the undo again later"));
            finding.status = Status::Held;
        }
    }
    if outcome.findings.is_empty() {
        let Repair { resource, id, .. } = repair;
        outcome.warnings.insert(format!("{resource} is already as it was before repair {id}"));
    }
    outcome
}

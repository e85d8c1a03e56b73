//! Joins the planner to the port: what is read, and in what order ACLs are settled.

use std::{rc::Rc, slice};

use async_trait::async_trait;
use driftless_policy::{Entry, Limits, Presence, is_ec2_id};
use driftless_reconcile::{
    Applicability, CloudError, CloudResult, Fault, Judgement, Kind, Lag, Plan, Repairer, Run,
    SECOND_LOOK_AFTER, Tags, Targets,
};
use itertools::Itertools;

use super::{
    entry::AclEntry,
    plan::{Edit, Planner},
    port::{Acl, AclPort},
    snapshot,
    vpc::{Governed, Vpc},
    write::Writer,
};

pub struct NetworkAcls {
    pub(super) port: Rc<dyn AclPort>,
    pub(super) entries: Vec<Entry<AclEntry>>,
    pub(super) quota: usize,
}

/// An ACL, or the place of a declared one.
#[derive(Debug, Clone)]
pub struct Slot {
    /// Until a declared ACL has an id, `VPC/NAME` stands in for it.
    pub(super) acl: Acl,
    pub(super) life: Life,
    pub(super) vpc: Rc<Vpc>,
    /// When this run first asked EC2 to create it, in Unix seconds.
    pub(super) requested_at: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Life {
    Missing,
    Existing,
    /// This run created it, so `NotFound` means "not yet".
    New,
    /// This run deleted it, so one read that misses it is enough.
    Deleted,
}

impl Slot {
    /// The faults that a call about it should wait out.
    pub(super) fn passing_faults(&self) -> &'static [Fault] {
        if self.life == Life::New { &[Fault::NotFound] } else { &[] }
    }
}

impl NetworkAcls {
    pub fn new(port: Rc<dyn AclPort>, entries: Vec<Entry<AclEntry>>, limits: &Limits) -> Self {
        Self { port, entries, quota: limits.acl_quota }
    }

    fn plan_with(
        &self,
        entries: &[Entry<AclEntry>],
        Slot { acl, vpc, life, .. }: &Slot,
    ) -> Plan<Edit> {
        let governed = Governed::new(entries, vpc, acl.clone(), *life != Life::Missing);
        Planner { entries: &self.entries, vpc, quota: self.quota }.plan(governed)
    }

    fn depends_on_vpcs(&self) -> bool {
        self.entries.iter().any(|entry| entry.body.depends_on_vpc())
    }

    /// Reads a slot's ACL again, with its neighbours if they matter. Subnets keep their names.
    pub(super) async fn read(&self, run: &Run<'_>, slot: &Slot) -> CloudResult<Vpc> {
        let id = slot.acl.id.as_str();
        let read = || async {
            let acls = match slot.vpc.id.as_ref().filter(|_| self.depends_on_vpcs()) {
                Some(vpc) => self.port.acls_in_vpc(run.scope, vpc).await?,
                None => self.port.acls_by_id(run.scope, &[id]).await?,
            };
            if slot.life == Life::New && acls.iter().all(|acl| acl.id != id) {
                let detail =
                    "EC2 gave this id, but does not list it: it is too new, or was deleted";
                return Err(CloudError::new(Fault::NotFound, format!("reading {id}"), detail));
            }
            let (id, subnets) = (slot.vpc.id.clone(), slot.vpc.subnets.clone());
            Ok(Vpc { scope: run.scope.clone(), read_at: run.clock.now(), id, acls, subnets })
        };
        run.retry.call_despite(slot.passing_faults(), read).await
    }

    /// The slots of one VPC that `targets` can have put out of step.
    async fn slots(
        &self,
        run: &Run<'_>,
        mut vpc: Vpc,
        targets: &Targets,
    ) -> CloudResult<Vec<Slot>> {
        let mut members = vpc.members(&self.entries);
        let depends =
            |member: &Governed<'_>| member.entries.iter().any(|e| e.body.depends_on_vpc());
        let may_move_subnets = members.iter().any(depends);
        members.retain(|member| {
            targets.covers(&member.acl.id)
                || depends(member)
                || (may_move_subnets && member.acl.is_default)
        });
        // The default ACL has its rules before it is given subnets, and a deletion waits for the
        // ACLs that take its subnets.
        members.sort_by_key(|member| {
            (
                !member.acl.is_default,
                member.declared(Presence::Absent).is_some(),
                member.acl.id.clone(),
            )
        });

        let entries = members.iter().flat_map(|member| &member.entries);
        let mut listed = entries.filter_map(|entry| entry.body.subnets.managed()).flatten();
        let has_names =
            listed.any(|each| !each.is_surely_an_id() && vpc.holder(each.as_str()).is_none());
        if let Some(id) = vpc.id.as_ref().filter(|_| has_names) {
            vpc.subnets = match run.retry.call(|| self.port.subnets_in_vpc(run.scope, id)).await {
                Err(error) if error.fault.is_temporary() => return Err(error),
                // A refusal fails only the entries that need the names.
                answer => Some(answer),
            };
        }
        let vpc = Rc::new(vpc);
        let slot = |Governed { acl, exists, .. }| {
            let life = if exists { Life::Existing } else { Life::Missing };
            Slot { acl, life, vpc: vpc.clone(), requested_at: None }
        };
        Ok(members.into_iter().map(slot).collect())
    }

    /// The entry that would create the slot's ACL, and the ACL's stand-in until then.
    fn declaration(&self, slot: &Slot) -> Option<(&Entry<AclEntry>, Acl)> {
        let (scope, id) = (slot.vpc.scope.clone(), slot.vpc.id.clone());
        let empty = Vpc { scope, read_at: slot.vpc.read_at, id, acls: Vec::new(), subnets: None };
        let mut namesakes =
            self.entries.iter().filter(|it| slot.acl.name() == Some(&it.source.name));
        namesakes.find_map(|entry| Some((entry, empty.missing(entry)?)))
    }

    /// What has become of `slot` in a newer reading of its VPC.
    fn find(&self, slot: &Slot, vpc: Vpc) -> Option<Slot> {
        let declarer = self.declaration(slot).map(|(entry, _)| entry);
        let namesake = declarer.and_then(|entry| vpc.named(&entry.source.name).next());
        let (acl, life) = match (vpc.acl(&slot.acl.id), namesake) {
            (Some(acl), _) if slot.life != Life::Missing => (acl.clone(), slot.life),
            (Some(acl), _) | (_, Some(acl)) => {
                (acl.clone(), if slot.requested_at.is_some() { Life::New } else { Life::Existing })
            }
            (None, None) => {
                (Acl { id: slot.acl.id.clone(), ..vpc.missing(declarer?)? }, Life::Missing)
            }
        };
        Some(Slot { acl, life, vpc: Rc::new(vpc), requested_at: slot.requested_at })
    }
}

#[async_trait(?Send)]
impl Repairer for NetworkAcls {
    const KIND: Kind = Kind::NetworkAcl;
    const LAG: Lag = Lag::Brief;
    type Resource = Slot;
    type Edit = Edit;

    fn name_of(&self, slot: &Slot) -> String {
        slot.acl.id.clone()
    }

    fn tags_of<'r>(&self, slot: &'r Slot) -> Option<&'r Tags> {
        (slot.life != Life::Missing).then_some(&slot.acl.tags)
    }

    fn display_name(&self, slot: &Slot) -> Option<String> {
        slot.acl.name().map(Into::into)
    }

    fn applicability(&self, Slot { acl, vpc, .. }: &Slot) -> Vec<Applicability> {
        let of = |Entry { source, body }: &Entry<AclEntry>| {
            let seen = acl.seen(&vpc.scope);
            let covers = body.subject.covers(&source.name, &seen);
            Applicability::new(source, body.subject.relation(&seen, vpc.read_at, covers))
        };
        self.entries.iter().map(of).collect()
    }

    fn snapshot(&self, slot: &Slot) -> serde_json::Value {
        snapshot::of(slot, &self.plan(slot).edits())
    }

    fn name_without_id(&self, snapshot: &serde_json::Value) -> Option<String> {
        crate::undo::place(snapshot)
    }

    fn name_at_creation(&self, slot: &Slot) -> Option<String> {
        self.declaration(slot).map(|(_, stand_in)| stand_in.id)
    }

    fn marks(&self, slot: &Slot) -> Vec<String> {
        slot.acl.seen(&slot.vpc.scope).marks(&self.entries)
    }

    async fn observe(&self, run: &Run<'_>, targets: &Targets) -> CloudResult<Vec<Slot>> {
        let ids = targets.hints.keys().map(String::as_str);
        let ids = ids.filter(|id| is_ec2_id(id, "acl-")).collect_vec();
        let mut acls = if targets.whole_scope || self.depends_on_vpcs() {
            run.retry.call(|| self.port.all_acls(run.scope)).await?
        } else {
            run.retry.call(|| self.port.acls_by_id(run.scope, &ids)).await?
        };
        acls.sort_by(|a, b| a.id.cmp(&b.id));
        acls.dedup_by(|a, b| a.id == b.id);
        // An ACL that is gone could have been in any VPC.
        let any_is_gone = ids.iter().any(|id| acls.iter().all(|acl| acl.id != *id));

        let mut slots = Vec::new();
        // Every VPC has a default ACL, so one that is not listed belongs to another scope.
        let by_vpc = acls.into_iter().into_group_map_by(|acl| acl.vpc.clone());
        for (id, acls) in by_vpc.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
            if any_is_gone || acls.iter().any(|acl| targets.covers(&acl.id)) {
                let vpc = Vpc {
                    scope: run.scope.clone(),
                    read_at: run.clock.now(),
                    id,
                    acls,
                    subnets: None,
                };
                slots.extend(self.slots(run, vpc, targets).await?);
            }
        }
        Ok(slots)
    }

    async fn refresh(&self, run: &Run<'_>, slot: &Slot) -> CloudResult<Option<Slot>> {
        let mut vpc = self.read(run, slot).await?;
        if slot.life == Life::Existing && vpc.acl(&slot.acl.id).is_none() {
            run.retry.pause(SECOND_LOOK_AFTER).await?;
            vpc = self.read(run, slot).await?;
        }
        Ok(self.find(slot, vpc))
    }

    fn plan(&self, slot: &Slot) -> Plan<Edit> {
        self.plan_with(&self.entries, slot)
    }

    fn judge(&self, slot: &Slot, plan: &Plan<Edit>) -> Vec<Judgement> {
        let declares = |entry: &Entry<AclEntry>| plan.matched.contains(&entry.source.name);
        let alone = |entry| self.plan_with(slice::from_ref(entry), slot).items;
        let mut all = slot.acl.seen(&slot.vpc.scope).judge(&self.entries, declares, alone);
        // Nothing can be said to pass of an ACL that is not there, but that it should not be.
        let is_declarer = |name| self.declaration(slot).is_some_and(|it| it.0.source.name == name);
        all.retain(|it| slot.life != Life::Missing || is_declarer(it.entry.clone()));
        all
    }

    async fn write(&self, run: &Run<'_>, slot: &mut Slot, edits: &[&Edit]) -> CloudResult<()> {
        Writer { acls: self, run, slot }.write(edits).await
    }
}

//! What has been read, and what the planner wants read next.

use std::collections::{BTreeMap, BTreeSet};

use driftless_policy::VpcId;
use driftless_reconcile::{CloudResult, Hint, Interruptions, Refusal};

use super::ZoneView;
use crate::model::{Catalog, DnsName, Instance, InstanceId, Membership, ZoneId};

#[derive(Debug, Default)]
pub struct Survey {
    /// Every instance is a subject, and every zone is searched for our claims.
    pub is_sweep: bool,
    pub includes_fixed: bool,
    /// The instances to plan for. One that is not in `instances` was asked for and not listed.
    pub subjects: BTreeMap<InstanceId, Hint>,
    pub instances: BTreeMap<InstanceId, Instance>,
    pub has_whole_fleet: bool,
    /// What Auto Scaling said of each instance that it was asked about. `None` is not listed.
    pub members: BTreeMap<InstanceId, CloudResult<Option<Membership>>>,
    /// Read along with the first of `members`.
    pub interruptions: Option<Result<Interruptions, Refusal>>,
    pub catalog: Catalog,
    pub zones: BTreeMap<ZoneId, CloudResult<ZoneView>>,
    /// The VPCs of the private zones that lie one inside another.
    pub vpcs: BTreeMap<ZoneId, CloudResult<Option<Vec<String>>>>,
    /// Zones that an earlier round of this run meant to write to.
    pub revisit: BTreeSet<ZoneId>,
}

impl Survey {
    /// Instances that have been read but are not being planned for.
    pub fn bystanders(&self) -> impl Iterator<Item = &Instance> {
        self.instances.values().filter(|instance| !self.subjects.contains_key(&instance.id))
    }
}

#[derive(Debug, Default)]
pub struct Needs {
    pub attachments: BTreeSet<VpcId>,
    pub vpcs: BTreeSet<ZoneId>,
    /// Further instances to plan for: the holder of a contested name, or the successor to a free one.
    pub subjects: BTreeSet<InstanceId>,
    pub whole_fleet: bool,
    /// Instances to ask Auto Scaling about.
    pub members: BTreeSet<InstanceId>,
    pub zones: BTreeMap<ZoneId, ZoneNeeds>,
}

impl Needs {
    pub fn is_empty(&self) -> bool {
        self.attachments.is_empty()
            && self.vpcs.is_empty()
            && self.subjects.is_empty()
            && !self.whole_fleet
            && self.members.is_empty()
            && self.zones.is_empty()
    }

    /// Asks for one more name, unless more than names is asked for already.
    pub fn seek(&mut self, zone: &ZoneId, name: DnsName) {
        let needs = self.zones.entry(zone.clone()).or_insert(ZoneNeeds::Names(BTreeSet::new()));
        if let ZoneNeeds::Names(names) = needs {
            names.insert(name);
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum ZoneNeeds {
    /// The sets at these names.
    Names(BTreeSet<DnsName>),
    /// All of the zone if it holds any claim of this installation, and otherwise nothing.
    WholeIfClaimed,
    /// The claims of this scope.
    OwnClaims,
    /// The claims of this installation, which say who has which slot.
    AllClaims,
    Whole,
}

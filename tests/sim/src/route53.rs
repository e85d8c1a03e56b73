//! Route 53, with the rules that the emulators miss.
//!
//! It stores names with octal escapes, lists in ASCII order of reversed labels, and pages. Batches
//! are atomic, and are checked for size, exact deletes, CNAME and routing clashes, malformed values,
//! aliases to nothing, and the limits on members and zone size.
//! Request rates hold only once they are turned on.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeMap,
    net::IpAddr,
};

use async_trait::async_trait;
use driftless_dns::{
    Cursor, DnsPort, Page,
    model::{
        Batch, Content, DnsName, Instance, InstanceId, Membership, RecordSet, RecordType, Routing,
        Zone, ZoneId,
    },
};
use driftless_policy::VpcId;
use driftless_reconcile::{AccountId, CloudResult, Scope};

use crate::{
    Cloud, home,
    rates::{Allowance, CHANGES, REQUESTS},
    refusal::{Answer, Refusal, refuse},
};

const ZONES_PER_PAGE: usize = 100;

/// A set's place in a listing: its escaped and reversed name, its type and its set identifier.
type Position = (String, String, String);
type Sets = BTreeMap<Position, RecordSet>;

#[derive(Clone)]
struct HostedZone {
    id: ZoneId,
    account: AccountId,
    name: DnsName,
    /// A public zone has none.
    vpc: Option<VpcId>,
    sets: Sets,
}

#[derive(Clone, Default)]
pub struct Route53 {
    zones: RefCell<Vec<HostedZone>>,
    refused: RefCell<Vec<DnsName>>,
    batches: RefCell<Vec<Batch>>,
    /// Of requests, and of record changes.
    allowances: OnceCell<[Allowance; 2]>,
}

/// A simple record set, such as `record("a.corp.example", "A", 60, &["10.0.0.1"])`.
pub fn record(name: &str, kind: &str, ttl: u32, values: &[&str]) -> RecordSet {
    let values = values.iter().map(ToString::to_string).collect();
    RecordSet::simple(DnsName::listed(name), RecordType::listed(kind), ttl, values)
}

impl Route53 {
    /// A private zone if it is given a VPC.
    pub fn add_zone(&self, id: &str, name: &str, vpc: Option<&str>) {
        let sets = [
            record(name, "NS", 172_800, &["ns.example."]),
            record(name, "SOA", 900, &["ns.example. 1"]),
        ];
        self.zones.borrow_mut().push(HostedZone {
            id: ZoneId::new(id),
            account: home().account().parse().unwrap(),
            name: DnsName::listed(name),
            vpc: vpc.map(|vpc| vpc.parse().unwrap()),
            sets: sets.into_iter().map(|set| (position(&set), set)).collect(),
        });
    }

    pub fn give_zone_to(&self, id: &str, account: &str) {
        let mut zones = self.zones.borrow_mut();
        zones.iter_mut().find(|zone| zone.id.as_str() == id).unwrap().account =
            account.parse().unwrap();
    }

    pub fn enforce_rates(&self) {
        self.allowances.get_or_init(|| [REQUESTS, CHANGES].map(Allowance::new));
    }

    fn charge(&self, changes: usize) -> Answer<()> {
        let Some([requests, records]) = self.allowances.get() else { return Ok(()) };
        requests.take(1).and_then(|()| records.take(changes))
    }

    pub fn delete_zone(&self, id: &str) {
        self.zones.borrow_mut().retain(|zone| zone.id.as_str() != id);
    }

    /// Creates or overwrites a set, as a person would.
    pub fn put(&self, zone: &str, set: RecordSet) {
        self.with_zone(&ZoneId::new(zone), |zone| Ok(zone.sets.insert(position(&set), set)))
            .unwrap();
    }

    pub fn remove(&self, zone: &str, name: &str) {
        let mut zones = self.zones.borrow_mut();
        let zone = zones.iter_mut().find(|each| each.id.as_str() == zone).unwrap();
        zone.sets.retain(|_, set| set.name.as_str() != name);
    }

    /// Rejects every batch that creates `name`, for a reason that no read reveals.
    pub fn refuse(&self, name: &str) {
        self.refused.borrow_mut().push(DnsName::listed(name));
    }

    pub fn sets(&self, zone: &str) -> Vec<RecordSet> {
        self.with_zone(&ZoneId::new(zone), |zone| Ok(zone.sets.values().cloned().collect()))
            .unwrap()
    }

    /// `web.corp.example A 10.0.1.5 (ttl 60)` for each set but the NS, the SOA and claims.
    pub fn answers(&self, zone: &str) -> Vec<String> {
        let sets = self.sets(zone).into_iter();
        let sets = sets.filter(|set| {
            !is_claim(set) && !["NS", "SOA"].contains(&set.kind.to_string().as_str())
        });
        sets.map(|set| format!("{} {set}", set.key())).collect()
    }

    pub fn claims(&self, zone: &str) -> Vec<RecordSet> {
        self.sets(zone).into_iter().filter(is_claim).collect()
    }

    /// The batches that were accepted since the last time that this was asked.
    pub fn take_batches(&self) -> Vec<Batch> {
        self.batches.take()
    }

    fn with_zone<T>(
        &self,
        id: &ZoneId,
        action: impl FnOnce(&mut HostedZone) -> Answer<T>,
    ) -> Answer<T> {
        let mut zones = self.zones.borrow_mut();
        let zone = zones.iter_mut().find(|zone| zone.id.as_str() == id.as_str());
        action(zone.ok_or(Refusal::reply(404, "NoSuchHostedZone", "no such zone"))?)
    }

    /// Like [`Self::with_zone`], for a caller who must be in the zone's account.
    fn as_caller<T>(
        &self,
        scope: &Scope,
        id: &ZoneId,
        action: impl FnOnce(&mut HostedZone) -> Answer<T>,
    ) -> Answer<T> {
        self.with_zone(id, |zone| match zone.account.as_str() == scope.account() {
            true => action(zone),
            false => Err(Refusal::reply(403, "AccessDenied", "it is another account's")),
        })
    }

    fn apply(&self, zone: &mut HostedZone, batch: &Batch) -> Result<(), String> {
        let values = || batch.sets().flat_map(RecordSet::values);
        if values().count() > 1000 || values().map(String::len).sum::<usize>() > 32_000 {
            return Err("the batch is too large".into());
        }
        let mut sets = zone.sets.clone();
        for set in &batch.deletes {
            match sets.remove(&position(set)) {
                Some(live) if live == *set => {}
                Some(_) => return Err(format!("{}: the values provided do not match", set.key())),
                None => return Err(format!("{} was not found", set.key())),
            }
        }
        for set in &batch.creates {
            let refusal = self.refused.borrow().contains(&set.name).then_some("is not permitted");
            if let Some(why) =
                refusal.or_else(|| malformed(set, &zone.name)).or_else(|| clash(set, &sets))
            {
                return Err(format!("{} {why}", set.key()));
            }
            sets.insert(position(set), set.clone());
        }
        let dangles = |set: &&RecordSet| match &set.content {
            Content::Alias(alias) if alias.zone_id == zone.id.as_str() => {
                !sets.values().any(|it| it.name == alias.target && it.kind == set.kind)
            }
            _ => false,
        };
        if let Some(set) = batch.creates.iter().find(dangles) {
            return Err(format!("{} is an alias whose target was not found", set.key()));
        }
        if sets.len() > 10_000 {
            return Err("the zone is full".into());
        }
        zone.sets = sets;
        self.batches.borrow_mut().push(batch.clone());
        Ok(())
    }
}

fn is_claim(set: &RecordSet) -> bool {
    set.name.as_str().contains("._driftless.")
}

fn escaped(name: &DnsName) -> String {
    name.as_str().replace('*', r"\052").replace('/', r"\057")
}

fn reversed(name: &DnsName) -> String {
    escaped(name).rsplit('.').flat_map(|label| [label, "."]).collect()
}

fn position(set: &RecordSet) -> Position {
    (reversed(&set.name), set.kind.to_string(), set.set_id().unwrap_or_default().into())
}

fn malformed(set: &RecordSet, zone: &DnsName) -> Option<&'static str> {
    let is_bad = |value: &String| match set.kind {
        RecordType::A | RecordType::Aaaa => {
            !value.parse::<IpAddr>().is_ok_and(|ip| ip.is_ipv4() == (set.kind == RecordType::A))
        }
        RecordType::Txt => {
            !value.is_ascii() || !value.starts_with('"') || longest_string(value) > 255
        }
        _ => false,
    };
    let name = set.name.as_str();
    if !set.name.is_within(zone)
        || name.len() > 253
        || name.split('.').any(|label| label.len() > 63)
    {
        Some("is not a name in this zone")
    } else if set.kind == RecordType::Cname && (set.values().len() > 1 || set.set_id().is_some()) {
        Some("must have one answer")
    } else if set.values().len() > 400
        || set.values().iter().any(|value| value.len() > 4000 || is_bad(value))
    {
        Some("has a bad value")
    } else {
        None
    }
}

/// In bytes, once escapes are undone.
fn longest_string(value: &str) -> usize {
    let (mut longest, mut length, mut bytes) = (0, 0, value.bytes());
    while let Some(byte) = bytes.next() {
        length = if byte == b'"' { 0 } else { length + 1 };
        if byte == b'\\' && bytes.next().is_some_and(|next| next.is_ascii_digit()) {
            bytes.nth(1);
        }
        longest = longest.max(length);
    }
    longest
}

fn clash(set: &RecordSet, sets: &Sets) -> Option<&'static str> {
    let from = (reversed(&set.name), String::new(), String::new());
    let neighbours = || {
        sets.range(from.clone()..).map(|(_, live)| live).take_while(|live| live.name == set.name)
    };
    let same_type = || neighbours().filter(|live| live.kind == set.kind);
    let is_member = |set: &RecordSet| matches!(set.routing, Routing::Multivalue(_));
    if sets.contains_key(&position(set)) {
        Some("already exists")
    } else if neighbours()
        .any(|live| (live.kind == RecordType::Cname) != (set.kind == RecordType::Cname))
    {
        Some("is not permitted beside a CNAME")
    } else if same_type().any(|live| !is_member(live) || !is_member(set)) {
        Some("mixes routing policies")
    } else if same_type().count() >= 100 {
        Some("has too many members")
    } else {
        None
    }
}

#[async_trait(?Send)]
impl DnsPort for Cloud {
    async fn instances(&self, _: &Scope, ids: Option<&[InstanceId]>) -> CloudResult<Vec<Instance>> {
        self.serve("DescribeInstances", || Ok(self.instances.list(ids))).await
    }

    async fn instances_with_interfaces(
        &self,
        _: &Scope,
        interfaces: &[&str],
    ) -> CloudResult<Option<Vec<InstanceId>>> {
        self.serve("DescribeInstances", || {
            let owners = self.instances.interfaces.borrow();
            Ok(Some(interfaces.iter().filter_map(|id| owners.get(*id)).cloned().collect()))
        })
        .await
    }

    async fn members(
        &self,
        _: &Scope,
        ids: &[InstanceId],
    ) -> CloudResult<BTreeMap<InstanceId, Membership>> {
        self.serve("DescribeAutoScalingInstances", || self.instances.list_members(ids)).await
    }

    async fn vpc_names(&self, scope: &Scope) -> CloudResult<driftless_policy::VpcNames> {
        driftless_network::GroupPort::vpc_names(self, scope).await
    }

    async fn zones(&self, scope: &Scope) -> CloudResult<Vec<Zone>> {
        let describe = |zone: &HostedZone| Zone {
            id: zone.id.clone(),
            name: DnsName::listed(&escaped(&zone.name)),
            is_private: zone.vpc.is_some(),
            record_count: zone.sets.len(),
        };
        let own = || {
            let zones = self.route53.zones.borrow();
            zones
                .iter()
                .filter(|zone| zone.account.as_str() == scope.account())
                .map(describe)
                .collect::<Vec<_>>()
        };
        for _ in 1..own().len().div_ceil(ZONES_PER_PAGE) {
            self.serve("ListHostedZones", || self.route53.charge(0)).await?;
        }
        self.serve("ListHostedZones", || self.route53.charge(0).map(|()| own())).await
    }

    async fn zones_attached_to(&self, _: &Scope, vpc: &VpcId) -> CloudResult<Vec<ZoneId>> {
        self.serve("ListHostedZonesByVPC", || {
            let zones = self.route53.zones.borrow();
            Ok(zones
                .iter()
                .filter(|zone| zone.vpc.as_ref() == Some(vpc))
                .map(|zone| zone.id.clone())
                .collect())
        })
        .await
    }

    async fn vpcs_of(&self, scope: &Scope, zone: &ZoneId) -> CloudResult<Option<Vec<String>>> {
        let list = |zone: &mut HostedZone| {
            self.route53.charge(0)?;
            Ok(Some(zone.vpc.iter().map(ToString::to_string).collect()))
        };
        self.serve("GetHostedZone", || self.route53.as_caller(scope, zone, list)).await
    }

    async fn records(
        &self,
        scope: &Scope,
        zone: &ZoneId,
        start: Option<&Cursor>,
        limit: u16,
    ) -> CloudResult<Page> {
        let from = start.map_or_else(Position::default, |Cursor { name, kind, set_id }| {
            let kind = kind.as_ref().map(ToString::to_string);
            (reversed(name), kind.unwrap_or_default(), set_id.clone().unwrap_or_default())
        });
        let list = |zone: &mut HostedZone| {
            self.route53.charge(0)?;
            let as_listed = |set: &RecordSet| RecordSet {
                name: DnsName::listed(&(escaped(&set.name) + ".")),
                ..set.clone()
            };
            let mut rest = zone.sets.range(from.clone()..).map(|(_, set)| as_listed(set));
            let sets = rest.by_ref().take(limit.min(300).into()).collect();
            let next = rest.next().map(|set| set.key());
            Ok(Page {
                sets,
                next: next.map(|key| Cursor {
                    name: key.name,
                    kind: Some(key.kind),
                    set_id: key.set_id,
                }),
            })
        };
        self.serve("ListResourceRecordSets", || self.route53.as_caller(scope, zone, list)).await
    }

    async fn change(&self, scope: &Scope, zone: &ZoneId, batch: &Batch) -> CloudResult<()> {
        let apply = |zone: &mut HostedZone| {
            self.route53.charge(batch.sets().count())?;
            self.route53.apply(zone, batch).or_else(|why| refuse("InvalidChangeBatch", why))
        };
        self.serve("ChangeResourceRecordSets", || self.route53.as_caller(scope, zone, apply)).await
    }
}

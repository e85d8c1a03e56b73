//! An Auto Scaling group whose members have numbered names, and share one while in service.

mod scaling;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use driftless_dns::model::{Instance, Lifecycle, RecordType};
use driftless_ledger::Repair;
use driftless_reconcile::{Finding, Kind, Scope, Status};
use fastrand::Rng;
use itertools::Itertools;
use serde_json::json;
use tokio::time::Instant;

use self::scaling::{Scaler, state};
use super::{
    Aspect, Disturbance, Fact, Picture, Promise, Stage, States, Timeline, Verdict, Write, Written,
    call, names,
    zones::{self, FORWARD, Line, Zones, pointer_to},
};
use crate::{Cloud, queue::WORKING_TIME};

const BROKERS: &str = "brokers";
const POOL: &str = "pool";
const SHARED: &str = "web.corp.example A";
/// The field of an instance that has no slot.
const ANY_SLOT: &str = "a slot";

pub struct ScalingGroup {
    max_slots: Option<u32>,
    is_by_zone: bool,
    slots_need_service: bool,
    has_pointers: bool,
    scaler: Scaler,
    /// Each instance that an entry has ever had to name.
    has_served: BTreeSet<(String, &'static str)>,
    /// Each instance that is due a slot, with its series.
    due: Vec<(String, String)>,
    /// When each claim on a slot was made.
    given: BTreeMap<Aspect, Instant>,
    before: Zones,
    now: Zones,
}

impl ScalingGroup {
    pub fn new(scope: &Scope, cloud: &Cloud, random: &mut Rng) -> Self {
        zones::create(scope, cloud);
        Self {
            max_slots: random.choice([None, Some(1), Some(2), Some(3)]).unwrap(),
            is_by_zone: random.u8(..4) == 0,
            slots_need_service: random.u8(..3) > 0,
            has_pointers: random.bool(),
            scaler: Scaler::with_members(cloud, random),
            has_served: BTreeSet::new(),
            due: Vec::new(),
            given: BTreeMap::new(),
            before: Zones::default(),
            now: Zones::read(cloud),
        }
    }

    /// What follows the number in the instance's name.
    fn series_of(&self, instance: &Instance) -> String {
        let zone = instance.availability_zone.iter().filter(|_| self.is_by_zone);
        zone.map(String::as_str).chain(["corp.example"]).join(".")
    }

    /// Not one that is newer than a run can be: that run may be about to give it out too, and only
    /// the record would make its batch fail.
    fn delete_a_slot(&self, cloud: &Cloud, random: &mut Rng) -> Disturbance {
        let is_old = |line: &Line| self.given[&line.aspect()].elapsed() > WORKING_TIME;
        let line = random.choice(slots(&self.now).filter(|(it, ..)| is_old(it)).collect_vec());
        let subject = line.map_or("nobody.corp.example".into(), |(it, ..)| it.key.name.to_string());
        cloud.route53.remove(FORWARD, &subject);
        let event = call("route53", "ChangeResourceRecordSets", json!({"hostedZoneId": FORWARD}));
        Disturbance { verb: "deletes", subject, event }
    }

    fn is_full(&self, series: &str) -> bool {
        let is_due = |line: &Line| self.due.iter().any(|(id, _)| *id == line.holder);
        let held = slots(&self.now).filter(|(line, _, its)| *its == series && is_due(line));
        self.max_slots.is_some_and(|last| held.count() == last as usize)
    }

    fn judge_slots(&self, write: &Write<'_>) -> Verdict {
        let requires = |is_kept, what| Promise::SlotsHold.requires(is_kept, || what);
        for (Line { holder, key, .. }, slot, _) in slots(&self.now) {
            let rivals = slots(&self.now).filter(|(it, ..)| it.key == *key || it.holder == *holder);
            requires(rivals.count() == 1, format!("{key} or {holder} is in two slots' claims"))?;
            let is_within = self.max_slots.is_none_or(|last| slot <= last);
            requires(is_within, format!("{key} is past `max_slots`"))?;
        }
        let is_gone = |line: &Line| {
            self.before.is_as_claimed(line) && !self.now.records.contains_key(&line.key)
        };
        let freed =
            slots(&self.before).filter(|(line, ..)| self.max_slots.is_some() && is_gone(line));
        for ((line, _, series), (id, _)) in freed.cartesian_product(&self.due) {
            let waits = Fact::Waits { instance: id.clone(), series: series.into() };
            let has_waited = write.timeline.always(&waits, write.since);
            requires(!has_waited, format!("{} vanished while {id} waited", line.key))?;
        }
        Ok(())
    }
}

impl Stage for ScalingGroup {
    fn kind(&self) -> Kind {
        Kind::Dns
    }

    fn entries(&self) -> String {
        let record = if self.is_by_zone { "kafka-{slot}.{az}" } else { "kafka-{slot}" };
        let when = if self.slots_need_service { "in_service" } else { "running" };
        let bound = self.max_slots.map(|last| format!(", max_slots: {last}")).unwrap_or_default();
        let both = "match: {all: true}, zone: corp.example";
        format!(
            "dns:
  - {{name: {BROKERS}, {both}, record: '{record}', when: {when}, ptr: {}{bound}}}
  - {{name: {POOL}, {both}, record: web, shared: true, when: in_service}}
",
            self.has_pointers
        )
    }

    fn disturb(&mut self, cloud: &Cloud, random: &mut Rng) -> Disturbance {
        let step = (random.u8(..15) > 0).then(|| self.scaler.step(cloud, random));
        step.flatten().unwrap_or_else(|| self.delete_a_slot(cloud, random))
    }

    fn pace(&self) -> usize {
        2
    }

    fn calm(&mut self, cloud: &Cloud) {
        self.scaler.finish(cloud);
    }

    fn look(&mut self, cloud: &Cloud) -> Picture {
        self.before = std::mem::replace(&mut self.now, Zones::read(cloud));
        let mut picture = Picture::default();
        let given = slots(&self.now).filter(|(line, ..)| !self.before.lines.contains(line));
        self.given.extend(given.map(|(line, ..)| (line.aspect(), Instant::now())));
        self.due.clear();
        for instance in cloud.instances.all.borrow().values() {
            let (id, is_running) =
                (instance.id.to_string(), instance.lifecycle == Lifecycle::Running);
            let serves = is_running && state(cloud, &id).as_deref() == Some("InService");
            for (entry, needs_service) in [(BROKERS, self.slots_need_service), (POOL, true)] {
                let is_eligible = if needs_service { serves } else { is_running };
                // Its warning may have been lost, so it may have its records or not.
                let is_warned = is_running && needs_service && self.scaler.warned.contains(&id);
                let is_due = is_eligible && !is_warned;
                let has_left = !is_due && self.has_served.contains(&(id.clone(), entry));
                self.has_served.extend(is_eligible.then(|| (id.clone(), entry)));
                picture
                    .facts
                    .extend(is_eligible.then(|| Fact::IsEligible { instance: id.clone(), entry }));
                picture.facts.extend(
                    (has_left || !is_running)
                        .then(|| Fact::HasLeft { instance: id.clone(), entry }),
                );

                let line =
                    self.now.lines_in(FORWARD).find(|it| it.holder == id && entry_of(it) == entry);
                let held = line.filter(|it| self.now.is_as_claimed(it));
                let drift = match held {
                    None if is_due => {
                        Some(Aspect::new(&id, if entry == POOL { SHARED } else { ANY_SLOT }))
                    }
                    Some(line) if !is_eligible => Some(line.aspect()),
                    _ => None,
                };
                picture.drift.extend(drift.map(|aspect| (aspect, 0)));
                if is_due && entry == BROKERS {
                    let (instance, series) = (id.clone(), self.series_of(instance));
                    self.due.push((instance.clone(), series.clone()));
                    picture
                        .facts
                        .extend(line.is_none().then_some(Fact::Waits { instance, series }));
                }
            }
        }
        picture
    }

    fn states(&self, cloud: &Cloud) -> States {
        zones::states(cloud)
    }

    fn unit_of(&self, repair: &Repair) -> String {
        zones::zone_of(repair)
    }

    /// Only bringing back a record that was deleted by hand has to be in history.
    fn written(&self, zone: &str, _: &Write<'_>) -> Vec<Written> {
        let written = |holder: &String| {
            let [before, now] = [&self.before, &self.now]
                .map(|zones| zones.lines_in(zone).filter(|it| it.holder == *holder).collect_vec());
            Written { holder: Some(holder.clone()), may_be_routine: before != now }
        };
        self.now.written_since(&self.before, zone).map(written).collect()
    }

    /// A record whose batch was lost can still be open when the instance's end is written.
    fn can_have_made(&self, repair: &Repair) -> bool {
        let mut answers =
            repair.after.as_array().into_iter().flatten().filter(|it| it["type"] != "TXT");
        answers.all(|set| self.now.records.keys().any(|key| set["name"] == key.name.as_str()))
    }

    fn describe(&self, cloud: &Cloud) -> String {
        let all = cloud.instances.all.borrow();
        let mut live = all.values().filter(|it| it.lifecycle != Lifecycle::Ended).map(|it| {
            let state = state(cloud, it.id.as_str()).unwrap_or("unlisted".into());
            format!("{} {:?} {state}", it.id, it.lifecycle)
        });
        format!("{}\n{}", live.join(", "), Zones::read(cloud))
    }

    fn judge_write(&mut self, write: &Write<'_>) -> Verdict {
        let Write { timeline, since, .. } = *write;
        Promise::SecondRunWritesNothing
            .requires(self.before != self.now, || "a batch changed nothing".into())?;
        for lost in self.before.lines_in(FORWARD).filter(|it| !self.now.lines.contains(it)) {
            let (instance, entry) = (lost.holder.clone(), entry_of(lost));
            let has_left = timeline.ever(&Fact::HasLeft { instance, entry }, since);
            Promise::UnknownIsNotAbsent.requires(has_left, || {
                format!("it took {} from {}, which never left", lost.key, lost.holder)
            })?;
        }
        for gained in self.now.lines_in(FORWARD).filter(|it| !self.before.lines.contains(it)) {
            let (instance, entry) = (gained.holder.clone(), entry_of(gained));
            Promise::EventIsAHint
                .requires(timeline.ever(&Fact::IsEligible { instance, entry }, since), || {
                    format!("it gave {} to {}, which was not due it", gained.key, gained.holder)
                })?;
        }
        self.judge_slots(write)
    }

    fn judge_convergence(&self, timeline: &Timeline, is_held: &dyn Fn(&str) -> bool) -> Verdict {
        let requires = |is_kept, what| Promise::Convergence.requires(is_kept, || what);
        for line in self.now.lines_in(FORWARD).filter(|it| !is_held(&it.holder)) {
            let is_due = timeline
                .holds(&Fact::IsEligible { instance: line.holder.clone(), entry: entry_of(line) });
            requires(is_due, format!("{} is out of service, and has {}", line.holder, line.key))?;
        }
        for key in self.now.records.keys().filter(|key| key.kind.is_address()) {
            requires(self.now.holders(key).count() == 1, format!("no one claim lists {key}"))?;
        }
        let pointers = self.now.lines.iter().filter(|it| it.key.kind == RecordType::Ptr);
        let pointers =
            pointers.map(|it| (it.key.to_string(), it.data.clone())).sorted().collect_vec();
        let named = slots(&self.now).filter(|_| self.has_pointers);
        let named = named.map(|(it, ..)| (pointer_to(&it.data), format!("{}.", it.key.name)));
        requires(named.sorted().eq(pointers.clone()), format!("the PTR records are {pointers:?}"))
    }

    /// A run that cannot tell whether an instance is in service can say nothing of its records.
    fn tells_of(&self, field: &str, finding: &Finding) -> bool {
        names(field, finding)
            || finding.changes.is_empty()
            || (field == ANY_SLOT && finding.entry.as_deref() == Some(BROKERS))
    }

    fn excuses(&self, aspect: &Aspect, finding: &Finding) -> bool {
        let mut own = self.due.iter().filter(|(id, _)| *id == aspect.subject);
        aspect.field == ANY_SLOT
            && finding.status == Status::Pending
            && own.any(|(_, series)| self.is_full(series))
    }

    fn subject_of<'f>(&self, finding: &'f Finding) -> &'f str {
        &finding.resource
    }

    fn needs_leases(&self) -> bool {
        false
    }

    fn longest_lag(&self) -> Duration {
        Duration::from_mins(1)
    }
}

fn entry_of(line: &Line) -> &'static str {
    if line.key.set_id.is_some() { POOL } else { BROKERS }
}

/// Each claim on a slot, with its number and its series.
fn slots(zones: &Zones) -> impl Iterator<Item = (&Line, u32, &str)> + Clone {
    zones.lines.iter().filter_map(|line| {
        let (slot, series) = line.key.name.as_str().strip_prefix("kafka-")?.split_once('.')?;
        Some((line, slot.parse().ok()?, series))
    })
}

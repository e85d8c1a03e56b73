//! A fleet with few names and addresses to go round, in zones that people edit too.

mod people;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use driftless_dns::model::{Instance, Lifecycle, RecordSet, RecordType, SetKey};
use driftless_ledger::Repair;
use driftless_reconcile::{Change, Finding, Kind, Scope, Status};
use fastrand::Rng;
use tokio::time::Instant;

use super::{
    Aspect, Disturbance, Fact, Picture, Promise, Stage, States, Timeline, Verdict, Write, Written,
    names,
    zones::{self, FIXED, FORWARD, Line, Zones, pointer_to, value},
};
use crate::{Cloud, home, route53::record};

const TTL: u32 = 60;
/// Route 53 refuses its name.
const REFUSED: &str = "i-bad";
const FIXED_ADDRESS: &str = "10.8.8.8";

pub struct Fleet {
    /// Only the first scope keeps fixed records.
    has_fixed: bool,
    has_pointers: bool,
    is_shared: bool,
    keeps_stopped: bool,
    launches: usize,
    /// When each instance was launched. Before that a read may miss it, which excuses no deletion.
    born: BTreeMap<String, Instant>,
    /// The records that a person was the last to write.
    by_hand: BTreeSet<SetKey>,
    before: Zones,
    now: Zones,
}

impl Fleet {
    pub fn new(scope: &Scope, cloud: &Cloud, random: &mut Rng) -> Self {
        zones::create(scope, cloud);
        let claim =
            "\"v=1 at=2020-01-01T00:00:00Z entry=x name=e.corp.example type=A data=10.0.0.1\"";
        let of_another_installation = [
            record("e.corp.example", "A", TTL, &["10.0.0.1"]),
            record("i-1.00000000.other._driftless.corp.example", "TXT", 300, &[claim]),
        ];
        of_another_installation.into_iter().for_each(|set| cloud.route53.put(FORWARD, set));
        if random.u8(..4) == 0 {
            cloud.instances.launch(REFUSED, "10.0.0.9", &[("Name", "bad")]);
            cloud.route53.refuse("bad.corp.example");
        }
        let now = Zones::read(cloud);
        let mut fleet = Self {
            has_fixed: *scope == home(),
            has_pointers: random.bool(),
            is_shared: random.u8(..4) == 0,
            keeps_stopped: random.bool(),
            launches: 0,
            born: BTreeMap::new(),
            by_hand: now.records.keys().cloned().collect(),
            before: Zones::default(),
            now,
        };
        for _ in 0..random.usize(..4) {
            fleet.launch(cloud, random);
        }
        fleet
    }

    fn is_up(&self, instance: &Instance) -> bool {
        instance.lifecycle == Lifecycle::Running
            || (instance.lifecycle == Lifecycle::Stopped && self.keeps_stopped)
    }

    /// Each A record that the policy wants, with its address.
    fn wants(&self, cloud: &Cloud) -> BTreeMap<Aspect, String> {
        let fixed = self.has_fixed.then(|| (Aspect::new(FIXED, FIXED), FIXED_ADDRESS.into()));
        let mut wants = BTreeMap::from_iter(fixed);
        for instance in cloud.instances.all.borrow().values().filter(|it| self.is_up(it)) {
            for name in instance.tags.get("Name").into_iter().flat_map(|tag| tag.split(',')) {
                let aspect = Aspect::new(instance.id.as_str(), &format!("{name}.corp.example A"));
                wants.insert(aspect, instance.private_ip.unwrap().to_string());
            }
        }
        wants
    }

    /// A record that was there before the write, and is now different, gone or someone else's.
    fn judge_loss(&self, key: &SetKey, old: &RecordSet, write: &Write<'_>) -> Verdict {
        let successor = self.now.holders(key).next();
        let is_repair = successor.is_some_and(|successor| {
            self.before.lines.iter().any(|line| line.key == *key && line.holder == successor.holder)
        });
        let was_ours = self.before.holders(key).next().is_some();
        Promise::OnlyOursChanges
            .requires(was_ours || is_repair, || format!("it took away {key} {old}"))?;
        for line in self.before.holders(key).filter(|_| key.kind == RecordType::A) {
            let want = Fact::Wants(line.aspect(), line.data.clone());
            let since = self.born.get(&line.holder).map_or(write.since, |at| write.since.max(*at));
            let is_kept = self.now.holders(key).any(|now| now.data == line.data);
            Promise::UnknownIsNotAbsent.requires(
                is_kept || !write.timeline.always(&want, since),
                || {
                    format!(
                        "it took {key} {old} from {}, which never stopped wanting it",
                        line.holder
                    )
                },
            )?;
        }
        Ok(())
    }

    fn judge_gain(&self, key: &SetKey, new: &RecordSet, write: &Write<'_>) -> Verdict {
        let was_wanted =
            |line: &Line| write.timeline.ever(&Fact::Wants(line.aspect(), value(new)), write.since);
        Promise::EventIsAHint.requires(self.now.holders(key).any(was_wanted), || {
            format!("it wrote {key} {new}, which no state that it can have read called for")
        })
    }
}

impl Stage for Fleet {
    fn kind(&self) -> Kind {
        Kind::Dns
    }

    fn entries(&self) -> String {
        let Self { has_pointers, is_shared, .. } = self;
        let on_stop = if self.keeps_stopped { "keep" } else { "remove" };
        format!(
            "dns: [{{name: hosts, match: {{all: true}}, zone: corp.example, record: '{{tag:Name}}', \
             ptr: {has_pointers}, shared: {is_shared}, on_stop: {on_stop}}}]
dns_records: [{{name: mail, zone: corp.example, record: mail, type: A, ttl: {TTL}, \
             values: [{FIXED_ADDRESS}]}}]
"
        )
    }

    fn disturb(&mut self, cloud: &Cloud, random: &mut Rng) -> Disturbance {
        match random.u8(..10) {
            0..3 => self.launch(cloud, random),
            3..8 => people::change_an_instance(cloud, random),
            _ => self.edit_a_record(cloud, random),
        }
    }

    fn calm(&mut self, cloud: &Cloud) {
        let mut instances = cloud.instances.all.borrow_mut();
        let starting = instances.values_mut().filter(|it| it.lifecycle == Lifecycle::Starting);
        starting.for_each(|instance| instance.lifecycle = Lifecycle::Running);
    }

    fn look(&mut self, cloud: &Cloud) -> Picture {
        self.before = std::mem::replace(&mut self.now, Zones::read(cloud));
        for id in cloud.instances.all.borrow().keys() {
            self.born.entry(id.to_string()).or_insert_with(Instant::now);
        }
        let (mut picture, wants) = (Picture::default(), self.wants(cloud));
        for Instance { id, lifecycle, .. } in cloud.instances.all.borrow().values() {
            let is_down = matches!(lifecycle, Lifecycle::Stopped | Lifecycle::Ended);
            picture.facts.extend(is_down.then(|| Fact::IsDown(id.to_string())));
        }
        let held = || self.now.lines.iter().filter(|line| self.now.is_as_claimed(line));
        picture.facts.extend(held().map(|line| Fact::Holds(line.aspect(), line.data.clone())));
        for (aspect, address) in &wants {
            let is_right = |line: &Line| {
                (&line.aspect(), &line.data) == (aspect, address)
                    && self.now.records[&line.key].ttl() == Some(TTL)
            };
            if !held().any(is_right) {
                picture.drift.insert(aspect.clone(), 0);
            }
            picture.facts.insert(Fact::Wants(aspect.clone(), address.clone()));
            if self.has_pointers {
                let pointer = Aspect::new(&aspect.subject, &pointer_to(address));
                picture.facts.insert(Fact::Wants(pointer, aspect.field.replace(" A", ".")));
            }
        }
        let surplus = held().filter(|line| line.key.kind == RecordType::A).map(Line::aspect);
        picture.drift.extend(surplus.filter(|it| !wants.contains_key(it)).map(|it| (it, 0)));
        picture
    }

    fn states(&self, cloud: &Cloud) -> States {
        zones::states(cloud)
    }

    fn unit_of(&self, repair: &Repair) -> String {
        zones::zone_of(repair)
    }

    fn written(&self, zone: &str, write: &Write<'_>) -> Vec<Written> {
        let (before, now) = (&self.before, &self.now);
        let written = |holder: &String| {
            let is_first = holder != FIXED && before.lines_in(zone).all(|it| it.holder != *holder);
            let is_down = write.timeline.ever(&Fact::IsDown(holder.clone()), write.since);
            Written { holder: Some(holder.clone()), may_be_routine: is_first || is_down }
        };
        now.written_since(before, zone).map(written).collect()
    }

    fn describe(&self, cloud: &Cloud) -> String {
        let instances = cloud.instances.all.borrow();
        let instances =
            instances.values().map(|Instance { id, lifecycle, private_ip, tags, .. }| {
                format!("{id} {lifecycle:?} {private_ip:?} {:?}", tags.get("Name"))
            });
        format!("{}\n{}", instances.collect::<Vec<_>>().join(", "), Zones::read(cloud))
    }

    fn judge_write(&mut self, write: &Write<'_>) -> Verdict {
        Promise::SecondRunWritesNothing
            .requires(self.before != self.now, || "a batch changed nothing".into())?;
        for (key, old) in &self.before.records {
            let is_newly_claimed =
                self.now.holders(key).any(|now| self.before.holders(key).all(|it| it != now));
            if self.now.records.get(key) != Some(old) || is_newly_claimed {
                self.judge_loss(key, old, write)?;
                self.by_hand.remove(key);
            }
        }
        for (key, new) in &self.now.records {
            if self.before.records.get(key) != Some(new) {
                self.judge_gain(key, new, write)?;
                self.by_hand.remove(key);
            }
        }
        Ok(())
    }

    fn judge_convergence(&self, timeline: &Timeline, is_held: &dyn Fn(&str) -> bool) -> Verdict {
        let requires = |is_kept, what| Promise::Convergence.requires(is_kept, || what);
        let lines = self.now.lines.iter().filter(|line| !is_held(&line.holder));
        for line @ Line { holder, key, data } in lines {
            let is_wanted = timeline.holds(&Fact::Wants(line.aspect(), data.clone()));
            requires(is_wanted, format!("{holder} still claims {key}"))?;
            // Its record has given way to someone else's, which is judged as drift.
            if !self.now.records.contains_key(key) && key.kind == RecordType::A {
                continue;
            }
            // With two claims on a record that was edited by hand, nothing says whose it is.
            let has_rival = self.now.lines.iter().any(|it| it.key == *key && it.holder != *holder);
            if has_rival && self.by_hand.contains(key) && self.now.holders(key).next().is_none() {
                continue;
            }
            requires(self.now.is_as_claimed(line), format!("{key} is not as {holder} claims"))?;
            if key.kind == RecordType::Ptr {
                let name = Aspect::new(holder, &format!("{} A", data.trim_end_matches('.')));
                let is_its_own = !timeline.holds(&Fact::Drifts(name));
                requires(is_its_own, format!("{key} points to {data}, which is not {holder}'s"))?;
            } else if self.has_pointers && holder != FIXED {
                let exists = self.now.records.keys().any(|it| it.to_string() == pointer_to(data));
                requires(exists, format!("{key} has no PTR record"))?;
            }
        }
        for key in self.now.records.keys().filter(|key| !self.by_hand.contains(key)) {
            let claims = self.now.holders(key).count();
            requires(claims == 1, format!("we wrote {key}, and {claims} claims list it"))?;
        }
        Ok(())
    }

    /// A run that cannot see an instance can say nothing of its records.
    fn tells_of(&self, field: &str, finding: &Finding) -> bool {
        names(field, finding) || (finding.status == Status::Pending && finding.changes.is_empty())
    }

    fn excuses(&self, aspect: &Aspect, finding: &Finding) -> bool {
        let is_taken = |key: &SetKey| {
            key.to_string() == aspect.field
                && key.set_id.is_none()
                && self.now.holders(key).all(|line| line.holder != aspect.subject)
        };
        match finding.status {
            Status::Conflict => self.now.records.keys().any(is_taken),
            status => status == Status::Failed && aspect.subject == REFUSED,
        }
    }

    fn has_happened(
        &self,
        it: &Aspect,
        change: &Change,
        timeline: &Timeline,
        since: Instant,
    ) -> bool {
        let written = change.after.as_ref().and_then(|state| state.data["values"][0].as_str());
        written.is_none_or(|value| timeline.ever(&Fact::Holds(it.clone(), value.into()), since))
    }

    fn subject_of<'f>(&self, finding: &'f Finding) -> &'f str {
        &finding.resource
    }

    fn needs_leases(&self) -> bool {
        false
    }

    /// Every write is conditional, so the lag need only stay below `absent_grace`.
    fn longest_lag(&self) -> Duration {
        Duration::from_mins(1)
    }
}

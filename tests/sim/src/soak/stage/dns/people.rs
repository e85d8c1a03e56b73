//! What people and EC2 do to the fleet and its zones.

use driftless_dns::model::{DnsName, Instance, Lifecycle};
use fastrand::Rng;
use serde_json::json;

use super::{Disturbance, Fleet, REFUSED};
use crate::{
    Cloud,
    route53::record,
    soak::stage::{
        call, state_change,
        zones::{FORWARD, REVERSE},
    },
};

/// Another installation holds `e`.
const NAME_TAGS: [&str; 7] = ["a", "a", "b", "c", "a,d", "d,b", "e,c"];
const EDITED_NAMES: [&str; 5] = ["a", "b", "c", "d", "mail"];
const ADDRESSES: [&str; 4] = ["10.0.0.1", "10.0.0.2", "10.0.0.3", "10.0.0.4"];

impl Fleet {
    /// It takes the lowest free address, which is often one that has only just been given up.
    pub(super) fn launch(&mut self, cloud: &Cloud, random: &mut Rng) -> Disturbance {
        let is_free = |address: &&str| {
            let instances = cloud.instances.all.borrow();
            instances.values().all(|instance| instance.private_ip != address.parse().ok())
        };
        let Some(address) = ADDRESSES.into_iter().find(is_free) else {
            return change_an_instance(cloud, random);
        };
        self.launches += 1;
        let id = format!("i-{}", self.launches);
        let tag = random.choice(NAME_TAGS).filter(|_| random.u8(..8) > 0).map(|it| ("Name", it));
        cloud.instances.launch(&id, address, tag.as_slice());
        let is_slow = random.u8(..5) == 0;
        if is_slow {
            cloud.instances.edit(&id, |instance| instance.lifecycle = Lifecycle::Starting);
        }
        let event = state_change(&id, if is_slow { "pending" } else { "running" });
        Disturbance { verb: "launches", subject: id, event }
    }

    pub(super) fn edit_a_record(&mut self, cloud: &Cloud, random: &mut Rng) -> Disturbance {
        let name = format!("{}.corp.example", random.choice(EDITED_NAMES).unwrap());
        let (address, ttl) = (random.choice(ADDRESSES).unwrap(), random.choice([60, 300]).unwrap());
        let (zone, set) = match random.u8(..4) {
            0 => {
                let pointer = DnsName::reverse_of(address.parse().unwrap());
                (REVERSE, record(pointer.as_str(), "PTR", ttl, &[&format!("{name}.")]))
            }
            1 => (FORWARD, record(&name, "A", ttl, &[address])),
            _ => (FORWARD, record(&name, "A", ttl, &["10.9.9.9"])),
        };
        let (subject, is_deletion) = (set.name.to_string(), random.bool());
        cloud.route53.remove(zone, &subject);
        if !is_deletion {
            self.by_hand.insert(set.key());
            cloud.route53.put(zone, set);
        }
        let event = call("route53", "ChangeResourceRecordSets", json!({"hostedZoneId": zone}));
        Disturbance { verb: if is_deletion { "deletes" } else { "writes" }, subject, event }
    }
}

pub(super) fn change_an_instance(cloud: &Cloud, random: &mut Rng) -> Disturbance {
    let instances = cloud.instances.list(None).into_iter().filter(|it| it.id.as_str() != REFUSED);
    let Some(Instance { id, lifecycle, .. }) = random.choice(instances.collect::<Vec<_>>()) else {
        // Events can be about anything.
        let event = state_change("i-0", "running");
        return Disturbance { verb: "imagines", subject: "i-0".into(), event };
    };
    let (instances, id) = (&cloud.instances, id.as_str());
    let (verb, event) = match (lifecycle, random.u8(..5)) {
        (Lifecycle::Ended, _) => {
            instances.forget(id);
            ("stops listing", None)
        }
        (_, 0 | 1) => {
            instances.terminate(id);
            ("terminates", state_change(id, "terminated"))
        }
        (Lifecycle::Starting, _) | (Lifecycle::Stopped, 2 | 3) => {
            instances.start(id);
            ("starts", state_change(id, "running"))
        }
        (_, 2) => {
            instances.stop(id);
            ("stops", state_change(id, "stopped"))
        }
        _ => {
            instances.tag(id, "Name", random.choice(NAME_TAGS).unwrap());
            ("renames", call("ec2", "CreateTags", json!({"resourceId": id})))
        }
    };
    Disturbance { verb, subject: id.into(), event }
}

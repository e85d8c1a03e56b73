//! Decides, from a repair's two snapshots, what to restore and whether that is still safe.

use std::collections::{BTreeMap, BTreeSet};

use driftless_ledger::Repair;
use driftless_network::Acl;
use driftless_policy::{Limits, PolicyError};
use driftless_reconcile::Kind;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::Policy;

const LISTS: [&str; 2] = ["ingress", "egress"];
const ORIGINS: &str = "subnets_from";

/// What is compared on its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part<'a> {
    Key(&'a str),
    Tag(&'a str),
    Subnet(&'a str),
}

pub struct Reversal {
    pub repair: Repair,
    /// The subnets that the repair took, by the ACL that had them.
    pub returns: BTreeMap<String, Vec<String>>,
    /// Where the subnets are that the repair released, if it released any.
    default_acl: Option<String>,
}

impl Reversal {
    /// `acls` are those of the scope, if the repair is of one.
    pub fn new(repair: Repair, acls: &[Acl]) -> Result<Self, String> {
        let Repair { before, after, kind, .. } = &repair;
        if after.is_null() {
            return Err("the resource was not read back, so what it did is unknown".into());
        }
        if *kind != Kind::Dns && !(before.is_object() && after.is_object()) {
            return Err("this release cannot read its snapshots".into());
        }
        let mut returns = BTreeMap::<_, Vec<_>>::new();
        for subnet in subnets(after).difference(&subnets(before)) {
            let origin = before[ORIGINS][subnet].as_str();
            let origin = origin.ok_or_else(|| format!("it is unknown where {subnet} came from"))?;
            if acls.iter().all(|acl| acl.id != origin) {
                return Err(format!("{subnet} came from {origin}, which no longer exists"));
            }
            returns.entry(origin.to_owned()).or_default().push((*subnet).to_owned());
        }
        let has_released = !subnets(before).is_subset(&subnets(after));
        let is_default =
            |acl: &&Acl| acl.is_default && acl.vpc.as_deref() == before["vpc"].as_str();
        let default_acl = acls.iter().find(is_default).filter(|_| has_released);
        Ok(Self { default_acl: default_acl.map(|acl| acl.id.clone()), returns, repair })
    }

    pub fn entry_name(&self) -> String {
        format!("undo {}", self.repair.id)
    }

    /// The names under which a function could make the repair again.
    pub fn names(&self) -> Vec<String> {
        let others = self.returns.keys().chain(&self.default_acl).cloned();
        others.chain([self.repair.resource.clone()]).chain(self.place()).collect()
    }

    /// `VPC/NAME`, if the repair created or deleted the resource.
    fn place(&self) -> Option<String> {
        [&self.repair.before, &self.repair.after]
            .into_iter()
            .find(|it| is_absent(it))
            .and_then(place)
    }

    pub fn is_about(&self, name: &str, live: &Value) -> bool {
        name == self.repair.resource || self.place().is_some_and(|it| Some(it) == place(live))
    }

    /// Why `live` must not be written. A part that is as before is no objection, so that an undo
    /// which stopped halfway can be run again.
    pub fn objection(&self, name: &str, live: &Value) -> Option<String> {
        let Repair { before, after, resource, id, .. } = &self.repair;
        if is_absent(before) && !is_absent(live) && name != resource {
            return Some(format!("it has been replaced by {name} since repair {id}"));
        }
        let (was, left, now) = (parts(before), parts(after), parts(live));
        let is_foreign =
            |part: &&Part<'_>| now.get(part) != left.get(part) && now.get(part) != was.get(part);
        let changed = left.keys().merge(now.keys()).dedup().filter(is_foreign);
        let changed = changed.map(|part| difference(*part, left.get(part), now.get(part)));
        let origins = live[ORIGINS].as_object().into_iter().flatten();
        let origins = origins.filter_map(|(subnet, acl)| Some((subnet, acl.as_str()?)));
        let moved = origins.filter(|(_, acl)| Some(*acl) != self.default_acl.as_deref());
        let moved = moved.map(|(subnet, acl)| format!("{subnet} has moved to {acl}"));
        let differences = changed.chain(moved).join("; ");
        (!differences.is_empty())
            .then(|| format!("it has changed since repair {id}: {differences}"))
    }

    /// A subnet that `live` still has, and must give back first.
    pub fn straggler(&self, live: &Value) -> Option<&String> {
        self.returns.values().flatten().find(|subnet| subnets(live).contains(subnet.as_str()))
    }

    /// What the repair did to `live` that no policy can take back.
    pub fn leftovers(&self, live: &Value) -> Vec<String> {
        let Repair { before, after, .. } = &self.repair;
        let (was, now) = (parts(before), parts(live));
        let is_left = |part: &Part<'_>| {
            !is_absent(before) && !was.contains_key(part) && now.contains_key(part)
        };
        let tag =
            |key| format!("the tag `{key}` stays, as Driftless removes no tag; remove it by hand");
        let why = |part| match part {
            Part::Tag(key) => Some(tag(key)),
            Part::Key("name") => Some(tag("Name")),
            // The role goes out of use with the interval.
            Part::Subnet(_) | Part::Key("monitoring_role") => None,
            Part::Key(key) => Some(format!("`{key}` stays, as its earlier value is unknown")),
        };
        parts(after).into_keys().filter(is_left).filter_map(why).collect()
    }

    /// The default quotas, or more where a list was longer.
    pub fn least_limits(&self) -> Limits {
        let sides = [&self.repair.before, &self.repair.after];
        let lists = sides.into_iter().flat_map(|side| LISTS.map(|key| &side[key]));
        let longest = lists.filter_map(Value::as_array).map(Vec::len).max().unwrap_or_default();
        let usual = Limits::default();
        Limits {
            acl_quota: usual.acl_quota.max(longest),
            group_quota: usual.group_quota.max(longest),
            ..usual
        }
    }

    /// Wants the earlier state. It gives no consent to a disruption.
    pub fn policy(&self) -> Result<Policy, String> {
        let origins = self.returns.iter().map(|(acl, subnets)| {
            let name = format!("{} for {acl}", self.entry_name());
            json!({"name": name, "match": {"ids": [acl]}, "subnets": subnets})
        });
        let entries = || json!(self.entry().into_iter().chain(origins).collect_vec());
        let mut policy = json!({"version": 1, "owner": "undo", "mode": "enforce"});
        match self.repair.kind {
            Kind::NetworkAcl => policy["network_acls"] = entries(),
            Kind::SecurityGroup => policy["security_groups"] = entries(),
            Kind::Rds => policy["rds"] = entries(),
            _ => {}
        }
        Policy::parse(&policy.to_string()).map_err(undescribable)
    }

    /// At a site, a snapshot is an entry already. What the repair did not change stays unmanaged.
    pub fn site_entry(&self) -> Value {
        let Repair { before, after, .. } = &self.repair;
        let mut keys = before.as_object().cloned().unwrap_or_default();
        keys.retain(|key, value| key == "name" || after[key] != *value);
        clear_missing_descriptions(&mut keys);
        keys.into()
    }

    fn entry(&self) -> Option<Value> {
        let Repair { before, after, kind, resource, .. } = &self.repair;
        let mut keys = before.as_object()?.clone();
        keys.remove(ORIGINS);
        if self.place().is_none() {
            keys.retain(|key, value| after[key] != *value);
            if keys.contains_key("monitoring_role") {
                keys.insert("monitoring_interval".into(), before["monitoring_interval"].clone());
            }
            let name = keys.remove("name").map(|name| ("Name".to_owned(), name));
            let tags = before["tags"].as_object().cloned().unwrap_or_default().into_iter();
            let tags = tags.filter(|(key, value)| after["tags"][key] != *value).chain(name);
            if *kind != Kind::Rds {
                keys.insert("tags".into(), tags.collect::<Map<_, _>>().into());
            }
            if keys.is_empty() {
                return None;
            }
            keys.insert("name".into(), json!(self.entry_name()));
            keys.insert("match".into(), json!({"ids": [resource]}));
        }
        if *kind == Kind::SecurityGroup {
            clear_missing_descriptions(&mut keys);
        }
        Some(keys.into())
    }
}

pub fn undescribable(error: PolicyError) -> String {
    format!("no policy can describe the earlier state: {}", error.lines().join("; "))
}

/// In a rule of an entry, no description means "leave it", and an empty one means none.
fn clear_missing_descriptions(keys: &mut Map<String, Value>) {
    let lists = keys.values_mut().filter_map(Value::as_array_mut);
    for rule in lists.flatten().filter_map(Value::as_object_mut) {
        rule.entry("description").or_insert(json!(""));
    }
}

fn is_absent(snapshot: &Value) -> bool {
    snapshot["state"] == "absent"
}

fn place(snapshot: &Value) -> Option<String> {
    Some(format!("{}/{}", snapshot["vpc"].as_str()?, snapshot["name"].as_str()?))
}

fn subnets(snapshot: &Value) -> BTreeSet<&str> {
    snapshot["subnets"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn parts(snapshot: &Value) -> BTreeMap<Part<'_>, &Value> {
    let keys = snapshot.as_object().into_iter().flatten();
    let keys =
        keys.filter(|(key, _)| !["tags", "subnets", "state", ORIGINS].contains(&key.as_str()));
    let tags = snapshot["tags"].as_object().into_iter().flatten();
    keys.map(|(key, value)| (Part::Key(key), value))
        .chain(tags.map(|(key, value)| (Part::Tag(key), value)))
        .chain(subnets(snapshot).into_iter().map(|id| (Part::Subnet(id), &Value::Null)))
        .collect()
}

/// A rule as the policy would have it, without JSON's quotes.
fn in_words(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Object(parts) => {
            let parts = parts.iter().map(|(key, part)| format!("{key}: {}", in_words(part)));
            format!("{{{}}}", parts.format(", "))
        }
        other => other.to_string(),
    }
}

fn difference(part: Part<'_>, left: Option<&&Value>, now: Option<&&Value>) -> String {
    let label = match part {
        Part::Key(key) => key.to_owned(),
        Part::Tag(key) => format!("the tag `{key}`"),
        Part::Subnet(id) if now.is_some() => return format!("it has gained {id}"),
        Part::Subnet(id) => return format!("it has lost {id}"),
    };
    match (left, now) {
        (Some(Value::Array(left)), Some(Value::Array(now))) => {
            let gained = now
                .iter()
                .filter(|it| !left.contains(it))
                .map(|it| format!("gained {}", in_words(it)));
            let lost = left
                .iter()
                .filter(|it| !now.contains(it))
                .map(|it| format!("lost {}", in_words(it)));
            format!("{label} has {}", gained.chain(lost).format(" and "))
        }
        (_, Some(now)) => format!("{label} is now {now}"),
        (_, None) => format!("{label} is gone, or cannot be read"),
    }
}

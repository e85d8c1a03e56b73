//! From an entry of `controls` to ordinary entries.

use driftless_network::{AclEntry, GroupEntry};
use driftless_policy::{Entry, FromYaml, Node, Problems, Section, Selector, entries_of, parse};
use driftless_rds::RdsEntry;
use driftless_reconcile::{Kind, Mode, Source};
use serde_json::{Value, json};

use crate::{Control, ControlsEntry, Repair};

/// What an entry says of all its controls.
#[derive(Debug, Clone)]
pub(crate) struct Options {
    pub kept: Vec<String>,
    pub monitoring_role: Option<String>,
    pub apply_immediately: bool,
    pub allow_disruption: bool,
}

/// One control of one entry.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Expansion {
    /// Its name is `ENTRY/ID`.
    pub source: Source,
    pub control: &'static Control,
    /// What it wants, in the policy's syntax. Null if it is not judged.
    pub keys: Value,
}

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Expansions {
    pub all: Vec<Expansion>,
    pub network_acls: Vec<Entry<AclEntry>>,
    pub security_groups: Vec<Entry<GroupEntry>>,
    pub rds: Vec<Entry<RdsEntry>>,
}

impl Expansions {
    pub fn of(entries: Vec<Entry<ControlsEntry>>) -> Result<Self, String> {
        let mut all = Self::default();
        for Entry { source, body: ControlsEntry { chosen, options } } in entries {
            for (control, selector) in chosen {
                let source = Source { name: format!("{}/{}", source.name, control.id), ..source };
                let keys = if control.is_judged() { options.keys(control)? } else { Value::Null };
                let expansion = Expansion { source, control, keys };
                all.add(&expansion, selector, options.allow_disruption)?;
                all.all.push(expansion);
            }
        }
        Ok(all)
    }

    fn add(&mut self, it: &Expansion, selector: Selector, has_consent: bool) -> Result<(), String> {
        let (source, repair) = (it.source.clone(), it.control.repair);
        match it.control.kind {
            _ if !it.control.is_judged() => {}
            Kind::NetworkAcl => {
                let body = read::<AclEntry>(&it.keys)?.selecting(selector);
                self.network_acls.push(Entry { source, body });
            }
            Kind::SecurityGroup => {
                let body = read::<GroupEntry>(&it.keys)?.selecting(selector);
                // An exact list cuts off whoever the group admits, and `forbid` only strangers.
                let spares = !has_consent && it.keys.get("ingress").is_some();
                let body = if spares { body.sparing_members() } else { body };
                self.security_groups.push(Entry { source, body });
            }
            _ => {
                let body = match (read::<RdsEntry>(&it.keys)?.selecting(selector), repair) {
                    (body, Repair::WithConsent(harm)) if !has_consent => body.withheld_for(harm),
                    (body, _) => body,
                };
                self.rds.push(Entry { source, body });
            }
        }
        Ok(())
    }
}

fn read<T: Section>(keys: &Value) -> Result<T, String> {
    let mut entry = keys.clone();
    (entry["name"], entry["match"]) = (json!("control"), json!({"all": true}));
    let entry = entries_of::<T>(&json!([entry]), Mode::Report)?.pop();
    entry.map(|entry| entry.body).ok_or_else(String::new)
}

impl Options {
    fn keys(&self, control: &Control) -> Result<Value, String> {
        let parsed = parse::<Keys>(control.id, control.keys.as_bytes());
        let Keys(mut keys) = parsed.map_err(|error| error.lines().concat())?;
        for item in keys.get_mut("forbid").and_then(Value::as_array_mut).into_iter().flatten() {
            item["remedy"] = json!(if self.allow_disruption { "split" } else { "narrow" });
            if !self.kept.is_empty() {
                item["except"] = json!(self.kept);
            }
        }
        if let Some((role, _)) = self.monitoring_role.as_ref().zip(keys.get("monitoring_interval"))
        {
            keys["monitoring_role"] = json!({"if_unset": role});
        }
        let consents = [
            ("apply_immediately", self.apply_immediately),
            ("allow_disruption", self.allow_disruption),
        ];
        for (key, _) in consents.into_iter().filter(|it| it.1 && control.kind == Kind::Rds) {
            keys[key] = json!(true);
        }
        Ok(keys)
    }
}

struct Keys(Value);

impl FromYaml for Keys {
    fn read(node: &Node, _: &mut Problems) -> Option<Self> {
        Some(Self(node.into()))
    }

    fn schema() -> Value {
        json!({"type": "object"})
    }
}

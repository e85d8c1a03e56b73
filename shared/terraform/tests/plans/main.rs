//! `recorded` uses plans that OpenTofu made of `tests/interop/workspace`. The others use small ones
//! in the same shape.

#![allow(clippy::unwrap_used)]

mod files;
mod groups;
mod imports;
mod recorded;
mod records;
mod unknowns;

use driftless_engine::Policy;
use driftless_import::{Purpose, Selection};
use driftless_reconcile::{Clock, Finding};
use driftless_terraform::{Checked, Plan, Whereabouts};
use serde_json::{Value, json};

const NO_OPEN_SSH: &str = "security_groups: [{name: ssh, match: {all: true}, forbid: [{protocol: tcp, ports: 22, from: internet}]}]";

fn fixture(name: &str) -> Vec<u8> {
    let root = env!("CARGO_MANIFEST_DIR");
    std::fs::read(format!("{root}/../../tests/fixtures/terraform/{name}.json")).unwrap()
}

fn recorded(name: &str) -> Plan {
    Plan::read(&fixture(name)[..]).unwrap()
}

fn policy(entries: &str) -> Policy {
    Policy::parse(&format!("version: 1\nowner: test\nmode: enforce\n{entries}")).unwrap()
}

async fn check(plan: &Plan, policy: &Policy) -> Checked {
    driftless_terraform::check(plan, policy, &Whereabouts::default(), Clock::system()).await
}

/// Each finding as `ADDRESS STATUS: CHANGES`, or with its reason if it has no changes.
async fn found(plan: &Plan, entries: &str) -> Vec<String> {
    let line = |it: &Finding| {
        let changes: Vec<_> = it.changes.iter().map(ToString::to_string).collect();
        let detail =
            if changes.is_empty() { it.reason.clone().unwrap() } else { changes.join(", ") };
        format!("{} {}: {detail}", it.resource, it.status)
    };
    let mut lines: Vec<_> =
        check(plan, &policy(entries)).await.outcome.findings.iter().map(line).collect();
    lines.sort();
    lines
}

async fn import(plan: &Plan, purpose: Purpose<'_>) -> driftless_import::Imported {
    let (given, selection) = (Whereabouts::default(), Selection::default());
    driftless_terraform::import(plan, &given, &selection, purpose).await.unwrap()
}

/// One element of `resource_changes`. In `after`, "?" is a value that is unknown.
fn change(address: &str, before: Value, mut after: Value) -> Value {
    fn take_unknowns(value: &mut Value) -> Value {
        match value {
            Value::Object(pairs) => {
                pairs.iter_mut().map(|(key, it)| (key, take_unknowns(it))).collect()
            }
            Value::Array(items) => items.iter_mut().map(take_unknowns).collect(),
            _ if *value == "?" => (value.take() == "?").into(),
            _ => false.into(),
        }
    }
    let unknown = take_unknowns(&mut after);
    let actions = match (before.is_null(), after.is_null()) {
        (true, _) => json!(["create"]),
        (_, true) => json!(["delete"]),
        _ if unknown["id"] == true => json!(["delete", "create"]),
        _ if before == after => json!(["no-op"]),
        _ => json!(["update"]),
    };
    let (mode, rest) =
        address.strip_prefix("data.").map_or(("managed", address), |it| ("data", it));
    json!({
        "address": address, "mode": mode, "type": rest.split('.').next(),
        "change": {"actions": actions, "before": before, "after": after, "after_unknown": unknown},
    })
}

fn created(address: &str, after: Value) -> Value {
    change(address, Value::Null, after)
}

fn kept(address: &str, value: Value) -> Value {
    change(address, value.clone(), value)
}

/// `code` has the expressions of each resource of the root module, by address.
fn plan_with(changes: &[Value], code: Value) -> Plan {
    let blocks = code.as_object().unwrap().iter();
    let blocks: Value =
        blocks.map(|(address, it)| json!({"address": address, "expressions": it})).collect();
    let document = json!({
        "format_version": "1.2",
        "resource_changes": changes,
        "configuration": {"root_module": {"resources": blocks}},
    });
    Plan::read(document.to_string().as_bytes()).unwrap()
}

fn plan(changes: &[Value]) -> Plan {
    plan_with(changes, json!({}))
}

fn tcp(port: u16, cidr: &str) -> Value {
    json!({"protocol": "tcp", "from_port": port, "to_port": port, "cidr_blocks": [cidr]})
}

fn web(ingress: &[Value]) -> Value {
    json!({"id": "sg-1", "name": "web", "vpc_id": "vpc-1", "owner_id": "111122223333",
           "region": "us-east-1", "ingress": ingress})
}

/// A block of a group, as a rule resource of the first generation.
fn rule(group: &str, mut block: Value) -> Value {
    (block["type"], block["security_group_id"]) = ("ingress".into(), group.into());
    block
}

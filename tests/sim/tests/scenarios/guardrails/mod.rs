//! Guardrails on rule lists that others own.

mod bands;
mod exceptions;
mod forbid;
mod names;
mod oracle;
mod prefix_lists;
mod promise;
mod require;

use std::rc::Rc;

use driftless_network::{RawPeer, RawRule};
use driftless_reconcile::{Outcome, Status::*};
use driftless_sim::{Cloud, statuses};
use itertools::Itertools;

const ACL: &str = "acl-1";
const GROUP: &str = "sg-1";
const NOTHING: [&str; 0] = [];
const OPEN_SSH: &str = "tcp 22 22 0.0.0.0/0";
const NO_SSH: &str = "forbid: [{protocol: tcp, ports: 22, from: internet}]";

fn cloud_with_group(rules: &[&str]) -> Rc<Cloud> {
    let cloud = Cloud::new();
    cloud.groups.add(GROUP, "web", rules);
    cloud
}

fn cloud_with_acl(entries: &[&str]) -> Rc<Cloud> {
    let cloud = Cloud::new();
    cloud.acls.add(ACL, &[("Name", "public")], entries);
    cloud
}

/// Entries `e1`, `e2` and so on, which match everything.
fn entries(key: &str, fields: &[&str]) -> String {
    let entry = |(n, fields)| format!("- {{name: e{n}, match: {{all: true}}, {fields}}}\n");
    format!("{key}:\n{}", (1..).zip(fields).map(entry).join(""))
}

fn groups(fields: &[&str]) -> String {
    entries("security_groups", fields)
}

fn acls(fields: &[&str]) -> String {
    entries("network_acls", fields)
}

pub fn peer_of(rule: &RawRule) -> &str {
    let (RawPeer::Ipv4(name)
    | RawPeer::Ipv6(name)
    | RawPeer::PrefixList(name)
    | RawPeer::Group { id: name, .. }) = rule.permission.peer.as_ref().unwrap();
    name
}

/// Sorted, and written as the fake reads them.
pub fn rules(cloud: &Cloud, group: &str) -> Vec<String> {
    let line = |rule: &RawRule| {
        let it = &rule.permission;
        let way = if rule.egress == Some(true) { "egress " } else { "" };
        let (protocol, from, to) = (it.protocol.as_ref(), it.from_port, it.to_port);
        let (peer, text) = (peer_of(rule), it.description.as_deref().unwrap_or_default());
        let line =
            format!("{way}{} {} {} {peer} {text}", protocol.unwrap(), from.unwrap(), to.unwrap());
        line.trim_end().to_owned()
    };
    cloud.groups.rules(group).iter().map(line).sorted().collect()
}

#[track_caller]
fn assert_entries(cloud: &Cloud, expected: &[&str]) {
    let expected = expected.iter().map(|text| driftless_sim::acls::entry(text));
    assert_eq!(cloud.acls.entries(ACL), expected.collect_vec());
}

fn reasons(outcome: &Outcome) -> String {
    outcome.findings.iter().filter_map(|finding| finding.reason.as_deref()).join("\n")
}

#[track_caller]
fn assert_says(outcome: &Outcome, part: &str) {
    assert!(reasons(outcome).contains(part), "{outcome:#?}");
}

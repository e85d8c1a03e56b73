//! Seeing and reviewing: names, `explain`, snapshots, an edit's plan, filters and narrow pauses.

mod edits;
mod explain;
mod focus;
mod managers;
mod names;
pub mod pauses;
pub mod snapshots;

use std::rc::Rc;

use driftless_reconcile::{Intent, Outcome, Status::*};
use driftless_report::{Activity, Detail, Report};
use driftless_sim::{Cloud, home, statuses};
use itertools::Itertools;

const OPEN_SSH: &str = "tcp 22 22 0.0.0.0/0";
const NOTHING: [&str; 0] = [];
const HOSTS: &str =
    "dns: [{name: hosts, match: {tags: {env: prod}}, zone: corp.example, record: '{tag:Name}'}]\n";
/// An entry for each group of [`estate`].
const CLOSED: &str = "security_groups:
- {name: web, match: {name: web}, ingress: []}
- {name: data, match: {name: data}, ingress: []}
";

/// Two open groups, an instance with no record, and a ledger.
fn estate() -> Rc<Cloud> {
    let cloud = Cloud::new();
    cloud.share_ledger();
    cloud.groups.add("sg-1", "web", &[OPEN_SSH]);
    cloud.groups.add("sg-2", "data", &[OPEN_SSH]);
    cloud.route53.add_zone("Z1", "corp.example", Some("vpc-1"));
    cloud.instances.launch("i-1", "10.0.1.5", &[("Name", "api"), ("env", "prod")]);
    cloud
}

fn report(outcome: Outcome) -> Report {
    Report::new(Activity::Plan, outcome, 1)
}

fn plain(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

fn text(report: &Report) -> String {
    plain(&report.text(Detail::Full))
}

mod addresses;
mod adoption;
mod batches;
mod central;
mod churn;
mod faults;
mod fixed;
mod lifecycle;
mod migration;
mod ownership;
mod policy_edits;
mod service;
mod slots;
mod zones;

use std::rc::Rc;

use driftless_dns::model::RecordType;
use driftless_reconcile::{Hint, Kind, Outcome, Targets};
use driftless_sim::Cloud;
use itertools::Itertools;

const NONE: [&str; 0] = [];
const CHANGE: &str = "ChangeResourceRecordSets";

/// Names every instance by its Name tag in `corp.example`. `extra` adds keys to the entry.
fn hosts(extra: &str) -> String {
    format!(
        "dns: [{{name: hosts, match: {{all: true}}, zone: corp.example, record: '{{tag:Name}}', {extra}}}]\n"
    )
}

/// With the private zone `corp.example`, whose id is `Z1`.
fn cloud() -> Rc<Cloud> {
    let cloud = Cloud::new();
    cloud.route53.add_zone("Z1", "corp.example", Some("vpc-1"));
    cloud
}

/// With `i-1`, named `web`, at 10.0.1.5.
fn cloud_with_web() -> Rc<Cloud> {
    let cloud = cloud();
    cloud.instances.launch("i-1", "10.0.1.5", &[("Name", "web")]);
    cloud
}

const WEB: &str = "web.corp.example A 10.0.1.5 (ttl 60)";

/// Launches `i-n` at `10.0.0.n`, or further up for a large `n`.
fn launch(cloud: &Cloud, n: usize) -> String {
    let id = format!("i-{n}");
    cloud.instances.launch(&id, &format!("10.0.{}.{}", n / 256, n % 256), &[("role", "kafka")]);
    id
}

/// Each A record as its first label and the `n` of its instance, as in `kafka-1=3 web=1`.
fn holders(cloud: &Cloud) -> String {
    let sets = cloud.route53.sets("Z1").into_iter().filter(|set| set.kind == RecordType::A);
    let mut pairs = sets.map(|set| {
        let label = set.name.as_str().trim_end_matches(".corp.example");
        format!("{label}={}", set.values()[0].rsplit('.').next().unwrap())
    });
    pairs.join(" ")
}

/// One event about one instance, in a cold function.
async fn event(cloud: &Rc<Cloud>, policy: &str, id: &str, hint: Hint) -> Outcome {
    cloud.react(&cloud.engine(policy), Kind::Dns, &Targets::one(id, hint)).await
}

/// One event that must do the whole job, so that the sweep finds nothing left to write.
async fn settle(cloud: &Rc<Cloud>, policy: &str, id: &str) -> Outcome {
    let outcome = event(cloud, policy, id, Hint::changed()).await;
    cloud.assert_settled(policy).await;
    outcome
}

fn reasons(outcome: &Outcome) -> String {
    outcome
        .findings
        .iter()
        .filter_map(|finding| finding.reason.as_deref())
        .collect::<Vec<_>>()
        .join("\n")
}

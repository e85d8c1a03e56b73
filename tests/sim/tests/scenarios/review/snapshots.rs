//! A plan from a snapshot is the live plan.

use driftless_engine::{Engine, Policy};
use driftless_rds::{Setting, Update, Value};
use driftless_reconcile::Fault;
use driftless_sim::{route53::record, soak::drifted_estate};
use driftless_site::SitePort;
use driftless_snapshot::Snapshot;

use super::*;

const FIXTURE: &str = include_str!("snapshot-1.json");

/// By way of its text.
pub async fn take(
    cloud: &Rc<Cloud>,
    sites: Rc<dyn SitePort>,
    policy: &str,
) -> (Rc<Snapshot>, String) {
    let (policy, home) = (Cloud::policy(policy), home());
    cloud.calls.take();
    let taken =
        Snapshot::take(Some(&**cloud), sites, &policy, cloud.session(&home, Intent::Plan)).await;
    let text = serde_json::to_string_pretty(&taken).unwrap();
    assert_eq!(cloud.calls.take_writes(), NOTHING);
    (Snapshot::parse(text.as_bytes()).unwrap().into(), text)
}

async fn of_aws(cloud: &Rc<Cloud>, policy: &str) -> (Rc<Snapshot>, String) {
    take(cloud, crate::bigip::any_port(), policy).await
}

/// Checks that it makes no request.
pub async fn plan_from(snapshot: &Rc<Snapshot>, cloud: &Cloud, policy: &str) -> Outcome {
    let (engine, home) = (snapshot.engine(Cloud::policy(policy)), home());
    cloud.calls.take();
    let outcome = engine.run_all(cloud.session(&home, Intent::Plan), |_| {}).await;
    assert_eq!(cloud.calls.take(), NOTHING);
    outcome
}

/// Without a ledger, as a snapshot has none.
async fn live_plan(cloud: &Rc<Cloud>, policy: Policy) -> Outcome {
    let engine = Engine::new(policy).with_dns(cloud.clone()).with_network(cloud.clone());
    engine.with_rds(cloud.clone()).run_all(cloud.session(&home(), Intent::Plan), |_| {}).await
}

#[track_caller]
pub fn assert_same(one: &Outcome, other: &Outcome, case: &str) {
    assert_eq!(one.findings, other.findings, "{case}");
    assert_eq!((&one.warnings, one.checked), (&other.warnings, other.checked), "{case}");
}

/// A kind that it lacked would show no drift.
#[tokio::test(start_paused = true)]
async fn its_engine_has_every_kind_on_aws() {
    let (snapshot, _) = of_aws(&Cloud::new(), "").await;
    let on_aws = driftless_catalogue::kinds().map(|(kind, _)| kind).filter(|it| it.is_on_aws());

    let joined = snapshot.engine(Cloud::policy("")).kinds().iter().copied().sorted().collect_vec();

    assert_eq!(joined, on_aws.collect_vec());
}

#[tokio::test(start_paused = true)]
async fn for_simulated_estates_of_every_kind_on_aws_it_equals_the_live_plan() {
    let mut kinds = Vec::new();
    for seed in 0..300 {
        let (cloud, policy) = drifted_estate(seed).await;
        // It is taken for a policy that governs nothing, and must serve any.
        let (snapshot, _) = of_aws(&cloud, "").await;
        let live = live_plan(&cloud, Cloud::policy(&policy)).await;
        assert_same(&plan_from(&snapshot, &cloud, &policy).await, &live, &format!("seed {seed}"));
        kinds.extend(live.findings.first().map(|it| it.kind));
    }
    let counts = kinds.into_iter().counts();
    assert!(counts.len() == 4 && counts.values().all(|it| *it > 10), "{counts:?}");
}

/// With some of all that the simulation leaves out.
async fn rich_estate() -> Rc<Cloud> {
    let cloud = estate();
    cloud.converge(HOSTS).await;
    cloud.instances.edit("i-1", |it| it.private_ip = "10.0.1.9".parse().ok());
    cloud.route53.add_zone("Z2", "corp.example", Some("vpc-2"));
    cloud.route53.put("Z1", record("*.corp.example", "TXT", 60, &["\"a\""]));
    cloud.groups.put_prefix_list("pl-1", "partners", &["0.0.0.0/0"]);
    cloud.groups.put("sg-1", "tcp 22 23 pl-1 partners");
    cloud.groups.put("sg-1", "egress -1 -1 -1 sg-2");
    cloud.groups.interfaces.borrow_mut().push(("eni-1".into(), "sg-2".into()));
    cloud.groups.vpc_names.borrow_mut().insert("vpc-1".into(), "prod".into());
    cloud.acls.add("acl-1", &[("Name", "main")], &["100 allow 58 128/0 ::/0"]);
    cloud.acls.add_subnet("subnet-1", "private", "acl-1");
    cloud.rds.add("cluster:ledger", "aurora-postgresql");
    cloud.rds.add("db:writer", "aurora-postgresql").member_of("ledger").due_for("db-upgrade");
    let orders = cloud
        .rds
        .add("db:orders", "mysql")
        .queued(Setting::MultiAz, Update::Set(Value::Flag(true)));
    orders.edit(|it| _ = it.other_pending.insert("master password"));
    cloud.calls.take();
    cloud
}

const RICH: &str = "
dns: [{name: hosts, match: {vpc: prod}, zone: corp.example, record: '{tag:Name}'}]
network_acls: [{name: cage, vpc: prod, subnets: [private], ingress: [], egress: []}]
security_groups:
- {name: guard, match: {name: web}, forbid: [{protocol: tcp, ports: 22, from: internet, remedy: narrow}]}
- {name: data, vpc: vpc-1, state: absent}
- {name: new, vpc: prod, ingress: [{protocol: all, group: web}, {protocol: all, prefix_list: partners}]}
rds:
- name: all
  match: {all: true}
  apply_immediately: true
  multi_az: true
  log_exports: all
  backup_retention_days: 7
  backup_window: 04:00-04:30
";

#[tokio::test(start_paused = true)]
async fn the_first_format_opens_whole_and_plans_as_its_estate_does() {
    let cloud = rich_estate().await;
    let live = live_plan(&cloud, Cloud::policy(RICH)).await;
    assert_eq!(live.findings.iter().map(|it| it.kind).unique().count(), 4);
    let (taken, _) = of_aws(&cloud, RICH).await;
    assert_same(&plan_from(&taken, &cloud, RICH).await, &live, "taken now");
    let stored = Snapshot::parse(FIXTURE.as_bytes()).unwrap().into();
    assert_same(&plan_from(&stored, &cloud, RICH).await, &live, "stored");
}

#[tokio::test(start_paused = true)]
async fn what_could_not_be_read_stays_unknown_and_so_does_another_scope() {
    let cloud = estate();
    cloud.converge(HOSTS).await;
    cloud.calls.take();
    cloud.calls.fail("DescribeInstances", Fault::Throttled, 100);
    let (snapshot, _) = of_aws(&cloud, "").await;
    assert!(matches!(&snapshot.warnings()[..], [it] if it.contains("DescribeInstances")));

    let outcome = plan_from(&snapshot, &cloud, &[HOSTS, CLOSED].concat()).await;
    assert_eq!(
        statuses(&outcome),
        [("123456789012/us-east-1", Failed), ("sg-1", Drifted), ("sg-2", Drifted)]
    );
    let elsewhere =
        format!("scopes: [{{account: '123456789012', regions: [eu-west-1]}}]\n{CLOSED}");
    let outcome = plan_from(&snapshot, &cloud, &elsewhere).await;
    assert!(outcome.findings[0].reason.as_ref().unwrap().contains("the snapshot does not have it"));
}

#[test]
fn a_file_that_cannot_be_used_says_why() {
    let edited = |from, to| FIXTURE.replacen(from, to, 1);
    for (text, why) in [
        (String::new(), "empty or cut short"),
        (FIXTURE[..FIXTURE.len() / 2].into(), "empty or cut short"),
        ("version: 1\nowner: acme\n".into(), "not a snapshot"),
        (r#"{"driftless_plan": 1}"#.into(), "not a snapshot"),
        (r#"{"driftless_snapshot": 2, "other": []}"#.into(), "has format 2"),
        (edited("\"driftless_snapshot\": 1", "\"driftless_snapshot\": 7"), "has format 7"),
        (edited("\"rules\"", "\"rulez\""), "is damaged"),
        (edited("03:00-03:30", "03:00"), "is damaged"),
        (edited("\"scopes\": {", "\"scopes\": {,"), "is damaged"),
    ] {
        let error = Snapshot::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
    assert!(
        Snapshot::parse(format!("\u{feff}{}", FIXTURE.replace('\n', "\r\n")).as_bytes()).is_ok()
    );
}

//! Records that Terraform writes where the policy has its own.

use super::*;

const WWW: &str =
    "dns_records: [{name: www, zone: corp.example, record: www, type: A, values: [10.0.0.1]}]";
const HOSTS: &str =
    "dns: [{name: hosts, match: {all: true}, zone: corp.example, record: '{tag:Name}'}]";

fn record(name: &str, kind: &str, value: &str) -> Value {
    json!({"zone_id": "Z1", "name": name, "type": kind, "ttl": 300, "records": [value]})
}

#[tokio::test]
async fn a_record_in_a_zone_that_the_plan_knows_only_by_id_is_placed_by_its_name() {
    let with = |name, value| plan(&[created("aws_route53_record.it", record(name, "A", value))]);

    assert_eq!(found(&with("www.corp.example", "10.0.0.1"), WWW).await, [""; 0]);
    assert_eq!(found(&with("api.corp.example", "10.0.0.2"), WWW).await, [""; 0]);
    assert_eq!(
        found(&with("WWW.corp.example.", "10.0.0.2"), WWW).await,
        [
            "aws_route53_record.it drifted: ~ www.corp.example A: 10.0.0.2 (ttl 300) -> 10.0.0.1 (ttl 300)"
        ]
    );
    assert!(found(&with("www", "10.0.0.2"), WWW).await[0].contains(" pending: "));
    assert!(
        found(&with("www.corp.example", "?"), WWW).await[0]
            .contains("unknown in this plan: `records`")
    );
}

#[tokio::test]
async fn deleting_or_renaming_a_record_that_the_policy_wants_is_drift() {
    let www = record("www.corp.example", "A", "10.0.0.1");
    for after in [Value::Null, record("old.corp.example", "A", "10.0.0.1")] {
        assert_eq!(
            found(&plan(&[change("aws_route53_record.it", www.clone(), after)]), WWW).await,
            ["aws_route53_record.it drifted: + www.corp.example A: 10.0.0.1 (ttl 300)"]
        );
    }
}

#[tokio::test]
async fn creating_a_record_that_the_policy_bans_is_drift() {
    let plan =
        plan(&[created("aws_route53_record.it", record("www.corp.example", "A", "10.0.0.1"))]);

    let findings = found(&plan, &WWW.replace("values: [10.0.0.1]", "state: absent")).await;

    assert_eq!(
        findings,
        ["aws_route53_record.it drifted: - www.corp.example A: 10.0.0.1 (ttl 300)"]
    );
}

#[tokio::test]
async fn a_record_in_the_place_of_an_instances_name_is_a_conflict_and_a_launch_is_nothing() {
    let launch = created(
        "aws_instance.web",
        json!({"id": "?", "private_ip": "?", "tags_all": {"Name": "web"}}),
    );
    let cname = created("aws_route53_record.it", record("web.corp.example", "CNAME", "lb.example"));

    assert_eq!(found(&plan(std::slice::from_ref(&launch)), HOSTS).await, [""; 0]);
    let findings = found(&plan(&[launch, cname]), HOSTS).await;
    assert!(
        matches!(&findings[..], [only] if only.starts_with("aws_route53_record.it conflict")),
        "{findings:?}"
    );
}

#[tokio::test]
async fn a_record_that_may_overwrite_any_name_may_take_an_instances() {
    let mut overwriting = record("web.corp.example", "A", "10.0.0.1");
    overwriting["allow_overwrite"] = true.into();

    assert_eq!(
        found(&plan(&[created("aws_route53_record.it", overwriting)]), HOSTS).await,
        [
            "aws_route53_record.it pending: unknown in this plan: whether an instance holds the name web.corp.example"
        ]
    );
}

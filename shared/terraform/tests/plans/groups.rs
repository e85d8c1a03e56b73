//! Groups and ACLs before and after an apply.

use super::*;

const WORLD: &str = "0.0.0.0/0";
const EXACT: &str = "security_groups: [{name: web, match: {name: web}, ingress: [{protocol: tcp, ports: 443, cidr: 0.0.0.0/0}]}]";

#[tokio::test]
async fn of_a_group_that_drifts_already_only_the_new_rule_is_shown() {
    let (old, new) = (tcp(22, WORLD), tcp(23, WORLD));
    let plan = plan(&[change(
        "aws_security_group.web",
        web(&[tcp(443, WORLD), old.clone()]),
        web(&[tcp(443, WORLD), old, new]),
    )]);

    assert_eq!(
        found(&plan, EXACT).await,
        ["aws_security_group.web drifted: - ingress: tcp 23 0.0.0.0/0"]
    );
}

#[tokio::test]
async fn deleting_a_rule_resource_takes_its_rule_out_of_the_refreshed_list() {
    let plan = plan(&[
        kept("aws_security_group.web", web(&[tcp(443, WORLD)])),
        change("aws_security_group_rule.https", rule("sg-1", tcp(443, WORLD)), Value::Null),
    ]);

    assert_eq!(
        found(&plan, EXACT).await,
        ["aws_security_group_rule.https drifted: + ingress: tcp 443 0.0.0.0/0"]
    );
}

#[tokio::test]
async fn moving_a_rule_to_the_newer_resource_type_brings_nothing() {
    let newer = json!({"security_group_id": "sg-1", "ip_protocol": "6", "from_port": 22, "to_port": 22, "cidr_ipv4": WORLD});
    let plan = plan(&[
        kept("aws_security_group.web", web(&[tcp(22, WORLD)])),
        change("aws_security_group_rule.ssh", rule("sg-1", tcp(22, WORLD)), Value::Null),
        created("aws_vpc_security_group_ingress_rule.ssh", newer),
    ]);

    assert_eq!(found(&plan, NO_OPEN_SSH).await, [""; 0]);
}

#[tokio::test]
async fn an_exclusive_resource_revokes_what_we_require() {
    let plan = plan(&[
        kept("aws_security_group.web", web(&[tcp(443, WORLD)])),
        created("aws_vpc_security_group_rules_exclusive.web", json!({"security_group_id": "sg-1"})),
    ]);

    assert_eq!(
        found(&plan, EXACT).await,
        ["aws_security_group.web drifted: + ingress: tcp 443 0.0.0.0/0"]
    );
}

#[tokio::test]
async fn a_tag_that_brings_a_group_under_an_entry_brings_its_old_rules_with_it() {
    let (before, mut after) = (web(&[tcp(22, WORLD)]), web(&[tcp(22, WORLD)]));
    after["tags_all"] = json!({"env": "prod"});
    let policy = NO_OPEN_SSH.replace("{all: true}", "{tags: {env: prod}}");

    let findings = found(&plan(&[change("aws_security_group.web", before, after)]), &policy).await;

    assert_eq!(findings, ["aws_security_group.web drifted: - forbid: tcp 22 0.0.0.0/0"]);
}

#[tokio::test]
async fn a_replacement_keeps_its_standing_drift_and_loses_an_entry_that_has_its_id() {
    let mut after = web(&[tcp(22, WORLD)]);
    after["id"] = "?".into();
    let plan = plan(&[change("aws_security_group.web", web(&[tcp(22, WORLD)]), after)]);

    assert_eq!(found(&plan, NO_OPEN_SSH).await, [""; 0]);
    let by_id = policy(&NO_OPEN_SSH.replace("{all: true}", "{ids: [sg-1]}"));
    let warning = "after this apply, security_group entry `ssh` matches nothing in the workspace";
    assert_eq!(check(&plan, &by_id).await.outcome.warnings, [warning.into()].into());
}

#[tokio::test]
async fn deleting_a_group_that_the_policy_declares_is_drift_and_one_that_it_lacks_is_not() {
    let policy = "security_groups: [{name: web, vpc: vpc-1, ingress: []}, {name: other, vpc: vpc-1, ingress: []}]";
    let plan = plan(&[change("aws_security_group.web", web(&[]), Value::Null)]);

    let findings = found(&plan, policy).await;

    assert_eq!(findings.len(), 1);
    assert!(findings[0].starts_with("aws_security_group.web drifted: + "), "{findings:?}");
}

#[tokio::test]
async fn a_group_that_is_forgotten_or_built_in_stays_as_it_is() {
    let mut forgotten = change("aws_security_group.web", web(&[]), Value::Null);
    forgotten["change"]["actions"] = json!(["forget"]);
    let policy = "security_groups: [{name: web, vpc: vpc-1, ingress: []}]";

    assert_eq!(found(&plan(&[forgotten]), policy).await, [""; 0]);
}

#[tokio::test]
async fn an_exception_holds_for_a_plan_too() {
    let policy = format!(
        "{NO_OPEN_SSH}\nexceptions: [{{entries: [ssh], match: {{name: web}}, reason: SEC-1}}]"
    );
    let plan = plan(&[created("aws_security_group.web", web(&[tcp(22, WORLD)]))]);

    assert_eq!(
        found(&plan, &policy).await,
        ["aws_security_group.web snoozed: - forbid: tcp 22 0.0.0.0/0"]
    );
}

#[tokio::test]
async fn a_workspace_outside_the_policys_scopes_gets_a_warning() {
    let policy = policy(&format!(
        "scopes: [{{account: '999999999999', regions: [us-east-1]}}]\n{NO_OPEN_SSH}"
    ));
    let plan = plan(&[created("aws_security_group.web", web(&[tcp(22, WORLD)]))]);

    let outcome = check(&plan, &policy).await.outcome;

    let warning =
        "the policy's `scopes` lack 111122223333/us-east-1, so it does not govern 1 resource";
    assert_eq!((outcome.findings, outcome.warnings), (Vec::new(), [warning.into()].into()));
}

#[tokio::test]
async fn deleting_a_deny_exposes_the_allow_behind_it() {
    let entry = |number, action| json!({"rule_no": number, "action": action, "protocol": "6", "from_port": 22, "to_port": 22, "cidr_block": WORLD});
    let mut deny = entry(10, "deny");
    (deny["network_acl_id"], deny["egress"]) = ("acl-1".into(), false.into());
    (deny["rule_number"], deny["rule_action"]) = (10.into(), "deny".into());
    let acl = json!({"id": "acl-1", "vpc_id": "vpc-1", "ingress": [entry(10, "deny"), entry(20, "allow")]});
    let plan = plan(&[
        kept("aws_network_acl.app", acl),
        change("aws_network_acl_rule.deny", deny, Value::Null),
    ]);

    let findings = found(&plan, &NO_OPEN_SSH.replace("security_groups", "network_acls")).await;

    assert_eq!(findings, ["aws_network_acl.app drifted: - forbid: 20 allow tcp 22 0.0.0.0/0"]);
}

#[tokio::test]
async fn an_association_that_takes_a_subnet_from_our_acl_is_drift() {
    let acl = |id, subnets: &[&str]| json!({"id": id, "vpc_id": "vpc-1", "subnet_ids": subnets});
    let plan = plan(&[
        kept("aws_network_acl.app", acl("acl-1", &["subnet-1"])),
        kept("aws_network_acl.other", acl("acl-2", &[])),
        created(
            "aws_network_acl_association.a",
            json!({"network_acl_id": "acl-2", "subnet_id": "subnet-1"}),
        ),
    ]);

    let findings =
        found(&plan, "network_acls: [{name: app, match: {ids: [acl-1]}, subnets: [subnet-1]}]")
            .await;

    assert_eq!(findings, ["aws_network_acl.app drifted: + subnets: subnet-1"]);
}

//! Plans that OpenTofu made.

use super::*;

const GUARDRAILS: &str = include_str!("../../../../tests/interop/guardrails.yaml");
const REPAIRS: &str = include_str!("../../../../tests/interop/repairs.yaml");

fn entries(policy: &str) -> &str {
    policy.split_once("mode: enforce\n").unwrap().1
}

const OPENED: [&str; 14] = [
    "aws_db_instance.orders drifted: ~ publicly_accessible: true -> false",
    "aws_default_network_acl.default drifted: - forbid: 100 allow tcp 22 0.0.0.0/0",
    "aws_default_security_group.default drifted: - forbid: tcp 22 0.0.0.0/0",
    "aws_network_acl.inline drifted: - forbid: 100 allow tcp 22 0.0.0.0/0",
    "aws_network_acl_rule.ssh drifted: - forbid: 100 allow tcp 22 0.0.0.0/0",
    "aws_rds_cluster.ledger drifted: ~ backup_retention_days: 1 -> 7",
    "aws_rds_cluster_instance.ledger[1] drifted: ~ publicly_accessible: true -> false",
    "aws_route53_record.www drifted: ~ www.shop.example A: 192.0.2.66 (ttl 300) -> 192.0.2.10 (ttl 300)",
    "aws_security_group.dynamic drifted: - forbid: tcp 22 0.0.0.0/0",
    "aws_security_group.inline drifted: - forbid: tcp 22 0.0.0.0/0",
    "aws_security_group_rule.ssh drifted: - forbid: tcp 22 0.0.0.0/0",
    "aws_vpc_security_group_ingress_rule.worker[1] drifted: - forbid: tcp 22 0.0.0.0/0",
    "module.access.aws_security_group_rule.ssh drifted: - forbid: tcp 22 0.0.0.0/0",
    r#"module.service["api"].aws_vpc_security_group_ingress_rule.port["ssh"] drifted: - forbid: tcp 22 0.0.0.0/0"#,
];
const UNKNOWN_ADDRESS: &str = "aws_security_group.vpn pending: unknown in this plan: `cidr_ipv4` in the ingress of `aws_vpc_security_group_ingress_rule.vpn`";

#[tokio::test]
async fn an_update_is_caught_in_every_shape_that_opens_a_port() {
    assert_eq!(found(&recorded("update-open"), entries(GUARDRAILS)).await, OPENED);
}

#[tokio::test]
async fn a_first_apply_is_caught_alike_though_it_has_no_ids() {
    let mut findings = found(&recorded("first-open"), entries(GUARDRAILS)).await;

    findings.retain(|it| it != UNKNOWN_ADDRESS);
    assert_eq!(findings, OPENED);
}

#[tokio::test]
async fn a_clean_plan_has_only_what_it_does_not_know() {
    assert_eq!(found(&recorded("first"), entries(GUARDRAILS)).await, [UNKNOWN_ADDRESS]);
    assert_eq!(found(&recorded("update"), entries(GUARDRAILS)).await, [""; 0]);
}

#[tokio::test]
async fn a_rule_is_joined_to_its_own_group_through_counts_modules_and_locals() {
    let findings = check(&recorded("first-open"), &policy(NO_OPEN_SSH)).await.outcome.findings;

    let group =
        |rule: &str| findings.iter().find(|it| it.resource.contains(rule)).unwrap().name.clone();
    let groups = ["rule.worker[1]", "module.access", r#"port["ssh"]"#].map(group);
    assert_eq!(groups, ["worker-1", "web", "api"].map(|it| Some(it.into())));
}

#[tokio::test]
async fn a_hand_edit_that_the_apply_leaves_is_counted_and_not_shown() {
    let checked = check(&recorded("edited"), &policy(entries(GUARDRAILS))).await;

    assert_eq!((checked.outcome.findings, checked.standing), (Vec::new(), 1));
}

#[tokio::test]
async fn an_apply_that_would_undo_a_repair_is_drift() {
    let plan = recorded("repaired");

    let findings = found(&plan, entries(REPAIRS)).await;

    assert_eq!(findings[0], "aws_db_instance.orders drifted: ~ deletion_protection: false -> true");
    assert!(findings[1].starts_with("aws_security_group.inline drifted: + ingress: tcp 9100"));
    assert_eq!(findings.len(), 2, "the group with rule resources keeps its required rule");
    let findings = check(&plan, &policy(entries(REPAIRS))).await.outcome.findings;
    let remark = "the code leaves out `deletion_protection`, so the apply resets it".to_owned();
    assert!(findings.iter().any(|it| it.effects.contains(&remark)));
}

#[tokio::test]
async fn what_a_plan_shows_in_part_is_judged_as_far_as_it_goes() {
    let policy = NO_OPEN_SSH.replace("22", "[22, 3389]");

    assert_eq!(
        found(&recorded("awkward"), &policy).await,
        [
            "aws_security_group.unknown_blocks[0] pending: unknown in this plan: `protocol` in the ingress of `aws_security_group.unknown_blocks[0]`",
            "aws_security_group.unknown_parts[0] drifted: - forbid: tcp 3389 0.0.0.0/0",
            "aws_security_group.unknown_parts[0] pending: unknown in this plan: `cidr_blocks` in the ingress of `aws_security_group.unknown_parts[0]`; `security_groups` in the ingress of `aws_security_group.unknown_parts[0]`",
            "aws_security_group_rule.elsewhere[0] drifted: - forbid: tcp 22 0.0.0.0/0",
            "aws_vpc_security_group_ingress_rule.listed[0] drifted: - forbid: tcp 22 aws_ec2_managed_prefix_list.anyone[0]",
        ]
    );
}

#[tokio::test]
async fn no_password_is_kept_and_no_sensitive_value_is_shown() {
    let plan = recorded("awkward");
    let everything = "security_groups: [{name: none, match: {all: true}, ingress: []}]";

    let checked = check(&plan, &policy(everything)).await;
    let imported = import(&plan, Purpose::Policy(None)).await;

    assert!(String::from_utf8(fixture("awkward")).unwrap().contains("not-for-any-output"));
    assert!(!format!("{plan:?}").contains("not-for-any-output"));
    assert!(checked.outcome.findings.iter().any(|it| it.resource.contains("rule.secret")));
    assert!(!format!("{checked:?} {}", imported.yaml().unwrap()).contains("198.51.100.77"));
}

//! An unknown value is said to be unknown where the policy depends on it, and only there.

use super::*;

fn new_group(name: &str) -> Value {
    created(
        &format!("aws_security_group.{name}"),
        json!({"id": "?", "name": name, "vpc_id": "vpc-1", "ingress": "?"}),
    )
}

fn database(settings: Value) -> Plan {
    let mut after = json!({"id": "?", "identifier": "orders", "engine": "postgres"});
    after.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    plan(&[created("aws_db_instance.orders", after)])
}

#[tokio::test]
async fn an_unknown_range_matters_only_on_a_port_that_is_forbidden() {
    let on = |port| plan(&[created("aws_security_group.web", web(&[tcp(port, "?")]))]);

    assert_eq!(found(&on(443), NO_OPEN_SSH).await, [""; 0]);
    assert_eq!(
        found(&on(22), NO_OPEN_SSH).await,
        [
            "aws_security_group.web pending: unknown in this plan: `cidr_blocks` in the ingress of `aws_security_group.web`"
        ]
    );
}

#[tokio::test]
async fn an_unknown_port_matters_only_from_a_range_that_is_forbidden() {
    let from = |cidr| {
        let block =
            json!({"protocol": "tcp", "from_port": "?", "to_port": "?", "cidr_blocks": [cidr]});
        plan(&[created("aws_security_group.web", web(&[block]))])
    };

    assert_eq!(found(&from("10.0.0.0/8"), NO_OPEN_SSH).await, [""; 0]);
    assert!(
        found(&from("0.0.0.0/0"), NO_OPEN_SSH).await[0]
            .contains("pending: unknown in this plan: `from_port`")
    );
}

#[tokio::test]
async fn a_listed_rule_is_not_missing_while_an_unknown_one_may_be_it() {
    let exact = "security_groups: [{name: web, match: {all: true}, ingress: [{protocol: tcp, ports: 22, cidr: 10.0.0.0/8}]}]";
    let plan = plan(&[created("aws_security_group.web", web(&[tcp(22, "?")]))]);

    let findings = found(&plan, exact).await;

    assert!(matches!(&findings[..], [only] if only.contains(" pending: ")), "{findings:?}");
}

#[tokio::test]
async fn a_rule_for_one_of_two_groups_is_judged_by_what_holds_for_all() {
    let either = json!({"references": ["aws_security_group.a.id", "aws_security_group.a", "aws_security_group.b.id", "aws_security_group.b"]});
    let plan = plan_with(
        &[
            new_group("a"),
            new_group("b"),
            created("aws_security_group_rule.ssh", rule("?", tcp(22, "0.0.0.0/0"))),
        ],
        json!({"aws_security_group_rule.ssh": {"security_group_id": either}, "aws_security_group.a": {}, "aws_security_group.b": {}}),
    );

    assert_eq!(
        found(&plan, NO_OPEN_SSH).await,
        ["aws_security_group_rule.ssh drifted: - forbid: tcp 22 0.0.0.0/0"]
    );
    assert_eq!(
        found(&plan, &NO_OPEN_SSH.replace("{all: true}", "{name: a}")).await,
        [
            "aws_security_group_rule.ssh pending: unknown in this plan: whether the entry selects it, which hangs on `name`"
        ]
    );
}

#[tokio::test]
async fn a_vpc_that_the_plan_knows_only_by_id_may_have_any_name() {
    let plan = plan(&[created("aws_security_group.web", web(&[tcp(22, "0.0.0.0/0")]))]);

    let findings = found(&plan, &NO_OPEN_SSH.replace("{all: true}", "{vpc: prod}")).await;

    assert!(
        findings[0].ends_with("whether the entry selects it, which hangs on `vpc`"),
        "{findings:?}"
    );
    assert_eq!(
        found(&plan, &NO_OPEN_SSH.replace("{all: true}", "{vpc: prod, name: db}")).await,
        [""; 0]
    );
}

#[tokio::test]
async fn a_prefix_list_that_the_plan_lacks_may_hold_anything() {
    let block =
        json!({"protocol": "tcp", "from_port": 22, "to_port": 22, "prefix_list_ids": ["pl-1"]});

    let findings =
        found(&plan(&[created("aws_security_group.web", web(&[block]))]), NO_OPEN_SSH).await;

    assert!(
        findings[0].contains("pending: unknown in this plan: a prefix list's ranges"),
        "{findings:?}"
    );
}

#[tokio::test]
async fn a_peer_that_the_policy_names_may_be_one_that_the_plan_knows_only_by_id() {
    let policy = "security_groups: [{name: lb, match: {name: web}, require: {ingress: [{protocol: tcp, ports: 80, group: lb}]}}]";
    let block =
        json!({"protocol": "tcp", "from_port": 80, "to_port": 80, "security_groups": ["sg-2"]});
    let with = |ingress: &[Value]| plan(&[created("aws_security_group.web", web(ingress))]);

    assert!(
        found(&with(&[block]), policy).await[0]
            .contains("pending: unknown in this plan: the name of a peer")
    );
    assert!(found(&with(&[]), policy).await[0].contains("drifted: + ingress: tcp 80"));
}

#[tokio::test]
async fn a_setting_that_rds_will_choose_is_unknown_and_one_that_is_null_is_off() {
    let plan =
        database(json!({"multi_az": "?", "backup_window": "?", "deletion_protection": null}));

    assert_eq!(
        found(
            &plan,
            "rds: [{name: all, match: {all: true}, multi_az: true, deletion_protection: true}]"
        )
        .await,
        [
            "aws_db_instance.orders drifted: ~ deletion_protection: false -> true",
            "aws_db_instance.orders pending: unknown in this plan: `multi_az` of `aws_db_instance.orders`",
        ]
    );
}

#[tokio::test]
async fn an_unknown_number_is_not_drift_just_because_both_extremes_miss_it() {
    let plan = database(json!({"backup_retention_period": "?"}));

    let findings =
        found(&plan, "rds: [{name: all, match: {all: true}, backup_retention_days: 7}]").await;

    assert!(matches!(&findings[..], [only] if only.contains(" pending: ")), "{findings:?}");
}

#[tokio::test]
async fn a_fleets_list_of_logs_asks_only_for_the_engines_own() {
    let policy = "rds: [{name: all, match: {all: true}, log_exports: [postgresql, error]}]";

    assert_eq!(
        found(&database(json!({"enabled_cloudwatch_logs_exports": ["postgresql"]})), policy).await,
        [""; 0]
    );
    assert_eq!(
        found(&database(json!({})), policy).await,
        ["aws_db_instance.orders drifted: ~ log_exports: [] -> [postgresql]"]
    );
}

#[tokio::test]
async fn a_rule_that_reaches_its_group_through_a_local_is_not_given_to_the_only_one_in_sight() {
    let mut group = web(&[]);
    group["id"] = json!("?");
    let changes = [
        created("aws_security_group.web", group),
        created("aws_security_group_rule.ssh", rule("?", tcp(22, "0.0.0.0/0"))),
    ];
    let code = json!({"aws_vpc.main": {}, "aws_security_group_rule.ssh": {"security_group_id": {"references": ["local.target"]}}});

    let found =
        found(&plan_with(&changes, code), &NO_OPEN_SSH.replace("all: true", "name: default")).await;

    assert!(
        matches!(&found[..], [only] if only.starts_with("aws_security_group_rule.ssh pending")),
        "{found:?}"
    );
}

#[tokio::test]
async fn the_ranges_of_a_sensitive_prefix_list_are_unknown_and_never_shown() {
    let list = json!({"id": "pl-1", "name": "partners", "entry": [{"cidr": "77.0.0.0/8"}]});
    let mut list = kept("aws_ec2_managed_prefix_list.partners", list);
    list["change"]["after_sensitive"] = json!({"entry": true});
    let block =
        json!({"protocol": "tcp", "from_port": 22, "to_port": 22, "prefix_list_ids": ["pl-1"]});
    let plan = plan(&[list, change("aws_security_group.web", web(&[]), web(&[block]))]);

    let findings = check(&plan, &policy(NO_OPEN_SSH)).await.outcome.findings;

    assert!(findings.len() == 1 && !format!("{findings:?}").contains("77.0"), "{findings:?}");
}

#[tokio::test]
async fn controls_are_judged_as_far_as_a_plan_tells() {
    let database =
        json!({"identifier": "orders", "engine": "postgres", "storage_encrypted": false});
    let plan = plan(&[created("aws_db_instance.orders", database)]);

    let found =
        found(&plan, "controls: [{name: c, match: {all: true}, ids: [RDS.1, RDS.3, RDS.38]}]")
            .await;

    assert_eq!(found[0], "aws_db_instance.orders held: ~ storage_encrypted: false -> true");
    assert!(
        found[1].starts_with("aws_db_instance.orders pending") && found.len() == 2,
        "{found:?}"
    );
}

#[tokio::test]
async fn what_is_outside_the_scopes_is_not_counted_as_checked() {
    let policy = policy(&format!(
        "scopes: [{{account: '999999999999', regions: [us-east-1]}}]\n{NO_OPEN_SSH}"
    ));

    assert_eq!(check(&recorded("update"), &policy).await.outcome.checked, 0);
}

//! Entries for what the code declares.

use super::*;

async fn entry(plan: &Plan, key: &str, name: &str) -> Value {
    let policy: Value = import(plan, Purpose::Policy(None)).await.json().unwrap().parse().unwrap();
    let mut entries = policy[key].as_array().unwrap().iter();
    entries.find(|it| it["name"].as_str().unwrap().starts_with(name)).unwrap().clone()
}

async fn ports(plan: &Plan, group: &str) -> Value {
    let ingress = entry(plan, "security_groups", group).await["ingress"].take();
    ingress
        .as_array()
        .map(|rules| rules.iter().map(|it| it["ports"].clone()).collect::<Value>())
        .into()
}

#[tokio::test]
async fn hand_edits_that_the_state_has_absorbed_are_left_out() {
    let plan = recorded("edited");

    assert_eq!(ports(&plan, "inline").await, json!([22, 22, 443]));
    assert_eq!(ports(&plan, "classic").await, json!([22, 5432]));
    assert_eq!(ports(&plan, "tolerant").await, json!([8080]));
    assert_eq!(
        entry(&plan, "network_acls", "separate").await["ingress"].as_array().unwrap().len(),
        1
    );
    assert_eq!(entry(&plan, "rds", "orders").await["backup_retention_days"], 7);
}

#[tokio::test]
async fn a_dynamic_block_is_imported_only_from_a_plan_that_shows_it() {
    let settled = recorded("update");

    assert_eq!(ports(&settled, "dynamic").await, Value::Null);
    let warnings = import(&settled, Purpose::Policy(None)).await.warnings();
    assert!(
        matches!(&warnings[..], [only] if only.contains("a dynamic block or a hand edit")),
        "{warnings:?}"
    );
    assert_eq!(ports(&recorded("update-open"), "dynamic").await, json!([22, 8443]));
}

#[tokio::test]
async fn a_database_gets_only_the_settings_that_the_code_sets() {
    let orders = entry(&recorded("update"), "rds", "orders").await;

    let keys: Vec<_> = orders.as_object().unwrap().keys().collect();
    assert_eq!(
        keys,
        ["name", "match", "backup_retention_days", "publicly_accessible", "security_groups"]
    );
}

#[tokio::test]
async fn a_variable_that_a_module_passes_on_as_null_sets_nothing() {
    let live = json!({"identifier": "orders", "engine": "mysql", "backup_retention_period": 1, "multi_az": true});
    let mut database = kept("aws_db_instance.this", live);
    database["address"] = "module.db.aws_db_instance.this".into();
    let expressions = json!({"backup_retention_period": {"references": ["var.days"]}, "multi_az": {"references": ["var.spread"]}});
    let module = json!({
        "resources": [{"address": "aws_db_instance.this", "expressions": expressions}],
        "variables": {"days": {"default": null}, "spread": {"default": null}},
    });
    let call = json!({"expressions": {"spread": {"constant_value": true}}, "module": module});
    let document = json!({
        "format_version": "1.2",
        "resource_changes": [database],
        "configuration": {"root_module": {"module_calls": {"db": call}}},
    });

    let orders =
        entry(&Plan::read(document.to_string().as_bytes()).unwrap(), "rds", "orders").await;

    assert_eq!(
        orders,
        json!({"name": "orders", "match": {"ids": ["db:orders"]}, "multi_az": true})
    );
}

#[tokio::test]
async fn what_is_yet_to_be_made_is_matched_by_name() {
    let classic = entry(&recorded("first"), "security_groups", "classic").await;

    assert_eq!(
        classic["match"],
        json!({"name": "classic", "vpc": "main", "regions": ["us-east-1"]})
    );
    assert_eq!(classic["ingress"][1], json!({"protocol": "tcp", "ports": 5432, "group": "inline"}));
}

#[tokio::test]
async fn the_import_of_any_plan_finds_no_drift_in_it() {
    for name in ["first", "first-open", "update", "update-open", "edited", "repaired"] {
        let plan = recorded(name);
        let imported = import(&plan, Purpose::Policy(None)).await.yaml().unwrap();

        let findings = check(&plan, &Policy::parse(&imported).unwrap()).await.outcome.findings;

        assert!(findings.iter().all(|it| !it.status.remains()), "{name}: {findings:#?}");
        assert!(imported.contains("  # aws_security_group.inline\n"), "{imported}");
        assert!(!imported.contains("planned0"), "{imported}");
    }
}

#[tokio::test]
async fn a_rule_for_another_workspaces_group_is_required_beside_that_ones_list() {
    let owner = plan(&[
        kept("aws_security_group.web", web(&[tcp(443, "0.0.0.0/0"), tcp(22, "10.0.0.0/8")])),
        kept("aws_security_group_rule.https", rule("sg-1", tcp(443, "0.0.0.0/0"))),
    ]);
    let guest = plan(&[kept("aws_security_group_rule.ssh", rule("sg-1", tcp(22, "10.0.0.0/8")))]);
    let mut entries = String::from("security_groups:");
    for (name, plan) in [("owner", &owner), ("guest", &guest)] {
        let part = import(plan, Purpose::Part(&name.parse().unwrap())).await.yaml().unwrap();
        assert!(part.contains(&format!("- name: {name}.")) && !part.contains("version"), "{part}");
        entries += part.split_once("security_groups:").unwrap().1;
    }

    let checked = check(&owner, &policy(&entries)).await;

    assert_eq!((checked.outcome.findings, checked.standing), (Vec::new(), 0));
}

/// The one group's entry, and the warnings.
async fn web_and_warnings(plan: &Plan) -> (Value, String) {
    let warnings = import(plan, Purpose::Policy(None)).await.warnings().join("\n");
    (ports(plan, "web").await, warnings)
}

#[tokio::test]
async fn a_constant_block_is_not_taken_for_the_whole_list_beside_a_dynamic_one() {
    let (fixed, looped) = (tcp(443, "10.0.0.0/8"), tcp(80, "10.0.0.0/8"));
    let code = json!({"aws_security_group.web": {"ingress": {"constant_value": [fixed]}}});
    let group = web(&[fixed, looped]);

    let first = plan_with(&[created("aws_security_group.web", group.clone())], code.clone());
    assert_eq!(ports(&first, "web").await, json!([80, 443]));

    let (ports, warnings) =
        web_and_warnings(&plan_with(&[kept("aws_security_group.web", group)], code)).await;
    assert!(ports.is_null() && warnings.contains("a dynamic block or a hand edit"), "{warnings}");
}

#[tokio::test]
async fn a_rule_resource_that_keeps_a_hand_edit_leaves_its_list_unmanaged() {
    let edited = tcp(22, "6.6.6.6/32");
    let code = json!({"aws_security_group_rule.ssh": {"cidr_blocks": {"constant_value": ["10.1.0.0/16"]}}});
    let changes = [
        kept("aws_security_group.web", web(std::slice::from_ref(&edited))),
        kept("aws_security_group_rule.ssh", rule("sg-1", edited)),
    ];

    let (ports, warnings) = web_and_warnings(&plan_with(&changes, code)).await;

    assert!(ports.is_null() && warnings.contains("was edited outside Terraform"), "{warnings}");
}

#[tokio::test]
async fn a_name_with_the_word_planned_is_a_name() {
    let mut group = web(&[]);
    group["name"] = json!("planned-maintenance");

    let entry =
        entry(&plan(&[kept("aws_security_group.web", group)]), "security_groups", "planned").await;

    assert_eq!(entry["name"], "planned-maintenance");
}

//! `import`, and then `plan`.

use std::rc::Rc;

use driftless_engine::Policy;
use driftless_import::{ImportError, Imported, Selection, import};
use driftless_network::PrefixList;
use driftless_rds::{Setting::*, Update, Value, Window};
use driftless_reconcile::{Fault, Intent, Kind, Status};
use driftless_sim::{Cloud, acls::entry, home, statuses};

const AURORA: &str = "aurora-postgresql";

async fn run(cloud: &Rc<Cloud>, selection: Selection) -> Result<Imported, ImportError> {
    let owner = "test".parse().unwrap();
    let result =
        import(cloud.clone(), cloud.session(&home(), Intent::Plan), &selection, Some(&owner)).await;
    assert_eq!(cloud.calls.take_writes(), [""; 0]);
    result
}

/// Without the two lines that the cloud supplies.
fn body(imported: &Imported) -> String {
    imported.yaml().unwrap().replacen("version: 1\nowner: test\n", "", 1)
}

/// Checks that a plan finds nothing, and that enforcing writes nothing.
async fn in_step(cloud: &Rc<Cloud>, selection: Selection, resources: usize) -> Imported {
    let imported = run(cloud, selection).await.unwrap();
    let outcome = cloud.plan(&body(&imported)).await;
    assert_eq!((outcome.findings, outcome.checked), (vec![], resources));
    cloud.assert_settled(&body(&imported).replace("mode: report", "mode: enforce")).await;
    imported
}

#[track_caller]
fn assert_said(imported: &Imported, part: &str) {
    let (yaml, warnings) = (body(imported), imported.warnings());
    assert!(warnings.iter().any(|warning| warning.contains(part)), "{warnings:#?}");
    assert!(yaml.lines().any(|it| it.trim().starts_with('#') && it.contains(part)), "{yaml}");
}

fn ids(ids: &[&str]) -> Selection {
    Selection { ids: ids.iter().map(|&id| id.into()).collect(), ..Selection::default() }
}

fn account() -> Rc<Cloud> {
    let cloud = Cloud::new();
    cloud.acls.add("acl-0", &[], &["100 allow -1 0.0.0.0/0", "egress 100 allow -1 0.0.0.0/0"]);
    cloud.acls.edit("acl-0", |acl| acl.is_default = true);
    let entries = [
        "90 deny 17 53-53 ::/0",
        "100 allow 6 1024-65535 10.0.0.0/16",
        "110 allow 1 3/4 0.0.0.0/0",
        "120 allow 1 -1/-1 0.0.0.0/0",
        "130 allow 58 128/-1 2001:db8::/32",
        "140 allow 47 10.1.0.0/16",
    ];
    cloud.acls.add("acl-1", &[("Name", "App tier"), ("env", "prod"), ("a: b", "#\"\n")], &entries);
    cloud.acls.add_subnet("subnet-1", "one", "acl-1");
    cloud.acls.add_subnet("subnet-2", "two", "acl-0");

    let rules = [
        "tcp 443 443 0.0.0.0/0 a: b, #c {d} [e] &f *g",
        "tcp 80 80 ::/0 null",
        "udp 1000 2000 pl-1",
        "icmp 8 -1 10.0.0.0/8",
        "icmpv6 -1 -1 ::/0",
        "50 -1 -1 sg-2",
        "-1 -1 -1 sg-1",
        "tcp 22 22 999999999999/sg-9",
        "egress -1 -1 -1 0.0.0.0/0",
    ];
    cloud.groups.add("sg-1", "web", &rules);
    cloud.groups.add("sg-2", "default", &[]);
    let list = PrefixList { id: "pl-1".into(), is_ipv6: false, max_entries: Some(2) };
    cloud.groups.prefix_lists.borrow_mut().push(list);

    let orders = cloud.rds.add("db:orders", "postgres");
    orders
        .edit(|database| database.tags = [("env".into(), "dev".into())].into())
        .with(LogExports, Value::names(["postgresql", "upgrade"]))
        .with(MonitoringInterval, Value::Number(60))
        .with(MonitoringRole, Value::Text("arn:aws:iam::123456789012:role/monitor".into()));
    cloud.rds.add("cluster:orders", AURORA);
    let window = Value::Window(Window::weekly("sun:05:00-sun:06:00").unwrap());
    cloud.rds.add("db:writer", AURORA).member_of("orders").with(MaintenanceWindow, window);
    cloud.rds.add("cluster:triple", "postgres");
    cloud.rds.add("db:triple-1", "postgres").member_of("triple");
    cloud
}

#[tokio::test(start_paused = true)]
async fn every_kind_of_rule_and_setting_imports_to_a_policy_with_no_finding() {
    let imported = in_step(&account(), Selection::default(), 9).await;
    assert_eq!(imported.warnings(), [""; 0]);
    insta::assert_snapshot!("account", imported.yaml().unwrap());
}

#[tokio::test(start_paused = true)]
async fn the_json_is_the_same_policy() {
    let imported = run(&account(), Selection::default()).await.unwrap();
    let read = |text: String| Policy::parse(&text).unwrap().digest().to_owned();
    assert_eq!(read(imported.json().unwrap()), read(imported.yaml().unwrap()));
}

#[tokio::test(start_paused = true)]
async fn selectors_combine_as_in_a_match() {
    let (cloud, all) = (account(), Selection::default);
    let tags =
        |tags: &[&str]| Selection { tags: tags.iter().flat_map(|t| t.parse()).collect(), ..all() };
    in_step(&cloud, tags(&["env"]), 2).await;
    in_step(&cloud, tags(&["env=prod"]), 1).await;
    in_step(&cloud, tags(&["env=prod", "env=dev"]), 2).await;
    in_step(&cloud, tags(&["env", "a: b"]), 1).await;
    in_step(&cloud, Selection { names: vec!["w*".into()], ..all() }, 2).await;
    in_step(&cloud, Selection { kinds: vec![Kind::Rds], ..tags(&["env"]) }, 1).await;
    assert_eq!(in_step(&cloud, ids(&["sg-1", "orders"]), 3).await.warnings(), [""; 0]);
    assert_said(
        &in_step(&cloud, ids(&["sg-1", "sg-7"]), 1).await,
        "nothing was imported for `sg-7`",
    );
}

#[tokio::test(start_paused = true)]
async fn a_member_or_a_cluster_alone_has_no_say_about_the_other() {
    for id in ["db:writer", "cluster:orders"] {
        in_step(&account(), ids(&[id]), 1).await;
    }
}

#[tokio::test(start_paused = true)]
async fn namesakes_get_names_of_their_own() {
    let cloud = Cloud::new();
    for (id, vpc) in [("acl-1", "vpc-1"), ("acl-2", "vpc-1"), ("acl-3", "vpc-2")] {
        cloud.acls.add(id, &[("Name", "app")], &[]);
        cloud.acls.edit(id, |acl| acl.vpc = Some(vpc.into()));
    }
    let yaml = body(&in_step(&cloud, Selection::default(), 3).await);
    let names: Vec<_> = yaml.lines().filter_map(|line| line.strip_prefix("  - name: ")).collect();
    assert_eq!(names, ["app.acl-1", "app.acl-2", "app.vpc-2"]);
}

#[tokio::test(start_paused = true)]
async fn other_owners_are_flagged_and_their_text_stays_in_the_comment() {
    let cloud = Cloud::new();
    let tags = [("aws:cloudformation:stack-name", "net\nmode: enforce"), ("FMManaged", "true")];
    cloud.acls.add("acl-1", &tags, &[]);
    cloud.groups.add("sg-1", "nodes", &["tcp 80 80 sg-2 elbv2.k8s.aws/targetGroupBinding=shared"]);
    cloud.rds.add("cluster:docs", "docdb");
    cloud.rds.add("cluster:graph", "neptune");
    let imported = in_step(&cloud, Selection::default(), 2).await;
    for part in ["CloudFormation", "Firewall Manager", "ignore_descriptions", "docdb", "neptune"] {
        assert_said(&imported, part);
    }
    assert!(!body(&imported).contains("\nmode: enforce"));
}

#[tokio::test(start_paused = true)]
async fn quotas_are_raised_to_what_the_live_lists_need() {
    let cloud = account();
    (1..=25).for_each(|n| cloud.acls.put("acl-0", entry(&format!("{n} deny -1 10.{n}.0.0/16"))));
    cloud.groups.prefix_lists.borrow_mut()[0].max_entries = Some(70);
    let yaml = body(&in_step(&cloud, Selection::default(), 9).await);
    assert!(yaml.contains("limits: {acl_quota: 26, group_quota: 75}"), "{yaml}");
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_expressed_is_said_and_left_unmanaged() {
    let cloud = Cloud::new();
    cloud.acls.add("acl-1", &[], &["100 allow -1 0.0.0.0/0", "110 allow 6 0.0.0.0/0"]);
    cloud.groups.add(
        "sg-1",
        "web",
        &["tcp 1 1 ::/0 padded ", "tcp 2 2 ::/0 it's", "egress quic -1 -1 ::/0"],
    );
    let imported = in_step(&cloud, Selection::default(), 2).await;
    for part in ["entry 110 has no valid ports", "`padded `", "`it's`", "`egress` cannot be"] {
        assert_said(&imported, part);
    }
}

#[tokio::test(start_paused = true)]
async fn a_queued_change_is_imported_as_it_will_be() {
    let cloud = Cloud::new();
    cloud.rds.add("db:orders", "postgres").queued(MultiAz, Update::Set(Value::Flag(true)));
    let imported = run(&cloud, Selection::default()).await.unwrap();
    assert_said(&imported, "`plan` will report this as pending");
    assert_eq!(statuses(&cloud.plan(&body(&imported)).await), [("db:orders", Status::Pending)]);
}

#[tokio::test(start_paused = true)]
async fn any_failed_read_is_an_error() {
    for action in [
        "DescribeNetworkAcls",
        "DescribeSecurityGroups",
        "DescribeSecurityGroupRules",
        "DescribeManagedPrefixLists",
        "DescribeDBClusters",
        "DescribeDBInstances",
    ] {
        let cloud = account();
        cloud.calls.fail(action, Fault::Unreachable, 100);
        let result = run(&cloud, Selection::default()).await;
        assert!(matches!(result, Err(ImportError::Unread { .. })), "{action}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_id_that_is_no_id_or_matches_nothing_is_an_error() {
    assert!(matches!(run(&account(), ids(&["web*"])).await, Err(ImportError::Id(_))));
    let nothing = run(&account(), ids(&["sg-7"])).await;
    assert!(matches!(nothing, Err(ImportError::NothingMatches { .. })));
}

#[tokio::test(start_paused = true)]
async fn an_account_whose_policy_passes_a_mebibyte_is_imported() {
    let (cloud, description) = (Cloud::new(), "x".repeat(250));
    let rules: Vec<_> = (1..=60).map(|n| format!("tcp {n} {n} 10.0.0.0/8 {description}")).collect();
    let rules: Vec<_> = rules.iter().map(String::as_str).collect();
    for id in (0..58).map(|n| format!("sg-{n}")) {
        cloud.groups.add(&id, &id, &rules);
    }
    let yaml = run(&cloud, Selection::default()).await.unwrap().yaml().unwrap();
    assert!(yaml.len() > 1 << 20);
    assert_eq!(yaml.matches(&description).count(), 58 * 60);
}

#[tokio::test(start_paused = true)]
async fn icmp_from_every_ipv6_address_round_trips_and_another_accounts_group_is_left_out() {
    let cloud = Cloud::new();
    cloud.groups.add("sg-1", "web", &["icmp -1 -1 ::/0"]);
    cloud.groups.add("sg-2", "theirs", &[]);
    cloud.groups.edit("sg-2", |group| group.account = Some("999999999999".into()));
    let imported = in_step(&cloud, Selection::default(), 1).await;
    assert!(imported.warnings().is_empty(), "{:?}", imported.warnings());
    assert!(body(&imported).contains("protocol: icmp") && !body(&imported).contains("sg-2"));
}

#[tokio::test(start_paused = true)]
async fn only_the_parameters_that_someone_has_set_are_imported() {
    let cloud = Cloud::new();
    cloud.rds.add("db:orders", "postgres").using("own");
    cloud.rds.set_parameter("own", "work_mem", "8192");

    let imported = in_step(&cloud, Selection::default(), 1).await;

    let policy: serde_json::Value = imported.json().unwrap().parse().unwrap();
    assert_eq!(policy["rds"][0]["parameters"], serde_json::json!({"work_mem": "8192"}));
}

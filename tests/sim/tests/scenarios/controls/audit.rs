//! What an audit says, and in each of its formats.

use driftless_reconcile::Fault;
use driftless_report::{Exit, Page};

use super::{estate::*, *};
use crate::review::snapshots::take;

const HOSTILE: &str = "=1+1\"><script>alert(1)</script>\u{1b}[2J\u{202e}";

async fn of_a_hostile_name() -> Evidence {
    let cloud = Cloud::new();
    cloud.acls.add("acl-1", &[("Name", HOSTILE)], &["100 allow 6 22-22 0.0.0.0/0"]);
    audit(&cloud, &policy("ids: EC2.21")).await
}

#[tokio::test(start_paused = true)]
async fn each_entry_is_judged_alone_though_a_plan_has_one_answer_for_all() {
    let cloud = Cloud::new();
    cloud.groups.add("sg-1", "web", &["tcp 22 22 0.0.0.0/0"]);
    cloud.rds.add("db:pg", "postgres");
    let own = "security_groups: [{name: shut, match: {all: true}, ingress: []}]
rds: [{name: kept, match: {all: true}, deletion_protection: true}]";

    let evidence = audit(&cloud, &(policy("ids: [EC2.13, EC2.14, RDS.7, RDS.8]") + own)).await;

    let expected = [
        "EC2.13 sg-1 fail",
        "EC2.14 sg-1 pass",
        "RDS.7 - not_applicable",
        "RDS.8 db:pg fail",
        "kept db:pg fail",
        "shut sg-1 fail",
    ];
    assert_eq!(
        (results(&evidence), evidence.exit()),
        (expected.map(Into::into).into(), Exit::DriftRemains)
    );
}

#[tokio::test(start_paused = true)]
async fn an_exception_is_listed_with_its_reason_and_a_snooze_excuses_nothing() {
    let cloud = Cloud::new();
    cloud.groups.add("sg-1", "bastion", &["tcp 22 22 0.0.0.0/0"]);
    let ssh = policy("ids: EC2.13");
    let exceptions = "exceptions: [{controls: EC2.13, match: {name: bastion}, reason: SEC-1}]";

    let evidence = audit(&cloud, &(ssh.clone() + exceptions)).await;
    assert_eq!(
        (results(&evidence), evidence.exit()),
        (vec!["EC2.13 sg-1 excepted".into()], Exit::Done)
    );
    assert_eq!(evidence.results[0].reason.as_deref(), Some("excepted: SEC-1"));

    let snooze = (driftless_reconcile::SNOOZE_TAG.into(), "2026-01-01T01:00:00Z".into());
    cloud.groups.edit("sg-1", |group| group.tags.extend([snooze]));
    assert_eq!(results(&audit(&cloud, &ssh).await), ["EC2.13 sg-1 fail"]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_says_what_is_wrong_and_what_would_mend_it() {
    let cloud = estate(false);
    cloud.groups.add("sg-2", "app", &["tcp 21 22 0.0.0.0/0"]);
    let text = "controls: [{name: a, match: {name: [app, pg]}, ids: [EC2.13, RDS.3, RDS.8]}]";

    let rows = audit(&cloud, text).await.results;

    let words = rows.iter().map(|it| [&it.reason, &it.remedy].into_iter().flatten().join(" | "));
    assert_eq!(
        words.collect_vec(),
        [
            "ingress has tcp 21-22 0.0.0.0/0 | in enforce mode, Driftless will add tcp 21 0.0.0.0/0; remove tcp 21-22 0.0.0.0/0",
            "storage_encrypted is false | storage_encrypted is only checked; restore a copy of a snapshot into a new database",
            "deletion_protection is false | in enforce mode, Driftless will set deletion_protection to true",
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_read_that_fails_is_unknown_and_an_error() {
    for (call, control, expected) in [
        ("DescribeSecurityGroupRules", "EC2.13", "EC2.13 - unknown"),
        ("DescribeDBParameters", "RDS.38", "RDS.38 db:pg unknown"),
        ("DescribeDBSnapshotAttributes", "RDS.1", "RDS.1 snapshot:my unknown"),
    ] {
        let cloud = estate(false);
        cloud.calls.fail(call, Fault::Denied, 99);

        let evidence = audit(&cloud, &policy(&format!("ids: {control}"))).await;

        assert!(results(&evidence).contains(&expected.into()), "{evidence:#?}");
        assert!(evidence.results.iter().all(|it| it.result != Compliance::Pass));
        assert_eq!(evidence.exit(), Exit::Error);
    }
}

#[tokio::test(start_paused = true)]
async fn names_that_are_in_step_pass_as_a_whole() {
    let cloud = Cloud::new();
    cloud.route53.add_zone("Z1", "corp.example", Some("vpc-1"));
    cloud.instances.launch("i-1", "10.0.1.5", &[("Name", "api")]);
    let hosts =
        "dns: [{name: hosts, match: {all: true}, zone: corp.example, record: '{tag:Name}'}]";
    assert_eq!(results(&audit(&cloud, hosts).await), ["hosts i-1 fail"]);

    cloud.converge(hosts).await;

    assert_eq!(results(&audit(&cloud, hosts).await), ["hosts - pass"]);
}

#[tokio::test(start_paused = true)]
async fn an_audit_of_a_snapshot_is_the_live_audit() {
    let (cloud, text, home) = (estate(false), policy("standard: fsbp"), home());
    let (snapshot, _) = take(&cloud, crate::bigip::any_port(), &text).await;
    let engine = snapshot.engine(Cloud::policy(&text));

    let audits = engine.audit(cloud.session(&home, Intent::Plan)).await;

    let offline = Evidence::new(engine.policy(), &home, cloud.clock.now(), audits);
    assert_eq!(results(&offline), results(&audit(&cloud, &text).await));
}

#[tokio::test(start_paused = true)]
async fn a_name_stays_text_in_every_format() {
    let evidence = of_a_hostile_name().await;
    let (sheet, page) =
        (String::from_utf8(evidence.csv().unwrap()).unwrap(), evidence.html().unwrap());

    assert!(sheet.starts_with("\u{feff}control,") && sheet.contains(r#","'=1+1"">"#), "{sheet}");
    assert!(page.contains("&lt;script&gt;") && page.matches("<script>").count() == 1);
    for text in [sheet, page, evidence.markdown(), evidence.asff().to_string()] {
        assert!(!text.contains(['\u{1b}', '\u{202e}']), "{text}");
    }
    assert_eq!(evidence.keys()["results"][0]["name"], HOSTILE);
}

#[tokio::test(start_paused = true)]
async fn a_finding_keeps_its_id_when_it_comes_to_pass() {
    let (cloud, text) = (estate(false), policy("ids: RDS.1"));
    let finding = async || audit(&cloud, &text).await.asff()["Findings"][1].take();

    let failed = finding().await;
    cloud.converge(&text).await;
    let passed = finding().await;

    assert_eq!(failed["Id"], passed["Id"]);
    assert_eq!([&failed, &passed].map(|it| &it["Compliance"]["Status"]), ["FAILED", "PASSED"]);
    assert_eq!(passed["Resources"][0]["Id"], "arn:aws:rds:us-east-1:123456789012:snapshot:my");
}

#[tokio::test(start_paused = true)]
async fn an_exception_does_not_hide_a_failed_read() {
    let cloud = Cloud::new();
    cloud.rds.add("db:pg", "postgres").using("own");
    cloud.calls.fail("DescribeDBParameters", Fault::Denied, 9);
    let exceptions = "exceptions: [{controls: RDS.38, match: {all: true}, reason: SEC-1}]";

    let evidence = audit(&cloud, &(policy("ids: RDS.38") + exceptions)).await;

    assert_eq!(
        (results(&evidence), evidence.exit()),
        (vec!["RDS.38 db:pg unknown".into()], Exit::Error)
    );
}

#[tokio::test(start_paused = true)]
async fn an_entry_that_selects_nothing_at_all_gets_a_warning() {
    let cloud = Cloud::new();
    cloud.groups.add("sg-1", "web", &["tcp 22 22 0.0.0.0/0"]);
    let text = policy("ids: [EC2.13, RDS.2]");

    assert_eq!(audit(&cloud, &text).await.warnings, [""; 0]);
    let mistyped = audit(&cloud, &text.replace("all: true", "name: wbe")).await;
    assert_eq!(mistyped.warnings, ["the entry `base` matches nothing"]);
}

#[tokio::test(start_paused = true)]
async fn a_control_that_one_entry_reports_and_another_enforces_counts_once_and_ends_with_its_repair()
 {
    let cloud = Cloud::new();
    cloud.groups.add("sg-1", "web", &["tcp 22 22 0.0.0.0/0"]);
    let text = "controls: [{name: base, mode: report, match: {all: true}, ids: EC2.13},
        {name: repairs, match: {all: true}, ids: EC2.13}]";

    assert_eq!(results(&audit(&cloud, text).await), ["EC2.13 sg-1 fail"]);
    assert_eq!(statuses(&cloud.converge(text).await), [("sg-1", Repaired)]);
}

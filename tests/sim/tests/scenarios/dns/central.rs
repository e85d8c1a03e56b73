//! A zone in another account than its instances.

use driftless_engine::Undo;
use driftless_reconcile::{Fault, Intent, Status::*};
use driftless_sim::{home, route53::record, statuses};

use super::*;

const CENTRAL: &str = "999999999999";

/// The instance's own account has a zone of the same name, `Z1`.
fn with_central_zone() -> Rc<Cloud> {
    let cloud = cloud_with_web();
    for (id, name) in [("ZC", "corp.example"), ("ZREV", "10.in-addr.arpa")] {
        cloud.route53.add_zone(id, name, Some("vpc-9"));
        cloud.route53.give_zone_to(id, CENTRAL);
    }
    cloud
}

/// Without `dns_records`, whose first scope lists every zone whole.
fn central(extra: &str) -> String {
    hosts(&format!("zone_account: {CENTRAL}, {extra}"))
}

#[tokio::test(start_paused = true)]
async fn names_and_pointers_come_and_go_in_the_other_account_by_event_or_by_sweep() {
    for by_event in [true, false] {
        let (cloud, policy) = (with_central_zone(), central("ptr: true"));
        let run = async || match by_event {
            true => settle(&cloud, &policy, "i-1").await,
            false => cloud.converge(&policy).await,
        };
        let counts = || ["Z1", "ZC", "ZREV"].map(|zone| cloud.route53.answers(zone).len());

        run().await;
        assert_eq!(counts(), [0, 1, 1]);
        cloud.instances.terminate("i-1");
        run().await;
        assert_eq!(counts(), [0, 0, 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn naming_the_instances_own_account_changes_nothing() {
    let cloud = with_central_zone();
    cloud.converge(&hosts("zone_account: 123456789012")).await;
    assert_eq!(cloud.route53.answers("Z1"), [WEB]);
}

#[tokio::test(start_paused = true)]
async fn accounts_limits_an_entry_and_an_empty_list_removes_its_records() {
    let cloud = with_central_zone();
    for (accounts, expected) in [("[999999999999]", 0), ("[123456789012]", 1), ("[]", 0)] {
        cloud.converge(&central(&format!("accounts: {accounts}"))).await;
        assert_eq!(cloud.route53.answers("ZC").len(), expected, "{accounts}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_sweep_reads_only_its_own_share_of_a_large_zone_and_still_finds_an_orphan() {
    let (cloud, policy) = (with_central_zone(), central(""));
    (0..3000).for_each(|n| {
        cloud.route53.put("ZC", record(&format!("r{n}.corp.example"), "A", 60, &["10.9.9.9"]))
    });
    cloud.converge(&policy).await;
    cloud.calls.take();

    cloud.sweep(&policy).await;
    // One for each of the three zones, and one for the name.
    assert_eq!(
        cloud.calls.take().iter().filter(|call| **call == "ListResourceRecordSets").count(),
        4
    );

    cloud.instances.forget("i-1");
    tokio::time::advance(std::time::Duration::from_hours(1)).await;
    cloud.converge(&policy).await;
    assert_eq!(cloud.route53.answers("ZC").len(), 3000);
}

#[tokio::test(start_paused = true)]
async fn an_account_that_cannot_be_read_keeps_its_records_and_is_tried_again() {
    let (cloud, policy) = (with_central_zone(), central(""));
    cloud.converge(&policy).await;
    cloud.instances.terminate("i-1");
    cloud.calls.allow("ListHostedZones", 1).fail("ListHostedZones", Fault::Unreachable, 1);

    let outcome = event(&cloud, &policy, "i-1", Hint::changed()).await;

    assert_eq!(statuses(&outcome), [(CENTRAL, Failed)]);
    assert!(outcome.unread.unwrap().fault.is_temporary());
    assert_eq!(cloud.route53.answers("ZC"), [WEB]);
}

#[tokio::test(start_paused = true)]
async fn fixed_records_do_not_wait_for_an_unreadable_first_scope() {
    let fixed = format!(
        "dns_records: [{{name: mail, zone: corp.example, zone_account: {CENTRAL}, record: mail, \
         type: A, ttl: 60, values: [10.0.9.9]}}]\n"
    );
    // The first pass fails at one action. The second lists the scope's own zones again.
    for (action, times) in [("DescribeInstances", 1), ("ListHostedZones", 2)] {
        let cloud = with_central_zone();
        cloud.converge(&central("")).await;
        let policy = central("") + &fixed;
        cloud.calls.fail(action, Fault::Denied, times);

        let outcome = cloud.sweep(&policy).await;

        assert!(outcome.unread.is_some());
        assert!(statuses(&outcome).contains(&("123456789012/us-east-1", Failed)));
        assert_eq!(cloud.route53.answers("ZC"), ["mail.corp.example A 10.0.9.9 (ttl 60)", WEB]);
        cloud.assert_settled(&policy).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_repair_in_the_other_account_can_be_undone() {
    let (cloud, policy, home) = (with_central_zone(), central(""), home());
    cloud.share_ledger();
    cloud.converge(&policy).await;
    cloud.route53.put("ZC", record("web.corp.example", "A", 60, &["10.9.9.9"]));
    let id = cloud.converge(&policy).await.findings.remove(0).repair_id.unwrap();

    let (session, snooze_for) =
        (cloud.session(&home, Intent::Apply), std::time::Duration::from_hours(1));
    let undo = Undo {
        port: cloud.clone(),
        table: cloud.clone(),
        session,
        snooze_for,
        operator: None,
        sites: None,
    };
    undo.run(&id).await.unwrap();

    assert_eq!(cloud.route53.answers("ZC"), ["web.corp.example A 10.9.9.9 (ttl 60)"]);
}

#[test]
fn an_account_outside_the_scopes_is_invalid() {
    let head = "version: 1\nowner: t\nscopes: [{account: 123456789012, regions: us-east-1}]\n";
    let parse = |id| driftless_engine::Policy::parse(&(head.to_owned() + &central(id)));

    assert!(parse("accounts: [123456789012]").is_ok());
    let problems = parse("accounts: [123456789021]").unwrap_err().lines();
    assert!(problems[0].contains("123456789021, which is not in `scopes`"));
}

//! An entry of `controls` is an entry like any other.

use driftless_engine::Policy;

use super::{estate::*, *};

const OPEN: [&str; 2] = ["tcp 22 22 0.0.0.0/0", "tcp 3389 3389 0.0.0.0/0"];

fn two_open_groups() -> Rc<Cloud> {
    let cloud = Cloud::new();
    cloud.share_ledger();
    cloud.groups.add("sg-1", "web", &OPEN);
    cloud.groups.add("sg-2", "bastion", &OPEN);
    cloud
}

#[tokio::test(start_paused = true)]
async fn an_exception_names_a_control_an_entry_or_both() {
    for (names, left) in [
        ("controls: ec2.13", &OPEN[..1]),
        ("entries: base/EC2.13", &OPEN[..1]),
        ("entries: base, controls: EC2.14", &OPEN[1..]),
        ("entries: base", &OPEN),
    ] {
        let cloud = two_open_groups();
        let exceptions =
            format!("exceptions: [{{{names}, match: {{name: bastion}}, reason: SEC-1}}]");

        let outcome = cloud.converge(&(policy("ids: [EC2.13, EC2.14]") + &exceptions)).await;

        assert_eq!((group_rules(&cloud, "sg-1").len(), &outcome.warnings), (0, &[].into()));
        assert_eq!(group_rules(&cloud, "sg-2"), left, "{names}");
        assert_says(&outcome, "excepted: SEC-1");
    }
}

#[tokio::test(start_paused = true)]
async fn mode_exclude_and_skip_narrow_what_is_written() {
    let cloud = two_open_groups();
    assert_eq!(
        statuses(&cloud.sweep(&policy("ids: EC2.13, mode: report")).await),
        [("sg-1", Drifted), ("sg-2", Drifted)]
    );

    cloud.converge(&policy("ids: [EC2.13, EC2.14], skip: EC2.14, exclude: {name: BASTION}")).await;

    assert_eq!(group_rules(&cloud, "sg-1"), OPEN[1..]);
    assert_eq!(group_rules(&cloud, "sg-2"), OPEN);
}

#[tokio::test(start_paused = true)]
async fn a_pause_of_the_entry_holds_each_of_its_controls() {
    let cloud = two_open_groups();
    crate::review::pauses::pause(&cloud, None, Some("base"), None).await;

    assert_eq!(
        statuses(&cloud.sweep(&policy("ids: EC2.13")).await),
        [("sg-1", Held), ("sg-2", Held)]
    );
}

#[tokio::test(start_paused = true)]
async fn only_an_entry_none_of_whose_controls_matches_is_warned_of() {
    let cloud = two_open_groups();
    assert_eq!(cloud.plan(&policy("standard: fsbp")).await.warnings, [].into());

    let idle = cloud.plan("controls: [{name: base, match: {name: nope}, standard: fsbp}]").await;
    assert_eq!(idle.warnings, ["controls entry `base` matches nothing".into()].into());
}

#[tokio::test(start_paused = true)]
async fn cis_holds_the_default_acl_to_the_rule_and_security_hub_does_not() {
    for (standard, expected) in [("cis-5.0", "fail"), ("fsbp", "not_applicable")] {
        let evidence = audit(&estate(false), &policy(&format!("standard: {standard}"))).await;
        assert!(results(&evidence).contains(&format!("EC2.21 acl-0 {expected}")));
    }
}

#[test]
fn each_mistake_is_named_with_a_way_out() {
    let ssh = policy("ids: EC2.13");
    for (text, expected) in [
        (policy("ids: [S3.1]"), "`S3.1` is not a control"),
        (policy("standard: cis"), "did you mean `cis-5.0`?"),
        (policy("mode: report"), "add `standard` or `ids`"),
        (policy("ids: EC2.13, keep_open_to: 0.0.0.0/1"), "too wide"),
        (policy("ids: RDS.6, monitoring_role: monitor"), "role/NAME"),
        (
            ssh.clone() + "exceptions: [{controls: EC2.14, match: {all: true}, reason: r}]",
            "no entry of `controls` has",
        ),
        (
            ssh + "security_groups: [{name: base/EC2.13, match: {all: true}, egress: []}]",
            "rename the other",
        ),
    ] {
        let lines = Policy::parse(&format!("version: 1\nowner: test\n{text}")).unwrap_err().lines();
        assert!(matches!(&lines[..], [only] if only.contains(expected)), "{lines:?}");
    }
}

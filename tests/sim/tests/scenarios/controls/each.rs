//! Every control: passing, failing, not applicable, repaired and undone.

use driftless_controls::{CONTROLS, Control};

use super::{estate::*, *};
use crate::undo::undo;

/// For each control, a resource that it is about and, where there can be one, a resource of the
/// same type that it is not about.
const CASES: &str = "
    EC2.2 sg-0 sg-1; EC2.13 sg-1; EC2.14 sg-1; EC2.16 acl-1 acl-0; EC2.18 sg-1; EC2.19 sg-1;
    EC2.21 acl-1 acl-0; EC2.22 sg-1 sg-0; EC2.41 acl-1; EC2.43 sg-1; EC2.53 sg-1; EC2.54 sg-1;
    CIS.5.1.2 sg-1; RDS.1 snapshot:my; RDS.2 db:amy-1; RDS.3 db:pg; RDS.4 cluster-snapshot:amy;
    RDS.5 db:pg db:amy-1; RDS.6 db:pg; RDS.7 cluster:amy; RDS.8 db:pg db:ibm; RDS.9 db:my db:ibm;
    RDS.10 db:my db:ms; RDS.11 db:pg db:copy; RDS.12 cluster:apg; RDS.13 db:amy-1 cluster:amy;
    RDS.14 cluster:amy cluster:apg; RDS.15 cluster:apg; RDS.16 cluster:amy cluster:mpg;
    RDS.17 db:pg db:amy-1; RDS.23 db:ms db:amy-1; RDS.24 cluster:amy cluster:docs;
    RDS.25 db:pg db:amy-1; RDS.27 cluster:mpg; RDS.28 cluster:amy; RDS.29 cluster-snapshot:amy;
    RDS.30 db:amy-1; RDS.32 snapshot:my; RDS.34 cluster:amy cluster:apg;
    RDS.35 cluster:mmy cluster:amy; RDS.36 db:pg db:my; RDS.37 cluster:apg cluster:amy;
    RDS.38 db:pg db:ms; RDS.39 db:my db:maria; RDS.40 db:ms db:my; RDS.41 db:ms db:pg;
    RDS.42 db:maria db:my; RDS.44 db:maria db:old-maria; RDS.45 cluster:amy cluster:apg;
    RDS.47 cluster:mpg cluster:mmy; RDS.48 cluster:mmy cluster:mpg; RDS.50 cluster:amy";

fn case(control: &Control) -> (&'static str, Option<&'static str>) {
    let mut cases = CASES.split(';').map(str::split_whitespace);
    let found = cases.find_map(|mut words| (words.next() == Some(control.id)).then_some(words));
    let mut words = found.unwrap_or_else(|| panic!("{} has no case", control.id));
    (words.next().unwrap(), words.next())
}

fn only(control: &Control) -> String {
    let consent = "allow_disruption: true, apply_immediately: true";
    policy(&format!("ids: [{}], {consent}, monitoring_role: '{ROLE}'", control.id))
}

async fn result(cloud: &Rc<Cloud>, control: &Control, resource: &str) -> Option<Compliance> {
    let mut rows = audit(cloud, &only(control)).await.results.into_iter();
    rows.find(|row| row.resource.as_deref() == Some(resource)).map(|row| row.result)
}

#[tokio::test(start_paused = true)]
async fn each_control_passes_fails_and_passes_over_what_it_is_not_about() {
    let (good, bad) = (estate(true), estate(false));
    for control in CONTROLS.iter().filter(|it| it.is_judged()) {
        let ((subject, other), id) = (case(control), control.id);
        assert_eq!(result(&good, control, subject).await, Some(Compliance::Pass), "{id}");
        assert_eq!(result(&bad, control, subject).await, Some(Compliance::Fail), "{id}");
        for other in other.into_iter() {
            assert_eq!(result(&bad, control, other).await, Some(Compliance::NotApplicable), "{id}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_repair_converges_and_its_undo_brings_the_failure_back() {
    for control in CONTROLS.iter().filter(|it| it.is_repaired()) {
        let (cloud, (subject, _), id) = (estate(false), case(control), control.id);

        let outcome = cloud.converge(&only(control)).await;

        assert_eq!(result(&cloud, control, subject).await, Some(Compliance::Pass), "{outcome:#?}");
        let history = cloud.ledger().history(None).await.unwrap();
        let repair = history.iter().find(|it| it.resource == subject).expect(id);
        assert_eq!(repair.entries, [format!("base/{id}")]);
        let undone = undo(&cloud, &repair.id).await;
        cloud.rds.open_window();
        assert_eq!(result(&cloud, control, subject).await, Some(Compliance::Fail), "{undone:#?}");
        cloud.assert_settled(&only(control)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_control_that_is_only_checked_is_held_and_writes_nothing() {
    let cloud = estate(false);
    for control in CONTROLS.iter().filter(|it| it.is_judged() && !it.is_repaired()) {
        let outcome = cloud.sweep(&only(control)).await;

        assert!(statuses(&outcome).contains(&(case(control).0, Held)), "{outcome:#?}");
        assert_eq!(cloud.calls.take_writes(), [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_control_that_is_not_judged_is_unknown_and_so_is_an_engine_that_is_not() {
    let cloud = estate(true);
    for control in CONTROLS.iter().filter(|it| !it.is_judged()) {
        assert_eq!(
            results(&audit(&cloud, &only(control)).await),
            [format!("{} - unknown", control.id)]
        );
    }
    let protected = Control::find("RDS.7").unwrap();
    assert_eq!(result(&cloud, protected, "cluster:docs").await, Some(Compliance::Unknown));
}

#[tokio::test(start_paused = true)]
async fn all_controls_together_converge_and_leave_only_what_cannot_be_repaired() {
    let (cloud, ids) = (estate(false), CONTROLS.iter().map(|it| it.id).join(", "));
    let keys = format!("ids: [{ids}], allow_disruption: true, monitoring_role: '{ROLE}'");

    let outcome = cloud.converge(&policy(&keys)).await;
    cloud.rds.open_window();

    assert!(outcome.findings.iter().all(|it| it.status != Failed), "{outcome:#?}");
    let evidence = audit(&cloud, &policy(&keys)).await;
    let failing = evidence.results.iter().filter(|it| it.result == Compliance::Fail);
    let repairable = failing.filter(|it| Control::find(&it.control).unwrap().is_repaired());
    assert_eq!(repairable.map(|it| (&it.control, &it.resource, &it.remedy)).collect_vec(), []);
}

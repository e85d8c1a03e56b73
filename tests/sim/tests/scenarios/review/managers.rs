//! Resources that another tool looks after.

use super::*;

const ALL_CLOSED: &str = "security_groups: [{name: closed, match: {all: true}, ingress: []}]";

fn managed() -> Rc<Cloud> {
    let cloud = estate();
    cloud.groups.add("sg-3", "eks-cluster-sg-prod-1", &[OPEN_SSH]);
    cloud.groups.add("sg-4", "terraform-2026", &[OPEN_SSH]);
    cloud
}

#[tokio::test(start_paused = true)]
async fn a_plan_says_whose_resource_it_would_write_to_in_every_format() {
    let plan = report(managed().plan(ALL_CLOSED).await);

    let json: serde_json::Value = plan.json().to_string().parse().unwrap();
    let owners = json["findings"].as_array().unwrap().iter().map(|it| it["managed_by"].as_str());
    assert_eq!(owners.collect_vec(), [None, None, Some("eks"), Some("terraform")]);
    for shown in [text(&plan), plan.markdown()] {
        assert_eq!(shown.matches("managed by: ").count(), 2, "{shown}");
        assert!(shown.contains("Terraform, which may put the change back at its next apply"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_selector_can_pick_or_spare_what_a_tool_manages() {
    let cloud = managed();
    let with = |selector| ALL_CLOSED.replace("match: {all: true}", selector);

    let picked = cloud.plan(&with("match: {managed_by: terraform}")).await;
    let rest =
        cloud.converge(&with("match: {all: true}, exclude: {managed_by: [eks, terraform]}")).await;

    assert_eq!(statuses(&picked), [("sg-4", Drifted)]);
    assert_eq!(statuses(&rest), [("sg-1", Repaired), ("sg-2", Repaired)]);
}

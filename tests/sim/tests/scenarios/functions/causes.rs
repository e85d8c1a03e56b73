//! Who caused an event, and when.

use driftless_reconcile::{Cause, FollowUp};
use serde_json::{Value, json};

use super::{
    rig::{Rig, event, record},
    stack::{ACL, ACTOR, edit},
};

async fn cause(body: Value, resource: &str, delivery: u32) -> Cause {
    let rig = Rig::new();
    rig.invoke(&rig, vec![record(0, &body, delivery)]).await;
    rig.runs.take()[0].1.cause_of(resource).clone()
}

#[tokio::test(start_paused = true)]
async fn a_cause_survives_redelivery_and_widening() {
    let expected = Cause { actor: Some(ACTOR.into()), at: "2025-12-31T23:59:30Z".parse().ok() };
    let mut widened = edit();
    widened["detail"]["requestParameters"] = Value::Null;
    for (body, delivery) in [(edit(), 1), (edit(), 4), (widened, 1)] {
        assert_eq!(cause(body, ACL, delivery).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_actor_falls_back_and_is_short_and_plain() {
    let long = format!("{}...", "a".repeat(220));
    for (identity, agent, expected) in [
        (
            json!({"invokedBy": "cloudformation.amazonaws.com"}),
            "",
            Some("cloudformation.amazonaws.com (via CloudFormation)"),
        ),
        (json!({"principalId": "AIDA1"}), "Mozilla/5.0", Some("AIDA1 (via the console)")),
        (
            json!({"principalId": "AROA1"}),
            "APN/1.0 HashiCorp/1.0 Terraform/1.5.5 crossplane-provider-aws-upbound/v1.9.0",
            Some("AROA1 (via Crossplane)"),
        ),
        (
            json!({"principalId": "AROA2"}),
            "aws-sdk-go-v2/1.32.6 api/ec2#1.173.0 elbv2.k8s.aws/v2.11.0",
            Some("AROA2 (via the AWS Load Balancer Controller)"),
        ),
        (json!({"arn": "<!here>\n"}), "", Some("??here??")),
        (json!({"arn": "a".repeat(5000)}), "", Some(&long)),
        (json!(7), "Terraform", None),
    ] {
        let mut body = edit();
        (body["detail"]["userIdentity"], body["detail"]["userAgent"]) = (identity, agent.into());
        assert_eq!(cause(body, ACL, 1).await.actor.as_deref(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn deferred_work_keeps_its_cause() {
    let (rig, mut body) = (Rig::new(), event("call-modify-db-instance"));
    body["detail"]["userIdentity"] = json!({"arn": "arn:aws:iam::123456789012:user/ana"});
    rig.leave_unfinished("db:orders", FollowUp::Later).deliver(&[body.clone()]).await;
    let [(_, item)] = rig.sent.take().try_into().unwrap();
    let first = cause(body, "db:orders", 1).await;
    assert!(first.actor.is_some() && first.at.is_some());
    assert_eq!(cause(item.body.into(), "db:orders", 1).await, first);
}

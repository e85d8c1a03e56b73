//! The lines that CloudWatch makes metrics of.

use driftless_lambda::{Notifier, Sweep};
use driftless_reconcile::Intent;
use driftless_sim::{Cloud, home, queue::Queue};
use serde_json::json;
use tracing::Level;

use super::{
    rig::Log,
    stack::{ENFORCE, SSH, edit},
};

#[tokio::test(start_paused = true)]
async fn repairs_are_measured_at_any_log_level_with_100_values_a_line() {
    let (cloud, queue, log) = (Cloud::new(), Queue::default(), Log::at(Level::ERROR));
    let ids: Vec<_> = (0..101).map(|n| format!("acl-{n:08x}")).collect();
    let mut item = json!({"driftless": 1, "kind": "network_acl", "resources": ids});
    for id in &ids {
        cloud.acls.add(id, &[], &[SSH]);
        item["causes"][id] = json!({"at": edit()["time"]});
    }
    queue.push(item.to_string(), std::time::Duration::ZERO);
    let policy = format!("limits: {{max_removals: 200}}\n{ENFORCE}");
    queue.drain(&cloud, &cloud.engine(&policy), &Notifier::default()).await;

    let [counts, times, more] = log.lines("metrics").try_into().unwrap();
    let names = ["Drift", "Repairs", "Held", "Failures"];
    assert_eq!(names.map(|name| &counts[name]), [0, 101, 0, 0]);
    assert_eq!(["level", "Stack", "Kind"].map(|it| &counts[it]), ["INFO", "prod", "network_acl"]);
    let directive = json!({
        "Namespace": "Driftless",
        "Dimensions": [["Stack"], ["Stack", "Kind"]],
        "Metrics": names.map(|name| json!({"Name": name, "Unit": "Count"})),
    });
    assert_eq!(counts["_aws"]["CloudWatchMetrics"], json!([directive]));
    assert_eq!([&times, &more].map(|it| it["EventToRepair"].as_array().unwrap().len()), [100, 1]);
    assert!((30_000..60_000).contains(&more["EventToRepair"][0].as_u64().unwrap()));
    cloud.assert_settled(&policy).await;
}

#[tokio::test(start_paused = true)]
async fn only_a_sweep_that_queued_everything_is_counted() {
    let probe = json!({"driftless": 1, "probe": "p-1"});
    let probe = json!({"Records": [{"body": probe.to_string()}]});
    for (payload, has_queue, sweeps) in
        [(json!({}), true, 1), (json!({}), false, 0), (probe, true, 0)]
    {
        let (cloud, log) = (Cloud::new(), Log::at(Level::ERROR));
        let engine = cloud.engine(ENFORCE);
        let variable = &|name: &str| (has_queue && name != "DRIFTLESS_STACK").then(|| name.into());
        let queue = Queue::default();
        let sweep = Sweep { policy: engine.policy(), queues: &queue.sender(), variable };
        let swept = sweep.handle(cloud.session(&home(), Intent::Apply), None, &payload).await;
        let lines = log.lines("metrics");
        assert_eq!((swept.is_ok(), lines.len()), (has_queue, sweeps));
        assert!(
            lines.iter().all(|it| it["Sweeps"] == 1 && it["Stack"] == "AWS_LAMBDA_FUNCTION_NAME")
        );
    }
}

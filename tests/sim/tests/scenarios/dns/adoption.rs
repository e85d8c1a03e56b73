//! `driftless adopt`.

use driftless_dns::{Adoption, model::DnsName};
use driftless_reconcile::{Intent, Status::*};
use driftless_sim::{home, route53::record, statuses};

use super::*;

pub async fn adopt(cloud: &Rc<Cloud>, policy: &str, names: &[&str]) -> Outcome {
    let adoption = Rc::new(Adoption::of(names.iter().map(|name| DnsName::listed(name))));
    let engine = driftless_engine::Engine::new(cloud.engine(policy).policy().clone());
    let engine = engine.with_dns_adoption(cloud.clone(), adoption.clone());
    let mut outcome = engine.run_all(cloud.session(&home(), Intent::Apply), |_| {}).await;
    adoption.conclude(&home(), &mut outcome);
    outcome
}

fn with_foreign(address: &str) -> Rc<Cloud> {
    let cloud = cloud_with_web();
    cloud.route53.put("Z1", record("web.corp.example", "A", 60, &[address]));
    cloud
}

#[tokio::test(start_paused = true)]
async fn an_adopted_record_is_corrected_and_then_follows_its_instance() {
    for address in ["10.0.1.5", "10.9.9.9"] {
        let (cloud, policy) = (with_foreign(address), hosts(""));

        assert_eq!(
            statuses(&adopt(&cloud, &policy, &["WEB.corp.example."]).await),
            [("i-1", Repaired)]
        );
        assert_eq!(cloud.route53.answers("Z1"), [WEB]);
        assert_eq!(cloud.route53.take_batches().len(), 1);

        let again = adopt(&cloud, &policy, &["web.corp.example"]).await;
        assert!(
            again.findings.is_empty()
                && again.warnings.iter().any(|w| w.contains("nothing to adopt"))
        );
        cloud.instances.terminate("i-1");
        settle(&cloud, &policy, "i-1").await;
        assert_eq!(cloud.route53.answers("Z1"), NONE);
    }
}

#[tokio::test(start_paused = true)]
async fn a_cname_that_gives_way_to_the_address_is_no_removal() {
    let (cloud, policy) = (cloud_with_web(), format!("limits: {{max_removals: 0}}\n{}", hosts("")));
    cloud.route53.put("Z1", record("web.corp.example", "CNAME", 60, &["old.example."]));

    let outcome = adopt(&cloud, &policy, &["web.corp.example"]).await;

    assert_eq!(statuses(&outcome), [("i-1", Repaired)]);
    assert_eq!(outcome.findings[0].effects, NONE);
    assert_eq!(cloud.route53.answers("Z1"), [WEB]);
    cloud.assert_settled(&policy).await;
}

#[tokio::test(start_paused = true)]
async fn only_the_given_names_are_touched_and_one_that_nobody_wants_is_a_failure() {
    let cloud = with_foreign("10.0.1.5");
    cloud.instances.launch("i-2", "10.0.1.6", &[("Name", "new, *")]);
    cloud.route53.put("Z1", record("unwanted.corp.example", "A", 60, &["10.9.9.9"]));

    let outcome = adopt(&cloud, &hosts(""), &["unwanted.corp.example", "new.corp.example"]).await;

    assert_eq!(statuses(&outcome), [("unwanted.corp.example", Failed)]);
    assert_eq!(cloud.calls.take_writes(), NONE);
}

#[tokio::test(start_paused = true)]
async fn the_instance_that_a_record_points_to_gets_it() {
    let cloud = with_foreign("10.0.1.6");
    cloud.instances.launch("i-2", "10.0.1.6", &[("Name", "web")]);

    assert_eq!(
        statuses(&adopt(&cloud, &hosts(""), &[]).await),
        [("i-1", Conflict), ("i-2", Repaired)]
    );
}

#[tokio::test(start_paused = true)]
async fn a_round_robin_record_becomes_a_shared_name_in_one_batch() {
    let (cloud, policy) = (cloud_with_web(), hosts("shared: true"));
    cloud.instances.launch("i-2", "10.0.1.6", &[("Name", "web")]);
    cloud.route53.put("Z1", record("web.corp.example", "A", 60, &["10.0.1.5", "10.0.1.6"]));

    adopt(&cloud, &policy, &[]).await;

    assert_eq!((cloud.route53.answers("Z1").len(), cloud.route53.take_batches().len()), (2, 1));
    cloud.assert_settled(&policy).await;
}

#[tokio::test(start_paused = true)]
async fn a_fixed_record_is_adopted_and_a_report_entry_is_not() {
    let cloud = with_foreign("10.9.9.9");
    assert_eq!(statuses(&adopt(&cloud, &hosts("mode: report"), &[]).await), [("i-1", Drifted)]);
    assert_eq!(cloud.calls.take_writes(), NONE);

    let policy = "dns_records: [{name: web, zone: Z1, record: web, type: A, values: [10.9.9.9]}]";
    assert_eq!(statuses(&adopt(&cloud, policy, &[]).await), [("web.corp.example A", Repaired)]);
    cloud.assert_settled(policy).await;
}

const HERITAGE: &str = "\"heritage=external-dns,external-dns/owner=k8s\"";

#[tokio::test(start_paused = true)]
async fn a_record_that_another_tool_has_marked_is_refused() {
    for (marker, value, tool) in [
        ("a-web", HERITAGE, "external-dns"),
        ("web", HERITAGE, "external-dns"),
        ("own-a-web", HERITAGE, "external-dns"),
        ("own-web", HERITAGE, "external-dns"),
        ("a-web-own", HERITAGE, "external-dns"),
        ("own-a.web", HERITAGE, "external-dns"),
        ("txt.a-web", HERITAGE, "external-dns"),
        ("a-web", "\"RW5jcnlwdGVk\"", "external-dns"),
        ("_owner.a.web", "\"*octodns*\"", "octoDNS"),
    ] {
        let cloud = with_foreign("10.0.1.5");
        cloud.route53.put("Z1", record(&format!("{marker}.corp.example"), "TXT", 300, &[value]));

        let outcome = adopt(&cloud, &hosts(""), &["web.corp.example"]).await;

        assert_eq!(
            reasons(&outcome),
            format!("web.corp.example A belongs to {tool}, by the marker {marker}.corp.example")
        );
        assert_eq!(cloud.calls.take_writes(), NONE);
    }
}

#[tokio::test(start_paused = true)]
async fn the_marker_of_a_similar_name_does_not_stand_in_the_way() {
    let cloud = with_foreign("10.0.1.5");
    cloud.route53.put("Z1", record("web-2.corp.example", "A", 60, &["10.9.9.9"]));
    cloud.route53.put("Z1", record("a-web-2.corp.example", "TXT", 300, &[HERITAGE]));
    cloud.route53.put("Z1", record("_owner.a.web-2.corp.example", "TXT", 300, &["\"*octodns*\""]));

    assert_eq!(statuses(&adopt(&cloud, &hosts(""), &[]).await), [("i-1", Repaired)]);
}

#[tokio::test(start_paused = true)]
async fn a_record_of_a_type_that_the_entry_lacks_is_not_left_to_split_the_name() {
    let cloud = cloud_with_web();
    cloud.route53.put("Z1", record("web.corp.example", "AAAA", 60, &["2001:db8::9"]));

    assert!(reasons(&adopt(&cloud, &hosts(""), &[]).await).contains("would lead elsewhere"));
    assert_eq!(cloud.calls.take_writes(), NONE);
}

#[tokio::test(start_paused = true)]
async fn adoption_keeps_a_health_check() {
    let cloud = cloud_with_web();
    let mut checked = record("web.corp.example", "A", 300, &["10.0.1.5"]);
    checked.health_check = Some("check".into());
    cloud.route53.put("Z1", checked);

    adopt(&cloud, &hosts(""), &[]).await;

    assert_eq!(cloud.route53.answers("Z1"), [WEB]);
    assert!(cloud.route53.sets("Z1").iter().any(|set| set.health_check.is_some()));
}

#[tokio::test(start_paused = true)]
async fn with_several_scopes_a_record_is_never_repointed() {
    let cloud = with_foreign("10.9.9.9");
    let scopes = "scopes: [{account: 123456789012, regions: [us-east-1, eu-west-1]}]\n";

    let outcome = adopt(&cloud, &(hosts("") + scopes), &[]).await;

    assert!(reasons(&outcome).contains("perhaps to another scope"));
    assert_eq!(cloud.calls.take_writes(), NONE);
}

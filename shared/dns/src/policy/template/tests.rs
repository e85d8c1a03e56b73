use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::model::{Lifecycle, ZoneId};

fn names(template: &str, tag: &str) -> Vec<Result<String, String>> {
    let instance = Instance {
        id: "i-0abc".parse().unwrap(),
        lifecycle: Lifecycle::Running,
        launched: None,
        vpc: None,
        availability_zone: Some("us-east-1a".into()),
        private_ip: None,
        public_ip: None,
        ipv6: None,
        private_host_name: None,
        public_host_name: None,
        tags: [("Name".into(), tag.into())].into(),
    };
    let zone = Zone {
        id: ZoneId::new("Z1"),
        name: DnsName::listed("corp.example"),
        is_private: true,
        record_count: 0,
    };
    let scope = "012345678901/us-east-1".parse().unwrap();
    let context =
        Context { instance: &instance, scope: &scope, zone: &zone, ip: "10.0.1.5".parse().ok() };
    let names = template.parse::<Template>().unwrap().names(&context);
    names.into_iter().map(|name| name.map(|name| name.to_string())).collect()
}

#[test]
fn placeholders_and_tags_become_names_in_the_zone() {
    for (template, tag, expected) in [
        (
            "{instance_id}.{ip}.{az}.{region}.{account}",
            "",
            &["i-0abc.10-0-1-5.us-east-1a.us-east-1.012345678901"][..],
        ),
        ("{tag:Name}", " My_Web  Server ", &["my-web-server"]),
        ("{tag:Name}", "BillingStack/Worker", &["billingstack-worker"]),
        ("{tag:Name}-{Slot}.{az}", "a,b", &["a-1.us-east-1a", "b-1.us-east-1a"]),
        ("{tag:Name}", "a, B,,a", &["a", "b"]),
        ("{tag:Name}", "web.Corp.Example, db.corp.example.", &["web", "db"]),
        ("{tag:Name}", "web.notcorp.example", &["web.notcorp.example"]),
        ("{tag:Name}.Corp.Example.", "web.corp.example", &["web"]),
        ("*.{tag:Name}", "web", &["*.web"]),
        ("*", "", &["*"]),
        ("{tag:Missing}", "web", &[]),
        ("{tag:Name}", " ", &[]),
        ("{pattern:Name}", "web-#instanceid.corp.example@Z1", &["web-i-0abc"]),
        ("{pattern:Name}", "web-#instanceid.corp.example@Z2", &[]),
    ] {
        let expected: Vec<_> =
            expected.iter().map(|name| Ok(format!("{name}.corp.example"))).collect();
        assert_eq!(names(template, tag), expected, "{template} with {tag}");
    }
}

#[test]
fn a_tag_cannot_take_the_apex_a_claim_a_wildcard_or_another_zone() {
    for (template, tag, cause) in [
        ("{tag:Name}", "corp.example", "apex"),
        ("*.{tag:Name}", "CORP.example.", "apex"),
        ("{tag:Name}.example", "corp", "covers the zone itself"),
        ("*.{tag:Name}.example", "corp", "covers the zone itself"),
        ("{tag:Name}", "@", "not a host name"),
        ("{tag:Name}", "x.acme._driftless", "not a host name"),
        ("_{tag:Name}", "driftless", "claims"),
        ("{tag:Name}", "*", "wildcard"),
        ("{tag:Name}", r"\052.web", "wildcard"),
        ("{tag:Name}", "www.other.example.", "outside the zone"),
        ("{tag:Name}", &"x".repeat(64), "1 to 63"),
        ("{tag:Name}.{tag:Name}", "a,b,c,d,e", "more than 20"),
    ] {
        let names = names(template, tag);
        assert!(matches!(names.as_slice(), [Err(why)] if why.contains(cause)), "{tag}: {names:?}");
    }
}

#[test]
fn a_bad_name_in_a_tag_costs_only_itself() {
    assert!(matches!(names("{tag:Name}", "*, web").as_slice(), [Ok(_), Err(_)]));
}

#[test]
fn mistakes_in_a_template_are_named() {
    for (template, cause) in [
        ("{instance}", "not a placeholder"),
        ("{tag:}", "not a placeholder"),
        ("{tag:Name", "unclosed"),
        ("web {ip}", "`web {ip}` is not a DNS name"),
        ("a._driftless", "claims"),
        ("{slot}.{slot}", "more than once"),
        ("", "apex"),
    ] {
        assert!(template.parse::<Template>().unwrap_err().contains(cause), "{template}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn whatever_a_tag_says_its_names_are_host_names_beneath_the_zone(
        tag in r"(corp|example|_driftless|\\052|[a-c.,*@_/ é-]){0,8}",
    ) {
        for name in names("{tag:Name}", &tag).into_iter().flatten() {
            let labels = name.strip_suffix(".corp.example").unwrap();
            prop_assert!(labels.bytes().all(|b| b.is_ascii_lowercase() || b"-.".contains(&b)), "{}", name);
        }
    }
}

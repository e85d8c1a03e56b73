//! Whatever a template and a tag say, a name is valid, inside its zone and none of the reserved.

use proptest::{prelude::*, sample::select};

use super::{config, jumble, spliced, splices};
use crate::{
    model::{DnsName, Instance, Lifecycle, Zone, ZoneId},
    policy::{Context, Template},
};

const LONG: &str = "a-label-of-sixty-characters-which-a-little-more-makes-too-long";
#[rustfmt::skip]
const TEMPLATES: &[&str] = &[
    "{tag:Name}", "*.{tag:Name}", "{tag:Name}.corp.example.", "_{tag:Name}._tcp", "{pattern:Name}",
    "{tag:Name}.{tag:Role}", "{tag:Name}{tag:Role}", "{ip}.{az}.{tag:Name}.example", "@", "*",
    "{instance_id}.{region}.{account}", "{tag:Name}{slot}",
];
#[rustfmt::skip]
const IN_TEMPLATES: &[&str] = &[
    "{", "}", ":", ".", "*", "*.", "@", "_", "-", " ", "A", "é", "\\", "\\052", "corp", ".example",
    "_driftless", "{tag:Role}", "{ip}", "{slot}", LONG,
];
#[rustfmt::skip]
const IN_TAGS: &[&str] = &[
    "web", "WEB", "1", ".", ",", "-", "_", " ", "\t", "*", "\\052", "052", "/", "é", "\u{212a}",
    "@", "@Z1", "#instanceid", "corp", "example", "corp.example", ".corp.example", "driftless",
    "_driftless", "{ip}", LONG,
];
const ZONES: &[&str] = &["corp.example", "example", "web.corp.example"];

fn templates() -> impl Strategy<Value = String> {
    let damaged = (select(TEMPLATES), splices(IN_TEMPLATES));
    prop_oneof![
        select(TEMPLATES).prop_map(String::from),
        damaged.prop_map(|(text, damage)| spliced(text, &damage)),
        jumble(IN_TEMPLATES, 4),
    ]
}

fn names(template: &Template, zone: &str, name: &str, role: &str) -> Vec<DnsName> {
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
        tags: [("Name".into(), name.into()), ("Role".into(), role.into())].into(),
    };
    let (id, name) = (ZoneId::new("Z1"), DnsName::listed(zone));
    let zone = &Zone { id, name, is_private: true, record_count: 0 };
    let (scope, ip) = (&"012345678901/us-east-1".parse().unwrap(), "2001:db8::".parse().ok());
    template
        .names(&Context { instance: &instance, scope, zone, ip })
        .into_iter()
        .flatten()
        .collect()
}

/// Written apart from `DnsName`, so that a fault there is not repeated here.
fn is_valid(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'/'))
    };
    name.len() <= 253 && name.strip_prefix("*.").unwrap_or(name).split('.').all(is_label)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_name_is_valid_and_inside_its_zone_and_reserved_only_by_the_policy(
        text in templates(),
        zone in select(ZONES),
        name in jumble(IN_TAGS, 5),
        role in jumble(IN_TAGS, 2),
    ) {
        let Ok(template) = text.parse::<Template>() else { return Ok(()) };
        let names = names(&template, zone, &name, &role);
        prop_assert!(names.len() <= 20);
        for name in names.iter().map(DnsName::as_str) {
            prop_assert!(is_valid(name), "{}", name);
            prop_assert!(name == zone || name.ends_with(&format!(".{zone}")), "{}", name);
            prop_assert!(!name.split('.').any(|label| label == "_driftless"), "{}", name);
            let covers_the_zone = name.trim_start_matches("*.") == zone;
            prop_assert!(!(covers_the_zone && template.has_placeholders()), "{}", name);
            prop_assert!(!name.contains('*') || text.contains('*') || text.contains(r"\052"));
            prop_assert!(!name.contains('_') || text.contains('_'), "{}", name);
        }
    }

    #[test]
    fn a_name_in_a_tag_comes_back_as_itself(name in jumble(IN_TAGS, 5), zone in select(ZONES)) {
        let template = "{tag:Name}".parse().unwrap();
        // One that repeats the zone's name is shortened each time that it is read.
        let is_plain = |name: &DnsName| !format!(".{name}").ends_with(&format!(".{zone}.{zone}"));
        for name in names(&template, zone, &name, "").into_iter().filter(is_plain) {
            let full = format!("{name}.").to_ascii_uppercase();
            prop_assert_eq!(names(&template, zone, &full, ""), [name]);
        }
    }

    #[test]
    fn what_validation_accepts_of_a_plain_template_is_what_is_written(
        text in templates(),
        zone in select(ZONES),
    ) {
        let template = text.parse::<Template>().ok().filter(|it| !it.has_placeholders());
        let Some(template) = template else { return Ok(()) };
        let checked = Vec::from_iter(template.check(&DnsName::listed(zone)));
        prop_assert_eq!(names(&template, zone, "", ""), checked);
    }
}

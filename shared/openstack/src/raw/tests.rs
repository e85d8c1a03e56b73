use driftless_network::rules::Dialect;

use super::*;
use crate::syntax::Written;

const ID: &str = "0a1b2c3d-0000-4000-8000-000000000001";

fn live(mut fields: Value) -> Result<Rule, String> {
    for key in ["id", "security_group_id", "direction"] {
        fields[key] = json!("x");
    }
    serde_json::from_value::<RawRule>(fields).unwrap().rule(str::to_owned)
}

fn reads(fields: Value) -> String {
    live(fields).unwrap().to_string()
}

fn written(text: &str) -> Result<Vec<Rule>, String> {
    let parsed = driftless_policy::parse::<Written>("test", text.as_bytes());
    parsed.map(Written::into_rules).map_err(|error| error.lines().join("\n"))
}

fn means(text: &str) -> Vec<String> {
    written(text).unwrap().iter().map(Rule::to_string).collect()
}

#[test]
fn no_prefix_is_every_address_of_the_ethertype() {
    assert_eq!(reads(json!({"protocol": null, "remote_ip_prefix": null})), "all 0.0.0.0/0");
    assert_eq!(reads(json!({"protocol": "any", "ethertype": "IPv6"})), "all ::/0");
}

#[test]
fn a_protocol_is_the_same_by_name_and_by_number() {
    for (name, number) in [("TCP", 6), ("udp", 17), ("vrrp", 112), ("sctp", 132)] {
        let by_name = reads(json!({"protocol": name}));
        assert_eq!(by_name, reads(json!({"protocol": number})));
        assert_eq!(by_name, reads(json!({"protocol": number.to_string()})));
    }
}

#[test]
fn protocol_0_is_not_the_rule_for_all_but_may_admit_as_much() {
    let [zero, all] = [json!("0"), json!(null)]
        .map(|protocol| live(json!({"protocol": protocol})).unwrap().permission.service);
    assert_ne!(zero, all);
    assert_eq!(Written::reach(zero), all);
}

#[test]
fn every_spelling_of_icmp_over_ipv6_is_one() {
    for protocol in ["icmp", "1", "58", "icmpv6", "ipv6-icmp"] {
        assert_eq!(reads(json!({"protocol": protocol, "ethertype": "IPv6"})), "icmpv6 ::/0");
    }
}

#[test]
fn the_whole_range_of_ports_is_no_range() {
    let whole = json!({"protocol": "tcp", "port_range_min": 1, "port_range_max": 65535});
    assert_eq!([reads(whole), reads(json!({"protocol": "tcp"}))], ["tcp all 0.0.0.0/0"; 2]);
    for ports in ["all", "0-65535", "1-65535"] {
        let rule = format!("{{protocol: tcp, ports: {ports}, cidr: 0.0.0.0/0}}");
        assert_eq!(means(&rule), ["tcp all 0.0.0.0/0"]);
    }
}

#[test]
fn host_bits_are_dropped_and_a_bare_address_is_one_host() {
    assert_eq!(reads(json!({"remote_ip_prefix": "192.0.2.5/24"})), "all 192.0.2.0/24");
    assert_eq!(reads(json!({"remote_ip_prefix": "192.0.2.9"})), "all 192.0.2.9/32");
}

#[test]
fn icmp_0_is_not_any() {
    let icmp = |min: Option<u8>, max: Option<u8>| {
        reads(json!({"protocol": "icmp", "port_range_min": min, "port_range_max": max}))
    };
    assert_eq!(icmp(None, None), "icmp 0.0.0.0/0");
    assert_eq!(icmp(Some(0), None), "icmp type 0 0.0.0.0/0");
    assert_eq!(icmp(Some(0), Some(0)), "icmp type 0 code 0 0.0.0.0/0");
}

#[test]
fn a_group_stands_for_each_ethertype_that_the_protocol_has() {
    let both = ["tcp 22 group web (IPv4)", "tcp 22 group web (IPv6)"];
    assert_eq!(means("{protocol: tcp, ports: 22, group: web}"), both);
    assert_eq!(means("{protocol: tcp, ports: 22, group: web, ethertype: ipv6}"), both[1..]);
    assert_eq!(means("{protocol: icmp, group: Self}"), ["icmp group self (IPv4)"]);
}

#[test]
fn a_rule_survives_the_trip_through_neutron_and_through_a_snapshot() {
    let group = serde_json::from_value(json!({"id": ID, "security_group_rules": []})).unwrap();
    for text in [
        "{protocol: all, cidr: '::/0', description: 'Büro <1> \"a\"'}",
        "{protocol: 0, cidr: 10.0.0.0/8}",
        "{protocol: udp, ports: 0-53, group: web}",
        "{protocol: sctp, ports: 3868, cidr: 10.0.0.0/8}",
        "{protocol: sctp, ports: 1-65535, cidr: 10.0.0.0/8}",
        "{protocol: icmpv6, icmp: {type: 0, code: 0}, group: self}",
        &format!("{{protocol: 112, address_group: {ID}}}"),
    ] {
        for rule in written(text).unwrap() {
            let sent = body(&rule, Direction::Ingress, &group, |name| Some(name.into()));
            assert_eq!(live(sent.unwrap()).as_ref(), Ok(&rule));
            assert_eq!(written(&json!(rule).to_string()), Ok(vec![rule]));
        }
    }
}

#[test]
fn what_neutron_would_refuse_is_refused_offline() {
    for (text, why) in [
        ("{protocol: tcp, ports: 0, cidr: 0.0.0.0/0}", "no port 0"),
        ("{protocol: gre, ports: 1, cidr: 0.0.0.0/0}", "Neutron takes no ports"),
        ("{protocol: icmp, cidr: '::/0'}", "protocol: icmpv6"),
        ("{protocol: 44, cidr: 0.0.0.0/0}", "over IPv4"),
        ("{protocol: all, cidr: '::/0', ethertype: IPv4}", "not the family"),
        ("{protocol: all, cidr: '::/0', group: web}", "only one of"),
        ("{protocol: all, prefix_list: pl-0abc1234}", "unknown key"),
    ] {
        assert!(written(text).unwrap_err().contains(why), "{text}");
    }
}

#[test]
fn a_live_rule_that_cannot_be_understood_says_why() {
    assert!(live(json!({"protocol": "quic"})).unwrap_err().contains("`quic`"));
    assert!(live(json!({"protocol": "tcp", "port_range_min": 1})).unwrap_err().contains("range"));
}

//! A claim is read whole or not at all: half a claim would disown records.

use jiff::Timestamp;
use proptest::{
    collection::{btree_map, vec},
    option,
    prelude::*,
    sample::{Index, select},
};

use super::{config, jumble, spliced, splices};
use crate::model::{Claim, DnsName, Line, RecordSet, RecordType, SetKey, txt};

#[rustfmt::skip]
const SYNTAX: &[&str] = &[
    " ", "=", "%", "%FF", "%20", "%C3", "\"", "\\", ".", "*", "x", "é", "\0", "v=1 ", "v=2 ",
    " set=a", " name=b.example", " type=TXT", " data=",
];
const NAMES: &[&str] =
    &["corp.example", "web.corp.example", "*.a_b.corp.example", "0/25.in-addr.arpa"];
const ANSWERS: &[&str] =
    &["10.0.1.5", "2001:DB8::5", "web.example.", "10 mx.example", "\"a %20=\""];

fn claims() -> impl Strategy<Value = Claim> {
    let kind = select(&["A", "AAAA", "CNAME", "MX", "PTR", "TXT"][..]).prop_map(RecordType::listed);
    let key = (select(NAMES).prop_map(DnsName::listed), kind, option::of(jumble(SYNTAX, 3)));
    // Enough to carry some lines over into a second string.
    let line = (0..4_000_000_000_i64, jumble(SYNTAX, 24), select(ANSWERS));
    btree_map(key, line, 1..4).prop_map(|lines| {
        let lines = lines.into_iter().map(|((name, kind, set_id), (second, entry, answer))| {
            let set = RecordSet::simple(name.clone(), kind.clone(), 60, vec![answer.into()]);
            let written = Timestamp::from_second(second).unwrap();
            (SetKey { name, kind, set_id }, Line { written, entry, data: set.fingerprint() })
        });
        Claim { lines: lines.collect() }
    })
}

fn values(claim: &Claim) -> Vec<String> {
    claim.to_record(&DnsName::listed("claim.example")).unwrap().values().into()
}

fn parse(values: &[String]) -> Option<Claim> {
    let name = DnsName::listed("claim.example");
    Claim::parse(&RecordSet::simple(name, RecordType::Txt, 300, values.into()))
}

fn text_of(value: &str) -> String {
    String::from_utf8_lossy(&txt::decode(value).unwrap()).into()
}

/// The keys of all the fields, which is what reading and writing back must not lose.
fn field_keys(values: &[String]) -> Vec<String> {
    let text = values.iter().map(|value| text_of(value)).collect::<Vec<_>>().join(" ");
    let mut keys: Vec<_> = text.split(' ').map(|it| it.split('=').next().unwrap().into()).collect();
    keys.sort();
    keys
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_claim_survives_the_trip_in_any_order(claim in claims(), turn in any::<Index>()) {
        let mut values = values(&claim);
        let turn = turn.index(values.len());
        values.rotate_left(turn);
        prop_assert_eq!(parse(&values), Some(claim));
    }

    #[test]
    fn a_damaged_claim_is_read_whole_or_not_at_all(
        claim in claims(),
        victim in any::<Index>(),
        damage in splices(SYNTAX),
        spares_the_quotes in any::<bool>(),
    ) {
        let mut damaged = values(&claim);
        let victim = victim.index(damaged.len());
        damaged[victim] = match spares_the_quotes {
            true => txt::encode(spliced(&text_of(&damaged[victim]), &damage).as_bytes()),
            false => spliced(&damaged[victim], &damage),
        };
        if let Some(read) = parse(&damaged) {
            prop_assert_eq!(field_keys(&values(&read)), field_keys(&damaged), "{:?}", damaged);
            let is_kept = |line| read.lines.iter().any(|kept| kept == line);
            prop_assert!(claim.lines.iter().filter(|line| !is_kept(*line)).count() <= 1);
        }
    }

    #[test]
    fn lines_from_several_claims_are_all_read_or_none(claims in vec(claims(), 2..4)) {
        let all: Vec<_> = claims.iter().flat_map(values).collect();
        if let Some(read) = parse(&all) {
            prop_assert_eq!(read.lines.iter().count(), all.len(), "{:?}", all);
        }
    }
}

//! Different ways to write or save one policy give the same policy.

use driftless_reconcile::Field;
use serde_json::{Value, json};

use crate::{HEAD, problems, read, with_thing};

const YAML: &str = "\
version: 1
owner: acme
mode: enforce
scopes: [{account: '012345678901', regions: [us-east-1]}]
things:
  - name: café/1
    match: {tags: {env: prod}}
    ports: [22, 443]
";

fn as_json() -> Value {
    json!({
        "version": 1, "owner": "acme", "mode": "enforce",
        "scopes": [{"account": "012345678901", "regions": ["us-east-1"]}],
        "things": [{"name": "café/1", "match": {"tags": {"env": "prod"}}, "ports": [22, 443]}],
    })
}

#[test]
fn json_works_minified_or_indented_in_any_way() {
    let pretty = format!("{:#}", as_json());
    for text in [
        as_json().to_string(),
        pretty.replace("  ", "\t"),
        pretty.replace("  ", "\t").replace(": ", ":\t"),
        pretty.replace("  ", ""),
        pretty.replace(": ", "\n:\n"),
        format!("\t{pretty}\t\n\t"),
        pretty.replace('é', "\\u00e9").replace('/', "\\/"),
        pretty,
    ] {
        assert_eq!(read(&text), read(YAML), "{text}");
    }
}

#[test]
fn json_may_escape_a_character_as_a_surrogate_pair() {
    let policy = |note: &str, more: &str| {
        let thing = format!(r#"{{"name":"a","match":{{"all":true}},"note":"{note}"{more}}}"#);
        format!(r#"{{"version":1,"owner":"a","things":[{thing}]}}"#)
    };
    let note = |text| read(policy(text, "")).things.remove(0).body.note;
    assert_eq!(note(r#"\"\ud83d\uDE80\""#), Field::Exactly("\"🚀\"".into()));
    assert_eq!(note(r"\\ud83d\\ude80"), Field::Exactly(r"\ud83d\ude80".into()));

    let wrong = policy(r"\ud83d\ude80", r#","oops":1"#);
    let place = format!("p.yaml:1:{}: unknown key", wrong.find("\"oops").unwrap() + 1);
    assert!(problems(&wrong)[0].starts_with(&place));
}

#[test]
fn a_byte_order_mark_utf_16_and_any_line_ending_work() {
    let marked = format!("\u{feff}{}", YAML.replace('\n', "\r\n"));
    for bytes in [
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        YAML.replace('\n', "\r").into_bytes(),
        marked.into_bytes(),
    ] {
        assert_eq!(read(bytes), read(YAML));
    }
}

#[test]
fn quotes_letter_case_and_document_markers_change_nothing() {
    for text in [
        YAML.replace("[22, 443]", "['22', \"443\"]").replace("version: 1", "version: '1'"),
        YAML.replace("enforce", "Enforce").replace("acme", "ACME"),
        format!("---\n{YAML}...\n"),
        format!("# policy\n---\n{YAML}---\n"),
        YAML.replace("mode: ", "mode:\t"),
    ] {
        assert_eq!(read(&text), read(YAML), "{text}");
    }
}

#[test]
fn an_unquoted_number_keeps_its_leading_zeros() {
    let scopes = read(YAML.replace('\'', "")).settings.scopes.unwrap();
    assert_eq!(scopes[0].account(), "012345678901");
    assert_eq!(read(with_thing("note: 007")).things[0].body.note, Field::Exactly("007".into()));
    assert_eq!(read(with_thing("ports: [022]")), read(with_thing("ports: [22]")));
}

#[test]
fn anchors_work_and_a_written_key_beats_a_merged_one() {
    let merged = "things:
  - &a {name: a, match: &all {all: true}, ports: [22], note: first}
  - &b {name: b, match: *all, note: second}
  - {ports: [], <<: *a, name: c}
  - {<<: [*b, *a], name: d}";
    let spelt_out = "things:
  - {name: a, match: {all: true}, ports: [22], note: first}
  - {name: b, match: {all: true}, note: second}
  - {name: c, match: {all: true}, ports: [], note: first}
  - {name: d, match: {all: true}, ports: [22], note: second}";
    assert_eq!(read(format!("{HEAD}{merged}")), read(format!("{HEAD}{spelt_out}")));
}

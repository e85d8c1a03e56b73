//! No key goes unexplained, in an editor or in the manual.

use std::{collections::BTreeSet, fs, path::Path};

use driftless_engine::Policy;
use serde_json::Value;

/// Every key at any depth, with its schema.
fn keys(schema: &Value) -> Vec<(&String, &Value)> {
    match schema {
        Value::Array(items) => items.iter().flat_map(keys).collect(),
        Value::Object(parts) => {
            let own = schema["properties"].as_object().into_iter().flatten();
            own.chain(parts.values().flat_map(keys)).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn every_key_has_a_description() {
    let schema = Policy::schema();
    let keys = keys(&schema);
    assert!(keys.iter().any(|(key, _)| *key == "cidr"), "the walk reaches the deepest keys");
    for (key, schema) in keys {
        assert!(schema["description"].as_str().is_some_and(|text| text.len() > 5), "{key}");
    }
}

#[test]
fn every_key_is_in_the_manual() {
    let docs = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs")).unwrap();
    let files = docs.map(|file| file.unwrap().path());
    let pages = files.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    // That page is made from the schema, and explains no key in its setting.
    let pages = pages.filter(|page| !page.ends_with("keys.md"));
    let manual: String = pages.map(|page| fs::read_to_string(page).unwrap()).collect();
    let is_documented = |key: &str| {
        [format!("`{key}`"), format!("`{key}:"), format!("{{{key}:"), format!(" {key}:")]
            .iter()
            .any(|form| manual.contains(form))
    };
    let schema = Policy::schema();
    let missing: BTreeSet<_> =
        keys(&schema).into_iter().map(|(key, _)| key).filter(|key| !is_documented(key)).collect();
    assert!(missing.is_empty(), "docs/ never mentions {missing:?}");
}

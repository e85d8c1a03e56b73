//! Files that are not plans, and plans as people save them.

use super::*;

const SECRET: &str = "hunter2";

fn refusal(bytes: &[u8]) -> String {
    Plan::read(bytes).unwrap_err().to_string()
}

#[test]
fn what_is_not_a_plan_gets_the_command_that_makes_one_and_is_never_quoted() {
    let bad_type = format!(r#"{{"format_version": "1.2", "resource_changes": "{SECRET}"}}"#);
    let cut_short =
        format!(r#"{{"format_version": "1.2", "variables": {{"a": {{"value": "{SECRET}"#);
    for (text, cause) in [
        (r#"{"version": 4, "serial": 3, "lineage": "x", "resources": []}"#, "it is a state"),
        (r#"{"format_version": "1.0", "values": {"root_module": {}}}"#, "it is a state"),
        (r#"{"format_version": "1.0"}"#, "it is a state"),
        ("PK\x03\x04 and so on", "it is a binary plan"),
        (r#"{"meta": {}, "encrypted_data": "AAAA"}"#, "it is encrypted"),
        ("{\"@level\": \"info\"}\n{\"@level\": \"info\"}", "it is the log"),
        ("[command]terraform-bin show -json\n{}", "it is not plain JSON at line 1"),
        (r#"{"name": "a package"}"#, "it is JSON, but not a plan"),
        (&format!(r#""{SECRET}""#), "it is JSON, but not a plan"),
        (&bad_type, "it is not shaped like a plan"),
        (&cut_short, "it is empty or cut short"),
        ("", "it is empty or cut short"),
    ] {
        let message = refusal(text.as_bytes());
        assert!(message.starts_with(cause) && message.contains("show -json"), "{text}: {message}");
        assert!(!message.contains(SECRET), "{message}");
    }
}

#[test]
fn a_failed_plan_and_one_of_a_later_format_are_refused() {
    assert!(
        refusal(br#"{"format_version": "1.2", "planned_values": {}, "errored": true}"#)
            .starts_with("planning failed")
    );
    assert!(
        refusal(br#"{"format_version": "2.0", "planned_values": {}}"#)
            .contains("upgrade Driftless")
    );
}

#[test]
fn a_file_past_the_limit_is_refused_before_it_is_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((512 << 20) + 1).unwrap();

    assert!(Plan::load(file.path()).unwrap_err().to_string().contains("limit of 512 MiB"));
}

#[tokio::test]
async fn a_plan_reads_alike_indented_with_a_byte_order_mark_or_in_utf_16() {
    let document: Value = serde_json::from_slice(&fixture("update-open")).unwrap();
    let indented = format!("\u{feff}{document:#}").replace('\n', "\r\n");
    let wide: Vec<_> = indented.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = found(&recorded("update-open"), NO_OPEN_SSH).await;

    for bytes in [indented.as_bytes(), &wide] {
        assert_eq!(found(&Plan::read(bytes).unwrap(), NO_OPEN_SSH).await, expected);
    }
}

#[tokio::test]
async fn a_plan_that_defers_changes_says_so() {
    let group = created("aws_security_group.web", web(&[]));
    let document = json!({"format_version": "1.2", "complete": false, "resource_changes": [group]});

    let checked =
        check(&Plan::read(document.to_string().as_bytes()).unwrap(), &policy(NO_OPEN_SSH)).await;

    assert!(checked.outcome.warnings.first().unwrap().contains("incomplete"));
}

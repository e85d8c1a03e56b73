//! TXT values mean their bytes, however they are spelled.

use proptest::{collection::vec, prelude::*};

use super::{config, spliced, splices};
use crate::model::{RecordType, txt};

const SYNTAX: &[&str] =
    &["\"", "\\", " ", "\" \"", "0", "3", "8", "\\377", "\\400", "é", "\t", "\0"];

fn content(most: usize) -> impl Strategy<Value = Vec<u8>> {
    vec(prop_oneof![any::<u8>(), prop::sample::select(&b"\"\\ 0127"[..])], 0..most)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_bytes_survive_as_printable_strings_of_at_most_255(content in content(600)) {
        let value = txt::encode(&content);
        prop_assert!(value.bytes().all(|byte| matches!(byte, b' '..=b'~')));
        prop_assert_eq!(txt::decode(&value), Some(content));
        // With the escaped backslashes and quotes masked, every quote is a string's edge.
        let masked = value.replace(r"\\", "_").replace("\\\"", "_");
        for string in masked.split('"') {
            prop_assert!(string.len() - 3 * string.matches('\\').count() <= 255);
        }
    }

    #[test]
    fn every_spelling_of_a_value_has_one_normal_form(spelled in vec((any::<u8>(), 0..4), 0..40)) {
        let spell = |&(byte, how): &(u8, i32)| match how {
            0 => format!("\"  \"\\{byte:03o}"),
            1 if byte.is_ascii_punctuation() => format!("\\{}", char::from(byte)),
            2 if byte.is_ascii_alphanumeric() => char::from(byte).into(),
            _ => format!("\\{byte:03o}"),
        };
        let value = format!("\"{}\"", spelled.iter().map(spell).collect::<String>());
        let content: Vec<u8> = spelled.iter().map(|(byte, _)| *byte).collect();
        prop_assert_eq!(RecordType::Txt.normalise(&value), txt::encode(&content));
    }

    #[test]
    fn normalising_a_damaged_value_keeps_its_meaning(
        content in content(12),
        damage in splices(SYNTAX),
    ) {
        let value = spliced(&txt::encode(&content), &damage);
        let normal = RecordType::Txt.normalise(&value);
        prop_assert_eq!(txt::decode(&normal), txt::decode(&value));
        prop_assert_eq!(RecordType::Txt.normalise(&normal), normal);
    }
}

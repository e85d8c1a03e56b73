//! Helpers for text that people read.

use std::time::Duration;

use jiff::SignedDuration;

/// `1h 30m`.
pub fn friendly(duration: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX))
}

/// `1 rule`, `2 rules`.
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// `sg-0abc "web"`, or the id alone if it says as much. `quote` makes outside text safe.
pub fn labelled(resource: &str, name: Option<&str>, quote: impl Fn(&str) -> String) -> String {
    let bare = resource.rsplit([':', '/']).next();
    match name.filter(|name| !name.is_empty() && Some(*name) != bare) {
        Some(name) => format!("{} {}", quote(resource), quote(&format!("\"{name}\""))),
        None => quote(resource),
    }
}

/// At most `bytes` of `text`, and `...` if there was more.
pub fn clipped(text: &str, bytes: usize) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(bytes));
    format!("{kept}{}", if rest.is_empty() { "" } else { "..." })
}

/// Escapes what a terminal would obey or hide, so that a tag or a description stays text.
pub fn printable(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match is_unprintable(character) {
            true => safe.extend(character.escape_default()),
            false => safe.push(character),
        }
    }
    safe
}

/// The same JSON document, with what [`printable`] escapes in JSON's own escapes.
pub fn printable_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        // Below a space, a serialiser has left only the white space between values.
        if character < ' ' || !is_unprintable(character) {
            safe.push(character);
        } else {
            let mut units = [0; 2];
            let units = character.encode_utf16(&mut units).iter();
            safe.extend(units.map(|unit| format!("\\u{unit:04x}")));
        }
    }
    safe
}

/// Controls, and the characters that break a line, reorder one or have no width.
fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}'
            | '\u{e0000}'..='\u{e007f}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_and_letters_are_not() {
        assert_eq!(printable("é\u{1b}[2J\n\u{202e}"), r"é\u{1b}[2J\n\u{202e}");
    }

    const HIDDEN: &str = "a\u{200b}\u{200f}\u{2028}\u{202e}\u{9b}\u{7f}\u{e0041}";

    #[test]
    fn what_has_no_width_is_escaped() {
        assert_eq!(printable(HIDDEN), HIDDEN.escape_default().to_string());
    }

    #[test]
    fn escaped_json_has_the_same_value() {
        let value = serde_json::json!({HIDDEN: [HIDDEN, "\n"]});
        let text = printable_json(&format!("{value:#}"));
        assert!(text.lines().all(|line| printable(line) == line), "{text}");
        assert_eq!(serde_json::from_str::<serde_json::Value>(&text).unwrap(), value);
    }
}

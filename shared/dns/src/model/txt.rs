//! TXT values: quoted strings of at most 255 bytes, with backslash and octal escapes.

const LONGEST_STRING: usize = 255;

/// Any bytes as one TXT value.
pub fn encode(content: &[u8]) -> String {
    if content.is_empty() {
        return r#""""#.into();
    }
    let mut value = String::with_capacity(content.len() + 2);
    for string in content.chunks(LONGEST_STRING) {
        value.push_str(if value.is_empty() { "\"" } else { " \"" });
        for &byte in string {
            match byte {
                b'"' | b'\\' => value.extend(['\\', byte.into()]),
                b' '..=b'~' => value.push(byte.into()),
                _ => value.push_str(&format!("\\{byte:03o}")),
            }
        }
        value.push('"');
    }
    value
}

/// What a resolver's client would see: the strings joined. `None` unless all of it is quoted.
pub fn decode(value: &str) -> Option<Vec<u8>> {
    let mut content = Vec::with_capacity(value.len());
    let mut rest = value.trim().as_bytes().strip_prefix(b"\"")?;
    loop {
        rest = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                content.push((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'));
                rest
            }
            [b'"'] => return Some(content),
            [b'"', rest @ ..] => rest.trim_ascii_start().strip_prefix(b"\"")?,
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                content.push(*byte);
                rest
            }
            [] => return None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_backslashes_and_other_alphabets_are_escaped() {
        assert_eq!(encode(r#"a "b" \ é"#.as_bytes()), r#""a \"b\" \\ \303\251""#);
    }

    #[test]
    fn long_text_is_split_at_255_bytes() {
        assert_eq!(encode(&[b'k'; 300]), format!(r#""{}" "{}""#, "k".repeat(255), "k".repeat(45)));
    }

    #[test]
    fn any_bytes_survive_the_trip() {
        let every_byte: Vec<u8> = (0..=255).cycle().take(700).collect();
        for length in [0, 1, 255, 256, 700] {
            assert_eq!(decode(&encode(&every_byte[..length])).unwrap(), &every_byte[..length]);
        }
    }

    #[test]
    fn text_outside_quotes_is_not_a_value() {
        for bad in ["plain", r#""open"#, r#""a" b"#, r#""a\""#, "\""] {
            assert_eq!(decode(bad), None, "{bad}");
        }
    }
}

//! Addresses and references, such as `module.web["a.b"].aws_security_group.this[0].id`.

/// One name, and the key that follows it with its brackets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Step<'a> {
    pub name: &'a str,
    pub key: &'a str,
}

/// A dot or a bracket inside a quoted key parts nothing.
pub fn steps(address: &str) -> Vec<Step<'_>> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let parts = address.split(|character| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        is_escaped = character == '\\' && !was_escaped;
        is_quoted ^= character == '"' && !was_escaped;
        character == '.' && !is_quoted
    });
    let parts = parts.map(|part| part.split_at(part.find('[').unwrap_or(part.len())));
    parts.map(|(name, key)| Step { name, key }).collect()
}

/// The calls that lead to a resource's module, outermost first, and the rest of its address.
pub fn split(address: &str) -> (Vec<Step<'_>>, Vec<Step<'_>>) {
    let (all, mut calls) = (steps(address), Vec::new());
    let mut rest = all.as_slice();
    while let [Step { name: "module", .. }, call, tail @ ..] = rest {
        calls.push(*call);
        rest = tail;
    }
    (calls, rest.to_vec())
}

/// How the addresses in a module start.
pub fn prefix(calls: &[Step<'_>]) -> String {
    calls.iter().map(|Step { name, key }| format!("module.{name}{key}.")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_may_hold_dots_brackets_and_quotes() {
        let (calls, rest) = split(r#"module.a["x.\"y[0].\\"].module.b.aws_vpc.main[0]"#);

        assert_eq!(prefix(&calls), r#"module.a["x.\"y[0].\\"].module.b."#);
        assert_eq!(rest, [Step { name: "aws_vpc", key: "" }, Step { name: "main", key: "[0]" }]);
    }
}

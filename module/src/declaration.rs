//! Finds the line on which a variable is declared, in source text of the C family.
//!
//! glslang makes a variable when it is first used, and its debug information gives that line as the declaration's.

use std::collections::HashMap;

/// The places in one file that look like declarations, by name.
#[derive(Default)]
pub struct Declarations<'t>(HashMap<&'t str, Vec<Declaration>>);

struct Declaration {
    line: u32,
    global: bool,
}

impl<'t> Declarations<'t> {
    /// A name is declared where it follows a type, a block's closing brace or a comma in a list of names, and no
    /// parenthesis follows it.
    pub fn of(text: &'t str) -> Self {
        let (mut found, tokens) = (Self::default(), tokens(text));
        let (mut braces, mut parentheses) = (0, 0);
        for window in tokens.windows(3) {
            let [(before, _), (name, line), (after, _)] = [window[0], window[1], window[2]];
            braces += i32::from(before == "{") - i32::from(before == "}");
            parentheses += i32::from(before == "(") - i32::from(before == ")");
            let after_type = match before {
                "return" | "else" | "do" | "case" | "struct" => false,
                "," => parentheses == 0,
                "}" => braces == 0,
                "]" => true,
                _ => is_word(before),
            };
            if after_type && is_word(name) && matches!(after, ";" | "," | "=" | "[" | ")" | ":") {
                found.0.entry(name).or_default().push(Declaration { line, global: braces == 0 && parentheses == 0 });
            }
        }
        found
    }

    /// The last declaration of `name` up to the line of its first use.
    pub fn local(&self, name: &str, used: u32) -> Option<u32> {
        let all = self.0.get(name)?;
        all[..all.partition_point(|it| it.line <= used)].last().map(|it| it.line)
    }

    /// The declaration of `name` outside all functions and structs, if there is only one.
    pub fn global(&self, name: &str) -> Option<u32> {
        let mut globals = self.0.get(name)?.iter().filter(|it| it.global);
        globals.next().filter(|_| globals.next().is_none()).map(|it| it.line)
    }
}

fn is_word(token: &str) -> bool {
    token.starts_with(in_word)
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The words and other characters outside comments and directives, each with its line.
fn tokens(mut text: &str) -> Vec<(&str, u32)> {
    let (mut tokens, mut line) = (Vec::new(), 1);
    while let Some(first) = text.chars().next() {
        let (end, kept) = match first {
            '/' if text.starts_with("/*") => (text[2..].find("*/").map(|end| end + 4), false),
            _ if first == '#' || text.starts_with("//") => (text.find('\n'), false),
            _ if in_word(first) => (text.find(|c| !in_word(c)), true),
            _ => (Some(first.len_utf8()), !first.is_whitespace()),
        };
        let token;
        (token, text) = text.split_at(end.unwrap_or(text.len()));
        tokens.extend(kept.then_some((token, line)));
        line += token.matches('\n').count() as u32;
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_told_from_uses_members_and_comments() {
        let found = Declarations::of(
            "struct Hit { float t; };
            /* Hit hit;
             */ layout(location = 0) rayPayloadEXT Hit hit;
            buffer Block { int n; } block;
            float f(float t) { return t; }
            void main() {
                float a, t; // float a;
                if (hit.t > 0) a = max(1, t);
                else t = 1;
            }",
        );
        assert_eq!([found.global("hit"), found.global("block"), found.global("t")], [Some(3), Some(4), None]);
        assert_eq!([found.local("t", 5), found.local("t", 9), found.local("a", 8)], [Some(5), Some(7), Some(7)]);
    }
}

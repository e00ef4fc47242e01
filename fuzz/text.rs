//! Changes to text that keep most of its syntax: a number for a number, and a word for a word.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;

/// Small, or past a limit: what lies between only takes long.
const NUMBERS: &str = "0 0 1 1 2 3 4 5 6 7 8 12 16 31 32 33 64 255 256 -1 -2 -0.0 0.5 1e-45 3e38 -3e38 1e39 1e308 nan inf \
                       65535 65536 2147483649 4294967295 4294967296 -2147483649 9223372036854775807 \
                       -9223372036854775808 18446744073709551615 0xffffffff";
const PHRASES: [&str; 12] = ["[]", "{}", "\"\"", "[[]]", "[0]", "true", "null", "é", "\r", "\\\n", "#", "\n"];

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Number,
    Word,
    Other,
}

/// The distinct words of some texts.
pub fn vocabulary<'t>(texts: impl Iterator<Item = &'t str>) -> Vec<String> {
    let words = texts.flat_map(tokens).filter(|&token| class(token) == Class::Word);
    words.collect::<std::collections::BTreeSet<_>>().into_iter().map(String::from).collect()
}

pub fn mutate(bytes: &[u8], vocabulary: &[String], random: &mut Pcg64) -> Vec<u8> {
    let text = String::from_utf8_lossy(bytes);
    let mut parts = if random.random_ratio(1, 5) { shuffled_lines(&text, random) } else { tokens(&text) };
    let wanted = [Class::Number, Class::Number, Class::Word, Class::Word, Class::Other][random.random_range(0..5)];
    let places: Vec<_> =
        (0..parts.len()).filter(|&at| !parts[at].contains('\n') && class(parts[at]) == wanted).collect();
    let (Some(&at), Some(&other)) = (places.choose(random), places.choose(random)) else {
        return parts.concat().into();
    };
    let end = at + group_length(&parts[at..]);
    let new = match (random.random_range(0..8), wanted) {
        (0, _) => String::new(),
        (1, _) => PHRASES[random.random_range(0..PHRASES.len())].into(),
        (2..=4, Class::Word) => vocabulary.choose(random).cloned().unwrap_or_default(),
        (2..=6, Class::Number) => Vec::from_iter(NUMBERS.split_whitespace()).choose(random).unwrap_or(&"").to_string(),
        _ => parts[other..other + group_length(&parts[other..])].concat(),
    };
    parts.splice(at..end, [&*new]);
    parts.concat().into()
}

/// The lines, with one of them left out, repeated or moved.
fn shuffled_lines<'t>(text: &'t str, random: &mut Pcg64) -> Vec<&'t str> {
    let mut lines: Vec<_> = text.split_inclusive('\n').chain(["\n"]).collect();
    let [at, to] = [(); 2].map(|()| random.random_range(0..lines.len()));
    match random.random_range(0..3) {
        0 => drop(lines.remove(at)),
        1 => lines.insert(to, lines[at]),
        _ => lines[at.min(to)..=at.max(to)].rotate_left(1),
    }
    lines
}

/// Numbers and words whole, and every other character by itself.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let inside = |c: char| c.is_alphanumeric() || c == '_' || !first.is_alphabetic() && ".-".contains(c);
        let length = text.find(|c| !inside(c)).unwrap_or(text.len());
        let (token, rest) = text.split_at(if first == '.' { 1 } else { length.max(first.len_utf8()) });
        tokens.push(token);
        text = rest;
    }
    tokens
}

fn class(token: &str) -> Class {
    match token.trim_start_matches('-').chars().next() {
        Some(first) if first.is_ascii_digit() => Class::Number,
        Some(first) if first.is_alphabetic() => Class::Word,
        _ => Class::Other,
    }
}

/// The tokens up to the bracket that closes the first, or else just that one.
fn group_length(tokens: &[&str]) -> usize {
    let mut depth = 0;
    let closes = |&token: &&str| {
        depth += i32::from(matches!(token, "[" | "{")) - i32::from(matches!(token, "]" | "}"));
        depth <= 0
    };
    1 + tokens.iter().position(closes).unwrap_or(0)
}

//! Writes random GLSL that has defined behaviour, ends, and takes other paths in neighbouring invocations.
//!
//! It is rich in what the passes look for: constants, repeated expressions, copies, dead writes, sums of products, and
//! values that are set inside a loop and read after it.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

/// How many variables there are of each type. Each invocation stores them all, and then its array.
const VARIABLES: usize = 4;
pub const WORDS_PER_INVOCATION: usize = 3 * VARIABLES;

/// In a form, `F`, `U` and `B` stand for a float, an unsigned and a Boolean expression. `F!` repeats the last `F`.
const FLOATS: &[&str] = &[
    "(F + F)",
    "(F - F)",
    "(F * F)",
    "(F * F + F)",
    "(F + F * F)",
    "(F * F - F)",
    "(F - F * F)",
    "(F * F + F * F)",
    "(F * F - F * F)",
    "(F * F!)",
    "(abs(F) - F)",
    "floor(F / 0.75)",
    "min(max(F, -4.0), 4.0)",
    "dot(vec3(F, F, 0.5), vec3(F, 0.25, F))",
    "length(vec2(F, F))",
    "length(vec3(F, F, F))",
    "sin(F)",
    "float(U & 255u)",
    "(B ? F : F)",
    "scaled(F, U)",
];
const UINTS: &[&str] = &[
    "(U + U)",
    "(U - U)",
    "(U * U)",
    "(U * U + U)",
    "(U & U)",
    "(U | U)",
    "(U ^ U)",
    "(U << (U & 31u))",
    "(U >> (U & 31u))",
    "(U / (U | 1u))",
    "max(U, U)",
    "floatBitsToUint(F)",
    "table[U & 3u]",
    "table[2]",
    "(B ? U : U)",
];
const BOOLS: &[&str] = &["(F < F)", "(U < U)", "((U & 1u) == 0u)", "((U & 3u) != 1u)", "(B && B)", "(B || B)", "(!B)"];

struct Writer {
    random: Pcg32,
    /// The counters of the loops that are open are `i0` and so on.
    loops: usize,
    last_float: String,
}

pub fn program(seed: u64) -> String {
    let mut writer = Writer { random: Pcg32::seed_from_u64(seed), loops: 0, last_float: String::new() };
    let body = String::from_iter((0..8).map(|_| writer.statement(3)));
    let each = |line: fn(usize) -> String| String::from_iter((0..VARIABLES).map(line));
    let declarations = each(|n| {
        format!("uint u{n} = (id + {n}u) * 2654435761u >> {n}; float f{n} = float(u{n} % 1000u) / 300.0 - 1.5;\n")
    });
    let stores = each(|n| {
        format!("words[first++] = u{n}; words[first++] = floatBitsToUint(f{n}); words[first++] = table[{n}];\n")
    });
    format!(
        "layout(binding = 0) buffer B {{ uint words[]; }};
float scaled(float value, uint by) {{ if (by % 3u == 0u) return value; value *= 0.3; return value + 1.0; }}
void swap(inout uint a, inout uint b) {{ uint old = a; a = b; b = old; }}
void main() {{
uint id = gl_LaunchIDEXT.x, first = id * {WORDS_PER_INVOCATION}u, table[4] = uint[](id, 1u, 2u, 3u);
{declarations}{body}{stores}}}"
    )
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    fn variable(&mut self, prefix: char) -> String {
        format!("{prefix}{}", self.random.random_range(0..VARIABLES))
    }

    fn statement(&mut self, depth: u32) -> String {
        let (f, u, other) = (self.variable('f'), self.variable('u'), self.variable('u'));
        match self.random.random_range(0..if depth == 0 { 8 } else { 13 }) {
            // The clamp keeps floats from all ending as infinities, which would hide their roundings.
            0..=2 => self.fill(&format!("{f} = clamp(F, -50.0, 50.0);\n"), 3),
            3 | 4 => self.fill(&format!("{u} = U;\n"), 3),
            5 => self.fill("table[U & 3u] += U;\n", 2),
            6 if self.loops > 0 => {
                let exit = self.pick(&["if (B) break;\n", "if (B) continue;\n"]);
                self.fill(exit, 2)
            }
            6 => self.fill(&format!("{{ uint old = {u}; {u} = U; {other} += old; }}\n"), 2),
            7 => format!("swap({u}, {other});\n"),
            8 => format!("if ({}) {}", self.fill("B", 2), self.block(depth)),
            9 => format!("if ({}) {} else {}", self.fill("B", 2), self.block(depth), self.block(depth)),
            10 => {
                let (selector, [zero, one, rest]) = (self.fill("U", 1), [(); 3].map(|()| self.block(depth)));
                format!("switch ({selector} & 3u) {{\ncase 0u: {zero} case 1u: {one} break;\ndefault: {rest}}}\n")
            }
            _ => {
                let (i, count) = (format!("i{}", self.loops), self.fill("U", 1));
                self.loops += 1;
                let body = self.block(depth);
                self.loops -= 1;
                format!("for (uint {i} = 0u; {i} < ({count} & 3u); {i}++) {body}")
            }
        }
    }

    fn block(&mut self, depth: u32) -> String {
        let count = self.random.random_range(1..=3);
        format!("{{\n{}}}\n", String::from_iter((0..count).map(|_| self.statement(depth - 1))))
    }

    /// Replaces the letters that stand for expressions in a form, with ones up to `depth` forms deep.
    fn fill(&mut self, form: &str, depth: u32) -> String {
        let (mut text, mut rest) = (String::new(), form);
        while let Some(first) = rest.chars().next() {
            let in_name = text.ends_with(|c: char| c.is_ascii_alphabetic());
            if let Some(after) = rest.strip_prefix("F!") {
                (text, rest) = (text + &self.last_float, after);
                continue;
            }
            text += &if "FUB".contains(first) && !in_name { self.expression(first, depth) } else { first.into() };
            rest = &rest[1..];
        }
        text
    }

    fn expression(&mut self, ty: char, depth: u32) -> String {
        let (is_leaf, is_constant) = (depth == 0 || self.random.random_ratio(1, 4), self.random.random_ratio(1, 4));
        let form = match (ty, is_leaf, is_constant) {
            ('F', true, true) => self.pick(&["0.0", "1.0", "(-1.0)", "0.1", "3.0"]).into(),
            ('U', true, true) => self.pick(&["0u", "1u", "7u", "0xFFFFFFFFu"]).into(),
            ('F', true, false) => self.variable('f'),
            ('U', true, false) if self.loops > 0 && self.random.random() => format!("i{}", self.loops - 1),
            ('U', true, false) => self.variable('u'),
            ('F', ..) => self.pick(FLOATS).into(),
            ('U', ..) => self.pick(UINTS).into(),
            (_, true, true) => self.pick(&["true", "false"]).into(),
            (_, true, false) => self.pick(&BOOLS[..4]).into(),
            _ => self.pick(BOOLS).into(),
        };
        let text = if is_leaf && ty != 'B' { form } else { self.fill(&form, depth.saturating_sub(1)) };
        if ty == 'F' {
            self.last_float.clone_from(&text);
        }
        text
    }
}

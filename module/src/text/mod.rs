//! SPIR-V as text: the assembly of `spirv-as` and `spirv-dis`, and the listing that `glslang -H` prints.
//!
//! [`assembly`] and [`listing`] each cut their dialect into [`Statement`]s, and [`encode`] turns those into words by
//! the grammar. Text comes as people paste it, so what stands above the header is skipped, and so are lone `|` lines.

mod assembly;
mod disassemble;
mod encode;
mod listing;
mod names;
mod number;
#[cfg(test)]
mod tests;
mod version;

pub(crate) use version::least_version;

use crate::{Error, Result};

pub(crate) struct Assembled {
    /// The version among them is 0 if the text states none.
    pub words: Vec<u32>,
    /// The line of the text, from 1, on which each instruction stands.
    pub lines: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Assembly,
    Listing,
}

#[derive(Clone, Copy)]
struct Token<'t> {
    /// Where it starts in the text, in bytes.
    at: usize,
    /// For a string, what stands between the quotes.
    text: &'t str,
    quoted: bool,
}

/// One instruction. Its result type, if it has one, is the first operand.
struct Statement<'t> {
    result: Option<Token<'t>>,
    /// Without `Op`.
    opcode: Token<'t>,
    operands: Vec<Token<'t>>,
}

/// What the comments above the first instruction state, or 0.
#[derive(Default)]
struct Header {
    version: u32,
    generator: u32,
    bound: u32,
}

struct Fault {
    at: usize,
    cause: String,
}

type Parsed<T> = std::result::Result<T, Fault>;

/// An instruction's length has 16 bits.
const MAX_LENGTH: usize = 0xFFFF;

impl Token<'_> {
    fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault { at: self.at, cause: cause.into() }
    }

    fn expected(&self, what: &str) -> Fault {
        let quote = if self.quoted { '"' } else { '`' };
        self.fault(format!("expected {what}, found {quote}{}{quote}", excerpt(self.text)))
    }
}

impl<'t> Statement<'t> {
    fn push(&mut self, operand: Token<'t>) -> Parsed<()> {
        self.operands.push(operand);
        if self.operands.len() > MAX_LENGTH { Err(self.too_long()) } else { Ok(()) }
    }

    fn too_long(&self) -> Fault {
        self.opcode.fault(format!("this instruction is over the limit of {MAX_LENGTH} words"))
    }
}

/// The start of `text`, on one line.
fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    let mut shown = String::new();
    for (index, character) in text.chars().take(LONGEST + 1).enumerate() {
        match character {
            _ if index == LONGEST => shown.push_str("..."),
            '\'' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown
}

/// Each line from byte `start` on, trimmed, with where it then starts.
fn lines_from(text: &str, start: usize) -> impl Iterator<Item = (usize, &str)> {
    let lines = text[start..].split_inclusive('\n').scan(start, |end, line| {
        *end += line.len();
        Some((*end - line.trim_start().len(), line.trim()))
    });
    lines.filter(|(_, line)| !matches!(*line, "" | "|"))
}

/// The dialect, and the byte at which the module starts.
fn survey(text: &str) -> (Dialect, usize) {
    let found = lines_from(text, 0).find_map(|(at, line)| match line {
        "; SPIR-V" => Some((Dialect::Assembly, at)),
        _ if line.starts_with("OpCapability") => Some((Dialect::Assembly, 0)),
        _ if line.starts_with(listing::VERSION) => Some((Dialect::Listing, at)),
        _ => None,
    });
    let headless = || lines_from(text, 0).find(|(_, line)| line.starts_with("Capability "));
    found.or_else(|| headless().map(|(at, _)| (Dialect::Listing, at))).unwrap_or((Dialect::Assembly, 0))
}

pub(crate) fn assemble(name: &str, text: &str) -> Result<Assembled> {
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    let assembled = match survey(text) {
        (Dialect::Assembly, start) => assembly::read(text, start),
        (Dialect::Listing, start) => listing::read(text, start),
    };
    assembled.map_err(|Fault { at, cause }| {
        let (line, before) = (1..).zip(text[..at].split('\n')).last().unwrap_or((1, ""));
        Error::Syntax { module: name.into(), line, column: before.chars().count() as u32 + 1, cause }
    })
}

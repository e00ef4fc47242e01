//! Statements to words, by the grammar.

use std::collections::{HashMap, HashSet};

use rspirv::grammar::OperandKind;
use spirv::Op;

use super::names::{self, Enumeration, Expected};
use super::{Assembled, Dialect, Fault, Header, MAX_LENGTH, Parsed, Statement, Token, excerpt, number};
use crate::module::instruction::grammar;
use crate::{Module, Scalar};

const HEADER_WORDS: usize = 5;

/// SPIR-V's universal limit on the bound of ids.
const MAX_BOUND: u32 = 0x3F_FFFF;

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The id that `text` is the number of.
pub(super) fn numeric_id(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&id| id < MAX_BOUND && is_number(text) && !text.starts_with('0'))
}

pub(super) struct Encoder<'t> {
    text: &'t str,
    dialect: Dialect,
    words: Vec<u32>,
    lines: Vec<u32>,
    /// The byte up to which lines have been counted.
    counted: usize,
    ids: Ids<'t>,
    /// The type of each scalar type's id, and of each value of such a type.
    scalars: HashMap<u32, Scalar>,
    instruction_sets: HashMap<u32, &'t str>,
}

#[derive(Default)]
struct Ids<'t> {
    named: HashMap<&'t str, u32>,
    reserved: HashSet<u32>,
    last_named: u32,
    largest: u32,
}

/// The instruction being encoded.
struct Open<'s, 't> {
    /// The position of its first word.
    start: usize,
    expected: Expected,
    rest: &'s [Token<'t>],
}

impl<'t> Encoder<'t> {
    pub fn new(text: &'t str, dialect: Dialect) -> Self {
        let (words, lines) = (vec![0; HEADER_WORDS], Vec::new());
        let (ids, scalars, instruction_sets) = Default::default();
        Self { text, dialect, words, lines, counted: 0, ids, scalars, instruction_sets }
    }

    /// Keeps a number from being given to a named id.
    pub fn reserve(&mut self, id: Option<u32>) {
        self.ids.reserved.extend(id);
    }

    pub fn finish(mut self, header: Header) -> Parsed<Assembled> {
        if self.lines.is_empty() {
            return Err(Fault { at: self.text.len(), cause: "the text has no SPIR-V instructions".into() });
        }
        let bound = header.bound.min(MAX_BOUND).max(self.ids.largest + 1);
        self.words[..HEADER_WORDS].copy_from_slice(&[spirv::MAGIC_NUMBER, header.version, header.generator, bound, 0]);
        Ok(Assembled { words: self.words, lines: self.lines })
    }

    pub fn statement(&mut self, statement: &Statement<'t>) -> Parsed<()> {
        let Statement { result, opcode, ref operands } = *statement;
        let unknown = || opcode.fault(format!("unknown instruction Op{}", excerpt(opcode.text)));
        let entry = names::instruction(opcode.text, self.dialect).ok_or_else(unknown)?;
        let name = entry.opname;
        let mut operands = operands.clone();
        match (entry.operands.iter().position(|operand| operand.kind == OperandKind::IdResult), result) {
            (Some(position), Some(result)) if position <= operands.len() => operands.insert(position, result),
            (Some(_), None) => return Err(opcode.fault(format!("Op{name} needs an id for its result"))),
            (None, Some(result)) => return Err(result.fault(format!("Op{name} has no result"))),
            _ => {}
        }

        let mut open = Open { start: self.words.len(), expected: Expected::default(), rest: &operands };
        if entry.opcode == Op::HitObjectRecordFromQueryEXT {
            // Revisions newer than the tables add an operand.
            open.expected.replace(None);
        }
        open.expected.push(entry.operands);
        self.words.push(0);
        while let Some(&token) = open.rest.split_off_first() {
            let kind = open.expected.next().ok_or_else(|| token.expected(&format!("the end of Op{name}")))?;
            self.operand(&mut open, kind, token)?;
        }
        if let Some(kind) = open.expected.required() {
            return Err(opcode.fault(format!("Op{name} lacks an operand ({kind:?})")));
        }
        let length = self.words.len() - open.start;
        if length > MAX_LENGTH {
            return Err(statement.too_long());
        }
        if self.words.len() > Module::MAX_WORDS {
            return Err(opcode.fault(format!("the module is over the limit of {} MiB", Module::MAX_WORDS >> 18)));
        }
        self.words[open.start] = (length as u32) << 16 | entry.opcode as u32;
        self.remember(entry.opcode, open.start, &operands);
        self.count_lines(result.unwrap_or(opcode).at);
        Ok(())
    }

    fn count_lines(&mut self, at: usize) {
        let breaks = self.text[self.counted..at].matches('\n').count() as u32;
        self.lines.push(self.lines.last().unwrap_or(&1) + breaks);
        self.counted = at;
    }

    /// Notes what later literals depend on.
    fn remember(&mut self, op: Op, start: usize, operands: &[Token<'t>]) {
        let is_typed = || grammar(op as u32).is_some_and(|entry| entry.operands[0].kind == OperandKind::IdResultType);
        let (id, scalar) = match (op, &self.words[start + 1..]) {
            (Op::TypeInt, &[id, width @ 1..=64, 0]) => (id, Scalar::Uint(width as u8)),
            (Op::TypeInt, &[id, width @ 1..=64, _]) => (id, Scalar::Int(width as u8)),
            (Op::TypeFloat, &[id, width @ (16 | 32 | 64)]) => (id, Scalar::Float(width as u8)),
            (Op::ExtInstImport, &[id, ..]) => {
                self.instruction_sets.insert(id, operands[1].text);
                return;
            }
            (_, [ty, id, ..]) if self.scalars.contains_key(ty) && is_typed() => (*id, self.scalars[ty]),
            _ => return,
        };
        if scalar.bits() >= 8 {
            self.scalars.insert(id, scalar);
        }
    }

    fn operand(&mut self, open: &mut Open<'_, 't>, kind: OperandKind, token: Token<'t>) -> Parsed<()> {
        use OperandKind::*;
        let listed = self.dialect == Dialect::Listing;
        let word = match kind {
            LiteralString if token.quoted => return self.string(token),
            _ if token.quoted => return Err(token.expected(&format!("an operand of the kind {kind:?}"))),
            // A listing gives these, and all after them, as raw words.
            LiteralString | LiteralContextDependentNumber if listed => {
                for token in [token].iter().chain(std::mem::take(&mut open.rest)) {
                    self.words.push(self.raw_word(*token)?);
                }
                open.expected.replace(None);
                return Ok(());
            }
            LiteralString => return Err(token.expected("a string")),
            // glslang's debug information has 0 where it has nothing to name.
            IdRef if listed && token.text == "0" => 0,
            IdResultType | IdResult | IdRef | IdScope | IdMemorySemantics => self.id(token)?,
            LiteralInteger => self.raw_word(token)?,
            LiteralFloat if listed => self.raw_word(token)?,
            LiteralFloat => return self.number(token, Scalar::Float(32)),
            // The first operand is a constant's type or a switch's selector.
            LiteralContextDependentNumber => {
                let scalar = self.scalars.get(&self.words[open.start + 1]);
                let untyped = || token.fault("this number's type is not an integer or IEEE float type declared above");
                return self.number(token, *scalar.ok_or_else(untyped)?);
            }
            LiteralExtInstInteger => self.extended_opcode(open, token)?,
            LiteralSpecConstantOpInteger => {
                let numbered = || token.text.parse().ok().and_then(grammar);
                let entry = names::instruction(token.text, self.dialect).or_else(numbered);
                let entry = entry.ok_or_else(|| token.expected("an opcode, without `Op`"))?;
                open.expected.replace(Some(&[]));
                open.expected.push_inputs(entry);
                entry.opcode as u32
            }
            _ => self.enumerant(open, kind, token)?,
        };
        self.words.push(word);
        Ok(())
    }

    fn id(&mut self, token: Token<'t>) -> Parsed<u32> {
        let is_name = |name: &&str| !name.is_empty() && !name.contains(['%', '"', '=', ',']);
        let id = match self.dialect {
            Dialect::Assembly => token.text.strip_prefix('%').filter(is_name).map(|name| self.ids.number(name)),
            Dialect::Listing => numeric_id(token.text),
        };
        let id = id.ok_or_else(|| token.expected("an id"))?;
        self.ids.largest = self.ids.largest.max(id);
        Ok(id)
    }

    fn raw_word(&self, token: Token) -> Parsed<u32> {
        let word = number::words(token.text, Scalar::Uint(32)).and_then(|mut words| words.next());
        word.filter(|_| !token.quoted).ok_or_else(|| token.expected("a number from 0 to 4294967295"))
    }

    fn number(&mut self, token: Token, scalar: Scalar) -> Parsed<()> {
        let words = number::words(token.text, scalar);
        self.words.extend(words.ok_or_else(|| token.expected(&format!("a number that fits the type {scalar}")))?);
        Ok(())
    }

    fn string(&mut self, token: Token) -> Parsed<()> {
        let text = if self.dialect == Dialect::Assembly { unescape(token.text) } else { token.text.into() };
        if text.contains('\0') {
            return Err(token.fault("a string cannot hold a null character"));
        }
        let mut bytes = text.into_bytes();
        bytes.resize(bytes.len() / 4 * 4 + 4, 0);
        self.words.extend(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
        Ok(())
    }

    fn extended_opcode(&self, open: &mut Open, token: Token) -> Parsed<u32> {
        if is_number(token.text) {
            open.expected.replace(None);
            return self.raw_word(token);
        }
        let set = self.words.last().and_then(|set| self.instruction_sets.get(set));
        let set = set.ok_or_else(|| token.fault("this instruction's set is not imported above"))?;
        let entry = names::instruction_set(set).and_then(|table| table.iter().find(|entry| entry.opname == token.text));
        let entry = entry.ok_or_else(|| token.expected(&format!("an instruction of {}", excerpt(set))))?;
        open.expected.replace(Some(entry.operands).filter(|_| !set.starts_with("NonSemantic.")));
        Ok(entry.opcode.into())
    }

    fn enumerant(&self, open: &mut Open, kind: OperandKind, token: Token) -> Parsed<u32> {
        let unsupported = || token.fault(format!("an operand of the kind {kind:?} is not supported in text"));
        let enumeration = Enumeration::of(kind).ok_or_else(unsupported)?;
        let value = |name| {
            let unknown =
                || token.fault(format!("the {} `{}` is unknown or not supported", enumeration.kind, excerpt(name)));
            enumeration.value(name, self.dialect).ok_or_else(unknown)
        };
        let word = match self.dialect {
            Dialect::Listing if is_number(token.text) => self.raw_word(token)?,
            // A listing parts the bits of a mask with spaces, from the lowest up.
            Dialect::Listing if enumeration.is_mask() => {
                let mut word = value(token.text)?;
                while let Some(bit) = open.rest.first().and_then(|next| enumeration.value(next.text, self.dialect))
                    && (1..bit).contains(&word)
                {
                    word |= bit;
                    open.rest = &open.rest[1..];
                }
                word
            }
            _ if enumeration.is_mask() => token.text.split('|').try_fold(0, |word, name| Ok(word | value(name)?))?,
            _ => value(token.text)?,
        };
        open.expected.push(&enumeration.parameters(word));
        Ok(word)
    }
}

impl<'t> Ids<'t> {
    /// Named ids take the free numbers in order of appearance, as with `spirv-as --preserve-numeric-ids`.
    fn number(&mut self, name: &'t str) -> u32 {
        numeric_id(name).unwrap_or_else(|| {
            *self.named.entry(name).or_insert_with(|| {
                self.last_named += 1;
                while self.reserved.contains(&self.last_named) {
                    self.last_named += 1;
                }
                self.last_named
            })
        })
    }
}

/// A backslash stands for the character after it.
fn unescape(text: &str) -> String {
    let mut characters = text.chars();
    std::iter::from_fn(|| characters.next().and_then(|next| if next == '\\' { characters.next() } else { Some(next) }))
        .collect()
}

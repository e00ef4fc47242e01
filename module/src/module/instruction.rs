//! One instruction of a module, with checked access to its operands.

use std::fmt;
use std::sync::LazyLock;

use rspirv::grammar::{self, OperandKind, OperandQuantifier};
use spirv::Op;

use crate::{Error, Module, Result};

/// A SPIR-V `<id>`. Zero stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u32);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

#[derive(Clone, Copy)]
pub struct Instruction<'m> {
    pub module: &'m Module,
    /// The position in the module, counting instructions from 0.
    pub index: u32,
    pub op: Op,
    pub result_type: Id,
    pub result: Id,
    /// The words after the result type and the result.
    pub operands: &'m [u32],
}

pub(crate) type Grammar = &'static grammar::Instruction<'static>;

pub(crate) fn grammar(opcode: u32) -> Option<Grammar> {
    static BY_OPCODE: LazyLock<Vec<Grammar>> = LazyLock::new(|| {
        let mut table: Vec<_> = grammar::INSTRUCTION_TABLE.iter().collect();
        table.sort_by_key(|entry| entry.opcode as u32);
        table
    });
    BY_OPCODE.binary_search_by_key(&opcode, |entry| entry.opcode as u32).ok().map(|found| BY_OPCODE[found])
}

impl<'m> Instruction<'m> {
    pub fn word(&self, position: usize) -> Result<u32> {
        self.operands.get(position).copied().ok_or_else(|| self.invalid("an operand is missing"))
    }

    pub fn id(&self, position: usize) -> Result<Id> {
        self.word(position).map(Id)
    }

    /// The operands from `position` on, which may be none.
    pub fn rest(&self, position: usize) -> &'m [u32] {
        self.operands.get(position..).unwrap_or_default()
    }

    /// An operand that is a member of one of SPIR-V's enumerations.
    pub fn enumerant<T>(&self, position: usize, from_word: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(position)?;
        let kind = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
        from_word(word).ok_or_else(|| self.unsupported(format!("{kind} {word}")))
    }

    /// The literal string at `position`, and the position after it.
    pub fn string(&self, position: usize) -> (String, usize) {
        let bytes = self.rest(position).iter().flat_map(|word| word.to_le_bytes());
        let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        (String::from_utf8_lossy(&bytes).into_owned(), position + bytes.len() / 4 + 1)
    }

    /// The ids among the leading operands, which are all that can name a variable or a function.
    pub fn leading_ids(&self) -> Vec<Id> {
        let logical = grammar(self.op as u32).map_or(&[][..], |entry| entry.operands);
        let logical = logical.iter().filter(|o| !matches!(o.kind, OperandKind::IdResult | OperandKind::IdResultType));
        let mut words = self.operands.iter().map(|&word| Id(word));
        let mut ids = Vec::new();
        for operand in logical {
            match (operand.kind, operand.quantifier) {
                (OperandKind::PairIdRefIdRef, _) | (OperandKind::IdRef, OperandQuantifier::ZeroOrMore) => {
                    ids.extend(&mut words);
                }
                (OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics, _) => {
                    ids.extend(words.next());
                }
                (OperandKind::LiteralExtInstInteger, _) => ids.extend(words.by_ref().skip(1)),
                _ => break,
            }
        }
        ids
    }

    /// The capabilities of which a module must declare one, to use this opcode.
    pub fn enabling_capabilities(&self) -> &'static [spirv::Capability] {
        grammar(self.op as u32).map_or(&[], |entry| entry.capabilities)
    }

    pub fn invalid(&self, cause: impl Into<String>) -> Error {
        Error::Invalid { at: Box::new(self.module.locate(self.index)), cause: cause.into() }
    }

    pub fn unsupported(&self, feature: impl Into<String>) -> Error {
        Error::Unsupported { at: Box::new(self.module.locate(self.index)), feature: feature.into() }
    }
}

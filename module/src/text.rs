//! SPIR-V as text.

use crate::{Error, Instruction, Result};

pub(crate) struct Assembled {
    pub words: Vec<u32>,
    /// The line of the text, from 1, on which each instruction stands.
    pub lines: Vec<u32>,
}

pub(crate) fn assemble(name: &str, _text: &str) -> Result<Assembled> {
    Err(Error::Malformed { module: name.into(), cause: "SPIR-V as text is not supported".into() })
}

pub(crate) fn disassemble(instruction: &Instruction) -> String {
    format!("{} = Op{:?} {:?}", instruction.result, instruction.op, instruction.operands)
}

//! Where an instruction is, for messages.

use std::fmt;

/// An instruction's place, in words that need no module to be read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub module: String,
    pub index: u32,
    /// The instruction, disassembled.
    pub instruction: String,
    pub source: Option<SourceLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLine {
    pub file: String,
    pub number: u32,
    pub text: Option<String>,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.source {
            Some(line) => write!(f, "{}:{}", line.file, line.number),
            None => write!(f, "{}: instruction {} (`{}`)", self.module, self.index, self.instruction),
        }
    }
}

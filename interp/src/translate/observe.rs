//! What translation adds for recording and coverage.

use spvray_module::{Instruction, Result};

use super::Translator;

impl<'a> Translator<'a> {
    /// Called before each instruction of a function, annotations and debug information included.
    pub(super) fn observe_before(&mut self, _it: Instruction<'a>) -> Result<()> {
        Ok(())
    }

    /// Called after each global variable, and after each instruction that does something and is no terminator.
    pub(super) fn observe_after(&mut self, _it: Instruction<'a>) -> Result<()> {
        Ok(())
    }
}

/// What the probes of one shader share while it is translated.
#[derive(Default)]
pub struct Observations {}

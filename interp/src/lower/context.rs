//! What the shaders of one job are lowered for, and what they share.

use crate::code::descriptor::Slots;
use crate::code::finding_kind::Checks;
use crate::code::origin::Origins;

/// What a program is lowered for. Only the last can change what it computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Run,
    Cover,
    Record,
    Vary,
}

/// What all the programs of a job share.
pub struct Lowering {
    pub purpose: Purpose,
    pub checks: Checks,
    pub subgroup_size: u32,
    pub origins: Origins,
    pub slots: Slots,
}

impl Lowering {
    pub fn new(purpose: Purpose, checks: Checks, subgroup_size: u32) -> Self {
        Self { purpose, checks, subgroup_size, origins: Origins::default(), slots: Slots::default() }
    }
}

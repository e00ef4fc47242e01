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

/// A step of lowering that only makes a program faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Folds constants and branches, reuses equal values, forwards variables to their reads, and finds constant tables.
    Simplify,
    RemoveDeadCode,
    /// Runs the ways out of a loop after it, once for all lanes.
    DeferExits,
    /// Computes before a loop what does not change in it.
    Hoist,
    /// Merges an operation into its only use.
    Fuse,
    /// Leaves the result of a read in its variable's register.
    ReadInPlace,
    /// Gives a register to one value after another.
    ReuseRegisters,
    /// Lets thin waves wait for each other, and go on as one.
    Regroup,
}

impl Pass {
    pub const ALL: [Self; 8] = [
        Self::Simplify,
        Self::RemoveDeadCode,
        Self::DeferExits,
        Self::Hoist,
        Self::Fuse,
        Self::ReadInPlace,
        Self::ReuseRegisters,
        Self::Regroup,
    ];
}

/// What all the programs of a job share.
pub struct Lowering {
    pub purpose: Purpose,
    pub checks: Checks,
    pub subgroup_size: u32,
    pub skipped_passes: Vec<Pass>,
    pub origins: Origins,
    pub slots: Slots,
}

impl Lowering {
    pub fn new(purpose: Purpose, checks: Checks, subgroup_size: u32) -> Self {
        let (skipped_passes, origins, slots) = Default::default();
        Self { purpose, checks, subgroup_size, skipped_passes, origins, slots }
    }

    pub fn runs(&self, pass: Pass) -> bool {
        !self.skipped_passes.contains(&pass)
    }
}

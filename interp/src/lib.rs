//! The engine: from SPIR-V modules to bytecode to results, 64 invocations at a time.
//!
//! Its folders are layers, and each imports only those before it:
//!
//! 1. `code` is what a shader becomes: a flat, scalar form to optimise, and a program to run.
//! 2. `lower` takes SPIR-V there, and adds checks and probes if they were asked for.
//! 3. `bind` ties a job to memory and scenes, and cuts each launch into tasks.
//! 4. `check` holds the rules that shaders and scenes can break, and gathers the findings.
//! 5. `tape` is what is written down about invocations that are watched.
//! 6. `exec` runs a wave: `code::ops` for arithmetic, effects for the rest.
//! 7. `run` takes a job's steps, and spreads waves over threads.
//! 8. `explain` tells what one invocation did, `replay` runs invocations again under the freedoms that a GPU has, and
//!    [`split`] shares launches among processes. None knows another. The first two are public as [`record`] and [`vary`].
//!
//! Start at [`Machine`]. This crate opens no file and prints nothing.

mod bind;
mod check;
mod code;
mod error;
mod exec;
mod explain;
mod lower;
mod replay;
mod run;
pub mod split;
mod tape;

pub use bind::cancellation::Cancellation;
pub use bind::options::{Options, Region};
pub use check::{Finding, Remark};
pub use code::finding_kind::{Checks, FindingKind};
pub use code::print::Printed;
pub use error::{Error, Result};
pub use lower::context::Pass;
pub use lower::support::{self, stage_name};
pub use lower::{listing, unsupported};
pub use run::dispatch::Progress;
pub use run::machine::{Machine, run};
pub use run::outcome::{DispatchStats, Outcome};

/// The record of one invocation, and the coverage of all.
pub mod record {
    pub use crate::explain::*;
}

/// Replays under the freedoms that the specification grants.
pub mod vary {
    pub use crate::replay::*;
}

//! The engine: from SPIR-V modules to bytecode to results, 64 invocations at a time.
//!
//! A shader's path through this crate:
//!
//! 1. `translate` turns its SPIR-V into the flat, scalar form of `ir`.
//! 2. `passes` optimise that, add checks if they were asked for, and emit a `program`.
//! 3. `dispatch` cuts a launch into waves, and `exec` runs each: `ops` for arithmetic, effects for the rest.
//! 4. `check` holds the rules that shaders and scenes can break, and gathers the findings.
//!
//! `record` and `vary` run the same engine on programs lowered for them: to watch an invocation, and to replay it under
//! the freedoms that a GPU has.
//!
//! Start at [`Machine`]. This crate opens no file and prints nothing.

mod check;
mod descriptor;
mod dispatch;
mod error;
mod exec;
mod grid;
mod ir;
mod lanes;
mod launch;
mod machine;
pub mod math;
mod memory;
mod ops;
mod options;
mod passes;
mod print;
mod program;
pub mod record;
mod scene;
pub mod support;
pub mod texture;
mod translate;
pub mod vary;

pub use check::{Finding, FindingKind, Remark};
pub use dispatch::{DispatchStats, Progress};
pub use error::{Error, Result};
pub use machine::{Machine, Outcome, run, unsupported};
pub use options::{Checks, Options, Region};
pub use print::Printed;
pub use support::stage_name;

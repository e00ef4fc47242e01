//! What the library and the command both tell of a job, as words, JSON and files.
//!
//! Start at [`run::Run`], which says whether a job passed, and at [`judge`]. This crate parses no arguments and prints
//! nothing.

pub mod coverage;
pub mod diagnostic;
mod error;
pub mod explain;
pub mod files;
pub mod json;
pub mod judge;
pub mod out_folder;
pub mod run;
pub mod sources;

pub use error::{Error, Result, engine_error};

//! What is written down while shaders are watched: one invocation's entries, stops and memory, and the coverage of all.
//!
//! This is plain data. `exec::record` fills it, and `explain` reads it.

pub mod coverage;
pub mod entry;
pub mod history;
pub mod past;
pub mod stops;

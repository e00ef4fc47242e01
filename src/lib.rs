//! A CPU reference interpreter for SPIR-V ray-tracing shaders.

/// The `spvray` command itself. It is no part of the library's promise.
#[doc(hidden)]
pub mod cli;

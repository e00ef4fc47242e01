#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

/// The `spvray` command itself. It is no part of the library's promise.
#[doc(hidden)]
pub mod cli;

#[doc(inline)]
pub use spvray_library::*;

#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

/// The `spvray` command itself. It is no part of the library's promise.
#[doc(hidden)]
pub mod cli;
mod library;

pub use library::error::{Error, ErrorKind, Result};
pub use library::finding::{Finding, Location};
pub use library::image::Image;
pub use library::job::{Checks, Job};
pub use library::outputs::Outputs;
pub use library::record::{Ray, Record};
pub use library::test::{Hit, Results, Test};

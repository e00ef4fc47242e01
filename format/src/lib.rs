//! The job-file format: what its reader and its writer must agree on, and the writer, [`freeze`].
//!
//! The reader is in `spvray-scenes`, with the compilers and decoders that it needs. This crate needs none, so that the
//! capture layer can take it into another program.

pub mod declared;
mod first_builds;
pub mod freeze;
mod names;
pub mod shapes;
pub mod types;
pub mod words;

pub use first_builds::{bottom_levels, used_before_built};
pub use names::{check_name, file_stem};

/// The newest version of the format.
pub const VERSION: u32 = 1;
pub const MAX_FILE_BYTES: usize = 16 << 20;

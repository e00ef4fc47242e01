//! Runs SPIR-V ray-tracing shaders on the CPU. This is the API of the `spvray` crate, without the command.
//!
//! Start at [`Job`]. `docs/library.md` is the manual.
//!
//! A job is the text of a job file and a list of edits, so the library has no second model of one, and can say whatever
//! the format can. Values go in and come out through serde. No type of an inner crate is part of the API.
#![warn(missing_docs)]

mod compare;
mod comparison;
mod coverage;
mod error;
mod finding;
mod hit;
mod image;
mod job;
mod layout;
mod loaded;
mod outputs;
mod progress;
mod record;
mod run;
mod session;
mod test;
mod value;
mod view;

pub use comparison::{Comparison, Counts, Element, ResourceComparison, Verdict};
pub use coverage::{Branch, Coverage, FileCoverage, Function};
pub use error::{Error, ErrorKind, Result};
pub use finding::{Finding, Location};
pub use hit::Hit;
pub use image::Image;
pub use job::{Checks, Job};
pub use layout::Layout;
pub use outputs::Outputs;
pub use progress::{Cancellation, Progress};
pub use record::{Ray, Record};
pub use run::{Dispatch, Run};
pub use session::Session;
pub use test::{Results, Test};

//! The public API. It wraps the inner crates, so that none of their types is part of the promise.
//!
//! A [`job::Job`] is the text of a job file and a list of edits, so the library has no second model of a job, and can
//! say whatever the format can. Values go in and come out through serde.

pub mod error;
pub mod finding;
pub mod image;
pub mod job;
pub mod outputs;
pub mod record;
pub mod test;
mod view;

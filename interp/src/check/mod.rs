//! The rules that shaders and scenes can break, and the findings that say so.
//!
//! Whoever sees a rule broken states the facts, as a [`fault::Fault`]. With its words from `wording` and its place that
//! is a [`Sighting`], and the [`Tally`] gathers the sightings that have one cause into a [`Finding`].

pub mod fault;
mod finding;
pub mod host;
pub mod image;
mod kinds;
pub mod oddity;
pub mod race;
pub mod ray;
mod sighting;
mod tally;
mod wording;

pub use finding::{Finding, Remark};
pub use sighting::{Key, Sighting};
pub use tally::Tally;

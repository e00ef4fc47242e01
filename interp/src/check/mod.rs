//! The rules that shaders and scenes can break, and the findings that say so.

mod finding;
pub mod host;
pub mod race;
pub mod ray;
pub mod scene;
mod tally;
pub mod undefined;

pub use finding::{Finding, Key, Note, Remark, Sighting};
pub use tally::Tally;

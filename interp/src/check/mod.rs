//! The rules that shaders and scenes can break, and the findings that say so.

mod declared;
mod finding;
pub mod host;
mod kind;
pub mod origin;
pub mod race;
pub mod ray;
pub mod scene;
mod tally;

pub use declared::{Agreement, Declared};
pub use finding::{At, Finding, Key, Note, Remark, Sighting, Spot};
pub use kind::FindingKind;
pub use origin::{Cause, Lack, Origins};
pub use tally::Tally;

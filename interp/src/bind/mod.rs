//! A job, tied to memory: its options, its programs, its scenes, and each dispatch with what it can reach.
//!
//! Nothing here knows about waves.

pub mod cancellation;
pub mod cells;
pub mod footprint;
pub mod grid;
pub mod launch;
pub mod ledger;
pub mod memory;
pub mod options;
pub mod overlay;
pub mod prepared;
pub mod scene;
pub mod table;
pub mod texture;

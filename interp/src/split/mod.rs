//! Runs a job's launches in other processes, with the results of one.
//!
//! A [`Conductor`] takes the job's steps, and stops at each *round*: a dispatch, or several of one pipeline. It cuts the
//! round into [`Shard`]s, and any [`Replica`] of the job can run any of them, from a snapshot of the conductor's memory.
//!
//! Nothing is assumed of the shaders. A shard notes each byte that it reads or writes. If no shard touched a byte that
//! another wrote, then none could have seen another, and their writes together are what one process would have made.
//! Otherwise the round is dropped, and tried again with one dispatch, and at last with one shard.
//!
//! What passes between the two is plain bytes, which only the same version can read. Carrying them is the caller's work.

mod conductor;
mod patch;
mod plan;
mod replica;
mod shard;
mod snapshot;

pub use conductor::Conductor;
pub use replica::Replica;
pub use shard::Shard;

fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("every list knows its length")
}

//! Takes a job's steps. [`machine`] holds the state between them, and [`dispatch`] spreads one launch over the threads.

pub mod dispatch;
pub mod machine;
pub mod outcome;

//! From a submission to a capture.
//!
//! `submit` walks a batch's parts, and sends a `readback` before each build, and on both sides of a dispatch that is
//! wanted. They run on the program's own queue, so the rest of its work need not be understood. The `timeline` waits for
//! each, and hands the bytes on: to `builds`, or to a `draft` of a job, which `store` writes.

mod addresses;
mod builds;
mod descriptors;
mod dispatch;
mod draft;
mod micromaps;
mod programs;
mod readback;
mod scene;
mod snapshots;
mod store;
pub mod submit;
pub mod timeline;

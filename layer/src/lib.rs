//! A Vulkan layer that records a program's ray-tracing work as jobs. It links no engine and no compiler.
//!
//! Each folder imports only those above it:
//!
//! | Folder | Does |
//! |---|---|
//! | `track` | Remembers the program's objects, and what its descriptor sets hold. |
//! | `record` | Cuts each command buffer around its builds and dispatches, as it is recorded. |
//! | `capture` | At submission, puts copies into the cuts, and makes a `Job` of what they read. |
//! | `hooks` | The functions that the program calls. |
//!
//! The command carries the layer as [`LIBRARY`], and speaks to it by [`protocol`].

// All of a layer is a foreign interface. Every `unsafe` here leans on one invariant, besides what its own comment says:
// the program and the loader keep Vulkan's rules for handles, pointers, counts and threads.
#![allow(unsafe_code)]

pub mod protocol;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod capture;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod hooks;
mod next;
mod process;
mod raw;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod record;
mod track;

/// This crate as a shared library. Empty where it could not be built.
pub static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer"));

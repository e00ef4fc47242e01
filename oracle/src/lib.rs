//! Runs spvray jobs on Vulkan and judges the results.
//!
//! Start at [`vulkan::Device`]. This crate opens no file but the Vulkan loader, and prints nothing.

pub mod vulkan;

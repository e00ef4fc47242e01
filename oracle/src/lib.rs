//! Runs spvray jobs on Vulkan and judges the results.
//!
//! Start at [`vulkan::Device`] and [`judge::Judge`]; [`page`] shows a judgement in a browser. This crate opens no file
//! but the Vulkan loader, and prints nothing.

pub mod judge;
pub mod page;
pub mod vulkan;

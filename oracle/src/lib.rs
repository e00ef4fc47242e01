//! Runs spvray jobs on Vulkan and judges the results.
//!
//! Start at [`vulkan::Device`] and [`judge::Judge`]; [`report`] puts a judgement into words, JSON or a page. This crate
//! opens no file but the Vulkan loader, and prints nothing.

pub mod judge;
pub mod report;
pub mod vulkan;

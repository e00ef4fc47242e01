//! Small shaders of our own, run through the command: what they compute, and what spvray says of their faults.
#![cfg(feature = "glsl")]

mod cases;
mod equivalents;
mod faults;
mod frozen;
mod inspect;
mod language;
mod support;
#[path = "../common/vulkan.rs"]
mod vulkan;

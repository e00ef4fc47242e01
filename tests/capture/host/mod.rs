//! A small Vulkan program for the capture layer to watch. It shares no code with spvray.
//!
//! It casts 8×8 rays at two meshes, and checks what comes back. Each of the [`cases`] changes the `Plan` of that
//! program a little: it makes one of the host's faults, stops just short of one, or takes up a habit of real programs.
//! Start reading at `cases`, then `program`.
//!
//! Every `unsafe` block calls Vulkan or touches mapped memory, and leans on these as well as on its own comment:
//! - A handle goes through `Gpu::own`, so it lives until it is freed by name or its `Gpu` is dropped.
//! - A `Gpu` stays on one thread, and its queue is idle whenever a function that submits has returned.
//! - Only a faulty plan breaks a rule of Vulkan, on purpose. A driver may then crash, so a case needs its own process.

#![allow(unsafe_code)]

mod cases;
mod commands;
mod descriptors;
mod gpu;
mod images;
mod instance;
mod launch;
mod memory;
mod pipeline;
mod plan;
mod program;
mod scene;
mod structure;
mod tables;

use std::path::Path;
use std::sync::Arc;
use std::thread;

pub use self::cases::{Expected, cases};
use self::gpu::Gpu;
use self::instance::Instance;

macro_rules! shaders {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("shaders/", $name)))),*] };
}

/// The name and source of each shader, to be compiled for Vulkan 1.2.
pub const SHADERS: &[(&str, &str)] =
    shaders!["grid.rgen", "images.rgen", "plain.rmiss", "array.rmiss", "surface.rchit", "query.comp", "deepen.spvasm"];

/// Runs a case, with `NAME.spv` in `shader_folder` for each of [`SHADERS`].
///
/// Panics if a legal case gets a wrong result. Prints `unsupported: WHY` and returns if the driver lacks something.
pub fn run(name: &str, shader_folder: &Path) {
    let case = cases().into_iter().find(|case| case.name == name).unwrap_or_else(|| panic!("no case is named {name}"));
    let instance = Arc::new(Instance::new(case.plan.version));
    let on_a_device = || match Gpu::new(instance.clone(), case.plan, shader_folder) {
        Ok(gpu) => program::run(&gpu),
        Err(why) => println!("unsupported: {why}"),
    };
    thread::scope(|scope| {
        if case.plan.second_device {
            scope.spawn(on_a_device);
        }
        on_a_device();
    });
}

//! The functions that the loader and the program call, each named as in Vulkan.
//!
//! A hook passes its call on whatever else happens: the layer's own work is [guarded](crate::process::guarded).

// Each hook's safety conditions are those of the Vulkan function that it stands for, and so are those of its one call
// to the next layer.
#![allow(non_snake_case, unsafe_op_in_unsafe_fn, clippy::too_many_arguments)]

/// Makes `find`, which gives a hook by its Vulkan name without `KHR` or `EXT`. The type holds each to its signature.
macro_rules! hooks {
    ($($hook:ident: $ty:ident,)*) => {
        pub fn find(name: &str) -> ash::vk::PFN_vkVoidFunction {
            match name {
                $(stringify!($hook) => {
                    // SAFETY: the caller casts it back to the type that its name has.
                    Some(unsafe { std::mem::transmute::<ash::vk::$ty, unsafe extern "system" fn()>($hook) })
                })*
                _ => None,
            }
        }
    };
}

mod binds;
mod buffers;
mod command_buffers;
mod descriptors;
mod devices;
mod generated;
mod images;
mod loader;
mod micromaps;
mod names;
mod passes;
mod pipelines;
mod queues;
mod scopes;
mod state;
mod structures;
mod work;

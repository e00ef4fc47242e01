//! The one command that takes a second command buffer, which `forward` would pass on as the layer's own handle.

use std::ffi::c_void;
use std::mem::transmute;

use ash::vk::{self, CommandBuffer};

use crate::record::Commands;

type Preprocess = unsafe extern "system" fn(CommandBuffer, *const c_void, CommandBuffer);

pub fn find(name: &str) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller casts it back to the type that its name has.
    (name == "vkCmdPreprocessGeneratedCommands")
        .then(|| unsafe { transmute::<Preprocess, unsafe extern "system" fn()>(preprocess) })
}

unsafe extern "system" fn preprocess(handle: CommandBuffer, info: *const c_void, state: CommandBuffer) {
    let commands = Commands::recorded(handle);
    if let Some(next) = commands.next().function(c"vkCmdPreprocessGeneratedCommandsEXT") {
        let next = transmute::<unsafe extern "system" fn(), Preprocess>(next);
        next(commands.current(), info, Commands::recorded(state).current());
    }
}

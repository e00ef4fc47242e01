//! The making, beginning, ending and freeing of command buffers, and secondaries.

use ash::vk::{self, CommandBuffer, Handle};

use super::devices::device;
use crate::process::lock;
use crate::raw;
use crate::record::Commands;

hooks! {
    vkAllocateCommandBuffers: PFN_vkAllocateCommandBuffers,
    vkFreeCommandBuffers: PFN_vkFreeCommandBuffers,
    vkDestroyCommandPool: PFN_vkDestroyCommandPool,
    vkBeginCommandBuffer: PFN_vkBeginCommandBuffer,
    vkEndCommandBuffer: PFN_vkEndCommandBuffer,
    vkResetCommandBuffer: PFN_vkResetCommandBuffer,
    vkCmdExecuteCommands: PFN_vkCmdExecuteCommands,
}

unsafe extern "system" fn vkAllocateCommandBuffers(
    handle: vk::Device,
    info: *const vk::CommandBufferAllocateInfo,
    made: *mut CommandBuffer,
) -> vk::Result {
    let (device, vk::CommandBufferAllocateInfo { command_pool, level, command_buffer_count, .. }) =
        (device(handle), *info);
    let result = (device.next.device.fp_v1_0().allocate_command_buffers)(handle, info, made);
    if result == vk::Result::SUCCESS {
        let made = std::slice::from_raw_parts_mut(made, command_buffer_count as usize);
        made.iter_mut().for_each(|it| *it = Commands::wrap(&device.recorder, *it, command_pool, level));
        lock(&device.command_pools).entry(command_pool).or_default().extend(made.iter().copied());
    }
    result
}

unsafe extern "system" fn vkFreeCommandBuffers(
    handle: vk::Device,
    pool: vk::CommandPool,
    count: u32,
    all: *const CommandBuffer,
) {
    let device = device(handle);
    for &freed in raw::slice(all, count).iter().filter(|it| !it.is_null()) {
        lock(&device.command_pools).entry(pool).or_default().remove(&freed);
        let parts: Vec<_> = Commands::unwrap(freed).parts.iter().map(|part| part.commands).collect();
        device.next.device.free_command_buffers(pool, &parts);
    }
}

unsafe extern "system" fn vkDestroyCommandPool(
    handle: vk::Device,
    pool: vk::CommandPool,
    allocator: *const vk::AllocationCallbacks,
) {
    let device = device(handle);
    let all = lock(&device.command_pools).remove(&pool);
    all.into_iter().flatten().for_each(|it| drop(Commands::unwrap(it)));
    (device.next.device.fp_v1_0().destroy_command_pool)(handle, pool, allocator);
}

unsafe extern "system" fn vkBeginCommandBuffer(
    handle: CommandBuffer,
    info: *const vk::CommandBufferBeginInfo,
) -> vk::Result {
    Commands::of(handle).begin(&*info)
}

unsafe extern "system" fn vkEndCommandBuffer(handle: CommandBuffer) -> vk::Result {
    let commands = Commands::of(handle);
    commands.recording = Default::default();
    (commands.next().device.fp_v1_0().end_command_buffer)(commands.current())
}

unsafe extern "system" fn vkResetCommandBuffer(
    handle: CommandBuffer,
    flags: vk::CommandBufferResetFlags,
) -> vk::Result {
    let commands = Commands::of(handle);
    commands.clear();
    (commands.next().device.fp_v1_0().reset_command_buffer)(commands.first(), flags)
}

unsafe extern "system" fn vkCmdExecuteCommands(handle: CommandBuffer, count: u32, secondaries: *const CommandBuffer) {
    raw::slice(secondaries, count).iter().for_each(|&it| Commands::of(handle).execute(Commands::recorded(it)));
}

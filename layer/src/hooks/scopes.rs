//! Barriers that change layouts, and what must begin and end in one command buffer.

use ash::vk::{self, CommandBuffer, PipelineStageFlags as Stages, QueryPool};

use crate::process;
use crate::raw;
use crate::record::Commands;
use crate::record::work::Note;

hooks! {
    vkCmdPipelineBarrier: PFN_vkCmdPipelineBarrier,
    vkCmdPipelineBarrier2: PFN_vkCmdPipelineBarrier2,
    vkCmdWaitEvents: PFN_vkCmdWaitEvents,
    vkCmdWaitEvents2: PFN_vkCmdWaitEvents2,
    vkCmdBeginQuery: PFN_vkCmdBeginQuery,
    vkCmdEndQuery: PFN_vkCmdEndQuery,
    vkCmdBeginQueryIndexed: PFN_vkCmdBeginQueryIndexedEXT,
    vkCmdEndQueryIndexed: PFN_vkCmdEndQueryIndexedEXT,
    vkCmdBeginConditionalRendering: PFN_vkCmdBeginConditionalRenderingEXT,
    vkCmdEndConditionalRendering: PFN_vkCmdEndConditionalRenderingEXT,
}

const QUERY: &str = "vkCmdBeginQuery";
const CONDITION: &str = "vkCmdBeginConditionalRenderingEXT";

/// Equal layouts ask for no transition, and need not be true.
fn note(commands: &mut Commands, image: vk::Image, range: vk::ImageSubresourceRange, [old, new]: [vk::ImageLayout; 2]) {
    let image = commands
        .recorder
        .objects
        .images
        .get(image)
        .filter(|it| old != new && range.aspect_mask.intersects(it.info.aspects().0));
    image.into_iter().for_each(|image| commands.note(Note::Transition(image, range, new)));
}

unsafe fn note_all(commands: &mut Commands, barriers: *const vk::ImageMemoryBarrier, count: u32) {
    process::if_active(|| {
        raw::slice(barriers, count)
            .iter()
            .for_each(|it| note(commands, it.image, it.subresource_range, [it.old_layout, it.new_layout]))
    });
}

unsafe fn note_dependencies(commands: &mut Commands, infos: *const vk::DependencyInfo, count: u32) {
    let barriers = raw::slice(infos, count)
        .iter()
        .flat_map(|it| raw::slice(it.p_image_memory_barriers, it.image_memory_barrier_count));
    process::if_active(|| {
        barriers.for_each(|it| note(commands, it.image, it.subresource_range, [it.old_layout, it.new_layout]))
    });
}

unsafe extern "system" fn vkCmdPipelineBarrier(
    handle: CommandBuffer,
    before: Stages,
    after: Stages,
    flags: vk::DependencyFlags,
    memory_count: u32,
    memory: *const vk::MemoryBarrier,
    buffer_count: u32,
    buffers: *const vk::BufferMemoryBarrier,
    image_count: u32,
    images: *const vk::ImageMemoryBarrier,
) {
    let commands = Commands::of(handle);
    let barrier = commands.next().device.fp_v1_0().cmd_pipeline_barrier;
    barrier(commands.current(), before, after, flags, memory_count, memory, buffer_count, buffers, image_count, images);
    note_all(commands, images, image_count);
}

unsafe extern "system" fn vkCmdPipelineBarrier2(handle: CommandBuffer, info: *const vk::DependencyInfo) {
    let commands = Commands::of(handle);
    (commands.next().device.fp_v1_3().cmd_pipeline_barrier2)(commands.current(), info);
    note_dependencies(commands, info, 1);
}

unsafe extern "system" fn vkCmdWaitEvents(
    handle: CommandBuffer,
    count: u32,
    events: *const vk::Event,
    before: Stages,
    after: Stages,
    memory_count: u32,
    memory: *const vk::MemoryBarrier,
    buffer_count: u32,
    buffers: *const vk::BufferMemoryBarrier,
    image_count: u32,
    images: *const vk::ImageMemoryBarrier,
) {
    let commands = Commands::of(handle);
    let wait = commands.next().device.fp_v1_0().cmd_wait_events;
    wait(
        commands.current(),
        count,
        events,
        before,
        after,
        memory_count,
        memory,
        buffer_count,
        buffers,
        image_count,
        images,
    );
    note_all(commands, images, image_count);
}

unsafe extern "system" fn vkCmdWaitEvents2(
    handle: CommandBuffer,
    count: u32,
    events: *const vk::Event,
    infos: *const vk::DependencyInfo,
) {
    let commands = Commands::of(handle);
    (commands.next().device.fp_v1_3().cmd_wait_events2)(commands.current(), count, events, infos);
    note_dependencies(commands, infos, count);
}

fn close(commands: &mut Commands, scope: &str) {
    let scopes = &mut commands.recording.scopes;
    scopes.iter().rposition(|&open| open == scope).inspect(|&at| _ = scopes.remove(at));
}

unsafe extern "system" fn vkCmdBeginQuery(
    handle: CommandBuffer,
    pool: QueryPool,
    query: u32,
    flags: vk::QueryControlFlags,
) {
    let commands = Commands::of(handle);
    commands.next().device.cmd_begin_query(commands.current(), pool, query, flags);
    commands.recording.scopes.push(QUERY);
}

unsafe extern "system" fn vkCmdEndQuery(handle: CommandBuffer, pool: QueryPool, query: u32) {
    let commands = Commands::of(handle);
    commands.next().device.cmd_end_query(commands.current(), pool, query);
    close(commands, QUERY);
}

unsafe extern "system" fn vkCmdBeginQueryIndexed(
    handle: CommandBuffer,
    pool: QueryPool,
    query: u32,
    flags: vk::QueryControlFlags,
    index: u32,
) {
    let commands = Commands::of(handle);
    (commands.next().feedback.cmd_begin_query_indexed_ext)(commands.current(), pool, query, flags, index);
    commands.recording.scopes.push(QUERY);
}

unsafe extern "system" fn vkCmdEndQueryIndexed(handle: CommandBuffer, pool: QueryPool, query: u32, index: u32) {
    let commands = Commands::of(handle);
    (commands.next().feedback.cmd_end_query_indexed_ext)(commands.current(), pool, query, index);
    close(commands, QUERY);
}

unsafe extern "system" fn vkCmdBeginConditionalRendering(
    handle: CommandBuffer,
    info: *const vk::ConditionalRenderingBeginInfoEXT,
) {
    let commands = Commands::of(handle);
    (commands.next().conditions.cmd_begin_conditional_rendering_ext)(commands.current(), info);
    commands.recording.scopes.push(CONDITION);
}

unsafe extern "system" fn vkCmdEndConditionalRendering(handle: CommandBuffer) {
    let commands = Commands::of(handle);
    (commands.next().conditions.cmd_end_conditional_rendering_ext)(commands.current());
    close(commands, CONDITION);
}

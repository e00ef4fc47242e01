//! Render passes, which change the layouts of their attachments with no barrier. Dynamic rendering changes none.

use ash::vk::{self, AllocationCallbacks as Allocator, CommandBuffer, Device as Handle};

use super::devices::device;
use crate::process;
use crate::raw;
use crate::record::Commands;
use crate::record::work::Note;

hooks! {
    vkCreateRenderPass: PFN_vkCreateRenderPass,
    vkCreateRenderPass2: PFN_vkCreateRenderPass2,
    vkDestroyRenderPass: PFN_vkDestroyRenderPass,
    vkCreateFramebuffer: PFN_vkCreateFramebuffer,
    vkDestroyFramebuffer: PFN_vkDestroyFramebuffer,
    vkCmdBeginRenderPass: PFN_vkCmdBeginRenderPass,
    vkCmdBeginRenderPass2: PFN_vkCmdBeginRenderPass2,
}

unsafe extern "system" fn vkCreateRenderPass(
    handle: Handle,
    info: *const vk::RenderPassCreateInfo,
    allocator: *const Allocator,
    made: *mut vk::RenderPass,
) -> vk::Result {
    let (device, attachments) = (device(handle), raw::slice((*info).p_attachments, (*info).attachment_count));
    let result = (device.next.device.fp_v1_0().create_render_pass)(handle, info, allocator, made);
    process::if_made(result, || {
        device.objects.passes.add(*made, attachments.iter().map(|it| it.final_layout).collect())
    })
}

unsafe extern "system" fn vkCreateRenderPass2(
    handle: Handle,
    info: *const vk::RenderPassCreateInfo2,
    allocator: *const Allocator,
    made: *mut vk::RenderPass,
) -> vk::Result {
    let (device, attachments) = (device(handle), raw::slice((*info).p_attachments, (*info).attachment_count));
    let result = (device.next.device.fp_v1_2().create_render_pass2)(handle, info, allocator, made);
    process::if_made(result, || {
        device.objects.passes.add(*made, attachments.iter().map(|it| it.final_layout).collect())
    })
}

unsafe extern "system" fn vkDestroyRenderPass(handle: Handle, pass: vk::RenderPass, allocator: *const Allocator) {
    let device = device(handle);
    device.objects.passes.remove(pass);
    (device.next.device.fp_v1_0().destroy_render_pass)(handle, pass, allocator);
}

unsafe extern "system" fn vkCreateFramebuffer(
    handle: Handle,
    info: *const vk::FramebufferCreateInfo,
    allocator: *const Allocator,
    made: *mut vk::Framebuffer,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.device.fp_v1_0().create_framebuffer)(handle, info, allocator, made);
    process::if_made(result, || {
        if !(*info).flags.contains(vk::FramebufferCreateFlags::IMAGELESS) {
            device
                .objects
                .framebuffers
                .add(*made, raw::slice((*info).p_attachments, (*info).attachment_count).to_vec());
        }
    })
}

unsafe extern "system" fn vkDestroyFramebuffer(
    handle: Handle,
    framebuffer: vk::Framebuffer,
    allocator: *const Allocator,
) {
    let device = device(handle);
    device.objects.framebuffers.remove(framebuffer);
    (device.next.device.fp_v1_0().destroy_framebuffer)(handle, framebuffer, allocator);
}

/// Nothing is captured within a pass, so its last layouts can be noted at its start.
unsafe fn note_layouts(commands: &mut Commands, info: &vk::RenderPassBeginInfo) {
    let recorder = commands.recorder.clone();
    let (Some(layouts), framebuffer) =
        (recorder.objects.passes.get(info.render_pass), recorder.objects.framebuffers.get(info.framebuffer))
    else {
        return;
    };
    let views = match (&framebuffer, raw::find::<vk::RenderPassAttachmentBeginInfo>(info.p_next)) {
        (Some(views), _) => &views[..],
        (None, given) => given.map_or(&[][..], |it| raw::slice(it.p_attachments, it.attachment_count)),
    };
    for (&view, &layout) in views.iter().zip(layouts.iter()) {
        if let Some(view) = recorder.objects.image_views.get(view) {
            // The layers of a view of a 3D image are its slices, which have one layout.
            let is_sliced = view.image.info.ty == vk::ImageType::TYPE_3D;
            let range = if is_sliced { view.range.base_array_layer(0) } else { view.range };
            commands.note(Note::Transition(view.image.clone(), range, layout));
        }
    }
}

unsafe extern "system" fn vkCmdBeginRenderPass(
    handle: CommandBuffer,
    info: *const vk::RenderPassBeginInfo,
    contents: vk::SubpassContents,
) {
    let commands = Commands::of(handle);
    (commands.next().device.fp_v1_0().cmd_begin_render_pass)(commands.current(), info, contents);
    process::if_active(|| note_layouts(commands, &*info));
}

unsafe extern "system" fn vkCmdBeginRenderPass2(
    handle: CommandBuffer,
    info: *const vk::RenderPassBeginInfo,
    subpass: *const vk::SubpassBeginInfo,
) {
    let commands = Commands::of(handle);
    (commands.next().device.fp_v1_2().cmd_begin_render_pass2)(commands.current(), info, subpass);
    process::if_active(|| note_layouts(commands, &*info));
}

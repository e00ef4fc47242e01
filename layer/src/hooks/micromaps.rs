//! Opacity micromaps. One that is filled in any other way than these is refused when a structure is built with it.

use std::sync::Arc;

use ash::vk::{self, AllocationCallbacks as Allocator, CommandBuffer, Device as Handle};

use super::devices::device;
use crate::record::Commands;
use crate::record::work::{MicromapBuild, Note, Work};
use crate::track::micromaps::Micromap;
use crate::{process, raw};

hooks! {
    vkCreateMicromap: PFN_vkCreateMicromapEXT,
    vkDestroyMicromap: PFN_vkDestroyMicromapEXT,
    vkCmdBuildMicromaps: PFN_vkCmdBuildMicromapsEXT,
    vkCmdCopyMicromap: PFN_vkCmdCopyMicromapEXT,
}

unsafe extern "system" fn vkCreateMicromap(
    handle: Handle,
    info: *const vk::MicromapCreateInfoEXT,
    allocator: *const Allocator,
    made: *mut vk::MicromapEXT,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.micromaps.create_micromap_ext)(handle, info, allocator, made);
    process::if_made(result, || device.objects.micromaps.add(*made, Micromap::default()))
}

unsafe extern "system" fn vkDestroyMicromap(handle: Handle, micromap: vk::MicromapEXT, allocator: *const Allocator) {
    let device = device(handle);
    device.objects.micromaps.remove(micromap);
    (device.next.micromaps.destroy_micromap_ext)(handle, micromap, allocator);
}

unsafe extern "system" fn vkCmdBuildMicromaps(
    handle: CommandBuffer,
    count: u32,
    infos: *const vk::MicromapBuildInfoEXT,
) {
    let (commands, mut work) = (Commands::of(handle), None);
    process::if_active(|| {
        let build = |info: &vk::MicromapBuildInfoEXT| {
            let listed = raw::slice(info.p_usage_counts, info.usage_counts_count).iter();
            let usage = listed.chain(raw::slice(info.pp_usage_counts, info.usage_counts_count).iter().map(|&it| &*it));
            Some(MicromapBuild {
                target: commands.recorder.objects.micromaps.get(info.dst_micromap)?,
                data: info.data.device_address,
                triangles: info.triangle_array.device_address,
                stride: info.triangle_array_stride,
                count: usage.map(|it| u64::from(it.count)).sum(),
            })
        };
        work = Some(Arc::new(Work::BuildMicromaps(raw::slice(infos, count).iter().filter_map(build).collect())));
    });
    commands.isolate(work, |it| (it.next().micromaps.cmd_build_micromaps_ext)(it.current(), count, infos));
}

unsafe extern "system" fn vkCmdCopyMicromap(handle: CommandBuffer, info: *const vk::CopyMicromapInfoEXT) {
    let commands = Commands::of(handle);
    (commands.next().micromaps.cmd_copy_micromap_ext)(commands.current(), info);
    process::if_active(|| {
        let micromaps = &commands.recorder.objects.micromaps;
        if let Some((from, to)) = micromaps.get((*info).src).zip(micromaps.get((*info).dst)) {
            commands.note(Note::CopyMicromap { from, to });
        }
    });
}

//! Debug names and labels, and the other calls that can take a command buffer as a plain number.

use std::ffi::{CStr, CString};

use ash::vk::{self, CommandBuffer, Device as Handle, Handle as _, ObjectType};

use super::devices::device;
use crate::process::{self, lock};
use crate::raw;
use crate::record::Commands;
use crate::record::work::Note;

hooks! {
    vkSetDebugUtilsObjectName: PFN_vkSetDebugUtilsObjectNameEXT,
    vkSetDebugUtilsObjectTag: PFN_vkSetDebugUtilsObjectTagEXT,
    vkDebugMarkerSetObjectName: PFN_vkDebugMarkerSetObjectNameEXT,
    vkDebugMarkerSetObjectTag: PFN_vkDebugMarkerSetObjectTagEXT,
    vkSetPrivateData: PFN_vkSetPrivateData,
    vkGetPrivateData: PFN_vkGetPrivateData,
    vkCmdBeginDebugUtilsLabel: PFN_vkCmdBeginDebugUtilsLabelEXT,
    vkCmdEndDebugUtilsLabel: PFN_vkCmdEndDebugUtilsLabelEXT,
    vkCmdInsertDebugUtilsLabel: PFN_vkCmdInsertDebugUtilsLabelEXT,
    vkQueueBeginDebugUtilsLabel: PFN_vkQueueBeginDebugUtilsLabelEXT,
    vkQueueEndDebugUtilsLabel: PFN_vkQueueEndDebugUtilsLabelEXT,
}

/// The next layer's handle for an object.
unsafe fn unwrapped(kind: ObjectType, object: u64) -> u64 {
    if kind == ObjectType::COMMAND_BUFFER {
        Commands::recorded(CommandBuffer::from_raw(object)).first().as_raw()
    } else {
        object
    }
}

/// The two lists of types have the same numbers for all that the layer looks at.
fn kind_of(marked: vk::DebugReportObjectTypeEXT) -> ObjectType {
    ObjectType::from_raw(marked.as_raw())
}

unsafe extern "system" fn vkSetDebugUtilsObjectName(
    handle: Handle,
    info: *const vk::DebugUtilsObjectNameInfoEXT,
) -> vk::Result {
    let (device, mut info) = (device(handle), *info);
    process::if_active(|| device.objects.name(info.object_type, info.object_handle, raw::string(info.p_object_name)));
    info.object_handle = unwrapped(info.object_type, info.object_handle);
    (device.next.debug_utils.set_debug_utils_object_name_ext)(handle, &info)
}

unsafe extern "system" fn vkSetDebugUtilsObjectTag(
    handle: Handle,
    info: *const vk::DebugUtilsObjectTagInfoEXT,
) -> vk::Result {
    let mut info = *info;
    info.object_handle = unwrapped(info.object_type, info.object_handle);
    (device(handle).next.debug_utils.set_debug_utils_object_tag_ext)(handle, &info)
}

unsafe extern "system" fn vkDebugMarkerSetObjectName(
    handle: Handle,
    info: *const vk::DebugMarkerObjectNameInfoEXT,
) -> vk::Result {
    let (device, mut info) = (device(handle), *info);
    process::if_active(|| device.objects.name(kind_of(info.object_type), info.object, raw::string(info.p_object_name)));
    info.object = unwrapped(kind_of(info.object_type), info.object);
    (device.next.debug_marker.debug_marker_set_object_name_ext)(handle, &info)
}

unsafe extern "system" fn vkDebugMarkerSetObjectTag(
    handle: Handle,
    info: *const vk::DebugMarkerObjectTagInfoEXT,
) -> vk::Result {
    let mut info = *info;
    info.object = unwrapped(kind_of(info.object_type), info.object);
    (device(handle).next.debug_marker.debug_marker_set_object_tag_ext)(handle, &info)
}

unsafe extern "system" fn vkSetPrivateData(
    handle: Handle,
    kind: ObjectType,
    object: u64,
    slot: vk::PrivateDataSlot,
    data: u64,
) -> vk::Result {
    (device(handle).next.device.fp_v1_3().set_private_data)(handle, kind, unwrapped(kind, object), slot, data)
}

unsafe extern "system" fn vkGetPrivateData(
    handle: Handle,
    kind: ObjectType,
    object: u64,
    slot: vk::PrivateDataSlot,
    data: *mut u64,
) {
    (device(handle).next.device.fp_v1_3().get_private_data)(handle, kind, unwrapped(kind, object), slot, data);
}

unsafe extern "system" fn vkCmdBeginDebugUtilsLabel(handle: CommandBuffer, label: *const vk::DebugUtilsLabelEXT) {
    let (commands, name) = (Commands::of(handle), (*label).label_name_as_c_str());
    (commands.next().debug_utils.cmd_begin_debug_utils_label_ext)(commands.current(), label);
    process::if_active(|| {
        commands.recording.labels.push((name.map_or_else(CString::default, CStr::to_owned), (*label).color));
        commands.note(Note::BeginLabel(raw::string((*label).p_label_name)));
    });
}

unsafe extern "system" fn vkCmdEndDebugUtilsLabel(handle: CommandBuffer) {
    let commands = Commands::of(handle);
    (commands.next().debug_utils.cmd_end_debug_utils_label_ext)(commands.current());
    commands.recording.labels.pop();
    process::if_active(|| commands.note(Note::EndLabel));
}

/// The loader finds this one by the instance, which has no thunks.
unsafe extern "system" fn vkCmdInsertDebugUtilsLabel(handle: CommandBuffer, label: *const vk::DebugUtilsLabelEXT) {
    let commands = Commands::of(handle);
    (commands.next().debug_utils.cmd_insert_debug_utils_label_ext)(commands.current(), label);
}

unsafe extern "system" fn vkQueueBeginDebugUtilsLabel(queue: vk::Queue, label: *const vk::DebugUtilsLabelEXT) {
    let device = device(queue);
    (device.next.debug_utils.queue_begin_debug_utils_label_ext)(queue, label);
    process::if_active(|| {
        lock(&device.timeline).queues.entry(queue).or_default().labels.push(raw::string((*label).p_label_name))
    });
}

unsafe extern "system" fn vkQueueEndDebugUtilsLabel(queue: vk::Queue) {
    let device = device(queue);
    (device.next.debug_utils.queue_end_debug_utils_label_ext)(queue);
    process::if_active(|| _ = lock(&device.timeline).queues.entry(queue).or_default().labels.pop());
}

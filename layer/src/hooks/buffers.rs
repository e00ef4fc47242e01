//! Memory, buffers and their views. Every buffer gets transfer usage, so that it can be copied.

use ash::vk::{self, AllocationCallbacks as Allocator, BufferUsageFlags, Device as Handle};

use super::devices::{Device, device};
use crate::process;
use crate::raw;
use crate::track::resources::{Buffer, BufferView, Memory};

hooks! {
    vkAllocateMemory: PFN_vkAllocateMemory,
    vkFreeMemory: PFN_vkFreeMemory,
    vkCreateBuffer: PFN_vkCreateBuffer,
    vkDestroyBuffer: PFN_vkDestroyBuffer,
    vkGetDeviceBufferMemoryRequirements: PFN_vkGetDeviceBufferMemoryRequirements,
    vkBindBufferMemory: PFN_vkBindBufferMemory,
    vkBindBufferMemory2: PFN_vkBindBufferMemory2,
    vkGetBufferDeviceAddress: PFN_vkGetBufferDeviceAddress,
    vkCreateBufferView: PFN_vkCreateBufferView,
    vkDestroyBufferView: PFN_vkDestroyBufferView,
}

/// A copy of the callbacks, for a destruction that may come later.
pub unsafe fn kept(allocator: *const Allocator) -> Option<Allocator<'static>> {
    allocator.cast::<Allocator<'static>>().as_ref().copied()
}

unsafe extern "system" fn vkAllocateMemory(
    handle: Handle,
    info: *const vk::MemoryAllocateInfo,
    allocator: *const Allocator,
    made: *mut vk::DeviceMemory,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.device.fp_v1_0().allocate_memory)(handle, info, allocator, made);
    process::if_made(result, || device.objects.memories.add(*made, Memory))
}

unsafe extern "system" fn vkFreeMemory(handle: Handle, memory: vk::DeviceMemory, allocator: *const Allocator) {
    let (device, allocator) = (device(handle), kept(allocator));
    device.release(
        || _ = device.objects.memories.remove(memory),
        move |next| next.device.free_memory(memory, allocator.as_ref()),
    );
}

/// Calls `call` with a buffer's description, and its usage, once that has transfers. The usage in a chain can be changed
/// only at its head, since the structures before it would have to be copied too.
unsafe fn with_transfers<T>(
    given: &vk::BufferCreateInfo,
    call: impl FnOnce(&vk::BufferCreateInfo, BufferUsageFlags) -> T,
) -> T {
    let Some(wide) = raw::find::<vk::BufferUsageFlags2CreateInfoKHR>(given.p_next) else {
        let info = given.usage(given.usage | BufferUsageFlags::TRANSFER_SRC);
        return call(&info, info.usage);
    };
    let narrow = |wide: &vk::BufferUsageFlags2CreateInfoKHR| BufferUsageFlags::from_raw(wide.usage.as_raw() as u32);
    if !std::ptr::addr_eq(wide, given.p_next) {
        return call(given, narrow(wide));
    }
    let wide = wide.usage(wide.usage | vk::BufferUsageFlags2KHR::TRANSFER_SRC);
    call(&vk::BufferCreateInfo { p_next: std::ptr::from_ref(&wide).cast(), ..*given }, narrow(&wide))
}

unsafe extern "system" fn vkCreateBuffer(
    handle: Handle,
    info: *const vk::BufferCreateInfo,
    allocator: *const Allocator,
    made: *mut vk::Buffer,
) -> vk::Result {
    let device = device(handle);
    with_transfers(&*info, |info, usage| {
        let result = (device.next.device.fp_v1_0().create_buffer)(handle, info, allocator, made);
        let (size, flags) = (info.size, info.flags);
        let buffer = Buffer { size, usage, flags, place: Default::default(), address: Default::default() };
        process::if_made(result, || device.objects.buffers.add(*made, buffer))
    })
}

unsafe extern "system" fn vkDestroyBuffer(handle: Handle, buffer: vk::Buffer, allocator: *const Allocator) {
    let (device, allocator) = (device(handle), kept(allocator));
    device.release(
        || device.objects.forget_buffer(buffer),
        move |next| next.device.destroy_buffer(buffer, allocator.as_ref()),
    );
}

unsafe extern "system" fn vkGetDeviceBufferMemoryRequirements(
    handle: Handle,
    given: *const vk::DeviceBufferMemoryRequirements,
    needs: *mut vk::MemoryRequirements2,
) {
    let get = device(handle).next.device.fp_v1_3().get_device_buffer_memory_requirements;
    with_transfers(&*(*given).p_create_info, |info, _| get(handle, &(*given).create_info(info), needs));
}

fn bind_buffer(device: &Device, buffer: vk::Buffer, memory: vk::DeviceMemory, offset: u64) {
    if let Some((buffer, memory)) = device.objects.buffers.get(buffer).zip(device.objects.memories.get(memory)) {
        _ = buffer.place.set((memory, offset));
    }
}

unsafe extern "system" fn vkBindBufferMemory(
    handle: Handle,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    offset: u64,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.device.fp_v1_0().bind_buffer_memory)(handle, buffer, memory, offset);
    process::if_made(result, || bind_buffer(&device, buffer, memory, offset))
}

unsafe extern "system" fn vkBindBufferMemory2(
    handle: Handle,
    count: u32,
    infos: *const vk::BindBufferMemoryInfo,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.device.fp_v1_1().bind_buffer_memory2)(handle, count, infos);
    process::if_made(result, || {
        raw::slice(infos, count).iter().for_each(|it| bind_buffer(&device, it.buffer, it.memory, it.memory_offset))
    })
}

unsafe extern "system" fn vkGetBufferDeviceAddress(handle: Handle, info: *const vk::BufferDeviceAddressInfo) -> u64 {
    let device = device(handle);
    let address = (device.next.device.fp_v1_2().get_buffer_device_address)(handle, info);
    process::if_active(|| device.objects.locate_buffer((*info).buffer, address));
    address
}

unsafe extern "system" fn vkCreateBufferView(
    handle: Handle,
    info: *const vk::BufferViewCreateInfo,
    allocator: *const Allocator,
    made: *mut vk::BufferView,
) -> vk::Result {
    let (device, vk::BufferViewCreateInfo { buffer, format, offset, range, .. }) = (device(handle), *info);
    let result = (device.next.device.fp_v1_0().create_buffer_view)(handle, info, allocator, made);
    process::if_made(result, || {
        let view = device.objects.buffers.get(buffer).map(|buffer| BufferView { buffer, format, offset, range });
        view.into_iter().for_each(|view| device.objects.buffer_views.add(*made, view));
    })
}

unsafe extern "system" fn vkDestroyBufferView(handle: Handle, view: vk::BufferView, allocator: *const Allocator) {
    let device = device(handle);
    device.objects.buffer_views.remove(view);
    (device.next.device.fp_v1_0().destroy_buffer_view)(handle, view, allocator);
}

//! Acceleration structures, but for the commands that fill them.

use ash::vk::{self, AllocationCallbacks as Allocator, Device as Handle};
use spvray_job::Level;

use super::devices::{Device, device};
use crate::track::history::Structure;
use crate::{process, raw};

hooks! {
    vkCreateAccelerationStructure: PFN_vkCreateAccelerationStructureKHR,
    vkDestroyAccelerationStructure: PFN_vkDestroyAccelerationStructureKHR,
    vkGetAccelerationStructureDeviceAddress: PFN_vkGetAccelerationStructureDeviceAddressKHR,
    vkBuildAccelerationStructures: PFN_vkBuildAccelerationStructuresKHR,
    vkCopyAccelerationStructure: PFN_vkCopyAccelerationStructureKHR,
    vkCopyMemoryToAccelerationStructure: PFN_vkCopyMemoryToAccelerationStructureKHR,
}

const ON_THE_HOST: &str = "filling it on the host is not supported";

unsafe extern "system" fn vkCreateAccelerationStructure(
    handle: Handle,
    info: *const vk::AccelerationStructureCreateInfoKHR,
    allocator: *const Allocator,
    made: *mut vk::AccelerationStructureKHR,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.structures.create_acceleration_structure_khr)(handle, info, allocator, made);
    let level = match (*info).ty {
        vk::AccelerationStructureTypeKHR::TOP_LEVEL => Some(Level::Top),
        vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL => Some(Level::Bottom),
        _ => None,
    };
    process::if_made(result, || {
        device.objects.structures.add(*made, Structure { level: level.into(), ..Structure::default() })
    })
}

unsafe extern "system" fn vkDestroyAccelerationStructure(
    handle: Handle,
    structure: vk::AccelerationStructureKHR,
    allocator: *const Allocator,
) {
    let device = device(handle);
    device.settle();
    device.objects.structures.remove(structure).inspect(|it| it.fill(None));
    (device.next.structures.destroy_acceleration_structure_khr)(handle, structure, allocator);
}

unsafe extern "system" fn vkGetAccelerationStructureDeviceAddress(
    handle: Handle,
    info: *const vk::AccelerationStructureDeviceAddressInfoKHR,
) -> u64 {
    let device = device(handle);
    let address = (device.next.structures.get_acceleration_structure_device_address_khr)(handle, info);
    process::if_active(|| device.objects.locate_structure((*info).acceleration_structure, address));
    address
}

fn spoil(device: &Device, structure: vk::AccelerationStructureKHR) {
    process::if_active(|| {
        _ = device.objects.structures.get(structure).inspect(|it| it.fill(Some(Err(ON_THE_HOST.into()))))
    });
}

unsafe extern "system" fn vkBuildAccelerationStructures(
    handle: Handle,
    deferred: vk::DeferredOperationKHR,
    count: u32,
    infos: *const vk::AccelerationStructureBuildGeometryInfoKHR,
    ranges: *const *const vk::AccelerationStructureBuildRangeInfoKHR,
) -> vk::Result {
    let device = device(handle);
    raw::slice(infos, count).iter().for_each(|info| spoil(&device, info.dst_acceleration_structure));
    (device.next.structures.build_acceleration_structures_khr)(handle, deferred, count, infos, ranges)
}

unsafe extern "system" fn vkCopyAccelerationStructure(
    handle: Handle,
    deferred: vk::DeferredOperationKHR,
    info: *const vk::CopyAccelerationStructureInfoKHR,
) -> vk::Result {
    let device = device(handle);
    spoil(&device, (*info).dst);
    (device.next.structures.copy_acceleration_structure_khr)(handle, deferred, info)
}

unsafe extern "system" fn vkCopyMemoryToAccelerationStructure(
    handle: Handle,
    deferred: vk::DeferredOperationKHR,
    info: *const vk::CopyMemoryToAccelerationStructureInfoKHR,
) -> vk::Result {
    let device = device(handle);
    spoil(&device, (*info).dst);
    (device.next.structures.copy_memory_to_acceleration_structure_khr)(handle, deferred, info)
}

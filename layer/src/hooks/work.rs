//! Dispatches, traces, builds, and copies of acceleration structures.

use std::sync::Arc;

use ash::vk::{self, CommandBuffer, PipelineBindPoint as Point, StridedDeviceAddressRegionKHR as Region};
use spvray_job::{Extent, Launch, Pointer, Table, Tables};

use crate::process::{self, SETTINGS};
use crate::raw;
use crate::record::work::{Dispatch, Note, Work};
use crate::record::{Commands, builds};
use crate::track::Supported;

hooks! {
    vkCmdDispatch: PFN_vkCmdDispatch,
    vkCmdDispatchBase: PFN_vkCmdDispatchBase,
    vkCmdDispatchIndirect: PFN_vkCmdDispatchIndirect,
    vkCmdTraceRays: PFN_vkCmdTraceRaysKHR,
    vkCmdTraceRaysIndirect: PFN_vkCmdTraceRaysIndirectKHR,
    vkCmdTraceRaysIndirect2: PFN_vkCmdTraceRaysIndirect2KHR,
    vkCmdTraceRaysNV: PFN_vkCmdTraceRaysNV,
    vkCmdBuildAccelerationStructures: PFN_vkCmdBuildAccelerationStructuresKHR,
    vkCmdBuildAccelerationStructuresIndirect: PFN_vkCmdBuildAccelerationStructuresIndirectKHR,
    vkCmdCopyAccelerationStructure: PFN_vkCmdCopyAccelerationStructureKHR,
    vkCmdCopyMemoryToAccelerationStructure: PFN_vkCmdCopyMemoryToAccelerationStructureKHR,
}

/// Records a dispatch, in a part of its own if it could be captured. One of no invocations does not count.
unsafe fn dispatch(
    handle: CommandBuffer,
    call: &'static str,
    launch: Supported<Launch>,
    indirect: vk::Buffer,
    record: impl FnOnce(&Commands),
) {
    let (commands, mut work) = (Commands::of(handle), None);
    process::if_active(|| {
        let is_compute = call.starts_with("vkCmdDispatch");
        let Some(binds) = commands.recording.bound.at(if is_compute { Point::COMPUTE } else { Point::RAY_TRACING_KHR })
        else {
            return;
        };
        let is_wanted =
            !is_compute || SETTINGS.every_compute || binds.pipeline.as_ref().is_some_and(|it| it.traces_rays);
        let is_empty = launch.as_ref().is_ok_and(|it| it.command().is_none() && it.size().contains(&0));
        if is_wanted && !is_empty {
            let indirect_buffer = commands.recorder.objects.buffers.get(indirect);
            work = Some(Arc::new(Work::Dispatch(Dispatch { call, binds: binds.clone(), launch, indirect_buffer })));
        }
    });
    commands.isolate(work, record);
}

unsafe extern "system" fn vkCmdDispatch(handle: CommandBuffer, x: u32, y: u32, z: u32) {
    let launch = Ok(Launch::workgroups([x, y, z]));
    dispatch(handle, "vkCmdDispatch", launch, vk::Buffer::null(), |it| {
        it.next().device.cmd_dispatch(it.current(), x, y, z)
    });
}

unsafe extern "system" fn vkCmdDispatchBase(handle: CommandBuffer, u: u32, v: u32, w: u32, x: u32, y: u32, z: u32) {
    let launch = if [u, v, w] == [0; 3] {
        Ok(Launch::workgroups([x, y, z]))
    } else {
        Err("a first workgroup other than 0 is not supported".into())
    };
    let record = |it: &Commands| it.next().device.cmd_dispatch_base(it.current(), u, v, w, x, y, z);
    dispatch(handle, "vkCmdDispatchBase", launch, vk::Buffer::null(), record);
}

unsafe extern "system" fn vkCmdDispatchIndirect(handle: CommandBuffer, buffer: vk::Buffer, offset: u64) {
    let launch = Ok(Launch::Workgroups(Extent::Indirect(Pointer::Address(offset))));
    dispatch(handle, "vkCmdDispatchIndirect", launch, buffer, |it| {
        it.next().device.cmd_dispatch_indirect(it.current(), buffer, offset)
    });
}

unsafe fn rays(regions: [*const Region; 4], size: Extent) -> Supported<Launch> {
    let table = |it: &Region| Table { start: Pointer::Address(it.device_address), stride: it.stride, size: it.size };
    let tables = regions.map(|region| region.as_ref().filter(|it| it.device_address != 0).map(table));
    Ok(Launch::Rays { tables: Tables::from(tables).into(), size })
}

unsafe extern "system" fn vkCmdTraceRays(
    handle: CommandBuffer,
    raygen: *const Region,
    miss: *const Region,
    hit: *const Region,
    callable: *const Region,
    x: u32,
    y: u32,
    z: u32,
) {
    let record =
        |it: &Commands| (it.next().rays.cmd_trace_rays_khr)(it.current(), raygen, miss, hit, callable, x, y, z);
    dispatch(
        handle,
        "vkCmdTraceRaysKHR",
        rays([raygen, miss, hit, callable], Extent::Given([x, y, z])),
        vk::Buffer::null(),
        record,
    );
}

unsafe extern "system" fn vkCmdTraceRaysIndirect(
    handle: CommandBuffer,
    raygen: *const Region,
    miss: *const Region,
    hit: *const Region,
    callable: *const Region,
    address: u64,
) {
    let launch = rays([raygen, miss, hit, callable], Extent::Indirect(Pointer::Address(address)));
    let record = |it: &Commands| {
        (it.next().rays.cmd_trace_rays_indirect_khr)(it.current(), raygen, miss, hit, callable, address)
    };
    dispatch(handle, "vkCmdTraceRaysIndirectKHR", launch, vk::Buffer::null(), record);
}

unsafe extern "system" fn vkCmdTraceRaysIndirect2(handle: CommandBuffer, address: u64) {
    let record = |it: &Commands| (it.next().ray_maintenance.cmd_trace_rays_indirect2_khr)(it.current(), address);
    dispatch(
        handle,
        "vkCmdTraceRaysIndirect2KHR",
        Ok(Launch::IndirectRays(Pointer::Address(address))),
        vk::Buffer::null(),
        record,
    );
}

unsafe extern "system" fn vkCmdTraceRaysNV(
    handle: CommandBuffer,
    raygen: vk::Buffer,
    raygen_offset: u64,
    miss: vk::Buffer,
    miss_offset: u64,
    miss_stride: u64,
    hit: vk::Buffer,
    hit_offset: u64,
    hit_stride: u64,
    callable: vk::Buffer,
    callable_offset: u64,
    callable_stride: u64,
    x: u32,
    y: u32,
    z: u32,
) {
    dispatch(handle, "vkCmdTraceRaysNV", Err("VK_NV_ray_tracing is not supported".into()), vk::Buffer::null(), |it| {
        let trace = it.next().nv_rays.cmd_trace_rays_nv;
        trace(
            it.current(),
            raygen,
            raygen_offset,
            miss,
            miss_offset,
            miss_stride,
            hit,
            hit_offset,
            hit_stride,
            callable,
            callable_offset,
            callable_stride,
            x,
            y,
            z,
        );
    });
}

unsafe extern "system" fn vkCmdBuildAccelerationStructures(
    handle: CommandBuffer,
    count: u32,
    infos: *const vk::AccelerationStructureBuildGeometryInfoKHR,
    ranges: *const *const vk::AccelerationStructureBuildRangeInfoKHR,
) {
    let (commands, mut work) = (Commands::of(handle), None);
    process::if_active(|| {
        let all = raw::slice(infos, count).iter().zip(raw::slice(ranges, count));
        let all = all.filter_map(|(info, &ranges)| builds::read(info, ranges, &commands.recorder.objects));
        work = Some(Arc::new(Work::Build(all.collect())));
    });
    commands.isolate(work, |it| {
        (it.next().structures.cmd_build_acceleration_structures_khr)(it.current(), count, infos, ranges)
    });
}

fn spoil(commands: &mut Commands, structure: vk::AccelerationStructureKHR, call: &str) {
    process::if_active(|| {
        let structure = commands.recorder.objects.structures.get(structure);
        structure.into_iter().for_each(|it| commands.note(Note::Spoil(it, format!("{call} is not supported"))));
    });
}

unsafe extern "system" fn vkCmdBuildAccelerationStructuresIndirect(
    handle: CommandBuffer,
    count: u32,
    infos: *const vk::AccelerationStructureBuildGeometryInfoKHR,
    addresses: *const u64,
    strides: *const u32,
    most: *const *const u32,
) {
    let commands = Commands::of(handle);
    (commands.next().structures.cmd_build_acceleration_structures_indirect_khr)(
        commands.current(),
        count,
        infos,
        addresses,
        strides,
        most,
    );
    raw::slice(infos, count)
        .iter()
        .for_each(|it| spoil(commands, it.dst_acceleration_structure, "vkCmdBuildAccelerationStructuresIndirectKHR"));
}

unsafe extern "system" fn vkCmdCopyAccelerationStructure(
    handle: CommandBuffer,
    info: *const vk::CopyAccelerationStructureInfoKHR,
) {
    let commands = Commands::of(handle);
    (commands.next().structures.cmd_copy_acceleration_structure_khr)(commands.current(), info);
    process::if_active(|| {
        let (structures, compact) =
            (&commands.recorder.objects.structures, (*info).mode == vk::CopyAccelerationStructureModeKHR::COMPACT);
        if let Some((from, to)) = structures.get((*info).src).zip(structures.get((*info).dst)) {
            commands.note(Note::Copy { from, to, compact });
        }
    });
}

unsafe extern "system" fn vkCmdCopyMemoryToAccelerationStructure(
    handle: CommandBuffer,
    info: *const vk::CopyMemoryToAccelerationStructureInfoKHR,
) {
    let commands = Commands::of(handle);
    (commands.next().structures.cmd_copy_memory_to_acceleration_structure_khr)(commands.current(), info);
    spoil(commands, (*info).dst, "vkCmdCopyMemoryToAccelerationStructureKHR");
}

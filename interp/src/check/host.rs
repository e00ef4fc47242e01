//! Faults in what the host gives one dispatch, which can be seen before it runs.

use spirv::ExecutionModel;
use spvray_job::pipeline_flags::{NO_NULL_ANY_HIT_SHADERS, NO_NULL_CLOSEST_HIT_SHADERS, SKIP_AABBS, SKIP_TRIANGLES};
use spvray_job::{Descriptor, GroupShaders, Handle, Resource, Shader, Table};
use spvray_module::Type;

use super::fault::{Fault, ImageFault, LaunchFault, RegionFlaw, TableFault};
use super::{Key, Sighting, image};
use crate::bind::cells::Owner;
use crate::bind::launch::{Launch, Skipped};
use crate::bind::table::{RecordHandle, Records, TableKind};
use crate::code::ir::{Effect, PointerOperands, Space};
use crate::code::site::{At, Spot};

/// Each with the number of items that have it.
pub fn faults(launch: &Launch) -> Vec<(Sighting, usize)> {
    let mut faults = Vec::new();
    for (kind, table) in TableKind::ALL.into_iter().zip(launch.direct.tables()) {
        let flaw = table.and_then(|table| region_flaw(launch, kind, table));
        let key = Key::Launch(launch.dispatch.pipeline, Some(kind));
        faults.extend(flaw.map(|flaw| (sight(launch, LaunchFault::Region { kind, flaw }.into(), key), 1)));
    }
    for (kind, records) in TableKind::ALL.into_iter().filter_map(|kind| Some((kind, launch.records(kind)?))) {
        // The ray-generation table has one record, so no rule aligns its stride.
        let misaligned = misaligned(launch, records).filter(|_| kind != TableKind::RayGeneration);
        faults.extend(misaligned.or_else(|| short_records(launch, records)));
    }
    let key = Key::Launch(launch.dispatch.pipeline, None);
    faults.extend(pipeline_fault(launch).map(|fault| (sight(launch, fault.into(), key), 1)));
    faults.extend(skipped(launch).map(|sighting| (sighting, 1)));
    dynamic_offsets(launch, &mut faults);
    for shader in launch.pipeline.shaders() {
        images(launch, shader, &mut faults);
    }
    faults
}

/// Why a launch cannot start, if it cannot.
pub fn skipped(launch: &Launch) -> Option<Sighting> {
    let why = launch.skipped?;
    let group = match why {
        Skipped::FirstRecord(Some(RecordHandle::Group(group))) => Some(&*launch.groups[group].name),
        _ => None,
    };
    Some(sight(launch, LaunchFault::Skipped { why, group }.into(), Key::Launch(launch.dispatch.pipeline, None)))
}

fn sight(launch: &Launch, fault: Fault, key: Key) -> Sighting {
    Sighting::of_host(launch.prepared, &fault, launch.entry, key)
}

fn pipeline_fault<'a>(launch: &Launch<'a>) -> Option<LaunchFault<'a>> {
    let has = |flags: u32| launch.pipeline_flags & flags == flags;
    let lack = launch.groups.iter().find_map(|group| {
        let stage = match group.shaders {
            GroupShaders::Hit { any_hit: None, .. } if has(NO_NULL_ANY_HIT_SHADERS) => ExecutionModel::AnyHitKHR,
            GroupShaders::Hit { closest_hit: None, .. } if has(NO_NULL_CLOSEST_HIT_SHADERS) => {
                ExecutionModel::ClosestHitKHR
            }
            _ => return None,
        };
        Some(LaunchFault::LacksShader { group: &group.name, stage })
    });
    lack.or(has(SKIP_TRIANGLES | SKIP_AABBS).then_some(LaunchFault::SkipsAll))
}

fn region_flaw(launch: &Launch, kind: TableKind, &Table { ref start, stride, size }: &Table) -> Option<RegionFlaw> {
    let (limits, address) = (launch.prepared.job.table_limits, launch.memory.addresses.address(start));
    let is_first = kind == TableKind::RayGeneration;
    match launch.memory.addresses.reach(start).map(|range| launch.memory.part(range)) {
        // Vulkan asks nothing of a region that is empty.
        _ if size == 0 && !is_first => None,
        None => Some(RegionFlaw::InNoBuffer { address }),
        Some(window) if size > window.size as u64 => Some(RegionFlaw::PastTheEnd { size, available: window.into() }),
        Some(window) if !address.is_multiple_of(limits.base_alignment.into()) => {
            Some(RegionFlaw::MisalignedStart { address, table: window.into() })
        }
        Some(window) if is_first => {
            (size != stride).then_some(RegionFlaw::SizeIsNotStride { size, stride, table: window.into() })
        }
        Some(window) => {
            (stride > limits.max_stride.into()).then_some(RegionFlaw::WideStride { stride, table: window.into() })
        }
    }
}

fn misaligned(launch: &Launch, records: &Records) -> Option<(Sighting, usize)> {
    let alignment = launch.prepared.job.table_limits.handle_alignment as usize;
    let fault = TableFault::Stride { table: records.window.into(), stride: records.stride };
    let is_wrong = !records.stride.is_multiple_of(alignment) && records.window.size > 0;
    is_wrong.then(|| (sight(launch, fault.into(), Key::Memory(records.window.owner)), 1))
}

/// The descriptors that their dynamic offsets move past the ends of their buffers.
fn dynamic_offsets(launch: &Launch, faults: &mut Vec<(Sighting, usize)>) {
    for &spvray_job::Binding { set, binding, ref descriptors } in launch.dispatch.bindings.iter() {
        for descriptor in descriptors {
            let &Descriptor::Buffer { range, dynamic_offset: offset } = descriptor else { continue };
            let (end, whole) =
                (range.end() as u64 + u64::from(offset), launch.memory.window(Resource::Buffer(range.buffer)));
            if end > whole.size as u64 {
                let fault = LaunchFault::DynamicOffset { set, binding, offset, end, buffer: whole.into() };
                faults.push((sight(launch, fault.into(), Key::Memory(whole.owner)), 1));
            }
        }
    }
}

/// The records that end before something that their shaders read at a fixed offset.
fn short_records(launch: &Launch, records: &Records) -> Option<(Sighting, usize)> {
    let furthest_read = |shader: Handle<Shader>| {
        let program = launch.prepared.program(shader);
        let ends = program.actions().filter_map(|action| match &action.effect {
            Effect::Load(access) if access.space == Space::ShaderRecord => Some((
                program.constant(PointerOperands::of(&action.args).offset)? as usize + access.size as usize,
                Spot { shader, site: action.site },
            )),
            _ => None,
        });
        ends.max_by_key(|&(end, _)| end)
    };
    let group_read =
        |group: &spvray_job::Group| group.shaders.iter().filter_map(furthest_read).max_by_key(|&(end, _)| end);
    let reads: Vec<_> = launch.groups.iter().map(group_read).collect();
    let mut short = records.all.iter().enumerate().filter_map(|(index, record)| {
        let &RecordHandle::Group(group) = record else { return None };
        let ((end, spot), size) = (reads[group]?, records.data(index).len());
        (end > size).then_some((index, size, end, spot))
    });
    let (index, size, end, spot) = short.next()?;
    let fault = TableFault::Short { table: records.window.into(), index, size, end };
    Some((Sighting::new(launch.prepared, &fault.into(), &[], spot), 1 + short.count()))
}

/// The images and texel buffers that are not what a shader declares.
fn images(launch: &Launch, shader: Handle<Shader>, faults: &mut Vec<(Sighting, usize)>) {
    let job = &launch.prepared.job;
    for variable in launch.prepared.program(shader).signature.variables.iter().filter(|variable| variable.used) {
        let (Some(slot), Some(Type::Image(ty) | Type::SampledImage(ty))) =
            (variable.slot, job.shaders[shader].module.ty(variable.ty))
        else {
            continue;
        };
        let bound = launch
            .dispatch
            .bindings
            .iter()
            .filter(|binding| (binding.set, binding.binding) == (slot.set, slot.binding));
        for descriptor in bound.flat_map(|binding| &binding.descriptors) {
            let Some(resource) = descriptor.resource() else { continue };
            // Arrays of several types may alias one binding, each for its own elements.
            let aliased = variable.slot.is_some_and(|slot| slot.count != spvray_module::DescriptorCount::One);
            if let Some(mismatch) = image::mismatch(job, ty, descriptor).filter(|_| !aliased) {
                let declaration = Some((&*variable.name, At { shader, instruction: variable.instruction }));
                let owner = Owner::Resource(resource);
                let fault = ImageFault::Mismatch { owner, mismatch, declaration };
                faults.push((Sighting::of_host(launch.prepared, &fault.into(), shader, Key::Memory(owner)), 1));
            }
        }
    }
}

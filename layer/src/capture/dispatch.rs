//! One dispatch as a job: all that it can reach just before it, and what it can write just after.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use ash::vk::BufferUsageFlags as Usage;
use spvray_format::declared::{Declared, declarations};
use spvray_format::types::merge;
use spvray_job::{self as job, Data, Descriptor, Extent, Launch, Level, Pointer, Resource, Span, Step, Tables};
use spvray_module::spirv::{Capability, StorageClass};

use super::draft::Draft;
use super::readback::Source;
use super::scene::{self, Depth};
use super::store::Partial;
use super::timeline::Sequel;
use super::{addresses, descriptors, programs};
use crate::process::{self, lock};
use crate::protocol::Event;
use crate::record::Recorder;
use crate::record::work::Dispatch;
use crate::track::resources::Buffer;
use crate::track::{Objects, Ref, Supported};

struct Plan {
    draft: Draft,
    dispatch: job::Dispatch,
    /// Whether its shaders follow addresses.
    has_pointers: bool,
    outputs: BTreeSet<Resource>,
}

/// A resource that the dispatch can write.
struct Output {
    resource: Resource,
    name: String,
    size: usize,
}

/// Counts a dispatch that is being submitted. If it is to be captured, gives the words for it.
pub fn choose(dispatch: &Dispatch, labels: &[String]) -> Option<String> {
    let (number, frame) = process::choose(dispatch.traces_rays(), labels)?;
    let of = dispatch.binds.pipeline.as_ref().map_or(String::new(), |it| format!(" of `{}`", programs::name(it)));
    let within = labels.last().map_or(String::new(), |label| format!(", in `{label}`"));
    Some(format!("{}{of} (dispatch {number}, frame {frame}{within})", dispatch.call))
}

/// What to read before a dispatch and after it, and what to do with each.
pub fn prepare(recorder: &Recorder, dispatch: &Dispatch, call: &str) -> Supported<[(Vec<Source>, Sequel); 2]> {
    let plan = Plan::new(recorder, dispatch, call)?;
    let (job, before) = (&plan.draft.job, Vec::from_iter(plan.draft.pieces.iter().map(|(source, _)| source.clone())));
    let written = plan.draft.pieces.iter().filter(|(_, span)| plan.outputs.contains(&span.resource));
    let (after, spans): (Vec<_>, Vec<_>) = written.cloned().unzip();
    let output = |&resource| Output { resource, name: job.name_of(resource).into(), size: job.whole(resource).size };
    let outputs: Vec<_> = plan.outputs.iter().map(output).collect();

    let (handed, call) = (Arc::new(Mutex::new(None)), call.to_string());
    let taken = handed.clone();
    let first: Sequel =
        Box::new(move |context, bytes| match bytes.and_then(|bytes| plan.write(context.recorder, bytes, &call)) {
            Ok(partial) => {
                process::report(&Event::Ready { folder: partial.name().into(), call: call.clone() });
                *lock(&handed) = Some((partial, call));
            }
            Err(cause) => process::conclude(&Event::Refused { call, cause }),
        });
    let second: Sequel = Box::new(move |_, bytes| {
        let Some((partial, call)) = lock(&taken).take() else { return };
        process::conclude(&match finish(partial, &outputs, &spans, bytes) {
            Ok(folder) => Event::Captured { folder, call },
            Err(cause) => Event::Refused { call, cause },
        });
    });
    Ok([(before, first), (after, second)])
}

/// If the device was lost, the job is still worth having.
fn finish(mut partial: Partial, outputs: &[Output], spans: &[Span], bytes: Supported<Vec<&[u8]>>) -> Supported<String> {
    let pieces = match bytes {
        Ok(pieces) => pieces,
        Err(cause) => {
            partial.abandon();
            return Err(cause);
        }
    };
    for output in outputs {
        let mut all = vec![0; output.size];
        for (span, bytes) in spans.iter().zip(&pieces).filter(|(span, _)| span.resource == output.resource) {
            all[span.bytes()].copy_from_slice(bytes);
        }
        partial.add_output(&output.name, &all)?;
    }
    partial.publish((0..).map(|number| format!("{number:04}")))
}

impl Plan {
    fn new(Recorder { next, objects, .. }: &Recorder, given: &Dispatch, call: &str) -> Supported<Self> {
        let (mut draft, mut launch) = (Draft::default(), given.launch.clone()?);
        let bound = given.binds.pipeline.as_ref().ok_or("its pipeline is of a kind that is not supported")?;
        let pipeline = draft.pipeline(next, bound)?;
        draft.job.subgroup_size = bound.subgroup_size.unwrap_or(next.facts.subgroup_size).min(64);
        draft.job.table_limits = next.facts.table_limits;
        let shaders = draft.job.shaders.clone();
        let declared = shaders.handles().map(|it| declarations(it, &shaders[it]).map_err(|cause| cause.to_string()));
        let declared = declared.collect::<Supported<Vec<_>>>()?.concat();
        let any = |has: &dyn Fn(&spvray_module::Module) -> bool| shaders.iter().any(|shader| has(&shader.module));
        let follows_buffers = any(&|it| it.capabilities().contains(&Capability::PhysicalStorageBufferAddresses));
        let follows_scenes = any(&|it| it.finds_structures_by_address());

        let uses = descriptors::uses(objects, &declared, &given.binds);
        let addressed = objects.addressed_buffers().into_iter().filter(|it| follows_buffers && may_hold_data(it));
        let addressed: Vec<_> = addressed.map(|buffer| (buffer.clone(), format!("buffer{}", buffer.number))).collect();
        if addressed.iter().any(|(buffer, _)| buffer.may_have_holes()) {
            return Err("a sparse buffer without residency, which an address may reach, is not supported".into());
        }
        let wanted = uses.iter().flat_map(|used| used.buffers()).chain(launch_buffers(objects, given, &launch));
        draft.add_buffers(wanted.chain(addressed).collect())?;
        name_pointers(&mut launch, &draft, objects, given);

        let bindings = uses.iter().map(|used| draft.binding(used)).collect::<Supported<Vec<_>>>()?;
        let scenes =
            objects.addressed_structures().into_iter().filter(|it| follows_scenes && scene::level(it) == Level::Top);
        scenes.filter(|top| !scene::has_lost_a_mesh(objects, top)).for_each(|top| _ = draft.structure(&top));
        let written = uses.iter().zip(&bindings).filter(|(used, _)| used.slot.writable);
        let mut outputs: BTreeSet<_> =
            written.flat_map(|(_, it)| &it.descriptors).filter_map(Descriptor::resource).collect();
        if any(&|it| it.writes_through_addresses()) {
            outputs.extend(draft.job.address_space().mappings().iter().map(|it| Resource::Buffer(it.range.buffer)));
        }
        let (push_constants, unset_push_constants) = push_constants(&declared, &given.binds.push_constants);
        let dispatch = job::Dispatch {
            push_constants,
            unset_push_constants,
            ..job::Dispatch::new(call.into(), pipeline, launch, bindings)
        };
        Ok(Self { draft, dispatch, has_pointers: follows_buffers || follows_scenes, outputs })
    }

    /// `bytes` are those of the draft's pieces.
    fn write(self, recorder: &Recorder, bytes: Vec<&[u8]>, call: &str) -> Supported<Partial> {
        let Self { mut draft, dispatch, has_pointers, .. } = self;
        draft.fill(bytes);
        draft.add_builds(&recorder.objects, Depth::Whole)?;
        draft.job.steps.push(Step::Dispatch(dispatch));
        if has_pointers {
            addresses::mark(&mut draft.job);
        }
        draft.fill_snapshots();
        Partial::of_job(&draft.job, &format!("{call}, on {}.", recorder.next.facts.name))
    }
}

/// A buffer that is only for acceleration structures holds nothing that a shader can make sense of.
fn may_hold_data(buffer: &Buffer) -> bool {
    !buffer.usage.contains(Usage::ACCELERATION_STRUCTURE_STORAGE_KHR)
        || buffer.usage.intersects(Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER)
}

/// The buffers of a launch's tables and of its indirect command, each with a name.
fn launch_buffers(objects: &Objects, given: &Dispatch, launch: &Launch) -> Vec<(Ref<Buffer>, String)> {
    let at = |pointer: &Pointer, size| {
        if let Pointer::Address(it) = *pointer { objects.buffer_at(it, size).map(|it| it.0) } else { None }
    };
    let command = given.indirect_buffer.clone().or_else(|| launch.command().and_then(|(it, size)| at(it, size as u64)));
    let mut buffers = Vec::from_iter(command.map(|buffer| (buffer, "indirect".to_string())));
    let tables = Tables::NAMES.into_iter().zip(launch.tables());
    buffers.extend(tables.filter_map(|(name, table)| Some((at(&table?.start, table?.size)?, format!("{name}_table")))));
    if matches!(launch, Launch::IndirectRays(_)) {
        let all =
            objects.addressed_buffers().into_iter().filter(|it| it.usage.contains(Usage::SHADER_BINDING_TABLE_KHR));
        buffers.extend(all.map(|buffer| (buffer, "table".to_string())));
    }
    buffers
}

/// Has a launch name its buffers in place of their addresses, wherever that means the same.
fn name_pointers(launch: &mut Launch, draft: &Draft, objects: &Objects, given: &Dispatch) {
    let name = |pointer: &mut Pointer| {
        let Pointer::Address(address) = *pointer else { return };
        let Some((buffer, offset)) = objects.buffer_at(address, 1) else { return };
        let owns = |range: &&job::BufferRange| {
            draft.job.buffers[range.buffer].address == Some(address - offset) && range.offset == 0
        };
        let range = draft
            .buffers
            .get(&buffer.number)
            .filter(owns)
            .filter(|it| it.size == draft.job.buffers[it.buffer].data.bytes.len());
        range.inspect(|range| *pointer = Pointer::Buffer { buffer: range.buffer, offset });
    };
    match launch {
        Launch::Rays { tables, size } => {
            [&mut tables.raygen, &mut tables.miss, &mut tables.hit, &mut tables.callable]
                .into_iter()
                .flatten()
                .for_each(|it| name(&mut it.start));
            if let Extent::Indirect(command) = size {
                name(command);
            }
        }
        Launch::IndirectRays(command) => name(command),
        Launch::Workgroups(Extent::Indirect(command)) => {
            if let (Some(buffer), &Pointer::Address(offset)) = (&given.indirect_buffer, &*command) {
                let range = draft.buffers[&buffer.number].part(offset, 12);
                *command = Pointer::Buffer { buffer: range.buffer, offset: range.offset as u64 };
            }
        }
        Launch::Workgroups(Extent::Given(_)) | Launch::Fragments { .. } => {}
    }
}

/// As many bytes as the shaders declare, and the ranges of those that were never pushed.
fn push_constants(declared: &[Declared], pushed: &[Option<u8>]) -> (Data, Vec<Range<usize>>) {
    let blocks = || declared.iter().filter(|it| it.variable.class == StorageClass::PushConstant);
    let size = merge(blocks().filter_map(|it| it.shape.as_ref())).map_or(pushed.len(), |shape| shape.size as usize);
    // No device has nearly so many.
    let size = if blocks().any(|it| it.variable.used) { size.min(1 << 16) } else { 0 };
    let byte = |offset: usize| pushed.get(offset).copied().flatten();
    let mut unset: Vec<_> =
        (0..size).filter(|&offset| byte(offset).is_none()).map(|offset| offset..offset + 1).collect();
    crate::track::history::merge(&mut unset);
    (Vec::from_iter((0..size).map(|offset| byte(offset).unwrap_or(0))).into(), unset)
}

//! One dispatch, bound: what all its waves share. Making one checks that the shaders get what they need.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock};

use spirv::ExecutionModel;
use spvray_accel::ray_flags;
use spvray_job::{
    self as job, BufferRange, Descriptor, Dispatch, Group, GroupShaders, Handle, Job, Level, Pipeline, Resource,
    Shader, Stages, pipeline_flags,
};
use spvray_module::{DescriptorKind, HIT_OBJECT_ATTRIBUTES, ImageType, Variable};

use super::cells::{Cells, Owner};
use super::grid::Grid;
use super::memory::Memory;
use super::prepared::Prepared;
use super::table::{Handles, RecordHandle, Records, TableKind};
use super::texture::View;
use crate::code::descriptor;
use crate::code::ir::{Effect, Space};
use crate::code::program::{Action, Signature};
use crate::lower::support::stage_name;
use crate::{Error, Result};

pub struct Launch<'a> {
    pub prepared: &'a Prepared,
    pub memory: &'a Memory,
    pub dispatch: &'a Dispatch,
    /// The dispatch's launch, with any indirect command read.
    pub direct: job::Launch,
    /// Why it cannot start, if so. Its grid is empty then.
    pub skipped: Option<Skipped>,
    /// How many it asks for, even if it is skipped.
    pub invocations: u64,
    /// Its place among the job's dispatches.
    pub number: usize,
    pub pipeline: &'a Pipeline,
    pub groups: &'a [Group],
    pub max_recursion_depth: u32,
    pub pipeline_flags: u32,
    /// The shader that each invocation starts in.
    pub entry: Handle<Shader>,
    pub grid: Grid,
    /// The descriptors of each slot, with their dynamic offsets applied.
    pub slots: Vec<Vec<Descriptor>>,
    /// For each of those, its texels as the first shader to use it saw them.
    views: Vec<Vec<OnceLock<Box<View>>>>,
    pub push_constants: Cells,
    /// By [`TableKind`].
    pub tables: [Option<Records<'a>>; 4],
    pub writable: BTreeSet<Resource>,
    /// Held during each 64-bit atomic, since memory is made of 32-bit words.
    pub wide_atomics: Mutex<()>,
}

/// What keeps a launch from starting. All of it lies in memory, where a step or a shader may have put it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Skipped {
    MisalignedCommand {
        address: u64,
    },
    /// Its buffer has only `available` bytes from there.
    ShortCommand {
        address: u64,
        needed: usize,
        available: Option<BufferRange>,
    },
    TooLarge {
        size: [u32; 3],
    },
    /// The first record is missing, or holds this instead of a ray-generation shader.
    FirstRecord(Option<RecordHandle>),
}

impl<'a> Launch<'a> {
    pub fn new(prepared: &'a Prepared, memory: &'a Memory, dispatch: &'a Dispatch, number: usize) -> Result<Self> {
        let refuse = |cause| Error::Dispatch { place: dispatch.place.clone(), cause };
        let (job, pipeline) = (&prepared.job, &prepared.job.pipelines[dispatch.pipeline]);
        let (groups, max_recursion_depth, pipeline_flags) = match &pipeline.stages {
            Stages::RayTracing { groups, max_recursion_depth, flags } => (&groups[..], *max_recursion_depth, *flags),
            Stages::Compute(_) | Stages::Fragment(_) => (&[][..], 0, 0),
        };
        let command = read_command(memory, &dispatch.launch);
        let direct = dispatch.launch.direct(command.as_deref().unwrap_or_default());
        let handles = Handles::new(groups);
        let tables = direct.tables().map(|table| Records::new(job, memory, table?, &handles));
        let first_record = tables[0].as_ref().and_then(|records| records.all.first().copied());
        let (entry, has_start) = entry_shader(job, pipeline, first_record).map_err(refuse)?;
        let grid = match grid(prepared, &direct, entry) {
            Err(Skipped::TooLarge { size }) if dispatch.launch.command().is_none() => {
                let limit = Job::MAX_INVOCATIONS;
                return Err(refuse(format!("a launch of {size:?} is over the limit of {limit} invocations")));
            }
            grid => grid,
        };
        let no_start = (!has_start).then_some(Skipped::FirstRecord(first_record));
        let skipped = command.err().or(grid.as_ref().err().copied()).or(no_start);
        let slots = slots(prepared, dispatch);
        let mut launch = Self {
            prepared,
            memory,
            dispatch,
            direct,
            skipped,
            invocations: grid.as_ref().map_or(0, Grid::invocation_count),
            number,
            pipeline,
            groups,
            max_recursion_depth,
            pipeline_flags,
            entry,
            grid: grid.ok().filter(|_| skipped.is_none()).unwrap_or_else(|| Grid::new([0; 3], None, None)),
            views: slots.iter().map(|slot| vec![OnceLock::new(); slot.len()]).collect(),
            slots,
            push_constants: Cells::new(&dispatch.push_constants.bytes),
            tables,
            writable: BTreeSet::new(),
            wide_atomics: Mutex::new(()),
        };
        pipeline.shaders().into_iter().try_for_each(|shader| launch.connect(shader)).map_err(refuse)?;
        launch.connect_varyings().and_then(|()| launch.check_room_in_hit_objects()).map_err(refuse)?;
        Ok(launch)
    }

    /// Checks a shader's bindings, and notes what it can write.
    fn connect(&mut self, shader: Handle<Shader>) -> std::result::Result<(), String> {
        let (job, program) = (&self.prepared.job, self.prepared.program(shader));
        for Variable { name, slot, .. } in program.signature.variables.iter().filter(|variable| variable.used) {
            let Some(slot) = slot else { continue };
            let bound = self.prepared.slots.find(slot.set, slot.binding).map_or(&[][..], |slot| &self.slots[slot]);
            let needs = || {
                format!(
                    "the shader `{}` uses the {} `{name}` (set {}, binding {})",
                    job.shaders[shader].name, slot.kind, slot.set, slot.binding
                )
            };
            if bound.is_empty() {
                return Err(needs() + ", and nothing is bound there");
            }
            if !bound.iter().all(|descriptor| suits(descriptor, slot.kind)) {
                return Err(needs() + ", and another kind of descriptor is bound there");
            }
            self.writable.extend(bound.iter().filter(|_| slot.writable).filter_map(Descriptor::resource));
        }
        for action in program.actions() {
            match &action.effect {
                Effect::Store(access) | Effect::Atomic(access, _) if access.space == Space::Address => {
                    let mappings = self.memory.addresses.mappings().iter();
                    self.writable.extend(mappings.map(|mapping| Resource::Buffer(mapping.range.buffer)));
                }
                Effect::Store(access) if access.space == Space::ShaderRecord => {
                    let owners = self.tables.iter().flatten().map(|records| records.window.owner);
                    self.writable.extend(
                        owners.filter_map(|owner| if let Owner::Resource(table) = owner { Some(table) } else { None }),
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn check_room_in_hit_objects(&self) -> std::result::Result<(), String> {
        let programs = || self.pipeline.shaders().into_iter().map(|shader| (shader, self.prepared.program(shader)));
        let fills_one =
            |action: &Action| matches!(action.effect, Effect::Trace { usage, .. } if usage.fills_hit_object());
        let is_large = |it: &Signature| {
            it.stage == ExecutionModel::IntersectionKHR
                && it.attributes.as_ref().is_some_and(|it| it.words() > HIT_OBJECT_ATTRIBUTES)
        };
        match programs().find(|(_, program)| is_large(&program.signature)) {
            Some((shader, _)) if programs().any(|(_, program)| program.actions().any(fills_one)) => Err(format!(
                "the attributes of `{}` take over {HIT_OBJECT_ATTRIBUTES} words, which is not supported beside hit objects",
                self.prepared.job.shaders[shader].name
            )),
            _ => Ok(()),
        }
    }

    fn connect_varyings(&mut self) -> std::result::Result<(), String> {
        let job::Launch::Fragments { size, inputs, outputs } = &self.dispatch.launch else { return Ok(()) };
        let (job, signature) = (&self.prepared.job, &self.prepared.program(self.entry).signature);
        if let Some((location, _)) =
            signature.inputs.iter().find(|(location, _)| inputs.iter().all(|input| input.location != *location))
        {
            return Err(format!("the shader reads the input at location {location}, and none is given"));
        }
        for (declared, given) in [(&signature.inputs, inputs), (&signature.outputs, outputs)] {
            for &(location, words) in declared {
                let needed = 4 * words as usize * size[0] as usize * size[1] as usize;
                let buffer = given
                    .iter()
                    .find(|varying| varying.location == location)
                    .map(|varying| &job.buffers[varying.buffer]);
                if let Some(buffer) = buffer.filter(|buffer| buffer.data.bytes.len() < needed) {
                    return Err(format!(
                        "location {location} needs {needed} bytes, and `{}` has {}",
                        buffer.name,
                        buffer.data.bytes.len()
                    ));
                }
            }
        }
        self.writable.extend(outputs.iter().map(|output| Resource::Buffer(output.buffer)));
        Ok(())
    }

    pub fn records(&self, kind: TableKind) -> Option<&Records<'a>> {
        self.tables[kind as usize].as_ref()
    }

    /// The any-hit shader of a record of the hit table.
    pub fn any_hit_of(&self, index: u32) -> Option<Handle<Shader>> {
        let records = self.records(TableKind::Hit)?;
        match *records.all.get(if records.stride == 0 { 0 } else { index as usize })? {
            RecordHandle::Group(group) => self.groups[group].shaders.any_hit(),
            RecordHandle::Zero | RecordHandle::Foreign => None,
        }
    }

    /// Whether any of its shaders can send a ray.
    pub fn traces(&self) -> bool {
        let mut actions =
            self.pipeline.shaders().into_iter().flat_map(|shader| self.prepared.program(shader).actions());
        actions.any(|action| matches!(action.effect, Effect::Trace { .. } | Effect::Query(_)))
    }

    /// Whether an invocation of any of its shaders can tell who runs beside it.
    pub fn cooperates(&self) -> bool {
        self.pipeline.shaders().into_iter().any(|shader| self.prepared.program(shader).signature.cooperates)
    }

    /// The ray flags that the pipeline adds to every trace.
    pub fn skip_flags(&self) -> u32 {
        let flag = |pipeline, ray| if self.pipeline_flags & pipeline != 0 { ray } else { 0 };
        flag(pipeline_flags::SKIP_TRIANGLES, ray_flags::SKIP_TRIANGLES)
            | flag(pipeline_flags::SKIP_AABBS, ray_flags::SKIP_AABBS)
    }

    /// The descriptor that a word names, if there is one.
    #[inline]
    pub fn descriptor(&self, word: u32) -> Option<&Descriptor> {
        let (slot, element) = descriptor::split(word);
        self.slots.get(slot)?.get(element)
    }

    /// `None` unless the descriptor that a word names has texels.
    #[inline]
    pub fn view(&self, word: u32, ty: &ImageType) -> Option<Cow<'_, View>> {
        match self.descriptor(word)? {
            Descriptor::Image { view, .. } => {
                let make = || View::new(&self.prepared.job.images[view.image], view, ty.dim, ty.arrayed);
                let (slot, element) = descriptor::split(word);
                let first = self.views[slot][element].get_or_init(|| make().into());
                Some(if first.is_for(ty.dim, ty.arrayed) { Cow::Borrowed(&**first) } else { Cow::Owned(make()) })
            }
            &Descriptor::TexelBuffer(range, format) => {
                Some(Cow::Owned(View::of_buffer(format, range.size / format.texel_size())))
            }
            _ => None,
        }
    }

    pub fn size_of(&self, owner: Owner) -> usize {
        match owner {
            Owner::Resource(resource) => self.memory.window(resource).size,
            Owner::PushConstants => self.push_constants.len(),
            Owner::Workgroup => 4 * self.prepared.program(self.entry).signature.workgroup_origins.len(),
        }
    }
}

/// The bytes of an indirect launch's command, and none for a direct one.
fn read_command(memory: &Memory, launch: &job::Launch) -> std::result::Result<Vec<u8>, Skipped> {
    let Some((pointer, needed)) = launch.command() else { return Ok(Vec::new()) };
    let address = memory.addresses.address(pointer);
    match (pointer, memory.addresses.reach(pointer)) {
        (job::Pointer::Bytes(bytes), _) if bytes.len() >= needed => Ok(bytes.to_vec()),
        _ if !address.is_multiple_of(4) => Err(Skipped::MisalignedCommand { address }),
        (_, Some(range)) if range.size >= needed => Ok(memory.read(range.part(0, needed as u64).into())),
        (_, available) => Err(Skipped::ShortCommand { address, needed, available }),
    }
}

/// The shader that a launch starts in, and `true`. If its first record has none, any of the pipeline's, and `false`.
fn entry_shader(
    job: &Job,
    pipeline: &Pipeline,
    first_record: Option<RecordHandle>,
) -> std::result::Result<(Handle<Shader>, bool), String> {
    let (named, stage) = match (&pipeline.stages, first_record) {
        (&Stages::Compute(shader), _) => (Some(shader), ExecutionModel::GLCompute),
        (&Stages::Fragment(shader), _) => (Some(shader), ExecutionModel::Fragment),
        (Stages::RayTracing { groups, .. }, Some(RecordHandle::Group(group)))
            if matches!(groups[group].shaders, GroupShaders::General(_)) =>
        {
            (groups[group].shaders.iter().next(), ExecutionModel::RayGenerationKHR)
        }
        (Stages::RayTracing { .. }, _) => (None, ExecutionModel::RayGenerationKHR),
    };
    let mut candidates = named.into_iter().chain(pipeline.shaders());
    let shader = candidates.find(|&shader| job.shaders[shader].entry.model == stage).ok_or_else(|| {
        format!("the dispatch does not start at a {} shader of `{}`", stage_name(stage), pipeline.name)
    })?;
    Ok((shader, named == Some(shader)))
}

fn grid(prepared: &Prepared, direct: &job::Launch, entry: Handle<Shader>) -> std::result::Result<Grid, Skipped> {
    let signature = &prepared.program(entry).signature;
    let (mut size, mut workgroup) = (direct.size(), None);
    if matches!(direct, job::Launch::Workgroups(_)) {
        size = [0, 1, 2].map(|axis| size[axis].saturating_mul(signature.workgroup_size[axis]));
        workgroup = signature.cooperates.then_some(signature.workgroup_size);
    }
    if size.iter().fold(1u64, |count, &side| count.saturating_mul(side.max(1).into())) > Job::MAX_INVOCATIONS {
        return Err(Skipped::TooLarge { size });
    }
    Ok(Grid::new(size, workgroup, prepared.options.region))
}

fn slots(prepared: &Prepared, dispatch: &Dispatch) -> Vec<Vec<Descriptor>> {
    let job = &prepared.job;
    let moved = |descriptor: &Descriptor| match *descriptor {
        Descriptor::Buffer { range, dynamic_offset } => {
            let whole = BufferRange { offset: 0, size: job.buffers[range.buffer].data.bytes.len(), ..range };
            Descriptor::buffer(whole.part(range.offset as u64 + u64::from(dynamic_offset), range.size as u64))
        }
        other => other,
    };
    let mut slots = vec![Vec::new(); prepared.slots.count()];
    let top_levels = job.structures.handles().filter(|&it| job.structures[it].level == Level::Top);
    slots[descriptor::SCENES] = top_levels.map(Descriptor::TopLevel).take(descriptor::LAST_ELEMENT as usize).collect();
    for binding in dispatch.bindings.iter() {
        if let Some(slot) = prepared.slots.find(binding.set, binding.binding) {
            slots[slot] = binding.descriptors.iter().map(moved).take(descriptor::LAST_ELEMENT as usize).collect();
        }
    }
    slots
}

fn suits(descriptor: &Descriptor, kind: DescriptorKind) -> bool {
    use DescriptorKind::*;
    match descriptor {
        Descriptor::Buffer { .. } => matches!(kind, UniformBuffer | StorageBuffer),
        Descriptor::TexelBuffer(..) => matches!(kind, UniformTexelBuffer | StorageTexelBuffer),
        Descriptor::Image { view, sampler } => match kind {
            StorageImage => !view.format.is_compressed(),
            CombinedImageSampler | Sampler => sampler.is_some(),
            _ => kind == SampledImage,
        },
        Descriptor::Sampler(_) => kind == Sampler,
        Descriptor::TopLevel(_) => kind == AccelerationStructure,
        Descriptor::Null | Descriptor::Unwritten => true,
    }
}

//! One dispatch, bound: what all its waves share. Making one checks that the shaders get what they need.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Mutex;

use spirv::ExecutionModel;
use spvray_accel::ray_flags;
use spvray_job::{
    self as job, Descriptor, Dispatch, Group, GroupHandle, GroupShaders, Handle, Job, Pipeline, Resource, Shader,
    Stages, Table, pipeline_flags,
};
use spvray_module::{DescriptorKind, Variable};

use super::cells::{Cells, Owner, Window};
use super::grid::Grid;
use super::memory::Memory;
use super::prepared::Prepared;
use crate::code::descriptor;
use crate::code::ir::{Effect, Space};
use crate::lower::support::stage_name;
use crate::{Error, Result};

pub struct Launch<'a> {
    pub prepared: &'a Prepared,
    pub memory: &'a Memory,
    pub dispatch: &'a Dispatch,
    /// Its place among the job's dispatches.
    pub number: usize,
    pub pipeline: &'a Pipeline,
    pub groups: &'a [Group],
    pub max_recursion_depth: u32,
    pub pipeline_flags: u32,
    /// The shader that each invocation starts in.
    pub entry: Handle<Shader>,
    pub grid: Grid,
    /// The descriptors of each slot.
    pub slots: Vec<Vec<Descriptor>>,
    pub push_constants: Cells,
    /// By [`TableKind`].
    pub tables: [Option<Records<'a>>; 4],
    pub writable: BTreeSet<Resource>,
    /// Held during each 64-bit atomic, since memory is made of 32-bit words.
    pub wide_atomics: Mutex<()>,
}

/// A region of the shader binding table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TableKind {
    RayGeneration,
    Miss,
    Hit,
    Callable,
}

pub struct Records<'a> {
    pub table: &'a Table,
    pub window: Window<'a>,
    /// With a stride of 0 there is one, which every index reaches.
    pub all: Vec<RecordHandle>,
}

/// What a record starts with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RecordHandle {
    /// The all-zero handle, whose shaders are all unused.
    Zero,
    Group(usize),
    /// Bytes that are no handle of this pipeline.
    Foreign,
}

/// A hit record's index is `instance_offset + geometry * stride + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    pub instance_offset: u32,
    pub geometry: u32,
    pub stride: u32,
    pub offset: u32,
}

impl Terms {
    pub fn index(self) -> u32 {
        self.geometry.saturating_mul(self.stride).saturating_add(self.instance_offset + self.offset)
    }
}

impl<'a> Records<'a> {
    fn new(job: &'a Job, memory: &'a Memory, handle: Handle<Table>, pipeline: Handle<Pipeline>, groups: usize) -> Self {
        let (table, window) = (&job.tables[handle], memory.window(Resource::Table(handle)));
        let record = |bytes: &[u8]| match GroupHandle::from_bytes(bytes) {
            Some(handle) if handle.pipeline as usize == pipeline.index() && (handle.group as usize) < groups => {
                RecordHandle::Group(handle.group as usize)
            }
            _ if bytes.iter().all(|&byte| byte == 0) => RecordHandle::Zero,
            _ => RecordHandle::Foreign,
        };
        let stride = if table.stride == 0 { usize::MAX } else { table.stride as usize };
        Self { table, window, all: table.data.bytes.windows(GroupHandle::SIZE).step_by(stride).map(record).collect() }
    }

    /// Where a record's data is in the table.
    pub fn data(&self, index: usize) -> Range<usize> {
        let stride = if self.table.stride == 0 { self.window.size } else { self.table.stride as usize };
        let start = index * stride + GroupHandle::SIZE;
        start..((index + 1) * stride).min(self.window.size).max(start)
    }
}

impl<'a> Launch<'a> {
    pub fn new(prepared: &'a Prepared, memory: &'a Memory, dispatch: &'a Dispatch, number: usize) -> Result<Self> {
        let refuse = |cause| Error::Dispatch { place: dispatch.place.clone(), cause };
        let (job, pipeline) = (&prepared.job, &prepared.job.pipelines[dispatch.pipeline]);
        let (groups, max_recursion_depth, pipeline_flags) = match &pipeline.stages {
            Stages::RayTracing { groups, max_recursion_depth, flags } => (&groups[..], *max_recursion_depth, *flags),
            _ => (&[][..], 0, 0),
        };
        let tables = match dispatch.launch {
            job::Launch::Rays { tables, .. } => [Some(tables.raygen), tables.miss, tables.hit, tables.callable],
            _ => [None; 4],
        };
        let tables = tables.map(|table| Some(Records::new(job, memory, table?, dispatch.pipeline, groups.len())));
        let entry = entry_shader(job, pipeline, &tables[0]).map_err(refuse)?;
        let mut slots = vec![Vec::new(); prepared.slots.count()];
        slots[descriptor::SCENES] = job.top_levels.handles().map(|top| Descriptor::TopLevel(Some(top))).collect();
        for binding in dispatch.bindings.iter() {
            if let Some(slot) = prepared.slots.find(binding.set, binding.binding) {
                slots[slot] = binding.descriptors.iter().copied().take(descriptor::LAST_ELEMENT as usize).collect();
            }
        }
        let mut launch = Self {
            prepared,
            memory,
            dispatch,
            number,
            pipeline,
            groups,
            max_recursion_depth,
            pipeline_flags,
            entry,
            grid: grid(prepared, dispatch, entry).map_err(refuse)?,
            slots,
            push_constants: Cells::new(&dispatch.push_constants.bytes),
            tables,
            writable: BTreeSet::new(),
            wide_atomics: Mutex::new(()),
        };
        pipeline.shaders().into_iter().try_for_each(|shader| launch.connect(shader)).map_err(refuse)?;
        launch.connect_varyings().map_err(refuse)?;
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
                    self.writable.extend(
                        job.buffers
                            .handles()
                            .filter(|&buffer| job.buffers[buffer].address.is_some())
                            .map(Resource::Buffer),
                    );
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

    pub fn size_of(&self, owner: Owner) -> usize {
        match owner {
            Owner::Resource(resource) => self.memory.window(resource).size,
            Owner::PushConstants => self.push_constants.len(),
            Owner::Workgroup => 4 * self.prepared.program(self.entry).signature.workgroup_origins.len(),
        }
    }
}

fn entry_shader(
    job: &Job,
    pipeline: &Pipeline,
    raygen: &Option<Records>,
) -> std::result::Result<Handle<Shader>, String> {
    let (shader, stage) = match (&pipeline.stages, raygen.as_ref().and_then(|records| records.all.first())) {
        (&Stages::Compute(shader), _) => (Some(shader), ExecutionModel::GLCompute),
        (&Stages::Fragment(shader), _) => (Some(shader), ExecutionModel::Fragment),
        (Stages::RayTracing { groups, .. }, Some(&RecordHandle::Group(group)))
            if matches!(groups[group].shaders, GroupShaders::General(_)) =>
        {
            (groups[group].shaders.iter().next(), ExecutionModel::RayGenerationKHR)
        }
        _ => (None, ExecutionModel::RayGenerationKHR),
    };
    let shader = shader.filter(|&shader| job.shaders[shader].entry.model == stage);
    shader
        .ok_or_else(|| format!("the dispatch does not start at a {} shader of `{}`", stage_name(stage), pipeline.name))
}

fn grid(prepared: &Prepared, dispatch: &Dispatch, entry: Handle<Shader>) -> std::result::Result<Grid, String> {
    let signature = &prepared.program(entry).signature;
    let (size, workgroup) = match dispatch.launch {
        job::Launch::Rays { size, .. } => (size, None),
        job::Launch::Fragments { size: [width, height], .. } => ([width, height, 1], None),
        job::Launch::Workgroups(count) => {
            let size = [0, 1, 2].map(|axis| count[axis].saturating_mul(signature.workgroup_size[axis]));
            (size, signature.cooperates.then_some(signature.workgroup_size))
        }
    };
    if size.iter().fold(1u64, |count, &side| count.saturating_mul(side.max(1).into())) > Job::MAX_INVOCATIONS {
        return Err(format!("a launch of {size:?} is over the limit of {} invocations", Job::MAX_INVOCATIONS));
    }
    Ok(Grid::new(size, workgroup, prepared.options.region))
}

fn suits(descriptor: &Descriptor, kind: DescriptorKind) -> bool {
    use DescriptorKind::*;
    matches!(
        (descriptor, kind),
        (Descriptor::Buffer(_), UniformBuffer | StorageBuffer)
            | (Descriptor::TexelBuffer(..), UniformTexelBuffer | StorageTexelBuffer)
            | (Descriptor::Image { .. }, SampledImage | StorageImage)
            | (Descriptor::Image { sampler: Some(_), .. }, CombinedImageSampler | Sampler)
            | (Descriptor::Sampler(_), Sampler)
            | (Descriptor::TopLevel(_), AccelerationStructure)
    )
}

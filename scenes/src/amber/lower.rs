//! A whole script to a job.
//!
//! amber may bind one buffer as an image here and as bytes there. Such a buffer gets two homes in the job, and a copy
//! whenever the other one is wanted.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use spirv::{Capability, ExecutionModel};
use spvray_job::{
    self as job, Binding, BufferRange, Condition, Data, Descriptor, Dispatch, Expectation, Group, GroupHandle,
    GroupShaders, Handle, Image, ImageView, Job, Launch, Pointer, Resource, Stages, Step, Table, Tables,
};
use spvray_module::Module;

use super::buffer::Buffer;
use super::command::{Action, Command, Measure};
use super::pipeline::{Attached, Bound, LIBRARY, Pipeline, View};
use super::{Lexer, Script};
use crate::shader::map_in_parallel;
use crate::{Result, tables};

pub(super) fn lower(mut script: Script, lexer: &Lexer) -> Result<Job> {
    let mut job = std::mem::take(&mut script.job);
    job.subgroup_size = script.subgroup_size.unwrap_or(job.subgroup_size);
    job.steps.extend(Step::building(std::mem::take(&mut script.builds)));
    let homes = house_buffers(&mut script, &mut job, lexer)?;
    let modules = compile(&script)?;
    if modules.values().any(|module| module.capabilities().contains(&Capability::PhysicalStorageBufferAddresses)) {
        for buffer in job.buffers.handles() {
            job.buffers[buffer].address = Some((buffer.index() as u64 + 1) << 32);
        }
    }
    let mut lowering = Lowering { script: &script, lexer, job, homes, modules, shaders: HashMap::new() };
    let mut pipelines = HashMap::new();
    for (index, pipeline) in script.pipelines.iter().enumerate().filter(|(_, it)| it.flags & LIBRARY == 0) {
        pipelines.insert(index, lowering.pipeline(script.pipelines.name(index), pipeline)?);
    }
    for command in &script.commands {
        let step = lowering.step(command, &pipelines)?;
        lowering.job.steps.push(step);
    }
    for buffer in 0..lowering.homes.len() {
        lowering.move_to(buffer, lowering.homes[buffer].main);
    }
    Ok(lowering.job)
}

/// The modules of the shaders that pipelines use, by index.
fn compile(script: &Script) -> Result<HashMap<usize, Arc<Module>>> {
    let attached = script.pipelines.iter().flat_map(|it| it.shaders.iter().chain(it.groups.iter().flatten()));
    let used: BTreeSet<_> = attached.map(|attached| attached.shader).collect();
    let shaders: Vec<_> = used.iter().map(|&shader| &script.shaders[shader]).collect();
    let files: Vec<_> = script.virtual_files.entries().map(|(path, it)| (path.into(), it.text.into())).collect();
    let modules = map_in_parallel(&shaders, |shader| shader.compile(&files));
    used.into_iter().zip(modules).map(|(shader, module)| Ok((shader, Arc::new(module?)))).collect()
}

struct Homes {
    /// The one that has the script's name for it, and ends up with its contents.
    main: Resource,
    buffer: Option<Handle<job::Buffer>>,
    /// The one that was used last.
    current: Resource,
}

fn house_buffers(script: &mut Script, job: &mut Job, lexer: &Lexer) -> Result<Vec<Homes>> {
    let mut uses = vec![(false, false); script.buffers.len()];
    for bound in script.pipelines.iter().flat_map(|pipeline| pipeline.bindings.values().flatten()) {
        match *bound {
            Bound::Buffer { buffer, view: View::Image { .. }, .. } => uses[buffer].0 = true,
            Bound::Buffer { buffer, .. } => uses[buffer].1 = true,
            Bound::Ready(_) => {}
        }
    }
    let house = |(index, (as_image, as_bytes)): (usize, (bool, bool))| {
        let (name, it) = (script.buffers.name(index), &mut script.buffers[index]);
        let as_image = as_image || it.declared_as_image && !as_bytes && it.format.is_some();
        let image = as_image.then(|| image(name, it, as_bytes)).transpose();
        let image = image.map_err(|cause| lexer.error_at(it.mark, format!("`{name}` cannot be an image: {cause}")))?;
        let mut add_buffer =
            |name| job.buffers.add(job::Buffer { name, data: std::mem::take(&mut it.bytes).into(), address: None });
        let (main, buffer) = match image {
            Some(image) => {
                (Resource::Image(job.images.add(image)), as_bytes.then(|| add_buffer(format!("{name}.bytes"))))
            }
            None => {
                let buffer = add_buffer(name.into());
                (Resource::Buffer(buffer), Some(buffer))
            }
        };
        Ok(Homes { main, buffer, current: main })
    };
    uses.into_iter().enumerate().map(house).collect()
}

/// As in amber, every mip level is filled from the start of the data.
fn image(name: &str, buffer: &Buffer, also_bytes: bool) -> std::result::Result<Image, String> {
    let &Buffer { dimension, extent, mip_levels, .. } = buffer;
    let format = buffer.format.ok_or("its type is not a texel format")?;
    let sides = match dimension {
        job::Dimension::One => 1,
        job::Dimension::Three => 3,
        _ => 2,
    };
    if buffer.count() as u64 != buffer.texels() || extent[sides..].iter().any(|&side| side > 1) {
        return Err(format!("its {} elements do not fill {sides} dimensions of size {extent:?}", buffer.count()));
    }
    if mip_levels > extent.into_iter().fold(1, u32::max).ilog2() + 1 {
        return Err(format!("it is too small for {mip_levels} mip levels"));
    }
    if mip_levels > 1 && also_bytes {
        return Err("binding an image with mip levels as a buffer too is not supported".into());
    }
    let mut image = Image { name: name.into(), format, dimension, extent, layers: 1, mip_levels, bytes: Vec::new() };
    if image.level_offset(mip_levels) > Job::MAX_RESOURCE_BYTES {
        return Err(format!("its levels take more than {} bytes", Job::MAX_RESOURCE_BYTES));
    }
    for level in 0..mip_levels {
        image.bytes.extend_from_slice(&buffer.bytes[..image.level_offset(level + 1) - image.level_offset(level)]);
    }
    Ok(image)
}

struct Lowering<'a> {
    script: &'a Script<'a>,
    lexer: &'a Lexer<'a>,
    job: Job,
    homes: Vec<Homes>,
    modules: HashMap<usize, Arc<Module>>,
    /// The shaders made from each module so far.
    shaders: HashMap<usize, Vec<Handle<job::Shader>>>,
}

struct Lowered {
    pipeline: Handle<job::Pipeline>,
    tables: Vec<Table>,
    bindings: Arc<Vec<Binding>>,
    /// Each buffer that it binds, and in which home.
    needs: Vec<(usize, Resource)>,
    push_constants: Data,
}

impl Lowering<'_> {
    fn pipeline(&mut self, name: &str, pipeline: &Pipeline) -> Result<Lowered> {
        let stages = if pipeline.traces_rays {
            let groups = pipeline.groups.entries().enumerate().map(|(index, (name, group))| {
                let handle = GroupHandle::invented(self.job.pipelines.len(), index);
                Ok(Group { name: name.into(), shaders: self.group(group)?, handle })
            });
            let groups = groups.collect::<Result<_>>()?;
            Stages::RayTracing { groups, max_recursion_depth: pipeline.max_recursion_depth, flags: pipeline.flags }
        } else {
            Stages::Compute(self.shader(&pipeline.shaders[0])?)
        };
        let handle = self.job.pipelines.add(job::Pipeline { name: name.into(), stages });
        let table = |(name, records): (&str, &Vec<usize>)| {
            let bytes: Vec<_> =
                records.iter().flat_map(|&group| GroupHandle::invented(handle.index(), group).0).collect();
            let size = bytes.len() as u64;
            let buffer = self.job.buffers.add(job::Buffer { name: name.into(), data: bytes.into(), address: None });
            Table { start: Pointer::Buffer { buffer, offset: 0 }, stride: GroupHandle::SIZE as u64, size }
        };
        let tables = pipeline.tables.entries().map(table).collect();
        let (mut bindings, mut needs) = (Vec::new(), Vec::new());
        for (&(set, binding), bound) in &pipeline.bindings {
            let descriptors = bound.iter().map(|bound| self.descriptor(bound, &mut needs)).collect::<Result<_>>()?;
            bindings.push(Binding { set, binding, descriptors });
        }
        let push_constants = pipeline.push_constants.map_or(&[][..], |it| self.job.initial_bytes(self.homes[it].main));
        let push_constants = push_constants.to_vec().into();
        Ok(Lowered { pipeline: handle, tables, bindings: Arc::new(bindings), needs, push_constants })
    }

    fn group(&mut self, group: &[Attached]) -> Result<GroupShaders> {
        let mut of = |stage| group.iter().find(|it| it.stage == stage).map(|it| self.shader(it)).transpose();
        Ok(match group {
            [general] if general.is_general() => GroupShaders::General(self.shader(general)?),
            _ => GroupShaders::Hit {
                closest_hit: of(ExecutionModel::ClosestHitKHR)?,
                any_hit: of(ExecutionModel::AnyHitKHR)?,
                intersection: of(ExecutionModel::IntersectionKHR)?,
            },
        })
    }

    fn shader(&mut self, attached: &Attached) -> Result<Handle<job::Shader>> {
        let (name, module) = (self.script.shaders.name(attached.shader), self.modules[&attached.shader].clone());
        let (wanted, stage) = (attached.entry.unwrap_or("main"), attached.stage);
        let entries: Vec<_> = module.entry_points().iter().filter(|entry| entry.model == stage).collect();
        let only = (attached.entry.is_none() && entries.len() == 1).then(|| entries[0]);
        let entry = entries.into_iter().find(|entry| entry.name == wanted).or(only).cloned().ok_or_else(|| {
            self.lexer.error_at(attached.mark, format!("`{name}` has no {stage:?} entry point called `{wanted}`"))
        })?;
        let (made, shaders) = (self.shaders.entry(attached.shader).or_default(), &mut self.job.shaders);
        let specialization = attached.specialization.clone();
        let same = |it: &job::Shader| it.entry.instruction == entry.instruction && it.specialization == specialization;
        Ok(made.iter().copied().find(|&shader| same(&shaders[shader])).unwrap_or_else(|| {
            let shader = shaders.add(job::Shader { name: name.into(), module, entry, specialization });
            made.push(shader);
            shader
        }))
    }

    fn descriptor(&self, bound: &Bound, needs: &mut Vec<(usize, Resource)>) -> Result<Descriptor> {
        let (mark, index, view) = match *bound {
            Bound::Ready(descriptor) => return Ok(descriptor),
            Bound::Buffer { mark, buffer, view } => (mark, buffer, view),
        };
        let error = |cause: &str| self.lexer.error_at(mark, format!("`{}` {cause}", self.script.buffers.name(index)));
        let range = |buffer, offset: usize, size: Option<usize>| {
            let length = self.job.initial_bytes(Resource::Buffer(buffer)).len();
            let size = length.checked_sub(offset).and_then(|rest| Some(size.unwrap_or(rest)).filter(|&it| it <= rest));
            let size = size.ok_or_else(|| error(&format!("has {length} bytes, too few for the offset and range")))?;
            Result::Ok(BufferRange { buffer, offset, size })
        };
        let descriptor = match (view, &self.homes[index]) {
            (View::Bytes { offset, size }, &Homes { buffer: Some(buffer), .. }) => {
                Descriptor::buffer(range(buffer, offset, size)?)
            }
            (View::Texels, &Homes { buffer: Some(buffer), .. }) => {
                let format = self.script.buffers[index].format.ok_or_else(|| error("has no texel format"))?;
                Descriptor::TexelBuffer(range(buffer, 0, None)?, format)
            }
            (View::Image { base_level, sampler }, &Homes { main: Resource::Image(image), .. }) => {
                if base_level >= self.job.images[image].mip_levels {
                    return Err(error(&format!("has no mip level {base_level}")));
                }
                Descriptor::Image { view: ImageView::of(image, &self.job.images[image], base_level), sampler }
            }
            _ => unreachable!("a buffer has a home for each way that it is bound"),
        };
        needs.extend(descriptor.resource().map(|home| (index, home)));
        Ok(descriptor)
    }

    fn step(&mut self, command: &Command, pipelines: &HashMap<usize, Lowered>) -> Result<Step> {
        let (place, home) = (command.place.clone(), |buffer: usize| self.homes[buffer].current);
        Ok(match command.action {
            Action::Run { pipeline, tables, size } => {
                let lowered = &pipelines[&pipeline];
                let tables = Tables::from(tables.map(|table| Some(lowered.tables[table?].clone())));
                let launch = if !self.script.pipelines[pipeline].traces_rays {
                    Launch::workgroups(size)
                } else if tables.raygen.is_some() {
                    let checked = tables::check_start(&self.job, lowered.pipeline, &tables);
                    checked.map_err(|cause| self.lexer.error_at(command.mark, cause))?;
                    Launch::rays(tables, size)
                } else {
                    return Err(self.lexer.error_at(command.mark, "RUN needs a RAYGEN table"));
                };
                lowered.needs.iter().for_each(|&(buffer, home)| self.move_to(buffer, home));
                let (bindings, push_constants) = (lowered.bindings.clone(), lowered.push_constants.clone());
                Step::Dispatch(Dispatch { push_constants, ..Dispatch::new(place, lowered.pipeline, launch, bindings) })
            }
            Action::Copy { from, to } => {
                let [from, to] = [from, to].map(|it| self.job.whole(home(it)));
                if from.size != to.size {
                    let cause = format!("cannot copy {} bytes to {}", from.size, to.size);
                    return Err(self.lexer.error_at(command.mark, cause));
                }
                Step::Copy { from, to }
            }
            Action::Expect { buffer, ref condition } => {
                Step::Expect(Expectation { place, resource: home(buffer), condition: condition.clone() })
            }
            Action::Compare { buffer, other, measure } => {
                let (other, element) = (home(other), &self.script.buffers[buffer].element);
                let condition = match measure {
                    Measure::Same => Condition::SameAs(other),
                    Measure::RootMeanSquare(limit) => {
                        Condition::RootMeanSquare { other, element: element.clone(), limit }
                    }
                    Measure::Histogram(limit) => Condition::Histogram { other, limit },
                };
                Step::Expect(Expectation { place, resource: home(buffer), condition })
            }
        })
    }

    fn move_to(&mut self, buffer: usize, to: Resource) {
        let from = std::mem::replace(&mut self.homes[buffer].current, to);
        if from != to {
            self.job.steps.push(Step::Copy { from: self.job.whole(from), to: self.job.whole(to) });
        }
    }
}

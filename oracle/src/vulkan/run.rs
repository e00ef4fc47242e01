//! A job's steps, in order.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use spvray_job::build::{Builds, Fault, Flaw};
use spvray_job::{
    AddressSpace, Binding, BufferRange, Build, Data, Descriptor, Dispatch, Executor, Expectation, Failure, Job, Launch,
    Pointer, Resource, Span, StructureCopy, Table, Tables,
};
use spvray_module::DescriptorKind;

use super::driver::{Bindings, Command, Gpu, Objects, Physical};
use super::interface::{Interfaces, bound};
use super::needs::Needs;
use super::relocate::{Addresses, Relocation};
use super::tables::Records;
use super::{Error, Result, RunOptions};

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Each dispatch's time, without compiling, building or copying.
    pub seconds: Vec<f64>,
    /// Each dispatch's size, in rays or workgroups.
    pub sizes: Vec<[u32; 3]>,
    /// The expectations that were not met.
    pub failures: Vec<Failure>,
    /// What every resource holds after the last step.
    pub bytes: BTreeMap<Resource, Vec<u8>>,
}

/// The device, just after a dispatch.
pub struct Snapshot<'a> {
    /// Counts the job's dispatches from 0.
    pub index: usize,
    pub dispatch: &'a Dispatch,
    pub seconds: f64,
    memory: &'a Memory<'a>,
}

impl Snapshot<'_> {
    pub fn read(&self, resource: Resource) -> Result<Vec<u8>> {
        self.memory.read(resource)
    }

    /// What the device's addresses are in the job.
    pub fn addresses(&self) -> &Addresses {
        &self.memory.relocation.to_job
    }
}

/// The device's resources, as the job sees them.
struct Memory<'a> {
    objects: Objects<'a>,
    relocation: Relocation,
}

/// Descriptor sets, with what they were made from.
type Bound = (Arc<Vec<Binding>>, Bindings);

struct Run<'a, Observer> {
    job: &'a Job,
    addresses: AddressSpace,
    memory: Memory<'a>,
    builds: Builds,
    /// By pipeline.
    bindings: HashMap<usize, Vec<Bound>>,
    observer: Observer,
    outcome: Outcome,
}

pub(super) fn run(
    physical: &Arc<Physical>,
    job: &Job,
    options: &RunOptions,
    observer: impl FnMut(&Snapshot) -> Result<()>,
) -> Result<Outcome> {
    job.validate().map_err(|fault| Error::invalid(fault.place, fault.cause))?;
    if job.has_unmarked_addresses {
        let cause =
            "its data holds the addresses of the device that it was captured on, and they cannot be told from numbers";
        return Err(Error::invalid("the job", cause));
    }
    let (mut needs, interfaces) = (Needs::of(job, physical)?, Interfaces::of(job)?);
    needs.add_descriptors(&interfaces);
    let gpu = Gpu::new(physical, needs, options.time_limit)?;
    let objects = Objects::new(&gpu, job, &interfaces)?;
    let mut memory = Memory { relocation: objects.relocation(), objects };
    for resource in job.resources() {
        match resource {
            Resource::Buffer(buffer) => memory.write(job.whole(resource), &job.buffers[buffer].data)?,
            Resource::Image(image) => memory.objects.write(resource, 0, &job.images[image].bytes)?,
        }
    }
    let (addresses, builds) = (job.address_space(), Builds::new(job));
    let mut run =
        Run { job, addresses, memory, builds, bindings: HashMap::new(), observer, outcome: Outcome::default() };
    job.steps.iter().try_for_each(|step| step.take(&mut run))?;
    let bytes = job.resources().map(|resource| Ok((resource, run.memory.read(resource)?))).collect::<Result<_>>()?;
    Ok(Outcome { bytes, ..run.outcome })
}

impl Memory<'_> {
    fn write(&mut self, to: Span, data: &Data) -> Result<()> {
        self.relocation.overwrite(to, &data.addresses);
        self.objects.write(to.resource, to.offset, &self.relocation.for_device(data))
    }

    fn read(&self, resource: Resource) -> Result<Vec<u8>> {
        let mut bytes = self.objects.read(resource)?;
        self.relocation.restore(resource, &mut bytes);
        Ok(bytes)
    }

    /// Lends `work` a reader that cannot fail, and fails afterwards if the device did.
    fn reading<T>(&self, work: impl FnOnce(&mut dyn FnMut(Span) -> Vec<u8>) -> T) -> Result<T> {
        let (mut known, mut error) = (HashMap::new(), None);
        let result = work(&mut |span| {
            let read = || self.read(span.resource).map_err(|cause| error = Some(cause)).unwrap_or_default();
            known.entry(span.resource).or_insert_with(read).get(span.bytes()).unwrap_or_default().to_vec()
        });
        error.map_or(Ok(result), Err)
    }
}

impl<Observer: FnMut(&Snapshot) -> Result<()>> Executor for Run<'_, Observer> {
    type Error = Error;

    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        self.check_top_levels(dispatch)?;
        let launch = self.direct(dispatch)?;
        let tables = Tables::NAMES.into_iter().zip(launch.tables());
        let tables = tables.map(|(name, table)| table.map(|table| self.records(dispatch, name, table)).transpose());
        let command = Command {
            dispatch,
            size: launch.size(),
            tables: tables.collect::<Result<_>>()?,
            push_constants: self.memory.relocation.for_device(&dispatch.push_constants),
        };
        self.check_start(dispatch, &launch)?;
        let seconds = self.launch(&command)?;
        (self.observer)(&Snapshot { index: self.outcome.seconds.len(), dispatch, seconds, memory: &self.memory })?;
        self.outcome.seconds.push(seconds);
        self.outcome.sizes.push(command.size);
        Ok(())
    }

    fn build(&mut self, builds: &[Build]) -> Result<()> {
        if !self.memory.objects.gpu.needs.traces_rays() {
            return Ok(());
        }
        self.memory.reading(|read| {
            builds.iter().try_for_each(|build| {
                let faults = self.builds.build(build, &mut |range| read(range.into()));
                // Of faulty data, only an index can lead a driver outside its buffers.
                let stray = self
                    .builds
                    .flaws(build.target)
                    .into_iter()
                    .filter(|it| matches!(it.flaw, Flaw::VertexIndex { .. }));
                refuse(self.job, faults.into_iter().chain(stray).next())?;
                let instances = self.builds.get(build.target).map_or(&[][..], |built| built.contents.instances());
                self.memory.objects.build(build, instances)
            })
        })?
    }

    fn copy_structure(&mut self, copy: StructureCopy) -> Result<()> {
        if !self.memory.objects.gpu.needs.traces_rays() {
            return Ok(());
        }
        refuse(self.job, self.builds.copy(copy))?;
        self.memory.objects.copy_structure(copy)
    }

    fn write(&mut self, to: Span, data: &Data) -> Result<()> {
        self.memory.write(to, data)
    }

    fn copy(&mut self, from: Span, to: Span) -> Result<()> {
        let Memory { objects, relocation } = &mut self.memory;
        relocation.overwrite(to, &relocation.addresses_in(from));
        objects.write(to.resource, to.offset, &objects.read(from.resource)?[from.bytes()])
    }

    fn expect(&mut self, expectation: &Expectation) -> Result<()> {
        let checked = self.memory.reading(|read| expectation.check(self.job, &mut |it| read(self.job.whole(it))))?;
        self.outcome.failures.extend(checked.err());
        Ok(())
    }
}

impl<Observer> Run<'_, Observer> {
    /// An indirect launch is read back, so that it can be held to the device's limits.
    fn direct(&self, dispatch: &Dispatch) -> Result<Launch> {
        let bytes = match dispatch.launch.command() {
            None => Vec::new(),
            Some((Pointer::Bytes(bytes), _)) => bytes.to_vec(),
            Some((command, size)) => {
                let range = self.range(dispatch, "the indirect command", command, size as u64, 4)?;
                self.memory.reading(|read| read(range.into()))?
            }
        };
        Ok(dispatch.launch.direct(&bytes))
    }

    fn range(
        &self,
        dispatch: &Dispatch,
        what: &str,
        start: &Pointer,
        size: u64,
        alignment: u32,
    ) -> Result<BufferRange> {
        let is_aligned = self.addresses.address(start).is_multiple_of(alignment.into());
        let range = self.addresses.reach(start).filter(|range| is_aligned && size <= range.size as u64);
        let cause = || format!("{what} must lie within a buffer, at a multiple of {alignment} bytes");
        range.map(|range| range.part(0, size)).ok_or_else(|| Error::invalid(&dispatch.place, cause()))
    }

    fn records(&self, dispatch: &Dispatch, region: &str, table: &Table) -> Result<Records> {
        let (limits, objects) = (self.job.table_limits, &self.memory.objects);
        if table.size == 0 {
            return Ok(Records { bytes: Vec::new(), stride: 0 });
        }
        let range =
            self.range(dispatch, &format!("the {region} table"), &table.start, table.size, limits.base_alignment)?;
        let refusal = |cause| Error::invalid(format!("table `{}`", self.job.buffers[range.buffer].name), cause);
        // Only the first record of the ray-generation table counts.
        let (stride, size) =
            if region == "raygen" && table.stride > 0 { (0, table.stride) } else { (table.stride, table.size) };
        if !stride.is_multiple_of(limits.handle_alignment.into()) {
            return Err(refusal(format!("its stride of {stride} is not a multiple of {}", limits.handle_alignment)));
        }
        objects.check_stride(&self.job.buffers[range.buffer].name, table.stride)?;
        let bytes = objects.read(Resource::Buffer(range.buffer))?;
        let (groups, bytes) =
            (self.job.pipelines[dispatch.pipeline].groups(), &bytes[Span::from(range.part(0, size)).bytes()]);
        let alignment = objects.gpu.physical.rays.shader_group_handle_alignment as usize;
        Records::new(bytes, stride, alignment, groups, objects.handles(dispatch))
            .map_err(|index| refusal(format!("record {index} has no group's handle")))
    }

    /// Refuses rays that start at no ray-generation shader of their pipeline.
    fn check_start(&self, dispatch: &Dispatch, launch: &Launch) -> Result<()> {
        let Launch::Rays { tables, .. } = launch else { return Ok(()) };
        let range =
            tables.raygen.as_ref().and_then(|table| Some(self.addresses.reach(&table.start)?.part(0, table.size)));
        let record = self.memory.reading(|read| range.map(|range| read(range.into())).unwrap_or_default())?;
        match self.job.first_shader(dispatch.pipeline, &record) {
            Some(_) => Ok(()),
            None => Err(Error::invalid(
                &dispatch.place,
                "the raygen table does not start with a ray-generation group of this pipeline",
            )),
        }
    }

    fn check_top_levels(&self, dispatch: &Dispatch) -> Result<()> {
        let used = self.memory.objects.interface(dispatch).iter().filter(|(_, declared)| declared.used);
        for descriptor in used.flat_map(|(&slot, _)| bound(&dispatch.bindings, slot)) {
            if let &Descriptor::TopLevel(top) = descriptor
                && self.builds.get(top).is_none()
            {
                let name = &self.job.structures[top].name;
                return Err(Error::invalid(&dispatch.place, format!("`{name}` is bound, and has not been built")));
            }
        }
        Ok(())
    }

    fn launch(&mut self, command: &Command) -> Result<f64> {
        let (objects, dispatch) = (&self.memory.objects, command.dispatch);
        let known = self.bindings.entry(dispatch.pipeline.index()).or_default();
        if let Some((_, bindings)) = known.iter().rfind(|(earlier, _)| *earlier == dispatch.bindings) {
            return objects.launch(command, bindings, false);
        }
        // A driver may put off compiling until the first launch. One of no invocations makes it, and changes nothing.
        let bindings = objects.bind(dispatch)?;
        objects.launch(command, &bindings, true)?;
        // Lavapipe compiles each way of sampling only when a shader reaches it, so that takes a whole rehearsal.
        let samples = |kind| matches!(kind, DescriptorKind::SampledImage | DescriptorKind::CombinedImageSampler);
        if objects.gpu.physical.is_cpu() && objects.interface(dispatch).values().any(|it| samples(it.kind)) {
            let saved = self.job.resources().map(|it| Ok((it, objects.read(it)?))).collect::<Result<Vec<_>>>()?;
            objects.launch(command, &bindings, false)?;
            saved.iter().try_for_each(|(resource, bytes)| objects.write(*resource, 0, bytes))?;
        }
        let seconds = objects.launch(command, &bindings, false)?;
        known.push((dispatch.bindings.clone(), bindings));
        Ok(seconds)
    }
}

fn refuse(job: &Job, fault: Option<Fault>) -> Result<()> {
    fault.map_or(Ok(()), |fault| {
        Err(Error::invalid(format!("`{}`", job.structures[fault.structure].name), fault.message(job)))
    })
}

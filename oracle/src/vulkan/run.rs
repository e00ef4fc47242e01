//! A job's steps, in order.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use spvray_job::{Data, Dispatch, Expectation, Failure, Job, Resource, Step};
use spvray_module::DescriptorKind;

use super::driver::{Bindings, Gpu, Objects, Physical};
use super::interface::Interfaces;
use super::needs::Needs;
use super::relocate::{Marks, Relocation};
use super::{Error, Result, RunOptions};

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Each dispatch's time, without compiling, building or copying.
    pub seconds: Vec<f64>,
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
    run: &'a Run<'a>,
}

impl Snapshot<'_> {
    pub fn read(&self, resource: Resource) -> Result<Vec<u8>> {
        self.run.read(resource)
    }
}

struct Run<'a> {
    job: &'a Job,
    objects: Objects<'a>,
    relocation: Relocation,
    marks: HashMap<Resource, Marks>,
    /// Each pipeline's descriptor sets, with the first dispatch that used them.
    bindings: HashMap<usize, Vec<(&'a Dispatch, Bindings)>>,
}

pub(super) fn run(
    physical: &Arc<Physical>,
    job: &Job,
    options: &RunOptions,
    mut observer: impl FnMut(&Snapshot) -> Result<()>,
) -> Result<Outcome> {
    let (needs, interfaces) = (Needs::of(job, physical)?, Interfaces::of(job)?);
    let gpu = Gpu::new(physical, needs, options.time_limit)?;
    let mut run = Run::start(job, Objects::new(&gpu, job, &interfaces)?)?;
    let mut outcome = Outcome::default();
    for step in &job.steps {
        match step {
            Step::Dispatch(dispatch) => {
                let seconds = run.dispatch(dispatch)?;
                observer(&Snapshot { index: outcome.seconds.len(), dispatch, seconds, run: &run })?;
                outcome.seconds.push(seconds);
            }
            &Step::Write { buffer, offset, ref data } => run.write(Resource::Buffer(buffer), offset, data)?,
            &Step::Copy { from, to } => {
                let addresses = run.marks[&from].addresses.iter().copied().collect();
                run.write(to, 0, &Data { bytes: run.read(from)?, addresses })?;
            }
            Step::Expect(expectation) => outcome.failures.extend(run.check(expectation)?),
        }
    }
    outcome.bytes = job.resources().map(|resource| Ok((resource, run.read(resource)?))).collect::<Result<_>>()?;
    Ok(outcome)
}

impl<'a> Run<'a> {
    fn start(job: &'a Job, objects: Objects<'a>) -> Result<Self> {
        let relocation = objects.relocation();
        let mut run = Self { job, objects, relocation, marks: HashMap::new(), bindings: HashMap::new() };
        for resource in job.resources() {
            match resource {
                Resource::Buffer(buffer) => run.write(resource, 0, &job.buffers[buffer].data)?,
                Resource::Table(table) => run.write(resource, 0, &job.tables[table].data)?,
                Resource::Image(image) => run.write(resource, 0, &job.images[image].bytes.clone().into())?,
            }
        }
        Ok(run)
    }

    fn write(&mut self, resource: Resource, offset: usize, data: &Data) -> Result<()> {
        let (end, size) = (offset.saturating_add(data.bytes.len()), self.job.initial_bytes(resource).len());
        if end > size || end != size && !matches!(resource, Resource::Buffer(_)) {
            return Err(Error::invalid(self.job.name_of(resource), format!("{end} bytes do not fit its {size}")));
        }
        let (mut bytes, marks) = (self.relocation.for_device(data), self.marks.entry(resource).or_default());
        marks.overwrite(offset, data);
        if let Resource::Table(table) = resource {
            self.relocation.place_handles(&self.job.tables[table], &mut bytes, marks)?;
        }
        self.objects.write(resource, offset, &bytes)
    }

    fn read(&self, resource: Resource) -> Result<Vec<u8>> {
        let mut bytes = self.objects.read(resource)?;
        self.relocation.restore(&mut bytes, &self.marks[&resource]);
        Ok(bytes)
    }

    fn check(&self, expectation: &Expectation) -> Result<Option<Failure>> {
        let mut error = None;
        let mut read = |resource| self.read(resource).map_err(|cause| error = Some(cause)).unwrap_or_default();
        let failure = expectation.check(self.job, &mut read).err();
        error.map_or(Ok(failure), Err)
    }

    fn dispatch(&mut self, dispatch: &'a Dispatch) -> Result<f64> {
        let (objects, push_constants) = (&self.objects, self.relocation.for_device(&dispatch.push_constants));
        let known = self.bindings.entry(dispatch.pipeline.index()).or_default();
        if let Some((_, bindings)) = known.iter().rfind(|(earlier, _)| earlier.bindings == dispatch.bindings) {
            return objects.launch(dispatch, bindings, &push_constants, false);
        }
        // A driver may put off compiling until the first launch. One of no invocations makes it, and changes nothing.
        let bindings = objects.bind(dispatch)?;
        objects.launch(dispatch, &bindings, &push_constants, true)?;
        // Lavapipe compiles each way of sampling only when a shader reaches it, so that takes a whole rehearsal.
        let samples = |kind| matches!(kind, DescriptorKind::SampledImage | DescriptorKind::CombinedImageSampler);
        if objects.gpu.physical.is_cpu() && objects.interface(dispatch).values().any(|it| samples(it.kind)) {
            let saved = self.job.resources().map(|it| Ok((it, objects.read(it)?))).collect::<Result<Vec<_>>>()?;
            objects.launch(dispatch, &bindings, &push_constants, false)?;
            saved.iter().try_for_each(|(resource, bytes)| objects.write(*resource, 0, bytes))?;
        }
        let seconds = objects.launch(dispatch, &bindings, &push_constants, false)?;
        known.push((dispatch, bindings));
        Ok(seconds)
    }
}

//! Runs a job's steps.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use rayon::ThreadPool;
use spvray_job::{
    Build, Condition, Data, Descriptor, Dispatch, Executor, Expectation, Job, Resource, Span, Stages, Step,
    StructureCopy, build,
};

use super::dispatch::{self, Progress};
use super::outcome::Outcome;
use crate::bind::cancellation::Cancellation;
use crate::bind::launch::Launch;
use crate::bind::memory::Memory;
use crate::bind::options::{Options, Region};
use crate::bind::prepared::Prepared;
use crate::bind::scene::{Growth, Structures};
use crate::check::fault::Oddity;
use crate::check::{Key, Sighting, Tally, host, oddity};
use crate::code::descriptor;
use crate::code::finding_kind::Checks;
use crate::lower::context::Purpose;
use crate::{Error, Result};

/// Traces and calls nest on the native stack, to a depth that `exec` limits.
const STACK_BYTES: usize = 16 << 20;

/// A job, ready to run, and the state of its resources.
pub struct Machine {
    pub(crate) prepared: Prepared,
    pub(crate) memory: Memory,
    pub(crate) pool: ThreadPool,
    pub(crate) tally: Tally,
    pub(crate) outcome: Outcome,
    pub(crate) structures: Structures,
    invocation_counts: Vec<u64>,
}

/// A machine while it takes a step.
struct Stepping<'a> {
    machine: &'a mut Machine,
    progress: Progress<'a>,
}

/// Runs a whole job. Returns also the final bytes of the resources that shaders can write.
pub fn run(job: &Arc<Job>, options: &Options, progress: Progress) -> Result<(Outcome, BTreeMap<Resource, Vec<u8>>)> {
    let mut machine = Machine::new(job.clone(), options)?;
    job.steps.iter().try_for_each(|step| machine.step(step, progress))?;
    let outcome = machine.outcome();
    let outputs = outcome.writable.iter().map(|&resource| (resource, machine.read(resource))).collect();
    Ok((outcome, outputs))
}

impl Machine {
    /// Lowers the shaders, and checks that every dispatch gives them what they need.
    pub fn new(job: Arc<Job>, options: &Options) -> Result<Self> {
        job.validate()?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads).stack_size(STACK_BYTES).build()?;
        let purpose = if options.coverage { Purpose::Cover } else { Purpose::Run };
        let prepared = pool.install(|| Prepared::new(job.clone(), options.clone(), purpose))?;
        let memory = Memory::new(&job);
        let mut machine = Self {
            outcome: Outcome { shaders_lowered: prepared.program_count(), ..Outcome::default() },
            structures: Structures::new(&job, memory.scenes.clone()),
            tally: Tally::default(),
            invocation_counts: Vec::new(),
            prepared,
            memory,
            pool,
        };
        machine.set_region(options.region)?;
        Ok(machine)
    }

    /// The same job, with the shaders lowered anew.
    pub(crate) fn prepare_for(&self, purpose: Purpose, options: Options) -> Result<Prepared> {
        self.pool.install(|| self.prepared.lowered_for(purpose, options))
    }

    pub fn job(&self) -> &Arc<Job> {
        &self.prepared.job
    }

    /// The flag that stops this machine. A step that meets it gives [`crate::Error::Cancelled`].
    pub fn cancellation(&self) -> &Cancellation {
        &self.prepared.cancellation
    }

    /// Crops the launches of later steps, or with `None` runs them whole.
    pub fn set_region(&mut self, region: Option<Region>) -> Result<()> {
        self.prepared.options.region = region;
        self.invocation_counts.clear();
        for (number, dispatch) in self.prepared.job.dispatches().enumerate() {
            let launch = Launch::new(&self.prepared, &self.memory, dispatch, number)?;
            self.invocation_counts.push(launch.invocations.max(dispatch.launch.command().is_some().into()));
            self.outcome.writable.extend(launch.writable);
        }
        Ok(())
    }

    /// Forgets the steps that were taken, so that they can be taken again on the memory as it stands. A build that then
    /// reads what it read before makes no new tree. A raised [`Self::cancellation`] stays.
    pub fn restart(&mut self) {
        self.tally = Tally::default();
        self.outcome = Outcome { writable: std::mem::take(&mut self.outcome.writable), ..Outcome::default() };
        self.structures = Structures::new(&self.prepared.job, self.memory.scenes.clone());
    }

    /// Restarts, and gives every resource its initial bytes again.
    pub fn reset(&mut self) {
        self.restart();
        let scenes = self.memory.scenes.clone();
        self.memory = Memory::new(&self.prepared.job);
        self.memory.scenes = scenes;
    }

    /// The number of invocations in each of the job's dispatches. For an indirect one it is a guess, of at least 1.
    pub fn invocation_counts(&self) -> &[u64] {
        &self.invocation_counts
    }

    /// The number of invocations in a dispatch of so many rays or workgroups.
    pub fn invocations_of(&self, dispatch: &Dispatch, size: [u32; 3]) -> u64 {
        let each = match self.job().pipelines[dispatch.pipeline].stages {
            Stages::Compute(shader) => self.prepared.program(shader).signature.workgroup_size,
            Stages::RayTracing { .. } | Stages::Fragment(_) => [1; 3],
        };
        size.into_iter().chain(each).fold(1, |count: u64, side| count.saturating_mul(side.into()))
    }

    /// Takes one step of the job, unless it has halted. A crop leaves results partial, so it skips expectations.
    ///
    /// A dispatch that is cancelled leaves its results partial, and the machine halted until it is restarted.
    pub fn step(&mut self, step: &Step, progress: Progress) -> Result<()> {
        self.cancellation().check()?;
        if self.outcome.halted { Ok(()) } else { step.take(&mut Stepping { machine: self, progress }) }
    }

    /// All that goes with a dispatch, around `run`, which accounts for its invocations.
    pub(crate) fn dispatch_by(
        &mut self,
        dispatch: &Dispatch,
        run: impl FnOnce(&Launch, &mut Tally, &mut Outcome) + Send,
    ) -> Result<()> {
        self.grow_scenes();
        let Machine { prepared, memory, pool, tally, outcome, structures, .. } = self;
        let launch = Launch::new(prepared, memory, dispatch, outcome.dispatches.len())?;
        tally.add_static(prepared, host::faults(&launch));
        if prepared.options.checks != Checks::Off && launch.traces() && !dispatch.is_harness {
            let stale = structures.take_stale(&prepared.job, &mut |range| memory.read(range.into())).into_iter();
            let stale =
                stale.map(|it| Sighting::of_oddity(&prepared.job, &Oddity::StaleMesh(it), Key::Build(it, None, 0)));
            tally.add_oddities(prepared, stale.chain(oddity::unused_any_hits(&launch)));
        }
        outcome.warnings.extend(warnings(&launch));
        outcome.writable.extend(&launch.writable);
        pool.install(|| run(&launch, tally, outcome));
        let written = launch.writable.clone();
        drop(launch);
        written.into_iter().for_each(|resource| self.note_write(resource));
        self.cancellation().check()
    }

    /// Makes the trees that the builds so far call for.
    pub(crate) fn grow_scenes(&mut self) -> Growth {
        let start = Instant::now();
        let (scenes, growth) = self.pool.install(|| self.structures.grow(&self.prepared.job, &self.memory.scenes));
        self.memory.scenes = scenes;
        self.outcome.structures_built += growth.structures;
        self.outcome.build_seconds += start.elapsed().as_secs_f64();
        growth
    }

    fn note_builds(&mut self, faults: impl IntoIterator<Item = build::Fault>) {
        let sightings = faults.into_iter().map(|fault| (Sighting::of_build(&self.prepared.job, &fault), fault.count));
        self.tally.add_static(&self.prepared, sightings);
    }

    pub fn read(&self, resource: Resource) -> Vec<u8> {
        self.memory.window(resource).cells.to_vec()
    }

    pub fn read_part(&self, span: Span) -> Vec<u8> {
        self.memory.read(span)
    }

    /// Overwrites part of a resource, which must be within it.
    pub fn write(&mut self, resource: Resource, offset: usize, bytes: &[u8]) {
        self.memory.write(resource, offset, bytes);
        self.note_write(resource);
    }

    fn note_write(&mut self, resource: Resource) {
        self.memory.unfilled.remove(&resource);
        self.structures.note_write(resource);
    }

    /// What has happened so far.
    pub fn outcome(&self) -> Outcome {
        let mut outcome = Outcome { findings: self.tally.findings(&self.prepared), ..self.outcome.clone() };
        let mut tally = self.tally.clone();
        tally.add_oddities(&self.prepared, self.every_ray_misses(&outcome));
        outcome.warnings.extend(tally.warnings(&self.prepared));
        outcome
    }

    /// A finding is a likelier cause than the scene, and a region may well be all sky.
    fn every_ray_misses(&self, outcome: &Outcome) -> Option<Sighting> {
        let count = outcome.dispatches.iter().map(|dispatch| dispatch.rays).sum();
        let is_telling =
            count >= oddity::MANY_RAYS && outcome.findings.is_empty() && self.prepared.options.region.is_none();
        (is_telling && !outcome.rays_met_geometry)
            .then(|| Sighting::of_oddity(self.job(), &Oddity::EveryRayMisses { count }, Key::Job))
    }
}

impl Executor for Stepping<'_> {
    type Error = Error;

    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let progress = self.progress;
        self.machine.dispatch_by(dispatch, |launch, tally, outcome| dispatch::run(launch, progress, tally, outcome))
    }

    fn build(&mut self, builds: &[Build]) -> Result<()> {
        let machine = &mut *self.machine;
        let examine = machine.prepared.options.checks != Checks::Off;
        for build in builds {
            let faults = machine.structures.build(build, &mut |range| machine.memory.read(range.into()), examine);
            machine.note_builds(faults);
            machine.tally.add_oddities(&machine.prepared, oddity::overlapping_vertices(&machine.prepared.job, build));
        }
        Ok(())
    }

    fn copy_structure(&mut self, copy: StructureCopy) -> Result<()> {
        let fault = self.machine.structures.copy(copy);
        self.machine.note_builds(fault);
        Ok(())
    }

    fn write(&mut self, to: Span, data: &Data) -> Result<()> {
        self.machine.write(to.resource, to.offset, &data.bytes);
        Ok(())
    }

    fn copy(&mut self, from: Span, to: Span) -> Result<()> {
        self.machine.memory.copy(from, to);
        self.machine.note_write(to.resource);
        Ok(())
    }

    fn expect(&mut self, expectation: &Expectation) -> Result<()> {
        let machine = &mut *self.machine;
        if machine.prepared.options.region.is_some() {
            machine.outcome.warnings.insert("expectations are not checked when only a region runs".into());
        } else {
            let checked = expectation.check(&machine.prepared.job, &mut |resource| machine.read(resource));
            if let (Condition::Reference(reference), Resource::Image(image)) =
                (&expectation.condition, expectation.resource)
                && reference.lacks_layers(&machine.prepared.job.images[image])
            {
                let path = reference.path.display();
                machine
                    .outcome
                    .warnings
                    .insert(format!("{path} has only the first layer; remove it and bless it again"));
            }
            machine.outcome.expectations += 1;
            machine.outcome.failures.extend(checked.err());
        }
        Ok(())
    }
}

/// What a launch does that a device may not, and that no finding tells.
fn warnings(launch: &Launch) -> Vec<String> {
    let (job, place) = (&launch.prepared.job, &launch.dispatch.place);
    let skipped = host::skipped(launch).filter(|sighting| !launch.prepared.reports(sighting.kind));
    let skipped = skipped.map(|sighting| format!("{place}: the dispatch is skipped, since {}", sighting.note.message));
    let bound = launch.slots.iter().skip(descriptor::SCENES + 1).flatten().filter_map(Descriptor::top_level);
    let stale = bound.filter_map(|top_level| {
        let mesh = &job.structures[launch.memory.scenes.builds.changed_under(top_level)?].name;
        let scene = &job.structures[top_level].name;
        Some(format!("`{mesh}` has changed since `{scene}` was built over it: a device may miss what has moved"))
    });
    skipped.into_iter().chain(stale).collect()
}

//! Runs a job's steps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use fearless_simd::Level;
use rayon::ThreadPool;
use spvray_accel::Tlas;
use spvray_job::{Dispatch, Failure, Handle, Job, Resource, Shader, Step};

use crate::check::{self, At, Origins, Sighting, Spot, Tally};
use crate::descriptor::Slots;
use crate::launch::Launch;
use crate::memory::Memory;
use crate::passes::{Lowering, Purpose};
use crate::program::Program;
use crate::record::Coverage;
use crate::{
    Checks, DispatchStats, Error, Finding, FindingKind, Options, Printed, Progress, Result, dispatch, scene, support,
};

/// Traces and calls nest on the native stack, to a depth that `exec` limits.
const STACK_BYTES: usize = 16 << 20;

/// A job, ready to run, and the state of its resources.
pub struct Machine<'j> {
    pub(crate) prepared: Prepared<'j>,
    pub(crate) memory: Memory,
    pub(crate) pool: ThreadPool,
    pub(crate) tally: Tally,
    pub(crate) outcome: Outcome,
    invocation_counts: Vec<u64>,
}

/// What does not change while a job runs.
pub struct Prepared<'j> {
    pub job: &'j Job,
    pub options: Options,
    pub purpose: Purpose,
    pub level: Level,
    /// By shader; `None` for one that no dispatch uses.
    programs: Vec<Option<Program>>,
    pub scenes: Arc<[Tlas]>,
    pub origins: Origins,
    pub slots: Slots,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The time taken to build acceleration structures.
    pub build_seconds: f64,
    pub dispatches: Vec<DispatchStats>,
    pub findings: Vec<Finding>,
    /// How many expectations were checked, and those that failed.
    pub expectations: usize,
    pub failures: Vec<Failure>,
    pub printed: Vec<Printed>,
    /// Where a limit made the run tell less than it might have.
    pub warnings: BTreeSet<&'static str>,
    /// Whether the step budget ran out, and the rest of the job was left undone.
    pub halted: bool,
    /// The resources that shaders can write.
    pub writable: BTreeSet<Resource>,
    pub coverage: Coverage,
}

/// Runs a whole job. Returns also the final bytes of the resources that shaders can write.
pub fn run(job: &Job, options: &Options, progress: Progress) -> Result<(Outcome, BTreeMap<Resource, Vec<u8>>)> {
    let mut machine = Machine::new(job, options)?;
    job.steps.iter().try_for_each(|step| machine.step(step, progress))?;
    let outcome = machine.outcome();
    let outputs = outcome.writable.iter().map(|&resource| (resource, machine.read(resource))).collect();
    Ok((outcome, outputs))
}

/// What keeps a shader from running: all that it declares and spvray lacks, or else the first such instruction.
pub fn unsupported(shader: &Shader) -> Vec<Error> {
    let refusals = support::refusals(&shader.module, &shader.entry);
    if !refusals.is_empty() {
        return refusals.into_iter().map(Error::from).collect();
    }
    let mut job = Job::default();
    let handle = job.shaders.add(shader.clone());
    Lowering::new(Purpose::Run, Checks::Off, job.subgroup_size).lower(&job, handle).err().into_iter().collect()
}

impl<'j> Machine<'j> {
    /// Lowers the shaders, builds the scene, and checks both and every dispatch's bindings.
    pub fn new(job: &'j Job, options: &Options) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads).stack_size(STACK_BYTES).build()?;
        let purpose = if options.coverage { Purpose::Cover } else { Purpose::Run };
        let mut prepared = pool.install(|| Prepared::new(job, options.clone(), purpose, Arc::default()))?;
        let start = Instant::now();
        prepared.scenes = pool.install(|| scene::build(job))?.into();
        let mut outcome = Outcome { build_seconds: start.elapsed().as_secs_f64(), ..Outcome::default() };

        let (memory, mut tally) = (Memory::new(job), Tally::default());
        let mut note = |faults: Vec<(Sighting, usize)>| {
            let reported = faults.into_iter().filter(|(sighting, _)| prepared.reports(sighting.kind));
            reported.for_each(|(sighting, count)| tally.add_static(sighting, count));
        };
        if options.checks != Checks::Off {
            note(check::scene::faults(job));
        }
        let mut invocation_counts = Vec::new();
        for (number, dispatch) in job.dispatches().enumerate() {
            let launch = Launch::new(&prepared, &memory, dispatch, number)?;
            note(check::host::faults(&launch));
            outcome.writable.extend(&launch.writable);
            invocation_counts.push(launch.grid.invocation_count());
        }
        Ok(Self { prepared, memory, pool, tally, outcome, invocation_counts })
    }

    /// The same job and scenes, with the shaders lowered anew.
    pub(crate) fn prepare_for(&self, purpose: Purpose, options: Options) -> Result<Prepared<'j>> {
        self.pool.install(|| Prepared::new(self.prepared.job, options, purpose, self.prepared.scenes.clone()))
    }

    /// The number of invocations in each of the job's dispatches.
    pub fn invocation_counts(&self) -> &[u64] {
        &self.invocation_counts
    }

    /// Takes one step of the job, unless it has halted. A crop leaves results partial, so it skips expectations.
    pub fn step(&mut self, step: &Step, progress: Progress) -> Result<()> {
        match step {
            _ if self.outcome.halted => {}
            Step::Dispatch(dispatch) => self.dispatch(dispatch, progress)?,
            Step::Write { buffer, offset, data } => self.write(Resource::Buffer(*buffer), *offset, &data.bytes),
            Step::Copy { from, to } => self.write(*to, 0, &self.read(*from)),
            Step::Expect(_) if self.prepared.options.region.is_some() => {
                self.outcome.warnings.insert("expectations are not checked when only a region runs");
            }
            Step::Expect(expectation) => {
                let checked = expectation.check(self.prepared.job, &mut |resource| self.read(resource));
                self.outcome.expectations += 1;
                self.outcome.failures.extend(checked.err());
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, dispatch: &Dispatch, progress: Progress) -> Result<()> {
        let launch = Launch::new(&self.prepared, &self.memory, dispatch, self.outcome.dispatches.len())?;
        self.pool.install(|| dispatch::run(&launch, progress, &mut self.tally, &mut self.outcome));
        Ok(())
    }

    pub fn read(&self, resource: Resource) -> Vec<u8> {
        self.memory.window(resource).cells.to_vec()
    }

    /// Overwrites part of a resource, which must be within it.
    pub fn write(&mut self, resource: Resource, offset: usize, bytes: &[u8]) {
        self.memory.window(resource).cells.write_bytes(offset, bytes);
    }

    /// What has happened so far.
    pub fn outcome(&self) -> Outcome {
        Outcome { findings: self.tally.findings(&self.prepared), ..self.outcome.clone() }
    }
}

impl<'j> Prepared<'j> {
    fn new(job: &'j Job, options: Options, purpose: Purpose, scenes: Arc<[Tlas]>) -> Result<Self> {
        let used: BTreeSet<_> =
            job.dispatches().flat_map(|dispatch| job.pipelines[dispatch.pipeline].shaders()).collect();
        let mut lowering = Lowering::new(purpose, options.checks, job.subgroup_size);
        let lower = |shader| used.contains(&shader).then(|| lowering.lower(job, shader)).transpose();
        let programs = job.shaders.handles().map(lower).collect::<Result<_>>()?;
        let level = if options.simd { Level::new() } else { Level::baseline() };
        let Lowering { origins, slots, .. } = lowering;
        Ok(Self { job, options, purpose, level, programs, scenes, origins, slots })
    }

    pub fn program(&self, shader: Handle<Shader>) -> &Program {
        self.programs[shader.index()].as_ref().expect("the shaders of every dispatched pipeline are lowered")
    }

    pub fn at(&self, Spot { shader, site }: Spot) -> At {
        At { shader, instruction: self.program(shader).sites[site.0 as usize].instruction }
    }

    pub fn reports(&self, kind: FindingKind) -> bool {
        kind == FindingKind::StepBudget || kind.level() <= self.options.checks && !self.options.allow.contains(&kind)
    }
}

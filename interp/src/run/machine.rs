//! Runs a job's steps.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use rayon::ThreadPool;
use spvray_job::{Dispatch, Job, Resource, Step};

use super::dispatch::{self, Progress};
use super::outcome::Outcome;
use crate::Result;
use crate::bind::cancellation::Cancellation;
use crate::bind::launch::Launch;
use crate::bind::memory::Memory;
use crate::bind::options::{Options, Region};
use crate::bind::prepared::Prepared;
use crate::bind::scene;
use crate::check::{self, Sighting, Tally};
use crate::code::finding_kind::Checks;
use crate::lower::context::Purpose;

/// Traces and calls nest on the native stack, to a depth that `exec` limits.
const STACK_BYTES: usize = 16 << 20;

/// A job, ready to run, and the state of its resources.
pub struct Machine {
    pub(crate) prepared: Prepared,
    pub(crate) memory: Memory,
    pub(crate) pool: ThreadPool,
    pub(crate) tally: Tally,
    pub(crate) outcome: Outcome,
    /// What was found before any step.
    initial_tally: Tally,
    invocation_counts: Vec<u64>,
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
    /// Lowers the shaders, builds the scene, and checks both and every dispatch's bindings.
    pub fn new(job: Arc<Job>, options: &Options) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads).stack_size(STACK_BYTES).build()?;
        let purpose = if options.coverage { Purpose::Cover } else { Purpose::Run };
        let mut prepared = pool.install(|| Prepared::new(job.clone(), options.clone(), purpose))?;
        let start = Instant::now();
        prepared.scenes = pool.install(|| scene::build(&job))?.into();
        let mut outcome = Outcome {
            build_seconds: start.elapsed().as_secs_f64(),
            shaders_lowered: prepared.program_count(),
            structures_built: job.bottom_levels.len() + prepared.scenes.len(),
            ..Outcome::default()
        };

        let (memory, mut tally) = (Memory::new(&job), Tally::default());
        let mut note = |faults: Vec<(Sighting, usize)>| {
            let reported = faults.into_iter().filter(|(sighting, _)| prepared.reports(sighting.kind));
            reported.for_each(|(sighting, count)| tally.add_static(sighting, count));
        };
        if options.checks != Checks::Off {
            note(check::scene::faults(&job));
        }
        let mut invocation_counts = Vec::new();
        for (number, dispatch) in job.dispatches().enumerate() {
            let launch = Launch::new(&prepared, &memory, dispatch, number)?;
            note(check::host::faults(&launch));
            outcome.writable.extend(&launch.writable);
            invocation_counts.push(launch.grid.invocation_count());
        }
        Ok(Self { prepared, memory, pool, initial_tally: tally.clone(), tally, outcome, invocation_counts })
    }

    /// The same job and scenes, with the shaders lowered anew.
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
        let count = |(number, dispatch)| {
            Ok(Launch::new(&self.prepared, &self.memory, dispatch, number)?.grid.invocation_count())
        };
        self.invocation_counts = self.job().dispatches().enumerate().map(count).collect::<Result<_>>()?;
        Ok(())
    }

    /// Forgets the steps that were taken, so that they can be taken again on the memory as it stands. The findings
    /// about the scene and the bindings stay, and so does a raised [`Self::cancellation`].
    pub fn restart(&mut self) {
        self.tally = self.initial_tally.clone();
        self.outcome = Outcome { writable: std::mem::take(&mut self.outcome.writable), ..Outcome::default() };
    }

    /// Restarts, and gives every resource its initial bytes again.
    pub fn reset(&mut self) {
        self.restart();
        self.memory = Memory::new(&self.prepared.job);
    }

    /// The number of invocations in each of the job's dispatches.
    pub fn invocation_counts(&self) -> &[u64] {
        &self.invocation_counts
    }

    /// Takes one step of the job, unless it has halted. A crop leaves results partial, so it skips expectations.
    ///
    /// A dispatch that is cancelled leaves its results partial, and the machine halted until it is restarted.
    pub fn step(&mut self, step: &Step, progress: Progress) -> Result<()> {
        self.cancellation().check()?;
        match step {
            _ if self.outcome.halted => {}
            Step::Dispatch(dispatch) => self.dispatch(dispatch, progress)?,
            Step::Write { buffer, offset, data } => self.write(Resource::Buffer(*buffer), *offset, &data.bytes),
            Step::Copy { from, to } => self.write(*to, 0, &self.read(*from)),
            Step::Expect(_) if self.prepared.options.region.is_some() => {
                self.outcome.warnings.insert("expectations are not checked when only a region runs");
            }
            Step::Expect(expectation) => {
                let checked = expectation.check(&self.prepared.job, &mut |resource| self.read(resource));
                self.outcome.expectations += 1;
                self.outcome.failures.extend(checked.err());
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, dispatch: &Dispatch, progress: Progress) -> Result<()> {
        let launch = Launch::new(&self.prepared, &self.memory, dispatch, self.outcome.dispatches.len())?;
        self.pool.install(|| dispatch::run(&launch, progress, &mut self.tally, &mut self.outcome));
        self.cancellation().check()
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

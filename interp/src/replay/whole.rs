//! Replays a whole launch, or a whole job.

use std::sync::Arc;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg32;
use spvray_job::{Build, Data, Dispatch, Executor, Expectation, Launch as Kind, Span, StructureCopy};

use crate::bind::grid::Invocations;
use crate::bind::launch::Launch;
use crate::bind::memory::Memory;
use crate::bind::prepared::Prepared;
use crate::bind::scene::{Scenes, Structures};
use crate::code::freedom::{Freedom, Variation};
use crate::code::lanes::{LANES, Mask, Register};
use crate::exec::Worker;
use crate::exec::vary::Effort;
use crate::{Error, Result};

/// A job that is being run as one variation.
struct Rerun<'a> {
    prepared: &'a Prepared,
    variation: Variation,
    memory: Memory,
    structures: Structures,
    dispatched: usize,
    halted: bool,
}

/// Takes all of a job's steps as one variation, and gives the memory that they leave, or `None` if they did not end.
/// The trees of `earlier` are used again where they fit.
pub(super) fn run_job(prepared: &Prepared, earlier: Arc<Scenes>, variation: Variation) -> Result<Option<Memory>> {
    let (memory, structures) = (Memory::new(&prepared.job), Structures::new(&prepared.job, earlier));
    let mut rerun = Rerun { prepared, variation, memory, structures, dispatched: 0, halted: false };
    for step in &prepared.job.steps {
        step.take(&mut rerun)?;
        if rerun.halted {
            return prepared.cancellation.check().map(|()| None);
        }
    }
    Ok(Some(rerun.memory))
}

impl Executor for Rerun<'_> {
    type Error = Error;

    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        (self.memory.scenes, _) = self.structures.grow(&self.prepared.job, &self.memory.scenes);
        let launch = Launch::new(self.prepared, &self.memory, dispatch, self.dispatched)?;
        self.halted = run_whole(&launch, self.variation).halted;
        self.dispatched += 1;
        Ok(())
    }

    fn build(&mut self, builds: &[Build]) -> Result<()> {
        for build in builds {
            self.structures.build(build, &mut |range| self.memory.read(range.into()), false);
        }
        Ok(())
    }

    fn copy_structure(&mut self, copy: StructureCopy) -> Result<()> {
        self.structures.copy(copy);
        Ok(())
    }

    fn write(&mut self, to: Span, data: &Data) -> Result<()> {
        self.memory.write(to.resource, to.offset, &data.bytes);
        Ok(())
    }

    fn copy(&mut self, from: Span, to: Span) -> Result<()> {
        self.memory.copy(from, to);
        Ok(())
    }

    fn expect(&mut self, _: &Expectation) -> Result<()> {
        Ok(())
    }
}

/// Runs a launch on this thread as one variation, writing to its memory.
pub(super) fn run_whole(launch: &Launch, variation: Variation) -> Effort {
    let (mut worker, mut total) = (Worker::new(launch), Effort::default());
    let (mut tasks, mut lanes) = (Vec::from_iter(0..launch.grid.task_count()), Vec::from_iter(0..LANES));
    if variation.freedoms.has(Freedom::InvocationOrder) {
        let mut random = Pcg32::seed_from_u64(variation.seed.into());
        tasks.shuffle(&mut random);
        // A workgroup's invocations know their lanes from their IDs.
        if !(launch.cooperates() && matches!(launch.dispatch.launch, Kind::Workgroups(_))) {
            lanes.shuffle(&mut random);
        }
    }
    worker.set_variations(&[variation], None);
    for task in tasks {
        let effort = worker.replay(|wave| {
            let own = launch.grid.wave(task, wave);
            let ids = own.ids.map(|ids| Register(std::array::from_fn(|lane| ids[lanes[lane]])));
            Invocations { ids, live: Mask::ALL.such_that(|lane| own.live.has(lanes[lane])) }
        });
        total = Effort { steps: total.steps + effort.steps, halted: effort.halted };
        if total.halted {
            break;
        }
    }
    total
}

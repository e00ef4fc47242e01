//! Replays a whole launch, or a whole job.

use std::sync::Arc;

use rand::RngExt;
use rand::SeedableRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_pcg::Pcg32;
use spirv::Capability;
use spvray_job::{Build, Data, Dispatch, Executor, Expectation, Launch as Kind, Resource, Span, StructureCopy};

use crate::bind::grid::Grid;
use crate::bind::launch::Launch;
use crate::bind::memory::Memory;
use crate::bind::prepared::Prepared;
use crate::bind::scene::{Scenes, Structures};
use crate::check::{Finding, Tally};
use crate::code::freedom::{Freedom, Variation};
use crate::code::lanes::LANES;
use crate::exec::Worker;
use crate::exec::vary::Effort;
use crate::{Error, Result};

/// What a whole job came to, as one variation.
pub struct Rerun {
    /// The final bytes of the reference's outputs. `None` if the job did not end.
    pub outputs: Option<Vec<Vec<u8>>>,
    pub findings: Vec<Finding>,
}

/// A job that is being run as one variation.
struct Rerunning<'a> {
    prepared: &'a Prepared,
    variation: Variation,
    memory: Memory,
    structures: Structures,
    dispatched: usize,
    halted: bool,
    tally: Tally,
}

/// Takes all of a job's steps as one variation. The trees of `earlier` are used again where they fit.
pub(super) fn run_job(
    prepared: &Prepared,
    earlier: Arc<Scenes>,
    variation: Variation,
    outputs: &[Resource],
) -> Result<Rerun> {
    let (memory, structures) = (Memory::new(&prepared.job), Structures::new(&prepared.job, earlier));
    let mut run =
        Rerunning { prepared, variation, memory, structures, dispatched: 0, halted: false, tally: Tally::default() };
    for step in &prepared.job.steps {
        step.take(&mut run)?;
        if run.halted {
            return prepared.cancellation.check().map(|()| Rerun { outputs: None, findings: Vec::new() });
        }
    }
    let outputs = Some(outputs.iter().map(|&it| run.memory.window(it).cells.to_vec()).collect());
    Ok(Rerun { outputs, findings: run.tally.findings(prepared) })
}

impl Executor for Rerunning<'_> {
    type Error = Error;

    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        (self.memory.scenes, _) = self.structures.grow(&self.prepared.job, &self.memory.scenes);
        let launch = Launch::new(self.prepared, &self.memory, dispatch, self.dispatched)?;
        self.halted = run_whole(&launch, self.variation, &mut self.tally).halted;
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
pub(super) fn run_whole(launch: &Launch, variation: Variation, tally: &mut Tally) -> Effort {
    let (mut worker, mut total, grid) = (Worker::new(launch), Effort::default(), &launch.grid);
    let (mut tasks, mut regrouped, mut per_wave) = (Vec::from_iter(0..grid.task_count()), Vec::new(), LANES);
    if variation.freedoms.has(Freedom::InvocationOrder) {
        let mut random = Pcg32::seed_from_u64(variation.seed.into());
        // A workgroup's invocations know their lanes from their IDs.
        if launch.cooperates() && !matches!(launch.dispatch.launch, Kind::Workgroups(_)) {
            regrouped = in_other_subgroups(grid, &mut random);
            // A reorder can put like with like, as no shuffle does. Subgroups of one are the extreme of that.
            if regrouped.len() <= MAX_ALONE && reorders(launch) && random.random_bool(0.5) {
                per_wave = 1;
            }
            tasks = Vec::from_iter(0..regrouped.len().div_ceil(per_wave));
        }
        tasks.shuffle(&mut random);
    }
    worker.set_variations(&[variation], None);
    for task in tasks {
        let effort = worker.replay(|wave| match regrouped.chunks(per_wave).nth(task) {
            Some(indices) => grid.gather(indices.iter().copied()),
            None => grid.wave(task, wave),
        });
        effort.sightings.into_iter().for_each(|(sighting, ids)| tally.add(sighting, launch.number, &ids));
        (total.steps, total.halted) = (total.steps + effort.steps, effort.halted);
        if total.halted {
            break;
        }
    }
    total
}

/// The most invocations that are run each in a subgroup of its own.
const MAX_ALONE: usize = 1 << 16;

fn reorders(launch: &Launch) -> bool {
    let shaders = launch.pipeline.shaders().into_iter();
    let mut capabilities = shaders.flat_map(|shader| launch.prepared.job.shaders[shader].module.capabilities());
    capabilities.any(|it| matches!(it, Capability::ShaderInvocationReorderNV | Capability::ShaderInvocationReorderEXT))
}

/// The indices of a launch's invocations, in the order in which another device would fill its subgroups: by tiles of
/// some width, by whole rows, or anyhow.
fn in_other_subgroups(grid: &Grid, random: &mut Pcg32) -> Vec<u32> {
    let waves = (0..grid.task_count()).map(|task| grid.wave(task, 0));
    let mut ids = Vec::from_iter(waves.flat_map(|wave| wave.live.map(move |lane| wave.id(lane))));
    match [Some(4), Some(16), Some(32), Some(u32::MAX), None].choose(random).copied().flatten() {
        Some(width) => ids.sort_by_key(|&[x, y, z]| [z, y / (LANES as u32).div_ceil(width), x / width, y, x]),
        None => ids.chunks_mut(LANES).for_each(|wave| wave.shuffle(random)),
    }
    ids.into_iter().map(|id| grid.index(id)).collect()
}

//! The side that runs shards.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};
use std::time::Instant;

use spvray_job::{Job, Resource, Step};

use super::encode;
use super::patch::Patch;
use super::shard::{Answer, Part, Settings, Shard};
use super::snapshot::Snapshot;
use crate::bind::cancellation::Cancellation;
use crate::bind::cells::Owner;
use crate::bind::footprint::Footprint;
use crate::bind::launch::Launch;
use crate::bind::memory::Memory;
use crate::bind::options::Options;
use crate::check::Tally;
use crate::run::dispatch;
use crate::run::machine::Machine;
use crate::run::outcome::Outcome;
use crate::{Error, Result};

/// A job with its programs and trees, on which several threads may run shards at once.
pub struct Replica(RwLock<Standing>);

struct Standing {
    machine: Machine,
    /// The step that it is ready for, once it has had a snapshot.
    before: Option<usize>,
}

impl Replica {
    /// The job must be the conductor's, and `settings` are [its](super::Conductor::settings).
    pub fn new(job: Arc<Job>, settings: &[u8], threads: usize, cancellation: Cancellation) -> Result<Self> {
        let Settings { checks, allow, region, step_budget } = postcard::from_bytes(settings)?;
        let options = Options { checks, allow, region, step_budget, threads, cancellation, ..Options::default() };
        Ok(Self(RwLock::new(Standing { machine: Machine::new(job, &options)?, before: None })))
    }

    /// Gives what the conductor [accepts](super::Conductor::accept).
    pub fn run(&self, shard: Shard, snapshot: &[u8]) -> Result<Vec<u8>> {
        let standing = self.standing_before(shard.first_step, snapshot)?;
        let machine = &standing.machine;
        let (before, rest) = machine.job().steps.split_at(shard.first_step);
        let steps = &rest[..shard.end_step - shard.first_step];
        let first = before.iter().filter_map(Step::dispatch).count();
        let (mut memory, mut parts, mut tables) = (own_memory(machine, steps)?, Vec::new(), BTreeSet::new());
        for step in steps {
            if let &Step::Write { resource, offset, ref data } = step {
                memory.write(resource, offset, &data.bytes);
                memory.unfilled.remove(&resource);
            }
            let Some(dispatch) = step.dispatch() else { continue };
            let launch = Launch::new(&machine.prepared, &memory, dispatch, first + parts.len())?;
            tables.extend(launch.tables.iter().flatten().map(|it| it.window.owner));
            let part = machine.pool.install(|| run_part(&launch, shard));
            if let Some(&stray) = memory.footprint.as_ref().and_then(|footprint| footprint.stray.get()) {
                let name = machine.job().name_of(stray);
                let cause =
                    format!("a shader writes `{name}`, which it declares read-only, so it cannot run in shards");
                return Err(Error::Dispatch { place: dispatch.place.clone(), cause });
            }
            let (halted, written) = (part.halted, launch.writable.clone());
            drop(launch);
            memory.unfilled.retain(|image| !written.contains(image));
            parts.push(part);
            if halted {
                break;
            }
        }
        machine.cancellation().check()?;
        let patch = Patch::of(&memory);
        let is_input = |it| tables.contains(&Owner::Resource(it)) || machine.structures.have_read(machine.job(), it);
        let wrote_inputs = parts.len() > 1 && patch.written().into_iter().any(is_input);
        Ok(encode(&Answer { shard, parts, patch, wrote_inputs }))
    }

    fn standing_before(&self, step: usize, snapshot: &[u8]) -> Result<RwLockReadGuard<'_, Standing>> {
        loop {
            let standing = self.0.read().unwrap_or_else(PoisonError::into_inner);
            if standing.before == Some(step) {
                return Ok(standing);
            }
            drop(standing);
            let Standing { machine, before } = &mut *self.0.write().unwrap_or_else(PoisonError::into_inner);
            if *before == Some(step) {
                continue;
            }
            let snapshot: Snapshot = postcard::from_bytes(snapshot)?;
            // A shard of a round that was dropped may start after those of the next.
            if before.take_if(|before| *before > step).is_some() {
                machine.reset();
            }
            snapshot.restore(machine, before.unwrap_or(0));
            machine.grow_scenes();
            *before = Some(step);
        }
    }
}

/// Memory with its own copy of all that `steps` can write, and a footprint for what their shaders can.
fn own_memory(machine: &Machine, steps: &[Step]) -> Result<Memory> {
    let (shared, mut writable) = (&machine.memory, BTreeSet::<Resource>::new());
    for dispatch in steps.iter().filter_map(Step::dispatch) {
        writable.extend(Launch::new(&machine.prepared, shared, dispatch, 0)?.writable);
    }
    let mut memory = shared.share();
    let targets = steps.iter().filter_map(Step::target).map(|span| span.resource);
    for resource in BTreeSet::from_iter(targets.chain(writable.iter().copied())) {
        memory.replace(resource, shared.window(resource).cells.clone());
    }
    memory.unfilled.clone_from(&shared.unfilled);
    memory.footprint = Some(Footprint::new(machine.job(), writable));
    Ok(memory)
}

fn run_part(launch: &Launch, Shard { index, count, .. }: Shard) -> Part {
    let (start, tasks) = (Instant::now(), dispatch::task_count(launch));
    let (mut tally, mut outcome) = (Tally::default(), Outcome::default());
    let own = tasks * index / count..tasks * (index + 1) / count;
    let work = dispatch::run_tasks(launch, own, &|_| {}, &mut tally, &mut outcome);
    let Outcome { printed, warnings, halted, .. } = outcome;
    Part { tally, printed, warnings, work, seconds: start.elapsed().as_secs_f64(), halted }
}

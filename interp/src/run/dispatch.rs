//! Spreads a launch's tasks over the threads, and gathers what they report, in order.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use rayon::prelude::*;

use super::outcome::{DispatchStats, Outcome};
use crate::bind::launch::Launch;
use crate::bind::options::Options;
use crate::check::Tally;
use crate::check::race::Races;
use crate::code::finding_kind::{Checks, FindingKind};
use crate::code::ir::Effect;
use crate::code::program::Program;
use crate::exec::{Report, Work, Worker};

/// Told how many more invocations have finished, from any thread.
pub type Progress<'a> = &'a (dyn Fn(u64) + Sync);

const MAX_PRINTED: usize = 100_000;

/// A pool has at most so many tiles, and a launch at least so many pools, for the threads to share.
const MAX_POOL_TILES: usize = 128;
const MIN_POOLS: usize = 32;

/// Runs a launch on the current thread pool. Sets `outcome.halted` if a wave ran out of steps or was cancelled.
pub fn run(launch: &Launch, progress: Progress, tally: &mut Tally, outcome: &mut Outcome) {
    let start = Instant::now();
    // In a launch that is regrouped, a task is a pool of tiles.
    let (pool, tiles) = (pool_size(launch), launch.grid.task_count());
    let (threads, task_count) = (rayon::current_num_threads(), tiles.div_ceil(pool));
    // Reports wait in memory until their batch ends. Logs of accesses are large, so with those the batches are short.
    let batch = threads * if launch.prepared.reports(FindingKind::DataRace) { 64 } else { 2048 / pool };
    let mut workers: Vec<_> = (0..threads.min(task_count)).map(|_| Worker::new(launch)).collect();
    let (mut races, work) = (Races::default(), Mutex::new(Work::default()));
    for first in (0..task_count).step_by(batch) {
        let (next, end) = (AtomicUsize::new(first), AtomicUsize::new(task_count.min(first + batch)));
        let reports = Mutex::new(Vec::new());
        workers.par_iter_mut().with_max_len(1).for_each(|worker| {
            let (mut own, mut done, mut finished) = (Vec::new(), Work::default(), 0);
            // Neighbouring tasks write neighbouring bytes, so a thread takes a few in a row.
            let run = if pool == 1 && task_count > 256 * threads { 8 } else { 1 };
            let tasks = std::iter::repeat_with(|| next.fetch_add(run, Relaxed)).flat_map(|task| task..task + run);
            for task in tasks.take_while(|&task| task < end.load(Relaxed)) {
                let report = match pool {
                    1 => worker.run(task),
                    _ => worker.run_pool(task * pool..tiles.min((task + 1) * pool)),
                };
                done.add(report.work);
                finished += report.work.invocations;
                if finished >= 1024 {
                    progress(std::mem::take(&mut finished));
                }
                if report.halted {
                    end.fetch_min(task + 1, Relaxed);
                }
                own.extend(report.has_news().then_some((task, report)));
            }
            progress(finished);
            work.lock().expect("no thread panics with the lock").add(done);
            reports.lock().expect("no thread panics with the lock").append(&mut own);
        });
        let mut reports = reports.into_inner().expect("no thread panics with the lock");
        reports.sort_by_key(|&(task, _)| task);
        for (_, report) in reports.into_iter().take_while(|&(task, _)| task < end.load(Relaxed)) {
            report.accesses.iter().for_each(|accesses| races.examine(launch, accesses));
            absorb(report, launch, tally, outcome);
        }
        if outcome.halted {
            break;
        }
    }
    races.finish(launch, tally);
    let own = outcome.printed.partition_point(|printed| printed.dispatch < launch.number);
    outcome.printed[own..].sort_by_key(|printed| launch.grid.index(printed.launch_id));
    let (pipeline, invocations) = (launch.pipeline.name.clone(), launch.grid.invocation_count());
    let work = work.into_inner().expect("no thread panics with the lock");
    outcome.dispatches.push(DispatchStats {
        pipeline,
        seconds: start.elapsed().as_secs_f64(),
        invocations,
        rays: work.rays,
        live_share: work.live_share(),
    });
}

/// How many tiles are regrouped together; with 1, none are. It depends on the launch alone, not on the threads.
fn pool_size(launch: &Launch) -> usize {
    let prepared = launch.prepared;
    let prints = |program: &Program| program.actions().any(|action| matches!(action.effect, Effect::Print(_)));
    let mut programs = launch.pipeline.shaders().into_iter().map(|shader| prepared.program(shader));
    // What is printed and logged is kept by wave, and whoever lowers the budget is counting one wave's steps.
    let keeps_waves = prepared.program(launch.entry).stops.is_empty()
        || prepared.options.checks == Checks::All
        || prepared.options.step_budget < Options::DEFAULT_STEP_BUDGET
        || programs.any(|program| program.depends_on_company() || prints(program));
    if keeps_waves { 1 } else { (launch.grid.task_count() / MIN_POOLS).clamp(1, MAX_POOL_TILES) }
}

fn absorb(mut report: Report, launch: &Launch, tally: &mut Tally, outcome: &mut Outcome) {
    for (sighting, launch_ids) in report.sightings {
        tally.add(sighting, launch.number, &launch_ids);
    }
    let room = MAX_PRINTED - outcome.printed.len();
    if report.printed.len() > room || report.printing_cut {
        outcome
            .warnings
            .insert("debugPrintfEXT printed too much, and some of it was dropped; a region prints less".into());
    }
    if report.accesses_cut {
        outcome.warnings.insert("some waves made too many accesses for all of them to be searched for races".into());
    }
    report.printed.truncate(room);
    outcome.printed.append(&mut report.printed);
    outcome.coverage.add(launch, report.reached);
    outcome.halted |= report.halted;
}

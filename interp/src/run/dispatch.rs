//! Spreads a launch's tasks over the threads, and gathers what they report, in order.

use std::ops::Range;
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
use crate::code::print::Printed;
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
    let work = run_tasks(launch, 0..task_count(launch), progress, tally, outcome);
    close(launch, work, start.elapsed().as_secs_f64(), outcome);
}

/// In a launch that is regrouped, a task is a pool of tiles.
pub fn task_count(launch: &Launch) -> usize {
    launch.grid.task_count().div_ceil(pool_size(launch))
}

pub fn run_tasks(
    launch: &Launch,
    tasks: Range<usize>,
    progress: Progress,
    tally: &mut Tally,
    outcome: &mut Outcome,
) -> Work {
    let (pool, tiles) = (pool_size(launch), launch.grid.task_count());
    let (threads, task_count) = (rayon::current_num_threads(), tasks.len());
    // Reports wait in memory until their batch ends. Logs of accesses are large, so with those the batches are short.
    let batch = threads * if launch.prepared.reports(FindingKind::DataRace) { 64 } else { 2048 / pool };
    let mut workers: Vec<_> = (0..threads.min(task_count)).map(|_| Worker::new(launch)).collect();
    let (mut races, work) = (Races::default(), Mutex::new(Work::default()));
    for first in tasks.clone().step_by(batch) {
        let (next, end) = (AtomicUsize::new(first), AtomicUsize::new(tasks.end.min(first + batch)));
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
    work.into_inner().expect("no thread panics with the lock")
}

/// Ends the account of a launch whose tasks have all run.
pub fn close(launch: &Launch, work: Work, seconds: f64, outcome: &mut Outcome) {
    let own = outcome.printed.partition_point(|printed| printed.dispatch < launch.number);
    outcome.printed[own..].sort_by_key(|printed| launch.grid.index(printed.launch_id));
    let (pipeline, invocations) = (launch.pipeline.name.clone(), launch.grid.invocation_count());
    outcome.rays_met_geometry |= work.met_geometry || launch.dispatch.is_harness;
    outcome.dispatches.push(DispatchStats {
        pipeline,
        seconds,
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
        || programs
            .any(|program| program.depends_on_company() || program.signature.compares_indices || prints(program));
    if keeps_waves { 1 } else { (launch.grid.task_count() / MIN_POOLS).clamp(1, MAX_POOL_TILES) }
}

fn absorb(report: Report, launch: &Launch, tally: &mut Tally, outcome: &mut Outcome) {
    for (sighting, launch_ids) in report.sightings {
        tally.add(sighting, launch.number, &launch_ids);
    }
    add_printed(report.printed, report.printing_cut, outcome);
    if report.accesses_cut {
        outcome.warnings.insert("some waves made too many accesses for all of them to be searched for races".into());
    }
    outcome.coverage.add(launch, report.reached);
    outcome.halted |= report.halted;
}

pub fn add_printed(printed: Vec<Printed>, is_cut: bool, outcome: &mut Outcome) {
    let room = MAX_PRINTED - outcome.printed.len();
    if printed.len() > room || is_cut {
        let warning = "debugPrintfEXT printed too much, and some of it was dropped; a region prints less";
        outcome.warnings.insert(warning.into());
    }
    outcome.printed.extend(printed.into_iter().take(room));
}

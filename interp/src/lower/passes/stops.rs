//! Finds where the lanes of a thin wave had better wait for others than go on.
//!
//! Lanes part ways in loops, which some leave sooner, and at traces, where they go to different shaders. So the stops
//! are the headers of loops, the blocks that they lead out to, and traces. Only the shader that a launch starts in has
//! any: a callee's lanes are tied to those of its caller.

use std::collections::BTreeMap;

use super::liveness::Liveness;
use crate::code::ir::{Effect, QueryOp};
use crate::code::program::{Action, Block, Program, Step, Stop};

/// They bound the memory of a pool, whose queues hold about a wave each.
const MAX_STOPS: usize = 64;
const MAX_REGISTERS: usize = 512;

/// What a search for hits counts for, in steps, beyond what it costs for each ray.
const SEARCH_WORK: u64 = 500;
/// The turns that a loop is expected to have left.
const TURNS: u64 = 2;

pub fn find(program: &mut Program) {
    if program.is_callee() || program.depends_on_company() {
        return;
    }
    let Some(liveness) = Liveness::of(program) else { return };
    let mut stops = Vec::new();
    for (block, work) in loop_ends(&program.blocks) {
        let registers = liveness.before(block, 0).only_registers(program);
        stops.extend(registers.map(|registers| Stop { block: block as u32, trace: None, registers, work }));
    }
    stops.retain(|stop| stop.enough_lanes() > 1);
    for (block, step, action) in traces(&program.blocks).take(MAX_STOPS) {
        let mut needed = liveness.before(block, step + 1);
        needed.write(action.written());
        let registers = needed.only_registers(program);
        stops.extend(registers.map(|registers| Stop { block: block as u32, trace: Some(step), registers, work: 0 }));
    }
    stops.retain(|stop| stop.registers.len() <= MAX_REGISTERS);
    stops.truncate(MAX_STOPS);
    stops.sort_by_key(|stop| (stop.block, stop.trace));
    for (index, stop) in stops.iter().enumerate() {
        let block = &mut program.blocks[stop.block as usize];
        match stop.trace.map(|step| &mut block.steps[step]) {
            Some(Step::Act(action)) => action.stop = Some(index),
            _ => block.stop = Some(index),
        }
    }
    program.stops = stops;
}

/// The headers of loops and the blocks just outside them, each with the work that a lane has before it there.
fn loop_ends(blocks: &[Block]) -> BTreeMap<usize, u64> {
    let mut work_before = vec![0];
    blocks.iter().for_each(|block| work_before.push(work_before[work_before.len() - 1] + work(block)));
    let targets = |from: usize| blocks[from].end.targets().into_iter().map(|to| to as usize);
    // Of several edges back to a header, the last one stays.
    let latches: BTreeMap<_, _> = (0..blocks.len())
        .flat_map(|from| targets(from).filter(move |&to| to <= from).map(move |header| (header, from)))
        .collect();
    let mut ends = BTreeMap::new();
    for (&header, &latch) in latches.iter().take(MAX_STOPS) {
        for exit in (header..=latch).flat_map(targets).filter(|&to| to > latch && !latches.contains_key(&to)) {
            let next_header = latches.range(exit..).next().map(|(&header, _)| header);
            let turn_ends = latches.range(..exit).map(|(_, &latch)| latch + 1).filter(|&end| end > exit);
            let until = turn_ends.chain(next_header).min().unwrap_or(blocks.len());
            ends.insert(exit, work_before[until] - work_before[exit]);
        }
        ends.insert(header, TURNS * (work_before[latch + 1] - work_before[header]));
    }
    ends
}

fn work(block: &Block) -> u64 {
    let searches = |effect: &Effect| matches!(effect, Effect::Trace { .. } | Effect::Query(QueryOp::Initialize));
    block.cost + SEARCH_WORK * block.actions().filter(|(_, action)| searches(&action.effect)).count() as u64
}

fn traces(blocks: &[Block]) -> impl Iterator<Item = (usize, usize, &Action)> {
    let all = blocks.iter().enumerate().flat_map(|(index, it)| it.actions().map(move |(step, it)| (index, step, it)));
    all.filter(|(.., action)| matches!(action.effect, Effect::Trace { usage, .. } if !usage.fills_hit_object()))
}

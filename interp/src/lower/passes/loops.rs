//! Takes out of loops what need not run in every turn: the ways out, and values that do not change.

use std::collections::HashSet;
use std::ops::Range;

use crate::code::ir::{BlockGraph, Body, Effect, Inst, Kind};

/// The least work on a loop's ways out that pays for carrying their operands out of the loop.
const LEAST_DEFERRED: usize = 8;
/// A hoisted value keeps its register for the whole loop, so in a longer one they might run short.
const LONGEST_HOISTED_FROM: usize = 4096;

/// Moves behind each loop the blocks that lead only out of it, such as what precedes a `break`. They then run once for
/// all the lanes that left, and not in each turn for a few. That changes which lanes run together, and in what order.
pub fn defer_exits(body: &mut Body) {
    let can_tell = |inst: &Inst| match &inst.kind {
        Kind::Effect(effect, _) => effect.depends_on_company(),
        kind => matches!(kind, Kind::Barrier(_)),
    };
    if body.insts.iter().any(can_tell) {
        return;
    }
    let graph = BlockGraph::of(body);
    let block_at = |position: usize| graph.blocks.partition_point(|block| block.end <= position);
    let work = |&block: &usize| {
        let insts = body.insts[graph.blocks[block].clone()].iter();
        insts.filter(|inst| matches!(inst.kind, Kind::Pure(_) | Kind::Effect(Effect::Load(_), _))).count()
    };
    let mut order = Vec::from_iter(0..graph.blocks.len());
    // Inner loops come first, so each range still holds its own blocks.
    for range in graph.loops.iter().rev() {
        let blocks = block_at(range.start)..block_at(range.end);
        let turning = blocks_that_return(&graph, blocks.start);
        if blocks.clone().filter(|block| !turning.contains(block)).map(|it| work(&it)).sum::<usize>() >= LEAST_DEFERRED
        {
            order[blocks].sort_by_key(|block| !turning.contains(block));
        }
    }
    if !order.is_sorted() {
        let mut insts = Vec::from_iter(body.insts.drain(..).map(Some));
        let positions = order.into_iter().flat_map(|block| graph.blocks[block].clone());
        body.insts = positions.filter_map(|position| insts[position].take()).collect();
    }
}

/// A loop's header, and the blocks from which a lane can come back to it.
fn blocks_that_return(graph: &BlockGraph, header: usize) -> HashSet<usize> {
    let mut found = HashSet::from([header]);
    let mut pending = Vec::from_iter(graph.predecessors[header].iter().copied().filter(|&from| from >= header));
    while let Some(block) = pending.pop() {
        if found.insert(block) {
            pending.extend(&graph.predecessors[block]);
        }
    }
    found
}

/// Computes before each loop what is the same in all its turns, and tells whether there was any such thing. Operations
/// are total, so that is safe even for those that a turn may skip.
pub fn hoist(body: &mut Body) -> bool {
    let (graph, in_array) = (BlockGraph::of(body), body.in_array());
    // Each instruction is to stand before the one at this position, or is that one.
    let mut places = Vec::from_iter(0..body.insts.len());
    let mut definitions = vec![None; body.values.count()];
    for (position, inst) in body.insts.iter().enumerate() {
        inst.results.iter().for_each(|result| definitions[result.index()] = Some(position));
    }
    for range in &graph.loops {
        let insts = &body.insts[range.clone()];
        // What lives through a trace is copied whenever lanes are regrouped, which costs more than computing it.
        let gains = insts.len() <= LONGEST_HOISTED_FROM && !insts.iter().any(starts_rays);
        let Some(door) = only_way_in(&graph, range).filter(|_| gains) else { continue };
        let written: HashSet<_> =
            insts.iter().filter_map(|inst| if let Kind::Set(var) = inst.kind { Some(var) } else { None }).collect();
        for (position, inst) in range.clone().zip(insts) {
            let outside = |at: usize| places[at] < range.start;
            let unchanging = match inst.kind {
                Kind::Pure(_) => inst.args.iter().all(|arg| definitions[arg.index()].is_none_or(outside)),
                Kind::Get(var) => !in_array[var.index()] && !written.contains(&var),
                _ => false,
            };
            if unchanging && !outside(position) {
                places[position] = door;
            }
        }
    }
    let moved = !places.is_sorted();
    let mut placed = Vec::from_iter(body.insts.drain(..).enumerate());
    placed.sort_by_key(|&(position, _)| (places[position], places[position] == position));
    body.insts = placed.into_iter().map(|(_, inst)| inst).collect();
    moved
}

/// The position of the terminator that enters a loop, if there is just one.
fn only_way_in(graph: &BlockGraph, range: &Range<usize>) -> Option<usize> {
    let header = graph.blocks.partition_point(|block| block.end <= range.start);
    let mut ways = graph.predecessors[header].iter().filter(|&&from| from < header);
    ways.next().filter(|_| ways.next().is_none()).map(|&from| graph.blocks[from].end - 1)
}

fn starts_rays(inst: &Inst) -> bool {
    matches!(inst.kind, Kind::Effect(Effect::Trace { .. } | Effect::Execute(_) | Effect::Query(_), _))
}

//! Keeps the list of blocks in shape.

use crate::code::ir::{BlockGraph, Body, Inst, Kind};
use crate::code::site::SiteId;

/// Drops the blocks that nothing reaches, and joins each to the one before if that is the only way in.
pub fn tidy(body: &mut Body) {
    let mut entries = vec![0u32; body.label_count as usize];
    let mut first = true;
    let mut reached = false;
    body.insts.retain(|inst| {
        if let Kind::Label(label) = inst.kind {
            reached = std::mem::take(&mut first) || entries[label.0 as usize] > 0;
        }
        if reached {
            inst.kind.successors().into_iter().flatten().for_each(|to| entries[to.0 as usize] += 1);
        }
        reached
    });
    let mut joined: Vec<Inst> = Vec::with_capacity(body.insts.len());
    for inst in body.insts.drain(..) {
        match (joined.last().map(|last| &last.kind), &inst.kind) {
            (Some(Kind::Jump(to)), Kind::Label(label)) if to == label && entries[label.0 as usize] == 1 => {
                joined.pop();
            }
            _ => joined.push(inst),
        }
    }
    body.insts = joined;
}

/// Checks the invariants of the IR that an invalid module can break.
pub fn verify(body: &Body) -> Result<(), (SiteId, &'static str)> {
    let graph = BlockGraph::of(body);
    let mut defined_in = vec![None; body.values.count()];
    for (block, range) in graph.blocks.iter().enumerate() {
        let irreducible = graph.irreducible(block);
        for inst in &body.insts[range.clone()] {
            let lost =
                |to| !matches!(body.insts[graph.blocks[graph.block(to)].start].kind, Kind::Label(at) if at == to);
            if irreducible || inst.kind.successors().into_iter().flatten().any(lost) {
                return Err((inst.site, "the control flow is not structured"));
            }
            let available = |block_of: Option<usize>| block_of.is_some_and(|above| graph.dominates(above, block));
            if !inst.args.iter().all(|&arg| body.values.known(arg).is_some() || available(defined_in[arg.index()])) {
                return Err((inst.site, "an operand is not defined on every path to this instruction"));
            }
            inst.results.iter().for_each(|result| defined_in[result.index()] = Some(block));
        }
    }
    Ok(())
}

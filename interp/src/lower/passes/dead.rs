//! Removes instructions whose results nothing needs, and writes to variables that no needed read can see.

use std::collections::{HashMap, HashSet};

use crate::code::ir::{BlockGraph, Body, Effect, Inst, Kind, Var};

pub fn remove(body: &mut Body, checked: bool) {
    let (needed, used) = mark(body, checked);
    let mut needed = needed.into_iter();
    body.insts.retain(|_| needed.next() == Some(true));
    for inst in &mut body.insts {
        // glslang loads a whole struct to get at one member.
        if let Inst { kind: Kind::Effect(Effect::Load(access), None), results, .. } = inst {
            let mut kept = results.iter().map(|result| used[result.index()]);
            access.fields.retain(|_| kept.next() == Some(true));
            results.retain(|result| used[result.index()]);
        }
    }
}

/// Which instructions are needed, and which values are used.
fn mark(body: &Body, checked: bool) -> (Vec<bool>, Vec<bool>) {
    let (graph, in_array) = (BlockGraph::of(body), body.in_array());
    let mut writes = Writes::of(body, &graph);
    let mut definitions = vec![None; body.values.count()];
    let mut pending = Vec::new();
    for (position, inst) in body.insts.iter().enumerate() {
        inst.results.iter().for_each(|result| definitions[result.index()] = Some(position));
        let removable = match &inst.kind {
            Kind::Pure(_) | Kind::Get(_) | Kind::GetIndexed(_) | Kind::LookUp(_) => true,
            Kind::Set(var) => !in_array[var.index()],
            Kind::Effect(effect, _) => effect.is_removable(checked),
            _ => false,
        };
        pending.extend((!removable).then_some(position));
    }
    let (mut needed, mut used) = (vec![false; body.insts.len()], vec![false; body.values.count()]);
    while let Some(position) = pending.pop() {
        if std::mem::replace(&mut needed[position], true) {
            continue;
        }
        let inst = &body.insts[position];
        for arg in &inst.args {
            used[arg.index()] = true;
            pending.extend(definitions[arg.index()]);
        }
        if let Kind::Get(var) = inst.kind
            && !in_array[var.index()]
        {
            writes.reaching(var, position, &mut pending);
        }
    }
    (needed, used)
}

struct Writes<'a> {
    graph: &'a BlockGraph,
    /// The positions of each variable's writes, in order.
    positions: HashMap<Var, Vec<usize>>,
    /// The blocks whose last write to a variable has been looked for.
    searched: HashSet<(Var, usize)>,
}

impl<'a> Writes<'a> {
    fn of(body: &Body, graph: &'a BlockGraph) -> Self {
        let mut positions: HashMap<_, Vec<_>> = HashMap::new();
        for (position, inst) in body.insts.iter().enumerate() {
            if let Kind::Set(var) = inst.kind {
                positions.entry(var).or_default().push(position);
            }
        }
        Self { graph, positions, searched: HashSet::new() }
    }

    /// Finds the writes that a read at `position` may see, except those found before.
    fn reaching(&mut self, var: Var, position: usize, found: &mut Vec<usize>) {
        let (blocks, writes) = (&self.graph.blocks, self.positions.get(&var).map_or(&[][..], Vec::as_slice));
        let mut pending = vec![(blocks.partition_point(|block| block.end <= position), position)];
        while let Some((block, before)) = pending.pop() {
            match writes[..writes.partition_point(|&write| write < before)].last() {
                Some(&write) if write >= blocks[block].start => found.push(write),
                _ => {
                    let new = self.graph.predecessors[block].iter().filter(|&&from| self.searched.insert((var, from)));
                    pending.extend(new.map(|&from| (from, blocks[from].end)));
                }
            }
        }
    }
}

//! Turns indexing an array of constants into a look-up in a table that all lanes share.
//!
//! SPIR-V can index only a variable, so compilers copy a constant array into one: at each call, or before each index.
//! Once no read needs that copy it is dead, and takes neither steps nor registers.
//!
//! What a word holds is followed as in [`super::simplify`], but a write of what it already holds changes nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::code::ir::{BlockGraph, Body, Inst, Kind, Var, Vars};
use crate::code::ops::Op;

/// Something that holds in every block which `since` dominates.
#[derive(Clone, Copy)]
struct Known<T> {
    value: T,
    since: usize,
}

type Table = Arc<[u32]>;

struct Sweep<'a> {
    graph: &'a BlockGraph,
    block: usize,
    /// For each variable, the number of its array, unless it is in none or in one that is written by index.
    arrays: Vec<Option<usize>>,
    contents: Vec<Option<Known<u32>>>,
    /// For each array, what its indexed ranges were found to hold since it last changed.
    found: Vec<HashMap<Vars, Option<Known<Table>>>>,
    tables: HashSet<Table>,
}

pub fn run(body: &mut Body) {
    let (graph, arrays) = (BlockGraph::of(body), body.arrays());
    let mut sweep = Sweep::new(body, &graph, &arrays);
    // The words of the reads that are seen to give one.
    let mut read = HashMap::new();
    let mut loops = graph.loops.iter().peekable();
    for position in 0..body.insts.len() {
        let word = |inst: &Inst| body.values.known(inst.args[0]).or_else(|| read.get(&inst.args[0]).copied());
        if let Some(range) = loops.next_if(|range| range.start == position) {
            for inst in &body.insts[range.clone()] {
                if let Kind::Set(var) = inst.kind
                    && sweep.contents[var.index()].is_some_and(|known| Some(known.value) != word(inst))
                {
                    sweep.write(var, None);
                }
            }
        }
        let inst = &mut body.insts[position];
        match inst.kind {
            Kind::Label(label) => sweep.block = graph.block(label),
            Kind::Set(var) => sweep.write(var, word(inst)),
            Kind::Get(var) => {
                if let Some(Known { value, .. }) = sweep.word(var) {
                    read.insert(inst.results[0], value);
                    (inst.kind, inst.args) = (Kind::Pure(Op::Copy), vec![body.values.constant(value)]);
                }
            }
            Kind::GetIndexed(vars) => {
                if let Some(table) = sweep.table(vars) {
                    inst.kind = Kind::LookUp(table);
                }
            }
            _ => {}
        }
    }
}

impl<'a> Sweep<'a> {
    fn new(body: &Body, graph: &'a BlockGraph, all: &[Vars]) -> Self {
        let mut arrays = vec![None; body.var_count as usize];
        for (number, array) in all.iter().enumerate() {
            array.iter().for_each(|var| arrays[var.index()] = Some(number));
        }
        for inst in &body.insts {
            if let Kind::SetIndexed(vars) = inst.kind
                && let Some(number) = arrays[vars.first as usize]
            {
                all[number].iter().for_each(|var| arrays[var.index()] = None);
            }
        }
        let (contents, found) = (vec![None; arrays.len()], vec![HashMap::new(); all.len()]);
        Self { graph, block: 0, arrays, contents, found, tables: HashSet::new() }
    }

    fn word(&self, var: Var) -> Option<Known<u32>> {
        self.contents[var.index()].filter(|known| self.graph.dominates(known.since, self.block))
    }

    /// `word` is `None` if it is no constant.
    fn write(&mut self, var: Var, word: Option<u32>) {
        let Some(array) = self.arrays[var.index()] else { return };
        if self.word(var).is_none_or(|known| Some(known.value) != word) {
            self.contents[var.index()] = word.map(|value| Known { value, since: self.block });
            self.found[array].clear();
        }
    }

    fn table(&mut self, vars: Vars) -> Option<Table> {
        let array = self.arrays[vars.first as usize]?;
        if !self.found[array].contains_key(&vars) {
            let table = self.collect(vars);
            self.found[array].insert(vars, table);
        }
        let known = self.found[array][&vars].as_ref()?;
        self.graph.dominates(known.since, self.block).then(|| known.value.clone())
    }

    fn collect(&mut self, vars: Vars) -> Option<Known<Table>> {
        let words: Vec<_> = vars.iter().map(|var| self.word(var)).collect::<Option<_>>()?;
        // Their blocks all dominate this one, so each dominates the later ones.
        let since = words.iter().map(|word| word.since).max()?;
        let table: Table = words.iter().map(|word| word.value).collect();
        let value = self.tables.get(&table).cloned().unwrap_or(table);
        self.tables.insert(value.clone());
        Some(Known { value, since })
    }
}

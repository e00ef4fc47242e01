//! One sweep that folds constants and branches, reuses equal values, and forwards variables' values to their reads.
//!
//! A read is replaced by the value of the variable's last access in layout order if that access dominates it. No other
//! write can come between them except by a back edge, and at a loop's header all that the loop writes is forgotten.

use std::collections::HashMap;

use crate::code::ir::{BlockGraph, Body, Effect, Input, Inst, Kind, Value, Values};
use crate::code::ops::Op;

#[derive(PartialEq, Eq, Hash)]
enum Expression {
    Pure(Op, Vec<Value>),
    BuiltIn(Input),
}

struct Sweep<'a> {
    graph: &'a BlockGraph,
    values: &'a mut Values,
    block: usize,
    in_array: Vec<bool>,
    /// What each variable holds, and the block in which that was learnt.
    contents: Vec<Option<(Value, usize)>>,
    computed: HashMap<Expression, (Vec<Value>, usize)>,
    /// The results of loads and of integer operations, whose bits no float arithmetic has touched.
    raw: Vec<bool>,
}

pub fn run(body: &mut Body) {
    let (graph, in_array) = (BlockGraph::of(body), body.in_array());
    let mut replaced: Vec<Option<Value>> = vec![None; body.values.count()];
    let mut kept = vec![true; body.insts.len()];
    let (contents, raw) = (vec![None; in_array.len()], vec![false; replaced.len()]);
    let values = &mut body.values;
    let mut sweep = Sweep { graph: &graph, values, block: 0, in_array, contents, computed: HashMap::new(), raw };
    let mut loops = graph.loops.iter().peekable();
    for (position, kept) in kept.iter_mut().enumerate() {
        if let Some(range) = loops.next_if(|range| range.start == position) {
            sweep.forget_writes(&body.insts[range.clone()]);
        }
        let inst = &mut body.insts[position];
        for arg in &mut inst.args {
            *arg = replaced[arg.index()].unwrap_or(*arg);
        }
        if let Some(results) = sweep.visit(inst) {
            inst.results.iter().zip(results).for_each(|(old, new)| replaced[old.index()] = Some(new));
            *kept = false;
        }
    }
    let mut kept = kept.into_iter();
    body.insts.retain(|_| kept.next() == Some(true));
}

impl Sweep<'_> {
    /// The values that can stand for `inst`, if it is not needed.
    fn visit(&mut self, inst: &mut Inst) -> Option<Vec<Value>> {
        let first = inst.args.first().and_then(|&arg| self.values.known(arg));
        match (&inst.kind, first) {
            (&Kind::Label(label), _) => self.block = self.graph.block(label),
            (&Kind::Get(var), _) if !self.in_array[var.index()] => match self.contents[var.index()] {
                Some((value, block)) if self.graph.dominates(block, self.block) => return Some(vec![value]),
                _ => self.contents[var.index()] = Some((inst.results[0], self.block)),
            },
            (&Kind::Set(var), _) => self.contents[var.index()] = Some((inst.args[0], self.block)),
            (Kind::Pure(Op::SettleNan | Op::SettleNan64), None) if self.raw[inst.args[0].index()] => {
                return Some(inst.args.clone());
            }
            (&Kind::Pure(op), _) => {
                if matches!(op, Op::Or | Op::Xor | Op::And | Op::Shl | Op::IAdd | Op::ISub | Op::IMul) {
                    self.raw[inst.results[0].index()] = true;
                }
                let folded = self.values.fold(op, &inst.args);
                return folded.or_else(|| self.reuse(Expression::Pure(op, inst.args.clone()), inst));
            }
            (Kind::Effect(Effect::Load(_), _), _) => inst.results.iter().for_each(|word| self.raw[word.index()] = true),
            // An accepted report lowers `RayTmax` under the shader's feet.
            (&Kind::Effect(Effect::BuiltIn(built_in), None), _) if built_in != Input::RayTMax => {
                return self.reuse(Expression::BuiltIn(built_in), inst);
            }
            (Kind::Effect(Effect::Check(_), None), Some(0)) => return Some(vec![inst.args[0]]),
            (Kind::Branch(arms), Some(condition)) => {
                (inst.kind, inst.args) = (Kind::Jump(arms[usize::from(condition == 0)]), Vec::new());
            }
            (Kind::Switch { cases, default }, Some(selector)) => {
                let to = cases.iter().find(|(case, _)| *case == selector).map_or(*default, |&(_, to)| to);
                (inst.kind, inst.args) = (Kind::Jump(to), Vec::new());
            }
            _ => {}
        }
        None
    }

    fn reuse(&mut self, expression: Expression, inst: &Inst) -> Option<Vec<Value>> {
        match self.computed.get(&expression) {
            Some((results, block)) if self.graph.dominates(*block, self.block) => Some(results.clone()),
            _ => {
                self.computed.insert(expression, (inst.results.clone(), self.block));
                None
            }
        }
    }

    fn forget_writes(&mut self, insts: &[Inst]) {
        for inst in insts {
            if let Kind::Set(var) = inst.kind {
                self.contents[var.index()] = None;
            }
        }
    }
}

//! Writes an optimised body down as a program.

use super::allocate::Allocation;
use super::fill;
use crate::code::ir::{BlockGraph, Body, Effect, Inst, Kind, Label, Value, Var, Watch};
use crate::code::lanes::Reg;
use crate::code::ops::{LIVE, LaneOp, MAX_ARGS, Op};
use crate::code::program::{Action, Block, End, Program, Signature, Step, Watched};
use crate::code::site::SiteId;
use crate::lower::context::Lowering;

/// What an effect counts for in the step budget, beside a pure operation's 1.
const EFFECT_COST: u64 = 32;

/// `None` if it needs too many registers.
pub fn program(body: Body, signature: Signature, lowering: &Lowering) -> Option<Program> {
    let allocate = |body: Body| {
        let graph = BlockGraph::of(&body);
        (Allocation::of(&body, &graph, lowering), graph, body)
    };
    let (registers, graph, body) = match allocate(body) {
        (None, _, body) => allocate(fill::constants(body)),
        fitted => fitted,
    };
    let registers = registers?;
    let uses = body.uses();
    let block = |range: &std::ops::Range<usize>| {
        let mut emitter = Emitter { graph: &graph, registers: &registers, uses: &uses, steps: Vec::new(), cost: 8 };
        let last = &body.insts[range.end - 1];
        body.insts[range.start + 1..range.end - 1].iter().for_each(|inst| emitter.inst(inst));
        let Kind::Label(label) = body.insts[range.start].kind else { unreachable!("a block starts with a label") };
        Block { label, end: emitter.end(last), steps: emitter.steps, cost: emitter.cost, site: last.site, stop: None }
    };
    let blocks = graph.blocks.iter().map(block).collect();
    Some(Program {
        blocks,
        register_count: registers.count,
        constants: registers.constants,
        sites: body.sites,
        signature,
        stops: Vec::new(),
    })
}

struct Emitter<'a> {
    graph: &'a BlockGraph,
    registers: &'a Allocation,
    uses: &'a [u32],
    steps: Vec<Step>,
    cost: u64,
}

impl Emitter<'_> {
    fn inst(&mut self, inst: &Inst) {
        let registers = self.registers;
        let args: Vec<_> = inst.args.iter().map(|&arg| registers.value(arg)).collect();
        let mut masked: Vec<Value> = Vec::new();
        let target = |&result: &Value| match registers.is_masked(result) {
            true => {
                masked.push(result);
                Allocation::scratch(masked.len() - 1)
            }
            false => registers.value(result),
        };
        let results: Vec<_> = inst.results.iter().map(target).collect();
        match inst.kind {
            Kind::Pure(op) => self.compute(op, &results, &args),
            // It takes no step, since a constant with a register of its own takes none.
            Kind::Fill(word) => self.steps.push(Step::Fill { word, result: results[0] }),
            Kind::Get(var) if registers.var(var) == registers.value(inst.results[0]) => return,
            Kind::Get(var) => self.compute(Op::Copy, &results, &[registers.var(var)]),
            Kind::Set(var) => self.move_masked(registers.var(var), args[0], self.uses[inst.args[0].index()] == 1),
            Kind::GetIndexed(vars) => {
                let array = registers.var(Var(vars.first));
                self.push(Step::Gather { array, len: vars.len, index: args[0], result: results[0] });
            }
            Kind::SetIndexed(vars) => {
                let array = registers.var(Var(vars.first));
                self.push(Step::Scatter { array, len: vars.len, index: args[0], value: args[1] });
            }
            Kind::LookUp(ref table) => {
                self.push(Step::LookUp { table: table.clone(), index: args[0], result: results[0] })
            }
            Kind::Effect(ref effect, watch) => self.act(effect, watch, args, results, inst.site),
            _ => unreachable!("labels and terminators stand only at the ends of a block"),
        }
        for (index, value) in masked.into_iter().enumerate() {
            self.move_masked(registers.value(value), Allocation::scratch(index), true);
        }
    }

    fn act(&mut self, effect: &Effect, watch: Option<Watch>, mut args: Vec<Reg>, mut results: Vec<Reg>, site: SiteId) {
        self.cost += 4 * (args.len() + results.len()) as u64;
        let watched = watch.map(|watch| {
            let mut arg_origins = args.split_off(args.len() - watch.carried_args - 1);
            let mut result_origins = results.split_off(results.len() - watch.carried_results - 1);
            let (consumed, made) =
                (arg_origins.remove(watch.carried_args), result_origins.remove(watch.carried_results));
            Watched { arg_origins, result_origins, consumed, made }
        });
        self.push(Step::Act(Box::new(Action { effect: effect.clone(), args, results, watched, site, stop: None })));
    }

    fn push(&mut self, step: Step) {
        self.cost += EFFECT_COST;
        self.steps.push(step);
    }

    /// If that is the `only_use` of what is in `from`, the operation that computed it may write it to `to` instead.
    fn move_masked(&mut self, to: Reg, from: Reg, only_use: bool) {
        if only_use
            && let Some(Step::Compute { ops, masked }) = self.steps.last_mut()
            && let Some(source) = redirectable(ops, from, to)
        {
            (source.results, source.masked, *masked) = ([to; 2], true, true);
        } else {
            self.push_op(LaneOp { masked: true, ..lane_op(Op::Copy, &[to], &[from]) });
        }
    }

    fn compute(&mut self, op: Op, results: &[Reg], args: &[Reg]) {
        self.push_op(lane_op(op, results, args));
    }

    fn push_op(&mut self, op: LaneOp) {
        self.cost += 1;
        match self.steps.last_mut() {
            Some(Step::Compute { ops, masked }) => {
                ops.push(op);
                *masked |= op.reads_live();
            }
            _ => self.steps.push(Step::Compute { ops: vec![op], masked: op.reads_live() }),
        }
    }

    fn end(&self, inst: &Inst) -> End {
        let block = |label: Label| self.graph.block(label) as u32;
        let operand = || self.registers.value(inst.args[0]);
        match &inst.kind {
            &Kind::Jump(to) => End::Jump(block(to)),
            &Kind::Barrier(to) => End::Barrier(block(to)),
            &Kind::Branch(arms) => End::Branch { condition: operand(), arms: arms.map(block) },
            Kind::Switch { cases, default } => {
                let mut cases: Vec<_> = cases.iter().map(|&(case, to)| (case, block(to))).collect();
                cases.sort_by_key(|&(case, _)| case);
                End::Switch { selector: operand(), cases, default: block(*default) }
            }
            Kind::Exit => End::Exit,
            _ => unreachable!("a block ends with a terminator"),
        }
    }
}

fn lane_op(op: Op, results: &[Reg], args: &[Reg]) -> LaneOp {
    let mut all = [LIVE; MAX_ARGS];
    all[..args.len()].copy_from_slice(args);
    LaneOp { op, results: [results[0], results[results.len() - 1]], args: all, masked: false }
}

/// The operation that last wrote `from`, if it is near, and nothing since has touched either register.
fn redirectable(ops: &mut [LaneOp], from: Reg, to: Reg) -> Option<&mut LaneOp> {
    const NEAR: usize = 48;
    let touches = |op: &LaneOp| [from, to].iter().any(|reg| op.args.contains(reg) || op.results.contains(reg));
    let last = ops.iter_mut().rev().take(NEAR).find(|op| touches(op))?;
    (last.results == [from; 2] && !last.masked).then_some(last)
}

//! Which registers and ray queries a lane still needs, at any step of a program.

use crate::code::ir::{Effect, QueryOp, QueryOperands};
use crate::code::lanes::Reg;
use crate::code::ops::LIVE;
use crate::code::program::{Action, Block, End, Program, Step};

/// The most bits that the sets of all blocks may take together.
const MAX_BITS: usize = 1 << 26;
/// Queries from this number on are not told apart, and so count as needed until their last use.
const QUERIES: u32 = 63;

pub struct Liveness<'a> {
    program: &'a Program,
    at_start: Vec<Needed>,
}

#[derive(Clone, PartialEq)]
pub struct Needed {
    registers: Vec<u64>,
    queries: u64,
}

impl<'a> Liveness<'a> {
    /// `None` if the program is too large.
    pub fn of(program: &'a Program) -> Option<Self> {
        (program.blocks.len() * program.register_count <= MAX_BITS).then_some(())?;
        let mut liveness = Self { program, at_start: vec![Needed::nothing(program); program.blocks.len()] };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in (0..program.blocks.len()).rev() {
                let needed = liveness.before(block, 0);
                changed |= needed != liveness.at_start[block];
                liveness.at_start[block] = needed;
            }
        }
        Some(liveness)
    }

    /// What is needed just before a step, or with the number of steps before the block's end.
    pub fn before(&self, block: usize, step: usize) -> Needed {
        let Block { steps, end, .. } = &self.program.blocks[block];
        let mut needed = Needed::nothing(self.program);
        end.targets().into_iter().for_each(|to| needed.add(&self.at_start[to as usize]));
        if let End::Branch { condition: reg, .. } | End::Switch { selector: reg, .. } = *end {
            needed.read([reg]);
        }
        steps[step..].iter().rev().for_each(|step| needed.undo(step, self.program));
        needed
    }
}

impl Needed {
    fn nothing(program: &Program) -> Self {
        Self { registers: vec![0; program.register_count.div_ceil(64)], queries: 0 }
    }

    /// The registers that differ from lane to lane, unless a ray query is needed too.
    pub fn only_registers(mut self, program: &Program) -> Option<Vec<Reg>> {
        self.write(program.constants.iter().map(|&(reg, _)| reg).chain([LIVE]));
        let has = |&index: &usize| self.registers[index / 64] >> (index % 64) & 1 != 0;
        (self.queries == 0).then(|| (0..program.register_count).filter(has).map(|index| Reg(index as u16)).collect())
    }

    fn add(&mut self, other: &Self) {
        self.registers.iter_mut().zip(&other.registers).for_each(|(own, other)| *own |= other);
        self.queries |= other.queries;
    }

    fn read(&mut self, regs: impl IntoIterator<Item = Reg>) {
        regs.into_iter().for_each(|Reg(reg)| self.registers[usize::from(reg / 64)] |= 1 << (reg % 64));
    }

    pub fn write(&mut self, regs: impl IntoIterator<Item = Reg>) {
        regs.into_iter().for_each(|Reg(reg)| self.registers[usize::from(reg / 64)] &= !(1 << (reg % 64)));
    }

    /// Goes from after a step to before it.
    fn undo(&mut self, step: &Step, program: &Program) {
        match *step {
            Step::Compute { ref ops, .. } => {
                for op in ops.iter().rev() {
                    self.write(op.results);
                    self.read(op.args);
                }
            }
            Step::Fill { result, .. } => self.write([result]),
            Step::Gather { array, len, index, result } => {
                self.write([result]);
                self.read((0..len).map(|offset| Reg(array.0 + offset as u16)).chain([index]));
            }
            Step::Scatter { index, value, .. } => self.read([index, value]),
            Step::LookUp { index, result, .. } => {
                self.write([result]);
                self.read([index]);
            }
            Step::Act(ref action) => {
                self.write(action.written());
                self.read(action.read());
                self.undo_query(action, program);
            }
        }
    }

    fn undo_query(&mut self, action: &Action, program: &Program) {
        let Effect::Query(op) = action.effect else { return };
        let number = program.constant(QueryOperands::of(&action.args).number).filter(|&number| number < QUERIES);
        match (op, number) {
            (QueryOp::Declare | QueryOp::Initialize, Some(number)) => self.queries &= !(1 << number),
            (QueryOp::Declare | QueryOp::Initialize, None) => {}
            (_, Some(number)) => self.queries |= 1 << number,
            (_, None) => self.queries = u64::MAX,
        }
    }
}

//! Finds a register for each value and variable, by a linear scan. Reuse keeps a wave's working set in cache.
//!
//! Pure operations write all 64 lanes, so a register must be left alone while *any* lane needs it. Lanes that have left
//! a loop wait below it while the others go round again. So whatever outlives a loop holds its register for the whole
//! loop, and is written under the mask.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::ops::Range;

use crate::code::ir::{BlockGraph, Body, Kind, Value, Var};
use crate::code::lanes::Reg;
use crate::lower::context::{Lowering, Pass};

/// Where the results of an instruction go on their way to a masked write. The register before is `ops::LIVE`.
const FIRST_SCRATCH: usize = 1;

pub struct Allocation {
    homes: Homes,
    /// The first register of each home.
    registers: Vec<usize>,
    masked: Vec<bool>,
    pub constants: Vec<(Reg, u32)>,
    pub count: usize,
}

/// What needs registers: a value, a variable, or an array of variables.
struct Homes {
    all: Vec<Home>,
    of_value: Vec<usize>,
    /// Each variable's home, and its offset there.
    of_var: Vec<(usize, usize)>,
}

#[derive(Clone)]
struct Home {
    size: usize,
    /// The first and last instructions that need it.
    span: Option<(usize, usize)>,
}

impl Allocation {
    /// `None` if a frame cannot have that many registers.
    pub fn of(body: &Body, graph: &BlockGraph, lowering: &Lowering) -> Option<Self> {
        let mut homes = Homes::of(body);
        let loops = Loops::of(&graph.loops, body.insts.len());
        let masked: Vec<_> =
            homes.all.iter_mut().map(|home| home.span.as_mut().is_some_and(|span| loops.widen(span))).collect();
        if lowering.runs(Pass::ReadInPlace) {
            homes.share_with_variables(body);
        }
        if !lowering.runs(Pass::ReuseRegisters) {
            homes.all.iter_mut().filter_map(|home| home.span.as_mut()).for_each(|(_, end)| *end = body.insts.len());
        }

        let masked_results = |results: &[Value]| results.iter().filter(|result| masked[result.index()]).count();
        let mut count = FIRST_SCRATCH + body.insts.iter().map(|inst| masked_results(&inst.results)).max().unwrap_or(0);
        let (mut registers, mut constants) = (vec![0; homes.all.len()], Vec::new());
        for (index, home) in homes.all.iter_mut().enumerate().take(body.values.count()) {
            if let Some(word) = body.values.known(Value(index as u32))
                && home.span.take().is_some()
            {
                registers[index] = count;
                constants.push((Reg(count as u16), word));
                count += 1;
            }
        }
        let in_place = |position: usize| matches!(body.insts[position].kind, Kind::Pure(_));
        scan(&homes.all, in_place, &mut registers, &mut count);
        (count <= 1 << 16).then_some(Self { homes, registers, masked, constants, count })
    }

    pub fn value(&self, value: Value) -> Reg {
        Reg(self.registers[self.homes.of_value[value.index()]] as u16)
    }

    pub fn var(&self, var: Var) -> Reg {
        let (home, offset) = self.homes.of_var[var.index()];
        Reg((self.registers[home] + offset) as u16)
    }

    /// Whether writing `value` must leave the other lanes as they are.
    pub fn is_masked(&self, value: Value) -> bool {
        self.masked[value.index()]
    }

    pub fn scratch(index: usize) -> Reg {
        Reg((FIRST_SCRATCH + index) as u16)
    }
}

impl Homes {
    fn of(body: &Body) -> Self {
        let (values, vars) = (body.values.count(), body.var_count as usize);
        let mut homes = Self {
            all: vec![Home { size: 1, span: None }; values + vars],
            of_value: (0..values).collect(),
            of_var: (values..values + vars).map(|home| (home, 0)).collect(),
        };
        for array in body.arrays() {
            let home = values + array.first as usize;
            homes.all[home].size = array.len as usize;
            array.iter().enumerate().for_each(|(offset, var)| homes.of_var[var.index()] = (home, offset));
        }
        for (position, inst) in body.insts.iter().enumerate() {
            let var = match inst.kind {
                Kind::Get(var) | Kind::Set(var) => Some(homes.of_var[var.index()].0),
                Kind::GetIndexed(vars) | Kind::SetIndexed(vars) => Some(homes.of_var[vars.first as usize].0),
                _ => None,
            };
            for home in inst.args.iter().chain(&inst.results).map(|value| value.index()).chain(var) {
                homes.all[home].span.get_or_insert((position, position)).1 = position;
            }
        }
        homes
    }

    /// Lets the result of a read stay in its variable's register, if no write comes while it is needed.
    fn share_with_variables(&mut self, body: &Body) {
        let in_array = body.in_array();
        let mut writes: HashMap<Var, Vec<usize>> = HashMap::new();
        for (position, inst) in body.insts.iter().enumerate() {
            if let Kind::Set(var) = inst.kind {
                writes.entry(var).or_default().push(position);
            }
        }
        for inst in &body.insts {
            let Kind::Get(var) = inst.kind else { continue };
            let (value, (home, _)) = (inst.results[0].index(), self.of_var[var.index()]);
            let (Some((start, end)), Some((var_start, var_end))) = (self.all[value].span, self.all[home].span) else {
                continue;
            };
            let writes = writes.get(&var).map_or(&[][..], Vec::as_slice);
            let next_write = writes.get(writes.partition_point(|&write| write < start));
            if !in_array[var.index()] && next_write.is_none_or(|&write| write >= end) {
                self.all[home].span = Some((var_start.min(start), var_end.max(end)));
                (self.all[value].span, self.of_value[value]) = (None, home);
            }
        }
    }
}

struct Loops<'a> {
    ranges: &'a [Range<usize>],
    parents: Vec<Option<usize>>,
    /// The innermost loop around each instruction.
    around: Vec<Option<usize>>,
}

impl<'a> Loops<'a> {
    fn of(ranges: &'a [Range<usize>], length: usize) -> Self {
        let (mut parents, mut around) = (Vec::new(), vec![None; length]);
        for (index, range) in ranges.iter().enumerate() {
            parents.push(around[range.start]);
            around[range.clone()].fill(Some(index));
        }
        Self { ranges, parents, around }
    }

    /// The outermost loop that has `inside` and not `outside`.
    fn between(&self, inside: usize, outside: usize) -> Option<&Range<usize>> {
        let enclosing = std::iter::successors(self.around[inside], |&index| self.parents[index]);
        enclosing.map(|index| &self.ranges[index]).take_while(|range| !range.contains(&outside)).last()
    }

    /// Stretches a span over every loop that it enters or leaves, and tells whether it leaves one.
    fn widen(&self, (start, end): &mut (usize, usize)) -> bool {
        let (left, entered) = (self.between(*start, *end), self.between(*end, *start));
        *start = left.map_or(*start, |range| range.start);
        *end = entered.map_or(*end, |range| range.end);
        left.is_some()
    }
}

/// An instruction that is `in_place` may put its result where an operand was.
fn scan(homes: &[Home], in_place: impl Fn(usize) -> bool, registers: &mut [usize], count: &mut usize) {
    let mut order: Vec<_> = homes.iter().enumerate().filter_map(|(index, home)| Some((home.span?, index))).collect();
    order.sort_unstable();
    let mut active: BinaryHeap<Reverse<(usize, usize, usize)>> = BinaryHeap::new();
    let mut free: HashMap<usize, Vec<usize>> = HashMap::new();
    for ((start, end), home) in order {
        while let Some(&Reverse((until, since, other))) = active.peek()
            && (until < start || until == start && since < start && in_place(start))
        {
            active.pop();
            free.entry(homes[other].size).or_default().push(registers[other]);
        }
        registers[home] = free.get_mut(&homes[home].size).and_then(Vec::pop).unwrap_or_else(|| {
            *count += homes[home].size;
            *count - homes[home].size
        });
        active.push(Reverse((end, start, home)));
    }
}

//! The form in which a shader is optimised: one flat list of instructions over 32-bit words.
//!
//! Invariants:
//! - Every call is inlined and every composite split, so there are no functions and no types.
//! - A block is a [`Kind::Label`], then instructions, then a terminator. Blocks stand in structured order: every edge
//!   goes forward, except those that return to a loop's header.
//! - A [`Value`] is a constant or has one definition, which dominates its uses. There are no phis: what differs by
//!   path goes through a [`Var`], which is set on every path before it is read.

mod builder;
mod effect;
mod graph;
pub mod hit_object;
mod listing;
mod operands;
mod space;

use std::collections::HashMap;
use std::sync::Arc;

use super::ops::Op;
use super::site::{Site, SiteId};
pub use builder::Builder;
pub use effect::*;
pub use graph::BlockGraph;
pub use operands::*;
pub use space::Space;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

/// One word of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var(pub u32);

/// Consecutive words of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Vars {
    pub first: u32,
    pub len: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

#[derive(Clone, Debug)]
pub struct Inst {
    pub kind: Kind,
    pub args: Vec<Value>,
    pub results: Vec<Value>,
    pub site: SiteId,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Pure(Op),
    /// A constant that has a register only from here to its use.
    Fill(u32),
    Get(Var),
    Set(Var),
    /// Reads the word whose index is the operand; 0 if that is out of range.
    GetIndexed(Vars),
    /// Writes the second operand to the word whose index is the first, if that is in range.
    SetIndexed(Vars),
    /// The constant whose index is the operand; 0 if that is out of range.
    LookUp(Arc<[u32]>),
    Effect(Effect, Option<Watch>),
    Label(Label),
    Jump(Label),
    Branch([Label; 2]),
    Switch {
        cases: Vec<(u32, Label)>,
        default: Label,
    },
    /// Waits for the workgroup, then jumps.
    Barrier(Label),
    Exit,
}

/// The operands and results that checking appends to an effect. After the effect's own come the origins of the words
/// that it carries, and then one more of each: the origin of what it consumes, and the origin of its other results.
#[derive(Clone, Copy, Debug)]
pub struct Watch {
    pub carried_args: usize,
    pub carried_results: usize,
}

#[derive(Default)]
pub struct Body {
    pub insts: Vec<Inst>,
    pub values: Values,
    pub var_count: u32,
    pub label_count: u32,
    pub sites: Vec<Site>,
}

#[derive(Default)]
pub struct Values {
    constants: Vec<Option<u32>>,
    interned: HashMap<u32, Value>,
}

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Var {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Vars {
    pub fn iter(self) -> impl Iterator<Item = Var> {
        (self.first..self.first + self.len).map(Var)
    }
}

impl Values {
    pub fn count(&self) -> usize {
        self.constants.len()
    }

    pub fn fresh(&mut self) -> Value {
        self.constants.push(None);
        Value(self.constants.len() as u32 - 1)
    }

    pub fn constant(&mut self, word: u32) -> Value {
        *self.interned.entry(word).or_insert_with(|| {
            self.constants.push(Some(word));
            Value(self.constants.len() as u32 - 1)
        })
    }

    pub fn known(&self, value: Value) -> Option<u32> {
        self.constants[value.index()]
    }

    /// The results of `op`, if they are constants or operands. Every rule keeps all bits, and all origins that matter.
    pub fn fold(&mut self, op: Op, args: &[Value]) -> Option<Vec<Value>> {
        use Op::*;
        let known: Vec<_> = args.iter().map(|&arg| self.known(arg)).collect();
        let same = args.len() > 1 && args[args.len() - 1] == args[args.len() - 2];
        let operand = match (op, known.as_slice()) {
            (Taint, [_, Some(0)]) | (Copy, _) => 0,
            (Taint, _) => return None,
            (Select, [Some(condition), ..]) => 1 + usize::from(*condition == 0),
            (Select | UMax, _) if same => 1,
            (IAdd | ISub | Or | Xor | LogicalOr | UMax | Shl | UShr | SShr, [_, Some(0)]) => 0,
            (IAdd | Or | Xor | LogicalOr | UMax, [Some(0), _]) => 1,
            (And | LogicalAnd | IMul, [Some(0), _]) | (And | LogicalAnd, [_, Some(u32::MAX)]) => 0,
            (And | LogicalAnd | IMul, [_, Some(0)]) | (And | LogicalAnd, [Some(u32::MAX), _]) => 1,
            (IMul, [_, Some(1)]) | (LogicalOr, [Some(u32::MAX), _]) => 0,
            (IMul, [Some(1), _]) | (LogicalOr, [_, Some(u32::MAX)]) => 1,
            _ => {
                let words = op.eval(&known.into_iter().collect::<Option<Vec<_>>>()?);
                // The operation that makes a NaN must stay, to be blamed for it.
                if op.is_float_arithmetic() && f32::from_bits(words[0]).is_nan() {
                    return None;
                }
                return Some(words[..op.result_words()].iter().map(|&word| self.constant(word)).collect());
            }
        };
        Some(vec![args[operand]])
    }
}

impl Kind {
    /// Where control may go next, if this ends a block.
    pub fn successors(&self) -> Option<Vec<Label>> {
        Some(match self {
            Self::Jump(to) | Self::Barrier(to) => vec![*to],
            Self::Branch(arms) => arms.to_vec(),
            Self::Switch { cases, default } => cases.iter().map(|&(_, to)| to).chain([*default]).collect(),
            Self::Exit => Vec::new(),
            _ => return None,
        })
    }
}

impl Body {
    /// The variables that are indexed at run time, as disjoint ranges in order. Each needs consecutive registers.
    pub fn arrays(&self) -> Vec<Vars> {
        let indexed = |inst: &Inst| match inst.kind {
            Kind::GetIndexed(vars) | Kind::SetIndexed(vars) => Some(vars),
            _ => None,
        };
        let mut arrays: Vec<_> = self.insts.iter().filter_map(indexed).collect();
        arrays.sort_by_key(|vars| vars.first);
        arrays.dedup_by(|next, array| {
            let overlaps = next.first < array.first + array.len;
            if overlaps {
                array.len = array.len.max(next.first + next.len - array.first);
            }
            overlaps
        });
        arrays
    }

    /// For each value, how many operands it is.
    pub fn uses(&self) -> Vec<u32> {
        let mut uses = vec![0; self.values.count()];
        self.insts.iter().flat_map(|inst| &inst.args).for_each(|arg| uses[arg.index()] += 1);
        uses
    }

    /// For each variable, whether it is part of one of the [`Self::arrays`].
    pub fn in_array(&self) -> Vec<bool> {
        let mut in_array = vec![false; self.var_count as usize];
        self.arrays().into_iter().flat_map(Vars::iter).for_each(|var| in_array[var.index()] = true);
        in_array
    }
}

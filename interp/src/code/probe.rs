//! What an `Effect::Observe` tells. Each variant's comment starts with its operands, if it has any.

use std::ops::Range;
use std::sync::Arc;

use spvray_module::{Id, Line, Shape};

use super::ir::Space;

#[derive(Debug)]
pub enum Probe {
    /// Coverage: straight-line code starts at this instruction.
    Reach(u32),
    /// The selector. Coverage: a branch takes the arm of the case that equals it, or else the last.
    Branch { instruction: u32, cases: Vec<u64> },

    /// A function starts.
    Enter(Arc<str>),
    /// What follows stands in these calls, which the compiler has inlined into the function.
    Inlined(Vec<(Mark, Arc<str>)>),
    /// A line starts or goes on.
    Line(Mark),
    /// The result, if there is a shape. A call, trace or report has returned.
    Return { mark: Mark, from_function: bool, shape: Option<Arc<Shape>> },
    /// See [`Holder`]. A name has a new meaning.
    Bind(Arc<Symbol>, Holder),
    /// An index, then words. The cells from `first` + index on, as far as `end`, have these words.
    Set(Range<u32>),
    /// These cells go to the next trace or call.
    Lend(Range<u32>),
    /// These cells are the ones that the caller lent.
    Borrow(Range<u32>),
}

/// A place at which to stop.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub instruction: u32,
    /// Without one, each instruction is a step of its own.
    pub line: Option<Line>,
    pub scope: Option<Id>,
}

#[derive(Debug)]
pub struct Symbol {
    /// Tells it from others of the same name.
    pub key: u32,
    pub name: String,
    pub kind: VariableKind,
    pub shape: Arc<Shape>,
    pub scope: Option<Id>,
    /// A block with no name, whose members are named alone.
    pub anonymous: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    Argument,
    Local,
    Global,
    BuiltIn,
}

/// Where a variable is. A cell is one `ir::Var`.
#[derive(Debug)]
pub enum Holder {
    /// An index. In the cells from this one + index on.
    Cells(u32),
    /// Its words.
    Words,
    /// A pointer (2).
    Memory(Space),
    /// An array of descriptors, from this one on.
    Descriptors(u32),
}

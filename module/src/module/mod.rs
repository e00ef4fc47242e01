//! A decoded module, and the look-ups into it. The files beside this one hold its parts.

pub(crate) mod instruction;
pub(crate) mod source;
pub(crate) mod types;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, Op};

use self::instruction::{Id, Instruction};
use self::source::Sources;
use self::types::Type;

#[derive(Default)]
pub struct Module {
    pub(crate) name: String,
    pub(crate) words: Vec<u32>,
    pub(crate) spans: Vec<Span>,
    pub(crate) definitions: HashMap<Id, u32>,
    pub(crate) capabilities: Vec<Capability>,
    pub(crate) extensions: Vec<String>,
    pub(crate) instruction_sets: HashMap<Id, String>,
    pub(crate) entry_points: Vec<EntryPoint>,
    pub(crate) names: HashMap<Target, String>,
    /// For each decoration of a target, the words that hold its parameters.
    pub(crate) decorations: HashMap<Target, Vec<(u32, Range<usize>)>>,
    pub(crate) types: HashMap<Id, Type>,
    /// The instructions outside any function.
    pub(crate) globals: Vec<u32>,
    pub(crate) functions: HashMap<Id, Function>,
    pub(crate) sources: Sources,
}

/// An id, or one member of a struct type.
pub(crate) type Target = (Id, Option<u32>);

pub(crate) struct Span {
    pub op: Op,
    pub result_type: Id,
    pub result: Id,
    pub operands: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct EntryPoint {
    pub name: String,
    pub model: ExecutionModel,
    pub function: Id,
    /// The variables that `OpEntryPoint` lists. Modules in the wild leave some out; see [`Module::interface`].
    pub listed: Vec<Id>,
    /// The index of the `OpEntryPoint`.
    pub instruction: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The index of the `OpFunction`.
    pub instruction: u32,
    pub parameters: Vec<Id>,
    pub blocks: Vec<Block>,
}

/// A label and the instructions after it, of which the last is the terminator.
#[derive(Clone, Debug)]
pub struct Block {
    pub label: Id,
    pub instructions: Range<u32>,
}

impl Module {
    /// The largest module, in words.
    pub const MAX_WORDS: usize = 16 << 20;

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The binary form, header included.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The SPIR-V version, major and minor.
    pub fn version(&self) -> (u8, u8) {
        let [_, major, minor, _] = self.words[1].to_be_bytes();
        (major, minor)
    }

    pub fn capabilities(&self) -> &[Capability] {
        &self.capabilities
    }

    pub fn extensions(&self) -> &[String] {
        &self.extensions
    }

    pub fn entry_points(&self) -> &[EntryPoint] {
        &self.entry_points
    }

    /// The instruction at `index`, which must have come from this module.
    pub fn instruction(&self, index: u32) -> Instruction<'_> {
        let Span { op, result_type, result, ref operands } = self.spans[index as usize];
        Instruction { module: self, index, op, result_type, result, operands: &self.words[operands.clone()] }
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        (0..self.spans.len() as u32).map(|index| self.instruction(index))
    }

    /// The instructions outside any function, in order.
    pub fn globals(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.globals.iter().map(|&index| self.instruction(index))
    }

    pub fn definition(&self, id: Id) -> Option<Instruction<'_>> {
        self.definitions.get(&id).map(|&index| self.instruction(index))
    }

    pub fn function(&self, id: Id) -> Option<&Function> {
        self.functions.get(&id)
    }

    pub fn ty(&self, id: Id) -> Option<&Type> {
        self.types.get(&id)
    }

    /// The name of the extended instruction set imported as `id`.
    pub fn instruction_set(&self, id: Id) -> Option<&str> {
        self.instruction_sets.get(&id).map(String::as_str)
    }

    /// The text of an `OpString`.
    pub fn string(&self, id: Id) -> Option<String> {
        self.definition(id).filter(|found| found.op == Op::String).map(|found| found.string(0).0)
    }

    pub fn name_of(&self, id: Id) -> Option<&str> {
        self.names.get(&(id, None)).map(String::as_str)
    }

    pub fn member_name(&self, id: Id, member: u32) -> Option<&str> {
        self.names.get(&(id, Some(member))).map(String::as_str)
    }

    /// The first parameter of a decoration, or 0 for one that has none.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decoration_of((id, None), decoration)
    }

    pub fn member_decoration(&self, id: Id, member: u32, decoration: Decoration) -> Option<u32> {
        self.decoration_of((id, Some(member)), decoration)
    }

    fn decoration_of(&self, target: Target, decoration: Decoration) -> Option<u32> {
        let (_, parameters) = self.decorations.get(&target)?.iter().find(|(kind, _)| *kind == decoration as u32)?;
        Some(self.words[parameters.clone()].first().copied().unwrap_or(0))
    }

    /// The instructions that give `entry` the execution mode `mode`. Its parameters start at operand 2.
    pub fn execution_modes(&self, entry: &EntryPoint, mode: ExecutionMode) -> impl Iterator<Item = Instruction<'_>> {
        let key = [entry.function.0, mode as u32];
        self.globals()
            .filter(move |it| matches!(it.op, Op::ExecutionMode | Op::ExecutionModeId) && it.operands.starts_with(&key))
    }

    /// The bits of a scalar constant, or the default of a specialization constant.
    pub fn constant(&self, id: Id) -> Option<u64> {
        let constant = self.definition(id)?;
        match (constant.op, constant.operands) {
            (Op::Constant | Op::SpecConstant, &[low]) => Some(low.into()),
            (Op::Constant | Op::SpecConstant, &[low, high]) => Some(u64::from(high) << 32 | u64::from(low)),
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => Some(1),
            (Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull, _) => Some(0),
            _ => None,
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Module({:?})", self.name)
    }
}

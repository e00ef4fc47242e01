//! A shader, lowered: blocks of steps over registers. Running it looks up no id.

use std::sync::Arc;

use spirv::ExecutionModel;

use super::declared::Declared;
use super::ir::{Effect, Label};
use super::lanes::Reg;
use super::ops::LaneOp;
use super::site::{Site, SiteId};

pub struct Program {
    /// In structured order; the first is the entry.
    pub blocks: Vec<Block>,
    pub register_count: usize,
    /// Registers that are filled once, when a frame is made.
    pub constants: Vec<(Reg, u32)>,
    pub sites: Vec<Site>,
    pub signature: Signature,
}

/// What a shader's callers and the host need to know about it.
pub struct Signature {
    pub stage: ExecutionModel,
    pub variables: Vec<spvray_module::Variable>,
    /// The incoming payload or callable data.
    pub data: Option<Arc<Declared>>,
    pub attributes: Option<Arc<Declared>>,
    /// The location and size in words of each fragment input, and of each output.
    pub inputs: Vec<(u32, u32)>,
    pub outputs: Vec<(u32, u32)>,
    pub workgroup_size: [u32; 3],
    /// For each word of workgroup memory, its origin before it is written.
    pub workgroup_origins: Vec<u32>,
    /// Whether an invocation can tell who runs beside it: by workgroup memory, barriers or subgroups.
    pub cooperates: bool,
}

pub struct Block {
    /// The same in every lowering of a shader.
    pub label: Label,
    pub steps: Vec<Step>,
    pub end: End,
    /// What one pass through it takes from the step budget.
    pub cost: u64,
    /// The site of its terminator.
    pub site: SiteId,
}

pub enum Step {
    /// `masked` says that some operation reads `ops::LIVE`.
    Compute {
        ops: Vec<LaneOp>,
        masked: bool,
    },
    Fill {
        word: u32,
        result: Reg,
    },
    Gather {
        array: Reg,
        len: u32,
        index: Reg,
        result: Reg,
    },
    Scatter {
        array: Reg,
        len: u32,
        index: Reg,
        value: Reg,
    },
    LookUp {
        table: Arc<[u32]>,
        index: Reg,
        result: Reg,
    },
    Act(Box<Action>),
}

/// An effect with its registers. No result shares one with an operand.
pub struct Action {
    pub effect: Effect,
    pub args: Vec<Reg>,
    pub results: Vec<Reg>,
    pub watched: Option<Watched>,
    pub site: SiteId,
}

/// The registers that hold origins, in a checked program.
pub struct Watched {
    /// Of the operands and results that the effect only carries.
    pub arg_origins: Vec<Reg>,
    pub result_origins: Vec<Reg>,
    /// Of all its other operands together.
    pub consumed: Reg,
    /// Of all its other results.
    pub made: Reg,
}

pub enum End {
    Jump(u32),
    Branch {
        condition: Reg,
        arms: [u32; 2],
    },
    /// The cases are sorted.
    Switch {
        selector: Reg,
        cases: Vec<(u32, u32)>,
        default: u32,
    },
    Barrier(u32),
    Exit,
}

impl Action {
    pub fn arg_origins(&self) -> &[Reg] {
        self.watched.as_ref().map_or(&[], |watched| &watched.arg_origins)
    }

    pub fn result_origins(&self) -> &[Reg] {
        self.watched.as_ref().map_or(&[], |watched| &watched.result_origins)
    }
}

impl Program {
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        let steps = self.blocks.iter().flat_map(|block| &block.steps);
        steps.filter_map(|step| if let Step::Act(action) = step { Some(&**action) } else { None })
    }

    /// The word in a register, if it is a constant.
    pub fn constant(&self, reg: Reg) -> Option<u32> {
        self.constants.iter().find(|&&(holder, _)| holder == reg).map(|&(_, word)| word)
    }
}

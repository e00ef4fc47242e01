//! A shader, lowered: blocks of steps over registers. Running it looks up no id.

use std::sync::Arc;

use spirv::ExecutionModel;

use super::declared::Declared;
use super::ir::{Effect, Label};
use super::lanes::{LANES, Reg};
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
    /// In the order of the blocks.
    pub stops: Vec<Stop>,
}

/// A place where the lanes of a thin wave may wait for others.
pub struct Stop {
    pub block: u32,
    /// The step of the trace, if it is between a search and its shading. Otherwise it is at the start of the block.
    pub trace: Option<usize>,
    /// What a lane takes with it.
    pub registers: Vec<Reg>,
    /// The steps that a lane can expect to take before it next has the chance to wait.
    pub work: u64,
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
    /// Whether its waves must stay as they are, for the check of an index into descriptors that lacks `NonUniform`.
    pub compares_indices: bool,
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
    pub stop: Option<usize>,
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
    pub stop: Option<usize>,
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

impl Stop {
    /// With fewer lanes than this, a wave loses more on its dead ones than it costs to move the live ones.
    pub fn enough_lanes(&self) -> u32 {
        enough_lanes(self.work, self.registers.len())
    }

    /// The same at a trace, for lanes that are about to run `callee`. They take their rays and payloads along.
    pub fn enough_lanes_for(&self, callee: &Program) -> u32 {
        const WORDS_OF_RAY: usize = 24;
        let payload = callee.signature.data.as_deref().map_or(0, Declared::words);
        enough_lanes(callee.blocks.iter().map(|block| block.cost).sum(), self.registers.len() + payload + WORDS_OF_RAY)
    }
}

fn enough_lanes(work: u64, registers: usize) -> u32 {
    // A register is packed, shifted and unpacked. Eight more stand for the launch ID and the bookkeeping.
    let moving = 4 * (registers as u64 + 8);
    (LANES as u64 * work.saturating_sub(moving) / work.max(1)).min(LANES as u64 * 3 / 4) as u32
}

impl Block {
    /// With the number of each one's step.
    pub fn actions(&self) -> impl Iterator<Item = (usize, &Action)> {
        let steps = self.steps.iter().enumerate();
        steps.filter_map(|(index, step)| if let Step::Act(action) = step { Some((index, &**action)) } else { None })
    }
}

impl End {
    pub fn targets(&self) -> Vec<u32> {
        match self {
            &Self::Jump(to) | &Self::Barrier(to) => vec![to],
            Self::Branch { arms, .. } => arms.to_vec(),
            Self::Switch { cases, default, .. } => cases.iter().map(|&(_, to)| to).chain([*default]).collect(),
            Self::Exit => Vec::new(),
        }
    }
}

impl Action {
    pub fn read(&self) -> impl Iterator<Item = Reg> {
        self.args.iter().chain(self.arg_origins()).copied().chain(self.watched.as_ref().map(|it| it.consumed))
    }

    pub fn written(&self) -> impl Iterator<Item = Reg> {
        self.results.iter().chain(self.result_origins()).copied().chain(self.watched.as_ref().map(|it| it.made))
    }

    pub fn arg_origins(&self) -> &[Reg] {
        self.watched.as_ref().map_or(&[], |watched| &watched.arg_origins)
    }

    pub fn result_origins(&self) -> &[Reg] {
        self.watched.as_ref().map_or(&[], |watched| &watched.result_origins)
    }
}

impl Program {
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.blocks.iter().flat_map(Block::actions).map(|(_, action)| action)
    }

    /// Whether what an invocation computes may depend on which others run beside it, or before it.
    pub fn depends_on_company(&self) -> bool {
        self.signature.cooperates || self.actions().any(|action| action.effect.depends_on_company())
    }

    /// Whether other shaders start it, and not a launch.
    pub fn is_callee(&self) -> bool {
        use ExecutionModel::{Fragment, GLCompute, RayGenerationKHR};
        !matches!(self.signature.stage, RayGenerationKHR | GLCompute | Fragment)
    }

    /// The word in a register, if it is a constant.
    pub fn constant(&self, reg: Reg) -> Option<u32> {
        self.constants.iter().find(|&&(holder, _)| holder == reg).map(|&(_, word)| word)
    }
}

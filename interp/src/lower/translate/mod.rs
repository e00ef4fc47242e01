//! SPIR-V to `code::ir`: checks ids and types, inlines calls, splits composites, and resolves layouts to offsets.
//!
//! [`Translator::instruction`] routes each opcode to the file for its family. With checks on, translation also marks
//! the results that SPIR-V leaves undefined, and emits a check wherever it leaves behaviour undefined.

mod arithmetic;
mod atomic;
mod built_in;
mod composite;
mod control;
mod glsl;
mod hit_objects;
mod image;
mod linear;
mod memory;
mod num;
mod observe;
mod place;
mod pointer;
mod rays;
mod rules;
mod subgroup;
mod values;
mod variables;

use std::collections::HashMap;

use spirv::{ExecutionMode, ExecutionModel, Op};
use spvray_job::{Handle, Shader};
use spvray_module::{Error, Id, Instruction, Module, Packing, Result, Shapes};

use self::values::Val;
use super::context::Lowering;
use super::support::{self, stage_name};
use crate::code::ir::{Body, Builder, Effect, Kind, Label};
use crate::code::print::Template;
use crate::code::program::Signature;
use crate::code::site::{Site, SiteId};

/// The most instructions, values or variables in a shader once its calls are inlined.
const MAX_SIZE: usize = 1 << 21;
/// The most words that the results of its instructions may add up to.
const MAX_WORK: usize = 1 << 25;

struct Translator<'a> {
    module: &'a Module,
    shader: &'a Shader,
    handle: Handle<Shader>,
    lowering: &'a mut Lowering,
    b: &'a Builder,
    shapes: Shapes<'a>,
    /// The instruction being translated.
    it: Instruction<'a>,
    /// The call that the current function is being inlined for.
    caller: Option<SiteId>,
    globals: HashMap<Id, Val>,
    /// The constants that are not supported, and why. They stop only a shader that uses them.
    refused: HashMap<Id, Error>,
    parameters: HashMap<Id, Instruction<'a>>,
    /// The functions being inlined, outermost first, each with the values it has defined.
    scopes: Vec<(Id, HashMap<Id, Val>)>,
    /// The block through which every invocation leaves, so that it always hands its payload back.
    exit: Label,
    query_count: u32,
    workgroup_packing: Packing,
    work: usize,
    signature: Signature,
    observations: observe::Observations,
}

pub fn translate(shader: &Shader, handle: Handle<Shader>, lowering: &mut Lowering) -> Result<(Body, Signature)> {
    let module = &*shader.module;
    if let Some(refusal) = support::refusals(module, &shader.entry).into_iter().next() {
        return Err(refusal);
    }
    let b = Builder::default();
    let signature = Signature {
        stage: shader.entry.model,
        variables: module.interface(&shader.entry)?,
        data: None,
        attributes: None,
        inputs: Vec::new(),
        outputs: Vec::new(),
        workgroup_size: [1; 3],
        workgroup_origins: Vec::new(),
        cooperates: false,
        compares_indices: false,
    };
    let mut translator = Translator {
        module,
        shader,
        handle,
        lowering,
        b: &b,
        shapes: Shapes::new(module),
        it: module.instruction(shader.entry.instruction),
        caller: None,
        globals: HashMap::new(),
        refused: HashMap::new(),
        parameters: variables::parameters(module),
        scopes: Vec::new(),
        exit: b.label(),
        query_count: 0,
        workgroup_packing: Packing::Words,
        work: 0,
        signature,
        observations: Default::default(),
    };
    translator.entry_point()?;
    Ok((b.finish(), translator.signature))
}

impl<'a> Translator<'a> {
    fn entry_point(&mut self) -> Result<()> {
        let (module, entry) = (self.module, &self.shader.entry);
        let at_entry = module.instruction(entry.instruction);
        self.enter(at_entry)?;
        self.b.mark(Kind::Label(self.b.label()));
        self.constants()?;
        self.enter(at_entry)?;
        if entry.model == ExecutionModel::GLCompute {
            self.signature.workgroup_size = self.workgroup_size()?;
        }
        self.global_variables()?;
        self.enter(at_entry)?;
        self.inline(entry.function, Vec::new(), None)?;
        self.b.mark(Kind::Jump(self.exit));
        self.b.mark(Kind::Label(self.exit));
        self.send_outputs()?;
        self.b.mark(Kind::Exit);
        Ok(())
    }

    /// Attributes what is emitted next, and any error, to `it`.
    fn enter(&mut self, it: Instruction<'a>) -> Result<()> {
        self.it = it;
        self.b.enter(Site { instruction: it.index, caller: self.caller });
        self.work += it.operands.len();
        self.within_limits()
    }

    fn within_limits(&self) -> Result<()> {
        if self.b.size() > MAX_SIZE || self.work > MAX_WORK {
            return Err(self
                .it
                .unsupported(format!("a shader of over {MAX_SIZE} operations, with its calls inlined,")));
        }
        Ok(())
    }

    /// Translates the current instruction, which is not a terminator.
    fn instruction(&mut self) -> Result<()> {
        let families = [
            Self::memory,
            Self::composite,
            Self::arithmetic,
            Self::linear_algebra,
            Self::ray_tracing,
            Self::hit_objects,
            Self::image,
            Self::atomic,
            Self::subgroup,
        ];
        match self.it.op {
            Op::FunctionCall => self.call(),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => self.extended(),
            Op::ControlBarrier | Op::MemoryBarrier => self.barrier(),
            Op::ReadClockKHR => self.define_words(self.b.effect(Effect::Clock, &[], 2)),
            Op::IsHelperInvocationEXT => self.define_words(vec![self.b.constant(0)]),
            Op::DemoteToHelperInvocation => {
                // With no derivatives to help with, it might as well end. The rest of its block is never reached.
                self.b.mark(Kind::Exit);
                self.b.mark(Kind::Label(self.b.label()));
                Ok(())
            }
            op => {
                for family in families {
                    if family(self)? {
                        return Ok(());
                    }
                }
                Err(self.it.unsupported(format!("Op{op:?}")))
            }
        }
    }

    fn extended(&mut self) -> Result<()> {
        let it = self.it;
        match self.module.instruction_set(it.id(0)?) {
            Some("GLSL.std.450") => self.glsl(),
            Some("NonSemantic.DebugPrintf") => {
                let format = self.module.string(it.id(2)?).ok_or_else(|| it.invalid("the format is not a string"))?;
                let (mut types, mut words) = (Vec::new(), Vec::new());
                for position in 3..it.operands.len() {
                    let argument = self.data(position)?;
                    types.push(argument.component().unwrap_or(spvray_module::Scalar::Uint(64)));
                    words.push(argument.words);
                }
                let arguments: Vec<_> = types.into_iter().zip(words.iter().map(|words| words.len())).collect();
                let template = Template::parse(&format, &arguments).map_err(|cause| it.invalid(cause))?;
                self.b.effect(Effect::Print(template.into()), &words.concat(), 0);
                Ok(())
            }
            Some(set) if set.starts_with("NonSemantic.") => Ok(()),
            Some(set) => Err(it.unsupported(format!("the instruction set {set}"))),
            None => Err(it.invalid(format!("{} is not an instruction set", it.id(0)?))),
        }
    }

    fn workgroup_size(&mut self) -> Result<[u32; 3]> {
        let (module, entry) = (self.module, &self.shader.entry);
        let built_in = Some(spirv::BuiltIn::WorkgroupSize as u32);
        let constant = module
            .globals()
            .find(|it| it.op != Op::Variable && module.decoration(it.result, spirv::Decoration::BuiltIn) == built_in);
        let size = if let Some(constant) = constant {
            self.data_of(constant.result)?.words.iter().filter_map(|&word| self.b.known(word)).collect()
        } else if let Some(mode) = module.execution_modes(entry, ExecutionMode::LocalSizeId).next() {
            self.it = mode;
            (2..5).map(|position| self.constant(position)).collect::<Result<_>>()?
        } else {
            module
                .execution_modes(entry, ExecutionMode::LocalSize)
                .next()
                .map_or(vec![1; 3], |mode| mode.rest(2).to_vec())
        };
        match <[u32; 3]>::try_from(size) {
            Ok(size) if (1..=1024).contains(&size.into_iter().fold(1, u32::saturating_mul)) => Ok(size),
            _ => Err(self.it.unsupported("a workgroup that is empty or has over 1024 invocations")),
        }
    }

    fn stage(&self) -> ExecutionModel {
        self.signature.stage
    }

    fn require_stage(&self, stages: &[ExecutionModel]) -> Result<()> {
        match stages.contains(&self.stage()) {
            true => Ok(()),
            false => Err(self.it.invalid(format!("a {} shader cannot use this", stage_name(self.stage())))),
        }
    }
}

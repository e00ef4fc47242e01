//! Gives each variable a home, and connects an entry point's inputs and outputs.

use std::collections::HashMap;
use std::sync::Arc;

use spirv::{Decoration, ExecutionModel, Op, StorageClass};
use spvray_module::{DescriptorCount, Form, Id, Instruction, Module, Packing, Result, Shape, Type, Variable};

use super::Translator;
use super::place::{Place, Pointer};
use super::values::Val;
use crate::code::declared::Declared;
use crate::code::ir::{Channel, Effect, QueryOp, QueryOperands, Space, Value, Vars};
use crate::code::origin::{Cause, Lack};
use crate::lower::support::stage_name;

const MAX_QUERIES: u32 = 256;
const MAX_WORKGROUP_BYTES: u32 = 1 << 20;

type Named = Arc<(String, Arc<Shape>)>;

impl Translator<'_> {
    pub(super) fn global_variables(&mut self) -> Result<()> {
        let mut variables = self.signature.variables.clone();
        // Compilers leave an unused payload off the entry point's list, though the source declares it.
        if self.module.entry_points().len() == 1 {
            let all =
                self.module.globals().filter(|it| it.op == Op::Variable).map(|it| self.module.variable(it, false));
            let data = all.filter(|found| found.as_ref().is_ok_and(|variable| is_ray_data(variable.class)));
            let unlisted: Vec<_> = data.flatten().filter(|found| variables.iter().all(|v| v.id != found.id)).collect();
            variables.extend(unlisted);
        }
        // If several are incoming, the one that is used must be the one that counts.
        variables.sort_by_key(|variable| variable.used);
        // An unused block of workgroup memory still zeroes those that alias it.
        let (module, compute) = (self.module, self.stage() == ExecutionModel::GLCompute);
        let zeroes = |variable: &Variable| {
            compute
                && variable.class == StorageClass::Workgroup
                && module.instruction(variable.instruction).operands.len() > 1
        };
        for variable in variables.iter().filter(|it| it.used || is_ray_data(it.class) || zeroes(it)) {
            self.enter(self.module.instruction(variable.instruction))?;
            let pointer = self.global(variable)?;
            self.define(Val::Pointer(pointer));
            self.observe_after(self.it)?;
        }
        Ok(())
    }

    fn global(&mut self, variable: &Variable) -> Result<Pointer> {
        use StorageClass::*;
        let (b, class) = (self.b, variable.class);
        if class == Workgroup && self.module.decoration(variable.ty, Decoration::Block).is_some() {
            self.workgroup_packing = Packing::Explicit;
        }
        let shape = match class {
            Uniform | StorageBuffer | UniformConstant | PushConstant | ShaderRecordBufferKHR | Workgroup => {
                self.shapes.of(variable.ty, self.packing(class))?
            }
            _ => self.value_shape(variable.ty)?,
        };
        let named = Arc::new((variable.name.clone(), shape.clone()));
        let memory = |space, offset| Place::Memory { space, at: [b.constant(0), b.constant(offset)] };
        let place = match class {
            Uniform | StorageBuffer | UniformConstant => self.descriptors(variable)?,
            PushConstant => memory(Space::PushConstants, 0),
            ShaderRecordBufferKHR => memory(Space::ShaderRecord, 0),
            Workgroup => memory(Space::Workgroup, self.workgroup_offset(&named)?),
            Input if variable.built_in.is_some() => Place::local(b.vars(shape.size / 4), variable.built_in),
            _ => {
                let words = self.incoming(variable, &named)?;
                Place::local(self.local(&named, words)?, None)
            }
        };
        Ok(Pointer { shape, class, place, variable: Some(named), id: variable.id, root: None })
    }

    fn descriptors(&mut self, variable: &Variable) -> Result<Place> {
        let slot = variable.slot.ok_or_else(|| self.it.invalid("this variable is not a resource with a Binding"))?;
        let first = self.lowering.slots.first_descriptor(slot.set, slot.binding);
        let first = first.ok_or_else(|| self.it.unsupported("a job with over 2000 different bindings"))?;
        Ok(match slot.count {
            DescriptorCount::One => Place::of_descriptor(self.b, variable.class, self.b.constant(first)),
            DescriptorCount::Unsized => Place::Descriptors { first, length: None },
            DescriptorCount::Array(length) => {
                let length = self.data_of(length)?.words.first().and_then(|&word| self.b.known(word));
                Place::Descriptors { first, length }
            }
        })
    }

    fn workgroup_offset(&mut self, variable: &Named) -> Result<u32> {
        self.require_stage(&[ExecutionModel::GLCompute])?;
        self.signature.cooperates = true;
        let zeroed = self.it.operands.len() > 1;
        let origin = if zeroed {
            0
        } else {
            self.origin(Cause::Unwritten { variable: variable.clone(), word: None, lack: Lack::NeverWritten })
        };
        let origins = &mut self.signature.workgroup_origins;
        // Blocks with an explicit layout all alias.
        let start = if self.workgroup_packing == Packing::Explicit { 0 } else { origins.len() };
        let end = start + variable.1.size.div_ceil(4) as usize;
        if end > MAX_WORKGROUP_BYTES as usize / 4 {
            return Err(self.it.unsupported(format!("over {} KiB of workgroup memory", MAX_WORKGROUP_BYTES >> 10)));
        }
        origins.resize(end.max(origins.len()), origin);
        origins[start..end].iter_mut().for_each(|word| *word = origin.min(*word));
        Ok(4 * start as u32)
    }

    /// The words that the caller or the host puts in a variable, if they do.
    fn incoming(&mut self, variable: &Variable, named: &Named) -> Result<Option<Vec<Value>>> {
        use ExecutionModel::*;
        let (b, count) = (self.b, named.1.size / 4);
        let declared = || Some(Arc::new(Declared::new(named.clone(), variable.instruction, variable.used)));
        let receive = |channel, args: &[Value]| Some(b.effect(Effect::Receive(channel), args, count as usize));
        Ok(match (variable.class, self.stage()) {
            (StorageClass::IncomingRayPayloadKHR, AnyHitKHR | ClosestHitKHR | MissKHR)
            | (StorageClass::IncomingCallableDataKHR, CallableKHR) => {
                self.signature.data = declared();
                receive(Channel::Data, &[])
            }
            (StorageClass::HitAttributeKHR, stage) => {
                self.signature.attributes = declared();
                if stage == IntersectionKHR {
                    None
                } else {
                    receive(Channel::Attributes, &self.unwritten(named, Lack::NotInHit))
                }
            }
            (class @ (StorageClass::Input | StorageClass::Output), Fragment) if variable.built_in.is_none() => {
                let location = variable.location.ok_or_else(|| self.it.invalid("this variable has no Location"))?;
                if self.module.decoration(variable.id, Decoration::Component).is_some_and(|component| component > 0) {
                    return Err(self.it.unsupported("the decoration Component"));
                }
                if class == StorageClass::Input {
                    self.signature.inputs.push((location, count));
                    return Ok(receive(Channel::Location(location), &[]));
                }
                self.signature.outputs.push((location, count));
                None
            }
            (StorageClass::Private | StorageClass::HitObjectAttributeNV | StorageClass::HitObjectAttributeEXT, _)
            | (StorageClass::Output, Fragment) => None,
            (class, _) if is_ray_data(class) => None,
            (class, stage) => {
                let stage = stage_name(stage);
                return Err(self.it.unsupported(format!("the storage class {class:?} in a {stage} shader")));
            }
        })
    }

    /// An `OpVariable` in a function.
    pub(super) fn function_variable(&mut self) -> Result<()> {
        let it = self.it;
        let Some(&Type::Pointer { class, pointee }) = self.module.ty(it.result_type) else {
            return Err(it.invalid("a variable's type must be a pointer"));
        };
        let shape = self.value_shape(pointee)?;
        // glslang passes each argument in a variable of its own making, which the user knows as the parameter.
        let unnamed = self.module.name_of(it.result) == Some("param") && it.operands.len() == 1;
        self.it = self.parameters.get(&it.result).copied().filter(|_| unnamed).unwrap_or(it);
        let name = self.module.name_of(self.it.result).map_or_else(|| it.result.to_string(), String::from);
        let named = Arc::new((name, shape.clone()));
        let place = Place::local(self.local(&named, None)?, None);
        self.it = it;
        self.define(Val::Pointer(Pointer { shape, class, place, variable: Some(named), id: it.result, root: None }));
        Ok(())
    }

    /// Makes the variables for the current `OpVariable`, and gives them their first values.
    fn local(&mut self, variable: &Named, incoming: Option<Vec<Value>>) -> Result<Vars> {
        let (b, shape) = (self.b, &variable.1);
        let mut words = match incoming {
            Some(words) => words,
            None if self.it.operands.len() > 1 => self.data(1)?.words.to_vec(),
            None => self
                .unwritten(variable, Lack::NeverWritten)
                .into_iter()
                .map(|origin| self.taint(b.constant(0), origin))
                .collect(),
        };
        if words.len() != shape.size as usize / 4 {
            return Err(self.it.invalid("the initializer has another type than the variable"));
        }
        // A ray query's state lives in the frame, and the variable holds its number.
        for (offset, _) in shape.leaves().into_iter().filter(|(_, leaf)| leaf.form == Form::Handle(Type::RayQuery)) {
            if self.query_count == MAX_QUERIES {
                return Err(self.it.unsupported(format!("more than {MAX_QUERIES} ray queries at once")));
            }
            words[offset as usize / 4] = b.constant(self.query_count);
            b.effect(
                Effect::Query(QueryOp::Declare),
                &QueryOperands { number: b.constant(self.query_count) }.followed_by(&[]),
                0,
            );
            self.query_count += 1;
        }
        let vars = b.vars(shape.size / 4);
        b.set_all(vars, &words);
        Ok(vars)
    }

    /// The current words of the global variable that `instruction` declares.
    pub(super) fn global_words(&mut self, instruction: u32) -> Result<Vec<Value>> {
        let pointer = self.pointer_of(self.module.instruction(instruction).result)?;
        self.load(&pointer)
    }

    pub(super) fn send_outputs(&mut self) -> Result<()> {
        if let Some(data) = self.signature.data.clone().filter(|data| data.used) {
            self.b.effect(Effect::Send(Channel::Data), &self.global_words(data.instruction)?, 0);
        }
        for variable in self.signature.variables.clone() {
            if let (StorageClass::Output, true, Some(location)) = (variable.class, variable.used, variable.location) {
                self.b.effect(Effect::Send(Channel::Location(location)), &self.global_words(variable.instruction)?, 0);
            }
        }
        Ok(())
    }

    /// The payload or callable data with a given `Location`. An outgoing one comes before an incoming one.
    pub(super) fn at_location(&self, location: u32, classes: [StorageClass; 2]) -> Option<Id> {
        classes.into_iter().find_map(|class| {
            let mut ids = self.module.globals().map(|it| it.result);
            ids.find(|&id| {
                matches!(self.globals.get(&id), Some(Val::Pointer(pointer)) if pointer.class == class)
                    && self.module.decoration(id, Decoration::Location) == Some(location)
            })
        })
    }
}

/// For each id that is passed to a function, the parameter that it goes to.
pub fn parameters(module: &Module) -> HashMap<Id, Instruction<'_>> {
    let pairs = |call: Instruction| -> Option<Vec<_>> {
        let parameters = module.function(call.id(0).ok()?)?.parameters.iter().filter_map(|&id| module.definition(id));
        Some(call.rest(1).iter().copied().map(Id).zip(parameters).collect())
    };
    module.instructions().filter(|it| it.op == Op::FunctionCall).filter_map(pairs).flatten().collect()
}

fn is_ray_data(class: StorageClass) -> bool {
    use StorageClass::*;
    matches!(class, RayPayloadKHR | IncomingRayPayloadKHR | CallableDataKHR | IncomingCallableDataKHR)
}

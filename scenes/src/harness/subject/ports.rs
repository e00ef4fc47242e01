//! The variables through which a case meets its subject.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use spirv::{BuiltIn, ExecutionModel, Op, StorageClass};
use spvray_job::Shader;
use spvray_module::{Form, Id, Module, Packing, Scalar, Shape, Type, Variable};

use crate::harness::editor::{Editor, Word};
use crate::harness::function::Parameter;
use crate::harness::interface::{Need, is_data, not_data, vector};
use crate::harness::{Callee, Interface, Slots, built_ins};
use crate::value::HostShapes;
use crate::{Error, Result};

/// The most parameters and variables.
const MAX_PORTS: usize = 1 << 10;

pub struct Port {
    pub variable: Word,
    /// Of its contents.
    pub ty: Word,
    pub source: Source,
    /// Its offset in the results.
    pub result: Option<u32>,
}

/// Where a variable's first value comes from.
#[derive(Clone, Copy)]
pub enum Source {
    None,
    /// An offset into the case.
    Given(u32),
    IfGiven(u32),
    Variable(Word),
    Constant(Word),
}

/// The variables of an intersection shader's range, and of the closest hit that it has reported.
pub struct Report {
    pub t_min: Word,
    pub t_max: Vec<Word>,
    pub hit: Word,
    pub t: Word,
    pub kind: Word,
    /// Their type, the shader's variable, and our copy.
    pub attributes: Option<(Word, Word, Word)>,
}

#[derive(Default)]
pub struct Ports {
    pub interface: Interface,
    pub globals: Vec<Port>,
    /// Those in the entry point: the arguments, and what is returned.
    pub locals: Vec<Port>,
    /// The variable of each argument, with its type if it is passed by value.
    arguments: Vec<(Word, Option<Word>)>,
    /// The type and the variable.
    returned: Option<(Word, Word)>,
    pub verdicts: Option<[Word; 2]>,
    pub report: Option<Report>,
}

struct Finder<'a> {
    e: &'a mut Editor,
    module: &'a Module,
    shapes: HostShapes<'a>,
    built_ins: HashMap<BuiltIn, (u32, Arc<Shape>)>,
    ports: Ports,
}

impl Ports {
    pub fn new(
        e: &mut Editor,
        shader: &Shader,
        callee: Option<&Callee>,
        reached: &HashSet<Id>,
        slots: &Slots,
    ) -> Result<Self> {
        let (module, model, mut ports) = (&*shader.module, shader.entry.model, Self::default());
        let variables = variables(shader, reached)?;
        if variables.len() + callee.map_or(0, |callee| callee.parameters.len()) > MAX_PORTS {
            return Err(Error::new(format!("a test can have at most {MAX_PORTS} parameters and global variables")));
        }
        let built_ins = built_ins::offer(&mut ports.interface, model);
        let mut finder = Finder { e, module, shapes: HostShapes::new(shader), built_ins, ports };
        if let Some(callee) = callee {
            finder.callee(callee, slots)?;
        }
        variables.iter().try_for_each(|variable| finder.variable(variable, model, callee.is_some()))?;
        match model {
            ExecutionModel::AnyHitKHR => {
                finder.ports.verdicts = Some(["ignored", "terminated"].map(|name| finder.scalar(name, Scalar::Bool)));
            }
            ExecutionModel::IntersectionKHR => finder.ports.report = Some(finder.report(&variables)?),
            _ => {}
        }
        Ok(finder.ports)
    }

    /// A global variable's initialiser may read built-ins.
    pub fn before_prologue(&self) -> impl Iterator<Item = &Port> {
        self.globals.iter().filter(|port| !matches!(port.source, Source::IfGiven(_)))
    }

    pub fn after_prologue(&self) -> impl Iterator<Item = &Port> {
        self.globals.iter().filter(|port| matches!(port.source, Source::IfGiven(_))).chain(&self.locals)
    }

    pub fn call(&self, e: &mut Editor, function: Word) {
        let argument =
            |&(variable, ty): &(Word, Option<Word>)| ty.map_or(variable, |ty| e.op(Op::Load, ty, &[variable]));
        let operands: Vec<_> = [function].into_iter().chain(self.arguments.iter().map(argument)).collect();
        let ty = self.returned.map_or_else(|| e.ty(Op::TypeVoid, &[]), |(ty, _)| ty);
        let value = e.op(Op::FunctionCall, ty, &operands);
        self.returned.into_iter().for_each(|(_, variable)| e.act(Op::Store, &[variable, value]));
    }
}

/// The global variables that the subject uses, and any payload or attributes that it only declares.
fn variables(shader: &Shader, reached: &HashSet<Id>) -> Result<Vec<Variable>> {
    use StorageClass::*;
    let module = &*shader.module;
    let all = module.globals().filter(|it| it.op == Op::Variable);
    let all =
        all.map(|it| module.variable(it, reached.contains(&it.result))).collect::<spvray_module::Result<Vec<_>>>()?;
    let (mut used, unused): (Vec<_>, Vec<_>) = all.into_iter().partition(|variable| variable.used);
    for variable in unused {
        let is_its = module.entry_points().len() == 1 || shader.entry.listed.contains(&variable.id);
        let passes = matches!(variable.class, IncomingRayPayloadKHR | IncomingCallableDataKHR | HitAttributeKHR);
        if is_its && passes && used.iter().all(|other| other.class != variable.class) {
            used.push(variable);
        }
    }
    Ok(used)
}

impl Finder<'_> {
    fn data_shape(&mut self, name: &str, ty: Id) -> Result<Arc<Shape>> {
        let shape = self.shapes.of(ty, Packing::Words)?;
        if is_data(&shape) { Ok(shape) } else { Err(Error::new(not_data(name, &shape))) }
    }

    fn given(&mut self, name: &str, shape: &Arc<Shape>, need: Need) -> Source {
        let source = if matches!(need, Need::Optional) { Source::IfGiven } else { Source::Given };
        source(self.ports.interface.add_given(name, shape, need))
    }

    fn local(&mut self, name: &str, ty: Id, source: Source, result: Option<&Arc<Shape>>) -> Word {
        let (variable, result) = (self.e.id(), result.map(|shape| self.ports.interface.add_result(name, shape)));
        self.e.name(variable, name);
        self.ports.locals.push(Port { variable, ty: ty.0, source, result });
        variable
    }

    fn callee(&mut self, callee: &Callee, slots: &Slots) -> Result<()> {
        if self.module.ty(callee.returns) != Some(&Type::Void) {
            let shape = self.data_shape("return", callee.returns)?;
            self.ports.returned =
                Some((callee.returns.0, self.local("return", callee.returns, Source::None, Some(&shape))));
        }
        let mut bindings = slots.parameters.iter();
        for &Parameter { id, ref name, ty, class } in &callee.parameters {
            let shape = self.shapes.of(ty, Packing::Words)?;
            let variable = match (&shape.form, class) {
                (Form::Handle(handle), None | Some(StorageClass::UniformConstant)) if *handle != Type::RayQuery => {
                    let binding = bindings.next().ok_or_else(|| Error::new("too many parameters are descriptors"))?;
                    self.e.resource(StorageClass::UniformConstant, ty.0, name, *binding)
                }
                (_, None | Some(StorageClass::Function)) if is_data(&shape) => {
                    let written = class.is_some() && callee.writes(self.module, id);
                    let source = self.given(name, &shape, if written { Need::Optional } else { Need::Required });
                    self.ports.interface.positional.push(name.clone());
                    self.local(name, ty, source, written.then_some(&shape))
                }
                _ => return Err(Error::new(not_data(name, &shape))),
            };
            self.ports.arguments.push((variable, class.is_none().then_some(ty.0)));
        }
        Ok(())
    }

    fn variable(&mut self, variable: &Variable, model: ExecutionModel, is_call: bool) -> Result<()> {
        use StorageClass::*;
        let (name, need, is_result) = match (variable.class, variable.built_in) {
            (Input, Some(built_in)) => return self.built_in(variable, built_in),
            (Input, None) => (variable.name.as_str(), Need::Required, false),
            (IncomingRayPayloadKHR, _) => ("payload", Need::Zero, true),
            (IncomingCallableDataKHR, _) => ("callable_data", Need::Zero, true),
            (HitAttributeKHR, _) if model != ExecutionModel::IntersectionKHR => ("attributes", Need::Zero, false),
            (Private | Output | RayPayloadKHR | CallableDataKHR, _)
                if is_call && self.data_shape(&variable.name, variable.ty).is_ok() =>
            {
                (variable.name.as_str(), Need::Optional, true)
            }
            _ => return Ok(()),
        };
        let shape = self.data_shape(name, variable.ty)?;
        let (source, result) =
            (self.given(name, &shape, need), is_result.then(|| self.ports.interface.add_result(name, &shape)));
        self.connect(variable);
        self.ports.globals.push(Port { variable: variable.id.0, ty: variable.ty.0, source, result });
        Ok(())
    }

    /// Lists a variable that the harness uses though the subject does not.
    fn connect(&mut self, variable: &Variable) {
        self.e.variables.extend((!variable.used).then_some((variable.id.0, StorageClass::Private)));
    }

    /// One that a case cannot give, such as a subgroup's, keeps its true value.
    fn built_in(&mut self, variable: &Variable, built_in: BuiltIn) -> Result<()> {
        let shape = self.data_shape(&variable.name, variable.ty)?;
        let source = match self.built_ins.get(&built_in) {
            Some((offset, offered)) if shape.size <= offered.size => Source::Given(*offset),
            _ => Source::Variable(self.e.built_in(built_in, variable.ty.0)),
        };
        self.ports.globals.push(Port { variable: variable.id.0, ty: variable.ty.0, source, result: None });
        Ok(())
    }

    /// A variable of our own.
    fn private(&mut self, name: &str, ty: Word, source: Source, result: Option<&Arc<Shape>>) -> Word {
        let variable = self.e.global(StorageClass::Private, ty, name);
        let result = result.map(|shape| self.ports.interface.add_result(name, shape));
        self.ports.globals.push(Port { variable, ty, source, result });
        variable
    }

    /// A result that starts as zero.
    fn scalar(&mut self, name: &str, scalar: Scalar) -> Word {
        let ty = self.e.scalar(scalar);
        let zero = Source::Constant(self.e.zero(ty));
        self.private(name, ty, zero, Some(&vector(scalar, 1)))
    }

    fn report(&mut self, variables: &[Variable]) -> Result<Report> {
        let float = self.e.scalar(Scalar::Float(32));
        let [t_min, t_max] = [("t_min", BuiltIn::RayTminKHR), ("t_max", BuiltIn::RayTmaxKHR)]
            .map(|(name, built_in)| self.private(name, float, Source::Given(self.built_ins[&built_in].0), None));
        let own = variables.iter().filter(|it| it.built_in == Some(BuiltIn::RayTmaxKHR)).map(|it| it.id.0);
        let start = self.ports.interface.results_size();
        let mut report = Report {
            t_min,
            t_max: [t_max].into_iter().chain(own).collect(),
            hit: self.scalar("hit", Scalar::Bool),
            t: self.scalar("t", Scalar::Float(32)),
            kind: self.scalar("kind", Scalar::Uint(32)),
            attributes: None,
        };
        if let Some(live) = variables.iter().find(|it| it.class == StorageClass::HitAttributeKHR) {
            let (shape, ty) = (self.data_shape("attributes", live.ty)?, live.ty.0);
            let zero = Source::Constant(self.e.zero(ty));
            self.connect(live);
            report.attributes = Some((ty, live.id.0, self.private("attributes", ty, zero, Some(&shape))));
        }
        self.ports.interface.hit = start..self.ports.interface.results_size();
        Ok(report)
    }
}

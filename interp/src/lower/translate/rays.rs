//! Tracing, calling and reporting, in their KHR and NV forms, and ray queries.

use std::sync::Arc;

use spirv::ExecutionModel::*;
use spirv::{Op, StorageClass};
use spvray_module::{Form, Result, Scalar, Type};

use super::Translator;
use super::place::Pointer;
use super::values::As;
use crate::code::declared::Declared;
use crate::code::ir::{
    CallOperands, Effect, GenerateOperands, Kind, Property, QueryOp, QueryOperands, RayOperands, ReportOperands, Rule,
    TraceOperands, Value,
};

impl Translator<'_> {
    pub(super) fn ray_tracing(&mut self) -> Result<bool> {
        match self.it.op {
            Op::TraceRayKHR | Op::TraceNV => {
                self.require_stage(&[RayGenerationKHR, ClosestHitKHR, MissKHR])?;
                let args = TraceOperands {
                    scene: self.scene(0)?,
                    flags: self.word(1)?,
                    cull_mask: self.word(2)?,
                    sbt_offset: self.word(3)?,
                    sbt_stride: self.word(4)?,
                    miss_index: self.word(5)?,
                    origin: self.floats(6)?,
                    t_min: self.float(7)?,
                    direction: self.floats(8)?,
                    t_max: self.float(9)?,
                };
                let (classes, nv) =
                    ([StorageClass::RayPayloadKHR, StorageClass::IncomingRayPayloadKHR], self.it.op == Op::TraceNV);
                self.invoke(args.followed_by(&[]), 10, classes, |payload| Effect::Trace { payload, nv })?;
            }
            Op::ExecuteCallableKHR | Op::ExecuteCallableNV => {
                self.require_stage(&[RayGenerationKHR, ClosestHitKHR, MissKHR, CallableKHR])?;
                let args = CallOperands { sbt_index: self.word(0)? }.followed_by(&[]);
                self.invoke(
                    args,
                    1,
                    [StorageClass::CallableDataKHR, StorageClass::IncomingCallableDataKHR],
                    Effect::Call,
                )?;
            }
            Op::ReportIntersectionKHR => {
                self.require_stage(&[IntersectionKHR])?;
                let mut args = ReportOperands { t: self.float(0)?, hit_kind: self.word(1)? }.followed_by(&[]);
                if let Some(attributes) = self.signature.attributes.clone() {
                    args.extend(self.global_words(attributes.instruction)?);
                }
                self.define_words(self.b.effect(Effect::Report, &args, 1))?;
            }
            Op::IgnoreIntersectionNV | Op::TerminateRayNV => {
                // These end the invocation but not the block, whose rest is never reached.
                self.end_any_hit()?;
                self.b.mark(Kind::Label(self.b.label()));
            }
            Op::ConvertUToAccelerationStructureKHR => {
                let address = self.data(0)?;
                if address.words.len() != 2 {
                    return Err(self.wrong_type(0, &address.shape));
                }
                self.define_words(self.b.effect(Effect::SceneAt, &address.words, 1))?;
            }
            _ => return self.ray_query(),
        }
        Ok(true)
    }

    pub(super) fn end_any_hit(&mut self) -> Result<()> {
        self.require_stage(&[AnyHitKHR])?;
        let ignore = matches!(self.it.op, Op::IgnoreIntersectionKHR | Op::IgnoreIntersectionNV);
        self.b.effect(if ignore { Effect::Ignore } else { Effect::Terminate }, &[], 0);
        self.b.mark(Kind::Jump(self.exit));
        Ok(())
    }

    /// Emits a trace or a call. The operand at `position` names the variable that goes out and comes back: by pointer,
    /// or by `Location` in NV and provisional modules.
    fn invoke(
        &mut self,
        mut args: Vec<Value>,
        position: usize,
        classes: [StorageClass; 2],
        effect: impl FnOnce(Option<Arc<Declared>>) -> Effect,
    ) -> Result<()> {
        let by_location = matches!(self.module.ty(self.type_of(self.it.id(position)?)), Some(Type::Scalar(_)));
        let pointer = if by_location {
            let location = self.constant(position)?;
            let Some(id) = self.at_location(location, classes) else {
                self.forbid(Rule::MissingLocation(location));
                self.b.effect(effect(None), &args, 0);
                return Ok(());
            };
            self.pointer_of(id)?
        } else {
            self.pointer(position)?
        };
        let words = self.load(&pointer)?;
        args.extend(&words);
        let returned = self.b.effect(effect(Some(self.declared(&pointer))), &args, words.len());
        self.store(&pointer, &returned)
    }

    fn declared(&self, pointer: &Pointer) -> Arc<Declared> {
        let name = pointer.variable.as_ref().map_or_else(String::new, |variable| variable.0.clone());
        let instruction = self.module.definition(pointer.id).unwrap_or(self.it).index;
        Arc::new(Declared::new(Arc::new((name, pointer.shape.clone())), instruction, true))
    }

    fn ray_query(&mut self) -> Result<bool> {
        let (op, args) = match self.it.op {
            Op::RayQueryInitializeKHR => {
                let ray = RayOperands {
                    scene: self.scene(1)?,
                    flags: self.word(2)?,
                    cull_mask: self.word(3)?,
                    origin: self.floats(4)?,
                    t_min: self.float(5)?,
                    direction: self.floats(6)?,
                    t_max: self.float(7)?,
                };
                (QueryOp::Initialize, ray.followed_by(&[]))
            }
            Op::RayQueryProceedKHR => (QueryOp::Proceed, Vec::new()),
            Op::RayQueryTerminateKHR => (QueryOp::Terminate, Vec::new()),
            Op::RayQueryConfirmIntersectionKHR => (QueryOp::Confirm, Vec::new()),
            Op::RayQueryGenerateIntersectionKHR => {
                (QueryOp::Generate, GenerateOperands { t: self.float(1)? }.followed_by(&[]))
            }
            op => {
                let Some(property) = getter(op) else { return Ok(false) };
                let committed = self.it.operands.len() > 1 && self.constant(1)? != 0;
                (QueryOp::Get { property, committed }, Vec::new())
            }
        };
        let query = self.pointer(0)?;
        if query.shape.form != Form::Handle(Type::RayQuery) {
            return Err(self.wrong_type(0, &query.shape));
        }
        let count = match op {
            QueryOp::Get { property, .. } => property.words(),
            _ => usize::from(op == QueryOp::Proceed),
        };
        let args = QueryOperands { number: self.load(&query)?[0] }.followed_by(&args);
        let results = self.b.effect(Effect::Query(op), &args, count);
        if count > 0 {
            self.define_words(results)?;
        }
        Ok(true)
    }

    fn scene(&mut self, position: usize) -> Result<Value> {
        let scene = self.data(position)?;
        match scene.shape.form {
            Form::Handle(Type::AccelerationStructure) => Ok(scene.words[0]),
            _ => Err(self.wrong_type(position, &scene.shape)),
        }
    }

    fn floats<const N: usize>(&mut self, position: usize) -> Result<[Value; N]> {
        Ok(self.vector::<N>(position, As::Float)?.map(|num| num.to(Scalar::Float(32)).word()))
    }

    fn float(&mut self, position: usize) -> Result<Value> {
        self.floats(position).map(|[word]| word)
    }
}

fn getter(op: Op) -> Option<Property> {
    Some(match op {
        Op::RayQueryGetRayTMinKHR => Property::RayTMin,
        Op::RayQueryGetRayFlagsKHR => Property::RayFlags,
        Op::RayQueryGetWorldRayOriginKHR => Property::WorldRayOrigin,
        Op::RayQueryGetWorldRayDirectionKHR => Property::WorldRayDirection,
        Op::RayQueryGetIntersectionTypeKHR => Property::Type,
        Op::RayQueryGetIntersectionTKHR => Property::T,
        Op::RayQueryGetIntersectionBarycentricsKHR => Property::Barycentrics,
        Op::RayQueryGetIntersectionFrontFaceKHR => Property::FrontFace,
        Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR => Property::AabbOpaque,
        Op::RayQueryGetIntersectionInstanceCustomIndexKHR => Property::InstanceCustomIndex,
        Op::RayQueryGetIntersectionInstanceIdKHR => Property::InstanceId,
        Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => Property::InstanceSbtOffset,
        Op::RayQueryGetIntersectionGeometryIndexKHR => Property::GeometryIndex,
        Op::RayQueryGetIntersectionPrimitiveIndexKHR => Property::PrimitiveIndex,
        Op::RayQueryGetIntersectionObjectRayOriginKHR => Property::ObjectRayOrigin,
        Op::RayQueryGetIntersectionObjectRayDirectionKHR => Property::ObjectRayDirection,
        Op::RayQueryGetIntersectionObjectToWorldKHR => Property::ObjectToWorld,
        Op::RayQueryGetIntersectionWorldToObjectKHR => Property::WorldToObject,
        Op::RayQueryGetIntersectionTriangleVertexPositionsKHR => Property::TriangleVertexPositions,
        _ => return None,
    })
}

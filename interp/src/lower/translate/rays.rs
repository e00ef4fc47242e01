//! Tracing, calling and reporting, in their KHR and NV forms, and ray queries.

use std::sync::Arc;

use spirv::ExecutionModel::*;
use spirv::{Op, StorageClass};
use spvray_module::{Form, Result, Scalar, TraceForm, Type};

use super::Translator;
use super::place::Pointer;
use super::values::As;
use crate::code::declared::Declared;
use crate::code::ir::{
    CallOperands, Effect, GenerateOperands, Kind, Property, QueryOp, QueryOperands, RayOperands, RayUse,
    ReportOperands, Rule, Starter, TraceOperands, Value,
};

pub const PAYLOADS: [StorageClass; 2] = [StorageClass::RayPayloadKHR, StorageClass::IncomingRayPayloadKHR];

impl Translator<'_> {
    pub(super) fn ray_tracing(&mut self) -> Result<bool> {
        match self.it.op {
            op @ (Op::TraceRayKHR | Op::TraceNV | Op::TraceRayMotionNV | Op::TraceMotionNV) => {
                self.require_stage(&[RayGenerationKHR, ClosestHitKHR, MissKHR])?;
                let by = if matches!(op, Op::TraceNV | Op::TraceMotionNV) { Starter::NvTrace } else { Starter::Trace };
                let form = self.it.trace_form().expect("these are traces");
                self.trace(form, RayUse { by, timed: form.timed }, 0)?;
            }
            Op::ExecuteCallableKHR | Op::ExecuteCallableNV => {
                self.require_stage(&[RayGenerationKHR, ClosestHitKHR, MissKHR, CallableKHR])?;
                let args = CallOperands { sbt_index: self.word(0)? }.followed_by(&[]);
                self.invoke(
                    args,
                    1,
                    [StorageClass::CallableDataKHR, StorageClass::IncomingCallableDataKHR],
                    0,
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

    /// Returns the `own` results that come before the payload.
    pub(super) fn trace(
        &mut self,
        TraceForm { first, timed }: TraceForm,
        usage: RayUse,
        own: usize,
    ) -> Result<Vec<Value>> {
        let args = TraceOperands {
            scene: self.scene(first)?,
            flags: self.word(first + 1)?,
            cull_mask: self.word(first + 2)?,
            sbt_offset: self.word(first + 3)?,
            sbt_stride: self.word(first + 4)?,
            miss_index: self.word(first + 5)?,
            origin: self.floats(first + 6)?,
            t_min: self.float(first + 7)?,
            direction: self.floats(first + 8)?,
            t_max: self.float(first + 9)?,
            time: if timed { self.float(first + 10)? } else { self.b.constant(0) },
        };
        let position = self.it.payload_position().unwrap_or_default();
        self.invoke(args.followed_by(&[]), position, PAYLOADS, own, |payload| Effect::Trace { payload, usage })
    }

    pub(super) fn end_any_hit(&mut self) -> Result<()> {
        self.require_stage(&[AnyHitKHR])?;
        let ignore = matches!(self.it.op, Op::IgnoreIntersectionKHR | Op::IgnoreIntersectionNV);
        self.b.effect(if ignore { Effect::Ignore } else { Effect::Terminate }, &[], 0);
        self.b.mark(Kind::Jump(self.exit));
        Ok(())
    }

    /// Emits a trace or a call. The operand at `position` names the variable that goes out and comes back: by pointer,
    /// or by `Location` in NV and provisional modules. Returns the `own` results that come before it.
    pub(super) fn invoke(
        &mut self,
        mut args: Vec<Value>,
        position: usize,
        classes: [StorageClass; 2],
        own: usize,
        effect: impl FnOnce(Option<Arc<Declared>>) -> Effect,
    ) -> Result<Vec<Value>> {
        let by_location = matches!(self.module.ty(self.type_of(self.it.id(position)?)), Some(Type::Scalar(_)));
        let pointer = if by_location {
            let location = self.constant(position)?;
            let Some(id) = self.at_location(location, classes) else {
                self.forbid(Rule::MissingLocation(location));
                return Ok(self.b.effect(effect(None), &args, own));
            };
            self.pointer_of(id)?
        } else {
            self.pointer(position)?
        };
        let words = self.load(&pointer)?;
        args.extend(&words);
        let mut results = self.b.effect(effect(Some(self.declared(&pointer))), &args, own + words.len());
        self.store(&pointer, &results.split_off(own))?;
        Ok(results)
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
                    time: self.b.constant(0),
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
        let count = match op {
            QueryOp::Get { property, .. } => property.words(),
            _ => usize::from(op == QueryOp::Proceed),
        };
        let args = QueryOperands { number: self.query_number(0)? }.followed_by(&args);
        let results = self.b.effect(Effect::Query(op), &args, count);
        if count > 0 {
            self.define_words(results)?;
        }
        Ok(true)
    }

    pub(super) fn query_number(&mut self, position: usize) -> Result<Value> {
        let query = self.pointer(position)?;
        if query.shape.form != Form::Handle(Type::RayQuery) {
            return Err(self.wrong_type(position, &query.shape));
        }
        Ok(self.load(&query)?[0])
    }

    pub(super) fn scene(&mut self, position: usize) -> Result<Value> {
        let scene = self.data(position)?;
        match scene.shape.form {
            Form::Handle(Type::AccelerationStructure) => Ok(scene.words[0]),
            _ => Err(self.wrong_type(position, &scene.shape)),
        }
    }

    pub(super) fn floats<const N: usize>(&mut self, position: usize) -> Result<[Value; N]> {
        Ok(self.vector::<N>(position, As::Float)?.map(|num| num.to(Scalar::Float(32)).word()))
    }

    pub(super) fn float(&mut self, position: usize) -> Result<Value> {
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

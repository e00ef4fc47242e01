//! Hit objects and reordering, in their NV and EXT forms. A reorder changes no result, so it emits nothing.

use spirv::ExecutionModel::*;
use spirv::{Op, StorageClass};
use spvray_module::{HIT_OBJECT_ATTRIBUTES, Result, TraceForm, Type};

use super::Translator;
use super::num::Num;
use super::place::Pointer;
use super::rays::PAYLOADS;
use crate::code::ir::hit_object::{HEAD_WORDS, state};
use crate::code::ir::{
    Effect, HitObjectOp, HitObjectOperands, PrimitiveOperands, Property, QueryOp, QueryOperands, RayUse, Starter, Value,
};
use crate::code::origin::{Cause, Lack};

type Head = HitObjectOperands<Value>;

const NO_HIT: &str = "asking a hit object for a hit that it does not hold";
const NO_RAY: &str = "asking an empty hit object about its ray";

impl<'a> Translator<'a> {
    pub(super) fn hit_objects(&mut self) -> Result<bool> {
        use Op::*;
        let op = self.it.op;
        let reorders = matches!(
            op,
            ReorderThreadWithHintNV
                | ReorderThreadWithHintEXT
                | ReorderThreadWithHitObjectNV
                | ReorderThreadWithHitObjectEXT
                | HitObjectReorderExecuteShaderEXT
                | HitObjectTraceReorderExecuteEXT
                | HitObjectTraceMotionReorderExecuteEXT
        );
        match op {
            ReorderThreadWithHintNV | ReorderThreadWithHintEXT => {}
            ReorderThreadWithHitObjectNV | ReorderThreadWithHitObjectEXT => _ = self.hit_object()?,
            HitObjectExecuteShaderNV | HitObjectExecuteShaderEXT | HitObjectReorderExecuteShaderEXT => {
                self.execute()?
            }
            HitObjectRecordEmptyNV | HitObjectRecordEmptyEXT => self.record(self.empty_head(), &[])?,
            HitObjectRecordMissNV | HitObjectRecordMissMotionNV => self.record_miss(false)?,
            HitObjectRecordMissEXT | HitObjectRecordMissMotionEXT => self.record_miss(true)?,
            HitObjectRecordHitNV | HitObjectRecordHitMotionNV => self.record_hit(false)?,
            HitObjectRecordHitWithIndexNV | HitObjectRecordHitWithIndexMotionNV => self.record_hit(true)?,
            HitObjectRecordFromQueryEXT => self.record_from_query()?,
            HitObjectGetAttributesNV | HitObjectGetAttributesEXT => self.get_attributes()?,
            HitObjectSetShaderBindingTableRecordIndexEXT => {
                let ((head, attributes), record) = (self.read_hit_object()?, self.word(1)?);
                self.record(Head { record, ..head }, &attributes)?;
            }
            _ => match (self.it.trace_form(), Getter::of(op)) {
                (Some(form), _) => self.trace_into(form, reorders)?,
                (_, Some(getter)) => self.get(getter)?,
                (None, None) => return Ok(false),
            },
        }
        let stages: &[_] = if reorders { &[RayGenerationKHR] } else { &[RayGenerationKHR, ClosestHitKHR, MissKHR] };
        self.require_stage(stages).map(|()| true)
    }

    /// The first operand.
    fn hit_object(&mut self) -> Result<Pointer> {
        let pointer = self.pointer(0)?;
        let pointee = match self.module.ty(self.type_of(self.it.id(0)?)) {
            Some(&Type::Pointer { pointee, .. }) => self.module.ty(pointee),
            _ => None,
        };
        let is_one = pointee == Some(&Type::HitObject)
            && pointer.shape.size as usize == 4 * (HEAD_WORDS + HIT_OBJECT_ATTRIBUTES);
        if is_one { Ok(pointer) } else { Err(self.wrong_type(0, &pointer.shape)) }
    }

    fn read_hit_object(&mut self) -> Result<(Head, Vec<Value>)> {
        let pointer = self.hit_object()?;
        let words = self.load(&pointer)?;
        let (head, attributes) = Head::split(&words);
        Ok((head, attributes.into()))
    }

    fn record(&mut self, head: Head, attributes: &[Value]) -> Result<()> {
        let (pointer, mut words) = (self.hit_object()?, head.followed_by(attributes));
        words.resize(HEAD_WORDS + HIT_OBJECT_ATTRIBUTES, self.b.constant(0));
        self.store(&pointer, &words)
    }

    fn empty_head(&self) -> Head {
        Head::of(&[self.b.constant(0); HEAD_WORDS])
    }

    fn trace_into(&mut self, form: TraceForm, executes: bool) -> Result<()> {
        let is_nv = matches!(self.it.op, Op::HitObjectTraceRayNV | Op::HitObjectTraceRayMotionNV);
        let usage = RayUse { by: if is_nv { Starter::NvHitObject } else { Starter::HitObject }, timed: form.timed };
        let words = self.trace(form, usage, HEAD_WORDS + HIT_OBJECT_ATTRIBUTES)?;
        let (head, attributes) = Head::split(&words);
        self.record(head, attributes)?;
        if executes { self.execute() } else { Ok(()) }
    }

    fn execute(&mut self) -> Result<()> {
        let ((head, attributes), position) = (self.read_hit_object()?, self.it.payload_position().unwrap_or_default());
        self.invoke(head.followed_by(&attributes), position, PAYLOADS, 0, Effect::Execute).map(drop)
    }

    /// An empty head with the ray whose origin is at `position`, and the position after that ray.
    fn given_ray(&mut self, position: usize) -> Result<(Head, usize)> {
        use Op::*;
        let timed = matches!(
            self.it.op,
            HitObjectRecordMissMotionNV
                | HitObjectRecordMissMotionEXT
                | HitObjectRecordHitMotionNV
                | HitObjectRecordHitWithIndexMotionNV
        );
        let head = Head {
            origin: self.floats(position)?,
            t_min: self.float(position + 1)?,
            direction: self.floats(position + 2)?,
            t_max: self.float(position + 3)?,
            time: if timed { self.float(position + 4)? } else { self.b.constant(0) },
            ..self.empty_head()
        };
        Ok((head, position + 4 + usize::from(timed)))
    }

    fn record_miss(&mut self, has_flags: bool) -> Result<()> {
        let (index, state) = (1 + usize::from(has_flags), self.b.constant(state::MISS));
        let (ray, _) = self.given_ray(index + 1)?;
        let flags = if has_flags { self.word(1)? } else { ray.flags };
        let record = self.word(index)?;
        self.record(Head { flags, record, state, ..ray }, &[])
    }

    fn record_hit(&mut self, has_index: bool) -> Result<()> {
        let (scene, instance, primitive, geometry) = (self.scene(1)?, self.word(2)?, self.word(3)?, self.word(4)?);
        let place = PrimitiveOperands { scene, instance, geometry, primitive };
        let found = self.b.effect(Effect::HitObject(HitObjectOp::Find), &place.followed_by(&[]), 2);
        let mut record = self.word(6)?;
        if !has_index {
            let [offset, stride] = [record, self.word(7)?].map(|word| self.as_uint(word) & self.uint(0xF));
            record = (self.as_uint(found[1]) + self.as_uint(geometry) * stride + offset).word();
        }
        let ((ray, last), hit_kind) = (self.given_ray(if has_index { 7 } else { 8 })?, self.word(5)?);
        let attributes = self.attributes_variable(last)?;
        let attributes = self.load(&attributes)?;
        let attribute_count = self.b.constant(attributes.len() as u32);
        let head =
            Head { scene, instance, geometry, primitive, hit_kind, record, attribute_count, state: found[0], ..ray };
        self.record(head, &attributes)
    }

    /// A triangle has its own attributes and kind, and a box takes the instruction's.
    fn record_from_query(&mut self) -> Result<()> {
        let query = QueryOperands { number: self.query_number(1)? }.followed_by(&[]);
        let found = self.b.effect(Effect::Query(QueryOp::Record), &query, HEAD_WORDS + 2);
        let (head, barycentrics) = Head::split(&found);
        let given = self.attributes_variable(3)?;
        let given = self.load(&given)?;
        let kind = match self.it.operands.len() {
            5.. => self.word(4)?,
            _ => self.undefined(Cause::Poison("asking for the kind of a generated hit that was recorded without one")),
        };
        let (is_box, zero) = (self.has_state(head, state::BOX), self.b.constant(0));
        let pick = |of_box: Value, own: Value| is_box.pick(self.as_uint(of_box), self.as_uint(own)).word();
        let word = |words: &[Value], index: usize| words.get(index).copied().unwrap_or(zero);
        let attributes =
            Vec::from_iter((0..HIT_OBJECT_ATTRIBUTES).map(|at| pick(word(&given, at), word(barycentrics, at))));
        let (hit_kind, attribute_count) =
            (pick(kind, head.hit_kind), pick(self.b.constant(given.len() as u32), head.attribute_count));
        let record = self.word(2)?;
        self.record(Head { hit_kind, attribute_count, record, ..head }, &attributes)
    }

    fn attributes_variable(&mut self, position: usize) -> Result<Pointer> {
        let pointer = self.pointer(position)?;
        let is_local = matches!(
            pointer.class,
            StorageClass::HitObjectAttributeNV
                | StorageClass::HitObjectAttributeEXT
                | StorageClass::Private
                | StorageClass::Function
        );
        match pointer.shape.size as usize / 4 {
            _ if !is_local => Err(self.it.invalid("the attributes must be in HitObjectAttribute storage")),
            ..=HIT_OBJECT_ATTRIBUTES => Ok(pointer),
            _ => {
                Err(self.it.unsupported(format!("a hit object with over {HIT_OBJECT_ATTRIBUTES} words of attributes")))
            }
        }
    }

    fn get_attributes(&mut self) -> Result<()> {
        let ((head, attributes), target) = (self.read_hit_object()?, self.attributes_variable(1)?);
        let name = target.variable.as_ref().map_or_else(String::new, |variable| variable.0.clone());
        let lacking = self.unwritten(&(name, target.shape.clone()).into(), Lack::NotInHit);
        let word = |((index, word), origin)| {
            let is_given = self.uint(index).below(self.as_uint(head.attribute_count));
            self.taint(word, is_given.pick(self.uint(0), self.as_uint(origin)).word())
        };
        let words = Vec::from_iter((0..).zip(attributes).zip(lacking).map(word));
        self.store(&target, &words)
    }

    fn has_state(&self, head: Head, state: u32) -> Num<'a> {
        self.as_uint(head.state).equals(self.uint(state))
    }

    fn get(&mut self, getter: Getter) -> Result<()> {
        let (head, _) = self.read_hit_object()?;
        let (is_empty, is_hit) =
            (self.has_state(head, state::EMPTY), self.uint(state::MISS).below(self.as_uint(head.state)));
        let ask = |op, count| self.b.effect(Effect::HitObject(op), &head.followed_by(&[]), count);
        let (words, lacks, what) = match getter {
            Getter::Is(state) => return self.define_nums(&[self.has_state(head, state)]),
            Getter::IsHit => return self.define_nums(&[is_hit]),
            Getter::OfRay(read) => (read(head), is_empty, NO_RAY),
            Getter::RecordAddress => (ask(HitObjectOp::RecordAddress, 2), is_empty, NO_RAY),
            Getter::OfHit(read) => (vec![read(head)], !is_hit, NO_HIT),
            Getter::OfScene(property) => {
                let is_known = if property == Property::TriangleVertexPositions {
                    self.has_state(head, state::TRIANGLE)
                } else {
                    is_hit
                };
                (ask(HitObjectOp::Get(property), property.words()), !is_known, NO_HIT)
            }
        };
        let origin = self.origin(Cause::Poison(what));
        let origin = lacks.pick(self.uint(origin), self.uint(0)).word();
        let words =
            words.into_iter().map(|word| if self.checked() { self.taint(word, origin) } else { word }).collect();
        self.define_words(words)
    }
}

/// What an instruction asks of a hit object.
enum Getter {
    Is(u32),
    IsHit,
    /// A miss has these too.
    OfRay(fn(Head) -> Vec<Value>),
    OfHit(fn(Head) -> Value),
    OfScene(Property),
    RecordAddress,
}

impl Getter {
    #[rustfmt::skip]
    fn of(op: Op) -> Option<Self> {
        use Op::*;
        Some(match op {
            HitObjectIsEmptyNV | HitObjectIsEmptyEXT => Self::Is(state::EMPTY),
            HitObjectIsMissNV | HitObjectIsMissEXT => Self::Is(state::MISS),
            HitObjectIsHitNV | HitObjectIsHitEXT => Self::IsHit,
            HitObjectGetRayFlagsEXT => Self::OfRay(|it| vec![it.flags]),
            HitObjectGetRayTMinNV | HitObjectGetRayTMinEXT => Self::OfRay(|it| vec![it.t_min]),
            HitObjectGetRayTMaxNV | HitObjectGetRayTMaxEXT => Self::OfRay(|it| vec![it.t_max]),
            HitObjectGetCurrentTimeNV | HitObjectGetCurrentTimeEXT => Self::OfRay(|it| vec![it.time]),
            HitObjectGetWorldRayOriginNV | HitObjectGetWorldRayOriginEXT => Self::OfRay(|it| it.origin.into()),
            HitObjectGetWorldRayDirectionNV | HitObjectGetWorldRayDirectionEXT => Self::OfRay(|it| it.direction.into()),
            HitObjectGetShaderBindingTableRecordIndexNV | HitObjectGetShaderBindingTableRecordIndexEXT => Self::OfRay(|it| vec![it.record]),
            HitObjectGetShaderRecordBufferHandleNV | HitObjectGetShaderRecordBufferHandleEXT => Self::RecordAddress,
            HitObjectGetHitKindNV | HitObjectGetHitKindEXT => Self::OfHit(|it| it.hit_kind),
            HitObjectGetInstanceIdNV | HitObjectGetInstanceIdEXT => Self::OfHit(|it| it.instance),
            HitObjectGetGeometryIndexNV | HitObjectGetGeometryIndexEXT => Self::OfHit(|it| it.geometry),
            HitObjectGetPrimitiveIndexNV | HitObjectGetPrimitiveIndexEXT => Self::OfHit(|it| it.primitive),
            HitObjectGetInstanceCustomIndexNV | HitObjectGetInstanceCustomIndexEXT => Self::OfScene(Property::InstanceCustomIndex),
            HitObjectGetObjectRayOriginNV | HitObjectGetObjectRayOriginEXT => Self::OfScene(Property::ObjectRayOrigin),
            HitObjectGetObjectRayDirectionNV | HitObjectGetObjectRayDirectionEXT => Self::OfScene(Property::ObjectRayDirection),
            HitObjectGetObjectToWorldNV | HitObjectGetObjectToWorldEXT => Self::OfScene(Property::ObjectToWorld),
            HitObjectGetWorldToObjectNV | HitObjectGetWorldToObjectEXT => Self::OfScene(Property::WorldToObject),
            HitObjectGetIntersectionTriangleVertexPositionsEXT => Self::OfScene(Property::TriangleVertexPositions),
            _ => return None,
        })
    }
}

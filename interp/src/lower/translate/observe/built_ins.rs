//! Shows a stage's built-ins by their names in GLSL, whether or not the shader uses them.

use std::sync::Arc;

use spirv::BuiltIn::{self, *};
use spirv::ExecutionModel::{self, *};
use spirv::Op;
use spvray_module::{Instruction, Packing, Scalar, Sequence, Shape};

use crate::code::ir::Value;
use crate::code::probe::{Holder, Probe, Symbol, VariableKind};
use crate::lower::translate::Translator;
use crate::lower::translate::place::Place;
use crate::lower::translate::values::Val;

const RAY_STAGES: &[ExecutionModel] =
    &[RayGenerationKHR, CallableKHR, MissKHR, IntersectionKHR, AnyHitKHR, ClosestHitKHR];
const WITH_RAY: &[ExecutionModel] = RAY_STAGES.split_at(2).1;
const WITH_PRIMITIVE: &[ExecutionModel] = RAY_STAGES.split_at(3).1;
const WITH_HIT: &[ExecutionModel] = RAY_STAGES.split_at(4).1;
const FLOAT: Scalar = Scalar::Float(32);
const INT: Scalar = Scalar::Int(32);
const UINT: Scalar = Scalar::Uint(32);

/// Each with its stages, its name, and the type and number of its scalars. Twelve are a `mat4x3`.
const STANDARD: &[(&[ExecutionModel], BuiltIn, &str, Scalar, u32)] = &[
    (RAY_STAGES, LaunchIdKHR, "gl_LaunchIDEXT", UINT, 3),
    (RAY_STAGES, LaunchSizeKHR, "gl_LaunchSizeEXT", UINT, 3),
    (WITH_RAY, WorldRayOriginKHR, "gl_WorldRayOriginEXT", FLOAT, 3),
    (WITH_RAY, WorldRayDirectionKHR, "gl_WorldRayDirectionEXT", FLOAT, 3),
    (WITH_RAY, RayTminKHR, "gl_RayTminEXT", FLOAT, 1),
    (WITH_RAY, RayTmaxKHR, "gl_RayTmaxEXT", FLOAT, 1),
    (WITH_RAY, IncomingRayFlagsKHR, "gl_IncomingRayFlagsEXT", UINT, 1),
    (WITH_HIT, RayTmaxKHR, "gl_HitTEXT", FLOAT, 1),
    (WITH_HIT, HitKindKHR, "gl_HitKindEXT", UINT, 1),
    (WITH_PRIMITIVE, InstanceId, "gl_InstanceID", INT, 1),
    (WITH_PRIMITIVE, InstanceCustomIndexKHR, "gl_InstanceCustomIndexEXT", INT, 1),
    (WITH_PRIMITIVE, RayGeometryIndexKHR, "gl_GeometryIndexEXT", INT, 1),
    (WITH_PRIMITIVE, PrimitiveId, "gl_PrimitiveID", INT, 1),
    (WITH_PRIMITIVE, ObjectRayOriginKHR, "gl_ObjectRayOriginEXT", FLOAT, 3),
    (WITH_PRIMITIVE, ObjectRayDirectionKHR, "gl_ObjectRayDirectionEXT", FLOAT, 3),
    (WITH_PRIMITIVE, ObjectToWorldKHR, "gl_ObjectToWorldEXT", FLOAT, 12),
    (WITH_PRIMITIVE, WorldToObjectKHR, "gl_WorldToObjectEXT", FLOAT, 12),
    (&[GLCompute], GlobalInvocationId, "gl_GlobalInvocationID", UINT, 3),
    (&[GLCompute], LocalInvocationId, "gl_LocalInvocationID", UINT, 3),
    (&[GLCompute], WorkgroupId, "gl_WorkGroupID", UINT, 3),
    (&[Fragment], FragCoord, "gl_FragCoord", FLOAT, 4),
];

fn shape(scalar: Scalar, count: u32) -> Option<Arc<Shape>> {
    match count {
        1 => Some(Shape::scalar(scalar, Packing::Words)),
        12 => Shape::sequence(Sequence::Matrix, shape(scalar, 3)?, Some(4), 12),
        _ => Shape::sequence(Sequence::Vector, shape(scalar, 1)?, Some(count), 4),
    }
}

impl Translator<'_> {
    pub(super) fn show_built_ins(&mut self) {
        // To ask for vertex positions can be a fault, so they are shown only once the shader has.
        self.show_built_ins_where(|built_in| built_in != HitTriangleVertexPositionsKHR);
    }

    /// Shows again those that `it` may have changed.
    pub(super) fn refresh_built_ins(&mut self, it: Instruction) {
        if it.op == Op::ReportIntersectionKHR {
            self.show_built_ins_where(|built_in| built_in == RayTmaxKHR);
        } else if it.op == Op::Load
            && let Ok(Val::Pointer(pointer)) = it.id(0).and_then(|id| self.val(id))
            && let Place::Local { built_in: Some((HitTriangleVertexPositionsKHR, whole)), .. } = pointer.place
            && let Some(variable) = &pointer.variable
        {
            self.show_built_in(u32::MAX, &variable.0, variable.1.clone(), &self.b.get_all(whole));
        }
    }

    fn show_built_ins_where(&mut self, wanted: impl Fn(BuiltIn) -> bool) {
        let standard = STANDARD.iter().filter(|(stages, ..)| stages.contains(&self.stage()));
        let standard =
            standard.filter_map(|&(_, id, name, scalar, count)| Some((id, name.into(), shape(scalar, count)?)));
        let mut all: Vec<(BuiltIn, String, Arc<Shape>)> = standard.collect();
        for variable in self.signature.variables.iter().filter(|variable| variable.used) {
            if let (Some(built_in), Ok(Val::Pointer(pointer))) = (variable.built_in, self.val(variable.id))
                && matches!(pointer.place, Place::Local { built_in: Some(_), .. })
                && all.iter().all(|(_, name, _)| *name != variable.name)
            {
                all.push((built_in, variable.name.clone(), pointer.shape));
            }
        }
        // The keys of other names are the indices of instructions, and these come after them all.
        for ((built_in, name, shape), key) in all.into_iter().zip(1 << 31..).filter(|((id, ..), _)| wanted(*id)) {
            if let Ok(words) = self.built_in(built_in, shape.size as usize / 4) {
                self.show_built_in(key, &name, shape, &words);
            }
        }
    }

    fn show_built_in(&self, key: u32, name: &str, shape: Arc<Shape>, words: &[Value]) {
        let symbol =
            Symbol { key, name: name.into(), kind: VariableKind::BuiltIn, shape, scope: None, anonymous: false };
        self.probe(Probe::Bind(symbol.into(), Holder::Words), words);
    }
}

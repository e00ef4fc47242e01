//! The built-ins that a case can give, by their names in GLSL, and what they are if it does not.

use std::collections::HashMap;
use std::sync::Arc;

use glam::DAffine3;
use spirv::BuiltIn::{self, *};
use spirv::ExecutionModel;
use spvray_module::{Scalar, Sequence, Shape};

use super::Interface;
use super::interface::{Need, sequence, vector};

/// A `t_max` that reaches everything, and that sums and products of which are still finite.
pub const FAR: f64 = 1e18;

pub const WORLD_RAY: [&str; 2] = ["gl_WorldRayOriginEXT", "gl_WorldRayDirectionEXT"];
pub const OBJECT_RAY: [&str; 2] = ["gl_ObjectRayOriginEXT", "gl_ObjectRayDirectionEXT"];
pub const TO_WORLD: &str = "gl_ObjectToWorldEXT";
pub const TO_OBJECT: &str = "gl_WorldToObjectEXT";
const FRONT_FACING: f64 = 254.0;

/// Adds the built-ins of a stage to an interface. Returns the offset and shape of each.
pub fn offer(interface: &mut Interface, model: ExecutionModel) -> HashMap<BuiltIn, (u32, Arc<Shape>)> {
    let (float, uint) = (|count| vector(Scalar::Float(32), count), |count| vector(Scalar::Uint(32), count));
    let (transform, identity) = (sequence(Sequence::Matrix, float(3), 4), DAffine3::IDENTITY.to_cols_array());
    let has_hit = matches!(model, ExecutionModel::ClosestHitKHR | ExecutionModel::AnyHitKHR);
    let t_max = [if has_hit { 1.0 } else { FAR }];
    let table: Vec<(BuiltIn, &str, Arc<Shape>, &[f64])> = match model {
        ExecutionModel::GLCompute => vec![
            (GlobalInvocationId, "gl_GlobalInvocationID", uint(3), &[]),
            (LocalInvocationId, "gl_LocalInvocationID", uint(3), &[]),
            (LocalInvocationIndex, "gl_LocalInvocationIndex", uint(1), &[]),
            (WorkgroupId, "gl_WorkGroupID", uint(3), &[]),
            (NumWorkgroups, "gl_NumWorkGroups", uint(3), &[1.0; 3]),
        ],
        ExecutionModel::Fragment => vec![
            (FragCoord, "gl_FragCoord", float(4), &[0.5, 0.5, 0.0, 1.0]),
            (FrontFacing, "gl_FrontFacing", vector(Scalar::Bool, 1), &[1.0]),
        ],
        _ => vec![
            (LaunchIdKHR, "gl_LaunchIDEXT", uint(3), &[]),
            (LaunchSizeKHR, "gl_LaunchSizeEXT", uint(3), &[1.0; 3]),
            (WorldRayOriginKHR, WORLD_RAY[0], float(3), &[]),
            (WorldRayDirectionKHR, WORLD_RAY[1], float(3), &[0.0, 0.0, -1.0]),
            (ObjectRayOriginKHR, OBJECT_RAY[0], float(3), &[]),
            (ObjectRayDirectionKHR, OBJECT_RAY[1], float(3), &[0.0, 0.0, -1.0]),
            (ObjectToWorldKHR, TO_WORLD, transform.clone(), &identity),
            (WorldToObjectKHR, TO_OBJECT, transform, &identity),
            (RayTminKHR, "gl_RayTminEXT", float(1), &[]),
            (RayTmaxKHR, "gl_RayTmaxEXT", float(1), &t_max),
            (IncomingRayFlagsKHR, "gl_IncomingRayFlagsEXT", uint(1), &[]),
            (CullMaskKHR, "gl_CullMaskEXT", uint(1), &[255.0]),
            (HitKindKHR, "gl_HitKindEXT", uint(1), &[FRONT_FACING]),
            (InstanceId, "gl_InstanceID", uint(1), &[]),
            (InstanceCustomIndexKHR, "gl_InstanceCustomIndexEXT", uint(1), &[]),
            (RayGeometryIndexKHR, "gl_GeometryIndexEXT", uint(1), &[]),
            (PrimitiveId, "gl_PrimitiveID", uint(1), &[]),
            (
                HitTriangleVertexPositionsKHR,
                "gl_HitTriangleVertexPositionsEXT",
                sequence(Sequence::Array, float(3), 3),
                &[],
            ),
        ],
    };
    let mut offered = HashMap::new();
    for (built_in, name, shape, default) in table {
        let offset = interface.add_given(name, &shape, Need::Default(default.into()));
        if built_in == RayTmaxKHR {
            interface.add_alias("gl_HitTEXT");
            offered.insert(HitTNV, (offset, shape.clone()));
        }
        offered.insert(built_in, (offset, shape));
    }
    offered
}

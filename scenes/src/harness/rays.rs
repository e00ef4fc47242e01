//! The shaders that trace a list of rays and write down what they hit.

use std::collections::BTreeMap;
use std::sync::Arc;

use spirv::{BuiltIn, ExecutionModel, Op, RayFlags, StorageClass};
use spvray_job::{Build, Geometry, Inputs, Instance, Job, Level, Shader, Structure};
use spvray_module::{Scalar, Shape};

use super::built_ins::FAR;
use super::editor::{Editor, Word};
use super::interface::{Need, is_data, not_data, vector};
use super::rows::Rows;
use super::{Harness, Interface, Slots};
use crate::{Error, Result};

const FLOAT: Scalar = Scalar::Float(32);
const UINT: Scalar = Scalar::Uint(32);

const RECORDED: [(&str, Scalar, BuiltIn); 6] = [
    ("t", FLOAT, BuiltIn::RayTmaxKHR),
    ("instance", UINT, BuiltIn::InstanceId),
    ("custom_index", UINT, BuiltIn::InstanceCustomIndexKHR),
    ("geometry", UINT, BuiltIn::RayGeometryIndexKHR),
    ("primitive", UINT, BuiltIn::PrimitiveId),
    ("kind", UINT, BuiltIn::HitKindKHR),
];

/// A payload that any-hit shaders take: as SPIR-V has it, and as their source does.
pub struct Payload {
    pub own: Arc<Shape>,
    pub host: Arc<Shape>,
}

pub struct Tracer {
    pub raygen: Harness,
    /// The closest-hit shaders that write the results.
    pub on_triangle: Shader,
    pub on_box: Shader,
}

pub fn tracer(slots: &Slots, payload: Option<Payload>) -> Result<Tracer> {
    let mut interface = Interface::default();
    // The operands of `OpTraceRayKHR`, in its order.
    let operands = [
        ("flags", UINT, 1, Need::Zero),
        ("cull_mask", UINT, 1, Need::Default(vec![255.0])),
        ("sbt_offset", UINT, 1, Need::Zero),
        ("sbt_stride", UINT, 1, Need::Zero),
        ("origin", FLOAT, 3, Need::Required),
        ("t_min", FLOAT, 1, Need::Zero),
        ("direction", FLOAT, 3, Need::Required),
        ("t_max", FLOAT, 1, Need::Default(vec![FAR])),
    ];
    let operands = operands.map(|(name, scalar, count, need)| {
        let shape = vector(scalar, count);
        (interface.add_given(name, &shape, need), shape)
    });
    interface.positional = ["origin", "direction", "t_min", "t_max"].map(String::from).into();
    let of_hit = RECORDED.map(|(name, scalar, _)| (name, scalar, 1));
    let of_hit = of_hit.into_iter().chain([("front_face", Scalar::Bool, 1), ("barycentrics", FLOAT, 2)]);
    interface.add_result("hit", &vector(Scalar::Bool, 1));
    for (name, scalar, count) in of_hit {
        interface.add_result(name, &vector(scalar, count));
    }
    let hit_size = interface.results_size();
    interface.hit = 0..hit_size;
    let payload = match payload {
        Some(Payload { host, .. }) if !is_data(&host) => return Err(Error::new(not_data("payload", &host))),
        Some(Payload { own, host }) => {
            Some((own, interface.add_given("payload", &host, Need::Zero), interface.add_result("payload", &host)))
        }
        None => None,
    };

    let mut e = Editor::for_ray_tracing();
    let (rows, main) = (Rows::declare(&mut e, ExecutionModel::RayGenerationKHR, slots, &interface), e.id());
    let uint = e.scalar(UINT);
    let ty = payload.as_ref().map_or(uint, |(shape, ..)| e.type_like(shape));
    let variable = e.global(StorageClass::RayPayloadKHR, ty, "payload");
    e.procedure(main, "main", |e| {
        let (row, zero) = (rows.row(e), e.uint(0));
        (0..hit_size).step_by(4).for_each(|offset| rows.store(e, row, uint, zero, offset));
        let given = payload.as_ref().map_or(zero, |&(_, offset, _)| rows.load(e, row, ty, offset));
        e.act(Op::Store, &[variable, given]);
        let [flags, mask, offset, stride, origin, t_min, direction, t_max] = operands.map(|(offset, shape)| {
            let ty = e.type_like(&shape);
            rows.load(e, row, ty, offset)
        });
        let others = e.uint(!RayFlags::SKIP_CLOSEST_HIT_SHADER_KHR.bits());
        let (scene, flags) = (scene(e, slots), e.on_uints(Op::BitwiseAnd, &[flags, others]));
        e.act(Op::TraceRayKHR, &[scene, flags, mask, offset, stride, zero, origin, t_min, direction, t_max, variable]);
        if let Some((.., offset)) = payload {
            let value = e.op(Op::Load, ty, &[variable]);
            rows.store(e, row, ty, value, offset);
        }
    });
    let carried = payload.map_or(vector(UINT, 1), |(shape, ..)| shape);
    let recorder = |triangles| recorder(slots, &interface, &carried, triangles);
    let (on_triangle, on_box) = (recorder(true)?, recorder(false)?);
    let shader = shader(e, "trace", ExecutionModel::RayGenerationKHR, main)?;
    Ok(Tracer { raygen: Harness { shader, interface }, on_triangle, on_box })
}

fn recorder(slots: &Slots, interface: &Interface, payload: &Shape, triangles: bool) -> Result<Shader> {
    let (mut e, model) = (Editor::for_ray_tracing(), ExecutionModel::ClosestHitKHR);
    let (rows, main) = (Rows::declare(&mut e, model, slots, interface), e.id());
    let payload = e.type_like(payload);
    e.global(StorageClass::IncomingRayPayloadKHR, payload, "payload");
    e.procedure(main, "main", |e| {
        let row = rows.row(e);
        let store = |e: &mut Editor, name, value| {
            let member = interface.result(name).expect("`tracer` adds it");
            let ty = e.type_like(&member.shape);
            rows.store(e, row, ty, value, member.offset);
        };
        let hit = e.truth(true);
        store(e, "hit", hit);
        let [.., kind] = RECORDED.map(|(name, scalar, built_in)| {
            let ty = e.scalar(scalar);
            let variable = e.built_in(built_in, ty);
            let value = e.op(Op::Load, ty, &[variable]);
            store(e, name, value);
            value
        });
        if triangles {
            let (vec2, front) = (e.type_like(&vector(FLOAT, 2)), e.uint(0xFE));
            let attributes = e.global(StorageClass::HitAttributeKHR, vec2, "barycentrics");
            let (barycentrics, front_face) = (e.op(Op::Load, vec2, &[attributes]), e.test(Op::IEqual, &[kind, front]));
            store(e, "barycentrics", barycentrics);
            store(e, "front_face", front_face);
        }
    });
    shader(e, "record the hit", model, main)
}

/// Only a real hit can run an any-hit shader. This sends each invocation's ray at [`add_target`]'s triangle.
pub fn shooter(slots: &Slots) -> Result<Shader> {
    let mut e = Editor::for_ray_tracing();
    let main = e.id();
    e.procedure(main, "main", |e| {
        let (uint, float, vec3) = (e.scalar(UINT), e.scalar(FLOAT), e.type_like(&vector(FLOAT, 3)));
        let [t_min, one, t_max] = [0.0, 1.0, 2.0].map(|it: f32| e.constant(Op::Constant, float, &[it.to_bits()]));
        let (origin, direction) = (e.zero(vec3), e.constant(Op::ConstantComposite, vec3, &[t_min, t_min, one]));
        let (zero, mask, scene) = (e.uint(0), e.uint(0xFF), scene(e, slots));
        let payload = e.global(StorageClass::RayPayloadKHR, uint, "payload");
        e.act(Op::Store, &[payload, zero]);
        e.act(Op::TraceRayKHR, &[scene, zero, mask, zero, zero, zero, origin, t_min, direction, t_max, payload]);
    });
    shader(e, "start the any-hit shader", ExecutionModel::RayGenerationKHR, main)
}

/// Adds a top level with one triangle for the shooter's ray. Gives the builds of both levels, the top's last.
pub fn add_target(job: &mut Job, name: &str) -> [Build; 2] {
    let triangle = Geometry::of_triangles(&[[-1.0, -1.0, 1.0], [2.0, -1.0, 1.0], [-1.0, 3.0, 1.0]], None);
    let triangle = Geometry { opaque: false, no_duplicate_any_hit: true, ..triangle };
    let [bottom, top] = [Level::Bottom, Level::Top].map(|level| job.structures.add(Structure::new(name.into(), level)));
    [
        Build::new(bottom, Inputs::Geometries(vec![triangle])),
        Build::new(top, Inputs::Instances(vec![Instance::of(Some(bottom))])),
    ]
}

fn scene(e: &mut Editor, slots: &Slots) -> Word {
    let ty = e.ty(Op::TypeAccelerationStructureKHR, &[]);
    let variable = e.resource(StorageClass::UniformConstant, ty, "scene", slots.scene);
    e.op(Op::Load, ty, &[variable])
}

fn shader(e: Editor, name: &str, model: ExecutionModel, main: Word) -> Result<Shader> {
    let module = Arc::new(e.finish(&format!("<{name}>"), model, main)?);
    Ok(Shader { name: name.into(), entry: module.entry_points()[0].clone(), module, specialization: BTreeMap::new() })
}

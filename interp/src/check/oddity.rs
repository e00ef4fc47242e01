//! Finds what is legal, and hardly ever meant.

use std::collections::BTreeSet;

use glam::Vec3;
use spvray_accel::{Hit, Ray, Tlas, instance_flags, ray_flags};
use spvray_job::{Build, Descriptor, Handle, Inputs, Job, Shader};

use super::fault::Oddity;
use super::{Key, Sighting};
use crate::bind::launch::Launch;
use crate::bind::table::Terms;
use crate::code::descriptor;
use crate::code::ir::{Effect, TraceOperands};

/// A hit may lie outside its box by this share of the box's diagonal. Marchers stop short, and boxes are often tight.
const SLACK: f32 = 0.01;
/// With fewer rays, a job is likely a test of a miss.
pub const MANY_RAYS: u64 = 16;

pub fn overlapping_vertices(job: &Job, build: &Build) -> Option<Sighting> {
    let Inputs::Geometries(all) = &*build.inputs else { return None };
    all.iter().enumerate().filter(|(_, it)| it.primitive_count > 0).find_map(|(geometry, it)| {
        let (stride, format) = it.triangles().map(|it| (it.stride, it.format))?;
        // A fourth channel is not read, and may well be the next vertex's first.
        let size = format.texel_size().min(3 * format.vertex_alignment());
        let oddity = Oddity::OverlappingVertices { mesh: build.target, geometry, stride, format };
        ((stride as usize) < size).then(|| Sighting::of_oddity(job, &oddity, Key::Build(build.target, None, 0)))
    })
}

/// The any-hit shaders that the launch's rays can reach through opaque geometry, and through no other.
pub fn unused_any_hits(launch: &Launch) -> Vec<Sighting> {
    let unused = any_hits_of_opaque(launch).unwrap_or_default().into_iter();
    unused.map(|it| Sighting::of_oddity(&launch.prepared.job, &Oddity::UnusedAnyHit(it), Key::Shader(it))).collect()
}

/// `None` if that is known only when the rays are.
fn any_hits_of_opaque(launch: &Launch) -> Option<BTreeSet<Handle<Shader>>> {
    let mut unused = BTreeSet::from_iter(launch.groups.iter().filter_map(|group| group.shaders.any_hit()));
    let (traces, mut reached) = (constant_traces(launch).filter(|_| !unused.is_empty())?, BTreeSet::new());
    let top_levels = launch.slots[descriptor::SCENES].iter().filter_map(Descriptor::top_level);
    for instance in top_levels.filter_map(|it| launch.memory.scenes.top_level(it)).flat_map(Tlas::instances) {
        for (own, geometry) in instance.blas.iter().flat_map(|blas| blas.geometries()).zip(0..) {
            let is_opaque = match instance.flags & (instance_flags::FORCE_OPAQUE | instance_flags::FORCE_NO_OPAQUE) {
                0 => own.opaque && own.micromap.is_none(),
                forced => forced == instance_flags::FORCE_OPAQUE,
            };
            for &[flags, offset, stride] in &traces {
                let terms = Terms {
                    instance_offset: instance.sbt_offset,
                    geometry,
                    stride: stride & 0xF,
                    offset: offset & 0xF,
                };
                let Some(shader) = launch.any_hit_of(terms.index()) else { continue };
                if flags & ray_flags::OPAQUE != 0 || is_opaque && flags & ray_flags::NO_OPAQUE == 0 {
                    reached.insert(shader);
                } else if unused.remove(&shader) && unused.is_empty() {
                    return None;
                }
            }
        }
    }
    Some(&unused & &reached)
}

/// The flags, table offset and table stride of every trace, if all are constants.
fn constant_traces(launch: &Launch) -> Option<BTreeSet<[u32; 3]>> {
    let programs = launch.pipeline.shaders().into_iter().map(|shader| launch.prepared.program(shader));
    let actions = programs.flat_map(|program| program.actions().map(move |action| (program, action)));
    let traces =
        actions.filter(|(_, action)| matches!(action.effect, Effect::Trace { .. })).map(|(program, action)| {
            let TraceOperands { flags, sbt_offset, sbt_stride, .. } = TraceOperands::of(&action.args);
            Some([program.constant(flags)?, program.constant(sbt_offset)?, program.constant(sbt_stride)?])
        });
    traces.collect()
}

/// `hit` is the box in which a hit is found at `t`.
pub fn outside_box(scene: Option<&Tlas>, ray: &Ray, hit: &Hit, t: f32) -> Option<Oddity> {
    let (scene, instance) = (scene?, scene?.instance(hit.instance));
    let corners = *instance.blas.as_ref()?.geometries()[hit.geometry as usize].boxes().get(hit.primitive as usize)?;
    let ([min, max], (origin, direction)) = (corners.map(Vec3::from), scene.object_ray(hit.instance, ray));
    let point = Vec3::from(origin) + t * Vec3::from(direction);
    // A quadratic's root loses half its digits, measured from the ray's origin.
    let slack = SLACK * min.distance(max) + f32::EPSILON.sqrt() * point.distance(origin.into());
    ((min - point).max(point - max).max_element() > slack)
        .then(|| Oddity::HitOutsideBox { point: point.into(), corners })
}

//! What built-ins and the getters of ray queries tell about launches, rays and hits.

use spirv::ExecutionModel;
use spvray_accel::{Hit, Ray, Tlas};

use super::frame::Frame;
use super::ray_state::Rays;
use super::{Call, Wave};
use crate::check::fault::RayFault;
use crate::code::ir::{Input, Property};
use crate::code::lanes::{Mask, Reg, Register};
use crate::code::ops::TRUE;
use crate::code::program::Action;

/// Writes one property for each lane of `mask`. `source` gives a lane's ray, its hit, and the scene if it has one.
#[inline(always)]
pub fn write_property<'s>(
    frame: &mut Frame,
    results: &[Reg],
    property: Property,
    mask: Mask,
    source: impl Fn(usize) -> (&'s Ray, &'s Hit, Option<&'s Tlas>),
) {
    macro_rules! each {
        (|$ray:pat_param, $hit:pat_param, $scene:pat_param| $words:expr) => {
            for lane in mask {
                let ($ray, $hit, $scene) = source(lane);
                frame.put(results, lane, &$words);
            }
        };
    }
    let flag = |set| if set { TRUE } else { 0 };
    let columns = |rows: &[[f32; 4]; 3]| std::array::from_fn::<_, 12, _>(|index| rows[index % 3][index / 3].to_bits());
    match property {
        Property::RayTMin => each!(|ray, _, _| [ray.t_min.to_bits()]),
        Property::RayFlags => each!(|ray, _, _| [ray.flags]),
        Property::CullMask => each!(|ray, _, _| [ray.cull_mask & 0xFF]),
        Property::Time => each!(|ray, _, _| [ray.time.to_bits()]),
        Property::WorldRayOrigin => each!(|ray, _, _| ray.origin.map(f32::to_bits)),
        Property::WorldRayDirection => each!(|ray, _, _| ray.direction.map(f32::to_bits)),
        Property::Type => each!(|_, hit, _| [u32::from(!hit.triangle)]),
        Property::T => each!(|_, hit, _| [hit.t.to_bits()]),
        Property::Barycentrics => each!(|_, hit, _| hit.barycentrics.map(f32::to_bits)),
        Property::FrontFace => each!(|_, hit, _| [flag(hit.front_face)]),
        Property::AabbOpaque => each!(|_, hit, _| [flag(hit.opaque)]),
        Property::InstanceId => each!(|_, hit, _| [hit.instance]),
        Property::GeometryIndex => each!(|_, hit, _| [hit.geometry]),
        Property::PrimitiveIndex => each!(|_, hit, _| [hit.primitive]),
        Property::InstanceCustomIndex => {
            each!(|_, hit, scene| [scene.map_or(0, |scene| scene.instance(hit.instance).custom_index)])
        }
        Property::InstanceSbtOffset => {
            each!(|_, hit, scene| [scene.map_or(0, |scene| scene.instance(hit.instance).sbt_offset)])
        }
        Property::ObjectRayOrigin => each!(
            |ray, hit, scene| scene.map_or([0; 3], |scene| scene.object_ray(hit.instance, ray).0.map(f32::to_bits))
        ),
        Property::ObjectRayDirection => each!(
            |ray, hit, scene| scene.map_or([0; 3], |scene| scene.object_ray(hit.instance, ray).1.map(f32::to_bits))
        ),
        Property::ObjectToWorld => {
            each!(|ray, hit, scene| scene
                .map_or([0; 12], |scene| columns(&scene.instance(hit.instance).transform_for(ray))))
        }
        Property::WorldToObject => {
            each!(|ray, hit, scene| scene.map_or([0; 12], |scene| columns(&scene.world_to_object(hit.instance, ray))))
        }
        Property::TriangleVertexPositions => each!(|ray, hit, scene| {
            let vertices = scene.and_then(|scene| scene.vertices(hit, ray)).unwrap_or_default();
            std::array::from_fn::<_, 9, _>(|index| vertices[index / 3][index % 3].to_bits())
        }),
    }
}

impl<'a> Wave<'a> {
    pub(super) fn built_in(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        input: Input,
        mask: Mask,
        call: &Call<'_, 'a>,
    ) {
        let results = &action.results;
        let traversal = || call.traversal.as_deref().expect("only a trace starts the stages that have rays");
        let searching =
            matches!(frame.program.signature.stage, ExecutionModel::IntersectionKHR | ExecutionModel::MissKHR);
        match input {
            Input::LaunchId => results.iter().zip(&self.invocations.ids).for_each(|(&reg, ids)| frame[reg] = *ids),
            Input::LaunchSize => {
                results.iter().zip(self.launch.grid.size).for_each(|(&reg, side)| frame[reg] = Register::splat(side))
            }
            Input::SubgroupLane => {
                frame[results[0]] = Register(std::array::from_fn(|lane| (lane % self.subgroup_size()) as u32))
            }
            Input::IncomingRayFlags => frame[results[0]] = traversal().flags,
            Input::HitKind => mask.for_each(|lane| frame[results[0]][lane] = traversal().hit_kind(lane)),
            Input::RayTMax | Input::HitT if searching => {
                let cursors = &traversal().rays.cursors;
                mask.for_each(|lane| frame[results[0]][lane] = cursors[lane].t_max().to_bits());
            }
            Input::RayTMax | Input::HitT => self.ray_property(frame, action, Property::T, mask, &traversal().rays),
            Input::Ray(property) => self.ray_property(frame, action, property, mask, &traversal().rays),
        }
    }

    fn ray_property(&mut self, frame: &mut Frame, action: &Action, property: Property, mask: Mask, rays: &Rays) {
        write_property(frame, &action.results, property, mask, |lane| {
            (rays.cursors[lane].ray(), &rays.hits[lane], rays.scenes[lane])
        });
        if property == Property::TriangleVertexPositions {
            // Built-ins are not watched, so this must not mute.
            let boxes = mask.such_that(|lane| !rays.hits[lane].triangle);
            self.remark(frame.spot(action.site), boxes, |_| RayFault::PositionsOfBox);
            let scenes = &self.launch.memory.scenes;
            let hidden = (mask - boxes).such_that(|lane| scenes.hides_vertices(rays.scenes[lane], &rays.hits[lane]));
            self.remark(frame.spot(action.site), hidden, |_| RayFault::NoDataAccess { query: false });
        }
    }

    /// The clock counts an invocation's own readings and rays, so it tells the same on every run.
    pub(super) fn read_clock(&mut self, frame: &mut Frame, action: &Action, mask: Mask) {
        self.clock.increment(self.level, mask);
        (frame[action.results[0]], frame[action.results[1]]) = (self.clock, Register::ZERO);
    }
}

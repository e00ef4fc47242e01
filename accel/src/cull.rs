//! Ray Intersection Culling: which candidates the ray's and the instance's flags drop.

use crate::leaf::PrimitiveId;
use crate::triangle::Intersection;
use crate::{Hit, Instance, MicroState, MicroTriangle, Ray, instance_flags, ray_flags};

/// Why a ray does not see a primitive that lies on its line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Culled {
    /// The instance's mask and the ray's cull mask share no bit.
    Mask,
    /// The ray skips triangles, or boxes.
    Skipped,
    /// The ray culls this face.
    Facing,
    /// Its micromap has a hole there.
    Transparent,
    /// The ray culls primitives of this opacity.
    Opacity,
    BeforeTMin,
    BeyondTMax,
}

/// A ray inside one instance.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub ray: &'a Ray,
    pub instance: &'a Instance,
    pub instance_index: u32,
}

impl Rules<'_> {
    #[inline(always)]
    pub fn masked(self) -> bool {
        u32::from(self.instance.mask) & self.ray.cull_mask == 0
    }

    #[inline(always)]
    pub fn skips(self, triangle: bool) -> bool {
        self.ray.has(if triangle { ray_flags::SKIP_TRIANGLES } else { ray_flags::SKIP_AABBS })
    }

    #[inline(always)]
    pub fn culls_face(self, hit: &Hit) -> bool {
        let flag = if hit.front_face { ray_flags::CULL_FRONT_FACING } else { ray_flags::CULL_BACK_FACING };
        self.ray.has(flag) && hit.triangle && !self.instance.has(instance_flags::TRIANGLE_FACING_CULL_DISABLE)
    }

    #[inline(always)]
    pub fn culls_opacity(self, hit: &Hit) -> bool {
        self.ray.has(if hit.opaque { ray_flags::CULL_OPAQUE } else { ray_flags::CULL_NO_OPAQUE })
    }

    #[inline(always)]
    pub fn box_hit(self, id: PrimitiveId, t: f32) -> Hit {
        Hit {
            instance: self.instance_index,
            geometry: id.geometry(),
            primitive: id.primitive(),
            t,
            opaque: self.opaque(id.opaque()),
            ..Hit::default()
        }
    }

    #[inline(always)]
    pub fn triangle_hit(self, id: PrimitiveId, at: Intersection) -> Hit {
        let hit = Hit {
            barycentrics: at.barycentrics,
            triangle: true,
            front_face: at.front_face != self.instance.has(instance_flags::TRIANGLE_FLIP_FACING),
            ..self.box_hit(id, at.t)
        };
        if id.has_micromap() { self.through_micromap(hit) } else { hit }
    }

    /// A micromap takes the place of the geometry's flag. No flag fills its holes.
    #[inline(never)]
    fn through_micromap(self, hit: Hit) -> Hit {
        let Some(MicroTriangle { mut state, .. }) = self.instance.micro_triangle(&hit) else { return hit };
        if self.ray.has(ray_flags::FORCE_MICROMAP_2_STATE) || self.instance.has(instance_flags::FORCE_MICROMAP_2_STATE)
        {
            state = state.settled();
        }
        Hit { opaque: self.opaque(state == MicroState::Opaque), transparent: state == MicroState::Transparent, ..hit }
    }

    /// The ray overrides the instance, which overrides what the primitive is by itself.
    #[inline(always)]
    fn opaque(self, by_itself: bool) -> bool {
        if self.ray.has(ray_flags::OPAQUE | ray_flags::NO_OPAQUE) {
            self.ray.has(ray_flags::OPAQUE)
        } else if self.instance.has(instance_flags::FORCE_OPAQUE | instance_flags::FORCE_NO_OPAQUE) {
            self.instance.has(instance_flags::FORCE_OPAQUE)
        } else {
            by_itself
        }
    }
}

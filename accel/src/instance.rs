//! A bottom level, as a top level places it.

use std::sync::Arc;

use crate::motion::Transform;
use crate::{Blas, Hit, MicroTriangle, Motion, Ray};

/// The bits of [`Instance::flags`], with the values of `VkGeometryInstanceFlagBitsKHR`.
pub mod instance_flags {
    pub const TRIANGLE_FACING_CULL_DISABLE: u8 = 1;
    pub const TRIANGLE_FLIP_FACING: u8 = 2;
    pub const FORCE_OPAQUE: u8 = 4;
    pub const FORCE_NO_OPAQUE: u8 = 8;
    pub const FORCE_MICROMAP_2_STATE: u8 = 0x10;
    pub const DISABLE_MICROMAPS: u8 = 0x20;
}

#[derive(Clone, Debug)]
pub struct Instance {
    /// Without one the instance is inactive: it keeps its index, and is never hit.
    pub blas: Option<Arc<Blas>>,
    /// Object to world, by rows. If it has no finite inverse the instance is never hit.
    pub transform: Transform,
    /// It takes the place of the transform.
    pub motion: Option<Box<Motion>>,
    pub custom_index: u32,
    pub mask: u8,
    pub sbt_offset: u32,
    /// See [`instance_flags`].
    pub flags: u8,
}

impl Instance {
    /// An instance that is not moved, and that every cull mask but zero sees.
    pub fn new(blas: Arc<Blas>) -> Self {
        let transform = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];
        Self { blas: Some(blas), transform, motion: None, custom_index: 0, mask: 0xFF, sbt_offset: 0, flags: 0 }
    }

    pub fn transform_for(&self, ray: &Ray) -> Transform {
        self.motion.as_ref().map_or(self.transform, |motion| motion.at(ray.moment()))
    }

    /// Where a hit of this instance lies in its geometry's micromap, unless there is none or it is disabled.
    pub fn micro_triangle(&self, hit: &Hit) -> Option<MicroTriangle> {
        let blas = self.blas.as_ref().filter(|_| !self.has(instance_flags::DISABLE_MICROMAPS))?;
        let micromap = blas.geometries().get(hit.geometry as usize)?.micromap.as_ref()?;
        Some(micromap.look_up(hit.primitive, hit.barycentrics))
    }

    #[inline(always)]
    pub(crate) fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }
}

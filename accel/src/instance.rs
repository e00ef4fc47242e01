//! A bottom level, as a top level places it.

use std::sync::Arc;

use crate::Blas;

/// The bits of [`Instance::flags`], with the values of `VkGeometryInstanceFlagBitsKHR`.
pub mod instance_flags {
    pub const TRIANGLE_FACING_CULL_DISABLE: u8 = 1;
    pub const TRIANGLE_FLIP_FACING: u8 = 2;
    pub const FORCE_OPAQUE: u8 = 4;
    pub const FORCE_NO_OPAQUE: u8 = 8;
}

#[derive(Clone, Debug)]
pub struct Instance {
    /// Without one the instance is inactive: it keeps its index, and is never hit.
    pub blas: Option<Arc<Blas>>,
    /// Object to world, by rows. If it has no finite inverse the instance is never hit.
    pub transform: [[f32; 4]; 3],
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
        Self { blas: Some(blas), transform, custom_index: 0, mask: 0xFF, sbt_offset: 0, flags: 0 }
    }

    #[inline(always)]
    pub(crate) fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }
}

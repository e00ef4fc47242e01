//! What goes into a traversal, and what comes out.

/// The bits of [`Ray::flags`], with the values of SPV_KHR_ray_tracing.
pub mod ray_flags {
    pub const OPAQUE: u32 = 1;
    pub const NO_OPAQUE: u32 = 2;
    pub const TERMINATE_ON_FIRST_HIT: u32 = 4;
    pub const SKIP_CLOSEST_HIT: u32 = 8;
    pub const CULL_BACK_FACING: u32 = 16;
    pub const CULL_FRONT_FACING: u32 = 32;
    pub const CULL_OPAQUE: u32 = 64;
    pub const CULL_NO_OPAQUE: u32 = 128;
    pub const SKIP_TRIANGLES: u32 = 256;
    pub const SKIP_AABBS: u32 = 512;
    pub const FORCE_MICROMAP_2_STATE: u32 = 1024;

    /// In the order of their bits, as GLSL names them between `gl_RayFlags` and `EXT`.
    pub const NAMES: [&str; 11] = [
        "Opaque",
        "NoOpaque",
        "TerminateOnFirstHit",
        "SkipClosestHitShader",
        "CullBackFacingTriangles",
        "CullFrontFacingTriangles",
        "CullOpaque",
        "CullNoOpaque",
        "SkipTriangles",
        "SkipAABB",
        "ForceOpacityMicromap2State",
    ];
}

/// A ray in world space.
///
/// Vulkan leaves some rays undefined, and it is for the caller to report them. Here a ray hits nothing if it holds a
/// NaN, or its origin or direction is infinite, or its direction is zero; and nothing is found behind the origin,
/// even when `t_min` is negative.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ray {
    pub origin: [f32; 3],
    /// Need not be normalised: `t` counts multiples of it.
    pub direction: [f32; 3],
    pub t_min: f32,
    pub t_max: f32,
    /// See [`ray_flags`].
    pub flags: u32,
    /// Only the low eight bits count.
    pub cull_mask: u32,
    /// When it meets what moves, from 0 to 1.
    pub time: f32,
}

impl Ray {
    /// The nearest legal time.
    pub fn moment(&self) -> f32 {
        if self.time > 0.0 { self.time.min(1.0) } else { 0.0 }
    }

    #[inline(always)]
    pub(crate) fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }
}

/// A candidate or committed intersection.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hit {
    pub instance: u32,
    pub geometry: u32,
    pub primitive: u32,
    /// For a box candidate, where the ray's interval enters the box, or a little before.
    pub t: f32,
    /// The weights of a triangle's second and third vertex.
    pub barycentrics: [f32; 2],
    /// Whether the primitive is a triangle rather than a box.
    pub triangle: bool,
    /// After the instance's flip. False for a box.
    pub front_face: bool,
    /// After the instance's and the ray's overrides.
    pub opaque: bool,
    /// Whether its micromap has a hole there. It is no candidate then.
    pub transparent: bool,
}

impl Hit {
    /// Of two hits at the same `t`, the one of lower rank is the closer.
    #[inline(always)]
    pub(crate) fn rank(&self) -> (u32, u32, u32) {
        (self.instance, self.geometry, self.primitive)
    }
}

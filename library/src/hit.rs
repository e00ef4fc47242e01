//! What a ray hit.

/// The closest hit of a ray.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The distance, in lengths of the ray's direction.
    pub t: f32,
    /// The instance's position in the top level.
    pub instance: u32,
    /// The instance's custom index.
    pub custom_index: u32,
    /// The geometry's position in the mesh.
    pub geometry: u32,
    /// The triangle's or box's position in the geometry.
    pub primitive: u32,
    /// Whether the front of a triangle was hit. It is false for a box.
    pub front_face: bool,
    /// The weights of a triangle's second and third vertex. They are zero for a box.
    pub barycentrics: [f32; 2],
}

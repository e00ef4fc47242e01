//! Top-level acceleration structures.

use glam::{DMat3, DVec3, Vec3, Vec3A};

use crate::bounds::Bounds;
use crate::build::{self, Item};
use crate::cull::Rules;
use crate::node::{Link, MAX_PRIMITIVES, Node, SlabRay, tag};
use crate::{Hit, Instance, Ray};

/// Instances, with a tree over their bounds in world space. Methods that take an index panic if there is no such
/// instance.
pub struct Tlas {
    instances: Vec<Instance>,
    placements: Vec<Placement>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) root: Link,
    /// The most nodes on a path down through both levels.
    pub(crate) depth: usize,
    /// The largest [`Placement::drift`].
    drift: f32,
}

impl Tlas {
    /// # Panics
    /// If there are more than [`MAX_PRIMITIVES`] instances.
    pub fn build(instances: Vec<Instance>) -> Self {
        assert!(instances.len() <= MAX_PRIMITIVES, "a top level is limited to 2^28 instances");
        let (mut placements, mut items) = (Vec::with_capacity(instances.len()), Vec::new());
        let (mut drift, mut bottom_depth) = (0.0_f32, 0);
        for (index, instance) in instances.iter().enumerate() {
            let placement = Placement::new(&instance.transform);
            if let (Some(placement), Some(blas)) = (&placement, &instance.blas)
                && !blas.hull.is_empty()
            {
                let parts = blas.hull.iter().map(|&part| placement.world_bounds(&instance.transform, part));
                items.push(Item { bounds: parts.fold(Bounds::EMPTY, Bounds::union), id: index });
                (drift, bottom_depth) = (drift.max(placement.drift), bottom_depth.max(blas.depth));
            }
            placements.push(placement.unwrap_or_default());
        }
        let mut nodes = Vec::new();
        let tree =
            build::tree(&mut items, 1, &mut nodes, tag::TOP_NODE, |_, leaf| Link::new(tag::INSTANCE, leaf[0].id));
        Self { instances, placements, nodes, root: tree.root, depth: tree.depth + bottom_depth, drift }
    }

    pub fn instances(&self) -> &[Instance] {
        &self.instances
    }

    #[inline(always)]
    pub fn instance(&self, index: u32) -> &Instance {
        &self.instances[index as usize]
    }

    /// The inverse of an instance's transform, by rows; all zero if it has none.
    #[inline]
    pub fn world_to_object(&self, index: u32) -> &[[f32; 4]; 3] {
        &self.placements[index as usize].world_to_object
    }

    /// The ray's origin and direction in an instance's space: the very bits that traversal uses.
    #[inline]
    pub fn object_ray(&self, index: u32, ray: &Ray) -> ([f32; 3], [f32; 3]) {
        let (origin, direction) = self.object_line(index, ray);
        (origin.to_array(), direction.to_array())
    }

    /// The vertices of the triangle that was hit, in object space and in the application's order.
    pub fn vertices(&self, hit: &Hit) -> Option<[[f32; 3]; 3]> {
        let blas = self.instances.get(hit.instance as usize)?.blas.as_ref()?;
        blas.geometries().get(hit.geometry as usize)?.triangles().get(hit.primitive as usize).copied()
    }

    #[inline(always)]
    pub(crate) fn object_line(&self, index: u32, ray: &Ray) -> (Vec3A, Vec3A) {
        let Placement { inverse: [x, y, z], translation, .. } = self.placements[index as usize];
        let transform = |v: Vec3A| x * v.x + y * v.y + z * v.z;
        // Subtracting first keeps the precision of an instance that is far from the world's origin.
        (transform(Vec3A::from(ray.origin) - translation), transform(Vec3A::from(ray.direction)))
    }

    /// The ray for the top level's box tests. Its padding is the ray's share of [`Placement::drift`].
    #[inline(always)]
    pub(crate) fn slab_ray(&self, origin: Vec3A, direction: Vec3A) -> SlabRay {
        SlabRay::new(origin, direction, self.drift * origin.abs().max_element())
    }

    #[inline(always)]
    pub(crate) fn rules<'a>(&'a self, instance_index: u32, ray: &'a Ray) -> Rules<'a> {
        Rules { ray, instance: self.instance(instance_index), instance_index }
    }
}

impl std::fmt::Debug for Tlas {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Tlas").field("instances", &self.instances.len()).finish_non_exhaustive()
    }
}

/// What is derived from an instance's transform.
#[derive(Default)]
struct Placement {
    /// The columns of the inverse of the linear part.
    inverse: [Vec3A; 3],
    translation: Vec3A,
    world_to_object: [[f32; 4]; 3],
    /// The ray in object space is rounded, so it strays from the ray in world space. At a point p it does so by at most
    /// `drift * (|origin| + |translation| + |p|)`, in the maximum norm. Top-level box tests allow for that, or they
    /// could hide a hit that ties with the committed one.
    drift: f32,
}

impl Placement {
    /// One nearly singular transform must not blur every box in the scene. Beyond this, at a condition number of
    /// about 1400, an instance may lose hits that lie within rounding of its bounds.
    const MAX_DRIFT: f64 = 1e-3;

    fn new(transform: &[[f32; 4]; 3]) -> Option<Self> {
        let (linear, translation) = split(transform);
        if linear.determinant() == 0.0 || !linear.is_finite() {
            return None;
        }
        let inverse = linear.inverse();
        let offset = -(inverse * translation);
        // Adding zero turns -0 into +0.
        let world_to_object = [0, 1, 2].map(|row| (inverse.row(row).extend(offset[row]) + 0.0).as_vec4().to_array());
        // Origin and direction are each rounded five times, magnified by the condition number, and the origin counts
        // twice, because the distance travelled is at most |origin| + |p|: 5 EPSILON, and one for the padding itself.
        let condition = (linear.abs() * (inverse.abs() * DVec3::ONE)).max_element();
        world_to_object.as_flattened().iter().all(|entry| entry.is_finite()).then(|| Self {
            inverse: [0, 1, 2].map(|column| (inverse.col(column) + 0.0).as_vec3().into()),
            translation: translation.as_vec3().into(),
            world_to_object,
            drift: (6.0 * f64::from(f32::EPSILON) * condition).min(Self::MAX_DRIFT) as f32,
        })
    }

    fn world_bounds(&self, transform: &[[f32; 4]; 3], bounds: Bounds) -> Bounds {
        if !(bounds.min.is_finite() && bounds.max.is_finite()) {
            return Bounds { min: Vec3::NEG_INFINITY, max: Vec3::INFINITY };
        }
        let (linear, translation) = split(transform);
        let [min, max] = bounds.finite();
        let (centre, radius) = (linear * (min + max) / 2.0 + translation, linear.abs() * (max - min) / 2.0);
        let padding = f64::from(self.drift) * (translation.abs() + centre.abs() + radius).max_element() * 2.0;
        Bounds { min: (centre - radius - padding).as_vec3(), max: (centre + radius + padding).as_vec3() }
    }
}

/// A transform's linear part and its translation.
fn split(transform: &[[f32; 4]; 3]) -> (DMat3, DVec3) {
    let column = |column: usize| Vec3::from(transform.map(|row| row[column])).as_dvec3();
    (DMat3::from_cols(column(0), column(1), column(2)), column(3))
}

//! Top-level acceleration structures.

use glam::Vec3A;

use crate::bounds::Bounds;
use crate::build::{self, Item};
use crate::cull::Rules;
use crate::motion::Transform;
use crate::node::{Link, MAX_PRIMITIVES, Node, SlabRay, tag};
use crate::placement::{Placement, swept_bounds, world_bounds};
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
    has_micromaps: bool,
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
            let own_drift =
                if instance.motion.is_some() { Some(Placement::MAX_DRIFT) } else { placement.map(|it| it.drift) };
            if let (Some(own_drift), Some(blas)) = (own_drift, &instance.blas) {
                let parts = blas.hull.iter().filter_map(|&part| match &instance.motion {
                    Some(motion) => swept_bounds(motion, part),
                    None => Some(world_bounds(&instance.transform, own_drift, part)),
                });
                if let Some(bounds) = parts.reduce(Bounds::union) {
                    items.push(Item { bounds, id: index });
                    (drift, bottom_depth) = (drift.max(own_drift), bottom_depth.max(blas.depth));
                }
            }
            placements.push(placement.unwrap_or_default());
        }
        let mut nodes = Vec::new();
        let tree =
            build::tree(&mut items, 1, &mut nodes, tag::TOP_NODE, |_, leaf| Link::new(tag::INSTANCE, leaf[0].id));
        let has_micromaps = instances.iter().filter_map(|it| it.blas.as_ref()).any(|blas| blas.has_micromaps);
        Self { instances, placements, nodes, root: tree.root, depth: tree.depth + bottom_depth, drift, has_micromaps }
    }

    pub fn has_micromaps(&self) -> bool {
        self.has_micromaps
    }

    pub fn instances(&self) -> &[Instance] {
        &self.instances
    }

    #[inline(always)]
    pub fn instance(&self, index: u32) -> &Instance {
        &self.instances[index as usize]
    }

    /// The inverse of an instance's transform at a ray's time, by rows; all zero if it has none.
    #[inline]
    pub fn world_to_object(&self, index: u32, ray: &Ray) -> Transform {
        self.with_placement(index, ray, |placement| placement.world_to_object)
    }

    #[inline(always)]
    fn with_placement<T>(&self, index: u32, ray: &Ray, read: impl Fn(&Placement) -> T) -> T {
        #[inline(never)]
        fn moved(instance: &Instance, ray: &Ray) -> Placement {
            Placement::new(&instance.transform_for(ray)).unwrap_or_default()
        }
        match self.instance(index) {
            Instance { motion: None, .. } => read(&self.placements[index as usize]),
            instance => read(&moved(instance, ray)),
        }
    }

    /// The ray's origin and direction in an instance's space: the very bits that traversal uses.
    #[inline]
    pub fn object_ray(&self, index: u32, ray: &Ray) -> ([f32; 3], [f32; 3]) {
        let (origin, direction) = self.object_line(index, ray);
        (origin.to_array(), direction.to_array())
    }

    /// The vertices of the triangle that was hit, at a ray's time, in object space and in the application's order.
    pub fn vertices(&self, hit: &Hit, ray: &Ray) -> Option<[[f32; 3]; 3]> {
        let blas = self.instances.get(hit.instance as usize)?.blas.as_ref()?;
        blas.geometries().get(hit.geometry as usize)?.triangle_at(hit.primitive as usize, ray.moment())
    }

    #[inline(always)]
    pub(crate) fn object_line(&self, index: u32, ray: &Ray) -> (Vec3A, Vec3A) {
        self.with_placement(index, ray, |placement| placement.object_line(ray.origin.into(), ray.direction.into()))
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

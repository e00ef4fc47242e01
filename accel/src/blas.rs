//! Bottom-level acceleration structures.

use glam::Vec3;

use crate::bounds::Bounds;
use crate::build::{self, Item};
use crate::lanes::bits;
use crate::leaf::{Leaf, PrimitiveId};
use crate::micromap::Micromap;
use crate::motion::points_between;
use crate::node::{Link, MAX_PRIMITIVES, Node, WIDTH, tag};
use crate::triangle::is_hittable;

/// Primitives in object space, with the geometry's transform already applied.
///
/// Some keep their index but are never hit: those that hold a NaN (Vulkan's inactive ones among them), triangles that
/// are infinite or have no area, and boxes whose minimum exceeds their maximum.
#[derive(Clone, Debug, PartialEq)]
pub enum Primitives {
    Triangles(Vec<[[f32; 3]; 3]>),
    /// The minimum corner, then the maximum.
    Boxes(Vec<[[f32; 3]; 2]>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    pub primitives: Primitives,
    pub opaque: bool,
    /// If its triangles move, each of them at time 1. Otherwise empty.
    pub ends: Vec<[[f32; 3]; 3]>,
    /// It has a mapping for each triangle.
    pub micromap: Option<Micromap>,
}

impl Geometry {
    /// One that stands still, and has no micromap.
    pub fn new(primitives: Primitives, opaque: bool) -> Self {
        Self { primitives, opaque, ends: Vec::new(), micromap: None }
    }

    pub fn triangle_at(&self, index: usize, time: f32) -> Option<[[f32; 3]; 3]> {
        let start = self.triangles().get(index)?;
        Some(self.ends.get(index).map_or(*start, |end| points_between(start, end, time)))
    }

    /// Over all times. `None` if no ray can hit it.
    fn triangle_bounds(&self, index: usize) -> Option<Bounds> {
        let start = self.triangles()[index];
        let Some(&end) = self.ends.get(index) else { return is_hittable(start).then(|| Bounds::of_triangle(start)) };
        let is_finite = [start, end].as_flattened().as_flattened().iter().all(|it| it.is_finite());
        is_finite.then(|| Bounds::of_triangle(start).union(Bounds::of_triangle(end)))
    }

    fn box_bounds(&self, index: usize) -> Option<Bounds> {
        let [min, max] = self.boxes()[index].map(Vec3::from);
        min.cmple(max).all().then_some(Bounds { min, max })
    }

    /// Empty for a geometry of boxes.
    pub fn triangles(&self) -> &[[[f32; 3]; 3]] {
        if let Primitives::Triangles(triangles) = &self.primitives { triangles } else { &[] }
    }

    /// Empty for a geometry of triangles.
    pub fn boxes(&self) -> &[[[f32; 3]; 2]] {
        if let Primitives::Boxes(boxes) = &self.primitives { boxes } else { &[] }
    }
}

/// Geometries, with one tree over their triangles and another over their boxes.
pub struct Blas {
    geometries: Vec<Geometry>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) triangle_root: Link,
    pub(crate) leaves: Vec<Leaf>,
    pub(crate) box_root: Link,
    pub(crate) boxes: Vec<PrimitiveId>,
    /// A few boxes that cover every primitive. Turned, they fit more tightly than one would.
    pub(crate) hull: Vec<Bounds>,
    pub(crate) depth: usize,
    /// Whether any triangle does. The leaves hold those of time 0.
    pub(crate) moves: bool,
    pub(crate) has_micromaps: bool,
}

pub(crate) static EMPTY: Blas = Blas {
    geometries: Vec::new(),
    nodes: Vec::new(),
    triangle_root: Link::END,
    leaves: Vec::new(),
    box_root: Link::END,
    boxes: Vec::new(),
    hull: Vec::new(),
    depth: 0,
    moves: false,
    has_micromaps: false,
};

impl Blas {
    /// Builds on rayon's current pool. The result does not depend on the number of threads.
    ///
    /// # Panics
    /// If there are more than [`MAX_PRIMITIVES`] primitives or geometries.
    pub fn build(geometries: Vec<Geometry>) -> Self {
        let count: usize = geometries.iter().map(|g| g.triangles().len() + g.boxes().len()).sum();
        assert!(count.max(geometries.len()) <= MAX_PRIMITIVES, "a bottom level is limited to 2^28 primitives");
        let mut triangles = items(&geometries, |it| it.triangles().len(), Geometry::triangle_bounds);
        let mut boxes = items(&geometries, |it| it.boxes().len(), Geometry::box_bounds);

        let mut nodes = Vec::new();
        let triangle_tree = build::tree(&mut triangles, WIDTH, &mut nodes, tag::BOTTOM_NODE, |at, leaf| {
            Link::triangles(at, leaf.len())
        });
        let box_tree = build::tree(&mut boxes, 1, &mut nodes, tag::BOTTOM_NODE, |at, _| Link::new(tag::BOX, at));
        let leaves = Leaf::pack(&triangles, &triangle_tree.leaf_starts, |id| {
            geometries[id.geometry() as usize].triangles()[id.primitive() as usize]
        });
        Self {
            moves: geometries.iter().any(|it| !it.ends.is_empty()),
            has_micromaps: geometries.iter().any(|it| it.micromap.is_some()),
            geometries,
            nodes,
            triangle_root: triangle_tree.root,
            leaves,
            box_root: box_tree.root,
            boxes: boxes.iter().map(|item| item.id).collect(),
            hull: [triangle_tree.hull, box_tree.hull].concat(),
            depth: triangle_tree.depth.max(box_tree.depth),
        }
    }

    /// A leaf as it is at some time, and a bit for each of its slots that can be hit then.
    #[cold]
    pub(crate) fn moved_leaf(&self, link: Link, time: f32) -> (Leaf, u8) {
        let (mut leaf, mut hittable) = (Leaf::EMPTY, 0);
        for slot in bits(link.slots().into()) {
            let id = self.leaves[link.index()].ids[slot];
            let vertices = self.geometries[id.geometry() as usize].triangle_at(id.primitive() as usize, time);
            leaf.set(slot, id, vertices.unwrap_or_default());
            hittable |= u8::from(vertices.is_some_and(is_hittable)) << slot;
        }
        (leaf, hittable)
    }

    /// The geometries as they were given, inactive primitives included.
    pub fn geometries(&self) -> &[Geometry] {
        &self.geometries
    }
}

impl std::fmt::Debug for Blas {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Blas").field("geometries", &self.geometries.len()).finish_non_exhaustive()
    }
}

/// The primitives of one kind that have bounds.
fn items(
    geometries: &[Geometry],
    count: impl Fn(&Geometry) -> usize,
    bounds: impl Fn(&Geometry, usize) -> Option<Bounds>,
) -> Vec<Item<PrimitiveId>> {
    let mut items = Vec::with_capacity(geometries.iter().map(&count).sum());
    for (number, geometry) in geometries.iter().enumerate() {
        let id = |index| PrimitiveId::new(number, index, geometry.opaque, geometry.micromap.is_some());
        items.extend(
            (0..count(geometry)).filter_map(|index| Some(Item { bounds: bounds(geometry, index)?, id: id(index) })),
        );
    }
    items
}

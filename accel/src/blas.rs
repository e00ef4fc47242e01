//! Bottom-level acceleration structures.

use glam::Vec3;

use crate::bounds::Bounds;
use crate::build::{self, Item};
use crate::leaf::{Leaf, PrimitiveId};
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
}

impl Geometry {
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
};

impl Blas {
    /// Builds on rayon's current pool. The result does not depend on the number of threads.
    ///
    /// # Panics
    /// If there are more than [`MAX_PRIMITIVES`] primitives or geometries.
    pub fn build(geometries: Vec<Geometry>) -> Self {
        let count: usize = geometries.iter().map(|g| g.triangles().len() + g.boxes().len()).sum();
        assert!(count.max(geometries.len()) <= MAX_PRIMITIVES, "a bottom level is limited to 2^28 primitives");
        let mut triangles = items(&geometries, Geometry::triangles, |v| is_hittable(v).then(|| Bounds::of_triangle(v)));
        let mut boxes = items(&geometries, Geometry::boxes, |corners| {
            let [min, max] = corners.map(Vec3::from);
            min.cmple(max).all().then_some(Bounds { min, max })
        });

        let mut nodes = Vec::new();
        let triangle_tree = build::tree(&mut triangles, WIDTH, &mut nodes, tag::BOTTOM_NODE, |at, leaf| {
            Link::triangles(at, leaf.len())
        });
        let box_tree = build::tree(&mut boxes, 1, &mut nodes, tag::BOTTOM_NODE, |at, _| Link::new(tag::BOX, at));
        let leaves = Leaf::pack(&triangles, &triangle_tree.leaf_starts, |id| {
            geometries[id.geometry() as usize].triangles()[id.primitive() as usize]
        });
        Self {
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
fn items<P: Copy>(
    geometries: &[Geometry],
    primitives: impl Fn(&Geometry) -> &[P],
    bounds: impl Fn(P) -> Option<Bounds>,
) -> Vec<Item<PrimitiveId>> {
    let mut items = Vec::with_capacity(geometries.iter().map(|geometry| primitives(geometry).len()).sum());
    for (geometry_index, geometry) in geometries.iter().enumerate() {
        items.extend(primitives(geometry).iter().enumerate().filter_map(|(index, &primitive)| {
            Some(Item { bounds: bounds(primitive)?, id: PrimitiveId::new(geometry_index, index, geometry.opaque) })
        }));
    }
    items
}

//! The inputs of a build, as they were when it ran.

use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::{Format, IndexType, Instance, Micromap, Transform};

#[derive(Debug, PartialEq)]
pub enum Contents {
    /// For each geometry, its primitives, and whether it is opaque.
    Geometries(Vec<(Primitives, bool)>),
    Instances(Vec<Instance>),
}

#[derive(Debug, PartialEq)]
pub enum Primitives {
    Triangles(TriangleList),
    Boxes(BoxList),
}

#[derive(Debug, PartialEq)]
pub struct TriangleList {
    /// Those that could be read.
    pub count: usize,
    pub(super) indices: Option<(Bytes, IndexType)>,
    pub(super) first_vertex: u64,
    pub(super) vertex_count: u64,
    /// From the vertex with the index `first_read` on.
    pub(super) vertices: Bytes,
    pub(super) first_read: u64,
    pub(super) stride: u64,
    pub(super) format: Format,
    pub(super) transform: Option<Transform>,
    /// Those of time 1, if they move.
    pub(super) end_vertices: Option<Bytes>,
    pub micromap: Option<Arc<Micromap>>,
}

#[derive(Debug, PartialEq)]
pub struct BoxList {
    /// Those that could be read.
    pub count: usize,
    pub(super) bytes: Bytes,
    pub(super) stride: usize,
}

/// A part of some shared bytes.
#[derive(Debug, Default)]
pub(super) struct Bytes {
    pub all: Arc<Vec<u8>>,
    pub range: Range<usize>,
}

impl Contents {
    pub fn geometries(&self) -> &[(Primitives, bool)] {
        if let Self::Geometries(all) = self { all } else { &[] }
    }

    pub fn instances(&self) -> &[Instance] {
        if let Self::Instances(all) = self { all } else { &[] }
    }
}

impl Primitives {
    pub fn count(&self) -> usize {
        match self {
            Self::Triangles(triangles) => triangles.count,
            Self::Boxes(boxes) => boxes.count,
        }
    }

    /// Whether the two have the same corners. What lies between the positions in a buffer does not count.
    pub(super) fn lie_as(&self, other: &Self) -> bool {
        let same =
            |a: &[[f32; 3]], b: &[[f32; 3]]| a.iter().zip(b).all(|(a, b)| a.map(f32::to_bits) == b.map(f32::to_bits));
        let mut all = 0..self.count().min(other.count());
        match (self, other) {
            _ if self == other => true,
            (Self::Triangles(a), Self::Triangles(b)) => all.all(|index| same(&a.get(index), &b.get(index))),
            (Self::Boxes(a), Self::Boxes(b)) => all.all(|index| same(&a.get(index), &b.get(index))),
            _ => false,
        }
    }

    /// By Vulkan's "Inactive Primitives and Instances".
    pub(super) fn is_active(&self, primitive: usize) -> bool {
        match self {
            Self::Triangles(triangles) => triangles.stored(primitive).iter().all(|corner| !corner[0].is_nan()),
            Self::Boxes(boxes) => !boxes.get(primitive)[0][0].is_nan(),
        }
    }
}

impl TriangleList {
    /// A triangle's vertices in its structure's space. One that cannot be read is NaN, which makes it inactive.
    #[inline]
    pub fn get(&self, triangle: usize) -> [[f32; 3]; 3] {
        self.placed(self.stored(triangle))
    }

    /// Each triangle at time 1, if they move.
    pub fn ends(&self) -> impl Iterator<Item = [[f32; 3]; 3]> {
        let all = move |vertices| (0..self.count).map(move |triangle| self.placed(self.stored_in(vertices, triangle)));
        self.end_vertices.iter().flat_map(all)
    }

    #[inline]
    fn placed(&self, corners: [[f32; 3]; 3]) -> [[f32; 3]; 3] {
        let place = |transform: &Transform, [x, y, z]: [f32; 3]| {
            transform.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3])
        };
        corners.map(|corner| self.transform.as_ref().map_or(corner, |it| place(it, corner)))
    }

    /// A triangle before the geometry's transform.
    #[inline]
    pub(super) fn stored(&self, triangle: usize) -> [[f32; 3]; 3] {
        self.stored_in(&self.vertices, triangle)
    }

    #[inline]
    fn stored_in(&self, vertices: &Bytes, triangle: usize) -> [[f32; 3]; 3] {
        self.corners(triangle).map(|index| self.vertex(vertices, index).unwrap_or([f32::NAN; 3]))
    }

    /// A triangle's indices, with the first vertex added.
    #[inline]
    pub(super) fn corners(&self, triangle: usize) -> [u64; 3] {
        [0, 1, 2].map(|corner| self.first_vertex + self.index(3 * triangle + corner))
    }

    #[inline]
    pub(super) fn index(&self, at: usize) -> u64 {
        match &self.indices {
            None => at as u64,
            Some((bytes, IndexType::Uint8)) => bytes[at].into(),
            Some((bytes, IndexType::Uint16)) => u16::from_le_bytes(bytes.as_chunks().0[at]).into(),
            Some((bytes, IndexType::Uint32)) => u32::from_le_bytes(bytes.as_chunks().0[at]).into(),
        }
    }

    #[inline]
    fn vertex(&self, vertices: &Bytes, index: u64) -> Option<[f32; 3]> {
        let start = (index < self.vertex_count).then(|| (index - self.first_read) * self.stride)?;
        let bytes = vertices.get(usize::try_from(start).ok()?..)?.get(..self.format.texel_size())?;
        let [x, y, z, _] = self.format.decode(bytes).map(f32::from_bits);
        Some([x, y, z])
    }
}

impl BoxList {
    /// A box's least corner, and its greatest.
    pub fn get(&self, index: usize) -> [[f32; 3]; 2] {
        let (floats, _) = self.bytes[index * self.stride..].as_chunks();
        [0, 3].map(|corner| [0, 1, 2].map(|axis| f32::from_le_bytes(floats[corner + axis])))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.all[self.range.clone()]
    }
}

impl PartialEq for Bytes {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(&**self, &**other) || **self == **other
    }
}

//! Triangle meshes with their materials, from OBJ, glTF and GLB files.

mod gltf;
mod mtl;
mod names;
mod obj;
mod polygon;
mod statements;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{Affine2, DVec3, Vec3};
use spvray_job::Sampler;

use crate::{Error, Result};

#[derive(Debug, Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    /// Three for each triangle, counted from the first vertex of the mesh.
    pub indices: Vec<u32>,
    pub parts: Vec<Part>,
    pub materials: Vec<Material>,
    pub textures: Vec<Texture>,
    /// Why the materials could not be read. Positions do not need them, so that is no error until they are asked for.
    pub material_fault: Option<Error>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vertex {
    pub position: [f32; 3],
    pub normal: [f32; 3],
    /// The origin is the top left corner of a texture.
    pub uv: [f32; 2],
    pub tangent: [f32; 4],
    pub color: [f32; 4],
}

/// Triangles of one material, with vertices of their own. It becomes one geometry.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub vertices: Range<usize>,
    pub indices: Range<usize>,
    pub material: usize,
}

/// glTF's metallic-roughness model. Textures are indices into [`Mesh::textures`].
#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    pub base_color: [f32; 4],
    pub emission: [f32; 3],
    pub metallic: f32,
    pub roughness: f32,
    pub opaque: bool,
    pub alpha_cutoff: f32,
    pub base_color_texture: Option<usize>,
    pub emission_texture: Option<usize>,
    pub metallic_roughness_texture: Option<usize>,
    pub normal_texture: Option<usize>,
    pub occlusion_texture: Option<usize>,
    /// What its textures do to coordinates, once it has one. Its vertices have had that done to them.
    uv_transform: Option<Affine2>,
}

/// A picture file, not yet decoded.
#[derive(Clone, Debug, PartialEq)]
pub struct Texture {
    pub source: Source,
    pub sampler: Sampler,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    File(PathBuf),
    Embedded(Arc<[u8]>),
}

impl Vertex {
    pub fn at(position: [f32; 3]) -> Self {
        Self { position, normal: [0.0; 3], uv: [0.0; 2], tangent: [0.0; 4], color: [1.0; 4] }
    }
}

impl Default for Material {
    fn default() -> Self {
        Self {
            base_color: [1.0; 4],
            emission: [0.0; 3],
            metallic: 0.0,
            roughness: 1.0,
            opaque: true,
            alpha_cutoff: 0.0,
            base_color_texture: None,
            emission_texture: None,
            metallic_roughness_texture: None,
            normal_texture: None,
            occlusion_texture: None,
            uv_transform: None,
        }
    }
}

impl Material {
    /// A vertex has one pair of coordinates, so all of a material's textures must lie alike.
    fn place_textures(&mut self, transform: Affine2) -> Result<()> {
        match *self.uv_transform.get_or_insert(transform) == transform {
            true => Ok(()),
            false => Err(Error::new("textures of one material with different scales or offsets are not supported")),
        }
    }
}

impl Mesh {
    pub const MAX_VERTICES: usize = 1 << 25;
    pub const MAX_INDICES: usize = 3 << 25;
    pub const MAX_PARTS: usize = 1 << 20;
    const MAX_FILE_BYTES: usize = 1 << 31;

    /// Reads a file, as its extension says.
    pub fn load(path: &Path) -> Result<Self> {
        let mut mesh = match crate::extension(path).as_str() {
            "obj" => obj::load(path)?,
            "gltf" | "glb" => gltf::load(path)?,
            _ => return Err(Error::in_file(path, "unknown kind of mesh: expected .obj, .gltf or .glb")),
        };
        if mesh.indices.is_empty() {
            return Err(Error::in_file(path, "there are no triangles in this file"));
        }
        for part in &mesh.parts {
            if let Some(transform) = mesh.materials[part.material].uv_transform.filter(|&it| it != Affine2::IDENTITY) {
                let vertices = mesh.vertices[part.vertices.clone()].iter_mut();
                vertices.for_each(|vertex| vertex.uv = transform.transform_point2(vertex.uv.into()).into());
            }
        }
        Ok(mesh)
    }

    /// Refuses a part that would take the mesh past its limits.
    pub fn check_room(&self, vertices: usize, indices: usize) -> Result<()> {
        let (vertices, indices) =
            (self.vertices.len().saturating_add(vertices), self.indices.len().saturating_add(indices));
        Self::check_size(vertices, indices / 3, self.parts.len() + 1)
    }

    fn check_size(vertices: usize, triangles: usize, parts: usize) -> Result<()> {
        let counts = [
            (vertices, Self::MAX_VERTICES, "vertices"),
            (triangles, Self::MAX_INDICES / 3, "triangles"),
            (parts, Self::MAX_PARTS, "geometries"),
        ];
        let excess = counts.into_iter().find(|(count, limit, _)| count > limit);
        excess.map_or(Ok(()), |(_, limit, what)| Err(Error::new(format!("a mesh may have at most {limit} {what}"))))
    }

    /// Adds a part, whose `indices` must be within `vertices`.
    pub fn add_part(&mut self, vertices: &[Vertex], indices: &[u32], material: usize) {
        self.indices.extend(indices.iter().map(|index| index + self.vertices.len() as u32));
        self.vertices.extend_from_slice(vertices);
        self.end_part(material);
    }

    /// The vertices and indices that came after the last part.
    fn open_part(&self) -> (Range<usize>, Range<usize>) {
        let (vertex, index) = self.parts.last().map_or((0, 0), |part| (part.vertices.end, part.indices.end));
        (vertex..self.vertices.len(), index..self.indices.len())
    }

    /// Makes a part of those. A vertex with a zero normal gets the mean of its triangles' normals, weighted by area.
    fn end_part(&mut self, material: usize) {
        let (vertices, indices) = self.open_part();
        let mut sums = vec![DVec3::ZERO; vertices.len()];
        for triangle in self.indices[indices.clone()].as_chunks::<3>().0 {
            let [a, b, c] = triangle.map(|index| Vec3::from(self.vertices[index as usize].position).as_dvec3());
            let normal = (b - a).cross(c - a);
            triangle.iter().for_each(|&index| sums[index as usize - vertices.start] += normal);
        }
        for (vertex, sum) in self.vertices[vertices.clone()].iter_mut().zip(sums) {
            if vertex.normal == [0.0; 3] {
                vertex.normal = sum.normalize_or(DVec3::Z).as_vec3().into();
            }
        }
        self.parts.push(Part { vertices, indices, material });
    }

    /// Adds another mesh's parts, materials and textures after this one's.
    pub fn append(&mut self, mut other: Self) {
        let (vertices, indices, materials) = (self.vertices.len(), self.indices.len(), self.materials.len());
        let shift = |range: Range<usize>, by| range.start + by..range.end + by;
        self.parts.extend(other.parts.into_iter().map(|part| Part {
            vertices: shift(part.vertices, vertices),
            indices: shift(part.indices, indices),
            material: part.material + materials,
        }));
        let texture = |index: Option<usize>| index.map(|index| index + self.textures.len());
        self.materials.extend(other.materials.into_iter().map(|material| Material {
            base_color_texture: texture(material.base_color_texture),
            emission_texture: texture(material.emission_texture),
            metallic_roughness_texture: texture(material.metallic_roughness_texture),
            normal_texture: texture(material.normal_texture),
            occlusion_texture: texture(material.occlusion_texture),
            ..material
        }));
        other.indices.iter_mut().for_each(|index| *index += vertices as u32);
        join(&mut self.indices, other.indices);
        join(&mut self.vertices, other.vertices);
        self.textures.extend(other.textures);
        self.material_fault = self.material_fault.take().or(other.material_fault);
    }

    /// Whether a texture holds sRGB colours, rather than plain numbers.
    pub fn is_color(&self, texture: usize) -> bool {
        self.materials.iter().any(|it| [it.base_color_texture, it.emission_texture].contains(&Some(texture)))
    }
}

/// Extends a list. An empty one takes over the other's memory, so that a large mesh is never held twice.
fn join<T>(list: &mut Vec<T>, more: Vec<T>) {
    if list.is_empty() { *list = more } else { list.extend(more) }
}

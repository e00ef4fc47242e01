//! glTF 2.0 and GLB. Each primitive of each node in the scene is a part, moved to where its node puts it.
//!
//! The `gltf` crate parses the JSON. Its readers trust indices and lengths, so the data is read here.

mod accessor;
mod material;
mod parse;

use std::collections::HashSet;
use std::path::Path;

use glam::{DMat3, DMat4, DQuat, DVec3, Mat4, Quat, Vec3};
use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::root::Get;
use gltf::json::validation::Checked;
use gltf::json::{Accessor, Index, Node, Root};

use self::parse::{Parsed, Placement};
use super::{Mesh, Source, Vertex, names};
use crate::file::text;
use crate::{Error, Result, read_bytes};

pub fn load(path: &Path) -> Result<Mesh> {
    let bytes = read_bytes(path, Mesh::MAX_FILE_BYTES)?;
    let mesh = Document::parse(path, bytes).and_then(|document| document.mesh());
    mesh.map_err(|error| Error::in_file(path, error))
}

struct Document<'p> {
    path: &'p Path,
    root: Root,
    placements: Vec<Vec<Placement>>,
    texture_fault: Option<Error>,
    buffers: Vec<Vec<u8>>,
}

/// A primitive, as one node shows it.
struct Shown<'d> {
    primitive: &'d Primitive,
    positions: Index<Accessor>,
    world: DMat4,
    /// Those of its morph targets.
    weights: &'d [f32],
}

type Field = fn(&mut Vertex) -> &mut [f32];

impl<'p> Document<'p> {
    fn parse(path: &'p Path, bytes: Vec<u8>) -> Result<Self> {
        let (json, mut blob) = match bytes[..] {
            [b'g', b'l', b'T', b'F', _, _, _, _, 0..12, 0, 0, 0, ..] => {
                return Err(Error::new("the length in the GLB header is less than the header's own"));
            }
            [b'g', b'l', b'T', b'F', ..] => {
                gltf::Glb::from_slice(&bytes).map(|glb| (glb.json, glb.bin)).map_err(Error::new)?
            }
            _ => (text(&bytes)?.as_bytes().to_vec().into(), None),
        };
        let Parsed { root, placements, texture_fault } = parse::parse(&json)?;
        let mut document = Self { path, root, placements, texture_fault, buffers: Vec::new() };
        let mut room = Mesh::MAX_FILE_BYTES;
        for (index, buffer) in document.root.buffers.iter().enumerate() {
            let bytes = match buffer.uri.as_ref().map(|uri| document.source(uri)).transpose()? {
                Some(Source::File(path)) => read_bytes(&path, room)?,
                Some(Source::Embedded(bytes)) => bytes.to_vec(),
                None => blob.take().ok_or_else(|| Error::new(format!("buffer {index} has no data")))?.into_owned(),
            };
            room = room.saturating_sub(bytes.len());
            document.buffers.push(bytes);
        }
        Ok(document)
    }

    fn source(&self, uri: &str) -> Result<Source> {
        if uri.starts_with("data:") {
            let data = gltf::buffer::Data::from_source(gltf::buffer::Source::Uri(uri), None);
            return Ok(Source::Embedded(
                data.map_err(|cause| Error::new(format!("a data URI is damaged: {cause}")))?.0.into(),
            ));
        }
        match urlencoding::decode(uri) {
            Ok(name) if !uri.contains("://") => Ok(Source::File(names::find_file(self.path, &name))),
            _ => Err(Error::new(format!("`{uri}` is neither a path nor a data URI"))),
        }
    }

    fn get<T>(&self, what: &str, index: Index<T>) -> Result<&T>
    where
        Root: Get<T>,
    {
        self.root.get(index).ok_or_else(|| Error::new(format!("there is no {what} {index}")))
    }

    fn mesh(&self) -> Result<Mesh> {
        let mut mesh = Mesh::default();
        match self.materials() {
            Ok((materials, textures)) => (mesh.materials, mesh.textures) = (materials, textures),
            Err(error) => {
                mesh.materials = vec![Default::default(); self.root.materials.len() + 1];
                mesh.material_fault = Some(Error::in_file(self.path, error));
            }
        }
        // A small file can place a large mesh many times, so all is counted before anything is built.
        let (mut vertices, mut triangles, mut parts) = (0, 0, 0);
        self.for_each_primitive(|shown| {
            let (its_vertices, its_triangles) = self.size(shown)?;
            (vertices, triangles, parts) = (vertices + its_vertices, triangles + its_triangles, parts + 1);
            Mesh::check_size(vertices, triangles, parts)
        })?;
        self.for_each_primitive(|shown| self.add_primitive(&mut mesh, shown))?;
        Ok(mesh)
    }

    /// The nodes that the scene starts from. A file with no scene is a library, and all of it is taken.
    fn roots(&self) -> Result<Vec<Index<Node>>> {
        if self.root.scene.is_some() || !self.root.scenes.is_empty() {
            return Ok(self.get("scene", self.root.scene.unwrap_or(Index::new(0)))?.nodes.clone());
        }
        let children = HashSet::<_>::from_iter(self.root.nodes.iter().flat_map(|node| node.children.iter().flatten()));
        Ok((0..self.root.nodes.len() as u32).map(Index::new).filter(|node| !children.contains(node)).collect())
    }

    /// Calls `each` with the primitives of every node in the scene. Those with no positions are skipped.
    fn for_each_primitive(&self, mut each: impl FnMut(&Shown) -> Result<()>) -> Result<()> {
        let mut pending: Vec<_> = self.roots()?.into_iter().rev().map(|node| (node, DMat4::IDENTITY)).collect();
        let mut seen = vec![false; self.root.nodes.len()];
        while let Some((index, parent)) = pending.pop() {
            let node = self.get("node", index)?;
            if std::mem::replace(&mut seen[index.value()], true) {
                return Err(Error::new(format!("node {index} has two parents, or is its own ancestor")));
            }
            let world = parent * local_transform(node);
            pending.extend(node.children.iter().flatten().rev().map(|&child| (child, world)));
            let Some(shape) = node.mesh else { continue };
            // The specification has a skinned mesh ignore its node's transform. It is left in its bind pose.
            let world = if node.skin.is_some() { DMat4::IDENTITY } else { world };
            let mesh = self.get("mesh", shape)?;
            let weights = node.weights.as_deref().or(mesh.weights.as_deref()).unwrap_or_default();
            for (number, primitive) in mesh.primitives.iter().enumerate() {
                let Some(positions) = attribute(primitive, Semantic::Positions) else { continue };
                each(&Shown { primitive, positions, world, weights })
                    .map_err(|cause| Error::new(format!("mesh {shape}, primitive {number}: {cause}")))?;
            }
        }
        Ok(())
    }

    /// The most vertices and triangles that reading a primitive holds.
    fn size(&self, &Shown { primitive, positions, weights, .. }: &Shown) -> Result<(usize, usize)> {
        let vertices = self.count(positions, Mesh::MAX_VERTICES)?;
        let corners = primitive.indices.map_or(Ok(vertices), |indices| self.count(indices, Mesh::MAX_INDICES))?;
        let triangles = match valid("mode", primitive.mode)? {
            Mode::TriangleStrip | Mode::TriangleFan => corners.saturating_sub(2),
            _ => corners / 3,
        };
        // Morph targets take no memory, but each takes time.
        let morphed = vertices * (weights.iter().filter(|&&weight| weight != 0.0).count() / 16);
        Ok((morphed + if is_flat(primitive) { vertices.max(3 * triangles) } else { vertices }, triangles))
    }

    fn add_primitive(&self, mesh: &mut Mesh, shown: &Shown) -> Result<()> {
        let (&Shown { primitive, world, .. }, mut vertices) = (shown, self.vertices(shown)?);
        self.morph(&mut vertices, shown)?;
        let corners = match primitive.indices {
            Some(accessor) => self.indices(accessor, vertices.len())?,
            None => (0..vertices.len() as u32).collect(),
        };
        let mut triangles = triangles(valid("mode", primitive.mode)?, &corners)?;
        vertices.iter_mut().for_each(mover(world));
        if world.determinant() < 0.0 {
            triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
        let mut indices = triangles.into_flattened();
        if is_flat(primitive) {
            vertices = indices.iter().map(|&index| vertices[index as usize]).collect();
            indices = (0..indices.len() as u32).collect();
        }
        let material = match primitive.material {
            Some(index) => self.get("material", index).map(|_| index.value())?,
            None => self.root.materials.len(),
        };
        mesh.add_part(&vertices, &indices, material);
        Ok(())
    }

    fn vertices(&self, &Shown { primitive, positions, .. }: &Shown) -> Result<Vec<Vertex>> {
        let mut vertices = vec![Vertex::at([0.0; 3]); self.count(positions, Mesh::MAX_VERTICES)?];
        let first_texture = primitive.material.and_then(|material| self.placements.get(material.value())?.first());
        let attributes: [(_, &[usize], Field); 5] = [
            (Semantic::Positions, &[3], |vertex| &mut vertex.position),
            (Semantic::Normals, &[3], |vertex| &mut vertex.normal),
            (Semantic::TexCoords(first_texture.map_or(0, |it| it.set)), &[2], |vertex| &mut vertex.uv),
            (Semantic::Tangents, &[4], |vertex| &mut vertex.tangent),
            (Semantic::Colors(0), &[3, 4], |vertex| &mut vertex.color),
        ];
        for (semantic, widths, field) in attributes {
            // The specification has tangents ignored where there are no normals.
            let is_ignored = semantic == Semantic::Tangents && is_flat(primitive);
            let Some(accessor) = attribute(primitive, semantic).filter(|_| !is_ignored) else { continue };
            self.read(accessor, vertices.len(), widths, |index, values| {
                field(&mut vertices[index]).iter_mut().zip(values).for_each(|(slot, &value)| *slot = value as f32);
            })?;
        }
        Ok(vertices)
    }

    /// Adds the morph targets, by the weights that they have when nothing is animated.
    fn morph(&self, vertices: &mut [Vertex], &Shown { primitive, weights, .. }: &Shown) -> Result<()> {
        let has = |semantic| !is_flat(primitive) && attribute(primitive, semantic).is_some();
        for (target, &weight) in primitive.targets.iter().flatten().zip(weights).filter(|(_, it)| **it != 0.0) {
            let attributes: [(_, Field); 3] = [
                (target.positions, |vertex| &mut vertex.position),
                (target.normals.filter(|_| has(Semantic::Normals)), |vertex| &mut vertex.normal),
                (target.tangents.filter(|_| has(Semantic::Tangents)), |vertex| &mut vertex.tangent),
            ];
            for (accessor, field) in attributes.into_iter().filter_map(|(accessor, field)| Some((accessor?, field))) {
                let mut moves = vec![[0.0; 3]; vertices.len()];
                self.read(accessor, moves.len(), &[3], |index, values| moves[index].copy_from_slice(values))?;
                for (vertex, by) in vertices.iter_mut().zip(moves) {
                    field(vertex).iter_mut().zip(by).for_each(|(slot, by)| *slot += weight * by as f32);
                }
            }
        }
        Ok(())
    }

    fn indices(&self, accessor: Index<Accessor>, vertices: usize) -> Result<Vec<u32>> {
        let mut indices = vec![0; self.count(accessor, Mesh::MAX_INDICES)?];
        self.read(accessor, indices.len(), &[1], |index, values| indices[index] = values[0] as i64 as u32)?;
        match indices.iter().find(|&&index| index as usize >= vertices) {
            Some(index) => {
                Err(Error::new(format!("accessor {accessor} has the index {index}, of {vertices} vertices")))
            }
            None => Ok(indices),
        }
    }
}

fn attribute(primitive: &Primitive, semantic: Semantic) -> Option<Index<Accessor>> {
    primitive.attributes.get(&Checked::Valid(semantic)).copied()
}

/// With no normals, each triangle gets vertices of its own.
fn is_flat(primitive: &Primitive) -> bool {
    attribute(primitive, Semantic::Normals).is_none()
}

fn valid<T>(property: &str, value: Checked<T>) -> Result<T> {
    match value {
        Checked::Valid(value) => Ok(value),
        Checked::Invalid => Err(Error::new(format!("`{property}` has a value that glTF does not define"))),
    }
}

/// Points and lines give none: no ray hits them.
fn triangles(mode: Mode, corners: &[u32]) -> Result<Vec<[u32; 3]>> {
    let runs = corners.windows(3);
    Ok(match (mode, corners.as_chunks()) {
        (Mode::Triangles, (triangles, [])) => triangles.to_vec(),
        (Mode::Triangles, _) => {
            return Err(Error::new(format!("{} corners do not make whole triangles", corners.len())));
        }
        (Mode::TriangleStrip, _) => runs.enumerate().map(|(i, run)| [run[0], run[1 + i % 2], run[2 - i % 2]]).collect(),
        (Mode::TriangleFan, _) => runs.map(|run| [run[1], run[2], corners[0]]).collect(),
        (Mode::Points | Mode::Lines | Mode::LineLoop | Mode::LineStrip, _) => Vec::new(),
    })
}

fn local_transform(node: &Node) -> DMat4 {
    let vector = |given: Option<[f32; 3]>, default| given.map_or(default, |given| Vec3::from(given).as_dvec3());
    let rotation = node.rotation.map_or(DQuat::IDENTITY, |rotation| Quat::from_array(rotation.0).as_dquat());
    match node.matrix {
        Some(columns) => Mat4::from_cols_array(&columns).as_dmat4(),
        None => DMat4::from_scale_rotation_translation(
            vector(node.scale, DVec3::ONE),
            rotation,
            vector(node.translation, DVec3::ZERO),
        ),
    }
}

fn mover(world: DMat4) -> impl Fn(&mut Vertex) {
    let linear = DMat3::from_mat4(world);
    let (for_normals, handedness) = (linear.inverse().transpose(), linear.determinant().signum() as f32);
    let turn = |matrix: DMat3, direction: &[f32]| {
        (matrix * Vec3::from_slice(direction).as_dvec3()).normalize_or_zero().as_vec3()
    };
    move |vertex| {
        if world != DMat4::IDENTITY {
            vertex.position = (world * Vec3::from(vertex.position).as_dvec3().extend(1.0)).truncate().as_vec3().into();
            vertex.normal = turn(for_normals, &vertex.normal).into();
            vertex.tangent = turn(linear, &vertex.tangent).extend(vertex.tangent[3] * handedness).into();
        }
    }
}

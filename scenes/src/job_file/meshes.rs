//! `[meshes]`: the tables that describe geometries, and the triangle data that shaders can be given.

use std::ops::Range;
use std::rc::Rc;

use spvray_module::Scalar;

use super::node::Node;
use super::{Loader, types};
use crate::Result;
use crate::mesh::{Material, Mesh, Vertex};

const SOURCES: [&str; 4] = ["file", "positions", "vertices", "boxes"];
const INLINE_KEYS: [&str; 4] = ["normals", "uvs", "tangents", "colors"];
const RANGE_KEYS: [&str; 4] = ["primitive_count", "primitive_offset", "first_vertex", "max_vertex"];
const OTHER_KEYS: [&str; 6] = ["indices", "opaque", "no_duplicate_any_hit", "matrix", "transform", "transform_offset"];
pub const EXTENSION_KEYS: [&str; 3] = ["end_positions", "end_vertices", "micromap"];
/// Those of a mesh that a top level has too.
pub const STRUCTURE_KEYS: [&str; 5] = ["address", "flags", "built", "destroyed", "name"];

pub struct Model<'a> {
    /// A part for each geometry. Those of boxes and of raw vertices are empty.
    pub mesh: Rc<Mesh>,
    /// The tables that describe geometries, each with the parts that came of it. `None` if it is not described.
    pub tables: Option<Vec<(Node<'a>, Range<usize>)>>,
}

impl<'a> Loader<'a> {
    /// An entry of `[meshes]`.
    pub(super) fn model(&mut self, node: Node<'a>) -> Result<Model<'a>> {
        let own = [&["geometries"], &STRUCTURE_KEYS[..]].concat();
        if let Some(list) = node.get("geometries") {
            node.with_keys(&own)?;
            return self.listed_model(list);
        }
        node.with_keys(&[geometry_keys(), own].concat())?;
        if node.entries()?.iter().all(|entry| STRUCTURE_KEYS.contains(&entry.key)) {
            return Ok(Model { mesh: Rc::default(), tables: None });
        }
        self.model_of(vec![node])
    }

    /// The value of `geometries`.
    pub(super) fn listed_model(&mut self, list: Node<'a>) -> Result<Model<'a>> {
        let keys = geometry_keys();
        self.model_of(list.one_or_more().into_iter().map(|table| table.with_keys(&keys)).collect::<Result<_>>()?)
    }

    fn model_of(&mut self, tables: Vec<Node<'a>>) -> Result<Model<'a>> {
        let (mut mesh, mut placed) = (Mesh::default(), Vec::new());
        for table in tables {
            let (more, first) = (self.triangles(table)?, mesh.parts.len());
            mesh.check_room(more.vertices.len(), more.indices.len()).map_err(|error| table.blame(error))?;
            self.spend(table, size_of_val(&more.vertices[..]) + size_of_val(&more.indices[..]))?;
            mesh.append(more);
            placed.push((table, first..mesh.parts.len()));
        }
        Ok(Model { mesh: Rc::new(mesh), tables: Some(placed) })
    }

    fn triangles(&mut self, table: Node) -> Result<Mesh> {
        let source = table.require_choice(&SOURCES)?;
        let reason = format!("with `{}`", source.key);
        table.forbid(if source.key == "positions" { &[] } else { &INLINE_KEYS }, &reason)?;
        let mut mesh = Mesh { materials: vec![Material::default()], ..Mesh::default() };
        match source.key {
            "file" => {
                table.forbid(&[&["indices"], &RANGE_KEYS[..]].concat(), &reason)?;
                mesh = Mesh::load(&source.path()?).map_err(|error| source.blame(error))?;
            }
            "positions" => {
                let vertices = self.inline_vertices(table, source)?;
                let indices = self.inline_indices(table, vertices.len())?;
                if let Some(index) = indices.iter().find(|&&index| index as usize >= vertices.len()) {
                    let fault =
                        format!("the index {index} is past the {} vertices, which count from 0", vertices.len());
                    return Err(table.require("indices")?.error(fault));
                }
                mesh.add_part(&vertices, &indices, 0);
            }
            _ => mesh.add_part(&[], &[], 0),
        }
        Ok(mesh)
    }

    fn inline_vertices(&mut self, table: Node, positions: Node) -> Result<Vec<Vertex>> {
        let floats = self.floats(positions, 3)?;
        Mesh::default().check_room(floats.len() / 3, 0).map_err(|error| positions.blame(error))?;
        let mut vertices: Vec<_> = floats.as_chunks().0.iter().copied().map(Vertex::at).collect();
        type Field = fn(&mut Vertex) -> &mut [f32];
        let fields: [Field; 4] = [|it| &mut it.normal, |it| &mut it.uv, |it| &mut it.tangent, |it| &mut it.color];
        for (key, field) in INLINE_KEYS.into_iter().zip(fields) {
            let Some(node) = table.get(key) else { continue };
            let width = field(&mut Vertex::at([0.0; 3])).len();
            let values = self.floats(node, width as u32)?;
            if values.len() != width * vertices.len() {
                return Err(node.error(format!(
                    "there are {} {key} for {} positions",
                    values.len() / width,
                    vertices.len()
                )));
            }
            vertices
                .iter_mut()
                .zip(values.chunks(width))
                .for_each(|(vertex, value)| field(vertex).copy_from_slice(value));
        }
        Ok(vertices)
    }

    pub(super) fn floats(&mut self, node: Node, width: u32) -> Result<Vec<f32>> {
        let bytes = self.data(node, &types::packed(Scalar::Float(32), width))?.bytes;
        Ok(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
    }

    fn inline_indices(&mut self, table: Node, vertices: usize) -> Result<Vec<u32>> {
        let Some(node) = table.get("indices") else {
            return whole_triangles(table, None, vertices).map(|_| (0..vertices as u32).collect());
        };
        let bytes = self.data(node, &types::packed(Scalar::Uint(32), 1))?.bytes;
        whole_triangles(table, Some(node), bytes.len() / 4)?;
        self.spend(node, bytes.len())?;
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }
}

fn geometry_keys() -> Vec<&'static str> {
    [&SOURCES[..], &INLINE_KEYS, &OTHER_KEYS, &RANGE_KEYS, &EXTENSION_KEYS].concat()
}

/// The error for a mesh that must be built, and is not described.
pub fn undescribed(node: Node) -> crate::Error {
    node.error(format!("this needs {}", crate::suggest::one_of(&SOURCES)))
}

/// The number of triangles that `corners` of a geometry's indices, or else of its vertices, make.
pub fn whole_triangles(table: Node, indices: Option<Node>, corners: usize) -> Result<usize> {
    match indices {
        _ if corners.is_multiple_of(3) => Ok(corners / 3),
        Some(node) => Err(node.error(format!("{corners} indices do not make whole triangles"))),
        None => Err(table.error(format!("{corners} vertices with no `indices` do not make whole triangles"))),
    }
}

//! `[meshes]`: bottom-level acceleration structures, and the triangle data behind them.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use spvray_job::{Format, Geometry, Primitives, Strided};
use spvray_module::Scalar;

use super::node::Node;
use super::{Loader, instances, types};
use crate::Result;
use crate::mesh::{Material, Mesh, Part, Vertex};

const SOURCES: [&str; 4] = ["file", "positions", "vertices", "boxes"];
const INLINE_KEYS: [&str; 4] = ["normals", "uvs", "tangents", "colors"];
const OTHER_KEYS: [&str; 4] = ["indices", "opaque", "no_duplicate_any_hit", "matrix"];

pub struct Model<'a> {
    /// A part for each geometry. Those of boxes and of raw vertices are empty.
    pub mesh: Rc<Mesh>,
    /// The tables that describe geometries, each with the parts that came of it.
    tables: Vec<(Node<'a>, Range<usize>)>,
}

impl<'a> Loader<'a> {
    pub(super) fn model(&mut self, node: Node<'a>) -> Result<Model<'a>> {
        let keys = [SOURCES, INLINE_KEYS, OTHER_KEYS].concat();
        let tables = match node.get("geometries") {
            Some(list) => {
                node.with_keys(&["geometries", "address"])?;
                list.items()?.into_iter().map(|table| table.with_keys(&keys)).collect::<Result<_>>()?
            }
            None => vec![node.with_keys(&[&keys[..], &["geometries", "address"]].concat())?],
        };
        let (mut mesh, mut placed) = (Mesh::default(), Vec::new());
        for table in tables {
            let (more, first) = (self.triangles(table)?, mesh.parts.len());
            mesh.check_room(more.vertices.len(), more.indices.len()).map_err(|error| table.blame(error))?;
            self.spend(table, size_of_val(&more.vertices[..]) + size_of_val(&more.indices[..]))?;
            mesh.append(more);
            placed.push((table, first..mesh.parts.len()));
        }
        Ok(Model { mesh: Rc::new(mesh), tables: placed })
    }

    fn triangles(&mut self, table: Node) -> Result<Mesh> {
        let source = table.require_choice(&SOURCES)?;
        let reason = format!("with `{}`", source.key);
        table.forbid(if source.key == "positions" { &[] } else { &INLINE_KEYS }, &reason)?;
        let mut mesh = Mesh { materials: vec![Material::default()], ..Mesh::default() };
        match source.key {
            "file" => {
                table.forbid(&["indices"], &reason)?;
                mesh = Mesh::load(&source.path()?).map_err(|error| source.blame(error))?;
            }
            "positions" => {
                let vertices = self.inline_vertices(table, source)?;
                let indices =
                    self.indices(table, vertices.len())?.unwrap_or_else(|| (0..vertices.len() as u32).collect());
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

    fn floats(&mut self, node: Node, width: u32) -> Result<Vec<f32>> {
        let bytes = self.data(node, &types::packed(Scalar::Float(32), width))?.bytes;
        Ok(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
    }

    /// The indices of a geometry, if it has any, once it is known that it has whole triangles.
    fn indices(&mut self, table: Node, vertices: usize) -> Result<Option<Vec<u32>>> {
        let Some(node) = table.get("indices") else {
            let fault = || table.error(format!("{vertices} vertices with no `indices` do not make whole triangles"));
            return if vertices.is_multiple_of(3) { Ok(None) } else { Err(fault()) };
        };
        let (elements, size) = if is_raw(node) && table.get("vertices").is_some() {
            let size = node.read("type", |ty| ty.word(&[("uint32", 4), ("uint16", 2), ("uint8", 1)]))?.unwrap_or(4);
            (self.strided(node.with_keys(&["buffer", "bytes", "offset", "count", "type"])?, size)?, size)
        } else {
            (packed(self.data(node, &types::packed(Scalar::Uint(32), 1))?.bytes, 4), 4)
        };
        if !elements.count.is_multiple_of(3) {
            return Err(node.error(format!("{} indices do not make whole triangles", elements.count)));
        }
        self.spend(node, 4 * elements.count)?;
        let index = |bytes: &[u8]| bytes.iter().rev().fold(0, |index, &byte| index << 8 | u32::from(byte));
        Ok(Some(elements.bytes.chunks_exact(size).take(elements.count).map(index).collect()))
    }

    pub(super) fn fill_bottom_levels(&mut self) -> Result<()> {
        for node in self.root.section("meshes")? {
            let (handle, model) = self.scope.mesh(node.key, node)?;
            for (table, parts) in &model.tables {
                for part in &model.mesh.parts[parts.clone()] {
                    let geometry = Geometry {
                        primitives: self.primitives(*table, &model.mesh, part)?,
                        opaque: table
                            .read("opaque", Node::boolean)?
                            .unwrap_or(model.mesh.materials[part.material].opaque),
                        no_duplicate_any_hit: table.read("no_duplicate_any_hit", Node::boolean)?.unwrap_or(false),
                    };
                    self.job.bottom_levels[handle].geometries.push(geometry);
                }
            }
            let geometries = &self.job.bottom_levels[handle].geometries;
            let boxes = geometries.iter().filter(|it| matches!(it.primitives, Primitives::Boxes(_))).count();
            if boxes != 0 && boxes != geometries.len() {
                return Err(node.error("Vulkan does not let one mesh hold both triangles and boxes"));
            }
        }
        Ok(())
    }

    fn primitives(&mut self, table: Node, mesh: &Mesh, part: &Part) -> Result<Primitives> {
        const STRIDED_KEYS: [&str; 5] = ["buffer", "bytes", "offset", "stride", "count"];
        let (transform, mut format) = (table.read("matrix", instances::matrix)?, Format::R32G32B32_SFLOAT);
        if let Some(node) = table.get("boxes") {
            table.forbid(&["indices", "matrix"], "for boxes")?;
            if is_raw(node) {
                return self.strided(node.with_keys(&STRIDED_KEYS)?, 24).map(Primitives::Boxes);
            }
            let floats = self.floats(node, 1)?;
            let (boxes, []) = floats.as_chunks::<6>() else { return Err(node.expected("6 numbers for each box")) };
            self.spend(node, size_of_val(boxes))?;
            return Ok(Primitives::Boxes(Strided::of_floats(boxes)));
        }
        let (vertices, indices) = if let Some(node) = table.get("vertices") {
            node.with_keys(&[&STRIDED_KEYS[..], &["format"]].concat())?;
            format = node.read("format", types::format)?.unwrap_or(format);
            if format.component() != Scalar::Float(32) {
                return Err(node.error(format!("{format} holds integers, which cannot be positions")));
            }
            let vertices = self.strided(node, format.texel_size())?;
            let indices = self.indices(table, vertices.count)?;
            (vertices, indices)
        } else {
            let positions: Vec<_> = mesh.vertices[part.vertices.clone()].iter().map(|vertex| vertex.position).collect();
            let indices = mesh.indices[part.indices.clone()].iter().map(|index| index - part.vertices.start as u32);
            (Strided::of_floats(&positions), Some(indices.collect()))
        };
        Ok(Primitives::Triangles { vertices, format, indices: indices.map(Arc::new), transform })
    }

    /// Elements of `size` bytes, from a buffer's first contents or from bytes of their own.
    fn strided(&mut self, node: Node, size: usize) -> Result<Strided> {
        let own;
        let bytes = match node.require_choice(&["buffer", "bytes"])? {
            name if name.key == "buffer" => &self.job.buffers[self.scope.buffer(name.string()?, name)?].data.bytes,
            bytes => {
                own = self.bytes(bytes)?;
                &own
            }
        };
        let bytes = &bytes[node.read("offset", |offset| offset.within(0..=bytes.len()))?.unwrap_or(0)..];
        let stride = node.read("stride", |stride| stride.within(1..=u32::MAX as usize))?.unwrap_or(size);
        let fitting = bytes.len().checked_sub(size).map_or(0, |last| last / stride + 1);
        let count = node.read("count", |count| count.within(0..=fitting))?.unwrap_or(fitting);
        if count > Mesh::MAX_INDICES {
            return Err(node.error(format!("{count} elements are more than the limit of {}", Mesh::MAX_INDICES)));
        }
        let bytes = bytes[..count.checked_sub(1).map_or(0, |last| last * stride + size)].to_vec();
        self.spend(node, bytes.len())?;
        Ok(Strided { bytes: Arc::new(bytes), stride, count })
    }
}

fn is_raw(node: Node) -> bool {
    node.is_table() && node.get("for_each").is_none()
}

fn packed(bytes: Vec<u8>, stride: usize) -> Strided {
    Strided { count: bytes.len() / stride, bytes: Arc::new(bytes), stride }
}

//! The geometries of a bottom-level build, with every field that Vulkan has for them.

use std::sync::Arc;

use spvray_format::words::INDEX_TYPES;
use spvray_job::{Format, Geometry, IndexType, Pointer, Primitives, Triangles};
use spvray_module::Scalar;

use super::meshes::{EXTENSION_KEYS, Model, whole_triangles};
use super::node::Node;
use super::pointers::{POINTER_KEYS, fitting};
use super::{Loader, placement, types};
use crate::Result;
use crate::mesh::{Mesh, Part};

/// Elements that a node gives, and how many.
struct Strided {
    data: Pointer,
    stride: usize,
    count: usize,
}

impl Loader<'_> {
    /// `None` if the mesh is not described.
    pub(super) fn geometries(&mut self, at: Node, model: &Model) -> Result<Option<Vec<Geometry>>> {
        let (Some(tables), mut geometries) = (&model.tables, Vec::new()) else { return Ok(None) };
        for &(table, ref parts) in tables {
            let (mesh, parts) = (&model.mesh, &model.mesh.parts[parts.clone()]);
            let mut ends = table.read("end_positions", |node| self.end_positions(table, node, parts))?;
            for part in parts {
                let mut geometry = self.geometry(table, mesh, part)?;
                if let Primitives::Triangles(triangles) = &mut geometry.primitives {
                    triangles.end_vertices = triangles.end_vertices.take().or_else(|| ends.as_mut()?.next());
                    let count = geometry.primitive_count as usize;
                    let micromap = table.read("micromap", |node| self.micromap(node, mesh, part, count))?;
                    triangles.micromap = micromap.flatten().map(Arc::new);
                }
                let opaque = mesh.materials[part.material].opaque;
                geometries.push(Geometry {
                    opaque: table.read("opaque", Node::boolean)?.unwrap_or(opaque),
                    no_duplicate_any_hit: table.read("no_duplicate_any_hit", Node::boolean)?.unwrap_or(false),
                    ..geometry
                });
            }
        }
        let boxes = geometries.iter().filter(|it| it.triangles().is_none()).count();
        if boxes != 0 && boxes != geometries.len() {
            return Err(at.error("Vulkan does not let one mesh hold both triangles and boxes"));
        }
        Ok(Some(geometries))
    }

    /// For each of the parts that came of one table.
    fn end_positions(&mut self, table: Node, node: Node, parts: &[Part]) -> Result<std::vec::IntoIter<Pointer>> {
        table.forbid(&["vertices"], "with `end_positions`, which go with `positions` or a `file`")?;
        let (floats, count) = (self.floats(node, 3)?, parts.iter().map(|part| part.vertices.len()).sum::<usize>());
        if floats.len() != 3 * count {
            return Err(node.error(format!("there are {} end positions for {count} vertices", floats.len() / 3)));
        }
        self.spend(node, size_of_val(&floats[..]))?;
        let mut rest = &floats[..];
        let own = parts.iter().filter_map(|part| rest.split_off(..3 * part.vertices.len()));
        Ok(Vec::from_iter(own.map(Pointer::to_floats)).into_iter())
    }

    /// The keys of the range are not held to the data: a build that overruns it is a finding.
    fn geometry(&mut self, table: Node, mesh: &Mesh, part: &Part) -> Result<Geometry> {
        let offset = table.read("primitive_offset", |it| it.within(0..=u32::MAX))?.unwrap_or(0);
        let given = table.read("primitive_count", |it| it.within(0..=Mesh::MAX_INDICES))?;
        let (primitives, count) = match table.get("boxes") {
            Some(node) => {
                let keys = ["indices", "matrix", "transform", "transform_offset", "first_vertex", "max_vertex"];
                table.forbid(&[&keys[..], &EXTENSION_KEYS].concat(), "for boxes")?;
                let Strided { data, stride, count } = self.boxes(node)?;
                let rest = count.saturating_sub((offset as usize).div_ceil(stride.max(1)));
                (Primitives::Boxes { data, stride: stride as u32 }, given.unwrap_or(rest))
            }
            None => {
                let (triangles, corners) = self.triangle_data(table, mesh, part, offset as usize)?;
                let count = given.map_or_else(|| whole_triangles(table, table.get("indices"), corners), Ok)?;
                (Primitives::Triangles(triangles), count)
            }
        };
        // A build holds each primitive anew, however many geometries share its data.
        if table.get("file").is_none() {
            self.spend(table, 36 * count)?;
        }
        Ok(Geometry { primitive_offset: offset, ..Geometry::opaque(primitives, count) })
    }

    fn boxes(&mut self, node: Node) -> Result<Strided> {
        if is_raw(node) {
            return self.strided(node, &["stride"], 24);
        }
        let floats = self.floats(node, 1)?;
        let (boxes, []) = floats.as_chunks::<6>() else { return Err(node.expected("6 numbers for each box")) };
        Ok(Strided { data: Pointer::to_floats(&floats), stride: 24, count: boxes.len() })
    }

    /// Gives also the number of corners from the primitive offset and the first vertex on.
    fn triangle_data(&mut self, table: Node, mesh: &Mesh, part: &Part, offset: usize) -> Result<(Triangles, usize)> {
        let (vertices, format, indices) = match table.get("vertices") {
            Some(node) => {
                let format = node.read("format", types::format)?.unwrap_or(Format::R32G32B32_SFLOAT);
                if format.component() != Scalar::Float(32) {
                    return Err(node.error(format!("{format} holds integers, which cannot be positions")));
                }
                let vertices = self.strided(node, &["stride", "format"], format.texel_size())?;
                (vertices, format, table.read("indices", |node| self.indices(node))?)
            }
            None => {
                let (vertices, indices) = of_part(mesh, part);
                (vertices, Format::R32G32B32_SFLOAT, Some((indices, IndexType::Uint32)))
            }
        };
        let first_vertex = table.read("first_vertex", |it| it.within(0..=u32::MAX))?.unwrap_or(0);
        let corners = match &indices {
            Some((indices, ty)) => indices.count.saturating_sub(offset.div_ceil(ty.size())),
            None => vertices.count.saturating_sub(first_vertex as usize + offset.div_ceil(vertices.stride.max(1))),
        };
        let max_vertex = table.read("max_vertex", |it| it.within(0..=u64::from(u32::MAX)))?;
        table.only_with("transform_offset", "transform")?;
        table.only_with("end_vertices", "vertices")?;
        let triangles = Triangles {
            vertices: vertices.data,
            format,
            stride: vertices.stride as u32,
            vertex_count: max_vertex.map_or(vertices.count as u64, |last| last + 1),
            first_vertex,
            indices: indices.map(|(indices, ty)| (indices.data, ty)),
            transform: table.choice(&["matrix", "transform"])?.map(|node| self.transform(node)).transpose()?,
            transform_offset: table.read("transform_offset", |it| it.within(0..=u32::MAX))?.unwrap_or(0),
            end_vertices: table
                .read("end_vertices", |it| self.pointer(it.with_keys(&POINTER_KEYS)?))?
                .map(|(data, _)| data),
            micromap: None,
        };
        Ok((triangles, corners))
    }

    fn transform(&mut self, node: Node) -> Result<Pointer> {
        if node.key == "matrix" {
            return Ok(Pointer::to_floats(placement::matrix(node)?.as_flattened()));
        }
        self.pointer(node.with_keys(&POINTER_KEYS)?).map(|(pointer, _)| pointer)
    }

    /// Those of raw vertices.
    fn indices(&mut self, node: Node) -> Result<(Strided, IndexType)> {
        if is_raw(node) {
            let ty = node.read("type", |ty| ty.word(&INDEX_TYPES))?.unwrap_or(IndexType::Uint32);
            return Ok((self.strided(node, &["type"], ty.size())?, ty));
        }
        let bytes = self.data(node, &types::packed(Scalar::Uint(32), 1))?.bytes;
        self.spend(node, bytes.len())?;
        Ok((Strided { stride: 4, count: bytes.len() / 4, data: Pointer::Bytes(bytes.into()) }, IndexType::Uint32))
    }

    /// Elements of `size` bytes. The table may have `more` keys than a pointer's and `count`.
    fn strided(&mut self, node: Node, more: &[&str], size: usize) -> Result<Strided> {
        let (data, length) = self.pointer(node.with_keys(&[&POINTER_KEYS[..], &["count"], more].concat())?)?;
        let stride = node.read("stride", |stride| stride.within(0..=u32::MAX as usize))?.unwrap_or(size);
        let most = fitting(length, stride, size);
        Ok(Strided { data, stride, count: node.read("count", |count| count.within(0..=most))?.unwrap_or(most) })
    }
}

fn is_raw(node: Node) -> bool {
    node.is_table() && node.get("for_each").is_none()
}

/// A part's positions, and its indices into those.
fn of_part(mesh: &Mesh, part: &Part) -> (Strided, Strided) {
    let positions = mesh.vertices[part.vertices.clone()].iter().map(|vertex| vertex.position.map(f32::to_le_bytes));
    let indices = mesh.indices[part.indices.clone()].iter();
    let indices = indices.map(|index| (index - part.vertices.start as u32).to_le_bytes());
    let packed =
        |bytes: Vec<u8>, stride| Strided { stride, count: bytes.len() / stride, data: Pointer::Bytes(Arc::new(bytes)) };
    (
        packed(Vec::from_iter(positions).into_flattened().into_flattened(), 12),
        packed(Vec::from_iter(indices).into_flattened(), 4),
    )
}

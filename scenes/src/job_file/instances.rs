//! `[top_levels]`: instances, and their transforms.

use std::collections::HashMap;

use glam::{DMat3, DVec3};
use spvray_job::instance_flags::*;
use spvray_job::{BottomLevel, Handle, IDENTITY, Instance, Transform};

use super::Loader;
use super::node::Node;
use crate::Result;

const KEYS: [&str; 9] =
    ["mesh", "translate", "rotate", "scale", "matrix", "custom_index", "mask", "sbt_offset", "flags"];
const MAX_24_BITS: u32 = (1 << 24) - 1;

const FLAGS: [(&str, u32); 4] = [
    ("triangle_facing_cull_disable", TRIANGLE_FACING_CULL_DISABLE as u32),
    ("triangle_flip_facing", TRIANGLE_FLIP_FACING as u32),
    ("force_opaque", FORCE_OPAQUE as u32),
    ("force_no_opaque", FORCE_NO_OPAQUE as u32),
];

impl Loader<'_> {
    pub(super) fn fill_top_levels(&mut self) -> Result<()> {
        let mut addresses = HashMap::new();
        for mesh in self.root.section("meshes")? {
            let Some(node) = mesh.get("address") else { continue };
            if addresses.insert(node.within(1..=u64::MAX)?, self.scope.mesh(mesh.key, mesh)?.0).is_some() {
                return Err(node.error("another mesh has this address"));
            }
        }
        for node in self.root.section("top_levels")? {
            let source = node.with_keys(&["instances", "bytes", "address"])?.require_choice(&["instances", "bytes"])?;
            let instances = match source.key {
                "bytes" => self.raw_instances(source, &addresses)?,
                _ => source.one_or_more().into_iter().map(|instance| self.instance(instance)).collect::<Result<_>>()?,
            };
            self.job.top_levels[self.scope.top_level(node.key, node)?].instances = instances;
        }
        Ok(())
    }

    /// A table, or just the name of a mesh.
    fn instance(&self, node: Node) -> Result<Instance> {
        let mesh = if node.is_table() { node.with_keys(&KEYS)?.require("mesh")? } else { node };
        let field = |key| node.read(key, |field| field.within(0..=MAX_24_BITS)).map(Option::unwrap_or_default);
        Ok(Instance {
            bottom_level: Some(self.scope.mesh(mesh.string()?, mesh)?.0),
            transform: transform(node)?,
            custom_index: field("custom_index")?,
            mask: node.read("mask", |mask| mask.within(0..=u8::MAX))?.unwrap_or(u8::MAX),
            sbt_offset: field("sbt_offset")?,
            flags: node.read("flags", |flags| flags.flags(&FLAGS, 0xff))?.unwrap_or(0) as u8,
        })
    }

    /// An array of `VkAccelerationStructureInstanceKHR`.
    fn raw_instances(&mut self, node: Node, addresses: &HashMap<u64, Handle<BottomLevel>>) -> Result<Vec<Instance>> {
        let bytes = self.bytes(node)?;
        let (instances, []) = bytes.as_chunks::<64>() else {
            return Err(node.error(format!("an instance takes 64 bytes, but there are {}", bytes.len())));
        };
        self.spend(node, bytes.len())?;
        let instance = |(index, bytes): (usize, &[u8; 64])| {
            let word = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at]);
            let address = u64::from_le_bytes(bytes.as_chunks().0[7]);
            let unknown =
                || node.error(format!("instance {index} refers to {address:#x}, but no mesh has that `address`"));
            Ok(Instance {
                bottom_level: (address != 0)
                    .then(|| addresses.get(&address).copied().ok_or_else(unknown))
                    .transpose()?,
                transform: [0, 4, 8].map(|row| [0, 1, 2, 3].map(|column| f32::from_bits(word(row + column)))),
                custom_index: word(12) & MAX_24_BITS,
                mask: (word(12) >> 24) as u8,
                sbt_offset: word(13) & MAX_24_BITS,
                flags: (word(13) >> 24) as u8,
            })
        };
        instances.iter().enumerate().map(instance).collect()
    }
}

/// Three rows of four, as in `VkTransformMatrixKHR`.
pub fn matrix(node: Node) -> Result<Transform> {
    let numbers = node.items()?.into_iter().flat_map(Node::one_or_more).map(|it| it.float().map(|it| it as f32));
    match numbers.collect::<Result<Vec<_>>>()?.as_chunks() {
        (&[x, y, z] | &[x, y, z, [0.0, 0.0, 0.0, 1.0]], []) => Ok([x, y, z]),
        _ => Err(node.error("a matrix has three rows of four numbers; any fourth row must be 0, 0, 0, 1")),
    }
}

/// Scales, then rotates, then translates.
fn transform(node: Node) -> Result<Transform> {
    if let Some(rows) = node.get("matrix") {
        node.forbid(&["translate", "rotate", "scale"], "with `matrix`")?;
        return matrix(rows);
    }
    let scale =
        node.read("scale", |scale| if scale.is_list() { scale.floats() } else { scale.float().map(|all| [all; 3]) })?;
    let rotation = node.read("rotate", rotation)?.unwrap_or(DMat3::IDENTITY);
    let linear = rotation * DMat3::from_diagonal(scale.map_or(DVec3::ONE, DVec3::from));
    let translation = node.read("translate", Node::floats::<3>)?.unwrap_or_default();
    let mut rows = IDENTITY;
    for (axis, row) in rows.iter_mut().enumerate() {
        *row = linear.row(axis).extend(translation[axis]).as_vec4().into();
    }
    Ok(rows)
}

fn rotation(node: Node) -> Result<DMat3> {
    if !node.is_table() {
        let [x, y, z] = node.floats()?;
        return Ok(turn(DVec3::Z, z) * turn(DVec3::Y, y) * turn(DVec3::X, x));
    }
    let axis = node.with_keys(&["axis", "degrees"])?.require("axis")?;
    let unit = DVec3::from(axis.floats()?).try_normalize().ok_or_else(|| axis.error("the axis has no direction"))?;
    Ok(turn(unit, node.require("degrees")?.float()?))
}

/// Rodrigues' formula. Quarter turns are exact, so that a test can expect exact distances.
fn turn(axis: DVec3, degrees: f64) -> DMat3 {
    let (sin, cos) = libm::sincos(degrees.to_radians());
    let (sin, cos) = if degrees % 90.0 == 0.0 { (sin.round(), cos.round()) } else { (sin, cos) };
    let [x, y, z] = DVec3::AXES.map(|v| v * cos + axis.cross(v) * sin + axis * axis.dot(v) * (1.0 - cos));
    DMat3::from_cols(x, y, z)
}

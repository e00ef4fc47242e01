//! `[top_levels]`: instances, and their transforms.

use std::collections::HashMap;

use glam::{DMat3, DVec3};
use spvray_format::words::INSTANCE_FLAGS;
use spvray_job::{IDENTITY, Inputs, Instance, InstanceArray, Level, Transform};

use super::Loader;
use super::node::Node;
use super::pointers::POINTER_KEYS;
use crate::Result;

const KEYS: [&str; 10] =
    ["mesh", "translate", "rotate", "scale", "matrix", "custom_index", "mask", "sbt_offset", "flags", "active"];
const MAX_INSTANCES: usize = 1 << 24;

impl Loader<'_> {
    /// What a top level's entry, or a step, gives as `instances` or `bytes`.
    pub(super) fn instances(&mut self, owner: Node) -> Result<Option<Inputs>> {
        let Some(node) = owner.choice(&["instances", "bytes"])? else { return Ok(None) };
        Ok(Some(if node.key == "bytes" {
            Inputs::Instances(self.raw_instances(node)?)
        } else if POINTER_KEYS.iter().any(|key| node.get(key).is_some()) {
            Inputs::InstanceArray(self.instance_array(node)?)
        } else {
            Inputs::Instances(node.one_or_more().into_iter().map(|it| self.instance(it)).collect::<Result<_>>()?)
        }))
    }

    /// A table, or just the name of a mesh.
    fn instance(&self, node: Node) -> Result<Instance> {
        let is_active = !node.is_table() || node.with_keys(&KEYS)?.read("active", Node::boolean)?.unwrap_or(true);
        let mesh = is_active.then(|| if node.is_table() { node.require("mesh") } else { Ok(node) }).transpose()?;
        let field = |key| node.read(key, |it| it.within(0..=Instance::MAX_24_BITS)).map(Option::unwrap_or_default);
        Ok(Instance {
            bottom_level: mesh.map(|mesh| self.scope.mesh(mesh.string()?, mesh)).transpose()?.map(|(level, _)| level),
            transform: transform(node)?,
            custom_index: field("custom_index")?,
            mask: node.read("mask", |mask| mask.within(0..=u8::MAX))?.unwrap_or(u8::MAX),
            sbt_offset: field("sbt_offset")?,
            flags: node.read("flags", |flags| flags.flags(&INSTANCE_FLAGS, 0xff))?.unwrap_or(0) as u8,
        })
    }

    /// Instances that are read when the build runs.
    fn instance_array(&mut self, node: Node) -> Result<InstanceArray> {
        node.with_keys(&[&POINTER_KEYS[..], &["count", "pointers", "primitive_offset"]].concat())?;
        let (data, length) = self.pointer(node)?;
        let of_pointers = node.read("pointers", Node::boolean)?.unwrap_or(false);
        let primitive_offset = node.read("primitive_offset", |it| it.within(0..=u32::MAX))?.unwrap_or(0);
        let array = InstanceArray { data, of_pointers, count: 0, primitive_offset };
        let fitting = length.saturating_sub(primitive_offset as usize) / array.element_size();
        let count = node.read("count", |count| count.within(0..=MAX_INSTANCES))?.unwrap_or(fitting);
        if count > MAX_INSTANCES {
            return Err(node.error(format!("{count} instances are more than the limit of {MAX_INSTANCES}")));
        }
        self.spend(node, count * Instance::SIZE)?;
        Ok(InstanceArray { count: count as u32, ..array })
    }

    /// An array of `VkAccelerationStructureInstanceKHR`.
    fn raw_instances(&mut self, node: Node) -> Result<Vec<Instance>> {
        let bytes = self.bytes(node)?;
        let (instances, []) = bytes.as_chunks() else {
            return Err(node.error(format!("an instance takes 64 bytes, but there are {}", bytes.len())));
        };
        self.spend(node, bytes.len())?;
        let structures = &self.job.structures;
        let meshes = structures.handles().filter(|&it| structures[it].level == Level::Bottom);
        let meshes: HashMap<_, _> = meshes.filter_map(|it| Some((structures[it].address?, it))).collect();
        let instance = |(index, bytes)| match Instance::from_bytes(bytes) {
            (_, address @ 1..) if !meshes.contains_key(&address) => {
                Err(node.error(format!("instance {index} refers to {address:#x}, but no mesh has that `address`")))
            }
            (instance, address) => Ok(Instance { bottom_level: meshes.get(&address).copied(), ..instance }),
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

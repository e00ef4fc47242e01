//! `[top_levels]`: instances.

use std::collections::HashMap;

use spvray_format::words::INSTANCE_FLAGS;
use spvray_job::{Inputs, Instance, InstanceArray, Level};

use super::Loader;
use super::node::Node;
use super::placement::{self, MOTION_KEYS, PLACE_KEYS};
use super::pointers::POINTER_KEYS;
use crate::Result;

const KEYS: [&str; 6] = ["mesh", "custom_index", "mask", "sbt_offset", "flags", "active"];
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
        let keys = [&KEYS[..], &PLACE_KEYS, &MOTION_KEYS].concat();
        let is_active = !node.is_table() || node.with_keys(&keys)?.read("active", Node::boolean)?.unwrap_or(true);
        let mesh = is_active.then(|| if node.is_table() { node.require("mesh") } else { Ok(node) }).transpose()?;
        let field = |key| node.read(key, |it| it.within(0..=Instance::MAX_24_BITS)).map(Option::unwrap_or_default);
        let (transform, motion) = placement::of_instance(node)?;
        Ok(Instance {
            bottom_level: mesh.map(|mesh| self.scope.mesh(mesh.string()?, mesh)).transpose()?.map(|(level, _)| level),
            transform,
            motion,
            custom_index: field("custom_index")?,
            mask: node.read("mask", |mask| mask.within(0..=u8::MAX))?.unwrap_or(u8::MAX),
            sbt_offset: field("sbt_offset")?,
            flags: node.read("flags", |flags| flags.flags(&INSTANCE_FLAGS, 0xff))?.unwrap_or(0) as u8,
        })
    }

    /// Instances that are read when the build runs.
    fn instance_array(&mut self, node: Node) -> Result<InstanceArray> {
        node.with_keys(&[&POINTER_KEYS[..], &["count", "pointers", "motion", "primitive_offset"]].concat())?;
        let (data, length) = self.pointer(node)?;
        let of_pointers = node.read("pointers", Node::boolean)?.unwrap_or(false);
        let primitive_offset = node.read("primitive_offset", |it| it.within(0..=u32::MAX))?.unwrap_or(0);
        let of_motion = node.read("motion", Node::boolean)?.unwrap_or(false);
        let array = InstanceArray { data, of_pointers, of_motion, count: 0, primitive_offset };
        let fitting = length.saturating_sub(primitive_offset as usize) / array.element_size();
        let count = node.read("count", |count| count.within(0..=MAX_INSTANCES))?.unwrap_or(fitting);
        if count > MAX_INSTANCES {
            return Err(node.error(format!("{count} instances are more than the limit of {MAX_INSTANCES}")));
        }
        self.spend(node, count * array.instance_size())?;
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

//! A resource for each descriptor, and the scene that stands in for the user's.

use std::collections::BTreeMap;

use spirv::Dim;
use spvray_job::Format;
use spvray_module::{DescriptorCount, DescriptorKind, ImageType, Slot};

use super::groups::HitGroup;
use super::guess::{CAMERA, Guesser, MESH, SPARE};
use super::pointees::Pointee;
use super::shaders::Entry;
use super::{Names, SIDE, quoted};
use crate::job_file::{Declared, merge, runtime_array, widest_format};

const BOX: &str = "stand_in_box";
/// The descriptors in an array of no stated length, and the most in any.
const UNSIZED: usize = 4;
const MAX_DESCRIPTORS: usize = 64;

/// A tetrahedron, whose faces are counter-clockwise from outside.
const TRIANGLES: &str = "\
positions = [[0, 0.7, 0], [-0.7, -0.5, -0.3], [0.1, -0.6, 0.7], [0.7, -0.4, -0.4]]
uvs = [[0.5, 0], [0, 1], [0.5, 1], [1, 1]]
indices = [0, 1, 2, 0, 2, 3, 0, 3, 1, 1, 3, 2]";

pub struct Resources<'g> {
    groups: &'g [HitGroup<'g>],
    guesser: Guesser<'g>,
    names: Names,
    /// With each name, the first declaration that it was made for.
    made: Vec<(String, Declared)>,
    sections: Vec<String>,
}

impl<'g> Resources<'g> {
    /// The names that are not free for the shaders' own resources.
    pub fn reserved() -> Names {
        Names([CAMERA, MESH, BOX, SPARE].map(String::from).into())
    }

    /// It starts with the buffers that pointers lead to, whose names are among `names`.
    pub fn new(groups: &'g [HitGroup], guesser: Guesser<'g>, names: Names) -> Self {
        let section = |Pointee { buffer, member, type_name, shape }: &Pointee| {
            let value = guesser.value(member, shape).map(|value| format!("\nvalue = {value}")).unwrap_or_default();
            let length = (65536 / runtime_array(shape).map_or(1, |(_, stride)| stride.max(1))).max(UNSIZED);
            format!(
                "# What `{}` points to.\n[buffers.{buffer}]\ntype = {}{value}\nlength = {length}",
                member.escape_debug(),
                quoted(type_name)
            )
        };
        Self { groups, guesser, names, made: Vec::new(), sections: guesser.0.all.iter().map(section).collect() }
    }

    /// The lines of a step that bind what its shaders use.
    pub fn bindings(&mut self, entries: &[&Entry]) -> Vec<String> {
        let mut slots = BTreeMap::<_, Vec<_>>::new();
        for declared in entries.iter().flat_map(|entry| &entry.declared).filter(|it| it.variable.used) {
            if let Some(slot) = declared.variable.slot {
                slots.entry((slot.set, slot.binding)).or_default().push((slot, declared));
            }
        }
        let line = |((set, binding), mut uses): (_, Vec<(Slot, &Declared)>)| {
            // An image and its sampler may share a binding, which then takes the image.
            uses.sort_by_key(|(slot, _)| slot.kind == DescriptorKind::Sampler);
            let (slot, declared) = (uses[0].0, Vec::from_iter(uses.iter().map(|&(_, declared)| declared)));
            let name = format!("\"{}\"", self.resource(slot, &declared));
            let count = if declared[0].capacity == usize::MAX { UNSIZED } else { declared[0].capacity };
            let all = format!("[{}]", vec![name.as_str(); count.min(MAX_DESCRIPTORS)].join(", "));
            format!("bindings.{set}.{binding} = {}", if slot.count == DescriptorCount::One { name } else { all })
        };
        slots.into_iter().map(line).collect()
    }

    /// Steps share a resource where they declare it alike.
    fn resource(&mut self, slot: Slot, declared: &[&Declared]) -> String {
        use DescriptorKind::*;
        let first = declared[0];
        let key = |it: &Declared| {
            (it.variable.slot.map(|slot| slot.kind), it.variable.name.clone(), it.shape.clone(), it.image)
        };
        if let Some((name, _)) = self.made.iter().find(|(_, known)| key(known) == key(first)) {
            return name.clone();
        }
        let name = self.names.claim(&first.variable.name);
        self.made.push((name.clone(), first.clone()));
        let (section, lines) = match (slot.kind, first.image) {
            (AccelerationStructure, _) => ("top_levels", self.instances()),
            (UniformTexelBuffer | StorageTexelBuffer, Some(image)) => ("buffers", texel_buffer(image)),
            (_, Some(image)) => ("images", self::image(image)),
            (Sampler, _) => ("samplers", "filter = \"linear\"".into()),
            _ => ("buffers", buffer(declared, self.guesser)),
        };
        let mut heading = format!("# The {} at set {}, binding {}", slot.kind, slot.set, slot.binding);
        if let Some(shape) = &first.shape {
            heading += &format!(": {}", format!("{shape:#}").replace(char::is_control, " "));
        }
        self.sections.push(format!("{heading}\n[{section}.{name}]\n{lines}"));
        name
    }

    /// One for each hit group, side by side.
    fn instances(&self) -> String {
        let count = self.groups.len().max(1);
        let instance = |index: usize| {
            let mesh = if self.groups.get(index).is_some_and(|it| it.has("intersection")) { BOX } else { MESH };
            let x = 1.5 * index as f32 - 0.75 * (count - 1) as f32;
            format!("    {{ mesh = \"{mesh}\", translate = [{x}, 0, 0], sbt_offset = {index} }},\n")
        };
        format!("instances = [\n{}]", String::from_iter((0..count).map(instance)))
    }

    /// The resources, after those stand-ins that they or the rest of the file refer to.
    pub fn sections(self, rest: &str) -> Vec<String> {
        let text = self.sections.concat() + rest;
        let opaque = if self.groups.iter().any(|it| it.has("any_hit")) {
            "\nopaque = false # lets any-hit shaders run"
        } else {
            ""
        };
        let stand_ins = [
            (MESH, format!("# For your own, give `file` an OBJ, glTF or GLB.\n[meshes.{MESH}]\n{TRIANGLES}{opaque}")),
            (BOX, format!("[meshes.{BOX}]\nboxes = [[-0.7, -0.7, -0.7, 0.7, 0.7, 0.7]]{opaque}")),
            (CAMERA, format!("[cameras.{CAMERA}]\nposition = [0, 0.5, 3]\ntarget = [0, 0, 0]\nfov = 45")),
            (SPARE, format!("# Zeros, for device addresses to point at.\n[buffers.{SPARE}]\nsize = 65536")),
        ];
        let is_used = |name: &str| {
            [format!("\"{name}\""), format!("\"{name}."), format!("&{name}")].iter().any(|it| text.contains(it))
        };
        stand_ins
            .into_iter()
            .filter(|(name, _)| is_used(name))
            .map(|(_, section)| section)
            .chain(self.sections)
            .collect()
    }
}

fn buffer(declared: &[&Declared], guesser: Guesser) -> String {
    let Some(shape) = merge(declared.iter().filter_map(|it| it.shape.as_ref())) else { return "size = 65536".into() };
    let length = runtime_array(&shape).map(|_| format!("length = {}", SIDE * SIDE));
    Vec::from_iter(guesser.assignments("value", &shape).into_iter().chain(length)).join("\n")
}

fn texel_buffer(image: ImageType) -> String {
    let format = Format::from_spirv(image.format).unwrap_or(widest_format(Some(image)));
    format!("format = \"{format}\"\nlength = {}", SIDE * SIDE)
}

fn image(image: ImageType) -> String {
    let side = if image.storage { SIDE } else { 1 };
    let size = if image.dim == Dim::Dim1D { format!("size = {side}") } else { format!("size = [{side}, {side}]") };
    let is_plain = !image.storage && Format::from_spirv(image.format).is_none();
    if is_plain { size + " # or `file`, with no `size` or `fill`\nfill = [1, 1, 1, 1]" } else { size }
}

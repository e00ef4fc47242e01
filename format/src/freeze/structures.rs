//! `[meshes]` and `[top_levels]`, which describe each structure by its first build, and the steps that build them.

use std::collections::HashMap;

use spvray_job::{
    Build, Format, Geometry, Handle, IDENTITY, IndexType, Inputs, Instance, InstanceArray, Level, Micromap, Motion,
    Pointer, Primitives, Resource, Structure, Triangles, build_flags,
};

use super::Writer;
use super::item::{Item, Table};
use crate::used_before_built;
use crate::words::{BUILD_FLAGS, INDEX_TYPES, INSTANCE_FLAGS, word_for};

/// Each structure's first build.
pub type Descriptions<'j> = HashMap<Handle<Structure>, &'j Build>;

/// More instances than this go into a file.
const MAX_LISTED_INSTANCES: usize = 1000;

impl<'j> Writer<'j> {
    pub(super) fn descriptions(&self) -> Descriptions<'j> {
        let mut first = Descriptions::new();
        self.job.builds().for_each(|build| _ = first.entry(build.target).or_insert(build));
        first
    }

    pub(super) fn structures(&mut self) -> Vec<String> {
        let (job, descriptions, unbuilt) = (self.job, self.descriptions(), used_before_built(self.job));
        let entry = |structure: Handle<Structure>| {
            let inputs = descriptions.get(&structure).map(|build| flags(build).and(self.inputs(build)));
            let (key, level) = (&self.keys.structures[&structure], job.structures[structure].level);
            key.table()
                .maybe("address", self.structure_address(structure).map(Item::hexadecimal))
                .unless("built", !unbuilt.contains(&structure), true)
                .unless("destroyed", job.structures[structure].is_destroyed, false)
                .and(inputs.unwrap_or_default())
                .entry(if level == Level::Top { "top_levels" } else { "meshes" }, &key.key)
        };
        job.structures.handles().map(entry).collect()
    }

    /// Neighbouring builds that are as their structures' entries say share one step.
    pub(super) fn builds(&mut self, builds: &'j [Build], descriptions: &Descriptions) -> Vec<Table> {
        let is_plain = |build: &Build| {
            let first = descriptions[&build.target];
            (build.flags, &build.inputs) == (first.flags, &first.inputs)
                && build.update_of.is_none_or(|it| it == build.target)
        };
        let go_together =
            |a: &Build, b: &Build| is_plain(a) && is_plain(b) && a.update_of.is_some() == b.update_of.is_some();
        let step = |run: &'j [Build]| {
            let (build, first) = (&run[0], descriptions[&run[0].target]);
            let names = Item::one_or_more(run.iter().map(|it| self.keys.structure(it.target)));
            Table::default()
                .with(if build.update_of.is_some() { "update" } else { "build" }, names)
                .maybe("from", build.update_of.filter(|&it| it != build.target).map(|it| self.keys.structure(it)))
                .and(if build.flags == first.flags { Table::default() } else { flags(build) })
                .and(if build.inputs == first.inputs { Table::default() } else { self.inputs(build) })
        };
        builds.chunk_by(go_together).map(step).collect()
    }

    /// Instances in a file know their meshes by address, so there each mesh needs one.
    fn structure_address(&self, structure: Handle<Structure>) -> Option<u64> {
        self.job.structures[structure].address.or_else(|| self.lent_addresses.get(&structure).copied())
    }

    fn inputs(&mut self, build: &'j Build) -> Table {
        let stem = &self.keys.structure(build.target).to_string();
        let (key, item) = match &*build.inputs {
            Inputs::Geometries(all) => ("geometries", Item::list(all.iter().map(|it| self.geometry(stem, it)))),
            Inputs::InstanceArray(array) => ("instances", self.instance_array(stem, array).into()),
            Inputs::Instances(all) if all.len() <= MAX_LISTED_INSTANCES => {
                ("instances", Item::list(all.iter().map(|it| self.instance(it))))
            }
            Inputs::Instances(all) => {
                let reference = |it: &Instance| it.bottom_level.and_then(|level| self.structure_address(level));
                let moves = build.flags & build_flags::MOTION != 0 || build.inputs.moves();
                let to_bytes = if moves { Instance::to_motion_bytes } else { Instance::to_bytes };
                let bytes: Vec<_> = all.iter().flat_map(|it| to_bytes(it, reference(it).unwrap_or(0))).collect();
                let bytes = self.files.bytes(&format!("{stem}-instances"), bytes);
                ("instances", Table::default().with("bytes", bytes).unless("motion", moves, false).into())
            }
        };
        Table::default().with(key, item)
    }

    fn geometry(&mut self, stem: &str, geometry: &'j Geometry) -> Table {
        let data = match &geometry.primitives {
            Primitives::Triangles(triangles) => self.triangles(stem, triangles),
            Primitives::Boxes { data, stride } => Table::default()
                .with("boxes", self.pointer(&format!("{stem}-boxes"), data).unless("stride", *stride, 24)),
        };
        data.with("primitive_count", geometry.primitive_count)
            .unless("primitive_offset", geometry.primitive_offset, 0)
            .unless("opaque", geometry.opaque, true)
            .unless("no_duplicate_any_hit", geometry.no_duplicate_any_hit, false)
    }

    fn triangles(&mut self, stem: &str, triangles: &'j Triangles) -> Table {
        let &Triangles { format, stride, vertex_count, first_vertex, transform_offset, .. } = triangles;
        let vertices = self
            .pointer(&format!("{stem}-vertices"), &triangles.vertices)
            .maybe("format", (format != Format::R32G32B32_SFLOAT).then(|| format.to_string()))
            .unless("stride", stride as usize, format.texel_size())
            .maybe("count", (vertex_count == 0).then_some(0u32));
        let indices = triangles.indices.as_ref().map(|(data, ty)| {
            let word = |ty| word_for(&INDEX_TYPES, ty);
            self.pointer(&format!("{stem}-indices"), data).unless("type", word(*ty), word(IndexType::Uint32))
        });
        let transform = triangles.transform.as_ref().map(|it| self.pointer(&format!("{stem}-transform"), it));
        Table::default()
            .with("vertices", vertices)
            .maybe("indices", indices)
            .maybe("max_vertex", vertex_count.checked_sub(1))
            .unless("first_vertex", first_vertex, 0)
            .maybe("transform_offset", transform.as_ref().and((transform_offset != 0).then_some(transform_offset)))
            .maybe("transform", transform)
            .maybe("end_vertices", triangles.end_vertices.as_ref().map(|it| self.pointer(&format!("{stem}-end"), it)))
            .maybe("micromap", triangles.micromap.as_ref().map(|it| self.micromap(stem, it)))
    }

    fn micromap(&mut self, stem: &str, micromap: &'j Micromap) -> Table {
        let triangles = Vec::from_iter(micromap.triangles.iter().flat_map(|it| it.to_bytes()));
        let indices = micromap.indices.as_ref().map(|all| {
            let bytes = Vec::from_iter(all.iter().flat_map(|index| index.to_le_bytes()));
            Table::default().with("bytes", self.files.bytes(&format!("{stem}-micromap-indices"), bytes))
        });
        Table::default()
            .with("data", self.files.bytes(&format!("{stem}-micromap"), &micromap.data[..]))
            .with("triangles", self.files.bytes(&format!("{stem}-micromap-triangles"), triangles))
            .maybe("indices", indices)
            .unless("base_triangle", micromap.base_triangle, 0)
    }

    fn instance(&self, instance: &Instance) -> Table {
        let is_moved = instance.transform.map(|row| row.map(f32::to_bits)) != IDENTITY.map(|row| row.map(f32::to_bits));
        let place = match instance.motion.as_deref() {
            None => Table::default().maybe("matrix", is_moved.then_some(instance.transform)),
            Some(&Motion::Matrix([start, end])) => {
                Table::default().with("matrix", start).with("end", Table::default().with("matrix", end))
            }
            Some(&Motion::Srt(both)) => Table::default().with("srt", both),
        };
        Table::default()
            .maybe("mesh", instance.bottom_level.map(|level| self.keys.structure(level)))
            .unless("active", instance.bottom_level.is_some(), true)
            .and(place)
            .unless("custom_index", instance.custom_index, 0)
            .unless("mask", instance.mask, u8::MAX)
            .unless("sbt_offset", instance.sbt_offset, 0)
            .maybe("flags", (instance.flags != 0).then(|| Item::flags(instance.flags.into(), &INSTANCE_FLAGS)))
    }

    fn instance_array(&mut self, stem: &str, array: &'j InstanceArray) -> Table {
        self.pointer(&format!("{stem}-instances"), &array.data)
            .unless("pointers", array.of_pointers, false)
            .unless("motion", array.of_motion, false)
            .unless("primitive_offset", array.primitive_offset, 0)
            .with("count", array.count)
    }

    /// `stem` names the file that its bytes may need.
    pub(super) fn pointer(&mut self, stem: &str, pointer: &'j Pointer) -> Table {
        match *pointer {
            Pointer::Bytes(ref bytes) => Table::default().with("bytes", self.files.bytes(stem, &bytes[..])),
            Pointer::Buffer { buffer, offset } => Table::default()
                .with("buffer", self.keys.resource(Resource::Buffer(buffer)))
                .unless("offset", offset, 0),
            Pointer::Address(address) => Table::default().with("address", Item::hexadecimal(address)),
        }
    }
}

fn flags(build: &Build) -> Table {
    Table::default().with("flags", Item::flags(build.flags, &BUILD_FLAGS))
}

/// Free addresses for the meshes that have none, if some build's instances go into a file.
pub fn lend_addresses(job: &spvray_job::Job) -> HashMap<Handle<Structure>, u64> {
    let is_long = |build: &Build| matches!(&*build.inputs, Inputs::Instances(all) if all.len() > MAX_LISTED_INSTANCES);
    let taken: std::collections::HashSet<_> = job.structures.iter().filter_map(|it| it.address).collect();
    let lacks =
        |&it: &Handle<Structure>| job.structures[it].level == Level::Bottom && job.structures[it].address.is_none();
    let free = (1..).map(|number| number << 8).filter(|address| !taken.contains(address));
    if job.builds().any(is_long) { job.structures.handles().filter(lacks).zip(free).collect() } else { HashMap::new() }
}

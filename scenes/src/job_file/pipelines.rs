//! `[groups]` and `[pipelines]`: shader groups, and the tables of records that point to them.

use std::sync::Arc;

use spirv::{Op, StorageClass};
use spvray_job::pipeline_flags::*;
use spvray_job::{Data, Group, GroupHandle, GroupShaders, Handle, Pipeline, Shader, Stages, Table, Tables};
use spvray_module::Shape;

use super::node::Node;
use super::shaders::HIT_STAGES;
use super::{Loader, buffers, types};
use crate::{Result, suggest};

const REGIONS: [&str; 4] = ["raygen", "miss", "hit", "callable"];
/// The greatest `maxRayRecursionDepth` that devices commonly offer.
const DEEPEST: u32 = 31;

const FLAGS: [(&str, u32); 6] = [
    ("skip_triangles", SKIP_TRIANGLES),
    ("skip_aabbs", SKIP_AABBS),
    ("no_null_any_hit_shaders", NO_NULL_ANY_HIT_SHADERS),
    ("no_null_closest_hit_shaders", NO_NULL_CLOSEST_HIT_SHADERS),
    ("no_null_miss_shaders", NO_NULL_MISS_SHADERS),
    ("no_null_intersection_shaders", NO_NULL_INTERSECTION_SHADERS),
];

/// A record before it is laid out. With no group, it has the all-zero handle.
pub struct Record<'a> {
    pub node: Node<'a>,
    pub group: Option<Group>,
}

impl<'a> Loader<'a> {
    pub(super) fn add_pipelines(&mut self) -> Result<()> {
        for node in self.root.section("groups")? {
            self.program_names.claim(node.key, node)?;
            self.hit_shaders(node)?;
        }
        for node in self.root.section("pipelines")? {
            self.program_names.claim(node.key, node)?;
            node.with_keys(&[&REGIONS[..], &["recursion_depth", "flags"]].concat())?;
            let (pipeline, tables) = self.add_ray_pipeline(node.key, node, self.listed_records(node)?)?;
            self.pipelines.insert(node.key, (pipeline, Some(tables)));
        }
        Ok(())
    }

    pub(super) fn listed_records(&self, pipeline: Node<'a>) -> Result<[Vec<Record<'a>>; 4]> {
        let [raygen, miss, hit, callable] = REGIONS.map(|region| self.records(pipeline, region));
        Ok([raygen?, miss?, hit?, callable?])
    }

    /// The pipeline that a dispatch names. A shader's name stands for a pipeline made on the spot.
    pub(super) fn pipeline(&mut self, node: Node<'a>) -> Result<(Handle<Pipeline>, Option<Tables>)> {
        let name = node.string()?;
        let startable = |stage: &str| ["raygen", "compute", "fragment"].contains(&stage);
        if !self.pipelines.contains_key(name) {
            let Some(shader) = self.shaders.named(name).filter(|shader| startable(shader.stage)) else {
                let shaders = self.shaders.0.iter().filter(|shader| startable(shader.stage)).map(|shader| shader.name);
                let what = "pipeline, or raygen, compute or fragment shader";
                return Err(node.error(suggest::unknown(what, name, self.pipelines.keys().copied().chain(shaders))));
            };
            if shader.stage == "raygen" {
                let (pipeline, tables) =
                    self.add_ray_pipeline(name, node, self.implied_records(node, shader.handle)?)?;
                self.pipelines.insert(name, (pipeline, Some(tables)));
            } else {
                let stages = if shader.stage == "compute" { Stages::Compute } else { Stages::Fragment }(shader.handle);
                self.pipelines.insert(name, (self.job.pipelines.add(Pipeline { name: name.into(), stages }), None));
            }
        }
        Ok(self.pipelines[name])
    }

    /// Every miss shader, hit group and callable shader of the file, in its order.
    pub(super) fn implied_records(&self, node: Node<'a>, raygen: Handle<Shader>) -> Result<[Vec<Record<'a>>; 4]> {
        let all = |stage| self.shaders.of_stage(stage).map(|shader| self.general(node, shader.handle)).collect();
        Ok([vec![self.general(node, raygen)], all("miss"), self.implied_hit_records(node)?, all("callable")])
    }

    pub(super) fn general(&self, node: Node<'a>, shader: Handle<Shader>) -> Record<'a> {
        let name = self.job.shaders[shader].name.clone();
        Record { node, group: Some(Group { name, shaders: GroupShaders::General(shader) }) }
    }

    pub(super) fn implied_hit_records(&self, node: Node<'a>) -> Result<Vec<Record<'a>>> {
        let record = |name: &str, shaders| Record { node, group: Some(Group { name: name.into(), shaders }) };
        let groups = self.root.section("groups")?;
        let hit_shaders = HIT_STAGES.map(|stage| self.shaders.of_stage(stage).map(|it| it.handle).collect::<Vec<_>>());
        if !groups.is_empty() || hit_shaders.iter().all(Vec::is_empty) {
            return groups.into_iter().map(|group| Ok(record(group.key, self.hit_shaders(group)?))).collect();
        }
        if hit_shaders.iter().any(|shaders| shaders.len() > 1) {
            return Err(node.error("there are several hit shaders of one stage: say which go together in [groups]"));
        }
        let [closest_hit, any_hit, intersection] = hit_shaders.map(|shaders| shaders.first().copied());
        Ok(vec![record("hit", GroupShaders::Hit { closest_hit, any_hit, intersection })])
    }

    fn hit_shaders(&self, group: Node) -> Result<GroupShaders> {
        group.with_keys(&HIT_STAGES)?;
        let [closest_hit, any_hit, intersection] =
            HIT_STAGES.map(|stage| group.read(stage, |it| self.shaders.find(it, stage)));
        Ok(GroupShaders::Hit { closest_hit: closest_hit?, any_hit: any_hit?, intersection: intersection? })
    }

    fn records(&self, pipeline: Node<'a>, region: &str) -> Result<Vec<Record<'a>>> {
        let nodes = match pipeline.get(region) {
            Some(table) if table.get("records").is_some() => {
                table.with_keys(&["records", "stride", "size"])?.several("records")
            }
            _ => pipeline.several(region),
        };
        let record = |node: Node<'a>| {
            let name = if node.is_table() {
                node.with_keys(&["group", "value", "bytes", "addresses"])?.get("group")
            } else {
                Some(node)
            };
            Ok(Record { node, group: name.map(|name| self.group(name, region)).transpose()? })
        };
        nodes.into_iter().map(record).collect()
    }

    /// An entry of `[groups]`, or a shader in a group of its own. It need not suit the region: hosts get that wrong.
    fn group(&self, node: Node, region: &str) -> Result<Group> {
        let (name, groups) = (node.string()?, self.root.get("groups"));
        let shaders = match (groups.and_then(|groups| groups.get(name)), self.shaders.named(name)) {
            (Some(group), _) => self.hit_shaders(group)?,
            (_, Some(shader)) if HIT_STAGES.contains(&shader.stage) => {
                let [closest_hit, any_hit, intersection] =
                    HIT_STAGES.map(|it| (it == shader.stage).then_some(shader.handle));
                GroupShaders::Hit { closest_hit, any_hit, intersection }
            }
            (_, Some(shader)) if REGIONS.contains(&shader.stage) => GroupShaders::General(shader.handle),
            _ => {
                let suits = |stage: &str| stage == region || region == "hit" && HIT_STAGES.contains(&stage);
                let shaders = self.shaders.0.iter().filter(|shader| suits(shader.stage)).map(|shader| shader.name);
                let groups =
                    self.root.section("groups")?.into_iter().filter(|_| region == "hit").map(|group| group.key);
                return Err(node.error(suggest::unknown(
                    &format!("{region} shader or group"),
                    name,
                    groups.chain(shaders),
                )));
            }
        };
        Ok(Group { name: name.into(), shaders })
    }

    pub(super) fn add_ray_pipeline(
        &mut self,
        name: &str,
        node: Node,
        regions: [Vec<Record>; 4],
    ) -> Result<(Handle<Pipeline>, Tables)> {
        let mut groups: Vec<Group> = Vec::new();
        for group in regions.iter().flatten().filter_map(|record| record.group.as_ref()) {
            if !groups.iter().any(|known| is_same(known, group)) {
                groups.push(group.clone());
            }
        }
        let recursive =
            groups.iter().flat_map(|group| group.shaders.iter()).any(|shader| traces_deeper(&self.job.shaders[shader]));
        let depth = node.read("recursion_depth", |depth| depth.within(0..=DEEPEST))?;
        let stages = Stages::RayTracing {
            groups: groups.clone(),
            max_recursion_depth: depth.unwrap_or(if recursive { DEEPEST } else { 1 }),
            flags: node.read("flags", |flags| flags.flags(&FLAGS, u32::MAX))?.unwrap_or(0),
        };
        let pipeline = self.job.pipelines.add(Pipeline { name: name.into(), stages });
        let handle =
            |group: &Group| groups.iter().position(|it| is_same(it, group)).map(|at| GroupHandle::new(pipeline, at));
        let mut tables = [None; 4];
        for ((table, region), records) in tables.iter_mut().zip(REGIONS).zip(&regions).filter(|(_, it)| !it.is_empty())
        {
            *table =
                Some(self.add_table(format!("{name}.{region}"), node.get(region).unwrap_or(node), records, handle)?);
        }
        let [Some(raygen), miss, hit, callable] = tables else { return Err(node.error("`raygen` is missing")) };
        if regions[0].len() > 1 {
            return Err(regions[0][1].node.error("`raygen` takes one record; for another, add a pipeline"));
        }
        Ok((pipeline, Tables { raygen, miss, hit, callable }))
    }

    /// Records are written in order, so under too short a stride each spoils the end of the one before, as on a host.
    fn add_table(
        &mut self,
        name: String,
        node: Node,
        records: &[Record],
        handle: impl Fn(&Group) -> Option<GroupHandle>,
    ) -> Result<Handle<Table>> {
        let (mut shapes, mut contents) = (Vec::new(), Vec::new());
        for record in records {
            let (shape, data) = self.record_data(record)?;
            self.spend(record.node, data.bytes.len())?;
            shapes.push(shape);
            contents.push((record.group.as_ref().and_then(&handle), data));
        }
        let longest = GroupHandle::SIZE + contents.iter().map(|(_, data)| data.bytes.len()).max().unwrap_or(0);
        let given = node.read("stride", |stride| stride.within(0..=u32::MAX as usize))?;
        let stride = given.unwrap_or(longest.next_multiple_of(GroupHandle::SIZE));
        let needed = stride.saturating_mul(records.len() - 1).saturating_add(stride.max(longest));
        let size = node.read("size", |size| size.within(1..=usize::MAX))?.unwrap_or(needed);
        self.spend_on_resource(node, size.max(needed))?;
        let mut table = Data::from(vec![0; needed]);
        for (index, (handle, data)) in contents.into_iter().enumerate() {
            let (start, handle) = (index * stride, handle.map_or([0; GroupHandle::SIZE], GroupHandle::to_bytes));
            let record = [&handle[..], &data.bytes].concat();
            while table.addresses.pop_if(|offset| *offset + 8 > start).is_some() {}
            table.addresses.extend(data.addresses.iter().map(|offset| start + GroupHandle::SIZE + offset));
            table.bytes[start..][..record.len()].copy_from_slice(&record);
        }
        buffers::resize(&mut table, size);
        let table = self.job.tables.add(Table { name, stride: stride as u32, data: table });
        self.record_shapes.insert(table, shapes);
        Ok(table)
    }

    fn record_data(&mut self, record: &Record) -> Result<(Option<Arc<Shape>>, Data)> {
        record.node.only_with("addresses", "bytes")?;
        let declared = self.shaders.declared(record.group.iter().flat_map(|group| group.shaders.iter()));
        let declared: Vec<_> = declared.filter(|it| it.variable.class == StorageClass::ShaderRecordBufferKHR).collect();
        let shape = types::merge(declared.iter().filter_map(|it| it.shape.as_ref()));
        let data = match (record.node.choice(&["value", "bytes"])?, &shape, declared.iter().find(|it| it.variable.used))
        {
            (Some(bytes), ..) if bytes.key == "bytes" => self.raw_data(record.node, "bytes", "addresses")?,
            (Some(value), Some(shape), _) => self.data(value, shape)?,
            (Some(value), None, _) => {
                return Err(value.error("no shader of this group declares a shader record; use `bytes`"));
            }
            (None, _, Some(used)) => {
                let (shader, block) = (&self.job.shaders[used.shader].name, &used.variable.name);
                let advice = match super::small_tests::kind_of(record.node) {
                    Some(_) => "give this step a `record = { value = ... }`",
                    None => "in [pipelines], give its record as { group = ..., value = ... }",
                };
                return Err(record.node.error(format!("`{shader}` uses the shader record `{block}`: {advice}")));
            }
            (None, _, None) => Data::default(),
        };
        Ok((shape, data))
    }
}

fn is_same(a: &Group, b: &Group) -> bool {
    a.name == b.name && a.shaders.iter().eq(b.shaders.iter())
}

fn traces_deeper(shader: &Shader) -> bool {
    shader.entry.model != spirv::ExecutionModel::RayGenerationKHR
        && shader.module.instructions().any(|it| matches!(it.op, Op::TraceRayKHR | Op::TraceNV))
}

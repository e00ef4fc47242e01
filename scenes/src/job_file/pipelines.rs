//! `[groups]` and `[pipelines]`: shader groups, and the records that point to them.

use spvray_format::words::PIPELINE_FLAGS;
use spvray_job::{Group, GroupHandle, GroupShaders, Handle, Pipeline, Shader, Stages, Tables};

use super::Loader;
use super::node::Node;
use super::records::{NamedGroup, Record};
use super::shaders::HIT_STAGES;
use crate::{Result, suggest};

const REGIONS: [&str; 4] = Tables::NAMES;
/// The greatest `maxRayRecursionDepth` that devices commonly offer.
const DEEPEST: u32 = 31;

impl<'a> Loader<'a> {
    pub(super) fn add_pipelines(&mut self) -> Result<()> {
        for node in self.root.section("groups")? {
            self.program_names.claim(node.key, node)?;
            self.hit_shaders(node.with_keys(&HIT_STAGES)?)?;
        }
        for node in self.root.section("pipelines")? {
            self.program_names.claim(node.key, node)?;
            node.with_keys(&[&REGIONS[..], &["groups", "recursion_depth", "flags", "shader", "name"]].concat())?;
            let made = match node.get("shader") {
                Some(shader) => {
                    node.forbid(&[&REGIONS[..], &["groups", "recursion_depth", "flags"]].concat(), "with `shader`")?;
                    let is_fragment = self.shaders.named(shader.string()?).is_some_and(|it| it.stage == "fragment");
                    let shader = self.shaders.find(shader, if is_fragment { "fragment" } else { "compute" })?;
                    (self.add_lone_pipeline(node.name()?, shader), Tables::default())
                }
                None => self.add_ray_pipeline(&node.name()?, node, self.listed_records(node)?)?,
            };
            self.pipelines.insert(node.key, made);
        }
        Ok(())
    }

    pub(super) fn listed_records(&self, pipeline: Node<'a>) -> Result<[Vec<Record<'a>>; 4]> {
        let [raygen, miss, hit, callable] = REGIONS.map(|region| self.records(pipeline, region));
        Ok([raygen?, miss?, hit?, callable?])
    }

    /// The pipeline that a dispatch names. A shader's name stands for a pipeline made on the spot.
    pub(super) fn pipeline(&mut self, node: Node<'a>) -> Result<(Handle<Pipeline>, Tables)> {
        let name = node.string()?;
        let startable = |stage: &str| ["raygen", "compute", "fragment"].contains(&stage);
        if !self.pipelines.contains_key(name) {
            let Some(shader) = self.shaders.named(name).filter(|shader| startable(shader.stage)) else {
                let shaders = self.shaders.0.iter().filter(|shader| startable(shader.stage)).map(|shader| shader.name);
                let what = "pipeline, or raygen, compute or fragment shader";
                return Err(node.error(suggest::unknown(what, name, self.pipelines.keys().copied().chain(shaders))));
            };
            let made = if shader.stage == "raygen" {
                self.add_ray_pipeline(name, node, self.implied_records(node, shader.handle)?)?
            } else {
                (self.add_lone_pipeline(self.job.shaders[shader.handle].name.clone(), shader.handle), Tables::default())
            };
            self.pipelines.insert(name, made);
        }
        Ok(self.pipelines[name].clone())
    }

    /// Of a compute or a fragment shader.
    pub(super) fn add_lone_pipeline(&mut self, name: String, shader: Handle<Shader>) -> Handle<Pipeline> {
        let is_fragment = self.job.shaders[shader].entry.model == spirv::ExecutionModel::Fragment;
        let stages = if is_fragment { Stages::Fragment(shader) } else { Stages::Compute(shader) };
        self.job.pipelines.add(Pipeline { name, stages })
    }

    /// That of `"PIPELINE.GROUP"`, where the group goes by its name or its number.
    pub(super) fn group_handle(&self, node: Node) -> Result<GroupHandle> {
        let (pipeline, name) = node.string()?.split_once('.').ok_or_else(|| node.expected(r#""PIPELINE.GROUP""#))?;
        let unknown = || node.error(suggest::unknown("pipeline", pipeline, self.pipelines.keys()));
        let groups = self.job.pipelines[self.pipelines.get(pipeline).ok_or_else(unknown)?.0].groups();
        let found = groups.iter().find(|it| it.name == name).or_else(|| groups.get(name.parse::<usize>().ok()?));
        let unknown = || node.error(suggest::unknown("group", name, groups.iter().map(|it| &it.name)));
        found.map(|group| group.handle).ok_or_else(unknown)
    }

    /// Every miss shader, hit group and callable shader of the file, in its order.
    pub(super) fn implied_records(&self, node: Node<'a>, raygen: Handle<Shader>) -> Result<[Vec<Record<'a>>; 4]> {
        let all = |stage| self.shaders.of_stage(stage).map(|shader| self.general(node, shader.handle)).collect();
        Ok([vec![self.general(node, raygen)], all("miss"), self.implied_hit_records(node)?, all("callable")])
    }

    pub(super) fn general(&self, node: Node<'a>, shader: Handle<Shader>) -> Record<'a> {
        let name = self.job.shaders[shader].name.clone();
        Record { node, group: Some(NamedGroup { name, shaders: GroupShaders::General(shader) }) }
    }

    pub(super) fn implied_hit_records(&self, node: Node<'a>) -> Result<Vec<Record<'a>>> {
        let record = |name: &str, shaders| Record { node, group: Some(NamedGroup { name: name.into(), shaders }) };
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
        let listed = self.listed_groups(pipeline)?;
        let record = |node: Node<'a>| {
            let name = if node.is_table() {
                node.with_keys(&["group", "value", "bytes", "addresses"])?.get("group")
            } else {
                Some(node)
            };
            let own = |name: Node| listed.iter().map(|(it, _)| it).find(|it| Some(&*it.name) == name.as_str()).cloned();
            let group = name.map(|name| own(name).map_or_else(|| self.group(name, region), Ok));
            Ok(Record { node, group: group.transpose()? })
        };
        nodes.into_iter().map(record).collect()
    }

    /// A pipeline's `groups`, with the handles that they are given.
    fn listed_groups(&self, pipeline: Node) -> Result<Vec<(NamedGroup, Option<GroupHandle>)>> {
        let group = |(index, node): (usize, Node)| {
            if !node.is_table() {
                return Ok((self.group(node, "any")?, None));
            }
            node.with_keys(&[&HIT_STAGES[..], &["shader", "name", "handle"]].concat())?;
            let mut group = match node.get("shader") {
                Some(name) => node.forbid(&HIT_STAGES, "with `shader`").and_then(|()| self.group(name, "any"))?,
                None => NamedGroup { name: index.to_string(), shaders: self.hit_shaders(node)? },
            };
            group.name = node.read("name", Node::string)?.map_or(group.name, String::from);
            let handle = |it: Node| self.bytes(it)?.try_into().map(GroupHandle).map_err(|_| it.expected("32 bytes"));
            Ok((group, node.read("handle", handle)?))
        };
        pipeline.several("groups").into_iter().enumerate().map(group).collect()
    }

    /// An entry of `[groups]`, or a shader in a group of its own. It need not suit the region: hosts get that wrong.
    fn group(&self, node: Node, region: &str) -> Result<NamedGroup> {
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
                let takes_hits = ["hit", "any"].contains(&region);
                let suits = |stage: &str| {
                    stage == region
                        || takes_hits && HIT_STAGES.contains(&stage)
                        || region == "any" && REGIONS.contains(&stage)
                };
                let shaders = self.shaders.0.iter().filter(|shader| suits(shader.stage)).map(|shader| shader.name);
                let groups = self.root.section("groups")?.into_iter().filter(|_| takes_hits).map(|group| group.key);
                let what = format!("{region} shader or group");
                return Err(node.error(suggest::unknown(what.trim_start_matches("any "), name, groups.chain(shaders))));
            }
        };
        Ok(NamedGroup { name: name.into(), shaders })
    }

    pub(super) fn add_ray_pipeline(
        &mut self,
        name: &str,
        node: Node,
        regions: [Vec<Record>; 4],
    ) -> Result<(Handle<Pipeline>, Tables)> {
        let mut named = self.listed_groups(node)?;
        for group in regions.iter().flatten().filter_map(|record| record.group.as_ref()) {
            if named.iter().all(|(known, _)| known != group) {
                named.push((group.clone(), None));
            }
        }
        let groups = named.iter().enumerate().map(|(index, (NamedGroup { name, shaders }, handle))| Group {
            name: name.clone(),
            shaders: *shaders,
            handle: handle.unwrap_or(GroupHandle::invented(self.job.pipelines.len(), index)),
        });
        let groups: Vec<_> = groups.collect();
        let recursive =
            groups.iter().flat_map(|group| group.shaders.iter()).any(|shader| traces_deeper(&self.job.shaders[shader]));
        let depth = node.read("recursion_depth", |depth| depth.within(0..=DEEPEST))?;
        let stages = Stages::RayTracing {
            groups: groups.clone(),
            max_recursion_depth: depth.unwrap_or(if recursive { DEEPEST } else { 1 }),
            flags: node.read("flags", |flags| flags.flags(&PIPELINE_FLAGS, u32::MAX))?.unwrap_or(0),
        };
        let pipeline = self.job.pipelines.add(Pipeline { name: name.into(), stages });
        self.unflagged.extend(node.get("flags").is_none().then_some(pipeline));
        let handle = |group: &NamedGroup| {
            named.iter().position(|(known, _)| known == group).map_or(GroupHandle::ZERO, |index| groups[index].handle)
        };
        let mut tables = [const { None }; 4];
        for ((table, region), records) in tables.iter_mut().zip(REGIONS).zip(&regions).filter(|(_, it)| !it.is_empty())
        {
            *table =
                Some(self.add_table(format!("{name}.{region}"), node.get(region).unwrap_or(node), records, handle)?);
        }
        match &regions[0][..] {
            [] if node.get("groups").is_none() => Err(node.error("`raygen` is missing")),
            [_, second, ..] => Err(second.node.error("`raygen` takes one record; for another, add a pipeline")),
            _ => Ok((pipeline, tables.into())),
        }
    }

    /// A pipeline with no `flags` allows the motion and the micromaps that the job has.
    pub(super) fn imply_pipeline_flags(&mut self) {
        let needed = self.job.needed_pipeline_flags();
        for &pipeline in &self.unflagged {
            if let Stages::RayTracing { flags, .. } = &mut self.job.pipelines[pipeline].stages {
                *flags = needed;
            }
        }
    }
}

fn traces_deeper(shader: &Shader) -> bool {
    shader.entry.model != spirv::ExecutionModel::RayGenerationKHR
        && shader.module.instructions().any(|it| it.payload_position().is_some())
}

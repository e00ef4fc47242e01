//! The steps `call`, `invoke` and `trace`: a harness, in a pipeline of its own, dispatched once for each case.

use std::sync::Arc;

use spirv::{ExecutionModel, StorageClass};
use spvray_job::{
    Binding, Buffer, BufferRange, Condition, Data, Descriptor, Dispatch, Expectation, GroupShaders, Handle, Launch,
    Pipeline, Resource, Shader, Structure, Tables,
};
use spvray_module::Packing;

use super::node::Node;
use super::records::{NamedGroup, Record};
use super::shaders::CALLEES;
use super::{Declared, Loader, SmallTest};
use crate::harness::{Callee, Harness, Interface, rays, subject};
use crate::value::HostShapes;
use crate::{Result, suggest};

/// Each has its own copy of a module.
const MAX_SMALL_TESTS: usize = 1 << 12;

#[derive(Clone)]
pub struct Prepared {
    /// What its buffers and tables are named after.
    name: String,
    interface: Arc<Interface>,
    pipeline: Handle<Pipeline>,
    tables: Option<Tables>,
    scene: Option<Handle<Structure>>,
}

impl<'a> Loader<'a> {
    pub(super) fn prepare_small_test(&mut self, step: Node<'a>, kind: Node<'a>) -> Result<Handle<Pipeline>> {
        if self.harnesses.len() == MAX_SMALL_TESTS {
            return Err(step.error(format!("a job may have at most {MAX_SMALL_TESTS} small tests; use `cases`")));
        }
        let prepared = match kind.key {
            "trace" => self.prepare_trace(step, kind)?,
            "call" => {
                let (shader, callee) = self.callee(kind)?;
                self.prepare_subject(step, kind, &shader, Some(&callee))?
            }
            _ => self.prepare_subject(step, kind, &self.stage_alone(kind)?, None)?,
        };
        self.harnesses.push(prepared.clone());
        Ok(prepared.pipeline)
    }

    /// `SHADER.FUNCTION`, or a function of the only shader.
    fn callee(&mut self, node: Node) -> Result<(Shader, Callee)> {
        let (text, shaders) = (node.string()?, self.root.section("shaders")?);
        let named =
            text.split_once('.').map(|(name, function)| (shaders.iter().find(|it| it.key == name), name, function));
        let (source, function) = match (named, &shaders[..]) {
            (Some((Some(source), _, function)), _) => (*source, function),
            (_, &[only]) => (only, text),
            (Some((_, name, _)), _) => {
                return Err(node.error(suggest::unknown("shader", name, shaders.iter().map(|it| it.key))));
            }
            (None, _) => return Err(node.error(format!("say which shader has the function, as in `SHADER.{text}`"))),
        };
        let handle = self.shaders.named(source.key).expect("every entry of [shaders] is loaded").handle;
        let shader = self.shaders.with_functions(&self.job, handle, source)?;
        let callee = Callee::find(&shader, function).map_err(|cause| node.error(cause))?;
        Ok((shader, callee))
    }

    fn stage_alone(&self, node: Node) -> Result<Shader> {
        let name = node.string()?;
        let all = || self.shaders.0.iter().filter(|shader| CALLEES.contains(&shader.stage));
        let what = "any-hit, closest-hit, intersection, miss or callable shader";
        let unknown = || node.error(suggest::unknown(what, name, all().map(|shader| shader.name)));
        all()
            .find(|shader| shader.name == name)
            .map(|shader| self.job.shaders[shader.handle].clone())
            .ok_or_else(unknown)
    }

    fn prepare_subject(
        &mut self,
        step: Node<'a>,
        kind: Node<'a>,
        of: &Shader,
        callee: Option<&Callee>,
    ) -> Result<Prepared> {
        let Harness { shader, interface } =
            subject::wrap(of, callee, &self.slots).map_err(|error| kind.blame(error))?;
        let (model, needs_tables) = (shader.entry.model, subject::needs_tables(&shader));
        let name = self.test_name(callee.map_or(&of.name, |callee| &callee.name));
        let (harness, mut scene) = (self.add_harness(kind, shader)?, None);
        let node = step.read("record", |it| it.with_keys(&["value", "bytes", "addresses"]))?.unwrap_or(step);
        let record = |shaders| Record { node, group: Some(NamedGroup { name: name.clone(), shaders }) };
        if !needs_tables {
            step.forbid(&["pipeline"], "where nothing traces a ray or executes a callable shader")?;
        }
        let (options, regions) = match model {
            ExecutionModel::GLCompute => {
                step.forbid(&["record"], "outside ray tracing")?;
                let pipeline = self.add_lone_pipeline(name.clone(), harness);
                return Ok(Prepared { name, interface: interface.into(), pipeline, tables: None, scene });
            }
            ExecutionModel::AnyHitKHR => {
                let builds = rays::add_target(&mut self.job, &format!("{name}.target"));
                scene = Some(builds[1].target);
                self.descriptions.extend(builds.map(|build| (build.target, build)));
                let raygen = self.add_harness(kind, rays::shooter(&self.slots)?)?;
                let hit = record(GroupShaders::Hit { closest_hit: None, any_hit: Some(harness), intersection: None });
                (kind, [vec![self.general(kind, raygen)], vec![Record { node: kind, group: None }], vec![hit], vec![]])
            }
            _ => {
                let (options, mut regions) =
                    if needs_tables { self.tables_for(step, kind, harness)? } else { (kind, Default::default()) };
                regions[0] = vec![record(GroupShaders::General(harness))];
                (options, regions)
            }
        };
        let (pipeline, tables) = self.add_ray_pipeline(&name, options, regions)?;
        Ok(Prepared { name, interface: interface.into(), pipeline, tables: Some(tables), scene })
    }

    /// The job's any-hit and intersection shaders take part, and ours replace its closest-hit shaders.
    fn prepare_trace(&mut self, step: Node<'a>, kind: Node<'a>) -> Result<Prepared> {
        step.forbid(&["record"], "for `trace`")?;
        let (scene, name) = (self.scope.top_level(kind.string()?, kind)?, self.test_name(kind.string()?));
        let (options, mut hit) = match step.get("pipeline") {
            Some(name) => {
                let pipeline = self.listed_pipeline(name)?;
                let [_, _, hit, _] = self.listed_records(pipeline)?;
                (pipeline, hit)
            }
            None if self.shaders.of_stage("any_hit").chain(self.shaders.of_stage("intersection")).next().is_some() => {
                (kind, self.implied_hit_records(kind)?)
            }
            None => (kind, Vec::new()),
        };
        let shaders = hit.iter().flat_map(|record| &record.group).flat_map(|group| group.shaders.iter());
        let payload = self.payload_of(shaders).map_err(|error| kind.blame(error))?;
        let tracer = rays::tracer(&self.slots, payload).map_err(|error| kind.blame(error))?;
        let harness = self.add_harness(kind, tracer.raygen.shader)?;
        let (on_triangle, on_box) =
            (self.add_harness(kind, tracer.on_triangle)?, self.add_harness(kind, tracer.on_box)?);
        let is_record = |it: &Declared| it.variable.class == StorageClass::ShaderRecordBufferKHR;
        let is_plain = hit.is_empty();
        hit.extend(is_plain.then_some(Record { node: kind, group: None }));
        for record in &mut hit {
            let (name, any_hit, intersection) = match record.group.take() {
                Some(NamedGroup { name, shaders: GroupShaders::Hit { any_hit, intersection, .. } }) => {
                    (name, any_hit, intersection)
                }
                _ => ("hit".into(), None, None),
            };
            if self.shaders.declared(any_hit.into_iter().chain(intersection)).all(|it| !is_record(it)) {
                record.node = kind;
            }
            let closest_hit = Some(if intersection.is_some() { on_box } else { on_triangle });
            record.group = Some(NamedGroup { name, shaders: GroupShaders::Hit { closest_hit, any_hit, intersection } });
        }
        let regions = [vec![self.general(kind, harness)], vec![Record { node: kind, group: None }], hit, Vec::new()];
        let (pipeline, mut tables) = self.add_ray_pipeline(&name, options, regions)?;
        if let Some(table) = tables.hit.as_mut().filter(|_| is_plain) {
            // Every index reaches the one record.
            table.stride = 0;
        }
        let interface = tracer.raygen.interface.into();
        Ok(Prepared { name, interface, pipeline, tables: Some(tables), scene: Some(scene) })
    }

    /// The payload of the first any-hit shader that has one.
    fn payload_of(&self, shaders: impl Iterator<Item = Handle<Shader>>) -> Result<Option<rays::Payload>> {
        for shader in shaders.map(|it| &self.job.shaders[it]).filter(|it| it.entry.model == ExecutionModel::AnyHitKHR) {
            let variables = shader.module.interface(&shader.entry)?;
            let payloads = variables.iter().filter(|it| it.class == StorageClass::IncomingRayPayloadKHR);
            if let Some(payload) = payloads.max_by_key(|it| it.used) {
                let mut shapes = HostShapes::new(shader);
                let own = shapes.in_spirv(payload.ty, Packing::Words)?;
                return Ok(Some(rays::Payload { own, host: shapes.of(payload.ty, Packing::Words)? }));
            }
        }
        Ok(None)
    }

    /// The records of the step's `pipeline`, or else the implied ones; and the node that has the pipeline's options.
    fn tables_for(
        &self,
        step: Node<'a>,
        kind: Node<'a>,
        raygen: Handle<Shader>,
    ) -> Result<(Node<'a>, [Vec<Record<'a>>; 4])> {
        match step.read("pipeline", |name| self.listed_pipeline(name))? {
            Some(pipeline) => Ok((pipeline, self.listed_records(pipeline)?)),
            None => Ok((kind, self.implied_records(kind, raygen)?)),
        }
    }

    fn listed_pipeline(&self, node: Node) -> Result<Node<'a>> {
        let (name, all) = (node.string()?, self.root.section("pipelines")?);
        let unknown = || node.error(suggest::unknown("pipeline", name, all.iter().map(|it| it.key)));
        all.iter().find(|it| it.key == name).copied().ok_or_else(unknown)
    }

    fn add_harness(&mut self, at: Node, shader: Shader) -> Result<Handle<Shader>> {
        // Reading a module takes several times its size.
        self.spend(at, 16 * size_of_val(shader.module.words()))?;
        let own = [self.slots.given, self.slots.results, self.slots.scene];
        self.shaders.add_harness(&mut self.job, shader, &own).map_err(|error| at.blame(error))
    }

    /// A name that is safe in a file's, such as `fresnel-2` for the job's second small test.
    fn test_name(&self, subject: &str) -> String {
        let letters: String = subject.chars().filter(|&c| c.is_alphanumeric() || c == '_').take(24).collect();
        format!("{letters}-{}", self.harnesses.len() + 1)
    }

    pub(super) fn small_test(&mut self, step: Node<'a>, kind: Node<'a>) -> Result<(Dispatch, Option<Expectation>)> {
        let Prepared { name, interface, pipeline, tables, scene } = self.harnesses[self.small_tests.len()].clone();
        let cases = self.cases(step, kind, &interface)?;
        let results = vec![0; cases.count as usize * interface.results_size() as usize];
        let mut bindings = self.bindings(step, pipeline)?;
        let mut bind = |binding, descriptor| bindings.push(Binding { set: 0, binding, descriptors: vec![descriptor] });
        let [given, results] =
            [(self.slots.given, "given", cases.rows), (self.slots.results, "results", results.into())].map(
                |(binding, part, mut data): (u32, &str, Data)| {
                    let size = data.bytes.len().max(4);
                    data.bytes.resize(size, 0);
                    let buffer = self.job.buffers.add(Buffer { name: format!("{name}.{part}"), data, address: None });
                    bind(binding, Descriptor::buffer(BufferRange { buffer, offset: 0, size }));
                    buffer
                },
            );
        scene.into_iter().for_each(|scene| bind(self.slots.scene, Descriptor::TopLevel(scene)));
        self.small_tests.push(SmallTest { interface, cases: cases.count, given, results });

        let (size, place) = ([cases.count, 1, 1], kind.place());
        let launch = tables.map_or(Launch::workgroups(size), |tables| Launch::rays(tables, size));
        let expectation = (!cases.expected.is_empty()).then(|| Expectation {
            place: place.clone(),
            resource: Resource::Buffer(results),
            condition: Condition::Values(cases.expected.into()),
        });
        Ok((Dispatch { is_harness: true, ..Dispatch::new(place, pipeline, launch, bindings) }, expectation))
    }
}

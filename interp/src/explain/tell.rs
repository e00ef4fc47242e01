//! Reads a tape as a tree. A tape may end anywhere, and then all that is open stays unfinished.

use std::collections::HashMap;
use std::iter::Peekable;
use std::sync::Arc;

use spirv::{ExecutionModel, Op};
use spvray_accel::Hit;
use spvray_job::{Handle, Shader};
use spvray_module::{Id, Location, Module, Packing, Scalar, Sequence, Shape, Shapes, Type};

use super::scenery::Scenery;
use super::story::*;
use super::value::{Moment, Value};
use crate::bind::prepared::Prepared;
use crate::bind::table::Terms;
use crate::check::{Finding, Tally};
use crate::code::ir::{QueryOp, RayUse};
use crate::code::site::At;
use crate::lower::probed::sent_variable;
use crate::tape::entry::{Entry, Sent, Words};
use crate::tape::history::Time;
use crate::tape::past::{Home, Past};

/// What a tape refers to.
pub struct Context<'a> {
    pub prepared: &'a Prepared,
    pub scenery: &'a Scenery,
    pub past: Arc<Past>,
    pub dispatch: usize,
    pub launch_id: [u32; 3],
}

pub struct Teller<'a> {
    context: Context<'a>,
    entries: Peekable<std::vec::IntoIter<(Time, Entry)>>,
    time: Time,
    locations: HashMap<At, Arc<Location>>,
    shapes: HashMap<(Handle<Shader>, Id), Option<Arc<Shape>>>,
    rays: usize,
    pub findings: Vec<Finding>,
    pub printed: Vec<String>,
}

impl<'a> Teller<'a> {
    pub fn new(context: Context<'a>, entries: Vec<(Time, Entry)>) -> Self {
        let (entries, locations, shapes) = (entries.into_iter().peekable(), HashMap::new(), HashMap::new());
        Self { context, entries, time: 0, locations, shapes, rays: 0, findings: Vec::new(), printed: Vec::new() }
    }

    /// The next entry, if it is `wanted`. Findings on the way to it go to `events`.
    fn next_if(&mut self, events: &mut Vec<Event>, wanted: impl Fn(&Entry) -> bool) -> Option<Entry> {
        loop {
            let (time, entry) = self.entries.next_if(|(_, it)| matches!(it, Entry::Finding(..)) || wanted(it))?;
            self.time = time;
            let Entry::Finding(at, sighting) = entry else { return Some(entry) };
            let mut tally = Tally::default();
            tally.add(*sighting, self.context.dispatch, &[self.context.launch_id]);
            for finding in tally.findings(self.context.prepared) {
                self.findings.push(finding.clone());
                events.push(Event { at: self.locate(at), what: What::Finding(finding.into()) });
            }
        }
    }

    /// The shader that starts next, if one does.
    pub fn run(&mut self, outer: &mut Vec<Event>, terms: Option<Terms>) -> Option<Run> {
        let Entry::Start(shader) = self.next_if(outer, |entry| matches!(entry, Entry::Start(_)))? else { return None };
        let mut events = Vec::new();
        // The event of each query variable's latest initialisation.
        let mut queries = HashMap::new();
        while let Some(entry) = self.next_if(&mut events, |_| true) {
            // The findings that a trace makes come after it.
            let mut after = Vec::new();
            let (at, what) = match entry {
                Entry::Trace { at, ray, usage, table, payload } => {
                    (at, self.trace(at, ray, usage, table, payload, &mut after))
                }
                Entry::Execute { at, ray, hit, is_miss, payload } => {
                    let hit = hit.map(|(scene, hit)| self.context.scenery.primitive(Some(scene), &ray, hit));
                    let (mut payload, shading) = (self.exchange(at, payload), self.lookup(&mut after, None));
                    self.hand_back(at, &mut payload, &mut after);
                    (at, What::Execute(Execute { ray, hit, is_miss, payload, shading }.into()))
                }
                Entry::Call { at, data } => {
                    let (mut data, lookup) = (self.exchange(at, data), self.lookup(&mut after, None));
                    self.hand_back(at, &mut data, &mut after);
                    (at, What::Call(Call { data, lookup }.into()))
                }
                Entry::Report { at, t, kind, interval, attributes } => {
                    let attributes = self.attributes(at, attributes);
                    let any_hit = self.lookup(&mut after, terms);
                    let accepted = self.returned(&mut after).is_some_and(|words| words[0].bits != 0);
                    (at, What::Report(Report { t, kind, interval, attributes, any_hit, accepted }.into()))
                }
                Entry::Initialize { at, query, ray } => {
                    queries.insert(query, events.len());
                    let (variable, path) = (self.query_name(at), self.path(ray));
                    (at, What::Query(Query { variable, path, operations: Vec::new() }.into()))
                }
                Entry::Query { at, query, op, words, candidate, committed } => {
                    if let Some(What::Query(query)) = queries.get(&query).map(|&index| &mut events[index].what) {
                        self.operate(query, at, op, words, candidate, committed);
                    }
                    continue;
                }
                Entry::Ignore(at) => (at, What::Ignore),
                Entry::Terminate(at) => (at, What::Terminate),
                Entry::Print(at, text) => {
                    self.printed.push(text.clone());
                    (at, What::Print(text))
                }
                Entry::Write { at, target, shape, words, stored } => {
                    let shape = shape.or_else(|| self.pointee(at));
                    let resource = stored.as_ref().map(|&(to, _)| (to, self.context.prepared.job.name_of(to).into()));
                    let stored = stored.map(|(_, bytes)| bytes).unwrap_or_default();
                    (at, What::Write(Write { target, value: self.value(at, shape, words), resource, stored }.into()))
                }
                _ => break,
            };
            events.push(Event { at: self.locate(at), what });
            events.append(&mut after);
        }
        for event in &mut events {
            if let What::Query(query) = &mut event.what {
                settle(&mut query.path);
            }
        }
        let shader = &self.context.prepared.job.shaders[shader];
        Some(Run { shader: shader.name.clone(), stage: shader.entry.model, events })
    }

    fn trace(
        &mut self,
        at: At,
        ray: Sent,
        usage: RayUse,
        table: [u32; 3],
        payload: Words,
        events: &mut Vec<Event>,
    ) -> What {
        let [sbt_offset, sbt_stride, miss_index] = table;
        let terms = |primitive: &Primitive| Terms {
            instance_offset: primitive.sbt_offset,
            geometry: primitive.hit.geometry,
            stride: sbt_stride & 0xF,
            offset: sbt_offset & 0xF,
        };
        let (mut path, mut payload, mut shading) = (self.path(ray), self.exchange(at, payload), None);
        let mut skipped_any_hit = None;
        while let Some(entry) = self.next_if(events, |it| matches!(it, Entry::Candidate(_) | Entry::Closest(..))) {
            if let Entry::Candidate(hit) = entry {
                let primitive = self.context.scenery.primitive(path.scene, &path.ray, hit);
                let lookup = self.lookup(events, Some(terms(&primitive)));
                let fate = if self.entries.peek().is_some() { verdict(&hit, lookup.as_ref()) } else { Fate::Open };
                path.candidates.push(Candidate { primitive, fate, lookup });
            } else if let Entry::Closest(hit, skipped) = entry {
                skipped_any_hit = skipped.map(|shader| self.context.prepared.job.shaders[shader].name.clone());
                (path.hit, path.finished) =
                    (hit.map(|hit| self.context.scenery.primitive(path.scene, &path.ray, hit)), true);
                shading = self.lookup(events, path.hit.as_ref().map(terms));
            }
        }
        settle(&mut path);
        self.hand_back(at, &mut payload, events);
        let (timed, fills_hit_object) = (usage.timed, usage.fills_hit_object());
        What::Trace(
            Trace {
                path,
                sbt_offset,
                sbt_stride,
                miss_index,
                payload,
                shading,
                skipped_any_hit,
                timed,
                fills_hit_object,
            }
            .into(),
        )
    }

    /// A path on which nothing is settled yet.
    fn path(&mut self, Sent { ray, scene, crossings }: Sent) -> Path {
        let crossing = |crossing: spvray_accel::Crossing| Crossing {
            primitive: self.context.scenery.primitive(scene, &ray, crossing.hit),
            reason: crossing.culled.map_or(Unseen::NotReached, Unseen::Culled),
        };
        let unseen = crossings.into_iter().map(crossing).collect();
        self.rays += 1;
        Path { number: self.rays, ray, scene, candidates: Vec::new(), hit: None, unseen, finished: false }
    }

    fn lookup(&mut self, events: &mut Vec<Event>, terms: Option<Terms>) -> Option<Lookup> {
        let entry = self.next_if(events, |entry| matches!(entry, Entry::Lookup { .. }))?;
        let Entry::Lookup { stage, index, table, found } = entry else { return None };
        let own_terms = terms.filter(|_| stage != ExecutionModel::MissKHR);
        Some(Lookup { stage, index, terms: own_terms, table, found, run: self.run(events, terms) })
    }

    fn returned(&mut self, events: &mut Vec<Event>) -> Option<Words> {
        let entry = self.next_if(events, |entry| matches!(entry, Entry::Returned(_)))?;
        if let Entry::Returned(words) = entry { Some(words) } else { None }
    }

    /// The variable that the trace or call at `at` sends.
    fn exchange(&mut self, at: At, words: Words) -> Option<Exchange> {
        let module = self.module(at);
        let pointer = sent_variable(module.instruction(at.instruction))?;
        let shape = self.shape(at, pointee_type(module, pointer)?);
        let name = module.name_of(pointer).filter(|name| !name.is_empty()).unwrap_or("payload").into();
        Some(Exchange { name, before: self.value(at, shape, words), after: None })
    }

    /// Those that the shader at `at` reports.
    fn attributes(&mut self, at: At, words: Words) -> Option<Value> {
        let (module, declared) =
            (self.module(at), self.context.prepared.program(at.shader).signature.attributes.as_ref()?);
        let shape = self.shape(at, pointee_type(module, module.instruction(declared.instruction).result)?);
        Some(self.value(at, shape, words))
    }

    fn hand_back(&mut self, at: At, exchange: &mut Option<Exchange>, events: &mut Vec<Event>) {
        if let (Some(words), Some(exchange)) = (self.returned(events), exchange) {
            exchange.after = self.exchange(at, words).map(|returned| returned.before);
        }
    }

    fn operate(&mut self, query: &mut Query, at: At, op: QueryOp, words: Words, candidate: Hit, hit: Option<Hit>) {
        let (path, scenery) = (&mut query.path, self.context.scenery);
        let operation = match op {
            QueryOp::Proceed if words[0].bits == 0 => {
                path.finished = true;
                Operation::Proceed(None)
            }
            QueryOp::Proceed => {
                let fate = if candidate.triangle { Fate::Ignored } else { Fate::Empty };
                path.candidates.push(Candidate {
                    primitive: scenery.primitive(path.scene, &path.ray, candidate),
                    fate,
                    lookup: None,
                });
                Operation::Proceed(Some(path.candidates.len() - 1))
            }
            QueryOp::Confirm => Operation::Confirm,
            QueryOp::Generate => Operation::Generate(f32::from_bits(words[0].bits)),
            QueryOp::Get { committed, .. } => {
                let it = self.module(at).instruction(at.instruction);
                let property = format!("{:?}", it.op).replace("RayQueryGet", "").replace("Intersection", "");
                let shape = self.shape(at, it.result_type);
                Operation::Get {
                    property: property.replace("KHR", ""),
                    committed: (it.operands.len() > 1).then_some(committed),
                    value: self.value(at, shape, words),
                }
            }
            QueryOp::Terminate => Operation::Terminate,
            QueryOp::Declare | QueryOp::Initialize | QueryOp::Record => {
                unreachable!("these leave no entry, or one of their own")
            }
        };
        if let Some(last) = path.candidates.last_mut().filter(|last| hit.is_some_and(|it| same(&it, &last.primitive))) {
            last.fate = Fate::Superseded;
        }
        path.hit = hit.map(|hit| scenery.primitive(path.scene, &path.ray, hit));
        query.operations.push((self.locate(at), operation));
    }

    fn query_name(&self, at: At) -> String {
        let module = self.module(at);
        let pointer = Id(module.instruction(at.instruction).operands[0]);
        module.name_of(pointer).map_or_else(|| pointer.to_string(), String::from)
    }

    /// The shape of what an instruction writes through its pointer.
    fn pointee(&mut self, at: At) -> Option<Arc<Shape>> {
        let module = self.module(at);
        let ids = module.instruction(at.instruction).leading_ids();
        self.shape(at, ids.into_iter().find_map(|id| pointee_type(module, id))?)
    }

    fn shape(&mut self, at: At, ty: Id) -> Option<Arc<Shape>> {
        let shader = &self.context.prepared.job.shaders[at.shader];
        self.shapes.entry((at.shader, ty)).or_insert_with(|| specialized(shader).of(ty, Packing::Words).ok()).clone()
    }

    /// Words that do not fit the shape are shown as they are.
    fn value(&self, at: At, shape: Option<Arc<Shape>>, words: Words) -> Value {
        let word = Shape::scalar(Scalar::Uint(32), Packing::Words);
        let raw = || Shape::sequence(Sequence::Array, word.clone(), Some(words.len() as u32), 4);
        let shape = shape.filter(|shape| shape.size as usize == 4 * words.len()).or_else(raw).unwrap_or(word);
        let moment = Moment { past: self.context.past.clone(), module: self.module(at).clone(), time: self.time };
        moment.value(shape, Home::Words(words))
    }

    fn module(&self, at: At) -> &'a Arc<Module> {
        &self.context.prepared.job.shaders[at.shader].module
    }

    fn locate(&mut self, at: At) -> Arc<Location> {
        self.locations.entry(at).or_insert_with(|| at.locate(&self.context.prepared.job).into()).clone()
    }
}

fn specialized(shader: &Shader) -> Shapes<'_> {
    let (module, mut shapes) = (&shader.module, Shapes::new(&shader.module));
    for it in module.globals().filter(|it| it.op == Op::SpecConstant) {
        let id = module.decoration(it.result, spirv::Decoration::SpecId);
        if let Some(&bits) = id.and_then(|id| shader.specialization.get(&id)) {
            shapes.specialize(it.result, bits as u32);
        }
    }
    shapes
}

fn pointee_type(module: &Module, pointer: Id) -> Option<Id> {
    let ty = module.ty(module.definition(pointer)?.result_type)?;
    if let Type::Pointer { pointee, .. } = *ty { Some(pointee) } else { None }
}

/// What a candidate's shader made of it.
fn verdict(hit: &Hit, lookup: Option<&Lookup>) -> Fate {
    let run = lookup.and_then(|lookup| lookup.run.as_ref());
    let events = run.map(Run::all_events).unwrap_or_default();
    let ignored = events.iter().any(|event| matches!(event.what, What::Ignore));
    let reported = events.iter().any(|event| matches!(&event.what, What::Report(report) if report.accepted));
    match (reported || hit.triangle && !ignored, ignored) {
        (true, _) => Fate::Superseded,
        (false, true) => Fate::Ignored,
        (false, false) => Fate::Empty,
    }
}

fn identity(hit: &Hit) -> (u32, u32, u32) {
    (hit.instance, hit.geometry, hit.primitive)
}

fn same(hit: &Hit, primitive: &Primitive) -> bool {
    identity(hit) == identity(&primitive.hit)
}

/// Marks the candidate that won, and leaves among the unseen only what no shader saw.
fn settle(Path { candidates, hit, unseen, .. }: &mut Path) {
    let won = |primitive: &Primitive| hit.as_ref().is_some_and(|hit| same(&hit.hit, primitive));
    if let Some(winner) = candidates.iter_mut().rfind(|it| it.fate == Fate::Superseded && won(&it.primitive)) {
        winner.fate = Fate::Closest;
    }
    let seen = candidates.iter().map(|candidate| &candidate.primitive).chain(&*hit);
    let seen: std::collections::HashSet<_> = seen.map(|primitive| identity(&primitive.hit)).collect();
    unseen.retain(|crossing| !seen.contains(&identity(&crossing.primitive.hit)));
    for crossing in unseen.iter_mut().filter(|crossing| crossing.reason == Unseen::NotReached) {
        if hit.as_ref().is_some_and(|hit| crossing.primitive.hit.t >= hit.hit.t) {
            crossing.reason = Unseen::Behind;
        }
    }
}

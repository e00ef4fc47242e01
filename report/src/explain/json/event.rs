//! What a shader did. An event's lookup holds the run of the shader that it started.

use serde::Serialize;
use spvray_interp::record::{self, Fate, Found, Scenery};
use spvray_interp::stage_name;
use spvray_oracle::report::JsonNumber;

use super::geometry::{Bystander, Crossing, Primitive};
use super::value::{Value, float};
use crate::explain::text::MAX_SEARCHES;
use crate::explain::words;
use crate::json::{Finding, Location};

#[derive(Serialize)]
pub struct Run<'a> {
    shader: &'a str,
    stage: String,
    events: Vec<Event<'a>>,
}

#[derive(Serialize)]
pub struct Event<'a> {
    at: Location<'a>,
    #[serde(flatten)]
    what: What<'a>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum What<'a> {
    Trace {
        #[serde(flatten)]
        path: Box<Path<'a>>,
        sbt_offset: u32,
        sbt_stride: u32,
        miss_index: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        time: Option<JsonNumber>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        fills_hit_object: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        skipped_any_hit: Option<&'a str>,
        payload: Option<Exchange<'a>>,
        lookup: Option<Box<Lookup<'a>>>,
    },
    Execute {
        holds: &'static str,
        hit: Option<Box<Primitive<'a>>>,
        payload: Option<Exchange<'a>>,
        lookup: Option<Box<Lookup<'a>>>,
    },
    Query {
        #[serde(flatten)]
        path: Box<Path<'a>>,
        variable: &'a str,
        operations: Vec<PlacedOperation<'a>>,
    },
    Call {
        data: Option<Exchange<'a>>,
        lookup: Option<Box<Lookup<'a>>>,
    },
    Report {
        t: JsonNumber,
        hit_kind: u32,
        attributes: Option<Value>,
        accepted: bool,
        lookup: Option<Box<Lookup<'a>>>,
    },
    Ignore,
    Terminate,
    Print {
        text: &'a str,
    },
    Write {
        target: &'a str,
        value: Value,
        resource: Option<&'a str>,
        stored: Vec<Stored>,
    },
    Finding {
        finding: Box<Finding<'a>>,
    },
}

#[derive(Serialize)]
struct Stored {
    offset: usize,
    /// In hexadecimal.
    bytes: String,
}

#[derive(Serialize)]
struct Exchange<'a> {
    name: &'a str,
    before: Value,
    after: Option<Value>,
}

#[derive(Serialize)]
struct Path<'a> {
    number: usize,
    scene: Option<&'a str>,
    origin: [JsonNumber; 3],
    direction: [JsonNumber; 3],
    t_min: JsonNumber,
    t_max: JsonNumber,
    flags: u32,
    flag_names: Vec<String>,
    cull_mask: u32,
    candidates: Vec<Candidate<'a>>,
    unseen: Vec<Crossing<'a>>,
    passed: Vec<Bystander>,
    hit: Option<Primitive<'a>>,
}

#[derive(Serialize)]
struct Candidate<'a> {
    #[serde(flatten)]
    primitive: Primitive<'a>,
    fate: &'static str,
    lookup: Option<Box<Lookup<'a>>>,
}

#[derive(Serialize)]
struct Lookup<'a> {
    stage: String,
    index: u32,
    terms: Option<Terms>,
    table: Option<Table<'a>>,
    holds: &'static str,
    group: Option<&'a str>,
    run: Option<Run<'a>>,
}

#[derive(Serialize)]
struct Terms {
    instance_offset: u32,
    geometry: u32,
    stride: u32,
    offset: u32,
}

#[derive(Serialize)]
struct Table<'a> {
    name: &'a str,
    stride: u32,
    records: usize,
}

#[derive(Serialize)]
struct PlacedOperation<'a> {
    at: Location<'a>,
    #[serde(flatten)]
    operation: Operation<'a>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Operation<'a> {
    Proceed { candidate: Option<usize> },
    Confirm,
    Generate { t: JsonNumber },
    Terminate,
    Get { property: &'a str, committed: Option<bool>, value: Value },
}

impl<'a> Run<'a> {
    pub fn new(scenery: &'a Scenery, run: &'a record::Run) -> Self {
        let events = run.events.iter().map(|event| Event::new(scenery, event)).collect();
        Self { shader: &run.shader, stage: stage_name(run.stage), events }
    }
}

impl<'a> Event<'a> {
    pub fn new(scenery: &'a Scenery, event: &'a record::Event) -> Self {
        let lookup = |it: &'a Option<record::Lookup>| it.as_ref().map(|it| Lookup::new(scenery, it).into());
        let what = match &event.what {
            record::What::Trace(trace) => What::Trace {
                path: Path::new(scenery, &trace.path).into(),
                sbt_offset: trace.sbt_offset,
                sbt_stride: trace.sbt_stride,
                miss_index: trace.miss_index,
                time: trace.timed.then(|| float(trace.path.ray.time)),
                fills_hit_object: trace.fills_hit_object,
                skipped_any_hit: trace.skipped_any_hit.as_deref(),
                payload: trace.payload.as_ref().map(Exchange::new),
                lookup: lookup(&trace.shading),
            },
            record::What::Execute(execute) => What::Execute {
                holds: match (&execute.hit, execute.is_miss) {
                    (Some(_), _) => "hit",
                    (None, true) => "miss",
                    (None, false) => "nothing",
                },
                hit: execute.hit.as_ref().map(|hit| Primitive::new(hit).into()),
                payload: execute.payload.as_ref().map(Exchange::new),
                lookup: lookup(&execute.shading),
            },
            record::What::Query(query) => What::Query {
                path: Path::new(scenery, &query.path).into(),
                variable: &query.variable,
                operations: query.operations.iter().map(|(at, it)| PlacedOperation::new(at, it)).collect(),
            },
            record::What::Call(call) => {
                What::Call { data: call.data.as_ref().map(Exchange::new), lookup: lookup(&call.lookup) }
            }
            record::What::Report(report) => What::Report {
                t: float(report.t),
                hit_kind: report.kind,
                attributes: report.attributes.as_ref().map(Value::new),
                accepted: report.accepted,
                lookup: lookup(&report.any_hit),
            },
            record::What::Ignore => What::Ignore,
            record::What::Terminate => What::Terminate,
            record::What::Print(text) => What::Print { text },
            record::What::Write(write) => What::Write {
                target: &write.target,
                value: Value::new(&write.value),
                resource: write.resource.as_ref().map(|(_, name)| name.as_str()),
                stored: write.stored.iter().map(|(offset, bytes)| Stored::new(*offset, bytes)).collect(),
            },
            record::What::Finding(finding) => What::Finding { finding: Finding::new(finding).into() },
        };
        Self { at: Location::new(&event.at), what }
    }
}

impl Stored {
    fn new(offset: usize, bytes: &[u8]) -> Self {
        Self { offset, bytes: bytes.iter().map(|byte| format!("{byte:02x}")).collect() }
    }
}

impl<'a> Exchange<'a> {
    fn new(record::Exchange { name, before, after }: &'a record::Exchange) -> Self {
        Self { name, before: Value::new(before), after: after.as_ref().map(Value::new) }
    }
}

impl<'a> Path<'a> {
    fn new(scenery: &'a Scenery, path: &'a record::Path) -> Self {
        let passed = if path.number <= MAX_SEARCHES { scenery.bystanders(path) } else { Vec::new() };
        let ray = &path.ray;
        Self {
            number: path.number,
            scene: path.scene.map(|scene| scenery.name(scene)),
            origin: ray.origin.map(float),
            direction: ray.direction.map(float),
            t_min: float(ray.t_min),
            t_max: float(ray.t_max),
            flags: ray.flags,
            flag_names: words::flag_names(ray.flags),
            cull_mask: ray.cull_mask,
            candidates: path.candidates.iter().map(|candidate| Candidate::new(scenery, candidate)).collect(),
            unseen: path.unseen.iter().map(|crossing| Crossing::new(crossing, ray)).collect(),
            passed: passed.iter().map(Bystander::new).collect(),
            hit: path.hit.as_ref().map(Primitive::new),
        }
    }
}

impl<'a> Candidate<'a> {
    fn new(scenery: &'a Scenery, candidate: &'a record::Candidate) -> Self {
        let fate = match candidate.fate {
            Fate::Closest => "closest",
            Fate::Superseded => "superseded",
            Fate::Ignored => "ignored",
            Fate::Empty => "empty",
            Fate::Open => "open",
        };
        let lookup = candidate.lookup.as_ref().map(|lookup| Lookup::new(scenery, lookup).into());
        Self { primitive: Primitive::new(&candidate.primitive), fate, lookup }
    }
}

impl<'a> Lookup<'a> {
    fn new(scenery: &'a Scenery, lookup: &'a record::Lookup) -> Self {
        let terms = |record::Terms { instance_offset, geometry, stride, offset }| Terms {
            instance_offset,
            geometry,
            stride,
            offset,
        };
        let (holds, group) = match &lookup.found {
            Found::Group(name) => ("group", Some(name.as_str())),
            Found::Zero => ("zero", None),
            Found::Foreign => ("foreign", None),
            Found::Nothing => ("nothing", None),
        };
        Self {
            stage: stage_name(lookup.stage),
            index: lookup.index,
            terms: lookup.terms.map(terms),
            table: lookup.table.as_ref().map(|it| Table { name: &it.name, stride: it.stride, records: it.records }),
            holds,
            group,
            run: lookup.run.as_ref().map(|run| Run::new(scenery, run)),
        }
    }
}

impl<'a> PlacedOperation<'a> {
    fn new(at: &'a spvray_module::Location, operation: &'a record::Operation) -> Self {
        let operation = match *operation {
            record::Operation::Proceed(candidate) => Operation::Proceed { candidate },
            record::Operation::Confirm => Operation::Confirm,
            record::Operation::Generate(t) => Operation::Generate { t: float(t) },
            record::Operation::Terminate => Operation::Terminate,
            record::Operation::Get { ref property, committed, ref value } => {
                Operation::Get { property, committed, value: Value::new(value) }
            }
        };
        Self { at: Location::new(at), operation }
    }
}

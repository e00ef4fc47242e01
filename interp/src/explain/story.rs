//! What an invocation did, as a tree: its rays, the shaders that they ran, and those shaders' rays.

use std::sync::Arc;

use spirv::ExecutionModel;
use spvray_accel::{Culled, Hit, MicroTriangle, Ray};
use spvray_job::{Handle, Resource, Structure};
use spvray_module::Location;

use super::Value;
use crate::bind::table::Terms;
use crate::check::Finding;
use crate::tape::entry::{Found, Table};

/// One shader, from its start to its end.
#[derive(Clone, Debug)]
pub struct Run {
    pub shader: String,
    pub stage: ExecutionModel,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub at: Arc<Location>,
    pub what: What,
}

#[derive(Clone, Debug)]
pub enum What {
    Trace(Box<Trace>),
    Execute(Box<Execute>),
    /// It stands where it was initialised.
    Query(Box<Query>),
    Call(Box<Call>),
    Report(Box<Report>),
    Ignore,
    Terminate,
    Print(String),
    Write(Box<Write>),
    Finding(Box<Finding>),
}

/// A ray, and what lay along it.
#[derive(Clone, Debug)]
pub struct Path {
    /// Its place among the invocation's rays, from 1.
    pub number: usize,
    /// With the flags that the pipeline adds.
    pub ray: Ray,
    /// The index of the top level in the job. `None` for a null one.
    pub scene: Option<Handle<Structure>>,
    /// What shaders were asked about, in the order of asking.
    pub candidates: Vec<Candidate>,
    pub hit: Option<Primitive>,
    /// The rest of what its line crosses, nearest first.
    pub unseen: Vec<Crossing>,
    /// False for a query that was left before its end, and for a ray that the end of the record cut short.
    pub finished: bool,
}

/// A primitive on a ray, and what its instance says.
#[derive(Clone, Debug)]
pub struct Primitive {
    pub hit: Hit,
    pub mesh: Arc<str>,
    pub custom_index: u32,
    pub mask: u8,
    pub sbt_offset: u32,
    pub flags: u8,
    /// What its micromap says, before any flag forces that to two states.
    pub micro_triangle: Option<MicroTriangle>,
    /// A triangle's, in world space: towards the side from which its vertices run anticlockwise in object space.
    pub normal: Option<[f32; 3]>,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub primitive: Primitive,
    pub fate: Fate,
    /// Of the any-hit or intersection shader. A query has none.
    pub lookup: Option<Lookup>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is the ray's hit.
    Closest,
    /// It was accepted, and then a closer one was.
    Superseded,
    /// An any-hit shader ignored it, or a query did not confirm it.
    Ignored,
    /// A box in which no hit was reported or generated within the ray's interval.
    Empty,
    /// The record ends before it was settled.
    Open,
}

#[derive(Clone, Debug)]
pub struct Crossing {
    pub primitive: Primitive,
    pub reason: Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unseen {
    Culled(Culled),
    /// It is no nearer than the hit.
    Behind,
    /// The search ended first.
    NotReached,
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub path: Path,
    pub sbt_offset: u32,
    pub sbt_stride: u32,
    pub miss_index: u32,
    pub payload: Option<Exchange>,
    /// Of the closest-hit or miss shader, unless that was skipped.
    pub shading: Option<Lookup>,
    /// The any-hit shader of the hit's record, if that did not run because the hit is opaque.
    pub skipped_any_hit: Option<String>,
    /// Whether the instruction gives the ray's time.
    pub timed: bool,
    /// Whether it fills a hit object, and leaves the shading to that.
    pub fills_hit_object: bool,
}

/// A hit object's shader is run. With neither a hit nor a miss, the object is empty.
#[derive(Clone, Debug)]
pub struct Execute {
    pub ray: Ray,
    pub hit: Option<Primitive>,
    pub is_miss: bool,
    pub payload: Option<Exchange>,
    pub shading: Option<Lookup>,
}

/// A payload or callable data, as it went and as it came back.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub name: String,
    pub before: Value,
    pub after: Option<Value>,
}

/// The way from a record's index to a shader.
#[derive(Clone, Debug)]
pub struct Lookup {
    pub stage: ExecutionModel,
    pub index: u32,
    pub terms: Option<Terms>,
    /// `None` if the dispatch has no such table.
    pub table: Option<Table>,
    pub found: Found,
    /// `None` if the group has no shader for the stage, or does not suit.
    pub run: Option<Run>,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub data: Option<Exchange>,
    pub lookup: Option<Lookup>,
}

/// An `OpReportIntersectionKHR`.
#[derive(Clone, Debug)]
pub struct Report {
    pub t: f32,
    pub kind: u32,
    /// What was left of the ray's interval.
    pub interval: [f32; 2],
    /// `None` if the shader declares none.
    pub attributes: Option<Value>,
    pub any_hit: Option<Lookup>,
    pub accepted: bool,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub variable: String,
    pub path: Path,
    pub operations: Vec<(Arc<Location>, Operation)>,
}

#[derive(Clone, Debug)]
pub enum Operation {
    /// With the index of the candidate that it found.
    Proceed(Option<usize>),
    Confirm,
    Generate(f32),
    Terminate,
    /// `property` is the name of the instruction, less `OpRayQueryGet`, `Intersection` and `KHR`.
    Get {
        property: String,
        committed: Option<bool>,
        value: Value,
    },
}

/// A write to a buffer, an image, a table or a fragment's output.
#[derive(Clone, Debug)]
pub struct Write {
    /// As a shader would name it, such as `picture[3, 4]` or `Hits.distances[5]`.
    pub target: String,
    pub value: Value,
    /// With its name. `None` if the write was out of range, and so dropped.
    pub resource: Option<(Resource, String)>,
    /// Each offset in the resource at which bytes were stored, with those bytes.
    pub stored: Vec<(usize, Vec<u8>)>,
}

impl Path {
    pub fn crosses_nothing(&self) -> bool {
        self.hit.is_none() && self.candidates.is_empty() && self.unseen.is_empty()
    }
}

impl Event {
    pub fn path(&self) -> Option<&Path> {
        match &self.what {
            What::Trace(trace) => Some(&trace.path),
            What::Query(query) => Some(&query.path),
            _ => None,
        }
    }

    /// The shaders that it ran, in order.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        let last = match &self.what {
            What::Trace(trace) => trace.shading.as_ref(),
            What::Execute(execute) => execute.shading.as_ref(),
            What::Call(call) => call.lookup.as_ref(),
            What::Report(report) => report.any_hit.as_ref(),
            _ => None,
        };
        let candidates = self.path().into_iter().flat_map(|path| &path.candidates);
        candidates
            .filter_map(|candidate| candidate.lookup.as_ref())
            .chain(last)
            .filter_map(|lookup| lookup.run.as_ref())
    }
}

impl Run {
    /// Its events, each followed by those of the shaders that it ran.
    pub fn all_events(&self) -> Vec<&Event> {
        let nested = |event| std::iter::once(event).chain(Event::runs(event).flat_map(Self::all_events));
        self.events.iter().flat_map(nested).collect()
    }
}

//! What the engine's hooks write down, in the order in which it happens.

use std::sync::Arc;

use spirv::ExecutionModel;
use spvray_accel::{Crossing, Hit, Ray};
use spvray_job::{Handle, Resource, Shader, Structure};
use spvray_module::Shape;

use super::history::{History, Time};
use super::past::Word;
use super::stops::{StopKind, StopLog};
use crate::bind::cells::Owner;
use crate::check::Sighting;
use crate::code::ir::{QueryOp, RayUse};
use crate::code::site::At;

/// A record ends when it holds about this many bytes.
pub const MAX_RECORD_BYTES: usize = 128 << 20;

#[derive(Default)]
pub struct Tape {
    pub entries: Vec<(Time, Entry)>,
    pub log: StopLog,
    pub overwritten: History<(Owner, u32), u32>,
    /// The bytes that `entries` take, with what they own.
    bytes: usize,
    findings: u32,
    prints: u32,
}

pub type Words = Arc<[Word]>;

pub enum Entry {
    /// Then come its candidates, `Closest`, a `Lookup`, and `Returned`.
    Trace {
        at: At,
        ray: Sent,
        usage: RayUse,
        table: [u32; 3],
        payload: Words,
    },
    /// Of a hit object. Then come a `Lookup`, unless it is empty, and `Returned`.
    Execute {
        at: At,
        ray: Ray,
        hit: Option<(Handle<Structure>, Hit)>,
        is_miss: bool,
        payload: Words,
    },
    Candidate(Hit),
    /// With the any-hit shader of its record, if the hit is opaque.
    Closest(Option<Hit>, Option<Handle<Shader>>),
    /// Then come a `Lookup` and `Returned`.
    Call {
        at: At,
        data: Words,
    },
    /// Then come a `Lookup`, if an any-hit shader is due, and `Returned`.
    Report {
        at: At,
        t: f32,
        kind: u32,
        interval: [f32; 2],
        attributes: Words,
    },
    Returned(Words),
    /// Then come `Start`, the shader's entries and `End`, if it finds a shader.
    Lookup {
        stage: ExecutionModel,
        index: u32,
        table: Option<Table>,
        found: Found,
    },
    Start(Handle<Shader>),
    End,
    Initialize {
        at: At,
        query: u32,
        ray: Sent,
    },
    /// Any other operation, and the query's hits after it. `words` are its results, or the `t` that it generates.
    Query {
        at: At,
        query: u32,
        op: QueryOp,
        words: Words,
        candidate: Hit,
        committed: Option<Hit>,
    },
    Ignore(At),
    Terminate(At),
    Print(At, String),
    Write {
        at: At,
        target: String,
        shape: Option<Arc<Shape>>,
        words: Words,
        stored: Option<Stored>,
    },
    Finding(At, Box<Sighting>),
}

#[derive(Clone, Debug)]
pub struct Table {
    pub name: String,
    /// In bytes.
    pub stride: u32,
    pub records: usize,
}

/// What a record starts with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Found {
    Group(String),
    /// The all-zero handle.
    Zero,
    /// Bytes that are no handle of the pipeline.
    Foreign,
    /// The table ends before it.
    Nothing,
}

pub struct Sent {
    pub ray: Ray,
    pub scene: Option<Handle<Structure>>,
    pub crossings: Vec<Crossing>,
}

pub type Stored = (Resource, Vec<(usize, Vec<u8>)>);

impl Tape {
    pub fn push(&mut self, entry: Entry) {
        let owned = match &entry {
            Entry::Trace { ray, payload, .. } => 2 * size_of_val(&*ray.crossings) + size_of_val(&**payload),
            Entry::Initialize { ray, .. } => 2 * size_of_val(&*ray.crossings),
            Entry::Call { data: words, .. }
            | Entry::Execute { payload: words, .. }
            | Entry::Returned(words)
            | Entry::Query { words, .. } => 8 * words.len(),
            Entry::Write { target, words, .. } => target.len() + 16 * words.len(),
            Entry::Print(_, text) => text.len(),
            Entry::Finding(_, sighting) => 1024 * sighting.stack.len(),
            _ => 0,
        };
        // The tree that is made of the entries takes as much again.
        self.bytes += 2 * size_of::<Entry>() + owned;
        let count = |counter: &mut u32| std::mem::replace(counter, *counter + 1);
        match entry {
            Entry::Start(shader) => self.log.start_run(shader),
            Entry::End => self.log.end_run(),
            Entry::Finding(at, _) => self.log.interrupt(StopKind::Finding(count(&mut self.findings)), Some(at)),
            Entry::Print(at, _) => self.log.interrupt(StopKind::Print(count(&mut self.prints)), Some(at)),
            _ => {}
        }
        self.entries.push((self.log.time(), entry));
    }

    pub fn is_full(&self) -> bool {
        self.bytes + self.log.bytes() + self.overwritten.bytes() > MAX_RECORD_BYTES
    }
}

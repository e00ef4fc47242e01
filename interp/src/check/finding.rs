//! A finding, as it is first seen and as it is finally reported.

use spvray_job::{Handle, Job, Shader};
use spvray_module::{Line, Location};

use crate::bind::cells::Owner;
use crate::code::finding_kind::FindingKind;
use crate::code::site::{At, Spot};

/// One cause of undefined behaviour, however many invocations met it.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub kind: FindingKind,
    /// What happened to the first of the launch IDs.
    pub message: String,
    /// The rule that was broken: a VUID, or a part of a specification.
    pub rule: String,
    /// `None` for a fault in the scene.
    pub at: Option<Location>,
    /// The other places that have a part in it, such as where a value came from.
    pub related: Vec<Remark>,
    /// The stage and name of the shader.
    pub shader: Option<(String, String)>,
    /// The calls and traces that led there, innermost first.
    pub chain: Vec<Remark>,
    /// The first dispatch that met it, counting from 0.
    pub dispatch: Option<usize>,
    /// The number of invocations, over all dispatches, or of faulty items in the scene.
    pub count: u64,
    /// The lowest launch IDs in that dispatch, at most 16.
    pub launch_ids: Vec<[u32; 3]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    pub label: String,
    pub at: Location,
}

/// What makes two sightings of one kind the same finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Instruction(At),
    Line(Handle<Shader>, Line),
    Memory(Owner),
    /// Items of the scene, numbered as its checks see fit.
    Scene(usize),
}

/// The words of a finding. They are only put together for the first lane that is seen.
#[derive(Clone, Debug)]
pub struct Note {
    pub message: String,
    pub rule: &'static str,
    pub related: Vec<(String, At)>,
}

#[derive(Clone, Debug)]
pub struct Sighting {
    pub kind: FindingKind,
    pub key: Key,
    pub note: Note,
    /// The traces and calls that led to it, outermost first, and last its own place. Empty for a fault in the scene.
    pub stack: Vec<Spot>,
}

impl Note {
    pub fn new(rule: &'static str, message: String) -> Self {
        Self { message, rule, related: Vec::new() }
    }

    pub fn related(mut self, label: impl Into<String>, at: At) -> Self {
        self.related.push((label.into(), at));
        self
    }
}

impl Key {
    /// All the instructions of a source line count as one place.
    pub fn of_line(job: &Job, at: At) -> Self {
        let line = job.shaders[at.shader].module.line(at.instruction);
        line.map_or(Self::Instruction(at), |line| Self::Line(at.shader, line))
    }
}

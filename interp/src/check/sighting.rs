//! A fault as it is first seen, and what makes two of them one finding.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::{Deserialize, Serialize};
use spvray_job::{Handle, Job, Pipeline, Shader, Structure, build};
use spvray_module::Line;

use super::fault::{Fault, ImageFault, InterfaceFault, MemoryFault, Oddity, TableFault, ValueFault};
use super::wording::{self, Note};
use crate::bind::cells::{Owner, Span};
use crate::bind::prepared::Prepared;
use crate::bind::table::TableKind;
use crate::code::finding_kind::FindingKind;
use crate::code::origin;
use crate::code::site::{At, Spot};

/// What makes two sightings of one kind the same finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Key {
    Instruction(At),
    Line(Handle<Shader>, Line),
    Memory(Owner),
    /// A region that a dispatch of a pipeline gives, or with `None` its launch.
    Launch(Handle<Pipeline>, Option<TableKind>),
    /// A structure, perhaps one of its geometries, and a hash of the rule that it breaks.
    Build(Handle<Structure>, Option<usize>, u64),
    Shader(Handle<Shader>),
    /// There is one finding of its kind at most.
    Job,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    pub kind: FindingKind,
    pub key: Key,
    pub note: Note,
    /// The traces and calls that led to it, outermost first, and last its own place. Empty for a fault of the host.
    pub stack: Vec<Spot>,
}

impl Key {
    /// The cause of a fault that is met at `at`. Unless it lies elsewhere, that is the source line.
    pub fn of(prepared: &Prepared, fault: &Fault, at: At) -> Self {
        let line = |at: At| {
            let line = prepared.job.shaders[at.shader].module.line(at.instruction);
            line.map_or(Self::Instruction(at), |line| Self::Line(at.shader, line))
        };
        match *fault {
            // Once it is stored, it is read again, in any number of places.
            Fault::Value(ValueFault::Reaches { origin, .. }) if origin::is_loaded_nan(origin) => Self::Job,
            Fault::Value(ValueFault::Reaches { origin, .. }) => line(prepared.origins.place(origin)),
            Fault::Memory(
                MemoryFault::OutOfRange { reach: Span { owner, .. }, .. } | MemoryFault::Race { owner, .. },
            )
            | Fault::Image(ImageFault::Mismatch { owner, .. } | ImageFault::Outside { owner, .. })
            | Fault::Oddity(Oddity::UnfilledImage(owner))
            | Fault::Table(
                TableFault::Misread { table: Span { owner, .. }, .. }
                | TableFault::Stride { table: Span { owner, .. }, .. }
                | TableFault::Short { table: Span { owner, .. }, .. },
            ) => Self::Memory(owner),
            Fault::Interface(InterfaceFault::Data { declaration, .. }) => Self::Instruction(declaration),
            Fault::Interface(InterfaceFault::Attributes { declaration, .. }) => line(declaration),
            _ => line(at),
        }
    }
}

impl Sighting {
    /// A fault that is met at `spot`, inside the traces and calls of `outer`.
    pub fn new(prepared: &Prepared, fault: &Fault, outer: &[Spot], spot: Spot) -> Self {
        let (key, note) = (Key::of(prepared, fault, prepared.at(spot)), wording::note(prepared, spot.shader, fault));
        Self { kind: fault.kind(), key, note, stack: [outer, &[spot]].concat() }
    }

    /// A fault in what the host gives to `shader`, which no instruction has met yet.
    pub fn of_host(prepared: &Prepared, fault: &Fault, shader: Handle<Shader>, key: Key) -> Self {
        Self { kind: fault.kind(), key, note: wording::note(prepared, shader, fault), stack: Vec::new() }
    }

    pub fn of_oddity(job: &Job, oddity: &Oddity, key: Key) -> Self {
        Self { kind: oddity.kind(), key, note: wording::oddities::note(job, oddity), stack: Vec::new() }
    }

    pub fn of_build(job: &Job, fault: &build::Fault) -> Self {
        let rule = BuildHasherDefault::<DefaultHasher>::new().hash_one(fault.rule());
        Self {
            kind: super::kinds::kind_of(&fault.flaw),
            key: Key::Build(fault.structure, fault.geometry, rule),
            note: Note::new(fault.rule(), fault.message(job)),
            stack: Vec::new(),
        }
    }
}

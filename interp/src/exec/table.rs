//! From a record's index to the shader that runs.

use spirv::ExecutionModel;
use spvray_job::{GroupShaders, Handle, Shader, pipeline_flags};

use super::Wave;
use crate::bind::launch::Launch;
use crate::bind::table::{RecordHandle, TableKind, Terms};
use crate::check::fault::{RecordName, TableFault, Unsuited};
use crate::code::lanes::{Mask, Register};
use crate::code::site::Spot;

/// The stages that a shader can start.
#[derive(Clone, Copy, PartialEq)]
pub enum Invoked {
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

/// What a record is wanted for.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub stage: Invoked,
    /// The lanes whose hit is a triangle.
    pub triangles: Mask,
}

/// What one record gives to some lanes.
struct Choice {
    shader: Option<Handle<Shader>>,
    /// The lanes that it does not suit, and why.
    unsuited: (Mask, Unsuited),
}

impl Invoked {
    pub fn model(self) -> ExecutionModel {
        match self {
            Self::Intersection => ExecutionModel::IntersectionKHR,
            Self::AnyHit => ExecutionModel::AnyHitKHR,
            Self::ClosestHit => ExecutionModel::ClosestHitKHR,
            Self::Miss => ExecutionModel::MissKHR,
            Self::Callable => ExecutionModel::CallableKHR,
        }
    }

    pub fn table(self) -> TableKind {
        match self {
            Self::Intersection | Self::AnyHit | Self::ClosestHit => TableKind::Hit,
            Self::Miss => TableKind::Miss,
            Self::Callable => TableKind::Callable,
        }
    }

    /// The pipeline flag that promises a shader of this stage in every record.
    fn no_null_flag(self) -> u32 {
        match self {
            Self::Intersection => pipeline_flags::NO_NULL_INTERSECTION_SHADERS,
            Self::AnyHit => pipeline_flags::NO_NULL_ANY_HIT_SHADERS,
            Self::ClosestHit => pipeline_flags::NO_NULL_CLOSEST_HIT_SHADERS,
            Self::Miss => pipeline_flags::NO_NULL_MISS_SHADERS,
            Self::Callable => 0,
        }
    }
}

pub fn record_name<'a>(launch: &Launch<'a>, kind: TableKind, index: u32, terms: Option<Terms>) -> RecordName<'a> {
    RecordName { kind, table: launch.records(kind).map(|records| records.name), index, terms }
}

impl Wave<'_> {
    /// Finds the shaders that the lanes' records name, and the lanes of each. A lane whose shader is unused is in none;
    /// nor is one with a bad record, which is reported. `terms` says how a lane came by the index of a hit record.
    pub(super) fn choose(
        &mut self,
        wanted: Wanted,
        indices: &mut Register,
        mask: Mask,
        spot: Spot,
        terms: impl Fn(usize) -> Option<Terms>,
    ) -> Vec<(Handle<Shader>, Mask)> {
        let (launch, kind) = (self.launch, wanted.stage.table());
        let records = launch.records(kind);
        let alignment = launch.prepared.job.table_limits.handle_alignment as usize;
        if records.is_some_and(|records| records.stride == 0) {
            *indices = Register::ZERO;
        }
        if self.is_recorded(mask) {
            self.record_lookup(wanted.stage, indices);
        }
        let mut chosen: Vec<(Handle<Shader>, Mask)> = Vec::new();
        for (index, lanes) in indices.groups(self.level, mask) {
            let name = |lane| record_name(launch, kind, index, terms(lane));
            let Some((records, &handle)) =
                records.and_then(|records| Some((records, records.all.get(index as usize)?)))
            else {
                let count = records.map_or(0, |records| records.all.len());
                self.fault(spot, lanes, |lane| TableFault::Missing { record: name(lane), count });
                continue;
            };
            let Choice { shader, unsuited: (wrong, why) } = self.choice(handle, wanted, lanes);
            self.fault(spot, wrong, |lane| {
                let group = match handle {
                    // A misaligned table has been reported already, and this is what comes of it.
                    RecordHandle::Foreign if !records.stride.is_multiple_of(alignment) => {
                        return TableFault::Misread { record: name(lane), table: records.window.into() };
                    }
                    RecordHandle::Foreign | RecordHandle::Zero => None,
                    RecordHandle::Group(group) => Some(&*launch.groups[group].name),
                };
                TableFault::Unsuited { record: name(lane), group, stage: wanted.stage.model(), why }
            });
            let Some(shader) = shader.filter(|_| wrong != lanes) else { continue };
            match chosen.iter_mut().find(|(known, _)| *known == shader) {
                Some((_, known)) => *known |= lanes - wrong,
                None => chosen.push((shader, lanes - wrong)),
            }
        }
        chosen
    }

    fn choice(&self, handle: RecordHandle, Wanted { stage, triangles }: Wanted, lanes: Mask) -> Choice {
        let (launch, all_if) = (self.launch, |wrong| if wrong { lanes } else { Mask::NONE });
        let shaders = match handle {
            RecordHandle::Zero => {
                let promised = launch.pipeline_flags & stage.no_null_flag() != 0;
                return Choice { shader: None, unsuited: (all_if(promised), Unsuited::Zero) };
            }
            RecordHandle::Foreign => return Choice { shader: None, unsuited: (lanes, Unsuited::Foreign) },
            RecordHandle::Group(group) => launch.groups[group].shaders,
        };
        let shader = shaders.iter().find(|&shader| launch.prepared.job.shaders[shader].entry.model == stage.model());
        let unsuited = match (shaders, stage.table()) {
            (GroupShaders::Hit { intersection: None, .. }, TableKind::Hit) => {
                (lanes - triangles, Unsuited::ForTriangles)
            }
            (GroupShaders::Hit { .. }, TableKind::Hit) => (lanes & triangles, Unsuited::Procedural),
            _ => (all_if(shader.is_none()), Unsuited::OtherStage),
        };
        Choice { shader, unsuited }
    }
}

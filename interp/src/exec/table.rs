//! From a record's index to the shader that runs.

use spirv::ExecutionModel::{self, *};
use spvray_job::{GroupShaders, Handle, Shader, pipeline_flags};

use super::Wave;
use crate::bind::launch::{Record, Region};
use crate::check::{Key, Note};
use crate::code::finding_kind::FindingKind;
use crate::code::lanes::{Mask, Register};
use crate::code::site::Spot;
use crate::lower::support::stage_name;

/// What a record is wanted for.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub stage: ExecutionModel,
    /// The lanes whose hit is a triangle.
    pub triangles: Mask,
}

impl Wanted {
    pub fn region(self) -> Region {
        match self.stage {
            MissKHR => Region::Miss,
            CallableKHR => Region::Callable,
            _ => Region::Hit,
        }
    }
}

impl Wave<'_> {
    /// Finds the shaders that the lanes' records name, and the lanes of each. A lane whose shader is unused is in none;
    /// nor is one with a bad record, which is reported. `how` says how a lane came by its index.
    pub(super) fn choose(
        &mut self,
        wanted: Wanted,
        indices: &mut Register,
        mask: Mask,
        spot: Spot,
        how: impl Fn(usize) -> String,
    ) -> Vec<(Handle<Shader>, Mask)> {
        let (launch, region) = (self.launch, wanted.region());
        let (records, noun) = (launch.records(region), format_args!("{region:?}"));
        if records.is_some_and(|records| records.table.stride == 0) {
            *indices = Register::ZERO;
        }
        if self.records(mask) {
            self.record_lookup(wanted, indices);
        }
        let mut chosen: Vec<(Handle<Shader>, Mask)> = Vec::new();
        for (index, lanes) in indices.groups(self.level, mask) {
            let table = || records.map_or(String::new(), |records| format!(" `{}`", records.table.name));
            let record = |lane| {
                format!("record {index}{} of the {} table{}", how(lane), noun.to_string().to_lowercase(), table())
            };
            let Some(&found) = records.and_then(|records| records.all.get(index as usize)) else {
                let count = records.map_or(0, |records| records.all.len());
                self.fault(FindingKind::TableIndex, spot, lanes, |lane| {
                    Note::new("Vulkan, Indexing Rules", format!("{} does not exist: there are {count}", record(lane)))
                });
                continue;
            };
            let (shader, wrong, rule, fault) = self.inspect(found, wanted, lanes);
            // A misaligned table has been reported already, and this is what comes of it.
            match records.filter(|records| found == Record::Foreign && records.table.stride % 32 != 0) {
                Some(records) => self.fault_of(
                    FindingKind::MisalignedRecord,
                    Key::Memory(records.window.owner),
                    spot,
                    wrong,
                    |lane| Note::new(rule, record(lane)),
                ),
                None => self.fault(FindingKind::WrongGroup, spot, wrong, |lane| {
                    let group = if let Record::Group(group) = found {
                        format!(" holds `{}`, which", launch.groups[group].name)
                    } else {
                        String::new()
                    };
                    Note::new(
                        rule,
                        format!("{}{group} {}", record(lane), fault.replace("STAGE", &stage_name(wanted.stage))),
                    )
                }),
            }
            let Some(shader) = shader.filter(|_| wrong != lanes) else { continue };
            match chosen.iter_mut().find(|(known, _)| *known == shader) {
                Some((_, known)) => *known |= lanes - wrong,
                None => chosen.push((shader, lanes - wrong)),
            }
        }
        chosen
    }

    /// A record's shader, and the lanes for which the record is wrong, with the rule and the reason.
    fn inspect(
        &self,
        record: Record,
        wanted: Wanted,
        lanes: Mask,
    ) -> (Option<Handle<Shader>>, Mask, &'static str, &'static str) {
        let launch = self.launch;
        let stage_of = |shader: Handle<Shader>| launch.prepared.job.shaders[shader].entry.model;
        let forbids_null = match wanted.stage {
            AnyHitKHR => pipeline_flags::NO_NULL_ANY_HIT_SHADERS,
            ClosestHitKHR => pipeline_flags::NO_NULL_CLOSEST_HIT_SHADERS,
            MissKHR => pipeline_flags::NO_NULL_MISS_SHADERS,
            IntersectionKHR => pipeline_flags::NO_NULL_INTERSECTION_SHADERS,
            _ => 0,
        };
        let shaders = match record {
            Record::Zero if launch.pipeline_flags & forbids_null == 0 => return (None, Mask::NONE, "", ""),
            Record::Zero => {
                return (
                    None,
                    lanes,
                    "VUID-vkCmdTraceRaysKHR-flags-03511 to -03514",
                    "is zero, and the pipeline promises a STAGE shader",
                );
            }
            Record::Foreign => {
                return (
                    None,
                    lanes,
                    "VUID-vkCmdTraceRaysKHR-None-03429",
                    "does not start with a handle of this pipeline",
                );
            }
            Record::Group(group) => launch.groups[group].shaders,
        };
        let shader = shaders.iter().find(|&shader| stage_of(shader) == wanted.stage);
        match (shaders, wanted.region()) {
            (GroupShaders::Hit { intersection: None, .. }, Region::Hit) => (
                shader,
                lanes - wanted.triangles,
                "VUID-vkCmdTraceRaysKHR-pHitShaderBindingTable-04736",
                "is for triangles, and the ray met a box",
            ),
            (GroupShaders::Hit { .. }, Region::Hit) => (
                shader,
                lanes & wanted.triangles,
                "VUID-vkCmdTraceRaysKHR-pHitShaderBindingTable-04735",
                "is procedural, and the ray met a triangle",
            ),
            _ => (
                shader,
                if shader.is_some() { Mask::NONE } else { lanes },
                "Vulkan, Shader Binding Table",
                "is no group for a STAGE shader",
            ),
        }
    }
}

//! A dispatch's own arguments: its indirect command, its regions, and its dynamic offsets.

use spirv::ExecutionModel;
use spvray_job::Job;

use super::tables::{FOREIGN_HANDLE, kind_name};
use super::{BINDING_TABLE, Note, Wording};
use crate::bind::launch::Skipped;
use crate::bind::table::{RecordHandle, TableKind};
use crate::check::fault::{LaunchFault, RegionFlaw};
use crate::lower::support::stage_name;

impl Wording<'_> {
    pub(super) fn launch(&self, fault: &LaunchFault) -> Note {
        match *fault {
            LaunchFault::Skipped { why, group } => self.skipped(why, group),
            LaunchFault::Region { kind, flaw } => self.region(kind, flaw),
            LaunchFault::LacksShader { group, stage } => Note::new(
                match stage {
                    ExecutionModel::AnyHitKHR => "VUID-VkRayTracingPipelineCreateInfoKHR-flags-03470",
                    _ => "VUID-VkRayTracingPipelineCreateInfoKHR-flags-03471",
                },
                format!(
                    "the hit group `{group}` has no {} shader, and its pipeline's flags promise one",
                    stage_name(stage)
                ),
            ),
            LaunchFault::SkipsAll => Note::new(
                "VUID-VkRayTracingPipelineCreateInfoKHR-flags-06546",
                "the pipeline has both SKIP_TRIANGLES and SKIP_AABBS",
            ),
            LaunchFault::DynamicOffset { set, binding, offset, end, buffer } => Note::new(
                "VUID-vkCmdBindDescriptorSets-pDescriptorSets-01979",
                format!(
                    "with its dynamic offset of {offset}, set {set}, binding {binding} ends at byte {end} of {}, which has {}",
                    self.name_of(buffer.owner),
                    buffer.size()
                ),
            ),
        }
    }

    fn skipped(&self, why: Skipped, group: Option<&str>) -> Note {
        let rule = |compute, rays| if self.stage == ExecutionModel::GLCompute { compute } else { rays };
        match why {
            Skipped::MisalignedCommand { address } => Note::new(
                rule(
                    "VUID-vkCmdDispatchIndirect-offset-02710",
                    "VUID-vkCmdTraceRaysIndirectKHR-indirectDeviceAddress-03634",
                ),
                format!("the indirect command is at {address:#x}, which is not a multiple of 4"),
            ),
            Skipped::ShortCommand { address, needed, available } => Note::new(
                rule(
                    "VUID-vkCmdDispatchIndirect-offset-00407",
                    "VUID-vkCmdTraceRaysIndirectKHR-indirectDeviceAddress-03636",
                ),
                match available {
                    Some(range) => format!(
                        "the indirect command takes {needed} bytes, and `{}` has {} from there",
                        self.prepared.job.buffers[range.buffer].name, range.size
                    ),
                    None => format!("the indirect command is at {address:#x}, which is not within any buffer"),
                },
            ),
            Skipped::TooLarge { size } => Note::new(
                rule("VUID-VkDispatchIndirectCommand-x-00417", "VUID-VkTraceRaysIndirectCommandKHR-width-03641"),
                format!(
                    "the indirect command asks for {size:?} invocations, and the limit is {}",
                    Job::MAX_INVOCATIONS
                ),
            ),
            Skipped::FirstRecord(record) => {
                let (rule, found) = match (record, group) {
                    (_, Some(group)) => (BINDING_TABLE, format!("holds `{group}`, which is no ray-generation shader")),
                    (None, _) => (BINDING_TABLE, "has no record".into()),
                    (Some(RecordHandle::Zero), _) => (BINDING_TABLE, "starts with zeros".into()),
                    (Some(_), _) => (FOREIGN_HANDLE, "does not start with a handle of this pipeline".into()),
                };
                Note::new(rule, format!("the ray-generation table {found}"))
            }
        }
    }

    fn region(&self, kind: TableKind, flaw: RegionFlaw) -> Note {
        let (name, limits) = (kind_name(kind), self.prepared.job.table_limits);
        let rule = |numbers: [&str; 4]| self.command_rule(numbers[kind as usize]);
        let within_buffer = rule([
            "pRayGenShaderBindingTable-03681",
            "pMissShaderBindingTable-03684",
            "pHitShaderBindingTable-03688",
            "pCallableShaderBindingTable-03692",
        ]);
        match flaw {
            RegionFlaw::InNoBuffer { address } => {
                Note::new(within_buffer, format!("the {name} table is at {address:#x}, which is not within any buffer"))
            }
            RegionFlaw::PastTheEnd { size, available } => Note::new(
                within_buffer,
                format!(
                    "the {name} table has a size of {size} bytes, and {} has {} from its start",
                    self.name_of_part(available),
                    available.size()
                ),
            ),
            RegionFlaw::MisalignedStart { address, table } => Note::new(
                rule([
                    "pRayGenShaderBindingTable-03682",
                    "pMissShaderBindingTable-03685",
                    "pHitShaderBindingTable-03689",
                    "pCallableShaderBindingTable-03693",
                ]),
                format!(
                    "the {name} table is at {address:#x} in {}, which is not a multiple of {}",
                    self.name_of_part(table),
                    limits.base_alignment
                ),
            ),
            RegionFlaw::WideStride { stride, table } => Note::new(
                rule(["size-04023", "stride-04029", "stride-04035", "stride-04041"]),
                format!(
                    "the {name} table in {} has a stride of {stride} bytes, and the limit is {}",
                    self.name_of_part(table),
                    limits.max_stride
                ),
            ),
            RegionFlaw::SizeIsNotStride { size, stride, table } => Note::new(
                self.command_rule("size-04023"),
                format!(
                    "the {name} table in {} has a size of {size} bytes, which is not its stride of {stride}",
                    self.name_of_part(table)
                ),
            ),
        }
    }
}

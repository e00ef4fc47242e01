//! Shader binding tables.

use super::{BINDING_TABLE, Note, Wording};
use crate::bind::table::{TableKind, Terms};
use crate::check::fault::{RecordName, TableFault, Unsuited};
use crate::lower::support::stage_name;

pub const FOREIGN_HANDLE: &str = "VUID-vkCmdTraceRaysKHR-None-03429";

impl Wording<'_> {
    pub(super) fn table(&self, fault: &TableFault) -> Note {
        match fault {
            TableFault::Missing { record, count } => {
                Note::new("Vulkan, Indexing Rules", format!("{} does not exist: there are {count}", name(record)))
            }
            TableFault::Unsuited { record, group, stage, why } => {
                let (rule, why) = unsuited(*why, &stage_name(*stage));
                let group = group.map_or_else(String::new, |group| format!(" holds `{group}`, which"));
                Note::new(rule, format!("{}{group} {why}", name(record)))
            }
            TableFault::Misread { record, .. } => Note::new(FOREIGN_HANDLE, name(record)),
            TableFault::Stride { table, stride } => {
                let (table, handle) = (self.name_of_part(*table), self.prepared.job.table_limits.handle_alignment);
                Note::new(
                    "VUID-vkCmdTraceRaysKHR-stride-03686, -03690 and -03694",
                    format!("the table {table} has a stride of {stride} bytes, which is not a multiple of {handle}"),
                )
            }
            TableFault::Short { table, index, size, end } => {
                let table = self.name_of_part(*table);
                Note::new(
                    BINDING_TABLE,
                    format!("record {index} of {table} has {size} bytes of data, and its shader reads {end}"),
                )
            }
        }
    }
}

pub fn kind_name(kind: TableKind) -> &'static str {
    match kind {
        TableKind::RayGeneration => "ray-generation",
        TableKind::Miss => "miss",
        TableKind::Hit => "hit",
        TableKind::Callable => "callable",
    }
}

pub fn name(&RecordName { kind, table, index, terms }: &RecordName) -> String {
    let kind = kind_name(kind);
    let sum = terms.map_or_else(String::new, |Terms { instance_offset, geometry, stride, offset }| {
        format!(" (instance offset {instance_offset} + geometry {geometry} × stride {stride} + offset {offset})")
    });
    let table = table.map_or_else(String::new, |table| format!(" `{table}`"));
    format!("record {index}{sum} of the {kind} table{table}")
}

/// The rule, and what is said of the record or its group.
fn unsuited(why: Unsuited, stage: &str) -> (&'static str, String) {
    match why {
        Unsuited::Zero => (
            "VUID-vkCmdTraceRaysKHR-flags-03511 to -03514",
            format!("is zero, and the pipeline promises a {stage} shader"),
        ),
        Unsuited::Foreign => (FOREIGN_HANDLE, "does not start with a handle of this pipeline".into()),
        Unsuited::ForTriangles => {
            ("VUID-vkCmdTraceRaysKHR-pHitShaderBindingTable-04736", "is for triangles, and the ray met a box".into())
        }
        Unsuited::Procedural => {
            ("VUID-vkCmdTraceRaysKHR-pHitShaderBindingTable-04735", "is procedural, and the ray met a triangle".into())
        }
        Unsuited::OtherStage => (BINDING_TABLE, format!("is no group for a {stage} shader")),
    }
}

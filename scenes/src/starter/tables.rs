//! The binding tables of a first job.

use spirv::StorageClass;

use super::groups::HitGroup;
use super::guess::Guesser;
use super::shaders::Entry;
use crate::job_file::merge;

/// The operands of a trace that are its offset into the hit table, and its index into the miss table.
const SBT_OFFSET: usize = 3;
const MISS_INDEX: usize = 5;

pub fn pipeline(name: &str, raygen: &Entry, entries: &[&Entry], groups: &[HitGroup], guesser: Guesser) -> String {
    let record = |name: &str, shaders: &[&Entry]| match record_value(shaders, guesser) {
        Some(value) => format!("{{ group = \"{name}\", value = {value} }}"),
        None => format!("\"{name}\""),
    };
    let alone = |stage| Vec::from_iter(entries.iter().filter(|it| it.stage == stage).map(|it| record(&it.name, &[it])));
    let (mut miss, mut hit) = (alone("miss"), Vec::from_iter(groups.iter().map(|it| record(&it.name, &it.shaders))));
    if let (Some(index), Some(offset)) = (greatest(entries, MISS_INDEX), greatest(entries, SBT_OFFSET)) {
        miss.resize(miss.len().max(index + 1), "{}".into());
        hit.resize(hit.len().max(1) + offset, "{}".into());
    }
    let mut text = format!(
        "# The binding tables. Put the records in the order of the indices that the shaders use. `{{}}` runs no shader.\n\
         [pipelines.{name}]\nraygen = {}",
        record(&raygen.name, &[raygen])
    );
    for (region, records) in [("miss", miss), ("hit", hit), ("callable", alone("callable"))] {
        if !records.is_empty() {
            text += &format!("\n{region} = [{}]", records.join(", "));
        }
    }
    text
}

pub fn record_value(shaders: &[&Entry], guesser: Guesser) -> Option<String> {
    let shape = merge(shaders.iter().flat_map(|entry| entry.shapes(StorageClass::ShaderRecordBufferKHR)))?;
    Some(guesser.value("", &shape).unwrap_or("{}".into()))
}

/// The greatest constant that any trace has for an operand, in its low four bits. `None` if nothing traces.
fn greatest(entries: &[&Entry], operand: usize) -> Option<usize> {
    let all = entries.iter().flat_map(|entry| entry.shader.module.instructions());
    let operands =
        all.filter_map(|it| Some(it.id(it.trace_form()?.first + operand).ok().and_then(|id| it.module.constant(id))));
    operands.map(|value| value.unwrap_or(0) as usize & 0xf).max()
}

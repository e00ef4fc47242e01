//! Which hit shaders go together, and the tables that reach them.

use spirv::{Op, StorageClass};

use super::shaders::Entry;
use super::{Names, guess};
use crate::job_file::{HIT_STAGES, merge};

/// The operands of a trace that are its offset into the hit table, and its index into the miss table.
const SBT_OFFSET: usize = 3;
const MISS_INDEX: usize = 5;

pub struct HitGroup<'e> {
    pub name: String,
    shaders: Vec<&'e Entry>,
}

impl HitGroup<'_> {
    pub fn has(&self, stage: &str) -> bool {
        self.shaders.iter().any(|shader| shader.stage == stage)
    }
}

/// One group if there is at most one shader of each stage, and otherwise one for each stem of their names.
pub fn hit_groups<'e>(entries: &'e [Entry], names: &mut Names) -> Vec<HitGroup<'e>> {
    let of_stage = |stage| entries.iter().filter(move |entry| entry.stage == stage);
    let is_single = HIT_STAGES.into_iter().all(|stage| of_stage(stage).count() <= 1);
    let mut groups: Vec<HitGroup> = Vec::new();
    for entry in HIT_STAGES.into_iter().flat_map(of_stage) {
        let suits =
            |group: &&mut HitGroup| !group.has(entry.stage) && (is_single || group.shaders[0].stem == entry.stem);
        match groups.iter_mut().find(suits) {
            Some(group) => group.shaders.push(entry),
            None => groups.push(HitGroup { name: names.claim(&format!("{}_group", entry.stem)), shaders: vec![entry] }),
        }
    }
    groups
}

pub fn section(groups: &[HitGroup]) -> Option<String> {
    let line = |group: &HitGroup| {
        let shaders = Vec::from_iter(group.shaders.iter().map(|it| format!("{} = \"{}\"", it.stage, it.name)));
        format!("\n{} = {{ {} }}", group.name, shaders.join(", "))
    };
    let lines = String::from_iter(groups.iter().map(line));
    (!groups.is_empty()).then(|| format!("# The shaders that run for one kind of surface.\n[groups]{lines}"))
}

pub fn pipeline(name: &str, raygen: &Entry, entries: &[&Entry], groups: &[HitGroup]) -> String {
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

fn record(name: &str, shaders: &[&Entry]) -> String {
    record_value(shaders).map_or(format!("\"{name}\""), |value| format!("{{ group = \"{name}\", value = {value} }}"))
}

pub fn record_value(shaders: &[&Entry]) -> Option<String> {
    let shape = merge(shaders.iter().flat_map(|entry| entry.shapes(StorageClass::ShaderRecordBufferKHR)))?;
    Some(guess::value("", &shape).unwrap_or("{}".into()))
}

/// The greatest constant that any trace has for an operand, in its low four bits. `None` if nothing traces.
fn greatest(entries: &[&Entry], operand: usize) -> Option<usize> {
    let all = entries.iter().flat_map(|entry| entry.shader.module.instructions());
    let traces = all.filter(|it| matches!(it.op, Op::TraceRayKHR | Op::TraceNV));
    traces.map(|it| it.id(operand).ok().and_then(|id| it.module.constant(id)).unwrap_or(0) as usize & 0xf).max()
}

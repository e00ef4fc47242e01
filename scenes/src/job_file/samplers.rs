//! `[samplers]`.

use spvray_format::words::{ADDRESS_MODES, BORDER_COLORS, COMPARE_OPS, FILTERS};
use spvray_job::{AddressMode, Filter, Sampler};

use super::node::Node;
use crate::Result;

const KEYS: [&str; 11] = [
    "filter",
    "mag_filter",
    "min_filter",
    "mipmap_mode",
    "address_mode",
    "mip_lod_bias",
    "min_lod",
    "max_lod",
    "compare",
    "border_color",
    "unnormalized_coordinates",
];

pub fn read(node: Node) -> Result<Sampler> {
    node.with_keys(&KEYS)?;
    let default = Sampler::plain(node.read("unnormalized_coordinates", Node::boolean)?.unwrap_or(false));
    let filter = |key, default| node.read(key, |filter| filter.word(&FILTERS)).map(|filter| filter.unwrap_or(default));
    let lod = |key, default| node.read(key, Node::float).map(|lod| lod.map_or(default, |lod| lod as f32));
    let all = filter("filter", Filter::Linear)?;
    let sampler = Sampler {
        mag_filter: filter("mag_filter", all)?,
        min_filter: filter("min_filter", all)?,
        mipmap_mode: filter("mipmap_mode", if default.unnormalized_coordinates { default.mipmap_mode } else { all })?,
        address_modes: node.read("address_mode", address_modes)?.unwrap_or(default.address_modes),
        mip_lod_bias: lod("mip_lod_bias", default.mip_lod_bias)?,
        min_lod: lod("min_lod", default.min_lod)?,
        max_lod: lod("max_lod", default.max_lod)?,
        compare: node.read("compare", |op| op.word(&COMPARE_OPS))?,
        border_color: node.read("border_color", |color| color.word(&BORDER_COLORS))?.unwrap_or(default.border_color),
        ..default
    };
    if sampler.min_lod <= sampler.max_lod && sampler.mip_lod_bias.is_finite() {
        return Ok(sampler);
    }
    Err(node.error("a sampler needs a finite `mip_lod_bias`, and a `min_lod` no greater than its `max_lod`"))
}

fn address_modes(node: Node) -> Result<[AddressMode; 3]> {
    match node.one_or_more().into_iter().map(|mode| mode.word(&ADDRESS_MODES)).collect::<Result<Vec<_>>>()?[..] {
        [all] => Ok([all; 3]),
        [u, v] => Ok([u, v, v]),
        [u, v, w] => Ok([u, v, w]),
        _ => Err(node.expected("1 to 3 address modes")),
    }
}

//! The kinds of step, and the keys of each.

use spvray_job::Job;

use super::node::Node;
use crate::Result;

const DISPATCH_KEYS: [&str; 14] = [
    "size",
    "workgroups",
    "indirect",
    "tables",
    "bindings",
    "push_constants",
    "push_bytes",
    "push_addresses",
    "push_unset",
    "inputs",
    "outputs",
    "repeat",
    "first_frame",
    "harness",
];

const SMALL_TEST_KEYS: [&str; 13] = [
    "given",
    "result",
    "returns",
    "cases",
    "tolerance",
    "relative_tolerance",
    "pipeline",
    "record",
    "bindings",
    "push_constants",
    "push_bytes",
    "push_addresses",
    "repeat",
];

pub const EXPECT_KEYS: [&str; 19] = [
    "value",
    "bytes",
    "color",
    "reference",
    "same_as",
    "scalars",
    "rectangle",
    "type",
    "record",
    "offset",
    "compare",
    "tolerance",
    "relative_tolerance",
    "at",
    "size",
    "outliers",
    "root_mean_square",
    "element",
    "histogram",
];

const KINDS: [(&str, &[&str]); 11] = [
    ("dispatch", &DISPATCH_KEYS),
    ("call", &SMALL_TEST_KEYS),
    ("invoke", &SMALL_TEST_KEYS),
    ("trace", &SMALL_TEST_KEYS),
    ("expect", &EXPECT_KEYS),
    ("write", &["value", "bytes", "addresses", "offset", "type"]),
    ("fill", &["value", "bytes", "offset", "size"]),
    ("copy", &["to", "offset", "to_offset", "size", "compact"]),
    ("build", &["geometries", "instances", "flags"]),
    ("update", &["geometries", "instances", "flags", "from"]),
    ("steps", &["repeat", "first_frame"]),
];

/// Every step, with those inside a repeated block.
pub fn all(root: Node) -> Vec<Node> {
    root.several("steps").into_iter().flat_map(|step| [vec![step], step.several("steps")].concat()).collect()
}

pub fn check_keys(step: Node) -> Result<Node> {
    let kinds = KINDS.map(|(kind, _)| kind);
    if step.choice(&kinds)?.is_none() {
        // The likeliest cause is a misspelt kind.
        step.with_keys(&[&kinds[..], &KINDS.map(|(_, keys)| keys).concat()].concat())?;
    }
    step.only_with("addresses", "bytes")?;
    step.only_with("push_addresses", "push_bytes")?;
    let kind = kind(step)?.key;
    let own = KINDS.iter().filter(|(name, _)| *name == kind).flat_map(|(_, keys)| *keys);
    step.with_keys(&own.copied().chain([kind]).collect::<Vec<_>>())
}

/// The key that says what a step does.
pub fn kind(step: Node) -> Result<Node> {
    step.require_choice(&KINDS.map(|(kind, _)| kind))
}

/// The key that makes a step a small test.
pub fn small_test(step: Node) -> Option<Node> {
    ["call", "invoke", "trace"].into_iter().find_map(|key| step.get(key))
}

pub fn extent<const N: usize>(node: Node) -> Result<[u32; N]> {
    let extent = node.coordinates(1)?;
    if extent.iter().fold(1, |count: u64, &side| count.saturating_mul(side.into())) > Job::MAX_INVOCATIONS {
        return Err(node.error(format!("a dispatch may have at most {} invocations", Job::MAX_INVOCATIONS)));
    }
    Ok(extent)
}

//! One invocation's record, as a tree to read and as JSON.

pub mod json;
mod text;
mod tree;
pub mod words;

use std::collections::HashSet;

use spvray_interp::Finding;
use spvray_interp::record::Record;

pub use self::text::{MAX_SEARCHES, story};

/// The findings that came before the invocation, and its own, once for each kind and place.
pub fn distinct_findings(record: &Record) -> impl Iterator<Item = &Finding> {
    let mut seen = HashSet::new();
    let own = record.findings.iter().filter(move |it| seen.insert((it.kind, it.at.as_ref().map(ToString::to_string))));
    record.earlier_findings.iter().chain(own)
}

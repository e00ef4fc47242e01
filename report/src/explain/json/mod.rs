//! A record as JSON. The fields and variants in this folder are promised keys and words: never rename one.

mod event;
mod geometry;
mod value;

use serde::Serialize;
use spvray_interp::record::{self, What};

use self::event::{Event, Run};
use super::distinct_findings;
use crate::json::Finding;

#[derive(Serialize)]
pub struct Record<'a> {
    launch_id: [u32; 3],
    launch_size: [u32; 3],
    dispatch: usize,
    pipeline: &'a str,
    neighbours: u64,
    complete: bool,
    rays: usize,
    run: Run<'a>,
    writes: Vec<Event<'a>>,
    printed: &'a [String],
    findings: Vec<Finding<'a>>,
}

impl<'a> Record<'a> {
    pub fn new(record: &'a record::Record) -> Self {
        let writes = record.events().into_iter().filter(|event| matches!(event.what, What::Write(_)));
        Self {
            launch_id: record.launch_id,
            launch_size: record.launch_size,
            dispatch: record.dispatch,
            pipeline: &record.pipeline,
            neighbours: record.companions,
            complete: !record.halted,
            rays: record.paths().count(),
            run: Run::new(&record.scenery, &record.run),
            writes: writes.map(|event| Event::new(&record.scenery, event)).collect(),
            printed: &record.printed,
            findings: distinct_findings(record).map(Finding::new).collect(),
        }
    }
}

//! One invocation's record, as data.

use std::fmt;

use spvray_interp::record::{Path, Primitive, Target};
use spvray_interp::{Machine, Options};
use spvray_report::diagnostic::plain;
use spvray_report::explain::{self, distinct_findings, story};
use spvray_report::json;

use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::hit::Hit;
use crate::job::Job;

/// What one invocation did, from [`Job::explain`]. `Display` tells it as `spvray explain` does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record {
    /// Its traces and ray queries, with those of the shaders that they ran.
    pub rays: Vec<Ray>,
    /// The findings of earlier steps, and then its own.
    pub findings: Vec<Finding>,
    /// The text of each `debugPrintfEXT`.
    pub printed: Vec<String>,
    /// False if it was stopped, by the step budget or by the limit on a record's size.
    pub complete: bool,
    json: String,
    story: String,
}

/// One trace or ray query.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ray {
    /// In world space.
    pub origin: [f32; 3],
    /// In world space, and of any length.
    pub direction: [f32; 3],
    /// Where it starts, in lengths of the direction.
    pub t_min: f32,
    /// Where it ends.
    pub t_max: f32,
    /// The bits of `gl_RayFlags…EXT`.
    pub flags: u32,
    /// It sees the instances whose mask shares a bit with this.
    pub cull_mask: u32,
    /// For motion blur, from 0 to 1.
    pub time: f32,
    /// What it committed in the end.
    pub hit: Option<Hit>,
}

impl Job {
    /// Records one invocation of the last dispatch that can trace rays, once the steps before it have run.
    ///
    /// # Errors
    /// For bad input, or a launch ID out of range. Findings are part of the record.
    pub fn explain(&self, launch_id: [u32; 3]) -> Result<Record> {
        Record::new(self.resolve()?.job, &self.options, launch_id)
    }
}

impl Record {
    fn new(job: spvray_job::Job, options: &Options, launch_id: [u32; 3]) -> Result<Self> {
        let target = Target { launch_id, dispatch: None, stepping: false };
        let record =
            Machine::new(job.into(), options).and_then(|it| it.record(target, &|_| {})).map_err(Error::of_report)?;
        Ok(Self {
            rays: record.paths().map(Ray::new).collect(),
            findings: distinct_findings(&record).map(Finding::new).collect(),
            printed: record.printed.clone(),
            complete: !record.halted,
            json: json::text(&explain::json::Record::new(&record)),
            story: plain(&story(&record, false)),
        })
    }

    /// The whole record, as `spvray explain --json` prints it: candidates, table lookups, payloads and writes.
    pub fn json(&self) -> &str {
        &self.json
    }
}

impl Ray {
    fn new(Path { ray, hit, .. }: &Path) -> Self {
        let hit = hit.as_ref().map(|&Primitive { hit, custom_index, .. }| Hit {
            t: hit.t,
            instance: hit.instance,
            custom_index,
            geometry: hit.geometry,
            primitive: hit.primitive,
            front_face: hit.triangle && hit.front_face,
            barycentrics: if hit.triangle { hit.barycentrics } else { [0.0; 2] },
        });
        let &spvray_accel::Ray { origin, direction, t_min, t_max, flags, cull_mask, time } = ray;
        Self { origin, direction, t_min, t_max, flags, cull_mask, time, hit }
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.story)
    }
}

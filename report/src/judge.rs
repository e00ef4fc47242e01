//! Judges results against the reference, wherever they come from, and finds what would vary between GPUs.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use spvray_interp::{Options, Progress};
use spvray_job::{Job, Resource};
use spvray_oracle::judge::{self, Comparison, Judge, Seen};
use spvray_oracle::report::Report;
use spvray_oracle::vulkan;
use spvray_scenes::suggest;

use crate::error::{Error, Result};
use crate::out_folder::{self, Dump};

/// The share of the elements that may be unstable, unless the user chooses another.
pub const DEFAULT_MAX_UNSTABLE: f64 = 0.001;
/// For one dispatch on a Vulkan device.
pub const DEFAULT_TIME_LIMIT_SECONDS: u32 = 600;
/// What the progress of [`vary`] counts to.
pub const VARY_TOTAL: u64 = 100;

/// Where the results to judge come from.
pub enum Against<'a> {
    /// The final bytes of some resources, by name.
    Bytes(Vec<(String, Vec<u8>)>),
    Folder(&'a Path),
    Device {
        selector: Option<&'a str>,
        time_limit: Duration,
    },
}

/// A comparison that is ready to run.
pub struct Comparer<'a> {
    judge: Judge,
    path: &'a Path,
}

impl<'a> Comparer<'a> {
    pub fn new(job: Arc<Job>, path: &'a Path, options: &Options, seed: u64, max_unstable: f64) -> Result<Self> {
        let judge = Judge::new(job, options, seed, max_unstable)?;
        if judge.reference().outputs().is_empty() {
            return Err(spvray_scenes::Error::in_file(path, "its shaders write nothing that could be compared").into());
        }
        Ok(Self { judge, path })
    }

    /// What progress counts to.
    pub fn invocation_count(&self) -> u64 {
        self.judge.reference().invocation_counts().iter().sum()
    }

    pub fn run(self, against: Against, progress: Progress) -> Result<Report> {
        let (job, outputs) = (self.judge.reference().job(), self.judge.reference().outputs());
        match against {
            Against::Bytes(given) => {
                let seen = by_resource(job, &outputs, given)?;
                self.results(seen, "what was given".into(), "no bytes were given for it", progress)
            }
            Against::Folder(folder) => {
                let Dump { seen, warnings } = out_folder::read(job, &outputs, folder)?;
                let mut report =
                    self.results(seen, folder.display().to_string(), "the folder has no file for it", progress)?;
                report.warnings.extend(warnings);
                Ok(report)
            }
            Against::Device { selector, time_limit } => self.device(selector, time_limit, progress),
        }
    }

    /// `lack` says why an output is not among those that were seen.
    fn results(self, seen: BTreeMap<Resource, Seen>, source: String, lack: &str, progress: Progress) -> Result<Report> {
        let comparison = self.judge.results(seen, progress)?;
        let reference = &comparison.reference;
        let unseen = |resource| {
            let (name, seen) =
                (reference.job().name_of(resource), comparison.sheets.get(&resource).map(|it| it.device.len()));
            reference.elements_from(resource, seen.unwrap_or(0)).any(|element| element.writer.is_some()).then(|| {
                match seen {
                    Some(_) => format!("only the first layers of `{name}` were compared: {lack} beyond those"),
                    None => format!("`{name}` was not compared: {lack}"),
                }
            })
        };
        let warnings = reference.outputs().into_iter().filter(|_| !reference.halted()).filter_map(unseen).collect();
        Ok(report(comparison, self.path, Some(source), warnings))
    }

    fn device(self, selector: Option<&str>, time_limit: Duration, progress: Progress) -> Result<Report> {
        let device = vulkan::Device::open(selector)?;
        let (own, size) =
            (self.judge.reference().job().subgroup_size, device.subgroup_size_for(self.judge.reference().job()));
        let judge = if size == own { self.judge } else { self.judge.with_subgroup_size(size)? };
        let resized =
            (size != own).then(|| format!("subgroups have the device's {size} invocations, and not the job's {own}"));
        let comparison = judge.device(&device, &vulkan::RunOptions { time_limit }, progress)?;
        let stopped =
            "the device was not given the dispatch with the first finding, nor any later; `--allow KIND` lets it go on";
        let warnings = comparison
            .reference
            .outcome()
            .findings
            .first()
            .map(|_| stopped.into())
            .into_iter()
            .chain(resized)
            .collect();
        Ok(report(comparison, self.path, Some(device.name().into()), warnings))
    }
}

/// There must be some, lest nothing pass for agreement.
fn by_resource(job: &Job, outputs: &[Resource], given: Vec<(String, Vec<u8>)>) -> Result<BTreeMap<Resource, Seen>> {
    let names = Vec::from_iter(outputs.iter().map(|&resource| job.name_of(resource)));
    if given.is_empty() {
        return Err(Error::new(format!("no results were given; the outputs are `{}`", names.join("`, `"))));
    }
    let mut seen = BTreeMap::new();
    for (name, bytes) in given {
        let unknown = || Error::new(suggest::unknown("output", &name, &names));
        let resource = outputs[names.iter().position(|&it| it == name).ok_or_else(unknown)?];
        if seen.insert(resource, Seen::of_bytes(job, resource, bytes)?).is_some() {
            return Err(Error::new(format!("`{name}` was given twice")));
        }
    }
    Ok(seen)
}

/// Finds the outputs of a job that depend on what Vulkan leaves open.
pub fn vary(job: Arc<Job>, path: &Path, options: &Options, seed: u64, progress: Progress) -> Result<Report> {
    let (comparison, endless) = judge::dependence(job, options, seed, progress)?;
    let warnings = endless.iter().map(|freedom| format!("a run ran out of steps under the freedom `{freedom}`"));
    Ok(report(comparison, path, None, warnings.collect()))
}

fn report(comparison: Comparison, path: &Path, against: Option<String>, warnings: Vec<String>) -> Report {
    Report { comparison, job: path.display().to_string(), against, warnings }
}

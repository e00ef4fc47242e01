//! `spvray compare`, and the `--vary` of `spvray run`.

mod dumps;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use spvray_job::Job;
use spvray_oracle::judge::{self, Comparison, Judge};
use spvray_oracle::report::Report;
use spvray_oracle::vulkan;
use spvray_scenes::{Error, Result};

use super::execute::engine_error;
use super::flags::{Device, Flags};
use super::output::{say, warn, write_files};
use super::progress::Bar;
use super::{Status, diagnostic, json};

#[derive(clap::Args)]
pub struct Arguments {
    /// A job file (.toml) or an AmberScript file (.amber)
    job: PathBuf,
    /// Judge the results in this folder: NAME.bin, or for a 2D image NAME.exr or NAME.png
    #[arg(long, value_name = "DIR", conflicts_with = "device")]
    against: Option<PathBuf>,
    /// Also write the report as a page for a browser
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The share of the elements that may be unstable
    #[arg(long, value_name = "SHARE", default_value_t = 0.001, value_parser = share)]
    max_unstable: f64,
    #[command(flatten)]
    flags: Flags,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let Arguments { flags, max_unstable, .. } = arguments;
    let job = spvray_scenes::load(&arguments.job)?;
    let judge = Judge::new(job.into(), &flags.options(), flags.seed, *max_unstable).map_err(engine_error)?;
    if judge.reference().outputs().is_empty() {
        return Err(Error::in_file(&arguments.job, "its shaders write nothing that could be compared"));
    }
    let bar = Bar::new(judge.reference().invocation_counts().iter().sum());
    let report = match (&arguments.against, &flags.device) {
        (Some(folder), _) => against_folder(judge, folder, &arguments.job, &bar)?,
        (None, Device::Vulkan(selector)) => against_device(judge, selector.as_deref(), arguments, &bar)?,
        (None, Device::Cpu) => return Err(Error::new("say what to judge, with `--device vulkan` or `--against DIR`")),
    };
    drop(bar);

    let findings = report.comparison.reference.outcome().findings;
    findings.iter().for_each(|finding| warn(diagnostic::finding(finding) + "\n"));
    if findings.is_empty() && report.comparison.tally().elements() == 0 && flags.region.is_some() {
        return Err(Error::new("no invocation in the region writes anything that could be compared"));
    }
    let page = arguments.html.clone().map(|path| (path, report.page().into_bytes()));
    write_files(page.as_slice())?;
    if as_json {
        let mut object = report.json();
        object["findings"] = findings.iter().map(json::finding).collect();
        say(object);
    } else {
        page.iter().for_each(|(path, _)| say(format_args!("wrote {}", path.display())));
        say(report.text());
    }
    Ok(match (findings.is_empty(), report.comparison.passes()) {
        (false, _) => Status::Finding,
        (true, false) => Status::Failed,
        (true, true) => Status::Fine,
    })
}

fn against_folder(judge: Judge, folder: &Path, path: &Path, bar: &Bar) -> Result<Report> {
    let (job, outputs) = (&judge.reference().job().clone(), judge.reference().outputs());
    let seen = dumps::read(job, &outputs, folder)?;
    let absent: Vec<_> = outputs.into_iter().filter(|resource| !seen.contains_key(resource)).collect();
    let comparison = judge.results(seen, &|done| bar.advance(done)).map_err(engine_error)?;
    let written = |&resource: &_| comparison.reference.elements(resource).any(|element| element.writer.is_some());
    let warning = |resource| format!("`{}` was not compared: the folder has no file for it", job.name_of(resource));
    let warnings = absent.into_iter().filter(written).map(warning).collect();
    Ok(report(comparison, path, Some(folder.display().to_string()), warnings))
}

fn against_device(judge: Judge, selector: Option<&str>, arguments: &Arguments, bar: &Bar) -> Result<Report> {
    let device = vulkan::Device::open(selector).map_err(Error::new)?;
    let options = vulkan::RunOptions { time_limit: Duration::from_secs(arguments.flags.time_limit.into()) };
    let comparison = judge.device(&device, &options, &|done| bar.advance(done)).map_err(|error| match error {
        vulkan::Error::Reference(error) => engine_error(error),
        error => Error::new(error),
    })?;
    let stopped =
        "the device was not given the dispatch with the first finding, nor any later; `--allow KIND` lets it go on";
    let warnings = comparison.reference.outcome().findings.first().map(|_| stopped.into()).into_iter().collect();
    Ok(report(comparison, &arguments.job, Some(device.name().into()), warnings))
}

/// Finds the outputs of a job that depend on what Vulkan leaves open.
pub fn vary(job: &Arc<Job>, path: &Path, flags: &Flags) -> Result<Report> {
    let bar = Bar::new(100);
    let (comparison, endless) = judge::dependence(job.clone(), &flags.options(), flags.seed, &|done| bar.advance(done))
        .map_err(engine_error)?;
    let warnings = endless.iter().map(|freedom| format!("a run ran out of steps under the freedom `{freedom}`"));
    Ok(report(comparison, path, None, warnings.collect()))
}

fn report(comparison: Comparison, path: &Path, against: Option<String>, warnings: Vec<String>) -> Report {
    Report { comparison, job: path.display().to_string(), against, warnings }
}

fn share(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a number from 0 to 1")
}

//! `spvray test`.

mod find;
mod json;
mod junit;
mod references;
mod schedule;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use spvray_report::files::{check_replaceable, portable_name, write_results};
use spvray_report::run::Run;
use spvray_report::{coverage, diagnostic};
use spvray_scenes::{Error, Result};

use self::references::Blessings;
pub use self::schedule::STACK_BYTES;
use super::execute::execute;
use super::flags::{Device, Flags};
use super::output::{say, say_json};
use super::progress::Bar;
use super::status::Status;

/// Each job has threads of its own, so more jobs at once would only take more memory.
const MAX_DEFAULT_JOBS: usize = 8;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: find::Selection,
    /// Name the jobs, and run none
    #[arg(long, conflicts_with_all = ["bless", "junit", "coverage"])]
    list: bool,
    /// How many jobs to run at once [default: one for each core, up to 8]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Write the reference pictures that are missing or do not match
    #[arg(long, conflicts_with = "region")]
    bless: bool,
    /// Where to put the pictures that do not match, and their differences
    #[arg(long, value_name = "DIR", default_value = "spvray-failures")]
    out: PathBuf,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the line and branch coverage of the shaders' sources as LCOV
    #[arg(long, value_name = "FILE", conflicts_with = "device")]
    coverage: Option<PathBuf>,
    #[command(flatten)]
    pub flags: Flags,
}

/// How one job went.
struct Case {
    name: String,
    seconds: f64,
    run: Result<Run>,
    /// The references that were written.
    blessed: Vec<PathBuf>,
    /// The pictures that show its failures.
    pictures: Vec<PathBuf>,
    /// Why a reference or a picture was not written, or did not help.
    notes: Vec<String>,
    coverage: coverage::Files,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    if arguments.coverage.is_some() && arguments.flags.cluster.is_some() {
        return Err(Error::new("a cluster counts no coverage"));
    }
    arguments.junit.iter().chain(&arguments.coverage).try_for_each(|path| check_replaceable(path))?;
    let (paths, skipped) = arguments.selection.jobs()?;
    if arguments.list {
        match as_json {
            true => say_json(&json::List::new(&paths)),
            false => paths.iter().for_each(|path| say(portable_name(path))),
        }
        return Ok(Status::Fine);
    }
    let start = Instant::now();
    let cases = run_all(&paths, arguments, as_json)?;
    let passed = cases.iter().filter(|case| case.passed()).count();
    let failed = cases.len() - passed;
    let junit = arguments.junit.clone().map(|path| (path, junit::report(&cases, start.elapsed().as_secs_f64())));
    if !as_json {
        summarise(&cases, skipped);
        say(format_args!("{passed} passed, {failed} failed"));
    }
    let lcov = arguments.coverage.clone().map(|path| (path, lcov(&cases)));
    write_results(&Vec::from_iter(junit.into_iter().chain(lcov)))?;
    if as_json {
        say_json(&json::Report {
            passed,
            failed,
            filtered_out: skipped,
            jobs: cases.iter().map(json::Job::new).collect(),
        });
    }
    Ok(if failed == 0 { Status::Fine } else { Status::Failed })
}

fn run_all(paths: &[PathBuf], arguments: &Arguments, as_json: bool) -> Result<Vec<Case>> {
    let mut flags = arguments.flags.clone();
    (flags.quiet, flags.covers) = (true, arguments.coverage.is_some());
    // With no device there is no test to fail.
    if let Device::Vulkan(selector) = &flags.device {
        spvray_oracle::vulkan::Device::open(selector.as_deref()).map_err(Error::new)?;
    }
    let (blessings, bar, mut cases) = (Blessings::default(), Bar::new(paths.len() as u64), Vec::new());
    let run = |path: &PathBuf| Case::run(path, &flags, arguments.bless.then_some(&blessings), &arguments.out);
    schedule::in_order(paths, arguments.workers(), run, |case| {
        if !as_json {
            bar.above(|| case.print());
        }
        bar.advance(1);
        cases.push(case);
    })?;
    Ok(cases)
}

fn lcov(cases: &[Case]) -> Vec<u8> {
    let mut sum = coverage::Files::new();
    cases.iter().for_each(|case| coverage::merge(&mut sum, &case.coverage));
    coverage::lcov(&sum).into_bytes()
}

/// Failures scroll away in a long run, so they are named again.
fn summarise(cases: &[Case], skipped: usize) {
    let failed: Vec<_> = cases.iter().filter(|case| !case.passed()).collect();
    if cases.len() > 1 && !failed.is_empty() {
        say("\nfailed:");
        failed.iter().for_each(|case| say(format_args!("    {}", case.name)));
        say("");
    }
    if skipped > 0 {
        say(format_args!("{skipped} filtered out"));
    }
}

impl Arguments {
    fn workers(&self) -> usize {
        match self.jobs {
            // Jobs may share a reference.
            _ if self.bless => 1,
            Some(jobs) => jobs.into(),
            None if self.flags.device != Device::Cpu => 1,
            None => std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_DEFAULT_JOBS),
        }
    }
}

impl Case {
    fn run(path: &Path, flags: &Flags, blessings: Option<&Blessings>, out: &Path) -> Self {
        let start = Instant::now();
        let (mut blessed, mut pictures, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        let mut coverage = coverage::Files::new();
        let attempt = || -> Result<_> {
            let mut job = Arc::new(spvray_scenes::load(path)?);
            Ok((execute(&mut job, flags, None)?.0, job))
        };
        let run = attempt().and_then(|(mut run, mut job)| {
            if let Some(blessings) = blessings {
                blessed = blessings.write(&job, &run, &mut notes)?;
            }
            // Only another run shows that the file can hold the image, and that the image is the same each time.
            if !blessed.is_empty() {
                (run, job) = attempt()?;
                notes.extend(references::in_vain(&run, &blessed));
            }
            match references::write_differences(&job, &run, &out.join(find::folder_name(path))) {
                Ok(written) => pictures = written,
                Err(error) => notes.push(error.to_string()),
            }
            coverage = coverage::of_job(&job, path, &std::mem::take(&mut run.outcome.coverage));
            // The pictures would otherwise stay in memory until the last job ends.
            run.outcome.failures.iter_mut().for_each(|failure| failure.rendered = None);
            Ok(run)
        });
        Self {
            name: portable_name(path),
            seconds: start.elapsed().as_secs_f64(),
            run,
            blessed,
            pictures,
            notes,
            coverage,
        }
    }

    fn passed(&self) -> bool {
        self.run.as_ref().is_ok_and(|run| Status::of_run(run) == Status::Fine)
    }

    /// What went wrong, and the files that were written.
    fn details(&self) -> Vec<String> {
        let mut lines = self.run.as_ref().map_or_else(|error| vec![diagnostic::error(error)], diagnostic::problems);
        lines.extend(self.notes.iter().map(|note| format!("note: {note}")));
        lines.extend(self.blessed.iter().map(|path| format!("blessed {}", path.display())));
        lines.extend(self.pictures.iter().map(|path| format!("wrote {}", path.display())));
        lines
    }

    /// What its shaders printed.
    fn printed(&self) -> impl Iterator<Item = String> {
        self.run.iter().flat_map(|run| &run.outcome.printed).map(diagnostic::printed)
    }

    fn print(&self) {
        say(format_args!("{} {}", if self.passed() { "ok  " } else { "FAIL" }, self.name));
        if !self.passed() {
            self.printed().for_each(say);
        }
        self.details().into_iter().for_each(say);
    }
}

//! `spvray check`: captures a few dispatches, runs them with checks, and judges what the device wrote.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use spvray_format::freeze::JOB_FILE;
use spvray_interp::{Finding, Machine, Options};
use spvray_layer::protocol::DEVICE_FOLDER;
use spvray_oracle::report::Report;
use spvray_report::diagnostic::{self, counted};
use spvray_report::files::portable_name;
use spvray_report::judge::{Against, Comparer, DEFAULT_MAX_UNSTABLE};
use spvray_report::run::Run;
use spvray_report::{engine_error, out_folder};
use spvray_scenes::{Error, Result};

use super::choice::Choice;
use super::conclusion::{Checked, conclude};
use super::program::{self, Patience};
use super::story::{Capture, Ending, Kind, Story};
use crate::cli::compare::{refuse_empty_region, share};
use crate::cli::flags::{Device, Flags};
use crate::cli::output::warn;
use crate::cli::progress::Bar;
use crate::cli::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the captures that have something to show
    #[arg(long, value_name = "DIR", default_value = "spvray-captures")]
    out: PathBuf,
    /// Stop the program if it has traced nothing after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    wait: u32,
    /// Stop the program this long after its last capture
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    linger: u32,
    /// The share of the elements that may be unstable
    #[arg(long, value_name = "SHARE", default_value_t = DEFAULT_MAX_UNSTABLE, value_parser = share)]
    max_unstable: f64,
    /// The program, and its own arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    flags: Flags,
}

struct Checker<'a> {
    arguments: &'a Arguments,
    options: Options,
    /// The kind and the cause of each finding so far.
    known: HashSet<(&'static str, String)>,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let Arguments { out, choice, flags, .. } = arguments;
    if flags.device != Device::Cpu {
        return Err(Error::new("`check` judges the device that the program chooses, and takes no `--device`"));
    }
    let was_there = out.exists();
    let [before_first, during_one, after_one] =
        [arguments.wait, flags.time_limit, arguments.linger].map(|seconds| Duration::from_secs(seconds.into()));
    let patience = Patience { before_first, during_one, after_one };
    let ran = program::run(&arguments.command, &choice.settings(out, 3)?, Some(patience), as_json);
    let status = ran.map(|(story, ending)| check_all(arguments, story, ending, as_json));
    if !was_there {
        _ = std::fs::remove_dir(out);
    }
    status
}

fn check_all(arguments: &Arguments, mut story: Story, ending: Ending, as_json: bool) -> Status {
    let lack = story.lack(&arguments.choice);
    program::tidy(&arguments.out, &mut story, true);
    let options = Options { cancellation: program::next_interrupt(), ..arguments.flags.options() };
    let mut checker = Checker { arguments, options, known: HashSet::new() };
    let checked: Vec<_> = story.captures.iter().map(|capture| checker.check(capture)).collect();
    conclude(&checked, &story.refused, lack.filter(|_| !story.has_met_a_dispatch()), ending, as_json)
}

impl Checker<'_> {
    /// Shows what is new in a capture, and removes it if nothing is.
    fn check(&mut self, capture: &Capture) -> Checked {
        warn(format_args!("spvray: checking {}", capture.call));
        let folder = self.arguments.out.join(&capture.folder);
        let (call, kind, summary) = (capture.call.clone(), capture.kind, String::new());
        let mut checked = Checked {
            call,
            kind,
            job: None,
            summary,
            comparison: None,
            disagrees: false,
            error: None,
            findings: Vec::new(),
        };
        if let Err(error) = self.judge(&folder, &mut checked) {
            warn(diagnostic::error(&error));
            (checked.summary, checked.error) = ("it could not be checked".into(), Some(error.to_string()));
        }
        let is_clean = checked.findings.is_empty() && !checked.disagrees && checked.error.is_none();
        if !is_clean || kind == Kind::Unfinished || std::fs::remove_dir_all(&folder).is_err() {
            checked.job = Some(portable_name(&folder.join(JOB_FILE)));
        }
        checked
    }

    fn judge(&mut self, folder: &Path, checked: &mut Checked) -> Result<()> {
        let (path, device) = (folder.join(JOB_FILE), folder.join(DEVICE_FOLDER));
        let job = Arc::new(spvray_scenes::load(&path)?);
        let (findings, warnings, verdict) = if device.exists() {
            let report = self.compare(&job, &path, &device)?;
            let findings = report.findings();
            // After a finding, a device may write anything.
            checked.disagrees = !report.comparison.passes() && findings.is_empty();
            checked.comparison = Some(report.summary());
            if checked.disagrees {
                report.comparison.leads.iter().for_each(|lead| warn(diagnostic::finding(lead) + "\n"));
                warn(report.text() + "\n");
            }
            let warnings = report.comparison.reference.outcome().warnings.into_iter().chain(report.warnings.clone());
            (findings, warnings.collect(), report.conclusion())
        } else {
            let mut machine = Machine::new(job.clone(), &self.options).map_err(engine_error)?;
            let bar = Bar::new(machine.invocation_counts().iter().sum());
            let Run { outcome, .. } = Run::on_cpu(&mut machine, &|done| bar.advance(done))?;
            let verdict = match checked.kind {
                Kind::Dispatch => "it writes nothing that could be compared",
                Kind::FaultyBuild => "it was examined before the driver met it",
                Kind::Unfinished => "the device did not finish it",
            };
            (outcome.findings, outcome.warnings, verdict.into())
        };
        checked.summary = match findings.len() {
            0 => format!("no finding; {verdict}"),
            count => format!("{}; {verdict}", counted(count as u64, "finding")),
        };
        checked.findings = findings.into_iter().filter(|it| self.known.insert((it.kind.name(), cause(it)))).collect();
        checked.findings.iter().for_each(|finding| warn(diagnostic::finding(finding) + "\n"));
        warnings.iter().for_each(|warning| warn(diagnostic::warning(warning)));
        if device.exists() && (checked.disagrees || !checked.findings.is_empty()) {
            out_folder::add_pictures(&job, &device)?;
        }
        Ok(())
    }

    fn compare(&self, job: &Arc<spvray_job::Job>, path: &Path, device: &Path) -> Result<Report> {
        let Arguments { flags, max_unstable, .. } = self.arguments;
        let comparer = Comparer::new(job.clone(), path, &self.options, flags.seed, *max_unstable)?;
        let bar = Bar::new(comparer.invocation_count());
        let mut report = comparer.run(Against::Folder(device), &|done| bar.advance(done))?;
        refuse_empty_region(&report, flags)?;
        report.against = Some("the device".into());
        Ok(report)
    }
}

/// What is the same for one fault in each frame that has it.
fn cause(finding: &Finding) -> String {
    match (&finding.at, &finding.shader) {
        (Some(at), Some((_, shader))) => format!("{shader} {} {}", at.index, at.instruction),
        _ => finding.message.clone(),
    }
}

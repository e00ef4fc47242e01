//! `spvray check`: captures a few dispatches, runs them with checks, and judges what the device wrote.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use spvray_format::freeze::JOB_FILE;
use spvray_interp::{Finding, Machine, Options};
use spvray_layer::protocol::DEVICE_FOLDER;
use spvray_oracle::report::Report;
use spvray_report::diagnostic::{self, counted, launch_id};
use spvray_report::files::portable_name;
use spvray_report::judge::{Against, Comparer, DEFAULT_MAX_UNSTABLE};
use spvray_report::run::Run;
use spvray_report::{engine_error, json, out_folder};
use spvray_scenes::{Error, Result};

use super::choice::Choice;
use super::program::{self, Patience};
use super::quoted;
use super::story::{Capture, Ending, Kind, Refused};
use crate::cli::compare::{refuse_empty_region, share};
use crate::cli::flags::{Device, Flags};
use crate::cli::output::{say, say_json, warn};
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

/// What came of one capture. It holds none of the capture's memory.
#[derive(Serialize)]
struct Checked {
    call: String,
    kind: Kind,
    /// `None` unless it is kept.
    job: Option<String>,
    /// One line.
    summary: String,
    comparison: Option<spvray_oracle::report::Summary>,
    /// Whether the device's results were judged, and did not pass.
    disagrees: bool,
    error: Option<String>,
    /// Those that no earlier capture had.
    #[serde(skip)]
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Json<'a> {
    passed: bool,
    program: Ending,
    captures: &'a [Checked],
    refused: &'a [Refused],
    findings: Vec<json::Finding<'a>>,
    warnings: Vec<String>,
    next: Option<String>,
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
    let status = program::run(&arguments.command, &choice.settings(out, 3)?, Some(patience), as_json).map(
        |(mut story, ending)| {
            let lack = story.lack(choice);
            program::tidy(out, &mut story, true);
            let options = Options { cancellation: program::next_interrupt(), ..flags.options() };
            let mut checker = Checker { arguments, options, known: HashSet::new() };
            let checked: Vec<_> = story.captures.iter().map(|capture| checker.check(capture)).collect();
            conclude(&checked, &story.refused, lack.filter(|_| !story.has_met_a_dispatch()), ending, as_json)
        },
    );
    if !was_there {
        _ = std::fs::remove_dir(out);
    }
    status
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

fn conclude(checked: &[Checked], refused: &[Refused], lack: Option<String>, ending: Ending, as_json: bool) -> Status {
    let findings = || checked.iter().flat_map(|it| &it.findings);
    let has_failure = checked.iter().any(|it| it.disagrees || it.kind == Kind::Unfinished);
    let is_whole = lack.is_none() && refused.is_empty() && checked.iter().all(|it| it.error.is_none());
    let status = match Status::of(findings().next().is_some(), has_failure) {
        Status::Fine if !is_whole => Status::BadInput,
        Status::Fine => Status::of(false, ending.is_failure()),
        status => status,
    };
    let next = next_command(checked);
    lack.iter().for_each(|lack| warn(diagnostic::error(&Error::new(lack))));
    if as_json {
        let (passed, findings) = (status == Status::Fine, findings().map(json::Finding::new).collect());
        say_json(&Json {
            passed,
            program: ending,
            captures: checked,
            refused,
            findings,
            warnings: Vec::from_iter(lack),
            next,
        });
        return status;
    }
    for it in checked {
        let kept = it.job.as_ref().map_or_else(String::new, |job| format!("\n  kept as {job}"));
        say(format_args!("{}\n  {}{kept}", it.call, it.summary));
    }
    refused.iter().for_each(|it| say(format_args!("{}\n  not captured: {}", it.call, it.cause)));
    say(ending);
    let dispatches = checked.iter().filter(|it| it.kind != Kind::FaultyBuild && it.error.is_none()).count();
    say(format_args!(
        "{}: {dispatches} {} checked, {}, {} in disagreement with the device",
        if status == Status::Fine { "passed" } else { "failed" },
        if dispatches == 1 { "dispatch" } else { "dispatches" },
        counted(findings().count() as u64, "finding"),
        checked.iter().filter(|it| it.disagrees).count(),
    ));
    next.iter().for_each(|next| say(format_args!("next, try: {next}")));
    status
}

fn next_command(checked: &[Checked]) -> Option<String> {
    let kept = || checked.iter().filter_map(|it| Some((it, it.job.as_deref()?)));
    let in_shader = kept().find_map(|(it, job)| Some((job, it.findings.iter().find_map(|it| it.launch_ids.first())?)));
    if let Some((job, &id)) = in_shader {
        return Some(format!("spvray explain {} --at {}", quoted(job), launch_id(id)));
    }
    let (it, job) = kept().next()?;
    let device = portable_name(&Path::new(job).with_file_name(DEVICE_FOLDER));
    Some(match it.disagrees {
        true => format!("spvray compare {} --against {} --html report.html", quoted(job), quoted(&device)),
        false => format!("spvray run {}", quoted(job)),
    })
}

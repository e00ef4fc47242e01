//! The end of `spvray check`: its summary, its status, and the next command to try.

use std::path::Path;

use serde::Serialize;
use spvray_interp::Finding;
use spvray_layer::protocol::DEVICE_FOLDER;
use spvray_report::diagnostic::{self, counted, launch_id};
use spvray_report::files::portable_name;
use spvray_report::json;
use spvray_scenes::Error;

use super::quoted;
use super::story::{Ending, Kind, Refused};
use crate::cli::output::{say, say_json, warn};
use crate::cli::status::Status;

/// What came of one capture. It holds none of the capture's memory.
#[derive(Serialize)]
pub struct Checked {
    pub call: String,
    pub kind: Kind,
    /// `None` unless it is kept.
    pub job: Option<String>,
    /// One line.
    pub summary: String,
    pub comparison: Option<spvray_oracle::report::Summary>,
    /// Whether the device's results were judged, and did not pass.
    pub disagrees: bool,
    pub error: Option<String>,
    /// Those that no earlier capture had.
    #[serde(skip)]
    pub findings: Vec<Finding>,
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

pub fn conclude(
    checked: &[Checked],
    refused: &[Refused],
    lack: Option<String>,
    ending: Ending,
    as_json: bool,
) -> Status {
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
        "{}: {} checked, {}, {} in disagreement with the device",
        if status == Status::Fine { "passed" } else { "failed" },
        counted(dispatches as u64, "dispatch"),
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

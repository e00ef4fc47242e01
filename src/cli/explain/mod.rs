//! `spvray explain`.

mod glb;
pub mod subject;

use std::path::PathBuf;

use spvray_report::diagnostic;
use spvray_report::explain::{distinct_findings, json, story};
use spvray_report::files::write_results;
use spvray_scenes::Result;

use self::subject::Subject;
use super::output::{say, say_json, warn};
use super::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show every ray, candidate and write, and the details of each
    #[arg(long)]
    full: bool,
    /// Write the rays and the geometry that they met as binary glTF
    #[arg(long, value_name = "FILE.glb")]
    rays: Option<PathBuf>,
    #[command(flatten)]
    subject: Subject,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let (job, record) = arguments.subject.record(false)?;
    if let Some(path) = &arguments.rays {
        write_results(&[(path.clone(), glb::rays(&record))])?;
    }
    if as_json {
        say_json(&json::Record::new(&record));
    } else {
        say(subject::heading(&job, &record));
        say(story(&record, arguments.full));
        arguments.rays.iter().for_each(|path| say(format_args!("wrote {}", path.display())));
    }
    distinct_findings(&record).for_each(|finding| warn(format_args!("\n{}", diagnostic::finding(finding))));
    subject::warning(&record).into_iter().for_each(warn);
    Ok(subject::status(&job, &record))
}

//! `spvray test`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use spvray_scenes::{Error, Result};
use walkdir::WalkDir;

use super::execute::execute;
use super::flags::Flags;
use super::output::say;
use super::{Status, diagnostic, json};

#[derive(clap::Args)]
pub struct Arguments {
    /// Jobs, and folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let jobs = arguments.paths.iter().map(|path| find_jobs(path)).collect::<Result<Vec<_>>>()?.concat();
    let (mut passed, mut reports) = (0, Vec::new());
    for path in &jobs {
        let (ok, problems, mut report) =
            match spvray_scenes::load(path).and_then(|job| execute(&job, &arguments.flags, false)) {
                Ok(run) => (run.status() == Status::Fine, diagnostic::problems(&run), json::run(&run)),
                Err(error) => (false, vec![diagnostic::error(&error)], json!({ "error": json::error(&error) })),
            };
        passed += usize::from(ok);
        if as_json {
            (report["path"], report["passed"]) = (path.display().to_string().into(), ok.into());
            reports.push(report);
        } else {
            say(format_args!("{} {}", if ok { "ok  " } else { "FAIL" }, path.display()));
            problems.into_iter().for_each(say);
        }
    }
    let failed = jobs.len() - passed;
    match as_json {
        true => say(json!({ "passed": passed, "failed": failed, "jobs": Value::Array(reports) })),
        false => say(format_args!("{passed} passed, {failed} failed")),
    }
    Ok(if failed == 0 { Status::Fine } else { Status::Failed })
}

/// A file, or the jobs under a folder in the order of their names. Finding none is an error, lest a typo pass.
fn find_jobs(root: &Path) -> Result<Vec<PathBuf>> {
    let visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut jobs = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible) {
        let entry = entry.map_err(Error::new)?;
        if entry.file_type().is_file() && (entry.depth() == 0 || spvray_scenes::is_job(entry.path())) {
            jobs.push(entry.into_path());
        }
    }
    if jobs.is_empty() { Err(Error::in_file(root, "there is no job (.toml or .amber) here")) } else { Ok(jobs) }
}

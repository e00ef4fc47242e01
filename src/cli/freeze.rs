//! `spvray freeze`.

use std::path::{Path, PathBuf};

use serde::Serialize;
use spvray_format::freeze::{JOB_FILE, freeze};
use spvray_report::files::{portable_name, write_files};
use spvray_scenes::{Error, Result};

use super::output::{say, say_json};
use super::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// A job file (.toml) or an AmberScript file (.amber)
    job: PathBuf,
    /// The folder for job.toml, its modules and its data
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

#[derive(Serialize)]
struct Json {
    /// The job file is the last.
    outputs: Vec<String>,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let job = spvray_scenes::load(&arguments.job)?;
    let heading = format!("Frozen from {}.", arguments.job.file_name().unwrap_or_default().display());
    let files = freeze(&job, &heading).map_err(|error| Error::in_file(&arguments.job, error.to_string()))?;
    let files: Vec<_> = files.into_iter().map(|(name, bytes)| (arguments.out.join(name), bytes)).collect();
    files.iter().try_for_each(|(path, bytes)| refuse_to_replace(path, bytes))?;
    write_files(&files)?;

    let path = arguments.out.join(JOB_FILE);
    spvray_scenes::load(&path)?;
    match as_json {
        true => say_json(&Json { outputs: files.iter().map(|(path, _)| portable_name(path)).collect() }),
        false => say(format_args!("wrote {}, and {} files beside it", path.display(), files.len() - 1)),
    }
    Ok(Status::Fine)
}

/// What is there may be the original, or a frozen job that someone has edited.
fn refuse_to_replace(path: &Path, bytes: &[u8]) -> Result<()> {
    match std::fs::read(path) {
        Ok(old) if old != bytes => {
            Err(Error::in_file(path, "exists already, with other contents; choose another `--out`"))
        }
        Ok(_) | Err(_) => Ok(()),
    }
}

//! `spvray init`.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use spvray_report::engine_error;
use spvray_scenes::{Error, Result, starter};

use super::flags::Compiling;
use super::output::{say, say_json, warn};
use super::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shaders of one pipeline. Give miss and callable shaders in the order of their indices
    #[arg(required = true, value_name = "SHADER")]
    shaders: Vec<PathBuf>,
    /// The job file to write in the current folder, as NAME.toml
    #[arg(long, value_parser = name, default_value = "job")]
    name: String,
    #[command(flatten)]
    compiling: Compiling,
}

#[derive(Serialize)]
struct Json {
    outputs: [String; 1],
    /// Why shaders were left out, or why the job cannot run yet.
    warnings: Vec<String>,
}

fn name(text: &str) -> std::result::Result<String, &'static str> {
    let is_plain = Path::new(text).file_name().is_some_and(|name| name == text);
    is_plain.then(|| text.trim_end_matches(".toml").into()).ok_or("expected a name with no folder")
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let name = format!("{}.toml", arguments.name);
    let (mut warnings, mut any_runs) = (Vec::new(), false);
    let text = starter::job_file(&arguments.shaders, &arguments.compiling.options(), |shader| {
        let refusal = spvray_interp::unsupported(shader).into_iter().next().map(engine_error);
        any_runs |= refusal.is_none();
        refusal.map(|cause| warnings.push(format!("spvray cannot run `{}`: {cause}", shader.name))).is_none()
    })?;
    let fate = if any_runs { "it is left out of the job" } else { "the job will not run" };
    warnings.iter_mut().for_each(|warning| *warning += &format!("; {fate}"));
    let written = std::fs::File::create_new(&name).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Error::in_file(name.as_ref(), "exists already; choose another `--name`"),
        _ => Error::in_file(name.as_ref(), format!("cannot be written: {error}")),
    })?;
    warnings.extend(spvray_scenes::load(name.as_ref()).err().map(|cause| format!("the job will not run yet: {cause}")));
    warnings.iter().for_each(|warning| warn(format_args!("warning: {warning}")));
    match as_json {
        true => say_json(&Json { outputs: [name], warnings }),
        false => say(format_args!("wrote {name}; try `spvray run {name} --out out`")),
    }
    Ok(Status::Fine)
}

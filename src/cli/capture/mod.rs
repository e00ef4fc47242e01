//! `spvray capture`, and `spvray check` in [`check`]: jobs from a program that runs under the capture layer.

pub mod check;
mod choice;
mod conclusion;
mod layer;
mod program;
mod story;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::Serialize;
use spvray_format::freeze::JOB_FILE;
use spvray_layer::protocol::{DEVICE_FOLDER, Settings};
use spvray_report::files::portable_name;
use spvray_report::{diagnostic, out_folder};
use spvray_scenes::{Error, Result};

use self::choice::Choice;
use self::story::{Ending, Kind, Refused};
use super::output::{say, say_json, warn};
use super::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the captures: DIR/0000/job.toml, DIR/0000/device/, ...
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Run nothing, and print the variables to set for a program that starts through a launcher
    #[arg(long, conflicts_with = "command")]
    print_env: bool,
    /// The program, and its own arguments
    #[arg(value_name = "PROGRAM", required_unless_present = "print_env", trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    choice: Choice,
}

#[derive(Serialize)]
struct Json<'a> {
    program: Ending,
    captures: Vec<Captured<'a>>,
    refused: &'a [Refused],
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Captured<'a> {
    job: String,
    call: &'a str,
    kind: Kind,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let Arguments { out, choice, .. } = arguments;
    let settings = choice.settings(out, 1)?;
    if arguments.print_env {
        return print_variables(&settings, as_json);
    }
    let (mut story, ending) = program::run(&arguments.command, &settings, None, as_json)?;
    let lack = story.lack(choice);
    program::tidy(out, &mut story, !ending.was_killed());
    let lack = lack.filter(|_| !story.has_met_a_dispatch());

    let dispatches = story.captures.iter().filter(|it| it.kind == Kind::Dispatch);
    let errors = dispatches.filter_map(|capture| add_pictures(&out.join(&capture.folder)).err());
    let errors: Vec<_> = errors.chain(lack.map(Error::new)).collect();
    errors.iter().for_each(|error| warn(diagnostic::error(error)));
    let captures = story.captures.iter().map(|it| Captured {
        job: portable_name(&out.join(&it.folder).join(JOB_FILE)),
        call: &it.call,
        kind: it.kind,
    });
    let captures: Vec<_> = captures.collect();
    if as_json {
        let warnings = errors.iter().map(ToString::to_string).collect();
        say_json(&Json { program: ending, captures, refused: &story.refused, warnings });
    } else {
        captures.iter().for_each(|it| say(format_args!("wrote {}: {}", it.job, it.call)));
        say(ending);
    }
    let is_whole = errors.is_empty() && story.refused.is_empty();
    Ok(if is_whole { Status::of(false, ending.is_failure()) } else { Status::BadInput })
}

/// The layer writes only bytes.
fn add_pictures(capture: &Path) -> Result<()> {
    out_folder::add_pictures(&spvray_scenes::load(&capture.join(JOB_FILE))?, &capture.join(DEVICE_FOLDER))
}

fn print_variables(settings: &Settings, as_json: bool) -> Result<Status> {
    #[derive(Serialize)]
    struct Json {
        variables: BTreeMap<&'static str, String>,
    }
    let text = |(name, value): (_, OsString)| match value.into_string() {
        Ok(value) => Ok((name, value)),
        Err(_) => Err(Error::new(format!("the value of {name} cannot be printed, since it is not Unicode"))),
    };
    let variables =
        layer::install(&settings.out.join(".layer"), settings)?.into_iter().map(text).collect::<Result<_>>()?;
    match as_json {
        true => say_json(&Json { variables }),
        false => variables.iter().for_each(|(name, value)| say(format_args!("export {name}={}", quoted(value)))),
    }
    Ok(Status::Fine)
}

/// As one word of a shell's command.
fn quoted(text: &str) -> String {
    shlex::try_quote(text).expect("no path or argument has a NUL").into()
}

//! `spvray run`.

use std::path::PathBuf;
use std::sync::Arc;

use spvray_scenes::Result;

use super::diagnostic::{self, counted};
use super::execute::{Run, execute};
use super::flags::Flags;
use super::output::{say, warn, write_files, write_resources};
use super::{Status, compare, json};

#[derive(clap::Args)]
pub struct Arguments {
    /// A job file (.toml) or an AmberScript file (.amber)
    job: PathBuf,
    /// Write what the shaders can write as DIR/NAME.bin, and 2D images also as .png and .exr
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Also show which outputs depend on what Vulkan leaves to each GPU
    #[arg(long, conflicts_with = "device")]
    vary: bool,
    /// Write that as a page for a browser
    #[arg(long, value_name = "FILE", requires = "vary")]
    html: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let job = Arc::new(spvray_scenes::load(&arguments.job)?);
    let run = execute(&job, &arguments.flags, arguments.out.is_some())?;
    run.outcome.printed.iter().filter(|_| !as_json).map(diagnostic::printed).for_each(say);
    diagnostic::problems(&run).into_iter().for_each(warn);
    let mut written = match &arguments.out {
        // Half a picture must not replace a whole one.
        Some(_) if run.outcome.halted => Vec::new(),
        Some(folder) => write_resources(&job, &run.outputs, folder)?,
        None => Vec::new(),
    };
    let varies = arguments.vary && !run.outcome.halted;
    let varied = varies.then(|| compare::vary(&job, &arguments.job, &arguments.flags)).transpose()?;
    let page = varied.as_ref().zip(arguments.html.clone()).map(|(varied, path)| (path, varied.page().into_bytes()));
    write_files(page.as_slice())?;
    written.extend(page.map(|(path, _)| path));
    if as_json {
        let mut report = json::run(&run);
        report["outputs"] = written.iter().map(|path| path.display().to_string()).collect();
        varied.iter().for_each(|varied| report["vary"] = varied.json());
        say(report);
    } else {
        written.iter().for_each(|path| say(format_args!("wrote {}", path.display())));
        say(summary(&run));
        varied.iter().for_each(|varied| say(varied.text()));
    }
    Ok(run.status())
}

fn summary(run: &Run) -> String {
    let (outcome, dispatches) = (&run.outcome, &run.outcome.dispatches);
    let mut parts = vec![
        counted(dispatches.len() as u64, "dispatch"),
        counted(dispatches.iter().map(|it| it.invocations).sum(), "invocation"),
    ];
    let (rays, seconds) =
        (dispatches.iter().map(|it| it.rays).sum(), dispatches.iter().map(|it| it.seconds).fold(0.0, |a, b| a + b));
    parts.extend((rays > 0).then(|| counted(rays, "ray")));
    let mut line = format!("{} in {seconds:.3} s on {}", parts.join(", "), run.device);
    if outcome.expectations > 0 {
        line += &format!(
            "; {} of {} met",
            outcome.expectations - outcome.failures.len(),
            counted(outcome.expectations as u64, "expectation")
        );
    }
    if !outcome.findings.is_empty() {
        line += &format!("; {}", counted(outcome.findings.len() as u64, "finding"));
    }
    line
}

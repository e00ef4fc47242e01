//! `spvray run`.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use spvray_job::Job;
use spvray_oracle::report::Report;
use spvray_report::diagnostic::{self, counted};
use spvray_report::files::{check_replaceable, write_results};
use spvray_report::run::Run;
use spvray_report::{json, judge, out_folder};
use spvray_scenes::Result;

use super::execute::execute;
use super::flags::Flags;
use super::output::{say, say_json, warn};
use super::progress::Bar;
use super::status::Status;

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
    pub flags: Flags,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    run: json::Run<'a>,
    outputs: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vary: Option<json::Varied<'a>>,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let mut job = Arc::new(spvray_scenes::load(&arguments.job)?);
    arguments.html.as_deref().map_or(Ok(()), check_replaceable)?;
    let (run, outputs) = execute(&mut job, &arguments.flags, arguments.out.as_deref())?;
    run.outcome.printed.iter().filter(|_| !as_json).map(diagnostic::printed).for_each(say);
    diagnostic::problems(&run).into_iter().for_each(warn);
    let mut written = match &arguments.out {
        // Half a picture must not replace a whole one.
        Some(_) if run.outcome.halted => Vec::new(),
        Some(folder) => out_folder::write(&job, &outputs, folder)?,
        None => Vec::new(),
    };
    let varies = arguments.vary && !run.outcome.halted;
    let varied = varies.then(|| vary(&job, arguments)).transpose()?;
    varied.iter().flat_map(|it| &it.comparison.leads).for_each(|lead| warn(diagnostic::finding(lead) + "\n"));
    let page = varied.as_ref().zip(arguments.html.clone()).map(|(varied, path)| (path, varied.page().into_bytes()));
    write_results(page.as_slice())?;
    written.extend(page.map(|(path, _)| path));
    if as_json {
        let outputs = written.iter().map(|path| path.display().to_string()).collect();
        say_json(&Json { run: json::Run::new(&run), outputs, vary: varied.as_ref().map(json::Varied::new) });
    } else {
        written.iter().for_each(|path| say(format_args!("wrote {}", path.display())));
        say(summary(&run));
        varied.iter().for_each(|varied| say(varied.text()));
    }
    Ok(Status::of_run(&run))
}

fn vary(job: &Arc<Job>, Arguments { job: path, flags, .. }: &Arguments) -> Result<Report> {
    let bar = Bar::new(judge::VARY_TOTAL);
    Ok(judge::vary(job.clone(), path, &flags.options(), flags.seed, &|done| bar.advance(done))?)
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

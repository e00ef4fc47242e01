//! `spvray compare`.

use std::path::PathBuf;
use std::time::Duration;

use spvray_oracle::report::Report;
use spvray_report::files::{check_replaceable, write_results};
use spvray_report::judge::{Against, Comparer, DEFAULT_MAX_UNSTABLE};
use spvray_report::{diagnostic, json};
use spvray_scenes::{Error, Result};

use super::crash;
use super::flags::{Device, Flags};
use super::output::{say, say_json, warn};
use super::progress::Bar;
use super::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// A job file (.toml) or an AmberScript file (.amber)
    job: PathBuf,
    /// Judge the results in this folder: NAME.bin, or for a 2D image NAME.exr or NAME.png
    #[arg(long, value_name = "DIR", conflicts_with = "device")]
    against: Option<PathBuf>,
    /// Also write the report as a page for a browser
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The share of each buffer, layer or level that may be unstable. With 0, nothing is left to statistics
    #[arg(long, value_name = "SHARE", default_value_t = DEFAULT_MAX_UNSTABLE, value_parser = share)]
    max_unstable: f64,
    #[command(flatten)]
    flags: Flags,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let Arguments { flags, max_unstable, .. } = arguments;
    let job = spvray_scenes::load(&arguments.job)?;
    arguments.html.as_deref().map_or(Ok(()), check_replaceable)?;
    let comparer = Comparer::new(job.into(), &arguments.job, &flags.options(), flags.seed, *max_unstable)?;
    let against = match (&arguments.against, &flags.device) {
        (Some(folder), _) => Against::Folder(folder),
        (None, Device::Vulkan(selector)) => {
            crash::watch();
            Against::Device { selector: selector.as_deref(), time_limit: Duration::from_secs(flags.time_limit.into()) }
        }
        (None, Device::Cpu) => return Err(Error::new("say what to judge, with `--device vulkan` or `--against DIR`")),
    };
    let bar = Bar::new(comparer.invocation_count());
    let report = comparer.run(against, &|done| bar.advance(done))?;
    drop(bar);

    let findings = report.findings();
    findings.iter().chain(&report.comparison.leads).for_each(|finding| warn(diagnostic::finding(finding) + "\n"));
    refuse_empty_region(&report, flags)?;
    let page = arguments.html.clone().map(|path| (path, report.page().into_bytes()));
    write_results(page.as_slice())?;
    if as_json {
        say_json(&json::Comparison::new(&report, &findings));
    } else {
        page.iter().for_each(|(path, _)| say(format_args!("wrote {}", path.display())));
        say(report.text());
    }
    Ok(Status::of(!findings.is_empty(), !report.comparison.passes()))
}

/// Lest a crop in which nothing was judged pass for agreement.
pub fn refuse_empty_region(report: &Report, flags: &Flags) -> Result<()> {
    if flags.region.is_some() && report.comparison.tally().elements() == 0 && report.findings().is_empty() {
        return Err(Error::new("no invocation in the region writes anything that could be compared"));
    }
    Ok(())
}

pub fn share(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a number from 0 to 1")
}

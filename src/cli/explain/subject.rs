//! The invocation that `explain`, `debug` and `dap` look at.

use std::path::PathBuf;
use std::sync::Arc;

use spvray_interp::record::{MAX_RECORD_BYTES, Record, Target};
use spvray_interp::{Finding, Machine};
use spvray_job::Job;
use spvray_report::diagnostic::{counted, launch_id};
use spvray_report::engine_error;
use spvray_report::explain::distinct_findings;
use spvray_scenes::{Error, Result};

use crate::cli::flags::{Device, Flags, numbers};
use crate::cli::progress::Bar;
use crate::cli::status::Status;

#[derive(clap::Args)]
pub struct Subject {
    /// A job file (.toml) or an AmberScript file (.amber)
    pub job: PathBuf,
    /// The launch ID: a pixel, or a compute shader's global invocation ID
    #[arg(long, value_name = "X,Y[,Z]", value_parser = at)]
    at: [u32; 3],
    /// Which dispatch, counting from 0 [default: the last that can trace rays]
    #[arg(long, value_name = "N")]
    dispatch: Option<usize>,
    #[command(flatten)]
    flags: Flags,
}

fn at(text: &str) -> std::result::Result<[u32; 3], &'static str> {
    match numbers(text).as_deref() {
        Some(&[x]) => Ok([x, 0, 0]),
        Some(&[x, y]) => Ok([x, y, 0]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("expected whole numbers, X,Y or X,Y,Z"),
    }
}

impl Subject {
    pub fn record(&self, stepping: bool) -> Result<(Arc<Job>, Record)> {
        if self.flags.device != Device::Cpu {
            return Err(Error::new("an invocation can be watched only on the CPU, and not with `--device vulkan`"));
        }
        let job = Arc::new(spvray_scenes::load(&self.job)?);
        let target = Target { launch_id: self.at, dispatch: self.dispatch, stepping };
        let (number, _) = target.dispatch_in(&job).map_err(engine_error)?;
        let machine = Machine::new(job.clone(), &self.flags.options()).map_err(engine_error)?;
        let bar = Bar::new(machine.invocation_counts()[..number].iter().sum());
        let record = machine.record(target, &|done| bar.advance(done)).map_err(engine_error)?;
        Ok((job, record))
    }
}

pub fn heading(job: &Job, record: &Record) -> String {
    let (id, [width, height, depth]) = (launch_id(record.launch_id), record.launch_size);
    let depth = if depth > 1 { format!(" × {depth}") } else { String::new() };
    let mut line = format!("Invocation {id} of {width} × {height}{depth}, in the pipeline `{}`", record.pipeline);
    if let last @ 1.. = job.dispatches().count() - 1 {
        line += &format!(", in dispatch {} of 0 to {last}", record.dispatch);
    }
    if record.companions > 0 {
        line += &format!(", run with {}", counted(record.companions, "neighbour"));
    }
    line
}

pub fn warning(record: &Record) -> Option<String> {
    let limit = MAX_RECORD_BYTES >> 20;
    record
        .cut
        .then(|| format!("warning: the record reached its limit of {limit} MiB, and the invocation was stopped there"))
}

pub fn status(job: &Job, record: &Record) -> Status {
    let unexpected = |finding: &Finding| job.expected_findings.iter().all(|kind| kind != finding.kind.name());
    if record.cut || distinct_findings(record).any(unexpected) { Status::Finding } else { Status::Fine }
}

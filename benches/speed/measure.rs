//! Times the built command, as a user would run it.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

use crate::Result;

/// One successful run.
pub struct Run {
    /// Of the whole process.
    pub seconds: f64,
    report: Value,
}

impl Run {
    /// Fails unless the command succeeds, and so unless the job meets its expectations.
    pub fn of(command: &str, job: &Path, flags: &[&str], threads: usize) -> Result<Self> {
        let (threads, start) = (threads.to_string(), Instant::now());
        let output = Command::new(env!("CARGO_BIN_EXE_spvray"))
            .arg(command)
            .arg(job)
            .args(flags)
            .args(["--json", "--threads", &threads])
            .env("LP_NUM_THREADS", &threads)
            .output()?;
        let seconds = start.elapsed().as_secs_f64();
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(format!("{command} {} {}: {}\n{said}", job.display(), flags.join(" "), output.status).into());
        }
        Ok(Self { seconds, report: serde_json::from_slice(&output.stdout)? })
    }

    /// The time in the first pipeline. Later ones check its results.
    pub fn dispatch_seconds(&self) -> f64 {
        let dispatches = self.report["dispatches"].as_array().map_or(&[][..], Vec::as_slice);
        let timed = dispatches.iter().filter(|dispatch| dispatch["pipeline"] == dispatches[0]["pipeline"]);
        timed.filter_map(|dispatch| dispatch["seconds"].as_f64()).sum()
    }

    /// In the first dispatch.
    pub fn live_share(&self) -> f64 {
        self.report["dispatches"][0]["live_share"].as_f64().unwrap_or(f64::NAN)
    }

    pub fn has_expectations(&self) -> bool {
        self.report["expectations"] != 0
    }

    pub fn is_single_dispatch(&self) -> bool {
        self.report["dispatches"][1].is_null()
    }
}

/// The median of each figure over several rounds. A round takes all its figures in turn, so that a ratio within it
/// sees one state of the machine.
pub fn medians<const N: usize>(rounds: usize, round: impl Fn() -> Result<[f64; N]>) -> Result<[f64; N]> {
    let mut all = (0..rounds).map(|_| round()).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|figure| {
        all.sort_by(|a, b| a[figure].total_cmp(&b[figure]));
        all[rounds / 2][figure]
    }))
}

//! The flags that choose a program's dispatches.

use std::path::Path;

use spvray_layer::protocol::Settings;
use spvray_scenes::{Error, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing dispatches")]
pub struct Choice {
    /// Pass over this many first
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub skip: u64,
    /// Capture at most this many [default: 1, and 3 for `check`]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// Only those of one frame: after N presents, and before the next
    #[arg(long, value_name = "N")]
    frame: Option<u64>,
    /// Only those within a debug label that has this text
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// Also the compute dispatches that trace no ray
    #[arg(long)]
    every_compute: bool,
}

impl Choice {
    /// Makes the folder, and names it so that the program may change its own.
    pub fn settings(&self, out: &Path, default_count: u64) -> Result<Settings> {
        let made = std::fs::create_dir_all(out).and_then(|()| std::path::absolute(out));
        Ok(Settings {
            out: made.map_err(|cause| Error::in_file(out, format!("cannot be written: {cause}")))?,
            skip: self.skip,
            count: self.count.unwrap_or(default_count),
            frame: self.frame,
            label: self.label.clone(),
            every_compute: self.every_compute,
            journal: None,
        })
    }

    pub fn is_narrow(&self) -> bool {
        self.skip > 0 || self.frame.is_some() || self.label.is_some()
    }
}

//! The flags that several commands take.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use spvray_interp::{Checks, FindingKind, Options, Region};
use spvray_report::judge::DEFAULT_TIME_LIMIT_SECONDS;
use spvray_scenes::ShaderOptions;

use super::cluster::Cluster;

#[derive(Args, Clone)]
#[command(next_help_heading = "Running")]
pub struct Flags {
    /// How much undefined behaviour to look for
    #[arg(long, value_enum, default_value = "on")]
    checks: Level,
    /// Keep quiet about a kind of finding
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    allow: Vec<FindingKind>,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Chooses the variations that are tried; a plain run does not depend on it
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Where to run: `cpu`, `vulkan`, or `vulkan:` and a device's number or part of its name
    #[arg(long, value_parser = device, default_value = "cpu")]
    pub device: Device,
    /// The most seconds that one dispatch may take on a Vulkan device
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIME_LIMIT_SECONDS)]
    pub time_limit: u32,
    /// Run only this crop of each launch, with the true launch size
    #[arg(long, value_name = "X,Y,W,H", value_parser = region)]
    pub region: Option<Region>,
    /// The most steps for 64 invocations, of which a billion take a few seconds
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_STEP_BUDGET)]
    step_budget: u64,
    /// Whether to draw no progress bar.
    #[arg(skip)]
    pub quiet: bool,
    /// Whether to count the lines and branches that are reached.
    #[arg(skip)]
    pub covers: bool,
    /// Where launches run, if not here.
    #[arg(skip)]
    pub cluster: Option<Arc<dyn Cluster>>,
}

/// How to compile a shader that no job file describes.
#[derive(Args)]
pub struct Compiling {
    /// A folder for `#include` and `import`
    #[arg(long, short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// A macro, which is 1 if it is given no value
    #[arg(long, short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
}

impl Compiling {
    pub fn options(&self) -> ShaderOptions {
        let defines = self.define.iter().map(|text| text.split_once('=').unwrap_or((text, "1")));
        let defines = defines.map(|(name, value)| (name.into(), value.into())).collect();
        ShaderOptions { defines, include_dirs: self.include.clone(), ..ShaderOptions::default() }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Level {
    /// None
    Off,
    /// Whatever can change a result
    On,
    /// Also data races, the origins of NaNs, and breaches that every known GPU forgives
    All,
}

#[derive(Clone, PartialEq)]
pub enum Device {
    Cpu,
    Vulkan(Option<String>),
}

impl Flags {
    pub fn options(&self) -> Options {
        let checks = match self.checks {
            Level::Off => Checks::Off,
            Level::On => Checks::On,
            Level::All => Checks::All,
        };
        let (allow, threads) = (self.allow.clone(), self.threads.unwrap_or(0).into());
        let (region, step_budget, coverage) = (self.region, self.step_budget, self.covers);
        Options { checks, allow, threads, region, step_budget, coverage, ..Options::default() }
    }
}

fn device(text: &str) -> Result<Device, &'static str> {
    match (text, text.strip_prefix("vulkan:")) {
        ("cpu", _) => Ok(Device::Cpu),
        ("vulkan", _) => Ok(Device::Vulkan(None)),
        (_, Some(selector)) => Ok(Device::Vulkan(Some(selector.into()))),
        _ => Err("expected `cpu`, `vulkan` or `vulkan:NAME`"),
    }
}

/// What is wrong with some arguments, without the advice on usage.
pub fn cause_of(error: &clap::Error) -> String {
    error.to_string().trim_start_matches("error: ").split("\n\n").next().unwrap_or_default().into()
}

/// Whole numbers with commas between them.
pub fn numbers(text: &str) -> Option<Vec<u32>> {
    text.split(',').map(|number| number.trim().parse().ok()).collect()
}

fn region(text: &str) -> Result<Region, &'static str> {
    match numbers(text).as_deref() {
        Some(&[x, y, width, height]) if width > 0 && height > 0 => Ok(Region { origin: [x, y], size: [width, height] }),
        _ => Err("expected four whole numbers, X,Y,W,H, with W and H at least 1"),
    }
}

//! A [`Job`] on a Vulkan driver, which is loaded at run time.
//!
//! A run first works out what the job needs (`interface`, `needs`), and refuses it if the driver would be called
//! wrongly. It then makes a logical device with those features, and takes the steps one submission at a time (`run`).
//! Only `driver` calls Vulkan.
//!
//! What shaders do cannot be checked beforehand. A stray address or table index loses a GPU's device, and can crash the
//! process under a driver that runs on the CPU. Run the job on the interpreter first.

mod adapt;
mod demands;
mod driver;
mod error;
mod interface;
mod needs;
mod relocate;
mod run;
mod tables;

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use spvray_job::{Job, Pipeline, Stages};

pub use self::error::{Error, Result};
pub use self::relocate::Addresses;
pub use self::run::{Outcome, Snapshot};

/// A physical device.
pub struct Device(Arc<driver::Physical>);

#[derive(Clone, Debug)]
pub struct RunOptions {
    /// For each dispatch, build or copy. Vulkan cannot cancel work, so what overruns is abandoned with its memory.
    pub time_limit: Duration,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self { time_limit: Duration::from_secs(120) }
    }
}

impl Device {
    /// `selector` is an index or a part of a name, in any letter case. Without one, a discrete GPU comes first.
    pub fn open(selector: Option<&str>) -> Result<Self> {
        driver::Physical::open(selector).map(Arc::new).map(Self)
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Compute shaders get the job's subgroup size if it is among these, and otherwise the driver's choice.
    pub fn subgroup_sizes(&self) -> RangeInclusive<u32> {
        self.0.subgroup_sizes()
    }

    /// The size of the subgroups that a job's shaders see here.
    pub fn subgroup_size_for(&self, job: &Job) -> u32 {
        let sees_subgroups = |shader| needs::sees_subgroups(&job.shaders[shader].module);
        let is_fixed = |pipeline: &Pipeline| {
            (!matches!(pipeline.stages, Stages::Compute(_)) || !self.subgroup_sizes().contains(&job.subgroup_size))
                && pipeline.shaders().into_iter().any(sees_subgroups)
        };
        if job.pipelines.iter().any(is_fixed) { self.0.v11.subgroup_size } else { job.subgroup_size }
    }

    /// Takes every step of `job`, and calls `observer` after each dispatch.
    ///
    /// In the bytes that come back, the addresses that the host wrote, and those that builds and indirect launches read,
    /// are the job's own again. An address that a shader stores anywhere else is the device's.
    pub fn run(
        &self,
        job: &Job,
        options: &RunOptions,
        observer: impl FnMut(&Snapshot) -> Result<()>,
    ) -> Result<Outcome> {
        run::run(&self.0, job, options, observer)
    }
}

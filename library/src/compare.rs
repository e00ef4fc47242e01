//! Judging a GPU's results, and finding those that would differ between GPUs.

use std::path::Path;

use spvray_interp::Options;
use spvray_report::judge::{self, Against, Comparer, VARY_TOTAL};

use crate::comparison::Comparison;
use crate::error::{Error, Result};
use crate::job::Job;

impl Job {
    /// Judges the final bytes of some of the job's outputs, each with its name, as a GPU left them.
    ///
    /// # Errors
    /// For bad input. Mismatches and findings are part of the comparison.
    pub fn compare_bytes(
        &self,
        results: impl IntoIterator<Item = (impl Into<String>, impl Into<Vec<u8>>)>,
    ) -> Result<Comparison> {
        self.compare(Against::Bytes(results.into_iter().map(|(name, bytes)| (name.into(), bytes.into())).collect()))
    }

    /// Judges the results in a folder, as `spvray compare --against` does.
    pub fn compare_folder(&self, folder: impl AsRef<Path>) -> Result<Comparison> {
        self.compare(Against::Folder(folder.as_ref()))
    }

    /// Runs the job on a Vulkan device and judges that: the best there is, or one by its number or part of its name.
    pub fn compare_vulkan(&self, device: Option<&str>) -> Result<Comparison> {
        self.compare(Against::Device { selector: device, time_limit: self.time_limit })
    }

    /// Finds the outputs that depend on what Vulkan leaves to each GPU, as `spvray run --vary` does.
    ///
    /// # Errors
    /// For bad input; and with the findings, if the job runs out of steps.
    pub fn vary(&self) -> Result<Comparison> {
        // Each of the many variations would spend the budget again.
        let mut session = self.clone().on_progress(|_| {}).session()?;
        let run = session.run()?;
        if !run.complete {
            return Err(Error::of_run(run.findings, Vec::new()));
        }
        let (job, progress) = (session.into_job(), self.listener.counting_to(VARY_TOTAL));
        let report = judge::vary(job, &self.path, &self.options_to_judge(), self.seed, &progress);
        report.map(Comparison::new).map_err(Error::of_report)
    }

    fn compare(&self, against: Against) -> Result<Comparison> {
        let job = self.resolve()?.job.into();
        let comparer = Comparer::new(job, &self.path, &self.options_to_judge(), self.seed, self.max_unstable);
        let report = comparer.and_then(|comparer| {
            let progress = self.listener.counting_to(comparer.invocation_count());
            comparer.run(against, &progress)
        });
        report.map(Comparison::new).map_err(Error::of_report)
    }

    fn options_to_judge(&self) -> Options {
        Options { coverage: false, ..self.options.clone() }
    }
}

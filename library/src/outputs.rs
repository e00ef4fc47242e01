//! What a job leaves behind.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::DeserializeOwned;
use spvray_interp::Machine;
use spvray_job::Resource;

use crate::coverage::Coverage;
use crate::error::Result;
use crate::finding::Finding;
use crate::image::Image;
use crate::layout::Layout;
use crate::loaded::Loaded;
use crate::run::Run;

/// The buffers and images of a job that has run and passed. To read those of one that fails, use a
/// [`Session`](crate::Session).
pub struct Outputs {
    pub(crate) loaded: Loaded,
    pub(crate) bytes: BTreeMap<Resource, Vec<u8>>,
    findings: Vec<Finding>,
    printed: Vec<String>,
    coverage: Coverage,
}

impl Outputs {
    /// Fails as `spvray test` does.
    pub(crate) fn new(loaded: Loaded, machine: &Machine, run: Run) -> Result<Self> {
        run.check()?;
        let bytes = loaded.job.resources().map(|resource| (resource, machine.read(resource))).collect();
        Ok(Self { loaded, bytes, findings: run.findings, printed: run.printed, coverage: run.coverage })
    }

    /// Reads a buffer, or a part of one such as `Hits.all[3].t`, by the layout that its shaders declare.
    ///
    /// The manual's section "Values" has the types that it can be read as.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.loaded.get(key, |resource| &self.bytes[&resource])
    }

    /// An image, by its name.
    pub fn image(&self, name: &str) -> Result<Image<'_>> {
        self.loaded.image(name, |resource| &self.bytes[&resource])
    }

    /// The bytes of a buffer, an image or a binding table.
    pub fn bytes(&self, name: &str) -> Result<&[u8]> {
        let span = self.loaded.span(name)?;
        Ok(&self.bytes[&span.resource][span.bytes()])
    }

    /// The names of the job's buffers, images and binding tables.
    pub fn resources(&self) -> Vec<&str> {
        self.loaded.names().collect()
    }

    /// The names of its images alone.
    pub fn images(&self) -> Vec<&str> {
        self.loaded.job.images.iter().map(|image| &*image.name).collect()
    }

    /// Where the numbers lie in a resource's bytes, as for [`Session::layout`](crate::Session::layout).
    pub fn layout(&self, name: &str) -> Result<Option<Layout>> {
        self.loaded.layout(name)
    }

    /// The findings that the job lists, and got.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The text of each `debugPrintfEXT`, in the order of dispatches and launch IDs.
    pub fn printed(&self) -> &[String] {
        &self.printed
    }

    /// What the run reached. It is empty unless the job asked for [`coverage`](crate::Job::coverage).
    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }
}

impl fmt::Debug for Outputs {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = self.resources();
        f.debug_struct("Outputs").field("resources", &names).field("findings", &self.findings).finish_non_exhaustive()
    }
}

//! What a job leaves behind.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::DeserializeOwned;
use spvray_interp::{Machine, Options, Outcome};
use spvray_job::Resource;
use spvray_scenes::job_file::TypedJob;
use spvray_scenes::suggest;

use super::view::{Memory, View};
use crate::cli::execute::Run;
use crate::{Error, Finding, Image, Result};

/// The buffers and images of a job that has run and passed.
pub struct Outputs {
    pub(crate) typed: TypedJob,
    pub(crate) bytes: Contents,
    findings: Vec<Finding>,
    printed: Vec<String>,
}

pub(crate) type Contents = BTreeMap<Resource, Vec<u8>>;

/// Takes every step of a job, once `prepare` has had the machine.
pub(crate) fn execute(job: &spvray_job::Job, options: &Options, prepare: impl FnOnce(&mut Machine)) -> Result<Machine> {
    let mut machine = Machine::new(job.clone().into(), options).map_err(Error::of_engine)?;
    prepare(&mut machine);
    job.steps.iter().try_for_each(|step| machine.step(step, &|_| {})).map_err(Error::of_engine)?;
    Ok(machine)
}

pub(crate) fn contents(job: &spvray_job::Job, machine: Machine) -> (Outcome, Contents) {
    (machine.outcome(), job.resources().map(|resource| (resource, machine.read(resource))).collect())
}

impl Outputs {
    pub(crate) fn of_steps(typed: TypedJob, options: &Options) -> Result<Self> {
        let (outcome, bytes) = contents(&typed.job, execute(&typed.job, options, |_| {})?);
        Self::judged(typed, outcome, bytes)
    }

    /// Fails as `spvray test` does.
    pub(crate) fn judged(typed: TypedJob, outcome: Outcome, bytes: Contents) -> Result<Self> {
        let expected = typed.job.expected_findings.iter().map(|name| name.parse().map_err(Error::input));
        let run = Run { outcome, outputs: bytes, device: "cpu".into(), expected: expected.collect::<Result<_>>()? };
        let (unexpected, failures) = (Vec::from_iter(run.unexpected().map(Finding::new)), run.failures());
        if !unexpected.is_empty() || !failures.is_empty() {
            return Err(Error::of_run(unexpected, failures));
        }
        let findings = run.outcome.findings.iter().map(Finding::new).collect();
        let printed = run.outcome.printed.into_iter().map(|printed| printed.text).collect();
        Ok(Self { typed, bytes: run.outputs, findings, printed })
    }

    /// Reads a buffer, or a part of one such as `Hits.all[3].t`, by the layout that its shaders declare.
    ///
    /// See [Values](crate#values) for the types that it can be read as.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        let name = key.split(['.', '[']).next().unwrap_or(key);
        let resource = self.find("buffer", name, |it| matches!(it, Resource::Buffer(_)))?;
        let shape = self.typed.buffer_shapes.iter().find(|(buffer, _)| Resource::Buffer(**buffer) == resource);
        let untyped = || Error::input(format!("`{name}` has no layout: give it a `type`, or read its bytes"));
        let memory = Memory::new(&self.bytes[&resource]);
        View::new(shape.ok_or_else(untyped)?.1, &memory).read(key, 1)
    }

    /// An image, by its name.
    pub fn image(&self, name: &str) -> Result<Image<'_>> {
        let images = &self.typed.job.images;
        let unknown = || Error::input(suggest::unknown("image", name, images.iter().map(|image| &image.name)));
        let image = images.handles().find(|&image| images[image].name == name).ok_or_else(unknown)?;
        Ok(Image { description: &images[image], bytes: &self.bytes[&Resource::Image(image)] })
    }

    /// The bytes of a buffer, an image or a binding table.
    pub fn bytes(&self, name: &str) -> Result<&[u8]> {
        Ok(&self.bytes[&self.find("buffer, image or table", name, |_| true)?])
    }

    /// The findings that the job lists, and got.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The text of each `debugPrintfEXT`, in the order of dispatches and launch IDs.
    pub fn printed(&self) -> &[String] {
        &self.printed
    }

    fn find(&self, what: &str, name: &str, suits: impl Fn(&Resource) -> bool) -> Result<Resource> {
        let job = &self.typed.job;
        let unknown =
            || Error::input(suggest::unknown(what, name, job.resources().filter(&suits).map(|it| job.name_of(it))));
        job.resources().filter(&suits).find(|&resource| job.name_of(resource) == name).ok_or_else(unknown)
    }
}

impl fmt::Debug for Outputs {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = Vec::from_iter(self.bytes.keys().map(|&resource| self.typed.job.name_of(resource)));
        f.debug_struct("Outputs").field("resources", &names).field("findings", &self.findings).finish_non_exhaustive()
    }
}

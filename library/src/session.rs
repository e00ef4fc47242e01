//! A job that is loaded once, and run many times.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;
use spvray_interp::{Machine, Region};
use spvray_job::{Resource, Span};
use spvray_report::run::invocation_count;
use spvray_scenes::value::{FrameCounter, Leaf, Misfit, visit};

use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::job::Job;
use crate::layout::Layout;
use crate::loaded::Loaded;
use crate::outputs::Outputs;
use crate::progress::Listener;
use crate::run::Run;
use crate::value::to_value;
use crate::view::{Memory, View};

/// A job that has been read and compiled, and the memory of its resources. It needs its files no more.
///
/// Each run takes the job's steps from the first, on the memory that earlier runs and writes left. An acceleration
/// structure is built anew only if its inputs have changed.
pub struct Session {
    loaded: Loaded,
    machine: Machine,
    path: PathBuf,
    listener: Listener,
    /// The frame counters that the job's steps advance. Those steps count on finding them at zero.
    counters: Vec<(Resource, FrameCounter)>,
    /// What has been read since memory last changed.
    copies: BTreeMap<Resource, OnceLock<Vec<u8>>>,
}

impl Job {
    /// Runs the job's steps.
    ///
    /// # Errors
    /// Wherever `spvray test` would fail it: for bad input, a failed expectation or a finding that it does not list.
    pub fn run(&self) -> Result<Outputs> {
        let mut session = self.session()?;
        let run = session.run()?;
        Outputs::new(session.loaded, &session.machine, run)
    }

    /// Reads and compiles the job, and runs nothing yet.
    ///
    /// # Errors
    /// For bad input.
    pub fn session(&self) -> Result<Session> {
        let typed = self.resolve()?;
        let counters = typed.frame_counters.iter().map(|&(buffer, it)| (Resource::Buffer(buffer), it)).collect();
        let loaded = Loaded::new(typed);
        Ok(Session {
            machine: Machine::new(loaded.job.clone(), &self.options).map_err(Error::of_report)?,
            path: self.path.clone(),
            listener: self.listener.clone(),
            counters,
            copies: loaded.job.resources().map(|resource| (resource, OnceLock::new())).collect(),
            loaded,
        })
    }
}

impl Session {
    /// Runs the job's steps. Findings and failed expectations are part of the [`Run`], and its results can be read.
    ///
    /// # Errors
    /// For bad input; and if it is cancelled, which leaves its results partial and the session usable.
    pub fn run(&mut self) -> Result<Run> {
        self.run_within(None)
    }

    /// Runs only this crop of each launch, with the true launch size. Expectations are not checked.
    ///
    /// # Errors
    /// As for [`run`](Self::run), and if no launch has an invocation in the region.
    pub fn run_region(&mut self, origin: [u32; 2], size: [u32; 2]) -> Result<Run> {
        self.run_within(Some(Region { origin, size }))
    }

    fn run_within(&mut self, region: Option<Region>) -> Result<Run> {
        self.machine.set_region(region).map_err(Error::of_report)?;
        let total = invocation_count(&self.machine, region.is_some()).map_err(Error::of_report)?;
        self.forget_copies();
        for &(buffer, FrameCounter { offset, scalar }) in &self.counters {
            self.machine.write(buffer, offset, &[0; 8][..scalar.size()]);
        }
        let run = spvray_report::run::Run::on_cpu(&mut self.machine, &self.listener.counting_to(total));
        self.machine.restart();
        let run = run.map_err(Error::of_report)?;
        let coverage = spvray_report::coverage::of_job(&self.loaded.job, &self.path, &run.outcome.coverage);
        Ok(Run::new(run, Coverage(coverage)))
    }

    /// Gives every resource the contents that the job gave it.
    pub fn reset(&mut self) {
        self.forget_copies();
        self.machine.reset();
    }

    /// The names of the job's buffers, images and binding tables.
    pub fn resources(&self) -> Vec<&str> {
        self.loaded.names().collect()
    }

    /// The names of the resources that shaders can write.
    pub fn outputs(&self) -> Vec<&str> {
        self.machine.outcome().writable.into_iter().map(|resource| self.loaded.job.name_of(resource)).collect()
    }

    /// The names of its images alone.
    pub fn images(&self) -> Vec<&str> {
        self.loaded.job.images.iter().map(|image| &*image.name).collect()
    }

    /// Where the numbers lie in the bytes of a buffer, or of an image's first level.
    ///
    /// An image is arrays of rows, texels and channels; within one more, if it has several layers or slices. There is
    /// none for a buffer of no type, or for a format whose channels are packed, compressed or out of order.
    pub fn layout(&self, name: &str) -> Result<Option<Layout>> {
        self.loaded.layout(name)
    }

    /// A copy of the bytes of a buffer, an image or a binding table.
    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        Ok(self.machine.read_part(self.loaded.span(name)?))
    }

    /// Reads a buffer or a part of one, as [`Outputs::get`] does.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.loaded.get(key, |resource| self.copy(resource))
    }

    /// An image, by its name.
    pub fn image(&self, name: &str) -> Result<Image<'_>> {
        self.loaded.image(name, |resource| self.copy(resource))
    }

    /// Overwrites some of the bytes of a buffer, an image or a binding table.
    ///
    /// # Errors
    /// If they do not lie within it. Nothing is written then.
    pub fn write(&mut self, name: &str, offset: usize, bytes: &[u8]) -> Result<()> {
        let (Span { resource, offset: start, size }, count) = (self.loaded.span(name)?, bytes.len());
        if offset.checked_add(count).is_none_or(|end| end > size) {
            let cause = format!("cannot write {count} bytes at offset {offset} of `{name}`, which has {size}");
            return Err(Error::input(cause));
        }
        self.forget_copies();
        self.machine.write(resource, start + offset, bytes);
        Ok(())
    }

    /// Gives a value to a buffer, or to a part of one such as `Params.sun`. What the value leaves out is kept.
    ///
    /// # Errors
    /// If the key or the value does not fit. Nothing is written then.
    pub fn set(&mut self, key: &str, value: impl Serialize) -> Result<()> {
        let refusal = |cause: String| Error::input(format!("cannot set `{key}`: {cause}"));
        let (Span { resource, offset: first, size }, shape) = self.loaded.buffer(key)?;
        let memory = Memory::unread(size);
        let View { shape, offset: start, .. } = View::new(shape, &memory).find(key, 1).map_err(refusal)?;

        let mut scalars = Vec::new();
        let visited = visit(shape, &to_value(value).map_err(refusal)?, |offset, leaf| {
            let (width, bits) = match leaf {
                Leaf::Number { scalar, bits } => (scalar.size(), bits),
                Leaf::Address(address) => (8, address),
                Leaf::Frame(_) => return Err(Misfit::new("a session has no frame counter to give")),
            };
            if start + offset + width > size {
                return Err(Misfit::new(format!("it lies past the buffer's {size} bytes")));
            }
            scalars.push((first + start + offset, width, bits));
            Ok(())
        });
        visited.map_err(|misfit| refusal(misfit.to_string()))?;

        self.forget_copies();
        for (offset, width, bits) in scalars {
            self.machine.write(resource, offset, &bits.to_le_bytes()[..width]);
        }
        Ok(())
    }

    pub(crate) fn into_job(self) -> Arc<spvray_job::Job> {
        self.loaded.job
    }

    fn copy(&self, resource: Resource) -> &[u8] {
        self.copies[&resource].get_or_init(|| self.machine.read(resource))
    }

    fn forget_copies(&mut self) {
        self.copies.values_mut().for_each(|copy| *copy = OnceLock::new());
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Session").field("job", &self.path).field("resources", &self.resources()).finish_non_exhaustive()
    }
}

//! The bytes of a job's resources, and its scenes.

use std::collections::BTreeSet;
use std::sync::Arc;

use spvray_job::{AddressSpace, BufferRange, Descriptor, Job, Resource, Span};

use super::cells::{Cells, Owner, Window};
use super::footprint::{Footprint, Marks};
use super::ledger::Ledger;
use super::scene::Scenes;

pub struct Memory {
    buffers: Vec<Arc<Cells>>,
    images: Vec<Arc<Cells>>,
    pub addresses: Arc<AddressSpace>,
    /// As the last dispatch found them.
    pub scenes: Arc<Scenes>,
    /// The images that have no contents, and that no step or dispatch has had the chance to fill.
    pub unfilled: BTreeSet<Resource>,
    /// Empty, except in a run that will be replayed.
    pub ledger: Ledger,
    /// Only a shard of a launch keeps one.
    pub footprint: Option<Footprint>,
    /// In a copy that [`Self::share`] made, what the original's ledger has accounts for.
    outputs: BTreeSet<Resource>,
}

impl Memory {
    pub fn new(job: &Job) -> Self {
        Self {
            buffers: job.buffers.iter().map(|buffer| Cells::new(&buffer.data.bytes).into()).collect(),
            images: job.images.iter().map(|image| Cells::new(&image.bytes).into()).collect(),
            addresses: job.address_space().into(),
            scenes: Scenes::new(job).into(),
            unfilled: job.unfilled_images.iter().copied().map(Resource::Image).collect(),
            ledger: Ledger::default(),
            footprint: None,
            outputs: BTreeSet::new(),
        }
    }

    /// The same cells, without the ledger.
    pub fn share(&self) -> Self {
        Self {
            buffers: self.buffers.clone(),
            images: self.images.clone(),
            addresses: self.addresses.clone(),
            scenes: self.scenes.clone(),
            unfilled: BTreeSet::new(),
            ledger: Ledger::default(),
            footprint: None,
            outputs: self.outputs.iter().copied().chain(self.ledger.resources()).collect(),
        }
    }

    /// Gives a resource cells of its own.
    pub fn replace(&mut self, resource: Resource, cells: Cells) {
        *match resource {
            Resource::Buffer(buffer) => &mut self.buffers[buffer.index()],
            Resource::Image(image) => &mut self.images[image.index()],
        } = cells.into();
    }

    /// Whether a replay could have written to a resource.
    pub fn is_output(&self, resource: Resource) -> bool {
        self.outputs.contains(&resource)
    }

    /// See [`Footprint::marks`].
    #[inline]
    pub fn marks(&self, owner: Owner, how: u8) -> Option<&Marks> {
        self.footprint.as_ref()?.marks(owner, how)
    }

    pub fn window(&self, resource: Resource) -> Window<'_> {
        let cells = match resource {
            Resource::Buffer(buffer) => &self.buffers[buffer.index()],
            Resource::Image(image) => &self.images[image.index()],
        };
        Window::whole(cells, Owner::Resource(resource))
    }

    #[inline]
    pub fn part(&self, range: BufferRange) -> Window<'_> {
        Window { start: range.offset, size: range.size, ..self.window(Resource::Buffer(range.buffer)) }
    }

    pub fn read(&self, span: Span) -> Vec<u8> {
        self.window(span.resource).cells.bytes(span.bytes())
    }

    /// The bytes must lie within the resource.
    pub fn write(&self, resource: Resource, offset: usize, bytes: &[u8]) {
        self.window(resource).cells.write_bytes(offset, bytes);
    }

    pub fn copy(&self, from: Span, to: Span) {
        self.write(to.resource, to.offset, &self.read(from));
    }

    /// The bytes that one of a launch's descriptors gives access to. A launch has applied its dynamic offsets.
    #[inline]
    pub fn window_of(&self, descriptor: &Descriptor) -> Option<Window<'_>> {
        match *descriptor {
            Descriptor::Buffer { range, .. } | Descriptor::TexelBuffer(range, _) => Some(self.part(range)),
            Descriptor::Image { view, .. } => Some(self.window(Resource::Image(view.image))),
            Descriptor::Sampler(_) | Descriptor::TopLevel(_) | Descriptor::Null | Descriptor::Unwritten => None,
        }
    }

    /// The last buffer that starts at or before `address`, and the address's offset from it, which may be beyond it.
    #[inline]
    pub fn locate(&self, address: u64) -> Option<(Window<'_>, u64)> {
        let mapping = self.addresses.before(address)?;
        Some((self.part(mapping.range), address - mapping.address))
    }
}

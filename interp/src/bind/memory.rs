//! The bytes of a job's resources.

use std::collections::BTreeSet;
use std::sync::Arc;

use spvray_job::{Buffer, Descriptor, Handle, Job, Resource};

use super::cells::{Cells, Owner, Window};
use super::ledger::Ledger;

pub struct Memory {
    buffers: Vec<Arc<Cells>>,
    images: Vec<Arc<Cells>>,
    tables: Vec<Arc<Cells>>,
    /// The buffers that have an address, in its order.
    addresses: Vec<(u64, Handle<Buffer>)>,
    /// Empty, except in a run that will be replayed.
    pub ledger: Ledger,
    /// In a copy that [`Self::share`] made, what the original's ledger has accounts for.
    outputs: BTreeSet<Resource>,
}

impl Memory {
    pub fn new(job: &Job) -> Self {
        let mut addresses: Vec<_> =
            job.buffers.handles().filter_map(|buffer| Some((job.buffers[buffer].address?, buffer))).collect();
        addresses.sort();
        Self {
            buffers: job.buffers.iter().map(|buffer| Cells::new(&buffer.data.bytes).into()).collect(),
            images: job.images.iter().map(|image| Cells::new(&image.bytes).into()).collect(),
            tables: job.tables.iter().map(|table| Cells::new(&table.data.bytes).into()).collect(),
            addresses,
            ledger: Ledger::default(),
            outputs: BTreeSet::new(),
        }
    }

    /// The same cells, without the ledger.
    pub fn share(&self) -> Self {
        let [buffers, images, tables] = [&self.buffers, &self.images, &self.tables].map(Vec::clone);
        let outputs = self.outputs.iter().copied().chain(self.ledger.resources()).collect();
        Self { buffers, images, tables, addresses: self.addresses.clone(), ledger: Ledger::default(), outputs }
    }

    /// Gives a resource cells of its own.
    pub fn replace(&mut self, resource: Resource, cells: Cells) {
        *match resource {
            Resource::Buffer(buffer) => &mut self.buffers[buffer.index()],
            Resource::Image(image) => &mut self.images[image.index()],
            Resource::Table(table) => &mut self.tables[table.index()],
        } = cells.into();
    }

    /// Whether a replay could have written to a resource.
    pub fn is_output(&self, resource: Resource) -> bool {
        self.outputs.contains(&resource)
    }

    pub fn window(&self, resource: Resource) -> Window<'_> {
        let cells = match resource {
            Resource::Buffer(buffer) => &self.buffers[buffer.index()],
            Resource::Image(image) => &self.images[image.index()],
            Resource::Table(table) => &self.tables[table.index()],
        };
        Window::whole(cells, Owner::Resource(resource))
    }

    /// The bytes that a descriptor gives access to.
    #[inline]
    pub fn window_of(&self, descriptor: &Descriptor) -> Option<Window<'_>> {
        let whole = self.window(descriptor.resource()?);
        Some(match *descriptor {
            Descriptor::Buffer(range) | Descriptor::TexelBuffer(range, _) => {
                Window { start: range.offset, size: range.size, ..whole }
            }
            _ => whole,
        })
    }

    /// The last buffer that starts at or before `address`, and the address's offset from it, which may be beyond it.
    #[inline]
    pub fn locate(&self, address: u64) -> Option<(Window<'_>, u64)> {
        let &(start, buffer) =
            self.addresses[..self.addresses.partition_point(|&(start, _)| start <= address)].last()?;
        Some((self.window(Resource::Buffer(buffer)), address - start))
    }
}

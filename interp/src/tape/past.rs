//! Variables and memory as they were at any time: a log of the one, and the other's last state with a log to undo it.

use std::sync::Arc;

use spvray_job::{Descriptor, Job, Resource};

use super::history::{History, Time};
pub use crate::bind::cells::Span;
use crate::bind::cells::{Cells, Owner};
use crate::bind::memory::Memory;
use crate::code::descriptor;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Word {
    pub bits: u32,
    pub defined: bool,
}

/// Where the bytes of a value are.
#[derive(Clone, Debug)]
pub enum Home {
    Words(Arc<[Word]>),
    Cells {
        run: u32,
        first: u32,
    },
    /// `None` if the pointer is out of range.
    Memory(Option<Span>),
    /// An array of them, from this one on. The value's shape is that of one element.
    Descriptors(u32),
}

pub struct Past {
    pub memory: Memory,
    pub push_constants: Vec<u8>,
    pub workgroup: Vec<u8>,
    /// What each word of memory held before each write.
    pub overwritten: History<(Owner, u32), u32>,
    /// By the number of a shader's run, and the cell.
    pub cells: History<(u32, u32), Word>,
    /// The name and the bytes of each slot's descriptors.
    pub slots: Vec<Vec<(String, Option<Span>)>>,
}

/// The word of some cells that holds a byte.
pub fn word_at(cells: &Cells, offset: usize) -> u32 {
    let start = offset & !3;
    cells.read(start, (cells.len() - start).min(4))
}

/// A descriptor's name, and its bytes if it is a buffer.
pub fn describe(job: &Job, descriptor: &Descriptor) -> (String, Option<Span>) {
    match *descriptor {
        Descriptor::Buffer { range, .. } | Descriptor::TexelBuffer(range, _) => {
            let owner = Owner::Resource(Resource::Buffer(range.buffer));
            let span = Span { owner, start: range.offset, end: range.offset + range.size };
            (format!("`{}`", job.name_of_part(range)), Some(span))
        }
        Descriptor::Image { view, .. } => (format!("`{}`", job.images[view.image].name), None),
        Descriptor::Sampler(sampler) => (sampler.index().to_string(), None),
        Descriptor::TopLevel(top) => (format!("`{}`", job.structures[top].name), None),
        Descriptor::Null => ("null".into(), None),
        Descriptor::Unwritten => ("unwritten".into(), None),
    }
}

impl Past {
    /// A byte, which must be within its owner.
    pub fn byte(&self, owner: Owner, offset: usize, time: Time) -> u8 {
        match (self.overwritten.after((owner, (offset / 4) as u32), time), owner) {
            (Some(word), _) => word.to_le_bytes()[offset % 4],
            (None, Owner::Resource(resource)) => self.memory.window(resource).cells.read(offset, 1) as u8,
            (None, Owner::PushConstants) => self.push_constants[offset],
            (None, Owner::Workgroup) => self.workgroup[offset],
        }
    }

    pub fn slot(&self, descriptor: u32) -> &[(String, Option<Span>)] {
        let (slot, element) = descriptor::split(descriptor);
        self.slots.get(slot).and_then(|all| all.get(element..)).unwrap_or_default()
    }
}

/// What a device address can reach.
pub fn span_at(memory: &Memory, address: u64) -> Option<Span> {
    let (window, offset) = memory.locate(address)?;
    window.skip(offset).map(Span::from)
}

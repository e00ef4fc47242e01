//! Which bytes of some resources a part of a launch has read and written.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

use spvray_job::{Job, Resource};

use super::cells::Owner;

/// A word's mark has a bit for each byte that was read, and one for each that was written.
pub const READ: u8 = 0x0F;
pub const WRITTEN: u8 = 0xF0;

pub struct Footprint {
    pub all: BTreeMap<Resource, Marks>,
    /// A resource that was written though it has no marks, by a module that calls it read-only.
    pub stray: OnceLock<Resource>,
}

pub struct Marks {
    pub words: Box<[AtomicU8]>,
    /// Which texels a sampler read is not kept.
    pub is_sampled: AtomicBool,
}

impl Footprint {
    pub fn new(job: &Job, resources: impl IntoIterator<Item = Resource>) -> Self {
        let marks = |resource| {
            let words = (0..job.initial_bytes(resource).len().div_ceil(4)).map(|_| AtomicU8::new(0)).collect();
            (resource, Marks { words, is_sampled: AtomicBool::new(false) })
        };
        Self { all: resources.into_iter().map(marks).collect(), stray: OnceLock::new() }
    }

    /// Those of some memory that is about to be [`READ`] or [`WRITTEN`].
    pub fn marks(&self, owner: Owner, how: u8) -> Option<&Marks> {
        let Owner::Resource(resource) = owner else { return None };
        let marks = self.all.get(&resource);
        if marks.is_none() && how == WRITTEN {
            self.stray.get_or_init(|| resource);
        }
        marks
    }
}

impl Marks {
    /// `how` is [`READ`] or [`WRITTEN`].
    pub fn mark(&self, offset: usize, size: usize, how: u8) {
        let end = offset + size;
        for word in offset / 4..end.div_ceil(4) {
            let (before, after) = (offset.saturating_sub(4 * word), (4 * word + 4).saturating_sub(end));
            let bits = (((0xF << before) & (0xF >> after)) * 0x11) & how;
            // Most reads are of what has been read before, and a load leaves the cache line shared.
            if self.words[word].load(Relaxed) & bits != bits {
                self.words[word].fetch_or(bits, Relaxed);
            }
        }
    }

    pub fn mark_sampled(&self) {
        self.is_sampled.store(true, Relaxed);
    }
}

//! What each acceleration structure was built from. A built one is opaque, and programs free a build's inputs.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use spvray_job::{Inputs, Level};

use super::Supported;
use super::registry::Ref;
use super::resources::Buffer;
use crate::process::lock;

#[derive(Default)]
pub struct Structure {
    /// `None` for a generic one, until it is built.
    pub level: Mutex<Option<Level>>,
    pub address: OnceLock<u64>,
    /// `None` until it is built, and once it is destroyed.
    pub history: Mutex<Option<Supported<History>>>,
    /// When it first held anything, by [`now`].
    pub filled_at: OnceLock<u64>,
}

/// The last full build and the last update. A copy has its source's.
#[derive(Clone, Default)]
pub struct History {
    pub build: Option<Arc<Made>>,
    pub update: Option<Arc<Made>>,
    /// The name of what it was compacted from, if that did not allow it.
    pub wrongly_compacted_from: Option<String>,
}

/// One build or update.
pub struct Made {
    pub time: u64,
    pub flags: u32,
    /// Its pointers are the program's addresses.
    pub inputs: Inputs,
    /// By a pointer's address, what it pointed into, and the offset there. One that pointed into nothing is left out.
    pub sources: Vec<(u64, Arc<Snapshot>, u64)>,
    /// The addresses that its instances refer to.
    pub references: Vec<u64>,
}

/// The parts of a buffer that builds have read. Builds share one for as long as they see the same bytes.
pub struct Snapshot {
    pub buffer: Ref<Buffer>,
    parts: Mutex<Parts>,
}

#[derive(Default)]
struct Parts {
    /// Zeros where nothing was read.
    bytes: Vec<u8>,
    /// In order, and apart.
    known: Vec<Range<usize>>,
}

/// A number that is greater each time.
pub fn now() -> u64 {
    static CLOCK: AtomicU64 = AtomicU64::new(0);
    CLOCK.fetch_add(1, Relaxed)
}

impl Structure {
    pub fn history(&self) -> Option<Supported<History>> {
        lock(&self.history).clone()
    }

    pub fn fill(&self, history: Option<Supported<History>>) {
        if let Some(made) = history.as_ref().and_then(|it| it.as_ref().ok()?.latest()) {
            *lock(&self.level) = Some(made.inputs.level());
        }
        history.as_ref().inspect(|_| _ = self.filled_at.get_or_init(now));
        *lock(&self.history) = history;
    }
}

impl History {
    pub fn latest(&self) -> Option<&Arc<Made>> {
        self.update.as_ref().or(self.build.as_ref())
    }
}

impl Snapshot {
    pub fn new(buffer: Ref<Buffer>) -> Self {
        Self { buffer, parts: Mutex::default() }
    }

    /// Whether it has the same wherever it has any of these bytes, which are at `offset`.
    pub fn agrees(&self, offset: usize, bytes: &[u8]) -> bool {
        let parts = lock(&self.parts);
        parts.known.iter().all(|known| {
            let (start, end) = (known.start.max(offset), known.end.min(offset + bytes.len()));
            start >= end || parts.bytes[start..end] == bytes[start - offset..end - offset]
        })
    }

    pub fn add(&self, offset: usize, bytes: &[u8]) {
        let (Parts { bytes: all, known }, end) = (&mut *lock(&self.parts), offset + bytes.len());
        if end > all.len() {
            // Pages of zeros that are never written take no memory, however far into its buffer a part lies.
            let room = end.max(2 * all.len()).min(self.buffer.size as usize).max(end);
            let old = std::mem::replace(all, vec![0; room]);
            known.iter().for_each(|part| all[part.clone()].copy_from_slice(&old[part.clone()]));
        }
        all[offset..end].copy_from_slice(bytes);
        known.push(offset..end);
        merge(known);
    }

    /// Up to the end of the last part.
    pub fn len(&self) -> usize {
        lock(&self.parts).known.last().map_or(0, |part| part.end)
    }

    /// Zeros stand for what it lacks.
    pub fn read(&self, range: Range<usize>) -> Vec<u8> {
        let all = &lock(&self.parts).bytes;
        let mut bytes = all[range.start.min(all.len())..range.end.min(all.len())].to_vec();
        bytes.resize(range.len(), 0);
        bytes
    }
}

/// Sorts ranges, and joins those that touch.
pub fn merge(ranges: &mut Vec<Range<usize>>) {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        earlier.end = if touches { earlier.end.max(later.end) } else { earlier.end };
        touches
    });
}

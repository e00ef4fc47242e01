//! What a shard read and wrote, and whether two shards touched the same bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};
use spvray_job::Resource;

use crate::bind::footprint::{READ, WRITTEN};
use crate::bind::memory::Memory;

const PAGE_WORDS: usize = 1024;

#[derive(Default, Serialize, Deserialize)]
pub struct Patch {
    pages: Vec<Page>,
    sampled: BTreeSet<Resource>,
}

#[derive(Serialize, Deserialize)]
struct Page {
    resource: Resource,
    offset: usize,
    /// One for each word.
    #[serde(with = "serde_bytes")]
    marks: Vec<u8>,
    /// Empty if none was written.
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

/// The marks of the patches so far, together.
#[derive(Default)]
pub struct Claims {
    marks: BTreeMap<(Resource, usize), Vec<u8>>,
    sampled: BTreeSet<Resource>,
    written: BTreeSet<Resource>,
}

impl Patch {
    pub fn of(memory: &Memory) -> Self {
        let mut patch = Self::default();
        for (&resource, all) in memory.footprint.iter().flat_map(|footprint| &footprint.all) {
            let cells = memory.window(resource).cells;
            patch.sampled.extend(all.is_sampled.load(Relaxed).then_some(resource));
            for (marks, offset) in all.words.chunks(PAGE_WORDS).zip((0..).step_by(4 * PAGE_WORDS)) {
                let any = marks.iter().fold(0, |any, mark| any | mark.load(Relaxed));
                if any != 0 {
                    let end = if any & WRITTEN == 0 { offset } else { cells.len().min(offset + 4 * PAGE_WORDS) };
                    let marks = marks.iter().map(|mark| mark.load(Relaxed)).collect();
                    patch.pages.push(Page { resource, offset, marks, bytes: cells.bytes(offset..end) });
                }
            }
        }
        patch
    }

    pub fn written(&self) -> BTreeSet<Resource> {
        self.pages.iter().filter(|page| !page.bytes.is_empty()).map(|page| page.resource).collect()
    }

    pub fn apply(&self, memory: &Memory) {
        for Page { resource, offset, marks, bytes } in &self.pages {
            let cells = memory.window(*resource).cells;
            for ((word, &mark), at) in bytes.chunks(4).zip(marks).zip((*offset..).step_by(4)) {
                match mark & WRITTEN {
                    0 => {}
                    WRITTEN => cells.write_bytes(at, word),
                    some => {
                        let written = (0..word.len()).filter(|byte| some >> 4 >> byte & 1 != 0);
                        written.for_each(|byte| cells.write(at + byte, 1, word[byte].into()));
                    }
                }
            }
        }
    }
}

impl Claims {
    /// Gives a resource in which the patch and an earlier one meet, with either writing there.
    pub fn add(&mut self, patch: &Patch) -> Option<Resource> {
        let written = patch.written();
        let sampled = written.intersection(&self.sampled).chain(patch.sampled.intersection(&self.written)).next();
        let mut shared = sampled.copied();
        for page in &patch.pages {
            let known = self.marks.entry((page.resource, page.offset)).or_insert_with(|| vec![0; page.marks.len()]);
            let mut clashes = 0;
            for (old, &new) in known.iter_mut().zip(&page.marks) {
                clashes |= (*old >> 4) & touched(new) | (new >> 4) & touched(*old);
                *old |= new;
            }
            shared = shared.or((clashes != 0).then_some(page.resource));
        }
        self.sampled.extend(&patch.sampled);
        self.written.extend(written);
        shared
    }
}

fn touched(mark: u8) -> u8 {
    (mark | mark >> 4) & READ
}

//! What one replay has written, laid over memory that all replays share.

use std::collections::BTreeMap;

use spvray_job::{Resource, Span};

use super::cells::{Cells, Place};

#[derive(Default)]
pub struct Overlay {
    /// Whole, aligned words.
    words: BTreeMap<Place, u32>,
    /// Texels as the shader gave them, before they were rounded to their format.
    pub texels: BTreeMap<Place, [u32; 4]>,
}

impl Overlay {
    pub fn touches(&self, resource: Resource) -> bool {
        self.words.range(all_of(resource)).next().is_some()
    }

    /// Reads from 1 to 4 bytes, as [`Cells::read`] does.
    pub fn read(&self, under: &Cells, (resource, offset): Place, size: usize) -> u32 {
        let word = |at| self.words.get(&(resource, at)).copied().unwrap_or_else(|| under.word(at));
        if size == 4 && offset.is_multiple_of(4) {
            return word(offset);
        }
        (offset..offset + size).rev().fold(0, |value, at| value << 8 | word(at & !3) >> (8 * (at % 4)) & 0xFF)
    }

    pub fn write(&mut self, under: &Cells, (resource, offset): Place, size: usize, value: u32) {
        if size == 4 && offset.is_multiple_of(4) {
            self.words.insert((resource, offset), value);
            return;
        }
        for (at, byte) in (offset..offset + size).zip(value.to_le_bytes()) {
            let word = self.words.entry((resource, at & !3)).or_insert_with(|| under.word(at));
            *word = *word & !(0xFF << (8 * (at % 4))) | u32::from(byte) << (8 * (at % 4));
        }
    }

    /// Up to 16 bytes, padded with zeros.
    pub fn bytes(&self, under: &Cells, (resource, offset): Place, size: usize) -> [u8; 16] {
        let mut bytes = [0; 16];
        for (chunk, at) in bytes[..size].chunks_mut(4).zip((offset..).step_by(4)) {
            chunk.copy_from_slice(&self.read(under, (resource, at), chunk.len()).to_le_bytes()[..chunk.len()]);
        }
        bytes
    }

    pub fn write_bytes(&mut self, under: &Cells, (resource, offset): Place, bytes: &[u8]) {
        for (chunk, at) in bytes.chunks(4).zip((offset..).step_by(4)) {
            let word = chunk.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
            self.write(under, (resource, at), chunk.len(), word);
        }
    }

    pub fn forget(&mut self, stale: impl Fn(Place) -> bool) {
        self.words.retain(|&place, _| !stale(place));
        self.texels.retain(|&place, _| !stale(place));
    }

    /// Only whole words go along, and only to an offset that is aligned as they were.
    pub fn copy(&mut self, from: Span, to: Span) {
        fn copy<T: Copy>(map: &mut BTreeMap<Place, T>, from: Span, to: Span, width: usize) {
            let inside = map.range(places(from)).filter(|((_, offset), _)| offset + width <= from.bytes().end);
            let moved = inside.map(|(&(_, offset), &value)| ((to.resource, offset - from.offset + to.offset), value));
            let copies: Vec<_> = moved.filter(|((_, offset), _)| offset.is_multiple_of(width)).collect();
            map.retain(|place, _| !places(to).contains(place));
            map.extend(copies);
        }
        copy(&mut self.words, from, to, 4);
        copy(&mut self.texels, from, to, 1);
    }
}

pub fn places(span: Span) -> std::ops::Range<Place> {
    (span.resource, span.offset)..(span.resource, span.bytes().end)
}

fn all_of(resource: Resource) -> std::ops::Range<Place> {
    (resource, 0)..(resource, usize::MAX)
}

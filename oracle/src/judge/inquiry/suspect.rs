//! An element that differs, and is yet to get its verdict.

use spvray_interp::vary::{Element, Written};
use spvray_job::Resource;

use crate::judge::comparison::Note;
use crate::judge::fit::Question;
use crate::judge::lens::{Lens, Sample};

pub struct Suspect {
    pub resource: Resource,
    pub note: Note,
    /// Where replays write it. For an entry of a list, that is not where the device did.
    pub replayed_at: usize,
    pub spread: Spread,
}

/// What its variations have shown so far.
#[derive(Clone, Copy, Default)]
pub struct Spread {
    /// They have several outcomes that are far apart.
    pub wide: bool,
    /// Even the mildest do, each another.
    pub chaotic: bool,
    /// They have too many outcomes to find them all, and the device's value lies among those.
    pub unstable: bool,
}

impl Suspect {
    pub fn new(resource: Resource, note: Note) -> Self {
        Self { resource, note, replayed_at: note.element.offset, spread: Spread::default() }
    }

    pub fn invocation(&self) -> u32 {
        self.note.element.writer.expect("only what an invocation may have written is a suspect").invocation
    }

    pub fn is_atomic(&self) -> bool {
        self.note.element.writer.is_some_and(|writer| writer.atomic)
    }

    pub fn bytes(&self, written: &Written) -> [u8; 16] {
        written.bytes(self.resource, &self.replayed())
    }

    pub fn sample(&self, lens: &Lens, written: &Written) -> Sample {
        lens.sample(self.note.element.ty, &self.bytes(written), written.unrounded(self.resource, &self.replayed()))
    }

    fn replayed(&self) -> Element {
        Element { offset: self.replayed_at, ..self.note.element }
    }

    pub fn is_close(&self, lens: &Lens, sample: &Sample) -> bool {
        lens.is_close(self.note.element.ty, sample, &lens.value(self.note.element.ty, &self.note.device))
    }

    pub fn question<'q>(&self, lens: &'q Lens, exact: Sample) -> Question<'q> {
        let ty = self.note.element.ty;
        Question { lens, ty, atomic: self.is_atomic(), exact, device: lens.value(ty, &self.note.device) }
    }
}

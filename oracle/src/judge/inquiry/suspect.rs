//! An element that differs, and is yet to get its verdict.

use spvray_interp::vary::Written;
use spvray_job::Resource;

use crate::judge::comparison::Note;
use crate::judge::fit::Question;
use crate::judge::lens::{Lens, Sample};

pub struct Suspect {
    pub resource: Resource,
    pub note: Note,
}

impl Suspect {
    pub fn invocation(&self) -> u32 {
        self.note.element.writer.expect("only what an invocation may have written is a suspect").invocation
    }

    pub fn sample(&self, lens: &Lens, written: &Written) -> Sample {
        let element = &self.note.element;
        lens.sample(element.ty, &written.bytes(self.resource, element), written.unrounded(self.resource, element))
    }

    pub fn is_close(&self, lens: &Lens, sample: &Sample) -> bool {
        lens.is_close(self.note.element.ty, sample, &lens.value(self.note.element.ty, &self.note.device))
    }

    pub fn question<'q>(&self, lens: &'q Lens, exact: Sample) -> Question<'q> {
        Question::new(lens, self.note.element.ty, exact, lens.value(self.note.element.ty, &self.note.device))
    }
}

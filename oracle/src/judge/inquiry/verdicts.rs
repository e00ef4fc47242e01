//! Enters verdicts in the sheets, and knows when they add up to a failure.

use std::collections::BTreeMap;

use spvray_job::Resource;

use super::suspect::Suspect;
use crate::judge::comparison::{Note, Sheet, Verdict};
use crate::judge::lens::{Lens, Sample, holds_floats};
use crate::judge::part::Part;

/// Statistics need a part of at least so many elements.
const MIN_POOLED_PART: usize = 1024;

/// What counts against a comparison, over all its dispatches.
#[derive(Default)]
pub struct Counts {
    failed: bool,
    /// By resource and part.
    unstable: BTreeMap<(Resource, usize), usize>,
}

pub struct Verdicts<'v> {
    pub sheets: &'v mut BTreeMap<Resource, Sheet>,
    pub counts: &'v mut Counts,
    pub max_unstable: f64,
}

impl Verdicts<'_> {
    pub fn sheet(&self, resource: Resource) -> &Sheet {
        &self.sheets[&resource]
    }

    pub fn sheet_mut(&mut self, resource: Resource) -> &mut Sheet {
        self.sheets.get_mut(&resource).expect("a resource has a sheet before it has suspects")
    }

    pub fn lens(&self, resource: Resource) -> &Lens {
        &self.sheet(resource).lens
    }

    /// A suspect's resource, and the index of its part in that.
    pub fn place_of(&self, suspect: &Suspect) -> (Resource, usize) {
        (suspect.resource, Part::index(&self.sheet(suspect.resource).parts, suspect.note.element.offset))
    }

    pub fn part(&self, (resource, index): (Resource, usize)) -> &Part {
        &self.sheet(resource).parts[index]
    }

    /// Whether statistics could judge a suspect in place of its replays. Whoever allows nothing to be unstable wants
    /// each element accounted for.
    pub fn can_pool(&self, suspect: &Suspect, exact: &Sample) -> bool {
        let question = suspect.question(self.lens(suspect.resource), *exact);
        (self.max_unstable > 0.0 && holds_floats(question.ty) && !question.atomic)
            && question.device.iter().chain(&exact.value).all(|value| value.is_finite())
            && self.part(self.place_of(suspect)).written >= MIN_POOLED_PART
    }

    pub fn enter(&mut self, suspect: Suspect, verdict: Verdict) {
        let known = self.sheet(suspect.resource).notes.get(&suspect.note.element.offset).map(|note| note.verdict);
        if verdict == Verdict::Unstable && known != Some(verdict) {
            let place = self.place_of(&suspect);
            let allowed = self.part(place).unstable_allowed(self.max_unstable);
            let count = self.counts.unstable.entry(place).or_default();
            *count += 1;
            self.counts.failed |= *count > allowed;
        }
        self.counts.failed |= verdict == Verdict::Mismatch;
        self.sheet_mut(suspect.resource).enter(Note { verdict, ..suspect.note });
    }

    pub fn have_failed(&self) -> bool {
        self.counts.failed
    }
}

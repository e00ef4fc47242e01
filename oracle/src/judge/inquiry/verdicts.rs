//! Enters verdicts in the sheets, and knows when they add up to a failure.

use std::collections::BTreeMap;

use spvray_job::Resource;

use super::suspect::Suspect;
use crate::judge::comparison::{Note, Sheet, Verdict};
use crate::judge::lens::{Lens, Sample};

/// The verdicts that count against a comparison, over all its dispatches.
#[derive(Default)]
pub struct Counts {
    mismatches: usize,
    unstable: usize,
}

pub struct Verdicts<'v> {
    pub sheets: &'v mut BTreeMap<Resource, Sheet>,
    pub counts: &'v mut Counts,
    pub unstable_allowed: usize,
}

impl Verdicts<'_> {
    pub fn sheet(&self, resource: Resource) -> &Sheet {
        &self.sheets[&resource]
    }

    pub fn lens(&self, resource: Resource) -> &Lens {
        &self.sheet(resource).lens
    }

    pub fn set_bias(&mut self, resource: Resource, bias: f64) {
        self.sheets.entry(resource).and_modify(|sheet| sheet.lens.bias = bias);
    }

    pub fn enter(&mut self, Suspect { resource, note }: Suspect, verdict: Verdict) {
        let known = self.sheet(resource).notes.get(&note.element.offset).map(|note| note.verdict);
        self.counts.mismatches += usize::from(verdict == Verdict::Mismatch);
        self.counts.unstable += usize::from(verdict == Verdict::Unstable && known != Some(verdict));
        self.sheets.entry(resource).and_modify(|sheet| sheet.enter(Note { verdict, ..note }));
    }

    /// Enters a suspect that no variation has explained. `exact` is its result under none.
    pub fn enter_unexplained(&mut self, suspect: Suspect, exact: Sample) {
        // Without SignedZeroInfNanPreserve, an operation that makes or takes a NaN may give anything.
        let verdict = if exact.value.iter().any(|it| it.is_nan()) { Verdict::Unstable } else { suspect.note.verdict };
        self.enter(suspect, verdict);
    }

    pub fn have_failed(&self) -> bool {
        self.counts.mismatches > 0 || self.counts.unstable > self.unstable_allowed
    }
}

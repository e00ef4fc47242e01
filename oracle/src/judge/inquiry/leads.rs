//! Looks into a mismatch before the device is blamed for it: for a fault in the shaders, and for one change to a ray
//! that would give the device's value.

use spvray_interp::vary::{Slip, Trial, Variation};
use spvray_interp::{Finding, Result};

use super::Replays;
use super::suspect::Suspect;
use crate::judge::comparison::{Note, Verdict};

/// How many mismatches of each resource are looked into, and under how many variations.
const MAX_MISMATCHES: usize = 5;
const VARIATIONS: u32 = 4;

impl Replays<'_> {
    /// What every check finds in the invocations that mismatch, and in the variations that make the device's NaNs.
    pub(super) fn leads(&mut self) -> Result<Vec<Finding>> {
        let is_own = |note: &&Note| note.verdict == Verdict::Mismatch && self.has_written(&note.element);
        let mut mismatches = Vec::new();
        for (&resource, sheet) in self.verdicts.sheets.iter().filter(|_| self.verdicts.have_failed()) {
            let worst = sheet.worst(MAX_MISMATCHES).into_iter().filter(is_own);
            mismatches.extend(worst.map(|&note| Suspect::new(resource, note)));
        }
        let mut trials = std::mem::take(&mut self.made_nans);
        for suspect in mismatches {
            let varied = (0..VARIATIONS).map(|seed| Variation {
                seed,
                freedoms: self.freedoms,
                severity: 0.1,
                ..Variation::default()
            });
            let variations = [Variation::default()].into_iter().chain(varied);
            trials.extend(variations.map(|variation| Trial { invocation: suspect.invocation(), variation }));
            if let Some(slip) = self.slip(&suspect)? {
                self.verdicts.sheet_mut(suspect.resource).slips.insert(suspect.note.element.offset, slip);
            }
        }
        if trials.is_empty() { Ok(Vec::new()) } else { self.replayer.findings(&trials) }
    }

    /// A mistake that takes the result nearly all the way to the device's value.
    fn slip(&self, suspect: &Suspect) -> Result<Option<Slip>> {
        let slips = Vec::from_iter(Slip::all().map(Some));
        let trial =
            |slip| Trial { invocation: suspect.invocation(), variation: Variation { slip, ..Variation::default() } };
        let (lens, trials) = (self.verdicts.lens(suspect.resource), Vec::from_iter(slips.iter().copied().map(trial)));
        let before = lens.sample(suspect.note.element.ty, &suspect.note.reference, None);
        let most = suspect.question(lens, before).difference() / 64.0;
        let fits = self.replayer.replay(self.scope, &trials, |_, written| {
            let sample = suspect.sample(lens, written);
            suspect.is_close(lens, &sample) || suspect.question(lens, sample).difference() <= most
        })?;
        Ok(fits.into_iter().position(|fits| fits == Some(true)).and_then(|index| slips[index]))
    }
}

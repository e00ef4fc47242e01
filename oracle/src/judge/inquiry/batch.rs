//! Groups suspects into cases, and cases into batches.

use super::suspect::Suspect;
use crate::judge::lens::Sample;

/// The most samples that are held at once, and the most elements that one replay is asked about.
pub const MAX_SAMPLES: usize = 1 << 21;
const MAX_SUSPECTS: usize = MAX_SAMPLES / 32;
/// The least and the most cases in a batch.
const MIN_BATCH: usize = 4;
const MAX_BATCH: usize = 1024;

/// Suspects that one replay decides.
pub struct Case {
    pub invocation: u32,
    /// Each with its result under no variation.
    pub open: Vec<(Suspect, Sample)>,
}

/// `unit_of` is the same for invocations that are replayed together, and `exact` gives a suspect's own result.
pub fn cases(
    mut suspects: Vec<Suspect>,
    unit_of: impl Fn(u32) -> usize,
    exact: impl Fn(&Suspect) -> Sample,
) -> Vec<Case> {
    suspects.sort_by_cached_key(|suspect| unit_of(suspect.invocation()));
    let mut cases: Vec<Case> = Vec::new();
    for suspect in suspects {
        let (invocation, sample) = (suspect.invocation(), exact(&suspect));
        let has_room =
            |case: &&mut Case| unit_of(case.invocation) == unit_of(invocation) && case.open.len() < MAX_SUSPECTS;
        match cases.last_mut().filter(has_room) {
            Some(case) => case.open.push((suspect, sample)),
            None => cases.push(Case { invocation, open: vec![(suspect, sample)] }),
        }
    }
    cases
}

/// The cases that are waiting for their turn.
pub struct Batches {
    waiting: Vec<Case>,
    size: usize,
}

impl Batches {
    pub fn new(waiting: Vec<Case>) -> Self {
        Self { waiting, size: MIN_BATCH }
    }

    pub fn take(&mut self) -> Option<Vec<Case>> {
        (!self.waiting.is_empty()).then(|| self.waiting.split_off(self.waiting.len().saturating_sub(self.size)))
    }

    /// Batches grow only while few of their cases go through every round, since those are the ones that cost.
    pub fn adapt(&mut self, unexplained_cases: usize) {
        self.size = if unexplained_cases <= 2 { 2 * self.size } else { self.size / 2 }.clamp(MIN_BATCH, MAX_BATCH);
    }

    pub fn untried(self) -> impl Iterator<Item = Suspect> {
        self.waiting.into_iter().flat_map(|case| case.open).map(|(suspect, _)| suspect)
    }
}

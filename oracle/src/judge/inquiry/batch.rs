//! Groups suspects into cases, and cases into batches.

use super::suspect::Suspect;
use crate::judge::lens::Sample;

/// The most samples that are held at once, and the most elements that one replay is asked about.
pub const MAX_SAMPLES: usize = 1 << 21;
const MAX_SUSPECTS: usize = MAX_SAMPLES / 32;
/// The least and the most cases in a batch.
const MIN_BATCH: usize = 16;
const MAX_BATCH: usize = 128;

/// Suspects that one replay decides.
pub struct Case {
    pub invocation: u32,
    /// Whether it has been replayed with no variation.
    pub is_exact: bool,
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
            None => cases.push(Case { invocation, is_exact: false, open: vec![(suspect, sample)] }),
        }
    }
    cases
}

/// Batches grow, so that a plain failure is known after a small one.
pub fn batches(cases: Vec<Case>) -> impl Iterator<Item = Vec<Case>> {
    let (mut cases, sizes) =
        (cases.into_iter(), std::iter::successors(Some(MIN_BATCH), |size| Some(MAX_BATCH.min(2 * size))));
    sizes.map(move |size| Vec::from_iter(cases.by_ref().take(size))).take_while(|batch| !batch.is_empty())
}

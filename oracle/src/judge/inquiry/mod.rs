//! Replays the invocations that wrote suspect elements, until each is explained or the rounds run out.
//!
//! [`batch`] says which suspects are replayed together, [`exact`] and [`rounds`] do the replaying, [`verdicts`] writes
//! down what came of it, and [`budget`] says when to stop.

mod batch;
mod budget;
mod exact;
mod rounds;
mod suspect;
mod verdicts;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg32;
use spvray_interp::Result;
use spvray_interp::vary::{Freedoms, Replayer, Scope};

use self::batch::Batches;
use self::budget::Budget;
pub use self::suspect::Suspect;
use self::verdicts::{Counts, Verdicts};
use super::comparison::{Comparison, Verdict};

/// What lasts from one dispatch to the next.
pub struct Inquiry {
    random: Pcg32,
    /// The first dispatch whose results differ in any bit.
    first_difference: u32,
    counts: Counts,
    budget: Budget,
}

/// The replays of one dispatch.
struct Replays<'r> {
    replayer: &'r Replayer<'r>,
    verdicts: Verdicts<'r>,
    budget: &'r mut Budget,
    random: &'r mut Pcg32,
    freedoms: Freedoms,
    /// Whether the device's inputs may differ from the reference's.
    is_downstream: bool,
}

impl Inquiry {
    pub fn new(seed: u64) -> Self {
        let (counts, budget) = Default::default();
        Self { random: Pcg32::seed_from_u64(seed), first_difference: u32::MAX, counts, budget }
    }

    pub fn note_difference(&mut self, dispatch: u32) {
        self.first_difference = self.first_difference.min(dispatch);
    }

    /// Enters a verdict on each of the suspects that a dispatch wrote.
    pub fn decide(&mut self, comparison: &mut Comparison, dispatch: u32, suspects: Vec<Suspect>) -> Result<()> {
        let (unstable_allowed, is_downstream) = (comparison.unstable_allowed(), self.first_difference < dispatch);
        let (Comparison { reference, sheets, .. }, Self { random, counts, budget, .. }) = (comparison, self);
        let (mut verdicts, freedoms) = (Verdicts { sheets, counts, unstable_allowed }, reference.freedoms());
        let Some(replayer) = &reference.replayer(dispatch)? else {
            suspects.into_iter().for_each(|suspect| verdicts.enter(suspect, Verdict::Skipped));
            return Ok(());
        };
        let mut replays = Replays { replayer, verdicts, budget, random, freedoms, is_downstream };
        replays.learn_rounding(&suspects)?;
        // No one invocation answers for what atomics have made, and some answer only for one order of them.
        let (mut shared, own): (Vec<_>, _) =
            suspects.into_iter().partition(|it| it.note.element.writer.is_some_and(|it| it.atomic));
        replays.decide(replayer.scope(), own, replayer.depends_on_others().then_some(&mut shared))?;
        replays.decide(Scope::Launch, shared, None)
    }
}

impl Replays<'_> {
    /// If there is a list of `retries`, the suspects that stay unexplained get no verdict, and join it.
    fn decide(&mut self, scope: Scope, suspects: Vec<Suspect>, mut retries: Option<&mut Vec<Suspect>>) -> Result<()> {
        let exact = |it: &Suspect| self.verdicts.lens(it.resource).sample(it.note.element.ty, &it.note.reference, None);
        let mut cases = batch::cases(suspects, |invocation| self.replayer.unit_of(scope, invocation), exact);
        self.replay_exactly(scope, &mut cases)?;
        // If the budget runs out, the cases that were tried are a fair sample.
        cases.shuffle(self.random);
        let mut batches = Batches::new(cases);
        while !self.budget.is_spent()
            && let Some(mut batch) = batches.take()
        {
            let start = self.replayer.steps();
            self.vary(scope, &mut batch)?;
            batches.adapt(batch.len());
            for (suspect, exact) in batch.into_iter().flat_map(|case| case.open) {
                match &mut retries {
                    Some(retries) => retries.push(suspect),
                    None => self.verdicts.enter_unexplained(suspect, exact),
                }
            }
            if self.verdicts.have_failed() {
                self.budget.spend(self.replayer.steps() - start);
            } else if retries.as_ref().is_some_and(|it| it.len() > budget::max_retries(self.verdicts.unstable_allowed))
            {
                break;
            }
        }
        match retries {
            Some(retries) => retries.extend(batches.untried()),
            None => batches.untried().for_each(|suspect| self.verdicts.enter(suspect, Verdict::Skipped)),
        }
        Ok(())
    }
}

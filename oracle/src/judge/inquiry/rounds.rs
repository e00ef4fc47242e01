//! Rounds of more and harsher variations, each of which closes the suspects that it explains.

use rand::RngExt;
use spvray_interp::Result;
use spvray_interp::vary::{Scope, Trial, Variation, Written};

use super::Replays;
use super::batch::{Case, MAX_SAMPLES};
use super::suspect::Suspect;
use crate::judge::comparison::Verdict;
use crate::judge::fit::Fit;
use crate::judge::lens::Sample;

/// How many variations, and their greatest severity. Most elements are explained by the first few.
const ROUNDS: [(usize, f32); 6] = [(8, 0.1), (64, 0.25), (64, 1.0), (256, 0.25), (256, 1.0), (1024, 0.5)];
/// The same where each variation costs a whole launch.
const LAUNCH_ROUNDS: [(usize, f32); 2] = [(8, 0.25), (32, 1.0)];
/// The most variations of one case that are taken apart to find the freedom to name.
const MAX_WITNESSES: usize = 4;

/// A variation that ran to its end, with a sample for each open suspect of its case.
struct Run {
    variation: Variation,
    samples: Vec<Sample>,
}

impl Replays<'_> {
    /// Takes some cases through every round, and leaves those with suspects that none has explained.
    pub(super) fn vary(&mut self, scope: Scope, cases: &mut Vec<Case>) -> Result<()> {
        let rounds = if scope == Scope::Launch { &LAUNCH_ROUNDS[..] } else { &ROUNDS };
        rounds.iter().try_for_each(|&(count, severity)| self.round(scope, cases, count, severity))
    }

    /// Tries `count` variations of each case, and closes the suspects that they explain.
    fn round(&mut self, scope: Scope, cases: &mut Vec<Case>, count: usize, severity: f32) -> Result<()> {
        let largest = cases.iter().map(|case| case.open.len()).max().unwrap_or(1);
        let count = count.min(MAX_SAMPLES / largest);
        for batch in cases.chunks_mut(MAX_SAMPLES / largest / count) {
            let (random, freedoms) = (&mut *self.random, self.freedoms);
            let draw = |case| {
                (case, Variation { seed: random.random(), freedoms, severity: severity * random.random::<f32>() })
            };
            let trials: Vec<_> = (0..batch.len()).flat_map(|case| std::iter::repeat_n(case, count)).map(draw).collect();
            let runs = self.run(scope, batch, &trials)?;
            let fits: Vec<_> = batch.iter_mut().zip(&runs).map(|(case, runs)| self.fit(case, runs)).collect();
            let mut apart = Vec::new();
            for (case, fits) in fits.iter().enumerate() {
                let mut witnesses: Vec<_> = fits.iter().flatten().copied().collect();
                witnesses.sort_unstable();
                witnesses.dedup();
                for Run { variation, .. } in witnesses.into_iter().take(MAX_WITNESSES).map(|it| &runs[case][it]) {
                    apart.extend(
                        variation.freedoms.iter().map(|it| (case, Variation { freedoms: it.into(), ..*variation })),
                    );
                }
            }
            let alone = self.run(scope, batch, &apart)?;
            for (((case, fits), runs), alone) in batch.iter_mut().zip(fits).zip(&runs).zip(alone) {
                self.close(case, &fits, runs, &alone);
            }
        }
        cases.retain(|case| !case.open.is_empty());
        Ok(())
    }

    /// Replays variations of cases, given by their indices. Returns for each case the runs that ended.
    fn run(&self, scope: Scope, cases: &[Case], variations: &[(usize, Variation)]) -> Result<Vec<Vec<Run>>> {
        let trials = Vec::from_iter(
            variations.iter().map(|&(case, variation)| Trial { invocation: cases[case].invocation, variation }),
        );
        let read = |index: usize, written: &Written| {
            let (case, variation) = variations[index];
            let samples =
                cases[case].open.iter().map(|(it, _)| it.sample(self.verdicts.lens(it.resource), written)).collect();
            let freedoms = if variation.freedoms.iter().count() > 1 { written.freedoms } else { variation.freedoms };
            (case, Run { variation: Variation { freedoms, ..variation }, samples })
        };
        let mut runs = Vec::from_iter(cases.iter().map(|_| Vec::new()));
        self.replayer.replay(scope, &trials, read)?.into_iter().flatten().for_each(|(case, run)| runs[case].push(run));
        Ok(runs)
    }

    /// For each open suspect, the run that explains it. Those that the runs scatter around are marked as unstable.
    fn fit(&self, case: &mut Case, runs: &[Run]) -> Vec<Option<usize>> {
        let fit = |(index, (suspect, exact)): (usize, &mut (Suspect, Sample))| {
            let samples: Vec<_> = runs.iter().map(|run| run.samples[index]).collect();
            match suspect.question(self.verdicts.lens(suspect.resource), *exact).fit(&samples) {
                Fit::Explained(witness) => return Some(witness),
                // A handful of variations can scatter by chance.
                Fit::Scattered if runs.len() > ROUNDS[0].0 => suspect.note.verdict = Verdict::Unstable,
                _ => {}
            }
            None
        };
        case.open.iter_mut().enumerate().map(fit).collect()
    }

    fn close(&mut self, case: &mut Case, witnesses: &[Option<usize>], runs: &[Run], alone: &[Run]) {
        for (index, (suspect, exact)) in std::mem::take(&mut case.open).into_iter().enumerate() {
            let Some(witness) = witnesses[index] else {
                case.open.push((suspect, exact));
                continue;
            };
            let alone = alone.iter().flat_map(|run| run.variation.freedoms.iter().map(|it| (it, run.samples[index])));
            let question = suspect.question(self.verdicts.lens(suspect.resource), exact);
            let freedom = question.blame(&runs[witness].samples[index], &Vec::from_iter(alone));
            self.verdicts.enter(suspect, Verdict::Explained(freedom.into()));
        }
    }
}

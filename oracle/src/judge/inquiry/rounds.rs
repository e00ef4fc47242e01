//! Rounds of more and harsher variations, each of which closes the suspects that it explains.

use rand::RngExt;
use spvray_interp::Result;
use spvray_interp::vary::{Freedoms, Scope, Trial, Variation, Written};

use super::Replays;
use super::batch::{Case, MAX_SAMPLES};
use super::suspect::Suspect;
use crate::judge::comparison::Verdict;
use crate::judge::lens::Sample;

/// The most variations of one case that are taken apart to find the freedom to name.
const MAX_WITNESSES: usize = 4;
/// The most variations that are kept for having made a NaN.
const MAX_MADE_NANS: usize = 8;
/// A launch of so many invocations is replayed as often as a workgroup is.
const SMALL_LAUNCH: u64 = 256;

/// Some rounds. Most elements are explained by the first few variations.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Mild,
    Short,
    Long,
}

/// A variation that ran to its end, with a sample for each open suspect of its case.
struct Run {
    variation: Variation,
    samples: Vec<Sample>,
}

impl Stage {
    /// How many variations each round has, and their greatest severity.
    fn rounds(self, is_costly: bool) -> &'static [(usize, f32)] {
        match (self, is_costly) {
            (Self::Mild, true) => &[(8, 0.25)],
            (Self::Short, true) => &[],
            (Self::Long, true) => &[(32, 1.0)],
            (Self::Mild, false) => &[(8, 0.1)],
            (Self::Short, false) => &[(64, 0.25)],
            (Self::Long, false) => &[(64, 1.0), (256, 0.25), (256, 1.0), (1024, 0.5)],
        }
    }
}

impl Case {
    /// Whether its variations have jumped about so much, by the end of a stage, that more will hardly settle it.
    pub fn is_restless(&self, stage: Stage) -> bool {
        self.open.iter().all(|(it, _)| if stage == Stage::Mild { it.spread.chaotic } else { it.spread.wide })
    }
}

impl Replays<'_> {
    /// Takes some cases through the rounds of a stage, and leaves those with suspects that none has explained.
    pub(super) fn vary(&mut self, cases: &mut Vec<Case>, stage: Stage) -> Result<()> {
        let is_costly = self.scope == Scope::Launch && self.replayer.invocation_count() > SMALL_LAUNCH;
        for &(count, severity) in stage.rounds(is_costly) {
            let largest = cases.iter().map(|case| case.open.len()).max().unwrap_or(1);
            let count = count.min(MAX_SAMPLES / largest);
            for batch in cases.chunks_mut(MAX_SAMPLES / largest / count) {
                self.round(batch, stage, count, severity)?;
            }
            cases.retain(|case| !case.open.is_empty());
        }
        Ok(())
    }

    /// Tries `count` variations of each case, and closes the suspects that they explain.
    fn round(&mut self, cases: &mut [Case], stage: Stage, count: usize, severity: f32) -> Result<()> {
        let (random, freedoms) = (&mut *self.random, self.freedoms);
        let draw = |case| {
            (
                case,
                Variation {
                    seed: random.random(),
                    freedoms,
                    severity: severity * random.random::<f32>(),
                    ..Variation::default()
                },
            )
        };
        let trials: Vec<_> = (0..cases.len()).flat_map(|case| std::iter::repeat_n(case, count)).map(draw).collect();
        let runs = self.run(cases, &trials)?;
        let fits: Vec<_> = cases.iter_mut().zip(&runs).map(|(case, runs)| self.fit(case, runs, stage)).collect();
        let mut apart = Vec::new();
        for (case, fits) in fits.iter().enumerate() {
            let mut witnesses: Vec<_> = fits.iter().flatten().copied().collect();
            witnesses.sort_unstable();
            witnesses.dedup();
            witnesses.truncate(if !witnesses.is_empty() && self.budget.allows_blame() { MAX_WITNESSES } else { 0 });
            for Run { variation, .. } in witnesses.into_iter().map(|it| &runs[case][it]) {
                apart.extend(
                    variation.freedoms.iter().map(|it| (case, Variation { freedoms: it.into(), ..*variation })),
                );
            }
        }
        let alone = self.run(cases, &apart)?;
        for (((case, fits), runs), alone) in cases.iter_mut().zip(fits).zip(&runs).zip(alone) {
            self.close(case, &fits, runs, &alone);
        }
        Ok(())
    }

    /// Replays variations of cases, given by their indices. Returns for each case the runs that ended.
    fn run(&self, cases: &[Case], variations: &[(usize, Variation)]) -> Result<Vec<Vec<Run>>> {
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
        let ended = self.replayer.replay(self.scope, &trials, read)?.into_iter().flatten();
        ended.for_each(|(case, run)| runs[case].push(run));
        Ok(runs)
    }

    /// For each open suspect, the run that explains it. Notes how the runs spread.
    fn fit(&mut self, case: &mut Case, runs: &[Run], stage: Stage) -> Vec<Option<usize>> {
        let fit = |(index, (suspect, exact)): (usize, &mut (Suspect, Sample))| {
            let samples: Vec<_> = runs.iter().map(|run| run.samples[index]).collect();
            let question = suspect.question(self.verdicts.lens(suspect.resource), *exact);
            let (is_wide, is_scattered) = (question.is_wide(&samples), question.is_scattered(&samples));
            if is_wide && !suspect.spread.wide {
                self.pool.note_wide(self.verdicts.place_of(suspect));
            }
            let spread = &mut suspect.spread;
            spread.wide |= is_wide;
            spread.chaotic |= stage == Stage::Mild && question.is_chaotic(&samples);
            // A handful of variations can scatter by chance.
            spread.unstable |= is_scattered && stage != Stage::Mild && question.is_among(&samples);
            // The cloud of a chaotic element holds every value, and so explains none.
            let has_cloud = !(spread.chaotic && is_scattered);
            question.repeated_by(&samples).or_else(|| has_cloud.then(|| question.in_cloud_of(&samples))?)
        };
        case.open.iter_mut().enumerate().map(fit).collect()
    }

    fn close(&mut self, case: &mut Case, witnesses: &[Option<usize>], runs: &[Run], alone: &[Run]) {
        for (index, (suspect, exact)) in std::mem::take(&mut case.open).into_iter().enumerate() {
            let Some(witness) = witnesses[index].map(|witness| &runs[witness]) else {
                case.open.push((suspect, exact));
                continue;
            };
            let question = suspect.question(self.verdicts.lens(suspect.resource), exact);
            let is_new_nan = |channel: usize| question.device[channel].is_nan() && !exact.value[channel].is_nan();
            if (0..4).any(is_new_nan) && self.made_nans.len() < MAX_MADE_NANS {
                self.made_nans.push(Trial { invocation: suspect.invocation(), variation: witness.variation });
            }
            let each = alone.iter().flat_map(|run| run.variation.freedoms.iter().map(|it| (it, run.samples[index])));
            let blamed = (!alone.is_empty()).then(|| question.blame(&witness.samples[index], &Vec::from_iter(each)));
            self.verdicts.enter(suspect, Verdict::Explained(blamed.map_or(Freedoms::NONE, Freedoms::from)));
        }
    }
}

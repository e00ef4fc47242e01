//! Replays the invocations that wrote suspect elements, in rounds of more and harsher variations, until each is
//! explained or the rounds run out.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use spvray_interp::Result;
use spvray_interp::vary::{Freedom, Freedoms, Scope, Stage, Trial, Variation, Written};
use spvray_job::Resource;

use super::comparison::{Comparison, Note, Sheet, Verdict};
use super::fit::{Fit, Question};
use super::lens::{Lens, Sample};

/// How many variations, and their greatest severity. Most elements are explained by the first few.
const ROUNDS: [(usize, f32); 6] = [(8, 0.1), (64, 0.25), (64, 1.0), (256, 0.25), (256, 1.0), (1024, 0.5)];
/// The same where each variation costs a whole launch.
const LAUNCH_ROUNDS: [(usize, f32); 2] = [(8, 0.25), (32, 1.0)];
/// The most samples that are held at once, and the most elements that one replay is asked about.
const MAX_SAMPLES: usize = 1 << 21;
const MAX_SUSPECTS: usize = MAX_SAMPLES / 32;
/// The most variations of one case that are taken apart to find the freedom to name.
const MAX_WITNESSES: usize = 4;
/// The work that is spent on the details once the comparison has failed, in steps: a few seconds.
const PATIENCE: u64 = 1 << 30;

pub struct Suspect {
    pub resource: Resource,
    pub note: Note,
}

/// Suspects that one replay decides.
struct Case {
    invocation: u32,
    /// Each with its result under no variation.
    open: Vec<(Suspect, Sample)>,
}

pub struct Inquiry {
    random: Pcg32,
    /// The first dispatch whose results differ in any bit.
    first_difference: u32,
    mismatches: usize,
    unstable: usize,
    /// The steps taken since the comparison failed.
    overtime: u64,
}

/// An inquiry into one dispatch.
struct Hearing<'h> {
    inquiry: &'h mut Inquiry,
    stage: &'h Stage<'h>,
    sheets: &'h mut BTreeMap<Resource, Sheet>,
    freedoms: Freedoms,
    unstable_allowed: usize,
    /// Whether the device's inputs may differ from the reference's.
    is_downstream: bool,
}

impl Inquiry {
    pub fn new(seed: u64) -> Self {
        Self { random: Pcg32::seed_from_u64(seed), first_difference: u32::MAX, mismatches: 0, unstable: 0, overtime: 0 }
    }

    pub fn note_difference(&mut self, dispatch: u32) {
        self.first_difference = self.first_difference.min(dispatch);
    }

    /// Enters a verdict on each of the suspects that a dispatch wrote.
    pub fn hold(&mut self, comparison: &mut Comparison, dispatch: u32, suspects: Vec<Suspect>) -> Result<()> {
        let (unstable_allowed, is_downstream) = (comparison.unstable_allowed(), self.first_difference < dispatch);
        let Comparison { reference, sheets, .. } = comparison;
        let freedoms = reference.freedoms();
        let Some(stage) = &reference.stage(dispatch)? else {
            suspects.into_iter().for_each(|suspect| enter(sheets, suspect, Verdict::Skipped));
            return Ok(());
        };
        let mut hearing = Hearing { inquiry: self, stage, sheets, freedoms, unstable_allowed, is_downstream };
        hearing.learn_rounding(&suspects)?;
        // No one invocation answers for what atomics have made, and some answer only for one order of them.
        let (mut shared, own): (Vec<_>, _) =
            suspects.into_iter().partition(|it| it.note.element.writer.is_some_and(|it| it.atomic));
        hearing.try_all(stage.scope(), own, stage.is_communal().then_some(&mut shared))?;
        hearing.try_all(Scope::Launch, shared, None)
    }
}

impl Hearing<'_> {
    /// Vulkan lets a device round to either neighbour in a normalized format. If it always takes the same one, most of
    /// a picture is off by a step in the same direction, and is measured from there.
    fn learn_rounding(&mut self, suspects: &[Suspect]) -> Result<()> {
        for own in suspects.chunk_by(|a, b| a.resource == b.resource) {
            let (resource, sheet) = (own[0].resource, &self.sheets[&own[0].resource]);
            if !sheet.lens.rounds_coarsely(own[0].note.element.ty) || own.len() < (sheet.written / 2).max(16) {
                continue;
            }
            let chosen: Vec<_> = own.iter().step_by(own.len().div_ceil(256)).collect();
            let trials = Vec::from_iter(
                chosen.iter().map(|it| Trial { invocation: it.invocation(), variation: Variation::default() }),
            );
            let samples = self
                .stage
                .replay(self.stage.scope(), &trials, |index, written| chosen[index].sample(&sheet.lens, written))?;
            let fits = |&bias: &f64| {
                let (mut lens, pairs) = (sheet.lens, chosen.iter().zip(&samples));
                lens.bias = bias;
                let close =
                    pairs.filter(|(suspect, sample)| sample.is_some_and(|sample| suspect.is_close(&lens, &sample)));
                close.count() >= chosen.len() * 19 / 20
            };
            let bias = [0.0, -0.5, 0.5].into_iter().find(fits).unwrap_or(0.0);
            self.sheets.entry(resource).and_modify(|sheet| sheet.lens.bias = bias);
        }
        Ok(())
    }

    /// Suspects that stay unexplained go to `appeal` if there is one.
    fn try_all(
        &mut self,
        scope: Scope,
        mut suspects: Vec<Suspect>,
        mut appeal: Option<&mut Vec<Suspect>>,
    ) -> Result<()> {
        suspects.sort_by_cached_key(|suspect| self.stage.company(scope, suspect.invocation()));
        let mut cases: Vec<Case> = Vec::new();
        for suspect in suspects {
            let (invocation, Note { element, reference, .. }) = (suspect.invocation(), suspect.note);
            let sample = self.sheets[&suspect.resource].lens.sample(element.ty, &reference, None);
            let together =
                |case: &&mut Case| self.stage.company(scope, case.invocation) == self.stage.company(scope, invocation);
            match cases.last_mut().filter(together).filter(|case| case.open.len() < MAX_SUSPECTS) {
                Some(case) => case.open.push((suspect, sample)),
                None => cases.push(Case { invocation, open: vec![(suspect, sample)] }),
            }
        }
        self.replay_exactly(scope, &mut cases)?;
        // If we give up, the cases that were heard are a fair sample.
        cases.shuffle(&mut self.inquiry.random);
        let mut size = 4;
        while !cases.is_empty() && self.inquiry.overtime < PATIENCE {
            let (mut batch, start) = (cases.split_off(cases.len().saturating_sub(size)), self.stage.steps());
            let rounds = if scope == Scope::Launch { &LAUNCH_ROUNDS[..] } else { &ROUNDS };
            rounds.iter().try_for_each(|&(count, severity)| self.round(scope, &mut batch, count, severity))?;
            // A batch grows only while few of its cases go through every round.
            size = if batch.len() <= 2 { 2 * size } else { size / 2 }.clamp(4, 1024);
            for (suspect, exact) in batch.into_iter().flat_map(|case| case.open) {
                // Without SignedZeroInfNanPreserve, an operation that makes or takes a NaN may give anything.
                let verdict =
                    if exact.value.iter().any(|it| it.is_nan()) { Verdict::Unstable } else { suspect.note.verdict };
                match &mut appeal {
                    Some(appeal) => appeal.push(suspect),
                    None => self.enter(suspect, verdict),
                }
            }
            let appealed = appeal.as_ref().map_or(0, |appeal| appeal.len());
            if self.inquiry.mismatches > 0 || self.inquiry.unstable > self.unstable_allowed {
                self.inquiry.overtime += self.stage.steps() - start;
            } else if appealed > self.unstable_allowed.max(16) {
                break;
            }
        }
        for (suspect, _) in cases.into_iter().flat_map(|case| case.open) {
            match &mut appeal {
                Some(appeal) => appeal.push(suspect),
                None => self.enter(suspect, Verdict::Skipped),
            }
        }
        Ok(())
    }

    /// Closes the suspects that are right, given the device's inputs and the values before rounding.
    fn replay_exactly(&mut self, scope: Scope, cases: &mut Vec<Case>) -> Result<()> {
        let coarse = |(_, sample): &(Suspect, Sample)| !sample.unrounded;
        if !self.is_downstream && !cases.iter().flat_map(|case| &case.open).any(coarse) {
            return Ok(());
        }
        for batch in cases.chunks_mut(1 << 16) {
            let trials = Vec::from_iter(
                batch.iter().map(|it| Trial { invocation: it.invocation, variation: Variation::default() }),
            );
            let read = |index: usize, written: &Written| {
                let read = |(suspect, _): &(Suspect, Sample)| {
                    let same = written.bytes(suspect.resource, &suspect.note.element) == suspect.note.reference;
                    (suspect.sample(&self.sheets[&suspect.resource].lens, written), same)
                };
                Vec::from_iter(batch[index].open.iter().map(read))
            };
            let results = self.stage.replay(scope, &trials, read)?;
            for (case, results) in batch.iter_mut().zip(results).filter_map(|(case, it)| Some((case, it?))) {
                for ((suspect, _), (sample, same)) in std::mem::take(&mut case.open).into_iter().zip(results) {
                    match suspect.is_close(&self.sheets[&suspect.resource].lens, &sample) {
                        true if same => {}
                        true if self.is_downstream => self.enter(suspect, Verdict::Downstream),
                        true => self.enter(suspect, Verdict::Explained(Freedom::InvocationOrder.into())),
                        false => case.open.push((suspect, sample)),
                    }
                }
            }
        }
        cases.retain(|case| !case.open.is_empty());
        Ok(())
    }

    /// Tries `count` variations of each case, and closes the suspects that they explain.
    fn round(&mut self, scope: Scope, cases: &mut Vec<Case>, count: usize, severity: f32) -> Result<()> {
        let largest = cases.iter().map(|case| case.open.len()).max().unwrap_or(1);
        let count = count.min(MAX_SAMPLES / largest);
        for batch in cases.chunks_mut(MAX_SAMPLES / largest / count) {
            let (random, freedoms) = (&mut self.inquiry.random, self.freedoms);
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
        let sheets = &*self.sheets;
        let read = |index: usize, written: &Written| {
            let (case, variation) = variations[index];
            let samples =
                cases[case].open.iter().map(|(it, _)| it.sample(&sheets[&it.resource].lens, written)).collect();
            let freedoms = if variation.freedoms.iter().count() > 1 { written.freedoms } else { variation.freedoms };
            (case, Run { variation: Variation { freedoms, ..variation }, samples })
        };
        let mut runs = Vec::from_iter(cases.iter().map(|_| Vec::new()));
        self.stage.replay(scope, &trials, read)?.into_iter().flatten().for_each(|(case, run)| runs[case].push(run));
        Ok(runs)
    }

    /// For each open suspect, the run that explains it. Those that the runs scatter around are marked as unstable.
    fn fit(&self, case: &mut Case, runs: &[Run]) -> Vec<Option<usize>> {
        let fit = |(index, (suspect, exact)): (usize, &mut (Suspect, Sample))| {
            let samples: Vec<_> = runs.iter().map(|run| run.samples[index]).collect();
            match suspect.question(&self.sheets[&suspect.resource].lens, *exact).fit(&samples) {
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
            let question = suspect.question(&self.sheets[&suspect.resource].lens, exact);
            let freedom = question.blame(&runs[witness].samples[index], &Vec::from_iter(alone));
            self.enter(suspect, Verdict::Explained(freedom.into()));
        }
    }

    fn enter(&mut self, suspect: Suspect, verdict: Verdict) {
        let known = self.sheets[&suspect.resource].notes.get(&suspect.note.element.offset).map(|note| note.verdict);
        self.inquiry.mismatches += usize::from(verdict == Verdict::Mismatch);
        self.inquiry.unstable += usize::from(verdict == Verdict::Unstable && known != Some(verdict));
        enter(self.sheets, suspect, verdict);
    }
}

/// A variation that ran to its end, with a sample for each open suspect of its case.
struct Run {
    variation: Variation,
    samples: Vec<Sample>,
}

fn enter(sheets: &mut BTreeMap<Resource, Sheet>, Suspect { resource, note }: Suspect, verdict: Verdict) {
    sheets.entry(resource).and_modify(|sheet| sheet.enter(Note { verdict, ..note }));
}

impl Suspect {
    fn invocation(&self) -> u32 {
        self.note.element.writer.expect("only what an invocation may have written is a suspect").invocation
    }

    fn sample(&self, lens: &Lens, written: &Written) -> Sample {
        let element = &self.note.element;
        lens.sample(element.ty, &written.bytes(self.resource, element), written.unrounded(self.resource, element))
    }

    fn is_close(&self, lens: &Lens, sample: &Sample) -> bool {
        lens.is_close(self.note.element.ty, sample, &lens.value(self.note.element.ty, &self.note.device))
    }

    fn question<'q>(&self, lens: &'q Lens, exact: Sample) -> Question<'q> {
        Question::new(lens, self.note.element.ty, exact, lens.value(self.note.element.ty, &self.note.device))
    }
}

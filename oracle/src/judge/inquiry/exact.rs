//! Replays with no variation, which tell what a value was before it was rounded, and what the device's inputs lead to.

use spvray_interp::Result;
use spvray_interp::vary::{Freedom, Trial, Variation, Written};

use super::Replays;
use super::batch::Case;
use super::suspect::Suspect;
use crate::judge::comparison::Verdict;
use crate::judge::lens::Sample;

/// How many cases show whether exact replays are worth making for all.
const SAMPLED: usize = 256;

impl Replays<'_> {
    /// Vulkan lets a device round to either neighbour in a normalized format. If it always takes the same one, all
    /// that differs is off by a step in the same direction, and is measured from there.
    pub(super) fn learn_rounding(&mut self, suspects: &[Suspect]) -> Result<()> {
        for own in suspects.chunk_by(|a, b| a.resource == b.resource) {
            let (resource, sheet) = (own[0].resource, self.verdicts.sheet(own[0].resource));
            if !sheet.lens.rounds_coarsely(own[0].note.element.ty) || own.len() < (sheet.written() / 8).clamp(1, 16) {
                continue;
            }
            let chosen: Vec<_> = own.iter().step_by(own.len().div_ceil(256)).collect();
            let trials = Vec::from_iter(
                chosen.iter().map(|it| Trial { invocation: it.invocation(), variation: Variation::default() }),
            );
            let samples = self
                .replayer
                .replay(self.replayer.scope(), &trials, |index, written| chosen[index].sample(&sheet.lens, written))?;
            let fits = |&bias: &f64| {
                let (mut lens, pairs) = (sheet.lens, chosen.iter().zip(&samples));
                lens.bias = bias;
                let close =
                    pairs.filter(|(suspect, sample)| sample.is_some_and(|sample| suspect.is_close(&lens, &sample)));
                close.count() >= chosen.len() * 19 / 20
            };
            let bias = [0.0, -0.5, 0.5].into_iter().find(fits).unwrap_or(0.0);
            self.verdicts.sheet_mut(resource).lens.bias = bias;
        }
        Ok(())
    }

    /// Replays all cases exactly, whatever the budget, if that closes a good share of some. Returns those left, in order.
    pub(super) fn close_if_mostly_exact(&mut self, mut cases: Vec<Case>) -> Result<Vec<Case>> {
        let (stride, mut index) = (cases.len().div_ceil(SAMPLED), 0..);
        let mut some = Vec::from_iter(cases.extract_if(.., |_| index.next().is_some_and(|index| index % stride == 0)));
        let count = some.len();
        self.replay_exactly(&mut some)?;
        if 4 * some.len() <= 3 * count {
            self.replay_exactly(&mut cases)?;
        }
        cases.append(&mut some);
        cases.sort_by_key(|case| case.invocation);
        Ok(cases)
    }

    /// Closes the suspects that are right, given the device's inputs and the values before rounding.
    pub(super) fn replay_exactly(&mut self, cases: &mut Vec<Case>) -> Result<()> {
        let is_needed =
            |case: &&mut Case| !case.is_exact && (self.is_downstream || case.open.iter().any(|(_, it)| !it.unrounded));
        for batch in Vec::from_iter(cases.iter_mut().filter(is_needed)).chunks_mut(1 << 16) {
            let trials = Vec::from_iter(
                batch.iter().map(|it| Trial { invocation: it.invocation, variation: Variation::default() }),
            );
            let read = |index: usize, written: &Written| {
                let read = |(suspect, _): &(Suspect, Sample)| {
                    let same = suspect.bytes(written) == suspect.note.reference;
                    (suspect.sample(self.verdicts.lens(suspect.resource), written), same)
                };
                Vec::from_iter(batch[index].open.iter().map(read))
            };
            let results = self.replayer.replay(self.scope, &trials, read)?;
            batch.iter_mut().for_each(|case| case.is_exact = true);
            for (case, results) in batch.iter_mut().zip(results).filter_map(|(case, it)| Some((case, it?))) {
                for ((suspect, _), (sample, same)) in std::mem::take(&mut case.open).into_iter().zip(results) {
                    match suspect.is_close(self.verdicts.lens(suspect.resource), &sample) {
                        true if same => {}
                        true if self.is_downstream => self.verdicts.enter(suspect, Verdict::Downstream),
                        true => self.verdicts.enter(suspect, Verdict::Explained(Freedom::InvocationOrder.into())),
                        false => case.open.push((suspect, sample)),
                    }
                }
            }
        }
        cases.retain(|case| !case.open.is_empty());
        Ok(())
    }
}

//! A sample of a region's elements, as each of a dozen imaginary GPUs makes them. It shows how biased, and how far off,
//! a legal device can be there.

use rand::RngExt;
use rand::seq::SliceRandom;
use spvray_interp::Result;
use spvray_interp::vary::{Scope, Trial, Variation, Written};
use spvray_job::Resource;

use super::Replays;
use crate::judge::lens::Value;
use crate::judge::statistics::{Pair, Scorer, Sum, Test};

pub const GPUS: usize = 12;
const MAX_SEVERITY: f32 = 0.6;
/// A difference between two sums counts if it is so many times its noise.
const CLEAR: f64 = 3.0;

pub struct Ensemble(pub Vec<Member>);

pub struct Member {
    pub pair: Pair,
    /// With no variation, on the device's inputs.
    exact: Value,
    varied: [Value; GPUS],
}

impl Replays<'_> {
    pub(super) fn ensemble<'p>(
        &mut self,
        resource: Resource,
        pairs: impl Iterator<Item = &'p Pair>,
    ) -> Result<Ensemble> {
        let mut all = Vec::from_iter(pairs.copied());
        let (chosen, _) = all.partial_shuffle(self.random, if self.scope == Scope::Invocation { 256 } else { 64 });
        let gpus: [_; GPUS] = std::array::from_fn(|gpu| Variation {
            seed: self.random.random(),
            freedoms: self.freedoms,
            severity: MAX_SEVERITY * gpu as f32 / (GPUS - 1) as f32,
            slip: None,
        });
        let replay = |variations: &[Variation]| {
            let invocations = chosen.iter().map(|pair| pair.element.writer.map_or(0, |writer| writer.invocation));
            let trials = invocations
                .flat_map(|invocation| variations.iter().map(move |&variation| Trial { invocation, variation }));
            self.replayer.replay(self.scope, &Vec::from_iter(trials), |index, written: &Written| {
                let element = &chosen[index / variations.len()].element;
                self.verdicts.lens(resource).value(element.ty, &written.bytes(resource, element))
            })
        };
        let (exact, varied) = (replay(&[Variation::default()])?, replay(&gpus)?);
        let member = |((&pair, exact), varied): ((&Pair, Option<Value>), &[Option<Value>])| {
            let varied = varied.iter().copied().collect::<Option<Vec<_>>>()?.try_into().ok()?;
            Some(Member { pair, exact: exact?, varied })
        };
        Ok(Ensemble(chosen.iter().zip(exact).zip(varied.chunks(GPUS)).filter_map(member).collect()))
    }
}

impl Ensemble {
    /// Whether one of the GPUs clearly has a test's fault too, and the device is not clearly worse.
    pub fn excuses(&self, scorer: &Scorer, test: Test) -> bool {
        (0..GPUS).any(|gpu| {
            let own = |it: &Member| scorer.one(test, &it.exact, &it.varied[gpu]);
            // The free bias is taken off both ways, and so cancels.
            let lean = |it: &Member| own(it) - scorer.one(test, &it.varied[gpu], &it.exact);
            let excess = |it: &Member| scorer.one(test, &it.exact, &it.pair.theirs) - own(it);
            Sum::from_iter(self.0.iter().map(lean)).z() > CLEAR && Sum::from_iter(self.0.iter().map(excess)).z() < CLEAR
        })
    }
}

impl Member {
    /// Whether the device is much further from the reference than every GPU is.
    pub fn is_outlier(&self, scorer: &Scorer) -> bool {
        let difference = |value: &Value| scorer.greatest_difference(&self.exact, value);
        difference(&self.pair.theirs) > 0.005 + 1.5 * self.varied.iter().map(difference).fold(0.0, f64::max)
    }

    /// Whether the device shows a test's fault more than every GPU does.
    pub fn exceeds(&self, scorer: &Scorer, test: Test) -> bool {
        let score = |value: &Value| scorer.one(test, &self.exact, value);
        score(&self.pair.theirs) > self.varied.iter().map(score).fold(0.0, f64::max)
    }
}

//! A sample of a region's elements, as each of a dozen imaginary GPUs makes them. It shows how biased, and how far off,
//! a legal device can be there.

use rand::RngExt;
use rand::seq::SliceRandom;
use spvray_interp::Result;
use spvray_interp::vary::{Lean, Scope, Trial, Variation, Written};
use spvray_job::Resource;

use super::Replays;
use crate::judge::lens::Value;
use crate::judge::statistics::{Pair, Scorer, Sum, Test};

pub const GPUS: usize = 12;
/// The first of them are as biased as they can be.
const LEANS: [[f32; 2]; 4] = [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]];
const MAX_SEVERITY: f32 = 0.6;
/// A sample is so many times smaller where each element takes a whole workgroup to replay.
const GROUP_COST: usize = 4;
/// A sum is clear if it is so many times its noise. A GPU's bias must be clearer, since any one of them may excuse.
const CLEAR: f64 = 3.0;
const CLEAR_BIAS: f64 = 4.0;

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
        count: usize,
    ) -> Result<Ensemble> {
        let count = if self.scope == Scope::Invocation { count } else { count / GROUP_COST };
        let mut all = Vec::from_iter(pairs.copied());
        let (chosen, _) = all.partial_shuffle(self.random, count);
        let gpus: [_; GPUS] = std::array::from_fn(|gpu| Variation {
            seed: self.random.random(),
            freedoms: self.freedoms,
            severity: MAX_SEVERITY * gpu as f32 / (GPUS - 1) as f32,
            lean: LEANS.get(gpu).map(|&[functions, colours]| Lean { functions, colours }),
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
    /// Whether a test's fault is within what a GPU may have: yes if one clearly has it too and the device is not clearly
    /// worse, no if the device is clearly worse than all, and `None` if the sample is too small to tell.
    pub fn excuses(&self, scorer: &Scorer, test: Test) -> Option<bool> {
        let z = |score: &dyn Fn(&Member) -> f64| Sum::from_iter(self.0.iter().map(score)).z();
        let own = |it: &Member, gpu: usize| scorer.one(test, &it.exact, &it.varied[gpu]);
        let is_like = |&gpu: &usize| z(&|it| scorer.one(test, &it.exact, &it.pair.theirs) - own(it, gpu)) < CLEAR;
        // The free bias is taken off both ways, and so cancels.
        let leans = |&gpu: &usize| z(&|it| own(it, gpu) - scorer.one(test, &it.varied[gpu], &it.exact)) > CLEAR_BIAS;
        match &Vec::from_iter((0..GPUS).filter(is_like))[..] {
            [] => Some(false),
            alike => alike.iter().any(leans).then_some(true),
        }
    }
}

impl Member {
    /// Whether the device is much further from the reference than every GPU is.
    pub fn is_outlier(&self, scorer: &Scorer) -> bool {
        let difference = |value: &Value| scorer.greatest_difference(&self.exact, value);
        difference(&self.pair.theirs) > 0.005 + 1.5 * self.varied.iter().map(difference).fold(0.0, f64::max)
    }
}

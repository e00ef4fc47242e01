//! Judges together the elements that are chaotic, or too many to replay, by whether the device's values are distributed
//! as those of legal GPUs are.

use std::collections::BTreeMap;

use spvray_interp::Result;
use spvray_interp::vary::Element;
use spvray_job::Resource;

use super::Replays;
use super::ensemble::GPUS;
use super::suspect::Suspect;
use super::verdicts::Verdicts;
use crate::judge::comparison::{Note, Statistic, Verdict};
use crate::judge::lens::{holds_floats, padded};
use crate::judge::statistics::{MAX_SAMPLE, Pair, Region, Scorer, Screen, is_too_many, least_bias};

/// With so many elements whose variations jump, a part is restless.
const RESTLESS: usize = 32;
/// The most regions whose bias is held against the replays', and the most elements that are shown for a failure.
const MAX_ALARMS: usize = 8;
const MAX_SHOWN: usize = 50;
/// How many elements of a region are replayed, to test its bias until that is clear, and the size of its differences.
const BIAS_SAMPLES: [usize; 4] = [256, 1024, 4096, MAX_SAMPLE];
const SIZE_SAMPLE: usize = 96;
/// Statistics vouch for a pool if they could see this bias, or if it is at most this share of its part.
const MAX_UNSEEN_BIAS: f64 = 0.1;
const SMALL_SHARE: f64 = 0.02;

/// By resource and part.
#[derive(Default)]
pub struct Pool(BTreeMap<(Resource, usize), Pooled>);

#[derive(Default)]
struct Pooled {
    suspects: Vec<Suspect>,
    /// How many elements have had variations that jump, explained or not.
    wide: usize,
}

/// Why a part fails, and the elements that show it best.
struct Failure {
    cause: String,
    shown: Vec<Pair>,
}

impl Pool {
    pub fn add(&mut self, verdicts: &Verdicts, suspect: Suspect) {
        self.0.entry(verdicts.place_of(&suspect)).or_default().suspects.push(suspect);
    }

    pub fn note_wide(&mut self, place: (Resource, usize)) {
        self.0.entry(place).or_default().wide += 1;
    }

    pub fn is_restless(&self, place: (Resource, usize)) -> bool {
        self.0.get(&place).is_some_and(|pooled| pooled.wide >= RESTLESS)
    }
}

impl Replays<'_> {
    /// A restless part is tested even if each element was explained, since wide variations explain much by chance.
    pub(super) fn judge_pool(&mut self) -> Result<()> {
        for (place, Pooled { suspects, wide }) in std::mem::take(&mut self.pool.0) {
            let allowed = self.verdicts.part(place).unstable_allowed(self.verdicts.max_unstable);
            let is_few = suspects.len() <= allowed && suspects.iter().all(|it| it.spread.unstable);
            let verdict = match self.verdicts.have_failed() {
                true => Verdict::Skipped,
                false if is_few && wide < RESTLESS => Verdict::Unstable,
                false => self.judge_part(place, suspects.len())?,
            };
            suspects.into_iter().for_each(|suspect| self.verdicts.enter(suspect, verdict));
        }
        Ok(())
    }

    /// The verdict on the `pooled` elements of a part.
    fn judge_part(&mut self, place @ (resource, part): (Resource, usize), pooled: usize) -> Result<Verdict> {
        let pairs = self.pairs(place);
        let Some(first) = pairs.first() else { return Ok(Verdict::Unstable) };
        let least_size = self.verdicts.lens(resource).least_size(first.element.ty);
        let (cause, least_bias) = match self.find_failure(place, &pairs, &Scorer::new(&pairs, least_size))? {
            Some(Failure { cause, shown }) => {
                shown.into_iter().take(MAX_SHOWN).for_each(|pair| self.enter_mismatch(resource, pair.element));
                (Some(cause), None)
            }
            None => (None, least_bias(&pairs, least_size)),
        };
        let is_small = pooled as f64 <= SMALL_SHARE * self.verdicts.part(place).written as f64;
        let verdict = match least_bias {
            _ if cause.is_some() => Verdict::Skipped,
            Some(..=MAX_UNSEEN_BIAS) => Verdict::Statistical,
            _ if is_small => Verdict::Statistical,
            _ => Verdict::Unstable,
        };
        let statistic = Statistic { dispatch: self.dispatch, part, elements: pooled, least_bias, failure: cause };
        self.verdicts.sheet_mut(resource).statistics.push(statistic);
        Ok(verdict)
    }

    /// All the floats that the dispatch wrote in a part and that differ, whatever their verdicts.
    fn pairs(&self, place @ (resource, _): (Resource, usize)) -> Vec<Pair> {
        let (sheet, bytes) = (self.verdicts.sheet(resource), self.verdicts.part(place).bytes.clone());
        let elements = self.replayer.reference().elements_from(resource, bytes.start);
        let pair = |(index, element): (usize, Element)| {
            let range = element.offset..element.offset + element.ty.size();
            let (ours, theirs) = (&sheet.reference[range.clone()], sheet.device.get(range)?);
            (self.has_written(&element) && holds_floats(element.ty) && ours != theirs).then(|| {
                let [ours, theirs] = [ours, theirs].map(|bytes| sheet.lens.value(element.ty, &padded(bytes)));
                Pair { element, index, ours, theirs }
            })
        };
        elements.take_while(|it| it.offset < bytes.end).enumerate().filter_map(pair).collect()
    }

    fn find_failure(&mut self, place: (Resource, usize), pairs: &[Pair], scorer: &Scorer) -> Result<Option<Failure>> {
        let width = self.verdicts.part(place).width;
        let screen = Screen::new(scorer, pairs, |pair| Region::around(pair.index, width));
        let within = |region| pairs.iter().filter(move |pair| Region::around(pair.index, width).contains(&region));
        for (region, test) in screen.biased().into_iter().take(MAX_ALARMS) {
            let mut ensemble = self.ensemble(place.0, within(region), BIAS_SAMPLES[0])?;
            for sizes in BIAS_SAMPLES.windows(2) {
                if ensemble.excuses(scorer, test).is_none() && within(region).count() > sizes[0] {
                    ensemble = self.ensemble(place.0, within(region), sizes[1])?;
                }
            }
            // If even the largest sample cannot tell the device from some GPU, it is distributed as that one is.
            let is_ample = ensemble.0.len() >= within(region).count().min(MAX_SAMPLE);
            if !ensemble.excuses(scorer, test).unwrap_or(is_ample) {
                let (mut shown, score) =
                    (Vec::from_iter(within(region).copied()), |it: &Pair| scorer.one(test, &it.ours, &it.theirs));
                shown.sort_by(|a, b| score(b).total_cmp(&score(a)));
                let values = test.channel.map_or("values".into(), |channel| format!("values of channel {channel}"));
                let side = if test.direction > 0.0 { "high" } else { "low" };
                let cause = format!("{region}, its {values} are too {side} for chance or for any variation");
                return Ok(Some(Failure { cause, shown }));
            }
        }
        for region in screen.roughest() {
            let ensemble = self.ensemble(place.0, within(region), SIZE_SAMPLE)?;
            let outliers = Vec::from_iter(ensemble.0.iter().filter(|it| it.is_outlier(scorer)).map(|it| it.pair));
            let (count, all) = (outliers.len(), ensemble.0.len());
            if is_too_many(count, all, 1.0 / (GPUS + 1) as f64, screen.region_count()) {
                let cause =
                    format!("{region}, {count} of a sample of {all} differ by more than in any of {GPUS} variations");
                return Ok(Some(Failure { cause, shown: outliers }));
            }
        }
        Ok(None)
    }

    fn enter_mismatch(&mut self, resource: Resource, element: Element) {
        let (sheet, range) = (self.verdicts.sheet(resource), element.offset..element.offset + element.ty.size());
        let (reference, device) = (padded(&sheet.reference[range.clone()]), padded(&sheet.device[range]));
        let note = Note { verdict: Verdict::Mismatch, element, reference, device };
        self.verdicts.enter(Suspect::new(resource, note), Verdict::Mismatch);
    }
}

//! Whether the results of some variations account for a device's value.
//!
//! Variations move a result in two ways. Rounding spreads it into a cloud, so no variation gives the device's very
//! value, but some lie as near to it as they do to each other. A branch or a hit that goes the other way makes it jump,
//! so the results form clusters, and a value between two clusters is as wrong as any. An integer has no cloud.

use spvray_interp::vary::{ElementType, Freedom};

use super::lens::{Lens, Sample, Value, holds_floats};

/// Values that differ by these shares of their size are in different clusters, and are different outcomes.
const NARROW: f64 = 1.0 / 128.0;
const WIDE: f64 = 1.0 / 8.0;
/// The most clusters that variations can be trusted to have found.
const MAX_CLUSTERS: usize = 16;
/// So many different results make a cloud, which reaches so many times their spacing from each.
const CLOUD: usize = 6;
const REACH: f64 = 4.0;

pub struct Question<'q> {
    pub lens: &'q Lens,
    pub ty: ElementType,
    /// Whether atomics made the value, so that it may be a count.
    pub atomic: bool,
    /// The result with no variation.
    pub exact: Sample,
    pub device: Value,
}

impl Question<'_> {
    /// The sample that gives the device's value, within rounding.
    pub fn repeated_by(&self, samples: &[Sample]) -> Option<usize> {
        let same = (0..samples.len()).filter(|&it| self.lens.is_close(self.ty, &samples[it], &self.device));
        same.min_by(|&a, &b| {
            self.distance(&samples[a].value, &self.device).total_cmp(&self.distance(&samples[b].value, &self.device))
        })
    }

    /// A sample of the cloud that the device's value is in.
    pub fn in_cloud_of(&self, samples: &[Sample]) -> Option<usize> {
        let is_float = holds_floats(self.ty);
        let near = self.nearest(samples).filter(|_| is_float || self.atomic)?;
        let distance = |a: usize, b: usize| self.distance(&samples[a].value, &samples[b].value);
        let neighbours = near.map(|own| {
            let others = near.into_iter().filter(|&other| other != own);
            (own, others.min_by(|&a, &b| distance(own, a).total_cmp(&distance(own, b))).unwrap_or(own))
        });
        let reach: Value = std::array::from_fn(|channel| {
            let mut gaps =
                neighbours.map(|(own, other)| gap(samples[own].value[channel], samples[other].value[channel]));
            gaps.sort_by(f64::total_cmp);
            // A count of chance events varies by about its root. An integer whose results lie further apart is no count.
            let most = if is_float { f64::MAX } else { self.device[channel].abs().sqrt() };
            Some(gaps[CLOUD / 2]).filter(|&spacing| spacing <= most).map_or(0.0, |spacing| REACH * spacing)
        });
        near.into_iter().find(|&index| {
            (0..4).all(|channel| {
                let [low, high] = self.lens.bounds(self.ty, &samples[index], channel);
                let device = self.device[channel];
                gap(low, device) == 0.0 || (low - reach[channel]..=high + reach[channel]).contains(&device)
            })
        })
    }

    /// The different samples that are nearest to the device's value, if there are enough for a cloud.
    fn nearest(&self, samples: &[Sample]) -> Option<[usize; CLOUD]> {
        let mut all = Vec::from_iter(samples.iter().map(|it| self.distance(&it.value, &self.device)).zip(0..));
        all.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        let mut near: Vec<usize> = Vec::new();
        for (_, index) in all {
            if near.iter().all(|&known| self.distance(&samples[known].value, &samples[index].value) > 0.0) {
                near.push(index);
            }
            if near.len() == CLOUD {
                break;
            }
        }
        near.try_into().ok()
    }

    /// The greatest difference in a channel, as a share of its size. Integers that differ at all are far apart.
    ///
    /// This only sorts values into near and far, and is no tolerance. So it may look at the resource's other values,
    /// to tell noise around zero from chaos.
    fn distance(&self, a: &Value, b: &Value) -> f64 {
        let (is_quantity, least) = (holds_floats(self.ty) || self.atomic, self.lens.least_size(self.ty));
        let apart = |channel: usize| match gap(a[channel], b[channel]) {
            0.0 => 0.0,
            gap if is_quantity && gap.is_finite() => gap / a[channel].abs().max(b[channel].abs()).max(least),
            _ => 2.0,
        };
        (0..4).map(apart).fold(0.0, f64::max)
    }

    fn has_clusters(&self, samples: &[Sample], radius: f64, count: usize) -> bool {
        let mut centres = Vec::new();
        samples.iter().chain([&self.exact]).any(|sample| {
            if centres.iter().all(|centre| self.distance(centre, &sample.value) > radius) {
                centres.push(sample.value);
            }
            centres.len() >= count
        })
    }

    /// Whether the samples have at least three outcomes that are far apart.
    pub fn is_wide(&self, samples: &[Sample]) -> bool {
        self.has_clusters(samples, WIDE, 3)
    }

    /// Whether they also span much of the size that the resource's values have, as those of a hash do.
    pub fn is_chaotic(&self, samples: &[Sample]) -> bool {
        let spans = |channel: usize| {
            let values = samples.iter().map(|sample| sample.value[channel]);
            values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
                >= self.lens.typical(self.ty) / 2.0
        };
        (0..4).any(spans) && self.is_wide(samples) && self.is_scattered(samples)
    }

    /// Whether they have so many clusters that most were not sampled.
    pub fn is_scattered(&self, samples: &[Sample]) -> bool {
        self.has_clusters(samples, NARROW, (samples.len() / 4).clamp(2, MAX_CLUSTERS) + 1)
    }

    /// Whether the device's value is within the samples' range, once that has grown by half on each side.
    pub fn is_among(&self, samples: &[Sample]) -> bool {
        (0..4).all(|channel| {
            let bounds = samples.iter().map(|sample| self.lens.bounds(self.ty, sample, channel));
            let empty = [f64::INFINITY, f64::NEG_INFINITY];
            let [low, high] = bounds.fold(empty, |[low, high], [least, most]| [low.min(least), high.max(most)]);
            let (margin, device) = ((0.5 * (high - low)).max(0.0), self.device[channel]);
            (low - margin..=high + margin).contains(&device)
                || device.is_nan() && samples.iter().any(|sample| sample.value[channel].is_nan())
        })
    }

    /// How far the device's value is from the reference's.
    pub fn difference(&self) -> f64 {
        self.distance(&self.exact.value, &self.device)
    }

    /// The freedom that made `witness` differ. `alone` has the results of its variation with one freedom at a time.
    pub fn blame(&self, witness: &Sample, alone: &[(Freedom, Sample)]) -> Freedom {
        let moved = |sample: &Sample| self.distance(&sample.value, &self.exact.value);
        let repeats = alone.iter().filter(|(_, it)| self.distance(&it.value, &witness.value) <= moved(witness) / 4.0);
        let furthest =
            alone.iter().filter(|(_, it)| moved(it) > 0.0).max_by(|(_, a), (_, b)| moved(a).total_cmp(&moved(b)));
        match repeats.min_by_key(|(freedom, _)| freedom).or(furthest) {
            // These move a hit a little even where it stays the same hit.
            Some((Freedom::Edge | Freedom::Tie, _)) if moved(witness) <= NARROW => Freedom::Precision,
            Some(&(freedom, _)) => freedom,
            None => Freedom::Precision,
        }
    }
}

/// One NaN is as good as another, and infinitely far from a number.
pub fn gap(a: f64, b: f64) -> f64 {
    if a == b || a.is_nan() && b.is_nan() { 0.0 } else { (a - b).abs().min(f64::INFINITY) }
}

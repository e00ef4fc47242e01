//! Whether the results of some variations account for a device's value.
//!
//! Variations move a result in two ways. Rounding spreads it a little, so no variation gives the device's very value,
//! but some lie around it. A branch or a hit that goes the other way makes it jump, so the results form clusters, and a
//! value between two clusters is as wrong as any. Where the clusters are many, most were not sampled.

use spvray_interp::vary::{ElementType, Freedom};

use super::lens::{Lens, Sample, Value, holds_floats};

/// A cluster's radius, as a share of the values' size.
const NARROW: f64 = 1.0 / 128.0;
/// The most clusters that variations can be trusted to have found.
const MAX_CLUSTERS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    /// By the sample at this index, above all.
    Explained(usize),
    /// The samples scatter widely, and the value lies among them.
    Scattered,
    None,
}

pub struct Question<'q> {
    lens: &'q Lens,
    ty: ElementType,
    /// The result with no variation.
    exact: Sample,
    device: Value,
    /// A cluster's radius in each channel.
    narrow: Value,
}

impl<'q> Question<'q> {
    pub fn new(lens: &'q Lens, ty: ElementType, exact: Sample, device: Value) -> Self {
        let narrow = std::array::from_fn(|channel| {
            let sizes = [exact.value[channel], device[channel]].into_iter().filter(|size| size.is_finite());
            let [low, high] = lens.bounds(ty, &exact, channel);
            (NARROW * sizes.fold(lens.typical(ty), |size, other| size.max(other.abs()))).max(high - low)
        });
        Self { lens, ty, exact, device, narrow }
    }

    pub fn fit(&self, samples: &[Sample]) -> Fit {
        let nearest = |indices: &mut dyn Iterator<Item = usize>| {
            indices.min_by(|&a, &b| {
                self.distance(&samples[a].value, &self.device)
                    .total_cmp(&self.distance(&samples[b].value, &self.device))
            })
        };
        if let Some(same) =
            nearest(&mut (0..samples.len()).filter(|&it| self.lens.is_close(self.ty, &samples[it], &self.device)))
        {
            return Fit::Explained(same);
        }
        if self.is_scattered(samples) {
            return if self.surrounds(samples.iter(), 0.5) { Fit::Scattered } else { Fit::None };
        }
        let around = samples.iter().chain([&self.exact]).filter(|it| self.distance(&it.value, &self.device) <= 1.0);
        let moved = &mut (0..samples.len()).filter(|&it| samples[it].value != self.exact.value);
        nearest(moved).filter(|_| self.surrounds(around, 1.0)).map_or(Fit::None, Fit::Explained)
    }

    /// The greatest difference in a channel, in cluster radii.
    fn distance(&self, a: &Value, b: &Value) -> f64 {
        let apart = |channel: usize| match (a[channel], b[channel]) {
            (a, b) if a == b || a.is_nan() && b.is_nan() => 0.0,
            (a, b) => ((a - b).abs() / self.narrow[channel]).min(f64::MAX),
        };
        (0..4).map(apart).fold(0.0, f64::max)
    }

    fn is_scattered(&self, samples: &[Sample]) -> bool {
        let (most, mut centres) = ((samples.len() / 4).clamp(2, MAX_CLUSTERS), Vec::new());
        samples.iter().any(|sample| {
            if centres.iter().all(|centre| self.distance(centre, &sample.value) > 1.0) {
                centres.push(sample.value);
            }
            centres.len() > most
        })
    }

    /// Whether the device's value is within the samples' range, once that has grown by `margin` times on each side.
    fn surrounds<'s>(&self, samples: impl Iterator<Item = &'s Sample> + Clone, margin: f64) -> bool {
        (0..4).all(|channel| {
            let range = |bounds: &dyn Fn(&Sample) -> [f64; 2]| {
                let empty = [f64::INFINITY, f64::NEG_INFINITY];
                samples.clone().map(bounds).fold(empty, |[low, high], [least, most]| [low.min(least), high.max(most)])
            };
            let [least, most] = range(&|sample| [sample.value[channel]; 2]);
            let ([low, high], device) =
                (range(&|sample| self.lens.bounds(self.ty, sample, channel)), self.device[channel]);
            let margin = (margin * (most - least)).max(0.0);
            (low - margin..=high + margin).contains(&device)
                || device.is_nan() && samples.clone().any(|sample| sample.value[channel].is_nan())
        })
    }

    /// The freedom that made `witness` differ. `alone` has the results of its variation with one freedom at a time.
    pub fn blame(&self, witness: &Sample, alone: &[(Freedom, Sample)]) -> Freedom {
        let moved = |sample: &Sample| self.distance(&sample.value, &self.exact.value);
        let repeats = alone.iter().filter(|(_, it)| self.distance(&it.value, &witness.value) <= moved(witness) / 4.0);
        let furthest =
            alone.iter().filter(|(_, it)| moved(it) > 0.0).max_by(|(_, a), (_, b)| moved(a).total_cmp(&moved(b)));
        match repeats.min_by_key(|(freedom, _)| freedom).or(furthest) {
            // These move a hit a little even where it stays the same hit.
            Some((Freedom::Edge | Freedom::Tie, _)) if holds_floats(self.ty) && moved(witness) <= 1.0 => {
                Freedom::Precision
            }
            Some(&(freedom, _)) => freedom,
            None => Freedom::Precision,
        }
    }
}

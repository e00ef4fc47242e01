//! Looks for the regions in which a device's values lean one way, and for those where they differ most.

use std::collections::BTreeMap;

use super::{MAX_SAMPLE, Pair, Region, Scorer, Sum, Test, surprise};

/// The biases that are tried, to tell the least that would show.
const BIASES: [f64; 10] = [0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.25, 0.5];

pub struct Screen(BTreeMap<Region, Totals>);

struct Totals {
    sums: [Sum; Test::COUNT],
    differences: f64,
}

impl Screen {
    /// `regions` gives those that an element is in.
    pub fn new<const N: usize>(scorer: &Scorer, pairs: &[Pair], regions: impl Fn(&Pair) -> [Region; N]) -> Self {
        let (tests, mut all) = (Test::all(), BTreeMap::new());
        for pair in pairs {
            let (scores, difference) =
                (scorer.all(&tests, &pair.ours, &pair.theirs), scorer.greatest_difference(&pair.ours, &pair.theirs));
            for region in regions(pair) {
                let totals =
                    all.entry(region).or_insert(Totals { sums: [Sum::default(); Test::COUNT], differences: 0.0 });
                totals.sums.iter_mut().zip(scores).for_each(|(sum, score)| sum.add(score));
                totals.differences += difference;
            }
        }
        Self(all)
    }

    pub fn region_count(&self) -> usize {
        self.0.len()
    }

    /// The regions that fail a test, each with the one that it fails most clearly. The clearest come first.
    pub fn biased(&self) -> Vec<(Region, Test)> {
        let failed = |(&region, totals): (&Region, &Totals)| {
            let tests = Test::COUNT * if region == Region::Whole { 1 } else { self.region_count() };
            let (z, test) = totals.sums.map(Sum::z).into_iter().zip(Test::all()).max_by(|a, b| a.0.total_cmp(&b.0))?;
            (z > (2.0 * surprise(tests)).sqrt()).then_some((z, region, test))
        };
        let mut all = Vec::from_iter(self.0.iter().filter_map(failed));
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        all.into_iter().map(|(_, region, test)| (region, test)).collect()
    }

    /// The whole part, and of each size of region the one that differs most.
    pub fn roughest(&self) -> Vec<Region> {
        let mut by_size = BTreeMap::new();
        for (&region, totals) in &self.0 {
            let size = match region {
                Region::Whole => 0,
                Region::Square { side: size, .. } | Region::Run { length: size, .. } => size,
            };
            let most = by_size.entry(size).or_insert((region, totals.differences));
            if totals.differences > most.1 {
                *most = (region, totals.differences);
            }
        }
        by_size.into_values().map(|(region, _)| region).collect()
    }
}

/// The least share by which the device's differing values could have been too high, or too low, and been found so.
pub fn least_bias(pairs: &[Pair], least_size: f64) -> Option<f64> {
    let shows = |gain: f64| {
        let biased = |&pair: &Pair| {
            let scaled = |channel: usize| match (pair.ours[channel], pair.theirs[channel]) {
                (ours, theirs) if ours == theirs => theirs,
                (_, theirs) => theirs + gain * theirs.abs(),
            };
            Pair { theirs: std::array::from_fn(scaled), ..pair }
        };
        let pairs = Vec::from_iter(pairs.iter().step_by(pairs.len().div_ceil(MAX_SAMPLE)).map(biased));
        !Screen::new(&Scorer::new(&pairs, least_size), &pairs, |_| [Region::Whole]).biased().is_empty()
    };
    BIASES.into_iter().find(|&bias| shows(bias) && shows(-bias))
}

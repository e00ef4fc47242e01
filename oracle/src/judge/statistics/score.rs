//! What is summed over the elements of a part.

use spvray_interp::vary::Element;

use crate::judge::lens::{RELATIVE, Value};

/// Any device may be biased by this share of each value. More must be shown by replays.
const FREE_BIAS: f64 = 0.0025;
/// Where most elements differ a little and some wholly, a bias shows best if no difference counts for more than this.
const CLIP: f64 = 0.04;
/// The share of the values that lie in each tail.
const TAIL: f64 = 0.01;

/// An element that differs.
#[derive(Clone, Copy)]
pub struct Pair {
    pub element: Element,
    /// Its place in the part.
    pub index: usize,
    pub ours: Value,
    pub theirs: Value,
}

/// One way for a device's values to be too high or too low.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    /// 1 for too high, and -1 for too low.
    pub direction: f64,
    /// With `None`, all together.
    pub channel: Option<usize>,
    measure: Measure,
}

#[derive(Clone, Copy, Debug)]
enum Measure {
    /// The relative difference, cut to this size.
    Difference(f64),
    /// Whether the value has crossed into or out of the lower tail, or the upper.
    Tail(usize),
}

pub struct Scorer {
    /// Differences are relative to at least this size.
    least_size: f64,
    /// By channel, where the tails begin.
    tails: [[f64; 2]; 4],
}

#[derive(Clone, Copy, Default)]
pub struct Sum {
    total: f64,
    squares: f64,
}

impl Test {
    pub const COUNT: usize = 40;

    /// In the order of [`Scorer::all`].
    pub fn all() -> [Self; Self::COUNT] {
        std::array::from_fn(|index| Self {
            direction: [1.0, -1.0][index / 20],
            measure: [Measure::Difference(CLIP), Measure::Difference(2.0), Measure::Tail(0), Measure::Tail(1)]
                [index / 5 % 4],
            channel: Some(index % 5).filter(|&channel| channel < 4),
        })
    }
}

impl Scorer {
    /// There must be a pair. The tails are those of both sides together, so that swapping the sides does not move them.
    pub fn new(pairs: &[Pair], least_size: f64) -> Self {
        let tails = std::array::from_fn(|channel| {
            let mut values = Vec::from_iter(pairs.iter().flat_map(|it| [it.ours[channel], it.theirs[channel]]));
            let last = (values.len() - 1) as f64;
            [TAIL, 1.0 - TAIL].map(|share| *values.select_nth_unstable_by((share * last) as usize, f64::total_cmp).1)
        });
        Self { least_size, tails }
    }

    /// How far `theirs` is above `ours`, as a share of their mean size. It is 0 within rounding, and for what is no number.
    pub fn difference(&self, ours: f64, theirs: f64) -> f64 {
        let share = (theirs - ours) / (0.5 * (ours.abs() + theirs.abs())).max(self.least_size);
        if share.abs() > RELATIVE { share } else { 0.0 }
    }

    pub fn greatest_difference(&self, ours: &Value, theirs: &Value) -> f64 {
        (0..4).map(|channel| self.difference(ours[channel], theirs[channel]).abs()).fold(0.0, f64::max)
    }

    /// The evidence for a test's fault, after the bias that is free.
    pub fn one(&self, test: Test, ours: &Value, theirs: &Value) -> f64 {
        let channels = test.channel.map_or(0..4, |channel| channel..channel + 1);
        channels.map(|channel| self.of_channel(test, channel, ours[channel], theirs[channel])).sum()
    }

    pub fn all(&self, tests: &[Test; Test::COUNT], ours: &Value, theirs: &Value) -> [f64; Test::COUNT] {
        let mut scores = [0.0; Test::COUNT];
        for (index, &test) in tests.iter().enumerate() {
            scores[index] = match test.channel {
                Some(channel) => self.of_channel(test, channel, ours[channel], theirs[channel]),
                None => scores[index - 4..index].iter().sum(),
            };
        }
        scores
    }

    fn of_channel(&self, Test { direction, measure, .. }: Test, channel: usize, ours: f64, theirs: f64) -> f64 {
        let (difference, excused) = (self.difference(ours, theirs), theirs - direction * FREE_BIAS * theirs.abs());
        let is_above = |value: f64, tail: usize| f64::from(value > self.tails[channel][tail]);
        match measure {
            _ if difference == 0.0 => 0.0,
            Measure::Difference(most) => (direction * difference - FREE_BIAS).clamp(-most, most),
            Measure::Tail(tail) => direction * (is_above(excused, tail) - is_above(ours, tail)),
        }
    }
}

impl Sum {
    pub fn add(&mut self, score: f64) {
        self.total += score;
        self.squares += score * score;
    }

    /// How many times the root of the sum of squares it is.
    pub fn z(self) -> f64 {
        if self.squares > 0.0 { self.total / self.squares.sqrt() } else { 0.0 }
    }
}

impl FromIterator<f64> for Sum {
    fn from_iter<I: IntoIterator<Item = f64>>(scores: I) -> Self {
        let mut sum = Self::default();
        scores.into_iter().for_each(|score| sum.add(score));
        sum
    }
}

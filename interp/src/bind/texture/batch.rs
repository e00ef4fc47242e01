//! The usual lookups, many at once: a linear filter on a 2D image that repeats or is clamped.
//!
//! Addresses and weights are worked out for all of them side by side. Only then are texels read, in a loop that is short
//! enough for the processor to wait for many at a time. The results are those of `filter`, to the bit.

use spirv::Dim;
use spvray_job::{AddressMode, Filter, Sampler};

use super::lod::Selection;
use super::{Lookup, Sum, Texels, View};
use crate::code::lanes::LANES;

/// A lookup reads one level or two, and each is an entry.
const ENTRIES: usize = 2 * LANES;
const AT_ONCE: usize = 8;
/// Within so many repetitions of an image, every position is a whole number of 32 bits.
const REACH: f32 = 4096.0;
const MAX_SIDE: u32 = 1 << 15;

pub struct Batch {
    count: usize,
    lanes: [u8; ENTRIES],
    /// The first texel and the weight of each entry's level.
    starts: [usize; ENTRIES],
    weights: [f64; ENTRIES],
    axes: [Axis; 2],
    sums: [Sum; LANES],
}

struct Axis {
    coordinates: [f32; ENTRIES],
    sides: [i32; ENTRIES],
    /// The two texels that are read, and the weight of the second.
    texels: [[i32; ENTRIES]; 2],
    fractions: [f64; ENTRIES],
}

impl Default for Batch {
    fn default() -> Self {
        const AXIS: Axis = Axis {
            coordinates: [0.0; ENTRIES],
            sides: [1; ENTRIES],
            texels: [[0; ENTRIES]; 2],
            fractions: [0.0; ENTRIES],
        };
        let (lanes, starts, weights) = ([0; ENTRIES], [0; ENTRIES], [0.0; ENTRIES]);
        Self { count: 0, lanes, starts, weights, axes: [AXIS; 2], sums: [Sum::default(); LANES] }
    }
}

impl Batch {
    pub fn suits(view: &View, sampler: &Sampler) -> bool {
        let plain = |mode: &AddressMode| matches!(mode, AddressMode::Repeat | AddressMode::ClampToEdge);
        (view.dim == Dim::Dim2D && !view.arrayed && view.layers > 0 && view.holds_floats && !view.is_compressed())
            && view.levels.first().is_some_and(|level| level.extent.iter().all(|side| (1..=MAX_SIDE).contains(side)))
            && (sampler.compare.is_none() && !sampler.unnormalized_coordinates)
            && sampler.address_modes[..2].iter().all(plain)
    }

    /// Tells whether it has taken a lane's lookup. All must have the same view and sampler, which it [`Self::suits`],
    /// and none may be rounded or nudged.
    #[inline(always)]
    pub fn add(&mut self, lane: usize, view: &View, sampler: &Sampler, lookup: &Lookup) -> bool {
        let (Selection { filter, level, blend }, [u, v, ..]) = (view.select_levels(sampler, lookup), lookup.coordinate);
        let usual = (u.abs() < REACH) & (v.abs() < REACH) & (lookup.offset[0] | lookup.offset[1] == 0);
        if !usual || filter != Filter::Linear {
            return false;
        }
        for (level, weight) in view.levels[level..].iter().zip([1.0 - blend, blend]) {
            let entry = self.count % ENTRIES;
            (self.lanes[entry], self.starts[entry], self.weights[entry]) = (lane as u8, level.start, weight);
            for (index, axis) in self.axes.iter_mut().enumerate() {
                (axis.coordinates[entry], axis.sides[entry]) = (lookup.coordinate[index], level.extent[index] as i32);
            }
            self.count += usize::from(weight != 0.0);
        }
        self.sums[lane] = Sum::default();
        true
    }

    /// Filters all that it has taken.
    #[inline(always)]
    pub fn run(&mut self, texels: &impl Texels, sampler: &Sampler) {
        let count = std::mem::take(&mut self.count).min(ENTRIES);
        for (axis, mode) in self.axes.iter_mut().zip(sampler.address_modes) {
            axis.find_texels(count, mode == AddressMode::Repeat);
        }
        let [across, down] = &self.axes;
        for entry in 0..count {
            let lane = usize::from(self.lanes[entry]) % LANES;
            let mut sum = self.sums[lane];
            for (j, beta) in down.taps(entry) {
                let row = self.starts[entry] + j * across.sides[entry] as usize;
                for (i, alpha) in across.taps(entry) {
                    if alpha != 0.0 && beta != 0.0 {
                        sum.add(self.weights[entry] * beta * alpha, texels.wide_texel(row + i));
                    }
                }
            }
            self.sums[lane] = sum;
        }
    }

    #[inline(always)]
    pub fn texel(&self, lane: usize) -> [u32; 4] {
        self.sums[lane].texel()
    }
}

impl Axis {
    #[inline(always)]
    fn find_texels(&mut self, count: usize, repeats: bool) {
        for entry in 0..count.next_multiple_of(AT_ONCE).min(ENTRIES) {
            let side = self.sides[entry];
            let at = f64::from(self.coordinates[entry] * side as f32) - 0.5;
            let (floor, length) = (at.floor(), f64::from(side));
            self.fractions[entry] = at - floor;
            (self.texels[0][entry], self.texels[1][entry]) = if repeats {
                let first = whole(floor - (floor / length).floor() * length);
                (first, if first.wrapping_add(1) == side { 0 } else { first.wrapping_add(1) })
            } else {
                let clamp = |at: i32| at.max(0).min(side.wrapping_sub(1));
                (clamp(whole(floor)), clamp(whole(floor + 1.0)))
            };
        }
    }

    #[inline(always)]
    fn taps(&self, entry: usize) -> [(usize, f64); 2] {
        let fraction = self.fractions[entry];
        [(self.texels[0][entry] as usize, 1.0 - fraction), (self.texels[1][entry] as usize, fraction)]
    }
}

/// A whole number as an integer, in a way that vectorises. At 1.5 * 2^52 a double's last bits are units.
#[inline(always)]
fn whole(number: f64) -> i32 {
    (number + (3u64 << 51) as f64).to_bits() as i32
}

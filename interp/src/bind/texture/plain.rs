//! The usual lookup: a linear filter on a 2D image that repeats or is clamped. It gives the bits that `filter` would.

use spirv::Dim;
use spvray_job::{AddressMode, Filter, Sampler};

use super::lod::Selection;
use super::view::Level;
use super::{Lookup, Sum, Texels, View, split};

/// Within so many texels of the origin, wrapping by a division of doubles is exact.
const REACH: f64 = (1 << 30) as f64;

impl View {
    /// `None` for any other lookup.
    #[inline(always)]
    pub(super) fn sample_plainly(&self, texels: &impl Texels, sampler: &Sampler, lookup: &Lookup) -> Option<[u32; 4]> {
        let plain_image = self.dim == Dim::Dim2D && !self.arrayed && self.holds_floats && !self.is_compressed();
        let plain_sampler = sampler.compare.is_none() && !sampler.unnormalized_coordinates;
        if !plain_image || !plain_sampler || self.layers == 0 || self.levels.first()?.extent.contains(&0) {
            return None;
        }
        let Selection { filter: Filter::Linear, level, blend } = self.select_levels(sampler, lookup) else {
            return None;
        };
        let mut sum = Sum::default();
        for (level, weight) in self.levels[level..].iter().zip([1.0 - blend, blend]) {
            if weight != 0.0 {
                let (columns, rows) = (taps(level, 0, sampler, lookup)?, taps(level, 1, sampler, lookup)?);
                for (j, beta) in rows {
                    let row = level.start + j * level.extent[0] as usize;
                    for (i, alpha) in columns {
                        if alpha != 0.0 && beta != 0.0 {
                            sum.add(weight * beta * alpha, texels.wide_texel(row + i));
                        }
                    }
                }
            }
        }
        Some(sum.texel())
    }
}

/// The two texels that are read along an axis, with their weights.
#[inline(always)]
fn taps(level: &Level, axis: usize, sampler: &Sampler, lookup: &Lookup) -> Option<[(usize, f64); 2]> {
    let side = level.extent[axis];
    let at = f64::from(lookup.coordinate[axis] * side as f32) + f64::from(lookup.offset[axis]) - 0.5;
    (at.abs() < REACH).then_some(())?;
    let (floor, fraction) = match lookup.weight_bits {
        None => (at.floor(), at - at.floor()),
        bits => {
            let (floor, fraction) = split(at, bits);
            (floor as f64, fraction)
        }
    };
    let (first, second) = match sampler.address_modes[axis] {
        AddressMode::Repeat => {
            let first = whole(floor - (floor / f64::from(side)).floor() * f64::from(side)).cast_unsigned();
            (first, std::hint::select_unpredictable(first + 1 == side, 0, first + 1))
        }
        AddressMode::ClampToEdge => {
            let clamp = |at: i32| at.max(0).cast_unsigned().min(side - 1);
            (clamp(whole(floor)), clamp(whole(floor) + 1))
        }
        _ => return None,
    };
    Some([(first as usize, 1.0 - fraction), (second as usize, fraction)])
}

/// A whole number as an integer, without the tests that `as` makes. At 1.5 * 2^52 a double's last bits are units.
#[inline(always)]
fn whole(number: f64) -> i32 {
    (number + (3u64 << 51) as f64).to_bits() as i32
}

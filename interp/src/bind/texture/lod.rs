//! "Scale Factor Operation, LOD Operation and Image Level(s) Selection".

use spirv::Dim;
use spvray_job::{Filter, Sampler};

use super::cube::Face;
use super::{Lod, Lookup, View, split};
use crate::code::math;

pub struct Selection {
    pub filter: Filter,
    pub level: usize,
    /// The weight of the level after it, which exists unless this is 0.
    pub blend: f64,
}

impl View {
    /// The view must have a level.
    #[inline(always)]
    pub(super) fn select_levels(&self, sampler: &Sampler, lookup: &Lookup) -> Selection {
        if sampler.unnormalized_coordinates || self.levels.len() == 1 && sampler.min_filter == sampler.mag_filter {
            return Selection { filter: sampler.mag_filter, level: 0, blend: 0.0 };
        }
        let base = match lookup.lod {
            Lod::Level(level) => level,
            Lod::Gradients(x, y) => math::log2(self.scale_factor(lookup, x).max(self.scale_factor(lookup, y)) as f32),
        };
        // `max` turns a NaN into the least level.
        let least = lookup.min_lod.map_or(sampler.min_lod, |least| least.max(sampler.min_lod));
        let lod = (base + sampler.mip_lod_bias).max(least).min(sampler.max_lod);
        let filter = if lod > 0.0 { sampler.min_filter } else { sampler.mag_filter };
        let (level, fraction) = split(f64::from(lod).clamp(0.0, (self.levels.len() - 1) as f64), lookup.weight_bits);
        match sampler.mipmap_mode {
            // Halves round down, as the specification prefers.
            Filter::Nearest => Selection { filter, level: level as usize + usize::from(fraction > 0.5), blend: 0.0 },
            Filter::Linear => Selection { filter, level: level as usize, blend: fraction },
        }
    }

    /// The length of a gradient, in texels of the base level.
    fn scale_factor(&self, lookup: &Lookup, gradient: [f32; 3]) -> f64 {
        let mut gradient = gradient.map(f64::from);
        if self.dim == Dim::DimCube {
            gradient = Face::of(lookup.direction()).gradient(lookup.direction(), gradient);
        }
        let parts = gradient.into_iter().zip(self.levels[0].extent).map(|(part, side)| part * f64::from(side));
        parts.take(self.axes()).map(|part| part * part).sum::<f64>().sqrt()
    }
}

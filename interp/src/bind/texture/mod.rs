//! Addressing and sampling of images, one lane at a time, as Vulkan's "Image Operations" chapter defines them.
//!
//! A [`View`] knows where texels are and [`Texels`] what they hold. A sample goes through the chapter's steps: [`cube`]
//! selects a face, [`lod`] the levels and the filter, and [`filter`] the texels and their weights. Scale factors are
//! exact, and there is no anisotropy. [`batch`] does the usual case for a whole wave at once.

mod batch;
mod cube;
mod filter;
mod lod;
#[cfg(test)]
mod tests;
mod view;

pub use batch::Batch;
pub use view::{BLOCK_TEXELS, View};

pub trait Texels {
    /// Texel number `index` of the whole image, decoded, in the order of [`spvray_job::Image`].
    fn texel(&self, index: usize) -> [u32; 4];

    /// The same for a texel of floats, ready to be blended.
    fn wide_texel(&self, index: usize) -> [f64; 4] {
        widen(self.texel(index))
    }
}

/// The operands of a sampling instruction, with any projection divided out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lookup {
    /// The position, or a cube's direction, and then the layer of an array.
    pub coordinate: [f32; 4],
    pub lod: Lod,
    /// In texels. A cube takes none.
    pub offset: [i32; 3],
    /// What depths are compared with. It has no effect if the sampler has no comparison.
    pub reference: Option<f32>,
    pub min_lod: Option<f32>,
    /// Rounds filter weights and the fraction of the level of detail to this many bits, as a device may.
    pub weight_bits: Option<u32>,
    /// Moves a linear filter by these fractions of a texel, before that rounding.
    pub nudge: [f32; 3],
}

#[derive(Clone, Copy, Debug)]
pub enum Lod {
    Level(f32),
    /// The derivatives of the coordinate in x and in y.
    Gradients([f32; 3], [f32; 3]),
}

impl Default for Lod {
    fn default() -> Self {
        Self::Level(0.0)
    }
}

/// The floor of `value` and the fraction above it, after rounding to `bits` of fraction. NaN counts as 0.
#[inline]
fn split(value: f64, bits: Option<u32>) -> (i64, f64) {
    // Sums of what is returned cannot overflow.
    const LIMIT: f64 = (1u64 << 52) as f64;
    let value = if value.is_nan() { 0.0 } else { value.clamp(-LIMIT, LIMIT) };
    let floor = value as i64 - i64::from((value as i64) as f64 > value);
    let fraction = value - floor as f64;
    let Some(steps) = bits.map(|bits| 1u64 << bits.min(32)) else { return (floor, fraction) };
    let step = (fraction * steps as f64 + 0.5) as u64;
    if step == steps { (floor + 1, 0.0) } else { (floor, step as f64 / steps as f64) }
}

#[inline(always)]
pub fn widen(texel: [u32; 4]) -> [f64; 4] {
    let wide = |channel: usize| f64::from(f32::from_bits(texel[channel]));
    [wide(0), wide(1), wide(2), wide(3)]
}

/// A weighted sum of float texels, in double precision so that equal texels blend to their own value.
#[derive(Clone, Copy, Default)]
struct Sum([f64; 4]);

impl Sum {
    #[inline(always)]
    fn add(&mut self, weight: f64, texel: [f64; 4]) {
        (0..4).for_each(|channel| self.0[channel] += weight * texel[channel]);
    }

    #[inline(always)]
    fn texel(&self) -> [u32; 4] {
        let narrow = |sum: f64| if sum.is_nan() { f32::NAN } else { sum as f32 }.to_bits();
        [narrow(self.0[0]), narrow(self.0[1]), narrow(self.0[2]), narrow(self.0[3])]
    }
}

//! Reads an image as a texture unit might, with its short tables, short weights and narrow adders.

use std::cell::Cell;

use spvray_module::Scalar;

use super::habits::Habits;
use crate::bind::texture::{Lod, Lookup, Texels};
use crate::code::freedom::Freedom::Filtering;
use crate::code::math;
use crate::exec::Wave;
use crate::exec::window::BoundImage;

/// In steps, the greatest error of decoding sRGB, and the greatest mean error over a picture.
const SRGB_ERROR: f32 = 0.5;
const SRGB_LEAN: f32 = 0.4;
/// That error is the same for so many neighbouring codes.
const SRGB_BAND: u8 = 16;

/// An image as one variation decodes it.
pub struct TextureUnit<'u> {
    image: &'u BoundImage<'u>,
    habits: &'u Habits,
    /// The least and the greatest value that it has read, in each channel.
    range: Cell<[[f32; 2]; 4]>,
}

impl Wave<'_> {
    /// `None` unless the lane's textures vary.
    #[inline(always)]
    pub(in crate::exec) fn texture_unit<'u>(
        &'u mut self,
        lane: usize,
        image: &'u BoundImage,
    ) -> Option<TextureUnit<'u>> {
        let replay = self.variations.0.as_deref_mut()?;
        replay.note_chance(lane, Filtering);
        let (habits, range) = (&replay.habits[lane], Cell::new([[f32::INFINITY, f32::NEG_INFINITY]; 4]));
        habits.has(Filtering).then_some(TextureUnit { image, habits, range })
    }
}

impl TextureUnit<'_> {
    /// The lookup that it carries out for the one that it is given.
    pub fn snapped(&self, mut lookup: Lookup) -> Lookup {
        // Vulkan asks for 4 bits in a weight and in a level of detail, and since 1.4 for 8 and 6.
        let severity = self.habits.variation.severity;
        let (bits, signed) = (8 - (4.0 * severity * severity).round() as u32, self.errors(&lookup));
        let step = 1.0 / (1 << bits) as f32;
        // Weights are kept whole, rounded, cut short, or anything between.
        (lookup.weight_bits, lookup.nudge) = match self.habits.number(Filtering, u32::MAX) % 4 {
            0 => (None, [0.0; 3]),
            1 => (Some(bits), [0.0; 3]),
            2 => (Some(bits), [-0.5 * step; 3]),
            _ => (None, [6, 7, 8].map(|index| step * signed(index))),
        };
        lookup.coordinate = lookup.coordinate.map(|part| part * (1.0 + 2.0 * f32::EPSILON * signed(0)));
        lookup.lod = match lookup.lod {
            Lod::Level(level) if level.fract() == 0.0 => Lod::Level(level),
            Lod::Level(level) => Lod::Level(level + signed(1) / (1 << bits.min(6)) as f32),
            // The length of a gradient may be taken as its greatest component, or as √2 times their sum.
            Lod::Gradients(x, y) => {
                let scale = math::exp2(signed(1) * (0.05 + 10.0 * severity * severity).min(1.0));
                Lod::Gradients(x.map(|part| part * scale), y.map(|part| part * scale))
            }
        };
        lookup
    }

    /// Adds the error of blending the texels that it has read. Vulkan gives no bound. We allow rounding at their own
    /// size, and up to two steps of their format, but no more than they differ by: a single texel has no error.
    pub fn blended(&self, lookup: &Lookup, mut texel: [u32; 4]) -> [u32; 4] {
        let (format, signed) = (self.image.format.decompressed(), self.errors(lookup));
        let steps = 1.25 + 0.75 * self.habits.variation.severity;
        for (channel, (word, [low, high])) in texel.iter_mut().zip(self.range.get()).enumerate() {
            let (value, size) = (f32::from_bits(*word), high.max(-low));
            let bound = (steps * format.spacing(channel, size)).min(high - low).max(4.0 * f32::EPSILON * size);
            if low < high && bound.is_finite() && lookup.reference.is_none() {
                *word = (value + bound * signed(2 + channel as u32)).max(low.min(value)).min(high.max(value)).to_bits();
            }
        }
        texel
    }

    /// Numbers between -1 and 1, which are the same for the same coordinate.
    fn errors(&self, lookup: &Lookup) -> impl Fn(u32) -> f32 + use<'_> {
        let question = lookup.coordinate.iter().fold(0, |key: u32, part| key.rotate_left(9) ^ part.to_bits());
        move |index| self.habits.signed(Filtering, question.wrapping_add(index))
    }

    /// The error of decoding a channel, in steps of its format.
    fn decoding_error(&self, channel: usize, value: f32) -> f32 {
        let format = self.image.format;
        let compression = match format.is_compressed() {
            true => (1.0 + self.habits.variation.severity) * self.habits.signed(Filtering, value.to_bits()),
            false => 0.0,
        };
        let band = (value.sqrt() * 255.0) as u8 / SRGB_BAND;
        let is_curved = format.is_srgb() && channel < 3;
        compression
            + match self.habits.variation.lean {
                _ if !is_curved => 0.0,
                Some(lean) => SRGB_LEAN * lean.colours,
                None => SRGB_ERROR * self.habits.signed(Filtering, band.into()),
            }
    }
}

impl Texels for TextureUnit<'_> {
    fn texel(&self, index: usize) -> [u32; 4] {
        let (mut texel, mut range, format) = (self.image.texel(index), self.range.get(), self.image.format);
        if format.component() != Scalar::Float(32) {
            return texel;
        }
        let is_inexact = format.is_srgb() || format.is_compressed();
        for (channel, (word, [low, high])) in texel.iter_mut().zip(&mut range).enumerate() {
            let mut value = f32::from_bits(*word);
            if is_inexact && value != 0.0 && value != 1.0 && value.is_finite() {
                value += self.decoding_error(channel, value) * format.decompressed().spacing(channel, value);
            }
            (*word, *low, *high) = (value.to_bits(), low.min(value), high.max(value));
        }
        self.range.set(range);
        texel
    }
}

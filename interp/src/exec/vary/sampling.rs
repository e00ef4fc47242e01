//! Samples an image as a texture unit might, with its short weights and narrow adders.

use spvray_job::Format;
use spvray_module::Scalar;

use crate::bind::texture::{Lod, Lookup};
use crate::code::freedom::Freedom::Filtering;
use crate::code::math;
use crate::exec::Wave;

impl Wave<'_> {
    /// `sample` carries out a lookup.
    #[cold]
    pub(in crate::exec) fn sample_varied(
        &mut self,
        lane: usize,
        format: Format,
        mut lookup: Lookup,
        sample: impl Fn(&Lookup) -> [u32; 4],
    ) -> [u32; 4] {
        let Some(replay) = self.variations.0.as_deref_mut() else { return sample(&lookup) };
        replay.note_chance(lane, Filtering);
        let habits = &replay.habits[lane];
        if !habits.has(Filtering) {
            return sample(&lookup);
        }
        // Vulkan asks for 4 bits in a weight and in a level of detail, and since 1.4 for 8 and 6.
        let severity = habits.variation.severity;
        let bits = 8 - (4.0 * severity * severity).round() as u32;
        let question = lookup.coordinate.iter().fold(0, |key: u32, part| key.rotate_left(9) ^ part.to_bits());
        let signed = |index: u32| habits.signed(Filtering, question.wrapping_add(index));
        lookup.weight_bits = Some(bits);
        lookup.coordinate = lookup.coordinate.map(|part| part * (1.0 + 2.0 * f32::EPSILON * signed(0)));
        lookup.lod = match lookup.lod {
            Lod::Level(level) if level.fract() == 0.0 => Lod::Level(level),
            Lod::Level(level) => Lod::Level(level + signed(1) / (1 << bits.min(6)) as f32),
            // The length of a gradient may be taken as its greatest component, or as √2 times their sum.
            Lod::Gradients(x, y) => {
                let scale = math::exp2(signed(1) * (0.125 + 0.875 * severity));
                Lod::Gradients(x.map(|part| part * scale), y.map(|part| part * scale))
            }
        };
        let mut texel = sample(&lookup);
        if format.component() == Scalar::Float(32) {
            // No bound is given for decoding and blending. We allow up to the image's own precision, twice over.
            let steps = 0.125 + 1.875 * severity;
            for (channel, word) in texel.iter_mut().enumerate().take(format.channels()) {
                let value = f32::from_bits(*word);
                let error = steps * format.spacing(channel, value).max(4.0 * f32::EPSILON * value.abs());
                let varied = value + error * signed(2 + channel as u32);
                let varied = if format.is_unorm() { varied.clamp(0.0, 1.0) } else { varied };
                *word = if error.is_finite() { varied } else { value }.to_bits();
            }
        }
        texel
    }
}

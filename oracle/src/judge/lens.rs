//! Reads elements as numbers, and says how far apart two may be for rounding alone.

use spvray_interp::vary::{Element, ElementType, Reference};
use spvray_job::{Format, Resource};
use spvray_module::{Number, Scalar};

use super::seen::Seen;

/// An element's channels. A 64-bit integer takes two, so that no bit is lost.
pub type Value = [f64; 4];

/// Floats match within this share of their size: 128 to 256 ULP, which is what a few hundred roundings come to.
pub const RELATIVE: f64 = 1.0 / 65536.0;
/// How many steps a channel of up to 8 bits may lie from the unrounded value. Direct3D's bound, which GPUs keep.
const COARSE_STEPS: f64 = 0.6;
/// How many elements a resource's typical size is taken from.
const SAMPLED: usize = 1024;

/// What an invocation gave for an element.
#[derive(Clone, Copy)]
pub struct Sample {
    pub value: Value,
    /// Whether the value is as it was before a coarse format rounded it.
    pub unrounded: bool,
}

/// How one resource is read.
#[derive(Clone, Copy)]
pub struct Lens {
    via: Option<Format>,
    channels: usize,
    /// The median size of the resource's floats.
    typical: f64,
    /// Where the device's coarse values lie on average, in steps from the unrounded: -0.5 if it truncates.
    pub bias: f64,
}

pub fn padded(bytes: &[u8]) -> [u8; 16] {
    let mut padded = [0; 16];
    padded[..bytes.len()].copy_from_slice(bytes);
    padded
}

/// An element's channels, as a shader would read them.
pub fn numbers(ty: ElementType, bytes: &[u8]) -> impl Iterator<Item = Number> + use<> {
    let (all, count) = match ty {
        ElementType::Scalar(scalar) => ([scalar.read(bytes).expect("the bytes hold the element"); 4], 1),
        ElementType::Packed(_) => return numbers(ElementType::Scalar(Scalar::Uint(32)), bytes),
        ElementType::Texel(format) => {
            (format.decode(bytes).map(|word| format.component().decode(word.into())), format.channels())
        }
    };
    all.into_iter().take(count)
}

pub fn holds_floats(ty: ElementType) -> bool {
    match ty {
        ElementType::Scalar(scalar) => matches!(scalar, Scalar::Float(_)),
        ElementType::Texel(format) | ElementType::Packed(format) => matches!(format.component(), Scalar::Float(_)),
    }
}

/// Whether one step of a format is so large that it could hide a fault.
fn is_coarse(format: Format, channel: usize) -> bool {
    format.is_unorm() && format.spacing(channel, 0.5) > 1.0 / 512.0
}

/// The largest number in a channel that is a float of under 32 bits.
fn largest(format: Format, channel: usize) -> Option<f32> {
    Some(format.spacing(channel, 40_000.0)).filter(|&step| step >= 32.0).map(|step| 65_536.0 - step)
}

impl Lens {
    pub fn new(reference: &Reference, resource: Resource, bytes: &[u8], seen: &Seen) -> Self {
        let mut lens = Self { via: seen.via, channels: if seen.lacks_alpha { 3 } else { 4 }, typical: 0.0, bias: 0.0 };
        let stride = (bytes.len() / 16 / SAMPLED) | 1;
        let is_plain_float = |it: &Element| holds_floats(it.ty) && !matches!(it.ty, ElementType::Packed(_));
        let floats = reference.elements(resource).step_by(stride).filter(is_plain_float).take(4 * SAMPLED);
        let values = floats.flat_map(|it| numbers(it.ty, &bytes[it.offset..]).take(3));
        let mut sizes: Vec<_> = values.map(|it| it.to_f64().abs()).filter(|size| size.is_normal()).collect();
        sizes.sort_by(f64::total_cmp);
        lens.typical = sizes.get(sizes.len() / 2).copied().unwrap_or(0.0);
        lens
    }

    /// Whether the bytes that were seen are the device's very own.
    pub fn is_exact(&self) -> bool {
        self.via.is_none() && self.channels == 4
    }

    pub fn typical(&self, ty: ElementType) -> f64 {
        match ty {
            ElementType::Packed(_) => 1.0,
            _ if holds_floats(ty) => self.typical,
            _ => 0.0,
        }
    }

    /// The size below which a value is only noise around zero, beside the resource's others.
    pub fn least_size(&self, ty: ElementType) -> f64 {
        self.typical(ty) / 32.0
    }

    #[inline]
    pub fn value(&self, ty: ElementType, bytes: &[u8; 16]) -> Value {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        match ty {
            ElementType::Scalar(Scalar::Float(32)) => [f32::from_bits(word(0)).into(), 0.0, 0.0, 0.0],
            ElementType::Scalar(Scalar::Int(64) | Scalar::Uint(64)) => [word(0).into(), word(1).into(), 0.0, 0.0],
            ElementType::Scalar(_) => [numbers(ty, bytes).map(Number::to_f64).sum(), 0.0, 0.0, 0.0],
            ElementType::Texel(format) => self.texel(format, format.decode(bytes)),
            ElementType::Packed(format) => format.decode(bytes).map(|word| f32::from_bits(word).into()),
        }
    }

    /// A texel, cut to the range of the normalized formats that it goes through, but not rounded to any.
    fn texel(&self, format: Format, texel: [u32; 4]) -> Value {
        let limited = |mut texel: [u32; 4], format: Format| {
            let mut bytes = [0; 16];
            format.encode(texel, &mut bytes);
            for (channel, (word, stored)) in texel.iter_mut().zip(format.decode(&bytes)).enumerate() {
                let (value, rounded) = (f32::from_bits(*word), f32::from_bits(stored));
                let inside = (value - rounded).abs() < format.spacing(channel, rounded);
                let overflows = largest(format, channel).is_some_and(|most| rounded.abs() >= most);
                *word = if inside || overflows { *word } else { stored };
            }
            texel
        };
        let texel = [format].into_iter().chain(self.via).fold(texel, limited);
        let channels = self.channels.min(format.channels());
        let number = |channel: usize| format.component().decode(texel[channel].into()).to_f64();
        std::array::from_fn(|channel| if channel < channels { number(channel) } else { 0.0 })
    }

    pub fn sample(&self, ty: ElementType, bytes: &[u8; 16], unrounded: Option<[u32; 4]>) -> Sample {
        match (ty, unrounded) {
            (ElementType::Texel(format), Some(texel)) => Sample { value: self.texel(format, texel), unrounded: true },
            (ElementType::Texel(format), None) => {
                Sample { value: self.value(ty, bytes), unrounded: !is_coarse(format, 0) }
            }
            _ => Sample { value: self.value(ty, bytes), unrounded: true },
        }
    }

    /// The least and the greatest value that a device could store for a sample's channel.
    #[inline]
    pub fn bounds(&self, ty: ElementType, sample: &Sample, channel: usize) -> [f64; 2] {
        let value = sample.value[channel];
        if !holds_floats(ty) || !value.is_finite() {
            return [value; 2];
        }
        let (mut centre, mut slack) = (value, RELATIVE * value.abs());
        for format in self.formats(ty) {
            let step = f64::from(format.spacing(channel, value as f32));
            let steps = if is_coarse(format, channel) && sample.unrounded { COARSE_STEPS } else { 1.001 };
            if steps * step > slack {
                (centre, slack) = (value + if steps < 1.0 { self.bias * step } else { 0.0 }, steps * step);
            }
        }
        [centre - slack, centre + slack]
    }

    /// Those that round an element on its way from the shader to us. A shader packs by itself, so replays round that.
    fn formats(&self, ty: ElementType) -> impl Iterator<Item = Format> {
        let own = match ty {
            ElementType::Texel(format) => Some(format),
            ElementType::Scalar(scalar) => (scalar == Scalar::Float(16)).then_some(Format::R16_SFLOAT),
            ElementType::Packed(_) => None,
        };
        own.into_iter().chain(self.via)
    }

    /// Whether a device could have stored `device` for a sample. One NaN is as good as another.
    #[inline]
    pub fn is_close(&self, ty: ElementType, sample: &Sample, device: &Value) -> bool {
        (0..4).all(|channel| {
            let (ours, theirs) = (sample.value[channel], device[channel]);
            ours == theirs || ours.is_nan() && theirs.is_nan() || {
                let [low, high] = self.bounds(ty, sample, channel);
                // What is too large for a format becomes its largest number, or an infinity.
                let mut passed = self.formats(ty).filter_map(|format| largest(format, channel).map(f64::from));
                (low..=high).contains(&theirs)
                    || ours.is_finite()
                        && passed
                            .any(|most| ours.abs() > most && [most, f64::INFINITY].contains(&(theirs * ours.signum())))
            }
        })
    }

    /// Whether stored values match for certain. For coarse or packed ones that differ, only a replay can tell.
    #[inline]
    pub fn agrees(&self, ty: ElementType, reference: &[u8; 16], device: &[u8; 16]) -> bool {
        let (sample, device) = (self.sample(ty, reference, None), self.value(ty, device));
        if sample.unrounded && !matches!(ty, ElementType::Packed(_)) {
            self.is_close(ty, &sample, &device)
        } else {
            sample.value == device
        }
    }

    /// Whether the device's way of rounding to a coarse format matters to elements of a type.
    pub fn rounds_coarsely(&self, ty: ElementType) -> bool {
        matches!(ty, ElementType::Texel(format) if [format].into_iter().chain(self.via).any(|it| is_coarse(it, 0)))
    }
}

//! Where a format keeps its channels, which its name spells out.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uint,
    Sint,
    Uscaled,
    Sscaled,
    Sfloat,
    Ufloat,
    Srgb,
    SharedExponent,
}

/// A run of bits in a texel that is read as one little-endian number.
#[derive(Clone, Copy)]
pub struct Field {
    pub shift: u8,
    pub bits: u8,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub name: &'static str,
    pub numeric: Numeric,
    /// In bytes.
    pub size: u8,
    pub channels: u8,
    /// Red, green, blue and alpha. A missing channel has no bits.
    pub fields: [Field; 4],
}

impl Layout {
    pub const NONE: Self =
        Self { name: "", numeric: Numeric::Unorm, size: 0, channels: 0, fields: [Field { shift: 0, bits: 0 }; 4] };

    /// Reads a name such as `B8G8R8A8_SRGB`. Channels are named from the lowest bits up, except in a `_PACK` format.
    pub const fn of(name: &'static str) -> Self {
        let mut layout = Self { name, ..Self::NONE };
        let (mut rest, mut total) = (name.as_bytes(), 0);
        loop {
            let (letter, bits);
            (letter, bits, rest) = match rest {
                [b'_', ..] => break,
                [letter, tens, ones @ b'0'..=b'9', rest @ ..] => (*letter, 10 * (*tens - b'0') + (*ones - b'0'), rest),
                [letter, ones, rest @ ..] => (*letter, *ones - b'0', rest),
                _ => panic!("a format's name ends with its numeric type"),
            };
            if let Some(channel) = channel(letter) {
                layout.fields[channel] = Field { shift: total, bits };
                layout.channels += 1;
            }
            total += bits;
        }
        layout.size = total / 8;
        layout.numeric = if name.as_bytes()[0] == b'E' { Numeric::SharedExponent } else { numeric(rest) };
        if matches!(rest.last(), Some(b'0'..=b'9')) {
            let mut channel = 0;
            while channel < layout.channels as usize {
                let field = &mut layout.fields[channel];
                field.shift = total - field.shift - field.bits;
                channel += 1;
            }
        }
        layout
    }
}

const fn channel(letter: u8) -> Option<usize> {
    match letter {
        b'R' | b'D' => Some(0),
        b'G' => Some(1),
        b'B' => Some(2),
        b'A' => Some(3),
        _ => None,
    }
}

const fn numeric(suffix: &[u8]) -> Numeric {
    match [suffix[1], suffix[2]] {
        [b'U', b'N'] => Numeric::Unorm,
        [b'S', b'N'] => Numeric::Snorm,
        [b'U', b'I'] => Numeric::Uint,
        [b'S', b'I'] => Numeric::Sint,
        [b'U', b'S'] => Numeric::Uscaled,
        [b'S', b'S'] => Numeric::Sscaled,
        [b'S', b'F'] => Numeric::Sfloat,
        [b'U', b'F'] => Numeric::Ufloat,
        [b'S', b'R'] => Numeric::Srgb,
        _ => panic!("unknown numeric type"),
    }
}

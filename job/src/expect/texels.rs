//! Expectations about pixels.

use spvray_module::Number;

use super::mismatch::Tally;
use super::{Color, Difference, Mismatch, Tolerance};
use crate::Format;

impl Color {
    pub(super) fn check(&self, bytes: &[u8]) -> Result<(), Mismatch> {
        let ([x, y], [width, height]) = (self.origin.map(|it| it as usize), self.size.map(|it| it as usize));
        let (columns, size) = (self.row_length as usize, self.format.texel_size());
        let rows = bytes.len().checked_div(columns * size).unwrap_or(0);
        if x + width > columns || y + height > rows {
            let rectangle = format!("{width} × {height} pixels at {x}, {y}");
            return Err(Mismatch::Shape(format!("{rectangle} do not fit in its {columns} × {rows}")));
        }
        let mut tally = Tally::default();
        for (x, y) in (y..y + height).flat_map(|y| (x..x + width).map(move |x| (x, y))) {
            let texel = &bytes[(y * columns + x) * size..];
            compare(&mut tally, [x, y], self.format, texel, self.channels, &self.tolerance);
        }
        tally.finish("pixel", "the expected colour", 0)
    }
}

/// Whether each channel that the format has, and that something is expected of, is within its tolerance.
pub(super) fn admits(format: Format, texel: &[u8], expected: [Option<f64>; 4], tolerance: &[Tolerance; 4]) -> bool {
    channels(format, texel, expected).all(|(index, got, expected)| tolerance[index].admits(got, expected))
}

fn channels(format: Format, texel: &[u8], expected: [Option<f64>; 4]) -> impl Iterator<Item = (usize, Number, Number)> {
    let got = format.decode(texel).map(|bits| format.component().decode(bits.into()));
    (0..format.channels()).filter_map(move |index| Some((index, got[index], Number::Float(expected[index]?))))
}

pub(super) fn compare(
    tally: &mut Tally,
    [x, y]: [usize; 2],
    format: Format,
    texel: &[u8],
    expected: [Option<f64>; 4],
    tolerance: &[Tolerance; 4],
) {
    tally.record(admits(format, texel, expected, tolerance), || {
        let (got, expected): (Vec<_>, Vec<_>) =
            channels(format, texel, expected).map(|(_, got, expected)| (got.to_string(), expected.to_string())).unzip();
        let [got, expected] = [got, expected].map(|channels| format!("({})", channels.join(", ")));
        Difference { at: format!("pixel {x}, {y}"), got, expected }
    });
}

/// The greatest of the four channels' distances. In one dimension, the earth mover's distance is the area between the
/// two cumulative histograms.
pub(super) fn histogram_distance(bytes: &[u8], other: &[u8]) -> f64 {
    let (texels, others) = (bytes.as_chunks::<4>().0, other.as_chunks::<4>().0);
    let area = |channel: usize| {
        let mut surplus = [0i64; 256];
        for (one, other) in texels.iter().zip(others) {
            surplus[usize::from(one[channel])] += 1;
            surplus[usize::from(other[channel])] -= 1;
        }
        let (_, area) =
            surplus.iter().fold((0, 0), |(carried, area), bin| (carried + bin, area + (carried + bin).abs()));
        area
    };
    (0..4).map(area).max().unwrap_or(0) as f64 / (256.0 * texels.len() as f64)
}

//! Expectations about pixels.

use spvray_module::Number;

use super::failure::Tally;
use super::{Color, Difference, Mismatch, Reference, Tolerance};
use crate::{Format, Image};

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

impl Reference {
    pub(super) fn check(&self, image: &Image, bytes: &[u8]) -> Result<(), Mismatch> {
        let ([width, height, _], [its_width, its_height]) = (image.extent, self.extent);
        let (count, size) = (width as usize * height as usize, image.format.texel_size());
        if [width, height] != self.extent || self.texels.len() != count || bytes.len() / size < count {
            let path = &self.path;
            return Err(Mismatch::Shape(format!("it is {width} × {height}, but {path} is {its_width} × {its_height}")));
        }
        let mut tally = Tally::default();
        for (index, (texel, expected)) in bytes.chunks_exact(size).zip(self.texels.iter()).enumerate() {
            let at = [index % width as usize, index / width as usize];
            compare(&mut tally, at, image.format, texel, expected.map(|it| Some(it.into())), &self.tolerance);
        }
        tally.finish("pixel", &self.path, self.outliers)
    }
}

fn compare(
    tally: &mut Tally,
    [x, y]: [usize; 2],
    format: Format,
    texel: &[u8],
    expected: [Option<f64>; 4],
    tolerance: &[Tolerance; 4],
) {
    let got = format.decode(texel).map(|bits| format.component().decode(bits.into()));
    let channels =
        || (0..format.channels()).filter_map(|it| Some((got[it], Number::Float(expected[it]?), tolerance[it])));
    tally.record(channels().all(|(got, expected, tolerance)| tolerance.admits(got, expected)), || {
        let (got, expected): (Vec<_>, Vec<_>) =
            channels().map(|(got, expected, _)| (got.to_string(), expected.to_string())).unzip();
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

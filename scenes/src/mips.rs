//! Mip levels, made by averaging.

use rayon::prelude::*;
use spvray_job::{Format, Image};
use spvray_module::Scalar;

/// A thread takes at least this many texels at a time.
const LEAST_TEXELS: usize = 1 << 14;

/// Appends the levels that `image` lacks, given the bytes of its first.
///
/// A texel is the mean of those it covers in the level above, weighted by how much of each it covers, and taken in linear
/// light for an sRGB format. Integers cannot be averaged, so there it is the first of them.
pub fn generate(image: &mut Image) {
    let (format, size) = (image.format, image.format.texel_size());
    image.bytes.reserve_exact(image.level_offset(image.mip_levels) - image.bytes.len());
    for level in 1..image.mip_levels {
        let (from, to) = (image.level_extent(level - 1), image.level_extent(level));
        let (start, end) = (image.level_offset(level - 1), image.level_offset(level));
        image.bytes.resize(image.level_offset(level + 1), 0);
        let (above, below) = image.bytes[start..].split_at_mut(end - start);
        let [along_x, along_y, along_z] = [0, 1, 2].map(|axis| footprints(from[axis], to[axis]));
        let ([width, height, depth], above) = (from.map(|side| side as usize), &*above);
        let make_row = |(index, row): (usize, &mut [u8])| {
            let (ys, slice) = (&along_y[index % along_y.len()], index / along_y.len());
            let (zs, layer) = (&along_z[slice % along_z.len()], slice / along_z.len());
            let source =
                |y: usize, z: usize| &above[((layer * depth + z) * height + y) * width * size..][..width * size];
            if let ([(first, _), (second, _)], [(z, _)]) = (&ys[..], &zs[..])
                && from[..2] == [2 * to[0], 2 * to[1]]
                && matches!(format.component(), Scalar::Float(_))
            {
                return halve(format, [source(*first, *z), source(*second, *z)], row);
            }
            let texel = |x: usize, y, z| format.decode(&source(y, z)[x * size..]);
            for (xs, target) in along_x.iter().zip(row.chunks_mut(size)) {
                let value = match format.component() {
                    Scalar::Float(_) => mean([xs, ys, zs], texel),
                    _ => texel(xs[0].0, ys[0].0, zs[0].0),
                };
                format.encode(value, target);
            }
        };
        let rows = below.par_chunks_mut(along_x.len() * size).enumerate();
        rows.with_min_len(LEAST_TEXELS.div_ceil(along_x.len())).for_each(make_row);
    }
}

/// The usual case of [`mean`]: two rows, in squares of four.
fn halve(format: Format, rows: [&[u8]; 2], target: &mut [u8]) {
    #[inline(always)]
    fn each_square(format: Format, [upper, lower]: [&[u8]; 2], target: &mut [u8]) {
        let size = format.texel_size();
        let squares = upper.chunks_exact(2 * size).zip(lower.chunks_exact(2 * size));
        for ((upper, lower), target) in squares.zip(target.chunks_exact_mut(size)) {
            let mut sum = [0.0; 4];
            for texel in [upper, &upper[size..], lower, &lower[size..]] {
                add(&mut sum, 0.25, format.decode(texel));
            }
            format.encode(sum.map(f32::to_bits), target);
        }
    }
    // With a constant format, the conversions fold down to a few instructions.
    match format {
        Format::R8G8B8A8_UNORM => each_square(Format::R8G8B8A8_UNORM, rows, target),
        Format::R8G8B8A8_SRGB => each_square(Format::R8G8B8A8_SRGB, rows, target),
        _ => each_square(format, rows, target),
    }
}

/// Texels along one axis, with weights that add up to one.
type Footprint = Vec<(usize, f32)>;

fn footprints(from: u32, to: u32) -> Vec<Footprint> {
    // In units of which the axis has `from * to`, a source texel is `to` long and a target texel `from`.
    let (from, to) = (from as usize, to as usize);
    let footprint = |target: usize| {
        let (start, end) = (target * from, (target + 1) * from);
        let weight = |source: usize| (end.min((source + 1) * to) - start.max(source * to)) as f32 / from as f32;
        (start / to..end.div_ceil(to)).map(|source| (source, weight(source))).collect()
    };
    (0..to).map(footprint).collect()
}

fn mean([xs, ys, zs]: [&Footprint; 3], source: impl Fn(usize, usize, usize) -> [u32; 4]) -> [u32; 4] {
    let mut sum = [0.0; 4];
    for &(z, depth) in zs {
        for &(y, height) in ys {
            for &(x, width) in xs {
                add(&mut sum, width * height * depth, source(x, y, z));
            }
        }
    }
    sum.map(f32::to_bits)
}

#[inline(always)]
fn add(sum: &mut [f32; 4], weight: f32, texel: [u32; 4]) {
    *sum = std::array::from_fn(|channel| sum[channel] + weight * f32::from_bits(texel[channel]));
}

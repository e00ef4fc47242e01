//! Mip levels, made by averaging.

use spvray_job::Image;
use spvray_module::Scalar;

/// Appends the levels that `image` lacks, given the bytes of its first.
///
/// A texel is the mean of those it covers in the level above, weighted by how much of each it covers, and taken in linear
/// light for an sRGB format. Integers cannot be averaged, so there it is the first of them.
pub fn generate(image: &mut Image) {
    let (format, size) = (image.format, image.format.texel_size());
    for level in 1..image.mip_levels {
        let (from, to) = (image.level_extent(level - 1), image.level_extent(level));
        let (start, end) = (image.level_offset(level - 1), image.level_offset(level));
        image.bytes.resize(image.level_offset(level + 1), 0);
        let (above, below) = image.bytes[start..].split_at_mut(end - start);
        let [along_x, along_y, along_z] = [0, 1, 2].map(|axis| footprints(from[axis], to[axis]));
        let [width, height, _] = from.map(|side| side as usize);
        let mut texels = below.chunks_mut(size);
        for layer in above.chunks(above.len() / image.layers as usize) {
            let source = |x, y, z| format.decode(&layer[((z * height + y) * width + x) * size..]);
            let rows = along_z.iter().flat_map(|zs| along_y.iter().map(move |ys| (ys, zs)));
            for ((xs, ys, zs), texel) in
                rows.flat_map(|(ys, zs)| along_x.iter().map(move |xs| (xs, ys, zs))).zip(&mut texels)
            {
                let value = match format.component() {
                    Scalar::Float(_) => mean([xs, ys, zs], source),
                    _ => source(xs[0].0, ys[0].0, zs[0].0),
                };
                format.encode(value, texel);
            }
        }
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
                for (sum, bits) in sum.iter_mut().zip(source(x, y, z)) {
                    *sum += width * height * depth * f32::from_bits(bits);
                }
            }
        }
    }
    sum.map(f32::to_bits)
}

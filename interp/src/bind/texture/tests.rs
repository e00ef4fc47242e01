//! Each texel holds its own number, and expected values are calculated from the specification's formulas.

use spirv::Dim::{self, Dim1D, Dim2D, Dim3D, DimCube};
use spvray_job::{AddressMode, BorderColor, CompareOp, Dimension, Filter, Format, Image, Sampler};

use super::*;

/// Has this many texels. Each holds its number in red, and the square of that in green.
struct Numbered(usize);

impl Texels for Numbered {
    fn texel(&self, index: usize) -> [u32; 4] {
        assert!(index < self.0, "texel {index} is outside the image");
        [index as f32, (index * index) as f32, 0.0, 1.0].map(f32::to_bits)
    }
}

struct Texture {
    image: Image,
    view: View,
    texels: Numbered,
    sampler: Sampler,
}

impl Texture {
    fn new(dim: Dim, extent: [u32; 3], layers: u32, mip_levels: u32) -> Self {
        Self::of(Format::R32G32_SFLOAT, dim, extent, layers, mip_levels)
    }

    fn of(format: Format, dim: Dim, extent: [u32; 3], layers: u32, mip_levels: u32) -> Self {
        let (name, bytes) = Default::default();
        let image = Image { name, format, dimension: Dimension::Two, extent, layers, mip_levels, bytes };
        let view = view_of(&image, 0, dim, layers != if dim == DimCube { 6 } else { 1 });
        let texels = Numbered(image.level_offset(mip_levels) / format.texel_size());
        Self { image, view, texels, sampler: Sampler::default() }
    }

    fn nearest(mut self) -> Self {
        (self.sampler.mag_filter, self.sampler.min_filter) = (Filter::Nearest, Filter::Nearest);
        self
    }

    fn sample(&self, lookup: Lookup) -> [f32; 4] {
        self.view.sample(&self.texels, &self.sampler, &lookup).map(f32::from_bits)
    }

    fn red(&self, lookup: Lookup) -> f32 {
        self.sample(lookup)[0]
    }

    fn gather(&self, lookup: Lookup, component: u32, offsets: Option<[[i32; 2]; 4]>) -> [f32; 4] {
        self.view.gather(&self.texels, &self.sampler, &lookup, component, offsets).map(f32::from_bits)
    }
}

fn at(given: &[f32]) -> Lookup {
    let mut coordinate = [0.0; 4];
    coordinate[..given.len()].copy_from_slice(given);
    Lookup { coordinate, ..Lookup::default() }
}

#[test]
fn sizes_and_indices() {
    let array = Texture::new(Dim2D, [4, 2, 1], 3, 3);
    let from_second = view_of(&array.image, 1, Dim2D, true);
    assert_eq!([0, 1, 2].map(|level| from_second.size(level)), [[2, 1, 3, 0], [1, 1, 3, 0], [0; 4]]);
    assert_eq!((from_second.levels(), from_second.index([1, 0, 2, 9], 0)), (2, Some(24 + 2 * 2 + 1)));
    for (coordinate, level) in [([4, 0, 0, 0], 0), ([0, -1, 0, 0], 0), ([0, 0, 3, 0], 0), ([0; 4], 3), ([0; 4], -1)] {
        assert_eq!(array.view.index(coordinate, level), None);
    }
    let cubes = Texture::new(DimCube, [2, 2, 1], 12, 1);
    assert_eq!((cubes.view.size(0), cubes.view.index([1, 0, 7, 0], 0)), ([2, 2, 2, 0], Some(29)));
    assert_eq!(view_of(&cubes.image, 0, DimCube, false).index([0, 0, 6, 0], 0), None);
    assert_eq!(Texture::new(Dim3D, [2, 3, 4], 1, 1).view.index([1, 2, 3, 0], 0), Some(23));
    assert_eq!(Texture::new(Dim1D, [5, 1, 1], 2, 1).view.index([3, 1, 9, 9], 0), Some(8));
    let buffer = View::of_buffer(Format::R8_UINT, 3);
    assert_eq!((buffer.size(0), buffer.index([2; 4], 0), buffer.index([3; 4], 0)), ([3, 0, 0, 0], Some(2), None));
}

#[test]
fn address_modes() {
    let mut texture = Texture::new(Dim1D, [3, 1, 1], 1, 1).nearest();
    texture.sampler.unnormalized_coordinates = true;
    texture.sampler.border_color = BorderColor::OpaqueWhite;
    for (mode, expected) in [
        (AddressMode::Repeat, [2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0]),
        (AddressMode::MirroredRepeat, [2, 2, 1, 0, 0, 1, 2, 2, 1, 0, 0]),
        (AddressMode::ClampToEdge, [0, 0, 0, 0, 0, 1, 2, 2, 2, 2, 2]),
        (AddressMode::MirrorClampToEdge, [2, 2, 1, 0, 0, 1, 2, 2, 2, 2, 2]),
        (AddressMode::ClampToBorder, [1, 1, 1, 1, 0, 1, 2, 1, 1, 1, 1]),
    ] {
        texture.sampler.address_modes = [mode; 3];
        let read: Vec<_> = (-4..7).map(|i| texture.red(at(&[i as f32 + 0.5, 99.0])) as i32).collect();
        assert_eq!(read, expected, "{mode:?}");
    }
    // The format has no blue for the border to replace.
    assert_eq!(texture.sample(at(&[-1.0])), [1.0, 1.0, 0.0, 1.0]);
}

#[test]
fn linear_filtering() {
    let texture = Texture::new(Dim2D, [4, 4, 1], 1, 1);
    // Between texels 5, 6, 9 and 10, with α = 1/4 and β = 1/2.
    let between = at(&[1.75 / 4.0, 0.5]);
    assert_eq!(texture.sample(between), [7.25, 0.375 * (25.0 + 81.0) + 0.125 * (36.0 + 100.0), 0.0, 1.0]);
    assert_eq!(texture.red(Lookup { offset: [1, -1, 0], ..between }), 4.25);
    assert_eq!(texture.red(at(&[0.0, 0.0])), (0.0 + 3.0 + 12.0 + 15.0) / 4.0);
    assert_eq!(texture.red(Lookup { weight_bits: Some(2), ..at(&[1.8 / 4.0, 0.125]) }), 1.25);
    assert_eq!(Texture::new(Dim3D, [2, 2, 2], 1, 1).red(at(&[0.5, 0.375, 0.625])), 0.5 + 2.0 * 0.25 + 4.0 * 0.75);
}

#[test]
fn layers_round_to_even_and_clamp() {
    let texture = Texture::new(Dim2D, [1, 1, 1], 4, 1);
    assert_eq!([-3.0, 0.5, 1.5, 2.5, 9.0].map(|layer| texture.red(at(&[0.5, 0.5, layer]))), [0.0, 0.0, 2.0, 2.0, 3.0]);
}

#[test]
fn levels_of_detail() {
    // The levels start at texels 0, 32, 40 and 42.
    let mut texture = Texture::new(Dim2D, [8, 4, 1], 1, 4).nearest();
    let level = |level| Lookup { lod: Lod::Level(level), ..at(&[]) };
    assert_eq!([-1.0, 0.25, 1.5, 7.0].map(|lod| texture.red(level(lod))), [0.0, 8.0, 36.0, 42.0]);
    assert_eq!(texture.red(Lookup { min_lod: Some(2.0), ..level(1.0) }), 40.0);
    assert_eq!(texture.red(Lookup { weight_bits: Some(1), ..level(1.3) }), 36.0);
    assert_eq!(texture.red(Lookup { lod: Lod::Gradients([0.25, 0.0, 9.0], [0.0, 1.0, 9.0]), ..at(&[]) }), 40.0);
    // One texel along each axis is √2 texels long: level 1/2.
    assert!((texture.red(Lookup { lod: Lod::Gradients([0.125, 0.25, 0.0], [0.0; 3]), ..at(&[]) }) - 16.0).abs() < 1e-5);
    texture.sampler = Sampler { mipmap_mode: Filter::Nearest, mip_lod_bias: 1.0, max_lod: 2.0, ..texture.sampler };
    assert_eq!([-0.5, -0.49, 5.0].map(|lod| texture.red(level(lod))), [0.0, 32.0, 40.0]);
    // Only above level 0 does the minifying filter apply.
    texture.sampler = Sampler { min_filter: Filter::Linear, mip_lod_bias: 0.0, ..texture.sampler };
    assert_eq!([0.0, 0.1].map(|lod| texture.red(level(lod))), [0.0, (7.0 + 24.0 + 31.0) / 4.0]);
}

#[test]
fn cube_faces() {
    let texture = Texture::new(DimCube, [2, 2, 1], 12, 1).nearest();
    // Each points at s = 3/4 and t = 1/4 of a face, which is its texel 1.
    let directions = [[2, 1, -1], [-2, 1, 1], [1, 2, -1], [1, -2, 1], [1, 1, 2], [-1, 1, -2]];
    let read = directions.map(|[x, y, z]| texture.red(at(&[x as f32, y as f32, z as f32, 1.0])));
    assert_eq!(read, [25.0, 29.0, 33.0, 37.0, 41.0, 45.0]);
    assert_eq!(texture.red(at(&[1.0, 1.0, 1.0])), 17.0);
}

#[test]
fn cubes_are_seamless() {
    let texture = Texture::new(DimCube, [2, 2, 1], 6, 1);
    // Texel 1 of +Z meets texel 0 of +X along an edge, and at a corner also texel 3 of +Y.
    assert_eq!(texture.red(at(&[1.0, 0.5, 1.0])), 17.0 / 2.0);
    assert!((texture.red(at(&[1.0, 1.0, 1.0])) - (17.0 + 11.0) / 3.0).abs() < 1e-5);
    for edge in 0..12 {
        for along in [-1.0, -0.9, -0.3, 0.6, 1.0] {
            let sign = |bit: usize| if edge & bit == 0 { 1.0 } else { -1.0 };
            let [one_side, other] = [[1.0, 1.000001], [1.000001, 1.0]].map(|[a, b]| {
                let mut direction = [a * sign(1), b * sign(2), along];
                direction.rotate_left(edge / 4);
                texture.sample(at(&direction))[1]
            });
            assert!((one_side - other).abs() < 0.01, "edge {edge} at {along}: {one_side} and {other}");
        }
    }
}

#[test]
fn cube_gradients_are_projected() {
    let texture = Texture::new(DimCube, [8, 8, 1], 6, 4).nearest();
    let red = |lod| texture.red(Lookup { lod, ..at(&[1.0, 0.0, 2.0]) });
    // ds = (2 * 3 - 1 * 2) / 2² / 2, which is four texels. Moving along the direction changes nothing.
    assert_eq!(red(Lod::Gradients([3.0, 0.0, 2.0], [0.0; 3])), 384.0 + 96.0 + 4.0 * 4.0 + 3.0);
    assert_eq!(red(Lod::Gradients([8.0, 0.0, 16.0], [0.0; 3])), 4.0 * 64.0 + 4.0 * 8.0 + 6.0);
}

#[test]
fn gathers() {
    let texture = Texture::new(Dim2D, [4, 4, 1], 1, 2).nearest();
    let centre = Lookup { lod: Lod::Level(1.0), ..at(&[0.5, 0.5]) };
    assert_eq!(texture.gather(centre, 0, None), [9.0, 10.0, 6.0, 5.0]);
    assert_eq!(texture.gather(Lookup { offset: [2, 0, 0], ..centre }, 1, None), [121.0, 64.0, 16.0, 49.0]);
    assert_eq!(texture.gather(centre, 0, Some([[0, 0], [-2, 0], [0, 2], [1, -1]])), [5.0, 7.0, 13.0, 2.0]);
}

#[test]
fn depths_are_compared_before_they_are_filtered() {
    let compared = |format, op, reference| {
        let mut texture = Texture::of(format, Dim2D, [2, 2, 1], 1, 1);
        texture.sampler.compare = Some(op);
        let lookup = Lookup { reference: Some(reference), ..at(&[0.5, 0.5]) };
        (texture.red(lookup), texture.gather(lookup, 0, None))
    };
    assert_eq!(compared(Format::D32_SFLOAT, CompareOp::Less, 2.0), (0.25, [0.0, 1.0, 0.0, 0.0]));
    assert_eq!(compared(Format::D32_SFLOAT, CompareOp::GreaterOrEqual, 2.0), (0.75, [1.0, 0.0, 1.0, 1.0]));
    // A fixed-point format clamps the reference.
    assert_eq!(compared(Format::D16_UNORM, CompareOp::Equal, 2.0), (0.25, [0.0, 0.0, 1.0, 0.0]));
}

#[test]
fn integers_are_not_blended() {
    let mut texture = Texture::of(Format::R32G32B32A32_UINT, Dim1D, [4, 1, 1], 1, 1);
    texture.sampler.address_modes = [AddressMode::ClampToBorder; 3];
    texture.sampler.border_color = BorderColor::OpaqueBlack;
    assert_eq!(texture.red(at(&[0.5])), 2.0);
    assert_eq!(texture.sample(at(&[2.0])).map(f32::to_bits), [0, 0, 0, 1]);
}

#[test]
fn wild_lookups_give_a_blend_of_the_image() {
    let wild = [f32::NAN, f32::INFINITY, f32::MIN, 1e19, -1e-40, 0.0];
    let shapes = [(Dim1D, [3, 1, 1], 2), (Dim3D, [3, 2, 5], 1), (DimCube, [3, 3, 1], 12), (DimCube, [4, 1, 1], 1)];
    for (dim, extent, layers) in shapes {
        let mut texture = Texture::new(dim, extent, layers, 2);
        for mode in [AddressMode::Repeat, AddressMode::MirroredRepeat, AddressMode::MirrorClampToEdge] {
            texture.sampler.address_modes = [mode; 3];
            for [a, b] in wild.into_iter().flat_map(|a| wild.map(|b| [a, b])) {
                for lod in [Lod::Level(b), Lod::Gradients([a; 3], [b; 3])] {
                    let (offset, weight_bits) = ([i32::MAX, i32::MIN, 0], Some(b as u32));
                    let lookup = Lookup { lod, offset, min_lod: Some(a), weight_bits, ..at(&[a, b, a, b]) };
                    let gathered = texture.gather(lookup, 0, Some([[i32::MAX, i32::MIN]; 4]));
                    for red in gathered.into_iter().chain([texture.red(lookup)]) {
                        assert!((0.0..texture.texels.0 as f32).contains(&red), "{lookup:?} gave {red}");
                    }
                }
            }
        }
    }
}

#[test]
fn a_batch_gives_the_bits_of_single_lookups() {
    let (repeat, clamp) = (AddressMode::Repeat, AddressMode::ClampToEdge);
    let places = [-4000.3, -1.0, -1e-9, 0.0, 0.0625, 0.3, 0.5, 0.999_999_9, 1.0, 77.7, 5000.0, f32::NAN];
    let mut batch = Batch::default();
    for (extent, levels) in [([8, 8, 1], 4), ([13, 5, 1], 3), ([1, 7, 1], 1)] {
        let mut texture = Texture::new(Dim2D, extent, 1, levels);
        for (modes, lod) in [[repeat, clamp], [clamp, repeat]].into_iter().flat_map(|it| places.map(|lod| (it, lod))) {
            texture.sampler.address_modes[..2].copy_from_slice(&modes);
            assert!(Batch::suits(&texture.view, &texture.sampler));
            for v in places {
                let lookups = places.map(|u| Lookup { lod: Lod::Level(lod), ..at(&[u, v]) });
                let mut taken = Vec::from_iter(lookups.iter().enumerate());
                taken.retain(|(lane, lookup)| batch.add(*lane, &texture.view, &texture.sampler, lookup));
                assert_eq!(taken.len(), if v < 5000.0 { places.len() - 2 } else { 0 });
                batch.run(&texture.texels, &texture.sampler);
                for (lane, lookup) in taken {
                    assert_eq!(batch.texel(lane), texture.sample(*lookup).map(f32::to_bits), "{lookup:?}");
                }
            }
        }
    }
}

fn view_of(image: &Image, base_level: u32, dim: spirv::Dim, arrayed: bool) -> View {
    let handle = spvray_job::Store::default().add(image.clone());
    View::new(image, &spvray_job::ImageView::of(handle, image, base_level), dim, arrayed)
}

//! Where an image's texels are, as a shader's image type sees them.

use spirv::Dim;
use spvray_job::{Format, Image, ImageView, Swizzle};
use spvray_module::Scalar;

/// A block of a compressed image has this many texels each way.
const BLOCK_SIDE: usize = 4;
pub const BLOCK_TEXELS: usize = BLOCK_SIDE * BLOCK_SIDE;

#[derive(Clone, Debug)]
pub struct View {
    pub(super) format: Format,
    pub(super) dim: Dim,
    pub(super) arrayed: bool,
    /// A cube has six for each element of its array.
    pub(super) layers: u32,
    /// From the base level on.
    pub(super) levels: Vec<Level>,
    pub(super) swizzle: [Swizzle; 4],
    pub(super) holds_floats: bool,
    is_compressed: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub extent: [u32; 3],
    /// The number of its first texel, or block, in the first layer of the view.
    pub start: usize,
}

impl View {
    pub fn new(image: &Image, view: &ImageView, dim: Dim, arrayed: bool) -> Self {
        let level = |level| {
            let extent = image.level_extent(level);
            let per_layer: usize = image.format.blocks(extent).into_iter().map(|side| side as usize).product();
            let start = image.level_offset(level) / image.format.texel_size() + view.base_layer as usize * per_layer;
            Level { extent, start }
        };
        Self {
            format: view.format,
            dim,
            arrayed,
            layers: if arrayed { view.layers } else { view.layers.min(if dim == Dim::DimCube { 6 } else { 1 }) },
            levels: (view.base_level..view.base_level + view.levels).map(level).collect(),
            swizzle: view.swizzle,
            holds_floats: view.format.component() == Scalar::Float(32),
            is_compressed: view.format.is_compressed(),
        }
    }

    pub fn of_buffer(format: Format, texel_count: usize) -> Self {
        let levels = vec![Level { extent: [texel_count.try_into().unwrap_or(u32::MAX), 1, 1], start: 0 }];
        let (swizzle, is_compressed) = (Swizzle::IDENTITY, false);
        let holds_floats = format.component() == Scalar::Float(32);
        Self { format, dim: Dim::DimBuffer, arrayed: false, layers: 1, levels, swizzle, holds_floats, is_compressed }
    }

    pub fn is_for(&self, dim: Dim, arrayed: bool) -> bool {
        (self.dim, self.arrayed) == (dim, arrayed)
    }

    /// Whether its texels are numbered block by block, [`BLOCK_TEXELS`] to each.
    #[inline]
    pub fn is_compressed(&self) -> bool {
        self.is_compressed
    }

    /// The last step of a fetch or a sample.
    #[inline]
    pub fn swizzled(&self, texel: [u32; 4]) -> [u32; 4] {
        if self.swizzle == Swizzle::IDENTITY { texel } else { self.swizzle.map(|it| self.component(it, texel)) }
    }

    pub(super) fn component(&self, swizzle: Swizzle, texel: [u32; 4]) -> u32 {
        match swizzle.channel() {
            Some(channel) => texel[channel],
            None if swizzle == Swizzle::Zero => 0,
            None if self.holds_floats => 1f32.to_bits(),
            None => 1,
        }
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub fn levels(&self) -> u32 {
        self.levels.len() as u32
    }

    /// What `OpImageQuerySizeLod` gives: each side, and then the length of an array. A missing level gives zeros.
    pub fn size(&self, level: i32) -> [u32; 4] {
        let mut size = [0; 4];
        if let Some(level) = self.level(level) {
            size[..self.axes()].copy_from_slice(&level.extent[..self.axes()]);
            size[self.axes()] = if self.arrayed { self.elements() } else { 0 };
        }
        size
    }

    /// The texel that a fetch, read or write addresses. A cube's third coordinate is `6 * element + face`.
    #[inline]
    pub fn index(&self, coordinate: [i32; 4], level: i32) -> Option<usize> {
        let axes = self.axes();
        let position = std::array::from_fn(|axis| if axis < axes { coordinate[axis].into() } else { 0 });
        let layer = if self.arrayed || self.dim == Dim::DimCube { coordinate[axes].try_into().ok()? } else { 0 };
        self.locate(self.level(level)?, position, layer)
    }

    #[inline(always)]
    pub(super) fn locate(&self, level: &Level, position: [i64; 3], layer: u32) -> Option<usize> {
        let mut index = (layer < self.layers).then_some(layer as usize)?;
        for axis in [2, 1, 0] {
            let (at, side) = (position[axis], level.extent[axis]);
            index = index * side as usize + (0..side.into()).contains(&at).then_some(at as usize)?;
        }
        Some(if self.is_compressed { level.in_blocks(position, layer) } else { level.start + index })
    }

    #[inline]
    fn level(&self, level: i32) -> Option<&Level> {
        self.levels.get(usize::try_from(level).ok()?)
    }

    /// The number of coordinates within one layer.
    #[inline]
    pub(super) fn axes(&self) -> usize {
        match self.dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D => 3,
            _ => 2,
        }
    }

    /// The length of the array.
    #[inline]
    pub(super) fn elements(&self) -> u32 {
        if self.dim == Dim::DimCube { self.layers / 6 } else { self.layers }
    }
}

impl Level {
    /// The number of a texel that lies within a level of a compressed image.
    fn in_blocks(&self, position: [i64; 3], layer: u32) -> usize {
        let ([x, y, z], [width, height, depth]) = (position.map(|at| at as usize), self.extent.map(|it| it as usize));
        let row = (layer as usize * depth + z) * height.div_ceil(BLOCK_SIDE) + y / BLOCK_SIDE;
        let block = self.start + row * width.div_ceil(BLOCK_SIDE) + x / BLOCK_SIDE;
        block * BLOCK_TEXELS + y % BLOCK_SIDE * BLOCK_SIDE + x % BLOCK_SIDE
    }
}

//! Where an image's texels are, as a shader's image type sees them.

use spirv::Dim;
use spvray_job::{Format, Image};

#[derive(Clone, Debug)]
pub struct View {
    pub(super) format: Format,
    pub(super) dim: Dim,
    pub(super) arrayed: bool,
    /// A cube has six for each element of its array.
    pub(super) layers: u32,
    /// From the base level on.
    pub(super) levels: Vec<Level>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub extent: [u32; 3],
    /// The number of its first texel.
    start: usize,
}

impl View {
    pub fn new(image: &Image, base_level: u32, dim: Dim, arrayed: bool) -> Self {
        let level = |level| Level {
            extent: image.level_extent(level),
            start: image.level_offset(level) / image.format.texel_size(),
        };
        let layers = if arrayed { image.layers } else { image.layers.min(if dim == Dim::DimCube { 6 } else { 1 }) };
        Self { format: image.format, dim, arrayed, layers, levels: (base_level..image.mip_levels).map(level).collect() }
    }

    pub fn of_buffer(format: Format, texel_count: usize) -> Self {
        let level = Level { extent: [texel_count.try_into().unwrap_or(u32::MAX), 1, 1], start: 0 };
        Self { format, dim: Dim::DimBuffer, arrayed: false, layers: 1, levels: vec![level] }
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

    #[inline]
    pub(super) fn locate(&self, level: &Level, position: [i64; 3], layer: u32) -> Option<usize> {
        let mut index = (layer < self.layers).then_some(layer as usize)?;
        for (at, side) in position.into_iter().zip(level.extent).rev() {
            index = index * side as usize + (0..side.into()).contains(&at).then_some(at as usize)?;
        }
        Some(level.start + index)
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

//! The parts of a resource that are judged each for itself: a whole buffer, or one layer of one level of an image.

use std::ops::Range;

use spvray_job::{Job, Resource};

#[derive(Clone, Debug)]
pub struct Part {
    pub bytes: Range<usize>,
    pub layer: u32,
    pub level: u32,
    /// The texels in a row, if it has several rows.
    pub width: Option<usize>,
    /// How many of its elements the reference's shaders wrote.
    pub written: usize,
}

impl Part {
    /// In order, and with nothing written yet.
    pub(super) fn all_of(job: &Job, resource: Resource) -> Vec<Self> {
        let whole = Self { bytes: 0..job.initial_bytes(resource).len(), layer: 0, level: 0, width: None, written: 0 };
        let Resource::Image(image) = resource else { return vec![whole] };
        let image = &job.images[image];
        let part = |(level, layer): (u32, u32)| {
            let size = (image.level_offset(level + 1) - image.level_offset(level)) / image.layers as usize;
            let (start, [width, height, _]) =
                (image.level_offset(level) + layer as usize * size, image.level_extent(level));
            Self { bytes: start..start + size, layer, level, width: (height > 1).then_some(width as usize), written: 0 }
        };
        (0..image.mip_levels).flat_map(|level| (0..image.layers).map(move |layer| (level, layer))).map(part).collect()
    }

    /// The index of the one among `parts` that has a byte.
    pub(super) fn index(parts: &[Self], offset: usize) -> usize {
        parts.partition_point(|part| part.bytes.end <= offset)
    }

    /// How many of its elements may be unstable.
    pub fn unstable_allowed(&self, share: f64) -> usize {
        (share * self.written as f64) as usize
    }
}

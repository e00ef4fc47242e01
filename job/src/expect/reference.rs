//! Comparing an image with a picture file.

use std::path::PathBuf;
use std::sync::Arc;

use super::mismatch::Tally;
use super::{Mismatch, Tolerance, texels};
use crate::{Format, Handle, Image, Job};

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// The file that the picture came from.
    pub path: PathBuf,
    /// Zero if the file does not exist yet. Layers stand each below the one before, and all but the first may be left out.
    pub extent: [u32; 2],
    /// Row after row, as a shader would read them. Only the channels that the image has are compared.
    pub texels: Arc<Vec<[f32; 4]>>,
    pub tolerance: [Tolerance; 4],
    /// How many pixels may lie outside the tolerance.
    pub outliers: usize,
}

/// What an image held at the step where it did not match its reference.
#[derive(Clone, Debug, PartialEq)]
pub struct Rendered {
    pub image: Handle<Image>,
    /// Its first mip level.
    pub bytes: Vec<u8>,
    pub reference: Reference,
}

impl Rendered {
    pub(super) fn new(job: &Job, image: Handle<Image>, mut bytes: Vec<u8>, reference: &Reference) -> Self {
        bytes.truncate(job.images[image].level_offset(1));
        bytes.shrink_to_fit();
        Self { image, bytes, reference: reference.clone() }
    }
}

impl Reference {
    pub fn exists(&self) -> bool {
        !self.texels.is_empty()
    }

    /// Whether it shows only the first of an image's several layers.
    pub fn lacks_layers(&self, image: &Image) -> bool {
        image.layers > 1 && self.extent[1] == image.extent[1]
    }

    /// Whether `texel` is near enough to the pixel with this index.
    pub fn admits(&self, index: usize, format: Format, texel: &[u8]) -> bool {
        texels::admits(format, texel, self.channels(index), &self.tolerance)
    }

    fn channels(&self, index: usize) -> [Option<f64>; 4] {
        self.texels[index].map(|channel| Some(channel.into()))
    }

    pub(super) fn check(&self, image: &Image, bytes: &[u8]) -> Result<(), Mismatch> {
        let ([width, height, _], [its_width, its_height], path) = (image.extent, self.extent, self.path.display());
        let height = if self.lacks_layers(image) { height } else { height * image.layers };
        let (count, size) = (width as usize * height as usize, image.format.texel_size());
        if !self.exists() {
            return Err(Mismatch::Shape(format!("{path} does not exist; `spvray test --bless` writes it")));
        }
        if [width, height] != self.extent || self.texels.len() != count || bytes.len() / size < count {
            return Err(Mismatch::Shape(format!("it is {width} × {height}, but {path} is {its_width} × {its_height}")));
        }
        let mut tally = Tally::default();
        for (index, texel) in bytes.chunks_exact(size).take(count).enumerate() {
            let at = [index % width as usize, index / width as usize];
            texels::compare(&mut tally, at, image.format, texel, self.channels(index), &self.tolerance);
        }
        tally.finish("pixel", &path.to_string(), self.outliers)
    }
}

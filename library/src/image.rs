//! An image after a run.

use std::fmt;
use std::path::Path;

use spvray_report::files::write_files;
use spvray_scenes::pictures;

use crate::error::{Error, Result};

/// The first mip level of an image.
///
/// Texels are red, green, blue and alpha as a shader would read them: sRGB is decoded, and a missing channel is 0, or
/// 1 for alpha. Integers are rounded beyond 2<sup>24</sup>; [`Outputs::bytes`](crate::Outputs::bytes) has them whole.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub(crate) description: &'a spvray_job::Image,
    pub(crate) bytes: &'a [u8],
}

impl<'a> Image<'a> {
    /// The width in texels.
    pub fn width(self) -> u32 {
        self.description.extent[0]
    }

    /// The height in texels.
    pub fn height(self) -> u32 {
        self.description.extent[1]
    }

    /// One texel of the first layer or slice.
    ///
    /// # Panics
    /// If it is outside the image.
    #[track_caller]
    pub fn texel(self, x: u32, y: u32) -> [f32; 4] {
        assert!(x < self.width() && y < self.height(), "the texel {x},{y} is outside {self:?}");
        self.decode([x, y, 0])
    }

    /// Every texel: row after row, and then layer after layer or slice after slice.
    pub fn texels(self) -> impl ExactSizeIterator<Item = [f32; 4]> + 'a {
        let [width, height, depth] = self.description.extent.map(|side| side as usize);
        let position = move |index: usize| [index % width, index / width % height, index / width / height];
        let count = width * height * depth * self.description.layers as usize;
        (0..count).map(move |index| self.decode(position(index).map(|at| at as u32)))
    }

    /// The bytes of a PNG file of the first layer.
    pub fn png(self) -> Result<Vec<u8>> {
        pictures::encode_png(self.description, self.bytes).map_err(Error::of_files)
    }

    /// Writes the first layer as a `.png` or an `.exr` file, and makes the folders that lead to it.
    pub fn save(self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let file = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("png") => pictures::encode_png(self.description, self.bytes),
            Some("exr") => pictures::encode_exr(self.description, self.bytes),
            _ => Err(spvray_scenes::Error::in_file(path, "an image is saved as .png or .exr")),
        };
        file.and_then(|file| write_files(&[(path.into(), file)])).map_err(Error::of_files)
    }

    fn decode(self, position: [u32; 3]) -> [f32; 4] {
        let component = self.description.format.component();
        self.description.texel(self.bytes, position).map(|bits| component.decode(bits.into()).to_f64() as f32)
    }
}

impl fmt::Debug for Image<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` ({} × {}, {})", self.description.name, self.width(), self.height(), self.description.format)
    }
}

//! Texel formats.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format(usize);

impl Format {
    pub fn texel_size(self) -> usize {
        self.0
    }
}

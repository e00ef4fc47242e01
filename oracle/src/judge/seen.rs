//! A device's results, as they reach us.

use exr::meta::MetaData;
use exr::meta::attribute::SampleType;
use spvray_job::{Format, Image, Job, Resource};
use spvray_scenes::{Error, Result, pictures};

/// A resource as a device left it.
pub struct Seen {
    /// All its bytes, or those of an image's first layers.
    pub(super) bytes: Vec<u8>,
    /// The format of the picture file that they came through, if that may have rounded them.
    pub(super) via: Option<Format>,
    /// Whether alpha was left out of that file.
    pub(super) lacks_alpha: bool,
}

impl From<Vec<u8>> for Seen {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, via: None, lacks_alpha: false }
    }
}

impl Seen {
    /// From a raw dump.
    pub fn of_bytes(job: &Job, resource: Resource, bytes: Vec<u8>) -> Result<Self> {
        let (name, size) = (job.name_of(resource), job.initial_bytes(resource).len());
        let first_layer = |image: &Image| image.level_offset(1) / image.layers as usize;
        match resource {
            _ if bytes.len() == size => Ok(bytes.into()),
            Resource::Image(image) if bytes.len() == first_layer(&job.images[image]) => Ok(bytes.into()),
            _ => Err(Error::new(format!("this has {} bytes, and `{name}` has {size}", bytes.len()))),
        }
    }

    /// Adds the next layer, which came in the same kind of file.
    pub fn append(&mut self, mut layer: Self) {
        self.bytes.append(&mut layer.bytes);
        (self.via, self.lacks_alpha) = (self.via.or(layer.via), self.lacks_alpha || layer.lacks_alpha);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// From a PNG or EXR file of a two-dimensional image.
    pub fn of_picture(image: &Image, file: &[u8]) -> Result<Self> {
        if image.format.is_compressed() {
            return Err(Error::new(format!("`{}` is compressed, so only its bytes can be compared", image.name)));
        }
        let picture = pictures::decode(file, Some(image.format))?;
        if picture.image.extent != image.extent {
            let ([width, height, _], [own_width, own_height, _]) = (picture.image.extent, image.extent);
            let message = format!("this is {width} by {height}, and `{}` is {own_width} by {own_height}", image.name);
            return Err(Error::new(message));
        }
        let via = match MetaData::read_from_buffered(file, false) {
            Ok(exr) => {
                let mut channels = exr.headers.iter().flat_map(|header| &header.channels.list);
                channels.any(|channel| channel.sample_type == SampleType::F16).then_some(Format::R16G16B16A16_SFLOAT)
            }
            Err(_) => match pictures::decode(file, None)?.image.format {
                Format::R8G8B8A8_SRGB => Some(pictures::png_format(image.format)),
                Format::R16G16B16A16_UNORM if pictures::png_format(image.format).is_srgb() => {
                    return Err(Error::new(format!("a 16-bit PNG cannot be judged as {}: use EXR", image.format)));
                }
                Format::R16G16B16A16_UNORM if image.format.is_unorm() => Some(Format::R16G16B16A16_UNORM),
                Format::R16G16B16A16_UNORM => Some(Format::R16G16B16A16_UINT),
                _ => return Err(Error::new("this is neither a PNG nor an EXR file")),
            },
        };
        let via = via.filter(|&via| !keeps(via, image.format));
        let lacks_alpha = !picture.has_alpha && image.format.channels() == 4;
        Ok(Self { bytes: picture.image.bytes, via, lacks_alpha })
    }
}

/// Whether every value of `format` comes back unchanged from a file that holds `via`. Channels have up to 16 bits
/// unless they have 32, so it is enough to try each pair of bytes, repeated.
fn keeps(via: Format, format: Format) -> bool {
    (0..=u16::MAX).all(|bits| {
        let (texel, mut stored, mut back) = (format.decode([bits.to_le_bytes(); 8].as_flattened()), [0; 16], [0; 16]);
        via.encode(texel, &mut stored);
        format.encode(via.decode(&stored), &mut back);
        let same =
            |(ours, theirs): (u32, u32)| ours == theirs || [ours, theirs].iter().all(|&it| f32::from_bits(it).is_nan());
        texel.into_iter().zip(format.decode(&back)).all(same)
    })
}

//! A resource as a grid of pixels, packed for the page.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde_json::{Value, json};
use spvray_interp::vary::{Element, ElementType};
use spvray_job::Resource;
use spvray_module::Scalar;

use super::Report;
use crate::judge::{Sheet, Verdict};

/// What a browser's canvas and memory can be trusted with.
const MAX_SIDE: usize = 16384;
const MAX_PIXELS: usize = 1 << 24;

/// The first level of an image, with its layers or slices one below another; or a buffer that has one to four 32-bit
/// scalars for each launch ID of a two-dimensional launch.
struct Grid {
    width: usize,
    height: usize,
    /// The rows of one layer.
    layer_height: usize,
    channels: usize,
    pixel_size: usize,
    ty: ElementType,
}

impl Report {
    /// `None` if a resource makes no picture.
    pub(super) fn picture(&self, resource: Resource, sheet: &Sheet) -> Option<Value> {
        let grid = self.grid(resource, sheet)?;
        let Grid { width, height, channels, pixel_size, ty, .. } = grid;
        if width.max(height) > MAX_SIDE || width * height > MAX_PIXELS {
            return None;
        }
        let words = |bytes: &[u8]| {
            let pixels = bytes.chunks_exact(pixel_size).take(width * height);
            Vec::from_iter(pixels.map(|pixel| match ty {
                ElementType::Texel(format) => format.decode(pixel),
                ElementType::Scalar(_) | ElementType::Packed(_) => {
                    std::array::from_fn(|at| pixel.as_chunks().0.get(at).map_or(0, |&it| u32::from_le_bytes(it)))
                }
            }))
        };
        let (reference, device) = (words(&sheet.reference), words(&sheet.device));
        let ours = |channel: usize| pack(reference.iter().map(|pixel| pixel[channel]));
        let changes =
            |channel: usize| pack(reference.iter().zip(&device).map(|(ours, theirs)| ours[channel] ^ theirs[channel]));

        let mut marks = vec![(Verdict::Match, None); width * height];
        for Element { offset, writer, .. } in self.comparison.reference.elements(resource) {
            let Some((_, known)) = marks.get_mut(offset / pixel_size) else { break };
            *known = known.or(writer);
        }
        for (offset, note) in sheet.notes.range(..marks.len() * pixel_size) {
            let mark = &mut marks[offset / pixel_size];
            if note.verdict.rank() > mark.0.rank() {
                *mark = (note.verdict, note.element.writer);
            }
        }
        let freedoms = |verdict: Verdict| verdict.freedoms().iter().fold(0, |bits, freedom| bits | 1 << freedom as u32);
        let (scalar, is_encoded) = match ty {
            ElementType::Texel(format) => (format.component(), format.to_string().contains("_UNORM")),
            ElementType::Scalar(scalar) => (scalar, false),
            ElementType::Packed(_) => (Scalar::Uint(32), false),
        };
        Some(json!({
            "width": width,
            "height": height,
            "layerHeight": grid.layer_height,
            "pixelSize": pixel_size,
            "scalar": scalar.to_string(),
            "encoded": is_encoded,
            "reference": Vec::from_iter((0..channels).map(ours)),
            "changes": Vec::from_iter((0..channels).map(changes)),
            "verdicts": pack(marks.iter().map(|&(verdict, _)| verdict.rank() as u32 | freedoms(verdict) << 8)),
            "dispatches": pack(marks.iter().map(|(_, writer)| writer.map_or(0, |writer| writer.dispatch + 1))),
            "invocations": pack(marks.iter().zip(0..).map(|((_, writer), index)| writer.map_or(0, |it| it.invocation ^ index))),
        }))
    }

    fn grid(&self, resource: Resource, sheet: &Sheet) -> Option<Grid> {
        if let Resource::Image(image) = resource {
            let image = Some(&self.job().images[image]).filter(|image| !image.format.is_compressed())?;
            let ([width, layer_height, _], format) = (image.extent.map(|side| side as usize), image.format);
            let (channels, pixel_size) = (format.channels(), format.texel_size());
            let height = image.level_offset(1).min(sheet.device.len()) / pixel_size / width;
            return Some(Grid { width, height, layer_height, channels, pixel_size, ty: ElementType::Texel(format) });
        }
        let mut written = self.comparison.reference.elements(resource).filter_map(|it| Some((it.ty, it.writer?)));
        let (ty, writer) = written.next()?;
        let [width, height, depth] = self.comparison.reference.launch_size(writer.dispatch).map(|side| side as usize);
        let (size, pixels) = (sheet.device.len(), width * height * depth);
        let channels = (1..=4).find(|channels| 4 * channels * pixels == size)?;
        let is_word = matches!(ty, ElementType::Scalar(Scalar::Float(32) | Scalar::Int(32) | Scalar::Uint(32)));
        let grid = Grid { width, height: height * depth, layer_height: height, channels, pixel_size: 4 * channels, ty };
        (is_word && height > 1 && written.all(|(other, _)| other == ty)).then_some(grid)
    }
}

/// The words' lowest bytes, then their second and so on, which compresses far better than whole words; in base 64.
fn pack(words: impl Iterator<Item = u32> + Clone) -> String {
    let planes = Vec::from_iter((0..4).flat_map(|plane| words.clone().map(move |word| word.to_le_bytes()[plane])));
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(3));
    BASE64_STANDARD.encode(encoder.write_all(&planes).and_then(|()| encoder.finish()).expect("a Vec takes any write"))
}

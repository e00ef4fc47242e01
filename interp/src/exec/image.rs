//! Image instructions. `texture` does the addressing and filtering; this file finds the bytes.

use spvray_job::{Descriptor, Format, Sampler};
use spvray_module::ImageType;

use super::Wave;
use super::frame::Frame;
use crate::bind::cells::Window;
use crate::bind::texture::{Lod, Lookup, Texels, View};
use crate::check::{Key, Note, host};
use crate::code::finding_kind::FindingKind;
use crate::code::ir::ImageOp;
use crate::code::lanes::Mask;
use crate::code::program::Action;

struct Bound<'a> {
    view: View,
    window: Window<'a>,
    format: Format,
}

impl Bound<'_> {
    fn offset(&self, index: usize) -> usize {
        self.window.start + index * self.format.texel_size()
    }

    /// The offset and size of each word of a texel.
    fn words(&self, index: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (start, size) = (self.offset(index), self.format.texel_size());
        (0..size).step_by(4).map(move |offset| (start + offset, (size - offset).min(4)))
    }

    fn write(&self, index: usize, texel: [u32; 4]) {
        let (mut bytes, size) = ([0; 16], self.format.texel_size());
        self.format.encode(texel, &mut bytes[..size]);
        self.window.cells.write_bytes(self.offset(index), &bytes[..size]);
    }
}

impl Texels for Bound<'_> {
    fn texel(&self, index: usize) -> [u32; 4] {
        let mut words = [[0; 4]; 4];
        words
            .iter_mut()
            .zip(self.words(index))
            .for_each(|(word, (offset, size))| *word = self.window.cells.read(offset, size).to_le_bytes());
        self.format.decode(words.as_flattened())
    }
}

impl<'a> Wave<'a> {
    pub(super) fn image(&mut self, frame: &mut Frame, action: &Action, op: ImageOp, ty: &ImageType, mask: Mask) {
        self.steps += 8 * u64::from(mask.len());
        let images = frame[action.args[0]];
        for (word, lanes) in images.groups(self.level, mask) {
            let Some(bound) = self.bind_image(frame, action, word, ty, lanes, mask) else {
                frame.clear(&action.results, lanes);
                continue;
            };
            match op {
                ImageOp::Size => lanes.for_each(|lane| {
                    frame.put(&action.results, lane, &bound.view.size(frame[action.args[1]][lane] as i32))
                }),
                ImageOp::Levels => frame[action.results[0]].fill_masked(bound.view.levels(), lanes),
                ImageOp::Read | ImageOp::Write | ImageOp::TexelOffset => self.texels(frame, action, op, &bound, lanes),
                ImageOp::Sample { .. } | ImageOp::Gather { .. } => self.sample(frame, action, op, &bound, lanes),
            }
        }
    }

    fn bind_image(
        &mut self,
        frame: &Frame,
        action: &Action,
        word: u32,
        ty: &ImageType,
        lanes: Mask,
        running: Mask,
    ) -> Option<Bound<'a>> {
        let (launch, spot) = (self.launch, frame.spot(action.site));
        let descriptor = self.descriptor(word, spot, lanes, running)?;
        let window = self.window(descriptor)?;
        let (view, image) = match *descriptor {
            Descriptor::Image { image, base_level, .. } => {
                let image = &launch.prepared.job.images[image];
                (View::new(image, base_level, ty.dim, ty.arrayed), Some(image))
            }
            Descriptor::TexelBuffer(range, format) => (View::of_buffer(format, range.size / format.texel_size()), None),
            _ => return None,
        };
        if self.checked
            && let Some((kind, rule, fault)) = host::image_fault(ty, view.format(), image)
        {
            self.remark(kind, Key::Memory(window.owner), spot, lanes, |_| {
                Note::new(rule, format!("{} {fault}", launch.name_of(window.owner)))
            });
        }
        Some(Bound { format: view.format(), view, window })
    }

    /// The operations that name a texel by its integer coordinates.
    fn texels(&mut self, frame: &mut Frame, action: &Action, op: ImageOp, bound: &Bound, lanes: Mask) {
        let (launch, spot, owner) = (self.launch, frame.spot(action.site), bound.window.owner);
        let place = |frame: &Frame, lane| {
            (frame.words::<4>(&action.args[1..], lane).map(u32::cast_signed), frame[action.args[5]][lane] as i32)
        };
        let components = &action.args[6..];
        if op == ImageOp::Write && components.len() < bound.format.channels() {
            let message = || {
                format!(
                    "a texel of {} components is written to {}, which is {}",
                    components.len(),
                    launch.name_of(owner),
                    bound.format
                )
            };
            self.fault(FindingKind::ImageMismatch, spot, lanes, |_| {
                Note::new("VUID-vkCmdTraceRaysKHR-OpImageWrite-08795", message())
            });
        }
        let (mut outside, mut touched, logs) = (Mask::NONE, Vec::new(), op != ImageOp::TexelOffset && self.logs(owner));
        let mut overlaid = self.overlaid(bound.window);
        for lane in lanes {
            let (coordinate, level) = place(frame, lane);
            let Some(index) = bound.view.index(coordinate, level) else {
                outside |= Mask::lane(lane);
                frame.put(&action.results, lane, &[if op == ImageOp::TexelOffset { u32::MAX } else { 0 }; 4]);
                continue;
            };
            let given = || std::array::from_fn(|n| components.get(n).map_or(0, |&reg| frame[reg][lane]));
            match (op, &mut overlaid) {
                (ImageOp::Read, None) => frame.put(&action.results, lane, &bound.texel(index)),
                (ImageOp::Write, None) => bound.write(index, given()),
                (ImageOp::Read, Some(own)) => {
                    frame.put(&action.results, lane, &own.read_texel(lane, bound.offset(index), bound.format))
                }
                (ImageOp::Write, Some(own)) => own.write_texel(lane, bound.offset(index), bound.format, given()),
                _ => frame.put(&action.results, lane, &[(index * bound.format.texel_size()) as u32]),
            }
            if logs {
                // Texels are only ever accessed whole, so the first word can stand for one.
                touched.extend(bound.words(index).take(1).map(|(offset, size)| (lane, offset, size)));
            }
        }
        drop(overlaid);
        if op == ImageOp::Write {
            let written = lanes.filter_map(|lane| {
                let (coordinate, level) = place(frame, lane);
                Some((lane, bound.offset(bound.view.index(coordinate, level)?)))
            });
            self.enter_texels(owner, bound.format, written);
        }
        if logs {
            self.log(owner, spot, [op == ImageOp::Write, false], touched.into_iter());
        }
        // A write outside an image is defined: it is dropped.
        if op != ImageOp::Write && !outside.is_empty() {
            self.fault_of(FindingKind::ImageRange, Key::Memory(owner), spot, outside, |lane| {
                let ((coordinate, level), size) = (place(frame, lane), bound.view.size(0));
                let axes = size.iter().take_while(|&&side| side > 0).count();
                let level = if level == 0 { String::new() } else { format!(" of level {level}") };
                let message = format!(
                    "the texel {:?}{level} is outside {}, whose size is {:?}",
                    &coordinate[..axes],
                    launch.name_of(owner),
                    &size[..axes]
                );
                Note::new("Vulkan, Image Reads", message)
            });
        }
    }

    fn sample(&mut self, frame: &mut Frame, action: &Action, op: ImageOp, bound: &Bound, mask: Mask) {
        let (samplers, spot) = (frame[action.args[1]], frame.spot(action.site));
        let (gradients, compare, min_lod) = match op {
            ImageOp::Sample { gradients, compare, min_lod } => (gradients, compare, min_lod),
            _ => (false, matches!(op, ImageOp::Gather { compare: true, .. }), false),
        };
        for (word, lanes) in samplers.groups(self.level, mask) {
            let sampler: &Sampler = match self.descriptor(word, spot, lanes, mask) {
                Some(&Descriptor::Sampler(sampler) | &Descriptor::Image { sampler: Some(sampler), .. }) => {
                    &self.launch.prepared.job.samplers[sampler]
                }
                _ => {
                    frame.clear(&action.results, lanes);
                    continue;
                }
            };
            if compare != sampler.compare.is_some() {
                let message = "the instruction and its sampler disagree on whether to compare depths";
                self.fault(FindingKind::ImageMismatch, spot, lanes, |_| {
                    Note::new("Vulkan, Texel Input Validation", message.into())
                });
            }
            for lane in lanes {
                let [u, v, w, layer, level, dx @ .., _, _, _, _, _, _, reference, least] =
                    frame.words::<16>(&action.args[2..], lane).map(f32::from_bits);
                let dy = frame.words(&action.args[10..], lane).map(f32::from_bits);
                let lookup = Lookup {
                    coordinate: [u, v, w, layer],
                    lod: if gradients { Lod::Gradients(dx, dy) } else { Lod::Level(level) },
                    offset: frame.words(&action.args[13..], lane).map(u32::cast_signed),
                    reference: compare.then_some(reference),
                    min_lod: min_lod.then_some(least),
                    weight_bits: None,
                };
                let look = |lookup: &Lookup| match op {
                    ImageOp::Gather { offsets, .. } => {
                        let offsets = offsets.then(|| {
                            [19, 21, 23, 25].map(|first| frame.words(&action.args[first..], lane).map(u32::cast_signed))
                        });
                        bound.view.gather(bound, sampler, lookup, frame[action.args[18]][lane], offsets)
                    }
                    _ => bound.view.sample(bound, sampler, lookup),
                };
                let texel = if self.is_replaying() {
                    self.sample_varied(lane, bound.format, lookup, look)
                } else {
                    look(&lookup)
                };
                frame.put(&action.results, lane, &texel);
            }
        }
    }
}

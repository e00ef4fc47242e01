//! Image instructions. `window` finds the bytes, and `texture` does the addressing and filtering.

use fearless_simd::dispatch;
use spvray_job::{Descriptor, Format, Sampler};
use spvray_module::ImageType;

use super::Wave;
use super::frame::Frame;
use super::window::BoundImage;
use crate::bind::texture::{Lod, Lookup, Texels};
use crate::check::fault::{ImageFault, Manner};
use crate::check::host;
use crate::code::ir::{GatherOperands, ImageOp, SampleOperands, SizeOperands, TexelOperands};
use crate::code::lanes::{Mask, Reg};
use crate::code::program::Action;
use crate::code::site::Spot;

impl<'a> Wave<'a> {
    pub(super) fn image(&mut self, frame: &mut Frame, action: &Action, op: ImageOp, ty: &ImageType, mask: Mask) {
        self.steps += 8 * u64::from(mask.len());
        // Every image operation starts with its image.
        let images = frame[action.args[0]];
        for (word, lanes) in images.groups(self.level, mask) {
            let Some(bound) = &self.checked_image(word, ty, frame.spot(action.site), lanes, mask) else {
                frame.clear(&action.results, lanes);
                continue;
            };
            match op {
                ImageOp::Size => {
                    let SizeOperands { level, .. } = SizeOperands::of(&action.args);
                    lanes
                        .for_each(|lane| frame.put(&action.results, lane, &bound.view.size(frame[level][lane] as i32)));
                }
                ImageOp::Levels => frame[action.results[0]].fill_masked(self.level, bound.view.levels(), lanes),
                ImageOp::Read => self.read_texels(frame, action, bound, lanes, ty.storage),
                ImageOp::Write => self.write_texels(frame, action, bound, lanes),
                ImageOp::TexelOffset => self.texel_offsets(frame, action, bound, lanes),
                ImageOp::Sample { gradients, compare, min_lod } => {
                    let given = Given { gradients, compare, min_lod };
                    self.look_up(
                        frame,
                        action,
                        given,
                        bound.format,
                        lanes,
                        #[inline(always)]
                        |_, _, sampler, lookup| bound.view.sample(bound, sampler, lookup),
                        #[inline(always)]
                        |it| bound.view.swizzled(it),
                    );
                }
                ImageOp::Gather { compare } => self.gather_texels(frame, action, compare, bound, lanes),
            }
        }
    }

    /// The image that `lanes` have, out of the `running` ones.
    fn checked_image(
        &mut self,
        word: u32,
        ty: &ImageType,
        spot: Spot,
        lanes: Mask,
        running: Mask,
    ) -> Option<BoundImage<'a>> {
        self.check_descriptor(word, spot, lanes, running);
        let bound = self.bound_image(word, ty)?;
        if self.checked
            && let Some(mismatch) = host::image_mismatch(&self.launch.prepared.job, ty, bound.descriptor)
        {
            self.remark(spot, lanes, |_| ImageFault::Mismatch {
                owner: bound.window.owner,
                mismatch,
                declaration: None,
            });
        }
        Some(bound)
    }

    fn read_texels(&mut self, frame: &mut Frame, action: &Action, bound: &BoundImage, lanes: Mask, storage: bool) {
        let (at, mut overlaid) = (TexelOperands::of(&action.args), self.overlaid(bound.window));
        let outside = lanes.such_that(|lane| {
            let index = bound.index(frame, at, lane);
            let texel = match (index, &mut overlaid) {
                (Some(index), Some(own)) if !bound.view.is_compressed() => {
                    own.read_texel(lane, bound.offset(index), bound.format)
                }
                (Some(index), _) => bound.texel(index),
                (None, _) => [0; 4],
            };
            frame.put(&action.results, lane, &if storage { texel } else { bound.view.swizzled(texel) });
            index.is_none()
        });
        drop(overlaid);
        self.log_texels(frame, action, bound, lanes, false);
        self.report_outside(frame, action, bound, outside);
    }

    /// A write outside an image is defined: it is dropped.
    fn write_texels(&mut self, frame: &Frame, action: &Action, bound: &BoundImage, lanes: Mask) {
        let ((at, components), owner, format) = (TexelOperands::split(&action.args), bound.window.owner, bound.format);
        if components.len() < format.channels() {
            self.fault(frame.spot(action.site), lanes, |_| ImageFault::FewComponents {
                owner,
                given: components.len(),
                format,
            });
        }
        let inside = || lanes.filter_map(|lane| Some((lane, bound.index(frame, at, lane)?)));
        let mut overlaid = self.overlaid(bound.window);
        for (lane, index) in inside() {
            let texel = std::array::from_fn(|channel| components.get(channel).map_or(0, |&reg| frame[reg][lane]));
            match &mut overlaid {
                None => bound.write(index, texel),
                Some(own) => own.write_texel(lane, bound.offset(index), format, texel),
            }
        }
        drop(overlaid);
        self.enter_texels(owner, format, inside().map(|(lane, index)| (lane, bound.offset(index))));
        self.log_texels(frame, action, bound, lanes, true);
    }

    fn texel_offsets(&mut self, frame: &mut Frame, action: &Action, bound: &BoundImage, lanes: Mask) {
        let at = TexelOperands::of(&action.args);
        let outside = lanes.such_that(|lane| {
            let index = bound.index(frame, at, lane);
            frame[action.results[0]][lane] = index.map_or(u32::MAX, |index| (index * bound.format.texel_size()) as u32);
            index.is_none()
        });
        self.report_outside(frame, action, bound, outside);
    }

    fn log_texels(&mut self, frame: &Frame, action: &Action, bound: &BoundImage, lanes: Mask, write: bool) {
        if self.logs(bound.window.owner) {
            let at = TexelOperands::of(&action.args);
            // Texels are only ever accessed whole, so the first word can stand for one.
            let touches = lanes.filter_map(|lane| {
                let (offset, size) = bound.words(bound.index(frame, at, lane)?).next()?;
                Some((lane, offset, size))
            });
            self.log(bound.window.owner, frame.spot(action.site), Manner { write, atomic: false }, touches);
        }
    }

    fn report_outside(&mut self, frame: &Frame, action: &Action, bound: &BoundImage, lanes: Mask) {
        self.fault(frame.spot(action.site), lanes, |lane| {
            let TexelOperands { coordinate, level, .. } = TexelOperands::of(&action.args);
            let (coordinate, level) = (frame.words(coordinate, lane).map(u32::cast_signed), frame[level][lane] as i32);
            ImageFault::Outside { owner: bound.window.owner, coordinate, level, size: bound.view.size(0) }
        });
    }

    fn gather_texels(&mut self, frame: &mut Frame, action: &Action, compare: bool, bound: &BoundImage, lanes: Mask) {
        let (GatherOperands { component }, offsets) = GatherOperands::split(SampleOperands::split(&action.args).1);
        let offsets: Option<[[Reg; 2]; 4]> = offsets.as_chunks().0.try_into().ok();
        let gather = |frame: &Frame, lane, sampler: &Sampler, lookup: &Lookup| {
            let offsets = offsets.map(|all| all.map(|offset| frame.words(offset, lane).map(u32::cast_signed)));
            bound.view.gather(bound, sampler, lookup, frame[component][lane], offsets)
        };
        let given = Given { gradients: false, compare, min_lod: false };
        self.look_up(frame, action, given, bound.format, lanes, gather, |texel| texel);
    }

    /// Gives each lane the texel that `filter` makes of its sampler and its operands, as `finish` arranges it.
    #[expect(clippy::too_many_arguments)]
    fn look_up(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        given: Given,
        format: Format,
        mask: Mask,
        filter: impl Fn(&Frame, usize, &Sampler, &Lookup) -> [u32; 4],
        finish: impl Fn([u32; 4]) -> [u32; 4],
    ) {
        let (launch, operands, spot) = (self.launch, SampleOperands::of(&action.args), frame.spot(action.site));
        let samplers = frame[operands.sampler];
        for (word, lanes) in samplers.groups(self.level, mask) {
            self.check_descriptor(word, spot, lanes, mask);
            let Some(sampler) = launch.descriptor(word).and_then(Descriptor::sampler) else {
                frame.clear(&action.results, lanes);
                continue;
            };
            let sampler = &launch.prepared.job.samplers[sampler];
            if given.compare != sampler.compare.is_some() {
                self.fault(spot, lanes, |_| ImageFault::DepthComparison);
            }
            if self.is_replaying() {
                for lane in lanes {
                    let filter = |lookup: &Lookup| filter(frame, lane, sampler, lookup);
                    let texel = self.sample_varied(lane, format, given.lookup(frame, &operands, lane), filter);
                    frame.put(&action.results, lane, &finish(texel));
                }
            } else {
                dispatch!(self.level, _simd => for lane in lanes {
                    let texel = filter(frame, lane, sampler, &given.lookup(frame, &operands, lane));
                    frame.put(&action.results, lane, &finish(texel));
                });
            }
        }
    }
}

/// Which of its optional operands a sampling instruction has.
#[derive(Clone, Copy)]
struct Given {
    gradients: bool,
    compare: bool,
    min_lod: bool,
}

impl Given {
    #[inline(always)]
    fn lookup(self, frame: &Frame, operands: &SampleOperands<Reg>, lane: usize) -> Lookup {
        Lookup {
            coordinate: frame.floats(operands.coordinate, lane),
            lod: match self.gradients {
                true => Lod::Gradients(frame.floats(operands.dx, lane), frame.floats(operands.dy, lane)),
                false => Lod::Level(frame[operands.level].float(lane)),
            },
            offset: frame.words(operands.offset, lane).map(u32::cast_signed),
            reference: self.compare.then(|| frame[operands.reference].float(lane)),
            min_lod: self.min_lod.then(|| frame[operands.min_lod].float(lane)),
            weight_bits: None,
        }
    }
}

//! Image instructions. `window` finds the bytes, and `texture` does the addressing and filtering.

use fearless_simd::dispatch;
use spvray_job::{Descriptor, Sampler};
use spvray_module::ImageType;

use super::Wave;
use super::frame::Frame;
use super::window::BoundImage;
use crate::bind::cells::Owner;
use crate::bind::footprint::{READ, WRITTEN};
use crate::bind::texture::{Batch, Lod, Lookup, Texels};
use crate::check;
use crate::check::fault::{ImageFault, Manner, Oddity};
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
            let Some(bound) = &self.checked_image(word, op, ty, frame.spot(action.site), lanes, mask) else {
                frame.clear(&action.results, lanes);
                continue;
            };
            match op {
                ImageOp::Size => {
                    let SizeOperands { level, .. } = SizeOperands::of(&action.args);
                    for (level, lanes) in frame[level].clone().groups(self.level, lanes) {
                        let sides = action.results.iter().zip(bound.view.size(level as i32));
                        sides.for_each(|(&reg, side)| frame[reg].fill_masked(self.level, side, lanes));
                    }
                }
                ImageOp::Levels => frame[action.results[0]].fill_masked(self.level, bound.view.levels(), lanes),
                ImageOp::Read => self.read_texels(frame, action, bound, lanes, ty.storage),
                ImageOp::Write => self.write_texels(frame, action, bound, lanes),
                ImageOp::TexelOffset => self.texel_offsets(frame, action, bound, lanes),
                ImageOp::Sample { gradients, compare, min_lod } => {
                    self.sample(frame, action, Given { gradients, compare, min_lod }, bound, lanes);
                }
                ImageOp::Gather { compare } => self.gather_texels(frame, action, compare, bound, lanes),
            }
        }
    }

    /// The image that `lanes` have, out of the `running` ones.
    fn checked_image(
        &mut self,
        word: u32,
        op: ImageOp,
        ty: &ImageType,
        spot: Spot,
        lanes: Mask,
        running: Mask,
    ) -> Option<BoundImage<'a>> {
        self.check_descriptor(word, spot, lanes, running);
        let bound = self.bound_image(word, ty)?;
        if self.checked {
            self.check_image(&bound, op, ty, spot, lanes);
        }
        Some(bound)
    }

    fn check_image(&mut self, bound: &BoundImage, op: ImageOp, ty: &ImageType, spot: Spot, lanes: Mask) {
        let (launch, owner, format) = (self.launch, bound.window.owner, bound.format);
        let has_texel = !matches!(op, ImageOp::Size | ImageOp::Levels | ImageOp::TexelOffset);
        let mismatch = check::image::mismatch(&launch.prepared.job, ty, bound.descriptor);
        if let Some(mismatch) = check::image::sign_mismatch(ty, format).filter(|_| has_texel).or(mismatch) {
            self.remark(spot, lanes, |_| ImageFault::Mismatch { owner, mismatch, declaration: None });
        } else if op == ImageOp::TexelOffset && (format.channels(), format.texel_size()) != (1, 4) {
            self.remark(spot, lanes, |_| ImageFault::AtomicFormat { owner, format });
        }
        let Owner::Resource(image) = owner else { return };
        if launch.memory.unfilled.contains(&image) && !self.watch.filled.contains(&image) {
            match op {
                ImageOp::Write => self.watch.filled.push(image),
                ImageOp::Read if launch.writable.contains(&image) => {
                    self.remark(spot, lanes, |_| Oddity::UnfilledImage(owner))
                }
                _ => {}
            }
        }
    }

    fn read_texels(&mut self, frame: &mut Frame, action: &Action, bound: &BoundImage, lanes: Mask, storage: bool) {
        let at = TexelOperands::of(&action.args);
        let outside = lanes.such_that(|lane| {
            let index = bound.index(frame, at, lane);
            let texel = match index {
                Some(index) if self.is_replaying() => self.read_replayed(lane, bound, index),
                Some(index) => bound.texel(index),
                None => [0; 4],
            };
            frame.put(&action.results, lane, &if storage { texel } else { bound.view.swizzled(texel) });
            index.is_none()
        });
        self.log_texels(frame, action, bound, lanes, false);
        self.report_outside(frame, action, bound, outside);
    }

    #[cold]
    fn read_replayed(&mut self, lane: usize, bound: &BoundImage, index: usize) -> [u32; 4] {
        if let Some(mut own) = self.overlaid(bound.window).filter(|_| !bound.view.is_compressed()) {
            return own.read_texel(lane, bound.offset(index), bound.format);
        }
        self.texture_unit(lane, bound).map_or_else(|| bound.texel(index), |unit| unit.texel(index))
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
        self.consume_carried(frame, action, format.channels(), lanes);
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
        let at = TexelOperands::of(&action.args);
        let how = if write { WRITTEN } else { READ };
        if let Some(marks) = self.launch.memory.marks(bound.window.owner, how) {
            for index in lanes.filter_map(|lane| bound.index(frame, at, lane)) {
                marks.mark(bound.offset(index), bound.format.texel_size(), how);
            }
        }
        if self.logs(bound.window.owner) {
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

    fn sample(&mut self, frame: &mut Frame, action: &Action, given: Given, bound: &BoundImage, mask: Mask) {
        let (operands, view, mut pending) = (SampleOperands::of(&action.args), &*bound.view, mask);
        while let Some((sampler, mut lanes)) = self.next_sampler(frame, action, given, bound, mask, &mut pending) {
            if !self.is_replaying() && Batch::suits(view, sampler) {
                lanes -= self.sample_batch(frame, action, given, bound, sampler, lanes);
            }
            for lane in lanes {
                let lookup = given.lookup(frame, &operands, lane);
                let texel = match self.texture_unit(lane, bound) {
                    Some(unit) => unit.blended(&lookup, view.sample(&unit, sampler, &unit.snapped(lookup))),
                    None => view.sample(bound, sampler, &lookup),
                };
                frame.put(&action.results, lane, &view.swizzled(texel));
            }
        }
    }

    /// Returns the lanes that it has done.
    fn sample_batch(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        given: Given,
        bound: &BoundImage,
        sampler: &Sampler,
        lanes: Mask,
    ) -> Mask {
        let (operands, view) = (SampleOperands::of(&action.args), &*bound.view);
        let (batch, mut taken) = (&mut **self.batch.get_or_insert_default(), Mask::NONE);
        dispatch!(self.level, _simd => {
            for lane in lanes {
                if batch.add(lane, view, sampler, &given.lookup(frame, &operands, lane)) {
                    taken |= Mask::lane(lane);
                }
            }
            batch.run(bound, sampler);
            for lane in taken {
                frame.put(&action.results, lane, &view.swizzled(batch.texel(lane)));
            }
        });
        taken
    }

    fn gather_texels(&mut self, frame: &mut Frame, action: &Action, compare: bool, bound: &BoundImage, mask: Mask) {
        let (operands, rest) = SampleOperands::split(&action.args);
        let (GatherOperands { component }, offsets) = GatherOperands::split(rest);
        let offsets: Option<[[Reg; 2]; 4]> = offsets.as_chunks().0.try_into().ok();
        let (given, mut pending) = (Given { gradients: false, compare, min_lod: false }, mask);
        while let Some((sampler, lanes)) = self.next_sampler(frame, action, given, bound, mask, &mut pending) {
            for lane in lanes {
                let offsets = offsets.map(|all| all.map(|offset| frame.words(offset, lane).map(u32::cast_signed)));
                let (lookup, component) = (given.lookup(frame, &operands, lane), frame[component][lane]);
                let texel = match self.texture_unit(lane, bound) {
                    Some(unit) => bound.view.gather(&unit, sampler, &unit.snapped(lookup), component, offsets),
                    None => bound.view.gather(bound, sampler, &lookup, component, offsets),
                };
                frame.put(&action.results, lane, &texel);
            }
        }
    }

    /// Takes from `pending` some lanes that have one sampler. Those that have none get zeros.
    fn next_sampler(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        given: Given,
        bound: &BoundImage,
        running: Mask,
        pending: &mut Mask,
    ) -> Option<(&'a Sampler, Mask)> {
        let (launch, samplers, spot) = (self.launch, SampleOperands::of(&action.args).sampler, frame.spot(action.site));
        loop {
            let (word, lanes) = frame[samplers].groups(self.level, *pending).next()?;
            *pending -= lanes;
            self.check_descriptor(word, spot, lanes, running);
            let Some(sampler) = launch.descriptor(word).and_then(Descriptor::sampler) else {
                frame.clear(&action.results, lanes);
                continue;
            };
            let sampler = &launch.prepared.job.samplers[sampler];
            if let Some(marks) = launch.memory.marks(bound.window.owner, READ) {
                marks.mark_sampled();
            }
            if given.compare != sampler.compare.is_some() {
                self.fault(spot, lanes, |_| ImageFault::DepthComparison);
            } else if self.checked {
                let offsets = SampleOperands::of(&action.args).offset.map(|reg| frame[reg].lanes_nonzero(self.level));
                let has_offset = offsets.into_iter().any(|nonzero| !(nonzero & lanes).is_empty());
                if let Some(flaw) = check::image::sampler_flaw(sampler, &bound.view, has_offset) {
                    self.remark(spot, lanes, |_| ImageFault::Sampler {
                        owner: bound.window.owner,
                        format: bound.format,
                        flaw,
                    });
                }
            }
            return Some((sampler, lanes));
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
            ..Lookup::default()
        }
    }
}

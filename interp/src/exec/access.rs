//! Loads, stores and atomics. Every address is bounded, checks or no checks: out of range, a load gives zeros and a
//! store does nothing.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::frame::Frame;
use super::reach::Reach;
use super::{Call, Wave};
use crate::code::ir::{Access, Atomic, PointerOperands};
use crate::code::lanes::Mask;
use crate::code::program::Action;

impl<'a> Wave<'a> {
    pub(super) fn load(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        access: &Access,
        mask: Mask,
        call: &Call<'_, 'a>,
    ) {
        let (mut pending, mut failed) = (mask, mask);
        while let Some(Reach { window, lanes, offsets }) = self.reach(frame, action, access, mask, &mut pending, call) {
            let Some(first) = lanes.first() else { continue };
            let uniform = lanes == mask && (mask - offsets.lanes_equal(self.level, offsets[first])).is_empty();
            let aligned = uniform || (lanes - offsets.lanes_aligned(self.level, 4)).is_empty();
            for (field, &result) in access.fields.iter().zip(&action.results) {
                let read = |lane: usize| {
                    window.cells.read(offsets[lane] as usize + field.offset as usize, field.size as usize)
                };
                let result = &mut frame[result];
                if uniform {
                    result.fill(self.level, read(first));
                } else if aligned && field.size == 4 && field.offset.is_multiple_of(4) {
                    let words = &window.cells.words()[field.offset as usize / 4..];
                    lanes.for_each(|lane| result[lane] = words[offsets[lane] as usize / 4].load(Relaxed));
                } else {
                    lanes.for_each(|lane| result[lane] = read(lane));
                }
            }
            if let Some(overlaid) = self.overlaid(window) {
                overlaid.load(frame, &action.results, access, lanes, &offsets);
            }
            for (field, &origin) in access.fields.iter().zip(action.result_origins()) {
                lanes.for_each(|lane| {
                    frame[origin][lane] = call.workgroup.origins.read((offsets[lane] + field.offset) as usize & !3, 4)
                });
            }
            failed -= lanes;
        }
        frame.clear(&action.results, failed);
    }

    pub(super) fn store(&mut self, frame: &Frame, action: &Action, access: &Access, mask: Mask, call: &Call<'_, 'a>) {
        let (mut pending, (_, values)) = (mask, PointerOperands::split(&action.args));
        while let Some(Reach { window, lanes, offsets }) = self.reach(frame, action, access, mask, &mut pending, call) {
            if let Some(overlaid) = self.overlaid(window) {
                overlaid.store(frame, values, access, lanes, &offsets);
                continue;
            }
            self.enter_fields(window.owner, access, false, lanes, &offsets);
            for lane in lanes {
                for (field, &value) in access.fields.iter().zip(values) {
                    window.cells.write(
                        offsets[lane] as usize + field.offset as usize,
                        field.size as usize,
                        frame[value][lane],
                    );
                }
                for (field, &origin) in access.fields.iter().zip(action.arg_origins()) {
                    call.workgroup.origins.write((offsets[lane] + field.offset) as usize & !3, 4, frame[origin][lane]);
                }
            }
        }
    }

    pub(super) fn atomic(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        access: &Access,
        atomic: Atomic,
        mask: Mask,
        call: &Call<'_, 'a>,
    ) {
        let (mut pending, width) = (mask, action.results.len());
        let (value, comparator) = PointerOperands::split(&action.args).1[..2 * width].split_at(width);
        frame.clear(&action.results, mask);
        while let Some(Reach { window, lanes, offsets }) = self.reach(frame, action, access, mask, &mut pending, call) {
            if atomic != Atomic::Load {
                self.enter_fields(window.owner, access, true, lanes, &offsets);
            }
            for lane in self.in_turn(lanes) {
                let [value, comparator] = [value, comparator].map(|regs| frame.bits(regs, lane));
                let update = |old: u64| match atomic {
                    Atomic::Load => None,
                    Atomic::Exchange => Some(value),
                    Atomic::CompareExchange => (old == comparator).then_some(value),
                    Atomic::Update(op) if width == 1 => Some(op.eval(&[old as u32, value as u32])[0].into()),
                    Atomic::Update(op) => Some(join(op.eval([split(old), split(value)].as_flattened()))),
                };
                let word = offsets[lane] as usize / 4;
                if let Some(overlaid) = self.overlaid(window) {
                    frame.put(&action.results, lane, &split(overlaid.update(lane, 4 * word, 4 * width, update)));
                    continue;
                }
                let old = match &window.cells.words()[word..word + width] {
                    [low, high] => {
                        let _lock = self.launch.wide_atomics.lock();
                        let old = join([low.load(Relaxed), high.load(Relaxed)]);
                        if let Some([new_low, new_high]) = update(old).map(split) {
                            low.store(new_low, Relaxed);
                            high.store(new_high, Relaxed);
                        }
                        old
                    }
                    cell => cell[0]
                        .fetch_update(SeqCst, SeqCst, |old| update(old.into()).map(|new| new as u32))
                        .unwrap_or_else(|old| old)
                        .into(),
                };
                frame.put(&action.results, lane, &split(old));
                for (&reg, origin) in
                    action.result_origins().iter().zip(call.workgroup.origins.words().iter().skip(word))
                {
                    frame[reg][lane] =
                        if atomic == Atomic::Exchange { origin.swap(0, Relaxed) } else { origin.load(Relaxed) };
                }
            }
        }
    }

    pub(super) fn buffer_size(&mut self, frame: &mut Frame, action: &Action, mask: Mask) {
        let (launch, descriptors) = (self.launch, frame[action.args[0]]);
        for (word, lanes) in descriptors.groups(self.level, mask) {
            self.check_descriptor(word, frame.spot(action.site), lanes, mask);
            let window = launch.descriptor(word).and_then(|descriptor| launch.memory.window_of(descriptor));
            frame[action.results[0]].fill_masked(self.level, window.map_or(0, |window| window.size as u32), lanes);
        }
    }
}

fn split(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}

fn join([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

//! Loads, stores and atomics. Every address is bounded, checks or no checks: out of range, a load gives zeros and a
//! store does nothing.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::frame::Frame;
use super::{Call, Wave};
use crate::bind::cells::Window;
use crate::check::fault::{Manner, MemoryFault, NearestBuffer};
use crate::code::ir::{Access, Atomic, Effect, PointerOperands, Space};
use crate::code::lanes::{Mask, Register};
use crate::code::program::Action;
use crate::code::site::Spot;

/// Lanes whose accesses are within one window, and where in its cells each starts.
struct Reach<'w> {
    window: Window<'w>,
    lanes: Mask,
    offsets: Register,
}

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
        let (value, comparator) = PointerOperands::split(&action.args).1.split_at(width);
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
                        update(old)
                            .map(split)
                            .into_iter()
                            .flatten()
                            .zip([low, high])
                            .for_each(|(new, cell)| cell.store(new, Relaxed));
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

    /// Takes from `pending` some lanes that point into one window, and reports those of them that are out of range.
    #[inline(always)]
    fn reach<'w>(
        &mut self,
        frame: &Frame,
        action: &Action,
        access: &Access,
        running: Mask,
        pending: &mut Mask,
        call: &Call<'w, 'a>,
    ) -> Option<Reach<'w>>
    where
        'a: 'w,
    {
        let (pointer, spot) = (PointerOperands::of(&action.args), frame.spot(action.site));
        let (base, offsets) = (&frame[pointer.base], &frame[pointer.offset]);
        let reach = loop {
            let first = pending.first()?;
            let found = self.locate(frame, pointer, access.space, first, call);
            let lanes = match access.space {
                Space::Address => match self.reach_address(frame, action, access, found, pending) {
                    Some(reach) => break reach,
                    None => continue,
                },
                Space::Descriptor => {
                    let lanes = *pending & base.lanes_equal(self.level, base[first]);
                    if found.is_none() || lanes != running {
                        self.check_descriptor(base[first], spot, lanes, running);
                    }
                    lanes
                }
                Space::ShaderRecord => *pending & call.records.lanes_equal(self.level, call.records[first]),
                Space::PushConstants | Space::Workgroup => *pending,
            };
            *pending -= lanes;
            let Some((window, _)) = found else { continue };
            let last = (window.size as u32).checked_sub(access.size);
            let inside = last.map_or(Mask::NONE, |last| lanes & offsets.lanes_at_most(self.level, last));
            self.fault(spot, lanes - inside, |lane| MemoryFault::OutOfRange {
                access,
                write: !is_load(action),
                offset: offsets[lane],
                reach: window.into(),
            });
            if access.space == Space::PushConstants && !self.launch.dispatch.unset_push_constants.is_empty() {
                self.check_pushed(access, spot, offsets, inside);
            }
            let offsets = Register(offsets.0.map(|offset| offset.wrapping_add(window.start as u32)));
            break Reach { window, lanes: inside, offsets };
        };
        if self.logs(reach.window.owner) {
            let manner = match action.effect {
                Effect::Atomic(_, atomic) => Manner { write: atomic != Atomic::Load, atomic: true },
                _ => Manner { write: !is_load(action), atomic: false },
            };
            let offsets = &reach.offsets;
            let fields = |lane: usize| {
                access
                    .fields
                    .iter()
                    .map(move |field| (lane, (offsets[lane] + field.offset) as usize, field.size as usize))
            };
            self.log(reach.window.owner, spot, manner, reach.lanes.flat_map(fields));
        }
        Some(reach)
    }

    #[cold]
    fn check_pushed(&mut self, access: &Access, spot: Spot, offsets: &Register, lanes: Mask) {
        let unset = &self.launch.dispatch.unset_push_constants;
        for field in &access.fields {
            let (offset, size) = (|lane: usize| offsets[lane] + field.offset, field.size);
            let overlaps = |start: usize| unset.iter().any(|it| it.start < start + size as usize && start < it.end);
            let reading = lanes.such_that(|lane| overlaps(offset(lane) as usize));
            self.fault(spot, reading, |lane| MemoryFault::UnsetPushConstant { access, offset: offset(lane), size });
        }
    }

    /// [`Self::reach`] for device addresses, given where the first lane's is `found`. `None` if that is a bad one.
    fn reach_address<'w>(
        &mut self,
        frame: &Frame,
        action: &Action,
        access: &Access,
        found: Option<(Window<'w>, u64)>,
        pending: &mut Mask,
    ) -> Option<Reach<'w>> {
        let (pointer, spot, first) = (PointerOperands::of(&action.args), frame.spot(action.site), pending.first()?);
        let (address, write) = (|lane| join(frame.words(pointer.words(), lane)), !is_load(action));
        let mut offsets = Register::ZERO;
        let lanes = found.map_or(Mask::NONE, |(window, offset)| {
            let start = address(first) - offset;
            pending.such_that(|lane| {
                let offset = address(lane).wrapping_sub(start);
                offsets[lane] = (offset as u32).wrapping_add(window.start as u32);
                offset.saturating_add(access.size.into()) <= window.size as u64
            })
        });
        if !lanes.has(first) {
            *pending -= Mask::lane(first);
            let near = found.map(|(window, offset)| NearestBuffer { reach: window.into(), offset });
            self.fault(spot, Mask::lane(first), |lane| MemoryFault::UnknownAddress {
                address: address(lane),
                bytes: access.size,
                write,
                near,
            });
            return None;
        }
        *pending -= lanes;
        if self.checked {
            let alignment = access.alignment;
            let misaligned = lanes - frame[pointer.words()[0]].lanes_aligned(self.level, alignment);
            self.fault(spot, misaligned, |lane| MemoryFault::MisalignedAddress {
                address: address(lane),
                alignment,
                write,
            });
        }
        found.map(|(window, _)| Reach { window, lanes, offsets })
    }
}

fn is_load(action: &Action) -> bool {
    matches!(action.effect, Effect::Load(_))
}

fn split(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}

fn join([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

//! Which bytes each lane of an access reaches, and what is wrong with that.

use spvray_module::{Form, Sequence};

use super::frame::Frame;
use super::{Call, Wave};
use crate::bind::cells::Window;
use crate::bind::footprint::{Footprint, READ, WRITTEN};
use crate::check::fault::{Manner, MemoryFault, NearestBuffer};
use crate::code::finding_kind::Checks;
use crate::code::ir::{Access, Atomic, Effect, PointerOperands, Space};
use crate::code::lanes::{Mask, Register};
use crate::code::program::Action;
use crate::code::site::Spot;

/// Lanes whose accesses are within one window, and where in its cells each starts.
pub struct Reach<'w> {
    pub window: Window<'w>,
    pub lanes: Mask,
    pub offsets: Register,
}

impl Reach<'_> {
    #[inline(never)]
    fn mark(&self, footprint: &Footprint, action: &Action, access: &Access) {
        let how = if is_load(action) { READ } else { WRITTEN };
        let Some(marks) = footprint.marks(self.window.owner, how).filter(|_| !self.lanes.is_empty()) else { return };
        // An atomic takes whole words, even at an address that is not aligned.
        let kept_bits = if matches!(action.effect, Effect::Atomic(..)) { !3 } else { !0 };
        for start in self.lanes.map(|lane| self.offsets[lane] & kept_bits) {
            access.fields.iter().for_each(|it| marks.mark((start + it.offset) as usize, it.size as usize, how));
        }
    }
}

impl<'a> Wave<'a> {
    /// Takes from `pending` some lanes that point into one window, and reports those of them that are out of range.
    #[inline(always)]
    pub(super) fn reach<'w>(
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
            if access.space == Space::PushConstants && self.launch.prepared.options.checks == Checks::All {
                self.check_push_index(access, spot, offsets, inside);
            }
            let offsets = Register(offsets.0.map(|offset| offset.wrapping_add(window.start as u32)));
            break Reach { window, lanes: inside, offsets };
        };
        if let Some(footprint) = &self.launch.memory.footprint {
            reach.mark(footprint, action, access);
        }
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

    fn check_push_index(&mut self, access: &Access, spot: Spot, offsets: &Register, lanes: Mask) {
        let members = access.variable.iter().flat_map(|variable| match &variable.1.form {
            Form::Struct { members, .. } => &members[..],
            _ => &[],
        });
        for array in members.filter(|member| matches!(member.shape.form, Form::Sequence { kind: Sequence::Array, .. }))
        {
            let Form::Sequence { stride, .. } = array.shape.form else { continue };
            let inside = lanes.such_that(|lane| offsets[lane].wrapping_sub(array.offset) < array.shape.size);
            let indices = Register(offsets.0.map(|offset| offset.wrapping_sub(array.offset) / stride.max(1)));
            for (_, same) in indices.groups(self.level, inside) {
                self.remark(spot, self.beside(same, inside - same), |_| MemoryFault::NonUniformPushIndex);
            }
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
        let (address, write, bytes) = (|lane| frame.bits(&pointer.words(), lane), !is_load(action), access.size);
        let root = action.args.last_chunk::<2>().copied().filter(|_| access.has_root);
        let memory = self.launch.memory;
        let home = |lane| {
            let root = frame.bits(&root?, lane);
            let (window, offset) = memory.locate(root).filter(|&(window, offset)| offset < window.size as u64)?;
            Some(NearestBuffer {
                reach: window.into(),
                offset: address(lane).wrapping_sub(root - offset).cast_signed(),
            })
        };
        let (start, mut offsets) = (address(first) - found.map_or(0, |(_, offset)| offset), Register::ZERO);
        let lanes = found.map_or(Mask::NONE, |(window, _)| {
            pending.such_that(|lane| {
                let offset = address(lane).wrapping_sub(start);
                offsets[lane] = (offset as u32).wrapping_add(window.start as u32);
                offset.saturating_add(bytes.into()) <= window.size as u64
            })
        });
        let Some((window, _)) = found.filter(|_| lanes.has(first)) else {
            *pending -= Mask::lane(first);
            let before =
                found.map(|(window, offset)| NearestBuffer { reach: window.into(), offset: offset.cast_signed() });
            self.fault(spot, Mask::lane(first), |lane| MemoryFault::UnknownAddress {
                address: address(lane),
                bytes,
                write,
                near: home(lane).or(before),
            });
            return None;
        };
        *pending -= lanes;
        if let Some(root) = root {
            let is_past = |it: &NearestBuffer| it.offset.saturating_add(bytes.into()) > it.reach.size() as i64;
            let from_afar = lanes.such_that(|lane| frame.bits(&root, lane) < start);
            for (lane, from) in from_afar.filter_map(|lane| Some((lane, home(lane).filter(is_past)?))) {
                self.fault(spot, Mask::lane(lane), |_| MemoryFault::StrayAddress {
                    bytes,
                    write,
                    from,
                    landed: window.into(),
                });
            }
        }
        if self.checked {
            let alignment = access.alignment;
            let misaligned = lanes - frame[pointer.words()[0]].lanes_aligned(self.level, alignment);
            self.fault(spot, misaligned, |lane| MemoryFault::MisalignedAddress {
                address: address(lane),
                alignment,
                write,
            });
        }
        Some(Reach { window, lanes, offsets })
    }
}

fn is_load(action: &Action) -> bool {
    matches!(action.effect, Effect::Load(_))
}

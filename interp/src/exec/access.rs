//! Loads, stores and atomics. Every address is bounded, checks or no checks: out of range, a load gives zeros and a
//! store does nothing.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use spvray_job::{Descriptor, Resource};

use super::frame::Frame;
use super::{Call, Wave};
use crate::bind::cells::{Owner, Window};
use crate::check::{Key, Note};
use crate::code::descriptor;
use crate::code::finding_kind::{Checks, FindingKind};
use crate::code::ir::{Access, Atomic, Effect, Space};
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
            for (field, &result) in access.fields.iter().zip(&action.results) {
                let read = |lane: usize| {
                    window.cells.read(offsets[lane] as usize + field.offset as usize, field.size as usize)
                };
                let result = &mut frame[result];
                if uniform {
                    *result = Register::splat(read(first));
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
        let mut pending = mask;
        while let Some(Reach { window, lanes, offsets }) = self.reach(frame, action, access, mask, &mut pending, call) {
            if let Some(overlaid) = self.overlaid(window) {
                overlaid.store(frame, &action.args[2..], access, lanes, &offsets);
                continue;
            }
            self.enter_fields(window.owner, access, false, lanes, &offsets);
            for lane in lanes {
                for (field, &value) in access.fields.iter().zip(&action.args[2..]) {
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
        frame.clear(&action.results, mask);
        while let Some(Reach { window, lanes, offsets }) = self.reach(frame, action, access, mask, &mut pending, call) {
            if atomic != Atomic::Load {
                self.enter_fields(window.owner, access, true, lanes, &offsets);
            }
            for lane in lanes {
                let [value, comparator] =
                    [2, 2 + width].map(|first| frame.bits(&action.args[first..first + width], lane));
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
        let descriptors = frame[action.args[0]];
        for (word, lanes) in descriptors.groups(self.level, mask) {
            let window =
                self.descriptor(word, frame.spot(action.site), lanes, mask).and_then(|found| self.window(found));
            frame[action.results[0]].fill_masked(window.map_or(0, |window| window.size as u32), lanes);
        }
    }

    /// Looks up the descriptor that `lanes` have, out of the `running` ones.
    pub(super) fn descriptor(&mut self, word: u32, spot: Spot, lanes: Mask, running: Mask) -> Option<&'a Descriptor> {
        let (launch, (slot, element)) = (self.launch, descriptor::split(word));
        let bound = launch.slots.get(slot).map_or(&[][..], Vec::as_slice);
        let binding =
            || launch.prepared.slots.binding(slot).map(|(set, binding)| format!("set {set}, binding {binding}"));
        if element >= bound.len() {
            self.fault(FindingKind::DescriptorIndex, spot, lanes, |_| {
                let index = if element == descriptor::LAST_ELEMENT as usize {
                    "a negative or huge index".into()
                } else {
                    format!("the index {element}")
                };
                let message = binding()
                    .map(|binding| format!("{index} is outside {binding}, which has {} descriptors", bound.len()));
                Note::new(
                    "VUID-vkCmdTraceRaysKHR-None-08114",
                    message.unwrap_or_else(|| "a null pointer or descriptor is used".into()),
                )
            });
        } else if word & descriptor::NON_UNIFORM == 0
            && lanes != running
            && bound.len() > 1
            && launch.prepared.options.checks == Checks::All
        {
            let divergent = lanes
                .such_that(|lane| !(self.possible_subgroup(lane) & (running - lanes - self.watch.muted)).is_empty());
            self.remark(
                FindingKind::NonUniformIndex,
                Key::of_line(&launch.prepared.job, launch.prepared.at(spot)),
                spot,
                divergent,
                |_| {
                    let message = format!(
                        "the index into {} is {element} here and differs within the subgroup, without NonUniform",
                        binding().unwrap_or_default()
                    );
                    Note::new("VUID-RuntimeSpirv-None-10148 and -subgroupSize-10149", message)
                },
            );
        }
        bound.get(element)
    }

    /// The bytes that a descriptor gives access to.
    pub(super) fn window(&self, descriptor: &Descriptor) -> Option<Window<'a>> {
        let whole = self.launch.memory.window(descriptor.resource()?);
        Some(match *descriptor {
            Descriptor::Buffer(range) | Descriptor::TexelBuffer(range, _) => {
                Window { start: range.offset, size: range.size, ..whole }
            }
            _ => whole,
        })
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
        let (launch, spot) = (self.launch, frame.spot(action.site));
        let (base, offsets) = (&frame[action.args[0]], &frame[action.args[1]]);
        let reach = loop {
            let first = pending.first()?;
            let (window, lanes) = match access.space {
                Space::Address => match self.reach_address(frame, action, access, pending) {
                    Some(reach) => break reach,
                    None => continue,
                },
                Space::Descriptor => {
                    let lanes = *pending & base.lanes_equal(self.level, base[first]);
                    (self.descriptor(base[first], spot, lanes, running).and_then(|found| self.window(found)), lanes)
                }
                Space::PushConstants => (Some(Window::whole(&launch.push_constants, Owner::PushConstants)), *pending),
                Space::Workgroup => (Some(Window::whole(&call.workgroup.memory, Owner::Workgroup)), *pending),
                Space::Record => {
                    let window = launch.records(call.region).map(|records| {
                        let data = records.data(call.records[first] as usize);
                        Window { start: data.start, size: data.len(), ..records.window }
                    });
                    (window, *pending & call.records.lanes_equal(self.level, call.records[first]))
                }
            };
            *pending -= lanes;
            let Some(window) = window else { continue };
            let last = (window.size as u32).checked_sub(access.size);
            let inside = last.map_or(Mask::NONE, |last| lanes & offsets.lanes_at_most(self.level, last));
            if inside != lanes {
                self.out_of_range(frame, action, access, window, lanes - inside);
            }
            break Reach {
                window,
                lanes: inside,
                offsets: Register(offsets.0.map(|offset| offset.wrapping_add(window.start as u32))),
            };
        };
        if self.logs(reach.window.owner) {
            let kind = match action.effect {
                Effect::Atomic(_, atomic) => [atomic != Atomic::Load, true],
                ref effect => [matches!(effect, Effect::Store(_)), false],
            };
            let offsets = &reach.offsets;
            let fields = |lane: usize| {
                access
                    .fields
                    .iter()
                    .map(move |field| (lane, (offsets[lane] + field.offset) as usize, field.size as usize))
            };
            self.log(reach.window.owner, spot, kind, reach.lanes.flat_map(fields));
        }
        Some(reach)
    }

    /// The same for device addresses. `None` if the first lane has a bad one.
    fn reach_address(
        &mut self,
        frame: &Frame,
        action: &Action,
        access: &Access,
        pending: &mut Mask,
    ) -> Option<Reach<'a>> {
        let (launch, spot, first) = (self.launch, frame.spot(action.site), pending.first()?);
        let address = |lane| join(frame.words(&action.args, lane));
        let found = launch
            .memory
            .buffer_before(address(first))
            .map(|(start, buffer)| (start, launch.memory.window(Resource::Buffer(buffer))));
        let mut offsets = Register::ZERO;
        let lanes = found.map_or(Mask::NONE, |(start, window)| {
            pending.such_that(|lane| {
                let offset = address(lane).wrapping_sub(start);
                offsets[lane] = offset as u32;
                offset.saturating_add(access.size.into()) <= window.size as u64
            })
        });
        if !lanes.has(first) {
            *pending -= Mask::lane(first);
            self.fault(FindingKind::DeviceAddress, spot, Mask::lane(first), |lane| {
                let near = found.map_or(String::new(), |(start, window)| {
                    format!(
                        ": it is at byte {} of {}, which has {}",
                        address(lane) - start,
                        launch.name_of(window.owner),
                        window.size
                    )
                });
                let message = format!(
                    "the {}-byte {} at the address {:#x} is not within any buffer{near}",
                    access.size,
                    verb(action),
                    address(lane)
                );
                Note::new("VUID-RuntimeSpirv-PhysicalStorageBuffer64-11819", message)
            });
            return None;
        }
        *pending -= lanes;
        if self.checked {
            let misaligned = lanes.such_that(|lane| address(lane) & u64::from(access.alignment - 1) != 0);
            self.fault(FindingKind::DeviceAddress, spot, misaligned, |lane| {
                let message = format!(
                    "the address {:#x} is not aligned to {} bytes, as this {} promises",
                    address(lane),
                    access.alignment,
                    verb(action)
                );
                Note::new("VUID-RuntimeSpirv-PhysicalStorageBuffer64-06315", message)
            });
        }
        found.map(|(_, window)| Reach { window, lanes, offsets })
    }

    #[cold]
    fn out_of_range(&mut self, frame: &Frame, action: &Action, access: &Access, window: Window, lanes: Mask) {
        let launch = self.launch;
        let (kind, rule, holder) = match access.space {
            Space::Record => (FindingKind::ShortRecord, "Vulkan, Shader Binding Table", "the data of its record in "),
            Space::PushConstants => (FindingKind::BufferRange, "VUID-vkCmdTraceRaysKHR-None-08601", ""),
            _ => {
                (FindingKind::BufferRange, "VUID-vkCmdTraceRaysKHR-uniformBuffers-06935 and -storageBuffers-06936", "")
            }
        };
        self.fault_of(kind, Key::Memory(window.owner), frame.spot(action.site), lanes, |lane| {
            let offset = frame[action.args[1]][lane];
            let part = access.variable.as_ref().and_then(|variable| variable.1.part_at(offset, access.size));
            let place = match part {
                _ if offset >= 1 << 31 => "at a negative or huge index".into(),
                Some(path) => format!("of `{}`, at byte {offset},", path.trim_start_matches('.')),
                None => format!("at byte {offset}"),
            };
            let (size, verb, name) = (access.size, verb(action), launch.name_of(window.owner));
            Note::new(
                rule,
                format!("the {size}-byte {verb} {place} is outside the {} bytes of {holder}{name}", window.size),
            )
        });
    }
}

fn verb(action: &Action) -> &'static str {
    if matches!(action.effect, Effect::Load(_)) { "read" } else { "write" }
}

fn split(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}

fn join([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

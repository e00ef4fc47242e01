//! Accesses to resources that are watched: a reference run enters its writes in the ledger, and a replay keeps its own
//! in overlays.

use std::sync::MutexGuard;

use spvray_job::{Format, Resource};

use crate::bind::cells::{Owner, Window};
use crate::bind::ledger::{ElementType, Writer};
use crate::bind::overlay::Overlay;
use crate::code::ir::Access;
use crate::code::lanes::{Mask, Reg, Register};
use crate::exec::Wave;
use crate::exec::frame::Frame;

/// The overlays of a wave's lanes, for one resource.
pub struct Overlaid<'w> {
    overlays: MutexGuard<'w, Vec<Overlay>>,
    window: Window<'w>,
    resource: Resource,
}

impl Wave<'_> {
    /// `None` unless accesses through `window` must go to overlays.
    #[inline(always)]
    pub(in crate::exec) fn overlaid<'w>(&'w self, window: Window<'w>) -> Option<Overlaid<'w>> {
        let overlays = self.variations.0.as_ref()?.overlays.as_ref()?;
        let Owner::Resource(resource) = window.owner else { return None };
        self.launch.memory.is_output(resource).then(|| Overlaid {
            overlays: overlays.lock().expect("one thread has it"),
            window,
            resource,
        })
    }

    /// Enters a store or an atomic in the ledger, if there is one.
    #[inline(always)]
    pub(in crate::exec) fn enter_fields(
        &self,
        owner: Owner,
        access: &Access,
        atomic: bool,
        lanes: Mask,
        offsets: &Register,
    ) {
        let Some(account) = self.launch.memory.ledger.account(owner) else { return };
        let mut fields = access.fields.iter();
        while let Some(field) = fields.next() {
            let tag = field.packing.map_or(ElementType::Scalar(field.ty), ElementType::Packed).tag();
            lanes.for_each(|lane| {
                account.enter((offsets[lane] + field.offset) as usize, tag, self.writer(lane, atomic))
            });
            if field.ty.bits() == 64 {
                fields.next();
            }
        }
    }

    /// The same for texels, each given by its lane and its offset in the resource.
    #[inline(always)]
    pub(in crate::exec) fn enter_texels(
        &self,
        owner: Owner,
        format: Format,
        all: impl Iterator<Item = (usize, usize)>,
    ) {
        if let Some(account) = self.launch.memory.ledger.account(owner) {
            let tag = ElementType::Texel(format).tag();
            all.for_each(|(lane, offset)| account.enter(offset, tag, self.writer(lane, false)));
        }
    }

    fn writer(&self, lane: usize, atomic: bool) -> Writer {
        let invocation = self.launch.grid.index(self.invocations.id(lane));
        Writer { dispatch: self.launch.number as u32, invocation, atomic }
    }
}

/// Offsets count from the start of the resource.
impl Overlaid<'_> {
    fn of(&mut self, lane: usize) -> &mut Overlay {
        let count = self.overlays.len();
        &mut self.overlays[lane % count]
    }

    /// Corrects a load in the lanes that have written to the resource.
    pub fn load(mut self, frame: &mut Frame, results: &[Reg], access: &Access, lanes: Mask, offsets: &Register) {
        let (cells, resource) = (self.window.cells, self.resource);
        for lane in lanes {
            let overlay = self.of(lane);
            for (field, &result) in access.fields.iter().zip(results).filter(|_| overlay.touches(resource)) {
                let place = (resource, (offsets[lane] + field.offset) as usize);
                frame[result][lane] = overlay.read(cells, place, field.size as usize);
            }
        }
    }

    pub fn store(mut self, frame: &Frame, values: &[Reg], access: &Access, lanes: Mask, offsets: &Register) {
        let (cells, resource) = (self.window.cells, self.resource);
        for lane in lanes {
            for (field, &value) in access.fields.iter().zip(values) {
                let place = (resource, (offsets[lane] + field.offset) as usize);
                self.of(lane).write(cells, place, field.size as usize, frame[value][lane]);
            }
        }
    }

    /// Carries out an atomic on `size` bytes, and returns what they held.
    pub fn update(mut self, lane: usize, offset: usize, size: usize, update: impl Fn(u64) -> Option<u64>) -> u64 {
        let (cells, place) = (self.window.cells, (self.resource, offset));
        let old = u128::from_le_bytes(self.of(lane).bytes(cells, place, size)) as u64;
        update(old).into_iter().for_each(|new| self.of(lane).write_bytes(cells, place, &new.to_le_bytes()[..size]));
        old
    }

    pub fn read_texel(&mut self, lane: usize, offset: usize, format: Format) -> [u32; 4] {
        let (cells, place) = (self.window.cells, (self.resource, offset));
        format.decode(&self.of(lane).bytes(cells, place, format.texel_size()))
    }

    pub fn write_texel(&mut self, lane: usize, offset: usize, format: Format, texel: [u32; 4]) {
        let (cells, place, mut bytes) = (self.window.cells, (self.resource, offset), [0; 16]);
        format.encode(texel, &mut bytes);
        self.of(lane).write_bytes(cells, place, &bytes[..format.texel_size()]);
        self.of(lane).texels.insert(place, texel);
    }
}

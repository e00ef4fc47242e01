//! What a wave's checks remember while it runs one task.

use spvray_job::Resource;

use crate::check::Sighting;
use crate::code::lanes::{Mask, Register};
use crate::code::site::Spot;

#[derive(Default)]
pub struct Watch {
    pub sightings: Vec<(Sighting, Mask)>,
    /// The lanes in which the current effect, or a trace or call around it, has met a fault or the consequence of one.
    /// They report nothing more until it ends, and its results there are stand-ins.
    pub muted: Mask,
    /// The number of workgroup barriers passed.
    pub epoch: u32,
    fenced: Mask,
    used_atomics: Mask,
    /// The lanes that may have synchronised with another invocation. Their accesses are not searched for races.
    pub synchronised: Mask,
    pub synchronised_in: Option<u32>,
    /// The last effect to consume a NaN without being an output, and the origins of what it consumed.
    pub nans: Option<(Spot, Box<Register>)>,
    /// The unfilled images that it has written to.
    pub filled: Vec<Resource>,
    pub touches: usize,
    pub printed_bytes: usize,
}

impl Watch {
    pub fn fence(&mut self, mask: Mask, whole_subgroup: bool) {
        self.fenced |= mask;
        if whole_subgroup {
            self.synchronised |= mask;
        }
        self.note_atomics(Mask::NONE);
    }

    /// The origins of what the effect at `spot` has just consumed, if a NaN was among that, and otherwise zeros.
    pub fn nans_consumed_at(&self, spot: Spot) -> Register {
        self.nans.as_ref().filter(|(at, _)| *at == spot).map_or(Register::ZERO, |(_, origins)| **origins)
    }

    pub fn note_atomics(&mut self, lanes: Mask) {
        self.used_atomics |= lanes;
        let both = self.fenced & self.used_atomics;
        self.synchronised |= both;
        self.synchronised_in = self.synchronised_in.or((!both.is_empty()).then_some(self.epoch));
    }
}

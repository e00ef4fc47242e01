//! What a wave has to tell: findings, printed text, and the accesses to search for races.

use serde::{Deserialize, Serialize};

use super::Wave;
use super::frame::Frame;
use crate::bind::cells::Owner;
use crate::check::Sighting;
use crate::check::fault::Manner;
use crate::check::race::{Accesses, Touch};
use crate::code::finding_kind::{Checks, FindingKind};
use crate::code::lanes::{LANES, Mask};
use crate::code::print::{Printed, Template};
use crate::code::program::Action;
use crate::code::site::Spot;
use crate::tape::coverage::Reached;

/// The most that one wave keeps.
const MAX_PRINTED_BYTES: usize = 1 << 17;
const MAX_TOUCHES: usize = 1 << 19;

#[derive(Default)]
pub struct Report {
    pub work: Work,
    pub halted: bool,
    /// Each with the launch IDs that met it.
    pub sightings: Vec<(Sighting, Vec<[u32; 3]>)>,
    pub printed: Vec<Printed>,
    pub printing_cut: bool,
    pub accesses: Vec<Accesses>,
    pub accesses_cut: bool,
    /// The first epoch in which one of the workgroup may have synchronised with another workgroup.
    pub synchronised_in: Option<u32>,
    pub reached: Reached,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Work {
    pub invocations: u64,
    pub rays: u64,
    /// Whether any ray had a candidate or a hit.
    pub met_geometry: bool,
    /// The steps in shaders' own code, and their sum over the lanes that were live.
    steps: u64,
    live_steps: u64,
}

impl Work {
    pub fn add(&mut self, other: Self) {
        self.invocations += other.invocations;
        self.rays += other.rays;
        self.met_geometry |= other.met_geometry;
        self.steps += other.steps;
        self.live_steps += other.live_steps;
    }

    pub fn add_steps(&mut self, steps: u64, live: Mask) {
        self.steps += steps;
        self.live_steps += steps * u64::from(live.len());
    }

    pub fn live_share(&self) -> Option<f64> {
        (self.steps > 0).then(|| self.live_steps as f64 / self.steps as f64 / LANES as f64)
    }
}

impl Report {
    pub fn has_news(&self) -> bool {
        self.halted
            || !self.sightings.is_empty()
            || !self.printed.is_empty()
            || !self.accesses.is_empty()
            || !self.reached.is_empty()
    }
}

impl Wave<'_> {
    pub(super) fn print(&mut self, frame: &Frame, action: &Action, template: &Template, mask: Mask) {
        for lane in mask {
            if self.watch.printed_bytes > MAX_PRINTED_BYTES {
                self.report.printing_cut = true;
                return;
            }
            let text = template.render(&action.args.iter().map(|&reg| frame[reg][lane]).collect::<Vec<_>>());
            self.watch.printed_bytes += size_of::<Printed>() + text.len();
            self.report.printed.push(Printed {
                dispatch: self.launch.number,
                launch_id: self.invocations.id(lane),
                text,
            });
        }
    }

    /// Whether accesses to some memory are logged.
    #[inline]
    pub(super) fn logs(&self, owner: Owner) -> bool {
        let shared = || match owner {
            Owner::Resource(resource) => self.launch.writable.contains(&resource),
            _ => owner == Owner::Workgroup,
        };
        self.launch.prepared.options.checks == Checks::All
            && self.launch.prepared.reports(FindingKind::DataRace)
            && shared()
    }

    /// Logs accesses, each a lane with an offset and a size.
    pub(super) fn log(
        &mut self,
        owner: Owner,
        spot: Spot,
        manner: Manner,
        all: impl Iterator<Item = (usize, usize, usize)>,
    ) {
        if self.watch.touches > MAX_TOUCHES {
            self.report.accesses_cut = true;
            return;
        }
        let (watch, mut lanes, mut touches) = (&mut self.watch, Mask::NONE, Vec::<Touch>::new());
        for (lane, offset, size) in all {
            let (offset, size, again) = (offset as u32, size as u32, lanes.has(lane));
            lanes |= Mask::lane(lane);
            match touches.last_mut() {
                _ if (watch.muted | watch.synchronised).has(lane) => {}
                Some(last) if again && last.offset + last.size == offset => last.size += size,
                _ => {
                    touches.push(Touch { invocation: self.launch.grid.index(self.invocations.id(lane)), offset, size })
                }
            }
        }
        if manner.atomic {
            watch.note_atomics(lanes);
        }
        watch.touches += touches.len() + 4;
        self.report.accesses.push(Accesses { owner, spot, manner, epoch: watch.epoch, touches });
    }

    /// Moves all that the wave has to tell into its task's report.
    pub(super) fn finish(&mut self, report: &mut Report) {
        let mut own = std::mem::take(&mut self.report);
        let ids = |lanes: Mask| lanes.map(|lane| self.invocations.id(lane)).collect();
        report.sightings.extend(self.watch.sightings.drain(..).map(|(sighting, lanes)| (sighting, ids(lanes))));
        own.work.invocations = self.invocations.live.len().into();
        report.work.add(own.work);
        report.printed.append(&mut own.printed);
        report.accesses.append(&mut own.accesses);
        // A barrier passes on to the whole workgroup what one of its invocations has acquired.
        report.synchronised_in = report.synchronised_in.into_iter().chain(self.watch.synchronised_in).min();
        if let Some(epoch) = report.synchronised_in {
            report.accesses.retain(|accesses| accesses.owner == Owner::Workgroup || accesses.epoch <= epoch);
        }
        report.printing_cut |= own.printing_cut;
        report.accesses_cut |= own.accesses_cut;
    }
}

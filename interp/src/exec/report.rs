//! What a wave has to tell: findings, printed text, and the accesses to search for races.

use super::frame::Frame;
use super::{Halt, Wave};
use crate::bind::cells::Owner;
use crate::check::race::{Accesses, Manner, Touch};
use crate::check::{Key, Note, Sighting, undefined};
use crate::code::finding_kind::{Checks, FindingKind};
use crate::code::ir::Rule;
use crate::code::lanes::{Mask, Register};
use crate::code::origin::{self, STAND_IN};
use crate::code::print::{Printed, Template};
use crate::code::program::{Action, Watched};
use crate::code::site::Spot;
use crate::tape::coverage::Reached;

/// The most that one wave keeps.
const MAX_PRINTED_BYTES: usize = 1 << 17;
const MAX_TOUCHES: usize = 1 << 19;

#[derive(Default)]
pub struct Report {
    pub invocations: u64,
    pub rays: u64,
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

impl Report {
    pub fn has_news(&self) -> bool {
        self.halted
            || !self.sightings.is_empty()
            || !self.printed.is_empty()
            || !self.accesses.is_empty()
            || !self.reached.is_empty()
    }
}

/// The state of a wave's checks.
#[derive(Default)]
pub struct Watch {
    sightings: Vec<(Sighting, Mask)>,
    /// The lanes in which the current effect, or a trace or call around it, has met a fault or the consequence of one.
    /// They report nothing more until it ends, and its results there are stand-ins.
    pub muted: Mask,
    /// The number of workgroup barriers passed.
    pub epoch: u32,
    fenced: Mask,
    used_atomics: Mask,
    /// The lanes that may have synchronised with another invocation. Their accesses are not searched for races.
    synchronised: Mask,
    synchronised_in: Option<u32>,
    /// The last effect to consume a NaN without being an output, and the origins of what it consumed.
    nans: Option<(Spot, Box<Register>)>,
    touches: usize,
    printed_bytes: usize,
}

impl Watch {
    pub fn fence(&mut self, mask: Mask, whole_subgroup: bool) {
        self.fenced |= mask;
        if whole_subgroup {
            self.synchronised |= mask;
        }
        self.note_atomics(Mask::NONE);
    }

    fn note_atomics(&mut self, lanes: Mask) {
        self.used_atomics |= lanes;
        let both = self.fenced & self.used_atomics;
        self.synchronised |= both;
        self.synchronised_in = self.synchronised_in.or((!both.is_empty()).then_some(self.epoch));
    }
}

impl<'a> Wave<'a> {
    /// Reports a fault at `spot`. One source line gives one finding.
    pub(super) fn fault(&mut self, kind: FindingKind, spot: Spot, lanes: Mask, note: impl FnOnce(usize) -> Note) {
        if !lanes.is_empty() {
            let prepared = self.launch.prepared;
            self.fault_of(kind, Key::of_line(&prepared.job, prepared.at(spot)), spot, lanes, note);
        }
    }

    /// Reports a fault whose cause is `key`, and mutes its lanes. `note` describes it in one lane.
    #[cold]
    pub(super) fn fault_of(
        &mut self,
        kind: FindingKind,
        key: Key,
        spot: Spot,
        lanes: Mask,
        note: impl FnOnce(usize) -> Note,
    ) {
        self.remark(kind, key, spot, lanes, note);
        if self.checked {
            self.watch.muted |= lanes;
        }
    }

    /// Reports something that leaves results as they are.
    pub(super) fn remark(
        &mut self,
        kind: FindingKind,
        key: Key,
        spot: Spot,
        lanes: Mask,
        note: impl FnOnce(usize) -> Note,
    ) {
        let lanes = self.witnesses(kind, lanes - self.watch.muted);
        let Some(first) = lanes.first().filter(|_| self.launch.prepared.reports(kind)) else { return };
        let nan = self.watch.nans.as_ref().filter(|(at, _)| kind == FindingKind::RayArgument && *at == spot);
        let nan = nan.map(|(_, origins)| origins[first]).filter(|&origin| origin != 0 && origin::is_nan(origin));
        let sighting = || {
            let mut note = note(first);
            if let Some(origin) = nan {
                note = note.related(undefined::NAN_MADE, self.launch.prepared.origins.place(origin));
            }
            Sighting { kind, key, note, stack: [&self.stack[..], &[spot]].concat() }
        };
        if self.is_recording() {
            return self.record_finding(spot, sighting());
        }
        match self.watch.sightings.iter_mut().find(|(known, _)| (known.kind, known.key) == (kind, key)) {
            Some((known, seen)) => {
                if seen.first() > Some(first) {
                    *known = sighting();
                }
                *seen |= lanes;
            }
            None => self.watch.sightings.push((sighting(), lanes)),
        }
    }

    /// Looks at the origins of what an effect consumes. Returns the lanes that were muted before.
    #[inline]
    pub(super) fn before(&mut self, frame: &Frame, action: &Action, watched: &Watched, mask: Mask) -> Mask {
        let muted = self.watch.muted;
        let marked = mask & frame[watched.consumed].lanes_nonzero(self.level);
        if !marked.is_empty() {
            self.consume(&frame[watched.consumed], frame.spot(action.site), action, marked);
        }
        muted
    }

    #[cold]
    fn consume(&mut self, origins: &Register, spot: Spot, action: &Action, marked: Mask) {
        let prepared = self.launch.prepared;
        for (origin, lanes) in origins.groups(self.level, marked) {
            let note = |_| undefined::note(&prepared.origins, origin, action.effect.consumer());
            if origin == STAND_IN {
                self.watch.muted |= lanes;
            } else if !origin::is_nan(origin) {
                self.fault_of(
                    FindingKind::UndefinedValue,
                    Key::of_line(&prepared.job, prepared.origins.place(origin)),
                    spot,
                    lanes,
                    note,
                );
            } else if action.effect.is_output() {
                self.remark(
                    FindingKind::NanOutput,
                    Key::of_line(&prepared.job, prepared.origins.place(origin)),
                    spot,
                    lanes,
                    note,
                );
            } else {
                self.watch.nans = Some((spot, Box::new(*origins)));
            }
        }
    }

    /// Marks an effect's results as stand-ins in the lanes that are muted.
    #[inline]
    pub(super) fn after(&mut self, frame: &mut Frame, watched: &Watched, muted_before: Mask) {
        let muted = std::mem::replace(&mut self.watch.muted, muted_before);
        frame[watched.made] = Register::ZERO;
        if !muted.is_empty() {
            watched
                .result_origins
                .iter()
                .chain([&watched.made])
                .for_each(|&reg| frame[reg].fill_masked(STAND_IN, muted));
        }
    }

    pub(super) fn check(&mut self, frame: &mut Frame, action: &Action, rule: &Rule, mask: Mask) {
        frame[action.results[0]] = Register::ZERO;
        let broken = mask & frame[action.args[0]].lanes_nonzero(self.level);
        let kind = match rule {
            Rule::DivisionByZero(_) => FindingKind::DivisionByZero,
            Rule::DivisionOverflow => FindingKind::DivisionOverflow,
            Rule::Index { descriptor: true, .. } => FindingKind::DescriptorIndex,
            Rule::Index { .. } => FindingKind::ArrayIndex,
            Rule::Unreachable => FindingKind::Unreachable,
            Rule::MissingLocation(_) => FindingKind::MissingLocation,
            Rule::RecordWrite | Rule::AttributeWrite => FindingKind::ReadOnlyWrite,
        };
        self.fault(kind, frame.spot(action.site), broken, |lane| {
            let shown = frame.bits(&action.args[1..], lane);
            match rule {
                Rule::DivisionByZero(ty) => Note::new(
                    "SPIR-V, OpUDiv and OpSDiv",
                    format!("the integer {} is divided by zero", ty.decode(shown)),
                ),
                Rule::DivisionOverflow => {
                    Note::new("SPIR-V, OpSDiv", "the least integer is divided by -1, which overflows".into())
                }
                Rule::Index { ty, length, of, .. } => {
                    let message =
                        format!("the index {} is outside {of}, which has {length} elements", ty.decode(shown));
                    Note::new("Vulkan, Shader Out-of-Bounds Memory Access", message)
                }
                Rule::Unreachable => {
                    Note::new("SPIR-V, OpUnreachable", "code that was declared unreachable is reached".into())
                }
                Rule::MissingLocation(location) => Note::new(
                    "SPV_NV_ray_tracing, OpTraceNV and OpExecuteCallableNV",
                    format!("no payload or callable data has location {location}"),
                ),
                Rule::RecordWrite => {
                    Note::new("Vulkan, Shader Binding Table", "a shader record is written, and it is read-only".into())
                }
                Rule::AttributeWrite => Note::new(
                    "VUID-StandaloneSpirv-HitAttributeKHR-04703",
                    "a hit attribute is written outside an intersection shader".into(),
                ),
            }
        });
    }

    /// Checks the hit kinds that an intersection shader reports.
    pub(super) fn check_hit_kinds(&mut self, kinds: &Register, spot: Spot, mask: Mask) {
        let beyond = mask - kinds.lanes_at_most(self.level, 127);
        if beyond.is_empty() {
            return;
        }
        let note = |lane: usize| {
            let message = format!("the hit kind is {}, and the greatest allowed is 127", kinds[lane]);
            Note::new("VUID-RuntimeSpirv-OpReportIntersectionKHR-06998", message)
        };
        // The conformance suite itself reports a triangle's kinds, so every driver takes them.
        let (loose, prepared) = (beyond.such_that(|lane| matches!(kinds[lane], 0xFE | 0xFF)), self.launch.prepared);
        self.remark(FindingKind::LooseHitKind, Key::of_line(&prepared.job, prepared.at(spot)), spot, loose, note);
        self.fault(FindingKind::HitKind, spot, beyond - loose, note);
    }

    #[cold]
    pub(super) fn out_of_steps(&mut self, spot: Spot, mask: Mask) -> Halt {
        let message = format!(
            "still running after the budget of {} steps; the loop may be endless",
            self.launch.prepared.options.step_budget
        );
        self.watch.muted = Mask::NONE;
        self.fault(FindingKind::StepBudget, spot, mask, |_| {
            Note::new("the step budget, which --step-budget raises", message)
        });
        Halt
    }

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
        [write, atomic]: [bool; 2],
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
        if atomic {
            watch.note_atomics(lanes);
        }
        watch.touches += touches.len() + 4;
        self.report.accesses.push(Accesses {
            owner,
            spot,
            manner: Manner { write, atomic },
            epoch: watch.epoch,
            touches,
        });
    }

    /// Moves all that the wave has to tell into its task's report.
    pub(super) fn finish(&mut self, report: &mut Report) {
        let mut own = std::mem::take(&mut self.report);
        let ids = |lanes: Mask| lanes.map(|lane| self.invocations.id(lane)).collect();
        report.sightings.extend(self.watch.sightings.drain(..).map(|(sighting, lanes)| (sighting, ids(lanes))));
        report.invocations += u64::from(self.invocations.live.len());
        report.rays += own.rays;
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

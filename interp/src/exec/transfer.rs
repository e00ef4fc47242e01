//! What passes between shaders: payloads, callable data and hit attributes, and a fragment's inputs and outputs.
//!
//! A payload is copied into a [`PassedData`] at the trace, each callee copies it in when it starts and back when it
//! ends, and the caller copies it out again.

use fearless_simd::Level;
use spvray_job::{Handle, Launch, Resource, Shader, Varying};

use super::frame::Frame;
use super::table::{Invoked, Wanted, record_name};
use super::{Call, OrHalt, Wave};
use crate::bind::cells::{Cells, Window};
use crate::bind::footprint::{READ, WRITTEN};
use crate::bind::table::TableKind;
use crate::check::fault::LimitFault;
use crate::code::declared::Declared;
use crate::code::ir::{CallOperands, Channel};
use crate::code::lanes::{Mask, Reg, Register};
use crate::code::origin::STAND_IN;
use crate::code::program::Action;
use crate::code::site::Spot;

/// The deepest that traces and calls may nest, and the most registers (256 MiB) that their frames may take.
const MAX_NESTING: usize = 96;
const MAX_FRAME_REGISTERS: usize = 1 << 20;

/// The words of 64 lanes, with their origins in a checked run.
#[derive(Default)]
pub struct PassedData {
    pub values: Vec<Register>,
    pub origins: Vec<Register>,
}

impl PassedData {
    /// Overwrites the lanes of `mask`, and grows if it must.
    pub fn store<'r>(
        &mut self,
        level: Level,
        values: impl Iterator<Item = &'r Register>,
        origins: impl Iterator<Item = &'r Register>,
        mask: Mask,
    ) {
        fn store<'r>(level: Level, own: &mut Vec<Register>, new: impl Iterator<Item = &'r Register>, mask: Mask) {
            for (index, register) in new.enumerate() {
                match own.get_mut(index) {
                    Some(own) => own.store_masked(level, register, mask),
                    None => own.push(*register),
                }
            }
        }
        store(level, &mut self.values, values, mask);
        store(level, &mut self.origins, origins, mask);
    }

    pub fn store_from(&mut self, level: Level, frame: &Frame, values: &[Reg], origins: &[Reg], mask: Mask) {
        self.store(level, values.iter().map(|&reg| &frame[reg]), origins.iter().map(|&reg| &frame[reg]), mask);
    }

    /// Copies itself to the last `count` results of an action. Those that it is too short for are stand-ins.
    fn load_into(&self, frame: &mut Frame, action: &Action, count: usize) {
        let (results, origins) = (last(&action.results, count), last(action.result_origins(), count));
        for (own, regs, otherwise) in [(&self.values, results, 0), (&self.origins, origins, STAND_IN)] {
            for (index, &reg) in regs.iter().enumerate() {
                match own.get(index) {
                    Some(register) => frame[reg] = *register,
                    None => frame[reg] = Register::splat(otherwise),
                }
            }
        }
    }
}

fn last(regs: &[Reg], count: usize) -> &[Reg] {
    &regs[regs.len().saturating_sub(count)..]
}

impl<'a> Wave<'a> {
    /// Runs `work` inside a trace or a call, with the data in the registers `sent`, which are its last operands.
    pub(super) fn nested(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        sent: &[Reg],
        mask: Mask,
        work: impl FnOnce(&mut Self, &mut Frame, &mut PassedData) -> OrHalt,
    ) -> OrHalt {
        let mut data = self.spare_data.pop().unwrap_or_default();
        data.store_from(self.level, frame, sent, last(action.arg_origins(), sent.len()), mask);
        if self.stack.len() < MAX_NESTING && self.frame_registers < MAX_FRAME_REGISTERS {
            work(self, frame, &mut data)?;
        } else {
            let depth = self.stack.len();
            self.fault(frame.spot(action.site), mask, |_| LimitFault::Nesting { depth });
        }
        self.hand_back(data, frame, action);
        Ok(())
    }

    /// Gives the caller what has become of its data.
    pub(super) fn hand_back(&mut self, mut data: PassedData, frame: &mut Frame, action: &Action) {
        data.load_into(frame, action, data.values.len());
        data.values.clear();
        data.origins.clear();
        self.spare_data.push(data);
    }

    /// Starts a shader for the trace, call or report at `spot`.
    pub(super) fn start(&mut self, shader: Handle<Shader>, mask: Mask, spot: Spot, call: &mut Call<'_, 'a>) -> OrHalt {
        self.stack.push(spot);
        let ran = match self.is_recorded(mask) {
            true => self.invoke_recorded(shader, mask, call),
            false => self.invoke(shader, mask, call),
        };
        self.stack.pop();
        ran
    }

    pub(super) fn call(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        sent: Option<&Declared>,
        mask: Mask,
        outer: &Call<'_, 'a>,
    ) -> OrHalt {
        let (CallOperands { sbt_index }, data) = CallOperands::split(&action.args);
        self.nested(frame, action, data, mask, |wave, frame, data| {
            let (spot, wanted) = (frame.spot(action.site), Wanted { stage: Invoked::Callable, triangles: Mask::NONE });
            let mut records = frame[sbt_index];
            for (shader, lanes) in wave.choose(wanted, &mut records, mask, spot, |_| None) {
                let launch = wave.launch;
                wave.compare_data(sent, spot, shader, lanes, |lane| {
                    record_name(launch, TableKind::Callable, records[lane], None)
                });
                let mut call = Call {
                    workgroup: outer.workgroup,
                    traversal: None,
                    data,
                    table: TableKind::Callable,
                    records: &records,
                    depth: outer.depth,
                };
                wave.start(shader, lanes, spot, &mut call)?;
            }
            Ok(())
        })
    }

    pub(super) fn receive(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        channel: Channel,
        mask: Mask,
        call: &Call<'_, 'a>,
    ) {
        match (channel, &call.traversal) {
            (Channel::Data, _) => call.data.load_into(frame, action, usize::MAX),
            (Channel::Attributes, None) => frame.clear(&action.results, mask),
            (Channel::Attributes, Some(traversal)) => {
                traversal.reported.attributes.load_into(frame, action, usize::MAX);
                for lane in mask {
                    let (hit, origins) = (&traversal.rays.hits[lane], action.result_origins());
                    let given = match &traversal.from_objects {
                        Some(objects) => objects.attribute_counts[lane] as usize,
                        None if hit.triangle => 2,
                        None => self.attributes_of(traversal.reported.shaders[lane]).map_or(0, Declared::words),
                    };
                    if hit.triangle && traversal.from_objects.is_none() {
                        frame.put(&action.results, lane, &hit.barycentrics.map(f32::to_bits));
                        frame.put(origins, lane, &[0; 2]);
                    }
                    action.results.iter().skip(given).for_each(|&reg| frame[reg][lane] = 0);
                    origins
                        .iter()
                        .zip(&action.args)
                        .skip(given)
                        .for_each(|(&reg, &unwritten)| frame[reg][lane] = frame[unwritten][lane]);
                }
            }
            (Channel::Location(location), _) => {
                for (cells, lane, word, offset) in self.varying(location, false, action.results.len(), mask) {
                    frame[action.results[word]][lane] = cells.read(offset, 4);
                }
            }
        }
    }

    pub(super) fn send(
        &mut self,
        frame: &Frame,
        action: &Action,
        channel: Channel,
        mask: Mask,
        call: &mut Call<'_, 'a>,
    ) {
        if let Channel::Location(location) = channel {
            for (cells, lane, word, offset) in self.varying(location, true, action.args.len(), mask) {
                cells.write(offset, 4, frame[action.args[word]][lane]);
            }
        } else {
            let (values, origins) = (
                action.args.iter().take(call.data.values.len()),
                action.arg_origins().iter().take(call.data.origins.len()),
            );
            call.data.store(self.level, values.map(|&reg| &frame[reg]), origins.map(|&reg| &frame[reg]), mask);
        }
    }

    /// Where each word of a fragment input or output is for each lane.
    fn varying(
        &self,
        location: u32,
        output: bool,
        words: usize,
        mask: Mask,
    ) -> impl Iterator<Item = (&'a Cells, usize, usize, usize)> {
        let given: &[Varying] = match &self.launch.dispatch.launch {
            Launch::Fragments { inputs, outputs, .. } => {
                if output {
                    outputs
                } else {
                    inputs
                }
            }
            _ => &[],
        };
        given.iter().find(|varying| varying.location == location).into_iter().flat_map(move |varying| {
            let Window { cells, owner, .. } = self.launch.memory.window(Resource::Buffer(varying.buffer));
            let first = move |lane| self.launch.grid.index(self.invocations.id(lane)) as usize * words;
            let how = if output { WRITTEN } else { READ };
            if let Some(marks) = self.launch.memory.marks(owner, how) {
                mask.for_each(|lane| marks.mark(4 * first(lane), 4 * words, how));
            }
            mask.flat_map(move |lane| (0..words).map(move |word| (cells, lane, word, 4 * (first(lane) + word))))
        })
    }

    pub(super) fn attributes_of(&self, reporter: Option<Handle<Shader>>) -> Option<&'a Declared> {
        self.launch.prepared.program(reporter?).signature.attributes.as_deref()
    }
}

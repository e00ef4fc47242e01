//! What passes between shaders: payloads, callable data and hit attributes, and a fragment's inputs and outputs.
//!
//! A payload is copied into a [`Words`] at the trace, each callee copies it in when it starts and back when it ends,
//! and the caller copies it out again.

use spirv::ExecutionModel;
use spvray_job::{Handle, Launch, Resource, Shader, Varying};

use super::frame::Frame;
use super::table::Wanted;
use super::{Call, Flow, Wave};
use crate::bind::cells::Cells;
use crate::check::{Key, Note};
use crate::code::declared::{Agreement, Declared};
use crate::code::finding_kind::FindingKind;
use crate::code::ir::Channel;
use crate::code::lanes::{Mask, Reg, Register};
use crate::code::origin::STAND_IN;
use crate::code::program::Action;
use crate::code::site::{At, Spot};
use crate::lower::support::stage_name;

/// The deepest that traces and calls may nest, and the most registers (256 MiB) that their frames may take.
const MAX_NESTING: usize = 96;
const MAX_FRAME_REGISTERS: usize = 1 << 20;

/// Words of 64 lanes, with their origins in a checked run.
#[derive(Default)]
pub struct Words {
    pub values: Vec<Register>,
    pub origins: Vec<Register>,
}

impl Words {
    /// Overwrites the lanes of `mask`, and grows if it must.
    pub fn store<'r>(
        &mut self,
        values: impl Iterator<Item = &'r Register>,
        origins: impl Iterator<Item = &'r Register>,
        mask: Mask,
    ) {
        fn store<'r>(own: &mut Vec<Register>, new: impl Iterator<Item = &'r Register>, mask: Mask) {
            for (index, register) in new.enumerate() {
                match own.get_mut(index) {
                    Some(own) => own.store_masked(register, mask),
                    None => own.push(*register),
                }
            }
        }
        store(&mut self.values, values, mask);
        store(&mut self.origins, origins, mask);
    }

    pub fn store_from(&mut self, frame: &Frame, values: &[Reg], origins: &[Reg], mask: Mask) {
        self.store(values.iter().map(|&reg| &frame[reg]), origins.iter().map(|&reg| &frame[reg]), mask);
    }

    /// Copies itself to an action's results. Those that it is too short for are stand-ins.
    fn load_into(&self, frame: &mut Frame, action: &Action) {
        for (own, regs, otherwise) in
            [(&self.values, &action.results[..], 0), (&self.origins, action.result_origins(), STAND_IN)]
        {
            for (index, &reg) in regs.iter().enumerate() {
                match own.get(index) {
                    Some(register) => frame[reg] = *register,
                    None => frame[reg] = Register::splat(otherwise),
                }
            }
        }
    }
}

impl<'a> Wave<'a> {
    /// Runs `work` inside a trace or a call, with the data that starts at operand `first`.
    pub(super) fn nested(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        first: usize,
        mask: Mask,
        work: impl FnOnce(&mut Self, &Frame, &mut Words) -> Flow,
    ) -> Flow {
        let mut data = self.spare_words.pop().unwrap_or_default();
        data.store_from(frame, &action.args[first..], action.arg_origins(), mask);
        if self.stack.len() < MAX_NESTING && self.frame_registers < MAX_FRAME_REGISTERS {
            work(self, frame, &mut data)?;
        } else {
            let message = format!("traces and calls nest {} deep, and spvray goes no further", self.stack.len());
            self.fault(FindingKind::CallDepth, frame.spot(action.site), mask, |_| {
                Note::new("Vulkan, Ray Tracing Pipeline Stack", message)
            });
        }
        data.load_into(frame, action);
        data.values.clear();
        data.origins.clear();
        self.spare_words.push(data);
        Ok(())
    }

    /// Starts a shader for the trace, call or report at `spot`.
    pub(super) fn start(&mut self, shader: Handle<Shader>, mask: Mask, spot: Spot, call: &mut Call<'_, 'a>) -> Flow {
        self.stack.push(spot);
        let flow = match self.records(mask) {
            true => self.invoke_recorded(shader, mask, call),
            false => self.invoke(shader, mask, call),
        };
        self.stack.pop();
        flow
    }

    pub(super) fn call(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        sent: Option<&Declared>,
        mask: Mask,
        outer: &Call<'_, 'a>,
    ) -> Flow {
        self.nested(frame, action, 1, mask, |wave, frame, data| {
            let (spot, wanted) =
                (frame.spot(action.site), Wanted { stage: ExecutionModel::CallableKHR, triangles: Mask::NONE });
            let mut records = frame[action.args[0]];
            for (shader, lanes) in wave.choose(wanted, &mut records, mask, spot, |_| String::new()) {
                wave.compare_data(sent, spot, shader, lanes);
                let mut call = Call {
                    workgroup: outer.workgroup,
                    traversal: None,
                    data,
                    region: wanted.region(),
                    records: &records,
                    depth: outer.depth,
                };
                wave.start(shader, lanes, spot, &mut call)?;
            }
            Ok(())
        })
    }

    /// Compares what was `sent` at `spot` with what `callee` declares.
    pub(super) fn compare_data(&mut self, sent: Option<&Declared>, spot: Spot, callee: Handle<Shader>, lanes: Mask) {
        let Some(sent) = sent.filter(|_| self.checked) else { return };
        let (job, signature) = (&self.launch.prepared.job, &self.launch.prepared.program(callee).signature);
        let received = signature.data.as_deref();
        let agreement = received.map_or(Agreement::Loose, |received| match received.agreement(sent) {
            Agreement::Different if !received.used => Agreement::Loose,
            agreement => agreement,
        });
        if agreement == Agreement::Same {
            return;
        }
        let (kind, what, rule) = match signature.stage {
            ExecutionModel::CallableKHR => {
                (FindingKind::CallableDataMismatch, "callable data", "Vulkan, Ray Tracing Pipeline Interface")
            }
            _ => (FindingKind::PayloadMismatch, "payload", "VUID-RuntimeSpirv-OpTraceRayKHR-11855"),
        };
        let declaration = At {
            shader: callee,
            instruction: received.map_or(job.shaders[callee].entry.instruction, |it| it.instruction),
        };
        let note = |_| {
            let (stage, name) = (stage_name(signature.stage), &job.shaders[callee].name);
            match received {
                Some(received) => Note::new(
                    rule,
                    format!("the {what} is {sent}, and the {stage} shader `{name}` takes it as {received}"),
                )
                .related("it is declared here", declaration),
                None => Note::new(rule, format!("the {what} is {sent}, and the {stage} shader `{name}` declares none")),
            }
        };
        match agreement {
            Agreement::Loose => {
                self.remark(FindingKind::LoosePayload, Key::Instruction(declaration), spot, lanes, note)
            }
            _ => self.fault_of(kind, Key::Instruction(declaration), spot, lanes, note),
        }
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
            (Channel::Data, _) => call.data.load_into(frame, action),
            (Channel::Attributes, None) => frame.clear(&action.results, mask),
            (Channel::Attributes, Some(traversal)) => {
                traversal.reported.attributes.load_into(frame, action);
                for lane in mask {
                    let (hit, origins) = (&traversal.rays.hits[lane], action.result_origins());
                    let given = if hit.triangle {
                        2
                    } else {
                        self.attributes_of(traversal.reported.shaders[lane]).map_or(0, Declared::words)
                    };
                    if hit.triangle {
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
            call.data.store(values.map(|&reg| &frame[reg]), origins.map(|&reg| &frame[reg]), mask);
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
            let cells = self.launch.memory.window(Resource::Buffer(varying.buffer)).cells;
            let first = move |lane| self.launch.grid.index(self.invocations.id(lane)) as usize * words;
            mask.flat_map(move |lane| (0..words).map(move |word| (cells, lane, word, 4 * (first(lane) + word))))
        })
    }

    fn attributes_of(&self, reporter: Option<Handle<Shader>>) -> Option<&'a Declared> {
        self.launch.prepared.program(reporter?).signature.attributes.as_deref()
    }

    /// Compares the attributes that a shader reads with those of its hit.
    pub(super) fn check_attributes(
        &mut self,
        frame: &mut Frame<'a>,
        action: &Action,
        mut mask: Mask,
        call: &Call<'_, 'a>,
    ) {
        const RULE: &str = "Vulkan, Ray Tracing Pipeline Interface";
        frame[action.results[0]] = Register::ZERO;
        let (Some(traversal), Some(read)) = (&call.traversal, frame.program.signature.attributes.as_deref()) else {
            return;
        };
        let (job, spot, declaration) = (
            &self.launch.prepared.job,
            frame.spot(action.site),
            At { shader: frame.shader, instruction: read.instruction },
        );
        let reporter = |lane: usize| traversal.reported.shaders[lane].filter(|_| !traversal.rays.hits[lane].triangle);
        while let Some(first) = mask.first() {
            let lanes = mask.such_that(|lane| reporter(lane) == reporter(first));
            mask -= lanes;
            let written = self.attributes_of(reporter(first));
            let note = |_| match (reporter(first), written) {
                (Some(shader), Some(written)) => {
                    let message = format!(
                        "the hit attributes are read as {read}, and `{}` wrote {written}",
                        job.shaders[shader].name
                    );
                    Note::new(RULE, message)
                        .related("they were declared here", At { shader, instruction: written.instruction })
                }
                _ => Note::new(RULE, format!("the hit attributes are read as {read}, and a triangle's are a `vec2`"))
                    .related("they are declared here", declaration),
            };
            let agreement = if reporter(first).is_none() {
                Some(read.agreement_with_triangle())
            } else {
                written.map(|written| read.agreement(written))
            };
            match agreement {
                Some(Agreement::Different) => {
                    self.fault_of(FindingKind::AttributeMismatch, Key::of_line(job, declaration), spot, lanes, note)
                }
                Some(Agreement::Loose) => {
                    self.remark(FindingKind::LooseAttribute, Key::of_line(job, declaration), spot, lanes, note)
                }
                _ => {}
            }
        }
    }
}

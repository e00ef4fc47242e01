//! Compares the types that two shaders give to what passes between them, when it does.

use spvray_job::{Handle, Shader};

use super::frame::Frame;
use super::{Call, Wave};
use crate::check::fault::{InterfaceFault, RecordName};
use crate::code::declared::{Agreement, Declared};
use crate::code::lanes::{Mask, Register};
use crate::code::program::Action;
use crate::code::site::{At, Spot};

impl<'a> Wave<'a> {
    /// Compares what was `sent` at `spot` with what `callee` declares. Each lane chose that by its `record`.
    pub(super) fn compare_data(
        &mut self,
        sent: Option<&Declared>,
        spot: Spot,
        callee: Handle<Shader>,
        lanes: Mask,
        record: impl FnOnce(usize) -> RecordName<'a>,
    ) {
        let Some(sent) = sent.filter(|_| self.checked) else { return };
        let prepared = self.launch.prepared;
        let received = prepared.program(callee).signature.data.as_deref();
        let agreement = received.map_or(Agreement::Loose, |received| match received.agreement(sent) {
            Agreement::Different if !received.used => Agreement::Loose,
            agreement => agreement,
        });
        self.report_disagreement(agreement, spot, lanes, |lane, loose| {
            let entry = &prepared.job.shaders[callee].entry;
            let declaration =
                At { shader: callee, instruction: received.map_or(entry.instruction, |it| it.instruction) };
            InterfaceFault::Data { sent, received, declaration, record: record(lane), loose }
        });
    }

    /// Compares the attributes that a shader reads with those of its hit.
    pub(super) fn check_attributes(
        &mut self,
        frame: &mut Frame<'a>,
        action: &Action,
        mut mask: Mask,
        call: &Call<'_, 'a>,
    ) {
        frame[action.results[0]] = Register::ZERO;
        let (Some(traversal), Some(read)) = (&call.traversal, frame.program.signature.attributes.as_deref()) else {
            return;
        };
        let declaration = At { shader: frame.shader, instruction: read.instruction };
        let reporter = |lane: usize| traversal.reported.shaders[lane].filter(|_| !traversal.rays.hits[lane].triangle);
        // A shader that recorded a box itself gave its attributes no type.
        mask = mask.such_that(|lane| traversal.rays.hits[lane].triangle || reporter(lane).is_some());
        while let Some(first) = mask.first() {
            let lanes = mask.such_that(|lane| reporter(lane) == reporter(first));
            mask -= lanes;
            let (agreement, written) = match (reporter(first), self.attributes_of(reporter(first))) {
                (None, _) => (read.agreement_with_triangle(), None),
                (Some(shader), Some(written)) => (read.agreement(written), Some((shader, written))),
                (Some(_), None) => continue,
            };
            let fault = |_, loose| InterfaceFault::Attributes { read, declaration, written, loose };
            self.report_disagreement(agreement, frame.spot(action.site), lanes, fault);
        }
    }

    /// `fault` is told a lane, and whether the types agree loosely. If they do, results stand.
    fn report_disagreement<'f>(
        &mut self,
        agreement: Agreement,
        spot: Spot,
        lanes: Mask,
        fault: impl FnOnce(usize, bool) -> InterfaceFault<'f>,
    ) {
        match agreement {
            Agreement::Same => {}
            Agreement::Loose => self.remark(spot, lanes, |lane| fault(lane, true)),
            Agreement::Different => self.fault(spot, lanes, |lane| fault(lane, false)),
        }
    }
}

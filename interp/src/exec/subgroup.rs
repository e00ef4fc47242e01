//! Operations across the lanes of a subgroup, which is an aligned run of a wave's lanes.

use spirv::ExecutionModel;

use super::Wave;
use super::frame::Frame;
use crate::code::ir::{Scan, ShuffleOperands};
use crate::code::lanes::Mask;
use crate::code::ops::Op;
use crate::code::program::Action;

impl Wave<'_> {
    pub(super) fn subgroup_size(&self) -> usize {
        self.launch.prepared.job.subgroup_size as usize
    }

    /// The lanes that a device may put in one subgroup with `lane`. Only compute shaders have a say in that.
    pub(super) fn possible_subgroup(&self, lane: usize) -> Mask {
        let signature = &self.launch.prepared.program(self.launch.entry).signature;
        let workgroup = |lane| [0, 1, 2].map(|axis| self.invocations.ids[axis][lane] / signature.workgroup_size[axis]);
        match signature.stage {
            ExecutionModel::GLCompute if signature.cooperates => self.subgroup_of(lane),
            ExecutionModel::GLCompute => Mask::ALL.such_that(|other| workgroup(other) == workgroup(lane)),
            _ => Mask::ALL,
        }
    }

    fn subgroup_of(&self, lane: usize) -> Mask {
        cluster(lane, self.subgroup_size())
    }

    pub(super) fn ballot(&self, frame: &mut Frame, action: &Action, mask: Mask) {
        let votes = mask & frame[action.args[0]].lanes_nonzero(self.level);
        for lane in mask {
            let bits = (votes & self.subgroup_of(lane)).0 >> (lane - lane % self.subgroup_size());
            frame.put(&action.results, lane, &[bits as u32, (bits >> 32) as u32]);
        }
    }

    pub(super) fn shuffle(&self, frame: &mut Frame, action: &Action, mask: Mask) {
        let (size, (operands, values)) = (self.subgroup_size(), ShuffleOperands::split(&action.args));
        for lane in mask {
            let [wanted, undefined] = frame.words([operands.lane, operands.inactive_origin], lane);
            let source = ((wanted as usize) < size)
                .then(|| lane - lane % size + wanted as usize)
                .filter(|&source| mask.has(source));
            for (from, to, otherwise) in
                [(values, &action.results[..], 0), (action.arg_origins(), action.result_origins(), undefined)]
            {
                for (&from, &to) in from.iter().zip(to) {
                    frame[to][lane] = source.map_or(otherwise, |source| frame[from][source]);
                }
            }
        }
    }

    /// Combines values from the lowest lane up.
    pub(super) fn reduce(&self, frame: &mut Frame, action: &Action, op: Op, scan: Scan, mut mask: Mask) {
        let (value, identity) = action.args.split_at(action.results.len());
        let size = if let Scan::Reduce(cluster) = scan {
            self.subgroup_size().min(cluster as usize)
        } else {
            self.subgroup_size()
        };
        let read = |frame: &Frame, regs: &[_], lane| [regs[0], regs[regs.len() - 1]].map(|reg| frame[reg][lane]);
        while let Some(first) = mask.first() {
            let lanes = mask & cluster(first, size);
            let (mut total, mut met) = (read(frame, identity, first), Vec::new());
            for lane in lanes {
                let (before, own) = (total, read(frame, value, lane));
                total = match value.len() {
                    _ if lane == first => own,
                    1 => op.eval(&[total[0], own[0]]),
                    _ => op.eval([total, own].as_flattened()),
                };
                if self.reorders(op) {
                    met.push(own[0]);
                    total[0] = self.combine_in_any_order(op, met.clone()).unwrap_or(total[0]);
                }
                frame.put(&action.results, lane, &if scan == Scan::Exclusive { before } else { total });
            }
            if matches!(scan, Scan::Reduce(_)) {
                lanes.for_each(|lane| frame.put(&action.results, lane, &total));
            }
            mask -= lanes;
        }
    }
}

fn cluster(lane: usize, size: usize) -> Mask {
    Mask::run(lane - lane % size, size)
}

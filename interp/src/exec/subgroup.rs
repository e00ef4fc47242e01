//! Operations across the lanes of a subgroup, which is an aligned run of a wave's lanes.

use spirv::ExecutionModel;

use super::Wave;
use super::frame::Frame;
use crate::check::fault::ValueFault;
use crate::code::finding_kind::Checks;
use crate::code::ir::{Scan, ShuffleOperands};
use crate::code::lanes::{Mask, Reg};
use crate::code::ops::Op;
use crate::code::program::Action;

impl Wave<'_> {
    pub(super) fn subgroup_size(&self) -> usize {
        self.launch.prepared.job.subgroup_size as usize
    }

    /// Those of `lanes` that a device may put in one subgroup with one of `others`. Only compute shaders have a say in
    /// that. Their subgroups are runs of local indices on every known device, and by the letter any part of a workgroup.
    pub(super) fn beside(&self, lanes: Mask, others: Mask) -> Mask {
        let prepared = self.launch.prepared;
        let signature = &prepared.program(self.launch.entry).signature;
        match signature.stage {
            _ if others.is_empty() => Mask::NONE,
            ExecutionModel::GLCompute if signature.cooperates => {
                lanes.such_that(|lane| !(self.subgroup_of(lane) & others).is_empty())
            }
            ExecutionModel::GLCompute => {
                let run = if prepared.options.checks == Checks::All { u32::MAX } else { prepared.job.subgroup_size };
                let subgroup = |lane| subgroup_of_id(self.invocations.id(lane), signature.workgroup_size, run);
                let mut theirs = Vec::from_iter(others.map(subgroup));
                theirs.dedup();
                lanes.such_that(|lane| theirs.contains(&subgroup(lane)))
            }
            _ => lanes,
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

    pub(super) fn partition(&self, frame: &mut Frame, action: &Action, mask: Mask) {
        for lane in mask {
            let agrees = |other| action.args.iter().all(|&reg| frame[reg][other] == frame[reg][lane]);
            let bits = (mask & self.subgroup_of(lane)).such_that(agrees).0 >> (lane - lane % self.subgroup_size());
            frame.put(&action.results, lane, &[bits as u32, (bits >> 32) as u32]);
        }
    }

    /// The lanes of `mask` that a lane's ballot names.
    fn part_of(&self, frame: &Frame, ballot: &[Reg], lane: usize, mask: Mask) -> Mask {
        mask & Mask(frame.bits(ballot, lane) << (lane - lane % self.subgroup_size()))
    }

    fn check_partition(&mut self, frame: &Frame, action: &Action, ballot: &[Reg], mask: Mask) {
        let wrong = mask.such_that(|lane| {
            let mut part = self.part_of(frame, ballot, lane, mask);
            !part.has(lane) || part.any(|other| frame.bits(ballot, other) != frame.bits(ballot, lane))
        });
        self.fault(frame.spot(action.site), wrong, |lane| ValueFault::NoPartition { ballot: frame.bits(ballot, lane) });
    }

    /// Combines values from the lowest lane up.
    pub(super) fn reduce(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        op: Op,
        scan: Scan,
        partitioned: bool,
        mut mask: Mask,
    ) {
        let (value, rest) = action.args.split_at(action.results.len());
        let (identity, ballot) = rest.split_at(value.len());
        if partitioned && self.checked {
            self.check_partition(frame, action, ballot, mask);
        }
        let size = if let Scan::Reduce(cluster) = scan {
            self.subgroup_size().min(cluster as usize)
        } else {
            self.subgroup_size()
        };
        let read = |frame: &Frame, regs: &[_], lane| [regs[0], regs[regs.len() - 1]].map(|reg| frame[reg][lane]);
        while let Some(first) = mask.first() {
            let lanes = match partitioned {
                true => self.part_of(frame, ballot, first, mask) | Mask::lane(first),
                false => mask & cluster(first, size),
            };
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

/// An invocation's workgroup, and which run of local indices it is in.
fn subgroup_of_id(id: [u32; 3], workgroup: [u32; 3], run: u32) -> ([u32; 3], u32) {
    let [x, y, z] = [0, 1, 2].map(|axis| id[axis] % workgroup[axis]);
    ([0, 1, 2].map(|axis| id[axis] / workgroup[axis]), ((z * workgroup[1] + y) * workgroup[0] + x) / run)
}

fn cluster(lane: usize, size: usize) -> Mask {
    Mask::run(lane - lane % size, size)
}

//! Subgroup operations, all built from four: ballot, shuffle, partition and reduce.

use spirv::{GroupOperation, Op};
use spvray_module::{Result, Scalar};

use super::Translator;
use super::num::{ADD, INT, MAX, MIN, MUL, Num, UINT, ULONG};
use super::values::As;
use crate::code::ir::{Effect, Rule, Scan, ShuffleOperands, UniformOperand, Value};
use crate::code::ops::Op as Lane;
use crate::code::origin::Cause;

impl<'a> Translator<'a> {
    pub(super) fn subgroup(&mut self) -> Result<bool> {
        let found = self.vote()? || self.shuffle_lanes()? || self.reduce()?;
        self.signature.cooperates |= found;
        Ok(found)
    }

    fn ballot(&self, condition: Num<'a>) -> Num<'a> {
        Num::of(self.b, ULONG, &self.b.effect(Effect::Ballot, &[condition.word()], 2))
    }

    fn first_lane(&self) -> Num<'a> {
        self.ballot(self.uint(0).is_zero()).apply(Lane::FindLsb64, &[], UINT)
    }

    /// A set of lanes as SPIR-V's vector of four words.
    pub(super) fn ballot_words(&self, lanes: Num<'a>) -> Vec<Num<'a>> {
        vec![lanes.to(UINT), (lanes >> 32).to(UINT), self.uint(0), self.uint(0)]
    }

    /// The lanes of the subgroup that a ballot operand names.
    fn ballot_operand(&mut self, position: usize) -> Result<Num<'a>> {
        let [low, high, ..] = self.vector::<4>(position, As::Unsigned)?;
        let lanes = Num::of(self.b, ULONG, &[low.word(), high.word()]);
        Ok(lanes & self.uint(self.lowering.subgroup_size).low_bits(lanes))
    }

    fn read_lane(&mut self, lane: Num<'a>, words: &[Value]) -> Vec<Value> {
        let inactive = self.origin(Cause::Poison("a read from an inactive invocation of the subgroup"));
        let operands = ShuffleOperands { lane: lane.word(), inactive_origin: self.b.constant(inactive) };
        self.b.effect(Effect::Shuffle, &operands.followed_by(words), words.len())
    }

    fn vote(&mut self) -> Result<bool> {
        // The KHR forms have no scope operand.
        let last = self.it.operands.len().saturating_sub(1);
        let result = match self.it.op {
            Op::GroupNonUniformElect => vec![self.subgroup_lane().equals(self.first_lane())],
            Op::GroupNonUniformAll | Op::SubgroupAllKHR => {
                let fails = !self.num(last, As::Bool)?;
                vec![self.ballot(fails).is_zero()]
            }
            Op::GroupNonUniformAny | Op::SubgroupAnyKHR => {
                let holds = self.num(last, As::Bool)?;
                vec![!self.ballot(holds).is_zero()]
            }
            Op::GroupNonUniformAllEqual | Op::SubgroupAllEqualKHR => {
                let mut differs = !self.uint(0).is_zero();
                for own in self.nums(last, As::Declared)? {
                    differs =
                        differs | own.differs(Num::of(self.b, own.ty, &self.read_lane(self.first_lane(), own.words())));
                }
                vec![self.ballot(differs).is_zero()]
            }
            Op::GroupNonUniformBallot | Op::SubgroupBallotKHR => {
                let holds = self.num(last, As::Bool)?;
                self.ballot_words(self.ballot(holds))
            }
            op @ (Op::GroupNonUniformQuadAllKHR | Op::GroupNonUniformQuadAnyKHR) => {
                let (holds, wants_all) = (self.num(0, As::Bool)?, op == Op::GroupNonUniformQuadAllKHR);
                let (lanes, own) = (self.ballot(if wants_all { !holds } else { holds }), self.subgroup_lane());
                let none = (lanes >> (own & own.lit(-4)) & lanes.lit(15)).is_zero();
                vec![if wants_all { none } else { !none }]
            }
            Op::GroupNonUniformPartitionEXT => {
                let lanes = self.partition()?;
                self.ballot_words(lanes)
            }
            Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitExtract => {
                let lane = if last == 1 { self.subgroup_lane() } else { self.num(2, As::Unsigned)? };
                let lanes = self.ballot_operand(1)?;
                vec![!(lanes >> lane & lanes.lit(1)).is_zero()]
            }
            Op::GroupNonUniformBallotBitCount => {
                let (lanes, lane) = (self.ballot_operand(2)?, self.subgroup_lane());
                let counted = match self.scan()? {
                    Scan::Reduce(_) => lanes,
                    Scan::Inclusive => lanes & (lane + lane.lit(1)).low_bits(lanes),
                    Scan::Exclusive => lanes & lane.low_bits(lanes),
                };
                vec![counted.apply(Lane::BitCount64, &[], UINT)]
            }
            op @ (Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB) => {
                let lanes = self.ballot_operand(1)?;
                let find = if op == Op::GroupNonUniformBallotFindLSB { Lane::FindLsb64 } else { Lane::FindMsb64 };
                vec![self.poison(
                    lanes.apply(find, &[], INT),
                    lanes.is_zero(),
                    "the search for a bit in an empty ballot",
                )]
            }
            _ => return Ok(false),
        };
        self.define_nums(&result).map(|()| true)
    }

    /// The lanes whose value equals this one's. The two zeros are equal, and a NaN equals nothing.
    fn partition(&mut self) -> Result<Num<'a>> {
        let (own, mut loner, mut key) = (self.subgroup_lane() + self.uint(1), self.uint(0), Vec::new());
        for mut part in self.nums(0, As::Declared)? {
            if let Scalar::Float(_) = part.ty {
                loner = part.equals(part).pick(loner, own);
                part = part.equals(part.lit(0)).pick(part.lit(0), part);
            }
            key.extend(part.words());
        }
        key.push(loner.word());
        Ok(Num::of(self.b, ULONG, &self.b.effect(Effect::Partition, &key, 2)))
    }

    fn shuffle_lanes(&mut self) -> Result<bool> {
        let op = self.it.op;
        let by: fn(Num<'a>, Num<'a>) -> Num<'a> = match op {
            Op::GroupNonUniformBroadcastFirst | Op::SubgroupFirstInvocationKHR => |_, first| first,
            Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle | Op::SubgroupReadInvocationKHR => |_, lane| lane,
            Op::GroupNonUniformShuffleXor => |own, mask| own ^ mask,
            Op::GroupNonUniformShuffleUp => |own, delta| own - delta,
            Op::GroupNonUniformShuffleDown | Op::GroupNonUniformRotateKHR => |own, delta| own + delta,
            Op::GroupNonUniformQuadBroadcast => |own, index| own & own.lit(-4) | index,
            Op::GroupNonUniformQuadSwap => |own, direction| own ^ (direction + own.lit(1)),
            _ => return Ok(false),
        };
        let position = usize::from(!matches!(op, Op::SubgroupFirstInvocationKHR | Op::SubgroupReadInvocationKHR));
        let (value, own) = (self.data(position)?, self.subgroup_lane());
        let has_operand = self.it.operands.len() > position + 1;
        let operand = if has_operand { self.num(position + 1, As::Unsigned)?.to(UINT) } else { self.first_lane() };
        let mut lane = by(own, self.checked_uniform(operand));
        if op == Op::GroupNonUniformRotateKHR {
            let cluster = if self.it.operands.len() > 3 { self.constant(3)? } else { self.lowering.subgroup_size };
            let within = self.uint(cluster.wrapping_sub(1));
            lane = own & !within | lane & within;
        }
        let words = self.read_lane(lane, &value.words);
        self.define_words(words).map(|()| true)
    }

    /// Where an instruction's operand must be uniform, reports the lanes that have another than the first.
    fn checked_uniform(&mut self, operand: Num<'a>) -> Num<'a> {
        let which = match self.it.op {
            _ if !self.checked() || self.b.known(operand.word()).is_some() => return operand,
            Op::GroupNonUniformBroadcast | Op::SubgroupReadInvocationKHR => UniformOperand::Id,
            Op::GroupNonUniformQuadBroadcast => UniformOperand::QuadIndex,
            Op::GroupNonUniformRotateKHR => UniformOperand::Delta,
            _ => return operand,
        };
        let (own, active) = (self.subgroup_lane(), self.ballot(self.uint(0).is_zero()));
        let start = if which == UniformOperand::QuadIndex { own & own.lit(-4) } else { own.lit(0) };
        let first = start + (active >> start).apply(Lane::FindLsb64, &[], UINT);
        let its_operand = self.read_lane(first, operand.words())[0];
        let quiet =
            self.check(operand.differs(self.as_uint(its_operand)), || Rule::DivergentOperand(which), Some(operand));
        self.as_uint(self.taint(operand.word(), quiet))
    }

    fn scan(&mut self) -> Result<Scan> {
        match self.it.enumerant(1, GroupOperation::from_u32)? {
            GroupOperation::Reduce | GroupOperation::PartitionedReduceEXT => Ok(Scan::Reduce(u32::MAX)),
            GroupOperation::InclusiveScan | GroupOperation::PartitionedInclusiveScanEXT => Ok(Scan::Inclusive),
            GroupOperation::ExclusiveScan | GroupOperation::PartitionedExclusiveScanEXT => Ok(Scan::Exclusive),
            GroupOperation::ClusteredReduce => match self.constant(3)? {
                size if size.is_power_of_two() => Ok(Scan::Reduce(size)),
                _ => Err(self.it.invalid("the cluster size must be a power of two")),
            },
        }
    }

    fn reduce(&mut self) -> Result<bool> {
        use Op::*;
        let op = self.it.op;
        let reading = match op {
            GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin | GroupNonUniformFMax => As::Float,
            GroupNonUniformSMin | GroupNonUniformSMax => As::Signed,
            GroupNonUniformIAdd | GroupNonUniformIMul | GroupNonUniformUMin | GroupNonUniformUMax => As::Unsigned,
            GroupNonUniformBitwiseAnd | GroupNonUniformBitwiseOr | GroupNonUniformBitwiseXor => As::Unsigned,
            GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor => As::Bool,
            _ => return Ok(false),
        };
        let (scan, bits) = (self.scan()?, self.result_component()?.bits());
        let partitioned = self.it.word(1)? >= GroupOperation::PartitionedReduceEXT as u32;
        let part = if partitioned { self.ballot_operand(3)?.words().to_vec() } else { Vec::new() };
        self.each(2, [reading], |t, [x]| {
            let (least, greatest) = match x.ty {
                Scalar::Float(_) => (x.lit(f64::NEG_INFINITY), x.lit(f64::INFINITY)),
                Scalar::Int(_) => (x.with_bits(u64::MAX << (bits - 1)), x.with_bits(u64::MAX >> (65 - bits))),
                _ => (x.lit(0), x.with_bits(u64::MAX)),
            };
            let (combine, identity) = match op {
                GroupNonUniformFAdd | GroupNonUniformIAdd => (x.typed(ADD), x.lit(0)),
                GroupNonUniformFMul | GroupNonUniformIMul => (x.typed(MUL), x.lit(1)),
                GroupNonUniformFMin | GroupNonUniformSMin | GroupNonUniformUMin => (x.typed(MIN), greatest),
                GroupNonUniformFMax | GroupNonUniformSMax | GroupNonUniformUMax => (x.typed(MAX), least),
                GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => (x.sized([Lane::And, Lane::And64]), greatest),
                GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => (x.sized([Lane::Or, Lane::Or64]), least),
                _ => (x.sized([Lane::Xor, Lane::Xor64]), least),
            };
            let args = [x.words(), identity.words(), &part].concat();
            Num::of(t.b, x.ty, &t.b.effect(Effect::Reduce { op: combine, scan, partitioned }, &args, x.words().len()))
        })
        .map(|()| true)
    }
}

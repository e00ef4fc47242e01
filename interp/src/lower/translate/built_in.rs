//! Built-in inputs. Those that follow from the launch ID are computed here; the rest are asked of the executor.

use spirv::BuiltIn::{self, *};
use spirv::ExecutionModel::*;
use spvray_module::Result;

use super::Translator;
use super::num::{FLOAT, Num, ULONG};
use crate::code::ir::{Effect, Value};
use crate::code::ops::TRUE;
use crate::code::origin::Cause;

impl<'a> Translator<'a> {
    /// The first `count` words of a built-in.
    pub(super) fn built_in(&mut self, built_in: BuiltIn, count: usize) -> Result<Vec<Value>> {
        let mut words = match ray_built_in(built_in) {
            Some((words, needs_hit)) => {
                self.require_stage(&[IntersectionKHR, AnyHitKHR, ClosestHitKHR, MissKHR])?;
                if needs_hit && self.stage() == MissKHR {
                    vec![self.undefined(Cause::Poison("a built-in about the hit, in a miss shader")); words]
                } else {
                    self.b.effect(Effect::BuiltIn(built_in), &[], words)
                }
            }
            None => self.derived(built_in)?.into_iter().map(Num::word).collect(),
        };
        if words.len() < count {
            return Err(self.it.invalid(format!("the built-in {built_in:?} is declared with the wrong type")));
        }
        words.truncate(count);
        Ok(words)
    }

    fn ask(&self, built_in: BuiltIn, count: usize) -> Vec<Num<'a>> {
        self.b.effect(Effect::BuiltIn(built_in), &[], count).into_iter().map(|word| self.as_uint(word)).collect()
    }

    pub(super) fn subgroup_lane(&mut self) -> Num<'a> {
        self.signature.cooperates = true;
        self.ask(SubgroupLocalInvocationId, 1)[0]
    }

    fn derived(&mut self, built_in: BuiltIn) -> Result<Vec<Num<'a>>> {
        let (group, subgroup) = (self.signature.workgroup_size, self.lowering.subgroup_size);
        let by_axis = |nums: Vec<Num<'a>>, formula: fn(Num<'a>, Num<'a>) -> Num<'a>| {
            nums.into_iter().zip(group).map(|(num, side)| formula(num, num.lit(side))).collect()
        };
        Ok(match built_in {
            LaunchIdKHR | GlobalInvocationId => self.ask(LaunchIdKHR, 3),
            LaunchSizeKHR => self.ask(LaunchSizeKHR, 3),
            WorkgroupSize => group.map(|side| self.uint(side)).to_vec(),
            NumWorkgroups => by_axis(self.ask(LaunchSizeKHR, 3), |size, side| size / side),
            WorkgroupId => by_axis(self.ask(LaunchIdKHR, 3), |id, side| id / side),
            LocalInvocationId => by_axis(self.ask(LaunchIdKHR, 3), Num::remainder),
            LocalInvocationIndex => {
                let id = self.derived(LocalInvocationId)?;
                vec![(id[2] * self.uint(group[1]) + id[1]) * self.uint(group[0]) + id[0]]
            }
            SubgroupSize => vec![self.uint(subgroup)],
            NumSubgroups => vec![self.uint(group.iter().product::<u32>().div_ceil(subgroup))],
            SubgroupId => {
                self.signature.cooperates = true;
                vec![self.derived(LocalInvocationIndex)?[0] >> subgroup.ilog2()]
            }
            SubgroupLocalInvocationId => vec![self.subgroup_lane()],
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
                let (lane, wide) = (self.subgroup_lane(), self.uint(0).to(ULONG));
                let [below, up_to, all] = [lane, lane + lane.lit(1), lane.lit(subgroup)].map(|n| n.low_bits(wide));
                self.ballot_words(match built_in {
                    SubgroupEqMask => up_to ^ below,
                    SubgroupGeMask => all ^ below,
                    SubgroupGtMask => all ^ up_to,
                    SubgroupLeMask => up_to,
                    _ => below,
                })
            }
            FragCoord if self.stage() == Fragment => {
                let [x, y] = [0, 1].map(|axis| self.ask(LaunchIdKHR, 3)[axis].to(FLOAT));
                vec![x + x.lit(0.5), y + y.lit(0.5), x.lit(0), x.lit(1)]
            }
            FrontFacing => vec![self.uint(TRUE)],
            DeviceIndex | HelperInvocation => vec![self.uint(0)],
            _ => return Err(self.it.unsupported(format!("the built-in {built_in:?}"))),
        })
    }
}

/// The size in words of a built-in that describes the ray, and whether it needs a hit.
fn ray_built_in(built_in: BuiltIn) -> Option<(usize, bool)> {
    Some(match built_in {
        RayTminKHR | RayTmaxKHR | IncomingRayFlagsKHR | CullMaskKHR => (1, false),
        WorldRayOriginKHR | WorldRayDirectionKHR => (3, false),
        InstanceId | InstanceCustomIndexKHR | PrimitiveId | RayGeometryIndexKHR | HitKindKHR | HitTNV => (1, true),
        ObjectRayOriginKHR | ObjectRayDirectionKHR => (3, true),
        HitTriangleVertexPositionsKHR => (9, true),
        ObjectToWorldKHR | WorldToObjectKHR => (12, true),
        _ => return None,
    })
}

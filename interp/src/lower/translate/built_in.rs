//! Built-in inputs. Those that follow from the launch ID are computed here; the rest are asked of the executor.

use spirv::BuiltIn::{self, *};
use spirv::ExecutionModel::*;
use spvray_module::Result;

use super::Translator;
use super::num::{FLOAT, Num, ULONG};
use crate::code::ir::{Effect, Input, Property, Value};
use crate::code::ops::TRUE;
use crate::code::origin::Cause;

impl<'a> Translator<'a> {
    /// The first `count` words of a built-in.
    pub(super) fn built_in(&mut self, built_in: BuiltIn, count: usize) -> Result<Vec<Value>> {
        let mut words = match ray_input(built_in) {
            Some(input) => {
                self.require_stage(&[IntersectionKHR, AnyHitKHR, ClosestHitKHR, MissKHR])?;
                if needs_hit(input) && self.stage() == MissKHR {
                    vec![self.undefined(Cause::Poison("a built-in about the hit, in a miss shader")); input.words()]
                } else {
                    self.b.effect(Effect::BuiltIn(input), &[], input.words())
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

    fn ask(&self, input: Input) -> Vec<Num<'a>> {
        self.b.effect(Effect::BuiltIn(input), &[], input.words()).into_iter().map(|word| self.as_uint(word)).collect()
    }

    pub(super) fn subgroup_lane(&mut self) -> Num<'a> {
        self.signature.cooperates = true;
        self.ask(Input::SubgroupLane)[0]
    }

    fn derived(&mut self, built_in: BuiltIn) -> Result<Vec<Num<'a>>> {
        let (group, subgroup) = (self.signature.workgroup_size, self.lowering.subgroup_size);
        let by_axis = |nums: Vec<Num<'a>>, formula: fn(Num<'a>, Num<'a>) -> Num<'a>| {
            nums.into_iter().zip(group).map(|(num, side)| formula(num, num.lit(side))).collect()
        };
        Ok(match built_in {
            LaunchIdKHR | GlobalInvocationId => self.ask(Input::LaunchId),
            LaunchSizeKHR => self.ask(Input::LaunchSize),
            WorkgroupSize => group.map(|side| self.uint(side)).to_vec(),
            NumWorkgroups => by_axis(self.ask(Input::LaunchSize), |size, side| size / side),
            WorkgroupId => by_axis(self.ask(Input::LaunchId), |id, side| id / side),
            LocalInvocationId => by_axis(self.ask(Input::LaunchId), Num::remainder),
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
                let [x, y] = [0, 1].map(|axis| self.ask(Input::LaunchId)[axis].to(FLOAT));
                vec![x + x.lit(0.5), y + y.lit(0.5), x.lit(0), x.lit(1)]
            }
            FrontFacing => vec![self.uint(TRUE)],
            DeviceIndex | HelperInvocation => vec![self.uint(0)],
            _ => return Err(self.it.unsupported(format!("the built-in {built_in:?}"))),
        })
    }
}

/// The built-ins that describe the ray or its hit.
fn ray_input(built_in: BuiltIn) -> Option<Input> {
    Some(match built_in {
        IncomingRayFlagsKHR => Input::IncomingRayFlags,
        RayTmaxKHR => Input::RayTMax,
        HitTNV => Input::HitT,
        HitKindKHR => Input::HitKind,
        RayTminKHR => Input::Ray(Property::RayTMin),
        CullMaskKHR => Input::Ray(Property::CullMask),
        CurrentRayTimeNV => Input::Ray(Property::Time),
        WorldRayOriginKHR => Input::Ray(Property::WorldRayOrigin),
        WorldRayDirectionKHR => Input::Ray(Property::WorldRayDirection),
        InstanceId => Input::Ray(Property::InstanceId),
        InstanceCustomIndexKHR => Input::Ray(Property::InstanceCustomIndex),
        PrimitiveId => Input::Ray(Property::PrimitiveIndex),
        RayGeometryIndexKHR => Input::Ray(Property::GeometryIndex),
        ObjectRayOriginKHR => Input::Ray(Property::ObjectRayOrigin),
        ObjectRayDirectionKHR => Input::Ray(Property::ObjectRayDirection),
        ObjectToWorldKHR => Input::Ray(Property::ObjectToWorld),
        WorldToObjectKHR => Input::Ray(Property::WorldToObject),
        HitTriangleVertexPositionsKHR => Input::Ray(Property::TriangleVertexPositions),
        _ => return None,
    })
}

fn needs_hit(input: Input) -> bool {
    use Property::{CullMask, RayTMin, Time, WorldRayDirection, WorldRayOrigin};
    !matches!(
        input,
        Input::IncomingRayFlags
            | Input::RayTMax
            | Input::Ray(RayTMin | CullMask | Time | WorldRayOrigin | WorldRayDirection)
    )
}

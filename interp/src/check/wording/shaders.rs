//! Values, limits, and the types that pass between shaders.

use spvray_job::Shader;

use super::{BINDING_TABLE, Note, PIPELINE_INTERFACE, Wording, nan_label, tables};
use crate::bind::table::TableKind;
use crate::check::fault::{InterfaceFault, LimitFault, ValueFault};
use crate::code::ir::{Consumer, Rule, UniformOperand};
use crate::code::origin::{Cause, Lack};
use crate::code::site::At;
use crate::lower::support::stage_name;

impl Wording<'_> {
    pub(super) fn value(&self, fault: &ValueFault) -> Note {
        match *fault {
            ValueFault::Reaches { origin, consumer } => self.reaches(origin, name_of(consumer)),
            ValueFault::Breaks { rule, shown } => breaks(rule, shown),
            ValueFault::NoPartition { ballot } => Note::new(
                "SPV_EXT_shader_subgroup_partitioned, Group Operation",
                format!("the ballot {ballot:#x} lacks its own invocation, or has one whose ballot is another"),
            ),
            ValueFault::DivergentBarrier { waiting, all } => Note::new(
                "SPIR-V, OpControlBarrier",
                format!("only {waiting} of a workgroup's {all} invocations reach this barrier"),
            ),
        }
    }

    fn reaches(&self, origin: u32, consumer: &str) -> Note {
        let (at, cause) = self.prepared.origins.get(origin);
        match cause {
            Cause::Unwritten { variable, word, lack } => {
                let path =
                    word.and_then(|word| variable.1.leaf_at(4 * word)).map(|(path, ..)| path).unwrap_or_default();
                let (state, rule) = match lack {
                    Lack::NeverWritten => ("was never written", "SPIR-V, OpVariable"),
                    Lack::NotInHit => ("is not among the hit's attributes", PIPELINE_INTERFACE),
                };
                Note::new(rule, format!("`{}{path}` {state}, and its value reaches {consumer}", variable.0))
                    .related(format!("`{}` is declared here", variable.0), *at)
            }
            Cause::Poison(what) => {
                let message = format!("the result of {what} is undefined, and it reaches {consumer}");
                Note::new("SPIR-V or GLSL.std.450, under the instruction that made the value", message)
                    .related("the value comes from here", *at)
            }
            Cause::Nan | Cause::LoadedNan => {
                let source = if matches!(cause, Cause::Nan) { "" } else { " from memory" };
                let message = format!("a NaN{source} reaches {consumer}");
                Note::new("Vulkan, Precision and Operation of SPIR-V Instructions", message)
                    .related(nan_label(origin), *at)
            }
        }
    }

    pub(super) fn limit(&self, fault: &LimitFault) -> Note {
        match fault {
            LimitFault::StepBudget => {
                let budget = self.prepared.options.step_budget;
                let message = format!("still running after the budget of {budget} steps; the loop may be endless");
                Note::new("the step budget, which --step-budget raises", message)
            }
            LimitFault::Nesting { depth } => Note::new(
                "Vulkan, Ray Tracing Pipeline Stack",
                format!("traces and calls nest {depth} deep, and spvray goes no further"),
            ),
            LimitFault::Recursion { depth, allowed } => Note::new(
                "Vulkan, Shader Call Instructions; VUID-vkCmdTraceRaysKHR-maxPipelineRayRecursionDepth-03679",
                format!("this trace runs shaders at depth {depth}, and the pipeline allows {allowed}"),
            ),
        }
    }

    pub(super) fn interface(&self, fault: &InterfaceFault) -> Note {
        let shaders = &self.prepared.job.shaders;
        match *fault {
            InterfaceFault::Data { sent, received, declaration, ref record, .. } => {
                let (what, rule) = match record.kind == TableKind::Callable {
                    true => ("callable data", PIPELINE_INTERFACE),
                    false => ("payload", "VUID-RuntimeSpirv-OpTraceRayKHR-11855"),
                };
                let Shader { name, entry, .. } = &shaders[declaration.shader];
                let start = format!("the {what} is {sent}, and the {} shader `{name}`", stage_name(entry.model));
                let chooser = tables::name(record);
                match received {
                    Some(received) => {
                        Note::new(rule, format!("{start} takes it as {received}; the shader is that of {chooser}"))
                            .related("it is declared here", declaration)
                    }
                    None => Note::new(rule, format!("{start} declares none; the shader is that of {chooser}")),
                }
            }
            InterfaceFault::Attributes { read, written: Some((shader, written)), .. } => {
                let name = &shaders[shader].name;
                let message = format!("the hit attributes are read as {read}, and `{name}` wrote {written}");
                Note::new(PIPELINE_INTERFACE, message)
                    .related("they were declared here", At { shader, instruction: written.instruction })
            }
            InterfaceFault::Attributes { read, written: None, declaration, .. } => {
                let message = format!("the hit attributes are read as {read}, and a triangle's are a `vec2`");
                Note::new(PIPELINE_INTERFACE, message).related("they are declared here", declaration)
            }
        }
    }
}

fn name_of(consumer: Consumer) -> &'static str {
    match consumer {
        Consumer::Output => "an output",
        Consumer::Branch => "a branch",
        Consumer::Ray => "a ray",
        Consumer::HitObject => "the use of a hit object",
        Consumer::ReportedHit => "a reported hit",
        Consumer::CallableIndex => "a callable's index",
        Consumer::Image => "an image access",
        Consumer::Print => "debugPrintfEXT",
        Consumer::Subgroup => "a subgroup operation",
        Consumer::Divisor => "a divisor",
        Consumer::Address => "an address",
    }
}

fn breaks(rule: &Rule, shown: u64) -> Note {
    match rule {
        Rule::DivisionByZero(ty) => {
            Note::new("SPIR-V, OpUDiv and OpSDiv", format!("the integer {} is divided by zero", ty.decode(shown)))
        }
        Rule::DivisionOverflow => Note::new("SPIR-V, OpSDiv", "the least integer is divided by -1, which overflows"),
        Rule::Index { ty, length, of, .. } => Note::new(
            "Vulkan, Shader Out-of-Bounds Memory Access",
            format!("the index {} is outside {of}, which has {length} elements", ty.decode(shown)),
        ),
        Rule::DivergentOperand(operand) => {
            let (rule, name, group) = match operand {
                UniformOperand::Id => {
                    ("VUID-RuntimeSpirv-subgroupBroadcastDynamicId-06277", "id of a broadcast", "subgroup")
                }
                UniformOperand::QuadIndex => {
                    ("VUID-RuntimeSpirv-subgroupBroadcastDynamicId-06276", "index of a broadcast", "quad")
                }
                UniformOperand::Delta => {
                    ("SPV_KHR_subgroup_rotate, OpGroupNonUniformRotateKHR", "delta of a rotation", "subgroup")
                }
            };
            Note::new(rule, format!("the {name} is {} here, and differs within the {group}", shown as u32))
        }
        Rule::Unreachable => Note::new("SPIR-V, OpUnreachable", "code that was declared unreachable is reached"),
        Rule::MissingLocation(location) => Note::new(
            "SPV_NV_ray_tracing, OpTraceNV and OpExecuteCallableNV",
            format!("no payload or callable data has location {location}"),
        ),
        Rule::RecordWrite => Note::new(BINDING_TABLE, "a shader record is written, and it is read-only"),
        Rule::AttributeWrite => Note::new(
            "VUID-StandaloneSpirv-HitAttributeKHR-04703",
            "a hit attribute is written outside an intersection shader",
        ),
    }
}

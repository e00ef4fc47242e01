//! The words of every finding: its message, the rule that it cites, and the labels of its other places.

mod launch;
mod memory;
pub mod oddities;
mod rays;
mod shaders;
mod tables;

use serde::{Deserialize, Serialize};
use spirv::{ExecutionModel, Op};
use spvray_job::{BufferRange, Handle, Job, Resource, Shader};

use super::fault::Fault;
use crate::bind::cells::{Owner, Span};
use crate::bind::prepared::Prepared;
use crate::code::origin;
use crate::code::site::At;
use crate::lower::support::stage_name;

const BINDING_TABLE: &str = "Vulkan, Shader Binding Table";
const PIPELINE_INTERFACE: &str = "Vulkan, Ray Tracing Pipeline Interface";

/// A fault in words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub message: String,
    pub rule: String,
    pub related: Vec<(String, At)>,
}

impl Note {
    pub fn new(rule: impl Into<String>, message: impl Into<String>) -> Self {
        Self { message: message.into(), rule: rule.into(), related: Vec::new() }
    }

    fn related(mut self, label: impl Into<String>, at: At) -> Self {
        self.related.push((label.into(), at));
        self
    }
}

/// Words the faults of one shader.
struct Wording<'a> {
    prepared: &'a Prepared,
    stage: ExecutionModel,
}

/// `shader` is the one at fault, or any of the dispatch's.
pub fn note(prepared: &Prepared, shader: Handle<Shader>, fault: &Fault) -> Note {
    let wording = Wording { prepared, stage: prepared.job.shaders[shader].entry.model };
    match fault {
        Fault::Value(fault) => wording.value(fault),
        Fault::Limit(fault) => wording.limit(fault),
        Fault::Memory(fault) => wording.memory(fault),
        Fault::Image(fault) => wording.image(fault),
        Fault::Ray(fault) => rays::note(fault),
        Fault::Table(fault) => wording.table(fault),
        Fault::Interface(fault) => wording.interface(fault),
        Fault::Launch(fault) => wording.launch(fault),
        Fault::Oddity(oddity) => oddities::note(&prepared.job, oddity),
    }
}

fn nan_label(origin: u32) -> &'static str {
    if origin::is_loaded_nan(origin) { "the NaN is read here" } else { "the NaN was first made here" }
}

/// How the call, trace or report at `at` led to a fault.
pub fn link(job: &Job, at: At) -> String {
    let shader = &job.shaders[at.shader];
    let it = shader.module.instruction(at.instruction);
    let verb = match it.op {
        Op::FunctionCall => return "in a function called".into(),
        _ if it.trace_form().is_some() => "traced",
        _ if it.payload_position().is_some() => "executed",
        Op::ReportIntersectionKHR => "reported",
        _ => "called",
    };
    format!("{verb} from the {} shader `{}`", stage_name(shader.entry.model), shader.name)
}

impl Wording<'_> {
    /// The rules that all commands share have one number, under each command's name.
    fn command_rule(&self, number: &str) -> String {
        let command = match self.stage {
            ExecutionModel::GLCompute => "vkCmdDispatch",
            ExecutionModel::Fragment => "vkCmdDraw",
            _ => "vkCmdTraceRaysKHR",
        };
        format!("VUID-{command}-{number}")
    }

    /// That of an alias, if the bytes are one's.
    fn name_of_part(&self, span: Span) -> String {
        let Owner::Resource(Resource::Buffer(buffer)) = span.owner else { return self.name_of(span.owner) };
        format!("`{}`", self.prepared.job.name_of_part(BufferRange { buffer, offset: span.start, size: span.size() }))
    }

    fn name_of(&self, owner: Owner) -> String {
        match owner {
            Owner::Resource(resource) => format!("`{}`", self.prepared.job.name_of(resource)),
            Owner::PushConstants => "the push constants".into(),
            Owner::Workgroup => "workgroup memory".into(),
        }
    }
}

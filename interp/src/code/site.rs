//! Places in a shader, before and after its calls are inlined.

use serde::{Deserialize, Serialize};
use spvray_job::{Handle, Job, Shader};
use spvray_module::Location;

/// An index into a shader's list of sites.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SiteId(pub u32);

/// One inlined copy of a SPIR-V instruction.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub instruction: u32,
    /// The `OpFunctionCall` that led here.
    pub caller: Option<SiteId>,
}

/// An instruction of a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct At {
    pub shader: Handle<Shader>,
    pub instruction: u32,
}

/// One inlined copy of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Spot {
    pub shader: Handle<Shader>,
    pub site: SiteId,
}

impl At {
    pub fn locate(self, job: &Job) -> Location {
        job.shaders[self.shader].module.locate(self.instruction)
    }
}

//! Shaders that we make to test a part of another: one function, one stage, or a scene's geometry.
//!
//! A harness is an ordinary shader with one invocation for each case. It reads what the case gives from a row of one
//! buffer, runs the subject, and writes a row of another. So the engine, its checks, the debugger and a Vulkan device
//! all take a small test as they take any job.
//!
//! [`subject`] rewrites a user's module and [`rays`] builds modules from nothing, both with an [`editor`]. [`rows`] is
//! the shader's side of the two buffers, and [`interface`] the host's.

mod built_ins;
mod case;
mod editor;
mod function;
mod interface;
pub(crate) mod rays;
mod rows;
pub(crate) mod subject;

use spvray_job::Shader;

pub(crate) use self::case::Case;
pub(crate) use self::function::Callee;
pub use self::interface::Interface;

pub(crate) struct Harness {
    pub shader: Shader,
    pub interface: Interface,
}

/// Bindings in set 0 that none of the job's shaders has.
#[derive(Clone)]
pub(crate) struct Slots {
    pub given: u32,
    pub results: u32,
    pub scene: u32,
    /// For the parameters that are images, samplers or acceleration structures.
    parameters: Vec<u32>,
}

impl Slots {
    const MAX_PARAMETERS: usize = 32;

    pub fn beside(shaders: &[Shader]) -> Self {
        let modules = shaders.iter().map(|shader| &shader.module);
        let taken: std::collections::HashSet<_> = modules
            .flat_map(|module| {
                module.globals().filter_map(|it| module.decoration(it.result, spirv::Decoration::Binding))
            })
            .collect();
        let free: Vec<_> = (0..).filter(|binding| !taken.contains(binding)).take(3 + Self::MAX_PARAMETERS).collect();
        Self { given: free[0], results: free[1], scene: free[2], parameters: free[3..].into() }
    }
}

//! Files to a [`Job`]: job files, AmberScript, shader sources, meshes and pictures.
//!
//! Start at [`load`]. [`job_file`] resolves the conveniences of the TOML format to bytes, with [`value`] to lay them out
//! by the shaders' own types. This crate runs no shader.

pub mod amber;
mod error;
mod file;
pub mod job_file;
mod mesh;
mod mips;
pub mod pictures;
mod shader;
mod suggest;
pub mod value;

use std::path::Path;

pub use error::{Error, Place, Result};
use file::extension;
pub use file::{read_bytes, read_text};
pub use shader::{ShaderOptions, compile_glsl, load_module, load_modules, stage_of_path};
use spvray_job::Job;

/// Reads a job, as its extension says.
pub fn load(path: &Path) -> Result<Job> {
    match extension(path).as_str() {
        "toml" => job_file::parse(&read_text(path, job_file::MAX_FILE_BYTES)?, path),
        "amber" => amber::read(path),
        _ => Err(Error::in_file(path, "unknown kind of job: expected .toml or .amber")),
    }
}

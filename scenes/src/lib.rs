//! Files to a [`Job`]: job files, AmberScript, shader sources, meshes and pictures.
//!
//! Start at [`load`]. [`job_file`] resolves the conveniences of the TOML format to bytes, with [`value`] to lay them out
//! by the shaders' own types, and [`harness`] makes the shaders that small tests need. [`starter`] writes
//! a first job file. This crate runs no shader.

pub mod amber;
mod bake;
mod error;
mod file;
pub mod harness;
pub mod inputs;
pub mod job_file;
mod mesh;
mod mips;
mod open_exr;
pub mod pictures;
mod shader;
pub mod starter;
pub mod suggest;
mod tables;
mod textures;
pub mod value;

use std::path::Path;

pub use error::{Error, Place, Result};
use file::extension;
pub use file::{read_bytes, read_text};
use job_file::{Edit, TypedJob};
pub use shader::{ShaderOptions, compile_glsl, is_shader, load_module, load_modules, stage_of_path};
use spvray_job::Job;

/// Reads a job, as its extension says.
pub fn load(path: &Path) -> Result<Job> {
    load_edited(path, &[]).map(|typed| typed.job)
}

/// As [`load`], once some keys of a job file have been given other values.
pub fn load_edited(path: &Path, edits: &[Edit]) -> Result<TypedJob> {
    match (extension(path).as_str(), edits) {
        ("toml", _) => job_file::parse_edited(&read_text(path, job_file::MAX_FILE_BYTES)?, path, edits),
        ("amber", []) => Ok(TypedJob { job: amber::read(path)?, ..TypedJob::default() }),
        ("amber", [edit, ..]) => Err(edit.place.clone().error("AmberScript has no keys to set, and no small tests")),
        _ => Err(Error::in_file(path, "unknown kind of job: expected .toml or .amber")),
    }
}

/// Whether a file that was found in a folder is meant as a job. Only TOML with none of a job's keys is passed over, so
/// a broken job is still reported.
pub fn is_job(path: &Path) -> bool {
    let table = || read_text(path, job_file::MAX_FILE_BYTES).ok()?.parse::<toml::Table>().ok();
    match extension(path).as_str() {
        "toml" => table().is_none_or(|table| table.contains_key("shaders") || table.contains_key("steps")),
        other => other == "amber",
    }
}

//! The optimiser: what it makes of small shaders, and that none of its passes changes a result.
#![cfg(feature = "glsl")]

mod listings;
mod programs;
mod random;
mod regrouping;
mod sizes;
mod steps;
mod tables;

use spvray_job::Job;

/// A job that runs a ray-generation shader, given without its first lines. `rest` follows the shader's own key.
fn job(source: &str, rest: &str) -> Job {
    let folder = tempfile::tempdir().unwrap();
    let shader = format!("#version 460\n#extension GL_EXT_ray_tracing : require\n{source}");
    std::fs::write(folder.path().join("s.rgen"), shader).unwrap();
    std::fs::write(folder.path().join("job.toml"), format!("version = 1\nshaders.s = 's.rgen'\n{rest}")).unwrap();
    spvray_scenes::load(&folder.path().join("job.toml")).unwrap_or_else(|error| panic!("{error}\n{source}"))
}

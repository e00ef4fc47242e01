//! Slang and HLSL, through the compilers on `PATH`.

use std::io::ErrorKind;
use std::path::{self, Path};
use std::process::Command;

use spirv::ExecutionModel;
use spvray_module::Module;

use super::{MAX_FILE_BYTES, ShaderOptions};
use crate::{Error, Result, read_bytes};

pub(super) fn compile_slang(path: &Path, options: &ShaderOptions) -> Result<Module> {
    let (major, minor) = options.version();
    let mut command = Command::new("slangc");
    command.args(["-target", "spirv", "-O0", "-g2", "-fvk-use-entrypoint-name", "-matrix-layout-column-major"]);
    command.args(["-profile", &format!("spirv_{major}_{minor}")]);
    // Without `-entry`, slangc compiles every function that has a `[shader]` attribute.
    if let (Some(entry), Some(ExecutionModel::GLCompute)) = (&options.entry, options.stage) {
        command.args(["-entry", entry, "-stage", "compute"]);
    }
    run(command, "-o", path, options)
}

pub(super) fn compile_hlsl(path: &Path, options: &ShaderOptions) -> Result<Module> {
    let environment = match options.version() {
        (1, 0) => "vulkan1.0",
        (1, 1..=3) => "vulkan1.1",
        (1, 4) => "vulkan1.1spirv1.4",
        (1, 5) => "vulkan1.2",
        _ => "vulkan1.3",
    };
    let entry = options.entry.as_deref().unwrap_or("main");
    let mut command = Command::new("dxc");
    command.args(["-spirv", "-Zi", &format!("-fspv-target-env={environment}")]);
    match options.stage {
        Some(ExecutionModel::GLCompute) => command.args(["-T", "cs_6_5", "-E", entry]),
        Some(ExecutionModel::Fragment) => command.args(["-T", "ps_6_5", "-E", entry]),
        _ => command.args(["-T", "lib_6_5"]),
    };
    run(command, "-Fo", path, options)
}

fn run(mut command: Command, output_flag: &str, path: &Path, options: &ShaderOptions) -> Result<Module> {
    let compiler = command.get_program().display().to_string();
    let cannot_run = |cause| Error::in_file(path, format!("cannot run `{compiler}`: {cause}"));
    read_bytes(path, MAX_FILE_BYTES)?;
    let folder = tempfile::tempdir().map_err(cannot_run)?;
    let binary = folder.path().join("module.spv");
    command.args(options.defines.iter().map(|(name, value)| format!("-D{name}={value}")));
    // An absolute path cannot be taken for an option.
    for folder in &options.include_dirs {
        command.arg("-I").arg(path::absolute(folder.join(".")).map_err(cannot_run)?);
    }
    command.arg(path::absolute(path).map_err(cannot_run)?).arg(output_flag).arg(&binary);
    let output = command.output().map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => Error::in_file(
            path,
            format!("there is no `{compiler}` on PATH: install it, or compile the shader and name the .spv file"),
        ),
        _ => cannot_run(cause),
    })?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        return Err(Error::in_file(path, format!("`{compiler}` failed ({}):\n{}", output.status, log.trim_end())));
    }
    Ok(Module::read(&path.display().to_string(), &read_bytes(&binary, MAX_FILE_BYTES)?)?)
}

//! Slang and HLSL, through the compilers on `PATH`.

use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use spirv::ExecutionModel;
use spvray_format::words::word_for;
use spvray_module::{EntryPoint, Module};

use super::{MAX_FILE_BYTES, ShaderOptions};
use crate::{Error, Result, extension, read_bytes};

/// What `-stage` calls them.
const STAGES: [(&str, ExecutionModel); 8] = [
    ("raygeneration", ExecutionModel::RayGenerationKHR),
    ("miss", ExecutionModel::MissKHR),
    ("closesthit", ExecutionModel::ClosestHitKHR),
    ("anyhit", ExecutionModel::AnyHitKHR),
    ("intersection", ExecutionModel::IntersectionKHR),
    ("callable", ExecutionModel::CallableKHR),
    ("compute", ExecutionModel::GLCompute),
    ("fragment", ExecutionModel::Fragment),
];

type Source = (PathBuf, ShaderOptions);

/// How to compile a shader so that those of `all` which are of the same Slang file get the same module.
pub(super) fn joined(shader: &Source, all: &[Source]) -> Source {
    let of_file =
        |(path, options): &Source| (path.clone(), ShaderOptions { entry: None, stage: None, ..options.clone() });
    let entry = |(_, options): &Source| options.entry.clone().zip(options.stage);
    if shader.1.source.is_some() || extension(&shader.0) != "slang" {
        return shader.clone();
    }
    let (file, mut entries) = (of_file(shader), Vec::new());
    for wanted in all.iter().filter(|it| entry(shader).is_some() && of_file(it) == file).filter_map(entry) {
        if !entries.contains(&wanted) {
            entries.push(wanted);
        }
    }
    (file.0, ShaderOptions { entries, ..file.1 })
}

/// Slang numbers the resources that a compute entry takes as parameters after those of the entries before it. A job
/// that names the entry and its stage binds them by the numbers that they have alone.
pub(super) fn numbers_depend_on_others(module: &Module, options: &ShaderOptions) -> bool {
    let is_it = |it: &&EntryPoint| it.model == ExecutionModel::GLCompute && options.entry.as_ref() == Some(&it.name);
    let mut variables =
        module.entry_points().iter().filter(is_it).flat_map(|it| module.interface(it).unwrap_or_default());
    variables.any(|it| it.slot.is_some() && it.name.starts_with("entryPointParams"))
}

pub(super) fn compile_slang(path: &Path, options: &ShaderOptions) -> Result<Module> {
    let (major, minor) = options.version();
    let layout = if options.row_major { "-matrix-layout-row-major" } else { "-matrix-layout-column-major" };
    let mut command = Command::new("slangc");
    command.args(["-target", "spirv", "-fvk-use-entrypoint-name"]);
    let defaults: [(_, &[&str]); 4] = [
        ("-O", &["-O0"]),
        ("-g", &["-g2"]),
        ("-matrix-layout", &[layout]),
        ("-profile", &["-profile", &format!("spirv_{major}_{minor}")]),
    ];
    for (_, default) in defaults.iter().filter(|(flag, _)| !options.arguments.iter().any(|it| it.starts_with(flag))) {
        command.args(*default);
    }
    for (entry, stage) in &options.entries {
        command.args(["-entry", entry, "-stage", word_for(&STAGES, *stage)]);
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
    command.args(options.row_major.then_some("-Zpr"));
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
    command.args(&options.arguments);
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

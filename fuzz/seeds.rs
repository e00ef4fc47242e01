//! Copies the project's jobs to a folder, with their shaders compiled, and picks the files that a target changes.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::time::Duration;

use spvray_job::Job;
use walkdir::WalkDir;

use crate::{Result, Target, gltf, pictures, text};

const SOURCES: [&str; 4] = ["fuzz/seeds", "oracle/tests/scripts", "scenes/gallery", "tests/cli/samples"];

pub struct Seed {
    pub job: PathBuf,
    /// The job, or a file that it reads.
    pub file: PathBuf,
    pub form: Form,
    /// The file's own contents come first.
    pub inputs: Vec<Vec<u8>>,
    pub spent: Duration,
}

pub enum Form {
    Words,
    /// With the words to try.
    Text(Rc<Vec<String>>),
    Bytes,
}

pub fn gather(target: Target, folder: &Path) -> Result<Vec<Seed>> {
    let (mut found, mut known) = (Vec::new(), HashSet::new());
    let mut files = copy_sources(folder)?;
    files.extend(gltf::repack(&folder.join("fuzz/seeds/meshes/embedded.gltf"))?);
    files.extend(pictures::write(&folder.join("fuzz/seeds/pictures"))?);
    for path in files.iter().filter(|path| spvray_scenes::is_job(path)) {
        let is_in = |name| path.parent().is_some_and(|folder| folder.ends_with(name));
        if is_in("meshes") != (target == Target::Meshes) || is_in("pictures") != (target == Target::Pictures) {
            continue;
        }
        let job = spvray_scenes::load(path)?;
        let modules = precompile(path, &job)?;
        let inputs = match target {
            Target::Modules => modules.iter().map(spellings).collect::<Result<Vec<_>>>()?.concat(),
            Target::Jobs => vec![(path.clone(), fs::read(path)?)],
            Target::Meshes | Target::Pictures => {
                let is_its_own = |file: &&PathBuf| *file != path && file.with_extension("toml") == *path;
                files
                    .iter()
                    .filter(is_its_own)
                    .map(|file| Ok((file.clone(), fs::read(file)?)))
                    .collect::<Result<_>>()?
            }
        };
        let fresh = inputs.into_iter().filter(|(_, input)| known.insert(input.clone()));
        found.extend(fresh.map(|(file, input)| (path.clone(), file, input)));
    }
    let vocabulary = Rc::new(text::vocabulary(found.iter().filter_map(|(.., input)| str::from_utf8(input).ok())));
    let seed = |(job, file, input): (PathBuf, PathBuf, Vec<u8>)| {
        let form = match str::from_utf8(&input) {
            Ok(text) if !text.contains('\0') => Form::Text(vocabulary.clone()),
            _ if target == Target::Modules => Form::Words,
            _ => Form::Bytes,
        };
        Seed { job, file, form, inputs: vec![input], spent: Duration::ZERO }
    };
    Ok(found.into_iter().map(seed).collect())
}

fn copy_sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let (root, mut copies) = (Path::new(env!("CARGO_MANIFEST_DIR")), Vec::new());
    for entry in SOURCES.iter().flat_map(|source| WalkDir::new(root.join(source)).sort_by_file_name()) {
        let entry = entry?;
        let copy = folder.join(entry.path().strip_prefix(root)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else {
            fs::copy(entry.path(), &copy)?;
            copies.push(copy);
        }
    }
    Ok(copies)
}

/// A module's file, and that of its GLSL if it has one.
struct Compiled {
    binary: PathBuf,
    source: Option<PathBuf>,
}

/// Rewrites a job to name binaries, so that the time goes to spvray's code and not to glslang's.
fn precompile(path: &Path, job: &Job) -> Result<Vec<Compiled>> {
    let (mut text, mut modules) = (fs::read_to_string(path)?, Vec::new());
    for shader in job.shaders.iter() {
        let source = Some(PathBuf::from(shader.module.name())).filter(|source| source != path);
        let binary = match source.as_ref().and_then(|source| source.file_name()?.to_str()) {
            Some(name) => {
                text = text.replace(&format!("{name}\""), &format!("{name}.spv\""));
                format!("{}.spv", shader.module.name()).into()
            }
            None => {
                let name = format!("{}.{}.spv", path.file_stem().unwrap_or_default().display(), shader.name);
                text = without_inline_glsl(&text, &shader.name, &name).unwrap_or(text);
                path.with_file_name(name)
            }
        };
        fs::write(&binary, bytemuck::cast_slice(shader.module.words()))?;
        modules.push(Compiled { binary, source });
    }
    fs::write(path, text)?;
    Ok(modules)
}

fn without_inline_glsl(script: &str, shader: &str, file: &str) -> Option<String> {
    let (before, rest) = script.split_once(&format!(" {shader} GLSL"))?;
    Some(format!("{before} {shader} SPIRV-BIN FILE {file}\n{}", rest.split_once("\nEND\n")?.1))
}

/// A module as it is, stripped, optimised, as assembly and as a listing.
fn spellings(Compiled { binary, source }: &Compiled) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let stripped = "spirv-opt --skip-validation --strip-nonsemantic -o -";
    let mut inputs = vec![fs::read(binary)?, output(stripped, binary)?, output(&format!("{stripped} -O"), binary)?];
    let lean = binary.with_extension("lean");
    fs::write(&lean, &inputs[1])?;
    inputs.push(output("spirv-dis", &lean)?);
    if let Some(source) = source {
        // The gallery's any-hit shader is given its payload's type by its job.
        inputs.push(output("glslangValidator -H --target-env vulkan1.2 -DPAYLOAD=bool -o /dev/null", source)?);
    }
    Ok(inputs.into_iter().map(|input| (binary.clone(), input)).collect())
}

fn output(command: &str, file: &Path) -> Result<Vec<u8>> {
    let (program, arguments) = command.split_once(' ').unwrap_or((command, ""));
    let output = Command::new(program).args(arguments.split_whitespace()).arg(file).output();
    let output = output.map_err(|cause| format!("cannot run {program}: {cause}"))?;
    if !output.status.success() {
        return Err(
            format!("`{command} {}` failed: {}", file.display(), String::from_utf8_lossy(&output.stderr)).into()
        );
    }
    Ok(output.stdout)
}

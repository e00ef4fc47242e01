//! Shader files to modules: SPIR-V is read, GLSL compiled in process, and Slang and HLSL by their own compilers.

mod external;
#[cfg(feature = "glsl")]
mod glsl;
#[cfg(feature = "glsl")]
mod glslang;
#[cfg(feature = "glsl")]
mod include;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;

use spirv::ExecutionModel;
use spvray_module::Module;

#[cfg(feature = "glsl")]
pub use self::glsl::compile_glsl;
use crate::{Error, Result, extension, file, read_bytes, read_text};

const MAX_FILE_BYTES: usize = 4 * Module::MAX_WORDS;
/// In a module of functions: the entry point, which only initialises global variables, and the source's own `main`.
const PROLOGUE: &str = "spvray_prologue";
pub(crate) const OWN_MAIN: &str = "spvray_main";
const SPIRV_EXTENSIONS: [&str; 7] = ["spv", "spirv", "spvasm", "spvdis", "asm", "txt", "out"];
const GLSL_EXTENSIONS: [&str; 6] = ["glsl", "glslh", "glsli", "glslinc", "h", "inc"];

/// How to compile a source. A module that is already SPIR-V needs none of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ShaderOptions {
    /// By default, the stage that the file's extension names.
    pub stage: Option<ExecutionModel>,
    /// Macros, as names and values.
    pub defines: Vec<(String, String)>,
    /// Where `#include` looks, after the including file's own folder.
    pub include_dirs: Vec<PathBuf>,
    /// The entry point. GLSL's `main` takes this name.
    pub entry: Option<String>,
    /// The SPIR-V version, major and minor; by default 1.5, that of Vulkan 1.2.
    pub target: Option<(u8, u8)>,
    /// For Slang and HLSL: whether a matrix's rows lie together in memory, unless the source says otherwise.
    pub row_major: bool,
    /// For Slang and HLSL: more arguments for the compiler. They take the place of those that they contradict.
    pub arguments: Vec<String>,
    /// For Slang: the functions to compile, in place of those that have a `[shader]` attribute.
    pub entries: Vec<(String, ExecutionModel)>,
    /// GLSL to compile in place of the file, which then need not exist.
    pub source: Option<String>,
    /// Files that `#include` finds before it looks on disk, as paths and texts.
    pub virtual_files: Vec<(String, String)>,
    /// Whether GLSL is compiled for its functions. It then keeps them all, and needs no `main`.
    pub functions: bool,
}

impl ShaderOptions {
    fn version(&self) -> (u8, u8) {
        self.target.unwrap_or((1, 5))
    }
}

/// Reads or compiles a shader, as its extension says.
pub fn load_module(path: &Path, options: &ShaderOptions) -> Result<Module> {
    let name = path.display().to_string();
    let options = &ShaderOptions { stage: options.stage.or_else(|| stage_of_path(path)), ..options.clone() };
    let is_external = options.source.is_none() && ["slang", "hlsl"].contains(&extension(path).as_str());
    if !is_external && (options.row_major || !options.arguments.is_empty()) {
        return Err(Error::in_file(path, "only Slang and HLSL take `matrix_layout` and `arguments`"));
    }
    if let Some(source) = &options.source {
        return compile_glsl(&name, source, options);
    }
    match extension(path).as_str() {
        other if SPIRV_EXTENSIONS.contains(&other) => read_module(path),
        "slang" => external::compile_slang(path, options),
        "hlsl" => external::compile_hlsl(path, options),
        other if GLSL_EXTENSIONS.contains(&other) || options.stage.is_some() => {
            compile_glsl(&name, &read_text(path, MAX_FILE_BYTES)?, options)
        }
        _ => Err(Error::in_file(
            path,
            "unknown kind of shader: expected .spv, .spvasm, .txt, .slang, .hlsl, .glsl or a GLSL stage such as .rgen",
        )),
    }
}

fn read_module(path: &Path) -> Result<Module> {
    let (name, bytes) = (path.display().to_string(), read_bytes(path, MAX_FILE_BYTES)?);
    // PowerShell saves the output of `spirv-dis` as UTF-16. A binary's header has NUL bytes, so it is never text.
    Ok(file::text(&bytes).map_or_else(|_| Module::read(&name, &bytes), |text| Module::from_text(&name, &text))?)
}

/// Whether a file's name is that of a shader. Those that `slangc` and `dxc` include are known by nothing else.
pub fn is_shader(path: &Path) -> bool {
    let mut extensions = GLSL_EXTENSIONS.iter().chain(&["spv", "spvasm", "slang", "slangh", "hlsl", "hlsli"]);
    extensions.any(|it| *it == extension(path))
        || stage_of_path(&Path::new("shader").with_extension(extension(path))).is_some()
}

/// Compiles GLSL for its functions. Other kinds of file have only those that their compilers left.
pub(crate) fn load_functions(path: &Path, options: &ShaderOptions) -> Result<Option<Module>> {
    let is_glsl = !SPIRV_EXTENSIONS.iter().chain(&["slang", "hlsl"]).any(|it| *it == extension(path));
    let options = ShaderOptions { functions: true, entry: Some(PROLOGUE.into()), ..options.clone() };
    is_glsl.then(|| load_module(path, &options)).transpose()
}

/// As [`load_module`], but a file that is meant to be included may have no `main`.
fn load_shader_or_functions(path: &Path, options: &ShaderOptions) -> Result<Module> {
    let has_main = |module: &Module| {
        let mut functions = module.instructions().filter(|it| it.op == spirv::Op::Function);
        functions.any(|it| module.name_of(it.result).is_some_and(|name| name.starts_with(OWN_MAIN)))
    };
    load_module(path, options).or_else(|error| match stage_of_path(path) {
        None => load_functions(path, options)?.filter(|module| !has_main(module)).ok_or(error),
        Some(_) => Err(error),
    })
}

pub(crate) fn is_of_functions(module: &Module) -> bool {
    matches!(module.entry_points(), [entry] if entry.name == PROLOGUE)
}

/// Loads a job's shaders, or its files of functions. Those that can share a module do, and it is compiled once.
pub(crate) fn load_together(shaders: &[(PathBuf, ShaderOptions)]) -> Vec<Result<Arc<Module>>> {
    let shared: Vec<_> = shaders.iter().map(|shader| external::joined(shader, shaders)).collect();
    let first_like = |index: usize| shared.iter().position(|it| *it == shared[index]).unwrap_or(index);
    let distinct: Vec<_> = (0..shared.len()).filter(|&index| first_like(index) == index).collect();
    let load = |(path, options): &(PathBuf, ShaderOptions)| load_shader_or_functions(path, options).map(Arc::new);
    let modules = map_in_parallel(&distinct, |&index| load(&shared[index]));
    let module = |(index, shader): (usize, &(PathBuf, ShaderOptions))| {
        let module = modules[distinct.partition_point(|&it| it < first_like(index))].clone()?;
        let is_shifted = shared[index].1.entries.len() > 1 && external::numbers_depend_on_others(&module, &shader.1);
        if is_shifted { load(&external::joined(shader, std::slice::from_ref(shader))) } else { Ok(module) }
    };
    shaders.iter().enumerate().map(module).collect()
}

/// Loads several shaders at once. The results are in the order given.
pub fn load_modules(shaders: &[(PathBuf, ShaderOptions)]) -> Vec<Result<Module>> {
    map_in_parallel(shaders, |(path, options)| load_module(path, options))
}

#[cfg(not(feature = "glsl"))]
pub fn compile_glsl(name: &str, _source: &str, _options: &ShaderOptions) -> Result<Module> {
    Err(Error::in_file(Path::new(name), "this spvray was built without the `glsl` feature: give it SPIR-V instead"))
}

/// The stage that a name such as `sky.rmiss` or `sky.rmiss.glsl` stands for.
pub fn stage_of_path(path: &Path) -> Option<ExecutionModel> {
    let stage = |path: &Path| match extension(path).as_str() {
        "rgen" => Some(ExecutionModel::RayGenerationKHR),
        "rint" => Some(ExecutionModel::IntersectionKHR),
        "rahit" => Some(ExecutionModel::AnyHitKHR),
        "rchit" => Some(ExecutionModel::ClosestHitKHR),
        "rmiss" => Some(ExecutionModel::MissKHR),
        "rcall" => Some(ExecutionModel::CallableKHR),
        "comp" => Some(ExecutionModel::GLCompute),
        "frag" => Some(ExecutionModel::Fragment),
        _ => None,
    };
    stage(path).or_else(|| stage(Path::new(path.file_stem()?)))
}

/// Uses threads of its own, so that loading a job does not settle the size of the pool that will run it.
pub(crate) fn map_in_parallel<T: Sync, U: Send + Sync>(items: &[T], map: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some(index) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < items.len()) {
            results[index].get_or_init(|| map(&items[index]));
        }
    };
    thread::scope(|scope| {
        for _ in 1..thread::available_parallelism().map_or(1, NonZero::get).min(items.len()) {
            scope.spawn(work);
        }
        work();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

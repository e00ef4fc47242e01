//! GLSL to a module that carries its own source.

use std::fmt::Write;
use std::ops::Range;
use std::thread;

use spvray_module::Module;

use super::include::{Includer, label};
use super::{OWN_MAIN, ShaderOptions, glslang};
use crate::{Error, Place, Result};

/// glslang recurses over the syntax tree, where a sum of many terms is deep. Untouched stack costs nothing.
const STACK_BYTES: usize = 256 << 20;
const MAX_ERRORS_SHOWN: usize = 8;
/// What a file with no `#version` may expect of the shaders that include it.
const INHERITED_EXTENSIONS: [&str; 6] = [
    "ray_tracing",
    "ray_query",
    "scalar_block_layout",
    "buffer_reference2",
    "nonuniform_qualifier",
    "shader_explicit_arithmetic_types_int64",
];

/// Compiles GLSL, unoptimised and with debug information. `name` is its path, for messages and for `#include`.
pub fn compile_glsl(name: &str, source: &str, options: &ShaderOptions) -> Result<Module> {
    let refuse = |message: &str| Place::of_file(name.into()).error(message);
    // A closest-hit shader may use the most built-ins.
    let stage = options.stage.or(options.functions.then_some(spirv::ExecutionModel::ClosestHitKHR));
    let stage = stage.ok_or_else(|| refuse("the stage is unknown: name it, or use an extension like .rgen"))?;
    if let Some(offset) = source.find('\0') {
        return Err(Error::at(name, source, offset, "GLSL cannot hold a NUL character"));
    }
    let file = label(name);
    let unit = glslang::Unit {
        file: &file,
        source,
        code: &with_header(&file, source, options).map_err(|message| refuse(&message))?,
        stage,
        version: options.version(),
        entry: options.entry.as_deref(),
        keep_uncalled: options.functions,
    };
    let mut includer = Includer::new(name, options);
    let compiled = thread::scope(|scope| {
        let compile = || glslang::compile(&unit, &mut includer);
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, compile);
        let thread = thread.map_err(|cause| format!("cannot start the compiler: {cause}"))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    match compiled {
        Ok(words) => Ok(Module::from_words(name, words)?),
        Err(log) => {
            includer.texts.insert(file, source.into());
            Err(first_errors(name, &log, &includer))
        }
    }
}

/// Puts the defines just after `#version`, and then a `#line` that undoes the shift and names the file.
fn with_header(file: &str, source: &str, options: &ShaderOptions) -> std::result::Result<String, String> {
    let version = version_directive(source);
    let (before, after) = source.split_at(version.as_ref().map_or(0, |version| version.end));
    let mut code = String::from(version.clone().map_or("#version 460", |version| &source[version]));
    code += "\n#extension GL_GOOGLE_include_directive : enable\n";
    if options.functions {
        for extension in INHERITED_EXTENSIONS.iter().filter(|_| version.is_none()) {
            _ = writeln!(code, "#extension GL_EXT_{extension} : enable");
        }
        _ = writeln!(code, "#define main {OWN_MAIN}");
    }
    for (name, value) in &options.defines {
        if name.is_empty() || name.contains(char::is_control) || value.contains(['\n', '\r', '\0']) {
            return Err(format!("the define {name:?} must have a name, and fit on one line"));
        }
        // The blank line keeps a final backslash from swallowing the next directive.
        _ = writeln!(code, "#define {name} {value}\n");
    }
    _ = write!(code, "#line {} \"{file}\"\n{after}\n", before.matches('\n').count() + 1);
    if options.functions {
        code += "\n#undef main\nvoid main() {}\n";
    }
    Ok(code)
}

/// Where the `#version` directive stands. Only comments and white space may come before it.
fn version_directive(source: &str) -> Option<Range<usize>> {
    let mut rest = source.trim_start();
    while let Some(end) = [("//", "\n"), ("/*", "*/")]
        .iter()
        .find_map(|(open, close)| Some(rest.strip_prefix(open)?.find(close)? + open.len() + close.len()))
    {
        rest = rest[end..].trim_start();
    }
    let start = source.len() - rest.len();
    let rest = rest.strip_prefix('#')?.trim_start().strip_prefix("version")?;
    Some(start..source.len() - rest.len() + rest.find(['\r', '\n', '/']).unwrap_or(rest.len()))
}

/// Makes an error of glslang's log, whose lines read `ERROR: file:line: message`.
fn first_errors(name: &str, log: &str, includer: &Includer) -> Error {
    let noise = |line: &&str| line.contains("compilation errors.") || line.contains("compilation terminated");
    let mut errors = log.lines().filter_map(|line| line.strip_prefix("ERROR: ")).filter(|line| !noise(line));
    let first = errors.next().unwrap_or(log).trim();
    let located = first.match_indices(':').find_map(|(colon, _)| {
        let (line, message) = first[colon + 1..].split_once(": ")?;
        Some((&first[..colon], line.parse::<u32>().ok()?, message))
    });
    let (place, message) = match located.map(|(file, line, message)| (includer.texts.get(file), file, line, message)) {
        Some((Some(text), file, line, message)) => {
            let text = text.lines().nth(line.saturating_sub(1) as usize).map(String::from);
            (Place { file: file.into(), line: Some(line), column: None, text }, message)
        }
        // glslang numbers a source that has no name yet, as in the header.
        Some((None, "0", _, message)) => (Place::of_file(name.into()), message),
        _ => (Place::of_file(name.into()), first),
    };
    let others = errors.take(MAX_ERRORS_SHOWN - 1).map(str::trim);
    place.error([message.trim_start_matches("'' :").trim()].into_iter().chain(others).collect::<Vec<_>>().join("\n"))
}

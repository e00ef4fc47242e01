//! `SHADER` and `VIRTUAL_FILE`.

use std::fs;
use std::path::{Component, Path};

use spirv::ExecutionModel;
use spvray_module::Module;

use super::{Lexer, Script};
use crate::file::beside;
use crate::{Error, Result, ShaderOptions, compile_glsl, load_module, read_bytes, read_text};

/// `multi` is a module of several stages.
pub(super) const STAGES: [(&str, Option<ExecutionModel>); 13] = [
    ("compute", Some(ExecutionModel::GLCompute)),
    ("ray_generation", Some(ExecutionModel::RayGenerationKHR)),
    ("intersection", Some(ExecutionModel::IntersectionKHR)),
    ("any_hit", Some(ExecutionModel::AnyHitKHR)),
    ("closest_hit", Some(ExecutionModel::ClosestHitKHR)),
    ("miss", Some(ExecutionModel::MissKHR)),
    ("callable", Some(ExecutionModel::CallableKHR)),
    ("multi", None),
    ("vertex", Some(ExecutionModel::Vertex)),
    ("tessellation_control", Some(ExecutionModel::TessellationControl)),
    ("tessellation_evaluation", Some(ExecutionModel::TessellationEvaluation)),
    ("geometry", Some(ExecutionModel::Geometry)),
    ("fragment", Some(ExecutionModel::Fragment)),
];

const TARGETS: [(&str, (u8, u8)); 13] = [
    ("spv1.0", (1, 0)),
    ("spv1.1", (1, 1)),
    ("spv1.2", (1, 2)),
    ("spv1.3", (1, 3)),
    ("spv1.4", (1, 4)),
    ("spv1.5", (1, 5)),
    ("spv1.6", (1, 6)),
    ("vulkan1.0", (1, 0)),
    ("vulkan1.1", (1, 3)),
    ("vulkan1.1spv1.4", (1, 4)),
    ("vulkan1.2", (1, 5)),
    ("vulkan1.3", (1, 6)),
    ("vulkan1.4", (1, 6)),
];

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Glsl,
    Hlsl,
    Assembly,
    Hex,
    Binary,
}

pub(super) struct Shader<'a> {
    pub stage: Option<ExecutionModel>,
    language: Language,
    target: Option<(u8, u8)>,
    source: Source<'a>,
    /// The script, at the shader's name.
    lexer: Lexer<'a>,
}

enum Source<'a> {
    /// With its path, if it is a virtual file.
    Quoted(super::lexer::Passage<'a>, &'a str),
    File(std::path::PathBuf),
}

impl<'a> Script<'a> {
    pub(super) fn virtual_file(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let path = self.virtual_files.fresh("virtual file", lexer)?;
        self.virtual_files.insert(path, lexer.passage("VIRTUAL_FILE")?);
        Ok(())
    }

    pub(super) fn shader(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let stage = lexer.choice(&STAGES)?;
        let (name, at_name) = (self.shaders.fresh("shader", lexer)?, *lexer);
        let language = match lexer.word("a language")? {
            "GLSL" => Language::Glsl,
            "HLSL" => Language::Hlsl,
            "SPIRV-ASM" => Language::Assembly,
            "SPIRV-HEX" => Language::Hex,
            "SPIRV-BIN" => Language::Binary,
            "OPENCL-C" => return Err(lexer.error("OpenCL C is not supported")),
            "PASSTHROUGH" => return Err(lexer.graphics_only("PASSTHROUGH")),
            other => return Err(lexer.unexpected(other, "GLSL, HLSL, SPIRV-ASM, SPIRV-HEX or SPIRV-BIN")),
        };
        let target = lexer.eat("TARGET_ENV").then(|| lexer.choice(&TARGETS)).transpose()?;
        let source = if lexer.eat("FILE") {
            Source::File(beside(&self.path, lexer.word("a file name")?))
        } else if lexer.eat("VIRTUAL_FILE") {
            let file = self.virtual_files.find("virtual file", lexer)?;
            Source::Quoted(self.virtual_files[file], self.virtual_files.name(file))
        } else {
            Source::Quoted(lexer.passage("SHADER")?, "")
        };
        self.shaders.insert(name, Shader { stage, language, target, source, lexer: at_name });
        Ok(())
    }
}

impl Shader<'_> {
    pub fn compile(&self, virtual_files: &[(String, String)]) -> Result<Module> {
        let in_script = |error: Error| self.lexer.error(error);
        let (name, text, folder) = match &self.source {
            Source::Quoted(passage, path) => (self.lexer.file.into(), passage.in_place(), Path::new(path).parent()),
            Source::File(path) if self.language == Language::Binary => {
                let bytes = read_bytes(path, 4 * Module::MAX_WORDS).map_err(in_script)?;
                return Ok(Module::read(&path.display().to_string(), &bytes)?);
            }
            Source::File(path) => {
                (path.display().to_string(), read_text(path, 4 * Module::MAX_WORDS).map_err(in_script)?, None)
            }
        };
        let options = ShaderOptions {
            stage: self.stage,
            // The least that has ray tracing.
            target: Some(self.target.unwrap_or((1, 4))),
            include_dirs: folder.into_iter().map(Into::into).collect(),
            virtual_files: virtual_files.to_vec(),
            ..ShaderOptions::default()
        };
        match (self.language, self.target) {
            (Language::Glsl, _) => compile_glsl(&name, &text, &options),
            (Language::Hlsl, _) => self.compile_hlsl(&text, options).map_err(|error| self.lexer.error(error.message)),
            (Language::Assembly, Some(version)) => Ok(Module::from_text_for(&name, &text, version)?),
            (Language::Assembly, None) => Ok(Module::from_text(&name, &text)?),
            (Language::Hex, _) => Ok(Module::read(&name, &hex_bytes(&name, &text)?)?),
            (Language::Binary, _) => Err(self.lexer.error("SPIRV-BIN needs a FILE")),
        }
    }

    /// The compiler is another program, so the virtual files become real ones for a moment.
    fn compile_hlsl(&self, text: &str, mut options: ShaderOptions) -> Result<Module> {
        let folder = tempfile::tempdir().map_err(Error::new)?;
        let inside = |path: &Path| path.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
        for (path, text) in &options.virtual_files {
            if !inside(path.as_ref()) {
                return Err(Error::new(format!("for HLSL, the virtual file `{path}` must be relative, without `..`")));
            }
            let path = folder.path().join(path);
            path.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(&path, text))
                .map_err(Error::new)?;
        }
        options.include_dirs = options.include_dirs.iter().map(|inner| folder.path().join(inner)).collect();
        if let Source::File(path) = &self.source {
            options.include_dirs.extend(path.parent().map(Into::into));
        }
        let main = tempfile::Builder::new().suffix(".hlsl").tempfile_in(&folder).map_err(Error::new)?;
        let name = self.lexer.file.replace(|it: char| it == '"' || it == '\\' || it.is_control(), "/");
        let header = if let Source::Quoted(..) = self.source { format!("#line 1 \"{name}\"\n") } else { String::new() };
        fs::write(&main, header + text).map_err(Error::new)?;
        load_module(main.path(), &options)
    }
}

fn hex_bytes(name: &str, text: &str) -> Result<Vec<u8>> {
    let (mut lexer, mut bytes) = (Lexer::new(name, text), Vec::new());
    while let Some(word) = lexer.next() {
        let byte = u8::from_str_radix(word.strip_prefix("0x").unwrap_or(word), 16);
        bytes.push(byte.map_err(|_| lexer.unexpected(word, "a byte in hexadecimal"))?);
    }
    Ok(bytes)
}

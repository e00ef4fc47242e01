//! AmberScript, the language of google/amber, in its compute and ray-tracing parts.
//!
//! A script is read in two passes. The first gathers a [`Script`], with a file for each kind of statement. The second,
//! in `lower`, needs the whole of it: only its bindings tell whether a buffer is an image.

mod binding;
mod buffer;
mod command;
mod geometry;
mod layout;
mod lexer;
mod lower;
mod names;
mod pipeline;
mod sampler;
mod shader;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use spvray_job::{Build, Handle, Job, Sampler, Structure};

use self::lexer::Lexer;
use self::names::Names;
use crate::{Result, read_text};

const MAX_SCRIPT_BYTES: usize = 1 << 30;

/// Reads a script, and the files that it names, which are relative to it.
pub fn read(path: &Path) -> Result<Job> {
    parse(path, &read_text(path, MAX_SCRIPT_BYTES)?)
}

/// Reads `text` as the script at `path`.
pub fn parse(path: &Path, text: &str) -> Result<Job> {
    let file = path.display().to_string();
    let mut lexer = Lexer::new(&file, text);
    let mut script = Script { path: path.into(), ..Script::default() };
    while let Some(keyword) = lexer.next() {
        script.statement(keyword, &mut lexer)?;
        lexer.end_line()?;
    }
    if script.pipelines.is_empty() && script.commands.is_empty() {
        return Err(crate::Error::in_file(path, "the script has no pipeline and no command"));
    }
    let job = lower::lower(script, &lexer)?;
    job.validate().map_err(crate::Error::new)?;
    Ok(job)
}

#[derive(Default)]
struct Script<'a> {
    path: PathBuf,
    /// Holds the objects that need no second pass.
    job: Job,
    samplers: Names<'a, Handle<Sampler>>,
    bottom_levels: Names<'a, Handle<Structure>>,
    top_levels: Names<'a, Handle<Structure>>,
    builds: Vec<Build>,
    virtual_files: Names<'a, lexer::Passage<'a>>,
    shaders: Names<'a, shader::Shader<'a>>,
    structs: Names<'a, Rc<layout::Type>>,
    buffers: Names<'a, buffer::Buffer>,
    pipelines: Names<'a, pipeline::Pipeline<'a>>,
    commands: Vec<Rc<command::Command>>,
    subgroup_size: Option<u32>,
    /// The bytes given to buffers so far.
    allocated: usize,
    pipeline_parts: usize,
}

impl<'a> Script<'a> {
    fn statement(&mut self, keyword: &'a str, lexer: &mut Lexer<'a>) -> Result<()> {
        match keyword {
            "VIRTUAL_FILE" => self.virtual_file(lexer),
            "SHADER" => self.shader(lexer),
            "STRUCT" => self.structure(lexer),
            "BUFFER" => self.buffer(lexer),
            "IMAGE" => self.image(lexer),
            "SAMPLER" => self.sampler(lexer),
            "ACCELERATION_STRUCTURE" => self.acceleration_structure(lexer),
            "PIPELINE" => self.pipeline(lexer),
            "DERIVE_PIPELINE" => self.derived_pipeline(lexer),
            "REPEAT" => self.repeat(lexer),
            // The modules' capabilities say what a device needs.
            "DEVICE_FEATURE" | "DEVICE_EXTENSION" | "DEVICE_PROPERTY" | "INSTANCE_EXTENSION" => {
                lexer.word("a name").map(drop)
            }
            "SET" => {
                lexer.keyword("ENGINE_DATA")?;
                lexer.keyword("fence_timeout_ms")?;
                lexer.whole::<u32>("a time").map(drop)
            }
            _ if keyword.starts_with('[') => Err(lexer.error("this is VkScript, which is not supported")),
            _ => self.command(keyword, lexer),
        }
    }
}

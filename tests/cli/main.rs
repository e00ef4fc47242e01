//! The `spvray` command, run as a user runs it.

#![cfg(feature = "glsl")]

mod contract;
mod coverage;
mod debugger;
mod determinism;
mod init;
mod keeping;
#[cfg(target_os = "linux")]
mod limits;
mod modules;
mod oracle;
mod saved;
mod schema;
mod test_command;
#[path = "../common/vulkan.rs"]
mod vulkan;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use spvray_scenes::{ShaderOptions, compile_glsl, stage_of_path};
use tempfile::TempDir;
use walkdir::WalkDir;

const SPVRAY: &str = env!("CARGO_BIN_EXE_spvray");

/// Paints pixel x, y with (x, y, `blue`, 255) of 255, and numbers the invocations.
const PAINT: &str = "
layout(binding = 0, rgba8) uniform image2D picture;
layout(binding = 1) buffer numbers { uint all[]; };
layout(push_constant) uniform Push { uint blue; uint divisor; };
void main() {
    uvec2 at = gl_LaunchIDEXT.xy;
    imageStore(picture, ivec2(at), vec4(at, at.x < 2 ? blue : 0, 255) / 255);
    all[at.y * gl_LaunchSizeEXT.x + at.x] = (100 * gl_LaunchSizeEXT.x + 10 * at.y + at.x) / divisor;
}";

/// A job for [`PAINT`], 4 by 3 pixels. With a `divisor` of 0 it has a finding.
fn paint(blue: u32, divisor: u32, last_step: &str) -> String {
    format!(
        "version = 1
shaders.paint = 'paint.rgen.spv'
images.picture.size = [4, 3]
buffers.numbers.length = 12
steps = [{{ dispatch = 'paint', size = [4, 3], push_constants = [{blue}, {divisor}] }}, {last_step}]
"
    )
}

const RIGHT: &str = "{ expect = 'numbers', value.all = { 5 = 411 } }";
const WRONG: &str = "{ expect = 'numbers', value.all = { 5 = 7 } }";

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A temporary folder, in which the command runs.
struct Folder(TempDir);

#[derive(Debug)]
struct Ran {
    /// `None` if a signal ended it.
    status: Option<i32>,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn for_painting() -> Self {
        Self::new().with_shader("paint.rgen", PAINT)
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.write(name, contents);
        self
    }

    /// Adds the files under one of the project's folders.
    fn with_copy_of(self, folder: &str) -> Self {
        let folder = project(folder);
        for file in WalkDir::new(&folder).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file()) {
            self.write(file.path().strip_prefix(&folder).unwrap().to_str().unwrap(), fs::read(file.path()).unwrap());
        }
        self
    }

    /// Adds `NAME.spv`. The compiler is slow to start, so it runs here rather than in each command.
    fn with_shader(self, name: &str, code: &str) -> Self {
        let options = ShaderOptions { stage: stage_of_path(name.as_ref()), ..ShaderOptions::default() };
        let source = format!("#version 460\n#extension GL_EXT_ray_tracing : require{code}");
        let module = compile_glsl(name, &source, &options).unwrap_or_else(|error| panic!("{error}"));
        self.with(&format!("{name}.spv"), bytemuck::cast_slice(module.words()))
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    #[track_caller]
    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.text(name);
        assert!(text.contains(old), "{name} has no {old:?}");
        self.write(name, text.replace(old, new));
    }

    fn words(&self, name: &str) -> Vec<u32> {
        bytemuck::pod_collect_to_vec(&self.read(name))
    }

    fn pixels(&self, name: &str) -> image::RgbaImage {
        image::load_from_memory(&self.read(name)).unwrap().into_rgba8()
    }

    fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn run(&self, arguments: &str) -> Ran {
        self.launch(Command::new(SPVRAY).args(arguments.split_whitespace()))
    }

    fn run_with_input(&self, arguments: &str, input: &str) -> Ran {
        self.write("input", input);
        let input = fs::File::open(self.path("input")).unwrap();
        self.launch(Command::new(SPVRAY).args(arguments.split_whitespace()).stdin(input))
    }

    /// Runs under the limits that a shell's `preparation` sets.
    #[cfg(unix)]
    fn run_after(&self, preparation: &str, arguments: &str) -> Ran {
        self.launch(Command::new("sh").args(["-ec", &format!("{preparation}; exec \"$0\" {arguments}"), SPVRAY]))
    }

    fn launch(&self, command: &mut Command) -> Ran {
        let output = command.current_dir(&self.0).env("NO_COLOR", "1").output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code(), out, err }
    }
}

impl Ran {
    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.out.contains(text) || self.err.contains(text), "no {text:?} in:\n{}{}", self.out, self.err);
        self
    }

    /// The whole of standard output, which must be one object.
    #[track_caller]
    fn json(&self) -> Value {
        Value::Object(serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {}", self.out)))
    }
}

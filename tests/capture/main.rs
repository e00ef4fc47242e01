//! `spvray check` and `spvray capture`, on the program in `host/`. They need a Vulkan device that traces rays.

#![cfg(feature = "glsl")]

mod check;
mod command;
mod host;
#[path = "../common/vulkan.rs"]
#[expect(dead_code)]
mod vulkan;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::Value;
use spvray_module::Module;
use spvray_oracle::vulkan::{Device, RunOptions};
use spvray_scenes::{ShaderOptions, amber, compile_glsl, stage_of_path};
use tempfile::TempDir;

const SPVRAY: &str = env!("CARGO_BIN_EXE_spvray");
const CASE: &str = "SPVRAY_HOST_CASE";
const SHADERS: &str = "SPVRAY_HOST_SHADERS";

/// The other tests start this file's own executable, and have it run only this.
#[test]
#[ignore = "it is the program that the other tests capture"]
fn program() {
    if let (Ok(case), Some(shaders)) = (env::var(CASE), env::var_os(SHADERS)) {
        host::run(&case, shaders.as_ref());
    }
}

fn can_trace() -> bool {
    let job = amber::parse(Path::new("rays.amber"), include_str!("../../oracle/tests/scripts/rays.amber")).unwrap();
    vulkan::or_skip(Device::open(None).and_then(|device| device.run(&job, &RunOptions::default(), |_| Ok(()))))
        .is_some()
}

/// The folder of the host's compiled shaders.
fn shaders() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("host-shaders");
        fs::create_dir_all(&folder).unwrap();
        for (name, source) in host::SHADERS {
            let options = ShaderOptions { stage: stage_of_path(name.as_ref()), ..ShaderOptions::default() };
            let module = match name.ends_with(".spvasm") {
                true => Module::from_text_for(name, source, (1, 5)).unwrap(),
                false => compile_glsl(name, source, &options).unwrap_or_else(|error| panic!("{error}")),
            };
            fs::write(folder.join(format!("{name}.spv")), bytemuck::cast_slice(module.words())).unwrap();
        }
        folder
    });
    &FOLDER
}

/// A temporary folder, in which the commands run.
struct Folder(TempDir);

struct Ran {
    status: Option<i32>,
    out: String,
    /// Both streams.
    all: String,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The names in one of its folders, in order.
    fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).into_iter().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("NO_COLOR", "1").args(arguments.split_whitespace());
        command
    }

    fn spvray(&self, arguments: &str) -> Ran {
        self.command(SPVRAY, arguments).output().unwrap().into()
    }

    /// Runs spvray with the host, in one of its cases, as the last arguments.
    fn on_host(&self, arguments: &str, case: &str) -> Ran {
        with_host(self.command(SPVRAY, arguments).arg("--"), case).output().unwrap().into()
    }
}

fn with_host<'c>(command: &'c mut Command, case: &str) -> &'c mut Command {
    command.arg(env::current_exe().unwrap()).args(["--exact", "program", "--ignored", "--nocapture"]);
    command.env(CASE, case).env(SHADERS, shaders()).env("VK_LAYER_UNIQUE_HANDLES", "0")
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let out = String::from_utf8(output.stdout).unwrap();
        Self { status: output.status.code(), all: format!("{out}{}", String::from_utf8_lossy(&output.stderr)), out }
    }
}

impl Ran {
    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.all);
        // What the validation layer says, if it is loaded.
        assert!(status == 3 || !self.all.contains("Validation Error"), "{}", self.all);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.all.contains(text), "no {text:?} in:\n{}", self.all);
        self
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{}", self.all))
    }
}

//! Job files, from text to `Job`. Expected bytes are worked out from Vulkan's layout rules.
#![cfg(feature = "glsl")]

mod containers;
mod frozen;
mod gallery;
mod images;
mod manual;
mod meshes;
mod models;
mod pictures;
mod raw_manual;
mod refusals;
mod textures;
mod values;

use std::fs;
use std::sync::Arc;

use spvray_job::Job;
use spvray_job::build::{Builds, Contents, Primitives};
use spvray_scenes::{Result, load};

/// A folder with a compute shader `c.comp`, and a job that dispatches it.
struct Folder(tempfile::TempDir);

impl Folder {
    /// `globals` are the shader's declarations, and `body` its `main`.
    fn new(globals: &str, body: &str) -> Self {
        let extensions =
            ["scalar_block_layout", "buffer_reference", "shader_explicit_arithmetic_types", "nonuniform_qualifier"];
        let extensions = extensions.map(|name| format!("#extension GL_EXT_{name} : require\n")).concat();
        Self(tempfile::tempdir().unwrap())
            .with("c.comp", format!("#version 460\n{extensions}{globals}\nvoid main() {{ {body} }}"))
    }

    fn empty() -> Self {
        Self::new("", "")
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    /// `rest` starts on line 6, inside the step.
    fn load(&self, rest: &str) -> Result<Job> {
        let path = self.0.path().join("job.toml");
        fs::write(
            &path,
            format!("version = 1\nshaders.c = 'c.comp'\n[[steps]]\ndispatch = 'c'\nworkgroups = 1\n{rest}"),
        )
        .unwrap();
        load(&path)
    }

    fn job(&self, rest: &str) -> Job {
        self.load(rest).unwrap_or_else(|error| panic!("{error}"))
    }

    /// The message, without the folder's path.
    fn refusal(&self, rest: &str) -> String {
        let folder = format!("{}{}", self.0.path().display(), std::path::MAIN_SEPARATOR);
        self.load(rest).expect_err(rest).to_string().replace(&folder, "")
    }
}

fn buffer<'j>(job: &'j Job, name: &str) -> &'j spvray_job::Buffer {
    job.buffers.iter().find(|buffer| buffer.name == name).unwrap()
}

/// What a structure's first build reads from the buffers' first contents.
fn built(job: &Job, name: &str) -> Arc<Contents> {
    let (build, mut builds) =
        (job.builds().find(|it| job.structures[it.target].name == name).unwrap(), Builds::new(job));
    builds.build(build, &mut |range| job.buffers[range.buffer].data.bytes[range.offset..range.end()].to_vec());
    builds.get(build.target).unwrap().contents.clone()
}

fn triangles(job: &Job, mesh: &str) -> Vec<[[f32; 3]; 3]> {
    let contents = built(job, mesh);
    let (Primitives::Triangles(list), _) = &contents.geometries()[0] else { panic!("expected triangles") };
    (0..list.count).map(|triangle| list.get(triangle)).collect()
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    words(bytes).into_iter().map(f32::from_bits).collect()
}

fn bytes_of(floats: &[f32]) -> Vec<u8> {
    floats.iter().flat_map(|float| float.to_le_bytes()).collect()
}

#[track_caller]
fn assert_near(got: &[f32], expected: &[f32]) {
    let near = got.len() == expected.len() && got.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6);
    assert!(near, "{got:?} is not {expected:?}");
}

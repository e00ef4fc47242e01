//! The library and small tests. Expected values are calculated from the shaders.
#![cfg(feature = "glsl")]

mod calls;
mod comparisons;
mod jobs;
mod rays;
mod sessions;
mod stages;
#[path = "../common/vulkan.rs"]
mod vulkan;

use spvray::Job;

const SCENE: &str = "examples/shaders/scene.toml";

trait WithSource {
    /// Adds GLSL, after a version and the extensions that these tests use.
    fn source(self, name: &str, stage: &str, code: &str) -> Self;
}

impl WithSource for Job {
    fn source(self, name: &str, stage: &str, code: &str) -> Self {
        let source = glsl(code);
        // A harness of ours must break no rule, however slight.
        self.checks(spvray::Checks::All)
            .set(&format!("shaders.{name}"), serde_json::json!({ "stage": stage, "source": source }))
    }
}

/// `code` starts on line 5.
fn glsl(code: &str) -> String {
    let extensions = ["ray_tracing", "buffer_reference", "shader_explicit_arithmetic_types"];
    format!("#version 460\n{}{code}", extensions.map(|it| format!("#extension GL_EXT_{it} : enable\n")).concat())
}

#[track_caller]
fn assert_says<T>(result: spvray::Result<T>, words: &str) {
    let Err(error) = result else { panic!("expected an error that says {words:?}") };
    assert!(error.to_string().contains(words), "expected {words:?} in:\n{error}");
}

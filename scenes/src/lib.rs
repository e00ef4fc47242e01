//! Job files, AmberScript, meshes and images, for spvray.

pub mod amber;
mod error;
mod file;
mod shader;

pub use error::{Error, Place, Result};
pub use file::{read_bytes, read_text};
pub use shader::{ShaderOptions, compile_glsl, load_module, load_modules, stage_of_path};

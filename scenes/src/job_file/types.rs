//! Types and formats, by their names.

use std::sync::Arc;

use spirv::ImageFormat;
pub use spvray_format::types::{array_of, merge, packed, runtime_array};
use spvray_format::types::{find_type, numbers};
use spvray_job::{Format, Shader};
use spvray_module::{Scalar, Shape};

use super::node::Node;
use crate::{Result, suggest};

pub fn named(node: Node, shaders: &[Shader]) -> Result<Arc<Shape>> {
    let name = node.string()?;
    find_type(name, shaders).map_err(|known| node.error(suggest::unknown("type", name, known)))
}

/// A scalar type by its name in GLSL.
pub fn scalar(node: Node) -> Result<Scalar> {
    let (name, all) = (node.string()?, || numbers().chain([Scalar::Bool]));
    let unknown = || node.error(suggest::unknown("type", name, all().map(|scalar| scalar.to_string())));
    all().find(|scalar| scalar.to_string() == name).ok_or_else(unknown)
}

/// A format by its name in Vulkan, such as `R8G8B8A8_UNORM`, or in GLSL, such as `rgba8`.
pub fn image_format(node: Node) -> Result<Format> {
    let name = node.string()?;
    let in_glsl = |format: &ImageFormat| format!("{format:?}").eq_ignore_ascii_case(&name.replace('_', ""));
    let from_glsl = || (0..).map_while(ImageFormat::from_u32).find(in_glsl).and_then(Format::from_spirv);
    let unknown = || node.error(suggest::unknown("format", name, Format::known().map(|it| it.to_string())));
    Format::from_name(name.trim_start_matches("VK_FORMAT_")).or_else(from_glsl).ok_or_else(unknown)
}

/// The same, where it may not be compressed.
pub fn format(node: Node) -> Result<Format> {
    match image_format(node)? {
        format if format.is_compressed() => {
            Err(node.error(format!("{format} is compressed, so it is only for images")))
        }
        format => Ok(format),
    }
}

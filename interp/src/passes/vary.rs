//! Rewrites arithmetic so that each lane may round as another GPU would.

use spvray_job::Shader;

use crate::ir::Body;

pub fn add(body: Body, _shader: &Shader) -> Body {
    body
}

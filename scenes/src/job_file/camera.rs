//! `[cameras]`: right-handed views, projected to Vulkan's clip space, with y down and depth from 0 to 1.

use glam::dcamera::rh::{proj, view};
use glam::{DMat4, DVec3};

use super::node::Node;
use crate::value::Value;
use crate::{Error, Result, suggest};

pub struct Camera {
    position: DVec3,
    view: DMat4,
    projection: DMat4,
}

impl Camera {
    pub fn read(node: Node, root: Node) -> Result<Self> {
        node.with_keys(&["position", "target", "up", "fov", "aspect", "near", "far"])?;
        let vector = |key, default| node.read(key, Node::floats).map(|given| given.map_or(default, DVec3::from));
        let position = DVec3::from(node.require("position")?.floats()?);
        let ahead = (vector("target", DVec3::ZERO)? - position).normalize_or_zero();
        let up = vector("up", DVec3::Y)?.normalize_or_zero();
        if ahead.cross(up).length() < 1e-9 {
            return Err(
                node.error("the camera needs a `target` away from its `position`, in another direction than `up`")
            );
        }
        let between = |key, default, low: f64, high: f64| match node.read(key, Node::float)?.unwrap_or(default) {
            number if low < number && number < high => Ok(number),
            number => Err(node
                .get(key)
                .unwrap_or(node)
                .error(format!("`{key}` must lie between {low} and {high}, but is {number}"))),
        };
        let (fov, aspect) =
            (between("fov", 45.0, 0.0, 180.0)?, between("aspect", launch_aspect(root), 0.0, f64::INFINITY)?);
        let near = between("near", 0.1, 0.0, f64::INFINITY)?;
        let projection =
            proj::vulkan::perspective(fov.to_radians(), aspect, near, between("far", 1000.0, near, f64::INFINITY)?);
        if !projection.determinant().is_normal() {
            return Err(node.error("this camera's projection has no inverse"));
        }
        Ok(Self { position, view: view::look_to_mat4(position, ahead, up), projection })
    }

    pub fn field(&self, name: &str) -> Result<Value> {
        let transposed = name.strip_suffix("_transposed").filter(|&name| name != "position");
        let name = transposed.unwrap_or(name);
        let columns =
            |it: DMat4| Value::from(if transposed.is_some() { it.transpose() } else { it }.to_cols_array_2d());
        let (view_inverse, projection_inverse) = (self.view.inverse(), self.projection.inverse());
        let fields = [
            ("view", columns(self.view)),
            ("projection", columns(self.projection)),
            ("view_projection", columns(self.projection * self.view)),
            ("view_inverse", columns(view_inverse)),
            ("projection_inverse", columns(projection_inverse)),
            ("view_projection_inverse", columns(view_inverse * projection_inverse)),
            ("position", self.position.to_array().into()),
        ];
        let unknown = || Error::new(suggest::unknown("field of a camera", name, fields.iter().map(|(name, _)| name)));
        fields.iter().find(|(field, _)| *field == name).map(|(_, value)| value.clone()).ok_or_else(unknown)
    }
}

/// Width over height of the first dispatch that has a `size`, or else of the first image that has.
fn launch_aspect(root: Node) -> f64 {
    let dispatches = super::step_kinds::all(root).into_iter().filter(|step| step.get("dispatch").is_some());
    let mut sized = dispatches.chain(root.section("images").unwrap_or_default());
    let size = sized.find_map(|node| node.get("size")?.coordinates::<3>(1).ok());
    size.map_or(1.0, |[width, height, _]| f64::from(width) / f64::from(height))
}

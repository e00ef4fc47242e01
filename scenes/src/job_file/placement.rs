//! Where an instance stands, and how it moves.

use glam::{DMat3, DQuat, DVec3};
use spvray_job::{IDENTITY, Motion, Transform};

use super::node::Node;
use crate::Result;

pub const PLACE_KEYS: [&str; 4] = ["translate", "rotate", "scale", "matrix"];
pub const MOTION_KEYS: [&str; 3] = ["end", "motion", "srt"];

/// Three rows of four, as in `VkTransformMatrixKHR`.
pub fn matrix(node: Node) -> Result<Transform> {
    let numbers = node.items()?.into_iter().flat_map(Node::one_or_more).map(|it| it.float().map(|it| it as f32));
    match numbers.collect::<Result<Vec<_>>>()?.as_chunks() {
        (&[x, y, z] | &[x, y, z, [0.0, 0.0, 0.0, 1.0]], []) => Ok([x, y, z]),
        _ => Err(node.error("a matrix has three rows of four numbers; any fourth row must be 0, 0, 0, 1")),
    }
}

/// An instance's transform, or else its motion. What `end` leaves out stays as it is at the start.
pub fn of_instance(node: Node) -> Result<(Transform, Option<Box<Motion>>)> {
    node.only_with("motion", "end")?;
    let motion = match node.choice(&["end", "srt"])? {
        None => return Ok((transform(node, node)?, None)),
        Some(both) if both.key == "srt" => {
            node.forbid(&PLACE_KEYS, "with `srt`")?;
            let [start, end] = both.items()?[..] else { return Err(both.expected("two lists of 16 numbers")) };
            Motion::Srt([start.floats()?, end.floats()?].map(|all| all.map(|it| it as f32)))
        }
        Some(end) => match node.read("motion", |kind| kind.word(&[("matrix", false), ("srt", true)]))? {
            Some(true) => Motion::Srt([srt(node, node)?, srt(end.with_keys(&PLACE_KEYS)?, node)?]),
            _ => Motion::Matrix([transform(node, node)?, transform(end.with_keys(&PLACE_KEYS)?, node)?]),
        },
    };
    Ok((IDENTITY, Some(motion.into())))
}

/// It scales, then turns about each axis by its degrees, the last first, then translates.
struct Parts {
    scale: DVec3,
    turns: Vec<(DVec3, f64)>,
    translation: [f64; 3],
}

impl Parts {
    fn read(node: Node, defaults: Node) -> Result<Self> {
        let get = |key| node.get(key).or(defaults.get(key));
        let scale = |scale: Node| if scale.is_list() { scale.floats() } else { scale.float().map(|all| [all; 3]) };
        Ok(Self {
            scale: get("scale").map(scale).transpose()?.map_or(DVec3::ONE, DVec3::from),
            turns: get("rotate").map(turns).transpose()?.unwrap_or_default(),
            translation: get("translate").map(Node::floats).transpose()?.unwrap_or_default(),
        })
    }
}

fn transform(node: Node, defaults: Node) -> Result<Transform> {
    if let Some(rows) = node.get("matrix") {
        node.forbid(&["translate", "rotate", "scale"], "with `matrix`")?;
        return matrix(rows);
    }
    if defaults.get("matrix").is_some() {
        return Err(node.error("an instance that starts with a `matrix` ends with one"));
    }
    let Parts { scale, turns, translation } = Parts::read(node, defaults)?;
    let rotation = turns.into_iter().map(turn).reduce(|outer, inner| outer * inner).unwrap_or(DMat3::IDENTITY);
    let linear = rotation * DMat3::from_diagonal(scale);
    Ok([0, 1, 2].map(|axis| linear.row(axis).extend(translation[axis]).as_vec4().into()))
}

/// A `VkSRTDataNV`, with no shear and no pivot.
fn srt(node: Node, defaults: Node) -> Result<[f32; 16]> {
    node.forbid(&["matrix"], "for an SRT motion")?;
    let Parts { scale, turns, translation: [x, y, z] } = Parts::read(node, defaults)?;
    let quaternion = |(axis, degrees): (DVec3, f64)| {
        let (sin, cos) = libm::sincos(degrees.to_radians() / 2.0);
        DQuat::from_vec4((axis * sin).extend(cos))
    };
    let q: DQuat = turns.into_iter().map(quaternion).product();
    Ok([scale.x, 0.0, 0.0, 0.0, scale.y, 0.0, 0.0, scale.z, 0.0, q.x, q.y, q.z, q.w, x, y, z].map(|it| it as f32))
}

fn turns(node: Node) -> Result<Vec<(DVec3, f64)>> {
    if !node.is_table() {
        let [x, y, z] = node.floats()?;
        return Ok(vec![(DVec3::Z, z), (DVec3::Y, y), (DVec3::X, x)]);
    }
    let axis = node.with_keys(&["axis", "degrees"])?.require("axis")?;
    let unit = DVec3::from(axis.floats()?).try_normalize().ok_or_else(|| axis.error("the axis has no direction"))?;
    Ok(vec![(unit, node.require("degrees")?.float()?)])
}

/// Rodrigues' formula. Quarter turns are exact, so that a test can expect exact distances.
fn turn((axis, degrees): (DVec3, f64)) -> DMat3 {
    let (sin, cos) = libm::sincos(degrees.to_radians());
    let (sin, cos) = if degrees % 90.0 == 0.0 { (sin.round(), cos.round()) } else { (sin, cos) };
    let [x, y, z] = DVec3::AXES.map(|v| v * cos + axis.cross(v) * sin + axis * axis.dot(v) * (1.0 - cos));
    DMat3::from_cols(x, y, z)
}

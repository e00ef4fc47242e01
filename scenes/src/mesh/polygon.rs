//! Polygons to triangles.

use glam::{DVec3, Vec3};

/// The most corners of a concave polygon, whose cost grows as their cube at worst.
pub const MAX_CONCAVE_CORNERS: usize = 1024;

/// The triangles of a polygon of three or more corners, wound as it is. A convex one becomes a fan about its first
/// corner, and a concave one has its ears clipped. `None` if it is concave and too large.
pub fn triangulate(corners: &[[f32; 3]]) -> Option<Vec<[usize; 3]>> {
    let (count, at) = (corners.len(), |corner: usize| Vec3::from(corners[corner]).as_dvec3());
    let area = |[a, b, c]: [usize; 3]| (at(b) - at(a)).cross(at(c) - at(a));
    let fan: Vec<_> = (2..count).map(|last| [0, last - 1, last]).collect();
    let normal: DVec3 = fan.iter().copied().map(area).sum();
    let turn = |triangle| area(triangle).dot(normal);
    if fan.iter().all(|&triangle| turn(triangle) >= 0.0) {
        return Some(fan);
    }
    if count > MAX_CONCAVE_CORNERS {
        return None;
    }
    let (mut left, mut triangles): (Vec<_>, _) = ((0..count).collect(), Vec::new());
    while left.len() >= 3 {
        let around = |tip: usize| [left.len() - 1, 0, 1].map(|step| left[(tip + step) % left.len()]);
        let covers = |[a, b, c]: [usize; 3], p: usize| {
            ![a, b, c].map(at).contains(&at(p))
                && [[a, b, p], [b, c, p], [c, a, p]].iter().all(|&side| turn(side) >= 0.0)
        };
        let is_ear = |triangle| turn(triangle) > 0.0 && !left.iter().any(|&corner| covers(triangle, corner));
        // Only a polygon that crosses itself, or has no area left, lacks an ear.
        let tip = (0..left.len()).find(|&tip| is_ear(around(tip))).unwrap_or(0);
        triangles.push(around(tip));
        left.remove(tip);
    }
    Some(triangles)
}

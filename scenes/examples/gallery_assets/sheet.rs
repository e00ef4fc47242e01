//! Surfaces as grids of quads.

use glam::{Vec2, Vec3};

pub struct Sheet {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    pub quads: Vec<[u16; 4]>,
}

impl Sheet {
    /// Samples `surface` over the unit square. The front is the side on which u runs right and v down.
    pub fn new(columns: u16, rows: u16, surface: impl Fn(Vec2) -> Vec3) -> Self {
        let cells = |columns, rows| (0..rows).flat_map(move |row| (0..columns).map(move |column| (column, row)));
        let size = Vec2::new(columns.into(), rows.into());
        let uvs: Vec<_> =
            cells(columns + 1, rows + 1).map(|(u, v): (u16, u16)| Vec2::new(u.into(), v.into()) / size).collect();
        let normal = |&uv: &Vec2| {
            // Just off the edge, where a pole has no slope along u.
            let uv = uv.with_y(uv.y.clamp(0.002, 0.998));
            let slope = |step: Vec2| (surface(uv + 0.001 * step) - surface(uv - 0.001 * step)).normalize();
            slope(Vec2::Y).cross(slope(Vec2::X)).normalize()
        };
        let quad = |(u, v)| [(u, v), (u, v + 1), (u + 1, v + 1), (u + 1, v)].map(|(u, v)| v * (columns + 1) + u);
        Self {
            positions: uvs.iter().copied().map(&surface).collect(),
            normals: uvs.iter().map(normal).collect(),
            quads: cells(columns, rows).map(quad).collect(),
            uvs,
        }
    }

    /// Turns a `profile` of radius and height about the y axis.
    pub fn lathe(columns: u16, rows: u16, profile: impl Fn(f32) -> (f32, f32)) -> Self {
        Self::new(columns, rows, |uv| {
            let ((radius, height), (sin, cos)) = (profile(uv.y), (uv.x * std::f32::consts::TAU).sin_cos());
            Vec3::new(radius * sin, height, radius * cos)
        })
    }
}

/// One smooth object, whose normals the reader works out.
pub fn to_obj(sheets: &[Sheet]) -> String {
    let mut lines = vec!["# Written by the gallery_assets example.".to_string(), "s 1".into()];
    for sheet in sheets {
        lines.extend(sheet.positions.iter().map(|it| format!("v {:.3} {:.3} {:.3}", it.x, it.y, it.z)));
        lines.extend(sheet.uvs.iter().map(|it| format!("vt {:.2} {:.2}", it.x, 1.0 - it.y)));
        let corner = |index: u16| format!("{0}/{0}", i32::from(index) - sheet.positions.len() as i32);
        lines.extend(sheet.quads.iter().map(|quad| format!("f {}", quad.map(corner).join(" "))));
    }
    lines.join("\n") + "\n"
}

//! The orrery's textures. Colours are sRGB.

use std::f32::consts::{PI, TAU};
use std::path::Path;

use glam::{Vec2, Vec3, vec3};
use image::{ImageResult, RgbImage};

use crate::{fractal, noise};

type Paint = fn(Vec2) -> Vec3;

pub const ALL: [(&str, [u32; 2], Paint); 6] = [
    ("wood.jpg", [512, 512], wood),
    ("sun.jpg", [256, 128], sun),
    ("ocean.jpg", [256, 128], ocean),
    ("desert.jpg", [128, 64], desert),
    ("giant.jpg", [256, 128], giant),
    ("rings.png", [1, 64], rings),
];

pub fn write(folder: &Path) -> ImageResult<()> {
    ALL.into_iter().try_for_each(|(name, [width, height], paint)| {
        let color = |x, y| paint((Vec2::new(x as f32, y as f32) + 0.5) / Vec2::new(width as f32, height as f32));
        RgbImage::from_fn(width, height, |x, y| color(x, y).to_array().map(|it| (255.0 * it) as u8).into())
            .save(folder.join(name))
    })
}

fn on_globe(uv: Vec2) -> Vec3 {
    let ((sin, cos), (radius, height)) = ((uv.x * TAU).sin_cos(), (uv.y * PI).sin_cos());
    vec3(radius * sin, height, radius * cos)
}

/// 0 up to `from`, and 1 from `to` on.
fn ramp(value: f32, from: f32, to: f32) -> f32 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}

fn wood(uv: Vec2) -> Vec3 {
    let (plank, across) = ((uv.y * 6.0).floor(), (uv.y * 6.0).fract());
    let grain = (14.0 * fractal(vec3(1.3 * uv.x, 14.0 * uv.y, 7.0 * plank))).fract();
    let tone = 0.35 * grain + 0.3 * noise(vec3(12.0 * uv.x, 300.0 * uv.y, 0.0)) + 0.35 * noise(Vec3::splat(plank));
    vec3(0.27, 0.15, 0.08).lerp(vec3(0.56, 0.36, 0.2), tone) * (0.35 + 0.65 * ramp(across, 0.0, 0.035))
}

fn sun(uv: Vec2) -> Vec3 {
    vec3(1.0, 0.45, 0.05).lerp(vec3(1.0, 0.95, 0.55), ramp(fractal(5.0 * on_globe(uv)), 0.3, 0.7))
}

fn ocean(uv: Vec2) -> Vec3 {
    let point = on_globe(uv);
    let height = fractal(1.9 * point + 3.0);
    let sea = vec3(0.05, 0.18, 0.48).lerp(vec3(0.12, 0.45, 0.62), ramp(height, 0.42, 0.52));
    let land = vec3(0.2, 0.46, 0.16).lerp(vec3(0.72, 0.62, 0.38), ramp(height, 0.55, 0.68));
    let cloud = ramp(fractal(point * vec3(2.5, 6.0, 2.5) + 9.0), 0.55, 0.72);
    let ice = ramp(point.y.abs() + 0.3 * height, 1.04, 1.07);
    sea.lerp(land, ramp(height, 0.515, 0.525)).lerp(Vec3::splat(0.95), cloud.max(ice))
}

fn desert(uv: Vec2) -> Vec3 {
    vec3(0.4, 0.2, 0.14).lerp(vec3(0.85, 0.47, 0.26), ramp(fractal(2.6 * on_globe(uv)), 0.35, 0.6))
}

fn giant(uv: Vec2) -> Vec3 {
    let latitude = uv.y + 0.05 * fractal(4.0 * on_globe(uv));
    vec3(0.62, 0.4, 0.26).lerp(vec3(0.95, 0.88, 0.72), ramp(fractal(vec3(0.0, 14.0 * latitude, 0.0)), 0.3, 0.65))
}

fn rings(uv: Vec2) -> Vec3 {
    vec3(0.3, 0.25, 0.2).lerp(vec3(0.9, 0.82, 0.68), ramp(fractal(vec3(3.0, 9.0 * uv.y, 0.0)), 0.25, 0.6))
}

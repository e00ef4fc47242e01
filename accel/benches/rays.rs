//! Build and traversal speed: `cargo bench -p spvray-accel [-- WORD]` runs the cases whose name contains WORD.
//!
//! Rays are traced on one thread, in waves, and a sample must get the same hits one at a time. Times are the best of
//! several runs.

use std::f32::consts::TAU;
use std::sync::Arc;
use std::time::Instant;

use glam::{Mat4, Quat, Vec3, vec3};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use spvray_accel::{Blas, Cursor, Geometry, Hit, Instance, Level, Primitives, Ray, Tlas, advance_wave, ray_flags};

const SIZE: usize = 1024;
const KINDS: [&str; 3] = ["camera", "shadow", "scattered"];

fn main() {
    let word = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let wanted = |scene: &str, kind: &str| format!("trace {scene} {kind}").contains(&word);
    let scenes = [("solid", solid as fn(&mut Pcg64) -> Tlas), ("foliage", foliage), ("boxes", boxes)];
    for (name, scene) in scenes.into_iter().filter(|(name, _)| KINDS.iter().any(|kind| wanted(name, kind))) {
        trace_scene(name, &scene(&mut Pcg64::seed_from_u64(1)), |kind| wanted(name, kind));
    }
    for (name, side) in [("build 1M", 708), ("build 10M", 2237)].into_iter().filter(|(name, _)| name.contains(&word)) {
        let geometry = hills(side);
        let start = Instant::now();
        let blas = Blas::build(vec![geometry]);
        println!("{name:16} {:6.3} s", start.elapsed().as_secs_f64());
        let down = Ray { direction: [0.0, -1.0, 0.0], ..ray(Vec3::Y * 5.0, Vec3::ZERO, 0) };
        assert!(trace_alone(&Tlas::build(vec![Instance::new(blas.into())]), &[down])[0].is_some());
    }
}

fn trace_scene(name: &str, tlas: &Tlas, wanted: impl Fn(&str) -> bool) {
    let mut rng = Pcg64::seed_from_u64(2);
    let camera = camera_rays();
    let landings = camera.iter().zip(trace_waves(tlas, &camera));
    let points: Vec<_> = landings
        .filter_map(|(r, hit)| Some(Vec3::from(r.origin) + Vec3::from(r.direction) * (hit?.t - 0.01)))
        .collect();
    let shadow = points.iter().map(|&p| ray(p, vec3(0.5, 0.7, -0.3), ray_flags::TERMINATE_ON_FIRST_HIT)).collect();
    let scattered = points.iter().map(|&p| ray(p, point(&mut rng) + vec3(0.0, 0.5, -0.3), 0)).collect();
    for (kind, rays) in KINDS.into_iter().zip([camera, shadow, scattered]).filter(|(kind, _)| wanted(kind)) {
        assert!(rays.chunks(64).step_by(64).all(|wave| trace_waves(tlas, wave) == trace_alone(tlas, wave)));
        println!("{name:8}{kind:10}{:5.0} ns a ray", nanoseconds_a_ray(&rays, 3, |rays| trace_waves(tlas, rays)));
    }
}

/// Adds up the best time of each short batch, which leaves out most disturbances.
fn nanoseconds_a_ray(rays: &[Ray], runs: usize, trace: impl Fn(&[Ray]) -> Vec<Option<Hit>>) -> f64 {
    const BATCH: usize = 8192;
    let mut best = vec![f64::INFINITY; rays.len().div_ceil(BATCH)];
    for _ in 0..runs {
        for (batch, best) in rays.chunks(BATCH).zip(&mut best) {
            let start = Instant::now();
            std::hint::black_box(trace(batch));
            *best = best.min(start.elapsed().as_secs_f64());
        }
    }
    best.iter().sum::<f64>() * 1e9 / rays.len() as f64
}

/// Stands in for an any-hit or intersection shader that accepts about half of its candidates.
fn judge(cursor: &mut Cursor, hit: Hit) {
    if hit.primitive.is_multiple_of(2) {
        cursor.commit(hit);
    }
}

fn trace_waves(tlas: &Tlas, rays: &[Ray]) -> Vec<Option<Hit>> {
    let (mut cursors, mut candidates) = (std::array::from_fn(|_| Cursor::default()), [Hit::default(); 64]);
    let mut hits = Vec::with_capacity(rays.len());
    for wave in rays.chunks(64) {
        cursors.iter_mut().zip(wave).for_each(|(cursor, ray)| cursor.start(ray));
        let mut lanes = u64::MAX >> (64 - wave.len());
        while lanes != 0 {
            lanes = advance_wave(Level::new(), tlas, &mut cursors, lanes, &mut candidates);
            let mut rest = lanes;
            while rest != 0 {
                let lane = rest.trailing_zeros() as usize;
                judge(&mut cursors[lane], candidates[lane]);
                rest &= rest - 1;
            }
        }
        hits.extend(cursors[..wave.len()].iter().map(|cursor| cursor.committed().copied()));
    }
    hits
}

fn trace_alone(tlas: &Tlas, rays: &[Ray]) -> Vec<Option<Hit>> {
    let mut cursor = Cursor::default();
    let trace = |ray| {
        cursor.start(ray);
        while let Some(hit) = cursor.advance(Level::new(), tlas) {
            judge(&mut cursor, hit);
        }
        cursor.committed().copied()
    };
    rays.iter().map(trace).collect()
}

fn ray(origin: Vec3, direction: Vec3, flags: u32) -> Ray {
    Ray {
        origin: origin.into(),
        direction: direction.into(),
        t_min: 1e-3,
        t_max: 1e3,
        flags,
        cull_mask: 0xFF,
        time: 0.0,
    }
}

/// In tiles of 8 × 8 pixels.
fn camera_rays() -> Vec<Ray> {
    let pixel = |i: usize| {
        let (tile, lane) = (i / 64, i % 64);
        let [x, y] =
            [tile % (SIZE / 8) * 8 + lane % 8, tile / (SIZE / 8) * 8 + lane / 8].map(|c| c as f32 / SIZE as f32);
        ray(vec3(1.0, 7.0, -14.0), vec3(x - 0.55, -0.05 - 0.8 * y, 1.0).normalize(), 0)
    };
    (0..SIZE * SIZE).map(pixel).collect()
}

fn point(rng: &mut Pcg64) -> Vec3 {
    Vec3::from([(); 3].map(|()| rng.random_range(-1.0..1.0)))
}

fn sheet(side: usize, place: impl Fn(f32, f32) -> Vec3) -> Geometry {
    let mut triangles = Vec::with_capacity(2 * side * side);
    for (i, j) in (0..side).flat_map(|i| (0..side).map(move |j| (i, j))) {
        let corner = |(i, j)| place(i as f32 / side as f32, j as f32 / side as f32).to_array();
        let [a, b, c, d] = [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)].map(corner);
        triangles.extend([[a, b, c], [a, c, d]]);
    }
    Geometry::new(Primitives::Triangles(triangles), true)
}

fn hills(side: usize) -> Geometry {
    sheet(side, |u, v| {
        vec3(26.0 * u - 13.0, 0.3 * (17.0 * u).sin() + 0.2 * (29.0 * v + 9.0 * u).cos(), 26.0 * v - 13.0)
    })
}

/// Hills, and 81 copies of `model` above them.
fn field(rng: &mut Pcg64, model: Geometry) -> Tlas {
    let model = Arc::new(Blas::build(vec![model]));
    let copies = (0..81).map(|i| {
        let at = vec3((i % 9) as f32 * 2.2 - 8.8, 1.3, (i / 9) as f32 * 2.2 - 8.8);
        let matrix = Mat4::from_rotation_translation(Quat::from_scaled_axis(point(rng) * vec3(0.5, 3.0, 0.5)), at);
        Instance { transform: [0, 1, 2].map(|row| matrix.row(row).to_array()), ..Instance::new(model.clone()) }
    });
    Tlas::build(copies.chain([Instance::new(Blas::build(vec![hills(250)]).into())]).collect())
}

fn solid(rng: &mut Pcg64) -> Tlas {
    let ring = |u: f32, v: f32| {
        let tube = vec3(0.7 + 0.2 * (TAU * v).cos(), 0.2 * (TAU * v).sin() + 0.3 * (4.0 * TAU * u).sin(), 0.0);
        Quat::from_rotation_y(TAU * u) * tube
    };
    field(rng, sheet(100, ring))
}

fn foliage(rng: &mut Pcg64) -> Tlas {
    let leaf = |_| {
        let centre = point(rng) * 0.8;
        [(); 3].map(|()| (centre + point(rng) * 0.2).to_array())
    };
    let leaves = Primitives::Triangles((0..2500).map(leaf).collect());
    field(rng, Geometry::new(leaves, false))
}

fn boxes(rng: &mut Pcg64) -> Tlas {
    let cube = |_| {
        let centre = point(rng) * vec3(10.0, 2.0, 10.0);
        [centre - 0.07, centre + 0.07].map(Into::into)
    };
    let geometry = Geometry::new(Primitives::Boxes((0..60_000).map(cube).collect()), true);
    Tlas::build(vec![Instance::new(Blas::build(vec![geometry]).into())])
}

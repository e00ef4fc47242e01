//! The crate through its public interface. Every random test is seeded.

mod brute_force;
mod determinism;
mod extremes;
mod micromaps;
mod rules;
mod watertight;

use std::sync::Arc;

use glam::{Affine3A, Mat4, Quat, Vec3};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use spvray_accel::{Blas, Cursor, Geometry, Hit, Instance, Level, Primitives, Ray, Tlas};

type Triangle = [[f32; 3]; 3];

fn seeded(seed: u64) -> Pcg64 {
    Pcg64::seed_from_u64(seed)
}

fn point(rng: &mut Pcg64, reach: f32) -> Vec3 {
    Vec3::from([(); 3].map(|()| rng.random_range(-1.0..1.0))) * reach
}

fn ray(origin: impl Into<[f32; 3]>, direction: impl Into<[f32; 3]>) -> Ray {
    Ray { origin: origin.into(), direction: direction.into(), t_max: f32::INFINITY, cull_mask: 0xFF, ..Ray::default() }
}

fn triangles(triangles: impl Into<Vec<Triangle>>, opaque: bool) -> Geometry {
    Geometry::new(Primitives::Triangles(triangles.into()), opaque)
}

fn boxes(boxes: impl Into<Vec<[[f32; 3]; 2]>>, opaque: bool) -> Geometry {
    Geometry::new(Primitives::Boxes(boxes.into()), opaque)
}

fn instance(geometries: impl Into<Vec<Geometry>>) -> Instance {
    Instance::new(Arc::new(Blas::build(geometries.into())))
}

fn scene(geometry: Geometry) -> Tlas {
    Tlas::build(vec![instance([geometry])])
}

fn rank(hit: &Hit) -> (u32, u32, u32) {
    (hit.instance, hit.geometry, hit.primitive)
}

fn started(ray: &Ray) -> Cursor {
    let mut cursor = Cursor::default();
    cursor.start(ray);
    cursor
}

/// Every SIMD level that this processor has.
fn levels() -> Vec<Level> {
    let mut levels = vec![Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    levels
        .extend(Level::new().as_sse4_2().map(Level::Sse4_2).into_iter().chain(Level::new().as_avx2().map(Level::Avx2)));
    levels.push(Level::new());
    levels.dedup_by_key(|level| std::mem::discriminant(level));
    levels
}

/// Every candidate, when none is confirmed. All SIMD levels must agree on them.
fn candidates(tlas: &Tlas, ray: &Ray) -> Vec<Hit> {
    let mut lists = levels().into_iter().map(|level| {
        let mut cursor = started(ray);
        std::iter::from_fn(|| cursor.advance(level, tlas)).collect::<Vec<_>>()
    });
    let first = lists.next().unwrap();
    assert!(lists.all(|list| list == first), "{ray:?}");
    first
}

/// The committed hit, when every candidate is confirmed.
fn closest(tlas: &Tlas, ray: &Ray) -> Option<Hit> {
    let mut cursor = started(ray);
    while let Some(hit) = cursor.advance(Level::new(), tlas) {
        cursor.commit(hit);
    }
    cursor.committed().copied()
}

/// Turns, stretches and moves, and mirrors half the time.
fn random_transform(rng: &mut Pcg64) -> [[f32; 4]; 3] {
    let scale = point(rng, 1.0).map(|x| x + 0.5_f32.copysign(x));
    let affine =
        Affine3A::from_scale_rotation_translation(scale, Quat::from_scaled_axis(point(rng, 3.0)), point(rng, 2.0));
    [0, 1, 2].map(|row| Mat4::from(affine).row(row).to_array())
}

fn random_triangles(rng: &mut Pcg64, count: usize, size: f32) -> Vec<Triangle> {
    let mut triangle = || {
        let centre = point(rng, 1.0);
        [(); 3].map(|()| (centre + point(rng, size)).to_array())
    };
    (0..count).map(|_| triangle()).collect()
}

/// Overlapping instances of two bottom levels, with both kinds of primitive and every legal mix of flags.
fn random_scene(rng: &mut Pcg64, most_primitives: usize) -> Tlas {
    let geometry = |rng: &mut Pcg64| {
        let (count, opaque) = (rng.random_range(0..most_primitives), rng.random());
        let size = 2.0 / (count as f32 + 4.0).sqrt();
        let soup = random_triangles(rng, count, size);
        if rng.random_ratio(2, 3) {
            return triangles(soup, opaque);
        }
        let corners = |[a, b, _]: &Triangle| [Vec3::min, Vec3::max].map(|pick| pick((*a).into(), (*b).into()).into());
        boxes(soup.iter().map(corners).collect::<Vec<_>>(), opaque)
    };
    let bottoms = [(); 2].map(|()| Arc::new(Blas::build((0..3).map(|_| geometry(rng)).collect())));
    let count = rng.random_range(1..20);
    let place = |index: usize| Instance {
        blas: rng.random_ratio(9, 10).then(|| bottoms[index % 2].clone()),
        transform: random_transform(rng),
        motion: None,
        custom_index: 0,
        mask: rng.random(),
        sbt_offset: 0,
        flags: rng.random_range(0..12),
    };
    Tlas::build((0..count).map(place).collect())
}

fn random_ray(rng: &mut Pcg64) -> Ray {
    let origin = point(rng, 3.0);
    let mut direction = point(rng, 1.5) - origin;
    if rng.random_ratio(1, 8) {
        direction[rng.random_range(0..3)] *= 0.0;
    }
    let mut one_of = |choices: &[u32]| choices[rng.random_range(0..choices.len())];
    let flags = one_of(&[0, 0, 0, 1, 2, 64, 128]) | one_of(&[0, 0, 0, 16, 32, 256, 512]);
    let t_min = rng.random_range(-0.5..0.5_f32).max(0.0);
    let t_max = if rng.random() { f32::INFINITY } else { rng.random_range(0.5..2.0) };
    Ray { t_min, t_max, flags, cull_mask: rng.random(), ..ray(origin, direction) }
}

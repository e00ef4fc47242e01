//! Against a second implementation: every primitive in turn, in world space, in doubles, by Cramer's rule.

use std::collections::BTreeMap;

use glam::{DAffine3, DMat3, DVec3};
use spvray_accel::{Culled, ray_flags};

use super::*;

/// Traversal rounds the ray to floats in object space. A ray this close to a boundary may fall on either side.
const DOUBT: f64 = 1e-4;

#[derive(Debug)]
struct Expected {
    t: f64,
    /// A triangle's barycentrics, and whether its front is hit.
    triangle: Option<([f64; 2], bool)>,
    opaque: bool,
    culled: bool,
}

/// What the ray crosses in its interval, or `None` if rounding could change that.
fn brute_force(tlas: &Tlas, ray: &Ray) -> Option<BTreeMap<(u32, u32, u32), Expected>> {
    let mut found = BTreeMap::new();
    let double = |v: [f32; 3]| Vec3::from(v).as_dvec3();
    let (origin, direction) = (double(ray.origin), double(ray.direction));
    let (t_min, t_max) = (f64::from(ray.t_min), f64::from(ray.t_max));
    let certain = |margin: f64| (margin.abs() > DOUBT).then_some(margin > 0.0);
    for (i, instance) in (0..).zip(tlas.instances()) {
        let to_world = DAffine3::from_cols_array_2d(&[0, 1, 2, 3].map(|c| instance.transform.map(|row| row[c].into())));
        let to_object = to_world.inverse();
        let (o, d) = (to_object.transform_point3(origin), to_object.transform_vector3(direction));
        for (g, geometry) in (0..).zip(instance.blas.iter().flat_map(|blas| blas.geometries())) {
            let opaque = match (ray.flags & 3, instance.flags & 12) {
                (1, _) | (0, 4) => true,
                (2, _) | (0, 8) => false,
                _ => geometry.opaque,
            };
            let hidden = instance.mask & ray.cull_mask as u8 == 0 || ray.flags & if opaque { 64 } else { 128 } != 0;
            for (p, vertices) in (0..).zip(geometry.triangles()) {
                let [a, b, c] = vertices.map(|v| to_world.transform_point3(double(v)));
                let system = DMat3::from_cols(b - a, c - a, -direction);
                let [u, v, t] = (system.inverse() * (origin - a)).to_array();
                if certain(u.min(v).min(1.0 - u - v).min(t - t_min).min(t_max - t))? {
                    // A grazing ray magnifies any error.
                    certain(system.determinant().abs() / 10.0)?;
                    let mirrored = to_world.matrix3.determinant() < 0.0;
                    let front = (system.determinant() > 0.0) ^ mirrored ^ (instance.flags & 2 != 0);
                    let faces_away = instance.flags & 1 == 0 && ray.flags & if front { 32 } else { 16 } != 0;
                    let culled = hidden || faces_away || ray.flags & 256 != 0;
                    found.insert((i, g, p), Expected { t, triangle: Some(([u, v], front)), opaque, culled });
                }
            }
            for (p, corners) in (0..).zip(geometry.boxes()) {
                let [low, high] = corners.map(|corner| (double(corner) - o) / d);
                let (t, exit) = (DVec3::min(low, high).max_element().max(t_min), low.max(high).min_element());
                if certain(exit.min(t_max) - t)? {
                    found.insert(
                        (i, g, p),
                        Expected { t, triangle: None, opaque, culled: hidden || ray.flags & 512 != 0 },
                    );
                }
            }
        }
    }
    Some(found)
}

fn assert_agrees(hit: &Hit, expected: &Expected) {
    let near = |got: f32, want: f64, tolerance: f64| (f64::from(got) - want).abs() < tolerance;
    let same_triangle = expected.triangle.is_none_or(|([u, v], front)| {
        near(hit.barycentrics[0], u, 10.0 * DOUBT)
            && near(hit.barycentrics[1], v, 10.0 * DOUBT)
            && hit.front_face == front
    });
    let same_kind = hit.triangle == expected.triangle.is_some() && hit.opaque == expected.opaque;
    assert!(same_triangle && same_kind && near(hit.t, expected.t, DOUBT), "{hit:?} should be {expected:?}");
}

/// Runs `check` on random rays whose outcome is certain, and makes sure that those cross plenty of primitives.
fn for_random_rays(seed: u64, check: impl Fn(&Tlas, &Ray, BTreeMap<(u32, u32, u32), Expected>)) {
    let (mut rng, mut crossings) = (seeded(seed), 0);
    for most_primitives in [2, 10, 100].repeat(8) {
        let tlas = random_scene(&mut rng, most_primitives);
        for _ in 0..100 {
            let ray = random_ray(&mut rng);
            if let Some(expected) = brute_force(&tlas, &ray) {
                crossings += expected.len();
                check(&tlas, &ray, expected);
            }
        }
    }
    assert!(crossings > 1500, "only {crossings} crossings were checked");
}

#[test]
fn the_closest_hit_is_the_nearest_visible_primitive() {
    for_random_rays(1, |tlas, ray, expected| {
        let nearest = expected.values().filter(|e| !e.culled).map(|e| e.t).reduce(f64::min);
        let hit = closest(tlas, ray);
        assert_eq!(hit.is_some(), nearest.is_some(), "{ray:?}");
        if let (Some(hit), Some(nearest)) = (hit, nearest) {
            assert_agrees(&hit, &expected[&rank(&hit)]);
            assert!(!expected[&rank(&hit)].culled && f64::from(hit.t) < nearest + DOUBT, "{ray:?}");
        }
    });
}

#[test]
fn a_first_hit_is_any_visible_primitive() {
    for_random_rays(2, |tlas, ray, expected| {
        match closest(tlas, &Ray { flags: ray.flags | ray_flags::TERMINATE_ON_FIRST_HIT, ..*ray }) {
            Some(hit) => assert!(!expected[&rank(&hit)].culled),
            None => assert!(expected.values().all(|e| e.culled)),
        }
    });
}

#[test]
fn each_visible_primitive_is_a_candidate_once() {
    for_random_rays(3, |tlas, ray, expected| {
        let ray = Ray { flags: ray.flags & !(1 | 64 | 128) | ray_flags::NO_OPAQUE, ..*ray };
        let visible = brute_force(tlas, &ray).unwrap().into_iter().filter(|(_, e)| !e.culled).map(|(id, _)| id);
        let mut offered: Vec<_> = candidates(tlas, &ray).iter().map(rank).collect();
        offered.sort();
        assert!(offered.iter().all(|id| expected.contains_key(id)));
        assert_eq!(offered, visible.collect::<Vec<_>>(), "{ray:?}");
    });
}

#[test]
fn a_survey_lists_the_whole_line_and_culls_as_traversal_does() {
    for_random_rays(4, |tlas, ray, in_interval| {
        let Some(on_line) = brute_force(tlas, &Ray { t_min: 0.0, t_max: f32::INFINITY, ..*ray }) else { return };
        let crossings = tlas.survey(ray);
        assert!(crossings.is_sorted_by_key(|crossing| crossing.hit.t));
        assert_eq!(crossings.len(), on_line.len());
        for crossing in crossings {
            let id = rank(&crossing.hit);
            assert_agrees(&crossing.hit, &on_line[&id]);
            match crossing.culled {
                None => assert!(!in_interval[&id].culled),
                Some(Culled::BeforeTMin | Culled::BeyondTMax) => assert!(!in_interval.contains_key(&id)),
                Some(_) => assert!(on_line[&id].culled),
            }
        }
    });
}

#[test]
fn a_tree_built_in_batches_loses_no_triangle() {
    let soup = random_triangles(&mut seeded(5), 80_000, 0.01);
    let tlas = scene(triangles(soup.clone(), true));
    for (index, vertices) in (0..).zip(soup).step_by(3) {
        let [a, b, c] = vertices.map(Vec3::from);
        let normal = (b - a).cross(c - a).normalize() * 1e-5;
        let probe = Ray { t_max: 2.0, flags: ray_flags::NO_OPAQUE, ..ray((a + b + c) / 3.0 + normal, -normal) };
        let hit = candidates(&tlas, &probe).into_iter().find(|hit| hit.primitive == index);
        assert_eq!(hit.and_then(|hit| tlas.vertices(&hit, &probe)), Some(vertices));
    }
}

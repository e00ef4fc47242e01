//! A ray through a shared edge or vertex is neither lost nor reported twice.

use super::*;

/// The surface of a cube cut into `2 * n * n` triangles a face, wound outwards, with each vertex moved by `place`.
fn cube(n: i32, place: impl Fn(Vec3) -> Vec3) -> Vec<Triangle> {
    let mut mesh = Vec::new();
    for (axis, side) in (0..3).flat_map(|axis| [(axis, 1), (axis, -1)]) {
        for (i, j) in (0..n).flat_map(|i| (0..n).map(move |j| (i, j))) {
            let corner = |(di, dj): (i32, i32)| {
                let mut lattice = [side * n, side * (2 * (i + di) - n), 2 * (j + dj) - n];
                lattice.rotate_right(axis);
                place(Vec3::from(lattice.map(|c| c as f32)) / n as f32).to_array()
            };
            mesh.extend([[(0, 0), (1, 0), (1, 1)].map(corner), [(0, 0), (1, 1), (0, 1)].map(corner)]);
        }
    }
    mesh
}

/// Every triangle's first vertex, the middle of an edge, and a random point on another edge.
fn seams(mesh: &[Triangle], rng: &mut Pcg64) -> Vec<Vec3> {
    let targets = |triangle: &Triangle| {
        let [a, b, c] = triangle.map(Vec3::from);
        [a, a / 2.0 + c / 2.0, a.lerp(b, rng.random())]
    };
    mesh.iter().flat_map(targets).collect()
}

/// How many more times the ray leaves the surface than it enters it.
fn net_exits(hits: &[Hit]) -> i32 {
    hits.iter().map(|hit| if hit.front_face { -1 } else { 1 }).sum()
}

#[test]
fn a_ray_from_inside_leaves_once_at_any_scale() {
    let mut rng = seeded(1);
    for scale in [1.0, 1e-38, 1e-20, 1e-6, 3e7, 1e20, 1e38] {
        for mesh in [cube(4, |p| p * scale), cube(7, |p| p.normalize() * scale)] {
            let tlas = scene(triangles(mesh.clone(), false));
            for target in seams(&mesh, &mut rng) {
                for origin in [Vec3::ZERO, point(&mut rng, 0.3) * scale] {
                    let hits = candidates(&tlas, &ray(origin, target - origin));
                    assert_eq!((hits.len(), net_exits(&hits)), (1, 1), "from {origin} to {target}");
                    assert!((hits[0].t - 1.0).abs() < 1e-5, "{hits:?}");
                }
            }
        }
    }
}

#[test]
fn crossings_of_a_transformed_bumpy_surface_balance() {
    let mut rng = seeded(2);
    let mesh = cube(6, |p| p.normalize() * (1.0 + 0.3 * (9.0 * p.x + 7.0 * p.y * p.z).sin()));
    for _ in 0..6 {
        let transform = random_transform(&mut rng);
        let to_world = |p: Vec3| Vec3::from(transform.map(|row| glam::Vec4::from(row).dot(p.extend(1.0))));
        let tlas = Tlas::build(vec![Instance { transform, ..instance([triangles(mesh.clone(), false)]) }]);
        for target in seams(&mesh, &mut rng) {
            let (inside, outside) = (point(&mut rng, 0.2), point(&mut rng, 1.0).normalize() * 1000.0);
            for (origin, exits) in [(to_world(inside), 1), (to_world(outside), 0)] {
                assert_eq!(net_exits(&candidates(&tlas, &ray(origin, to_world(target) - origin))), exits);
            }
        }
    }
}

/// These rays run along edges, lie in faces, and lie in the face planes of the tree's boxes.
#[test]
fn lattice_rays_through_a_lattice_cube_balance() {
    let tlas = scene(triangles(cube(4, |p| p * 2.0), false));
    let lattice =
        |n: i32| (0..(2 * n + 1).pow(3)).map(move |i| [0, 1, 2].map(|k| i / (2 * n + 1).pow(k) % (2 * n + 1) - n));
    for through in lattice(2).map(|p| glam::IVec3::from(p).as_vec3()) {
        for direction in lattice(2).filter(|&d| d != [0; 3]).map(|d| -glam::IVec3::from(d).as_vec3()) {
            let hits = candidates(&tlas, &ray(through - 8.0 * direction, direction));
            let interior = through.abs().max_element() < 2.0;
            assert!(
                net_exits(&hits) == 0 && (hits.len() == 2 || hits.is_empty() && !interior),
                "{through} {direction}"
            );
        }
    }
}

#[test]
fn the_centre_of_a_fan_is_hit_once() {
    let mut rng = seeded(3);
    for blades in 3..40 {
        let centre = point(&mut rng, 8.0).round();
        let rim = |i: i32| {
            centre + glam::Vec2::from_angle((i % blades) as f32 / blades as f32 * std::f32::consts::TAU).extend(0.0)
        };
        let fan: Vec<_> = (0..blades).map(|i| [centre, rim(i), rim(i + 1)].map(Into::into)).collect();
        let tlas = scene(triangles(fan, false));
        for direction in (0..50).map(|_| point(&mut rng, 20.0).round()).filter(|d| d.z != 0.0) {
            let hits = candidates(&tlas, &ray(centre - 3.0 * direction, direction));
            assert_eq!(hits.iter().map(|hit| (hit.t, hit.barycentrics)).collect::<Vec<_>>(), [(3.0, [0.0; 2])]);
        }
    }
}

/// The far vertices of a huge triangle must not blur what happens next to the ray's origin.
#[test]
fn a_seam_between_huge_and_small_triangles_holds() {
    let mut rng = seeded(4);
    let mesh = cube(8, |p| p.map(|c| if c == 1.0 { 1e6 } else { c }));
    let tlas = scene(triangles(mesh.clone(), false));
    for target in seams(&mesh, &mut rng) {
        let origin = point(&mut rng, 0.999);
        let hits = candidates(&tlas, &ray(origin, target - origin));
        assert_eq!((hits.len(), net_exits(&hits)), (1, 1), "from {origin} to {target}");
    }
}

//! Inputs that are invalid, or legal but absurd.

use super::*;

const WALL: Triangle = [[-1.0, -1.0, 2.0], [1.0, -1.0, 2.0], [0.0, 1.0, 2.0]];

fn along_z() -> Ray {
    ray([0.0; 3], [0.0, 0.0, 1.0])
}

fn odd_numbers<const N: usize>(rng: &mut Pcg64) -> [f32; N] {
    const ODD: [f32; 8] = [0.0, 1e-45, 1e-30, 1e19, 1e30, f32::MAX, f32::INFINITY, f32::NAN];
    [(); N].map(|()| {
        let size = if rng.random_ratio(1, 5) { ODD[rng.random_range(0..ODD.len())] } else { rng.random() };
        if rng.random() { size } else { -size }
    })
}

#[test]
fn odd_numbers_anywhere_leave_a_sound_instance_visible() {
    let mut rng = seeded(1);
    for _ in 0..60 {
        let soup: Vec<_> = (0..100).map(|_| [(); 3].map(|()| odd_numbers(&mut rng))).collect();
        let blocks: Vec<_> = (0..100).map(|_| [(); 2].map(|()| odd_numbers(&mut rng))).collect();
        let odd = instance([triangles(soup, false), boxes(blocks, false)]);
        let mut instances = vec![instance([triangles([WALL], false)]), odd.clone()];
        instances
            .extend((0..12).map(|_| Instance { transform: [(); 3].map(|()| odd_numbers(&mut rng)), ..odd.clone() }));
        let tlas = Tlas::build(instances);
        assert!(candidates(&tlas, &along_z()).iter().any(|hit| (hit.instance, hit.t) == (0, 2.0)));
        for _ in 0..60 {
            let [t_min, t_max] = odd_numbers(&mut rng);
            let ray = Ray { t_min, t_max, ..ray(odd_numbers(&mut rng), odd_numbers(&mut rng)) };
            assert!(closest(&tlas, &ray).is_none_or(|hit| t_min <= hit.t && hit.t <= t_max), "{ray:?}");
            assert!(tlas.survey(&ray).iter().all(|crossing| crossing.hit.t >= 0.0));
        }
    }
}

#[test]
fn an_infinite_box_is_met_by_every_valid_ray_and_no_other() {
    let tlas = scene(boxes([[[f32::NEG_INFINITY; 3], [f32::INFINITY; 3]]], true));
    assert_eq!(candidates(&tlas, &ray([1e38, -1e38, 0.0], [0.0, 1e-40, -3e38])).len(), 1);
    let invalid = [
        ray([f32::NAN, 0.0, 0.0], [1.0; 3]),
        ray([0.0; 3], [f32::INFINITY, 0.0, 0.0]),
        ray([0.0; 3], [0.0; 3]),
        Ray { t_max: f32::NAN, ..along_z() },
        Ray { t_min: 2.0, t_max: 1.0, ..along_z() },
    ];
    assert!(invalid.iter().all(|ray| candidates(&tlas, ray).is_empty()));
}

#[test]
fn empty_scenes_and_singular_transforms_are_missed() {
    let transform = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 0.0, 2.0]];
    for instances in [vec![], vec![instance([])], vec![Instance { transform, ..instance([triangles([WALL], true)]) }]] {
        let tlas = Tlas::build(instances);
        assert_eq!((closest(&tlas, &along_z()), tlas.survey(&along_z())), (None, vec![]));
    }
}

#[test]
fn a_million_identical_triangles_are_each_a_candidate() {
    let tlas = scene(triangles(vec![WALL; 1_000_000], false));
    assert_eq!(candidates(&tlas, &along_z()).len(), 1_000_000);
    assert_eq!(closest(&tlas, &along_z()).map(|hit| hit.primitive), Some(0));
}

/// Sizes in geometric progression make a builder peel off a few primitives at a time.
#[test]
fn the_deepest_trees_are_built_and_walked() {
    let sizes = || std::iter::successors(Some(1e-36_f32), |size| Some(size * 1.1).filter(|&size| size < 1e36));
    let nested =
        sizes().flat_map(|size| [0, 1, 2].map(|axis| [[-size; 3], (Vec3::AXES[axis] * 9.0 * size + size).into()]));
    let nested: Vec<_> = nested.collect();
    let tlas = Tlas::build(vec![instance([boxes(nested.clone(), true)]); 9]);
    for direction in [Vec3::ONE, Vec3::NEG_ONE] {
        assert_eq!(candidates(&tlas, &ray([0.0; 3], direction)).len(), 9 * nested.len());
    }
}

/// Floats rule out triangles beyond the ends of a ray, and must leave those that are only just within them.
#[test]
fn the_narrowest_interval_around_a_hit_keeps_it() {
    let (mut rng, mut hits) = (seeded(2), 0);
    for _ in 0..4000 {
        let [scale, size, speed] = [-20.0..20.0, -4.0..3.0, -10.0..10.0].map(|it| 10f32.powf(rng.random_range(it)));
        let corners = random_triangles(&mut rng, 1, size)[0].map(|corner| Vec3::from(corner) * scale);
        let tlas = scene(triangles([corners.map(Vec3::into)], true));
        for _ in 0..20 {
            let target = corners[0].lerp(corners[1], rng.random()).lerp(corners[2], rng.random());
            let distance = scale * 10f32.powf(rng.random_range(-6.0..3.0));
            let origin = target + point(&mut rng, distance);
            let whole = ray(origin, (target - origin) * speed);
            let Some(hit) = closest(&tlas, &whole) else { continue };
            let narrow = Ray { t_min: hit.t.next_down(), t_max: hit.t.next_up(), ..whole };
            assert_eq!(closest(&tlas, &narrow), Some(hit), "{narrow:?} at {corners:?}");
            hits += 1;
        }
    }
    assert!(hits > 40_000, "{hits}");
}

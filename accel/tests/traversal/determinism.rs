//! Candidates, their order and the result depend on the ray and the scene alone.

use spvray_accel::{advance_wave, ray_flags};

use super::*;

fn rays(seed: u64) -> Vec<Ray> {
    let mut rng = seeded(seed);
    let mut rays: Vec<_> = (0..640).map(|_| random_ray(&mut rng)).collect();
    rays.iter_mut().step_by(3).for_each(|ray| ray.flags |= ray_flags::TERMINATE_ON_FIRST_HIT);
    rays
}

/// Waves of rays that stray from a first by as little as nothing, some of them along an axis.
fn bundles(seed: u64) -> Vec<Ray> {
    let (mut rng, mut rays) = (seeded(seed), Vec::new());
    for (apart, fan) in [0.0, 1e-6, 0.01, 0.2].into_iter().flat_map(|apart| [0.0, 1e-6, 0.03].map(|fan| (apart, fan))) {
        let first = Ray { cull_mask: 0xFF, ..random_ray(&mut rng) };
        rays.extend((0..64).map(|_| Ray {
            origin: (Vec3::from(first.origin) + point(&mut rng, apart)).into(),
            direction: (Vec3::from(first.direction) * (1.0 + point(&mut rng, fan))).into(),
            t_max: first.t_max * rng.random_range(0.8..1.0),
            ..first
        }));
    }
    rays
}

/// Writes down a candidate, and confirms a third of them. A float's debug form tells apart any two that are not NaN.
fn judge(cursor: &mut Cursor, hit: Hit, story: &mut String) {
    let committed = hit.primitive.is_multiple_of(3) && cursor.commit(hit);
    *story += &format!("{hit:?} {committed}\n");
}

fn stories_alone(level: Level, tlas: &Tlas, rays: &[Ray]) -> Vec<String> {
    let tell = |ray| {
        let (mut cursor, mut story) = (started(ray), String::new());
        while let Some(hit) = cursor.advance(level, tlas) {
            judge(&mut cursor, hit, &mut story);
        }
        story + &format!("{:?}", cursor.committed())
    };
    rays.iter().map(tell).collect()
}

/// Reuses the cursors, and leaves random lanes out of each call.
fn stories_in_waves(level: Level, tlas: &Tlas, rays: &[Ray]) -> Vec<String> {
    let (mut rng, mut stories) = (seeded(0), vec![String::new(); rays.len()]);
    let (mut cursors, mut hits) = (std::array::from_fn(|_| Cursor::default()), [Hit::default(); 64]);
    for (rays, stories) in rays.chunks(64).zip(stories.chunks_mut(64)) {
        cursors.iter_mut().zip(rays).for_each(|(cursor, ray)| cursor.start(ray));
        while !cursors.iter().all(Cursor::ended) {
            let found = advance_wave(level, tlas, &mut cursors, rng.random(), &mut hits);
            for lane in (0..64).filter(|lane| found >> lane & 1 != 0) {
                judge(&mut cursors[lane], hits[lane], &mut stories[lane]);
            }
        }
        stories.iter_mut().zip(&cursors).for_each(|(story, cursor)| *story += &format!("{:?}", cursor.committed()));
    }
    stories
}

#[test]
fn simd_levels_and_neighbours_change_nothing() {
    for seed in 0..4 {
        let (tlas, rays) = (random_scene(&mut seeded(seed), 500), [rays(seed), bundles(seed), bundles(!seed)].concat());
        let expected = stories_alone(Level::baseline(), &tlas, &rays);
        assert!(expected.iter().any(|story| story.lines().count() > 3));
        for level in levels() {
            assert!(stories_alone(level, &tlas, &rays) == expected, "{level:?}");
            assert!(stories_in_waves(level, &tlas, &rays) == expected, "{level:?}");
        }
    }
}

#[test]
fn thread_counts_change_nothing() {
    let soup = random_triangles(&mut seeded(9), 140_000, 0.02);
    let [one, several] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        stories_alone(Level::new(), &pool.install(|| scene(triangles(soup.clone(), false))), &rays(9))
    });
    assert!(one.iter().any(|story| story.lines().count() > 3));
    assert!(one == several);
}

//! Single rules of the Ray Traversal chapter, on scenes small enough to calculate.

use spvray_accel::{Culled, MAX_CROSSINGS, instance_flags, ray_flags::*};

use super::*;

const UNIT_BOX: [[f32; 3]; 2] = [[0.0, 0.0, 2.0], [1.0, 1.0, 3.0]];

/// [`probe`] meets it at `t = z`, from behind.
fn wall(z: f32) -> Triangle {
    [[0.0, 0.0, z], [1.0, 0.0, z], [0.0, 1.0, z]]
}

fn probe() -> Ray {
    ray([0.25, 0.5, 0.0], [0.0, 0.0, 1.0])
}

#[test]
fn the_interval_is_open_for_triangles_and_closed_for_boxes() {
    let (wall, block) = (scene(triangles([wall(2.0)], true)), scene(boxes([UNIT_BOX], true)));
    let meets = |tlas, t_min, t_max| closest(tlas, &Ray { t_min, t_max, ..probe() }).is_some();
    assert!(meets(&wall, 2.0_f32.next_down(), 2.0_f32.next_up()));
    assert!(!meets(&wall, 2.0, 9.0) && !meets(&wall, 0.0, 2.0));
    assert!(meets(&block, 0.0, 2.0) && meets(&block, 3.0, 9.0) && meets(&block, 2.3, 2.3));
    assert!(!meets(&block, 0.0, 1.99999) && !meets(&block, 3.00001, 9.0));
}

#[test]
fn a_ray_that_starts_on_a_triangle_does_not_hit_it() {
    let mut rng = seeded(1);
    let tlas = scene(triangles([[[-900.0, 0.1, -700.0], [800.0, 0.1, -300.0], [7.0, 0.1, 999.0]]], true));
    assert!((0..500).all(|_| closest(&tlas, &ray(point(&mut rng, 9.0).with_y(0.1), point(&mut rng, 1.0))).is_none()));
}

#[test]
fn t_counts_the_unnormalised_direction_in_both_spaces() {
    let transform = [[0.0, -2.0, 0.0, 1.0], [2.0, 0.0, 0.0, 0.0], [0.0, 0.0, 4.0, 8.0]];
    let tlas = Tlas::build(vec![Instance { transform, ..instance([triangles([wall(2.0)], true)]) }]);
    let ray = ray([0.0, 0.5, 0.0], [0.0, 0.0, 2.0]);
    let hit = closest(&tlas, &ray).unwrap();
    assert_eq!((hit.t, hit.barycentrics, tlas.vertices(&hit, &ray)), (8.0, [0.25, 0.5], Some(wall(2.0))));
    assert_eq!(tlas.object_ray(0, &ray), ([0.25, 0.5, -2.0], [0.0, 0.0, 0.5]));
    assert_eq!(tlas.world_to_object(0, &ray), [[0.0, 0.5, 0.0, 0.0], [-0.5, 0.0, 0.0, 0.5], [0.0, 0.0, 0.25, -2.0]]);
}

#[test]
fn facing_is_decided_in_object_space_and_then_flipped() {
    let plain = instance([triangles([wall(2.0)], true)]);
    let front = |instance: Instance, flags| {
        closest(&Tlas::build(vec![instance]), &Ray { flags, ..probe() }).map(|hit| hit.front_face)
    };
    let flagged = |flags| Instance { flags, ..plain.clone() };
    let transform = [[0.0, 1.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];
    assert_eq!(front(Instance { transform, ..plain.clone() }, CULL_FRONT_FACING), Some(false));
    assert_eq!(front(plain.clone(), CULL_BACK_FACING), None);
    assert_eq!(front(flagged(instance_flags::TRIANGLE_FLIP_FACING), CULL_BACK_FACING), Some(true));
    assert_eq!(front(flagged(instance_flags::TRIANGLE_FACING_CULL_DISABLE), CULL_BACK_FACING), Some(false));
}

#[test]
fn inactive_things_keep_their_indices() {
    let mut inactive = wall(1.0);
    inactive[1][0] = f32::NAN;
    let geometries = [
        triangles([], true),
        boxes([[[f32::NAN, 0.0, 0.0], [1.0; 3]], [[1.0; 3], [0.0; 3]], UNIT_BOX], true),
        triangles([inactive, wall(4.0)], false),
    ];
    let live = instance(geometries);
    let empty = instance([triangles([inactive], true)]);
    let tlas =
        Tlas::build(vec![Instance { blas: None, ..live.clone() }, empty, Instance { mask: 0, ..live.clone() }, live]);
    let mut offered: Vec<_> = candidates(&tlas, &probe()).iter().map(rank).collect();
    offered.sort();
    assert_eq!(offered, [(3, 1, 2), (3, 2, 1)]);
    assert_eq!(closest(&tlas, &Ray { cull_mask: 0xFF00, ..probe() }), None);
}

#[test]
fn degenerate_and_edge_on_triangles_are_never_hit() {
    let mut rng = seeded(2);
    for _ in 0..300 {
        let (along, from) = (point(&mut rng, 9.0).round(), point(&mut rng, 9.0));
        let line = [-3.0, 2.0_f32.powi(-rng.random_range(0..70)), 5.0].map(|s| (along * s).to_array());
        let tlas = scene(triangles([line, [[0.0; 3]; 3], [line[0], line[2], line[2]]], false));
        assert_eq!(candidates(&tlas, &ray(from, -from)), []);
    }
    let slope = scene(triangles([[[3.0, 0.0, 0.0], [0.0, 3.0, 0.0], [0.0, 0.0, 3.0]]], false));
    assert_eq!(candidates(&slope, &ray([-6.0, 4.0, 5.0], [7.0, -3.0, -4.0])), []);
}

#[test]
fn a_box_is_met_on_its_faces_and_not_beside_them() {
    let tlas = scene(boxes([UNIT_BOX, [[0.0, 0.0, 5.0], [1.0, 1.0, 5.0]]], true));
    for zero in [0.0, -0.0] {
        let count = |x: f32| candidates(&tlas, &ray([x, 1.0, 0.0], [zero, zero, 1.0])).len();
        assert_eq!([0.0, 1.0, -1e-44, 1.0_f32.next_up()].map(count), [2, 2, 0, 0]);
    }
    assert_eq!(candidates(&tlas, &ray([-1.0, 0.5, 5.0], [1.0, 0.0, 0.0])).len(), 1);
    assert_eq!(candidates(&tlas, &ray([-3.0, 3.0, 2.5], [3.0, -3.0, 0.0])).len(), 1);
}

#[test]
fn the_lowest_primitive_wins_a_tie_in_any_tree() {
    let mut rng = seeded(3);
    for round in 0..40 {
        // Triangles of all sizes in one plane, each around the z axis.
        let mut around_axis = || {
            [[-1.0, -1.0], [1.0, -1.0], [0.0, 1.0]].map(|[x, y]| [x, y, 0.0].map(|c| c * rng.random_range(1.0..1.5)))
        };
        let layers = [(); 2].map(|()| triangles((0..30).map(|_| around_axis()).collect::<Vec<_>>(), round % 2 == 0));
        let mut transform = random_transform(&mut rng);
        if round % 4 < 2 {
            // Flat in world space too, so that the top level's boxes leave no room for the ray's rounding.
            transform[2][..2].fill(0.0);
        }
        let tlas = Tlas::build(vec![Instance { transform, ..instance(layers) }; 20]);
        for _ in 0..10 {
            let origin = point(&mut rng, 50.0);
            let hit = closest(&tlas, &ray(origin, Vec3::from(transform.map(|row| row[3])) - origin));
            assert_eq!(hit.as_ref().map(rank), Some((0, 0, 0)));
        }
    }
}

#[test]
fn procedural_commits_follow_the_interval_and_the_tie_rule() {
    let tlas = scene(boxes([UNIT_BOX; 3], true));
    let ray = Ray { t_min: 1.0, t_max: 2.5, ..probe() };
    let mut cursor = started(&ray);
    let candidate = cursor.advance(Level::new(), &tlas).unwrap();
    let mut report = |primitive, t| cursor.commit(Hit { primitive, t, ..candidate });
    assert_eq!([report(1, 0.9), report(1, 2.6), report(1, f32::NAN)], [false; 3]);
    assert_eq!([report(1, 2.5), report(1, 2.5), report(2, 2.5), report(0, 2.5)], [true, true, false, true]);
    assert!(report(2, 1.0));
    assert_eq!((cursor.t_max(), cursor.advance(Level::new(), &tlas)), (1.0, None));
}

#[test]
fn traversal_ends_at_the_first_confirmed_hit_and_stays_ended() {
    let tlas = scene(triangles([wall(1.0), wall(2.0), wall(3.0)], false));
    assert_eq!(Cursor::default().advance(Level::new(), &tlas), None);
    let mut cursor = started(&Ray { flags: TERMINATE_ON_FIRST_HIT, ..probe() });
    let [_, second] = [(); 2].map(|()| cursor.advance(Level::new(), &tlas).unwrap());
    assert!(!cursor.ended() && cursor.commit(second) && cursor.ended());
    assert_eq!([(); 2].map(|()| cursor.advance(Level::new(), &tlas)), [None; 2]);
    assert_eq!(cursor.committed(), Some(&second));

    cursor.start(&probe());
    let first = cursor.advance(Level::new(), &tlas).unwrap();
    cursor.end();
    assert!(cursor.committed().is_none() && cursor.commit(first));
    assert_eq!(cursor.advance(Level::new(), &tlas), None);
}

#[test]
fn a_survey_names_each_reason_and_keeps_the_nearest() {
    let tlas = scene(triangles((0..1000).rev().map(|z| wall(z as f32 + 1.0)).collect::<Vec<_>>(), true));
    let distances: Vec<_> = tlas.survey(&probe()).iter().map(|crossing| crossing.hit.t as usize).collect();
    assert_eq!(distances, (1..=MAX_CROSSINGS).collect::<Vec<_>>());
    let cases = [
        (probe(), None),
        (Ray { cull_mask: 0, ..probe() }, Some(Culled::Mask)),
        (Ray { flags: SKIP_TRIANGLES, ..probe() }, Some(Culled::Skipped)),
        (Ray { flags: CULL_BACK_FACING, ..probe() }, Some(Culled::Facing)),
        (Ray { flags: CULL_OPAQUE, ..probe() }, Some(Culled::Opacity)),
        (Ray { t_min: 1.0, ..probe() }, Some(Culled::BeforeTMin)),
        (Ray { t_max: 1.0, ..probe() }, Some(Culled::BeyondTMax)),
    ];
    for (ray, reason) in cases {
        assert_eq!(tlas.survey(&ray)[0].culled, reason);
    }
}

/// Rounding the ray into object space moves `t`. The top level must allow for that, however tight the interval.
#[test]
fn the_top_level_never_hides_a_hit_that_the_bottom_level_finds() {
    let mut rng = seeded(4);
    let floor = instance([triangles([[[-9.0, -9.0, 999.0], [9.0, -9.0, 999.0], [0.0, 9.0, 999.0]]], true)]);
    let transform = [[0.7, 0.0, 0.0, 0.0], [0.0, 0.7, 0.0, 0.0], [0.0, 0.0, 0.7, -699.3]];
    let (moved, plain) = (Tlas::build(vec![Instance { transform, ..floor.clone() }]), Tlas::build(vec![floor]));
    for _ in 0..500 {
        let origin = point(&mut rng, 1.0) + 2.0 * Vec3::Z;
        let world = ray(origin, point(&mut rng, 1.0).with_z(0.0) - origin);
        let (origin, direction) = moved.object_ray(0, &world);
        let hit = closest(&plain, &ray(origin, direction)).unwrap();
        assert_eq!(closest(&moved, &Ray { t_min: hit.t.next_down(), t_max: hit.t.next_up(), ..world }), Some(hit));
    }
}

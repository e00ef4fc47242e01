//! The order of micro-triangles. The expected numbers are those of the code in Vulkan's "Ray Opacity Micromap".

use spvray_accel::micro_index;

#[test]
fn level_two_follows_the_curve() {
    let cells = (0..4).flat_map(|v| (0..7 - 2 * v).map(move |place| (place / 2, v, place % 2)));
    let centre = |cell: u32, inverted: u32| (3 * cell + 1 + inverted) as f32 / 12.0;
    let order = cells.map(|(u, v, inverted)| micro_index([centre(u, inverted), centre(v, inverted)], 2));
    assert_eq!(Vec::from_iter(order), [0, 1, 2, 7, 8, 9, 10, 3, 4, 5, 6, 11, 14, 13, 12, 15]);
}

#[test]
fn so_does_every_level_on_edges_and_off_them() {
    const HASHES: [u32; 13] = [
        0x0, 0x999c2146, 0x94cf153d, 0xc7e3759d, 0xee3add1d, 0x1fc278fd, 0x670b995f, 0xb59f4c69, 0x4762a698,
        0xbb0a723c, 0xcb2f4909, 0x862181d9, 0xaa3e6dab,
    ];
    let grid = |side: u32| (0..side).flat_map(move |v| (0..side - v).map(move |u| [u, v]));
    for (level, expected) in (0..).zip(HASHES) {
        let on_edges = grid(257).map(|point| point.map(|it| it as f32 / 256.0));
        let others = grid(100).map(|[u, v]| [u * 1309 + 77, v * 1309 + 5].map(|it| it as f32 / 131072.0));
        let indices = on_edges.chain(others).map(|point| micro_index(point, level));
        assert_eq!(indices.fold(0u32, |hash, index| hash.wrapping_mul(31).wrapping_add(index)), expected, "{level}");
    }
}

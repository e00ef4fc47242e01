//! From a binary tree to the eight-wide tree whose nodes have the least total area, which is the one that a random ray
//! opens the fewest nodes of. The dynamic programme is that of Ylitie, Karras and Laine, "Efficient Incoherent Ray
//! Traversal on GPUs Through Compressed Wide BVHs", with the leaves fixed beforehand.

use glam::Vec3;

use super::binary::{Subtree, children};
use crate::node::{Link, Node, WIDTH};

/// For a subtree that may fill `n + 1` slots of a wide node, entry `n` is how many of them its left child gets.
/// Zero means that it fills one slot, as a leaf or as a wide node of its own.
type Shares = [u8; WIDTH];

/// Appends the wide tree to `nodes`, root first, and returns its depth.
/// `link_leaf` is given a leaf's number, counting from the left.
pub(super) fn collapse(
    tree: &[Subtree],
    nodes: &mut Vec<Node>,
    node_tag: u8,
    link_leaf: impl Fn(usize) -> Link,
) -> usize {
    let shares = plan(tree);
    let mut deepest = 0;
    let mut pending = vec![(tree.len() - 1, 0, nodes.len(), 1)];
    let mut slots = Vec::with_capacity(WIDTH);
    nodes.push(Node::EMPTY);
    while let Some((subtree, mut first_leaf, node, depth)) = pending.pop() {
        deepest = deepest.max(depth);
        let orders = fill(tree, &shares, subtree, WIDTH, &mut slots);
        let unused = u32::MAX.unbounded_shl(4 * slots.len() as u32);
        nodes[node].orders = orders.map(|order| order | Node::EMPTY.orders[0] & unused);
        for (slot, child) in slots.drain(..).enumerate() {
            let link = if tree[child].is_leaf() {
                link_leaf(first_leaf)
            } else {
                pending.push((child, first_leaf, nodes.len(), depth + 1));
                nodes.push(Node::EMPTY);
                Link::new(node_tag, nodes.len() - 1)
            };
            nodes[node].set(slot, tree[child].bounds, link);
            first_leaf += tree[child].leaves();
        }
    }
    deepest
}

/// Lists, left to right, the descendants that stand for a subtree given `room` slots. Returns their [`Node::orders`]:
/// at each split, a ray comes first to the side that it starts from, on the axis that parts the two most.
fn fill(tree: &[Subtree], shares: &[Shares], subtree: usize, room: usize, slots: &mut Vec<usize>) -> [u32; 8] {
    let (left_room, first) = (usize::from(shares[subtree][room - 1]), slots.len());
    if left_room == 0 {
        slots.push(subtree);
        return [first as u32; 8];
    }
    let [left, right] = children(tree, subtree);
    let (left_orders, middle) = (fill(tree, shares, left, left_room, slots), slots.len());
    let right_orders = fill(tree, shares, right, room - left_room, slots);
    let gaps = [0, 1, 2].map(|axis| tree[right].bounds.position(axis) - tree[left].bounds.position(axis));
    let axis = Vec3::from(gaps).abs().max_position();
    std::array::from_fn(|octant| {
        if (octant >> axis & 1 == 0) == (gaps[axis] > 0.0) {
            right_orders[octant] | left_orders[octant] << (4 * (slots.len() - middle))
        } else {
            left_orders[octant] | right_orders[octant] << (4 * (middle - first))
        }
    })
}

fn plan(tree: &[Subtree]) -> Vec<Shares> {
    // For each subtree still without a parent: the least area of wide nodes within it, by the slots it may fill.
    let mut costs: Vec<[f64; WIDTH]> = Vec::new();
    let plan_subtree = |subtree: &Subtree| {
        let (mut cost, mut shares) = ([0.0; WIDTH], [0; WIDTH]);
        if !subtree.is_leaf() {
            let (left, right) = (costs[costs.len() - 2], costs[costs.len() - 1]);
            costs.truncate(costs.len() - 2);
            for n in 1..WIDTH {
                let splits = (0..n).map(|k| (left[k] + right[n - 1 - k], k as u8 + 1));
                (cost[n], shares[n]) = splits.fold((f64::INFINITY, 0), |a, b| if b.0 < a.0 { b } else { a });
            }
            // Nodes without area still take time and memory, so fewer is better among those too.
            cost[0] = cost[WIDTH - 1] + subtree.bounds.area().max(f64::MIN_POSITIVE);
            for n in 1..WIDTH - 1 {
                if cost[0] < cost[n] {
                    (cost[n], shares[n]) = (cost[0], 0);
                }
            }
        }
        costs.push(cost);
        shares
    };
    tree.iter().map(plan_subtree).collect()
}

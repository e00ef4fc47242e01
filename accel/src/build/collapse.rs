//! From a binary tree to the eight-wide tree whose nodes have the least total area, which is the one that a random ray
//! opens the fewest nodes of. The dynamic programme is that of Ylitie, Karras and Laine, "Efficient Incoherent Ray
//! Traversal on GPUs Through Compressed Wide BVHs", with the leaves fixed beforehand.

use super::binary::{Subtree, children};
use crate::node::{Link, Node, WIDTH};

/// For a subtree that may fill `n + 1` slots of a wide node, entry `n` is how many of them its left child gets.
/// Zero means that it fills one slot, as a leaf or as a wide node of its own.
type Shares = [u8; WIDTH];

/// Appends the wide tree to `nodes`, root first, and returns its depth.
/// `link_leaf` is given the position of a leaf's first item, and their number.
pub(super) fn collapse(
    tree: &[Subtree],
    nodes: &mut Vec<Node>,
    node_tag: u8,
    link_leaf: impl Fn(usize, usize) -> Link,
) -> usize {
    let shares = plan(tree);
    let mut deepest = 0;
    let mut pending = vec![(tree.len() - 1, 0, nodes.len(), 1)];
    let mut slots = Vec::with_capacity(WIDTH);
    nodes.push(Node::EMPTY);
    while let Some((subtree, mut first_item, node, depth)) = pending.pop() {
        deepest = deepest.max(depth);
        fill(tree, &shares, subtree, WIDTH, &mut slots);
        for (slot, child) in slots.drain(..).enumerate() {
            let items = tree[child].items as usize;
            let link = if tree[child].is_leaf() {
                link_leaf(first_item, items)
            } else {
                pending.push((child, first_item, nodes.len(), depth + 1));
                nodes.push(Node::EMPTY);
                Link::new(node_tag, nodes.len() - 1)
            };
            nodes[node].set(slot, tree[child].bounds, link);
            first_item += items;
        }
    }
    deepest
}

/// Lists, left to right, the descendants that stand for a subtree given `room` slots.
fn fill(tree: &[Subtree], shares: &[Shares], subtree: usize, room: usize, slots: &mut Vec<usize>) {
    let left_room = usize::from(shares[subtree][room - 1]);
    if left_room == 0 {
        return slots.push(subtree);
    }
    let [left, right] = children(tree, subtree);
    fill(tree, shares, left, left_room, slots);
    fill(tree, shares, right, room - left_room, slots);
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

//! A binary tree over items, from the `bvh` crate's binned builder.
//!
//! That builder needs 160 bytes an item and reads them in no order, so large inputs are first halved into batches that
//! stay in cache. Batches are built in parallel.

use bvh::aabb::{Aabb, Bounded};
use bvh::bounding_hierarchy::BHShape;
use bvh::bvh::{Bvh, BvhNode};
use glam::{DVec3, Vec3};

use super::Item;
use crate::bounds::Bounds;

const BATCH: usize = 1 << 14;

/// A node of a binary tree. The tree is a list in post-order, so trees can be joined without renumbering.
#[derive(Clone, Copy)]
pub(super) struct Subtree {
    pub bounds: Bounds,
    pub items: u32,
    /// How many nodes it has, itself included.
    nodes: u32,
}

impl Subtree {
    pub fn is_leaf(&self) -> bool {
        self.nodes == 1
    }

    pub fn leaves(&self) -> usize {
        self.nodes.div_ceil(2) as usize
    }
}

/// The positions of the left and right child of the inner node at `index`.
pub(super) fn children(tree: &[Subtree], index: usize) -> [usize; 2] {
    [index - 1 - tree[index - 1].nodes as usize, index - 1]
}

/// Reorders `items`, of which there is at least one, to match the leaves of the tree returned.
pub(super) fn build<Id: Copy + Send>(items: &mut [Item<Id>], leaf_size: usize) -> Vec<Subtree> {
    if items.len() <= BATCH {
        return build_batch(items, leaf_size);
    }
    let (left, right) = halve(items);
    let (mut tree, right) = rayon::join(|| build(left, leaf_size), || build(right, leaf_size));
    tree.extend(right);
    join_last_two(&mut tree);
    tree
}

fn join_last_two(tree: &mut Vec<Subtree>) {
    let [left, right] = children(tree, tree.len()).map(|child| tree[child]);
    let bounds = left.bounds.union(right.bounds);
    tree.push(Subtree { bounds, items: left.items + right.items, nodes: left.nodes + right.nodes + 1 });
}

/// Splits at the median, on the axis along which the middle half of a sample is most spread out.
fn halve<Id>(items: &mut [Item<Id>]) -> (&mut [Item<Id>], &mut [Item<Id>]) {
    let spread = [0, 1, 2].map(|axis| {
        let positions = sorted_sample(items, |bounds| bounds.position(axis));
        positions[positions.len() * 3 / 4] - positions[positions.len() / 4]
    });
    let axis = Vec3::from(spread).max_position();
    let middle = items.len() / 2;
    items.select_nth_unstable_by(middle, |a, b| a.bounds.position(axis).total_cmp(&b.bounds.position(axis)));
    items.split_at_mut(middle)
}

fn sorted_sample<Id>(items: &[Item<Id>], measure: impl Fn(Bounds) -> f32) -> Vec<f32> {
    // Striding by a large prime avoids falling into step with the rows of a grid.
    let index = |n: u64| (n * 2_654_435_761 % items.len() as u64) as usize;
    let mut sample: Vec<f32> = (0..items.len().min(255) as u64).map(|n| measure(items[index(n)].bounds)).collect();
    sample.sort_unstable_by(f32::total_cmp);
    sample
}

fn build_batch<Id: Copy>(items: &mut [Item<Id>], leaf_size: usize) -> Vec<Subtree> {
    let nodes = Bvh::build(&mut stand_ins(items)).nodes;
    // The crate's nodes are in pre-order, and each of its leaves holds one shape.
    let in_leaf_order: Vec<_> = nodes.iter().filter_map(BvhNode::shape_index).map(|shape| items[shape]).collect();
    items.copy_from_slice(&in_leaf_order);
    let mut tree = Vec::new();
    append(&mut tree, &nodes, 0, items, leaf_size);
    tree
}

fn append<Id>(tree: &mut Vec<Subtree>, nodes: &[BvhNode<f32, 3>], index: usize, items: &[Item<Id>], leaf_size: usize) {
    match nodes[index] {
        BvhNode::Node { child_l_index, child_r_index, .. } if items.len() > leaf_size => {
            // A subtree of n shapes takes 2n - 1 nodes.
            let (left, right) = items.split_at((child_r_index - child_l_index).div_ceil(2));
            append(tree, nodes, child_l_index, left, leaf_size);
            append(tree, nodes, child_r_index, right, leaf_size);
            join_last_two(tree);
        }
        _ => {
            let bounds = items.iter().fold(Bounds::EMPTY, |bounds, item| bounds.union(item.bounds));
            tree.push(Subtree { bounds, items: items.len() as u32, nodes: 1 });
        }
    }
}

/// The box by which the builder places an item. It shapes the tree, but is no part of it.
struct StandIn(Aabb<f32, 3>);

/// The builder panics when its costs overflow, and stops sorting what is closer than `f32::EPSILON`. So a typical
/// coordinate is scaled to 1000 and outliers are clamped. Each of its splits cuts a sixth off one axis, so this range
/// also holds its recursion to a few hundred levels.
fn stand_ins<Id>(items: &[Item<Id>]) -> Vec<StandIn> {
    const LIMIT: DVec3 = DVec3::splat(1e10);
    let sizes = sorted_sample(items, |bounds| bounds.min.abs().max(bounds.max.abs()).min(Vec3::MAX).max_element());
    let scale = 1e3 / f64::from(sizes[sizes.len() / 2].max(f32::MIN_POSITIVE));
    let stand_in = |item: &Item<Id>| {
        let [min, max] = item.bounds.finite().map(|corner| (corner * scale).clamp(-LIMIT, LIMIT).as_vec3().to_array());
        StandIn(Aabb::with_bounds(min.into(), max.into()))
    };
    items.iter().map(stand_in).collect()
}

impl Bounded<f32, 3> for StandIn {
    fn aabb(&self) -> Aabb<f32, 3> {
        self.0
    }
}

/// A shape's node matters only to updates, and we make none.
impl BHShape<f32, 3> for StandIn {
    fn set_bh_node_index(&mut self, _: usize) {}

    fn bh_node_index(&self) -> usize {
        0
    }
}

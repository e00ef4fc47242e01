//! From boxes to a tree of eight-wide nodes: `binary.rs` sorts them into a binary tree, and `collapse.rs` widens it.

mod binary;
mod collapse;

use crate::bounds::Bounds;
use crate::node::{Link, Node};

/// A primitive or an instance.
#[derive(Clone, Copy)]
pub(crate) struct Item<Id> {
    pub bounds: Bounds,
    pub id: Id,
}

pub(crate) struct Tree {
    /// A node, or the end marker if there were no items.
    pub root: Link,
    /// A few boxes that cover every item.
    pub hull: Vec<Bounds>,
    /// The most nodes on a path from the root.
    pub depth: usize,
    /// Where each leaf starts in the items' new order, and where the last ends.
    pub leaf_starts: Vec<u32>,
}

/// Reorders `items` into leaves of at most `leaf_size`, and appends a tree over them to `nodes`.
/// `link_leaf` is given a leaf's number and its items.
pub(crate) fn tree<Id: Copy + Send>(
    items: &mut [Item<Id>],
    leaf_size: usize,
    nodes: &mut Vec<Node>,
    node_tag: u8,
    link_leaf: impl Fn(usize, &[Item<Id>]) -> Link,
) -> Tree {
    if items.is_empty() {
        return Tree { root: Link::END, hull: Vec::new(), depth: 0, leaf_starts: Vec::new() };
    }
    let binary = binary::build(items, leaf_size);
    let root = Link::new(node_tag, nodes.len());
    let mut leaf_starts = vec![0];
    for leaf in binary.iter().filter(|subtree| subtree.is_leaf()) {
        leaf_starts.push(leaf_starts[leaf_starts.len() - 1] + leaf.items);
    }
    let link = |leaf: usize| link_leaf(leaf, &items[leaf_starts[leaf] as usize..leaf_starts[leaf + 1] as usize]);
    let depth = collapse::collapse(&binary, nodes, node_tag, link);
    Tree { root, hull: hull(&binary), depth, leaf_starts }
}

/// The boxes five levels below the root.
fn hull(tree: &[binary::Subtree]) -> Vec<Bounds> {
    let mut level = vec![tree.len() - 1];
    for _ in 0..5 {
        let below =
            |&index: &usize| if tree[index].is_leaf() { vec![index] } else { binary::children(tree, index).into() };
        level = level.iter().flat_map(below).collect();
    }
    level.into_iter().map(|index| tree[index].bounds).collect()
}

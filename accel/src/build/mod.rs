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
    /// How many items each leaf has, in the items' new order.
    pub leaf_sizes: Vec<u8>,
}

/// Reorders `items` into leaves of at most `leaf_size`, and appends a tree over them to `nodes`.
/// `link_leaf` is given a leaf's items and the position of the first.
pub(crate) fn tree<Id: Copy + Send>(
    items: &mut [Item<Id>],
    leaf_size: usize,
    nodes: &mut Vec<Node>,
    node_tag: u8,
    link_leaf: impl Fn(usize, &[Item<Id>]) -> Link,
) -> Tree {
    if items.is_empty() {
        return Tree { root: Link::END, hull: Vec::new(), depth: 0, leaf_sizes: Vec::new() };
    }
    let binary = binary::build(items, leaf_size);
    let root = Link::new(node_tag, nodes.len());
    let depth = collapse::collapse(&binary, nodes, node_tag, |first, count| link_leaf(first, &items[first..][..count]));
    let leaf_sizes = binary.iter().filter(|subtree| subtree.is_leaf()).map(|leaf| leaf.items as u8).collect();
    Tree { root, hull: hull(&binary), depth, leaf_sizes }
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

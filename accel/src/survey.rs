//! Everything along a ray, for explaining why it hit or missed.

use fearless_simd::{Level, dispatch, prelude::*};
use glam::Vec3A;

use crate::cull::Rules;
use crate::lanes::bits;
use crate::node::{Link, Node, SlabRay, WIDTH, tag};
use crate::triangle::ShearedRay;
use crate::{Culled, Hit, Ray, Tlas};

/// The most crossings that [`Tlas::survey`] returns.
pub const MAX_CROSSINGS: usize = 256;

/// A primitive on a ray's line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crossing {
    /// For a box, `t` is where the line enters it, or zero if the ray starts inside.
    pub hit: Hit,
    /// The first reason, in the order that [`Culled`] lists them, why it cannot be a candidate.
    pub culled: Option<Culled>,
}

impl Tlas {
    /// The nearest [`MAX_CROSSINGS`] primitives that the ray's line crosses at `t >= 0`, nearest first, whatever its
    /// mask, flags and interval.
    pub fn survey(&self, ray: &Ray) -> Vec<Crossing> {
        let mut crossings = Vec::new();
        let (origin, direction) = (Vec3A::from(ray.origin), Vec3A::from(ray.direction));
        if SlabRay::is_line(origin, direction) {
            walk(&self.nodes, self.root, &self.slab_ray(origin, direction), |instance, _| {
                self.survey_instance(instance.index() as u32, ray, &mut crossings);
            });
        }
        keep_nearest(&mut crossings);
        crossings
    }

    fn survey_instance(&self, index: u32, ray: &Ray, crossings: &mut Vec<Crossing>) {
        let rules = self.rules(index, ray);
        let (origin, direction) = self.object_line(index, ray);
        let Some(blas) = rules.instance.blas.as_deref().filter(|_| SlabRay::is_line(origin, direction)) else { return };
        let (slabs, sheared) = (SlabRay::new(origin, direction, 0.0), ShearedRay::new(origin, direction));
        let mut record = |hit: Hit, exit: f32| {
            crossings.push(Crossing { hit, culled: reason(rules, &hit, exit) });
            if crossings.len() == 2 * MAX_CROSSINGS {
                keep_nearest(crossings);
            }
        };
        walk(&blas.nodes, blas.box_root, &slabs, |link, [entry, exit]| {
            record(rules.box_hit(blas.boxes[link.index()], entry), exit);
        });
        walk(&blas.nodes, blas.triangle_root, &slabs, |link, _| {
            let moved = blas.moves.then(|| blas.moved_leaf(link, ray.moment()));
            let (leaf, slots) =
                moved.as_ref().map_or((&blas.leaves[link.index()], link.slots()), |(it, slots)| (it, *slots));
            for slot in bits(slots.into()) {
                if let Some(intersection) = sheared.intersect(leaf, slot).filter(|at| at.t >= 0.0) {
                    record(rules.triangle_hit(leaf.ids[slot], intersection), intersection.t);
                }
            }
        });
    }
}

/// Why a primitive that the line occupies from `hit.t` to `exit` is no candidate.
fn reason(rules: Rules, hit: &Hit, exit: f32) -> Option<Culled> {
    let Ray { t_min, t_max, .. } = *rules.ray;
    let (after_start, before_end) =
        if hit.triangle { (exit > t_min && exit > 0.0, hit.t < t_max) } else { (exit >= t_min, hit.t <= t_max) };
    let reasons = [
        (rules.masked(), Culled::Mask),
        (rules.skips(hit.triangle), Culled::Skipped),
        (rules.culls_face(hit), Culled::Facing),
        (hit.transparent, Culled::Transparent),
        (rules.culls_opacity(hit), Culled::Opacity),
        (!after_start, Culled::BeforeTMin),
        (!before_end || t_min > t_max, Culled::BeyondTMax),
    ];
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

fn keep_nearest(crossings: &mut Vec<Crossing>) {
    crossings.sort_by(|a, b| a.hit.t.abs().total_cmp(&b.hit.t.abs()).then(a.hit.rank().cmp(&b.hit.rank())));
    crossings.truncate(MAX_CROSSINGS);
}

/// Calls `visit` with each leaf whose box the ray meets, and the distances at which it enters and leaves that.
fn walk(nodes: &[Node], root: Link, ray: &SlabRay, mut visit: impl FnMut(Link, [f32; 2])) {
    let everywhere = [0.0, f32::MAX];
    let mut pending = vec![(root, everywhere)];
    while let Some((link, span)) = pending.pop() {
        match link.tag() {
            tag::END => {}
            tag::TOP_NODE | tag::BOTTOM_NODE => {
                let node = &nodes[link.index()];
                let [entry, exit] =
                    dispatch!(Level::baseline(), simd => ray.clip(simd, node, &everywhere).map(|t| t.to_array()));
                let met = (0..WIDTH).filter(|&slot| entry[slot] <= exit[slot]);
                pending.extend(met.map(|slot| (Link(node.children[slot]), [entry[slot], exit[slot]])));
            }
            _ => visit(link, span),
        }
    }
}

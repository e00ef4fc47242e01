//! One ray's traversal, as a series of short steps.
//!
//! A step takes what is on top of the stack and replaces it with what the ray meets inside. Steps are kept free of
//! unpredictable branches, because `wave.rs` runs the same step for many rays in a row.

use std::ops::ControlFlow::{self, Break, Continue};

use fearless_simd::prelude::*;
use glam::Vec3A;

use crate::cull::Rules;
use crate::lanes::bits;
use crate::node::{Link, Node, SlabRay, tag};
use crate::stack::Stack;
use crate::triangle::{Intersection, ShearedRay};
use crate::{Blas, Hit, Ray, Tlas, blas, ray_flags};

/// The next step is named by the [`tag`] on top of the stack, or by this: test a triangle from the shortlist.
pub(crate) const SHORTLIST: u8 = 5;

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    Started,
    Running,
    #[default]
    Ended,
}

#[derive(Clone, Copy)]
pub(crate) enum Space {
    World,
    Object,
}

/// A traversal that stops at each candidate needing a shader's decision. Reuse one from ray to ray: it then
/// allocates nothing. From one [`start`](Self::start) to the next it must be given the same [`Tlas`].
#[derive(Clone, Default)]
pub struct Cursor {
    ray: Ray,
    phase: Phase,
    committed: Option<Hit>,
    /// What is left of the ray's interval, cut to the range that box tests need.
    pub(crate) interval: [f32; 2],
    pub(crate) stack: Stack,
    /// Whether the stack may hold boxes beyond the committed hit.
    stale: bool,
    /// Whether the ray began in a beam, and so is likely to find company in the instances that it enters.
    pub(crate) in_company: bool,
    /// The ray for box tests, by [`Space`].
    pub(crate) slabs: [SlabRay; 2],
    /// The instance last entered, and the ray in its space.
    pub(crate) instance: u32,
    sheared: ShearedRay,
    /// The leaf last opened, and a bit for each of its triangles that awaits the exact test.
    leaf: Link,
    shortlist: u8,
}

impl Cursor {
    /// Begins a new traversal, forgetting the last.
    #[inline]
    pub fn start(&mut self, ray: &Ray) {
        self.ray = *ray;
        self.phase = Phase::Started;
        self.committed = None;
    }

    /// Closest-hit determination for a confirmed candidate; for a box, set `hit.t` first. Returns whether it became
    /// the committed hit. It does not if it is out of range, or ties with a hit on a lower primitive.
    #[inline]
    pub fn commit(&mut self, hit: Hit) -> bool {
        let closest = self.is_closest(&hit);
        if closest {
            self.accept(hit);
        }
        closest
    }

    /// Ends the traversal, keeping the committed hit.
    #[inline]
    pub fn end(&mut self) {
        self.phase = Phase::Ended;
    }

    #[inline]
    pub fn ended(&self) -> bool {
        self.phase == Phase::Ended
    }

    #[inline]
    pub fn committed(&self) -> Option<&Hit> {
        self.committed.as_ref()
    }

    /// The committed hit's `t`, or the ray's `t_max` while there is none.
    #[inline]
    pub fn t_max(&self) -> f32 {
        self.committed.map_or(self.ray.t_max, |hit| hit.t)
    }

    /// The ray as given to [`start`](Self::start).
    #[inline]
    pub fn ray(&self) -> &Ray {
        &self.ray
    }

    /// The ray's interval is open for triangles and closed for boxes.
    #[inline(always)]
    fn is_closest(&self, hit: &Hit) -> bool {
        let after_start = if hit.triangle { hit.t > self.ray.t_min && hit.t > 0.0 } else { hit.t >= self.ray.t_min };
        after_start
            && match &self.committed {
                Some(best) => hit.t < best.t || hit.t == best.t && hit.rank() <= best.rank(),
                None => hit.t < self.ray.t_max || hit.t == self.ray.t_max && !hit.triangle,
            }
    }

    #[inline(always)]
    fn accept(&mut self, hit: Hit) {
        self.committed = Some(hit);
        self.interval[1] = hit.t.min(f32::MAX);
        self.stale = true;
        if self.ray.has(ray_flags::TERMINATE_ON_FIRST_HIT) {
            self.end();
        }
    }
}

/// The steps. Each returns the name of the next.
impl Cursor {
    #[inline(always)]
    pub(crate) fn is_fresh(&self) -> bool {
        self.phase == Phase::Started
    }

    /// Picks the traversal up after [`Self::start`] or a candidate.
    #[inline(always)]
    pub(crate) fn resume<S: Simd>(&mut self, simd: S, tlas: &Tlas) -> u8 {
        match self.phase {
            Phase::Started => self.enter_top_level(tlas),
            _ => self.after_candidate(simd),
        }
    }

    #[inline(always)]
    fn enter_top_level(&mut self, tlas: &Tlas) -> u8 {
        let Ray { t_min, t_max, .. } = self.ray;
        let (origin, direction) = (Vec3A::from(self.ray.origin), Vec3A::from(self.ray.direction));
        if !(SlabRay::is_line(origin, direction) && t_min <= t_max) {
            return tag::END;
        }
        self.phase = Phase::Running;
        self.interval = [if t_min > 0.0 { t_min } else { 0.0 }, self.t_max().min(f32::MAX)];
        (self.stale, self.in_company, self.shortlist) = (false, false, 0);
        self.slabs[Space::World as usize] = tlas.slab_ray(origin, direction);
        self.stack.reset(tlas.depth);
        self.stack.push(tlas.root);
        tlas.root.tag()
    }

    #[inline(always)]
    pub(crate) fn open_node<S: Simd>(&mut self, simd: S, nodes: &[Node], space: Space) -> u8 {
        let (node, slabs) = (&nodes[self.stack.pop().index()], &self.slabs[space as usize]);
        self.stack.push_ordered(node, slabs.octant(), slabs.clip(simd, node, &self.interval));
        self.stack.peek().tag()
    }

    #[inline(always)]
    pub(crate) fn enter_instance(&mut self, tlas: &Tlas) -> u8 {
        self.instance = self.stack.pop().index() as u32;
        let (origin, direction) = tlas.object_line(self.instance, &self.ray);
        self.slabs[Space::Object as usize] = SlabRay::new(origin, direction, 0.0);
        self.sheared = ShearedRay::new(origin, direction);
        let rules = tlas.rules(self.instance, &self.ray);
        if !rules.masked() && SlabRay::is_line(origin, direction) {
            let blas = self.blas(tlas);
            for (root, triangle) in [(blas.box_root, false), (blas.triangle_root, true)] {
                if root.tag() != tag::END && !rules.skips(triangle) {
                    self.stack.push(root);
                }
            }
        }
        self.stack.peek().tag()
    }

    #[inline(always)]
    pub(crate) fn open_leaf<S: Simd>(&mut self, simd: S, blas: &Blas) -> u8 {
        self.leaf = self.stack.pop();
        self.shortlist = match blas.moves {
            false => self.sheared.shortlist(simd, &blas.leaves[self.leaf.index()], &self.interval) & self.leaf.slots(),
            true => self.moving_shortlist(blas),
        };
        self.next_step()
    }

    #[inline(never)]
    fn moving_shortlist(&self, blas: &Blas) -> u8 {
        let (leaf, hittable) = blas.moved_leaf(self.leaf, self.ray.moment());
        let met = bits(hittable.into()).filter(|&slot| self.sheared.intersect(&leaf, slot).is_some());
        met.fold(0, |slots, slot| slots | 1 << slot)
    }

    #[inline(never)]
    fn intersect_moving(&self, blas: &Blas, slot: usize) -> Option<Intersection> {
        self.sheared.intersect(&blas.moved_leaf(self.leaf, self.ray.moment()).0, slot)
    }

    /// Tests one triangle. If a shader must judge it, the steps break off until [`Self::resume`].
    #[inline(always)]
    pub(crate) fn test_triangle<S: Simd>(&mut self, simd: S, tlas: &Tlas, blas: &Blas) -> ControlFlow<Hit, u8> {
        let (leaf, slot) = (&blas.leaves[self.leaf.index()], self.shortlist.trailing_zeros() as usize % 8);
        self.shortlist &= self.shortlist - 1;
        let met = if blas.moves { self.intersect_moving(blas, slot) } else { self.sheared.intersect(leaf, slot) };
        if let Some(intersection) = met {
            let rules = self.rules(tlas);
            let hit = rules.triangle_hit(leaf.ids[slot], intersection);
            if self.is_closest(&hit) && !rules.culls_face(&hit) && !hit.transparent && !rules.culls_opacity(&hit) {
                if !hit.opaque {
                    return Break(hit);
                }
                self.accept(hit);
                return Continue(self.after_candidate(simd));
            }
        }
        Continue(self.next_step())
    }

    /// A box is a child in its own right, so the node above has already tested it.
    #[inline(always)]
    pub(crate) fn offer_box(&mut self, tlas: &Tlas, blas: &Blas) -> ControlFlow<Hit, u8> {
        let t = self.stack.entry().max(self.interval[0]);
        let id = blas.boxes[self.stack.pop().index()];
        let rules = self.rules(tlas);
        let hit = rules.box_hit(id, t);
        if rules.culls_opacity(&hit) { Continue(self.next_step()) } else { Break(hit) }
    }

    #[inline(always)]
    fn after_candidate<S: Simd>(&mut self, simd: S) -> u8 {
        if self.ended() {
            return tag::END;
        }
        if std::mem::take(&mut self.stale) {
            self.stack.prune(simd, self.interval[1]);
        }
        self.next_step()
    }

    #[inline(always)]
    fn next_step(&self) -> u8 {
        std::hint::select_unpredictable(self.shortlist != 0, SHORTLIST, self.stack.peek().tag())
    }

    #[inline(always)]
    fn rules<'a>(&'a self, tlas: &'a Tlas) -> Rules<'a> {
        tlas.rules(self.instance, &self.ray)
    }

    /// The bottom level of the instance last entered, if there was one.
    #[inline(always)]
    pub(crate) fn blas<'a>(&self, tlas: &'a Tlas) -> &'a Blas {
        let instance = tlas.instances().get(self.instance as usize);
        instance.and_then(|instance| instance.blas.as_deref()).unwrap_or(&blas::EMPTY)
    }
}

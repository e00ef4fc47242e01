//! Traverses as another GPU might. When a ray starts, all that it could meet is listed, moved a little, reordered and
//! repeated; its cursor is then only asked which of those is closest.

use glam::{Mat3, Vec3};
use spvray_accel::ray_flags::TERMINATE_ON_FIRST_HIT;
use spvray_accel::{Crossing, Culled, Hit, MAX_CROSSINGS, Ray, Tlas};

use super::habits::{Habits, scramble};
use crate::bind::scene::Scenes;
use crate::code::freedom::Freedom::{self, CandidateOrder, Duplicates, Edge, Precision, Tie};
use crate::code::freedom::Freedoms;
use crate::code::lanes::{LANES, Mask, Register};
use crate::code::slip::Change;
use crate::exec::Wave;
use crate::exec::ray_state::Rays;

/// What a crossing counts for in the step budget.
const CROSSING_COST: u64 = 64;
const MAX_REPEATS: u32 = 7;

impl<'a> Wave<'a> {
    /// Plans the rays that have just been started.
    #[cold]
    pub(in crate::exec) fn plan_rays(&mut self, rays: &mut Rays<'a>, mask: Mask) {
        let Some(replay) = self.variations.0.as_deref_mut() else { return };
        rays.plan.candidates.resize_with(LANES, Vec::new);
        rays.plan.lanes -= mask;
        for lane in mask {
            let (habits, given) = (&replay.habits[lane], *rays.cursors[lane].ray());
            let change = habits.change(self.clock[lane]);
            if let Some(change) = change {
                let cull_mask = if change == Change::IgnoresMask { 0xFF } else { given.cull_mask };
                rays.cursors[lane].start(&Ray { flags: change.flags(given.flags), cull_mask, ..given });
            }
            let varies = [CandidateOrder, Duplicates, Precision, Tie, Edge].into_iter().any(|it| habits.has(it));
            let Some(scene) = rays.scenes[lane].filter(|_| varies || change.is_some()) else { continue };
            let ray = rays.cursors[lane].ray();
            let planner = Planner::new(&self.launch.memory.scenes, scene, habits, ray);
            let mut crossings = scene.survey(&planner.strayed(habits.stray));
            if replay.has_boxes && habits.swell > 0.0 {
                let near = scene.survey(&planner.strayed(habits.swell));
                let is_new =
                    |new: &Crossing| !new.hit.triangle && crossings.iter().all(|it| name(&it.hit) != name(&new.hit));
                crossings.extend(Vec::from_iter(near.into_iter().filter(is_new)));
            }
            if change == Some(Change::LosesNearest) {
                crossings.iter().position(|it| it.culled.is_none()).map(|nearest| crossings.remove(nearest));
            }
            self.steps += CROSSING_COST * crossings.len() as u64;
            // A survey that is cut short may lack the hit, so such a ray goes the usual way.
            if crossings.len() < MAX_CROSSINGS {
                let chances = planner.list(&crossings, &mut rays.plan.candidates[lane]);
                chances.iter().for_each(|freedom| replay.note_chance(lane, freedom));
                rays.plan.lanes |= Mask::lane(lane);
            }
        }
    }

    /// Moves the records of the lanes that take the wrong one.
    #[cold]
    pub(in crate::exec) fn mistake_records(&self, records: &mut Register, mask: Mask) {
        let Some(replay) = self.variations.0.as_deref() else { return };
        for lane in mask {
            if let Some(Change::Record(by)) = replay.habits[lane].change(self.clock[lane]) {
                records[lane] = records[lane].wrapping_add_signed(by);
            }
        }
    }
}

struct Planner<'p> {
    scenes: &'p Scenes,
    scene: &'p Tlas,
    habits: &'p Habits,
    ray: &'p Ray,
    /// The same for the same ray.
    key: u32,
}

impl<'p> Planner<'p> {
    fn new(scenes: &'p Scenes, scene: &'p Tlas, habits: &'p Habits, ray: &'p Ray) -> Self {
        let key = ray.origin.iter().chain(&ray.direction).fold(0, |key, part| scramble(key ^ part.to_bits()));
        Self { scenes, scene, habits, ray, key }
    }

    /// A number between -1 and 1.
    fn signed(&self, freedom: Freedom, question: u32) -> f32 {
        self.habits.signed(freedom, self.key ^ question)
    }

    /// A ray whose exact crossings are those that errors of this size could find for the true one.
    fn strayed(&self, share: f32) -> Ray {
        let stray = |vector: [f32; 3], first: u32| {
            let reach = share * Vec3::from(vector).abs().max_element();
            (Vec3::from(vector) + reach * Vec3::from([0, 1, 2].map(|axis| self.signed(Edge, first + axis)))).to_array()
        };
        match self.habits.has(Edge) {
            true => Ray { origin: stray(self.ray.origin, 0), direction: stray(self.ray.direction, 3), ..*self.ray },
            false => *self.ray,
        }
    }

    /// Fills `candidates`, and returns the freedoms that could have made a difference.
    fn list(&self, crossings: &[Crossing], candidates: &mut Vec<Hit>) -> Freedoms {
        let Ray { t_min, t_max, .. } = *self.ray;
        candidates.clear();
        candidates.extend(crossings.iter().filter_map(|&Crossing { hit, culled }| match culled {
            None if !hit.triangle => Some(Hit { t: hit.t.max(t_min), ..hit }),
            None | Some(Culled::BeforeTMin | Culled::BeyondTMax) if hit.triangle => {
                Some(self.blurred(hit)).filter(|hit| t_min < hit.t && hit.t < t_max)
            }
            _ => None,
        }));
        let judged = candidates.iter().any(|hit| !(hit.triangle && hit.opaque));
        let ordered = candidates.len() > 1 && (judged || self.ray.flags & TERMINATE_ON_FIRST_HIT != 0);
        let tied = candidates
            .windows(2)
            .any(|pair| !pair[0].triangle || !pair[1].triangle || (pair[0].t - pair[1].t).abs() <= pair[0].t / 1024.0);
        if judged && self.habits.choices(Duplicates) != 0 {
            // Half of them come again, and half of those once more, and so on.
            let repeats =
                |hit: &Hit| self.habits.number(Duplicates, self.key ^ name(hit)).trailing_ones().min(MAX_REPEATS);
            let again = candidates.iter().filter(|hit| self.may_repeat(hit));
            let again = Vec::from_iter(again.flat_map(|hit| std::iter::repeat_n(*hit, repeats(hit) as usize)));
            candidates.extend(again);
        }
        match self.habits.number(CandidateOrder, 0) % 4 {
            _ if !self.habits.has(CandidateOrder) => candidates.sort_by(|a, b| b.t.total_cmp(&a.t)),
            0 => candidates.sort_by(|a, b| b.t.total_cmp(&a.t)),
            1 => candidates.sort_by(|a, b| a.t.total_cmp(&b.t)),
            _ => candidates.sort_by_key(|hit| self.habits.number(CandidateOrder, name(hit))),
        }
        let chances = [(true, Edge), (ordered, CandidateOrder), (judged, Duplicates), (tied, Tie)];
        chances.into_iter().filter_map(|(met, freedom)| met.then_some(freedom)).collect()
    }

    /// A triangle's hit with the errors of a test that works on the vertices' offsets from the ray's origin.
    fn blurred(&self, mut hit: Hit) -> Hit {
        if self.habits.has(Tie) && self.signed(Tie, name(&hit)) > 0.0 {
            hit.t = hit.t.next_down().max(hit.t.min(self.ray.t_min.next_up()));
        }
        let Some(vertices) = self.scene.vertices(&hit, self.ray).filter(|_| self.habits.has(Precision)) else {
            return hit;
        };
        let (origin, direction) = self.scene.object_ray(hit.instance, self.ray);
        let ([a, b, c], direction) = (vertices.map(|it| Vec3::from(it) - Vec3::from(origin)), Vec3::from(direction));
        // Shearing along the ray mixes the axes, so even a flat floor errs upwards by a share of its width.
        let reach = a.abs().max(b.abs()).max(c.abs());
        let reach = reach.max(Vec3::splat(reach.max_element() / 4.0));
        let error =
            self.habits.stray * reach * Vec3::from([0, 1, 2].map(|axis| self.signed(Precision, name(&hit) ^ axis)));
        // Moving the triangle by `error` changes (t, u, v) by the solution of this system.
        let change = Mat3::from_cols(direction, a - b, a - c).inverse() * error;
        let t = hit.t * (1.0 + self.habits.stray * self.signed(Precision, name(&hit) ^ 3)) + change.x;
        if change.is_finite() {
            let u = (hit.barycentrics[0] + change.y).clamp(0.0, 1.0);
            (hit.t, hit.barycentrics) = (t, [u, (hit.barycentrics[1] + change.z).clamp(0.0, 1.0 - u)]);
        }
        hit
    }

    /// A shader may run twice for one primitive, unless that would repeat an any-hit call that its geometry forbids.
    fn may_repeat(&self, hit: &Hit) -> bool {
        let forbidden = self.scenes.forbids_duplicates(self.scene, hit);
        if hit.triangle { !hit.opaque && !forbidden } else { hit.opaque || !forbidden }
    }
}

fn name(hit: &Hit) -> u32 {
    [hit.instance, hit.geometry, hit.primitive].into_iter().fold(1, |name, index| scramble(name ^ index))
}

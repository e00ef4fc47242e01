//! Between a hit object's words, and the ray and hit that they stand for.

use spvray_accel::{Hit, Ray, Tlas};

use super::frame::Frame;
use crate::bind::launch::Launch;
use crate::code::ir::hit_object::state;
use crate::code::ir::{HitObjectOperands, PrimitiveOperands};
use crate::code::lanes::Reg;

pub const FRONT_FACING: u32 = 0xFE;
pub const BACK_FACING: u32 = 0xFF;

/// What a hit object holds in one lane.
#[derive(Clone, Copy, Default)]
pub struct Held<'a> {
    pub ray: Ray,
    /// Without its barycentrics, which are among the attributes.
    pub hit: Hit,
    /// `None` unless it holds a hit.
    pub scene: Option<&'a Tlas>,
}

impl<'a> Held<'a> {
    /// Words that name no primitive hold no hit, wherever a shader got them.
    pub fn read(launch: &Launch<'a>, frame: &Frame, head: HitObjectOperands<Reg>, lane: usize) -> Self {
        let words = head.map(|reg| frame[reg][lane]);
        let HitObjectOperands { scene, instance, geometry, primitive, .. } = words;
        let place = PrimitiveOperands { scene, instance, geometry, primitive };
        let found = (words.state > state::MISS).then(|| find(launch, place)).flatten();
        let (ray, triangle) =
            (words.ray().to_ray(0, |word| word), found.is_some_and(|(_, state)| state == state::TRIANGLE));
        let front_face = triangle && words.hit_kind != BACK_FACING;
        let hit = Hit { instance, geometry, primitive, t: ray.t_max, triangle, front_face, ..Hit::default() };
        Self { ray, hit, scene: found.map(|(scene, _)| scene) }
    }
}

/// The scene of a primitive, and the state of a hit on it. `None` if there is no such primitive.
pub fn find<'a>(launch: &Launch<'a>, place: PrimitiveOperands<u32>) -> Option<(&'a Tlas, u32)> {
    let scene = launch.memory.scenes.top_level(launch.descriptor(place.scene)?.top_level()?)?;
    let blas = scene.instances().get(place.instance as usize)?.blas.as_ref()?;
    let (geometry, index) = (blas.geometries().get(place.geometry as usize)?, place.primitive as usize);
    let state = geometry.triangles().get(index).map(|_| state::TRIANGLE);
    Some((scene, state.or(geometry.boxes().get(index).map(|_| state::BOX))?))
}

/// The words for a ray whose search is over, with no record yet. A box's kind and attributes are left out too.
pub fn words(scene: u32, ray: &Ray, hit: Option<&Hit>) -> HitObjectOperands<u32> {
    let (met, is_triangle) = (hit.copied().unwrap_or_default(), hit.is_some_and(|hit| hit.triangle));
    HitObjectOperands {
        scene,
        flags: ray.flags,
        cull_mask: ray.cull_mask,
        origin: ray.origin.map(f32::to_bits),
        t_min: ray.t_min.to_bits(),
        direction: ray.direction.map(f32::to_bits),
        t_max: hit.map_or(ray.t_max, |hit| hit.t).to_bits(),
        time: ray.time.to_bits(),
        instance: met.instance,
        geometry: met.geometry,
        primitive: met.primitive,
        hit_kind: if is_triangle { triangle_kind(&met) } else { 0 },
        record: 0,
        reporter: 0,
        attribute_count: if is_triangle { 2 } else { 0 },
        state: hit.map_or(state::MISS, |hit| if hit.triangle { state::TRIANGLE } else { state::BOX }),
    }
}

pub fn triangle_kind(hit: &Hit) -> u32 {
    if hit.front_face { FRONT_FACING } else { BACK_FACING }
}

pub fn write(frame: &mut Frame, head: HitObjectOperands<Reg>, lane: usize, words: HitObjectOperands<u32>) {
    head.for_each_with(words, |reg, word| frame[reg][lane] = word);
}

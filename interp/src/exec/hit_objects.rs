//! Runs the shaders that hit objects name, and answers what their words alone cannot.

use spvray_job::{GroupHandle, Handle, Shader};
use spvray_module::HIT_OBJECT_ATTRIBUTES;

use super::built_in::write_property;
use super::frame::Frame;
use super::hit_words::{self, Held};
use super::traversal::FromObjects;
use super::{Call, OrHalt, Wave};
use crate::bind::table::TableKind;
use crate::check::fault::RayFault;
use crate::code::declared::Declared;
use crate::code::ir::hit_object::state;
use crate::code::ir::{HitObjectOp, HitObjectOperands, PrimitiveOperands};
use crate::code::lanes::{LANES, Mask, Register};
use crate::code::program::Action;

impl<'a> Wave<'a> {
    pub(super) fn execute(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        payload: Option<&'a Declared>,
        mask: Mask,
        outer: &Call<'_, 'a>,
    ) -> OrHalt {
        let (head, rest) = HitObjectOperands::split(&action.args);
        let ((attributes, sent), spot) = (rest.split_at(HIT_OBJECT_ATTRIBUTES), frame.spot(action.site));
        let states = frame[head.state];
        let held = mask.such_that(|lane| states[lane] != state::EMPTY);
        let Some(depth) = self.deeper(spot, held, outer) else {
            return self.nested(frame, action, sent, mask, |_, _, _| Ok(()));
        };
        self.nested(frame, action, sent, mask, |wave, frame, data| {
            let mut traversal = wave.spare_traversals.pop().unwrap_or_default();
            let origins = action.arg_origins().get(..HIT_OBJECT_ATTRIBUTES).unwrap_or_default();
            traversal.reported.attributes.store_from(wave.level, frame, attributes, origins, held);
            let hit = held.such_that(|lane| {
                let Held { ray, mut hit, scene } = Held::read(wave.launch, frame, head, lane);
                hit.barycentrics = frame.floats([attributes[0], attributes[1]], lane);
                traversal.rays.cursors[lane].start(&ray);
                (traversal.rays.hits[lane], traversal.rays.scenes[lane]) = (hit, scene);
                traversal.reported.shaders[lane] = wave.reporter(frame[head.reporter][lane]);
                scene.is_some()
            });
            (traversal.flags, traversal.reported.kinds) = (frame[head.flags], frame[head.hit_kind]);
            traversal.from_objects =
                Some(FromObjects { records: frame[head.record], attribute_counts: frame[head.attribute_count] });
            traversal.origin = Some((spot, payload));
            let mut call = Call { traversal: Some(&mut traversal), data, depth, ..*outer };
            wave.run_endings(hit, held.such_that(|lane| states[lane] == state::MISS), None, &mut call)?;
            traversal.from_objects = None;
            wave.spare_traversals.push(traversal);
            Ok(())
        })
    }

    /// The intersection shader that a hit object's word names.
    fn reporter(&self, word: u32) -> Option<Handle<Shader>> {
        let prepared = self.launch.prepared;
        prepared.job.shaders.handles().nth(word.checked_sub(1)? as usize).filter(|&shader| prepared.is_lowered(shader))
    }

    pub(super) fn ask_hit_object(&mut self, frame: &mut Frame, action: &Action, op: HitObjectOp, mask: Mask) {
        action.results.iter().for_each(|&reg| frame[reg] = Register::ZERO);
        match op {
            HitObjectOp::Get(property) => {
                let (head, mut held) = (HitObjectOperands::of(&action.args), [Held::default(); LANES]);
                mask.for_each(|lane| held[lane] = Held::read(self.launch, frame, head, lane));
                write_property(frame, &action.results, property, mask, |lane| {
                    (&held[lane].ray, &held[lane].hit, held[lane].scene)
                });
            }
            HitObjectOp::RecordAddress => {
                let head = HitObjectOperands::of(&action.args);
                for lane in mask {
                    let address = self.record_address(frame[head.state][lane], frame[head.record][lane]).unwrap_or(0);
                    frame.put(&action.results, lane, &[address as u32, (address >> 32) as u32]);
                }
            }
            HitObjectOp::Find => self.find_primitives(frame, action, mask),
        }
    }

    fn record_address(&self, state: u32, index: u32) -> Option<u64> {
        let kind =
            (state != state::EMPTY).then_some(if state == state::MISS { TableKind::Miss } else { TableKind::Hit })?;
        let table = self.launch.direct.tables()[kind as usize]?;
        let offset = table.stride.wrapping_mul(index.into()).wrapping_add(GroupHandle::SIZE as u64);
        Some(self.launch.memory.addresses.address(&table.start).wrapping_add(offset))
    }

    fn find_primitives(&mut self, frame: &mut Frame, action: &Action, mask: Mask) {
        let place = |frame: &Frame, lane| PrimitiveOperands::of(&action.args).map(|reg| frame[reg][lane]);
        let unknown = mask.such_that(|lane| {
            let Some((scene, state)) = hit_words::find(self.launch, place(frame, lane)) else { return true };
            frame.put(&action.results, lane, &[state, scene.instance(place(frame, lane).instance).sbt_offset]);
            false
        });
        self.fault(frame.spot(action.site), unknown, |lane| {
            let PrimitiveOperands { instance, geometry, primitive, .. } = place(frame, lane);
            RayFault::NoSuchPrimitive { instance, geometry, primitive }
        });
    }
}

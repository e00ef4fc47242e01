//! Records what is written to memory, by reading it back, and what was there before.

use spirv::StorageClass;
use spvray_job::{Launch, Resource};
use spvray_module::{ImageType, Packing, Sequence, Shape, Shapes};

use crate::bind::cells::{Owner, Window};
use crate::code::ir::{Access, Atomic, Channel, Effect, PointerOperands, Space, TexelOperands};
use crate::code::lanes::Mask;
use crate::code::program::Action;
use crate::exec::frame::Frame;
use crate::exec::{Call, Wave};
use crate::tape::entry::{Entry, Stored};
use crate::tape::past::{Word, word_at};

impl<'a> Wave<'a> {
    /// The bytes from a lane's pointer on, if all of its access is within them.
    fn reached<'w>(
        &self,
        frame: &Frame,
        action: &Action,
        access: &Access,
        lane: usize,
        call: &Call<'w, 'a>,
    ) -> Option<Window<'w>>
    where
        'a: 'w,
    {
        let (window, offset) = self.locate(frame, PointerOperands::of(&action.args), access.space, lane, call)?;
        window.skip(offset).filter(|rest| access.size as usize <= rest.size)
    }

    /// Saves the words that a store is about to change, in all its lanes, so that a debugger can go back.
    pub(super) fn remember_overwritten(
        &self,
        frame: &Frame,
        action: &Action,
        access: &Access,
        mask: Mask,
        call: &Call<'_, 'a>,
    ) {
        let mut tape = self.tape();
        let time = tape.log.time();
        for Window { cells, owner, start, .. } in
            mask.filter_map(|lane| self.reached(frame, action, access, lane, call))
        {
            for field in &access.fields {
                let first = start + field.offset as usize;
                for word in first / 4..=(first + field.size as usize - 1) / 4 {
                    tape.overwritten.push((owner, word as u32), time, word_at(cells, 4 * word));
                }
            }
        }
    }

    /// The bytes now in some ranges of a resource. Ranges that touch are joined.
    fn stored(&self, resource: Resource, ranges: impl IntoIterator<Item = (usize, usize)>) -> Stored {
        let (cells, mut parts) = (self.launch.memory.window(resource).cells, Vec::<(usize, Vec<u8>)>::new());
        for (start, size) in ranges {
            let bytes = (start..start + size).map(|at| cells.read(at, 1) as u8);
            match parts.last_mut() {
                Some((first, known)) if *first + known.len() == start => known.extend(bytes),
                _ => parts.push((start, bytes.collect())),
            }
        }
        (resource, parts)
    }

    pub(super) fn store_entry(
        &self,
        frame: &Frame,
        action: &Action,
        access: &Access,
        call: &Call<'_, 'a>,
    ) -> Option<Entry> {
        if access.space == Space::Workgroup || matches!(action.effect, Effect::Atomic(_, Atomic::Load)) {
            return None;
        }
        let (lane, job) = (self.recorded_lane(), &self.launch.prepared.job);
        let (pointer, values) = PointerOperands::split(&action.args);
        let place = self.reached(frame, action, access, lane, call).and_then(|window| match window.owner {
            Owner::Resource(resource) => Some((resource, window.start)),
            _ => None,
        });
        let fields = |start| access.fields.iter().map(move |it| (start + it.offset as usize, it.size as usize));
        let words = match (&action.effect, place) {
            // An atomic's operand is not what it leaves.
            (Effect::Atomic(..), Some((resource, start))) => {
                let cells = self.launch.memory.window(resource).cells;
                fields(start).map(|(at, size)| Word { bits: cells.read(at, size), defined: true }).collect()
            }
            _ => self.recorded_words(frame, &values[..access.fields.len()], &[]),
        };
        let named = access.variable.as_ref().filter(|_| access.space != Space::Address).and_then(|variable| {
            let path = variable.1.part_at(frame[pointer.offset][lane], access.size)?;
            Some(format!("{}{path}", variable.0))
        });
        let target = named.unwrap_or_else(|| match (place, &access.variable) {
            (Some((resource, start)), _) => format!("byte {start} of `{}`", job.name_of(resource)),
            (None, Some(variable)) => variable.0.clone(),
            (None, None) => format!("address {:#x}", frame.bits(&pointer.words(), lane)),
        });
        let stored = place.map(|(resource, start)| self.stored(resource, fields(start)));
        Some(Entry::Write { at: self.place_of(frame, action), target, shape: None, words, stored })
    }

    pub(super) fn texel_entry(&self, frame: &Frame, action: &Action, ty: &ImageType) -> Entry {
        let (lane, (at, components)) = (self.recorded_lane(), TexelOperands::split(&action.args));
        let bound = self.bound_image(frame[at.image][lane], ty).and_then(|bound| match bound.window.owner {
            Owner::Resource(resource) => Some((resource, bound)),
            _ => None,
        });
        let target = bound.as_ref().map_or("an unbound image".into(), |(resource, bound)| {
            let axes = bound.view.size(0).iter().take_while(|&&side| side > 0).count()
                + usize::from(ty.dim == spirv::Dim::DimCube && !ty.arrayed);
            let coordinate = frame.words(at.coordinate, lane).map(u32::cast_signed);
            format!("{}{:?}", self.launch.prepared.job.name_of(*resource), &coordinate[..axes])
        });
        let stored = bound.and_then(|(resource, bound)| {
            Some(self.stored(resource, [(bound.offset(bound.index(frame, at, lane)?), bound.format.texel_size())]))
        });
        let words = self.recorded_words(frame, components, &[]);
        let component = Shape::scalar(ty.component, Packing::Words);
        let shape = Shape::sequence(Sequence::Vector, component, Some(words.len() as u32), 4);
        Entry::Write { at: self.place_of(frame, action), target, shape, words, stored }
    }

    pub(super) fn output_entry(&self, frame: &Frame, action: &Action, channel: Channel) -> Option<Entry> {
        let (Channel::Location(location), Launch::Fragments { outputs, .. }) = (channel, &self.launch.dispatch.launch)
        else {
            return None;
        };
        let mut variables = frame.program.signature.variables.iter();
        let variable = variables.find(|it| it.class == StorageClass::Output && it.location == Some(location))?;
        let shape = Shapes::new(&self.launch.prepared.job.shaders[frame.shader].module).of(variable.ty, Packing::Words);
        let (index, size) = (self.launch.grid.index(self.invocations.id(self.recorded_lane())), 4 * action.args.len());
        let output = outputs.iter().find(|output| output.location == location);
        Some(Entry::Write {
            at: self.place_of(frame, action),
            target: variable.name.clone(),
            shape: shape.ok(),
            words: self.recorded_words(frame, &action.args, &[]),
            stored: output.map(|output| self.stored(Resource::Buffer(output.buffer), [(index as usize * size, size)])),
        })
    }
}

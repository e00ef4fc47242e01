//! Records what is written to memory, by reading it back, and what was there before.

use spirv::StorageClass;
use spvray_job::{Descriptor, Launch, Resource};
use spvray_module::{ImageType, Packing, Sequence, Shape, Shapes};

use crate::bind::cells::{Cells, Owner};
use crate::bind::texture::View;
use crate::code::ir::{Access, Atomic, Channel, Effect, Space};
use crate::code::lanes::Mask;
use crate::code::program::Action;
use crate::exec::frame::Frame;
use crate::exec::{Call, Wave};
use crate::tape::entry::{Entry, Stored};
use crate::tape::past::{Span, Word, span_at, word_at};

impl<'a> Wave<'a> {
    /// The bytes from a lane's pointer to the end of what it may reach.
    pub(super) fn span(&self, space: Space, [base, offset]: [u32; 2], lane: usize, call: &Call) -> Option<Span> {
        let launch = self.launch;
        let (owner, range) = match space {
            Space::Address => return span_at(launch.memory, u64::from(offset) << 32 | u64::from(base)),
            Space::Descriptor => self.window(self.bound(base)?).map(|it| (it.owner, it.start..it.start + it.size))?,
            Space::PushConstants => (Owner::PushConstants, 0..launch.push_constants.len()),
            Space::Workgroup => (Owner::Workgroup, 0..call.workgroup.memory.len()),
            Space::Record => {
                launch.records(call.region).map(|it| (it.window.owner, it.data(call.records[lane] as usize)))?
            }
        };
        let start = range.start + offset as usize;
        (start <= range.end).then_some(Span { owner, start, end: range.end })
    }

    /// Where a lane's access goes, if it is in range.
    fn reached(&self, frame: &Frame, action: &Action, access: &Access, lane: usize, call: &Call) -> Option<Span> {
        let span = self.span(access.space, frame.words(&action.args, lane), lane, call);
        span.filter(|span| span.start + access.size as usize <= span.end)
    }

    /// Saves the words that a store is about to change, in all its lanes, so that a debugger can go back.
    pub(super) fn remember_overwritten(
        &self,
        frame: &Frame,
        action: &Action,
        access: &Access,
        mask: Mask,
        call: &Call,
    ) {
        let mut tape = self.tape();
        let time = tape.clerk.time();
        for Span { owner, start, .. } in mask.filter_map(|lane| self.reached(frame, action, access, lane, call)) {
            let cells: &Cells = match owner {
                Owner::Resource(resource) => self.launch.memory.window(resource).cells,
                _ => &call.workgroup.memory,
            };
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

    pub(super) fn store_entry(&self, frame: &Frame, action: &Action, access: &Access, call: &Call) -> Option<Entry> {
        if access.space == Space::Workgroup || matches!(action.effect, Effect::Atomic(_, Atomic::Load)) {
            return None;
        }
        let (lane, job) = (self.recorded_lane(), &self.launch.prepared.job);
        let place = self.reached(frame, action, access, lane, call).and_then(|span| match span.owner {
            Owner::Resource(resource) => Some((resource, span.start)),
            _ => None,
        });
        let fields = |start| access.fields.iter().map(move |it| (start + it.offset as usize, it.size as usize));
        let words = match (&action.effect, place) {
            // An atomic's operand is not what it leaves.
            (Effect::Atomic(..), Some((resource, start))) => {
                let cells = self.launch.memory.window(resource).cells;
                fields(start).map(|(at, size)| Word { bits: cells.read(at, size), defined: true }).collect()
            }
            _ => self.recorded_words(frame, &action.args[2..2 + access.fields.len()], &[]),
        };
        let named = access.variable.as_ref().filter(|_| access.space != Space::Address).and_then(|variable| {
            let path = variable.1.part_at(frame[action.args[1]][lane], access.size)?;
            Some(format!("{}{path}", variable.0))
        });
        let target = named.unwrap_or_else(|| match (place, &access.variable) {
            (Some((resource, start)), _) => format!("byte {start} of `{}`", job.name_of(resource)),
            (None, Some(variable)) => variable.0.clone(),
            (None, None) => format!("address {:#x}", frame.bits(&action.args[..2], lane)),
        });
        let stored = place.map(|(resource, start)| self.stored(resource, fields(start)));
        Some(Entry::Write { at: self.place_of(frame, action), target, shape: None, words, stored })
    }

    pub(super) fn texel_entry(&self, frame: &Frame, action: &Action, ty: &ImageType) -> Entry {
        let (job, [image, coordinate @ .., level]) =
            (&self.launch.prepared.job, frame.words::<6>(&action.args, self.recorded_lane()));
        let bound = self.bound(image).and_then(|descriptor| {
            let (view, start) = match *descriptor {
                Descriptor::Image { image, base_level, .. } => {
                    (View::new(&job.images[image], base_level, ty.dim, ty.arrayed), 0)
                }
                Descriptor::TexelBuffer(range, format) => {
                    (View::of_buffer(format, range.size / format.texel_size()), range.offset)
                }
                _ => return None,
            };
            Some((descriptor.resource()?, view, start))
        });
        let coordinate = coordinate.map(u32::cast_signed);
        let target = bound.as_ref().map_or("an unbound image".into(), |(resource, view, _)| {
            let axes = view.size(0).iter().take_while(|&&side| side > 0).count()
                + usize::from(ty.dim == spirv::Dim::DimCube && !ty.arrayed);
            format!("{}{:?}", job.name_of(*resource), &coordinate[..axes])
        });
        let stored = bound.and_then(|(resource, view, start)| {
            let size = view.format().texel_size();
            Some(self.stored(resource, [(start + size * view.index(coordinate, level as i32)?, size)]))
        });
        let words = self.recorded_words(frame, &action.args[6..], &[]);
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

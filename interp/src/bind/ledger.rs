//! Which invocation last wrote each element of a resource, and as what type. Buffers have no type but that.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use spvray_job::{Descriptor, Format, Resource, Span};
use spvray_module::Scalar::{self, Float, Int, Uint};

use super::cells::Owner;
use super::prepared::Prepared;
use crate::code::ir::Effect;

/// A texel of an image or a texel buffer, or a scalar in a buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    pub offset: usize,
    pub ty: ElementType,
    /// `None` if no invocation has written it since the host did.
    pub writer: Option<Writer>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ElementType {
    Scalar(Scalar),
    Texel(Format),
    /// A `uint` into which the shader packed floats, as this format does.
    Packed(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Writer {
    /// Counts the job's dispatches from 0.
    pub dispatch: u32,
    /// The launch ID's place in the order of x, then y, then z.
    pub invocation: u32,
    /// Whether it wrote by an atomic operation, so that others may have had a part in the value.
    pub atomic: bool,
}

const SCALARS: [Scalar; 11] =
    [Float(32), Uint(32), Int(32), Float(16), Float(64), Uint(8), Uint(16), Uint(64), Int(8), Int(16), Int(64)];

impl ElementType {
    pub fn size(self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Texel(format) | Self::Packed(format) => format.texel_size(),
        }
    }

    /// Scalars come first, then every format as a texel, and then every format as a packing.
    pub(crate) fn tag(self) -> u8 {
        const { assert!(SCALARS.len() + 2 * Format::ALL.len() <= 256) };
        let of_format = |format| Format::ALL.iter().position(|&known| known == format).map(|at| at + SCALARS.len());
        let position = match self {
            Self::Scalar(scalar) => SCALARS.iter().position(|&known| known == scalar),
            Self::Texel(format) => of_format(format),
            Self::Packed(format) => of_format(format).map(|at| at + Format::ALL.len()),
        };
        position.expect("buffers hold only numbers") as u8
    }

    #[inline]
    fn of_tag(tag: u8) -> Self {
        match usize::from(tag).checked_sub(SCALARS.len()) {
            Some(format) if format < Format::ALL.len() => Self::Texel(Format::ALL[format]),
            Some(format) => Self::Packed(Format::ALL[format - Format::ALL.len()]),
            None => Self::Scalar(SCALARS[usize::from(tag)]),
        }
    }
}

#[derive(Default)]
pub struct Ledger(BTreeMap<Resource, Account>);

/// An entry for each `unit` bytes of one resource: 0, or a type's tag in the low byte, then 24 bits of the dispatch's
/// number plus one, then 31 of the invocation, then whether the write was atomic.
pub struct Account {
    unit: usize,
    entries: Box<[AtomicU64]>,
    /// The type of what nobody wrote. In an image, the type of everything.
    plain: ElementType,
}

impl Ledger {
    /// Opens an account for each of `resources`.
    pub fn new(prepared: &Prepared, resources: impl Iterator<Item = Resource>) -> Self {
        let (job, least) = (&prepared.job, least_write(prepared));
        let account = |resource| {
            let size = job.initial_bytes(resource).len();
            let (unit, plain) = match resource {
                Resource::Image(image) if !job.images[image].format.is_compressed() => {
                    (job.images[image].format.texel_size(), ElementType::Texel(job.images[image].format))
                }
                _ => {
                    let unit = 1 << (least | size).trailing_zeros();
                    (unit, ElementType::Scalar(Uint(8 * unit as u8)))
                }
            };
            (resource, Account { unit, entries: (0..size / unit).map(|_| AtomicU64::new(0)).collect(), plain })
        };
        Self(resources.map(account).collect())
    }

    #[inline]
    pub fn account(&self, owner: Owner) -> Option<&Account> {
        if let Owner::Resource(resource) = owner { self.0.get(&resource) } else { None }
    }

    pub fn resources(&self) -> impl Iterator<Item = Resource> {
        self.0.keys().copied()
    }

    /// Notes that the host wrote some bytes.
    pub fn erase(&self, span: Span) {
        if let Some(Account { unit, entries, .. }) = self.0.get(&span.resource) {
            let touched = &entries[span.offset / unit..span.bytes().end.div_ceil(*unit)];
            touched.iter().for_each(|entry| entry.store(0, Relaxed));
        }
    }

    /// The elements that lie wholly in `from` take their writers with them.
    pub fn copy(&self, from: Span, to: Span) {
        let Some(target) = self.0.get(&to.resource) else { return };
        let source = self.0.get(&from.resource).into_iter().flat_map(|account| account.elements_from(from.offset));
        let inside = source.take_while(|element| element.offset + element.ty.size() <= from.bytes().end);
        let written: Vec<_> = inside.filter_map(|it| Some((it.offset - from.offset, it.ty, it.writer?))).collect();
        self.erase(to);
        written.into_iter().for_each(|(offset, ty, writer)| target.enter(to.offset + offset, ty.tag(), writer));
    }
}

impl Account {
    #[inline]
    pub fn enter(&self, offset: usize, tag: u8, Writer { dispatch, invocation, atomic }: Writer) {
        let entry =
            u64::from(invocation | u32::from(atomic) << 31) << 32 | u64::from((dispatch + 1) << 8 | u32::from(tag));
        self.entries[offset / self.unit].store(entry, Relaxed);
    }

    /// The element that starts at `offset`, which must be in range.
    #[inline]
    pub fn element(&self, offset: usize) -> Element {
        let entry = self.entries[offset / self.unit].load(Relaxed);
        let (invocation, atomic) = ((entry << 1 >> 33) as u32, entry >> 63 != 0);
        let writer = (entry as u32 >> 8).checked_sub(1).map(|dispatch| Writer { dispatch, invocation, atomic });
        let typed = writer.is_some() && matches!(self.plain, ElementType::Scalar(_));
        let ty = Some(ElementType::of_tag(entry as u8)).filter(|ty| typed && offset + ty.size() <= self.size());
        Element { offset, ty: ty.unwrap_or(self.plain), writer }
    }

    /// Elements that cover the resource from an offset on, in order.
    pub fn elements_from(&self, start: usize) -> impl Iterator<Item = Element> {
        let at = |offset: usize| (offset < self.size()).then(|| self.element(offset));
        std::iter::successors(at(start.next_multiple_of(self.unit)), move |last| at(last.offset + last.ty.size()))
    }

    fn size(&self) -> usize {
        self.unit * self.entries.len()
    }
}

/// A number whose lowest set bit divides the size of all that the job's shaders write to buffers, and is at most 4.
fn least_write(prepared: &Prepared) -> usize {
    let mut least = 4;
    for dispatch in prepared.job.dispatches() {
        for descriptor in dispatch.bindings.iter().flat_map(|binding| &binding.descriptors) {
            if let Descriptor::TexelBuffer(range, format) = descriptor {
                least |= format.texel_size() | range.offset;
            }
        }
    }
    for action in prepared.actions() {
        if let Effect::Store(access) = &action.effect {
            least = access.fields.iter().fold(least, |least, field| least | field.size as usize);
        }
    }
    least
}

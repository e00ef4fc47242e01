//! Gives each element of a device's results a [`Verdict`].
//!
//! The reference runs the job once. Whenever the device's memory is seen, the elements that differ become suspects, and
//! `inquiry` replays the invocations that wrote them: first exactly, on the device's own inputs, and then under more
//! and more variations. `lens` says what is within rounding, and `fit` whether variations account for a value.
//!
//! `dependence` needs no device: it runs the whole job under each freedom in turn.

mod comparison;
mod dependence;
mod fit;
mod inquiry;
mod lens;

use std::collections::BTreeMap;

use spvray_interp::vary::{Element, ElementType, Reference, Writer};
use spvray_interp::{Options, Progress, Result};
use spvray_job::{Format, Job, Resource, Step};

pub use self::comparison::{Comparison, Note, Sheet, Tally, Verdict};
pub use self::dependence::dependence;
use self::inquiry::{Inquiry, Suspect};
use self::lens::{Lens, padded};
pub use self::lens::numbers;

/// A resource as a device left it.
pub struct Seen {
    /// All its bytes, or those of an image's first layer.
    pub bytes: Vec<u8>,
    /// The format of the picture file that they came through, if that may have rounded them.
    pub via: Option<Format>,
    /// Whether alpha was left out of that file.
    pub lacks_alpha: bool,
}

impl From<Vec<u8>> for Seen {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, via: None, lacks_alpha: false }
    }
}

pub struct Judge<'j> {
    comparison: Comparison<'j>,
    inquiry: Inquiry,
    steps: std::slice::Iter<'j, Step>,
}

impl<'j> Judge<'j> {
    /// `max_unstable` is the share of the elements that may be unstable in a comparison that passes.
    pub fn new(job: &'j Job, options: &Options, seed: u64, max_unstable: f64) -> Result<Self> {
        let comparison = Comparison { reference: Reference::new(job, options)?, sheets: BTreeMap::new(), max_unstable };
        Ok(Self { comparison, inquiry: Inquiry::new(seed), steps: job.steps.iter() })
    }

    pub fn reference(&self) -> &Reference<'j> {
        &self.comparison.reference
    }

    /// Runs the reference up to the end of its next dispatch, and tells whether there was one.
    pub fn advance(&mut self, progress: Progress) -> Result<bool> {
        for step in &mut self.steps {
            self.comparison.reference.step(step, progress)?;
            if matches!(step, Step::Dispatch(_)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Judges what the device held at the point that the reference has reached. An element that is seen several times
    /// keeps its worst verdict. `progress` is told of each invocation that is replayed.
    pub fn observe(&mut self, seen: BTreeMap<Resource, Seen>, progress: Progress) -> Result<()> {
        let mut suspects: BTreeMap<u32, Vec<Suspect>> = BTreeMap::new();
        let mut resources = Vec::new();
        for (resource, seen) in seen {
            resources.push(resource);
            self.examine(resource, seen, &mut suspects);
        }
        let Comparison { reference, sheets, .. } = &mut self.comparison;
        let exact = |resource: &&Resource| sheets[resource].lens.is_exact();
        let exact: Vec<_> = resources.iter().filter(exact).copied().collect();
        if suspects.keys().any(|&dispatch| dispatch > reference.first_unsettled()) {
            exact.iter().for_each(|resource| reference.adopt(*resource, &sheets[resource].device));
        }
        for (dispatch, suspects) in suspects {
            self.inquiry.hold(&mut self.comparison, dispatch, suspects, progress)?;
        }
        let Comparison { reference, sheets, .. } = &mut self.comparison;
        let whole = exact.into_iter().filter(|resource| sheets[resource].device.len() == sheets[resource].reference.len());
        reference.settle(whole.map(|resource| (resource, sheets[&resource].device.clone())));
        Ok(())
    }

    /// Files the elements of a resource that are not within rounding of the reference, by the dispatch to replay.
    fn examine(&mut self, resource: Resource, seen: Seen, suspects: &mut BTreeMap<u32, Vec<Suspect>>) {
        let Comparison { reference, sheets, .. } = &mut self.comparison;
        let (own, earlier) = (reference.read(resource), sheets.remove(&resource));
        let before = earlier.as_ref().and_then(|_| reference.before(resource));
        let lens = Lens::new(reference, resource, &own, &seen);
        let (first, mut notes) = (reference.first_unsettled(), earlier.map(|sheet| sheet.notes).unwrap_or_default());
        let (mut count, mut last_type) = (0, None);
        for mut element in reference.elements(resource).take_while(|it| it.offset + it.ty.size() <= seen.bytes.len()) {
            let range = element.offset..element.offset + element.ty.size();
            let (ours, theirs) = (&own[range.clone()], &seen.bytes[range.clone()]);
            if element.writer.is_some() {
                (count, last_type) = (count + 1, Some(element.ty));
            }
            if ours == theirs || element.writer.is_none() && reference.is_cropped() {
                continue;
            }
            if element.writer.is_none_or(|writer| writer.dispatch < first) {
                if before.as_ref().is_some_and(|before| before[range] == *theirs) {
                    continue;
                }
                element = as_stray_write(reference, resource, element, own.len(), last_type);
            }
            element.writer.inspect(|writer| self.inquiry.note_difference(writer.dispatch));
            let (ours, theirs) = (padded(ours), padded(theirs));
            if lens.agrees(element.ty, &ours, &theirs) {
                continue;
            }
            let note = Note { verdict: Verdict::Mismatch, element, reference: ours, device: theirs };
            match element.writer {
                Some(writer) => suspects.entry(writer.dispatch).or_default().push(Suspect { resource, note }),
                None => _ = notes.insert(element.offset, note),
            }
        }
        sheets.insert(resource, Sheet { reference: own, device: seen.bytes, notes, written: count, lens });
    }

    pub fn finish(self) -> Comparison<'j> {
        self.comparison
    }
}

/// An element that the device wrote and the reference did not. We guess that invocations write in order, as they do
/// where each has a pixel, and that the element is of the same type as the last that was written.
fn as_stray_write(
    reference: &Reference,
    resource: Resource,
    element: Element,
    size: usize,
    last_type: Option<ElementType>,
) -> Element {
    let writer = reference.last_to_write(resource).and_then(|dispatch| {
        let count = reference.launch_size(dispatch).into_iter().map(u64::from).product::<u64>();
        let invocation = (element.offset as u64 * count / size as u64) as u32;
        (count > 0).then_some(Writer { dispatch, invocation, atomic: false })
    });
    let ty = last_type.filter(|ty| element.writer.is_none() && ty.size() == element.ty.size());
    Element { writer, ty: ty.unwrap_or(element.ty), ..element }
}

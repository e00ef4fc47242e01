//! Gives each element of a device's results a [`Verdict`].
//!
//! The reference runs the job once. Whenever the device's memory is seen, the elements that differ become suspects, and
//! `inquiry` replays the invocations that wrote them: first exactly, on the device's own inputs, and then under more
//! and more variations. `lens` says what is within rounding, and `fit` whether variations account for a value.
//! What is chaotic, or too much to replay, is left to `statistics`.
//!
//! `dependence` needs no device: it runs the whole job under each freedom in turn.

mod comparison;
mod dependence;
mod fit;
mod inquiry;
mod lens;
mod part;
mod seen;
mod statistics;

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use spvray_interp::vary::{Element, ElementType, Reference, Writer};
use spvray_interp::{Options, Progress, Result};
use spvray_job::{Job, Resource, Step};

pub use self::comparison::{Comparison, Note, Sheet, Statistic, Tally, Verdict};
pub use self::dependence::dependence;
use self::inquiry::{Inquiry, Suspect};
pub(crate) use self::lens::numbers;
use self::lens::{Lens, padded};
pub use self::part::Part;
pub use self::seen::Seen;
use crate::vulkan::{self, Addresses, Device, RunOptions, Snapshot};

pub struct Judge {
    comparison: Comparison,
    inquiry: Inquiry,
    /// The index of the job's step that the reference takes next.
    next_step: usize,
}

impl Judge {
    /// `max_unstable` is the share of each part's elements that may be unstable in a comparison that passes.
    pub fn new(job: Arc<Job>, options: &Options, seed: u64, max_unstable: f64) -> Result<Self> {
        let (reference, (sheets, leads)) = (Reference::new(job, options)?, Default::default());
        let comparison = Comparison { reference, sheets, max_unstable, leads };
        Ok(Self { comparison, inquiry: Inquiry::new(seed), next_step: 0 })
    }

    /// The same, for the job with subgroups of another size.
    pub fn with_subgroup_size(mut self, subgroup_size: u32) -> Result<Self> {
        let job = Job { subgroup_size, ..Job::clone(self.reference().job()) };
        self.comparison.reference = Reference::new(job.into(), self.reference().options())?;
        Ok(self)
    }

    pub fn reference(&self) -> &Reference {
        &self.comparison.reference
    }

    /// Runs the reference to its end, and judges what a device held there.
    pub fn results(mut self, seen: BTreeMap<Resource, Seen>, progress: Progress) -> Result<Comparison> {
        while self.advance(progress)? {}
        if !self.reference().halted() {
            self.observe(seen)?;
        }
        Ok(self.comparison)
    }

    /// Runs the job on a device, and judges each dispatch by itself. The reference goes first, and the device is not
    /// given a dispatch in which that has a finding: undefined behaviour can crash a driver.
    pub fn device(mut self, device: &Device, options: &RunOptions, progress: Progress) -> vulkan::Result<Comparison> {
        let job = self.reference().job().clone();
        let lead = |judge: &mut Self| {
            judge.advance(progress)?;
            if judge.reference().outcome().findings.is_empty() { Ok(()) } else { Err(vulkan::Error::Stopped) }
        };
        let mut addresses = Addresses::default();
        let ran = lead(&mut self).and_then(|()| {
            device.run(&job, options, |snapshot: &Snapshot| {
                let writable = self.reference().writable(snapshot.index as u32);
                addresses = snapshot.addresses().clone();
                let seen = writable.map(|it| Ok((it, self.at_home(&addresses, it, snapshot.read(it)?).into())));
                self.observe(seen.collect::<vulkan::Result<_>>()?)?;
                lead(&mut self)
            })
        });
        match ran {
            Ok(vulkan::Outcome { bytes, .. }) => {
                // What remains is the work of the host's last steps.
                let (outputs, sheets) = (self.reference().outputs(), &self.comparison.sheets);
                let last = bytes.into_iter().filter(|(resource, _)| outputs.contains(resource));
                let last = last.map(|(resource, bytes)| (resource, self.at_home(&addresses, resource, bytes)));
                let new = last.filter(|(resource, bytes)| sheets.get(resource).is_none_or(|it| it.device != *bytes));
                let seen = new.map(|(resource, bytes)| (resource, bytes.into())).collect();
                self.observe(seen)?;
            }
            Err(vulkan::Error::Stopped) => {}
            Err(error) => return Err(error),
        }
        Ok(self.comparison)
    }

    /// A device's bytes, with the reference's address wherever both have stored one of the same place.
    fn at_home(&self, addresses: &Addresses, resource: Resource, mut bytes: Vec<u8>) -> Vec<u8> {
        if let Resource::Buffer(_) = resource {
            addresses.translate_to_match(&mut bytes, &self.reference().read(resource));
        }
        bytes
    }

    /// Runs the reference up to the end of its next dispatch, and tells whether there was one.
    fn advance(&mut self, progress: Progress) -> Result<bool> {
        let job = self.reference().job().clone();
        for step in &job.steps[self.next_step..] {
            self.next_step += 1;
            if !matches!(step, Step::Expect(_)) {
                self.comparison.reference.step(step, progress)?;
            }
            if matches!(step, Step::Dispatch(_)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Judges what the device held at the point that the reference has reached. An element that is seen several times
    /// keeps its worst verdict.
    fn observe(&mut self, seen: BTreeMap<Resource, Seen>) -> Result<()> {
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
            self.inquiry.decide(&mut self.comparison, dispatch, suspects)?;
        }
        let Comparison { reference, sheets, .. } = &mut self.comparison;
        let whole =
            exact.into_iter().filter(|resource| sheets[resource].device.len() == sheets[resource].reference.len());
        reference.settle(whole.map(|resource| (resource, sheets[&resource].device.clone())));
        Ok(())
    }

    /// Files the elements of a resource that are not within rounding of the reference, by the dispatch to replay.
    fn examine(&mut self, resource: Resource, seen: Seen, suspects: &mut BTreeMap<u32, Vec<Suspect>>) {
        let Comparison { reference, sheets, .. } = &mut self.comparison;
        let (own, earlier) = (reference.read(resource), sheets.remove(&resource));
        let before = LazyCell::new(|| reference.before(resource).filter(|_| reference.first_unsettled() > 0));
        let lens = Lens::new(reference, resource, &own, &seen);
        let first = reference.first_unsettled();
        let (mut notes, slips, statistics) = earlier.map(|it| (it.notes, it.slips, it.statistics)).unwrap_or_default();
        let is_copy =
            reference.job().steps.iter().any(|step| matches!(*step, Step::Copy { to, .. } if to.resource == resource));
        let mut last_type = None;
        for mut element in reference.elements(resource).take_while(|it| it.offset + it.ty.size() <= seen.bytes.len()) {
            let range = element.offset..element.offset + element.ty.size();
            let (ours, theirs) = (&own[range.clone()], &seen.bytes[range.clone()]);
            if element.writer.is_some() {
                last_type = Some(element.ty);
            }
            if ours == theirs || element.writer.is_none() && reference.is_cropped() {
                continue;
            }
            if element.writer.is_none_or(|writer| writer.dispatch < first) {
                // It was judged before, here or in the resource that it is a copy of.
                if before.as_ref().is_some_and(|before| before[range] == *theirs) {
                    let (reference, device) = (padded(ours), padded(theirs));
                    if is_copy && !lens.agrees(element.ty, &reference, &device) {
                        notes.entry(element.offset).or_insert(Note {
                            verdict: Verdict::Downstream,
                            element,
                            reference,
                            device,
                        });
                    }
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
                Some(writer) => suspects.entry(writer.dispatch).or_default().push(Suspect::new(resource, note)),
                None => _ = notes.insert(element.offset, note),
            }
        }
        sheets.insert(
            resource,
            Sheet { notes, slips, statistics, ..Sheet::new(reference, resource, own, seen.bytes, lens) },
        );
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

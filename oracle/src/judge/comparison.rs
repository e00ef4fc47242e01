//! The verdicts on a job's results.

use std::collections::BTreeMap;

use spvray_interp::Finding;
use spvray_interp::vary::{Element, Freedom, Freedoms, Reference, Slip, Writer};
use spvray_job::Resource;

use super::fit::gap;
use super::lens::{Lens, numbers};
use super::part::Part;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// Within rounding of the reference.
    Match,
    /// Right, given the device's own results of earlier dispatches.
    Downstream,
    /// Legal variations of the invocation that wrote it account for it.
    Explained(Freedoms),
    /// It was judged together with others, and they are distributed as legal variations are.
    Statistical,
    /// Legal variations scatter too widely to judge.
    Unstable,
    /// It differs, and was not replayed: the comparison had failed already, or its inputs were no longer kept.
    Skipped,
    /// Nothing legal that was tried accounts for it.
    Mismatch,
}

impl Verdict {
    /// From the best to the worst.
    pub const NAMES: [&str; 7] = ["match", "downstream", "explained", "statistical", "unstable", "skipped", "mismatch"];

    /// Its place among the [`Self::NAMES`].
    pub fn rank(self) -> usize {
        match self {
            Self::Match => 0,
            Self::Downstream => 1,
            Self::Explained(_) => 2,
            Self::Statistical => 3,
            Self::Unstable => 4,
            Self::Skipped => 5,
            Self::Mismatch => 6,
        }
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self.rank()]
    }

    pub fn freedoms(self) -> Freedoms {
        if let Self::Explained(freedoms) = self { freedoms } else { Freedoms::NONE }
    }
}

/// An element that is no match, with its bytes at the time of the verdict.
#[derive(Clone, Copy, Debug)]
pub struct Note {
    pub verdict: Verdict,
    pub element: Element,
    pub reference: [u8; 16],
    pub device: [u8; 16],
}

/// One resource.
pub struct Sheet {
    /// The bytes when it was last seen. The device's may be only the first of them.
    pub reference: Vec<u8>,
    pub device: Vec<u8>,
    /// By offset.
    pub notes: BTreeMap<usize, Note>,
    /// By the offsets of some mismatches, a mistake that would give the device's value.
    pub slips: BTreeMap<usize, Slip>,
    pub parts: Vec<Part>,
    pub statistics: Vec<Statistic>,
    pub(super) lens: Lens,
}

/// The tests of what one dispatch wrote in one part.
pub struct Statistic {
    pub dispatch: u32,
    /// Its index in the sheet.
    pub part: usize,
    /// How many were judged by these tests alone.
    pub elements: usize,
    /// The least share by which all differing values could have been off in one direction, and been found so.
    pub least_bias: Option<f64>,
    pub failure: Option<String>,
}

/// How many elements got each verdict.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// In the order of [`Verdict::NAMES`].
    pub verdicts: [usize; Verdict::NAMES.len()],
    pub freedoms: BTreeMap<Freedom, usize>,
}

pub struct Comparison {
    pub reference: Reference,
    pub sheets: BTreeMap<Resource, Sheet>,
    /// The share of each part that may be unstable.
    pub max_unstable: f64,
    /// What the reference run did not find, but variations or stricter checks did.
    pub leads: Vec<Finding>,
}

impl Note {
    /// The greatest difference in a channel. A NaN is infinitely far from a number.
    pub fn difference(&self) -> f64 {
        let [ours, theirs] = [&self.reference, &self.device].map(|bytes| numbers(self.element.ty, bytes));
        ours.zip(theirs).map(|(a, b)| gap(a.to_f64(), b.to_f64())).fold(0.0, f64::max)
    }
}

impl Sheet {
    /// With no notes. Only what lies within `device` counts as written.
    pub(super) fn new(reference: &Reference, resource: Resource, own: Vec<u8>, device: Vec<u8>, lens: Lens) -> Self {
        let (mut parts, (notes, slips, statistics)) = (Part::all_of(reference.job(), resource), Default::default());
        for element in reference.elements(resource).take_while(|it| it.offset + it.ty.size() <= device.len()) {
            let index = Part::index(&parts, element.offset);
            parts[index].written += usize::from(element.writer.is_some());
        }
        Self { reference: own, device, notes, slips, parts, statistics, lens }
    }

    /// How many elements the reference's shaders wrote.
    pub fn written(&self) -> usize {
        self.parts.iter().map(|part| part.written).sum()
    }

    /// The least bias that all its statistics would have shown, of those that passed some elements. It is infinite if one
    /// could show none.
    pub fn least_bias(&self) -> Option<f64> {
        let passed = self.statistics.iter().filter(|it| it.elements > 0 && it.failure.is_none());
        passed.map(|it| it.least_bias.unwrap_or(f64::INFINITY)).reduce(f64::max)
    }

    /// Up to `most` notes with each verdict: the worst verdict first, and within that the greatest difference.
    pub fn worst(&self, most: usize) -> Vec<&Note> {
        let mut ranks: [Vec<(f64, &Note)>; Verdict::NAMES.len()] = Default::default();
        self.notes.values().for_each(|note| ranks[note.verdict.rank()].push((note.difference(), note)));
        ranks.iter_mut().for_each(|notes| notes.sort_by(|(a, _), (b, _)| b.total_cmp(a)));
        ranks.into_iter().rev().flat_map(|notes| notes.into_iter().take(most)).map(|(_, note)| note).collect()
    }

    pub(super) fn enter(&mut self, note: Note) {
        let known = self.notes.get(&note.element.offset).map_or(Verdict::Match, |known| known.verdict);
        if note.verdict.rank() > known.rank() {
            self.notes.insert(note.element.offset, note);
        }
    }
}

impl Tally {
    pub fn of<'s>(sheets: impl IntoIterator<Item = &'s Sheet>) -> Self {
        let mut tally = Self::default();
        for sheet in sheets {
            tally.verdicts[Verdict::Match.rank()] += sheet.written().saturating_sub(sheet.notes.len());
            for Note { verdict, .. } in sheet.notes.values() {
                tally.verdicts[verdict.rank()] += 1;
                verdict.freedoms().iter().for_each(|freedom| *tally.freedoms.entry(freedom).or_default() += 1);
            }
        }
        tally
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.verdicts[verdict.rank()]
    }

    pub fn elements(&self) -> usize {
        self.verdicts.iter().sum()
    }
}

impl Comparison {
    pub fn tally(&self) -> Tally {
        Tally::of(self.sheets.values())
    }

    fn parts(&self) -> impl Iterator<Item = (Resource, &Sheet, &Part)> {
        self.sheets.iter().flat_map(|(&resource, sheet)| sheet.parts.iter().map(move |part| (resource, sheet, part)))
    }

    /// How many elements may be unstable, if each part has its share of them.
    pub fn unstable_allowed(&self) -> usize {
        self.parts().map(|(.., part)| part.unstable_allowed(self.max_unstable)).sum()
    }

    /// The first part that has too many unstable elements, and how many.
    pub fn too_unstable(&self) -> Option<(Resource, &Part, usize)> {
        self.parts().find_map(|(resource, sheet, part)| {
            let count = sheet.notes.range(part.bytes.clone()).filter(|(_, it)| it.verdict == Verdict::Unstable).count();
            (count > part.unstable_allowed(self.max_unstable)).then_some((resource, part, count))
        })
    }

    pub fn passes(&self) -> bool {
        let tally = self.tally();
        tally.count(Verdict::Mismatch) + tally.count(Verdict::Skipped) == 0 && self.too_unstable().is_none()
    }

    pub fn launch_id(&self, Writer { dispatch, invocation, .. }: Writer) -> [u32; 3] {
        let [width, height, _] = self.reference.launch_size(dispatch);
        [invocation % width, invocation / width % height, invocation / width / height]
    }
}

//! The verdicts on a job's results.

use std::collections::BTreeMap;

use spvray_interp::vary::{Element, Freedom, Freedoms, Reference, Writer};
use spvray_job::Resource;
use spvray_module::Number;

use super::lens::{Lens, numbers};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// Within rounding of the reference.
    Match,
    /// Right, given the device's own results of earlier dispatches.
    Downstream,
    /// Legal variations of the invocation that wrote it account for it.
    Explained(Freedoms),
    /// Legal variations scatter too widely to judge.
    Unstable,
    /// It differs, and was not replayed: the comparison had failed already, or its inputs were no longer kept.
    Skipped,
    /// Nothing legal that was tried accounts for it.
    Mismatch,
}

impl Verdict {
    /// From the best to the worst.
    pub const NAMES: [&str; 6] = ["match", "downstream", "explained", "unstable", "skipped", "mismatch"];

    /// Its place among the [`Self::NAMES`].
    pub fn rank(self) -> usize {
        match self {
            Self::Match => 0,
            Self::Downstream => 1,
            Self::Explained(_) => 2,
            Self::Unstable => 3,
            Self::Skipped => 4,
            Self::Mismatch => 5,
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
    /// How many elements the reference's shaders wrote.
    pub(super) written: usize,
    pub(super) lens: Lens,
}

/// How many elements got each verdict.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// In the order of [`Verdict::NAMES`].
    pub verdicts: [usize; 6],
    pub freedoms: BTreeMap<Freedom, usize>,
}

pub struct Comparison {
    pub reference: Reference,
    pub sheets: BTreeMap<Resource, Sheet>,
    pub max_unstable: f64,
}

impl Note {
    /// The greatest difference in a channel. A NaN is infinitely far from a number.
    pub fn difference(&self) -> f64 {
        let [ours, theirs] = [&self.reference, &self.device].map(|bytes| numbers(self.element.ty, bytes));
        let apart = |(a, b): (Number, Number)| match (a.to_f64(), b.to_f64()) {
            (a, b) if a == b || a.is_nan() && b.is_nan() => 0.0,
            (a, b) => (a - b).abs().min(f64::INFINITY),
        };
        ours.zip(theirs).map(apart).fold(0.0, f64::max)
    }
}

impl Sheet {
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
            tally.verdicts[Verdict::Match.rank()] += sheet.written.saturating_sub(sheet.notes.len());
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

    /// How many elements may be unstable.
    pub fn unstable_allowed(&self) -> usize {
        (self.max_unstable * self.sheets.values().map(|sheet| sheet.written).sum::<usize>() as f64) as usize
    }

    pub fn passes(&self) -> bool {
        let tally = self.tally();
        tally.count(Verdict::Mismatch) + tally.count(Verdict::Skipped) == 0
            && tally.count(Verdict::Unstable) <= self.unstable_allowed()
    }

    pub fn launch_id(&self, Writer { dispatch, invocation, .. }: Writer) -> [u32; 3] {
        let [width, height, _] = self.reference.launch_size(dispatch);
        [invocation % width, invocation / width % height, invocation / width / height]
    }
}

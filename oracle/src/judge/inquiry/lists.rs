//! Finds the elements that hang on the order of atomics, and judges a list that atomics append to as a set.
//!
//! Nothing says that a buffer is such a list. We run the launch in several orders, and see whether some of its records
//! change places while the set of them stays the same.

use std::collections::{BTreeMap, HashMap, HashSet};

use rand::RngExt;
use spvray_interp::Result;
use spvray_interp::vary::{Element, Freedom, Scope, Trial, Variation, Written};
use spvray_job::Resource;

use super::Replays;
use super::suspect::Suspect;
use crate::judge::comparison::{Note, Verdict};
use crate::judge::fit::gap;
use crate::judge::lens::{Lens, holds_floats, padded};

/// How many suspects are tried by themselves, to see whether order matters at all, and in how many orders the launch is.
const PROBES: usize = 256;
const ORDERS: usize = 5;
/// A record with no equal is paired with the nearest of so many.
const WINDOW: usize = 64;

#[derive(Default)]
pub struct Sorted {
    /// Those that their own invocations answer for.
    pub own: Vec<Suspect>,
    /// Those in a list, each matched with its place under the plain order.
    pub entries: Vec<Suspect>,
    /// Those that only whole launches answer for.
    pub shared: Vec<Suspect>,
}

/// Elements that one invocation appends together.
type Record<'e> = &'e [Element];

impl Replays<'_> {
    pub(super) fn sort_by_order(&mut self, suspects: Vec<Suspect>) -> Result<Sorted> {
        let (shared, own): (Vec<_>, Vec<_>) = suspects.into_iter().partition(Suspect::is_atomic);
        if !self.replayer.has_atomics() || !self.may_hang_on_order(&own)? {
            return Ok(Sorted { own, shared, entries: Vec::new() });
        }
        let (mut sorted, mut by_resource) = (Sorted { shared, ..Sorted::default() }, BTreeMap::<_, Vec<_>>::new());
        own.into_iter().for_each(|suspect| by_resource.entry(suspect.resource).or_default().push(suspect));
        let mut trials = vec![Trial { invocation: 0, variation: Variation::default() }];
        trials.extend((0..ORDERS).map(|_| self.reordered(0)));
        let read = |_, written: &Written| Vec::from_iter(by_resource.keys().map(|&it| written.resource(it)));
        let runs = self.replayer.replay(Scope::Launch, &trials, read)?.into_iter().collect::<Option<Vec<_>>>();
        for (index, (resource, suspects)) in by_resource.into_iter().enumerate() {
            match &runs {
                Some(runs) => self.sort_one(
                    resource,
                    suspects,
                    &Vec::from_iter(runs.iter().map(|it| &it[index][..])),
                    &mut sorted,
                ),
                None => sorted.own.extend(suspects),
            }
        }
        Ok(sorted)
    }

    fn reordered(&mut self, invocation: u32) -> Trial {
        let variation =
            Variation { seed: self.random.random(), freedoms: Freedom::InvocationOrder.into(), ..Variation::default() };
        Trial { invocation, variation }
    }

    /// Whether some suspect's invocation gives another value when it comes first, as it does in a replay of its own.
    fn may_hang_on_order(&mut self, suspects: &[Suspect]) -> Result<bool> {
        let probes = Vec::from_iter(suspects.iter().step_by(suspects.len().div_ceil(PROBES).max(1)));
        let trials = Vec::from_iter(probes.iter().map(|it| self.reordered(it.invocation())));
        let differs = |index: usize, written: &Written| probes[index].bytes(written) != probes[index].note.reference;
        Ok(self.replayer.replay(self.scope, &trials, differs)?.contains(&Some(true)))
    }

    /// `runs` are a resource's bytes in the plain order, and then in others.
    fn sort_one(&mut self, resource: Resource, suspects: Vec<Suspect>, runs: &[&[u8]], sorted: &mut Sorted) {
        let seen = self.verdicts.sheet(resource).device.len();
        let is_own = |it: &Element| self.has_written(it) && it.offset + it.ty.size() <= seen;
        let written = Vec::from_iter(self.replayer.reference().elements(resource).filter(is_own));
        let lengths = written.chunk_by(|a, b| a.writer == b.writer).map(<[Element]>::len);
        let length = lengths.reduce(greatest_common_divisor).unwrap_or(1);
        let list = [length, 1].into_iter().map(|length| moving(&written, length, runs)).find(|it| is_set(it, runs));
        let moved = list.clone().unwrap_or_else(|| moving(&written, 1, runs));
        let offsets: HashSet<_> = moved.iter().copied().flatten().map(|element| element.offset).collect();
        let (inside, outside): (Vec<_>, Vec<_>) =
            suspects.into_iter().partition(|it| offsets.contains(&it.note.element.offset));
        sorted.own.extend(outside);
        let Some(list) = list else { return sorted.shared.extend(inside) };

        let (sheet, first) = (self.verdicts.sheet(resource), sorted.entries.len());
        for (theirs, ours) in unequal_pairs(&list, &sheet.lens, &sheet.device, runs[0]) {
            for (&element, own) in theirs.iter().zip(ours) {
                let (reference, device) = (padded(bytes_of(own, runs[0])), padded(bytes_of(&element, &sheet.device)));
                if reference != device && !sheet.lens.agrees(element.ty, &reference, &device) {
                    let note = Note { verdict: Verdict::Mismatch, element, reference, device };
                    sorted.entries.push(Suspect { replayed_at: own.offset, ..Suspect::new(resource, note) });
                }
            }
        }
        let open: HashSet<_> = sorted.entries[first..].iter().map(|it| it.note.element.offset).collect();
        for suspect in inside.into_iter().filter(|it| !open.contains(&it.note.element.offset)) {
            self.verdicts.enter(suspect, Verdict::Explained(Freedom::InvocationOrder.into()));
        }
    }
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

fn bytes_of<'b>(element: &Element, resource: &'b [u8]) -> &'b [u8] {
    &resource[element.offset..][..element.ty.size()]
}

fn contents(record: Record, resource: &[u8]) -> Vec<u8> {
    record.iter().flat_map(|element| bytes_of(element, resource)).copied().collect()
}

/// The records of some length that differ between runs, and those that only happen not to: they equal one that does.
fn moving<'e>(elements: &'e [Element], length: usize, runs: &[&[u8]]) -> Vec<Record<'e>> {
    let moves =
        |record: &Record| runs.iter().any(|run| record.iter().any(|it| bytes_of(it, run) != bytes_of(it, runs[0])));
    let moved: HashSet<_> = elements.chunks(length).filter(moves).map(|record| contents(record, runs[0])).collect();
    elements.chunks(length).filter(|record| moved.contains(&contents(record, runs[0]))).collect()
}

/// Whether every run has the same records.
fn is_set(records: &[Record], runs: &[&[u8]]) -> bool {
    let sorted = |run: &[u8]| {
        let mut all = Vec::from_iter(records.iter().map(|record| contents(record, run)));
        all.sort_unstable();
        all
    };
    let plain = sorted(runs[0]);
    runs[1..].iter().all(|run| sorted(run) == plain)
}

/// Pairs each of the device's records that has no equal among ours with the nearest of ours that is left.
fn unequal_pairs<'e>(records: &[Record<'e>], lens: &Lens, device: &[u8], ours: &[u8]) -> Vec<(Record<'e>, Record<'e>)> {
    let mut spare = HashMap::<_, Vec<_>>::new();
    records.iter().for_each(|&record| spare.entry(contents(record, ours)).or_default().push(record));
    let lacks_equal = |record: &Record| spare.get_mut(&contents(record, device)).and_then(Vec::pop).is_none();
    let theirs = Vec::from_iter(records.iter().copied().filter(lacks_equal));
    // Integers name a record better than floats do, so they come first.
    let sorted = |records: Vec<Record<'e>>, resource: &[u8]| {
        let with_key = |record: Record<'e>| {
            let (floats, integers): (Vec<&Element>, Vec<_>) = record.iter().partition(|it| holds_floats(it.ty));
            let values =
                integers.into_iter().chain(floats).flat_map(|it| lens.value(it.ty, &padded(bytes_of(it, resource))));
            (Vec::from_iter(values), record)
        };
        let mut all = Vec::from_iter(records.into_iter().map(with_key));
        all.sort_by(|(a, first), (b, second)| {
            let by_value = a.iter().zip(b).map(|(a, b)| a.total_cmp(b)).find(|order| order.is_ne());
            by_value.unwrap_or(first[0].offset.cmp(&second[0].offset))
        });
        all
    };
    let (theirs, mut left) = (sorted(theirs, device), sorted(spare.into_values().flatten().collect(), ours));
    let pair = |(key, record): (Vec<f64>, Record<'e>)| {
        let distance = |index: usize| key.iter().zip(&left[index].0).map(|(&a, &b)| gap(a, b)).sum::<f64>();
        let nearest =
            (left.len().saturating_sub(WINDOW)..left.len()).min_by(|&a, &b| distance(a).total_cmp(&distance(b)))?;
        Some((record, left.remove(nearest).1))
    };
    theirs.into_iter().rev().filter_map(pair).collect()
}

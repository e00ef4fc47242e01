//! Gathers sightings into findings. They arrive in the order of the waves, so the thread count changes nothing.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Finding, Key, Remark, Sighting, wording};
use crate::bind::prepared::Prepared;
use crate::code::finding_kind::FindingKind;
use crate::code::site::{At, Spot};
use crate::lower::support::stage_name;

const MAX_LAUNCH_IDS: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    entries: Vec<Entry>,
    positions: HashMap<(FindingKind, Key), usize>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    sighting: Sighting,
    dispatch: Option<usize>,
    count: u64,
    launch_ids: Vec<[u32; 3]>,
}

impl Tally {
    /// Adds faults of the host, each with the number of items that have it. One that is known is not counted again.
    pub fn add_static(&mut self, prepared: &Prepared, faults: impl IntoIterator<Item = (Sighting, usize)>) {
        for (sighting, count) in faults {
            if prepared.reports(sighting.kind) && !self.positions.contains_key(&(sighting.kind, sighting.key)) {
                self.entry(&sighting, None).count = count as u64;
            }
        }
    }

    pub fn add_oddities(&mut self, prepared: &Prepared, oddities: impl IntoIterator<Item = Sighting>) {
        self.add_static(prepared, oddities.into_iter().map(|sighting| (sighting, 1)));
    }

    /// Adds the invocations that met a fault, in order. The sighting describes the first.
    pub fn add(&mut self, sighting: Sighting, dispatch: usize, launch_ids: &[[u32; 3]]) {
        self.add_counted(sighting, dispatch, launch_ids, launch_ids.len() as u64);
    }

    /// Adds what later waves of a dispatch met.
    pub fn append(&mut self, later: Self, dispatch: usize) {
        later.entries.into_iter().for_each(|it| self.add_counted(it.sighting, dispatch, &it.launch_ids, it.count));
    }

    pub fn has(&self, kind: FindingKind) -> bool {
        self.entries.iter().any(|entry| entry.sighting.kind == kind)
    }

    fn add_counted(&mut self, sighting: Sighting, dispatch: usize, launch_ids: &[[u32; 3]], count: u64) {
        let entry = self.entry(&sighting, Some(dispatch));
        if entry.dispatch.is_some() {
            entry.count += count;
        }
        if entry.dispatch == Some(dispatch) {
            entry.launch_ids.extend(launch_ids);
            entry.launch_ids.sort_by_key(|&[x, y, z]| [z, y, x]);
            entry.launch_ids.dedup();
            entry.launch_ids.truncate(MAX_LAUNCH_IDS);
            if entry.launch_ids.first() == launch_ids.first() {
                entry.sighting = sighting;
            }
        }
    }

    fn entry(&mut self, sighting: &Sighting, dispatch: Option<usize>) -> &mut Entry {
        let position = *self.positions.entry((sighting.kind, sighting.key)).or_insert_with(|| {
            self.entries.push(Entry { sighting: sighting.clone(), dispatch, count: 0, launch_ids: Vec::new() });
            self.entries.len() - 1
        });
        &mut self.entries[position]
    }

    pub fn findings(&self, prepared: &Prepared) -> Vec<Finding> {
        let makes_nans = || self.positions.keys().any(|&(kind, key)| kind == FindingKind::NanOutput && key != Key::Job);
        let covered = |sighting: &Sighting| match (sighting.kind, sighting.key) {
            // A loosely declared attribute whose missing part was used is one fault, and the graver finding tells it.
            (FindingKind::LooseAttribute, key) => self.positions.contains_key(&(FindingKind::UndefinedValue, key)),
            // The NaN that is read is likely the one that was stored.
            (FindingKind::NanOutput, Key::Job) => makes_nans(),
            (kind, _) => kind.is_warning(),
        };
        self.entries.iter().filter(|entry| !covered(&entry.sighting)).map(|entry| entry.finding(prepared)).collect()
    }

    /// Each starts with its line, if it has one, and ends with its kind.
    pub fn warnings(&self, prepared: &Prepared) -> Vec<String> {
        let all = self.entries.iter().filter(|entry| entry.sighting.kind.is_warning());
        let told = all.map(|entry| entry.finding(prepared)).map(|Finding { kind, message, at, .. }| {
            let line = at.and_then(|at| at.source).map(|line| format!("{}:{}: ", line.file, line.number));
            format!("{}{message} [{kind}]", line.unwrap_or_default())
        });
        told.collect()
    }
}

impl Entry {
    fn finding(&self, prepared: &Prepared) -> Finding {
        let (job, Sighting { kind, note, stack, .. }) = (&prepared.job, self.sighting.clone());
        let mut places = stack.iter().rev().flat_map(|&spot| inlined_places(prepared, spot));
        let at = places.next();
        let link = |at: At| Remark { label: wording::link(job, at), at: at.locate(job) };
        Finding {
            kind,
            message: note.message,
            rule: note.rule,
            at: at.map(|at| at.locate(job)),
            related: note.related.into_iter().map(|(label, at)| Remark { label, at: at.locate(job) }).collect(),
            shader: at
                .map(|at| &job.shaders[at.shader])
                .map(|shader| (stage_name(shader.entry.model), shader.name.clone())),
            chain: places.map(link).collect(),
            dispatch: self.dispatch,
            count: self.count,
            launch_ids: self.launch_ids.clone(),
        }
    }
}

/// A spot's instruction, and the calls through which it was inlined.
fn inlined_places<'a>(prepared: &'a Prepared, Spot { shader, site }: Spot) -> impl Iterator<Item = At> + 'a {
    let sites = &prepared.program(shader).sites;
    let chain =
        std::iter::successors(Some(sites[site.0 as usize]), |site| site.caller.map(|caller| sites[caller.0 as usize]));
    chain.map(move |site| At { shader, instruction: site.instruction })
}

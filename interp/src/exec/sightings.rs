//! Gathers the faults of a pool's invocations, in whatever order and company they are met.

use std::collections::BTreeSet;

use crate::bind::grid::{Grid, Invocations};
use crate::check::Sighting;
use crate::code::lanes::Mask;

#[derive(Default)]
pub struct Sightings(Vec<Seen>);

struct Seen {
    /// As the first of the invocations met it.
    sighting: Sighting,
    /// By their index in the grid.
    invocations: BTreeSet<u32>,
    /// The first task that has one of them.
    task: usize,
}

impl Sightings {
    /// `sighting` describes the earliest of `lanes`.
    pub fn add(&mut self, grid: &Grid, invocations: &Invocations, sighting: Sighting, lanes: Mask) {
        let ids = || lanes.map(|lane| invocations.id(lane));
        let met = BTreeSet::from_iter(ids().map(|id| grid.index(id)));
        let task = ids().map(|id| grid.task_of(id)).min().unwrap_or_default();
        match self.0.iter_mut().find(|seen| (seen.sighting.kind, seen.sighting.key) == (sighting.kind, sighting.key)) {
            Some(seen) => {
                if met.first() < seen.invocations.first() {
                    seen.sighting = sighting;
                }
                seen.invocations.extend(met);
                seen.task = seen.task.min(task);
            }
            None => self.0.push(Seen { sighting, invocations: met, task }),
        }
    }

    /// Each with the launch IDs that met it, in the order of the tasks.
    pub fn in_order(mut self, grid: &Grid) -> Vec<(Sighting, Vec<[u32; 3]>)> {
        self.0.sort_by_key(|seen| seen.task);
        let ids = |indices: BTreeSet<u32>| indices.into_iter().map(|index| grid.id(index)).collect();
        self.0.into_iter().map(|seen| (seen.sighting, ids(seen.invocations))).collect()
    }
}

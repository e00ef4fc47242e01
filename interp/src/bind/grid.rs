//! Cuts a launch into tasks, and tasks into waves. The cut depends on the launch alone, never on the thread count.

use super::options::Region;
use crate::code::lanes::{LANES, Mask, Register};

/// The launch IDs of a wave's lanes.
#[derive(Clone, Default)]
pub struct Invocations {
    pub ids: [Register; 3],
    pub live: Mask,
}

impl Invocations {
    pub fn id(&self, lane: usize) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.ids[axis][lane])
    }

    /// The lane whose launch ID comes first. After regrouping, that need not be the lowest.
    #[cold]
    pub fn earliest(&self, lanes: Mask) -> Option<usize> {
        lanes.min_by_key(|&lane| [2, 1, 0].map(|axis| self.ids[axis][lane]))
    }
}

/// A task is a box of launch IDs: a tile of 64, or a workgroup whose invocations cooperate.
pub struct Grid {
    pub size: [u32; 3],
    tile: [u32; 3],
    /// The launch IDs to run, from and up to.
    bounds: [[u32; 3]; 2],
    /// Each wave's launch IDs within a task.
    pattern: Vec<Invocations>,
}

impl Grid {
    /// With a `workgroup`, a crop grows to whole workgroups.
    pub fn new(size: [u32; 3], workgroup: Option<[u32; 3]>, region: Option<Region>) -> Self {
        let tile = workgroup.unwrap_or_else(|| tile_for(size));
        let mut bounds = [[0; 3], size];
        for (axis, Region { origin, size: extent }) in [0, 1].into_iter().zip(region.into_iter().cycle()) {
            let unit = workgroup.map_or(1, |workgroup| workgroup[axis]);
            let end = origin[axis].saturating_add(extent[axis]).min(size[axis]);
            (bounds[0][axis], bounds[1][axis]) = (origin[axis].min(end) / unit * unit, end.next_multiple_of(unit));
        }
        let count = tile.iter().product::<u32>() as usize;
        let wave = |first: usize| {
            let ids = [0, 1, 2].map(|axis| Register(std::array::from_fn(|lane| position(first + lane, tile)[axis])));
            Invocations { ids, live: Mask::run(0, (count - first).min(LANES)) }
        };
        Self { size, tile, bounds, pattern: (0..count).step_by(LANES).map(wave).collect() }
    }

    pub fn invocation_count(&self) -> u64 {
        (0..3).map(|axis| u64::from(self.bounds[1][axis] - self.bounds[0][axis])).product()
    }

    pub fn waves_per_task(&self) -> usize {
        self.pattern.len()
    }

    pub fn task_count(&self) -> usize {
        if self.invocation_count() == 0 { 0 } else { self.tasks_across().iter().map(|&count| count as usize).product() }
    }

    fn tasks_across(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.bounds[1][axis].div_ceil(self.tile[axis]) - self.bounds[0][axis] / self.tile[axis])
    }

    pub fn wave(&self, task: usize, wave: usize) -> Invocations {
        let (mut invocations, at) = (self.pattern[wave].clone(), position(task, self.tasks_across()));
        for (axis, at) in at.into_iter().enumerate() {
            let (side, wanted) = (self.tile[axis], self.bounds[0][axis]..self.bounds[1][axis]);
            let corner = (at + wanted.start / side) * side;
            let ids = &mut invocations.ids[axis];
            ids.0.iter_mut().for_each(|id| *id += corner);
            if corner < wanted.start || corner + side > wanted.end {
                invocations.live = invocations.live.such_that(|lane| wanted.contains(&ids[lane]));
            }
        }
        invocations
    }

    /// A wave of any invocations, by their indices.
    pub fn gather(&self, indices: impl ExactSizeIterator<Item = u32>) -> Invocations {
        let mut wave = Invocations { live: Mask::run(0, indices.len()), ..Invocations::default() };
        for (lane, index) in indices.enumerate() {
            wave.ids.iter_mut().zip(self.id(index)).for_each(|(ids, id)| ids[lane] = id);
        }
        wave
    }

    /// A launch ID's place in the order of x, then y, then z.
    pub fn index(&self, [x, y, z]: [u32; 3]) -> u32 {
        (z * self.size[1] + y) * self.size[0] + x
    }

    pub fn id(&self, index: u32) -> [u32; 3] {
        position(index as usize, self.size)
    }

    /// The task that runs a launch ID, which must be in the crop.
    pub fn task_of(&self, id: [u32; 3]) -> usize {
        let [x, y, z] = [0, 1, 2].map(|axis| id[axis] / self.tile[axis] - self.bounds[0][axis] / self.tile[axis]);
        let [width, height, _] = self.tasks_across();
        ((z * height + y) * width + x) as usize
    }

    pub fn same_task(&self, a: u32, b: u32) -> bool {
        let (a, b) = (self.id(a), self.id(b));
        (0..3).all(|axis| a[axis] / self.tile[axis] == b[axis] / self.tile[axis])
    }
}

fn position(index: usize, size: [u32; 3]) -> [u32; 3] {
    let [width, height] = [size[0] as usize, size[1] as usize];
    [index % width, index / width % height, index / width / height].map(|coordinate| coordinate as u32)
}

/// 8 × 8 for a picture. An axis that is too short hands its share on to the others.
fn tile_for(size: [u32; 3]) -> [u32; 3] {
    let mut tile = [1; 3];
    for _ in 0..LANES.ilog2() {
        let axis = (0..3).min_by_key(|&axis| (tile[axis] >= size[axis], axis == 2, tile[axis])).unwrap_or(0);
        tile[axis] *= 2;
    }
    tile
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_launch_id_in_the_crop_runs_once() {
        let region = Region { origin: [3, 1], size: [9, 100] };
        for size in [[1, 1, 1], [100, 1, 1], [1, 70, 3], [19, 11, 2], [0, 4, 4]] {
            for crop in [None, Some(region)] {
                let grid = Grid::new(size, None, crop);
                let waves = (0..grid.task_count()).map(|task| grid.wave(task, 0));
                let mut ran: Vec<_> = waves.flat_map(|wave| wave.live.map(move |lane| wave.id(lane))).collect();
                ran.sort_by_key(|&id| grid.index(id));
                let all = (0..size.iter().product()).map(|index| grid.id(index));
                let wanted: Vec<_> =
                    all.filter(|&[x, y, _]| crop.is_none() || (3..12).contains(&x) && y >= 1).collect();
                assert_eq!(ran, wanted);
                assert_eq!(grid.invocation_count(), wanted.len() as u64);
            }
        }
    }
}

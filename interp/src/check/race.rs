//! Finds data races between the invocations of one dispatch.
//!
//! Waves log their accesses, and the logs are read here in the order of the waves, so what is found does not depend on
//! which thread ran first. Two accesses to a byte race if they come from different invocations, one is a write, not both
//! are atomic, and nothing orders them. A workgroup barrier orders them. So, it is assumed, does any atomic together
//! with a fence, or a subgroup barrier: the search does not follow who synchronised with whom, and errs towards silence.

use std::collections::{BTreeMap, HashMap};

use super::fault::{Manner, MemoryFault, Racer};
use super::{Sighting, Tally};
use crate::bind::cells::Owner;
use crate::bind::launch::Launch;
use crate::code::site::Spot;

/// The accesses of one instruction of one wave to one piece of memory.
pub struct Accesses {
    pub owner: Owner,
    pub spot: Spot,
    pub manner: Manner,
    /// The number of workgroup barriers passed.
    pub epoch: u32,
    pub touches: Vec<Touch>,
}

#[derive(Clone, Copy)]
pub struct Touch {
    /// The launch ID's index.
    pub invocation: u32,
    pub offset: u32,
    pub size: u32,
}

impl Manner {
    fn conflicts_with(self, other: Self) -> bool {
        (self.write || other.write) && !(self.atomic && other.atomic)
    }
}

/// An earlier access: its invocation, its epoch, and its place in [`Races::spots`] counting from 1. All zeros is none,
/// and a plain array of them comes from the allocator without being filled.
type Earlier = [u32; 3];

/// What has been done to one piece of memory.
struct Accessed {
    /// Every access so far has covered whole cells of `1 << shift` bytes.
    shift: u32,
    /// For each manner that has been seen and each cell, accesses by two invocations. Of any two, one is another's.
    cells: Vec<(Manner, Vec<[Earlier; 2]>)>,
}

impl Accessed {
    const WIDEST_SHIFT: u32 = 6;

    /// Makes room for some accesses, and returns the position of their manner.
    fn prepare(&mut self, accesses: &Accesses, size: usize) -> usize {
        let bounds = accesses.touches.iter().fold(0, |bits, touch| bits | touch.offset | touch.size);
        let shift = self.shift.min(bounds.trailing_zeros());
        if shift < self.shift {
            for (_, cells) in &mut self.cells {
                *cells = (0..size.div_ceil(1 << shift)).map(|cell| cells[cell >> (self.shift - shift)]).collect();
            }
            self.shift = shift;
        }
        self.cells.iter().position(|(manner, _)| *manner == accesses.manner).unwrap_or_else(|| {
            self.cells.push((accesses.manner, vec![[[0; 3]; 2]; size.div_ceil(1 << shift)]));
            self.cells.len() - 1
        })
    }
}

#[derive(Default)]
pub struct Races {
    accessed: HashMap<Owner, Accessed>,
    spots: Vec<Spot>,
    spot_numbers: HashMap<Spot, u32>,
    /// The first race in each piece of memory, and the invocations that took part in any.
    found: BTreeMap<Owner, (Sighting, Vec<u32>)>,
}

impl Races {
    pub fn examine(&mut self, launch: &Launch, accesses: &Accesses) {
        let &Accesses { owner, spot, manner, epoch, .. } = accesses;
        let spot = *self.spot_numbers.entry(spot).or_insert_with(|| {
            self.spots.push(spot);
            self.spots.len() as u32
        });
        let accessed =
            self.accessed.entry(owner).or_insert(Accessed { shift: Accessed::WIDEST_SHIFT, cells: Vec::new() });
        let own = accessed.prepare(accesses, launch.size_of(owner));
        for &Touch { invocation, offset, size } in &accesses.touches {
            // Whether a past access is another invocation's, in the same memory, with no barrier since.
            let unordered = |&[other, then, spot]: &Earlier| {
                let apart = || match launch.grid.same_task(other, invocation) {
                    true => then == epoch,
                    false => owner != Owner::Workgroup,
                };
                spot != 0 && other != invocation && apart()
            };
            for cell in (offset >> accessed.shift) as usize..((offset + size) >> accessed.shift) as usize {
                let mut rivals = accessed.cells.iter().filter(|(earlier, _)| earlier.conflicts_with(manner));
                let race =
                    rivals.find_map(|(earlier, cells)| Some((*earlier, cells[cell].into_iter().find(unordered)?)));
                if let Some((earlier, [other, _, spot])) = race {
                    let (_, invocations) = self.found.entry(owner).or_insert_with(|| {
                        let rival = (other, earlier, self.spots[spot as usize - 1]);
                        (sighting(launch, accesses, invocation, cell << accessed.shift, rival), Vec::new())
                    });
                    add_to_set(invocations, [other, invocation]);
                }
                let kept = &mut accessed.cells[own].1[cell];
                kept[usize::from(unordered(&kept[0]))] = [invocation, epoch, spot];
            }
        }
    }

    pub fn finish(self, launch: &Launch, tally: &mut Tally) {
        for (sighting, mut invocations) in self.found.into_values() {
            invocations.sort_unstable();
            invocations.dedup();
            let launch_ids: Vec<_> = invocations.into_iter().map(|index| launch.grid.id(index)).collect();
            tally.add(sighting, launch.number, &launch_ids);
        }
    }
}

/// Appends to a list whose repeats are dropped whenever it would have to grow.
fn add_to_set(set: &mut Vec<u32>, new: [u32; 2]) {
    if set.len() + new.len() > set.capacity() {
        set.sort_unstable();
        set.dedup();
        set.reserve(set.len() + 1024);
    }
    set.extend(new);
}

#[cold]
fn sighting(
    launch: &Launch,
    accesses: &Accesses,
    invocation: u32,
    byte: usize,
    rival: (u32, Manner, Spot),
) -> Sighting {
    let racer =
        |(index, manner, spot)| Racer { launch_id: launch.grid.id(index), manner, at: launch.prepared.at(spot) };
    let (own, other) = (racer((invocation, accesses.manner, accesses.spot)), racer(rival));
    let fault = MemoryFault::Race { owner: accesses.owner, byte, own, other };
    Sighting::new(launch.prepared, &fault.into(), &[], accesses.spot)
}

//! Finds data races between the invocations of one dispatch.
//!
//! Waves log their accesses, and the logs are read here in the order of the waves, so what is found does not depend on
//! which thread ran first. Two accesses to a byte race if they come from different invocations, one is a write, not both
//! are atomic, and nothing orders them. A workgroup barrier orders them. So, it is assumed, does any atomic together
//! with a fence, or a subgroup barrier: the search does not follow who synchronised with whom, and errs towards silence.

use std::collections::HashMap;

use super::{FindingKind, Key, Note, Sighting, Spot, Tally};
use crate::launch::Launch;
use crate::memory::Owner;

/// The accesses of one instruction of one wave to one piece of memory.
pub struct Accesses {
    pub owner: Owner,
    pub spot: Spot,
    pub write: bool,
    pub atomic: bool,
    /// The number of workgroup barriers passed.
    pub epoch: u32,
    pub touches: Vec<Touch>,
}

#[derive(Clone, Copy)]
pub struct Touch {
    /// The launch ID's index.
    pub invocation: u32,
    pub offset: u32,
    pub size: u8,
    /// Whether the invocation may have synchronised with another before.
    pub synchronised: bool,
}

/// An earlier access to one word. All zeros is none, so that fresh pages need no filling.
type Past = [u32; 3];

#[derive(Clone, Copy)]
struct Use {
    invocation: u32,
    epoch: u32,
    /// An index into [`Races::spots`].
    spot: u32,
    /// One bit for each byte of the word.
    bytes: u32,
    atomic: bool,
}

impl Use {
    fn pack(self) -> Past {
        [self.invocation, self.epoch, self.spot << 5 | u32::from(self.atomic) << 4 | self.bytes]
    }

    fn unpack([invocation, epoch, rest]: Past) -> Self {
        Self { invocation, epoch, spot: rest >> 5, bytes: rest & 0xF, atomic: rest & 0x10 != 0 }
    }
}

/// For each word, its last write and reads by two different invocations.
struct History {
    writes: Vec<Past>,
    reads: Vec<[Past; 2]>,
}

#[derive(Default)]
pub struct Races {
    histories: HashMap<Owner, History>,
    spots: Vec<Spot>,
    spot_numbers: HashMap<Spot, u32>,
    found: Vec<(Sighting, Vec<u32>)>,
}

impl Races {
    pub fn examine(&mut self, launch: &Launch, accesses: &Accesses) {
        let spot = *self.spot_numbers.entry(accesses.spot).or_insert_with(|| {
            self.spots.push(accesses.spot);
            self.spots.len() as u32 - 1
        });
        let history = self.histories.entry(accesses.owner).or_insert_with(|| {
            let words = launch.size_of(accesses.owner).div_ceil(4);
            History { writes: vec![[0; 3]; words], reads: vec![[[0; 3]; 2]; words] }
        });
        // Whether a past access is out of the way: it is this invocation's, or behind a barrier, or in the memory of
        // another workgroup.
        let settled = |past: Use, now: Use| {
            past.bytes == 0
                || past.invocation == now.invocation
                || if launch.grid.same_task(past.invocation, now.invocation) {
                    past.epoch != now.epoch
                } else {
                    accesses.owner == Owner::Workgroup
                }
        };
        let mut conflicts = Vec::new();
        for touch in accesses.touches.iter().filter(|touch| !touch.synchronised) {
            let (word, bytes) = (touch.offset as usize / 4, ((1 << touch.size) - 1) << (touch.offset % 4) & 0xF);
            let now = Use { invocation: touch.invocation, epoch: accesses.epoch, spot, bytes, atomic: accesses.atomic };
            let races = |&(past, _): &(Use, bool)| {
                past.bytes & bytes != 0 && !(past.atomic && now.atomic) && !settled(past, now)
            };
            let [first, second] = history.reads[word].map(Use::unpack);
            let earlier = [(Use::unpack(history.writes[word]), true), (first, false), (second, false)];
            let candidates = &earlier[..if accesses.write { 3 } else { 1 }];
            conflicts.extend(candidates.iter().copied().find(races).map(|(past, wrote)| (*touch, past, wrote)));
            if accesses.write {
                history.writes[word] = now.pack();
            } else {
                history.reads[word][usize::from(!settled(first, now))] = now.pack();
            }
        }
        for (touch, past, wrote) in conflicts {
            self.record(launch, accesses, touch, past, wrote);
        }
    }

    fn record(&mut self, launch: &Launch, accesses: &Accesses, touch: Touch, past: Use, wrote: bool) {
        let key = Key::Memory(accesses.owner);
        let position = self.found.iter().position(|(sighting, _)| sighting.key == key).unwrap_or_else(|| {
            let verb = |write| if write { "writes" } else { "reads" };
            let (own, other) = (launch.grid.id(touch.invocation), launch.grid.id(past.invocation));
            let (memory, offset) = (launch.name_of(accesses.owner), touch.offset);
            let message = format!(
                "invocation {own:?} {} byte {offset} of {memory}, which {other:?} {}, and nothing orders the two",
                verb(accesses.write),
                verb(wrote)
            );
            let note = Note::new("Vulkan Memory Model, Data Race", message).related(
                format!("{other:?} {} it here", verb(wrote)),
                launch.prepared.at(self.spots[past.spot as usize]),
            );
            self.found
                .push((Sighting { kind: FindingKind::DataRace, key, note, stack: vec![accesses.spot] }, Vec::new()));
            self.found.len() - 1
        });
        let invocations = &mut self.found[position].1;
        invocations.extend([past.invocation, touch.invocation]);
        if invocations.len() == invocations.capacity() {
            invocations.sort_unstable();
            invocations.dedup();
            invocations.reserve(invocations.len());
        }
    }

    pub fn finish(self, launch: &Launch, tally: &mut Tally) {
        for (sighting, mut invocations) in self.found {
            invocations.sort_unstable();
            invocations.dedup();
            tally.add(
                sighting,
                launch.number,
                &invocations.into_iter().map(|index| launch.grid.id(index)).collect::<Vec<_>>(),
            );
        }
    }
}

//! The choices that the lanes of a replay make.

mod arithmetic;
mod habits;
mod memory;
mod order;
mod rays;
mod sampling;

use std::sync::{Arc, Mutex};

use self::arithmetic::Arithmetic;
use self::habits::Habits;
use super::{Report, Wave, Worker};
use crate::bind::grid::Invocations;
use crate::bind::overlay::Overlay;
use crate::check::Sighting;
use crate::code::freedom::{Freedom, Freedoms, Variation};
use crate::code::lanes::LANES;

/// `None` outside a replay.
#[derive(Default)]
pub struct Variations(Option<Box<Replay>>);

struct Replay {
    habits: [Habits; LANES],
    arithmetic: Arithmetic,
    /// One for each lane, or one for all. Without any, writes go to memory.
    overlays: Option<Arc<Mutex<Vec<Overlay>>>>,
    /// The freedoms that each lane has had a chance to use.
    chances: [Freedoms; LANES],
    /// How many hits each lane has reported.
    reports: [u32; LANES],
    /// Whether any scene has procedural geometry.
    has_boxes: bool,
}

/// The work that a replay took, and whether it was stopped.
#[derive(Default)]
pub struct Effort {
    pub steps: u64,
    pub halted: bool,
    /// What it found, if its programs are checked.
    pub sightings: Vec<(Sighting, Vec<[u32; 3]>)>,
}

impl Worker<'_> {
    /// Gives a variation and an overlay to each lane, or one to all.
    pub fn set_variations(&mut self, variations: &[Variation], overlays: Option<&Arc<Mutex<Vec<Overlay>>>>) {
        let habits = std::array::from_fn(|lane| Habits::of(variations[lane % variations.len()]));
        let always = {
            use Freedom::*;
            [Precision, Fusing, Folding, Denormals, InvocationOrder].into_iter().collect()
        };
        let has_boxes = self.launch.memory.scenes.has_boxes();
        for wave in &mut self.waves {
            let (arithmetic, overlays) = (Arithmetic::of(&habits), overlays.cloned());
            let replay =
                Replay { habits, arithmetic, overlays, chances: [always; LANES], reports: [0; LANES], has_boxes };
            wave.variations = Variations(Some(Box::new(replay)));
        }
    }

    /// Runs one task. What it prints is dropped.
    pub fn replay(&mut self, invocations: impl Fn(usize) -> Invocations) -> Effort {
        let Report { halted, sightings, .. } = self.run_waves(invocations);
        Effort { steps: self.waves.iter().map(|wave| wave.steps).sum(), halted, sightings }
    }

    /// Adds the freedoms that each variation has had a chance to use.
    pub fn note_chances(&self, chances: &mut [Freedoms]) {
        for replay in self.waves.iter().filter_map(|wave| wave.variations.0.as_deref()) {
            for (lane, own) in replay.chances.iter().enumerate() {
                let known = &mut chances[lane % chances.len()];
                *known = own.iter().fold(*known, Freedoms::with);
            }
        }
    }
}

impl Wave<'_> {
    #[inline(always)]
    pub(super) fn is_replaying(&self) -> bool {
        self.variations.0.is_some()
    }
}

impl Replay {
    fn note_chance(&mut self, lane: usize, freedom: Freedom) {
        self.chances[lane] = self.chances[lane].with(freedom);
    }
}

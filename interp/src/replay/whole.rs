//! Replays a whole launch.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg32;
use spvray_job::Launch as Kind;

use crate::bind::grid::Invocations;
use crate::bind::launch::Launch;
use crate::code::freedom::{Freedom, Variation};
use crate::code::lanes::{LANES, Mask, Register};
use crate::exec::Worker;
use crate::exec::vary::Effort;

/// Runs a launch on this thread as one variation, writing to its memory.
pub(super) fn run_whole(launch: &Launch, variation: Variation) -> Effort {
    let (mut worker, mut total) = (Worker::new(launch), Effort::default());
    let (mut tasks, mut lanes) = (Vec::from_iter(0..launch.grid.task_count()), Vec::from_iter(0..LANES));
    if variation.freedoms.has(Freedom::InvocationOrder) {
        let mut random = Pcg32::seed_from_u64(variation.seed.into());
        tasks.shuffle(&mut random);
        // A workgroup's invocations know their lanes from their IDs.
        if !(launch.cooperates() && matches!(launch.dispatch.launch, Kind::Workgroups(_))) {
            lanes.shuffle(&mut random);
        }
    }
    worker.set_variations(&[variation], None);
    for task in tasks {
        let effort = worker.replay(|wave| {
            let own = launch.grid.wave(task, wave);
            let ids = own.ids.map(|ids| Register(std::array::from_fn(|lane| ids[lanes[lane]])));
            Invocations { ids, live: Mask::ALL.such_that(|lane| own.live.has(lanes[lane])) }
        });
        total = Effort { steps: total.steps + effort.steps, halted: effort.halted };
        if total.halted {
            break;
        }
    }
    total
}

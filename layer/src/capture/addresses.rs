//! Finds the device addresses among a job's bytes, so that another device can be given its own.
//!
//! The engine needs none of this, since a capture keeps the program's addresses.

use spvray_job::{Data, Job, Step};

/// Below this, two small numbers side by side can look like an address.
const LEAST_TELLING: u64 = 1 << 40;

pub fn mark(job: &mut Job) {
    let space = job.address_space();
    let mut structures: Vec<_> = job.structures.iter().filter_map(|it| it.address).collect();
    structures.sort();
    let all = || space.mappings().iter().flat_map(|it| [it.address, it.end()]).chain(structures.iter().copied());
    let (Some(least), Some(greatest)) = (all().min(), all().max()) else { return };
    if least < LEAST_TELLING {
        job.has_unmarked_addresses = true;
        return;
    }
    let is_address = |number: u64| {
        (least..=greatest).contains(&number)
            && (space.before(number).is_some_and(|it| number <= it.end()) || structures.binary_search(&number).is_ok())
    };
    let mark = |data: &mut Data| {
        // A `uvec2` in the scalar layout is aligned only to four bytes.
        let words =
            data.bytes.windows(8).step_by(4).map(|bytes| bytes.first_chunk().copied().map_or(0, u64::from_le_bytes));
        data.addresses =
            words.enumerate().filter(|&(_, number)| is_address(number)).map(|(index, _)| 4 * index).collect();
    };
    job.buffers.handles().for_each(|buffer| mark(&mut job.buffers[buffer].data));
    for step in &mut job.steps {
        if let Step::Dispatch(dispatch) = step {
            mark(&mut dispatch.push_constants);
        }
    }
}

//! The order in which cases are replayed, since the budget may not reach them all.

use rand::seq::SliceRandom;
use rand_pcg::Pcg32;

use super::batch::Case;
use crate::judge::lens::RELATIVE;

/// A case is measured against a run of so many invocations.
const NEIGHBOURS: u32 = 32;

/// Takes in turn the case that differs most, the one that stands out most from its neighbours, and any one. So a gross
/// fault, a small one in a calm place, and a slight one everywhere are each met early.
pub fn sort(cases: Vec<Case>, difference: impl Fn(&Case) -> f64, random: &mut Pcg32) -> Vec<Case> {
    let differences = Vec::from_iter(cases.iter().map(difference));
    let mut contrasts = Vec::new();
    for beside in cases.chunk_by(|a, b| a.invocation / NEIGHBOURS == b.invocation / NEIGHBOURS) {
        let own = &differences[contrasts.len()..][..beside.len()];
        let mut sorted = own.to_vec();
        sorted.sort_by(|a, b| b.total_cmp(a));
        // The invocations that are no case do not differ at all.
        let median = sorted.get(NEIGHBOURS as usize / 2).copied().unwrap_or(0.0);
        contrasts.extend(own.iter().map(|difference| difference / median.max(RELATIVE)));
    }
    let mut any = Vec::from_iter(0..cases.len());
    any.shuffle(random);
    let by = |sizes: &[f64]| {
        let mut order = any.clone();
        order.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
        order
    };
    let (greatest, starkest) = (by(&differences), by(&contrasts));
    let turns = (0..cases.len()).flat_map(|turn| [greatest[turn], starkest[turn], any[turn]]);
    let mut waiting = Vec::from_iter(cases.into_iter().map(Some));
    turns.filter_map(|index| waiting[index].take()).collect()
}

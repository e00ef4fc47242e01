//! The orders in which a device may take the invocations of a workgroup.

use super::habits::Habits;
use crate::code::freedom::Freedom::InvocationOrder;
use crate::code::lanes::{LANES, Mask};
use crate::code::ops::Op;
use crate::exec::Wave;

impl Wave<'_> {
    /// The lanes in the order in which they reach an atomic.
    pub(in crate::exec) fn in_turn(&self, lanes: Mask) -> impl Iterator<Item = usize> + use<> {
        let (start, stride) = match self.reordering() {
            Some(habits) => {
                (habits.number(InvocationOrder, 0) as usize, habits.number(InvocationOrder, 1) as usize | 1)
            }
            None => (0, 1),
        };
        (0..LANES)
            .map(move |turn| (start % LANES + turn * (stride % LANES)) % LANES)
            .filter(move |&lane| lanes.has(lane))
    }

    /// Which of a workgroup's waves runs first.
    pub(in crate::exec) fn first_wave(&self, count: usize) -> usize {
        self.reordering().map_or(0, |habits| habits.number(InvocationOrder, 2) as usize % count)
    }

    /// Whether the order in which `op` combines a subgroup's values varies, and matters.
    pub(in crate::exec) fn reorders(&self, op: Op) -> bool {
        matches!(op, Op::FAdd | Op::FMul) && self.reordering().is_some()
    }

    /// Combines values as a tree: of neighbours, of halves, or of any shape.
    pub(in crate::exec) fn combine_in_any_order(&self, op: Op, mut values: Vec<u32>) -> Option<u32> {
        let habits = self.reordering()?;
        let combine = |words: &[u32]| words.iter().copied().reduce(|a, b| op.eval(&[a, b])[0]);
        while let count @ 2.. = values.len() {
            values = match habits.number(InvocationOrder, 3) % 3 {
                0 => values.chunks(2).filter_map(combine).collect(),
                1 => {
                    let (low, high) = values.split_at(count.next_power_of_two() / 2);
                    let with_partner = |(at, &own)| high.get(at).map_or(Some(own), |&other| combine(&[own, other]));
                    low.iter().enumerate().filter_map(with_partner).collect()
                }
                _ => {
                    let pick =
                        |question: usize, among| habits.number(InvocationOrder, question as u32) as usize % among;
                    let (taken, other) = (values.swap_remove(pick(2 * count, count)), pick(2 * count + 1, count - 1));
                    values[other] = combine(&[values[other], taken])?;
                    values
                }
            };
        }
        values.pop()
    }

    /// Invocations can meet only where a whole wave is one variation.
    fn reordering(&self) -> Option<&Habits> {
        self.variations.0.as_deref().map(|replay| &replay.habits[0]).filter(|habits| habits.has(InvocationOrder))
    }
}

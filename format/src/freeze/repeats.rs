//! Folds steps that differ in nothing but a frame counter back into a `repeat`.

use super::item::{Item, Table};

/// The most steps in a block that is repeated.
const MAX_PERIOD: usize = 16;
/// The keys under which the reader takes `"frame"`. An `expect` is never written with a `value`.
const COUNTING: [&str; 2] = ["push_constants", "value"];

pub fn fold(steps: Vec<Table>) -> Vec<Table> {
    let (mut folded, mut rest) = (Vec::new(), &steps[..]);
    while let Some(first) = rest.first() {
        let repeats = (1..=MAX_PERIOD).rev().filter_map(|period| Repeat::starting(rest, period));
        let (step, covered) =
            repeats.max_by_key(Repeat::covered).map_or((first.clone(), 1), |it| (it.step(), it.covered()));
        folded.push(step);
        rest = &rest[covered..];
    }
    folded
}

struct Repeat {
    /// With `"frame"` for what counts.
    block: Vec<Table>,
    first_frame: u32,
    count: usize,
}

impl Repeat {
    fn starting(steps: &[Table], period: usize) -> Option<Self> {
        let mut blocks = steps.chunks_exact(period);
        let (first, mut frame) = (blocks.next()?, None);
        let pattern = |later: &[Table], frames_on, frame: &mut Option<u32>| {
            first.iter().zip(later).map(|(a, b)| step_pattern(a, b, frames_on, frame)).collect::<Option<Vec<_>>>()
        };
        let block = pattern(blocks.next()?, 1, &mut frame)?;
        let more = blocks.zip(2..).take_while(|&(later, on)| pattern(later, on, &mut frame).as_ref() == Some(&block));
        let count = 2 + more.count();
        let first_frame = frame.unwrap_or(0);
        first_frame.checked_add(count as u32).map(|_| Self { block, first_frame, count })
    }

    fn covered(&self) -> usize {
        self.block.len() * self.count
    }

    fn step(&self) -> Table {
        let counts = Table::default().with("repeat", self.count).unless("first_frame", self.first_frame, 0);
        match &self.block[..] {
            [only] if only.get("dispatch").is_some() => only.clone().and(counts),
            block => counts.with("steps", Item::list(block.iter().cloned())),
        }
    }
}

/// What two steps have in common, if all that differs is the number `frame` in the first, and `frames_on` more in
/// the second.
fn step_pattern(first: &Table, later: &Table, frames_on: u32, frame: &mut Option<u32>) -> Option<Table> {
    entries(first, later, |key, a, b| {
        if a == b { Some(a.clone()) } else { COUNTING.contains(&key).then(|| pattern(a, b, frames_on, frame))? }
    })
}

fn pattern(first: &Item, later: &Item, frames_on: u32, frame: &mut Option<u32>) -> Option<Item> {
    match (first, later) {
        _ if first == later => Some(first.clone()),
        (Item::Literal(a), Item::Literal(b)) => {
            let [a, b] = [a, b].map(|number| number.trim_end_matches(".0").parse::<u32>().ok());
            (*frame.get_or_insert(a?) == a? && a?.checked_add(frames_on)? == b?).then(|| "frame".into())
        }
        (Item::List(a), Item::List(b)) if a.len() == b.len() => {
            a.iter().zip(b).map(|(a, b)| pattern(a, b, frames_on, frame)).collect::<Option<_>>().map(Item::List)
        }
        (Item::Table(a), Item::Table(b)) => entries(a, b, |_, a, b| pattern(a, b, frames_on, frame)).map(Item::Table),
        _ => None,
    }
}

/// Merges two tables that have the same keys.
fn entries(a: &Table, b: &Table, mut merge: impl FnMut(&str, &Item, &Item) -> Option<Item>) -> Option<Table> {
    a.0.iter().map(|(key, _)| key).eq(b.0.iter().map(|(key, _)| key)).then_some(())?;
    a.0.iter().zip(b.0.iter()).map(|((key, a), (_, b))| Some((key, merge(key, a, b)?))).collect()
}

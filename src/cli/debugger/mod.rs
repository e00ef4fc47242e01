//! What the terminal's debugger and the editors' share: a position in a recorded invocation, and the ways to move it.

pub mod expression;
pub mod listing;
mod syntax;
pub mod trap;

use std::collections::BTreeMap;
use std::sync::Arc;

use spvray_interp::record::{Record, StopKind, Timeline};
use spvray_interp::{Finding, stage_name};
use spvray_job::Job;
use spvray_scenes::Error;

use self::expression::Datum;
use self::listing::{Listings, Place};
pub use self::syntax::Expression;
use self::trap::Trap;
use super::explain::subject::Subject;

/// The error tells the user what is wrong with a command.
pub type Answer<T> = Result<T, String>;

pub struct Session {
    pub job: Arc<Job>,
    pub record: Record,
    pub timeline: Timeline,
    pub listings: Listings,
    /// An index into the timeline's stops.
    pub now: usize,
    /// Breakpoints and watchpoints, by number.
    pub traps: BTreeMap<u32, Trap>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Step,
    Next,
    /// Out of the frame that this stop is in.
    Finish(usize),
    Continue,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// Why a motion ended.
pub enum Cause {
    Arrived,
    Breakpoint(u32),
    /// A breakpoint whose condition has no value.
    BadCondition(u32, String),
    /// With the values before and after the change, in the order of time. `None` is out of scope.
    Watchpoint(u32, Box<[Option<Datum>; 2]>),
    Finding(Box<Finding>),
    Start,
    End,
}

impl Session {
    pub fn open(subject: &Subject) -> Result<Self, Error> {
        let (job, mut record) = subject.record(true)?;
        let timeline = record.timeline.take().ok_or_else(|| Error::new("the shader has nothing to step through"))?;
        let listings = Listings::new(&job, &subject.job);
        Ok(Self { job, record, timeline, listings, now: 0, traps: BTreeMap::new() })
    }

    /// Moves until the motion is done, or a trap, a finding or an end of the record stops it.
    pub fn go(&mut self, motion: Motion, direction: Direction) -> Cause {
        let depth = self.timeline.frame(if let Motion::Finish(stop) = motion { stop } else { self.now }).depth;
        loop {
            let from = self.now;
            self.now = match direction {
                Direction::Forward if from + 1 == self.timeline.stops.len() => return Cause::End,
                Direction::Backward if from == 0 => return Cause::Start,
                Direction::Forward => from + 1,
                Direction::Backward => from - 1,
            };
            if let Some(cause) = self.traps.iter().find_map(|(&number, trap)| trap.spring(number, self, from)) {
                return cause;
            }
            let reached = self.timeline.frame(self.now).depth;
            let arrived = match (self.timeline.stops[self.now].kind, motion) {
                (StopKind::Finding(index), _) => {
                    return Cause::Finding(self.record.findings[index as usize].clone().into());
                }
                (StopKind::End, _) => return Cause::End,
                (_, Motion::Continue) | (StopKind::Print(_), _) => false,
                (StopKind::Line, Motion::Step) => true,
                (StopKind::Line, Motion::Next) => reached <= depth,
                (StopKind::Return, _) | (_, Motion::Finish(_)) => reached < depth,
            };
            if arrived {
                return Cause::Arrived;
            }
        }
    }

    /// Goes to the first stop, and gives the breakpoint that is there.
    pub fn rewind(&mut self) -> Option<Cause> {
        self.now = 0;
        self.traps.iter().find_map(|(&number, trap)| trap.spring(number, self, 0))
    }

    /// What the shaders have printed since an earlier stop.
    pub fn printed_since(&self, stop: usize) -> impl Iterator<Item = &str> {
        self.timeline.stops.get(stop + 1..=self.now).into_iter().flatten().filter_map(|stop| match stop.kind {
            StopKind::Print(index) => Some(self.record.printed[index as usize].trim_end_matches('\n')),
            _ => None,
        })
    }

    /// The current stop, then those of its callers.
    pub fn backtrace(&self) -> Vec<usize> {
        self.timeline.backtrace(self.now).collect()
    }

    pub fn place(&self, stop: usize) -> Place {
        self.listings.place(self.timeline.frame(stop).shader, self.timeline.stops[stop].instruction)
    }

    pub fn stage(&self, stop: usize) -> String {
        stage_name(self.job.shaders[self.timeline.frame(stop).shader].entry.model)
    }

    /// The value of an expression now, with the names that are in scope at `stop`.
    pub fn evaluate(&self, expression: &Expression, stop: usize) -> Answer<Datum> {
        self.evaluate_at(expression, stop, self.now)
    }

    fn evaluate_at(&self, expression: &Expression, stop: usize, time: usize) -> Answer<Datum> {
        expression.evaluate(&|name| self.timeline.variable(stop, time, name))
    }

    /// How the record ends.
    pub fn ending(&self) -> &'static str {
        if self.record.halted { "The invocation was stopped here, before its end" } else { "The invocation has ended" }
    }
}

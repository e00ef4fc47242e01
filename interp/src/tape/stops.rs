//! The places at which a debugger can stop, and the frames and names there, as they are written down.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use spvray_job::{Handle, Shader};
use spvray_module::{Id, Shape};

use super::history::{History, Time};
use super::past::{Home, Word};
use crate::code::probe::{Mark, Symbol, VariableKind};
use crate::code::site::At;

#[derive(Clone, Copy, Debug)]
pub struct Stop {
    pub kind: StopKind,
    /// An index into the timeline's frames.
    pub frame: u32,
    pub instruction: u32,
    pub(crate) scope: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopKind {
    /// Before a line runs, or an instruction that has no line.
    Line,
    /// In the middle of a line, when a function or shader has returned to it.
    Return,
    /// At the finding with this index in the record's findings.
    Finding(u32),
    /// After text with this index in what the record printed.
    Print(u32),
    End,
}

/// One call of a function.
#[derive(Clone, Debug)]
pub struct StackFrame {
    pub function: Arc<str>,
    pub shader: Handle<Shader>,
    /// The last stop in the caller, which for an entry point is the shader that traced, reported or called.
    pub caller: Option<u32>,
    /// Its first stop.
    pub start: u32,
    pub depth: u32,
    pub is_entry_point: bool,
    /// The number of the shader's run.
    pub(crate) run: u32,
}

/// Whose a name is: a run's, or a frame's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameOwner {
    Run(u32),
    Frame(u32),
}

/// Writes a timeline down as it happens.
#[derive(Default)]
pub struct StopLog {
    pub stops: Vec<Stop>,
    pub frames: Vec<StackFrame>,
    pub names: History<(NameOwner, u32), (Arc<Symbol>, Home)>,
    pub results: HashMap<Time, (Arc<Shape>, Home)>,
    pub cells: History<(u32, u32), Word>,
    /// The bytes of the words that `names` and `results` hold.
    held: usize,
    runs: Vec<OpenRun>,
    run_count: u32,
}

struct OpenRun {
    number: u32,
    shader: Handle<Shader>,
    frames: Vec<OpenFrame>,
    lent: Option<Range<u32>>,
    borrowed: Range<u32>,
}

struct OpenFrame {
    index: u32,
    /// Its last stop, and the last mark that it passed.
    last: Option<(u32, Mark)>,
    /// The marks passed since that line started. To pass one again is to go round a loop on one line.
    passed: Vec<u32>,
    /// If the compiler has inlined it, the instruction that tells of the call.
    inlined_at: Option<u32>,
}

impl StopLog {
    pub fn time(&self) -> Time {
        self.stops.len() as Time
    }

    pub fn bytes(&self) -> usize {
        let lists = size_of_val(self.stops.as_slice()) + size_of_val(self.frames.as_slice());
        lists + self.names.bytes() + self.cells.bytes() + self.held
    }

    pub fn start_run(&mut self, shader: Handle<Shader>) {
        self.runs.push(OpenRun { number: self.run_count, shader, frames: Vec::new(), lent: None, borrowed: 0..0 });
        self.run_count += 1;
    }

    pub fn end_run(&mut self) {
        self.runs.pop();
    }

    fn run(&mut self) -> &mut OpenRun {
        self.runs.last_mut().expect("a probe is in a shader that has started")
    }

    pub fn run_number(&mut self) -> u32 {
        self.run().number
    }

    fn innermost(&self) -> Option<(u32, Mark)> {
        self.runs.iter().flat_map(|run| &run.frames).rev().find_map(|frame| frame.last)
    }

    pub fn enter(&mut self, function: Arc<str>) {
        self.open(function, None);
    }

    /// Closes and opens frames, until those above the innermost real one are of these calls.
    pub fn inlined(&mut self, calls: &[(Mark, Arc<str>)]) {
        let frames = &mut self.run().frames;
        let first = frames.iter().rposition(|frame| frame.inlined_at.is_none()).map_or(0, |real| real + 1);
        let kept = frames[first..]
            .iter()
            .zip(calls)
            .take_while(|(open, (call, _))| open.inlined_at == Some(call.instruction))
            .count();
        frames.truncate(first + kept);
        for (call, function) in &calls[kept..] {
            self.line(*call);
            self.open(function.clone(), Some(call.instruction));
        }
    }

    fn open(&mut self, function: Arc<str>, inlined_at: Option<u32>) {
        let caller = self.innermost().map(|(stop, _)| stop);
        let depth = caller.map_or(0, |stop| self.frames[self.stops[stop as usize].frame as usize].depth + 1);
        let (index, run) = (self.frames.len() as u32, self.run());
        let is_entry_point = run.frames.is_empty();
        run.frames.push(OpenFrame { index, last: None, passed: Vec::new(), inlined_at });
        let frame = StackFrame {
            function,
            shader: run.shader,
            caller,
            start: u32::MAX,
            depth,
            is_entry_point,
            run: run.number,
        };
        self.frames.push(frame);
    }

    pub fn line(&mut self, mark: Mark) {
        let Some(frame) = self.run().frames.last_mut() else { return };
        let goes_on = mark.line.is_some() && frame.last.is_some_and(|(_, last)| last.line == mark.line);
        if goes_on && !frame.passed.contains(&mark.instruction) {
            return frame.passed.push(mark.instruction);
        }
        frame.passed.clear();
        frame.passed.push(mark.instruction);
        self.stop(StopKind::Line, mark);
    }

    pub fn returned(&mut self, mark: Mark, from_function: bool, result: Option<(Arc<Shape>, Home)>) {
        let run = self.run();
        if from_function {
            run.frames.truncate(run.frames.iter().rposition(|frame| frame.inlined_at.is_none()).unwrap_or(0));
        }
        run.lent = None;
        if let Some(result) = result {
            self.held += size_of_val(&result) + 2 * result.0.size as usize;
            self.results.insert(self.time(), result);
        }
        self.stop(StopKind::Return, mark);
    }

    /// Stops in the innermost frame that has begun a line. `at` is where, if that is in the same shader.
    pub fn interrupt(&mut self, kind: StopKind, at: Option<At>) {
        let Some((last, mark)) = self.innermost() else { return };
        let stop = self.stops[last as usize];
        let at = at.filter(|at| at.shader == self.frames[stop.frame as usize].shader);
        self.stops.push(Stop { kind, instruction: at.map_or(mark.instruction, |at| at.instruction), ..stop });
    }

    fn stop(&mut self, kind: StopKind, mark: Mark) {
        let time = self.time();
        let Some(frame) = self.run().frames.last_mut() else { return };
        frame.last = Some((time, mark));
        let stop = Stop { kind, frame: frame.index, instruction: mark.instruction, scope: mark.scope };
        let start = &mut self.frames[stop.frame as usize].start;
        *start = time.min(*start);
        self.stops.push(stop);
    }

    pub fn bind(&mut self, symbol: &Arc<Symbol>, home: Home) {
        let run = self.run();
        let owner = match (symbol.kind, run.frames.last()) {
            (VariableKind::Argument | VariableKind::Local, Some(frame)) => NameOwner::Frame(frame.index),
            _ => NameOwner::Run(run.number),
        };
        if let Home::Words(words) = &home {
            self.held += size_of_val(&**words);
        }
        self.names.push((owner, symbol.key), self.time(), (symbol.clone(), home));
    }

    /// Sets a cell. A payload is one variable to all who have it, so the cells that it was copied from change too.
    pub fn set(&mut self, mut cell: u32, word: Word) {
        let (time, mut runs) = (self.time(), self.runs.iter().rev());
        let mut holder = runs.next();
        while let Some(run) = holder {
            self.cells.push((run.number, cell), time, word);
            let lender = runs.find_map(|run| Some((run, run.lent.clone()?))).filter(|_| run.borrowed.contains(&cell));
            let Some((lender, lent)) = lender else { break };
            cell = lent.start + (cell - run.borrowed.start);
            holder = lent.contains(&cell).then_some(lender);
        }
    }

    pub fn lend(&mut self, cells: Range<u32>) {
        self.run().lent = Some(cells);
    }

    pub fn borrow(&mut self, cells: Range<u32>) {
        self.run().borrowed = cells;
    }
}

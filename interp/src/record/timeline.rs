//! Every place at which a debugger can stop, with the frames and variables there.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use spvray_job::{Handle, Job, Shader};
use spvray_module::{Id, Module, Shape};

use super::history::{History, Time};
use super::past::{Past, Word};
use super::probe::{Mark, Symbol, VariableKind};
use super::value::{Home, Moment, Value};
use crate::check::At;

#[derive(Clone, Copy, Debug)]
pub struct Stop {
    pub kind: StopKind,
    /// An index into [`Timeline::frames`].
    pub frame: u32,
    pub instruction: u32,
    scope: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopKind {
    /// Before a line runs, or an instruction that has no line.
    Line,
    /// In the middle of a line, when a function or shader has returned to it.
    Return,
    /// At the finding with this index in [`super::Record::findings`].
    Finding(u32),
    /// After text with this index in [`super::Record::printed`].
    Print(u32),
    End,
}

/// One call of a function.
#[derive(Clone, Debug)]
pub struct Frame {
    pub function: Arc<str>,
    pub shader: Handle<Shader>,
    /// The last stop in the caller, which for an entry point is the shader that traced, reported or called.
    pub caller: Option<u32>,
    /// Its first stop.
    pub start: u32,
    pub depth: u32,
    pub is_entry_point: bool,
    /// The number of the shader's run.
    run: u32,
}

pub struct Variable {
    pub name: String,
    pub kind: VariableKind,
    pub value: Value,
}

/// Whose a name is: a run's, or a frame's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Run(u32),
    Frame(u32),
}

pub struct Timeline {
    /// In the order of time. The last is the end.
    pub stops: Vec<Stop>,
    pub frames: Vec<Frame>,
    modules: Vec<Arc<Module>>,
    names: History<(Holder, u32), (Arc<Symbol>, Home)>,
    results: HashMap<Time, (Arc<Shape>, Home)>,
    past: Arc<Past>,
}

impl Timeline {
    pub fn frame(&self, stop: usize) -> &Frame {
        &self.frames[self.stops[stop].frame as usize]
    }

    pub fn module(&self, stop: usize) -> &Arc<Module> {
        &self.modules[self.frame(stop).shader.index()]
    }

    /// A stop, then the stops of its callers.
    pub fn backtrace(&self, stop: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(stop), |&stop| self.frame(stop).caller.map(|caller| caller as usize))
    }

    /// The variables in scope at the stop `place`, as they are at the stop `now`. Of two with one name, the first
    /// hides the second.
    pub fn variables(&self, place: usize, now: usize) -> Vec<Variable> {
        let variable = |symbol: &Symbol, name, value| Variable { name, kind: symbol.kind, value };
        let each = |(symbol, home): &(Arc<Symbol>, Home)| {
            let value = self.value(place, now, &symbol.shape, home);
            match symbol.anonymous {
                true => value.parts().map(|(name, member)| variable(symbol, name, member)).collect(),
                false => vec![variable(symbol, symbol.name.clone(), value)],
            }
        };
        self.visible(place, now).into_iter().flat_map(each).collect()
    }

    pub fn variable(&self, place: usize, now: usize, name: &str) -> Option<Value> {
        self.visible(place, now).into_iter().find_map(|(symbol, home)| match symbol.name == name {
            true => Some(self.value(place, now, &symbol.shape, home)),
            false => symbol.anonymous.then(|| self.value(place, now, &symbol.shape, home).member(name))?,
        })
    }

    /// What a function has just returned.
    pub fn result(&self, stop: usize) -> Option<Value> {
        self.results.get(&(stop as Time)).map(|(shape, home)| self.value(stop, stop, shape, home))
    }

    fn value(&self, place: usize, now: usize, shape: &Arc<Shape>, home: &Home) -> Value {
        let moment = Moment { past: self.past.clone(), module: self.module(place).clone(), time: now as Time };
        moment.value(shape.clone(), home.clone())
    }

    fn visible(&self, place: usize, now: usize) -> Vec<&(Arc<Symbol>, Home)> {
        let Stop { frame, scope, .. } = self.stops[place];
        let scopes: Vec<_> = scope.into_iter().flat_map(|scope| self.module(place).scopes_from(scope)).collect();
        let distance = |symbol: &Symbol| match symbol.scope.filter(|_| !scopes.is_empty()) {
            Some(own) => scopes.iter().position(|&scope| scope == own),
            None => Some(scopes.len()),
        };
        let of = |holder| {
            let keys = self.names.keys_from((holder, 0)).take_while(move |key| key.0 == holder);
            keys.filter_map(|key| self.names.at(key, now as Time))
        };
        let all = of(Holder::Frame(frame)).chain(of(Holder::Run(self.frame(place).run)));
        let mut visible: Vec<_> = all.filter(|(symbol, _)| distance(symbol).is_some()).collect();
        visible.sort_by_key(|(symbol, _)| distance(symbol));
        visible
    }
}

/// Writes a timeline down as it happens.
#[derive(Default)]
pub struct Clerk {
    stops: Vec<Stop>,
    frames: Vec<Frame>,
    names: History<(Holder, u32), (Arc<Symbol>, Home)>,
    results: HashMap<Time, (Arc<Shape>, Home)>,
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
}

impl Clerk {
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
        let caller = self.innermost().map(|(stop, _)| stop);
        let depth = caller.map_or(0, |stop| self.frames[self.stops[stop as usize].frame as usize].depth + 1);
        let (index, run) = (self.frames.len() as u32, self.run());
        let is_entry_point = run.frames.is_empty();
        run.frames.push(OpenFrame { index, last: None, passed: Vec::new() });
        let frame =
            Frame { function, shader: run.shader, caller, start: u32::MAX, depth, is_entry_point, run: run.number };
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
        run.frames.truncate(run.frames.len() - usize::from(from_function));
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
        let holder = match (symbol.kind, run.frames.last()) {
            (VariableKind::Argument | VariableKind::Local, Some(frame)) => Holder::Frame(frame.index),
            _ => Holder::Run(run.number),
        };
        if let Home::Words(words) = &home {
            self.held += size_of_val(&**words);
        }
        self.names.push((holder, symbol.key), self.time(), (symbol.clone(), home));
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

    /// `None` if there is nowhere to stop.
    pub fn finish(mut self, job: &Job, past: Arc<Past>) -> Option<Timeline> {
        self.interrupt(StopKind::End, None);
        let Self { stops, frames, names, results, .. } = self;
        let modules = job.shaders.iter().map(|shader| shader.module.clone()).collect();
        (!stops.is_empty()).then_some(Timeline { stops, frames, modules, names: names.sealed(), results, past })
    }
}

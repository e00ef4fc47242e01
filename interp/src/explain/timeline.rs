//! Every place at which a debugger can stop, with the frames and variables there.

use std::collections::HashMap;
use std::sync::Arc;

use spvray_job::Job;
use spvray_module::{Module, Shape};

use super::value::{Moment, Value};
use crate::code::probe::{Symbol, VariableKind};
use crate::tape::history::{History, Time};
use crate::tape::past::{Home, Past};
use crate::tape::stops::{NameOwner, StackFrame, Stop, StopKind, StopLog};

pub struct Variable {
    pub name: String,
    pub kind: VariableKind,
    pub value: Value,
}

pub struct Timeline {
    /// In the order of time. The last is the end.
    pub stops: Vec<Stop>,
    pub frames: Vec<StackFrame>,
    modules: Vec<Arc<Module>>,
    names: History<(NameOwner, u32), (Arc<Symbol>, Home)>,
    results: HashMap<Time, (Arc<Shape>, Home)>,
    past: Arc<Past>,
}

impl Timeline {
    /// `None` if there is nowhere to stop.
    pub(super) fn new(mut log: StopLog, job: &Job, past: Arc<Past>) -> Option<Self> {
        log.interrupt(StopKind::End, None);
        let StopLog { stops, frames, names, results, .. } = log;
        let modules = job.shaders.iter().map(|shader| shader.module.clone()).collect();
        (!stops.is_empty()).then_some(Self { stops, frames, modules, names: names.sealed(), results, past })
    }

    pub fn frame(&self, stop: usize) -> &StackFrame {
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
        let of = |owner| {
            let keys = self.names.keys_from((owner, 0)).take_while(move |key| key.0 == owner);
            keys.filter_map(|key| self.names.at(key, now as Time))
        };
        let all = of(NameOwner::Frame(frame)).chain(of(NameOwner::Run(self.frame(place).run)));
        let mut visible: Vec<_> = all.filter(|(symbol, _)| distance(symbol).is_some()).collect();
        visible.sort_by_key(|(symbol, _)| distance(symbol));
        visible
    }
}

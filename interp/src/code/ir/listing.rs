//! A [`Body`] as text, for people and for snapshots.
//!
//! Values (`%3`), variables (`v3`) and labels (`L3`) are numbered in the order in which they appear, so that a listing
//! does not change with what the passes made and dropped on the way. Constants stand in place. The origins that checking
//! appends to an effect's operands and results come after a `|`.

use std::collections::HashMap;
use std::fmt;

use super::effect::{Access, Effect, Rule};
use super::{Body, Inst, Kind, Label, Value, Var, Vars};

impl fmt::Display for Body {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (values, vars, labels) = Default::default();
        let mut names = Names { body: self, arrays: self.arrays(), values, vars, labels };
        for inst in &self.insts {
            if let Kind::Label(label) = inst.kind {
                names.label(label);
            }
        }
        self.insts.iter().try_for_each(|inst| writeln!(f, "{}", names.line(inst)))
    }
}

struct Names<'a> {
    body: &'a Body,
    arrays: Vec<Vars>,
    values: Numbers,
    vars: Numbers,
    labels: Numbers,
}

#[derive(Default)]
struct Numbers(HashMap<u32, usize>);

impl Numbers {
    fn of(&mut self, id: u32) -> usize {
        let next = self.0.len();
        *self.0.entry(id).or_insert(next)
    }
}

impl Names<'_> {
    fn line(&mut self, inst: &Inst) -> String {
        let (mut floats, mut origins) = (false, (0, 0));
        let (verb, targets) = match &inst.kind {
            &Kind::Label(label) => return format!("{}:", self.label(label)),
            Kind::Pure(op) => {
                floats = op.is_float_arithmetic();
                (format!("{op:?}"), Vec::new())
            }
            Kind::Fill(word) => (format!("fill {word:#x}"), Vec::new()),
            &Kind::Get(var) => (format!("get {}", self.var(var)), Vec::new()),
            &Kind::Set(var) => (format!("set {}", self.var(var)), Vec::new()),
            &Kind::GetIndexed(vars) => (format!("get {}", self.vars(vars)), Vec::new()),
            &Kind::SetIndexed(vars) => (format!("set {}", self.vars(vars)), Vec::new()),
            Kind::LookUp(table) => (format!("look up {table:?}"), Vec::new()),
            Kind::Effect(effect, watch) => {
                origins = watch.map_or(origins, |watch| (watch.carried_args + 1, watch.carried_results + 1));
                (name_of(effect), Vec::new())
            }
            &Kind::Jump(to) => ("jump".into(), vec![self.label(to)]),
            &Kind::Barrier(to) => ("barrier".into(), vec![self.label(to)]),
            Kind::Branch(arms) => ("branch".into(), arms.map(|to| self.label(to)).into()),
            Kind::Switch { cases, default } => {
                let mut targets = Vec::from_iter(cases.iter().map(|&(case, to)| format!("{case}: {}", self.label(to))));
                targets.push(self.label(*default));
                ("switch".into(), targets)
            }
            Kind::Exit => ("exit".into(), Vec::new()),
        };
        let (args, results) = (self.list(&inst.args, origins.0, floats), self.list(&inst.results, origins.1, false));
        let assignment = if results.is_empty() { results } else { format!("{results} =") };
        let targets = if targets.is_empty() { String::new() } else { format!("-> {}", targets.join(", ")) };
        format!("    {}", spaced([assignment, verb, args, targets]))
    }

    /// Some values, of which the last are `origins`.
    fn list(&mut self, values: &[Value], origins: usize, floats: bool) -> String {
        let (own, origins) = values.split_at(values.len() - origins);
        let mut joined = |values: &[Value]| Vec::from_iter(values.iter().map(|&it| self.value(it, floats))).join(", ");
        spaced([joined(own), if origins.is_empty() { "" } else { "|" }.into(), joined(origins)])
    }

    fn value(&mut self, value: Value, float: bool) -> String {
        match self.body.values.known(value) {
            Some(word) if float => format!("{:?}", f32::from_bits(word)),
            Some(word @ ..0x1_0000) => word.to_string(),
            Some(word) => format!("{word:#x}"),
            None => format!("%{}", self.values.of(value.0)),
        }
    }

    fn label(&mut self, label: Label) -> String {
        format!("L{}", self.labels.of(label.0))
    }

    /// The number of the array that holds a variable, and the variable's index there.
    fn in_array(&mut self, var: u32) -> Option<(usize, u32)> {
        let array = self.arrays.iter().find(|array| (array.first..array.first + array.len).contains(&var))?;
        Some((self.vars.of(array.first), var - array.first))
    }

    fn var(&mut self, Var(var): Var) -> String {
        match self.in_array(var) {
            Some((array, index)) => format!("v{array}[{index}]"),
            None => format!("v{}", self.vars.of(var)),
        }
    }

    fn vars(&mut self, vars: Vars) -> String {
        let (array, first) = self.in_array(vars.first).expect("whatever is indexed is in an array");
        format!("v{array}[{first}..{}]", first + vars.len)
    }
}

fn spaced<const N: usize>(parts: [String; N]) -> String {
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(" ")
}

/// An effect, without the types and names that only messages need.
fn name_of(effect: &Effect) -> String {
    let place = |Access { space, fields, .. }: &Access| {
        let bytes = fields.iter().map(|field| format!("{}..{}", field.offset, field.offset + field.size));
        format!("{space:?}, {}", Vec::from_iter(bytes).join(" "))
    };
    match effect {
        Effect::Load(access) => format!("Load({})", place(access)),
        Effect::Store(access) => format!("Store({})", place(access)),
        Effect::Atomic(access, atomic) => format!("Atomic({atomic:?}, {})", place(access)),
        Effect::Image(op, ty) => format!("Image({op:?}, {:?})", ty.dim),
        Effect::Print(_) => "Print".into(),
        Effect::Trace { usage, .. } => format!("{:?}", usage.by),
        Effect::Execute(_) => "Execute".into(),
        Effect::Call(_) => "Call".into(),
        Effect::Check(Rule::Index { length, .. }) => format!("Check(Index < {length})"),
        Effect::Observe(_) => "Observe".into(),
        effect => format!("{effect:?}"),
    }
}

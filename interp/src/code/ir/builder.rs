//! Appends instructions to a [`Body`].

use std::cell::{Cell, RefCell};

use super::{Body, Effect, Inst, Kind, Label, Value, Var, Vars};
use crate::code::ops::Op;
use crate::code::site::{Site, SiteId};

/// Its methods take `&self`, so that values which refer to it can be combined with ordinary operators.
#[derive(Default)]
pub struct Builder {
    body: RefCell<Body>,
    site: Cell<SiteId>,
}

impl Builder {
    /// Goes on from `body`, whose instructions are handed back to be rewritten.
    pub fn rewrite(mut body: Body) -> (Self, Vec<Inst>) {
        let insts = std::mem::take(&mut body.insts);
        (Self { body: RefCell::new(body), site: Cell::default() }, insts)
    }

    pub fn finish(&self) -> Body {
        self.body.take()
    }

    /// A measure of the memory in use.
    pub fn size(&self) -> usize {
        let body = self.body.borrow();
        body.insts.len().max(body.values.count()).max(body.sites.len()).max(body.var_count as usize)
    }

    /// Attributes what follows to a new site.
    pub fn enter(&self, site: Site) -> SiteId {
        let sites = &mut self.body.borrow_mut().sites;
        self.site.set(SiteId(sites.len() as u32));
        sites.push(site);
        self.site.get()
    }

    pub fn site(&self) -> SiteId {
        self.site.get()
    }

    pub fn resume(&self, site: SiteId) {
        self.site.set(site);
    }

    pub fn constant(&self, word: u32) -> Value {
        self.body.borrow_mut().values.constant(word)
    }

    pub fn known(&self, value: Value) -> Option<u32> {
        self.body.borrow().values.known(value)
    }

    pub fn fresh(&self) -> Value {
        self.body.borrow_mut().values.fresh()
    }

    pub fn label(&self) -> Label {
        let count = &mut self.body.borrow_mut().label_count;
        *count += 1;
        Label(*count - 1)
    }

    pub fn vars(&self, len: u32) -> Vars {
        let count = &mut self.body.borrow_mut().var_count;
        *count += len;
        Vars { first: *count - len, len }
    }

    pub fn append(&self, inst: Inst) {
        self.body.borrow_mut().insts.push(inst);
    }

    pub fn emit(&self, kind: Kind, args: &[Value], result_count: usize) -> Vec<Value> {
        let results: Vec<_> = (0..result_count).map(|_| self.fresh()).collect();
        self.append(Inst { kind, args: args.to_vec(), results: results.clone(), site: self.site() });
        results
    }

    /// Emits a label or a terminator that has no operand.
    pub fn mark(&self, kind: Kind) {
        self.emit(kind, &[], 0);
    }

    pub fn effect(&self, effect: Effect, args: &[Value], result_count: usize) -> Vec<Value> {
        self.emit(Kind::Effect(effect, None), args, result_count)
    }

    pub fn wide(&self, op: Op, args: &[Value]) -> Vec<Value> {
        let folded = self.body.borrow_mut().values.fold(op, args);
        folded.unwrap_or_else(|| self.emit(Kind::Pure(op), args, op.result_words()))
    }

    pub fn pure(&self, op: Op, args: &[Value]) -> Value {
        self.wide(op, args)[0]
    }

    pub fn get(&self, var: Var) -> Value {
        self.emit(Kind::Get(var), &[], 1)[0]
    }

    pub fn set(&self, var: Var, value: Value) {
        self.emit(Kind::Set(var), &[value], 0);
    }

    /// An empty array has no register, and every index is outside it.
    pub fn get_indexed(&self, array: Vars, index: Value) -> Value {
        if array.len == 0 { self.constant(0) } else { self.emit(Kind::GetIndexed(array), &[index], 1)[0] }
    }

    pub fn set_indexed(&self, array: Vars, index: Value, value: Value) {
        if array.len > 0 {
            self.emit(Kind::SetIndexed(array), &[index, value], 0);
        }
    }

    pub fn get_all(&self, vars: Vars) -> Vec<Value> {
        vars.iter().map(|var| self.get(var)).collect()
    }

    pub fn set_all(&self, vars: Vars, values: &[Value]) {
        vars.iter().zip(values).for_each(|(var, &value)| self.set(var, value));
    }
}

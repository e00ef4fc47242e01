//! What translation adds for checked runs: marks on undefined values, and tests for undefined behaviour.

use std::sync::Arc;

use spvray_module::Shape;

use super::Translator;
use super::num::Num;
use crate::code::finding_kind::Checks;
use crate::code::ir::{CheckOperands, Effect, Rule, Value};
use crate::code::ops::Op;
use crate::code::origin::{Cause, Lack};

impl<'a> Translator<'a> {
    pub(super) fn checked(&self) -> bool {
        self.lowering.checks != Checks::Off
    }

    /// A new origin at the current instruction, or 0 in an unchecked run.
    pub(super) fn origin(&mut self, cause: Cause) -> u32 {
        if self.checked() { self.lowering.origins.add(self.handle, self.it.index, cause) } else { 0 }
    }

    pub(super) fn taint(&self, word: Value, origin: Value) -> Value {
        self.b.pure(Op::Taint, &[word, origin])
    }

    /// A word with no defined value. Zero stands in for it.
    pub(super) fn undefined(&mut self, cause: Cause) -> Value {
        let origin = self.origin(cause);
        self.taint(self.b.constant(0), self.b.constant(origin))
    }

    /// The origins of the words of a variable that nothing has written.
    pub(super) fn unwritten(&mut self, variable: &Arc<(String, Arc<Shape>)>, lack: Lack) -> Vec<Value> {
        /// Each origin takes a register, so the words of a larger variable share one.
        const MAX_NAMED_WORDS: u32 = 1 << 10;
        let mut origin = |word| self.origin(Cause::Unwritten { variable: variable.clone(), word, lack });
        let origins = match variable.1.size / 4 {
            words @ ..=MAX_NAMED_WORDS => (0..words).map(|word| origin(Some(word))).collect(),
            words => vec![origin(None); words as usize],
        };
        origins.into_iter().map(|origin| self.b.constant(origin)).collect()
    }

    /// `value`, which SPIR-V leaves undefined where `when` holds. `what` names that case.
    pub(super) fn poison(&mut self, value: Num<'a>, when: Num<'a>, what: &'static str) -> Num<'a> {
        if !self.checked() || self.b.known(when.word()) == Some(0) {
            return value;
        }
        let origin = self.origin(Cause::Poison(what));
        let origin = when.pick(self.uint(origin), self.uint(0)).word();
        value.map_words(|&word| self.taint(word, origin))
    }

    /// Reports `rule` where `broken` holds, and returns the origin that keeps the consequences quiet.
    pub(super) fn check(&self, broken: Num<'a>, rule: impl FnOnce() -> Rule, shown: Option<Num<'a>>) -> Value {
        if !self.checked() || self.b.known(broken.word()) == Some(0) {
            return self.b.constant(0);
        }
        let shown: Vec<_> = shown.into_iter().flat_map(Num::both_words).collect();
        let args = CheckOperands { broken: broken.word() }.followed_by(&shown);
        self.b.effect(Effect::Check(rule()), &args, 1)[0]
    }

    /// Reports `rule` wherever this is reached.
    pub(super) fn forbid(&self, rule: Rule) -> Value {
        self.check(self.uint(0).is_zero(), || rule, None)
    }
}

//! Follows which bits of a word are undefined, so that a mask, a shift or an insertion can make it whole again.
//!
//! Hashes are made of the same operations, and must stay quick. So only the words that an unwritten variable of this
//! shader can reach have their bits followed. In any other, one undefined bit spoils them all.

use crate::code::ir::{Body, Builder, Inst, Kind, Value, Var, Vars};
use crate::code::ops::Op;

/// By value and by variable, whether its bits are followed.
pub struct Reached {
    values: Vec<bool>,
    vars: Vec<bool>,
}

pub struct Bits<'a> {
    b: &'a Builder,
    reached: Reached,
    /// The undefined bits of the values that may have some and not all.
    masks: Vec<Option<Value>>,
    /// Each variable's mask is in the variable with the same index here.
    twins: Vars,
}

pub fn reached_by_unwritten(body: &Body) -> Reached {
    /// A value that goes round more loops than this is judged as a whole word.
    const MAX_ROUNDS: usize = 8;
    let (mut values, mut vars) = (vec![false; body.values.count()], vec![false; body.var_count as usize]);
    let in_array = body.in_array();
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        for inst in &body.insts {
            let inherited = inst.args.iter().any(|arg| values[arg.index()]);
            let is_reached = match inst.kind {
                Kind::Set(var) if inherited && !in_array[var.index()] => {
                    changed |= !std::mem::replace(&mut vars[var.index()], true);
                    false
                }
                Kind::Get(var) => vars[var.index()],
                Kind::Pure(op) => inherited || op == Op::Taint && body.values.known(inst.args[1]).is_some(),
                _ => false,
            };
            inst.results.iter().for_each(|result| values[result.index()] = is_reached);
        }
        if !changed {
            break;
        }
    }
    Reached { values, vars }
}

impl<'a> Bits<'a> {
    pub fn new(b: &'a Builder, reached: Reached) -> Self {
        Self { b, masks: vec![None; reached.values.len()], twins: b.vars(reached.vars.len() as u32), reached }
    }

    /// The origin of a pure operation's result: `origin`, unless the operation has dropped every undefined bit.
    pub fn narrow(&mut self, op: Op, inst: &Inst, origin: Value, origin_of: impl Fn(Value) -> Value) -> Value {
        let (b, result) = (self.b, inst.results[0].index());
        if !self.reached.values[result] {
            return origin;
        }
        let (and, or) = (|x, y| b.pure(Op::And, &[x, y]), |x, y| b.pure(Op::Or, &[x, y]));
        let (of, half) = (|value| self.undefined(value, origin_of(value)), b.constant(0xFFFF));
        let mask = match (op, &inst.args[..]) {
            (Op::Copy, &[x]) => of(x),
            (Op::And | Op::Or, &[x, y]) => {
                // A defined 0 decides a bit of `x & y` alone, as a defined 1 does a bit of `x | y`.
                let flip = b.constant(if op == Op::Or { u32::MAX } else { 0 });
                let leaves_open = |value| or(b.pure(Op::Xor, &[value, flip]), of(value));
                or(and(of(x), leaves_open(y)), and(of(y), leaves_open(x)))
            }
            (Op::Xor, &[x, y]) => or(of(x), of(y)),
            (Op::Shl | Op::UShr | Op::SShr, &[x, by]) => or(b.pure(op, &[of(x), by]), self.all_if_any(of(by))),
            (Op::Select, &[condition, x, y]) => {
                or(b.pure(op, &[condition, of(x), of(y)]), self.all_if_any(of(condition)))
            }
            (Op::FToHalf, &[x]) => and(self.all_if_any(of(x)), half),
            (Op::HalfToF, &[x]) => self.all_if_any(and(of(x), half)),
            _ => return origin,
        };
        self.masks[result] = Some(mask);
        if matches!(op, Op::Copy | Op::Select | Op::Xor | Op::FToHalf) {
            origin
        } else {
            and(self.all_if_any(mask), origin)
        }
    }

    /// An [`Op::Taint`] spoils all the bits of its value, in the lanes that have a `mark`.
    pub fn taint(&mut self, inst: &Inst, origin: Value, mark: Value) {
        if self.reached.values[inst.results[0].index()] {
            let mask = self.b.pure(Op::Or, &[self.undefined(inst.args[0], origin), self.all_if_any(mark)]);
            self.masks[inst.results[0].index()] = Some(mask);
        }
    }

    pub fn get(&mut self, var: Var, result: Value) {
        self.masks[result.index()] = self.twin(var).map(|twin| self.b.get(twin));
    }

    pub fn set(&mut self, var: Var, value: Value, origin: Value) {
        self.twin(var).into_iter().for_each(|twin| self.b.set(twin, self.undefined(value, origin)));
    }

    fn twin(&self, var: Var) -> Option<Var> {
        self.reached.vars[var.index()].then_some(Var(self.twins.first + var.0))
    }

    fn undefined(&self, value: Value, origin: Value) -> Value {
        self.masks[value.index()].unwrap_or_else(|| self.all_if_any(origin))
    }

    /// True has all its bits set.
    fn all_if_any(&self, bits: Value) -> Value {
        self.b.pure(Op::INe, &[bits, self.b.constant(0)])
    }
}

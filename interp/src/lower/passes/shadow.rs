//! Adds to a body the computation of each value's origin (see [`crate::code::origin`]).
//!
//! Origins are ordinary values, so the executor needs no second mode, and the optimiser removes most of them: whatever
//! is provably defined has the constant origin 0.

use std::collections::HashMap;

use spvray_job::{Handle, Shader};
use spvray_module::Scalar;

use super::bits::{self, Bits};
use crate::code::ir::{Body, Builder, Effect, ImageOp, Inst, Kind, Space, Value, Var, Vars, Watch};
use crate::code::ops::Op;
use crate::code::origin::{Cause, FIRST_MADE_NAN, Origins};

/// The most origins remembered as the parts of a combined one.
const MAX_PARTS: usize = 24;

/// With `nans`, the operations that make a NaN or read one are origins too.
pub fn add(body: Body, mut nans: Option<(&mut Origins, Handle<Shader>)>) -> Body {
    let (suspect_vars, sites) = (suspect_vars(&body, nans.is_some()), body.sites.clone());
    let (value_count, var_count) = (body.values.count(), body.var_count);
    let reached = bits::reached_by_unwritten(&body);
    let (builder, insts) = Builder::rewrite(body);
    let (defined, twins) = (builder.constant(0), builder.vars(var_count));
    let origins = vec![defined; value_count];
    let mut pass = Shadow {
        b: &builder,
        defined,
        origins,
        parts: HashMap::new(),
        verdicts: HashMap::new(),
        suspect_vars,
        twins,
        bits: Bits::new(&builder, reached),
        nans: nans.is_some(),
    };
    for inst in insts {
        builder.resume(inst.site);
        match (&inst.kind, &mut nans) {
            (&Kind::Pure(op), Some((origins, shader))) if may_make_nan(op) => {
                let here = origins.add(*shader, sites[inst.site.0 as usize].instruction, Cause::Nan);
                pass.track_nan(inst, here);
            }
            (Kind::Effect(effect, _), Some((origins, shader))) => {
                let (floats, instruction) =
                    (floats_read(effect, &inst.results), sites[inst.site.0 as usize].instruction);
                pass.visit(inst);
                if !floats.is_empty() {
                    pass.mark_nans(&floats, origins.add(*shader, instruction, Cause::LoadedNan));
                }
            }
            _ => pass.visit(inst),
        }
    }
    builder.finish()
}

/// The variables that may come to hold a value with an origin. Loops make this a search for a fixed point.
fn suspect_vars(body: &Body, nans: bool) -> Vec<bool> {
    let (mut vars, mut values) = (body.in_array(), vec![false; body.values.count()]);
    for _ in 0..16 {
        let mut changed = false;
        for inst in &body.insts {
            let inherited = inst.args.iter().any(|arg| values[arg.index()]);
            let suspect = match &inst.kind {
                Kind::Set(var) if inherited => {
                    changed |= !std::mem::replace(&mut vars[var.index()], true);
                    continue;
                }
                Kind::Get(var) => vars[var.index()],
                Kind::Pure(op) => inherited || *op == Op::Taint || nans && may_make_nan(*op),
                Kind::LookUp(_) | Kind::Effect(Effect::Vary(_), _) => inherited,
                Kind::Effect(effect, _) => is_watched(effect),
                _ => true,
            };
            inst.results.iter().for_each(|result| values[result.index()] = suspect);
        }
        if !changed {
            return vars;
        }
    }
    vec![true; vars.len()]
}

/// Whether an operation's operands and result are all floats of one width.
fn may_make_nan(op: Op) -> bool {
    use Op::*;
    op.is_float_arithmetic()
        || matches!(op, FAdd64 | FSub64 | FMul64 | FDiv64 | Fma64 | FMin64 | FMax64 | Sqrt64 | InverseSqrt64)
}

/// Whether an operation gives a NaN just when it is given one.
fn keeps_nan(op: Op) -> bool {
    use Op::*;
    matches!(op, Copy | SettleNan | SettleNan64 | HalfToF | FToHalf | FToF64 | F64ToF | F64ToOddF | Ldexp | Ldexp64)
        || matches!(op, FNeg64 | FAbs64 | Floor64 | Ceil64 | Trunc64 | RoundEven64)
}

/// The results of an effect that are floats from a buffer, an image or push constants.
fn floats_read(effect: &Effect, results: &[Value]) -> Vec<Value> {
    match effect {
        Effect::Load(access) if access.space != Space::Workgroup => {
            let floats = access.fields.iter().zip(results).filter(|(field, _)| field.ty == Scalar::Float(32));
            floats.map(|(_, &result)| result).collect()
        }
        Effect::Image(ImageOp::Read | ImageOp::Sample { .. } | ImageOp::Gather { .. }, ty)
            if is_float(ty.component) =>
        {
            results.into()
        }
        _ => Vec::new(),
    }
}

/// The positions of the operands that an effect stores as integers.
fn integers_stored(effect: &Effect, count: usize) -> Vec<usize> {
    match effect {
        Effect::Store(access) => {
            (2..).zip(&access.fields).filter(|(_, field)| !is_float(field.ty)).map(|(at, _)| at).collect()
        }
        Effect::Image(ImageOp::Write, ty) if !is_float(ty.component) => (0..count).collect(),
        Effect::Atomic(..) => (0..count).collect(),
        _ => Vec::new(),
    }
}

fn is_float(ty: Scalar) -> bool {
    matches!(ty, Scalar::Float(_))
}

fn is_watched(effect: &Effect) -> bool {
    !matches!(effect, Effect::BuiltIn(_) | Effect::Clock | Effect::Fence { .. } | Effect::Ignore | Effect::Terminate)
}

struct Shadow<'a> {
    b: &'a Builder,
    defined: Value,
    origins: Vec<Value>,
    /// For an origin that is the greatest of others, those others.
    parts: HashMap<Value, Vec<Value>>,
    /// For the result of a check, the origin that marks the lanes which failed it.
    verdicts: HashMap<Value, Value>,
    suspect_vars: Vec<bool>,
    /// Each variable's origin is in the variable with the same index here.
    twins: Vars,
    bits: Bits<'a>,
    nans: bool,
}

impl Shadow<'_> {
    fn visit(&mut self, mut inst: Inst) {
        let b = self.b;
        let twin = |var: Var| Var(self.twins.first + var.0);
        let twins = |vars: Vars| Vars { first: self.twins.first + vars.first, ..vars };
        let origin = match inst.kind {
            Kind::Pure(Op::Taint) => {
                let mark = self.verdicts.get(&inst.args[1]).copied().unwrap_or(inst.args[1]);
                let origin = self.greatest(&[self.of(inst.args[0]), mark]);
                self.bits.taint(&inst, self.of(inst.args[0]), mark);
                (inst.kind, inst.args) = (Kind::Pure(Op::Copy), vec![inst.args[0]]);
                origin
            }
            Kind::Pure(op) => {
                let (origin, origins) = (self.through(op, &inst.args), &self.origins);
                self.bits.narrow(op, &inst, origin, |arg| origins[arg.index()])
            }
            Kind::Get(var) if self.suspect_vars[var.index()] => {
                self.bits.get(var, inst.results[0]);
                b.get(twin(var))
            }
            Kind::Set(var) if self.suspect_vars[var.index()] => {
                self.bits.set(var, inst.args[0], self.of(inst.args[0]));
                b.set(twin(var), self.of(inst.args[0]));
                self.defined
            }
            Kind::GetIndexed(vars) => {
                let stored = b.get_indexed(twins(vars), inst.args[0]);
                self.greatest(&[stored, self.of(inst.args[0])])
            }
            Kind::SetIndexed(vars) => {
                b.set_indexed(twins(vars), inst.args[0], self.of(inst.args[1]));
                self.defined
            }
            Kind::LookUp(_) => self.of(inst.args[0]),
            Kind::Effect(Effect::Vary(_), _) => {
                let origins = Vec::from_iter(inst.args.iter().map(|&arg| self.of(arg)));
                self.greatest(&origins)
            }
            Kind::Effect(ref effect, _) if is_watched(effect) => return self.watch(inst),
            Kind::Branch(_) | Kind::Switch { .. } if self.of(inst.args[0]) != self.defined => {
                self.watch(Inst { kind: Kind::Effect(Effect::Decide, None), ..inst.clone() });
                self.defined
            }
            _ => self.defined,
        };
        inst.results.iter().for_each(|result| self.origins[result.index()] = origin);
        b.append(inst);
    }

    fn of(&self, value: Value) -> Value {
        self.origins[value.index()]
    }

    /// The origin of a pure operation's result.
    fn through(&mut self, op: Op, args: &[Value]) -> Value {
        let b = self.b;
        let origins: Vec<_> = args.iter().map(|&arg| self.of(arg)).collect();
        let select = |condition, yes, no| b.pure(Op::Select, &[condition, yes, no]);
        match (op, args, origins.as_slice()) {
            (Op::Select, &[condition, ..], &[of_condition, yes, no]) => {
                self.greatest(&[of_condition, select(condition, yes, no)])
            }
            // A defined false decides `a && b` alone, as a defined true does `a || b`.
            (Op::LogicalAnd | Op::LogicalOr, &[left, right], &[of_left, of_right]) => {
                let mut origin = self.greatest(&origins);
                for (value, own, other) in [(left, of_left, of_right), (right, of_right, of_left)] {
                    if other != self.defined {
                        let alone = b.pure(Op::UMin, &[own, origin]);
                        origin = if op == Op::LogicalAnd {
                            select(value, origin, alone)
                        } else {
                            select(value, alone, origin)
                        };
                    }
                }
                origin
            }
            _ if self.nans && !keeps_nan(op) => b.pure(Op::ForgetNan, &[self.greatest(&origins)]),
            _ => self.greatest(&origins),
        }
    }

    fn track_nan(&mut self, inst: Inst, here: u32) {
        let b = self.b;
        let (results, args) = (inst.results.clone(), inst.args.clone());
        let origins: Vec<_> = args.iter().map(|&arg| self.of(arg)).collect();
        b.append(inst);
        // A double is a NaN if the float nearest to it is.
        let float = |words: &[Value]| if let &[word] = words { word } else { b.pure(Op::F64ToF, words) };
        let mut operands: Vec<_> = args.chunks(results.len()).map(float).collect();
        if let [x, y, z] = operands[..] {
            // Two operands can stand for three if a NaN among the last two is kept.
            operands = vec![x, b.pure(Op::Select, &[b.pure(Op::FNe, &[y, y]), y, z])];
        }
        let (last, others) = (operands[operands.len() - 1], self.greatest(&origins[1..]));
        let origin = b.pure(Op::TrackNan, &[float(&results), operands[0], last, origins[0], others, b.constant(here)]);
        results.iter().for_each(|result| self.origins[result.index()] = origin);
    }

    /// Gives the origin `here` to those of some floats that are NaNs.
    fn mark_nans(&mut self, floats: &[Value], here: u32) {
        let b = self.b;
        for &float in floats {
            let mark = b.pure(Op::And, &[b.pure(Op::FNe, &[float, float]), b.constant(here)]);
            self.origins[float.index()] = self.greatest(&[self.of(float), mark]);
        }
    }

    fn watch(&mut self, mut inst: Inst) {
        let Kind::Effect(effect, watch) = &mut inst.kind else { return };
        let (carried_args, carried_results) = effect.carried(&inst.args, inst.results.len());
        *watch = Some(Watch { carried_args, carried_results });

        let mut origins: Vec<_> = inst.args.iter().map(|&arg| self.of(arg)).collect();
        // Hosts pass integers in float members, and the bits of -1 are those of a NaN.
        for position in integers_stored(effect, origins.len()).into_iter().filter(|_| self.nans) {
            let is_graver = self.b.pure(Op::ULe, &[self.b.constant(FIRST_MADE_NAN), origins[position]]);
            origins[position] = self.b.pure(Op::And, &[is_graver, origins[position]]);
        }
        let (consumed, carried) = origins.split_at(origins.len() - carried_args);
        // The other operands of a check are only there to be shown.
        let consumed = if matches!(effect, Effect::Check(_)) { &consumed[..1] } else { consumed };
        let consumed = self.greatest(consumed);
        inst.args.extend(carried.iter().chain([&consumed]));

        let new: Vec<_> = (0..=carried_results).map(|_| self.b.fresh()).collect();
        let (made, carried) = inst.results.split_at(inst.results.len() - carried_results);
        if matches!(effect, Effect::Check(_) | Effect::CheckAttributes) {
            self.verdicts.insert(made[0], new[0]);
        }
        made.iter().for_each(|result| self.origins[result.index()] = new[carried_results]);
        carried.iter().zip(&new).for_each(|(result, &origin)| self.origins[result.index()] = origin);
        inst.results.extend(new);
        self.b.append(inst);
    }

    /// The greatest of some origins. One that already covers another needs no instruction.
    fn greatest(&mut self, origins: &[Value]) -> Value {
        origins.iter().fold(self.defined, |a, &b| {
            let parts_of = |origin: Value| match self.parts.get(&origin) {
                Some(parts) => parts.clone(),
                None => Vec::from_iter((origin != self.defined).then_some(origin)),
            };
            let (mut parts, others) = (parts_of(a), parts_of(b));
            if parts.iter().all(|part| others.contains(part)) {
                return b;
            }
            let new: Vec<_> = others.into_iter().filter(|part| !parts.contains(part)).collect();
            if new.is_empty() {
                return a;
            }
            parts.extend(new);
            let both = self.b.pure(Op::UMax, &[a, b]);
            if parts.len() <= MAX_PARTS && self.b.known(both).is_none() {
                self.parts.insert(both, parts);
            }
            both
        })
    }
}

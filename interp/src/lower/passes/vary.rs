//! Rewrites arithmetic so that each lane may round as another GPU would.
//!
//! A lane that has no freedoms computes the same bits as before. Where a compiler could write a formula another way,
//! both forms are computed, and each lane picks one. Doubles may be fused, and otherwise round as they did.

use std::collections::HashMap;

use spirv::{Decoration, ExecutionMode, GlslStd450Op};
use spvray_job::Shader;
use spvray_module::Instruction;

use crate::code::draw::{Draw, Inexact, Rounded};
use crate::code::freedom::Freedom;
use crate::code::ir::{
    Body, Builder, Effect, GenerateOperands, HitObjectOp, Input, Inst, Kind, Property, QueryOp, QueryOperands,
    ReportOperands, Value,
};
use crate::code::ops::Op::{self, *};
use crate::code::site::Site;

const SIGN: u32 = 1 << 31;

struct Rewriter<'a> {
    b: &'a Builder,
    shader: &'a Shader,
    sites: Vec<Site>,
    /// Whether the entry point fixes these for 32-bit floats.
    rounds_to_nearest: bool,
    keeps_denormals: bool,
    /// What the lanes draw as the shader starts.
    fusing: Value,
    precision: Value,
    flush_limit: Value,
    choices_made: u32,
    /// The results that a compiler may merge into their uses, with their operations and operands.
    formulas: HashMap<Value, (Op, Vec<Value>)>,
    /// The same for products of doubles, by their low words.
    wide_products: HashMap<Value, Vec<Value>>,
}

pub fn add(body: Body, shader: &Shader) -> Body {
    let sites = body.sites.clone();
    let (b, insts) = Builder::rewrite(body);
    let mut insts = insts.into_iter();
    insts.next().into_iter().for_each(|label| b.append(label));
    let declares = |mode| shader.module.execution_modes(&shader.entry, mode).any(|it| it.operands.get(2) == Some(&32));
    let draw = |draw| b.effect(Effect::Vary(draw), &[], 1)[0];
    let mut rewriter = Rewriter {
        b: &b,
        shader,
        sites,
        rounds_to_nearest: declares(ExecutionMode::RoundingModeRTE),
        keeps_denormals: declares(ExecutionMode::DenormPreserve),
        fusing: draw(Draw::Choices(Freedom::Fusing)),
        precision: draw(Draw::Choices(Freedom::Precision)),
        flush_limit: draw(Draw::FlushLimit),
        choices_made: 0,
        formulas: HashMap::new(),
        wide_products: HashMap::new(),
    };
    insts.for_each(|inst| rewriter.rewrite(inst));
    b.finish()
}

impl<'a> Rewriter<'a> {
    fn rewrite(&mut self, mut inst: Inst) {
        self.b.resume(inst.site);
        let varied = match inst.kind {
            Kind::Pure(op @ (FAdd64 | FSub64 | FMul64 | Fma64)) => self.wide(op, &inst),
            Kind::Pure(op) => self.arithmetic(op, &inst).map(|result| vec![result]),
            Kind::Effect(ref effect, _) => self.traversal(effect, &mut inst.args, inst.results.len()),
            _ => None,
        };
        let Some(varied) = varied else { return self.b.append(inst) };
        for (result, value) in inst.results.into_iter().zip(varied) {
            self.b.append(Inst { kind: Kind::Pure(Copy), args: vec![value], results: vec![result], site: inst.site });
        }
    }

    fn instruction(&self) -> Instruction<'a> {
        self.shader.module.instruction(self.sites[self.b.site().0 as usize].instruction)
    }

    fn is_decorated(&self, decoration: Decoration) -> bool {
        self.shader.module.decoration(self.instruction().result, decoration).is_some()
    }

    fn arithmetic(&mut self, op: Op, inst: &Inst) -> Option<Value> {
        let result = match (Rounded::of(op), Inexact::of(op)) {
            (Some(conversion @ (Rounded::UToF | Rounded::SToF)), _) => self.rounded(conversion, &inst.args),
            (Some(rounded), _) => self.contracted(rounded, inst),
            (_, Some(inexact)) => self.inexact(inexact, inst),
            (None, None) => return self.exact(op, inst),
        };
        let relaxed = self.is_decorated(Decoration::RelaxedPrecision);
        Some(self.flushed(if relaxed { self.draw(Draw::Relaxed, &[result]) } else { result }))
    }

    /// A sum or a product, which a compiler may merge with those that made its operands.
    fn contracted(&mut self, rounded: Rounded, inst: &Inst) -> Value {
        let args = self.flushed_args(inst);
        if self.is_decorated(Decoration::NoContraction) {
            return self.rounded(rounded, &args);
        }
        let follows_rounding = inst.args.iter().any(|arg| self.formulas.contains_key(arg));
        let mut result = match rounded.op() {
            op @ (FAdd | FSub) if follows_rounding && !self.rounds_to_nearest => {
                self.draw(Draw::Cancelling { subtracts: op == FSub }, &args)
            }
            _ => self.rounded(rounded, &args),
        };
        for other in self.other_forms(rounded.op(), &inst.args) {
            result = self.either(self.fusing, result, other);
        }
        self.formulas.insert(inst.results[0], (rounded.op(), inst.args.clone()));
        result
    }

    /// The same for doubles, each of which is two words.
    fn wide(&mut self, op: Op, inst: &Inst) -> Option<Vec<Value>> {
        if self.is_decorated(Decoration::NoContraction) {
            return None;
        }
        let (b, (x, y)) = (self.b, inst.args.split_at(2));
        let signed = |double: &[Value]| if op == FSub64 { b.wide(FNeg64, double) } else { double.into() };
        let other = match (op, self.wide_products.get(&x[0]), self.wide_products.get(&y[0])) {
            (FMul64, ..) => {
                self.wide_products.insert(inst.results[0], inst.args.clone());
                return None;
            }
            (Fma64, ..) => b.wide(FAdd64, &[&b.wide(FMul64, &inst.args[..4]), &inst.args[4..]].concat()),
            (_, Some(factors), _) => b.wide(Fma64, &[factors.clone(), signed(y)].concat()),
            (_, _, Some(factors)) => b.wide(Fma64, &[&signed(&factors[..2]), &factors[2..], x].concat()),
            _ => return None,
        };
        let chosen = self.choice(self.fusing);
        Some(
            other
                .into_iter()
                .zip(b.wide(op, &inst.args))
                .map(|(other, own)| b.pure(Select, &[chosen, other, own]))
                .collect(),
        )
    }

    fn inexact(&mut self, inexact: Inexact, inst: &Inst) -> Value {
        let args = self.flushed_args(inst);
        self.formulas.insert(inst.results[0], (inexact.op(), Vec::new()));
        self.draw(Draw::Inexact(inexact), &[&[self.b.pure(inexact.op(), &args)], &args[..]].concat())
    }

    /// An operation with no error of its own, which may yet flush denormals or break ties another way.
    fn exact(&mut self, op: Op, inst: &Inst) -> Option<Value> {
        let b = self.b;
        match op {
            FEq | FNe | FLt | FLe | Floor | Ceil => Some(b.pure(op, &self.flushed_args(inst))),
            RoundEven if self.instruction().operands.get(1) != Some(&(GlslStd450Op::RoundEven as u32)) => {
                Some(self.round(inst.args[0]))
            }
            FToHalf => {
                // Half-precision functions are computed as floats, and have about the same bounds in their own ULP.
                let function = self.formulas.get(&inst.args[0]).is_some_and(|(_, operands)| operands.is_empty());
                let converts = matches!(self.instruction().op, spirv::Op::FConvert | spirv::Op::QuantizeToF16)
                    || self.instruction().operands.get(1) == Some(&(GlslStd450Op::PackHalf2x16 as u32));
                let ulps = if function && !converts { 3 } else { 0 };
                Some(b.pure(op, &[self.draw(Draw::BeforeHalf(ulps), &inst.args)]))
            }
            _ => None,
        }
    }

    /// Fused, regrouped and distributed forms of an operation, with the operations that made its operands.
    fn other_forms(&self, op: Op, args: &[Value]) -> Vec<Value> {
        let b = self.b;
        let made_by = |wanted: Op, value| match self.formulas.get(&value) {
            Some((op, operands)) if *op == wanted => Some([operands[0], operands[1]]),
            _ => None,
        };
        let (x, y, mut forms) = (args[0], args[1], Vec::new());
        if op == Fma {
            return vec![b.pure(FAdd, &[self.rounded(Rounded::FMul, &args[..2]), args[2]])];
        }
        let signed = |value| if op == FSub { b.pure(FNeg, &[value]) } else { value };
        for (inner, negated, other) in [(x, false, signed(y)), (y, op == FSub, x)] {
            let own = |value| if negated { b.pure(FNeg, &[value]) } else { value };
            let terms = made_by(FAdd, inner).or_else(|| made_by(FSub, inner).map(|[p, q]| [p, b.pure(FNeg, &[q])]));
            match (op, made_by(FMul, inner), terms) {
                (FAdd | FSub, Some([p, q]), _) => forms.push(b.pure(Fma, &[own(p), q, other])),
                (FAdd | FSub, _, Some([p, q])) => {
                    for [first, last] in [[p, q], [q, p]] {
                        forms.push(b.pure(FAdd, &[b.pure(FAdd, &[own(first), other]), own(last)]));
                    }
                }
                (FMul, _, Some([p, q])) => forms.push(b.pure(Fma, &[p, other, b.pure(FMul, &[q, other])])),
                _ => {}
            }
        }
        // mix: from * (1 - weight) + to * weight is from + (to - from) * weight.
        if let (FAdd, Some([from, rest]), Some([to, weight])) = (op, made_by(FMul, x), made_by(FMul, y))
            && made_by(FSub, rest) == Some([b.constant(1f32.to_bits()), weight])
        {
            forms.push(b.pure(Fma, &[b.pure(FSub, &[to, from]), weight, from]));
        }
        forms
    }

    /// Halves may go to even, up or down.
    fn round(&mut self, x: Value) -> Value {
        let b = self.b;
        let (even, down) = (b.pure(RoundEven, &[x]), b.pure(Floor, &[x]));
        let halfway = b.pure(FEq, &[b.pure(FSub, &[x, down]), b.constant(0.5f32.to_bits())]);
        let other = self.either(self.precision, down, b.pure(Ceil, &[x]));
        b.pure(Select, &[halfway, self.either(self.precision, even, other), even])
    }

    /// Varies what traversal is told and what it tells. `exec` varies the hits themselves.
    fn traversal(&mut self, effect: &Effect, args: &mut Vec<Value>, result_count: usize) -> Option<Vec<Value>> {
        let b = self.b;
        let query = matches!(effect, Effect::Query(_)).then(|| QueryOperands::of(args));
        let committed = matches!(effect, Effect::Query(QueryOp::Get { committed: true, .. }));
        let object = if let Effect::HitObject(_) = effect { args.clone() } else { Vec::new() };
        let get = |property: Property| match query {
            None if !object.is_empty() => {
                b.effect(Effect::HitObject(HitObjectOp::Get(property)), &object, property.words())
            }
            Some(query) => {
                b.effect(Effect::Query(QueryOp::Get { property, committed }), &query.followed_by(&[]), property.words())
            }
            None => b.effect(Effect::BuiltIn(Input::Ray(property)), &[], property.words()),
        };
        let inverse = || get(Property::WorldToObject);
        let size = |terms: &mut dyn Iterator<Item = Value>| {
            terms.fold(b.constant(0), |sum, term| b.pure(FAdd, &[sum, b.pure(FAbs, &[term])]))
        };
        // The sizes of the terms in each row of the inverse transform, applied to a vector.
        let applied = |vector: Vec<Value>| {
            let matrix = inverse();
            let row = |row| {
                size(&mut vector.iter().zip(matrix.chunks(3)).map(|(&v, column)| b.pure(FMul, &[v, column[row]])))
            };
            vec![row(0), row(1), row(2)]
        };
        let property = match (effect, query) {
            (&Effect::BuiltIn(Input::Ray(property)) | &Effect::Query(QueryOp::Get { property, .. }), _) => property,
            (&Effect::HitObject(HitObjectOp::Get(property)), _) => property,
            (Effect::Report, _) => {
                let (report, attributes) = ReportOperands::split(args);
                *args = ReportOperands { t: self.tied(report.t, || get(Property::RayTMin)[0]), ..report }
                    .followed_by(attributes);
                return None;
            }
            (Effect::Query(QueryOp::Generate), Some(query)) => {
                let t = self.tied(GenerateOperands::of(QueryOperands::split(args).1).t, || get(Property::RayTMin)[0]);
                *args = query.followed_by(&GenerateOperands { t }.followed_by(&[]));
                return None;
            }
            _ => return None,
        };
        let sizes = match property {
            Property::ObjectRayOrigin => {
                applied([get(Property::WorldRayOrigin), vec![b.constant(1f32.to_bits())]].concat())
            }
            Property::ObjectRayDirection => applied(get(Property::WorldRayDirection)),
            Property::WorldToObject => {
                // Elimination mixes the entries of a row, so even an exact zero has an error of the row's size.
                let matrix = inverse();
                let rows = [0, 1, 2].map(|row| size(&mut matrix[row..9].iter().step_by(3).copied()));
                [rows, rows, rows, [size(&mut matrix[9..].iter().copied()); 3]].concat()
            }
            _ => return None,
        };
        let exact = b.effect(effect.clone(), args, result_count);
        Some(exact.into_iter().zip(sizes).map(|(value, size)| self.draw(Draw::Blurred, &[value, size])).collect())
    }

    /// The `t` of a new hit, or the float before it if that is not before the ray's start.
    fn tied(&self, t: Value, t_min: impl FnOnce() -> Value) -> Value {
        let earlier = self.draw(Draw::Tied, &[t]);
        self.b.pure(Select, &[self.b.pure(FLe, &[t_min(), earlier]), earlier, t])
    }

    fn draw(&self, draw: Draw, args: &[Value]) -> Value {
        self.b.effect(Effect::Vary(draw), args, 1)[0]
    }

    fn rounded(&self, op: Rounded, args: &[Value]) -> Value {
        if self.rounds_to_nearest { self.b.pure(op.op(), args) } else { self.draw(Draw::Rounded(op), args) }
    }

    /// `other` in the lanes whose next choice is yes, and `usual` in the rest.
    fn either(&mut self, choices: Value, usual: Value, other: Value) -> Value {
        let chosen = self.choice(choices);
        self.b.pure(Select, &[chosen, other, usual])
    }

    fn choice(&mut self, choices: Value) -> Value {
        self.choices_made += 1;
        let bit = self.b.pure(Shl, &[choices, self.b.constant(self.choices_made % 32)]);
        self.b.pure(SShr, &[bit, self.b.constant(31)])
    }

    fn flushed_args(&self, inst: &Inst) -> Vec<Value> {
        inst.args.iter().map(|&arg| self.flushed(arg)).collect()
    }

    fn flushed(&self, value: Value) -> Value {
        let b = self.b;
        let is_normal = b.known(value).is_some_and(|word| !f32::from_bits(word).is_subnormal());
        if self.keeps_denormals || is_normal || self.formulas.contains_key(&value) {
            return value;
        }
        let tiny = b.pure(FLt, &[b.pure(FAbs, &[value]), self.flush_limit]);
        b.pure(Select, &[tiny, b.pure(And, &[value, b.constant(SIGN)]), value])
    }
}

//! Merges an operation into its only use. That saves a trip through memory, and rounds just the same.

use crate::code::ir::{Body, Kind, Value};
use crate::code::ops::Op::{self, *};

pub fn run(body: &mut Body) {
    multiply_by_exact_reciprocals(body);
    let uses = body.uses();
    let mut definitions = vec![0; body.values.count()];
    let mut kept = vec![true; body.insts.len()];
    let mut block_start = 0;
    for position in 0..body.insts.len() {
        let (earlier, [inst, ..]) = body.insts.split_at_mut(position) else { break };
        inst.results.iter().for_each(|result| definitions[result.index()] = position);
        let inner = |value: Value| {
            let at = definitions[value.index()];
            match earlier.get(at)?.kind {
                Kind::Pure(op) if at > block_start && uses[value.index()] == 1 => Some(op),
                _ => None,
            }
        };
        match (&inst.kind, inst.args.as_slice()) {
            (Kind::Label(_), _) => block_start = position,
            (&Kind::Pure(outer), &[a]) => {
                let at = definitions[a.index()];
                let Some((fused, args)) = inner(a).and_then(|op| unary_rule(outer, op, &earlier[at].args)) else {
                    continue;
                };
                (kept[at], inst.kind, inst.args) = (false, Kind::Pure(fused), args);
            }
            (&Kind::Pure(outer), &[a, b]) => {
                let Some((fused, parts)) = rule(outer, inner(a), inner(b)) else { continue };
                let mut args = Vec::new();
                for (operand, merged) in parts {
                    let value = inst.args[operand];
                    if merged {
                        kept[definitions[value.index()]] = false;
                        args.extend(&earlier[definitions[value.index()]].args);
                    } else {
                        args.push(value);
                    }
                }
                (inst.kind, inst.args) = (Kind::Pure(fused), args);
            }
            _ => {}
        }
    }
    let mut kept = kept.into_iter();
    body.insts.retain(|_| kept.next() == Some(true));
}

/// To divide by a power of two is to multiply by another, which is quicker and merges with more.
fn multiply_by_exact_reciprocals(body: &mut Body) {
    for inst in body.insts.iter_mut().filter(|inst| matches!(inst.kind, Kind::Pure(FDiv))) {
        let Some(divisor) = body.values.known(inst.args[1]).map(f32::from_bits) else { continue };
        if divisor.to_bits() << 9 == 0 && divisor.is_normal() && divisor.recip().is_normal() {
            (inst.kind, inst.args[1]) = (Kind::Pure(FMul), body.values.constant(divisor.recip().to_bits()));
        }
    }
}

/// The operation for `outer(left, right)`, and its operands: which of the two, and whether it gives way to its own.
fn rule(outer: Op, left: Option<Op>, right: Option<Op>) -> Option<(Op, [(usize, bool); 2])> {
    Some(match (outer, left, right) {
        (FAdd, Some(Dot2), Some(FMul)) => (Dot3, [(0, true), (1, true)]),
        (FAdd, Some(FMul), Some(FMul)) => (Dot2, [(0, true), (1, true)]),
        (FSub, Some(FMul), Some(FMul)) => (Det2, [(0, true), (1, true)]),
        (FAdd, Some(FMul), _) => (MulAdd, [(0, true), (1, false)]),
        (FAdd, _, Some(FMul)) => (MulAdd, [(1, true), (0, false)]),
        (FSub, Some(FMul), _) => (MulSub, [(0, true), (1, false)]),
        (FSub, _, Some(FMul)) => (SubMul, [(0, false), (1, true)]),
        (FSub, Some(FAbs), _) => (AbsSub, [(0, true), (1, false)]),
        (FMin, Some(FMax), _) => (Clamp, [(0, true), (1, false)]),
        (IAdd, Some(IMul), _) => (IMulAdd, [(0, true), (1, false)]),
        _ => return None,
    })
}

/// The operation for `outer(inner(args))`, and its operands.
fn unary_rule(outer: Op, inner: Op, args: &[Value]) -> Option<(Op, Vec<Value>)> {
    let roots = || args.chunks(2).map(|pair| (pair[0] == pair[1]).then_some(pair[0])).collect::<Option<_>>();
    Some(match (outer, inner) {
        (Sqrt, Dot2) => (Length2, roots()?),
        (Sqrt, Dot3) => (Length3, roots()?),
        (Floor, FDiv) => (FloorDiv, args.into()),
        _ => return None,
    })
}

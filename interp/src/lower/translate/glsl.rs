//! The `GLSL.std.450` extended instructions, by the formulas of their specification.

use std::f64::consts::PI;

use spirv::GlslStd450Op as Glsl;
use spvray_module::{Result, Scalar};

use super::Translator;
use super::linear::{cofactor, determinant, dot};
use super::num::{FLOAT, INT, Num, UINT, Unary};
use super::values::As::{self, Float, Signed, Unsigned};
use crate::code::finding_kind::Checks;
use crate::code::ops::Op;

/// The position of the first argument, after the set and the instruction's number.
const X: usize = 2;

/// The functions that exist in single and half precision only.
fn elementary(function: Glsl) -> Option<Op> {
    Some(match function {
        Glsl::Sin => Op::Sin,
        Glsl::Cos => Op::Cos,
        Glsl::Tan => Op::Tan,
        Glsl::Asin => Op::Asin,
        Glsl::Acos => Op::Acos,
        Glsl::Atan => Op::Atan,
        Glsl::Sinh => Op::Sinh,
        Glsl::Cosh => Op::Cosh,
        Glsl::Tanh => Op::Tanh,
        Glsl::Asinh => Op::Asinh,
        Glsl::Acosh => Op::Acosh,
        Glsl::Atanh => Op::Atanh,
        Glsl::Exp => Op::Exp,
        Glsl::Exp2 => Op::Exp2,
        Glsl::Log => Op::Log,
        Glsl::Log2 => Op::Log2,
        Glsl::Atan2 => Op::Atan2,
        Glsl::Pow => Op::Pow,
        _ => return None,
    })
}

fn unary<'a>(function: Glsl) -> Option<(As, Unary<'a>)> {
    fn find<'a>(x: Num<'a>, ops: [Op; 2]) -> Num<'a> {
        x.apply(x.sized(ops), &[], INT)
    }
    Some(match function {
        Glsl::Round | Glsl::RoundEven => (Float, Num::round),
        Glsl::Trunc => (Float, Num::trunc),
        Glsl::Floor => (Float, Num::floor),
        Glsl::Ceil => (Float, |x| x.unary([Op::Ceil, Op::Ceil64])),
        Glsl::Fract => (Float, |x| x - x.floor()),
        Glsl::FAbs => (Float, Num::abs),
        Glsl::SAbs => (Signed, Num::abs),
        Glsl::FSign => (Float, |x| x.lit(0).below(x).pick(x.lit(1), x.is_negative().pick(x.lit(-1), x.lit(0)))),
        Glsl::SSign => (Signed, |x| x.clamp(-1, 1)),
        Glsl::Radians => (Float, |x| x * x.lit(PI / 180.0)),
        Glsl::Degrees => (Float, |x| x * x.lit(180.0 / PI)),
        Glsl::Sqrt => (Float, Num::sqrt),
        Glsl::InverseSqrt => (Float, |x| x.unary([Op::InverseSqrt, Op::InverseSqrt64])),
        Glsl::FindILsb => (Unsigned, |x| find(x, [Op::FindLsb, Op::FindLsb64])),
        Glsl::FindUMsb => (Unsigned, |x| find(x, [Op::FindMsb, Op::FindMsb64])),
        Glsl::FindSMsb => (Signed, |x| find(x.is_negative().pick(!x, x), [Op::FindMsb, Op::FindMsb64])),
        _ => return None,
    })
}

impl<'a> Translator<'a> {
    pub(super) fn glsl(&mut self) -> Result<()> {
        use Glsl::*;
        let function = self.it.enumerant(1, Glsl::from_u32)?;
        if let Some(op) = elementary(function) {
            return self.elementary(op);
        }
        if let Some((reading, formula)) = unary(function) {
            return self.each(X, [reading], |_, [x]| formula(x));
        }
        let reading = match function {
            UMin | UMax | UClamp => Unsigned,
            SMin | SMax | SClamp => Signed,
            _ => Float,
        };
        match function {
            FMin | NMin | UMin | SMin => self.each(X, [reading; 2], |_, [x, y]| x.min(y)),
            FMax | NMax | UMax | SMax => self.each(X, [reading; 2], |_, [x, y]| x.max(y)),
            FClamp | NClamp | UClamp | SClamp => self.each(X, [reading; 3], |t, [x, low, high]| {
                t.poison(x.max(low).min(high), high.below(low), "clamp with its minimum above its maximum")
            }),
            FMix => self.each(X, [Float; 3], |_, [x, y, a]| x * (a.lit(1) - a) + y * a),
            Step => self.each(X, [Float; 2], |_, [edge, x]| x.below(edge).pick(x.lit(0), x.lit(1))),
            SmoothStep => self.each(X, [Float; 3], Self::smooth_step),
            Fma => self.fma(X),
            Ldexp => self.each(X, [Float, Signed], |t, [x, exponent]| {
                let exponent = exponent.clamp(-4096, 4096).to(INT);
                let result = x.binary(x.sized([Op::Ldexp, Op::Ldexp64]), exponent);
                t.poison(result, is_finite(x) & !is_finite(result), "ldexp with a result too large")
            }),
            Modf | ModfStruct | Frexp | FrexpStruct => self.split(function),
            Length | Distance | Cross | Normalize | FaceForward | Reflect | Refract => self.geometry(function),
            Determinant | MatrixInverse => self.square_matrix(function),
            PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => self.pack(function),
            UnpackSnorm4x8 | UnpackUnorm4x8 | UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => {
                self.unpack(function)
            }
            PackDouble2x32 | UnpackDouble2x32 => {
                let words = self.data(X)?.words;
                self.define_words(words.to_vec())
            }
            _ => Err(self.it.unsupported(format!("GLSL.std.450 {function:?}"))),
        }
    }

    fn elementary(&mut self, op: Op) -> Result<()> {
        if self.result_component()?.bits() == 64 {
            return Err(self.it.invalid("this function has no double-precision form"));
        }
        match op {
            Op::Pow => self.each(X, [Float; 2], |t, [x, y]| {
                let power = t.poison(x.binary(op, y), x.is_negative(), "pow of a negative number");
                t.poison(power, x.is_zero() & y.at_most(y.lit(0)), "pow of zero with an exponent that is not positive")
            }),
            Op::Atan2 => {
                self.each(X, [Float; 2], |t, [y, x]| t.poison(y.binary(op, x), y.is_zero() & x.is_zero(), "atan(0, 0)"))
            }
            _ => self.each(X, [Float], |_, [x]| x.apply(op, &[], FLOAT)),
        }
    }

    fn smooth_step(&mut self, [low, high, x]: [Num<'a>; 3]) -> Num<'a> {
        let t = ((x - low) / (high - low)).clamp(0, 1);
        let smooth = t * t * (t.lit(3) - t.lit(2) * t);
        // Reversed edges are common, and give the mirrored step on every known GPU.
        match self.lowering.checks {
            Checks::All => self.poison(smooth, high.at_most(low), "smoothstep with edges that do not increase"),
            _ => self.poison(smooth, high.equals(low), "smoothstep with equal edges"),
        }
    }

    /// The functions with two results, of which the second may go through a pointer.
    fn split(&mut self, function: Glsl) -> Result<()> {
        let (mut first, mut second) = (Vec::new(), Vec::new());
        for x in self.nums(X, Float)? {
            if matches!(function, Glsl::Modf | Glsl::ModfStruct) {
                // The fraction keeps the sign of a whole or infinite `x`.
                let zero = x.clamp(-1, 1) * x.lit(0);
                first.push(x.equals(x.trunc()).pick(zero, x - x.trunc()));
                second.push(x.trunc());
            } else {
                let exponent = x.apply(x.sized([Op::Exponent, Op::Exponent64]), &[], INT);
                let what = "frexp of an infinity or NaN";
                first.push(self.poison(x.unary([Op::Significand, Op::Significand64]), !is_finite(x), what));
                second.push(self.poison(exponent, !is_finite(x), what));
            }
        }
        if matches!(function, Glsl::ModfStruct | Glsl::FrexpStruct) {
            return self.define_nums(&[first, second].concat());
        }
        let pointer = self.pointer(X + 1)?;
        if pointer.shape.leaf_count() > 4 {
            return Err(self.wrong_type(X + 1, &pointer.shape));
        }
        self.store(&pointer, &self.stored_as(&second, &pointer.shape)?)?;
        self.define_nums(&first)
    }

    fn geometry(&mut self, function: Glsl) -> Result<()> {
        let x = self.nums(X, Float)?;
        let y = if matches!(function, Glsl::Length | Glsl::Normalize) { x.clone() } else { self.nums(X + 1, Float)? };
        if x.len() != y.len() || function == Glsl::Cross && x.len() != 3 {
            return Err(self.it.invalid("an operand has the wrong number of components"));
        }
        let length = |v: &[Num<'a>]| if v.len() == 1 { v[0].abs() } else { dot(v, v).sqrt() };
        let each =
            |formula: &dyn Fn(Num<'a>, Num<'a>) -> Num<'a>| x.iter().zip(&y).map(|(&x, &y)| formula(x, y)).collect();
        let result: Vec<_> = match function {
            Glsl::Length => vec![length(&x)],
            Glsl::Distance => vec![length(&each(&|x, y| x - y) as &Vec<_>)],
            Glsl::Normalize => each(&|component, _| component / length(&x)),
            Glsl::Cross => [(1, 2), (2, 0), (0, 1)].map(|(i, j)| x[i] * y[j] - y[i] * x[j]).to_vec(),
            Glsl::FaceForward => {
                let facing = dot(&self.nums(X + 2, Float)?, &y).is_negative();
                each(&|normal, _| facing.pick(normal, -normal))
            }
            Glsl::Reflect => {
                let twice = x[0].lit(2) * dot(&y, &x);
                each(&|incident, normal| incident - twice * normal)
            }
            _ => {
                let (eta, cosine, one) = (self.num(X + 2, Float)?.to(x[0].ty), dot(&y, &x), x[0].lit(1));
                let k = one - eta * eta * (one - cosine * cosine);
                let bend = eta * cosine + k.sqrt();
                each(&|incident, normal| k.is_negative().pick(one.lit(0), eta * incident - bend * normal))
            }
        };
        self.define_nums(&result)
    }

    fn square_matrix(&mut self, function: Glsl) -> Result<()> {
        let matrix = self.matrix(X)?;
        let size = matrix.len();
        if size < 2 || matrix[0].len() != size {
            return Err(self.it.invalid("the operand is not a square matrix"));
        }
        let determinant = determinant(&matrix);
        if function == Glsl::Determinant {
            return self.define_nums(&[determinant]);
        }
        let divisor = self.poison(determinant, determinant.is_zero(), "the inverse of a singular matrix");
        let inverse: Vec<_> = (0..size * size).map(|n| cofactor(&matrix, n % size, n / size) / divisor).collect();
        self.define_nums(&inverse)
    }

    fn pack(&mut self, function: Glsl) -> Result<()> {
        let (bits, signed) = packed_field(function);
        let components = self.nums(X, Float)?;
        if components.len() as u32 * bits != 32 {
            return Err(self.it.invalid("the operand has the wrong number of components"));
        }
        let mut packed = self.uint(0);
        for (x, index) in components.into_iter().zip(0..) {
            let field = match signed {
                None => self.as_uint(x.stored_as(Scalar::Float(16))[0]),
                Some(signed) => {
                    let scale = x.lit((1u32 << (bits - u32::from(signed))) - 1);
                    (x.clamp(-i32::from(signed), 1) * scale).round().to(INT) & self.uint((1 << bits) - 1)
                }
            };
            packed = packed | field << (index * bits);
        }
        self.define_nums(&[packed])
    }

    fn unpack(&mut self, function: Glsl) -> Result<()> {
        let ((bits, signed), packed) = (packed_field(function), self.num(X, Unsigned)?.to(UINT));
        let component = |index: u32| {
            let field = packed.signed(signed == Some(true)) << (32 - bits * (index + 1)) >> (32 - bits);
            let Some(signed) = signed else { return field.apply(Op::HalfToF, &[], FLOAT) };
            let whole = field.signed(true).to(FLOAT);
            let scaled = whole / whole.lit((1u32 << (bits - u32::from(signed))) - 1);
            if signed { scaled.max(scaled.lit(-1)) } else { scaled }
        };
        self.define_nums(&(0..32 / bits).map(component).collect::<Vec<_>>())
    }
}

/// The width of a packed field and, unless it is a half, whether it is signed.
fn packed_field(function: Glsl) -> (u32, Option<bool>) {
    match function {
        Glsl::PackSnorm4x8 | Glsl::UnpackSnorm4x8 => (8, Some(true)),
        Glsl::PackUnorm4x8 | Glsl::UnpackUnorm4x8 => (8, Some(false)),
        Glsl::PackSnorm2x16 | Glsl::UnpackSnorm2x16 => (16, Some(true)),
        Glsl::PackUnorm2x16 | Glsl::UnpackUnorm2x16 => (16, Some(false)),
        _ => (16, None),
    }
}

fn is_finite(x: Num) -> Num {
    x.abs().below(x.lit(f64::INFINITY))
}

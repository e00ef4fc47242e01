//! Pure operations. [`table`] gives each one's meaning, once, as a scalar function; this module lifts it over lanes.
//!
//! Constant folding, atomics and subgroup reductions call the same functions through [`Op::eval`]. An operation is
//! total: dead lanes hold junk and are computed with the rest.

mod table;

use fearless_simd::{Level, Simd};

pub use self::table::Op;
use super::lanes::{LANES, Mask, Reg, Register};
use super::math;

/// The most words that an operation reads.
pub const MAX_ARGS: usize = 6;

/// An operation with its registers. A 64-bit operand or result takes two, the low word first.
#[derive(Clone, Copy, Debug)]
pub struct LaneOp {
    pub op: Op,
    pub results: [Reg; 2],
    pub args: [Reg; MAX_ARGS],
    /// Whether its result, which is then one word, is written only to the lanes in [`LIVE`].
    pub masked: bool,
}

/// The register that holds the running lanes, as [`Register::set_to_mask`] gives them.
pub const LIVE: Reg = Reg(0);

impl LaneOp {
    pub fn reads_live(&self) -> bool {
        self.masked || matches!(self.op, Op::Sin | Op::Cos | Op::Tan)
    }
}

/// Runs `ops` in all lanes. If `live` is given, [`LIVE`] is set to it first.
pub fn run(level: Level, registers: &mut [Register], ops: &[LaneOp], live: Option<Mask>) {
    if let Some(live) = live {
        registers[LIVE].set_to_mask(level, live);
    }
    // Each level is a copy of the whole table, so only those that gain much have one.
    match level {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(simd) => simd.vectorize(
            #[inline(always)]
            || run_inlined(registers, ops),
        ),
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(simd) => simd.vectorize(
            #[inline(always)]
            || run_inlined(registers, ops),
        ),
        _ => run_baseline(registers, ops),
    }
}

#[inline(never)]
fn run_baseline(registers: &mut [Register], ops: &[LaneOp]) {
    run_inlined(registers, ops);
}

#[inline(always)]
fn run_inlined(registers: &mut [Register], ops: &[LaneOp]) {
    for step in ops {
        let op = match step.op {
            Op::Sin if !any_far(registers, step) => Op::SinNear,
            Op::Cos if !any_far(registers, step) => Op::CosNear,
            Op::Tan if !any_far(registers, step) => Op::TanNear,
            op => op,
        };
        op.apply(registers, step);
    }
}

/// Whether some live lane holds an angle that needs the slow, exact argument reduction.
#[inline(always)]
fn any_far(registers: &[Register], step: &LaneOp) -> bool {
    let angles = registers[step.args[0]].0.iter().zip(&registers[LIVE].0).map(|(angle, live)| angle & live);
    angles.fold(false, |far, angle| far | (f32::from_bits(angle).abs() > math::NEAR))
}

#[inline(always)]
fn store(registers: &mut [Register], step: &LaneOp, mut result: Register) {
    if step.masked {
        let (live, old) = (&registers[LIVE], &registers[step.results[0]]);
        (0..LANES).for_each(|lane| result[lane] = old[lane] ^ (result[lane] ^ old[lane]) & live[lane]);
    }
    registers[step.results[0]] = result;
}

/// A type that lives in one or two words.
pub trait Bits: Copy {
    const WORDS: usize;
    const SINGLE_FLOAT: bool = false;

    fn from_words(low: u32, high: u32) -> Self;
    fn to_words(self) -> [u32; 2];
}

macro_rules! bits {
    ($($ty:ty, $words:literal, $float:literal: |$raw:ident| $decode:expr, |$value:ident| $encode:expr;)*) => {$(
        impl Bits for $ty {
            const WORDS: usize = $words;
            const SINGLE_FLOAT: bool = $float;

            #[inline(always)]
            fn from_words(low: u32, high: u32) -> Self {
                let $raw = u64::from(high) << 32 | u64::from(low);
                $decode
            }

            #[inline(always)]
            fn to_words(self) -> [u32; 2] {
                let $value = self;
                let raw: u64 = $encode;
                [raw as u32, (raw >> 32) as u32]
            }
        }
    )*};
}

// True is all ones and false is zero, as SIMD comparisons give them. Only the sign bit is read, as SIMD blends do.
bits! {
    bool, 1, false: |raw| (raw as i32) < 0, |value| if value { u32::MAX.into() } else { 0 };
    u32, 1, false: |raw| raw as u32, |value| value.into();
    i32, 1, false: |raw| raw as i32, |value| value.cast_unsigned().into();
    f32, 1, true: |raw| f32::from_bits(raw as u32), |value| value.to_bits().into();
    u64, 2, false: |raw| raw, |value| value;
    i64, 2, false: |raw| raw.cast_signed(), |value| value.cast_unsigned();
    f64, 2, false: |raw| f64::from_bits(raw), |value| value.to_bits();
}

pub const TRUE: u32 = u32::MAX;

/// Takes the next operand's one or two items.
#[inline(always)]
fn take<T: Bits, W: Copy>(items: &[W], next: &mut usize) -> [W; 2] {
    *next += T::WORDS;
    [items[*next - T::WORDS], items[*next - 1]]
}

/// Computes a result for every lane. It is stored last, so it may share a register with an operand.
#[inline(always)]
fn each_lane<T: Bits>(value: impl Fn(usize) -> T) -> [Register; 2] {
    let (mut low, mut high) = (Register::ZERO, Register::ZERO);
    for lane in 0..LANES {
        [low[lane], high[lane]] = value(lane).to_words();
    }
    [low, high]
}

/// A row that is compiled into the dispatch loop, once for each instruction set.
#[inline(always)]
fn hot(work: impl FnOnce()) {
    work();
}

/// A row that is rare or does not vectorise, and is compiled once.
#[inline(never)]
fn cold(work: impl FnOnce()) {
    work();
}

macro_rules! operations {
    ($($(#[$doc:meta])* $heat:ident $name:ident($($arg:ident: $ty:ty),*) -> $result:ty = $meaning:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$doc])* $name),*
        }

        impl Op {
            /// The number of words in each operand.
            pub fn operand_words(self) -> &'static [usize] {
                match self {
                    $(Self::$name => &[$(<$ty>::WORDS),*]),*
                }
            }

            pub fn result_words(self) -> usize {
                match self {
                    $(Self::$name => <$result>::WORDS),*
                }
            }

            /// Whether the operands and the result are all 32-bit floats.
            pub fn is_float_arithmetic(self) -> bool {
                match self {
                    $(Self::$name => ![<$result>::SINGLE_FLOAT, $(<$ty>::SINGLE_FLOAT),*].contains(&false)),*
                }
            }

            /// The result in one lane.
            pub fn eval(self, words: &[u32]) -> [u32; 2] {
                let next = &mut 0;
                match self {
                    $(Self::$name => {
                        $(let $arg = take::<$ty, _>(words, next);)*
                        $(let $arg = <$ty>::from_words($arg[0], $arg[1]);)*
                        <$result>::to_words($meaning)
                    })*
                }
            }

            #[inline(always)]
            pub(super) fn apply(self, registers: &mut [Register], step: &LaneOp) {
                match self {
                    $(Self::$name => super::$heat(#[inline(always)] || {
                        let next = &mut 0;
                        $(let $arg = take::<$ty, _>(&step.args, next);)*
                        $(let $arg = [&registers[$arg[0]], &registers[$arg[1]]];)*
                        let [low, high] = each_lane::<$result>(#[inline(always)] |lane| {
                            $(let $arg = <$ty>::from_words($arg[0][lane], $arg[1][lane]);)*
                            $meaning
                        });
                        super::store(registers, step, low);
                        if <$result>::WORDS == 2 {
                            registers[step.results[1]] = high;
                        }
                    })),*
                }
            }
        }
    };
}

use operations;

#[cfg(test)]
mod tests {
    use super::Op;

    #[test]
    fn conversions_to_integers_agree_with_the_language() {
        for word in (0..1 << 16).flat_map(|high: u32| [0, 1, 0xFFFF].map(|low| high << 16 | low)) {
            let float = f32::from_bits(word);
            assert_eq!([Op::FToU, Op::FToS].map(|op| op.eval(&[word])[0]), [float as u32, float as i32 as u32]);
        }
    }

    #[test]
    fn division_agrees_with_the_processor() {
        let near = |centre: u32| (0..7).map(move |step| centre.wrapping_add(step).wrapping_sub(3));
        let words =
            Vec::from_iter((0..32).flat_map(|bit| [1 << bit, u32::MAX << bit, u32::MAX / (bit + 1)]).flat_map(near));
        for (&a, &b) in words.iter().flat_map(|a| words.iter().filter(|&&b| b != 0).map(move |b| (a, b))) {
            let (x, y) = (a.cast_signed(), b.cast_signed());
            let got = [Op::UDiv, Op::URem, Op::SDiv, Op::SRem].map(|op| op.eval(&[a, b])[0]);
            assert_eq!(got, [a / b, a % b, x.wrapping_div(y) as u32, x.wrapping_rem(y) as u32], "{a} by {b}");
        }
    }
}

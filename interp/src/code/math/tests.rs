//! Every function against the standard library's double precision.

use std::f64::consts::FRAC_PI_2;

use rayon::prelude::*;

use super::*;

type Unary = (&'static str, fn(f32) -> f32, fn(f64) -> f64);

const UNARY: [Unary; 16] = [
    ("sin", sin, f64::sin),
    ("cos", cos, f64::cos),
    ("tan", tan, f64::tan),
    ("asin", asin, f64::asin),
    ("acos", acos, f64::acos),
    ("atan", atan, f64::atan),
    ("sinh", sinh, f64::sinh),
    ("cosh", cosh, f64::cosh),
    ("tanh", tanh, f64::tanh),
    ("asinh", asinh, libm::asinh),
    ("acosh", acosh, |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    ("atanh", atanh, libm::atanh),
    ("exp", exp, f64::exp),
    ("exp2", exp2, f64::exp2),
    ("log", log, f64::ln),
    ("log2", log2, f64::log2),
];

/// The error in units of the last place at `exact`. A wrong sign, limit or NaN is infinitely wrong.
fn ulps(value: f32, exact: f64) -> f64 {
    let rounded = if exact.is_nan() { f32::NAN } else { exact as f32 };
    if !value.is_finite() || !rounded.is_finite() || exact == 0.0 || value.signum() != rounded.signum() {
        return if value.to_bits() == rounded.to_bits() { 0.0 } else { f64::INFINITY };
    }
    let binade = f64::from_bits(exact.to_bits() & 0x7FF << 52).max(f32::MIN_POSITIVE.into());
    (f64::from(value) - exact).abs() / (binade * f64::from(f32::EPSILON))
}

/// Scatters the integers over the floats, one to one.
fn scattered(index: u32) -> f32 {
    let mixed = index.wrapping_mul(0x9E37_79B9);
    f32::from_bits((mixed ^ mixed >> 15).wrapping_mul(0x2C1B_3C6D))
}

/// Scatters the integers evenly over [-limit, limit].
fn within(limit: f32, index: u32) -> f32 {
    scattered(index).to_bits() as i32 as f32 / i32::MAX as f32 * limit
}

/// Limits, integers and the points where a method changes, with their neighbours, of both signs.
fn edges() -> Vec<f32> {
    let limits = [0.0, f32::MIN_POSITIVE, f32::MAX, f32::INFINITY, f32::NAN, f32::from_bits(0x7F80_1234), NEAR];
    let ordinary = [1.0 / 8192.0, 0.5, 0.5f32.sqrt(), 1.0, 1.5, 2.0, 3.0, 126.0, 128.0, 149.0, 150.0, NEAR / 2.0];
    let overflows = [87.33655, 88.72284, 89.415985, 103.97208];
    let points = limits.into_iter().chain(ordinary).chain(overflows);
    points.flat_map(|x| [x.next_down(), x, x.next_up()]).flat_map(|x| [x, -x]).collect()
}

#[track_caller]
fn check(name: &str, errors: impl ParallelIterator<Item = (f64, [f32; 2])>) {
    let (error, at) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    println!("{name}: {error:.3} ULP at {at:?}");
    assert!(error <= 2.0, "{name} is {error} ULP off at {at:?}");
}

fn check_unary(functions: &[Unary], arguments: impl ParallelIterator<Item = f32> + Clone) {
    for (name, ours, exact) in functions {
        check(name, arguments.clone().map(|x| (ulps(ours(x), exact(x.into())), [x, 0.0])));
    }
}

fn check_binary(arguments: impl ParallelIterator<Item = [f32; 2]> + Clone) {
    // A signalling NaN may or may not be quieted on its way into a double, and `powf` tells the two kinds apart.
    let wide = |x: f32| if x.is_nan() { f64::NAN } else { x.into() };
    check("pow", arguments.clone().map(|[x, y]| (ulps(pow(x, y), wide(x).powf(wide(y))), [x, y])));
    check("atan2", arguments.map(|[y, x]| (ulps(atan2(y, x), wide(y).atan2(wide(x))), [y, x])));
}

#[test]
fn unary_functions_are_within_2_ulp() {
    let sample = (0..1 << 17).into_par_iter().flat_map_iter(|i| [scattered(i), within(1.5, i), within(160.0, i)]);
    check_unary(&UNARY, sample.chain(edges()));
}

#[test]
fn angles_close_to_an_axis_keep_their_precision() {
    let multiples = (1..1 << 18).into_par_iter().flat_map_iter(|k| [k, 41 * k]).map(|k| f64::from(k) * FRAC_PI_2);
    // Of all floats, this is the closest to a multiple of π/2.
    let closest = 16_367_173.0 * 2f32.powi(72);
    check_unary(&UNARY[..3], multiples.map(|x| x as f32).chain([closest]));
}

#[test]
fn binary_functions_are_within_2_ulp() {
    let edges = edges();
    check_binary(edges.par_iter().flat_map_iter(|&x| edges.iter().map(move |&y| [x, y])));
    check_binary((0..1 << 18).into_par_iter().flat_map_iter(|i| {
        let (any, small) = (scattered(i), within(2.0, i));
        // These exponents spread the results over the whole range.
        let spread = |x: f32| [x.abs(), within(155.0, !i) / x.abs().log2()];
        [[any, scattered(!i)], [small, within(2.0, !i)], [small, within(40.0, !i).round()], spread(any), spread(small)]
    }));
}

#[test]
fn results_that_a_float_holds_are_exact() {
    for exponent in -149..128 {
        let power = 2f64.powi(exponent) as f32;
        assert_eq!((exp2(exponent as f32), log2(power), pow(2.0, exponent as f32)), (power, exponent as f32, power));
    }
    for n in (1..4096).map(|n| n as f32) {
        assert_eq!((pow(n, 1.0), pow(-n, 2.0), pow(n * n, 0.5)), (n, n * n, n));
    }
    assert_eq!([exp(0.0), cos(0.0), cosh(0.0), sin(FRAC_PI_2 as f32), tanh(f32::INFINITY)], [1.0; 5]);
}

#[test]
#[ignore = "takes about half an hour of processor time"]
fn every_float_is_within_2_ulp() {
    check_unary(&UNARY, (0..=u32::MAX).into_par_iter().map(f32::from_bits));
}

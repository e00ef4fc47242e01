//! The inverse trigonometric functions.

use std::f64::consts::{FRAC_PI_2, PI};

use super::{or_nan, polynomial};

#[inline(always)]
pub fn asin(x: f32) -> f32 {
    let (reflected, angle) = asin_reduced(x);
    let angle = if reflected { FRAC_PI_2 - 2.0 * angle } else { angle };
    or_nan(x.abs() <= 1.0, (angle as f32).copysign(x))
}

#[inline(always)]
pub fn acos(x: f32) -> f32 {
    let (reflected, angle) = asin_reduced(x);
    let angle = if reflected { 2.0 * angle } else { FRAC_PI_2 - angle };
    or_nan(x.abs() <= 1.0, (if x < 0.0 { PI - angle } else { angle }) as f32)
}

/// asin |x| up to 1/2. Above, where that is too steep to fit, it reflects: asin √((1 - |x|) / 2), half of acos |x|.
#[inline(always)]
fn asin_reduced(x: f32) -> (bool, f64) {
    // Within 2^-27.8 on [0, 1/2].
    const FIT: [f64; 6] =
        [0.9999999955689, 0.1666679023236, 0.07494432029927, 0.04555043356678, 0.02385718063619, 0.04263707550093];
    let magnitude = f64::from(x.abs());
    let reflected = magnitude > 0.5;
    let square = if reflected { 0.5 - 0.5 * magnitude } else { magnitude * magnitude };
    (reflected, square.sqrt() * polynomial(square, FIT))
}

#[inline(always)]
pub fn atan(x: f32) -> f32 {
    atan2(x, 1.0)
}

#[inline(always)]
pub fn atan2(y: f32, x: f32) -> f32 {
    // Within 2^-28.7 on [0, 1].
    const FIT: [f64; 10] = [
        0.9999999976239,
        -0.3333328360097,
        0.1999826531933,
        -0.1426192729295,
        0.1094200534673,
        -0.0837725071122,
        0.05755110214223,
        -0.030803679822,
        0.01072648403289,
        -0.001753833049331,
    ];
    // Fold into the first octant. Two zeros lie on the axis, and two infinities on the diagonal.
    let steep = y.abs() > x.abs();
    let (rise, run) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let (rise, run) = if rise == f32::INFINITY { (1.0, 1.0) } else { (rise, run) };
    let slope = f64::from(rise) / f64::from(if run == 0.0 { 1.0 } else { run });
    let angle = slope * polynomial(slope * slope, FIT);
    let angle = if steep { FRAC_PI_2 - angle } else { angle };
    let angle = if x.is_sign_negative() { PI - angle } else { angle };
    or_nan(!x.is_nan() & !y.is_nan(), (angle as f32).copysign(y))
}

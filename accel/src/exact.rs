//! Arithmetic whose sign is never a rounding error. The methods are those of Shewchuk's "Adaptive Precision
//! Floating-Point Arithmetic and Fast Robust Geometric Predicates". No operand here can overflow or underflow a
//! double, as each is made of a few floats.

/// `a * b - c * d`, with the exact sign.
#[inline(always)]
pub(crate) fn difference_of_products(a: f64, b: f64, c: f64, d: f64) -> f64 {
    // Rounding is monotonic, so products that round apart are in their true order.
    let difference = a * b - c * d;
    if difference != 0.0 { difference } else { product_error(a, b) - product_error(c, d) }
}

/// What rounding takes from `a * b`.
#[cold]
fn product_error(a: f64, b: f64) -> f64 {
    let halves = |x: f64| {
        let scaled = x * f64::from((1 << 27) + 1);
        let high = scaled - (scaled - x);
        (high, x - high)
    };
    let ((a_high, a_low), (b_high, b_low)) = (halves(a), halves(b));
    a_low * b_low - (a * b - a_high * b_high - a_low * b_high - a_high * b_low)
}

/// Whether six terms add up to exactly zero.
pub(crate) fn sum_is_zero(mut terms: [f64; 6]) -> bool {
    // Five roundings cannot move a sum this far.
    let magnitude: f64 = terms.iter().map(|term| term.abs()).sum();
    if terms.iter().sum::<f64>().abs() > 8.0 * f64::EPSILON * magnitude {
        return false;
    }
    // Rewrite the terms, keeping their total, until no two have a bit position in common.
    for next in 1..terms.len() {
        for earlier in 0..next {
            let (a, b) = (terms[next], terms[earlier]);
            let sum = a + b;
            let b_part = sum - a;
            (terms[next], terms[earlier]) = (sum, (a - (sum - b_part)) + (b - b_part));
        }
    }
    terms == [0.0; 6]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_that_round_together_are_told_apart() {
        let n = f64::from(1 << 30);
        assert_eq!(difference_of_products(n + 1.0, n - 1.0, n, n), -1.0);
        assert_eq!(difference_of_products(n + 1.0, 6.0 * n + 6.0, 2.0 * n + 2.0, 3.0 * n + 3.0), 0.0);
    }

    #[test]
    fn a_small_term_is_not_absorbed() {
        assert!(!sum_is_zero([1e30, 1e-30, -1e30, 1.0, -1.0, 0.0]));
        assert!(sum_is_zero([1e30, 1e-30, 1.0, -1e30, -1.0, -1e-30]));
    }
}

//! Expectations about scalars and bytes.

use spvray_module::{Number, Scalar};

use super::mismatch::Tally;
use super::{Comparator, Difference, Element, ExpectedValue, Mismatch, Tolerance};

pub(super) fn check(values: &[ExpectedValue], bytes: &[u8]) -> Result<(), Mismatch> {
    let mut tally = Tally::default();
    for value in values {
        let &ExpectedValue { offset, scalar, comparator, expected, tolerance, .. } = value;
        let rounded = match scalar {
            Scalar::Float(_) => scalar.encode(expected).map_or(expected, |bits| scalar.decode(bits)),
            _ => expected,
        };
        let got = bytes.get(offset..).and_then(|bytes| scalar.read(bytes));
        let near = |got| comparator == Comparator::Equal && tolerance.admits(got, expected);
        tally.record(got.is_some_and(|got| comparator.holds(got, rounded, tolerance) || near(got)), || {
            let inexact =
                tolerance != Tolerance::EXACT && matches!(comparator, Comparator::Equal | Comparator::NotEqual);
            let margin = if inexact { format!(" {tolerance}") } else { String::new() };
            Difference {
                at: value.label.clone().unwrap_or_else(|| format!("{scalar} at byte {offset}")),
                got: got.map_or_else(|| format!("nothing, as there are {} bytes", bytes.len()), |got| got.to_string()),
                expected: format!("{}{rounded}{margin}", comparator.prefix()),
            }
        });
    }
    tally.finish("value", "what is expected", 0)
}

pub(super) fn same(bytes: &[u8], other: &[u8], name: &str) -> Result<(), Mismatch> {
    if bytes == other {
        return Ok(());
    }
    let mut tally = Tally::default();
    for (offset, (got, expected)) in bytes.iter().zip(other).enumerate() {
        tally.record(got == expected, || Difference {
            at: format!("byte {offset}"),
            got: format!("{got:#04x}"),
            expected: format!("{expected:#04x}"),
        });
    }
    tally.finish("byte", &format!("`{name}`"), 0)
}

/// NaN if any scalar is, or if there are none.
pub(super) fn root_mean_square(element: &Element, bytes: &[u8], other: &[u8]) -> f64 {
    let size = element.size.max(1);
    let (mut sum, mut count) = (0.0, 0.0);
    for (one, other) in bytes.chunks_exact(size).zip(other.chunks_exact(size)) {
        for &(offset, scalar) in &element.scalars {
            let read =
                |bytes: &[u8]| bytes.get(offset..).and_then(|it| scalar.read(it)).map_or(f64::NAN, Number::to_f64);
            let difference = read(one) - read(other);
            sum += difference * difference;
            count += 1.0;
        }
    }
    (sum / count).sqrt()
}

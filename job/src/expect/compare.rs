//! Comparing two numbers.

use std::cmp::Ordering;
use std::fmt;

use approx::abs_diff_eq;
use spvray_module::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// A value passes if it is within either bound.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    pub absolute: f64,
    /// A fraction of the expected value.
    pub relative: f64,
}

impl Tolerance {
    pub const EXACT: Self = Self { absolute: 0.0, relative: 0.0 };

    pub fn absolute(absolute: f64) -> Self {
        Self { absolute, relative: 0.0 }
    }

    pub fn relative(relative: f64) -> Self {
        Self { absolute: 0.0, relative }
    }

    /// No tolerance reaches NaN or an infinity: each matches only where it is what was expected.
    pub fn admits(self, got: Number, expected: Number) -> bool {
        let bound = self.absolute.max(self.relative * expected.to_f64().abs());
        if let (Number::Int(got), Number::Int(expected)) = (got, expected) {
            return got.abs_diff(expected) <= bound as u128;
        }
        let (got, expected) = (got.to_f64(), expected.to_f64());
        if got.is_finite() && expected.is_finite() {
            abs_diff_eq!(got, expected, epsilon = bound)
        } else {
            got == expected || got.is_nan() && expected.is_nan()
        }
    }
}

impl Comparator {
    /// NaN is neither less nor greater than anything.
    pub fn holds(self, got: Number, expected: Number, tolerance: Tolerance) -> bool {
        let order = match (got, expected) {
            (Number::Int(got), Number::Int(expected)) => Some(got.cmp(&expected)),
            _ => got.to_f64().partial_cmp(&expected.to_f64()),
        };
        match self {
            Self::Equal => tolerance.admits(got, expected),
            Self::NotEqual => !tolerance.admits(got, expected),
            Self::Less => order.is_some_and(Ordering::is_lt),
            Self::LessOrEqual => order.is_some_and(Ordering::is_le),
            Self::Greater => order.is_some_and(Ordering::is_gt),
            Self::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
        }
    }

    /// The words that go before the expected value.
    pub(super) fn prefix(self) -> &'static str {
        match self {
            Self::Equal => "",
            Self::NotEqual => "anything but ",
            Self::Less => "less than ",
            Self::LessOrEqual => "at most ",
            Self::Greater => "more than ",
            Self::GreaterOrEqual => "at least ",
        }
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (absolute, percent) = (self.absolute as f32, (self.relative * 100.0) as f32);
        match (self.absolute > 0.0, self.relative > 0.0) {
            (_, false) => write!(f, "± {absolute:?}"),
            (false, true) => write!(f, "± {percent:?}%"),
            (true, true) => write!(f, "± {absolute:?} or {percent:?}%"),
        }
    }
}

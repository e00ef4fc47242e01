//! What a job's resources must hold.

mod compare;
mod failure;
mod mismatch;
mod reference;
mod texels;
mod values;

use std::sync::Arc;

use spvray_module::{Number, Scalar};

pub use self::compare::{Comparator, Tolerance};
pub use self::failure::Failure;
pub use self::mismatch::{Difference, Mismatch};
pub use self::reference::{Reference, Rendered};
use crate::{Format, Job, Resource};

#[derive(Clone, Debug)]
pub struct Expectation {
    /// Where it was written, such as `job.toml:12`.
    pub place: String,
    pub resource: Resource,
    pub condition: Condition,
}

#[derive(Clone, Debug)]
pub enum Condition {
    Values(Arc<Vec<ExpectedValue>>),
    /// The same bytes as another resource.
    SameAs(Resource),
    /// The root-mean-square difference from another resource of the same size is at most `limit`.
    RootMeanSquare {
        other: Resource,
        element: Element,
        limit: f64,
    },
    /// With four 8-bit channels to a texel, each channel's histogram is within `limit` of that in another resource, by
    /// earth mover's distance on a scale of 0 to 1.
    Histogram {
        other: Resource,
        limit: f64,
    },
    Color(Color),
    /// The first level and layer of an image match a picture.
    Reference(Reference),
}

/// Holds if `got comparator expected`.
#[derive(Clone, Debug)]
pub struct ExpectedValue {
    /// In bytes.
    pub offset: usize,
    pub scalar: Scalar,
    pub comparator: Comparator,
    /// A float is compared as rounded to `scalar`. A tolerance reaches from the unrounded value too.
    pub expected: Number,
    /// For `Equal` and `NotEqual`.
    pub tolerance: Tolerance,
    /// What messages call it, such as `hits[3].t`.
    pub label: Option<String>,
}

/// What a resource is an array of.
#[derive(Clone, Debug, PartialEq)]
pub struct Element {
    /// In bytes, with padding.
    pub size: usize,
    /// Each scalar, and its offset.
    pub scalars: Vec<(usize, Scalar)>,
}

/// Every texel of a rectangle has one colour. The resource is read as rows of `row_length` texels.
#[derive(Clone, Debug)]
pub struct Color {
    pub format: Format,
    pub row_length: u32,
    pub origin: [u32; 2],
    pub size: [u32; 2],
    /// Red, green, blue and alpha, as a shader would read them. `None` allows anything.
    pub channels: [Option<f64>; 4],
    pub tolerance: [Tolerance; 4],
}

impl Expectation {
    /// `bytes` gives a resource's present contents.
    pub fn check(&self, job: &Job, bytes: &mut dyn FnMut(Resource) -> Vec<u8>) -> Result<(), Failure> {
        let got = bytes(self.resource);
        let mut against = |other| {
            let (name, bytes) = (job.name_of(other), bytes(other));
            if bytes.len() != got.len() {
                return Err(Mismatch::Shape(format!("it has {} bytes, but `{name}` has {}", got.len(), bytes.len())));
            }
            Ok((name, bytes))
        };
        let outcome = match &self.condition {
            Condition::Values(values) => values::check(values, &got),
            Condition::SameAs(other) => against(*other).and_then(|(name, other)| values::same(&got, &other, name)),
            Condition::RootMeanSquare { other, element, limit } => against(*other).and_then(|(name, other)| {
                within("root-mean-square error", values::root_mean_square(element, &got, &other), *limit, name)
            }),
            Condition::Histogram { other, limit } => against(*other).and_then(|(name, other)| {
                within("histogram distance", texels::histogram_distance(&got, &other), *limit, name)
            }),
            Condition::Color(color) => color.check(&got),
            Condition::Reference(reference) => match self.resource {
                Resource::Image(image) => reference.check(&job.images[image], &got),
                _ => Err(Mismatch::Shape("only an image can be compared with a picture".into())),
            },
        };
        outcome.map_err(|mismatch| Failure {
            place: self.place.clone(),
            resource: job.name_of(self.resource).into(),
            mismatch: Box::new(mismatch),
            rendered: match (&self.condition, self.resource) {
                (Condition::Reference(reference), Resource::Image(image)) => {
                    Some(Box::new(Rendered::new(job, image, got, reference)))
                }
                _ => None,
            },
        })
    }
}

fn within(measure: &'static str, distance: f64, limit: f64, other: &str) -> Result<(), Mismatch> {
    if distance <= limit { Ok(()) } else { Err(Mismatch::Distance { measure, other: other.into(), distance, limit }) }
}

//! Expectations against literal bytes.

use std::sync::Arc;

use spvray_job::*;
use spvray_module::{Number, Scalar};

/// Checks `condition` on the first of two buffers.
fn check(bytes: [&[u8]; 2], condition: impl FnOnce(Resource) -> Condition) -> Result<(), String> {
    let mut job = Job::default();
    let [resource, other] = [("got", bytes[0]), ("other", bytes[1])].map(|(name, bytes)| {
        Resource::Buffer(job.buffers.add(Buffer { name: name.into(), data: bytes.to_vec().into(), address: None }))
    });
    run(&job, resource, condition(other))
}

fn run(job: &Job, resource: Resource, condition: Condition) -> Result<(), String> {
    let expectation = Expectation { place: "job:7".into(), resource, condition };
    expectation.check(job, &mut |resource| job.initial_bytes(resource).to_vec()).map_err(|failure| failure.to_string())
}

fn float(offset: usize, expected: f64, label: Option<&str>) -> ExpectedValue {
    ExpectedValue {
        offset,
        scalar: Scalar::Float(32),
        comparator: Comparator::Equal,
        expected: Number::Float(expected),
        tolerance: Tolerance::EXACT,
        label: label.map(String::from),
    }
}

#[test]
fn a_failure_names_the_place_the_count_and_the_values() {
    let bytes = [0.1f32, 2.0].map(f32::to_le_bytes);
    let values = vec![float(0, 0.1, None), float(4, 2.5, Some("hits[1].t")), float(8, 0.0, None)];
    assert_eq!(
        check([bytes.as_flattened(), &[]], |_| Condition::Values(Arc::new(values))).unwrap_err(),
        "job:7: `got`: 2 of 3 values differ from what is expected\n  hits[1].t: got 2.0, expected 2.5\n  \
         float at byte 8: got nothing, as there are 8 bytes, expected 0.0"
    );
}

#[test]
fn no_tolerance_reaches_nan_or_infinity() {
    let admits = |got, expected| {
        Tolerance { absolute: f64::INFINITY, relative: 1.0 }.admits(Number::Float(got), Number::Float(expected))
    };
    assert!(!admits(f64::NAN, 1.0) && !admits(1.0, f64::NAN) && !admits(f64::INFINITY, 1.0));
    assert!(!admits(1.0, f64::INFINITY) && !admits(f64::NEG_INFINITY, f64::INFINITY));
    assert!(admits(f64::NAN, f64::NAN) && admits(f64::INFINITY, f64::INFINITY));
    for comparator in [Comparator::Less, Comparator::LessOrEqual, Comparator::Greater, Comparator::GreaterOrEqual] {
        assert!(!comparator.holds(Number::Float(f64::NAN), Number::Float(0.0), Tolerance::EXACT));
    }
}

#[test]
fn integers_compare_exactly_and_percentages_are_of_the_expected_value() {
    assert!(!Tolerance::EXACT.admits(Number::Int(1 << 60), Number::Int((1 << 60) + 1)));
    assert!(Tolerance::relative(0.5).admits(Number::Int(50), Number::Int(100)));
    assert!(!Tolerance::relative(0.5).admits(Number::Int(100), Number::Int(50)));
}

#[test]
fn distances_are_held_to_their_limits() {
    let element = Element { size: 2, scalars: vec![(0, Scalar::Uint(8))] };
    // The differences are 1 and 7, whose squares average 25; the padding differs too.
    let rms = |limit| {
        check([&[1, 0, 9, 0], &[0, 99, 2, 99]], |other| Condition::RootMeanSquare {
            other,
            element: element.clone(),
            limit,
        })
    };
    assert!(rms(5.0).is_ok() && rms(4.99).is_err());
    // Half of the red moves 128 of the 256 bins.
    let histogram =
        |limit| check([&[0; 8], &[0, 0, 0, 0, 128, 0, 0, 0]], |other| Condition::Histogram { other, limit });
    assert!(histogram(0.25).is_ok() && histogram(0.249).is_err());
    assert!(check([&[1, 2], &[1, 3]], Condition::SameAs).unwrap_err().contains("byte 1: got 0x02, expected 0x03"));
    assert!(check([&[1, 2], &[1]], Condition::SameAs).is_err());
}

#[test]
fn a_reference_allows_its_outliers_and_no_more() {
    let mut job = Job::default();
    let image = job.images.add(Image {
        name: "picture".into(),
        format: Format::R8_UNORM,
        dimension: Dimension::Two,
        extent: [3, 1, 1],
        layers: 1,
        mip_levels: 1,
        bytes: vec![255, 250, 0],
    });
    let against = |outliers| {
        let (texels, tolerance) = (Arc::new(vec![[1.0; 4]; 3]), [Tolerance::absolute(0.02); 4]);
        let reference = Reference { path: "white.png".into(), extent: [3, 1], texels, tolerance, outliers };
        run(&job, Resource::Image(image), Condition::Reference(reference))
    };
    assert_eq!(against(1), Ok(()));
    assert!(against(0).unwrap_err().ends_with("from white.png\n  pixel 2, 0: got (0.0), expected (1.0)"));
}

//! One test of each kind. In a package of your own, each of these functions would be a `#[test]`.

use approx::assert_relative_eq;
use spvray::{ErrorKind, Job, Result};

fn scene() -> Job {
    Job::from_file(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shaders/scene.toml"))
}

fn glass_reflects_more_towards_grazing_angles() -> Result<()> {
    let cases = (0..=100).map(|step| (1.0 - step as f32 / 100.0, 1.5));
    let results = scene().call("shading.fresnel").run_each(cases)?;
    let shares = results.iter().map(|case| case.returned()).collect::<Result<Vec<f32>>>()?;
    assert_relative_eq!(shares[0], 0.04, epsilon = 1e-6);
    assert!(shares.is_sorted());
    Ok(())
}

fn the_zenith_is_deep_blue() -> Result<()> {
    let results = scene().invoke("sky").given("gl_WorldRayDirectionEXT", [0, 1, 0]).run()?;
    let color: [f32; 3] = results.get("payload")?;
    assert_relative_eq!(color[..], [0.2, 0.4, 1.0], epsilon = 1e-6);
    Ok(())
}

fn the_ball_does_not_fill_its_box() -> Result<()> {
    let down = [0, 0, -1];
    let hits = scene().trace("scene").hits([([0.6, 0.0, 5.0], down), ([0.9, 0.9, 5.0], down)])?;
    assert_relative_eq!(hits[0].unwrap().t, 4.2, epsilon = 1e-5);
    assert_eq!(hits[1], None);
    Ok(())
}

fn a_buffer_that_is_too_short_is_caught() -> Result<()> {
    let error = scene().set("buffers.Params.size", 16).run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Finding);
    assert_eq!(error.findings()[0].kind, "buffer-range");
    Ok(())
}

fn main() -> Result<()> {
    glass_reflects_more_towards_grazing_angles()?;
    the_zenith_is_deep_blue()?;
    the_ball_does_not_fill_its_box()?;
    a_buffer_that_is_too_short_is_caught()
}

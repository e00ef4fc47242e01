//! Pictures whose pixels cannot be judged one by one. The device's are made here, by another sine.

use serde_json::Value;

use crate::Folder;

const SIDE: usize = 128;

/// Each pixel is a hash, which any rounding changes wholly, and so is uniform between 0 and 1.
fn noise() -> Folder {
    let shader = "
        layout(local_size_x = 8, local_size_y = 8) in;
        layout(binding = 0, r32f) uniform image2D picture;
        void main() {
            ivec2 at = ivec2(gl_GlobalInvocationID);
            imageStore(picture, at, vec4(fract(98765.4 * sin(100.0 + 31.7 * at.x + 57.3 * at.y))));
        }";
    let job = "version = 1\nshaders.it = 'it.comp.spv'\nimages.picture.size = [128, 128]
        steps = { dispatch = 'it', workgroups = [16, 16] }";
    Folder::new().with_shader("it.comp", shader).with("job.toml", job)
}

/// Judges the hash as doubles give it, after `change` has had each pixel's x, y and value.
fn judged(flags: &str, change: impl Fn(usize, usize, f64) -> f64) -> (i32, Value) {
    let (folder, hash) = (noise(), |x: usize, y: usize| 98765.4 * (100.0 + 31.7 * x as f64 + 57.3 * y as f64).sin());
    let pixel =
        |index: usize| change(index % SIDE, index / SIDE, hash(index % SIDE, index / SIDE).rem_euclid(1.0)) as f32;
    folder.write("gpu/picture.bin", bytemuck::cast_slice(&Vec::from_iter((0..SIDE * SIDE).map(pixel))));
    let ran = folder.run(&format!("compare job.toml --against gpu --json {flags}"));
    (ran.status.unwrap(), ran.json()["resources"][0].clone())
}

#[test]
fn noise_of_the_right_distribution_passes_and_says_what_it_could_have_seen() {
    let (status, picture) = judged("", |_, _, value| value);
    assert_eq!(status, 0, "{picture}");
    assert!(picture["verdicts"]["statistical"].as_u64().unwrap() > 15_000, "{}", picture["verdicts"]);
    assert!(picture["statistics"][0]["least_bias"].as_f64().unwrap() <= 0.03, "{}", picture["statistics"]);
    assert_eq!(judged("--max-unstable 0", |_, _, value| value).0, 1);
}

#[test]
fn noise_of_another_distribution_fails_and_shows_where() {
    type Change = fn(usize, usize, f64) -> f64;
    let changes: [(&str, Change); 4] = [
        ("brighter", |_, _, value| 1.03 * value),
        ("darker", |_, _, value| 0.97 * value),
        ("flat", |_, _, _| 0.5),
        ("with a dim square", |x, y, value| if x / 16 == 3 && y / 16 == 5 { 0.3 * value } else { value }),
    ];
    for ((name, change), seed) in changes.into_iter().flat_map(|it| [0, 1].map(|seed| (it, seed))) {
        let (status, picture) = judged(&format!("--seed {seed}"), change);
        assert_eq!((status, picture["worst"][0]["verdict"].as_str()), (1, Some("mismatch")), "{name}");
        assert!(picture["statistics"][0]["failure"].is_string(), "{name}");
    }
}

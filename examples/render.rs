//! Changes a job's values, renders it and saves the picture: `cargo run --example render -- ball.png`.

use spvray::Job;

fn main() -> spvray::Result<()> {
    let outputs = Job::from_file(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shaders/scene.toml"))
        .set("buffers.Params.value.albedo", [0.2, 0.9, 0.3])
        .set("images.picture.size", [256, 256])
        // In place of the file's steps, which expect its own colours.
        .set("steps", serde_json::json!([{ "dispatch": "camera", "size": [256, 256] }]))
        .run()?;
    let picture = outputs.image("picture")?;
    println!("the middle of the picture is {:?}", picture.texel(128, 128));
    picture.save(std::env::args().nth(1).unwrap_or("ball.png".into()))
}

use std::path::Path;

use spvray_job::Format;

#[test]
fn each_gallery_scene_loads_and_has_a_picture() {
    for scene in ["cornell", "foliage", "occlusion", "pinwheels", "shapes", "textured"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("gallery/{scene}/{scene}.toml"));
        let job = spvray_scenes::load(&path).unwrap_or_else(|error| panic!("{error}"));
        assert!(job.images.iter().any(|image| image.name == "picture" && image.format == Format::R8G8B8A8_UNORM));
    }
}

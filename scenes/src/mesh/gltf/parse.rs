//! From a file's JSON to the `gltf` crate's types, and what its required extensions mean for a mesh.

use glam::{Affine2, Vec2};
use gltf::json::Root;
use serde_json::{Value, json};

use crate::{Error, Result};

const TEXTURE_TRANSFORM: &str = "KHR_texture_transform";
const SPECULAR_GLOSSINESS: &str = "KHR_materials_pbrSpecularGlossiness";
const EMISSIVE_STRENGTH: &str = "KHR_materials_emissive_strength";
/// The starts of the names of those that are followed, or that leave triangles and core materials as they are.
const ACCEPTED: [&str; 6] = [
    "KHR_materials_",
    "KHR_lights_punctual",
    "KHR_mesh_quantization",
    TEXTURE_TRANSFORM,
    "KHR_animation_pointer",
    "KHR_xmp",
];
/// Only the textures need these.
const PICTURE_FORMATS: [&str; 4] = ["KHR_texture_basisu", "EXT_texture_webp", "EXT_texture_avif", "MSFT_texture_dds"];
const TEXTURES: [&str; 5] = [
    "/pbrMetallicRoughness/baseColorTexture",
    "/emissiveTexture",
    "/pbrMetallicRoughness/metallicRoughnessTexture",
    "/normalTexture",
    "/occlusionTexture",
];

pub struct Parsed {
    pub root: Root,
    /// For each material, those of its textures.
    pub placements: Vec<Vec<Placement>>,
    /// Why the textures cannot be read.
    pub texture_fault: Option<Error>,
}

/// Where a texture lies.
pub struct Placement {
    /// The `n` of `TEXCOORD_n`.
    pub set: u32,
    pub transform: Affine2,
}

pub fn parse(text: &[u8]) -> Result<Parsed> {
    let not_gltf = |cause: &dyn std::fmt::Display| Error::new(format!("not glTF 2.0: {cause}"));
    let mut root: Value = serde_json::from_slice(text).map_err(|cause| not_gltf(&cause))?;
    check_version(&root["asset"])?;
    let required = root["extensionsRequired"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let required = Vec::from_iter(required.map(String::from));
    let refusal = |name| Error::new(format!("it requires {name}, which is not supported"));
    let unknown = || required.iter().filter(|name| !ACCEPTED.iter().any(|start| name.starts_with(start)));
    if let Some(name) = unknown().find(|name| !PICTURE_FORMATS.contains(&name.as_str())) {
        return Err(refusal(name));
    }
    let requires = |name: &str| required.iter().any(|it| it == name);

    loosen(&mut root);
    let mut placements = Vec::new();
    for material in items(&mut root, "materials").filter(|material| material.is_object()) {
        if requires(SPECULAR_GLOSSINESS) {
            take_diffuse_colour(material);
        }
        if requires(EMISSIVE_STRENGTH) {
            strengthen_emission(material);
        }
        let textures = TEXTURES.iter().filter_map(|path| material.pointer(path));
        placements.push(textures.map(|texture| placement(texture, requires(TEXTURE_TRANSFORM))).collect());
    }
    let root = serde_path_to_error::deserialize(root).map_err(|cause| not_gltf(&cause))?;
    Ok(Parsed { root, placements, texture_fault: unknown().next().map(refusal) })
}

/// A later minor version is read as 2.0, unless the file says that it cannot be.
fn check_version(asset: &Value) -> Result<()> {
    match (asset["version"].as_str(), asset["minVersion"].as_str()) {
        (_, Some(least)) if least != "2.0" => {
            Err(Error::new(format!("it needs glTF {least}, and only 2.0 is supported")))
        }
        (Some(version), _) if version.starts_with(['0', '1', '3']) => {
            Err(Error::new(format!("it is glTF {version}, and only 2.0 is supported")))
        }
        _ => Ok(()),
    }
}

fn items<'v>(object: &'v mut Value, key: &str) -> impl Iterator<Item = &'v mut Value> {
    object.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

/// The crate asks for more than the specification does, and of parts that a mesh has no use for.
fn loosen(root: &mut Value) {
    if let Some(root) = root.as_object_mut() {
        root.retain(|key, _| !["animations", "cameras", "skins"].contains(&key.as_str()));
    }
    for scene in items(root, "scenes").filter_map(Value::as_object_mut) {
        scene.entry("nodes").or_insert(json!([]));
    }
    make_plain(root);
}

/// An integer may be written as `1.0` or `1e2`, and `extras` may hold anything.
fn make_plain(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_plain),
        Value::Object(members) => {
            members.remove("extras");
            members.values_mut().for_each(make_plain);
        }
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|real| (*real as u32 as f64).to_bits() == real.to_bits());
            *number = whole.map_or(number.clone(), |real| (real as u32).into());
        }
        _ => {}
    }
}

/// A file that requires the older model of materials has nothing in the core one.
fn take_diffuse_colour(material: &mut Value) {
    let Some(old) = material.pointer(&format!("/extensions/{SPECULAR_GLOSSINESS}")).cloned() else { return };
    let roughness = 1.0 - old["glossinessFactor"].as_f64().unwrap_or(1.0);
    let mut core = json!({ "metallicFactor": 0, "roughnessFactor": roughness });
    for (from, to) in [("diffuseFactor", "baseColorFactor"), ("diffuseTexture", "baseColorTexture")] {
        if let Some(value) = old.get(from) {
            core[to] = value.clone();
        }
    }
    material["pbrMetallicRoughness"] = core;
}

fn strengthen_emission(material: &mut Value) {
    let strength =
        material.pointer(&format!("/extensions/{EMISSIVE_STRENGTH}/emissiveStrength")).and_then(Value::as_f64);
    for channel in items(material, "emissiveFactor") {
        *channel = channel.as_f64().map(|factor| factor * strength.unwrap_or(1.0)).into();
    }
}

fn placement(texture: &Value, is_transformed: bool) -> Placement {
    let given = if is_transformed { &texture["extensions"][TEXTURE_TRANSFORM] } else { &Value::Null };
    let number = |value: &Value, default| value.as_f64().map_or(default, |real| real as f32);
    let pair = |key: &str, default| Vec2::new(number(&given[key][0], default), number(&given[key][1], default));
    let (sine, cosine) = libm::sincosf(number(&given["rotation"], 0.0));
    // The turn is anticlockwise on a picture whose v points down.
    let turn = Affine2::from_cols(Vec2::new(cosine, -sine), Vec2::new(sine, cosine), pair("offset", 0.0));
    let set = given["texCoord"].as_u64().or(texture["texCoord"].as_u64()).unwrap_or(0);
    Placement { set: set as u32, transform: turn * Affine2::from_scale(pair("scale", 1.0)) }
}

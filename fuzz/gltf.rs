//! The other ways to store a glTF file whose one buffer and one image are embedded.

use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::Result;

/// Writes `apart.gltf` and `binary.glb` beside `embedded`, each with a copy of its job. Returns the new files.
pub fn repack(embedded: &Path) -> Result<Vec<PathBuf>> {
    let mut document: Value = serde_json::from_slice(&fs::read(embedded)?)?;
    let (buffer, picture) = (data(&document["buffers"][0])?, data(&document["images"][0])?);

    (document["buffers"][0]["uri"], document["images"][0]["uri"]) = ("apart.bin".into(), "dot.png".into());
    let apart = format!("{document:#}");

    let views = document["bufferViews"].as_array_mut().ok_or("there are no views")?;
    views.push(json!({ "buffer": 0, "byteOffset": buffer.len(), "byteLength": picture.len() }));
    document["images"][0] = json!({ "bufferView": views.len() - 1, "mimeType": "image/png" });
    document["buffers"][0] = json!({ "byteLength": buffer.len() + picture.len() });
    let binary = glb(document.to_string().into(), [&buffer[..], &picture].concat());

    let job = fs::read_to_string(embedded.with_extension("toml"))?;
    let files = [
        ("apart.toml", job.replace("embedded.gltf", "apart.gltf").into()),
        ("apart.gltf", apart.into()),
        ("apart.bin", buffer),
        ("dot.png", picture),
        ("binary.toml", job.replace("embedded.gltf", "binary.glb").into()),
        ("binary.glb", binary),
    ];
    let write = |(name, bytes): (&str, Vec<u8>)| {
        let path = embedded.with_file_name(name);
        Ok(fs::write(&path, bytes).map(|()| path)?)
    };
    files.into_iter().map(write).collect()
}

fn data(object: &Value) -> Result<Vec<u8>> {
    let (_, digits) = object["uri"].as_str().and_then(|uri| uri.split_once(',')).ok_or("expected a data URI")?;
    Ok(BASE64_STANDARD.decode(digits)?)
}

fn glb(json: Vec<u8>, data: Vec<u8>) -> Vec<u8> {
    let word = |number: usize| (number as u32).to_le_bytes();
    let chunk = |kind: &[u8], mut bytes: Vec<u8>, padding| {
        bytes.resize(bytes.len().next_multiple_of(4), padding);
        [&word(bytes.len()), kind, &bytes].concat()
    };
    let chunks = [chunk(b"JSON", json, b' '), chunk(b"BIN\0", data, 0)].concat();
    [&b"glTF"[..], &word(2), &word(12 + chunks.len()), &chunks].concat()
}

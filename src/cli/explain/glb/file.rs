//! Writes named lists of lines and triangles as binary glTF.

use glam::Vec3;
use serde_json::{Value, json};

const FLOAT: u32 = 5126;
const ARRAY_BUFFER: u32 = 34962;
const UNLIT: &str = "KHR_materials_unlit";

/// With the values of glTF's `mode`.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Lines = 1,
    Triangles = 4,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Paint {
    pub name: &'static str,
    pub colour: [f32; 4],
    pub lit: bool,
}

#[derive(Default)]
pub struct File {
    nodes: Vec<Value>,
    meshes: Vec<Value>,
    accessors: Vec<Value>,
    views: Vec<Value>,
    paints: Vec<Paint>,
    bytes: Vec<u8>,
}

impl File {
    /// Adds a node, less the lines or triangles that glTF cannot hold because they are not finite.
    pub fn add(&mut self, name: &str, mode: Mode, points: &[Vec3], paint: Paint) {
        let shapes = points.chunks(if mode == Mode::Lines { 2 } else { 3 });
        let points: Vec<_> = shapes.filter(|shape| shape.iter().all(|it| it.is_finite())).flatten().copied().collect();
        let [Some(min), Some(max)] = [Vec3::min, Vec3::max].map(|most| points.iter().copied().reduce(most)) else {
            return;
        };
        let material = self.paints.iter().position(|known| *known == paint).unwrap_or_else(|| {
            self.paints.push(paint);
            self.paints.len() - 1
        });
        let (index, offset) = (self.nodes.len(), self.bytes.len());
        self.bytes.extend(points.iter().flat_map(Vec3::to_array).flat_map(f32::to_le_bytes));
        self.views.push(
            json!({ "buffer": 0, "byteOffset": offset, "byteLength": 12 * points.len(), "target": ARRAY_BUFFER }),
        );
        self.accessors.push(json!({
            "bufferView": index,
            "componentType": FLOAT,
            "type": "VEC3",
            "count": points.len(),
            "min": min.to_array(),
            "max": max.to_array(),
        }));
        let primitive = json!({ "attributes": { "POSITION": index }, "mode": mode as u32, "material": material });
        self.meshes.push(json!({ "primitives": [primitive] }));
        self.nodes.push(json!({ "name": name, "mesh": index }));
    }

    pub fn finish(self) -> Vec<u8> {
        let asset = json!({ "version": "2.0", "generator": "spvray" });
        // glTF allows no empty list.
        let document = match self.nodes.len() {
            0 => json!({ "asset": asset, "scene": 0, "scenes": [{}] }),
            count => json!({
                "asset": asset,
                "extensionsUsed": [UNLIT],
                "scene": 0,
                "scenes": [{ "nodes": Vec::from_iter(0..count) }],
                "nodes": self.nodes,
                "meshes": self.meshes,
                "materials": Vec::from_iter(self.paints.iter().map(material)),
                "accessors": self.accessors,
                "bufferViews": self.views,
                "buffers": [{ "byteLength": self.bytes.len() }],
            }),
        };
        let mut text = document.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let chunks = [(b"JSON", text), (b"BIN\0", self.bytes)].into_iter().filter(|(_, data)| !data.is_empty());
        let chunks = chunks.map(|(kind, data)| [&(data.len() as u32).to_le_bytes(), kind, &data[..]].concat());
        let body = Vec::from_iter(chunks).concat();
        [b"glTF", &2u32.to_le_bytes(), &(12 + body.len() as u32).to_le_bytes(), &body[..]].concat()
    }
}

fn material(&Paint { name, colour, lit }: &Paint) -> Value {
    let mut material = json!({
        "name": name,
        "pbrMetallicRoughness": { "baseColorFactor": colour, "metallicFactor": 0 },
        "alphaMode": if colour[3] < 1.0 { "BLEND" } else { "OPAQUE" },
        "doubleSided": true,
    });
    if !lit {
        material["extensions"] = json!({ UNLIT: {} });
    }
    material
}

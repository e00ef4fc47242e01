//! An orrery on a table, in glTF. Arms turn on the stem, planets stand on the arms, and a moon's arm turns on a planet's.

use std::f32::consts::{PI, TAU};
use std::path::Path;
use std::{fs, io};

use glam::{Quat, Vec3, vec3};
use serde_json::{Value, json};

use crate::sheet::Sheet;
use crate::textures;

/// Each is a shape with a material.
#[derive(Clone, Copy)]
enum Part {
    Table,
    Sun,
    Ocean,
    Desert,
    Giant,
    Rings,
    Moon,
    Rod,
    Knob,
    Foot,
}

#[derive(Default)]
struct Scene {
    blob: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
    nodes: Vec<Value>,
}

pub fn write(folder: &Path) -> io::Result<()> {
    let mut scene = Scene::default();
    let (meshes, root) = (scene.meshes(), scene.orrery());
    let painted = |texture: usize, roughness: f32| json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": texture }, "metallicFactor": 0, "roughnessFactor": roughness } });
    let plain = |color: [f64; 4], metallic: u8, roughness: f64| json!({ "pbrMetallicRoughness": { "baseColorFactor": color, "metallicFactor": metallic, "roughnessFactor": roughness } });
    let mut sun = painted(1, 1.0);
    (sun["emissiveFactor"], sun["emissiveTexture"]) = (json!([1, 1, 1]), json!({ "index": 1 }));
    let (moon, brass) = (plain([0.6, 0.6, 0.58, 1.0], 0, 1.0), plain([0.98, 0.55, 0.17, 1.0], 1, 0.25));
    let document = json!({
        "asset": { "version": "2.0", "generator": "spvray's gallery_assets example" },
        "scene": 0,
        "scenes": [{ "nodes": [root] }],
        "nodes": scene.nodes,
        "meshes": meshes,
        "materials": [painted(0, 0.5), sun, painted(2, 0.5), painted(3, 1.0), painted(4, 1.0), painted(5, 1.0), moon, brass],
        "images": textures::ALL.map(|(name, ..)| json!({ "uri": name })),
        "samplers": [{ "wrapS": 33648, "wrapT": 10497 }],
        "textures": (0..textures::ALL.len()).map(|image| json!({ "source": image, "sampler": 0 })).collect::<Value>(),
        "accessors": scene.accessors,
        "bufferViews": scene.views,
        "buffers": [{ "uri": "orrery.bin", "byteLength": scene.blob.len() }],
    });
    fs::write(folder.join("orrery.bin"), scene.blob)?;
    fs::write(folder.join("orrery.gltf"), format!("{document}\n"))
}

impl Scene {
    /// In the order of [`Part`].
    fn meshes(&mut self) -> Vec<Value> {
        let mut table = Sheet::new(1, 1, |uv| vec3(80.0 * uv.x - 40.0, 0.0, 80.0 * uv.y - 40.0));
        table.uvs.iter_mut().for_each(|uv| *uv *= 13.0);
        let foot =
            |v: f32| (1.15 * v, 0.42 * (1.0 - v).powi(3) + 0.13 * (1.0 - v.powi(16)) + 0.02 * (3.0 * TAU * v).sin());
        let sheets = [
            table,
            Sheet::lathe(40, 20, |v| (v * PI).sin_cos()),
            Sheet::lathe(48, 1, |v| (1.3 + 0.7 * v, 0.0)),
            Sheet::lathe(12, 1, |v| (1.0, 1.0 - v)),
            Sheet::lathe(40, 24, foot),
        ];
        let [table, globe, rings, rod, foot] = sheets.map(|sheet| self.primitive(&sheet));
        let parts = [
            (&table, 0),
            (&globe, 1),
            (&globe, 2),
            (&globe, 3),
            (&globe, 4),
            (&rings, 5),
            (&globe, 6),
            (&rod, 7),
            (&globe, 7),
            (&foot, 7),
        ];
        let mesh = |(primitive, material): (&Value, usize)| {
            let mut primitive = primitive.clone();
            primitive["material"] = material.into();
            json!({ "primitives": [primitive] })
        };
        parts.map(mesh).into()
    }

    fn orrery(&mut self) -> usize {
        let moon = self.part(Part::Moon, Vec3::ZERO, Vec3::splat(0.11));
        let moon = self.arm(-0.62, 35.0, 0.62, 0.72, moon);
        let ocean = self.part(Part::Ocean, Vec3::ZERO, Vec3::splat(0.42));
        let ocean = self.group(Vec3::ZERO, Quat::from_rotation_z(0.4), vec![ocean]);
        let ocean = self.group(Vec3::ZERO, Quat::IDENTITY, vec![ocean, moon]);
        let giant = [Part::Giant, Part::Rings].map(|part| self.part(part, Vec3::ZERO, Vec3::splat(0.5)));
        let giant = self.group(Vec3::ZERO, Quat::from_rotation_z(0.35) * Quat::from_rotation_x(0.2), giant.into());
        let desert = self.part(Part::Desert, Vec3::ZERO, Vec3::splat(0.27));
        let table = self.part(Part::Table, Vec3::ZERO, Vec3::ONE);
        let children = vec![
            self.group(Vec3::ZERO, Quat::from_rotation_y(0.35), vec![table]),
            self.part(Part::Foot, Vec3::ZERO, Vec3::ONE),
            self.part(Part::Rod, Vec3::ZERO, vec3(0.06, 1.8, 0.06)),
            self.part(Part::Sun, 2.2 * Vec3::Y, Vec3::splat(0.62)),
            self.arm(0.7, 8.0, 2.55, 1.3, giant),
            self.arm(0.95, 205.0, 2.3, 1.0, ocean),
            self.arm(1.2, -55.0, 1.5, 0.6, desert),
        ];
        self.group(Vec3::ZERO, Quat::IDENTITY, children)
    }

    /// A rod that reaches out from the y axis, and then up to `carried`.
    fn arm(&mut self, height: f32, degrees: f32, reach: f32, rise: f32, carried: usize) -> usize {
        let (elbow, gauge) = (reach * Vec3::X, 0.012 + 0.008 * reach);
        let level = self.part(Part::Rod, Vec3::ZERO, vec3(gauge, reach, gauge));
        let children = vec![
            self.part(Part::Knob, Vec3::ZERO, gauge * vec3(5.0, 3.0, 5.0)),
            self.group(Vec3::ZERO, Quat::from_rotation_z(-PI / 2.0), vec![level]),
            self.part(Part::Knob, elbow, Vec3::splat(2.0 * gauge)),
            self.part(Part::Rod, elbow, vec3(gauge, rise, gauge)),
            self.group(elbow + rise * Vec3::Y, Quat::from_rotation_y(-degrees.to_radians()), vec![carried]),
        ];
        self.group(height * Vec3::Y, Quat::from_rotation_y(degrees.to_radians()), children)
    }

    fn part(&mut self, part: Part, translation: Vec3, scale: Vec3) -> usize {
        push(
            &mut self.nodes,
            json!({ "mesh": part as usize, "translation": translation.to_array(), "scale": scale.to_array() }),
        )
    }

    fn group(&mut self, translation: Vec3, rotation: Quat, children: Vec<usize>) -> usize {
        push(
            &mut self.nodes,
            json!({ "translation": translation.to_array(), "rotation": rotation.to_array(), "children": children }),
        )
    }

    fn primitive(&mut self, sheet: &Sheet) -> Value {
        const FLOAT: u32 = 5126;
        const UNSIGNED_SHORT: u32 = 5123;
        let count = sheet.positions.len();
        let vectors = |vectors: &[Vec3]| vectors.iter().flat_map(Vec3::to_array).flat_map(f32::to_le_bytes).collect();
        let uvs = sheet.uvs.iter().flat_map(|uv| uv.to_array()).flat_map(f32::to_le_bytes).collect();
        let indices =
            sheet.quads.iter().flat_map(|&[a, b, c, d]| [a, b, c, a, c, d]).flat_map(u16::to_le_bytes).collect();
        let position = self.accessor(vectors(&sheet.positions), FLOAT, "VEC3", count);
        for (key, bound) in [("min", Vec3::min as fn(_, _) -> _), ("max", Vec3::max)] {
            self.accessors[position][key] =
                json!(sheet.positions.iter().copied().reduce(bound).map(|it| it.to_array()));
        }
        json!({
            "attributes": {
                "POSITION": position,
                "NORMAL": self.accessor(vectors(&sheet.normals), FLOAT, "VEC3", count),
                "TEXCOORD_0": self.accessor(uvs, FLOAT, "VEC2", count),
            },
            "indices": self.accessor(indices, UNSIGNED_SHORT, "SCALAR", 6 * sheet.quads.len()),
        })
    }

    fn accessor(&mut self, bytes: Vec<u8>, component: u32, kind: &str, count: usize) -> usize {
        let view =
            push(&mut self.views, json!({ "buffer": 0, "byteOffset": self.blob.len(), "byteLength": bytes.len() }));
        self.blob.extend(bytes);
        push(
            &mut self.accessors,
            json!({ "bufferView": view, "componentType": component, "type": kind, "count": count }),
        )
    }
}

fn push(list: &mut Vec<Value>, item: Value) -> usize {
    list.push(item);
    list.len() - 1
}

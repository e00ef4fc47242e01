//! A mesh's data, as values for shaders.

use std::rc::Rc;

use crate::mesh::{Material, Mesh};
use crate::value::Value;
use crate::{Error, Result, suggest};

const FIELDS: [&str; 13] = [
    "vertices",
    "positions",
    "normals",
    "uvs",
    "tangents",
    "colors",
    "indices",
    "local_indices",
    "triangles",
    "geometries",
    "materials",
    "vertex_count",
    "triangle_count",
];

/// The value of `"MESH.name"`.
pub fn field(mesh: &Rc<Mesh>, name: &str) -> Result<Value> {
    if let ("geometries" | "materials", Some(fault)) = (name, &mesh.material_fault) {
        return Err(fault.clone());
    }
    let (vertices, indices) = (mesh.vertices.len(), mesh.indices.len());
    let (len, item): (_, fn(&Mesh, usize) -> Value) = match name {
        "vertex_count" => return Ok(vertices.into()),
        "triangle_count" => return Ok((indices / 3).into()),
        "vertices" => (vertices, vertex),
        "positions" => (vertices, |mesh, index| mesh.vertices[index].position.into()),
        "normals" => (vertices, |mesh, index| mesh.vertices[index].normal.into()),
        "uvs" => (vertices, |mesh, index| mesh.vertices[index].uv.into()),
        "tangents" => (vertices, |mesh, index| mesh.vertices[index].tangent.into()),
        "colors" => (vertices, |mesh, index| mesh.vertices[index].color.into()),
        "indices" => (indices, |mesh, index| mesh.indices[index].into()),
        "local_indices" => (indices, |mesh, index| {
            (mesh.indices[index] as usize - mesh.parts[part_of(mesh, index)].vertices.start).into()
        }),
        "triangles" => (indices / 3, triangle),
        "geometries" => (mesh.parts.len(), geometry),
        "materials" => (mesh.materials.len(), |mesh, index| Value::Fields(material(&mesh.materials[index]))),
        _ => return Err(Error::new(suggest::unknown("field of a mesh", name, FIELDS))),
    };
    let mesh = mesh.clone();
    Ok(Value::generated(len, move |index| item(&mesh, index)))
}

fn part_of(mesh: &Mesh, corner: usize) -> usize {
    mesh.parts.partition_point(|part| part.indices.end <= corner)
}

fn vertex(mesh: &Mesh, index: usize) -> Value {
    let vertex = mesh.vertices[index];
    Value::Fields(vec![
        ("position", vertex.position.into()),
        ("normal", vertex.normal.into()),
        ("uv", vertex.uv.into()),
        ("tangent", vertex.tangent.into()),
        ("color", vertex.color.into()),
    ])
}

fn triangle(mesh: &Mesh, index: usize) -> Value {
    let (corners, part) = (mesh.indices.as_chunks::<3>().0[index], part_of(mesh, 3 * index));
    Value::Fields(vec![
        ("indices", corners.into()),
        ("positions", corners.map(|corner| mesh.vertices[corner as usize].position).into()),
        ("geometry", part.into()),
        ("material", mesh.parts[part].material.into()),
    ])
}

fn geometry(mesh: &Mesh, index: usize) -> Value {
    let part = &mesh.parts[index];
    let counts = [
        ("first_vertex", part.vertices.start),
        ("vertex_count", part.vertices.len()),
        ("first_index", part.indices.start),
        ("first_triangle", part.indices.start / 3),
        ("triangle_count", part.indices.len() / 3),
        ("material", part.material),
    ];
    let counts = counts.into_iter().map(|(name, count)| (name, count.into()));
    Value::Fields(counts.chain(material(&mesh.materials[part.material])).collect())
}

fn material(material: &Material) -> Vec<(&'static str, Value)> {
    let texture = |index: Option<usize>| index.map_or(Value::from(-1), Value::from);
    vec![
        ("base_color", material.base_color.into()),
        ("emission", material.emission.into()),
        ("metallic", material.metallic.into()),
        ("roughness", material.roughness.into()),
        ("alpha_cutoff", material.alpha_cutoff.into()),
        ("base_color_texture", texture(material.base_color_texture)),
        ("emission_texture", texture(material.emission_texture)),
        ("metallic_roughness_texture", texture(material.metallic_roughness_texture)),
        ("normal_texture", texture(material.normal_texture)),
        ("occlusion_texture", texture(material.occlusion_texture)),
    ]
}

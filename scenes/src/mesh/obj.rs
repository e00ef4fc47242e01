//! Wavefront OBJ. Each run of faces between `o`, `g` and `usemtl` statements is a part.
//!
//! A flat face has vertices of its own, so a mesh can take five times the room of its file. They are therefore written
//! straight to their place in the mesh, and a corner is remembered only while another may share it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use super::polygon::{MAX_CONCAVE_CORNERS, triangulate};
use super::statements::{Statement, for_each_statement, numbers, numbers_or_zeros, without_comment, words};
use super::{Material, Mesh, Vertex, mtl};
use crate::{Error, Result, suggest};

/// Statements that describe no surface, or only how to show one.
const IGNORED: [&str; 12] =
    ["l", "p", "vp", "mg", "lod", "bevel", "c_interp", "d_interp", "maplib", "usemap", "shadow_obj", "trace_obj"];

pub fn load(path: &Path) -> Result<Mesh> {
    let mut reader = Reader::default();
    for_each_statement(path, |statement| reader.statement(path, statement))?;
    reader.finish(path)
}

#[derive(Default)]
struct Reader {
    mesh: Mesh,
    points: Vec<Point>,
    uvs: Vec<[f32; 2]>,
    normals: Vec<[f32; 3]>,
    library: HashMap<String, Material>,
    /// The materials in order of first use. Faces before any `usemtl` have the empty name.
    used: HashMap<String, usize>,
    material: String,
    smoothing_group: Option<u32>,
    /// The vertices that later faces of the part may share.
    shared: Corners,
}

/// A `v` statement.
struct Point {
    position: [f32; 3],
    color: [f32; 4],
}

type Corners = HashMap<Corner, u32>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Corner {
    point: u32,
    uv: Option<u32>,
    normal: Normal,
}

/// Corners share a vertex only if they share its normal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Normal {
    Given(u32),
    OfGroup(u32),
    OfFace,
}

impl Reader {
    fn statement(&mut self, path: &Path, Statement { keyword, rest, may_be_cut }: Statement) -> Result<()> {
        match keyword {
            "v" if self.points.len() == Mesh::MAX_VERTICES => return self.mesh.check_room(usize::MAX, 0),
            "v" => {
                let numbers = numbers(rest, &[3, 4, 6, 7])?;
                let mut point = Point { position: [numbers[0], numbers[1], numbers[2]], color: [1.0; 4] };
                if let [_, _, _, red, green, blue, ref alpha @ ..] = numbers[..] {
                    point.color = [red, green, blue, alpha.first().copied().unwrap_or(1.0)];
                }
                self.points.push(point);
            }
            "vt" => {
                self.uvs.push(numbers_or_zeros(rest, &[2, 1, 3]).map(|uv| [uv[0], 1.0 - uv.get(1).unwrap_or(&0.0)])?)
            }
            "vn" => self.normals.push(numbers_or_zeros(rest, &[3]).map(|normal| [normal[0], normal[1], normal[2]])?),
            "f" => self.face(rest, may_be_cut)?,
            "s" if without_comment(rest) == "on" => self.smoothing_group = Some(1),
            "s" => self.smoothing_group = without_comment(rest).parse().ok().filter(|&it| it != 0),
            "o" | "g" => self.end_part(),
            "usemtl" => {
                self.end_part();
                self.material = rest.into();
            }
            "mtllib" => match mtl::load_all(path, rest, &mut self.mesh.textures) {
                Ok(materials) => self.library.extend(materials),
                Err(error) => self.mesh.material_fault = Some(error),
            },
            _ if IGNORED.contains(&keyword) => {}
            "cstype" | "curv" | "curv2" | "surf" => return Err(Error::new("free-form surfaces are not supported")),
            _ => {
                return Err(Error::new(suggest::unknown(
                    "statement",
                    keyword,
                    ["v", "vt", "vn", "f", "s", "o", "g", "usemtl", "mtllib"],
                )));
            }
        }
        Ok(())
    }

    fn face(&mut self, text: &str, may_be_cut: bool) -> Result<()> {
        let (mut words, count) = (words(text), words(text).count());
        match count {
            ..3 if may_be_cut => return Err(Error::new(format!("a face needs 3 corners or more, not {count}"))),
            // It has no surface.
            ..3 => return words.try_for_each(|word| self.corner(word).map(drop)),
            _ => {}
        }
        self.mesh.check_room(0, 3 * (count - 2))?;
        let mut own = Corners::new();
        let corners = words.map(|word| self.vertex(self.corner(word)?, &mut own)).collect::<Result<Vec<_>>>()?;
        let positions: Vec<_> = corners.iter().map(|&corner| self.mesh.vertices[corner as usize].position).collect();
        let too_large = || Error::new(format!("a concave face may have at most {MAX_CONCAVE_CORNERS} corners"));
        let triangles = triangulate(&positions).ok_or_else(too_large)?;
        self.mesh.indices.extend(triangles.iter().flatten().map(|&at| corners[at]));
        Ok(())
    }

    /// Reads `POINT/UV/NORMAL`.
    fn corner(&self, word: &str) -> Result<Corner> {
        let mut fields = word.splitn(3, '/');
        let point = index(fields.next().unwrap_or_default(), self.points.len(), "vertex")?;
        let mut optional = |count, what| fields.next().filter(|it| !it.is_empty()).map(|it| index(it, count, what));
        let uv = optional(self.uvs.len(), "texture coordinate").transpose()?;
        let normal = match (optional(self.normals.len(), "normal").transpose()?, self.smoothing_group) {
            (Some(normal), _) => Normal::Given(normal),
            (None, Some(group)) => Normal::OfGroup(group),
            (None, None) => Normal::OfFace,
        };
        Ok(Corner { point, uv, normal })
    }

    /// The vertex of a corner. `own` has those that belong to its face alone.
    fn vertex(&mut self, corner: Corner, own: &mut Corners) -> Result<u32> {
        let known = if corner.normal == Normal::OfFace { own } else { &mut self.shared };
        let entry = match known.entry(corner) {
            Entry::Occupied(entry) => return Ok(*entry.get()),
            Entry::Vacant(entry) => entry,
        };
        self.mesh.check_room(1, 0)?;
        let Point { position, color } = self.points[corner.point as usize];
        let normal = if let Normal::Given(index) = corner.normal { self.normals[index as usize] } else { [0.0; 3] };
        let uv = corner.uv.map_or([0.0; 2], |index| self.uvs[index as usize]);
        self.mesh.vertices.push(Vertex { normal, uv, color, ..Vertex::at(position) });
        Ok(*entry.insert(self.mesh.vertices.len() as u32 - 1))
    }

    fn end_part(&mut self) {
        let (_, indices) = self.mesh.open_part();
        if !indices.is_empty() {
            self.shared = Corners::new();
            let next = self.used.len();
            self.mesh.end_part(*self.used.entry(self.material.clone()).or_insert(next));
        }
    }

    fn finish(mut self, path: &Path) -> Result<Mesh> {
        self.end_part();
        self.mesh.vertices.shrink_to_fit();
        let mut used: Vec<_> = self.used.into_iter().collect();
        used.sort_by_key(|&(_, index)| index);
        for (name, _) in used {
            let material = find_material(&self.library, &name);
            // Blender writes these two names for faces that have no material.
            if material.is_none() && !["", "None", "(null)"].contains(&without_comment(&name)) {
                let mut names: Vec<_> = self.library.keys().collect();
                names.sort();
                self.mesh
                    .material_fault
                    .get_or_insert_with(|| Error::in_file(path, suggest::unknown("material", &name, names)));
            }
            self.mesh.materials.push(material.cloned().unwrap_or_default());
        }
        Ok(self.mesh)
    }
}

/// The one of this name, or else the only one that has it but for a comment. In `Material #25` a number is no comment.
fn find_material<'l>(library: &'l HashMap<String, Material>, name: &str) -> Option<&'l Material> {
    let is_numbered = |name: &str| {
        name[without_comment(name).len()..].trim_start().get(1..2).is_some_and(|it| it.parse::<u8>().is_ok())
    };
    library.get(name).or_else(|| {
        let fits =
            |other: &str| without_comment(other) == without_comment(name) && !(is_numbered(other) && is_numbered(name));
        let mut alike = library.iter().filter(|(other, _)| fits(other));
        alike.next().filter(|_| alike.next().is_none()).map(|(_, material)| material)
    })
}

/// An index counts from 1 or, if negative, back from the latest of `count` items. No file holds 2^32.
fn index(word: &str, count: usize, what: &str) -> Result<u32> {
    let number: isize = word.parse().map_err(|_| Error::new(format!("`{word}` is not the index of a {what}")))?;
    let index = if number > 0 { Some(number as usize - 1) } else { count.checked_add_signed(number) };
    let missing = || Error::new(format!("there is no {what} {number}: {count} come before this line, counted from 1"));
    index.filter(|&index| index < count).map(|index| index as u32).ok_or_else(missing)
}

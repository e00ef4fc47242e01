//! Values that are likely to let a shader run, guessed from the names and types of members.

use spvray_format::shapes::wrapped_matrix;
use spvray_module::{Form, Member, Scalar, Sequence, Shape};

use super::SIDE;
use super::pointees::Pointees;

/// The names of the stand-ins that values refer to.
pub const CAMERA: &str = "camera";
pub const MESH: &str = "stand_in";
pub const SPARE: &str = "spare";

/// The elements of an array that are filled in.
const ELEMENTS: u32 = 4;

/// Each field of a mesh's vertices, with its components, and the names that shaders have for it.
const VERTEX: [(&str, u32, &[&str]); 3] = [
    ("position", 3, &["pos", "position"]),
    ("normal", 3, &["n", "nrm", "norm", "normal"]),
    ("uv", 2, &["uv", "uv0", "texcoord", "texcoords", "texcoord0"]),
];

/// It knows where pointers lead.
#[derive(Clone, Copy)]
pub struct Guesser<'p>(pub &'p Pointees);

impl Guesser<'_> {
    /// Lines that give `key` the value of a block, a member to a line.
    pub fn assignments(&self, key: &str, block: &Shape) -> Vec<String> {
        let lines = match &block.form {
            Form::Struct { name, members } => self.guesses(name, members, false),
            _ => Vec::new(),
        };
        if lines.is_empty() {
            vec![format!("{key} = {{}}")]
        } else {
            lines.iter().map(|it| format!("{key}.{it}")).collect()
        }
    }

    /// `None` leaves it zero.
    pub fn value(&self, name: &str, shape: &Shape) -> Option<String> {
        self.guess(&Name::new(name), shape, false)
    }

    fn guesses(&self, owner: &str, members: &[Member], repeated: bool) -> Vec<String> {
        let one = |member: &Member| {
            // As in `buffer Indices { uint i[]; }`, a block of one member often has the telling name.
            let name = Name::new(&format!("{}{}", if members.len() == 1 { owner } else { "" }, member.name));
            let address = self.0.of(owner, &member.name).map(|pointee| format!("\"&{}\"", pointee.buffer));
            let value = address.or_else(|| self.guess(&name, &member.shape, repeated))?;
            Some(format!("{} = {value}", super::key(&member.name)))
        };
        members.iter().filter_map(one).collect()
    }

    /// `repeated` says that it is within a `for_each`, which does not nest.
    fn guess(&self, name: &Name, shape: &Shape, repeated: bool) -> Option<String> {
        match &wrapped_matrix(shape).as_deref().unwrap_or(shape).form {
            Form::Pointer(_) | Form::Scalar(Scalar::Uint(64)) => Some(format!("\"&{SPARE}\"")),
            Form::Scalar(scalar) => Some(number(name, *scalar)),
            Form::Struct { name, members } => table(self.guesses(name, members, repeated)),
            Form::Handle(_) => None,
            Form::Sequence { kind: Sequence::Vector, element, length, .. } => {
                Some(vector(name, element, (*length)? as usize))
            }
            Form::Sequence { kind: Sequence::Matrix, element, length, .. } => {
                Some(matrix(name, (*length)?, element.leaf_count() as u32))
            }
            Form::Sequence { .. } if repeated => None,
            Form::Sequence { element, length, .. } => {
                let of_mesh = length.is_none().then(|| mesh_data(name, element)).flatten();
                // An array of plain numbers is most often there to be written.
                let is_filled = length.is_some() || !matches!(element.form, Form::Scalar(_) | Form::Sequence { .. });
                let (count, each) =
                    (length.unwrap_or(ELEMENTS).min(ELEMENTS), self.guess(name, element, true).filter(|_| is_filled));
                of_mesh.or(each.map(|each| format!("{{ for_each = {count}, value = {each} }}")))
            }
        }
    }
}

/// A name without its letter case and underscores.
struct Name(String);

impl Name {
    fn new(name: &str) -> Self {
        Self(name.to_lowercase().replace('_', ""))
    }

    fn has(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.0.contains(word))
    }
}

fn table(entries: Vec<String>) -> Option<String> {
    (!entries.is_empty()).then(|| format!("{{ {} }}", entries.join(", ")))
}

fn number(name: &Name, scalar: Scalar) -> String {
    String::from(match scalar {
        Scalar::Bool => "false",
        Scalar::Int(8) | Scalar::Uint(8) => "0",
        _ if name.has(&["width", "height"]) => return SIDE.to_string(),
        Scalar::Float(_) if name.has(&["tmax", "far", "maxdist"]) => "1000",
        Scalar::Float(_) if name.has(&["tmin", "near", "eps", "bias"]) => "0.001",
        Scalar::Float(_) if name.has(&["time", "aperture"]) => "0",
        Scalar::Float(_) if name.has(&["radius", "rough", "fov"]) => "0.5",
        Scalar::Float(_) => "1",
        _ if name.has(&["count", "num", "sample", "spp", "bounce", "depth", "size", "max", "stride"]) => "1",
        _ => "0",
    })
}

fn vector(name: &Name, component: &Shape, length: usize) -> String {
    let (is_float, side) = (matches!(component.form, Form::Scalar(Scalar::Float(_))), SIDE.to_string());
    let components = match length {
        2 if !is_float && name.has(&["addr"]) => return format!("\"&{SPARE}\""),
        2 if name.has(&["size", "resolution", "extent", "dim"]) && component.size > 1 => [side.as_str(); 4],
        _ if !is_float => ["0"; 4],
        _ if name.has(&["color", "colour", "albedo", "diffuse", "tint", "intensity"]) => ["0.8", "0.8", "0.8", "1"],
        _ if name.has(&["light", "sun"]) && !name.has(&["dir"]) => ["2", "4", "3", "1"],
        _ if name.has(&["light", "sun", "normal"]) => ["0", "0.6", "0.8", "0"],
        _ if name.has(&["up"]) => ["0", "1", "0", "0"],
        _ if name.has(&["right"]) => ["1", "0", "0", "0"],
        _ if name.has(&["dir", "forward"]) => ["0", "0", "-1", "0"],
        _ if name.has(&["cam", "eye", "origin"]) => ["0", "0", "3", "1"],
        _ if name.has(&["pos", "center", "centre", "target", "offset"]) => ["0", "0", "0", "1"],
        _ => ["1"; 4],
    };
    format!("[{}]", components[..length.min(4)].join(", "))
}

fn matrix(name: &Name, columns: u32, rows: u32) -> String {
    let parts = [("view", name.has(&["view", "cam"])), ("projection", name.has(&["proj"]))];
    let mut parts = Vec::from_iter(parts.into_iter().filter(|(_, is)| *is).map(|(part, _)| part));
    if (columns, rows) == (4, 4) && !parts.is_empty() {
        parts.extend(name.has(&["inv", "toworld"]).then_some("inverse"));
        return format!("\"{CAMERA}.{}\"", parts.join("_"));
    }
    let column = |column| Vec::from_iter((0..rows).map(|row| u32::from(row == column)));
    format!("{:?}", Vec::from_iter((0..columns).map(column)))
}

/// The stand-in's indices or vertices, for an array that looks as if it holds a mesh's.
fn mesh_data(name: &Name, element: &Shape) -> Option<String> {
    let is_whole = |shape: &Shape| matches!(shape.form, Form::Scalar(Scalar::Int(_) | Scalar::Uint(_)));
    let is_indices = name.has(&["index", "indices"]);
    match &element.form {
        _ if is_indices && is_whole(element) => Some(format!("\"{MESH}.indices\"")),
        Form::Sequence { element, length: Some(3), .. } if is_indices && is_whole(element) => {
            Some(format!("{{ for_each = \"{MESH}.triangles\", value = \"indices\" }}"))
        }
        Form::Sequence { kind: Sequence::Vector, length: Some(length), .. } => {
            let is_it = |(field, components, _): &&(&str, u32, _)| components == length && name.has(&[field]);
            VERTEX.iter().find(is_it).map(|(field, ..)| format!("\"{MESH}.{field}s\""))
        }
        Form::Struct { name: own, members } if name.has(&["vert"]) || Name::new(own).has(&["vert"]) => {
            let field = |member: &Member| {
                let (name, count) = (Name::new(&member.name), member.shape.leaf_count());
                let (field, length, _) = VERTEX.iter().find(|(.., names)| names.contains(&name.0.as_str()))?;
                let padding = ", 0".repeat(count.checked_sub((*length).into()).filter(|&more| more <= 2)? as usize);
                Some(format!("{} = [\"{field}\"{padding}]", member.name))
            };
            let fields = table(members.iter().filter_map(field).collect())?;
            Some(format!("{{ for_each = \"{MESH}.vertices\", value = {fields} }}"))
        }
        _ => None,
    }
}

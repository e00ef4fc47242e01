//! Values and raw bytes, as a job file writes them.
//!
//! A shader has no strings, so in a value a string is always a reference: to the frame counter, an address, a camera's
//! matrix, a mesh's data or, within `for_each`, a field of the row.

use spvray_job::Data;
use spvray_module::{Number, Shape};

use super::node::Node;
use super::scope::Named;
use super::{Loader, mesh_data};
use crate::value::{Generated, Key, Layout, Misfit, Value};
use crate::{Error, Result, read_bytes, suggest};

type Row = [(&'static str, Value)];

/// A value with holes for the fields of a row.
enum Template {
    Fixed(Value),
    Field(usize),
    /// An address, as a sum of products of numbers and fields.
    Address(Vec<Vec<Template>>),
    List(Vec<Template>),
    Members(Vec<(String, Template)>),
}

impl Template {
    fn fill(&self, row: &Row) -> Value {
        match self {
            Self::Fixed(value) => value.clone(),
            Self::Field(index) => row[*index].1.clone(),
            Self::Address(terms) => {
                let whole =
                    |factor: &Self| if let Value::Number(Number::Int(it)) = factor.fill(row) { it as u64 } else { 0 };
                let products = terms.iter().map(|factors| factors.iter().map(whole).fold(1, u64::wrapping_mul));
                Value::Address(products.fold(0, u64::wrapping_add))
            }
            Self::List(items) => Value::List(items.iter().map(|item| item.fill(row)).collect()),
            Self::Members(members) => {
                Value::Members(members.iter().map(|(name, it)| (name.clone(), it.fill(row))).collect())
            }
        }
    }
}

impl<'a> Loader<'a> {
    pub(super) fn value(&mut self, node: Node) -> Result<Value> {
        Ok(self.template(node, &[])?.fill(&[]))
    }

    /// Lays out a value that may hold the frame counter.
    pub(super) fn layout(&mut self, node: Node, shape: &Shape) -> Result<Layout> {
        Layout::new(shape, &self.value(node)?, self.limit()).map_err(|misfit| misfit_at(node, misfit))
    }

    /// Lays out a value that is the same in every frame.
    pub(super) fn data(&mut self, node: Node, shape: &Shape) -> Result<Data> {
        let layout = self.layout(node, shape)?;
        if layout.counters.is_empty() { Ok(layout.data) } else { Err(node.error(NO_FRAME)) }
    }

    /// Hexadecimal digits, a list of bytes, or a part of a file.
    pub(super) fn bytes(&self, node: Node) -> Result<Vec<u8>> {
        if let Some(text) = node.as_str() {
            return hexadecimal(text).ok_or_else(|| node.expected("pairs of hexadecimal digits, or { file = ... }"));
        }
        if node.is_list() {
            return node.items()?.into_iter().map(|byte| byte.within(0..=u8::MAX)).collect();
        }
        let file = node.with_keys(&["file", "offset", "size"])?.require("file")?;
        let mut bytes = read_bytes(&file.path()?, self.limit()).map_err(|error| file.blame(error))?;
        bytes.drain(..node.read("offset", |offset| offset.within(0..=bytes.len()))?.unwrap_or(0));
        bytes.truncate(node.read("size", |size| size.within(0..=bytes.len()))?.unwrap_or(usize::MAX));
        bytes.shrink_to_fit();
        Ok(bytes)
    }

    /// The `bytes` of a table, with the `addresses` among them.
    pub(super) fn raw_data(&self, table: Node, bytes: &str, addresses: &str) -> Result<Data> {
        let bytes = self.bytes(table.require(bytes)?)?;
        let offset = |node: Node| match bytes.len().checked_sub(8) {
            Some(last) => node.within(0..=last),
            None => Err(node.error("there are too few bytes to hold an address")),
        };
        Ok(Data { addresses: table.several(addresses).into_iter().map(offset).collect::<Result<_>>()?, bytes })
    }

    /// `row` is a sample of the rows that will fill it, and is empty outside `for_each`.
    fn template(&mut self, node: Node, row: &Row) -> Result<Template> {
        Ok(if let Some(text) = node.as_str() {
            self.reference(node, text.trim(), row)?
        } else if node.is_list() {
            Template::List(node.items()?.into_iter().map(|item| self.template(item, row)).collect::<Result<_>>()?)
        } else if node.get("for_each").is_some() && row.is_empty() {
            Template::Fixed(self.for_each(node)?)
        } else if node.is_table() {
            node.forbid(&["for_each"], "inside another `for_each`")?;
            let member = |entry: Node| Ok((entry.key.into(), self.template(entry, row)?));
            Template::Members(node.entries()?.into_iter().map(member).collect::<Result<_>>()?)
        } else {
            Template::Fixed(Value::Number(node.number()?))
        })
    }

    fn reference(&mut self, node: Node, text: &str, row: &Row) -> Result<Template> {
        if let Some(sum) = text.strip_prefix('&') {
            let mut terms = sum.split('+').map(str::trim);
            let base = self.address_of(terms.next().unwrap_or_default(), node)?;
            let base = Ok(vec![Template::Fixed(Value::Number(Number::Int(base.into())))]);
            let terms = terms.map(|term| term.split('*').map(|text| factor(node, text.trim(), row)).collect());
            return terms.chain([base]).collect::<Result<_>>().map(Template::Address);
        }
        if let Some((owner, field)) = text.split_once('.') {
            let select = |named: &Named<'a>| matches!(named, Named::Camera(_) | Named::Mesh(..)).then(|| named.clone());
            let value = match self.scope.find("camera or mesh", owner, node, select)? {
                Named::Camera(camera) => camera.field(field),
                _ => mesh_data::field(&self.scope.mesh(owner, node)?.1.mesh, field),
            };
            return value.map(Template::Fixed).map_err(|error| node.blame(error));
        }
        match row.iter().position(|&(name, _)| name == text) {
            Some(index) => Ok(Template::Field(index)),
            None if text == "frame" => Ok(Template::Fixed(Value::Frame)),
            None if row.is_empty() => {
                Err(node.expected(r#"a number, "frame", "&BUFFER", "CAMERA.FIELD" or "MESH.FIELD""#))
            }
            None => Err(node.error(suggest::unknown("field", text, row.iter().map(|(name, _)| name)))),
        }
    }

    fn for_each(&mut self, node: Node) -> Result<Value> {
        let over = node.with_keys(&["for_each", "value", "flat"])?.require("for_each")?;
        let rows = match over.as_str() {
            Some(_) => self.value(over)?,
            None => Value::generated(over.within(0..=MAX_ROWS)?, |_| Value::Fields(Vec::new())),
        };
        let no_rows = || over.expected("a count, or a mesh's vertices, triangles, geometries or materials");
        let Value::Generated(rows) = rows else { return Err(no_rows()) };
        let row = move |index: usize| match (rows.item)(index) {
            Value::Fields(mut fields) => {
                fields.push(("index", index.into()));
                Some(fields)
            }
            _ => None,
        };
        if rows.len == 0 {
            return Ok(Value::List(Vec::new()));
        }
        let template = self.template(node.require("value")?, &row(0).ok_or_else(no_rows)?)?;
        let item = move |index| template.fill(&row(index).expect("rows are all alike"));
        let flat = node.read("flat", Node::boolean)?.unwrap_or(false);
        Ok(Value::Generated(Generated { len: rows.len, item: std::rc::Rc::new(item), flat }))
    }
}

const MAX_ROWS: usize = 1 << 26;
pub const NO_FRAME: &str =
    "the frame counter can only be in push constants, in a `write`, and in the first value of a buffer";

fn factor(node: Node, text: &str, row: &Row) -> Result<Template> {
    let field = row.iter().position(|(name, value)| *name == text && matches!(value, Value::Number(Number::Int(_))));
    let number = text.parse::<usize>().ok().map(|number| Template::Fixed(number.into()));
    let fault =
        || node.error(format!("an offset from an address takes decimal integers and integer fields, not `{text}`"));
    number.or(field.map(Template::Field)).ok_or_else(fault)
}

fn hexadecimal(text: &str) -> Option<Vec<u8>> {
    let digits: Vec<_> = text.chars().filter(|c| !c.is_whitespace()).map(|c| c.to_digit(16)).collect::<Option<_>>()?;
    let (pairs, []) = digits.as_chunks() else { return None };
    Some(pairs.iter().map(|[high, low]| (high << 4 | low) as u8).collect())
}

/// Reports a misfit as near to the part at fault as the file has a line for.
pub fn misfit_at(mut node: Node, misfit: Misfit) -> Error {
    for key in &misfit.path {
        let part = match key {
            Key::Index(_) if node.get("for_each").is_some() => node.get("value"),
            Key::Index(index) => node.items().ok().and_then(|items| items.get(*index).copied()),
            Key::Name(name) => node.get(name),
        };
        let Some(part) = part else { break };
        node = part;
    }
    node.error(misfit)
}

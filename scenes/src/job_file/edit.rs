//! Changes that a program makes to a job file before it is read.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::{Error, Place, Result};

const MAX_PARTS: usize = 80;

/// Gives one key a value, and makes the tables and lists that lead to it.
#[derive(Clone, Debug)]
pub struct Edit {
    /// As [`parts_of`] reads it.
    pub key: String,
    /// In TOML.
    pub value: String,
    /// Where the program asked for it.
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<'a> {
    Name(&'a str),
    Index(usize),
    /// `[]`, a new item at the end of a list.
    New,
    /// `[-1]`.
    Last,
}

/// Splits a key such as `steps[0].size`.
pub fn parts_of(key: &str) -> std::result::Result<Vec<Part<'_>>, String> {
    let malformed = || format!("`{key}` is not a key such as `name.list[0].member`, of at most {MAX_PARTS} parts");
    let mut parts = Vec::new();
    for piece in key.split('.') {
        let mut indices = piece.split('[');
        parts.push(Part::Name(indices.next().filter(|name| !name.is_empty()).ok_or_else(malformed)?));
        for index in indices {
            parts.push(match index.strip_suffix(']').ok_or_else(malformed)? {
                "" => Part::New,
                "-1" => Part::Last,
                number => Part::Index(number.parse().map_err(|_| malformed())?),
            });
        }
    }
    if parts.len() <= MAX_PARTS { Ok(parts) } else { Err(malformed()) }
}

type Tree<'a> = Spanned<DeValue<'a>>;

impl Edit {
    pub(super) fn error(&self, message: impl ToString) -> Error {
        self.place.clone().error(message)
    }

    /// What it adds to the tree gets `offset` for a span.
    pub(super) fn apply<'a>(&'a self, mut node: &mut Tree<'a>, offset: usize) -> Result<()> {
        let parts = parts_of(&self.key).map_err(|cause| self.error(cause))?;
        let value = DeValue::parse(&self.value).map_err(|error| self.error(error.message()))?;
        for (depth, &part) in parts.iter().enumerate() {
            if let (Part::Name("shaders"), 2, DeValue::String(_)) = (parts[0], depth, node.get_ref()) {
                let (span, file) = (node.span(), std::mem::replace(node, empty(Some(&part), offset)));
                let table = DeTable::from_iter([(Spanned::new(span.clone(), "file".into()), file)]);
                *node = Spanned::new(span, DeValue::Table(table));
            }
            let child = child(node, part, empty(parts.get(depth + 1), offset));
            node = child.map_err(|cause| self.error(format!("cannot set `{}`: {cause}", self.key)))?;
        }
        *node = Spanned::new(offset..offset, value.into_inner());
        Ok(())
    }
}

/// A table or list that can have `part`.
fn empty<'a>(part: Option<&Part>, offset: usize) -> Tree<'a> {
    let is_table = matches!(part, Some(Part::Name(_)));
    let value = if is_table { DeValue::Table(DeTable::new()) } else { DeValue::Array(Default::default()) };
    Spanned::new(offset..offset, value)
}

/// A part of `node`. If that is missing, `fresh` becomes it.
fn child<'n, 'a>(
    node: &'n mut Tree<'a>,
    part: Part<'a>,
    fresh: Tree<'a>,
) -> std::result::Result<&'n mut Tree<'a>, String> {
    // A lone item stands for a list of one.
    if !matches!(part, Part::Name(_)) && !node.get_ref().is_array() {
        let lone = std::mem::replace(node, empty(None, node.span().start));
        if let DeValue::Array(items) = node.get_mut() {
            items.push(lone);
        }
    }
    let (items, index) = match (node.get_mut(), part) {
        (DeValue::Table(table), Part::Name(name)) => {
            return Ok(table.entry(Spanned::new(fresh.span(), name.into())).or_insert(fresh));
        }
        (DeValue::Array(items), Part::Index(index)) => (items, index),
        (DeValue::Array(items), Part::New | Part::Last) => {
            let index = items.len().saturating_sub(usize::from(part == Part::Last));
            (items, index)
        }
        (other, _) => return Err(format!("a name follows what is {}, not a table", other.type_str())),
    };
    if index > items.len() {
        return Err(format!("the list has {} items, so it cannot be given item {index}", items.len()));
    }
    if index == items.len() {
        items.push(fresh);
    }
    Ok(&mut items.as_mut()[index])
}

//! Changes that a program makes to a job file before it is read.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::{Error, Place, Result};

/// Gives one key a value, and makes the tables that lead to it.
#[derive(Clone, Debug)]
pub struct Edit {
    /// Keys and indices. An index just past the end of a list adds an item, and so does [`Self::NEW`].
    pub path: Vec<String>,
    /// In TOML.
    pub value: String,
    /// Where the program asked for it.
    pub place: Place,
}

impl Edit {
    /// In a path, a new item of a list.
    pub const NEW: &str = "[new]";
    /// In a path, the last item of a list.
    pub const LAST: &str = "[last]";
    const MAX_DEPTH: usize = 80;

    pub(super) fn error(&self, message: impl ToString) -> Error {
        self.place.clone().error(message)
    }

    /// What it adds to the tree gets `offset` for a span.
    pub(super) fn apply<'a>(&'a self, mut node: &mut Spanned<DeValue<'a>>, offset: usize) -> Result<()> {
        if !(1..=Self::MAX_DEPTH).contains(&self.path.len()) {
            return Err(self.error(format!("a key has 1 to {} parts", Self::MAX_DEPTH)));
        }
        let value = DeValue::parse(&self.value).map_err(|error| self.error(error.message()))?;
        let empty = |next: Option<&String>| {
            let is_list = next.is_some_and(|key| key == Self::NEW);
            Spanned::new(offset..offset, if is_list { DeValue::Array(Default::default()) } else { DeValue::Table(DeTable::new()) })
        };
        for (depth, key) in self.path.iter().enumerate() {
            let fresh = empty(self.path.get(depth + 1));
            let before = || self.path[..depth].join(".");
            if key == Self::NEW && node.get_ref().is_table() {
                let lone = std::mem::replace(node, empty(Some(key)));
                if let DeValue::Array(items) = node.get_mut() {
                    items.push(lone);
                }
            }
            node = match node.get_mut() {
                DeValue::Table(table) => table.entry(Spanned::new(offset..offset, key.into())).or_insert(fresh),
                DeValue::Array(items) => {
                    let index = match key.as_str() {
                        Self::NEW => Some(items.len()),
                        Self::LAST => items.len().checked_sub(1),
                        _ => key.parse().ok().filter(|&index| index <= items.len()),
                    };
                    let fault = || format!("`{}` is a list of {}, with no item `{key}`", before(), items.len());
                    let index = index.ok_or_else(|| self.error(fault()))?;
                    if index == items.len() {
                        items.push(fresh);
                    }
                    &mut items[index]
                }
                _ => return Err(self.error(format!("`{}` is not a table, so it has no key `{key}`", before()))),
            };
        }
        *node = Spanned::new(offset..offset, value.into_inner());
        Ok(())
    }
}

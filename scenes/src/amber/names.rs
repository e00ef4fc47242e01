//! The things that a script has named.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};

use super::Lexer;
use crate::Result;

/// A list of named things, in the order of their definitions.
#[derive(Clone)]
pub(super) struct Names<'a, T> {
    indices: HashMap<&'a str, usize>,
    names: Vec<&'a str>,
    items: Vec<T>,
}

impl<'a, T> Names<'a, T> {
    /// Reads the name for a new `kind` of thing.
    pub fn fresh(&self, kind: &str, lexer: &mut Lexer<'a>) -> Result<&'a str> {
        let name = lexer.word(format_args!("a name for the {kind}"))?;
        if self.indices.contains_key(name) {
            return Err(lexer.error(format!("there is already a {kind} called `{name}`")));
        }
        Ok(name)
    }

    /// Reads a name, and gives its index.
    pub fn find(&self, kind: &str, lexer: &mut Lexer) -> Result<usize> {
        let name = lexer.word(format_args!("the name of a {kind}"))?;
        self.index_of(name).ok_or_else(|| lexer.error(format!("there is no {kind} called `{name}`")))
    }

    /// Replaces anything that has the name.
    pub fn insert(&mut self, name: &'a str, item: T) {
        match self.index_of(name) {
            Some(index) => self.items[index] = item,
            None => {
                self.indices.insert(name, self.items.len());
                self.names.push(name);
                self.items.push(item);
            }
        }
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.indices.get(name).copied()
    }

    pub fn name(&self, index: usize) -> &'a str {
        self.names[index]
    }

    pub fn entries(&self) -> impl Iterator<Item = (&'a str, &T)> {
        self.names.iter().copied().zip(&self.items)
    }
}

impl<T> Default for Names<'_, T> {
    fn default() -> Self {
        Self { indices: HashMap::new(), names: Vec::new(), items: Vec::new() }
    }
}

impl<T> Deref for Names<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> DerefMut for Names<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

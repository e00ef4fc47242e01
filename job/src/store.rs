//! Lists of a job's objects, and typed indices into them.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::{Deref, Index, IndexMut};

#[derive(Clone, Debug)]
pub struct Store<T>(Vec<T>);

/// A position in a [`Store`] of `T`.
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Handle<T>(u32, PhantomData<fn() -> T>);

impl<T> Store<T> {
    pub fn add(&mut self, item: T) -> Handle<T> {
        self.0.push(item);
        Handle(self.0.len() as u32 - 1, PhantomData)
    }

    pub fn handles(&self) -> impl Iterator<Item = Handle<T>> + use<T> {
        (0..self.0.len() as u32).map(|index| Handle(index, PhantomData))
    }
}

impl<T> Handle<T> {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for Store<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> Index<Handle<T>> for Store<T> {
    type Output = T;

    fn index(&self, handle: Handle<T>) -> &T {
        &self.0[handle.index()]
    }
}

impl<T> IndexMut<Handle<T>> for Store<T> {
    fn index_mut(&mut self, handle: Handle<T>) -> &mut T {
        &mut self.0[handle.index()]
    }
}

// Deriving these would ask the same of `T`.
impl<T> Copy for Handle<T> {}
impl<T> Eq for Handle<T> {}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Ord for Handle<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<T> PartialOrd for Handle<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

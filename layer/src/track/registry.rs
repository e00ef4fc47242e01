//! Objects of one type, by their handles.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use ash::vk::Handle;

use crate::process::lock;

/// An object, which stays known for as long as anything refers to it.
pub type Ref<T> = Arc<Tracked<T>>;

pub struct Tracked<T> {
    /// Counts the objects of its type from 0, in the order that they were made.
    pub number: u64,
    handle: u64,
    name: Mutex<String>,
    is_alive: AtomicBool,
    data: T,
}

pub struct Registry<T> {
    all: Mutex<HashMap<u64, Ref<T>>>,
    made: AtomicU64,
}

impl<T> Tracked<T> {
    /// One that has no handle of its own.
    pub fn anonymous(data: T) -> Ref<T> {
        Arc::new(Self { number: 0, handle: 0, name: Mutex::default(), is_alive: true.into(), data })
    }

    pub fn handle<H: Handle>(&self) -> H {
        H::from_raw(self.handle)
    }

    /// Its debug name.
    pub fn name(&self) -> Option<String> {
        Some(lock(&self.name).clone()).filter(|name| !name.is_empty())
    }

    pub fn is_alive(&self) -> bool {
        self.is_alive.load(Relaxed)
    }
}

impl<T> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.data
    }
}

impl<T> Registry<T> {
    pub fn add(&self, handle: impl Handle, data: T) {
        let (handle, number) = (handle.as_raw(), self.made.fetch_add(1, Relaxed));
        let tracked = Tracked { number, handle, name: Mutex::default(), is_alive: true.into(), data };
        lock(&self.all).insert(handle, tracked.into());
    }

    pub fn get(&self, handle: impl Handle) -> Option<Ref<T>> {
        lock(&self.all).get(&handle.as_raw()).cloned()
    }

    pub fn remove(&self, handle: impl Handle) -> Option<Ref<T>> {
        lock(&self.all).remove(&handle.as_raw()).inspect(|it| it.is_alive.store(false, Relaxed))
    }

    pub(super) fn name(&self, handle: u64, name: String) {
        if let Some(object) = lock(&self.all).get(&handle) {
            *lock(&object.name) = name;
        }
    }
}

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self { all: Mutex::default(), made: AtomicU64::new(0) }
    }
}

//! The memory that a device has allocated so far, and will use again.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use ash::vk;

/// Nothing is freed before the run ends.
#[derive(Default)]
pub struct Memory {
    /// The block being filled, by memory type, and how much of it is taken.
    pub blocks: RefCell<HashMap<u32, (vk::DeviceMemory, u64)>>,
    pub staging: Cell<Option<Staging>>,
}

#[derive(Clone, Copy)]
pub struct Staging {
    pub handle: vk::Buffer,
    pub mapped: *mut u8,
    pub size: usize,
}

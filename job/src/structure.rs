//! Acceleration structures.

/// A `VkAccelerationStructureKHR`. It holds nothing until a step builds it.
#[derive(Clone, Debug)]
pub struct Structure {
    pub name: String,
    pub level: Level,
    pub address: Option<u64>,
    /// Whether it is gone by the time that rays are traced, so that no instance may refer to it.
    pub is_destroyed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Bottom,
    Top,
}

impl Structure {
    pub fn new(name: String, level: Level) -> Self {
        Self { name, level, address: None, is_destroyed: false }
    }
}

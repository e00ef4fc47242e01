//! Launches of rays, workgroups and fragments.

use std::ops::Range;
use std::sync::Arc;

use crate::buffer::{Buffer, Data, Pointer};
use crate::descriptor::Binding;
use crate::pipeline::Pipeline;
use crate::store::Handle;

#[derive(Clone, Debug)]
pub struct Dispatch {
    /// Where it was asked for, such as `job.toml:12`.
    pub place: String,
    pub pipeline: Handle<Pipeline>,
    /// Of the same kind as the pipeline.
    pub launch: Launch,
    pub bindings: Arc<Vec<Binding>>,
    pub push_constants: Data,
    /// The bytes of those that the host never set. Reading one is a fault.
    pub unset_push_constants: Vec<Range<usize>>,
    /// Whether it runs the harness of a small test.
    pub is_harness: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Launch {
    Rays {
        tables: Box<Tables>,
        size: Extent,
    },
    /// `vkCmdTraceRaysIndirect2KHR`: the tables and the size are a `VkTraceRaysIndirectCommand2KHR`.
    IndirectRays(Pointer),
    Workgroups(Extent),
    /// One invocation for each cell of a grid. There is no rasteriser.
    Fragments {
        size: [u32; 2],
        inputs: Vec<Varying>,
        outputs: Vec<Varying>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    Given([u32; 3]),
    /// Three words, which are read when the dispatch starts.
    Indirect(Pointer),
}

/// The regions of the shader binding table. Their records are read when the dispatch starts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tables {
    pub raygen: Option<Table>,
    pub miss: Option<Table>,
    pub hit: Option<Table>,
    pub callable: Option<Table>,
}

/// A `VkStridedDeviceAddressRegionKHR`. Record `i` starts at `i * stride`, with a group's handle and then its data.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// In a buffer.
    pub start: Pointer,
    pub stride: u64,
    pub size: u64,
}

/// What `VkPhysicalDeviceRayTracingPipelinePropertiesKHR` asks of tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableLimits {
    /// Of strides. Like the next, it is a power of two.
    pub handle_alignment: u32,
    /// Of the regions' addresses.
    pub base_alignment: u32,
    pub max_stride: u32,
}

/// A fragment input or output: a buffer with one value for each invocation, in word packing, row after row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Varying {
    pub location: u32,
    pub buffer: Handle<Buffer>,
}

impl Dispatch {
    /// One with no push constants.
    pub fn new(
        place: String,
        pipeline: Handle<Pipeline>,
        launch: Launch,
        bindings: impl Into<Arc<Vec<Binding>>>,
    ) -> Self {
        let (bindings, push_constants, unset_push_constants) = (bindings.into(), Data::default(), Vec::new());
        Self { place, pipeline, launch, bindings, push_constants, unset_push_constants, is_harness: false }
    }
}

/// The strictest alignments that Vulkan lets a device have.
impl Default for TableLimits {
    fn default() -> Self {
        Self { handle_alignment: 32, base_alignment: 64, max_stride: u32::MAX }
    }
}

impl Tables {
    pub const NAMES: [&str; 4] = ["raygen", "miss", "hit", "callable"];

    /// In the order of [`Self::NAMES`].
    pub fn all(&self) -> [Option<&Table>; 4] {
        [&self.raygen, &self.miss, &self.hit, &self.callable].map(Option::as_ref)
    }
}

impl From<[Option<Table>; 4]> for Tables {
    fn from([raygen, miss, hit, callable]: [Option<Table>; 4]) -> Self {
        Self { raygen, miss, hit, callable }
    }
}

impl Launch {
    pub fn rays(tables: Tables, size: [u32; 3]) -> Self {
        Self::Rays { tables: tables.into(), size: Extent::Given(size) }
    }

    pub fn workgroups(count: [u32; 3]) -> Self {
        Self::Workgroups(Extent::Given(count))
    }

    /// Where the command of an indirect launch is, and its size in bytes.
    pub fn command(&self) -> Option<(&Pointer, usize)> {
        match self {
            Self::Rays { size: Extent::Indirect(command), .. } | Self::Workgroups(Extent::Indirect(command)) => {
                Some((command, 12))
            }
            // Eleven 64-bit fields, the size, and padding.
            Self::IndirectRays(command) => Some((command, 104)),
            Self::Rays { size: Extent::Given(_), .. } | Self::Workgroups(Extent::Given(_)) | Self::Fragments { .. } => {
                None
            }
        }
    }

    /// The direct launch that this one is when its [command](Self::command) holds `bytes`. Missing bytes are zeros.
    pub fn direct(&self, bytes: &[u8]) -> Self {
        let word = |index: usize| bytes.as_chunks().0.get(index).copied().map_or(0, u32::from_le_bytes);
        let wide = |index: usize| u64::from(word(2 * index + 1)) << 32 | u64::from(word(2 * index));
        let size = |first: usize| [0, 1, 2].map(|axis| word(first + axis));
        match self {
            Self::Rays { tables, size: Extent::Indirect(_) } => Self::rays(Tables::clone(tables), size(0)),
            Self::Workgroups(Extent::Indirect(_)) => Self::workgroups(size(0)),
            Self::IndirectRays(_) => {
                // Each region is an address, a size and a stride, but the first has no stride of its own.
                let tables = [(0, 1), (2, 4), (5, 7), (8, 10)].map(|(first, stride)| {
                    let (address, size) = (wide(first), wide(first + 1));
                    (address != 0).then(|| Table { start: Pointer::Address(address), stride: wide(stride), size })
                });
                Self::rays(tables.into(), size(22))
            }
            Self::Rays { size: Extent::Given(_), .. } | Self::Workgroups(Extent::Given(_)) | Self::Fragments { .. } => {
                self.clone()
            }
        }
    }

    /// The offsets of the device addresses in its [command](Self::command).
    pub fn command_addresses(&self) -> &'static [usize] {
        if matches!(self, Self::IndirectRays(_)) { &[0, 16, 40, 64] } else { &[] }
    }

    pub fn tables(&self) -> [Option<&Table>; 4] {
        if let Self::Rays { tables, .. } = self { tables.all() } else { [None; 4] }
    }

    /// The number of rays, workgroups or fragments along each axis. An indirect launch has none yet.
    pub fn size(&self) -> [u32; 3] {
        match *self {
            Self::Rays { size: Extent::Given(size), .. } | Self::Workgroups(Extent::Given(size)) => size,
            Self::Fragments { size: [width, height], .. } => [width, height, 1],
            Self::Rays { size: Extent::Indirect(_), .. }
            | Self::Workgroups(Extent::Indirect(_))
            | Self::IndirectRays(_) => [0; 3],
        }
    }
}

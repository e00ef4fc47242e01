//! Everything in which one case differs from another. The default is the plain program.

#[derive(Clone, Copy, Default)]
pub struct Plan {
    /// The plan breaks a rule, so its results mean nothing.
    pub faulty: bool,
    pub version: Version,
    pub second_device: bool,
    pub memory: Memory,

    pub builds: Builds,
    /// The left mesh is always built plainly; this is about the right one.
    pub mesh: Mesh,
    pub reference: Reference,
    pub instance_pointers: bool,
    pub free_inputs: bool,

    pub shaders: Shaders,
    pub modules: Modules,
    pub linking: Linking,
    pub specialize: bool,
    pub descriptors: Descriptors,
    pub raygen_table: Table,
    pub hit_table: Table,

    pub launches: Launches,
    pub command: Command,
    pub skip_push_constants: bool,
    pub secondary: bool,
    pub submit2: bool,
    pub timeline: Timeline,
    /// How many more times the command buffer is submitted, each time with another uniform.
    pub resubmissions: u32,
    pub ending: Ending,
}

/// Declares enums whose first variant is the default.
macro_rules! choices {
    ($($(#[$about:meta])* $name:ident { $($variants:tt)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Default, PartialEq)]
        pub enum $name { #[default] $($variants)* }
    )*};
}

choices! {
    Version { V1_2, V1_1, V1_3, V1_4 }

    Memory {
        Mapped,
        /// Device-local, never mapped, and reached by copies.
        Staged,
        /// Buffers share one allocation.
        Suballocated,
        /// As `Suballocated`, with every copy going through one more buffer that covers them all.
        Aliased,
    }

    /// When the structures are built.
    Builds {
        Beforehand,
        /// In the launch's command buffer.
        BeforeLaunch,
        /// As `BeforeLaunch`, after a compute pass that moves the vertices.
        AfterCompute,
        /// In the launch's command buffer, and the top level too late.
        AfterLaunch,
    }

    /// What becomes of a mesh's structure after its build.
    Fate { Kept, Compacted, Updated, DestroyedBeforeTopLevel, DestroyedAfterTopLevel }

    /// What the right-hand instance points at.
    Reference {
        RightMesh,
        LeftMesh,
        /// Zero, which makes it inactive.
        Null,
        /// Memory that holds no structure.
        Stray,
    }

    Shaders {
        Plain,
        /// The miss shader reads from an array of buffers, of which one is bound.
        PartlyBoundArray,
        /// The raygen shader samples a texture and writes an image.
        Images,
    }

    Modules { Kept, DestroyedEarly, Inline }

    Linking { Whole, Libraries, Deferred }

    Descriptors { Written, Pushed, Templated, PushedByTemplate, Copied, UpdatedAfterBind, DynamicOffset, InBuffer }

    Launches {
        One,
        /// Only a compute pass that casts no rays.
        None,
        /// Two, under the labels "first" and "second".
        Labelled,
        /// One with a descriptor buffer, then one without.
        DescriptorBufferFirst,
    }

    Command { Trace, TraceIndirect, TraceIndirect2, Query, QueryIndirect }

    Timeline {
        Unused,
        /// The submission waits for a value that the host has already signalled.
        SignalledEarly,
        /// The host writes the uniform and signals only after the submission has returned.
        SignalledLate,
    }

    Ending { Return, Never, Exit7, Abort }
}

/// How a build reads a mesh of two triangles.
#[derive(Clone, Copy, Default)]
pub struct Mesh {
    /// Unused triangles at the start of the index buffer, and of the vertex buffer.
    pub padding: u32,
    pub first_triangle: u32,
    pub first_vertex: u32,
    /// Added to the primitive count of the build.
    pub extra_triangles: u32,
    pub fate: Fate,
    pub allow_update: bool,
    /// Taken from the primitive count of the update.
    pub dropped_by_update: u32,
}

/// A region of the shader binding table, in a buffer of its own that has room for one record more than is needed.
#[derive(Clone, Copy, Default)]
pub struct Table {
    /// Added to the region's size.
    pub extra_records: u64,
    /// Added to the stride, in halves of `shaderGroupHandleAlignment`.
    pub stride_halves: u64,
    /// Added to the address, in halves of `shaderGroupBaseAlignment`.
    pub address_halves: u64,
    /// The record that holds a made-up handle.
    pub junk_record: Option<u64>,
}

impl Plan {
    pub fn queries(&self) -> bool {
        matches!(self.command, Command::Query | Command::QueryIndirect)
    }
}

impl Descriptors {
    pub fn are_pushed(self) -> bool {
        matches!(self, Self::Pushed | Self::PushedByTemplate)
    }
}

//! The kinds of memory that a pointer can be in.

/// What the two words of a pointer mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// descriptor, offset
    Descriptor,
    /// the low and high words of a device address
    Address,
    /// 0, offset
    PushConstants,
    ShaderRecord,
    Workgroup,
}

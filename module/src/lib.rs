//! SPIR-V modules, read and reflected.
//!
//! [`Module::read`] takes a binary or either text dialect and checks what later stages rely on: every instruction has
//! the operands its grammar requires, every id is defined once, and types are finite. [`Module::interface`] says what
//! an entry point needs from the host, [`Shapes`] how its types are laid out, and [`Module::locate`] where an
//! instruction came from. This crate runs nothing and opens no file.

mod debug_info;
mod declaration;
mod decode;
mod error;
mod interface;
mod location;
mod module;
mod rays;
mod read;
mod scalar;
mod shape;
mod text;

pub use debug_info::{Declaration, InlinedCall};
pub use error::{Error, Result};
pub use interface::{DescriptorCount, DescriptorKind, Slot, Variable};
pub use location::{Location, SourceLine};
pub use module::instruction::{Id, Instruction};
pub use module::source::{Line, SourceFile};
pub use module::types::{ImageType, Type};
pub use module::{Block, EntryPoint, Function, Module};
pub use rays::TraceForm;
pub use scalar::{Number, Scalar};
pub use shape::{Form, HIT_OBJECT_ATTRIBUTES, Member, Packing, Sequence, Shape, Shapes};
pub use {rspirv, spirv};

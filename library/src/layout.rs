//! Where the numbers of a resource lie.

use spvray_job::Image;
use spvray_module::{Form, Scalar, Shape};

/// The type of a buffer or an image, with its offsets and strides in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// A float of so many bytes.
    Float(usize),
    /// A signed integer of so many bytes.
    Int(usize),
    /// An unsigned integer of so many bytes, a `bool` or a device address.
    Uint(usize),
    /// An array, the components of a vector, or the columns of a matrix.
    Array {
        /// The type of each element.
        element: Box<Layout>,
        /// For a runtime array, as many as the buffer has room for.
        length: usize,
        /// From one element to the next. The columns of a row-major matrix are one scalar apart.
        stride: usize,
    },
    /// The name, offset and type of each member.
    Struct(Vec<(String, usize, Layout)>),
}

impl Layout {
    /// `room` is the number of bytes from its start to the end of the buffer.
    pub(crate) fn of_buffer(shape: &Shape, room: usize) -> Self {
        match &shape.form {
            Form::Scalar(scalar) => Self::of_scalar(*scalar),
            Form::Pointer(_) | Form::Handle(_) => Self::Uint(shape.size as usize),
            Form::Sequence { element, length, stride, .. } => {
                let stride = *stride as usize;
                let fitting = || room.checked_sub(element.size as usize)?.checked_div(stride).map(|last| last + 1);
                let length = length.map(|length| length as usize).or_else(fitting).unwrap_or(0);
                Self::Array { element: Self::of_buffer(element, room).into(), length, stride }
            }
            Form::Struct { members, .. } => Self::Struct(Vec::from_iter(members.iter().map(|member| {
                let offset = member.offset as usize;
                (member.name.clone(), offset, Self::of_buffer(&member.shape, room.saturating_sub(offset)))
            }))),
        }
    }

    pub(crate) fn of_image(image: &Image) -> Option<Self> {
        let (channel, [width, height, depth]) =
            (image.format.stored_channel()?, image.extent.map(|side| side as usize));
        let slices = Some(depth * image.layers as usize).filter(|&count| count > 1);
        let lengths = [image.format.channels(), width, height].into_iter().chain(slices);
        let wrap = |(element, stride): (Self, usize), length| {
            (Self::Array { element: element.into(), length, stride }, length * stride)
        };
        Some(lengths.fold((Self::of_scalar(channel), channel.size()), wrap).0)
    }

    fn of_scalar(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Float(_) => Self::Float(scalar.size()),
            Scalar::Int(_) => Self::Int(scalar.size()),
            Scalar::Uint(_) | Scalar::Bool => Self::Uint(scalar.size()),
        }
    }
}

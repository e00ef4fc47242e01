//! Accessors: dense, interleaved and sparse.

use gltf::json::accessor::ComponentType;
use gltf::json::buffer::View;
use gltf::json::{Accessor, Index};
use spvray_module::Scalar;

use super::{Document, valid};
use crate::{Error, Result};

impl Document<'_> {
    /// The number of elements, if it is fit to allocate by.
    pub(super) fn count(&self, index: Index<Accessor>, limit: usize) -> Result<usize> {
        let accessor = self.get("accessor", index)?;
        let count = accessor.count.0;
        if count > limit as u64 {
            return Err(Error::new(format!("accessor {index} has {count} elements, and the limit is {limit}")));
        }
        let fits = accessor.buffer_view.map(|view| self.elements(view, 0, count, 1)).transpose();
        fits.map(|_| count as usize).map_err(|cause| Error::new(format!("accessor {index}: {cause}")))
    }

    /// Calls `set` with the index and components of each of `count` elements, then again for the sparse ones.
    pub(super) fn read(
        &self,
        index: Index<Accessor>,
        count: usize,
        widths: &[usize],
        set: impl FnMut(usize, &[f64]),
    ) -> Result<()> {
        let read = self.read_accessor(self.get("accessor", index)?, count, widths, set);
        read.map_err(|cause| Error::new(format!("accessor {index}: {cause}")))
    }

    fn read_accessor(
        &self,
        accessor: &Accessor,
        count: usize,
        widths: &[usize],
        mut set: impl FnMut(usize, &[f64]),
    ) -> Result<()> {
        let scalar = scalar(valid("componentType", accessor.component_type)?.0);
        let width = valid("type", accessor.type_)?.multiplicity();
        if accessor.count.0 != count as u64 || !widths.contains(&width) {
            let (found, wanted) = (accessor.count.0, widths[0]);
            return Err(Error::new(format!("expected {count} elements of {wanted} numbers, found {found} of {width}")));
        }
        let mut set = |index, bytes: &[u8]| {
            set(
                index,
                &std::array::from_fn::<_, 4, _>(|at| component(scalar, accessor.normalized, bytes, at))[..width],
            );
        };
        let size = width * scalar.size();
        match accessor.buffer_view {
            Some(view) => {
                let offset = accessor.byte_offset.map_or(0, |offset| offset.0);
                self.elements(view, offset, count as u64, size)?
                    .enumerate()
                    .for_each(|(index, bytes)| set(index, bytes));
            }
            None => (0..count).for_each(|index| set(index, &[])),
        }
        let Some(sparse) = &accessor.sparse else { return Ok(()) };
        let (indices, values) = (&sparse.indices, &sparse.values);
        let index_type = self::scalar(valid("componentType", indices.component_type)?.0);
        let indices = self.elements(indices.buffer_view, indices.byte_offset.0, sparse.count.0, index_type.size())?;
        for (index, bytes) in
            indices.zip(self.elements(values.buffer_view, values.byte_offset.0, sparse.count.0, size)?)
        {
            match component(index_type, false, index, 0) {
                index if (0.0..count as f64).contains(&index) => set(index as usize, bytes),
                index => return Err(Error::new(format!("the sparse index {index} is not among its {count} elements"))),
            }
        }
        Ok(())
    }

    fn elements(&self, view: Index<View>, offset: u64, count: u64, size: usize) -> Result<impl Iterator<Item = &[u8]>> {
        let stride = self.get("buffer view", view)?.byte_stride.map_or(size, |stride| stride.0.max(size));
        let needed =
            count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride as u64).saturating_add(size as u64));
        let bytes = slice(self.view(view)?, offset, needed)
            .ok_or_else(|| Error::new(format!("it runs past the end of buffer view {view}")))?;
        Ok(bytes.chunks(stride).map(move |element| &element[..size]))
    }

    pub(super) fn view(&self, index: Index<View>) -> Result<&[u8]> {
        let view = self.get("buffer view", index)?;
        let buffer = self.get("buffer", view.buffer).map(|_| &self.buffers[view.buffer.value()])?;
        slice(buffer, view.byte_offset.map_or(0, |offset| offset.0), view.byte_length.0).ok_or_else(|| {
            Error::new(format!("buffer view {index} runs past the {} bytes of buffer {}", buffer.len(), view.buffer))
        })
    }
}

fn slice(bytes: &[u8], offset: u64, length: u64) -> Option<&[u8]> {
    bytes.get(offset.try_into().ok()?..)?.get(..length.try_into().ok()?)
}

fn scalar(ty: ComponentType) -> Scalar {
    match ty {
        ComponentType::I8 => Scalar::Int(8),
        ComponentType::U8 => Scalar::Uint(8),
        ComponentType::I16 => Scalar::Int(16),
        ComponentType::U16 => Scalar::Uint(16),
        ComponentType::U32 => Scalar::Uint(32),
        ComponentType::F32 => Scalar::Float(32),
    }
}

/// Zero past the end of `bytes`.
fn component(scalar: Scalar, normalized: bool, bytes: &[u8], index: usize) -> f64 {
    let number = bytes.get(index * scalar.size()..).and_then(|bytes| scalar.read(bytes)).map_or(0.0, |it| it.to_f64());
    match scalar {
        Scalar::Uint(bits) if normalized => number / ((1u64 << bits) - 1) as f64,
        Scalar::Int(bits) if normalized => (number / ((1u64 << (bits - 1)) - 1) as f64).max(-1.0),
        _ => number,
    }
}

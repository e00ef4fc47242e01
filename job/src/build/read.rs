//! Follows a build's pointers, as `VkAccelerationStructureBuildRangeInfoKHR` says, and reads only what it consumes.

use std::collections::HashMap;
use std::sync::Arc;

use super::contents::{BoxList, Bytes, Contents, Primitives, TriangleList};
use super::fault::{Fault, Field, Flaw};
use crate::build_command::{BOX_BYTES, elements};
use crate::instance::TRANSFORM_BYTES;
use crate::{
    self as job, AddressSpace, Geometry, Handle, Inputs, Instance, InstanceArray, Pointer, ReadBuffer, Structure,
};

pub struct Reader<'a> {
    addresses: &'a AddressSpace,
    bottom_levels: &'a HashMap<u64, Handle<Structure>>,
    read: ReadBuffer<'a>,
    structure: Handle<Structure>,
    geometry: Option<usize>,
    pub faults: Vec<Fault>,
}

impl<'a> Reader<'a> {
    pub fn new(
        addresses: &'a AddressSpace,
        bottom_levels: &'a HashMap<u64, Handle<Structure>>,
        read: ReadBuffer<'a>,
        structure: Handle<Structure>,
    ) -> Self {
        Self { addresses, bottom_levels, read, structure, geometry: None, faults: Vec::new() }
    }

    pub fn contents(&mut self, inputs: &Inputs) -> Contents {
        match inputs {
            Inputs::Geometries(all) => Contents::Geometries(
                all.iter().enumerate().map(|(at, it)| (self.geometry(at, it), it.opaque)).collect(),
            ),
            Inputs::Instances(all) => Contents::Instances(all.clone()),
            Inputs::InstanceArray(array) => Contents::Instances(self.instances(array)),
        }
    }

    fn geometry(&mut self, index: usize, geometry: &Geometry) -> Primitives {
        self.geometry = Some(index);
        let (count, offset) = (u64::from(geometry.primitive_count), u64::from(geometry.primitive_offset));
        match &geometry.primitives {
            job::Primitives::Triangles(triangles) => Primitives::Triangles(self.triangles(triangles, count, offset)),
            job::Primitives::Boxes { data, stride } => {
                let stride = u64::from(*stride);
                self.align(Field::BoxAddress, self.addresses.address(data), 8);
                self.align(Field::BoxOffset, offset, 8);
                self.align(Field::BoxStride, stride, 8);
                let bytes = self.bytes(Field::BoxAddress, data, offset, elements(0, count, stride, BOX_BYTES).end);
                let count = fitting(bytes.len(), stride, BOX_BYTES).min(count) as usize;
                Primitives::Boxes(BoxList { count, bytes, stride: stride as usize })
            }
        }
    }

    fn triangles(&mut self, given: &job::Triangles, count: u64, offset: u64) -> TriangleList {
        let (format, stride) = (given.format, u64::from(given.stride));
        self.align(Field::VertexAddress, self.addresses.address(&given.vertices), format.vertex_alignment());
        self.align(Field::VertexStride, stride, (format.texel_size() / format.channels()).max(1));
        let mut list = TriangleList {
            count: count as usize,
            indices: None,
            first_vertex: given.first_vertex.into(),
            vertex_count: given.vertex_count,
            vertices: Bytes::default(),
            first_read: 0,
            stride,
            format,
            transform: given.transform.as_ref().and_then(|it| self.transform(it, given.transform_offset.into())),
            end_vertices: None,
            micromap: given.micromap.clone(),
        };
        // The indices that are consumed, before the first vertex is added, and the offset that they count from.
        let (used, start) = match &given.indices {
            Some((data, ty)) => {
                self.align(Field::IndexAddress, self.addresses.address(data), ty.size());
                self.align(Field::IndexOffset, offset, ty.size());
                let bytes = self.bytes(Field::IndexAddress, data, offset, 3 * count * ty.size() as u64);
                list.count = bytes.len() / ty.size() / 3;
                list.indices = Some((bytes, *ty));
                let indices = (0..3 * list.count).map(|at| list.index(at));
                let valid = indices.filter(|index| list.first_vertex + index < list.vertex_count);
                (valid.map(|index| index..index + 1).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)), 0)
            }
            None => {
                self.align(Field::VertexOffset, offset, format.vertex_alignment());
                (Some(0..(3 * count).min(list.vertex_count.saturating_sub(list.first_vertex))), offset)
            }
        };
        let used = used.unwrap_or_default();
        list.first_read = list.first_vertex + used.start;
        let size = elements(0, used.end - used.start, stride, format.texel_size() as u64).end;
        let start = list.first_read.saturating_mul(stride).saturating_add(start);
        list.vertices = self.bytes(Field::VertexAddress, &given.vertices, start, size);
        list.end_vertices = given.end_vertices.as_ref().map(|it| self.bytes(Field::EndVertexAddress, it, start, size));
        list
    }

    fn transform(&mut self, pointer: &Pointer, offset: u64) -> Option<job::Transform> {
        self.align(Field::TransformAddress, self.addresses.address(pointer), 16);
        self.align(Field::TransformOffset, offset, 16);
        let bytes = self.bytes(Field::TransformAddress, pointer, offset, TRANSFORM_BYTES);
        let floats: &[_; 12] = bytes.as_chunks().0.try_into().ok()?;
        Some([0, 4, 8].map(|row| [0, 1, 2, 3].map(|column| f32::from_le_bytes(floats[row + column]))))
    }

    fn instances(&mut self, array: &InstanceArray) -> Vec<Instance> {
        let (field, alignment) =
            if array.of_pointers { (Field::PointerAddress, 8) } else { (Field::InstanceAddress, 16) };
        self.align(field, self.addresses.address(&array.data), alignment);
        self.align(Field::InstanceOffset, array.primitive_offset.into(), 16);
        let size = u64::from(array.count) * array.element_size() as u64;
        // The last instance needs no padding.
        let padding = if array.element_size() == Instance::MOTION_STRIDE {
            Instance::MOTION_STRIDE - Instance::MOTION_SIZE
        } else {
            0
        };
        let all = self.bytes(field, &array.data, array.primitive_offset.into(), size.saturating_sub(padding as u64));
        let (mut instances, first_fault) = (Vec::new(), self.faults.len());
        for (index, element) in
            all.chunks(array.element_size()).filter(|it| it.len() + padding >= array.element_size()).enumerate()
        {
            let pointed = element.try_into().ok().map(u64::from_le_bytes).map(|pointer| {
                let (address, size) = array.pointee(pointer);
                self.align(Field::Pointer(index), address, 16);
                let bytes = self.bytes(Field::Pointer(index), &Pointer::Address(address), 0, size as u64);
                if bytes.len() == size { array.in_place(pointer, &bytes) } else { Vec::new() }
            });
            let bytes = pointed.as_deref().unwrap_or(element);
            let read = array.read(bytes);
            if read.is_none() && bytes.len() >= Instance::MOTION_SIZE {
                self.report(Flaw::MotionType { instance: index, ty: u32::from_le_bytes(bytes.as_chunks().0[0]) });
            }
            let (mut instance, address) = read.unwrap_or((Instance::of(None), 0));
            instance.bottom_level = self.bottom_levels.get(&address).copied();
            if address != 0 && instance.bottom_level.is_none() {
                self.report(Flaw::DanglingInstance { instance: index, address });
            }
            instances.push(instance);
            self.merge_from(first_fault);
        }
        instances
    }

    /// As many as there are of `size` bytes, from `offset` past a pointer.
    fn bytes(&mut self, field: Field, pointer: &Pointer, offset: u64, size: u64) -> Bytes {
        let (bytes, available) = match (pointer, self.addresses.reach(pointer)) {
            _ if size == 0 => return Bytes::default(),
            (Pointer::Bytes(all), _) => {
                let clamp = |at: u64| at.min(all.len() as u64) as usize;
                (Bytes { all: all.clone(), range: clamp(offset)..clamp(offset.saturating_add(size)) }, all.len())
            }
            (_, Some(range)) => {
                let all = (self.read)(range.part(offset, size));
                (Bytes { range: 0..all.len(), all: Arc::new(all) }, range.size)
            }
            (_, None) => {
                self.report(Flaw::InNoBuffer { field, address: self.addresses.address(pointer) });
                return Bytes::default();
            }
        };
        if (bytes.len() as u64) < size {
            let buffer = self.addresses.reach(pointer).map(|range| range.buffer);
            self.report(Flaw::PastTheEnd { field, needed: offset.saturating_add(size), available, buffer });
        }
        bytes
    }

    fn align(&mut self, field: Field, value: u64, alignment: usize) {
        if !value.is_multiple_of(alignment as u64) {
            self.report(Flaw::Misaligned { field, value, alignment });
        }
    }

    fn report(&mut self, flaw: Flaw) {
        self.faults.push(Fault { geometry: self.geometry, ..Fault::of(self.structure, flaw) });
    }

    /// Counts each fault from `first` on under the earliest of its kind there.
    fn merge_from(&mut self, first: usize) {
        for fault in self.faults.split_off(first) {
            let kind = std::mem::discriminant(&fault.flaw);
            match self.faults[first..].iter_mut().find(|known| std::mem::discriminant(&known.flaw) == kind) {
                Some(known) => known.count += fault.count,
                None => self.faults.push(fault),
            }
        }
    }
}

/// How many elements lie wholly within `length` bytes.
fn fitting(length: usize, stride: u64, size: u64) -> u64 {
    (length as u64).checked_sub(size).map_or(0, |last| last.checked_div(stride).map_or(u64::MAX, |last| last + 1))
}

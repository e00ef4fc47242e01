//! The arguments of `vkCmdBuildAccelerationStructuresKHR`, as a job has them.

use ash::vk::{
    self, AccelerationStructureBuildRangeInfoKHR as Range, AccelerationStructureGeometryKHR as Described,
    GeometryFlagsKHR as Flags, GeometryTypeKHR as Kind,
};
use spvray_job::{Geometry, IndexType, Inputs, InstanceArray, Pointer, Primitives, Triangles};

use super::work::{Attachment, Build};
use crate::raw;
use crate::track::resources::format;
use crate::track::{Objects, Supported};

/// `None` if its target is not known.
///
/// # Safety
/// `info` and `ranges` are as the program gave them.
pub unsafe fn read(
    info: &vk::AccelerationStructureBuildGeometryInfoKHR,
    ranges: *const Range,
    objects: &Objects,
) -> Option<Build> {
    let is_update = info.mode == vk::BuildAccelerationStructureModeKHR::UPDATE;
    // SAFETY: as the caller promises. One of the two arrays is null.
    let all: Vec<_> = unsafe {
        let pointed = raw::slice(info.pp_geometries, info.geometry_count).iter().map(|&it| &*it);
        let described = raw::slice(info.p_geometries, info.geometry_count).iter().chain(pointed);
        described.zip(raw::slice(ranges, info.geometry_count)).collect()
    };
    Some(Build {
        target: objects.structures.get(info.dst_acceleration_structure)?,
        update_of: is_update.then(|| objects.structures.get(info.src_acceleration_structure)),
        flags: info.flags.as_raw(),
        // SAFETY: as the caller promises.
        inputs: unsafe { inputs(info, &all) },
        // SAFETY: likewise.
        attachments: all.iter().enumerate().filter_map(|(at, it)| unsafe { attachment(at, *it, objects) }).collect(),
    })
}

unsafe fn attachment(geometry: usize, (given, range): (&Described, &Range), objects: &Objects) -> Option<Attachment> {
    // SAFETY: the type says which member of the union holds, and a build on the device has device addresses.
    unsafe {
        if given.geometry_type != Kind::TRIANGLES {
            return None;
        }
        let chain = given.geometry.triangles.p_next;
        let found = raw::find::<vk::AccelerationStructureTrianglesOpacityMicromapEXT>(chain)?;
        Some(Attachment {
            geometry,
            count: range.primitive_count,
            micromap: objects.micromaps.get(found.micromap),
            index_type: index_type(found.index_type),
            indices: found.index_buffer.device_address,
            index_stride: found.index_stride,
            base_triangle: found.base_triangle,
        })
    }
}

unsafe fn inputs(
    info: &vk::AccelerationStructureBuildGeometryInfoKHR,
    all: &[(&Described, &Range)],
) -> Supported<Inputs> {
    let mut all = all.iter();
    // SAFETY: a geometry's type says which member of its union holds.
    unsafe {
        if info.ty != vk::AccelerationStructureTypeKHR::TOP_LEVEL {
            return all.map(|(it, range)| geometry(it, range)).collect::<Supported<_>>().map(Inputs::Geometries);
        }
        let (only, range) =
            all.find(|(it, _)| it.geometry_type == Kind::INSTANCES).ok_or("a top level has no instances")?;
        let instances = only.geometry.instances;
        Ok(Inputs::InstanceArray(InstanceArray {
            data: Pointer::Address(instances.data.device_address),
            of_pointers: instances.array_of_pointers == vk::TRUE,
            of_motion: info.flags.contains(vk::BuildAccelerationStructureFlagsKHR::MOTION_NV),
            count: range.primitive_count,
            primitive_offset: range.primitive_offset,
        }))
    }
}

unsafe fn geometry(given: &Described, range: &Range) -> Supported<Geometry> {
    // SAFETY: the type says which member of the union holds, and a build on the device has device addresses.
    let primitives = unsafe {
        match given.geometry_type {
            Kind::TRIANGLES => Primitives::Triangles(triangles(&given.geometry.triangles, range)?),
            Kind::AABBS => {
                let boxes = given.geometry.aabbs;
                Primitives::Boxes { data: Pointer::Address(boxes.data.device_address), stride: boxes.stride as u32 }
            }
            other => return Err(format!("geometry of the type {other:?} in a bottom level is not supported")),
        }
    };
    Ok(Geometry {
        primitives,
        primitive_count: range.primitive_count,
        primitive_offset: range.primitive_offset,
        opaque: given.flags.contains(Flags::OPAQUE),
        no_duplicate_any_hit: given.flags.contains(Flags::NO_DUPLICATE_ANY_HIT_INVOCATION),
    })
}

unsafe fn triangles(given: &vk::AccelerationStructureGeometryTrianglesDataKHR, range: &Range) -> Supported<Triangles> {
    const KNOWN: [vk::StructureType; 2] = [
        vk::StructureType::ACCELERATION_STRUCTURE_GEOMETRY_MOTION_TRIANGLES_DATA_NV,
        vk::StructureType::ACCELERATION_STRUCTURE_TRIANGLES_OPACITY_MICROMAP_EXT,
    ];
    // SAFETY: as for `geometry`.
    let ([vertices, indices, transform], ends, unknown) = unsafe {
        let motion = raw::find::<vk::AccelerationStructureGeometryMotionTrianglesDataNV>(given.p_next);
        (
            [given.vertex_data, given.index_data, given.transform_data].map(|it| it.device_address),
            motion.map(|it| it.vertex_data.device_address),
            raw::chain(given.p_next).find(|it| !KNOWN.contains(&it.s_type)),
        )
    };
    if let Some(extension) = unknown {
        return Err(format!("geometry with {:?} is not supported", extension.s_type));
    }
    Ok(Triangles {
        vertices: Pointer::Address(vertices),
        format: format(given.vertex_format)?,
        stride: given.vertex_stride as u32,
        vertex_count: u64::from(given.max_vertex) + 1,
        first_vertex: range.first_vertex,
        indices: index_type(given.index_type).map(|ty| (Pointer::Address(indices), ty)),
        transform: (transform != 0).then_some(Pointer::Address(transform)),
        transform_offset: range.transform_offset,
        end_vertices: ends.map(Pointer::Address),
        micromap: None,
    })
}

fn index_type(given: vk::IndexType) -> Option<IndexType> {
    match given {
        vk::IndexType::UINT32 => Some(IndexType::Uint32),
        vk::IndexType::UINT16 => Some(IndexType::Uint16),
        vk::IndexType::UINT8_KHR => Some(IndexType::Uint8),
        _ => None,
    }
}

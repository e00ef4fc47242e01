//! Acceleration structures, built on the device.
//!
//! Geometry is read where the job has it, with the job's own offsets. Instances are laid out anew for each build, since
//! the job's addresses of bottom levels are not the driver's.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use ash::vk::{
    self, AccelerationStructureBuildRangeInfoKHR as Range, AccelerationStructureGeometryDataKHR as GeometryData,
    AccelerationStructureTypeKHR as Kind, BufferUsageFlags as Usage, BuildAccelerationStructureFlagsKHR as BuildFlags,
    BuildAccelerationStructureModeKHR as Mode, DeviceOrHostAddressConstKHR as Address, GeometryFlagsKHR,
    GeometryTypeKHR,
};
use spvray_job::instance_flags::{DISABLE_MICROMAPS, FORCE_MICROMAP_2_STATE};
use spvray_job::{
    Build, Geometry, IndexType, Inputs, Instance, Job, Level, Micromap, Pointer, Primitives, Resource, Step,
    StructureCopy, Triangles, build_flags,
};

use super::Objects;
use super::gpu::Gpu;
use super::memory::{BUILD_INPUT, Reused};
use super::micromaps::Attached;
use super::physical::vk_format;
use crate::vulkan::error::at_most;
use crate::vulkan::{Error, Result};

#[derive(Default)]
pub struct Structures {
    /// In the job's order. Each is large enough for all that the job puts in it.
    pub all: Vec<Structure>,
    /// An empty top level, which stands for a null descriptor.
    pub null: vk::AccelerationStructureKHR,
    /// The addresses of the inputs that are in none of the job's buffers.
    uploaded: RefCell<HashMap<*const Vec<u8>, u64>>,
    /// By the job's micromap, and the number of triangles that use it.
    micromaps: Micromaps,
    instances: Reused,
    scratch: Reused,
}

type Micromaps = HashMap<(*const Micromap, u32), Attached>;

#[derive(Clone, Copy)]
pub struct Structure {
    pub handle: vk::AccelerationStructureKHR,
    pub address: u64,
}

/// A build as Vulkan takes it.
struct Described<'m> {
    kind: Kind,
    flags: BuildFlags,
    geometries: Vec<vk::AccelerationStructureGeometryKHR<'static>>,
    ranges: Vec<Range>,
    /// What the geometries' chains point to.
    extensions: Box<[Extensions<'m>]>,
}

#[derive(Default)]
struct Extensions<'m> {
    motion: Option<vk::AccelerationStructureGeometryMotionTrianglesDataNV<'static>>,
    micromap: Option<vk::AccelerationStructureTrianglesOpacityMicromapEXT<'m>>,
}

impl Extensions<'_> {
    /// The start of a chain of those that are there.
    fn link(&mut self) -> *const c_void {
        let rest = self.micromap.as_ref().map_or(ptr::null(), |it| ptr::from_ref(it).cast());
        let Some(motion) = &mut self.motion else { return rest };
        motion.p_next = rest;
        ptr::from_ref(motion).cast()
    }
}

impl Described<'_> {
    fn of_instances(flags: BuildFlags, address: u64, count: u32) -> Self {
        let instances =
            vk::AccelerationStructureGeometryInstancesDataKHR::default().data(Address { device_address: address });
        let geometry = vk::AccelerationStructureGeometryKHR::default().geometry_type(GeometryTypeKHR::INSTANCES);
        let (geometry, range) =
            (geometry.geometry(GeometryData { instances }), Range::default().primitive_count(count));
        Self {
            kind: Kind::TOP_LEVEL,
            flags,
            geometries: vec![geometry],
            ranges: vec![range],
            extensions: Box::default(),
        }
    }

    fn info(&self) -> vk::AccelerationStructureBuildGeometryInfoKHR<'_> {
        vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(self.kind)
            .flags(self.flags)
            .geometries(&self.geometries)
    }
}

impl Gpu {
    pub(super) fn structures(&self, job: &Job) -> Result<Structures> {
        let (mut sizes, mut known) = (vec![1; job.structures.len()], HashMap::new());
        // For a structure that moves, the most instances that it holds.
        let (mut motions, micromaps) = (vec![None; job.structures.len()], self.micromaps(job)?);
        for step in &job.steps {
            for build in step.builds() {
                let key = (Arc::as_ptr(&build.inputs), build.flags);
                if let Entry::Vacant(entry) = known.entry(key) {
                    self.check_counts_of(&job.structures[build.target].name, &build.inputs)?;
                    // Sizes depend on no address, but on whether there is a transform.
                    let described = self.describe(job, build, 0, &micromaps, &|_, _| Ok(16))?;
                    entry.insert(self.sizes(&described).acceleration_structure_size);
                }
                sizes[build.target.index()] = sizes[build.target.index()].max(known[&key]);
                let instances = if build.inputs.level() == Level::Top { build.inputs.count() as u32 } else { 0 };
                let motion = &mut motions[build.target.index()];
                *motion = (*motion).max(moves(build).then_some(instances));
            }
            if let Step::CopyStructure(copy) = step {
                sizes[copy.to.index()] = sizes[copy.to.index()].max(sizes[copy.from.index()]);
                motions[copy.to.index()] = motions[copy.to.index()].max(motions[copy.from.index()]);
            }
        }
        let kind = |level| if level == Level::Top { Kind::TOP_LEVEL } else { Kind::BOTTOM_LEVEL };
        let all = job
            .structures
            .iter()
            .zip(sizes)
            .zip(motions)
            .map(|((it, size), motion)| self.structure(kind(it.level), size, motion));
        let mut structures = Structures { all: all.collect::<Result<_>>()?, micromaps, ..Structures::default() };
        let nothing = self.reuse(&structures.instances, 0, BUILD_INPUT, 16)?.address;
        let empty = Described::of_instances(BuildFlags::empty(), nothing, 0);
        structures.null = self.structure(Kind::TOP_LEVEL, self.sizes(&empty).acceleration_structure_size, None)?.handle;
        self.build("an empty top level", &empty, None, structures.null, &structures.scratch)?;
        Ok(structures)
    }

    fn micromaps(&self, job: &Job) -> Result<Micromaps> {
        let mut all = Micromaps::new();
        for build in job.builds() {
            let Inputs::Geometries(geometries) = &*build.inputs else { continue };
            for geometry in geometries {
                let Some(micromap) = geometry.triangles().and_then(|it| it.micromap.as_ref()) else { continue };
                if let Entry::Vacant(entry) = all.entry((Arc::as_ptr(micromap), geometry.primitive_count)) {
                    entry.insert(self.attach(
                        &job.structures[build.target].name,
                        micromap,
                        geometry.primitive_count,
                    )?);
                }
            }
        }
        Ok(all)
    }

    fn check_counts_of(&self, name: &str, inputs: &Inputs) -> Result<()> {
        let most = &self.physical.structures;
        let Inputs::Geometries(all) = inputs else {
            let what = format_args!("the instance count of `{name}`");
            return at_most(what, inputs.count(), "maxInstanceCount", most.max_instance_count);
        };
        let what = format_args!("the geometry count of `{name}`");
        at_most(what, all.len() as u64, "maxGeometryCount", most.max_geometry_count)?;
        let what = format_args!("the primitive count of `{name}`");
        at_most(what, inputs.count(), "maxPrimitiveCount", most.max_primitive_count)
    }

    fn structure(&self, kind: Kind, size: u64, motion: Option<u32>) -> Result<Structure> {
        let storage = self.buffer(size as usize, Usage::ACCELERATION_STRUCTURE_STORAGE_KHR, 1)?;
        let mut info = vk::AccelerationStructureCreateInfoKHR::default().buffer(storage.handle).size(size).ty(kind);
        let mut most = vk::AccelerationStructureMotionInfoNV::default().max_instances(motion.unwrap_or(0));
        if motion.is_some() {
            info = info.create_flags(vk::AccelerationStructureCreateFlagsKHR::MOTION_NV);
            info = if kind == Kind::TOP_LEVEL { info.push_next(&mut most) } else { info };
        }
        // SAFETY: the storage has that size, and is bound to memory.
        unsafe {
            let made = self.structures.create_acceleration_structure(&info, None);
            let destroy = |gpu: &Gpu, it| gpu.structures.destroy_acceleration_structure(it, None);
            let handle = self.own("making an acceleration structure", made, destroy)?;
            let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(handle);
            Ok(Structure { handle, address: self.structures.get_acceleration_structure_device_address(&info) })
        }
    }

    /// `locate` gives the device's address for a pointer. It widens indices of one byte, which Vulkan does not take.
    fn describe<'m>(
        &self,
        job: &Job,
        build: &Build,
        instances: u64,
        micromaps: &'m Micromaps,
        locate: &dyn Fn(&Pointer, bool) -> Result<u64>,
    ) -> Result<Described<'m>> {
        use build_flags::*;
        let fetching = if self.needs.fetches_positions() { ALLOW_DATA_ACCESS } else { 0 };
        let preference = if build.flags & PREFER_FAST_TRACE == 0 { PREFER_FAST_BUILD } else { PREFER_FAST_TRACE };
        let of_micromaps = ALLOW_MICROMAP_UPDATE | ALLOW_DISABLE_MICROMAPS | ALLOW_MICROMAP_DATA_UPDATE;
        let of_micromaps = if self.needs.has_micromaps() { of_micromaps } else { 0 };
        let passed = ALLOW_UPDATE | ALLOW_COMPACTION | LOW_MEMORY | MOTION | preference | fetching | of_micromaps;
        let flags = BuildFlags::from_raw(build.flags & passed);
        let Inputs::Geometries(all) = &*build.inputs else {
            return Ok(Described::of_instances(flags, instances, build.inputs.count() as u32));
        };
        let name = &job.structures[build.target].name;
        let (ranges, extensions) =
            (all.iter().map(range).collect(), all.iter().map(|_| Extensions::default()).collect());
        let mut described = Described { kind: Kind::BOTTOM_LEVEL, flags, geometries: Vec::new(), ranges, extensions };
        for (geometry, extensions) in all.iter().zip(&mut described.extensions) {
            if let Some(Triangles { end_vertices, micromap, .. }) = geometry.triangles() {
                let ends = end_vertices.as_ref().map(|ends| locate(ends, false)).transpose()?;
                let motion = vk::AccelerationStructureGeometryMotionTrianglesDataNV::default();
                extensions.motion = ends.map(|device_address| motion.vertex_data(Address { device_address }));
                extensions.micromap =
                    micromap.as_ref().map(|it| micromaps[&(Arc::as_ptr(it), geometry.primitive_count)].info());
            }
            described.geometries.push(self.geometry(name, geometry, extensions.link(), locate)?);
        }
        Ok(described)
    }

    fn geometry(
        &self,
        name: &str,
        geometry: &Geometry,
        chain: *const c_void,
        locate: &dyn Fn(&Pointer, bool) -> Result<u64>,
    ) -> Result<vk::AccelerationStructureGeometryKHR<'static>> {
        let flag = |wanted, flag| if wanted { flag } else { GeometryFlagsKHR::empty() };
        let flags = flag(geometry.opaque, GeometryFlagsKHR::OPAQUE)
            | flag(geometry.no_duplicate_any_hit, GeometryFlagsKHR::NO_DUPLICATE_ANY_HIT_INVOCATION);
        let described = vk::AccelerationStructureGeometryKHR::default().flags(flags);
        let address = |pointer, widen| locate(pointer, widen).map(|device_address| Address { device_address });
        let given = match &geometry.primitives {
            Primitives::Triangles(triangles) => triangles,
            Primitives::Boxes { data, stride } => {
                let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default().data(address(data, false)?);
                let aabbs = aabbs.stride((*stride).into());
                return Ok(described.geometry_type(GeometryTypeKHR::AABBS).geometry(GeometryData { aabbs }));
            }
        };
        let features = self.physical.format_properties(given.format).buffer_features;
        if !features.contains(vk::FormatFeatureFlags::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR) {
            return Err(self.physical.lacks(format!("{:?} vertices (for `{name}`)", vk_format(given.format))));
        }
        let mut triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
            .vertex_format(vk_format(given.format))
            .vertex_data(address(&given.vertices, false)?)
            .vertex_stride(given.stride.into())
            .max_vertex(given.vertex_count.saturating_sub(1) as u32)
            .index_type(vk::IndexType::NONE_KHR);
        triangles.p_next = chain;
        if let Some((data, ty)) = &given.indices {
            triangles.index_type = if *ty == IndexType::Uint32 { vk::IndexType::UINT32 } else { vk::IndexType::UINT16 };
            triangles.index_data = address(data, *ty == IndexType::Uint8)?;
        }
        if let Some(transform) = &given.transform {
            triangles.transform_data = address(transform, false)?;
        }
        Ok(described.geometry_type(GeometryTypeKHR::TRIANGLES).geometry(GeometryData { triangles }))
    }

    fn sizes(&self, described: &Described) -> vk::AccelerationStructureBuildSizesInfoKHR<'static> {
        let counts: Vec<_> = described.ranges.iter().map(|range| range.primitive_count).collect();
        let (mut sizes, on_device) = (Default::default(), vk::AccelerationStructureBuildTypeKHR::DEVICE);
        // SAFETY: there is a count for each geometry.
        unsafe {
            self.structures.get_acceleration_structure_build_sizes(on_device, &described.info(), &counts, &mut sizes)
        };
        sizes
    }

    fn build(
        &self,
        name: &str,
        described: &Described,
        update_of: Option<vk::AccelerationStructureKHR>,
        target: vk::AccelerationStructureKHR,
        scratch: &Reused,
    ) -> Result<()> {
        let (sizes, alignment) =
            (self.sizes(described), self.physical.structures.min_acceleration_structure_scratch_offset_alignment);
        let size = sizes.build_scratch_size.max(sizes.update_scratch_size) as usize;
        let scratch = self.reuse(scratch, size, Usage::STORAGE_BUFFER, alignment)?;
        let info = described
            .info()
            .mode(if update_of.is_some() { Mode::UPDATE } else { Mode::BUILD })
            .src_acceleration_structure(update_of.unwrap_or_default())
            .dst_acceleration_structure(target)
            .scratch_data(vk::DeviceOrHostAddressKHR { device_address: scratch.address });
        // SAFETY: the target and the scratch have the sizes that the driver asked for, and the build has no fault.
        let record = |commands| unsafe {
            self.structures.cmd_build_acceleration_structures(commands, &[info], &[&described.ranges])
        };
        self.submit(&format!("building {name}"), record).map(drop)
    }
}

impl Objects<'_> {
    /// The build must have no fault. `instances` are those that it reads, if it is of a top level.
    pub fn build(&self, build: &Build, instances: &[Instance]) -> Result<()> {
        let (gpu, all) = (self.gpu, &self.structures.all);
        let reference = |it: &Instance| it.bottom_level.map_or(0, |level| all[level.index()].address);
        let to_bytes = if moves(build) { Instance::to_motion_bytes } else { Instance::to_bytes };
        let known = if gpu.needs.has_micromaps() { u8::MAX } else { !(FORCE_MICROMAP_2_STATE | DISABLE_MICROMAPS) };
        let bytes =
            instances.iter().map(|it| to_bytes(&Instance { flags: it.flags & known, ..it.clone() }, reference(it)));
        let bytes: Vec<_> = bytes.flatten().collect();
        let buffer = gpu.reuse(&self.structures.instances, bytes.len(), BUILD_INPUT, 16)?;
        gpu.write(buffer, 0, &bytes)?;
        let described =
            gpu.describe(self.job, build, buffer.address, &self.structures.micromaps, &|pointer, widen| {
                self.locate(pointer, widen)
            })?;
        let (name, source) =
            (&self.job.structures[build.target].name, build.update_of.map(|it| all[it.index()].handle));
        gpu.build(&format!("`{name}`"), &described, source, all[build.target.index()].handle, &self.structures.scratch)
    }

    /// The source must have been built, and allow what is asked.
    pub fn copy_structure(&self, StructureCopy { from, to, compact }: StructureCopy) -> Result<()> {
        use vk::CopyAccelerationStructureModeKHR as Mode;
        let [source, target] = [from, to].map(|it| self.structures.all[it.index()].handle);
        let mode = if compact { Mode::COMPACT } else { Mode::CLONE };
        let info = vk::CopyAccelerationStructureInfoKHR::default().src(source).dst(target).mode(mode);
        // SAFETY: the target is another structure, and at least as large as the source.
        let record = |commands| unsafe { self.gpu.structures.cmd_copy_acceleration_structure(commands, &info) };
        let doing = format!("copying `{}`", self.job.structures[from].name);
        if from == to { Ok(()) } else { self.gpu.submit(&doing, record).map(drop) }
    }

    fn locate(&self, pointer: &Pointer, widen: bool) -> Result<u64> {
        let upload = |bytes: &[u8]| {
            let wide = widen.then(|| Vec::from_iter(bytes.iter().flat_map(|&index| [index, 0])));
            let bytes = wide.as_deref().unwrap_or(bytes);
            let buffer = self.gpu.buffer(bytes.len(), BUILD_INPUT, 16)?;
            self.gpu.write(buffer, 0, bytes).map(|()| buffer.address)
        };
        match (pointer, self.addresses.reach(pointer)) {
            (Pointer::Bytes(bytes), _) if widen => upload(bytes),
            (Pointer::Bytes(bytes), _) => {
                let known = self.structures.uploaded.borrow().get(&Arc::as_ptr(bytes)).copied();
                let address = known.map_or_else(|| upload(bytes), Ok)?;
                self.structures.uploaded.borrow_mut().insert(Arc::as_ptr(bytes), address);
                Ok(address)
            }
            (_, Some(range)) if widen => upload(&self.read(Resource::Buffer(range.buffer))?[range.offset..]),
            (_, Some(range)) => {
                let address = self.buffers[range.buffer.index()].address + range.offset as u64;
                let is_as_aligned = address % 16 == self.addresses.address(pointer) % 16;
                let refusal = || Error::Unsupported("a build from a buffer whose address is no multiple of 16".into());
                is_as_aligned.then_some(address).ok_or_else(refusal)
            }
            // A build with no fault reads nothing there.
            (_, None) => upload(&[]),
        }
    }
}

fn moves(build: &Build) -> bool {
    build.flags & build_flags::MOTION != 0
}

fn range(geometry: &Geometry) -> Range {
    let range = Range::default().primitive_count(geometry.primitive_count).primitive_offset(geometry.primitive_offset);
    let Some(&Triangles { first_vertex, transform_offset, ref indices, .. }) = geometry.triangles() else {
        return range;
    };
    let widening = if matches!(indices, Some((_, IndexType::Uint8))) { 2 } else { 1 };
    range
        .primitive_offset(widening * geometry.primitive_offset)
        .first_vertex(first_vertex)
        .transform_offset(transform_offset)
}

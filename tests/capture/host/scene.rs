//! The scene: two instances side by side, each of its own mesh of two triangles. Seen along the rays, with the digits
//! giving the primitive:
//!
//! ```text
//! 0000 0000    depth 1
//! 000. 000.
//! 00.. 00..
//! 0... 0...
//! 1111 1111    depth 2
//! 111. 111.
//! 11.. 11..
//! 1... 1...
//! ```

use ash::vk;
use vk::{BufferUsageFlags as Usage, BuildAccelerationStructureFlagsKHR as Flags};

use super::gpu::Gpu;
use super::memory::Buffer;
use super::pipeline::Pipeline;
use super::plan::{Builds, Fate, Mesh, Plan, Reference};
use super::structure::{Build, Structure};

type Vertex = [f32; 3];

const VERTICES: [Vertex; 6] = [[0., 0., 1.], [4., 0., 1.], [0., 4., 1.], [0., 4., 2.], [4., 4., 2.], [0., 8., 2.]];
/// How far an update or `deepen.spvasm` moves the right mesh from the rays' origins.
const DEEPER: u32 = 2;
const INPUT: Usage = Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;

pub struct Scene {
    left: Build,
    right: Build,
    top: Build,
    right_vertices: Buffer,
}

impl Scene {
    /// Creates the structures, and builds them unless the plan leaves that to the launch's command buffer.
    pub fn new(gpu: &Gpu) -> Self {
        let plan = &gpu.plan;
        let build_now = |build: &Build| {
            if plan.builds == Builds::Beforehand {
                build.execute(gpu);
            }
        };
        let (left, left_inputs) = bottom_level(gpu, "left", Mesh::default());
        let (mut right, right_inputs @ [right_vertices, _]) = bottom_level(gpu, "right", plan.mesh);
        build_now(&left);
        build_now(&right);
        // A destroyed structure keeps its storage, so a driver that follows the stale address survives.
        match plan.mesh.fate {
            Fate::Compacted => right.target = right.target.compact(gpu, "compacted-blas"),
            Fate::DestroyedBeforeTopLevel => gpu.free(right.target.handle),
            _ => {}
        }

        let reference = match plan.reference {
            Reference::RightMesh => right.target.address,
            Reference::LeftMesh => left.target.address,
            Reference::Null => 0,
            Reference::Stray => gpu.buffer("bystander", Usage::STORAGE_BUFFER, right.target.storage.size).address,
        };
        let (top, instances) = top_level(gpu, [left.target.address, reference]);
        build_now(&top);
        match plan.mesh.fate {
            Fate::Updated => {
                gpu.write(&right_vertices, 0, &deepened());
                let mut update = right.as_update();
                update.range.primitive_count -= plan.mesh.dropped_by_update;
                update.execute(gpu);
                top.as_update().execute(gpu);
            }
            Fate::DestroyedAfterTopLevel => gpu.free(right.target.handle),
            _ => {}
        }

        if plan.free_inputs {
            let others = [instances, left.scratch, right.scratch, top.scratch];
            for buffer in left_inputs.into_iter().chain(right_inputs).chain(others) {
                gpu.write(&buffer, 0, &vec![0xee_u8; buffer.size as usize]);
                gpu.free_buffer(buffer);
            }
        }
        Self { left, right, top, right_vertices }
    }

    pub fn top(&self) -> Structure {
        self.top.target
    }

    /// Records `launches` among the builds that `new` left undone.
    pub fn record_around(&self, gpu: &Gpu, commands: vk::CommandBuffer, launches: impl FnOnce()) {
        let (before, after): (&[Build], &[Build]) = match gpu.plan.builds {
            Builds::Beforehand => (&[], &[]),
            Builds::BeforeLaunch | Builds::AfterCompute => (&[self.left, self.right, self.top], &[]),
            Builds::AfterLaunch => (&[self.left, self.right], &[self.top]),
        };
        if gpu.plan.builds == Builds::AfterCompute {
            record_deepening(gpu, commands, &self.right_vertices);
        }
        before.iter().for_each(|build| build.record(gpu, commands));
        launches();
        after.iter().for_each(|build| build.record(gpu, commands));
    }
}

/// What the shaders make of the hit at a pixel: its depth, instance and primitive, as three decimal digits.
pub fn hit(plan: &Plan, x: u32, y: u32) -> Option<u32> {
    let (instance, primitive) = (x / 4, y / 4);
    let inactive = instance == 1 && plan.reference == Reference::Null;
    let moved = instance == 1 && (plan.mesh.fate == Fate::Updated || plan.builds == Builds::AfterCompute);
    let depth = 1 + primitive + if moved { DEEPER } else { 0 };
    (x % 4 + y % 4 < 4 && !inactive).then_some(100 * depth + 10 * instance + primitive)
}

/// Runs the compute pass alone, and checks it.
pub fn deepen_only(gpu: &Gpu) {
    let vertices = gpu.buffer_of("vertices", Usage::STORAGE_BUFFER, &VERTICES);
    gpu.execute(|commands| record_deepening(gpu, commands, &vertices));
    assert_eq!(gpu.read::<Vertex>(&vertices), deepened());
}

fn deepened() -> [Vertex; 6] {
    VERTICES.map(|[x, y, z]| [x, y, z + DEEPER as f32])
}

fn record_deepening(gpu: &Gpu, commands: vk::CommandBuffer, vertices: &Buffer) {
    let pipeline = Pipeline::deepening(gpu);
    pipeline.bind(gpu, commands);
    pipeline.layout.push(gpu, commands, &vertices.address.to_ne_bytes());
    // SAFETY: the shader touches one vertex of the buffer for each workgroup.
    unsafe { gpu.device.cmd_dispatch(commands, VERTICES.len() as u32, 1, 1) };
    gpu.barrier(commands);
}

/// Returns the vertex and index buffers too.
fn bottom_level(gpu: &Gpu, side: &str, mesh: Mesh) -> (Build, [Buffer; 2]) {
    let padding = 3 * mesh.padding as usize;
    let vertices = [&vec![[0.; 3]; padding][..], &VERTICES].concat();
    let vertices = gpu.buffer_of(&format!("{side}-vertices"), INPUT | Usage::STORAGE_BUFFER, &vertices);
    let indices = [vec![0_u32; padding], (0..6).collect()].concat();
    let indices = gpu.buffer_of(&format!("{side}-indices"), INPUT, &indices);
    let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
        .vertex_format(vk::Format::R32G32B32_SFLOAT)
        .vertex_data(start_of(&vertices))
        .vertex_stride(size_of::<Vertex>() as u64)
        .max_vertex(mesh.first_vertex + 5)
        .index_type(vk::IndexType::UINT32)
        .index_data(start_of(&indices));
    let geometry = vk::AccelerationStructureGeometryKHR::default()
        .geometry_type(vk::GeometryTypeKHR::TRIANGLES)
        .geometry(vk::AccelerationStructureGeometryDataKHR { triangles })
        .flags(vk::GeometryFlagsKHR::OPAQUE);
    let range = vk::AccelerationStructureBuildRangeInfoKHR::default()
        .primitive_count(2 + mesh.extra_triangles)
        .primitive_offset(mesh.first_triangle * size_of::<[u32; 3]>() as u32)
        .first_vertex(mesh.first_vertex);
    let flags = match mesh.fate {
        Fate::Compacted => Flags::ALLOW_COMPACTION,
        _ if mesh.allow_update => Flags::ALLOW_UPDATE,
        _ => Flags::empty(),
    };
    (Build::new(gpu, &format!("{side}-blas"), geometry, range, flags), [vertices, indices])
}

/// Returns the buffer that the build is given too.
fn top_level(gpu: &Gpu, [left, right]: [u64; 2]) -> (Build, Buffer) {
    let input = if gpu.plan.instance_pointers {
        // In reverse, so that only the pointers give the right order.
        let records = gpu.buffer_of("instances", INPUT, &[instance(1, right), instance(0, left)].concat());
        let second = records.address + size_of::<vk::AccelerationStructureInstanceKHR>() as u64;
        gpu.buffer_of("instance-pointers", INPUT, &[second, records.address])
    } else {
        gpu.buffer_of("instances", INPUT, &[instance(0, left), instance(1, right)].concat())
    };
    let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
        .array_of_pointers(gpu.plan.instance_pointers)
        .data(start_of(&input));
    let geometry = vk::AccelerationStructureGeometryKHR::default()
        .geometry_type(vk::GeometryTypeKHR::INSTANCES)
        .geometry(vk::AccelerationStructureGeometryDataKHR { instances });
    let range = vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(2);
    let flags = if gpu.plan.mesh.fate == Fate::Updated { Flags::ALLOW_UPDATE } else { Flags::empty() };
    (Build::new(gpu, "scene-tlas", geometry, range, flags), input)
}

/// The bytes of a `VkAccelerationStructureInstanceKHR`. Each instance has its own hit record.
fn instance(index: u32, reference: u64) -> Vec<u8> {
    let transform = [[1., 0., 0., 4. * index as f32], [0., 1., 0., 0.], [0., 0., 1., 0.]];
    let (custom_index_and_mask, record_and_flags) = (0xff00_0000, index);
    let packed = [custom_index_and_mask, record_and_flags];
    [bytemuck::bytes_of(&transform), bytemuck::bytes_of(&packed), &reference.to_ne_bytes()].concat()
}

fn start_of(buffer: &Buffer) -> vk::DeviceOrHostAddressConstKHR {
    vk::DeviceOrHostAddressConstKHR { device_address: buffer.address }
}

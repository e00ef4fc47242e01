//! Buffers in device-local memory, and the staging buffer through which the host reaches them.

use std::cell::Cell;
use std::slice;

use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Property};

use super::Gpu;
use super::allocations::Staging;
use super::gpu::check;
use crate::vulkan::Result;

pub const BUILD_INPUT: Usage = Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
/// Devices may allow as few as 4,096 allocations, so small objects share blocks.
const BLOCK_BYTES: u64 = 16 << 20;
/// Enough for the buffer addresses of any type that a shader can name.
const LEAST_ALIGNMENT: u64 = 256;
const ALLOCATING: &str = "allocating memory";

/// `size` bytes from `offset` in a `VkBuffer`.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub handle: vk::Buffer,
    pub offset: u64,
    pub size: u64,
    /// Zero if the job takes no addresses.
    pub address: u64,
}

/// A buffer that one command after another uses, and that grows as they need.
#[derive(Default)]
pub struct Reused(Cell<Option<Buffer>>);

impl Gpu {
    /// A buffer whose address is a multiple of `alignment`. With an alignment of 1, its offset is 0.
    pub(super) fn buffer(&self, size: usize, mut usage: Usage, alignment: u32) -> Result<Buffer> {
        let (size, alignment) = (size as u64, u64::from(alignment.max(1)));
        if self.needs.takes_addresses() {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
        }
        // A spare byte also keeps a pointer just past the end from being the next buffer's address.
        let (handle, requirements) = self.bare_buffer(size + alignment, usage)?;
        let (memory, place) = self.allocate(requirements)?;
        // SAFETY: the memory meets the requirements, and allows addresses if the job takes them.
        let start = unsafe {
            check(ALLOCATING, self.device.bind_buffer_memory(handle, memory, place))?;
            let info = vk::BufferDeviceAddressInfo::default().buffer(handle);
            if self.needs.takes_addresses() { self.device.get_buffer_device_address(&info) } else { 0 }
        };
        let address = start.next_multiple_of(alignment);
        Ok(Buffer { handle, offset: address - start, size, address })
    }

    /// Each call for one `reused` must give the same usage and alignment.
    pub(super) fn reuse(&self, reused: &Reused, size: usize, usage: Usage, alignment: u32) -> Result<Buffer> {
        let buffer = match reused.0.get() {
            Some(buffer) if buffer.size >= size as u64 => buffer,
            earlier => self.buffer(size.max(earlier.map_or(0, |it| 2 * it.size as usize)), usage, alignment)?,
        };
        reused.0.set(Some(buffer));
        Ok(buffer)
    }

    fn bare_buffer(&self, size: u64, usage: Usage) -> Result<(vk::Buffer, vk::MemoryRequirements)> {
        let info = vk::BufferCreateInfo::default().size(size).usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        // SAFETY: the size is not 0, and the usage is of enabled extensions.
        unsafe {
            let made = self.device.create_buffer(&info, None);
            let handle = self.own(ALLOCATING, made, |gpu, it| gpu.device.destroy_buffer(it, None))?;
            Ok((handle, self.device.get_buffer_memory_requirements(handle)))
        }
    }

    /// A place in device-local memory.
    pub(super) fn allocate(&self, requirements: vk::MemoryRequirements) -> Result<(vk::DeviceMemory, u64)> {
        let kind = self.memory_type(requirements, &[Property::DEVICE_LOCAL, Property::empty()])?;
        if requirements.size > BLOCK_BYTES / 2 {
            return Ok((self.block(kind, requirements.size)?, 0));
        }
        let alignment = requirements.alignment.max(self.limits().buffer_image_granularity).max(LEAST_ALIGNMENT);
        let mut blocks = self.memory.blocks.borrow_mut();
        let (block, offset) = match blocks.get(&kind).map(|&(block, used)| (block, used.next_multiple_of(alignment))) {
            Some((block, offset)) if offset + requirements.size <= BLOCK_BYTES => (block, offset),
            _ => (self.block(kind, BLOCK_BYTES)?, 0),
        };
        blocks.insert(kind, (block, offset + requirements.size));
        Ok((block, offset))
    }

    fn memory_type(&self, requirements: vk::MemoryRequirements, preferences: &[Property]) -> Result<u32> {
        let with = |&wanted: &Property| {
            let mut types = (0..).zip(self.physical.memory.memory_types_as_slice());
            types.find(|(index, it)| {
                requirements.memory_type_bits >> index & 1 == 1 && it.property_flags.contains(wanted)
            })
        };
        let found = preferences.iter().find_map(with).map(|(index, _)| index);
        found.ok_or_else(|| self.physical.lacks("a suitable type of memory".into()))
    }

    fn block(&self, kind: u32, size: u64) -> Result<vk::DeviceMemory> {
        let mut flags = vk::MemoryAllocateFlagsInfo::default();
        if self.needs.takes_addresses() {
            flags.flags = vk::MemoryAllocateFlags::DEVICE_ADDRESS;
        }
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(size).memory_type_index(kind).push_next(&mut flags);
        // SAFETY: the type is one of the device's. Memory may be freed before the idle objects bound to it are destroyed.
        unsafe {
            self.own(ALLOCATING, self.device.allocate_memory(&info, None), |gpu, it| gpu.device.free_memory(it, None))
        }
    }

    fn staging(&self, size: usize) -> Result<Staging> {
        if let Some(staging) = self.memory.staging.get().filter(|staging| staging.size >= size) {
            return Ok(staging);
        }
        let size = size.max(1 << 20).next_power_of_two();
        let (handle, requirements) = self.bare_buffer(size as u64, Usage::empty())?;
        let visible = Property::HOST_VISIBLE | Property::HOST_COHERENT;
        let kind = self.memory_type(requirements, &[visible | Property::HOST_CACHED, visible])?;
        let memory = self.block(kind, requirements.size)?;
        // SAFETY: the memory is the buffer's alone, and visible to the host.
        let mapped = unsafe {
            check(ALLOCATING, self.device.bind_buffer_memory(handle, memory, 0))?;
            check(ALLOCATING, self.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()))?.cast()
        };
        let staging = Staging { handle, mapped, size };
        self.memory.staging.set(Some(staging));
        Ok(staging)
    }

    /// Puts `bytes` at the start of a buffer, from which `copy` takes them.
    pub(super) fn upload(&self, bytes: &[u8], copy: impl FnOnce(vk::CommandBuffer, vk::Buffer)) -> Result<()> {
        if !bytes.is_empty() {
            let staging = self.staging(bytes.len())?;
            // SAFETY: the mapping is long enough, and the device is idle.
            unsafe { staging.mapped.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            self.submit("copying to the device", |commands| copy(commands, staging.handle))?;
        }
        Ok(())
    }

    /// The `size` bytes that `copy` puts at the start of a buffer.
    pub(super) fn download(&self, size: usize, copy: impl FnOnce(vk::CommandBuffer, vk::Buffer)) -> Result<Vec<u8>> {
        if size == 0 {
            return Ok(Vec::new());
        }
        let staging = self.staging(size)?;
        self.submit("copying from the device", |commands| copy(commands, staging.handle))?;
        // SAFETY: the mapping is long enough and coherent, and the copy is complete.
        Ok(unsafe { slice::from_raw_parts(staging.mapped, size) }.to_vec())
    }

    pub(super) fn write(&self, buffer: Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        assert!((offset + bytes.len()) as u64 <= buffer.size);
        let region =
            vk::BufferCopy { src_offset: 0, dst_offset: buffer.offset + offset as u64, size: bytes.len() as u64 };
        // SAFETY: the region lies within both buffers.
        self.upload(bytes, |commands, from| unsafe {
            self.device.cmd_copy_buffer(commands, from, buffer.handle, &[region])
        })
    }

    pub(super) fn read(&self, buffer: Buffer, size: usize) -> Result<Vec<u8>> {
        assert!(size as u64 <= buffer.size);
        let region = vk::BufferCopy { src_offset: buffer.offset, dst_offset: 0, size: size as u64 };
        // SAFETY: the region lies within both buffers.
        self.download(size, |commands, to| unsafe {
            self.device.cmd_copy_buffer(commands, buffer.handle, to, &[region])
        })
    }
}

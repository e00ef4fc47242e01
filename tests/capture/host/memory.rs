//! Buffers, and the memory behind them.

use ash::{khr, vk};
use bytemuck::Pod;
use vk::BufferUsageFlags as Usage;

use super::gpu::Gpu;
use super::plan::{Memory, Version};

/// Zeros that follow each mapped buffer in its allocation, so that a fault's overrun reads something harmless.
const SLACK: u64 = 1024;
/// No device may ask more of a structure, scratch space, table or uniform.
pub const ALIGNMENT: u64 = 256;
const ARENA_SIZE: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Buffer {
    pub handle: vk::Buffer,
    pub address: u64,
    pub size: u64,
    place: Place,
}

#[derive(Clone, Copy)]
struct Place {
    memory: vk::DeviceMemory,
    offset: u64,
    /// Where the memory starts for the host.
    mapping: Option<*mut u8>,
}

/// The allocation that suballocated buffers share.
#[derive(Clone, Copy)]
pub struct Arena {
    free: Place,
    alias: Option<vk::Buffer>,
}

impl Gpu {
    /// A buffer in the kind of memory that the plan names.
    pub fn buffer(&self, name: &str, usage: Usage, size: u64) -> Buffer {
        self.buffer_in(self.plan.memory, name, usage, size)
    }

    pub fn buffer_of<T: Pod>(&self, name: &str, usage: Usage, contents: &[T]) -> Buffer {
        let buffer = self.buffer(name, usage, size_of_val(contents) as u64);
        self.write(&buffer, 0, contents);
        buffer
    }

    /// Not for suballocated buffers, since it frees the memory too.
    pub fn free_buffer(&self, buffer: Buffer) {
        self.free(buffer.handle);
        self.free(buffer.place.memory);
    }

    fn buffer_in(&self, memory: Memory, name: &str, usage: Usage, size: u64) -> Buffer {
        let usage = usage | Usage::SHADER_DEVICE_ADDRESS | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(size).usage(usage);
        // SAFETY: the size is not zero, and the place is chosen from the buffer's own requirements.
        unsafe {
            let handle = self.own(name, self.device.create_buffer(&info, None));
            let needs = self.device.get_buffer_memory_requirements(handle);
            let place = match memory {
                Memory::Mapped => self.allocate_mapped(name, needs),
                Memory::Staged => Place { memory: self.allocate_local(name, needs), offset: 0, mapping: None },
                Memory::Suballocated | Memory::Aliased => self.suballocate(needs),
            };
            self.device.bind_buffer_memory(handle, place.memory, place.offset).unwrap();
            let info = vk::BufferDeviceAddressInfo::default().buffer(handle);
            let address = match self.plan.version {
                Version::V1_1 => self.load(khr::buffer_device_address::Device::new).get_buffer_device_address(&info),
                _ => self.device.get_buffer_device_address(&info),
            };
            Buffer { handle, address, size, place }
        }
    }

    fn suballocate(&self, needs: vk::MemoryRequirements) -> Place {
        let mut arena = self.arena.get().unwrap_or_else(|| {
            if self.plan.memory == Memory::Aliased {
                let whole = self.buffer_in(Memory::Staged, "arena", Usage::STORAGE_BUFFER, ARENA_SIZE);
                Arena { free: whole.place, alias: Some(whole.handle) }
            } else {
                Arena { free: self.allocate_mapped("arena", needs.size(ARENA_SIZE)), alias: None }
            }
        });
        let place = Place { offset: arena.free.offset.next_multiple_of(needs.alignment.max(ALIGNMENT)), ..arena.free };
        arena.free.offset = place.offset + needs.size;
        assert!(arena.free.offset <= ARENA_SIZE, "the arena is full");
        self.arena.set(Some(arena));
        place
    }

    pub fn allocate_local(&self, name: &str, needs: vk::MemoryRequirements) -> vk::DeviceMemory {
        self.allocate(name, needs, vk::MemoryPropertyFlags::DEVICE_LOCAL)
    }

    fn allocate_mapped(&self, name: &str, needs: vk::MemoryRequirements) -> Place {
        let size = needs.size + SLACK;
        let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let memory = self.allocate(name, needs.size(size), visible);
        // SAFETY: the memory is new, visible to the host, and `size` bytes long.
        unsafe {
            let mapping = self.device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty()).unwrap().cast::<u8>();
            mapping.write_bytes(0, size as usize);
            Place { memory, offset: 0, mapping: Some(mapping) }
        }
    }

    fn allocate(&self, name: &str, needs: vk::MemoryRequirements, wanted: vk::MemoryPropertyFlags) -> vk::DeviceMemory {
        // SAFETY: this only asks.
        let offered = unsafe { self.instance.raw.get_physical_device_memory_properties(self.physical) };
        let (index, _) = (0..)
            .zip(offered.memory_types_as_slice())
            .find(|(index, kind)| needs.memory_type_bits & (1 << index) != 0 && kind.property_flags.contains(wanted))
            .expect("a suitable type of memory");
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index)
            .push_next(&mut flags);
        // SAFETY: the type is one that the device offers.
        self.own(&format!("{name}-memory"), unsafe { self.device.allocate_memory(&info, None) })
    }

    pub fn write<T: Pod>(&self, buffer: &Buffer, offset: u64, contents: &[T]) {
        let bytes: &[u8] = bytemuck::cast_slice(contents);
        let size = bytes.len() as u64;
        assert!(offset + size <= buffer.size);
        if let Some(mapping) = buffer.place.mapping {
            // SAFETY: the range lies in the buffer, as just asserted, and no work that uses it can be running.
            unsafe { mapping.add((buffer.place.offset + offset) as usize).copy_from(bytes.as_ptr(), bytes.len()) };
        } else {
            let staging = self.buffer_in(Memory::Mapped, "staging", Usage::empty(), size);
            self.write(&staging, 0, bytes);
            self.copy((staging.handle, 0), (self.door(buffer), buffer.place.offset + offset), size);
            self.free_buffer(staging);
        }
    }

    pub fn read<T: Pod>(&self, buffer: &Buffer) -> Vec<T> {
        if let Some(mapping) = buffer.place.mapping {
            // SAFETY: the range is the buffer's, it was zeroed when it was mapped, and the queue is idle.
            let bytes = unsafe { std::slice::from_raw_parts(mapping.add(buffer.place.offset as _), buffer.size as _) };
            bytemuck::cast_slice(bytes).to_vec()
        } else {
            let staging = self.buffer_in(Memory::Mapped, "readback", Usage::empty(), buffer.size);
            self.copy((self.door(buffer), buffer.place.offset), (staging.handle, 0), buffer.size);
            let contents = self.read(&staging);
            self.free_buffer(staging);
            contents
        }
    }

    /// The buffer through which copies reach an unmapped one. It starts where the allocation does.
    fn door(&self, buffer: &Buffer) -> vk::Buffer {
        self.arena.get().and_then(|arena| arena.alias).unwrap_or(buffer.handle)
    }

    fn copy(&self, (from, src_offset): (vk::Buffer, u64), (to, dst_offset): (vk::Buffer, u64), size: u64) {
        let region = vk::BufferCopy { src_offset, dst_offset, size };
        // SAFETY: both ranges lie in their buffers, of which one has an allocation to itself.
        self.execute(|commands| unsafe { self.device.cmd_copy_buffer(commands, from, to, &[region]) });
    }
}

//! Copies from the program's buffers and images into memory that the host can read.

use std::ops::Range;

use ash::prelude::VkResult;
use ash::vk::{self, AccessFlags as Access, ImageLayout, MemoryPropertyFlags as Property, PipelineStageFlags as Stage};

use crate::next::Next;
use crate::track::Ref;
use crate::track::resources::{Buffer, Image};

/// Sources share a staging buffer up to this size.
const CHUNK_BYTES: usize = 256 << 20;
/// A multiple of 4, and of the size of every texel and block.
const ALIGNMENT: usize = 48;

#[derive(Clone)]
pub enum Source {
    Buffer(Ref<Buffer>, Range<usize>),
    /// One level of one layer, which is in `layout`, and is left so.
    Image {
        image: Ref<Image>,
        level: u32,
        layer: u32,
        layout: ImageLayout,
        size: usize,
    },
}

/// Must be [freed](Self::free).
#[derive(Default)]
pub struct Readback {
    pub commands: vk::CommandBuffer,
    pub fence: vk::Fence,
    pool: vk::CommandPool,
    chunks: Vec<Chunk>,
    /// For each source, its chunk, and where it is in that.
    places: Vec<(usize, Range<usize>)>,
}

#[derive(Default)]
struct Chunk {
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    /// Where the host sees it.
    address: usize,
}

impl Source {
    pub fn size(&self) -> usize {
        match self {
            Self::Buffer(_, range) => range.len(),
            Self::Image { size, .. } => *size,
        }
    }
}

impl Readback {
    /// # Safety
    /// The sources are live and can be copied from, and no other thread is using the pool.
    pub unsafe fn new(next: &Next, pool: vk::CommandPool, sources: &[Source]) -> VkResult<Self> {
        let (mut readback, mut sizes) = (Self { pool, ..Self::default() }, Vec::<usize>::new());
        for size in sources.iter().map(Source::size) {
            if sizes.last().is_none_or(|&used| used > 0 && used + size > CHUNK_BYTES) {
                sizes.push(0);
            }
            let (chunk, start) = (sizes.len() - 1, sizes[sizes.len() - 1].next_multiple_of(ALIGNMENT));
            sizes[chunk] = start + size;
            readback.places.push((chunk, start..start + size));
        }
        // SAFETY: as the caller promises. Whatever was made before a failure is freed.
        unsafe {
            let made = sizes.into_iter().try_for_each(|size| readback.add_chunk(next, size));
            match made.and_then(|()| readback.record(next, sources)) {
                Ok(()) => Ok(readback),
                Err(result) => {
                    readback.free(next);
                    Err(result)
                }
            }
        }
    }

    /// # Safety
    /// Its fence has been signalled.
    pub unsafe fn bytes(&self) -> Vec<&[u8]> {
        let part = |(chunk, range): &(usize, Range<usize>)| {
            // SAFETY: the chunk is mapped, coherent and that long, and the device is done with it.
            unsafe { std::slice::from_raw_parts((self.chunks[*chunk].address + range.start) as *const u8, range.len()) }
        };
        self.places.iter().map(part).collect()
    }

    /// # Safety
    /// It is not pending, and no other thread is using its pool.
    pub unsafe fn free(self, next: &Next) {
        // SAFETY: as the caller promises. Each of these takes a null handle.
        unsafe {
            next.device.free_command_buffers(self.pool, &[self.commands]);
            next.device.destroy_fence(self.fence, None);
            for chunk in self.chunks {
                next.device.destroy_buffer(chunk.buffer, None);
                next.device.free_memory(chunk.memory, None);
            }
        }
    }

    unsafe fn add_chunk(&mut self, next: &Next, size: usize) -> VkResult<()> {
        let (device, info) = (&next.device, vk::BufferCreateInfo::default().size(size.max(1) as u64));
        // SAFETY: the memory is of a type that the buffer takes and the host can map.
        unsafe {
            let buffer = device.create_buffer(&info.usage(vk::BufferUsageFlags::TRANSFER_DST), None)?;
            let (needs, at) = (device.get_buffer_memory_requirements(buffer), self.chunks.len());
            self.chunks.push(Chunk { buffer, ..Chunk::default() });
            let with = |wanted: Property| {
                let mut types = (0..).zip(next.facts.memory.memory_types_as_slice());
                types.find(|(index, it)| needs.memory_type_bits >> index & 1 == 1 && it.property_flags.contains(wanted))
            };
            let visible = Property::HOST_VISIBLE | Property::HOST_COHERENT;
            let (kind, _) =
                with(visible | Property::HOST_CACHED).or(with(visible)).ok_or(vk::Result::ERROR_MEMORY_MAP_FAILED)?;
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(kind);
            let chunk = &mut self.chunks[at];
            chunk.memory = device.allocate_memory(&info, None)?;
            device.bind_buffer_memory(buffer, chunk.memory, 0)?;
            chunk.address = device.map_memory(chunk.memory, 0, vk::WHOLE_SIZE, Default::default())? as usize;
        }
        Ok(())
    }

    unsafe fn record(&mut self, next: &Next, sources: &[Source]) -> VkResult<()> {
        let (device, everything) = (&next.device, Access::MEMORY_READ | Access::MEMORY_WRITE);
        let barrier = |commands, seen_by: Access, is_before: bool| {
            let memory = [vk::MemoryBarrier::default().src_access_mask(Access::MEMORY_WRITE).dst_access_mask(seen_by)];
            let images: Vec<_> = sources.iter().filter_map(|source| transition(next, source, is_before)).collect();
            let stages = if is_before { Stage::ALL_COMMANDS } else { Stage::ALL_COMMANDS | Stage::HOST };
            // SAFETY: the command buffer is recording, and the images are in the layouts that their sources say.
            unsafe {
                device.cmd_pipeline_barrier(
                    commands,
                    Stage::ALL_COMMANDS,
                    stages,
                    Default::default(),
                    &memory,
                    &[],
                    &images,
                )
            }
        };
        // SAFETY: as for `new`.
        unsafe {
            self.fence = device.create_fence(&Default::default(), None)?;
            self.commands = next.command_buffer(self.pool, vk::CommandBufferLevel::PRIMARY)?;
            device.begin_command_buffer(self.commands, &Default::default())?;
            barrier(self.commands, everything, true);
            for (source, (chunk, place)) in sources.iter().zip(&self.places).filter(|(source, _)| source.size() > 0) {
                copy(next, self.commands, source, self.chunks[*chunk].buffer, place.start as u64);
            }
            barrier(self.commands, everything | Access::HOST_READ, false);
            device.end_command_buffer(self.commands)
        }
    }
}

/// The layout in which an image is copied.
fn readable(layout: ImageLayout) -> ImageLayout {
    if matches!(layout, ImageLayout::GENERAL | ImageLayout::SHARED_PRESENT_KHR) {
        layout
    } else {
        ImageLayout::TRANSFER_SRC_OPTIMAL
    }
}

fn transition(next: &Next, source: &Source, is_before: bool) -> Option<vk::ImageMemoryBarrier<'static>> {
    let &Source::Image { ref image, level, layer, layout, .. } = source else { return None };
    let (old, new) = if is_before { (layout, readable(layout)) } else { (readable(layout), layout) };
    let (copied, all) = image.info.aspects();
    let range =
        vk::ImageSubresourceRange::default().aspect_mask(if next.facts.has_separate_depth { copied } else { all });
    let barrier = vk::ImageMemoryBarrier::default()
        .src_access_mask(Access::MEMORY_WRITE)
        .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)
        .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .image(image.handle())
        .subresource_range(range.base_mip_level(level).level_count(1).base_array_layer(layer).layer_count(1));
    (old != new).then(|| barrier.old_layout(old).new_layout(new))
}

unsafe fn copy(next: &Next, commands: vk::CommandBuffer, source: &Source, to: vk::Buffer, offset: u64) {
    match *source {
        Source::Buffer(ref buffer, ref range) => {
            let region =
                vk::BufferCopy { src_offset: range.start as u64, dst_offset: offset, size: range.len() as u64 };
            // SAFETY: the region is within both buffers.
            unsafe { next.device.cmd_copy_buffer(commands, buffer.handle(), to, &[region]) }
        }
        Source::Image { ref image, level, layer, layout, .. } => {
            let [width, height, depth] = image.info.extent.map(|side| (side >> level).max(1));
            let layers = vk::ImageSubresourceLayers::default().aspect_mask(image.info.aspects().0).mip_level(level);
            let region = vk::BufferImageCopy::default()
                .buffer_offset(offset)
                .image_subresource(layers.base_array_layer(layer).layer_count(1))
                .image_extent(vk::Extent3D { width, height, depth });
            // SAFETY: the source's size is that of the region, packed.
            unsafe { next.device.cmd_copy_image_to_buffer(commands, image.handle(), readable(layout), to, &[region]) }
        }
    }
}

//! The program's objects, as far as a capture needs them.
//!
//! Objects refer to each other by [`Ref`], never by handle, since a driver gives a destroyed object's handle to the next.

pub mod descriptors;
pub mod history;
pub mod micromaps;
pub mod pipelines;
mod registry;
pub mod resources;
pub mod writes;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Mutex;

use ash::vk::{self, Handle, ObjectType};

use self::descriptors::{PipelineLayout, Set, SetLayout};
use self::history::Structure;
use self::pipelines::{Code, Pipeline};
pub use self::registry::{Ref, Registry, Tracked};
use self::resources::{Buffer, BufferView, Image, ImageView, Memory, Sampler};
use self::writes::Template;
use crate::process::lock;

/// Something that the layer cannot capture has the reason in its place, for any dispatch that comes to need it.
pub type Supported<T> = Result<T, String>;

#[derive(Default)]
pub struct Objects {
    pub memories: Registry<Memory>,
    pub buffers: Registry<Buffer>,
    pub buffer_views: Registry<BufferView>,
    pub images: Registry<Image>,
    pub image_views: Registry<ImageView>,
    /// The final layout of each attachment.
    pub passes: Registry<Vec<vk::ImageLayout>>,
    /// Those that have their own attachments.
    pub framebuffers: Registry<Vec<vk::ImageView>>,
    pub samplers: Registry<Sampler>,
    pub structures: Registry<Structure>,
    pub micromaps: Registry<micromaps::Micromap>,
    pub modules: Registry<Code>,
    pub pipelines: Registry<Pipeline>,
    pub set_layouts: Registry<SetLayout>,
    pub pipeline_layouts: Registry<PipelineLayout>,
    pub templates: Registry<Template>,
    pub sets: Registry<Set>,
    /// The sets of each pool.
    pub pools: Mutex<HashMap<vk::DescriptorPool, HashSet<vk::DescriptorSet>>>,
    /// What the images of each swapchain are like, and those that the program has been given.
    pub swapchains: Mutex<HashMap<vk::SwapchainKHR, (resources::ImageInfo, HashSet<vk::Image>)>>,
    /// The buffers whose addresses the program has asked for, by those and by their numbers.
    addressed: Mutex<BTreeMap<(u64, u64), Ref<Buffer>>>,
    /// The last structure to have had each address. It may be destroyed.
    structure_addresses: Mutex<HashMap<u64, Ref<Structure>>>,
}

impl Objects {
    pub fn name(&self, kind: ObjectType, handle: u64, name: String) {
        match kind {
            ObjectType::BUFFER => self.buffers.name(handle, name),
            ObjectType::IMAGE => self.images.name(handle, name),
            ObjectType::IMAGE_VIEW => self.image_views.name(handle, name),
            ObjectType::ACCELERATION_STRUCTURE_KHR => self.structures.name(handle, name),
            ObjectType::SHADER_MODULE => self.modules.name(handle, name),
            ObjectType::PIPELINE => self.pipelines.name(handle, name),
            _ => {}
        }
    }

    pub fn locate_buffer(&self, handle: vk::Buffer, address: u64) {
        if let Some(buffer) =
            self.buffers.get(handle).filter(|buffer| address != 0 && buffer.address.set(address).is_ok())
        {
            lock(&self.addressed).insert((address, buffer.number), buffer);
        }
    }

    pub fn forget_buffer(&self, handle: vk::Buffer) {
        if let Some(buffer) = self.buffers.remove(handle)
            && let Some(&address) = buffer.address.get()
        {
            lock(&self.addressed).remove(&(address, buffer.number));
        }
    }

    pub fn addressed_buffers(&self) -> Vec<Ref<Buffer>> {
        lock(&self.addressed).values().filter(|buffer| buffer.is_backed()).cloned().collect()
    }

    /// A buffer that has an address in it, and the offset of that. Of several, one that also has `size` bytes from there.
    pub fn buffer_at(&self, address: u64, size: u64) -> Option<(Ref<Buffer>, u64)> {
        let addressed = lock(&self.addressed);
        let before =
            || addressed.range(..=(address, u64::MAX)).rev().map(|((start, _), buffer)| (buffer, address - start));
        let holding =
            |size: u64| before().find(|(it, offset)| offset.saturating_add(size) <= it.size && it.is_backed());
        holding(size.max(1)).or_else(|| holding(1)).map(|(buffer, offset)| (buffer.clone(), offset))
    }

    pub fn locate_structure(&self, handle: vk::AccelerationStructureKHR, address: u64) {
        if let Some(structure) = self.structures.get(handle) {
            _ = structure.address.set(address);
            lock(&self.structure_addresses).insert(address, structure);
        }
    }

    pub fn structure_at(&self, address: u64) -> Option<Ref<Structure>> {
        lock(&self.structure_addresses).get(&address).cloned()
    }

    pub fn addressed_structures(&self) -> Vec<Ref<Structure>> {
        let mut all: Vec<_> = lock(&self.structure_addresses).values().filter(|it| it.is_alive()).cloned().collect();
        all.sort_by_key(|structure| structure.number);
        all
    }

    pub fn forget_sets(&self, pool: vk::DescriptorPool) {
        lock(&self.pools).remove(&pool).into_iter().flatten().for_each(|set| _ = self.sets.remove(set));
    }
}

fn is_null(handle: impl Handle) -> bool {
    handle.as_raw() == 0
}

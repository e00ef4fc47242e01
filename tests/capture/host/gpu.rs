//! A logical device, which names and owns every object made on it.

use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk::{self, Handle};
use ash::{ext, khr};

use super::instance::Instance;
use super::memory::Arena;
use super::plan::Plan;

pub struct Gpu {
    pub plan: Plan,
    pub shader_folder: PathBuf,
    pub instance: Arc<Instance>,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub queue: vk::Queue,
    pub debug: ext::debug_utils::Device,
    pub structures: khr::acceleration_structure::Device,
    pub arena: Cell<Option<Arena>>,
    /// Oldest first.
    owned: RefCell<Vec<(vk::ObjectType, u64)>>,
}

impl Gpu {
    pub fn new(instance: Arc<Instance>, plan: Plan, shader_folder: &Path) -> Result<Self, String> {
        let (physical, device) = instance.open(&plan)?;
        Ok(Self {
            // SAFETY: `open` asked for this queue.
            queue: unsafe { device.get_device_queue(0, 0) },
            debug: ext::debug_utils::Device::new(&instance.raw, &device),
            structures: khr::acceleration_structure::Device::new(&instance.raw, &device),
            shader_folder: shader_folder.to_owned(),
            arena: Cell::default(),
            owned: RefCell::default(),
            plan,
            instance,
            physical,
            device,
        })
    }

    /// The functions of an extension.
    pub fn load<T>(&self, new: fn(&ash::Instance, &ash::Device) -> T) -> T {
        new(&self.instance.raw, &self.device)
    }

    pub fn properties<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut properties = T::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
        // SAFETY: callers ask only about extensions that the device has.
        unsafe { self.instance.raw.get_physical_device_properties2(self.physical, &mut chain) };
        properties
    }

    pub fn name(&self, name: &str, handle: impl Handle) {
        let name = CString::new(name).unwrap();
        let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(handle).object_name(&name);
        // SAFETY: the handle is of this device.
        unsafe { self.debug.set_debug_utils_object_name(&info) }.unwrap();
    }

    /// Names a new object, and will destroy it.
    pub fn own<H: Handle + Copy>(&self, name: &str, created: VkResult<H>) -> H {
        let handle = created.unwrap_or_else(|error| panic!("cannot create {name}: {error}"));
        self.name(name, handle);
        self.owned.borrow_mut().push((H::TYPE, handle.as_raw()));
        handle
    }

    /// Destroys an object now.
    pub fn free<H: Handle>(&self, handle: H) {
        let object = (H::TYPE, handle.as_raw());
        let mut owned = self.owned.borrow_mut();
        let index = owned.iter().position(|&other| other == object).expect("a live object");
        self.destroy(owned.remove(index));
    }

    fn destroy(&self, (kind, raw): (vk::ObjectType, u64)) {
        use vk::ObjectType as Type;
        let device = &self.device;
        // SAFETY: the object has just left `owned`, so it is destroyed once, and the queue is idle.
        unsafe {
            match kind {
                Type::ACCELERATION_STRUCTURE_KHR => {
                    self.structures.destroy_acceleration_structure(Handle::from_raw(raw), None);
                }
                Type::BUFFER => device.destroy_buffer(Handle::from_raw(raw), None),
                Type::COMMAND_POOL => device.destroy_command_pool(Handle::from_raw(raw), None),
                Type::DEFERRED_OPERATION_KHR => self
                    .load(khr::deferred_host_operations::Device::new)
                    .destroy_deferred_operation(Handle::from_raw(raw), None),
                Type::DESCRIPTOR_POOL => device.destroy_descriptor_pool(Handle::from_raw(raw), None),
                Type::DESCRIPTOR_SET_LAYOUT => device.destroy_descriptor_set_layout(Handle::from_raw(raw), None),
                Type::DESCRIPTOR_UPDATE_TEMPLATE => {
                    device.destroy_descriptor_update_template(Handle::from_raw(raw), None);
                }
                Type::DEVICE_MEMORY => device.free_memory(Handle::from_raw(raw), None),
                Type::FENCE => device.destroy_fence(Handle::from_raw(raw), None),
                Type::IMAGE => device.destroy_image(Handle::from_raw(raw), None),
                Type::IMAGE_VIEW => device.destroy_image_view(Handle::from_raw(raw), None),
                Type::PIPELINE => device.destroy_pipeline(Handle::from_raw(raw), None),
                Type::PIPELINE_LAYOUT => device.destroy_pipeline_layout(Handle::from_raw(raw), None),
                Type::QUERY_POOL => device.destroy_query_pool(Handle::from_raw(raw), None),
                Type::SAMPLER => device.destroy_sampler(Handle::from_raw(raw), None),
                Type::SEMAPHORE => device.destroy_semaphore(Handle::from_raw(raw), None),
                Type::SHADER_MODULE => device.destroy_shader_module(Handle::from_raw(raw), None),
                _ => unreachable!("cannot destroy a {kind:?}"),
            }
        }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.owned.take().into_iter().rev().for_each(|object| self.destroy(object));
        // SAFETY: nothing made on the device is left.
        unsafe { self.device.destroy_device(None) }
    }
}

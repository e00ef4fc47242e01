//! The instances and devices that the layer is in.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use ash::{khr, vk};

use crate::capture::timeline::Timeline;
use crate::next::Next;
use crate::process::{self, lock};
use crate::record::Recorder;

pub static INSTANCES: Known<Instance> = Known(RwLock::new(Vec::new()));
pub static DEVICES: Known<Device> = Known(RwLock::new(Vec::new()));

/// By the loader's table, which an object's dispatchable children share.
pub struct Known<T>(RwLock<Vec<(usize, Arc<T>)>>);

pub struct Instance {
    pub next: ash::Instance,
    pub surfaces: khr::surface::InstanceFn,
    pub get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub has_vulkan_1_1: bool,
}

pub struct Device {
    pub recorder: Arc<Recorder>,
    pub instance: Arc<Instance>,
    pub physical: vk::PhysicalDevice,
    pub timeline: Mutex<Timeline>,
    /// The program's handles for the command buffers of each pool.
    pub command_pools: Mutex<HashMap<vk::CommandPool, HashSet<vk::CommandBuffer>>>,
}

impl<T> Known<T> {
    pub unsafe fn add(&self, handle: impl vk::Handle, object: T) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).push((key(handle), object.into()));
    }

    pub unsafe fn get(&self, handle: impl vk::Handle) -> Option<Arc<T>> {
        let (key, all) = (key(handle), self.0.read().unwrap_or_else(PoisonError::into_inner));
        all.iter().find(|&&(known, _)| known == key).map(|(_, object)| object.clone())
    }

    pub unsafe fn remove(&self, handle: impl vk::Handle + Copy) -> Option<Arc<T>> {
        let object = self.get(handle)?;
        self.0.write().unwrap_or_else(PoisonError::into_inner).retain(|(_, known)| !Arc::ptr_eq(known, &object));
        Some(object)
    }
}

/// 0 for a null handle.
unsafe fn key(handle: impl vk::Handle) -> usize {
    (handle.as_raw() as *const usize).as_ref().copied().unwrap_or(0)
}

/// That of a device or a queue.
pub unsafe fn device(handle: impl vk::Handle) -> Arc<Device> {
    DEVICES.get(handle).expect("the loader calls a layer only for the devices that it was in the making of")
}

impl Device {
    /// Destroys something, once no readback can be using it. `forget` comes first, and at once.
    pub fn release(&self, forget: impl FnOnce(), destroy: impl FnOnce(&Next) + Send + 'static) {
        let mut timeline = lock(&self.timeline);
        timeline.settle(&self.recorder);
        process::guarded(forget);
        timeline.then(&self.recorder, vk::Queue::null(), None, Box::new(|context, _| destroy(&context.recorder.next)));
    }

    /// Catches up with the device, after the program has waited for it.
    pub fn settle(&self) {
        process::if_active(|| lock(&self.timeline).settle(&self.recorder));
    }
}

impl Deref for Device {
    type Target = Recorder;

    fn deref(&self) -> &Recorder {
        &self.recorder
    }
}

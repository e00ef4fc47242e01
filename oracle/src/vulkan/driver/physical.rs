//! Finding a device, and what it offers.

use std::ffi::{CStr, CString};
use std::ops::{Deref, RangeInclusive};

use ash::vk::{self, PhysicalDeviceType as Kind};
use ash::{Entry, ext, khr};

use crate::vulkan::{Error, Result};

pub struct Physical {
    pub instance: Instance,
    pub handle: vk::PhysicalDevice,
    pub name: String,
    pub properties: vk::PhysicalDeviceProperties,
    pub extensions: Vec<CString>,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// The family of a compute queue, and the valid bits of its timestamps.
    pub queue_family: u32,
    pub timestamp_bits: u32,
    /// These are zeros where the device lacks their version or extension.
    pub v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    pub v13: vk::PhysicalDeviceVulkan13Properties<'static>,
    pub rays: vk::PhysicalDeviceRayTracingPipelinePropertiesKHR<'static>,
    pub structures: vk::PhysicalDeviceAccelerationStructurePropertiesKHR<'static>,
    pub micromaps: vk::PhysicalDeviceOpacityMicromapPropertiesEXT<'static>,
}

pub struct Instance {
    instance: ash::Instance,
    /// Whether objects can be given names, for captures and debuggers.
    pub has_names: bool,
    /// Keeps the loader in memory.
    _entry: Entry,
}

impl Instance {
    fn new() -> Result<Self> {
        // SAFETY: this runs the system's Vulkan loader, which stays loaded while the instance lives.
        let entry = unsafe { Entry::load() }.map_err(|cause| Error::Unavailable(cause.to_string()))?;
        let application = vk::ApplicationInfo::default().application_name(c"spvray").api_version(vk::API_VERSION_1_3);
        // SAFETY: the loader is loaded.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }.map_err(unavailable)?;
        let has_names = offered.iter().any(|it| it.extension_name_as_c_str() == Ok(ext::debug_utils::NAME));
        let extensions = Vec::from_iter(has_names.then_some(ext::debug_utils::NAME.as_ptr()));
        let info =
            vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(&extensions);
        // SAFETY: `info` asks for no layer, and only for an extension that is offered.
        let instance = unsafe { entry.create_instance(&info, None) }.map_err(unavailable)?;
        Ok(Self { instance, has_names, _entry: entry })
    }

    fn select(&self, selector: Option<&str>) -> Result<(vk::PhysicalDevice, vk::PhysicalDeviceProperties)> {
        // SAFETY: the instance is live, and the devices are its own.
        let devices: Vec<_> = unsafe {
            let devices = self.enumerate_physical_devices().map_err(unavailable)?;
            devices.into_iter().map(|device| (device, self.get_physical_device_properties(device))).collect()
        };
        let Some(selector) = selector.filter(|_| !devices.is_empty()) else {
            let order = [Kind::DISCRETE_GPU, Kind::INTEGRATED_GPU, Kind::VIRTUAL_GPU, Kind::CPU, Kind::OTHER];
            let best = devices.into_iter().min_by_key(|(_, it)| order.iter().position(|&kind| kind == it.device_type));
            return best.ok_or_else(|| Error::Unavailable("the loader found no device".into()));
        };
        let found = match selector.parse::<usize>() {
            Ok(index) if index < devices.len() => devices.get(index),
            _ => devices.iter().find(|(_, it)| name(it).to_lowercase().contains(&selector.to_lowercase())),
        };
        found.copied().ok_or_else(|| Error::NoSuchDevice {
            selector: selector.into(),
            found: devices.iter().enumerate().map(|(index, (_, it))| format!("{index}: {}", name(it))).collect(),
        })
    }
}

impl Deref for Instance {
    type Target = ash::Instance;

    fn deref(&self) -> &ash::Instance {
        &self.instance
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: each logical device holds a count on the `Physical` that owns this.
        unsafe { self.instance.destroy_instance(None) }
    }
}

impl Physical {
    pub fn open(selector: Option<&str>) -> Result<Self> {
        let instance = Instance::new()?;
        let (handle, properties) = instance.select(selector)?;
        let lacks = |what: &str| Error::Lacks { device: name(&properties), missing: vec![what.into()] };
        if properties.api_version < vk::API_VERSION_1_2 {
            return Err(lacks("Vulkan 1.2"));
        }
        // SAFETY: the device is the instance's own.
        let (extensions, families, memory) = unsafe {
            (
                instance.enumerate_device_extension_properties(handle).map_err(unavailable)?,
                instance.get_physical_device_queue_family_properties(handle),
                instance.get_physical_device_memory_properties(handle),
            )
        };
        let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let family = family.ok_or_else(|| lacks("a compute queue"))?;
        let mut physical = Self {
            instance,
            handle,
            name: name(&properties),
            properties,
            extensions: extensions.iter().filter_map(|it| Some(it.extension_name_as_c_str().ok()?.into())).collect(),
            memory,
            queue_family: family as u32,
            timestamp_bits: families[family].timestamp_valid_bits,
            v11: Default::default(),
            v12: Default::default(),
            v13: Default::default(),
            rays: Default::default(),
            structures: Default::default(),
            micromaps: Default::default(),
        };
        physical.read_properties();
        Ok(physical)
    }

    fn read_properties(&mut self) {
        let (has_v13, has_rays, has_structures) =
            (self.has_v13(), self.has(khr::ray_tracing_pipeline::NAME), self.has(khr::acceleration_structure::NAME));
        let has_micromaps = self.has(ext::opacity_micromap::NAME);
        let parts: [(bool, &mut dyn vk::ExtendsPhysicalDeviceProperties2); 6] = [
            (true, &mut self.v11),
            (true, &mut self.v12),
            (has_v13, &mut self.v13),
            (has_rays, &mut self.rays),
            (has_structures, &mut self.structures),
            (has_micromaps, &mut self.micromaps),
        ];
        for (_, part) in parts.into_iter().filter(|(known, _)| *known) {
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(part);
            // SAFETY: the device knows the one structure in the chain.
            unsafe { self.instance.get_physical_device_properties2(self.handle, &mut properties) };
        }
    }

    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|it| it.as_c_str() == extension)
    }

    pub fn has_v13(&self) -> bool {
        self.properties.api_version >= vk::API_VERSION_1_3
    }

    pub fn is_cpu(&self) -> bool {
        self.properties.device_type == Kind::CPU
    }

    pub fn subgroup_sizes(&self) -> RangeInclusive<u32> {
        if self.can_set_subgroup_size() {
            self.v13.min_subgroup_size..=self.v13.max_subgroup_size
        } else {
            self.v11.subgroup_size..=self.v11.subgroup_size
        }
    }

    pub fn can_set_subgroup_size(&self) -> bool {
        self.v13.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
    }

    pub fn format_properties(&self, format: spvray_job::Format) -> vk::FormatProperties {
        // SAFETY: every format of a job is one of Vulkan 1.0.
        unsafe { self.instance.get_physical_device_format_properties(self.handle, vk_format(format)) }
    }

    pub fn lacks(&self, what: String) -> Error {
        Error::Lacks { device: self.name.clone(), missing: vec![what] }
    }
}

pub fn vk_format(format: spvray_job::Format) -> vk::Format {
    vk::Format::from_raw(format.vk_format())
}

fn name(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into()
}

fn unavailable(result: vk::Result) -> Error {
    Error::Unavailable(format!("the loader found no working driver (VK_{result:?})"))
}

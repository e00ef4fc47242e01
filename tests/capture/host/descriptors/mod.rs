//! The shaders' one descriptor set, and the ways to fill and bind it.

mod buffer;
mod slot;

use ash::{ext, khr, vk};
use vk::{
    DescriptorBindingFlags as BindingFlags, DescriptorSetLayoutCreateFlags as LayoutFlags, DescriptorType as Type,
};

pub use self::slot::{Resource, Slot};
use super::gpu::Gpu;
use super::memory::Buffer;
use super::pipeline::Layout;
use super::plan::Descriptors;

pub struct Bindings {
    pub layout: Layout,
    way: Descriptors,
    slots: Vec<Slot>,
    dynamic_offsets: Vec<u32>,
    set_layout: vk::DescriptorSetLayout,
    /// Null unless the way needs one.
    set: vk::DescriptorSet,
    buffer: Option<Buffer>,
}

impl Bindings {
    /// Uniform buffers must have an offset: the ways that supply it late start from zero.
    pub fn new(gpu: &Gpu, way: Descriptors, mut slots: Vec<Slot>) -> Self {
        let mut dynamic_offsets = Vec::new();
        if way == Descriptors::DynamicOffset {
            for slot in slots.iter_mut().filter(|slot| slot.is_uniform()) {
                dynamic_offsets.push(slot.take_offset() as u32);
                slot.kind = Type::UNIFORM_BUFFER_DYNAMIC;
            }
        }
        let set_layout = set_layout(gpu, way, &slots);
        let stage = if gpu.plan.queries() { vk::ShaderStageFlags::COMPUTE } else { vk::ShaderStageFlags::RAYGEN_KHR };
        let layout = Layout::new(gpu, stage, &[set_layout], size_of::<u32>());
        let mut bindings =
            Self { layout, way, slots, dynamic_offsets, set_layout, set: Default::default(), buffer: None };
        match way {
            Descriptors::Pushed | Descriptors::PushedByTemplate => {}
            Descriptors::InBuffer => bindings.buffer = Some(buffer::filled(gpu, set_layout, &bindings.slots)),
            _ => bindings.set = bindings.filled_set(gpu),
        }
        bindings
    }

    pub fn bind(&self, gpu: &Gpu, commands: vk::CommandBuffer) {
        let (bind_point, layout) = (self.layout.bind_point, self.layout.handle);
        match (self.way, self.buffer) {
            (Descriptors::Pushed, _) => slot::with_writes(&self.slots, self.set, |writes| {
                let pushing = gpu.load(khr::push_descriptor::Device::new);
                // SAFETY: the set's layout was made from these slots, for pushing.
                unsafe { pushing.cmd_push_descriptor_set(commands, bind_point, layout, 0, writes) }
            }),
            (Descriptors::PushedByTemplate, _) => {
                let template = self.template(gpu, vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR);
                let (pushing, data) = (gpu.load(khr::push_descriptor::Device::new), slot::template_data(&self.slots));
                // SAFETY: the template and the data were made from the same slots.
                unsafe {
                    pushing.cmd_push_descriptor_set_with_template(commands, template, layout, 0, data.as_ptr().cast())
                }
            }
            (_, Some(buffer)) => {
                let buffers = gpu.load(ext::descriptor_buffer::Device::new);
                let info = vk::DescriptorBufferBindingInfoEXT::default().address(buffer.address).usage(buffer::USAGE);
                // SAFETY: the buffer holds one set of this layout, at its start.
                unsafe {
                    buffers.cmd_bind_descriptor_buffers(commands, &[info]);
                    buffers.cmd_set_descriptor_buffer_offsets(commands, bind_point, layout, 0, &[0], &[0]);
                }
            }
            // SAFETY: the set has this layout, and there is an offset for each dynamic descriptor.
            _ => unsafe {
                gpu.device.cmd_bind_descriptor_sets(
                    commands,
                    bind_point,
                    layout,
                    0,
                    &[self.set],
                    &self.dynamic_offsets,
                );
            },
        }
    }

    pub fn after_recording(&self, gpu: &Gpu) {
        if self.way == Descriptors::UpdatedAfterBind {
            let uniforms: Vec<_> = self.slots.iter().copied().filter(Slot::is_uniform).collect();
            write(gpu, self.set, &uniforms);
        }
    }

    fn filled_set(&self, gpu: &Gpu) -> vk::DescriptorSet {
        let (_, set) = self.allocate(gpu, "descriptors");
        match self.way {
            Descriptors::Templated => {
                let template = self.template(gpu, vk::DescriptorUpdateTemplateType::DESCRIPTOR_SET);
                let data = slot::template_data(&self.slots);
                // SAFETY: the template and the data were made from the same slots.
                unsafe { gpu.device.update_descriptor_set_with_template(set, template, data.as_ptr().cast()) }
            }
            Descriptors::Copied => {
                let (pool, original) = self.allocate(gpu, "original-descriptors");
                write(gpu, original, &self.slots);
                let copies: Vec<_> = self.slots.iter().map(|slot| slot.copy().src_set(original).dst_set(set)).collect();
                // SAFETY: the sets have the same layout.
                unsafe { gpu.device.update_descriptor_sets(&[], &copies) };
                gpu.free(pool);
            }
            Descriptors::UpdatedAfterBind => {
                let mut stale = self.slots.clone();
                for slot in stale.iter_mut().filter(|slot| slot.is_uniform()) {
                    slot.take_offset();
                }
                write(gpu, set, &stale);
            }
            _ => write(gpu, set, &self.slots),
        }
        set
    }

    fn allocate(&self, gpu: &Gpu, name: &str) -> (vk::DescriptorPool, vk::DescriptorSet) {
        let size = |slot: &Slot| vk::DescriptorPoolSize { ty: slot.kind, descriptor_count: slot.count };
        let sizes: Vec<_> = self.slots.iter().map(size).collect();
        let mut info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        if self.way == Descriptors::UpdatedAfterBind {
            info = info.flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND);
        }
        let layouts = [self.set_layout];
        // SAFETY: the pool has room for one set of this layout.
        unsafe {
            let pool = gpu.own(&format!("{name}-pool"), gpu.device.create_descriptor_pool(&info, None));
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            let set = gpu.device.allocate_descriptor_sets(&info).unwrap()[0];
            gpu.name(name, set);
            (pool, set)
        }
    }

    fn template(&self, gpu: &Gpu, kind: vk::DescriptorUpdateTemplateType) -> vk::DescriptorUpdateTemplate {
        let entries = slot::template_entries(&self.slots);
        let info = vk::DescriptorUpdateTemplateCreateInfo::default()
            .descriptor_update_entries(&entries)
            .template_type(kind)
            .descriptor_set_layout(self.set_layout)
            .pipeline_bind_point(self.layout.bind_point)
            .pipeline_layout(self.layout.handle);
        // SAFETY: the entries and the layout were made from the same slots.
        gpu.own("template", unsafe { gpu.device.create_descriptor_update_template(&info, None) })
    }
}

fn write(gpu: &Gpu, set: vk::DescriptorSet, slots: &[Slot]) {
    // SAFETY: the set's layout has these slots, and no work that uses it is pending.
    slot::with_writes(slots, set, |writes| unsafe { gpu.device.update_descriptor_sets(writes, &[]) });
}

fn set_layout(gpu: &Gpu, way: Descriptors, slots: &[Slot]) -> vk::DescriptorSetLayout {
    let bindings: Vec<_> = slots.iter().map(Slot::layout).collect();
    let flags_of = |slot: &Slot| match way {
        Descriptors::UpdatedAfterBind if slot.is_uniform() => BindingFlags::UPDATE_AFTER_BIND,
        _ if slot.count > 1 => BindingFlags::PARTIALLY_BOUND,
        _ => BindingFlags::empty(),
    };
    let binding_flags: Vec<_> = slots.iter().map(flags_of).collect();
    let mut binding_flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&binding_flags);
    let flags = match way {
        Descriptors::Pushed | Descriptors::PushedByTemplate => LayoutFlags::PUSH_DESCRIPTOR_KHR,
        Descriptors::UpdatedAfterBind => LayoutFlags::UPDATE_AFTER_BIND_POOL,
        Descriptors::InBuffer => LayoutFlags::DESCRIPTOR_BUFFER_EXT,
        _ => LayoutFlags::empty(),
    };
    let info =
        vk::DescriptorSetLayoutCreateInfo::default().flags(flags).bindings(&bindings).push_next(&mut binding_flags);
    // SAFETY: the device was made with the features that these flags need.
    gpu.own("set-layout", unsafe { gpu.device.create_descriptor_set_layout(&info, None) })
}

//! Descriptor sets, their layouts, pools and templates.

use std::ffi::c_void;

use ash::vk::{self, AllocationCallbacks as Allocator, DescriptorUpdateTemplate as TemplateHandle, Device as Handle};

use super::devices::device;
use crate::process::{self, lock};
use crate::raw;
use crate::track::descriptors::{PipelineLayout, Set, SetLayout};
use crate::track::writes::{Template, Write};

hooks! {
    vkCreateDescriptorSetLayout: PFN_vkCreateDescriptorSetLayout,
    vkDestroyDescriptorSetLayout: PFN_vkDestroyDescriptorSetLayout,
    vkCreatePipelineLayout: PFN_vkCreatePipelineLayout,
    vkDestroyPipelineLayout: PFN_vkDestroyPipelineLayout,
    vkAllocateDescriptorSets: PFN_vkAllocateDescriptorSets,
    vkFreeDescriptorSets: PFN_vkFreeDescriptorSets,
    vkResetDescriptorPool: PFN_vkResetDescriptorPool,
    vkDestroyDescriptorPool: PFN_vkDestroyDescriptorPool,
    vkUpdateDescriptorSets: PFN_vkUpdateDescriptorSets,
    vkCreateDescriptorUpdateTemplate: PFN_vkCreateDescriptorUpdateTemplate,
    vkDestroyDescriptorUpdateTemplate: PFN_vkDestroyDescriptorUpdateTemplate,
    vkUpdateDescriptorSetWithTemplate: PFN_vkUpdateDescriptorSetWithTemplate,
}

unsafe extern "system" fn vkCreateDescriptorSetLayout(
    handle: Handle,
    info: *const vk::DescriptorSetLayoutCreateInfo,
    allocator: *const Allocator,
    made: *mut vk::DescriptorSetLayout,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.device.fp_v1_0().create_descriptor_set_layout)(handle, info, allocator, made);
    process::if_made(result, || device.objects.set_layouts.add(*made, SetLayout::new(&*info, &device.objects.samplers)))
}

unsafe extern "system" fn vkDestroyDescriptorSetLayout(
    handle: Handle,
    layout: vk::DescriptorSetLayout,
    allocator: *const Allocator,
) {
    let device = device(handle);
    device.objects.set_layouts.remove(layout);
    (device.next.device.fp_v1_0().destroy_descriptor_set_layout)(handle, layout, allocator);
}

unsafe extern "system" fn vkCreatePipelineLayout(
    handle: Handle,
    info: *const vk::PipelineLayoutCreateInfo,
    allocator: *const Allocator,
    made: *mut vk::PipelineLayout,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.device.fp_v1_0().create_pipeline_layout)(handle, info, allocator, made);
    let sets = raw::slice((*info).p_set_layouts, (*info).set_layout_count)
        .iter()
        .map(|&it| device.objects.set_layouts.get(it));
    process::if_made(result, || device.objects.pipeline_layouts.add(*made, PipelineLayout(sets.collect())))
}

unsafe extern "system" fn vkDestroyPipelineLayout(
    handle: Handle,
    layout: vk::PipelineLayout,
    allocator: *const Allocator,
) {
    let device = device(handle);
    device.objects.pipeline_layouts.remove(layout);
    (device.next.device.fp_v1_0().destroy_pipeline_layout)(handle, layout, allocator);
}

unsafe extern "system" fn vkAllocateDescriptorSets(
    handle: Handle,
    info: *const vk::DescriptorSetAllocateInfo,
    made: *mut vk::DescriptorSet,
) -> vk::Result {
    let (device, count) = (device(handle), (*info).descriptor_set_count);
    let (result, objects) =
        ((device.next.device.fp_v1_0().allocate_descriptor_sets)(handle, info, made), &device.objects);
    process::if_made(result, || {
        lock(&objects.pools).entry((*info).descriptor_pool).or_default().extend(raw::slice(made, count));
        for (&set, &layout) in raw::slice(made, count).iter().zip(raw::slice((*info).p_set_layouts, count)) {
            objects.set_layouts.get(layout).into_iter().for_each(|layout| objects.sets.add(set, Set::new(layout)));
        }
    })
}

unsafe extern "system" fn vkFreeDescriptorSets(
    handle: Handle,
    pool: vk::DescriptorPool,
    count: u32,
    sets: *const vk::DescriptorSet,
) -> vk::Result {
    let device = device(handle);
    for &set in raw::slice(sets, count) {
        lock(&device.objects.pools).entry(pool).and_modify(|all| _ = all.remove(&set));
        device.objects.sets.remove(set);
    }
    (device.next.device.fp_v1_0().free_descriptor_sets)(handle, pool, count, sets)
}

unsafe extern "system" fn vkResetDescriptorPool(
    handle: Handle,
    pool: vk::DescriptorPool,
    flags: vk::DescriptorPoolResetFlags,
) -> vk::Result {
    let device = device(handle);
    device.objects.forget_sets(pool);
    (device.next.device.fp_v1_0().reset_descriptor_pool)(handle, pool, flags)
}

unsafe extern "system" fn vkDestroyDescriptorPool(
    handle: Handle,
    pool: vk::DescriptorPool,
    allocator: *const Allocator,
) {
    let device = device(handle);
    device.objects.forget_sets(pool);
    (device.next.device.fp_v1_0().destroy_descriptor_pool)(handle, pool, allocator);
}

unsafe extern "system" fn vkUpdateDescriptorSets(
    handle: Handle,
    write_count: u32,
    writes: *const vk::WriteDescriptorSet,
    copy_count: u32,
    copies: *const vk::CopyDescriptorSet,
) {
    let device = device(handle);
    (device.next.device.fp_v1_0().update_descriptor_sets)(handle, write_count, writes, copy_count, copies);
    process::if_active(|| {
        let sets = &device.objects.sets;
        for write in raw::slice(writes, write_count) {
            sets.get(write.dst_set).inspect(|set| Write::new(write).apply(set, &device.objects));
        }
        for copy in raw::slice(copies, copy_count) {
            if let Some((from, to)) = sets.get(copy.src_set).zip(sets.get(copy.dst_set)) {
                to.write(
                    copy.dst_binding,
                    copy.dst_array_element,
                    from.read(copy.src_binding, copy.src_array_element, copy.descriptor_count),
                );
            }
        }
    });
}

unsafe extern "system" fn vkCreateDescriptorUpdateTemplate(
    handle: Handle,
    info: *const vk::DescriptorUpdateTemplateCreateInfo,
    allocator: *const Allocator,
    made: *mut TemplateHandle,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.device.fp_v1_1().create_descriptor_update_template)(handle, info, allocator, made);
    let entries = raw::slice((*info).p_descriptor_update_entries, (*info).descriptor_update_entry_count);
    process::if_made(result, || {
        device
            .objects
            .templates
            .add(*made, Template { entries: entries.into(), bind_point: (*info).pipeline_bind_point })
    })
}

unsafe extern "system" fn vkDestroyDescriptorUpdateTemplate(
    handle: Handle,
    template: TemplateHandle,
    allocator: *const Allocator,
) {
    let device = device(handle);
    device.objects.templates.remove(template);
    (device.next.device.fp_v1_1().destroy_descriptor_update_template)(handle, template, allocator);
}

unsafe extern "system" fn vkUpdateDescriptorSetWithTemplate(
    handle: Handle,
    set: vk::DescriptorSet,
    template: TemplateHandle,
    data: *const c_void,
) {
    let device = device(handle);
    (device.next.device.fp_v1_1().update_descriptor_set_with_template)(handle, set, template, data);
    process::if_active(|| {
        if let Some((set, template)) = device.objects.sets.get(set).zip(device.objects.templates.get(template)) {
            template.entries.iter().for_each(|entry| Write::of_entry(entry, data).apply(&set, &device.objects));
        }
    });
}

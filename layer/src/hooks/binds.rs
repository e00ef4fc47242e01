//! The commands that bind pipelines, descriptors and push constants. Each is replayed in its plainest form.

use std::ffi::c_void;

use ash::vk::{self, CommandBuffer, PipelineBindPoint as Point, PipelineLayout, ShaderStageFlags as Stages};

use crate::process;
use crate::raw;
use crate::record::Commands;
use crate::record::bound::{BoundSet, POINTS};
use crate::track::Tracked;
use crate::track::descriptors::Set;
use crate::track::writes::Write;

hooks! {
    vkCmdBindPipeline: PFN_vkCmdBindPipeline,
    vkCmdBindDescriptorSets: PFN_vkCmdBindDescriptorSets,
    vkCmdBindDescriptorSets2: PFN_vkCmdBindDescriptorSets2KHR,
    vkCmdBindDescriptorBuffers: PFN_vkCmdBindDescriptorBuffersEXT,
    vkCmdPushConstants: PFN_vkCmdPushConstants,
    vkCmdPushConstants2: PFN_vkCmdPushConstants2KHR,
    vkCmdPushDescriptorSet: PFN_vkCmdPushDescriptorSetKHR,
    vkCmdPushDescriptorSet2: PFN_vkCmdPushDescriptorSet2KHR,
    vkCmdPushDescriptorSetWithTemplate: PFN_vkCmdPushDescriptorSetWithTemplateKHR,
    vkCmdPushDescriptorSetWithTemplate2: PFN_vkCmdPushDescriptorSetWithTemplate2KHR,
}

fn points(stages: Stages) -> impl Iterator<Item = Point> {
    POINTS.into_iter().filter(move |&(_, own)| stages.intersects(own)).map(|(point, _)| point)
}

unsafe extern "system" fn vkCmdBindPipeline(handle: CommandBuffer, point: Point, pipeline: vk::Pipeline) {
    let Commands { header, recorder, recording, .. } = Commands::of(handle);
    recorder.next.device.cmd_bind_pipeline(header.current, point, pipeline);
    process::if_active(|| {
        let key = ("pipeline", [point.as_raw() as u32, 0, 0, 0]);
        recording.replay.add(key, move |next, it| next.device.cmd_bind_pipeline(it, point, pipeline));
        recording
            .bound
            .at(point)
            .into_iter()
            .for_each(|binds| binds.pipeline = recorder.objects.pipelines.get(pipeline));
    });
}

/// What uses these is not captured, but what comes after it may be.
unsafe extern "system" fn vkCmdBindDescriptorBuffers(
    handle: CommandBuffer,
    count: u32,
    infos: *const vk::DescriptorBufferBindingInfoEXT,
) {
    let Commands { header, recorder, recording, .. } = Commands::of(handle);
    let bind = recorder.next.descriptor_buffers.cmd_bind_descriptor_buffers_ext;
    bind(header.current, count, infos);
    process::if_active(|| {
        let infos = raw::slice(infos, count);
        if infos.iter().any(|info| !info.p_next.is_null()) {
            recording.scopes.push("a vkCmdBindDescriptorBuffersEXT with a chain");
        }
        let plain = |info: &vk::DescriptorBufferBindingInfoEXT| {
            vk::DescriptorBufferBindingInfoEXT::default().address(info.address).usage(info.usage)
        };
        let infos: Vec<_> = infos.iter().map(plain).collect();
        recording.replay.add(("descriptor buffers", [0; 4]), move |_, it| bind(it, count, infos.as_ptr()));
    });
}

unsafe fn bind_sets(
    commands: &mut Commands,
    point: Point,
    layout: PipelineLayout,
    first: u32,
    sets: &[vk::DescriptorSet],
    offsets: &[u32],
) {
    let Commands { recorder, recording, .. } = commands;
    let (key, own_sets, own_offsets) =
        (("sets", [point.as_raw() as u32, first, sets.len() as u32, 0]), sets.to_vec(), offsets.to_vec());
    recording.replay.add(key, move |next, it| {
        next.device.cmd_bind_descriptor_sets(it, point, layout, first, &own_sets, &own_offsets)
    });
    let (Some(binds), mut offsets) = (recording.bound.at(point), offsets.iter().copied()) else { return };
    for (number, &set) in (first..).zip(sets) {
        binds.sets.remove(&number);
        if let Some(set) = recorder.objects.sets.get(set) {
            let dynamic_offsets = offsets.by_ref().take(set.layout.dynamic_before(u32::MAX)).collect();
            binds.sets.insert(number, BoundSet { set, dynamic_offsets });
        }
    }
}

unsafe extern "system" fn vkCmdBindDescriptorSets(
    handle: CommandBuffer,
    point: Point,
    layout: PipelineLayout,
    first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    offset_count: u32,
    offsets: *const u32,
) {
    let (commands, sets, offsets) = (Commands::of(handle), raw::slice(sets, count), raw::slice(offsets, offset_count));
    commands.next().device.cmd_bind_descriptor_sets(commands.current(), point, layout, first, sets, offsets);
    process::if_active(|| bind_sets(commands, point, layout, first, sets, offsets));
}

unsafe extern "system" fn vkCmdBindDescriptorSets2(handle: CommandBuffer, info: *const vk::BindDescriptorSetsInfoKHR) {
    let (commands, it) = (Commands::of(handle), &*info);
    (commands.next().maintenance6.cmd_bind_descriptor_sets2_khr)(commands.current(), info);
    let (sets, offsets) = (
        raw::slice(it.p_descriptor_sets, it.descriptor_set_count),
        raw::slice(it.p_dynamic_offsets, it.dynamic_offset_count),
    );
    process::if_active(|| {
        points(it.stage_flags).for_each(|point| bind_sets(commands, point, it.layout, it.first_set, sets, offsets))
    });
}

unsafe fn push_constants(commands: &mut Commands, layout: PipelineLayout, stages: Stages, offset: u32, bytes: &[u8]) {
    let (key, own) = (("constants", [stages.as_raw(), offset, bytes.len() as u32, 0]), bytes.to_vec());
    commands
        .recording
        .replay
        .add(key, move |next, it| next.device.cmd_push_constants(it, layout, stages, offset, &own));
    commands.recording.bound.push(stages, offset as usize, bytes);
}

unsafe extern "system" fn vkCmdPushConstants(
    handle: CommandBuffer,
    layout: PipelineLayout,
    stages: Stages,
    offset: u32,
    size: u32,
    values: *const c_void,
) {
    let (commands, bytes) = (Commands::of(handle), raw::slice(values.cast(), size));
    commands.next().device.cmd_push_constants(commands.current(), layout, stages, offset, bytes);
    process::if_active(|| push_constants(commands, layout, stages, offset, bytes));
}

unsafe extern "system" fn vkCmdPushConstants2(handle: CommandBuffer, info: *const vk::PushConstantsInfoKHR) {
    let (commands, it) = (Commands::of(handle), &*info);
    (commands.next().maintenance6.cmd_push_constants2_khr)(commands.current(), info);
    process::if_active(|| {
        push_constants(commands, it.layout, it.stage_flags, it.offset, raw::slice(it.p_values.cast(), it.size))
    });
}

/// A push makes a new set, so that the dispatches before it keep the old.
unsafe fn push_descriptors(
    commands: &mut Commands,
    point: Point,
    layout: PipelineLayout,
    number: u32,
    writes: Vec<Write>,
) {
    let Commands { recorder, recording, .. } = commands;
    let set_layout = recorder.objects.pipeline_layouts.get(layout).and_then(|it| it.0.get(number as usize).cloned()?);
    if let Some((binds, set_layout)) = recording.bound.at(point).zip(set_layout) {
        let earlier = binds.sets.get(&number).filter(|bound| bound.set.layout.is_like(&set_layout));
        let set = earlier.map_or_else(|| Set::new(set_layout), |bound| bound.set.duplicate());
        writes.iter().for_each(|write| write.apply(&set, &recorder.objects));
        binds.sets.insert(number, BoundSet { set: Tracked::anonymous(set), dynamic_offsets: Vec::new() });
    }
    for write in writes {
        let [binding, element, count] = write.range();
        let key = ("descriptors", [point.as_raw() as u32, number, binding, element << 16 | count]);
        recording.replay.add(key, move |next, it| {
            write.lend(|write| (next.push_descriptors.cmd_push_descriptor_set_khr)(it, point, layout, number, 1, write))
        });
    }
}

unsafe extern "system" fn vkCmdPushDescriptorSet(
    handle: CommandBuffer,
    point: Point,
    layout: PipelineLayout,
    set: u32,
    count: u32,
    writes: *const vk::WriteDescriptorSet,
) {
    let commands = Commands::of(handle);
    (commands.next().push_descriptors.cmd_push_descriptor_set_khr)(
        commands.current(),
        point,
        layout,
        set,
        count,
        writes,
    );
    process::if_active(|| {
        push_descriptors(
            commands,
            point,
            layout,
            set,
            raw::slice(writes, count).iter().map(|it| Write::new(it)).collect(),
        )
    });
}

unsafe extern "system" fn vkCmdPushDescriptorSet2(handle: CommandBuffer, info: *const vk::PushDescriptorSetInfoKHR) {
    let (commands, it) = (Commands::of(handle), &*info);
    (commands.next().maintenance6.cmd_push_descriptor_set2_khr)(commands.current(), info);
    let writes =
        || raw::slice(it.p_descriptor_writes, it.descriptor_write_count).iter().map(|it| Write::new(it)).collect();
    process::if_active(|| {
        points(it.stage_flags).for_each(|point| push_descriptors(commands, point, it.layout, it.set, writes()))
    });
}

unsafe fn push_template(
    commands: &mut Commands,
    template: vk::DescriptorUpdateTemplate,
    layout: PipelineLayout,
    set: u32,
    data: *const c_void,
) {
    if let Some(template) = commands.recorder.objects.templates.get(template) {
        let writes = template.entries.iter().map(|entry| Write::of_entry(entry, data)).collect();
        push_descriptors(commands, template.bind_point, layout, set, writes);
    }
}

unsafe extern "system" fn vkCmdPushDescriptorSetWithTemplate(
    handle: CommandBuffer,
    template: vk::DescriptorUpdateTemplate,
    layout: PipelineLayout,
    set: u32,
    data: *const c_void,
) {
    let commands = Commands::of(handle);
    (commands.next().push_descriptors.cmd_push_descriptor_set_with_template_khr)(
        commands.current(),
        template,
        layout,
        set,
        data,
    );
    process::if_active(|| push_template(commands, template, layout, set, data));
}

unsafe extern "system" fn vkCmdPushDescriptorSetWithTemplate2(
    handle: CommandBuffer,
    info: *const vk::PushDescriptorSetWithTemplateInfoKHR,
) {
    let (commands, it) = (Commands::of(handle), &*info);
    (commands.next().maintenance6.cmd_push_descriptor_set_with_template2_khr)(commands.current(), info);
    process::if_active(|| push_template(commands, it.descriptor_update_template, it.layout, it.set, it.p_data));
}

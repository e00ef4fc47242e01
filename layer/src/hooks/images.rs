//! Images, swapchains, views and samplers. Every image that a shader can see gets transfer usage, so that it can be copied.

use std::collections::HashSet;

use ash::vk::{self, AllocationCallbacks as Allocator, Device as Handle, ImageUsageFlags};

use super::buffers::kept;
use super::devices::{Device, device};
use crate::process::{self, lock};
use crate::raw;
use crate::track::resources::{self, Image, ImageInfo, ImageView};

hooks! {
    vkCreateImage: PFN_vkCreateImage,
    vkDestroyImage: PFN_vkDestroyImage,
    vkGetDeviceImageMemoryRequirements: PFN_vkGetDeviceImageMemoryRequirements,
    vkBindImageMemory: PFN_vkBindImageMemory,
    vkBindImageMemory2: PFN_vkBindImageMemory2,
    vkTransitionImageLayout: PFN_vkTransitionImageLayoutEXT,
    vkCreateImageView: PFN_vkCreateImageView,
    vkDestroyImageView: PFN_vkDestroyImageView,
    vkCreateSwapchain: PFN_vkCreateSwapchainKHR,
    vkGetSwapchainImages: PFN_vkGetSwapchainImagesKHR,
    vkDestroySwapchain: PFN_vkDestroySwapchainKHR,
    vkCreateSampler: PFN_vkCreateSampler,
    vkDestroySampler: PFN_vkDestroySampler,
}

const SEEN_BY_SHADERS: ImageUsageFlags =
    ImageUsageFlags::from_raw(ImageUsageFlags::SAMPLED.as_raw() | ImageUsageFlags::STORAGE.as_raw());
const ATTACHED: ImageUsageFlags = ImageUsageFlags::from_raw(
    ImageUsageFlags::COLOR_ATTACHMENT.as_raw() | ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT.as_raw(),
);

/// An image's description with transfer usage, if shaders can see it and the device has that for it.
unsafe fn copyable<'a>(device: &Device, given: &vk::ImageCreateInfo<'a>) -> vk::ImageCreateInfo<'a> {
    let (usage, instance) = (given.usage | ImageUsageFlags::TRANSFER_SRC, &device.instance.next);
    let is_plain = [vk::ImageTiling::OPTIMAL, vk::ImageTiling::LINEAR].contains(&given.tiling);
    let is_supported = || {
        instance
            .get_physical_device_image_format_properties(
                device.physical,
                given.format,
                given.image_type,
                given.tiling,
                usage,
                given.flags,
            )
            .is_ok()
    };
    if given.usage.intersects(SEEN_BY_SHADERS) && usage != given.usage && is_plain && is_supported() {
        given.usage(usage)
    } else {
        *given
    }
}

unsafe extern "system" fn vkCreateImage(
    handle: Handle,
    info: *const vk::ImageCreateInfo,
    allocator: *const Allocator,
    made: *mut vk::Image,
) -> vk::Result {
    let device = device(handle);
    let (given_usage, info) = ((*info).usage, copyable(&device, &*info));
    let result = (device.next.device.fp_v1_0().create_image)(handle, &info, allocator, made);
    // Its views need to know of it even when nothing more is captured.
    if result == vk::Result::SUCCESS {
        process::guarded(|| device.objects.images.add(*made, Image::new(ImageInfo::of(&info, given_usage))));
    }
    result
}

unsafe extern "system" fn vkDestroyImage(handle: Handle, image: vk::Image, allocator: *const Allocator) {
    let (device, allocator) = (device(handle), kept(allocator));
    device.release(
        || _ = device.objects.images.remove(image),
        move |next| next.device.destroy_image(image, allocator.as_ref()),
    );
}

unsafe extern "system" fn vkGetDeviceImageMemoryRequirements(
    handle: Handle,
    given: *const vk::DeviceImageMemoryRequirements,
    needs: *mut vk::MemoryRequirements2,
) {
    let device = device(handle);
    let info = copyable(&device, &*(*given).p_create_info);
    (device.next.device.fp_v1_3().get_device_image_memory_requirements)(handle, &(*given).create_info(&info), needs);
}

fn bind_image(device: &Device, image: vk::Image, memory: vk::DeviceMemory) {
    if let Some((image, memory)) = device.objects.images.get(image).zip(device.objects.memories.get(memory)) {
        _ = image.memory.set(memory);
    }
}

unsafe extern "system" fn vkBindImageMemory(
    handle: Handle,
    image: vk::Image,
    memory: vk::DeviceMemory,
    offset: u64,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.device.fp_v1_0().bind_image_memory)(handle, image, memory, offset);
    process::if_made(result, || bind_image(&device, image, memory))
}

unsafe extern "system" fn vkBindImageMemory2(
    handle: Handle,
    count: u32,
    infos: *const vk::BindImageMemoryInfo,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.device.fp_v1_1().bind_image_memory2)(handle, count, infos);
    process::if_made(result, || raw::slice(infos, count).iter().for_each(|it| bind_image(&device, it.image, it.memory)))
}

unsafe extern "system" fn vkTransitionImageLayout(
    handle: Handle,
    count: u32,
    infos: *const vk::HostImageLayoutTransitionInfoEXT,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.host_images.transition_image_layout_ext)(handle, count, infos);
    process::if_made(result, || {
        for info in raw::slice(infos, count) {
            device
                .objects
                .images
                .get(info.image)
                .inspect(|image| image.transition(&info.subresource_range, info.new_layout));
        }
    })
}

unsafe extern "system" fn vkCreateImageView(
    handle: Handle,
    info: *const vk::ImageViewCreateInfo,
    allocator: *const Allocator,
    made: *mut vk::ImageView,
) -> vk::Result {
    let (device, mut info) = (device(handle), *info);
    let image = device.objects.images.get(info.image);
    // An imageless framebuffer must name the very usage of its views, and the program knows only what it gave.
    let widened =
        image.as_ref().map(|it| it.info).filter(|it| it.usage != it.given_usage && it.usage.intersects(ATTACHED));
    let usage = widened.map(|it| vk::ImageViewUsageCreateInfo {
        p_next: info.p_next,
        usage: it.given_usage,
        ..Default::default()
    });
    if let Some(usage) = &usage
        && device.instance.has_vulkan_1_1
        && raw::find::<vk::ImageViewUsageCreateInfo>(info.p_next).is_none()
    {
        info.p_next = std::ptr::from_ref(usage).cast();
    }
    let result = (device.next.device.fp_v1_0().create_image_view)(handle, &info, allocator, made);
    process::if_made(result, || {
        image.into_iter().for_each(|it| device.objects.image_views.add(*made, ImageView::new(it, &info)))
    })
}

unsafe extern "system" fn vkDestroyImageView(handle: Handle, view: vk::ImageView, allocator: *const Allocator) {
    let device = device(handle);
    device.objects.image_views.remove(view);
    (device.next.device.fp_v1_0().destroy_image_view)(handle, view, allocator);
}

unsafe extern "system" fn vkCreateSwapchain(
    handle: Handle,
    info: *const vk::SwapchainCreateInfoKHR,
    allocator: *const Allocator,
    made: *mut vk::SwapchainKHR,
) -> vk::Result {
    let (device, mut info, mut offered) = (device(handle), *info, vk::SurfaceCapabilitiesKHR::default());
    let given_usage = info.image_usage;
    if info.image_usage.intersects(SEEN_BY_SHADERS) {
        _ = (device.instance.surfaces.get_physical_device_surface_capabilities_khr)(
            device.physical,
            info.surface,
            &mut offered,
        );
        info.image_usage |= offered.supported_usage_flags & ImageUsageFlags::TRANSFER_SRC;
    }
    let result = (device.next.swapchains.create_swapchain_khr)(handle, &info, allocator, made);
    if result == vk::Result::SUCCESS {
        lock(&device.objects.swapchains).insert(*made, (ImageInfo::of_swapchain(&info, given_usage), HashSet::new()));
    }
    result
}

unsafe extern "system" fn vkGetSwapchainImages(
    handle: Handle,
    swapchain: vk::SwapchainKHR,
    count: *mut u32,
    images: *mut vk::Image,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.swapchains.get_swapchain_images_khr)(handle, swapchain, count, images);
    process::guarded(|| {
        if let Some((info, known)) =
            lock(&device.objects.swapchains).get_mut(&swapchain).filter(|_| result.as_raw() >= 0)
        {
            let new = raw::slice(images, *count).iter().filter(|&&image| known.insert(image));
            new.for_each(|&image| device.objects.images.add(image, Image::new(*info)));
        }
    });
    result
}

unsafe extern "system" fn vkDestroySwapchain(handle: Handle, swapchain: vk::SwapchainKHR, allocator: *const Allocator) {
    let device = device(handle);
    device.settle();
    let images = lock(&device.objects.swapchains).remove(&swapchain).map(|(_, images)| images);
    images.into_iter().flatten().for_each(|image| _ = device.objects.images.remove(image));
    (device.next.swapchains.destroy_swapchain_khr)(handle, swapchain, allocator);
}

unsafe extern "system" fn vkCreateSampler(
    handle: Handle,
    info: *const vk::SamplerCreateInfo,
    allocator: *const Allocator,
    made: *mut vk::Sampler,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.device.fp_v1_0().create_sampler)(handle, info, allocator, made);
    process::if_made(result, || device.objects.samplers.add(*made, resources::sampler(&*info)))
}

unsafe extern "system" fn vkDestroySampler(handle: Handle, sampler: vk::Sampler, allocator: *const Allocator) {
    let device = device(handle);
    device.objects.samplers.remove(sampler);
    (device.next.device.fp_v1_0().destroy_sampler)(handle, sampler, allocator);
}

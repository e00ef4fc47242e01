//! The program itself: set up, record, submit, check, end.
//!
//! Each launch adds to each pixel its ray's payload, the push constant, the uniform and the specialization constant.
//! So the last result vouches for every launch, and a launch depends on what the one before it left.

use std::time::Duration;
use std::{process, thread};

use ash::vk::{BufferUsageFlags as Usage, DescriptorType as Type};

use super::descriptors::{Resource, Slot};
use super::gpu::Gpu;
use super::images::{self, Images};
use super::launch::{Launch, SIDE};
use super::memory::{ALIGNMENT, Buffer};
use super::pipeline::SPECIALIZED;
use super::plan::{Descriptors, Ending, Launches, Plan, Shaders};
use super::scene::{self, Scene};

/// The payload of `plain.rmiss`.
const MISS: u32 = 7;
/// The payload of `array.rmiss`, and the element that holds it.
const ARRAY_MISS: u32 = 42;
const BOUND_ELEMENT: u32 = 2;
/// Where the uniform lies in its buffer. Whoever drops the offset reads zeros.
const UNIFORM_OFFSET: u64 = ALIGNMENT;

/// The shaders' uniform block.
type Frame = [u32; 2];

pub fn run(gpu: &Gpu) {
    let plan = &gpu.plan;
    let launches: &[_] = match plan.launches {
        Launches::None => return scene::deepen_only(gpu),
        Launches::One => &[(plan.descriptors, None, 1000)],
        Launches::Labelled => &[(plan.descriptors, Some(c"first"), 1000), (plan.descriptors, Some(c"second"), 2000)],
        Launches::DescriptorBufferFirst => &[(Descriptors::InBuffer, None, 1000), (plan.descriptors, None, 2000)],
    };
    let scene = Scene::new(gpu);
    let results = gpu.buffer_of("results", Usage::STORAGE_BUFFER, &[0_u32; (SIDE * SIDE) as usize]);
    let zeros = [0_u8; UNIFORM_OFFSET as usize + size_of::<Frame>()];
    let uniforms = gpu.buffer_of("frame-uniforms", Usage::UNIFORM_BUFFER, &zeros);
    let images = (plan.shaders == Shaders::Images).then(|| Images::new(gpu));
    let slots = slots(gpu, &scene, &results, &uniforms, images.as_ref());
    let launches: Vec<_> =
        launches.iter().map(|&(way, label, pushed)| Launch::new(gpu, way, slots.clone(), label, pushed)).collect();

    let commands = gpu.record_frame(|commands| {
        scene.record_around(gpu, commands, || launches.iter().for_each(|launch| launch.record(gpu, commands)));
    });
    launches.iter().for_each(|launch| launch.bindings.after_recording(gpu));

    let mut biases = Vec::new();
    for frame in 0..=plan.resubmissions {
        let uniform = 10_000 * (frame + 1);
        let block: Frame = [uniform, BOUND_ELEMENT];
        gpu.submit_frame(commands, || gpu.write(&uniforms, UNIFORM_OFFSET, &block));
        biases.extend(launches.iter().map(|launch| launch.push_constant + uniform));
    }
    if let Some(images) = &images {
        images.copy_output(gpu, &results);
    }
    if !plan.faulty {
        let expected: Vec<_> = (0..SIDE * SIDE).map(|index| pixel(plan, index % SIDE, index / SIDE, &biases)).collect();
        assert_eq!(gpu.read::<u32>(&results), expected, "the device's results are wrong");
    }

    match plan.ending {
        Ending::Return => {}
        Ending::Exit7 => process::exit(7),
        Ending::Abort => process::abort(),
        Ending::Never => loop {
            gpu.submit_frame(commands, || thread::sleep(Duration::from_millis(10)));
        },
    }
}

fn slots(gpu: &Gpu, scene: &Scene, results: &Buffer, uniforms: &Buffer, images: Option<&Images>) -> Vec<Slot> {
    let mut slots = vec![
        Slot::new(0, Type::ACCELERATION_STRUCTURE_KHR, Resource::Structure(scene.top())),
        Slot::new(1, Type::STORAGE_BUFFER, Resource::buffer(results, 0)),
        Slot::new(2, Type::UNIFORM_BUFFER, Resource::buffer(uniforms, UNIFORM_OFFSET)),
    ];
    if gpu.plan.shaders == Shaders::PartlyBoundArray {
        let background = Resource::buffer(&gpu.buffer_of("background", Usage::STORAGE_BUFFER, &[ARRAY_MISS]), 0);
        slots.push(Slot { count: 4, element: BOUND_ELEMENT, ..Slot::new(3, Type::STORAGE_BUFFER, background) });
    }
    if let Some(images) = images {
        slots.push(Slot::new(4, Type::COMBINED_IMAGE_SAMPLER, Resource::Image(images.texture)));
        slots.push(Slot::new(5, Type::STORAGE_IMAGE, Resource::Image(images.output)));
    }
    slots
}

/// What a pixel holds after one launch for each of `biases`, which are its push constant and uniform together.
fn pixel(plan: &Plan, x: u32, y: u32, biases: &[u32]) -> u32 {
    let miss = if plan.shaders == Shaders::PartlyBoundArray { ARRAY_MISS } else { MISS };
    let payload = scene::hit(plan, x, y).unwrap_or(miss);
    let specialized = if plan.specialize { SPECIALIZED } else { 0 };
    let sample = if plan.shaders == Shaders::Images { images::sample(x, y) } else { 0 };
    biases.iter().map(|bias| payload + bias + specialized + sample).sum()
}

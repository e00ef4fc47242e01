//! Faults in what the host gives one dispatch, which can be seen before it runs.

use spirv::Dim;
use spvray_job::{Descriptor, Dimension, Format, GroupHandle, Handle, Image, Resource, Shader};
use spvray_module::{ImageType, Scalar, Type};

use super::{Key, Note, Sighting};
use crate::bind::cells::Owner;
use crate::bind::launch::{Launch, Record, Records};
use crate::code::finding_kind::FindingKind;
use crate::code::ir::{Effect, Space};
use crate::code::site::{At, Spot};

pub fn faults(launch: &Launch) -> Vec<(Sighting, usize)> {
    let mut faults = Vec::new();
    for records in launch.tables.iter().flatten() {
        faults.extend(misaligned(records).or_else(|| short_records(launch, records)));
    }
    for shader in launch.pipeline.shaders() {
        images(launch, shader, &mut faults);
    }
    faults
}

fn misaligned(records: &Records) -> Option<(Sighting, usize)> {
    let (name, stride) = (&records.table.name, records.table.stride);
    (!(stride as usize).is_multiple_of(GroupHandle::SIZE)).then(|| {
        let message = format!(
            "the table `{name}` has a stride of {stride} bytes, which is not a multiple of {}",
            GroupHandle::SIZE
        );
        let note = Note::new("VUID-vkCmdTraceRaysKHR-stride-03686, -03690 and -03694", message);
        (
            Sighting {
                kind: FindingKind::MisalignedRecord,
                key: Key::Memory(records.window.owner),
                note,
                stack: Vec::new(),
            },
            1,
        )
    })
}

/// The records that end before something that their shaders read at a fixed offset.
fn short_records(launch: &Launch, records: &Records) -> Option<(Sighting, usize)> {
    let furthest_read = |shader: Handle<Shader>| {
        let program = launch.prepared.program(shader);
        let ends = program.actions().filter_map(|action| match &action.effect {
            Effect::Load(access) if access.space == Space::Record => Some((
                program.constant(action.args[1])? as usize + access.size as usize,
                Spot { shader, site: action.site },
            )),
            _ => None,
        });
        ends.max_by_key(|&(end, _)| end)
    };
    let group_read =
        |group: &spvray_job::Group| group.shaders.iter().filter_map(furthest_read).max_by_key(|&(end, _)| end);
    let reads: Vec<_> = launch.groups.iter().map(group_read).collect();
    let mut short = records.all.iter().enumerate().filter_map(|(index, record)| {
        let &Record::Group(group) = record else { return None };
        let ((end, spot), size) = (reads[group]?, records.data(index).len());
        (end > size).then_some((index, size, end, spot))
    });
    let (index, size, end, spot) = short.next()?;
    let message =
        format!("record {index} of `{}` has {size} bytes of data, and its shader reads {end}", records.table.name);
    let note = Note::new("Vulkan, Shader Binding Table", message);
    let sighting =
        Sighting { kind: FindingKind::ShortRecord, key: Key::Memory(records.window.owner), note, stack: vec![spot] };
    Some((sighting, 1 + short.count()))
}

/// The images and texel buffers that are not what a shader declares.
fn images(launch: &Launch, shader: Handle<Shader>, faults: &mut Vec<(Sighting, usize)>) {
    let job = &launch.prepared.job;
    for variable in launch.prepared.program(shader).signature.variables.iter().filter(|variable| variable.used) {
        let (Some(slot), Some(Type::Image(ty) | Type::SampledImage(ty))) =
            (variable.slot, job.shaders[shader].module.ty(variable.ty))
        else {
            continue;
        };
        let bound = launch
            .dispatch
            .bindings
            .iter()
            .filter(|binding| (binding.set, binding.binding) == (slot.set, slot.binding));
        for descriptor in bound.flat_map(|binding| &binding.descriptors) {
            let (resource, format, image) = match *descriptor {
                Descriptor::Image { image, .. } => {
                    (Resource::Image(image), job.images[image].format, Some(&job.images[image]))
                }
                Descriptor::TexelBuffer(range, format) => (Resource::Buffer(range.buffer), format, None),
                _ => continue,
            };
            // Arrays of several types may alias one binding, each for its own elements.
            let aliased = variable.slot.is_some_and(|slot| slot.count != spvray_module::DescriptorCount::One);
            if let Some((kind, rule, fault)) = image_fault(ty, format, image).filter(|_| !aliased) {
                let note = Note::new(rule, format!("`{}` {fault}", job.name_of(resource)));
                let note = note.related(
                    format!("`{}` is declared here", variable.name),
                    At { shader, instruction: variable.instruction },
                );
                faults
                    .push((Sighting { kind, key: Key::Memory(Owner::Resource(resource)), note, stack: Vec::new() }, 1));
            }
        }
    }
}

pub fn image_fault(
    ty: &ImageType,
    format: Format,
    image: Option<&Image>,
) -> Option<(FindingKind, &'static str, String)> {
    let is_float = |scalar| matches!(scalar, Scalar::Float(_));
    let fits = |image: &Image| match (ty.dim, image.dimension) {
        (Dim::Dim1D, Dimension::One)
        | (Dim::Dim2D, Dimension::Two | Dimension::Cube)
        | (Dim::Dim3D, Dimension::Three) => true,
        (Dim::DimCube, Dimension::Two | Dimension::Cube) => image.layers >= 6,
        _ => false,
    };
    if let Some(image) = image.filter(|image| !fits(image)) {
        let actual = match image.dimension {
            Dimension::One => "1D",
            Dimension::Two if ty.dim == Dim::DimCube => "2D with under six layers",
            Dimension::Two => "2D",
            Dimension::Three => "3D",
            Dimension::Cube => "a cube",
        };
        let declared = format!("{:?}", ty.dim);
        let fault = format!("is {actual}, and the shader declares it {}", declared.trim_start_matches("Dim"));
        Some((FindingKind::ImageMismatch, "VUID-vkCmdTraceRaysKHR-viewType-07752", fault))
    } else if is_float(ty.component) != is_float(format.component()) {
        let fault = format!("is {format}, and the shader takes its texels as {}", ty.component);
        Some((FindingKind::ImageMismatch, "VUID-vkCmdTraceRaysKHR-format-07753", fault))
    } else {
        let declared = Format::from_spirv(ty.format).filter(|&declared| ty.storage && declared != format)?;
        Some((
            FindingKind::LooseFormat,
            "Vulkan, Texel Input Validation",
            format!("is {format}, and the shader declares {declared}"),
        ))
    }
}

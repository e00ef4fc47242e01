//! Faults in what the host gives one dispatch, which can be seen before it runs.

use spirv::Dim;
use spvray_job::{Descriptor, Dimension, Format, GroupHandle, Handle, Image, Resource, Shader};
use spvray_module::{ImageType, Scalar, Type};

use super::Sighting;
use super::fault::{ImageFault, Mismatch, TableFault};
use crate::bind::cells::Owner;
use crate::bind::launch::{Launch, RecordHandle, Records};
use crate::code::ir::{Effect, PointerOperands, Space};
use crate::code::site::{At, Spot};

pub fn faults(launch: &Launch) -> Vec<(Sighting, usize)> {
    let mut faults = Vec::new();
    for records in launch.tables.iter().flatten() {
        faults.extend(misaligned(launch, records).or_else(|| short_records(launch, records)));
    }
    for shader in launch.pipeline.shaders() {
        images(launch, shader, &mut faults);
    }
    faults
}

fn misaligned(launch: &Launch, records: &Records) -> Option<(Sighting, usize)> {
    let (owner, stride) = (records.window.owner, records.table.stride);
    let sighting =
        || Sighting::of_host(launch.prepared, &TableFault::Stride { owner, stride }.into(), launch.entry, owner);
    (!(stride as usize).is_multiple_of(GroupHandle::SIZE)).then(|| (sighting(), 1))
}

/// The records that end before something that their shaders read at a fixed offset.
fn short_records(launch: &Launch, records: &Records) -> Option<(Sighting, usize)> {
    let furthest_read = |shader: Handle<Shader>| {
        let program = launch.prepared.program(shader);
        let ends = program.actions().filter_map(|action| match &action.effect {
            Effect::Load(access) if access.space == Space::ShaderRecord => Some((
                program.constant(PointerOperands::of(&action.args).offset)? as usize + access.size as usize,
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
        let &RecordHandle::Group(group) = record else { return None };
        let ((end, spot), size) = (reads[group]?, records.data(index).len());
        (end > size).then_some((index, size, end, spot))
    });
    let (index, size, end, spot) = short.next()?;
    let fault = TableFault::Short { owner: records.window.owner, index, size, end };
    Some((Sighting::new(launch.prepared, &fault.into(), &[], spot), 1 + short.count()))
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
            if let Some(mismatch) = image_mismatch(ty, format, image).filter(|_| !aliased) {
                let declaration = Some((&*variable.name, At { shader, instruction: variable.instruction }));
                let owner = Owner::Resource(resource);
                let fault = ImageFault::Mismatch { owner, mismatch, declaration };
                faults.push((Sighting::of_host(launch.prepared, &fault.into(), shader, owner), 1));
            }
        }
    }
}

/// `image` is `None` for a texel buffer.
pub fn image_mismatch(ty: &ImageType, format: Format, image: Option<&Image>) -> Option<Mismatch> {
    let is_float = |scalar| matches!(scalar, Scalar::Float(_));
    let fits = |image: &Image| match (ty.dim, image.dimension) {
        (Dim::Dim1D, Dimension::One)
        | (Dim::Dim2D, Dimension::Two | Dimension::Cube)
        | (Dim::Dim3D, Dimension::Three) => true,
        (Dim::DimCube, Dimension::Two | Dimension::Cube) => image.layers >= 6,
        _ => false,
    };
    if let Some(image) = image.filter(|image| !fits(image)) {
        Some(Mismatch::Dimension { actual: image.dimension, declared: ty.dim })
    } else if is_float(ty.component) != is_float(format.component()) {
        Some(Mismatch::Component { actual: format, declared: ty.component })
    } else {
        let declared = Format::from_spirv(ty.format).filter(|&declared| ty.storage && declared != format)?;
        Some(Mismatch::Format { actual: format, declared })
    }
}

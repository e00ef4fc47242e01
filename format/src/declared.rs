//! The variables through which shaders meet the host.

use std::collections::BTreeMap;
use std::sync::Arc;

use spirv::{Decoration, StorageClass};
use spvray_job::{Handle, Shader};
use spvray_module::{DescriptorCount, DescriptorKind, ImageType, Result, Shape, Slot, Type, Variable};

use crate::shapes::HostShapes;

#[derive(Clone)]
pub struct Declared {
    pub shader: Handle<Shader>,
    pub variable: Variable,
    /// The name of its type, by which a block also goes.
    pub block: Option<String>,
    pub shape: Option<Arc<Shape>>,
    pub image: Option<ImageType>,
    /// The most descriptors that it takes.
    pub capacity: usize,
}

impl Declared {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [self.variable.name.as_str()].into_iter().chain(self.block.as_deref())
    }
}

pub fn declarations(handle: Handle<Shader>, shader: &Shader) -> Result<Vec<Declared>> {
    use StorageClass::*;
    let (module, mut shapes) = (&*shader.module, HostShapes::new(shader));
    let mut declared = Vec::new();
    for variable in module.interface(&shader.entry)? {
        let shape = match variable.class {
            Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR => {
                Some(shapes.of(variable.ty, variable.packing()))
            }
            Input | Output if variable.location.is_some() => Some(shapes.of(variable.ty, variable.packing())),
            UniformConstant => None,
            _ => continue,
        };
        let image = match module.ty(variable.ty) {
            Some(&(Type::Image(image) | Type::SampledImage(image))) => Some(image),
            _ => None,
        };
        let capacity = match variable.slot.map(|slot| slot.count) {
            Some(DescriptorCount::One) | None => 1,
            Some(DescriptorCount::Array(length)) => {
                let given = module.decoration(length, Decoration::SpecId).and_then(|id| shader.specialization.get(&id));
                given.copied().or(module.constant(length)).map_or(usize::MAX, |length| length as usize)
            }
            Some(DescriptorCount::Unsized) => usize::MAX,
        };
        // A type that has no layout can still be given raw bytes.
        let (shape, block) = (shape.and_then(Result::ok), module.name_of(variable.ty).map(String::from));
        declared.push(Declared { shader: handle, variable, block, shape, image, capacity });
    }
    Ok(declared)
}

/// Each set and binding that a pipeline declares, with its declarations, those that are used first.
pub fn slots<'d>(declared: impl Iterator<Item = &'d Declared>) -> Vec<(Slot, Vec<Declared>)> {
    let mut all: BTreeMap<_, Vec<Declared>> = BTreeMap::new();
    for declared in declared {
        if let Some(slot) = declared.variable.slot {
            all.entry((slot.set, slot.binding)).or_default().push(declared.clone());
        }
    }
    let with_slot = |mut declared: Vec<Declared>| {
        // An image and its sampler may be declared apart, on one binding that holds both.
        let has = |kind| declared.iter().any(|it| it.variable.slot.is_some_and(|slot| slot.kind == kind));
        let combined = has(DescriptorKind::SampledImage) && has(DescriptorKind::Sampler);
        declared.sort_by_key(|it| !it.variable.used);
        let slot = declared[0].variable.slot.expect("only variables with slots were taken");
        (Slot { kind: if combined { DescriptorKind::CombinedImageSampler } else { slot.kind }, ..slot }, declared)
    };
    all.into_values().map(with_slot).collect()
}

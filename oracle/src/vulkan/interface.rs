//! What each pipeline's shaders declare, checked against what the job's dispatches bind.

use std::collections::{BTreeMap, HashMap, HashSet};

use spirv::Dim;
use spvray_job::{Binding, Descriptor, Dimension, Dispatch, Format, Handle, Image, ImageView, Job, Pipeline, Resource};
use spvray_module::{DescriptorCount, DescriptorKind, ImageType, Scalar, Type};

use super::{Error, Result};

/// A pipeline's descriptors, by set and binding.
pub(super) type Interface = BTreeMap<(u32, u32), Declared>;

#[derive(Clone)]
pub(super) struct Declared {
    name: String,
    pub used: bool,
    pub kind: DescriptorKind,
    /// The most that a shader declares or a dispatch binds.
    pub count: u64,
    /// Variables that share a binding may each read the descriptors of their own shape.
    pub images: Vec<ImageType>,
    /// Whether a dispatch binds a null buffer or image here. An empty top level stands for a null one.
    pub has_null: bool,
    pub has_unwritten: bool,
}

pub(super) struct Interfaces {
    /// By pipeline.
    pub pipelines: Vec<Interface>,
    kinds: HashMap<Resource, Vec<DescriptorKind>>,
    /// The images that are viewed in another format than their own.
    pub reinterpreted: HashSet<Handle<Image>>,
}

impl Interfaces {
    pub fn of(job: &Job) -> Result<Self> {
        let pipelines = job.pipelines.handles().map(|pipeline| interface(job, pipeline)).collect::<Result<Vec<_>>>()?;
        let mut kinds = HashMap::<_, Vec<_>>::new();
        for dispatch in job.dispatches() {
            for (&slot, declared) in &pipelines[dispatch.pipeline.index()] {
                for resource in bound(&dispatch.bindings, slot).iter().filter_map(Descriptor::resource) {
                    let kinds = kinds.entry(resource).or_default();
                    kinds.extend(Some(declared.kind).filter(|kind| !kinds.contains(kind)));
                }
            }
        }
        let descriptors = job.dispatches().flat_map(|it| it.bindings.iter()).flat_map(|binding| &binding.descriptors);
        let views =
            descriptors.filter_map(|it| if let Descriptor::Image { view, .. } = it { Some(view) } else { None });
        let reinterpreted = views.filter(|it| it.format != job.images[it.image].format).map(|it| it.image).collect();
        Ok(Self { pipelines, kinds, reinterpreted })
    }

    /// The kinds of descriptor through which shaders see a resource.
    pub fn kinds(&self, resource: Resource) -> &[DescriptorKind] {
        self.kinds.get(&resource).map_or(&[], Vec::as_slice)
    }
}

pub(super) fn bound(bindings: &[Binding], slot: (u32, u32)) -> &[Descriptor] {
    bindings.iter().find(|it| (it.set, it.binding) == slot).map_or(&[], |it| &it.descriptors)
}

pub(super) fn is_integer(component: Scalar) -> bool {
    !matches!(component, Scalar::Float(_))
}

fn interface(job: &Job, pipeline: Handle<Pipeline>) -> Result<Interface> {
    let mut interface = declarations(job, &job.pipelines[pipeline])?;
    for dispatch in job.dispatches().filter(|dispatch| dispatch.pipeline == pipeline) {
        // A variable that no code uses need not be bound.
        interface.retain(|&slot, declared| declared.used || declared.check(job, dispatch, slot).is_ok());
        for (&slot, declared) in &mut interface {
            declared.count = declared.count.max(declared.check(job, dispatch, slot)? as u64);
            let has = |descriptor| bound(&dispatch.bindings, slot).contains(&descriptor);
            declared.has_null |= has(Descriptor::Null) && declared.kind != DescriptorKind::AccelerationStructure;
            declared.has_unwritten |= has(Descriptor::Unwritten);
        }
    }
    Ok(interface)
}

fn declarations(job: &Job, pipeline: &Pipeline) -> Result<Interface> {
    let mut interface = Interface::new();
    for shader in pipeline.shaders().into_iter().map(|shader| &job.shaders[shader]) {
        for variable in shader.module.interface(&shader.entry)? {
            let Some(slot) = variable.slot else { continue };
            let count = match slot.count {
                DescriptorCount::Array(length) => {
                    let id = shader.module.decoration(length, spirv::Decoration::SpecId);
                    let specialized = id.and_then(|id| shader.specialization.get(&id).copied());
                    specialized.or(shader.module.constant(length)).unwrap_or(1)
                }
                DescriptorCount::One | DescriptorCount::Unsized => 1,
            };
            let images = match shader.module.ty(variable.ty) {
                Some(&(Type::Image(image) | Type::SampledImage(image))) => vec![image],
                _ => Vec::new(),
            };
            let (name, used, kind) = (variable.name, variable.used, slot.kind);
            let new = Declared { name, used, kind, count, images, has_null: false, has_unwritten: false };
            let merged = match interface.get(&(slot.set, slot.binding)) {
                None => new,
                Some(old) => old.merge(&new).ok_or_else(|| {
                    let cause = format!("`{}` and `{}` share a binding, but not a kind", old.name, new.name);
                    Error::invalid(format!("pipeline `{}`", pipeline.name), cause)
                })?,
            };
            interface.insert((slot.set, slot.binding), merged);
        }
    }
    Ok(interface)
}

impl Declared {
    fn merge(&self, other: &Self) -> Option<Self> {
        use DescriptorKind::*;
        if self.used != other.used {
            return Some(if self.used { self } else { other }.clone());
        }
        let kind = match (self.kind, other.kind) {
            (one, other) if one == other || !self.used => one,
            (Sampler | SampledImage | CombinedImageSampler, Sampler | SampledImage | CombinedImageSampler) => {
                CombinedImageSampler
            }
            _ => return None,
        };
        Some(Self {
            kind,
            count: self.count.max(other.count),
            images: [&self.images[..], &other.images].concat(),
            ..self.clone()
        })
    }

    fn reading(&self, format: Format) -> impl Iterator<Item = ImageType> {
        self.images.iter().copied().filter(move |it| is_integer(it.component) == is_integer(format.component()))
    }

    /// Of the declarations that can read a view, the one that is most like it.
    pub fn type_for(&self, job: &Job, view: ImageView) -> Option<ImageType> {
        let dimension = job.images[view.image].dimension;
        let suits = |declared: &ImageType| match (declared.dim, dimension) {
            _ if declared.multisampled => false,
            (Dim::Dim1D, Dimension::One) | (Dim::Dim2D, Dimension::Two | Dimension::Cube) => true,
            (Dim::Dim3D, Dimension::Three) => !declared.arrayed,
            (Dim::DimCube, Dimension::Cube) => view.layers >= 6,
            _ => false,
        };
        self.reading(view.format).filter(suits).min_by_key(|declared| {
            let is_cube = declared.dim == Dim::DimCube;
            (!is_cube, declared.arrayed != (view.layers > if is_cube { 6 } else { 1 }))
        })
    }

    /// How many descriptors `dispatch` binds here, if they suit.
    fn check(&self, job: &Job, dispatch: &Dispatch, slot: (u32, u32)) -> Result<usize> {
        let descriptors = bound(&dispatch.bindings, slot);
        let cause = match descriptors {
            [] => Some("nothing is bound to it"),
            _ => descriptors.iter().find_map(|descriptor| self.objection(job, descriptor)),
        };
        cause.map_or(Ok(descriptors.len()), |cause| {
            let (Self { name, kind, .. }, (set, binding)) = (self, slot);
            Err(Error::invalid(&dispatch.place, format!("the {kind} `{name}` (set {set}, binding {binding}): {cause}")))
        })
    }

    fn objection(&self, job: &Job, descriptor: &Descriptor) -> Option<&'static str> {
        use DescriptorKind::*;
        let format = match *descriptor {
            Descriptor::TexelBuffer(_, format) => Some(format),
            Descriptor::Image { view, .. } => Some(view.format),
            _ => None,
        };
        if !self.images.is_empty() && format.is_some_and(|format| self.reading(format).next().is_none()) {
            return Some("one of it and the format bound to it has integers, and the other floats");
        }
        match (self.kind, *descriptor) {
            (UniformBuffer | StorageBuffer, Descriptor::Buffer { range, dynamic_offset })
                if range.end() + dynamic_offset as usize > job.buffers[range.buffer].data.bytes.len() =>
            {
                Some("its dynamic offset moves its range past the buffer")
            }
            (UniformBuffer | StorageBuffer, Descriptor::Buffer { range, .. })
            | (UniformTexelBuffer | StorageTexelBuffer, Descriptor::TexelBuffer(range, _)) => {
                (range.size == 0).then_some("an empty range is bound to it")
            }
            (SampledImage | StorageImage, Descriptor::Image { view, .. })
            | (CombinedImageSampler, Descriptor::Image { view, sampler: Some(_) }) => {
                let suits = self.images.is_empty() || self.type_for(job, view).is_some();
                (!suits).then_some("the image bound to it has another shape")
            }
            (Sampler, Descriptor::Null) => Some("a sampler has no null descriptor"),
            (Sampler, Descriptor::Sampler(_) | Descriptor::Image { sampler: Some(_), .. })
            | (AccelerationStructure, Descriptor::TopLevel(_))
            | (_, Descriptor::Null | Descriptor::Unwritten) => None,
            _ => Some("another kind of descriptor is bound to it"),
        }
    }
}

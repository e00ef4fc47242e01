//! One descriptor of a binding.

use spvray_format::declared::Declared;
use spvray_format::words::SWIZZLES;
use spvray_job::{BufferRange, Descriptor, Format, Handle, Image, ImageView, Sampler, Swizzle};
use spvray_module::DescriptorKind::{
    self, AccelerationStructure, CombinedImageSampler, SampledImage, StorageBuffer, StorageImage, StorageTexelBuffer,
    UniformBuffer, UniformTexelBuffer,
};

use super::node::Node;
use super::scope::Named;
use super::{Loader, types};
use crate::Result;

const BUFFER_KEYS: [&str; 4] = ["buffer", "offset", "size", "dynamic_offset"];
const TEXEL_BUFFER_KEYS: [&str; 4] = ["buffer", "offset", "size", "format"];
/// A storage image takes all but the last two, and a sampled one all but the last.
const IMAGE_KEYS: [&str; 8] = ["image", "format", "base_level", "levels", "base_layer", "layers", "swizzle", "sampler"];
const MAX_UNWRITTEN: usize = 1 << 20;

/// What a job file says of one element of a binding, or of a run of them.
#[derive(Clone, Copy)]
pub struct Element<'a> {
    /// `None` for a descriptor that is null or unwritten.
    pub name: Option<&'a str>,
    pub options: Option<Node<'a>>,
    pub at: Node<'a>,
}

impl<'a> Element<'a> {
    pub fn read(node: Node<'a>) -> Result<Self> {
        if !node.is_table() {
            return Ok(Self { name: Some(node.string()?), options: None, at: node });
        }
        node.with_keys(&[&BUFFER_KEYS[..], &IMAGE_KEYS, &["unwritten"]].concat())?;
        let name = node.choice(&["buffer", "image"])?.or(node.get("sampler")).map(Node::string).transpose()?;
        Ok(Self { name, options: Some(node), at: node })
    }

    fn option<T>(self, key: &str, read: impl FnOnce(Node<'a>) -> Result<T>) -> Result<Option<T>> {
        self.options.map_or(Ok(None), |options| options.read(key, read))
    }
}

impl<'a> Loader<'a> {
    pub(super) fn descriptors(
        &mut self,
        element: Element<'a>,
        kind: DescriptorKind,
        declared: &Declared,
    ) -> Result<Vec<Descriptor>> {
        let Element { name, options, at } = element;
        if let Some(count) = element.option("unwritten", |count| count.within(1..=MAX_UNWRITTEN))? {
            return at.with_keys(&["unwritten"]).map(|_| vec![Descriptor::Unwritten; count]);
        }
        let keys: &[&str] = match kind {
            UniformBuffer | StorageBuffer => &BUFFER_KEYS,
            UniformTexelBuffer | StorageTexelBuffer => &TEXEL_BUFFER_KEYS,
            StorageImage => &IMAGE_KEYS[..6],
            SampledImage => &IMAGE_KEYS[..7],
            CombinedImageSampler => &IMAGE_KEYS,
            DescriptorKind::Sampler => &["sampler"],
            AccelerationStructure => &[],
        };
        options.map(|options| options.with_keys(keys)).transpose()?;
        let Some(name) = name else {
            return match at.entries()?.first() {
                Some(key) => Err(key.error(format!("`{}` has no meaning without `{}`", key.key, keys[0]))),
                None if kind == DescriptorKind::Sampler => Err(at.error("a sampler has no null descriptor")),
                None => Ok(vec![Descriptor::Null]),
            };
        };
        Ok(vec![match kind {
            UniformBuffer | StorageBuffer => Descriptor::Buffer {
                range: self.bound_range(name, element)?,
                dynamic_offset: element.option("dynamic_offset", |it| it.within(0..=u32::MAX))?.unwrap_or(0),
            },
            UniformTexelBuffer | StorageTexelBuffer => {
                let (range, given) = (self.bound_range(name, element)?, element.option("format", types::format)?);
                let own =
                    self.root.get("buffers").and_then(|it| it.get(name)).map(|it| self.texel_format(it)).transpose()?;
                let format = given.or(own.flatten()).or(declared.image.and_then(|it| Format::from_spirv(it.format)));
                Descriptor::TexelBuffer(
                    range,
                    format.ok_or_else(|| at.error(format!("the texel buffer `{name}` needs a `format`")))?,
                )
            }
            SampledImage | StorageImage | CombinedImageSampler => return self.images(name, element, kind),
            DescriptorKind::Sampler => Descriptor::Sampler(self.scope.sampler(name, at)?),
            AccelerationStructure => Descriptor::TopLevel(self.scope.top_level(name, at)?),
        }])
    }

    fn bound_range(&self, name: &str, element: Element) -> Result<BufferRange> {
        let whole = self.buffer_range(name, element.at)?;
        let offset = element.option("offset", |it| it.within(0..=whole.size.saturating_sub(1)))?.unwrap_or(0);
        let size = element.option("size", |it| it.within(1..=whole.size - offset))?.unwrap_or(whole.size - offset);
        Ok(whole.part(offset as u64, size as u64))
    }

    /// One image, or all of `MESH.textures`.
    fn images(&mut self, name: &'a str, element: Element<'a>, kind: DescriptorKind) -> Result<Vec<Descriptor>> {
        let own = self.root.get("images").and_then(|images| images.get(name)?.get("sampler"));
        let chosen =
            element.option("sampler", Ok)?.or(own).map(|it| self.scope.sampler(it.string()?, it)).transpose()?;
        let images = match name.strip_suffix(".textures") {
            Some(mesh) => self.mesh_textures(mesh, element.at)?.into_iter().map(|(it, own)| (it, Some(own))).collect(),
            None if matches!(self.scope.get(name), Some(Named::Mesh(..))) => {
                return Err(element.at.error(format!("`{name}` is a mesh; did you mean `{name}.textures`?")));
            }
            None => vec![(self.scope.image(name, element.at)?, None)],
        };
        let descriptor = |(image, own): (Handle<Image>, Option<_>)| {
            let view = view(element, image, &self.job.images[image])?;
            if kind == StorageImage && view.format.is_compressed() {
                return Err(element.at.error(format!("{} is compressed, so it can only be sampled", view.format)));
            }
            let sampler = || chosen.or(own).unwrap_or_else(|| self.sampler_like(&Sampler::default_for(view.format)));
            Ok(Descriptor::Image { view, sampler: (kind == CombinedImageSampler).then(sampler) })
        };
        images.into_iter().map(descriptor).collect()
    }

    pub(super) fn sampler_like(&mut self, sampler: &Sampler) -> Handle<Sampler> {
        let known = self.job.samplers.handles().find(|&known| self.job.samplers[known] == *sampler);
        known.unwrap_or_else(|| self.job.samplers.add(sampler.clone()))
    }
}

fn view(element: Element, handle: Handle<Image>, image: &Image) -> Result<ImageView> {
    let range = |base, count, all: u32| {
        let first = element.option(base, |it| it.within(0..=all - 1))?.unwrap_or(0);
        Result::Ok((first, element.option(count, |it| it.within(1..=all - first))?.unwrap_or(all - first)))
    };
    let (base_level, levels) = range("base_level", "levels", image.mip_levels)?;
    let (base_layer, layers) = range("base_layer", "layers", image.layers)?;
    let format = element.option("format", |node| match types::image_format(node)? {
        format if format.can_view(image.format) => Ok(format),
        format => Err(node.error(format!("`{}` is {}, which cannot be viewed as {format}", image.name, image.format))),
    })?;
    let swizzle = element.option("swizzle", swizzle)?.unwrap_or(Swizzle::IDENTITY);
    Ok(ImageView {
        image: handle,
        format: format.unwrap_or(image.format),
        base_level,
        levels,
        base_layer,
        layers,
        swizzle,
    })
}

fn swizzle(node: Node) -> Result<[Swizzle; 4]> {
    let meaning = |letter| SWIZZLES.iter().find(|&&(known, _)| known == letter).map(|&(_, swizzle)| swizzle);
    let all = node.string()?.chars().map(meaning).collect::<Option<Vec<_>>>();
    all.and_then(|all| all.try_into().ok()).ok_or_else(|| node.expected("four of r, g, b, a, 0 and 1"))
}

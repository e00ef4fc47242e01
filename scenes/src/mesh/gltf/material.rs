//! Materials, textures and samplers.

use gltf::json::material::AlphaMode;
use gltf::json::texture::{Info, MagFilter, MinFilter, WrappingMode};
use gltf::json::{self, Index};
use spvray_job::{AddressMode, Filter, Sampler};

use super::{Document, valid};
use crate::mesh::{Material, Source, Texture};
use crate::{Error, Result};

impl Document<'_> {
    /// The file's materials and textures in its own order. glTF's default material follows the others.
    pub(super) fn materials(&self) -> Result<(Vec<Material>, Vec<Texture>)> {
        self.texture_fault.clone().map_or(Ok(()), Err)?;
        let default = json::Material::default();
        let materials = self.root.materials.iter().chain([&default]).enumerate().map(|(index, material)| {
            let (mut material, mut placements) =
                (self.material(material)?, self.placements.get(index).into_iter().flatten());
            placements.try_for_each(|it| material.place_textures(it.transform)).map(|()| material)
        });
        let images = self.root.images.iter().map(|image| self.image(image)).collect::<Result<Vec<_>>>()?;
        let textures = self.root.textures.iter().map(|texture| {
            let source = self.get("image", texture.source).map(|_| images[texture.source.value()].clone())?;
            let given = texture.sampler.map(|index| sampler(self.get("sampler", index)?)).transpose()?;
            Ok(Texture { source, sampler: given.unwrap_or_default() })
        });
        Ok((materials.collect::<Result<_>>()?, textures.collect::<Result<_>>()?))
    }

    fn material(&self, material: &json::Material) -> Result<Material> {
        let (pbr, mode) = (&material.pbr_metallic_roughness, valid("alphaMode", material.alpha_mode)?);
        let texture = |index: Option<Index<json::Texture>>| {
            index.map(|index| self.get("texture", index).map(|_| index.value())).transpose()
        };
        let index = |info: &Option<Info>| info.as_ref().map(|info| info.index);
        Ok(Material {
            base_color: pbr.base_color_factor.0,
            emission: material.emissive_factor.0,
            metallic: pbr.metallic_factor.0,
            roughness: pbr.roughness_factor.0,
            opaque: mode == AlphaMode::Opaque,
            alpha_cutoff: if mode == AlphaMode::Mask { material.alpha_cutoff.unwrap_or_default().0 } else { 0.0 },
            base_color_texture: texture(index(&pbr.base_color_texture))?,
            emission_texture: texture(index(&material.emissive_texture))?,
            metallic_roughness_texture: texture(index(&pbr.metallic_roughness_texture))?,
            normal_texture: texture(material.normal_texture.as_ref().map(|it| it.index))?,
            occlusion_texture: texture(material.occlusion_texture.as_ref().map(|it| it.index))?,
            uv_transform: None,
        })
    }

    fn image(&self, image: &json::Image) -> Result<Source> {
        match (&image.uri, image.buffer_view) {
            (Some(uri), _) => self.source(uri),
            (None, Some(view)) => Ok(Source::Embedded(self.view(view)?.into())),
            (None, None) => Err(Error::new("an image has neither `uri` nor `bufferView`")),
        }
    }
}

fn sampler(sampler: &json::texture::Sampler) -> Result<Sampler> {
    use Filter::{Linear, Nearest};
    let wrap = |mode| match mode {
        WrappingMode::ClampToEdge => AddressMode::ClampToEdge,
        WrappingMode::MirroredRepeat => AddressMode::MirroredRepeat,
        WrappingMode::Repeat => AddressMode::Repeat,
    };
    let mag = sampler.mag_filter.map(|filter| valid("magFilter", filter)).transpose()?;
    let (min_filter, mipmap_mode) = match sampler.min_filter.map(|filter| valid("minFilter", filter)).transpose()? {
        Some(MinFilter::Nearest) => (Nearest, None),
        Some(MinFilter::Linear) => (Linear, None),
        Some(MinFilter::NearestMipmapNearest) => (Nearest, Some(Nearest)),
        Some(MinFilter::LinearMipmapNearest) => (Linear, Some(Nearest)),
        Some(MinFilter::NearestMipmapLinear) => (Nearest, Some(Linear)),
        Some(MinFilter::LinearMipmapLinear) | None => (Linear, Some(Linear)),
    };
    let default = Sampler::default();
    Ok(Sampler {
        mag_filter: if mag == Some(MagFilter::Nearest) { Nearest } else { Linear },
        min_filter,
        mipmap_mode: mipmap_mode.unwrap_or(Nearest),
        // This is how the note on `VkSamplerCreateInfo` has a sampler stay on the first level, and still minify.
        max_lod: if mipmap_mode.is_some() { default.max_lod } else { 0.25 },
        address_modes: [
            wrap(valid("wrapS", sampler.wrap_s)?),
            wrap(valid("wrapT", sampler.wrap_t)?),
            AddressMode::Repeat,
        ],
        ..default
    })
}

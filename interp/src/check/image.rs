//! The rules for images and samplers.

use spirv::Dim;
use spvray_job::{AddressMode, Descriptor, Dimension, Filter, Format, Job, Sampler};
use spvray_module::{ImageType, Scalar};

use super::fault::{Mismatch, SamplerFlaw};
use crate::bind::texture::View;

/// How an image or a texel buffer differs from a shader's type for it.
pub fn mismatch(job: &Job, ty: &ImageType, descriptor: &Descriptor) -> Option<Mismatch> {
    let (format, shape) = match *descriptor {
        Descriptor::Image { view, .. } => (view.format, Some((job.images[view.image].dimension, view.layers))),
        Descriptor::TexelBuffer(_, format) => (format, None),
        _ => return None,
    };
    let is_float = |scalar| matches!(scalar, Scalar::Float(_));
    let fits = |(dimension, layers): (Dimension, u32)| match (ty.dim, dimension) {
        (Dim::Dim1D, Dimension::One)
        | (Dim::Dim2D, Dimension::Two | Dimension::Cube)
        | (Dim::Dim3D, Dimension::Three) => true,
        (Dim::DimCube, Dimension::Two | Dimension::Cube) => layers >= 6,
        _ => false,
    };
    if let Some((actual, _)) = shape.filter(|&shape| !fits(shape)) {
        Some(Mismatch::Dimension { actual, declared: ty.dim })
    } else if is_float(ty.component) != is_float(format.component()) {
        Some(Mismatch::Component { actual: format, declared: ty.component })
    } else {
        let declared = Format::from_spirv(ty.format).filter(|&declared| ty.storage && declared != format)?;
        Some(Mismatch::Format { actual: format, declared })
    }
}

/// A declaration alone cannot show this, since each instruction may say which sign it takes.
pub fn sign_mismatch(ty: &ImageType, format: Format) -> Option<Mismatch> {
    matches!((ty.component, format.component()), (Scalar::Int(_), Scalar::Uint(_)) | (Scalar::Uint(_), Scalar::Int(_)))
        .then_some(Mismatch::Component { actual: format, declared: ty.component })
}

/// The gravest thing that is wrong with using a sampler on a view.
pub fn sampler_flaw(sampler: &Sampler, view: &View, has_offset: bool) -> Option<SamplerFlaw> {
    let (format, has_several) = (view.format(), view.levels() > 1);
    if format.holds_integers() && [sampler.mag_filter, sampler.min_filter].contains(&Filter::Linear) {
        Some(SamplerFlaw::FiltersIntegers)
    } else if format.holds_integers() && sampler.mipmap_mode == Filter::Linear {
        Some(SamplerFlaw::BlendsLevelsOfIntegers { has_several })
    } else if sampler.compare.is_some() && !format.is_depth() {
        Some(SamplerFlaw::ComparesColours { is_like_depth: matches!(format, Format::R16_UNORM | Format::R32_SFLOAT) })
    } else if sampler.unnormalized_coordinates {
        unnormalized_flaw(sampler, view, has_offset)
    } else {
        None
    }
}

fn unnormalized_flaw(sampler: &Sampler, view: &View, has_offset: bool) -> Option<SamplerFlaw> {
    let clamps = |mode: &AddressMode| matches!(mode, AddressMode::ClampToEdge | AddressMode::ClampToBorder);
    let has_one_level = view.levels() == 1
        && sampler.mag_filter == sampler.min_filter
        && sampler.mipmap_mode == Filter::Nearest
        && [sampler.min_lod, sampler.max_lod] == [0.0; 2];
    let flaws = [
        (!view.is_for(Dim::Dim1D, false) && !view.is_for(Dim::Dim2D, false), SamplerFlaw::ViewType),
        (!sampler.address_modes[..2].iter().all(clamps), SamplerFlaw::AddressMode),
        (has_offset || sampler.compare.is_some(), SamplerFlaw::Offset),
        (!has_one_level, SamplerFlaw::Levels),
    ];
    flaws.into_iter().find_map(|(is_met, flaw)| is_met.then_some(flaw))
}

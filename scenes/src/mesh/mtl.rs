//! The material libraries of OBJ files.

use std::path::Path;

use spvray_job::Sampler;

use super::statements::{for_each_statement, numbers};
use super::{Material, Source, Texture};
use crate::file::beside;
use crate::{Error, Result};

/// The materials of an `mtllib` statement in the file `obj`. It names one file, spaces and all, or several.
pub fn load_all(obj: &Path, names: &str, textures: &mut Vec<Texture>) -> Result<Vec<(String, Material)>> {
    let several = names.split_whitespace().all(|name| crate::extension(Path::new(name)) == "mtl");
    let names = if several { names.split_whitespace().collect() } else { vec![names] };
    let mut materials = Vec::new();
    for path in names.into_iter().map(|name| beside(obj, name)) {
        for_each_statement(&path, |keyword, rest| match materials.last_mut() {
            _ if keyword == "newmtl" => {
                materials.push((rest.into(), Material::default()));
                Ok(())
            }
            Some((_, material)) => property(material, keyword, rest, |name| texture(&path, name, textures)),
            None => Err(Error::new(format!("expected `newmtl`, found `{keyword}`"))),
        })?;
    }
    Ok(materials)
}

/// Properties with no twin in [`Material`] are skipped.
fn property(
    material: &mut Material,
    keyword: &str,
    rest: &str,
    texture: impl FnOnce(&str) -> Result<usize>,
) -> Result<()> {
    let number = || numbers(rest, &[1]).map(|numbers| numbers[0]);
    let color = || numbers(rest, &[3, 1]).map(|numbers| [0, 1, 2].map(|channel| numbers[channel % numbers.len()]));
    match keyword.to_ascii_lowercase().as_str() {
        "kd" => material.base_color[..3].copy_from_slice(&color()?),
        "d" => material.base_color[3] = number()?,
        "ke" => material.emission = color()?,
        "pm" => material.metallic = number()?,
        "pr" => material.roughness = number()?,
        "map_kd" => material.base_color_texture = Some(texture(rest)?),
        "map_ke" => material.emission_texture = Some(texture(rest)?),
        "norm" => material.normal_texture = Some(texture(rest)?),
        _ => {}
    }
    Ok(())
}

fn texture(library: &Path, name: &str, textures: &mut Vec<Texture>) -> Result<usize> {
    if let Some(option) = name.split_whitespace().next().filter(|word| word.starts_with('-')) {
        return Err(Error::new(format!("the texture option `{option}` is not supported")));
    }
    let texture = Texture { source: Source::File(beside(library, name)), sampler: Sampler::default() };
    Ok(textures.iter().position(|known| *known == texture).unwrap_or_else(|| {
        textures.push(texture);
        textures.len() - 1
    }))
}

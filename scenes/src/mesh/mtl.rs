//! The material libraries of OBJ files.

use std::path::{Path, PathBuf};

use glam::{Affine2, Vec2};
use spvray_job::{AddressMode, Sampler};

use super::statements::{Statement, for_each_statement, numbers, without_comment};
use super::{Material, Source, Texture, names};
use crate::{Error, Result, extension, suggest};

/// Each option of a texture, with the most arguments that it takes.
const OPTIONS: [(&str, usize); 14] = [
    ("-s", 3),
    ("-o", 3),
    ("-t", 3),
    ("-mm", 2),
    ("-clamp", 1),
    ("-bm", 1),
    ("-blendu", 1),
    ("-blendv", 1),
    ("-boost", 1),
    ("-cc", 1),
    ("-colorspace", 1),
    ("-imfchan", 1),
    ("-texres", 1),
    ("-type", 1),
];

/// The materials of an `mtllib` statement in the file `obj`. It names one file, spaces and all, or several.
pub fn load_all(obj: &Path, names: &str, textures: &mut Vec<Texture>) -> Result<Vec<(String, Material)>> {
    let words = || without_comment(names).split_whitespace().map(unquoted);
    let several = words().all(|name| extension(Path::new(name)) == "mtl");
    let names = if several { words().collect() } else { vec![names] };
    let mut materials = Vec::new();
    for path in names.into_iter().map(|name| file(obj, name)) {
        for_each_statement(&path, |Statement { keyword, rest, .. }| match materials.last_mut() {
            _ if keyword == "newmtl" => {
                materials.push((rest.into(), Material::default()));
                Ok(())
            }
            Some((_, material)) => property(material, keyword, rest, |it| texture(&path, it, textures)),
            None => Err(Error::new(format!("expected `newmtl`, found `{keyword}`"))),
        })?;
    }
    Ok(materials)
}

fn unquoted(name: &str) -> &str {
    name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(name)
}

/// What follows a `#` is a comment, unless there is a file of the whole name.
fn file(beside: &Path, name: &str) -> PathBuf {
    let [whole, cut] = [name, without_comment(name)].map(|name| names::find_file(beside, unquoted(name)));
    if whole.exists() { whole } else { cut }
}

/// Properties with no twin in [`Material`] are skipped.
fn property(
    material: &mut Material,
    keyword: &str,
    rest: &str,
    texture: impl FnOnce(&str) -> Result<(usize, Affine2)>,
) -> Result<()> {
    let number = || numbers(rest, &[1]).map(|numbers| numbers[0]);
    let color = || numbers(rest, &[3, 1]).map(|numbers| [0, 1, 2].map(|channel| numbers[channel % numbers.len()]));
    let placed = |material: &mut Material| {
        let (index, transform) = texture(rest)?;
        material.place_textures(transform).map(|()| Some(index))
    };
    match keyword.to_ascii_lowercase().as_str() {
        "kd" => material.base_color[..3].copy_from_slice(&color()?),
        "d" => material.base_color[3] = number()?,
        "ke" => material.emission = color()?,
        "pm" => material.metallic = number()?,
        "pr" => material.roughness = number()?,
        "map_kd" => material.base_color_texture = placed(material)?,
        "map_ke" => material.emission_texture = placed(material)?,
        "norm" => material.normal_texture = placed(material)?,
        _ => {}
    }
    Ok(())
}

/// Reads options and a file's name. Gives the texture's index, and what is to be done to its coordinates.
fn texture(library: &Path, mut rest: &str, textures: &mut Vec<Texture>) -> Result<(usize, Affine2)> {
    let (mut scale, mut offset, mut sampler) = (Vec2::ONE, Vec2::ZERO, Sampler::default());
    while let Some(option) = rest.starts_with('-').then(|| next_word(&mut rest, |_| true)).flatten() {
        let unknown = || Error::new(suggest::unknown("texture option", option, OPTIONS.map(|(name, _)| name)));
        let (_, most) = OPTIONS.into_iter().find(|(name, _)| *name == option).ok_or_else(unknown)?;
        let is_argument = |word: &str| most == 1 || word.parse::<f32>().is_ok_and(f32::is_finite);
        let arguments = Vec::from_iter((0..most).map_while(|_| next_word(&mut rest, is_argument)));
        let number = |index: usize, default| arguments.get(index).and_then(|it| it.parse().ok()).unwrap_or(default);
        let unsupported =
            || Error::new(format!("the texture option `{option} {}` is not supported", arguments.join(" ")));
        match option {
            "-s" => scale = Vec2::new(number(0, 1.0), number(1, 1.0)),
            "-o" => offset = Vec2::new(number(0, 0.0), number(1, 0.0)),
            "-clamp" if arguments == ["on"] => sampler.address_modes = [AddressMode::ClampToEdge; 3],
            "-mm" if [number(0, 0.0), number(1, 1.0)] != [0.0, 1.0] => return Err(unsupported()),
            "-t" if [number(0, 0.0), number(1, 0.0)] != [0.0, 0.0] => return Err(unsupported()),
            _ => {}
        }
    }
    let texture = Texture { source: Source::File(file(library, rest)), sampler };
    let index = textures.iter().position(|known| *known == texture).unwrap_or_else(|| {
        textures.push(texture);
        textures.len() - 1
    });
    // The options count v from the bottom, and a mesh from the top.
    let offset = Vec2::new(offset.x, 1.0 - scale.y - offset.y);
    Ok((index, Affine2::from_translation(offset) * Affine2::from_scale(scale)))
}

/// Takes a word that is `wanted`, but never the last, which is a file's name.
fn next_word<'t>(text: &mut &'t str, wanted: impl Fn(&str) -> bool) -> Option<&'t str> {
    let (word, rest) = text.split_once(char::is_whitespace).filter(|(word, _)| wanted(word))?;
    *text = rest.trim_start();
    Some(word)
}

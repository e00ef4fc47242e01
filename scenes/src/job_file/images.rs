//! `[images]`, and the textures of meshes.

use std::path::Path;

use rayon::prelude::*;
use spirv::Dim;
use spvray_format::words::DIMENSIONS;
use spvray_job::{Dimension, Format, Image};
use spvray_module::{ImageType, Scalar};

use super::node::Node;
use super::{Loader, Texture, types};
use crate::mesh::{Mesh, Source};
use crate::{Error, Result, mips, pictures, read_bytes, textures};

const KEYS: [&str; 11] =
    ["size", "format", "dimension", "layers", "mip_levels", "file", "fill", "texels", "bytes", "sampler", "name"];
const CONTENTS: [&str; 4] = ["file", "fill", "texels", "bytes"];

/// How many pictures are decoded side by side, before their sizes are counted against the job's limit.
const BATCH: usize = 8;

struct Decoded {
    image: Image,
    /// Whether its file gave its levels and layers too.
    is_whole: bool,
}

impl<'a> Loader<'a> {
    pub(super) fn fill_images(&mut self) -> Result<()> {
        for nodes in self.root.section("images")?.chunks(BATCH) {
            // A key that is wrong is met again, in its turn.
            let first_file =
                |node: &Node| Some((node.get("file")?.one_or_more().first()?.path().ok()?, self.format(*node).ok()?));
            let (files, limit) = (Vec::from_iter(nodes.iter().map(first_file)), self.limit());
            let decoded: Vec<_> = match files.iter().flatten().count() {
                0 | 1 => nodes.iter().map(|_| None).collect(),
                _ => files.into_par_iter().map(|file| file.map(|(path, format)| read(&path, format, limit))).collect(),
            };
            for (&node, first) in nodes.iter().zip(decoded) {
                let handle = self.scope.image(node.key, node)?;
                self.job.images[handle] = self.image(node.with_keys(&KEYS)?, first)?;
                self.job.unfilled_images.extend(node.choice(&CONTENTS)?.is_none().then_some(handle));
            }
        }
        Ok(())
    }

    /// The shaders' types for an image, those of storage first.
    fn declared(&self, node: Node) -> Vec<ImageType> {
        let mut declared: Vec<_> = self.uses.get(node.key).into_iter().flatten().filter_map(|it| it.image).collect();
        declared.sort_by_key(|it| !it.storage);
        declared
    }

    fn format(&self, node: Node) -> Result<Option<Format>> {
        let declared = || self.declared(node).iter().find_map(|it| Format::from_spirv(it.format));
        Ok(node.read("format", types::image_format)?.or_else(declared))
    }

    /// `first` is its first file, if that has been decoded already.
    fn image(&mut self, node: Node, first: Option<Result<Decoded>>) -> Result<Image> {
        let (declared, format) = (self.declared(node), self.format(node)?);
        if format.is_some_and(Format::is_compressed) {
            node.forbid(&["fill", "texels"], "for a compressed image, which takes `bytes` or a `file`")?;
        }
        let (declared, contents) = (declared.first().copied(), node.choice(&CONTENTS)?);
        let dimension = match (node.read("dimension", |it| it.word(&DIMENSIONS))?, declared.map(|it| it.dim)) {
            (Some(dimension), _) => Some(dimension),
            (_, Some(Dim::Dim1D)) => Some(Dimension::One),
            (_, Some(Dim::Dim3D)) => Some(Dimension::Three),
            (_, Some(Dim::DimCube)) => Some(Dimension::Cube),
            (_, Some(_)) => Some(Dimension::Two),
            (_, None) => (node.several("size").len() == 3).then_some(Dimension::Three),
        };
        let Decoded { mut image, is_whole } = match node.get("file") {
            Some(files) => {
                node.forbid(&["size", "layers"], "for an image from files")?;
                self.stack(files, first, format, dimension)?
            }
            None => {
                let image = blank(
                    node,
                    format.unwrap_or_else(|| widest_format(declared)),
                    dimension.unwrap_or(Dimension::Two),
                )?;
                Decoded { image, is_whole: false }
            }
        };
        image.name = node.name()?;
        image.check_extent().map_err(|fault| node.error(fault))?;
        let most = image.most_levels();
        image.mip_levels = match node.get("mip_levels") {
            Some(levels) if levels.as_str().is_some() => levels.word(&[("all", most)])?,
            Some(levels) => levels.within(1..=most)?,
            None if is_whole => image.mip_levels,
            None if node.get("file").is_some() && declared.is_some_and(|it| !it.storage) => most,
            None => 1,
        };
        let (first_level, all_levels) = (image.level_offset(1), image.level_offset(image.mip_levels));
        self.spend_on_resource(node, all_levels)?;
        match contents.map(|contents| (contents.key, contents)) {
            None => image.bytes = vec![0; all_levels],
            Some(("fill", color)) if color.number().is_ok() => {
                let (component, mut texel) = (image.format.component(), vec![0; image.format.texel_size()]);
                let bits = component.encode(color.number()?).ok_or_else(|| color.expected(component))?;
                image.format.encode([bits as u32; 4], &mut texel);
                image.bytes = texel.repeat(all_levels / texel.len());
            }
            Some(("fill", color)) => match self.texels(color, image.format)? {
                texel if texel.len() == image.format.texel_size() => {
                    image.bytes = texel.repeat(all_levels / texel.len())
                }
                _ => return Err(color.expected(format!("one texel of {}", image.format))),
            },
            Some(("texels", texels)) => image.bytes = self.texels(texels, image.format)?,
            Some(("bytes", bytes)) => image.bytes = self.bytes(bytes)?,
            Some(_) => image.bytes.truncate(all_levels),
        }
        match image.bytes.len() {
            given if given == all_levels => {}
            given if given == first_level && !image.format.is_compressed() => mips::generate(&mut image),
            given => {
                let fault = format!(
                    "this makes {given} bytes, but the first mip level takes {first_level} and all take {all_levels}"
                );
                return Err(contents.unwrap_or(node).error(fault));
            }
        }
        Ok(image)
    }

    /// One file for each layer, face or slice, or one that holds them all.
    fn stack(
        &self,
        files: Node,
        mut first: Option<Result<Decoded>>,
        mut format: Option<Format>,
        dimension: Option<Dimension>,
    ) -> Result<Decoded> {
        let (mut stack, count): (Option<Image>, _) = (None, files.one_or_more().len());
        for file in files.one_or_more() {
            let path = file.path()?;
            let layer = first.take().unwrap_or_else(|| read(&path, format, self.limit()));
            let Decoded { image: layer, is_whole } = layer.map_err(|error| file.blame(error))?;
            if is_whole && count > 1 {
                return Err(file.error("a KTX or DDS file holds its own layers, so it cannot be one of a list"));
            } else if is_whole {
                return Ok(Decoded {
                    image: Image { dimension: dimension.unwrap_or(layer.dimension), ..layer },
                    is_whole,
                });
            }
            format = Some(layer.format);
            match &mut stack {
                None if layer.bytes.len().saturating_mul(count) > self.limit() => {
                    return Err(
                        files.error(format!("these take more than the {} bytes that there is room for", self.limit()))
                    );
                }
                None => stack = Some(layer),
                Some(stack) if stack.extent == layer.extent => stack.bytes.extend(layer.bytes),
                Some(Image { extent: [width, height, _], .. }) => {
                    return Err(file.error(format!("this picture is not {width} by {height}, as the first is")));
                }
            }
        }
        let dimension = dimension.unwrap_or(Dimension::Two);
        let mut image = Image { dimension, ..stack.ok_or_else(|| files.expected("one file or more"))? };
        *(if dimension == Dimension::Three { &mut image.extent[2] } else { &mut image.layers }) = count as u32;
        Ok(Decoded { image, is_whole: false })
    }

    /// Encodes the channels of any number of texels, given as a shader would read them.
    pub(super) fn texels(&mut self, node: Node, format: Format) -> Result<Vec<u8>> {
        let (component, channels, size) = (format.component(), format.channels(), format.texel_size());
        let given = self.data(node, &types::packed(component, channels as u32))?.bytes;
        let mut bytes = vec![0; given.len() / (4 * channels) * size];
        for (given, texel) in given.chunks(4 * channels).zip(bytes.chunks_mut(size)) {
            let given = std::array::from_fn(|at| given.as_chunks().0.get(at).copied().map_or(0, u32::from_le_bytes));
            format.encode(given, texel);
            let fits = |&(given, stored): &(u32, u32)| match component {
                Scalar::Float(_) => !format.is_unorm() || (0.0..=1.0).contains(&f32::from_bits(given)),
                _ => given == stored,
            };
            if let Some((given, _)) =
                given.into_iter().zip(format.decode(texel)).take(channels).find(|pair| !fits(pair))
            {
                return Err(node.error(format!("{} does not fit in {format}", component.decode(given.into()))));
            }
        }
        Ok(bytes)
    }

    /// A mesh's textures, each with its own sampler. They are decoded on first use.
    pub(super) fn mesh_textures(&mut self, name: &'a str, at: Node) -> Result<Vec<Texture>> {
        if let Some(known) = self.textures.get(name) {
            return Ok(known.clone());
        }
        let mesh = self.scope.mesh(name, at)?.1.mesh.clone();
        mesh.material_fault.clone().map_or(Ok(()), |fault| Err(at.blame(fault)))?;
        let (mut textures, count) = (Vec::new(), mesh.textures.len());
        for batch in (0..count).step_by(BATCH).map(|first| first..count.min(first + BATCH)) {
            let (mesh, limit) = (&*mesh, self.limit());
            let decoded: Vec<_> = batch.clone().into_par_iter().map(|index| of_mesh(mesh, index, limit)).collect();
            for (index, image) in batch.zip(decoded) {
                let mut image = image.map_err(|error| at.error(format!("texture {index} of `{name}`: {error}")))?;
                let lacks_levels = image.mip_levels == 1 && !image.format.is_compressed();
                image.name = format!("{name}.texture{index}");
                image.mip_levels = if lacks_levels { image.most_levels() } else { image.mip_levels };
                self.spend_on_resource(at, image.level_offset(image.mip_levels))?;
                if lacks_levels {
                    mips::generate(&mut image);
                }
                let sampler = self.sampler_like(&mesh.textures[index].sampler);
                textures.push((self.job.images.add(image), sampler));
            }
        }
        self.textures.insert(name, textures.clone());
        Ok(textures)
    }
}

/// One of a mesh's textures. Whether it is sRGB is for its use to say.
pub fn of_mesh(mesh: &Mesh, index: usize, limit: usize) -> Result<Image> {
    let is_color = mesh.is_color(index);
    let decode = |path: &Path, file: &[u8]| match textures::decode(file, limit) {
        Some(image) => image.map(|image| Image { format: textures::twin(image.format, is_color), ..image }),
        None => {
            pictures::decode_file(path, file, Some(textures::twin(Format::R8G8B8A8_UNORM, is_color))).map(|it| it.image)
        }
    };
    match &mesh.textures[index].source {
        Source::File(path) => decode(path, &read_bytes(path, limit)?).map_err(|error| Error::in_file(path, error)),
        Source::Embedded(file) => decode(Path::new(""), file),
    }
}

/// A picture is converted to `format`. A texture's bytes stay as they are, so it can only be told that they are sRGB.
fn read(path: &Path, format: Option<Format>, limit: usize) -> Result<Decoded> {
    let file = read_bytes(path, limit)?;
    let decoded = match (textures::decode(&file, limit), format) {
        (Some(Ok(image)), Some(format)) if textures::twin(image.format, format.is_srgb()) != format => {
            Err(Error::new(format!("this holds {}, which cannot be taken as {format}", image.format)))
        }
        (Some(image), _) => image
            .map(|image| Decoded { image: Image { format: format.unwrap_or(image.format), ..image }, is_whole: true }),
        (None, Some(format)) if format.is_compressed() => {
            Err(Error::new(format!("only KTX and DDS files hold {format}")))
        }
        (None, _) => pictures::decode_file(path, &file, format).map(|it| Decoded { image: it.image, is_whole: false }),
    };
    decoded.map_err(|error| Error::in_file(path, error))
}

/// An image with no name and no bytes yet.
fn blank(node: Node, format: Format, dimension: Dimension) -> Result<Image> {
    let extent = node.require("size")?.coordinates(1)?;
    let faces = if dimension == Dimension::Cube { 6 } else { 1 };
    let layers = node.read("layers", |layers| layers.within(1..=u32::MAX))?.unwrap_or(faces);
    Ok(Image { name: String::new(), format, dimension, extent, layers, mip_levels: 1, bytes: Vec::new() })
}

pub fn widest_format(declared: Option<ImageType>) -> Format {
    match declared.map(|it| it.component) {
        Some(Scalar::Int(_)) => Format::R32G32B32A32_SINT,
        Some(Scalar::Uint(_)) => Format::R32G32B32A32_UINT,
        _ => Format::R32G32B32A32_SFLOAT,
    }
}

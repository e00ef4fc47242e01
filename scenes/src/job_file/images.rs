//! `[images]`, and the textures of meshes.

use std::path::Path;

use rayon::prelude::*;
use spirv::Dim;
use spvray_format::words::DIMENSIONS;
use spvray_job::{Dimension, Format, Image};
use spvray_module::{ImageType, Scalar};

use super::node::Node;
use super::{Loader, Texture, types};
use crate::mesh::Source;
use crate::pictures::{self, Picture};
use crate::{Error, Result, mips, read_bytes};

const KEYS: [&str; 11] =
    ["size", "format", "dimension", "layers", "mip_levels", "file", "fill", "texels", "bytes", "sampler", "name"];

/// How many pictures are decoded side by side, before their sizes are counted against the job's limit.
const BATCH: usize = 8;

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
    fn image(&mut self, node: Node, first: Option<Result<Picture>>) -> Result<Image> {
        let (declared, format) = (self.declared(node), self.format(node)?);
        if format.is_some_and(Format::is_compressed) {
            node.forbid(&["file", "fill", "texels"], "for a compressed image, which takes `bytes`")?;
        }
        let (declared, contents) = (declared.first().copied(), node.choice(&["file", "fill", "texels", "bytes"])?);
        let dimension = match (node.read("dimension", |it| it.word(&DIMENSIONS))?, declared.map(|it| it.dim)) {
            (Some(dimension), _) => dimension,
            (_, Some(Dim::Dim1D)) => Dimension::One,
            (_, Some(Dim::Dim3D)) => Dimension::Three,
            (_, Some(Dim::DimCube)) => Dimension::Cube,
            (_, None) if node.several("size").len() == 3 => Dimension::Three,
            _ => Dimension::Two,
        };
        let mut image = match node.get("file") {
            Some(files) => {
                node.forbid(&["size", "layers"], "for an image from files")?;
                self.stack(files, first, format, dimension)?
            }
            None => blank(node, format.unwrap_or_else(|| widest_format(declared)), dimension)?,
        };
        image.name = node.name()?;
        image.check_extent().map_err(|fault| node.error(fault))?;
        let most = image.most_levels();
        image.mip_levels = match node.get("mip_levels") {
            Some(levels) if levels.as_str().is_some() => levels.word(&[("all", most)])?,
            Some(levels) => levels.within(1..=most)?,
            None if node.get("file").is_some() && declared.is_some_and(|it| !it.storage) => most,
            None => 1,
        };
        let (first_level, all_levels) = (image.level_offset(1), image.level_offset(image.mip_levels));
        self.spend_on_resource(node, all_levels)?;
        match contents.map(|contents| (contents.key, contents)) {
            None => image.bytes = vec![0; all_levels],
            Some(("fill", color)) => match self.texels(color, image.format)? {
                texel if texel.len() == image.format.texel_size() => {
                    image.bytes = texel.repeat(all_levels / texel.len())
                }
                _ => return Err(color.expected(format!("one texel of {}", image.format))),
            },
            Some(("texels", texels)) => image.bytes = self.texels(texels, image.format)?,
            Some(("bytes", bytes)) => image.bytes = self.bytes(bytes)?,
            Some(_) => {}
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

    /// One file for each layer, face or slice.
    fn stack(
        &self,
        files: Node,
        mut first: Option<Result<Picture>>,
        mut format: Option<Format>,
        dimension: Dimension,
    ) -> Result<Image> {
        let (mut stack, count): (Option<Image>, _) = (None, files.one_or_more().len());
        for file in files.one_or_more() {
            let path = file.path()?;
            let layer = first.take().unwrap_or_else(|| self.picture(&path, format));
            let layer = layer.map_err(|error| file.blame(error))?.image;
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
        let mut image = Image { dimension, ..stack.ok_or_else(|| files.expected("one file or more"))? };
        *(if dimension == Dimension::Three { &mut image.extent[2] } else { &mut image.layers }) = count as u32;
        Ok(image)
    }

    pub(super) fn picture(&self, path: &Path, format: Option<Format>) -> Result<Picture> {
        read(path, format, self.limit())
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
            let decode = |index: usize| {
                let format = Some(if mesh.is_color(index) { Format::R8G8B8A8_SRGB } else { Format::R8G8B8A8_UNORM });
                match &mesh.textures[index].source {
                    Source::File(path) => read(path, format, limit),
                    Source::Embedded(file) => pictures::decode(file, format),
                }
            };
            for (index, picture) in batch.clone().zip(batch.into_par_iter().map(decode).collect::<Vec<_>>()) {
                let image = picture.map_err(|error| at.error(format!("texture {index} of `{name}`: {error}")))?.image;
                let mut image =
                    Image { name: format!("{name}.texture{index}"), mip_levels: image.most_levels(), ..image };
                self.spend_on_resource(at, image.level_offset(image.mip_levels))?;
                mips::generate(&mut image);
                let sampler = self.sampler_like(&mesh.textures[index].sampler);
                textures.push((self.job.images.add(image), sampler));
            }
        }
        self.textures.insert(name, textures.clone());
        Ok(textures)
    }
}

fn read(path: &Path, format: Option<Format>, limit: usize) -> Result<Picture> {
    pictures::decode(&read_bytes(path, limit)?, format).map_err(|error| Error::in_file(path, error))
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

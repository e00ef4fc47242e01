//! A geometry's `micromap`: Vulkan's own bytes, or a texture to bake them from.

use spvray_format::words::INDEX_TYPES;
use spvray_job::{AddressMode, Image, IndexType, Micromap, MicromapTriangle, Sampler};
use spvray_module::Scalar;

use super::node::Node;
use super::{Loader, images, types};
use crate::Result;
use crate::bake::Coverage;
use crate::mesh::{Mesh, Part};

/// The most micro-triangles that are baked for one geometry.
const MAX_BAKED: usize = 1 << 28;

impl Loader<'_> {
    /// `None` if it is to be baked from a material that has no texture. The geometry has `count` triangles.
    pub(super) fn micromap(&mut self, node: Node, mesh: &Mesh, part: &Part, count: usize) -> Result<Option<Micromap>> {
        if node.get("data").is_some() || node.get("indices").is_some() {
            return self.raw_micromap(node, count).map(Some);
        }
        node.with_keys(&["texture", "level", "states", "alpha_cutoff", "sampler"])?;
        if part.indices.len() != 3 * count {
            return Err(node.error("baking needs all the triangles of a `file` or of `positions`; give others `data`"));
        }
        let kind = kind(node)?;
        if count.saturating_mul(1 << (2 * kind.level)) > MAX_BAKED {
            return Err(node.error(format!("this would bake more than {MAX_BAKED} micro-triangles: lower the `level`")));
        }
        self.spend(node, count * kind.size())?;
        let corners = mesh.indices[part.indices.clone()].as_chunks().0.iter();
        let uvs: Vec<_> = corners.map(|corners: &[u32; 3]| corners.map(|it| mesh.vertices[it as usize].uv)).collect();
        Ok(self.coverage(node, mesh, part)?.map(|coverage| coverage.bake(&uvs, kind.level, kind.format)))
    }

    /// Of the `texture`, or else of the base colour of the part's material.
    fn coverage(&self, node: Node, mesh: &Mesh, part: &Part) -> Result<Option<Coverage>> {
        let material = &mesh.materials[part.material];
        let cutoff = node.read("alpha_cutoff", Node::float)?.map(|it| it as f32);
        let given = node.read("sampler", |name| self.scope.sampler(name.string()?, name))?;
        let given = given.map(|sampler| &self.job.samplers[sampler]);
        if let Some(name) = node.get("texture") {
            let (image, cutoff) = (&self.job.images[self.scope.image(name.string()?, name)?], cutoff.unwrap_or(0.5));
            return coverage(name, image, given, |alpha| alpha >= cutoff).map(Some);
        }
        mesh.material_fault.clone().map_or(Ok(()), |fault| Err(node.blame(fault)))?;
        if mesh.textures.is_empty() {
            return Err(node.error("the mesh has no textures, so this needs a `texture`, or else `data` or `indices`"));
        }
        let Some(index) = material.base_color_texture.filter(|_| !material.opaque) else { return Ok(None) };
        let image = images::of_mesh(mesh, index, self.limit()).map_err(|error| node.blame(error))?;
        let passes = |alpha| alpha * material.base_color[3] >= cutoff.unwrap_or(material.alpha_cutoff);
        coverage(node, &image, given.or(Some(&mesh.textures[index].sampler)), passes).map(Some)
    }

    /// What does not fit together is left for the build to find, as a host could get it wrong.
    fn raw_micromap(&mut self, node: Node, count: usize) -> Result<Micromap> {
        node.with_keys(&["data", "triangles", "level", "states", "indices", "base_triangle"])?;
        let data = node.read("data", |data| self.shared_bytes(data))?.unwrap_or_default();
        let triangles = match node.get("triangles") {
            Some(list) => {
                node.forbid(&["level", "states"], "with `triangles`")?;
                let bytes = self.shared_bytes(list)?;
                let (all, []) = bytes.as_chunks() else { return Err(list.expected("8 bytes for each triangle")) };
                all.iter().map(MicromapTriangle::from_bytes).collect()
            }
            None if data.is_empty() => Vec::new(),
            None => {
                let kind = kind(node)?;
                (0..data.len())
                    .step_by(kind.size())
                    .map(|offset| MicromapTriangle { offset: offset as u32, ..kind })
                    .collect()
            }
        };
        self.spend(node, MicromapTriangle::SIZE * (triangles.len() + count))?;
        Ok(Micromap {
            indices: node.read("indices", |indices| self.micromap_indices(indices))?,
            base_triangle: node.read("base_triangle", |base| base.within(0..=u32::MAX))?.unwrap_or(0),
            triangles: triangles.into(),
            data,
        })
    }

    fn micromap_indices(&mut self, node: Node) -> Result<Vec<i32>> {
        let Some(bytes) = node.get("bytes") else {
            return Ok(Micromap::read_indices(&self.data(node, &types::packed(Scalar::Int(32), 1))?.bytes, 4, 4));
        };
        node.with_keys(&["bytes", "type", "stride"])?;
        let size = node.read("type", |ty| ty.word(&INDEX_TYPES))?.unwrap_or(IndexType::Uint32).size();
        let stride = node.read("stride", |stride| stride.within(1..=u32::MAX as usize))?.unwrap_or(size);
        let bytes = self.shared_bytes(bytes)?;
        self.spend(node, 4 * bytes.len() / stride)?;
        Ok(Micromap::read_indices(&bytes, size, stride))
    }
}

/// The `level` and the `states` that all of a micromap's triangles have.
fn kind(node: Node) -> Result<MicromapTriangle> {
    let states = |it: Node| it.power_of_two(4).ok().filter(|&states| states > 1).ok_or_else(|| it.expected("2 or 4"));
    let format = node.read("states", states)?.unwrap_or(4) as u16 / 2;
    Ok(MicromapTriangle { offset: 0, level: node.require("level")?.within(0..=Micromap::MAX_LEVEL)?, format })
}

fn coverage(at: Node, image: &Image, sampler: Option<&Sampler>, passes: impl Fn(f32) -> bool) -> Result<Coverage> {
    let [u, v, _] = sampler.map_or([AddressMode::Repeat; 3], |sampler| sampler.address_modes);
    if image.format.channels() < 4 || image.format.component() != Scalar::Float(32) {
        return Err(at.error(format!("{} has no alpha from 0 to 1 to bake", image.format)));
    }
    if [u, v].contains(&AddressMode::ClampToBorder) {
        return Err(at.error("baking does not support a sampler with a border"));
    }
    Ok(Coverage::new(image, [u, v], passes))
}

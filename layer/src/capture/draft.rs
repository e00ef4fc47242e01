//! A job in the making, with its buffers and images, and where their bytes will come from.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ash::vk;
use spvray_job::{self as job, Alias, BufferRange, Handle, Job, Resource, Span};

use super::readback::Source;
use crate::track::history::{Snapshot, Structure};
use crate::track::resources::{self, Buffer, Image, ImageView, Sampler};
use crate::track::{Ref, Supported};

pub const UNREADABLE: &str = "the layer could not add transfer usage to a buffer or an image that it needs";
/// What a job file may hold in all.
const MAX_TOTAL_BYTES: usize = 8 << 30;

/// Other files of this folder add the methods for shaders, descriptors and builds.
#[derive(Default)]
pub struct Draft {
    pub job: Job,
    /// What is copied from the device, and where in the job each goes.
    pub pieces: Vec<(Source, Span)>,
    names: HashSet<String>,
    total: usize,
    /// These are by the objects' numbers.
    pub buffers: HashMap<u64, BufferRange>,
    images: HashMap<u64, Handle<job::Image>>,
    samplers: HashMap<u64, Handle<job::Sampler>>,
    /// The image, level and layer of each piece of one.
    subresources: HashSet<(u64, u32, u32)>,
    pub structures: Vec<(Ref<Structure>, Handle<job::Structure>)>,
    pub snapshots: Vec<(Arc<Snapshot>, Handle<job::Buffer>)>,
}

impl Draft {
    /// A name for a resource that differs from the others' in more than letter case, since each names a file.
    pub fn name(&mut self, wanted: &str) -> String {
        // With every byte percent-encoded, it still fits in a file's name.
        let wanted: String =
            wanted.char_indices().take_while(|&(at, c)| at + c.len_utf8() <= 72).map(|(_, c)| c).collect();
        job::numbered(&wanted, '_').find(|name| self.names.insert(name.to_lowercase())).expect("numbers do not run out")
    }

    /// Zeros, which take no memory until they are written.
    pub fn blank(&mut self, name: &str, size: usize) -> Supported<Vec<u8>> {
        self.total = self.total.saturating_add(size);
        match (size > Job::MAX_RESOURCE_BYTES, self.total > MAX_TOTAL_BYTES) {
            (true, _) => Err(format!("`{name}` is over the limit of {} bytes", Job::MAX_RESOURCE_BYTES)),
            (_, true) => Err(format!("the memory that it can reach is over the limit of {MAX_TOTAL_BYTES} bytes")),
            (false, false) => Ok(vec![0; size]),
        }
    }

    /// Adds all the buffers that a dispatch can reach, each with the name that it takes if it has none. Those whose memory
    /// overlaps share one buffer of the job.
    pub fn add_buffers(&mut self, mut wanted: Vec<(Ref<Buffer>, String)>) -> Supported<()> {
        let mut seen = HashSet::new();
        wanted.retain(|(buffer, _)| seen.insert(buffer.number));
        // A sparse buffer shares with none.
        let place = |it: &Ref<Buffer>| {
            it.place.get().map_or(((true, it.number), 0), |(memory, at)| ((false, memory.number), *at))
        };
        wanted.sort_by_key(|(buffer, _)| (place(buffer), std::cmp::Reverse(buffer.size)));
        let mut rest = &wanted[..];
        while let Some((first, _)) = rest.first() {
            let ((memory, start), mut end) = (place(first), 0);
            let overlaps = |(it, _): &&(Ref<Buffer>, String)| {
                let joins = place(it).0 == memory && (place(it).1 < end || it.number == first.number);
                end = if joins { end.max(place(it).1 + it.size) } else { end };
                joins
            };
            let group;
            (group, rest) = rest.split_at(rest.iter().take_while(overlaps).count());
            let members =
                group.iter().map(|(buffer, name)| (buffer, name.as_str(), (place(buffer).1 - start) as usize));
            self.add_memory(members.collect(), (end - start) as usize)?;
        }
        Ok(())
    }

    /// `members` are buffers with their names and offsets. If the first is as large as the memory, it owns it.
    fn add_memory(&mut self, members: Vec<(&Ref<Buffer>, &str, usize)>, size: usize) -> Supported<()> {
        let name_of = |buffer: &Ref<Buffer>, name: &str| buffer.name().unwrap_or(name.into());
        let (first, first_name, _) = members[0];
        let is_owner = first.size as usize == size;
        let name = self.name(&(name_of(first, first_name) + if is_owner { "" } else { "_memory" }));
        let (data, address) = (self.blank(&name, size)?.into(), first.address.get().copied().filter(|_| is_owner));
        let memory = self.job.buffers.add(job::Buffer { name, data, address });
        for (index, (buffer, name, offset)) in members.into_iter().enumerate() {
            let range = BufferRange { buffer: memory, offset, size: buffer.size as usize };
            self.buffers.insert(buffer.number, range);
            if index > 0 || !is_owner {
                let name = self.name(&name_of(buffer, name));
                self.job.aliases.push(Alias { name, range, address: buffer.address.get().copied() });
            }
            if index == 0 || !is_owner {
                buffer.usage.contains(vk::BufferUsageFlags::TRANSFER_SRC).then_some(()).ok_or(UNREADABLE)?;
                self.pieces.push((Source::Buffer(buffer.clone(), 0..range.size), range.into()));
            }
        }
        Ok(())
    }

    /// Of its image, only what the view has is copied. A descriptor promises that to be in `layout`.
    pub fn view(
        &mut self,
        view: &Ref<ImageView>,
        name: &str,
        layout: vk::ImageLayout,
        may_go_unused: bool,
    ) -> Supported<job::ImageView> {
        let (image, info) = (&view.image, &view.image.info);
        if info.ty == vk::ImageType::TYPE_3D && view.ty != vk::ImageViewType::TYPE_3D {
            return Err("a 2D view of a 3D image is not supported".into());
        }
        if view.range.aspect_mask != info.aspects().0 {
            return Err(format!("a view of the aspect {:?} is not supported", view.range.aspect_mask));
        }
        let (handle, (levels, layers)) =
            (self.image(image, &view.name().unwrap_or(name.into()))?, info.resolve(&view.range));
        for (level, layer) in levels.clone().flat_map(|level| layers.clone().map(move |layer| (level, layer))) {
            let Some(layout) = image.layout(level, layer, layout, may_go_unused) else { continue };
            if self.subresources.insert((image.number, level, layer)) {
                let [start, end] = [level, level + 1].map(|level| self.job.images[handle].level_offset(level));
                let size = (end - start) / info.layers as usize;
                let span = Span { resource: Resource::Image(handle), offset: start + layer as usize * size, size };
                self.pieces.push((Source::Image { image: image.clone(), level, layer, layout, size }, span));
            }
        }
        Ok(job::ImageView {
            image: handle,
            format: resources::format(view.format)?,
            base_level: levels.start,
            levels: levels.len() as u32,
            base_layer: layers.start,
            layers: layers.len() as u32,
            swizzle: view.swizzle,
        })
    }

    fn image(&mut self, image: &Ref<Image>, name: &str) -> Supported<Handle<job::Image>> {
        if let Some(&known) = self.images.get(&image.number) {
            return Ok(known);
        }
        let info = &image.info;
        if info.samples != vk::SampleCountFlags::TYPE_1 {
            return Err("a multisampled image is not supported".into());
        }
        info.usage.contains(vk::ImageUsageFlags::TRANSFER_SRC).then_some(()).ok_or(UNREADABLE)?;
        let mut made = job::Image {
            name: self.name(&image.name().unwrap_or(name.into())),
            format: resources::format(info.format)?,
            dimension: info.dimension(),
            extent: info.extent,
            layers: info.layers,
            mip_levels: info.levels,
            bytes: Vec::new(),
        };
        made.bytes = self.blank(&made.name, made.level_offset(made.mip_levels))?;
        Ok(*self.images.entry(image.number).or_insert(self.job.images.add(made)))
    }

    pub fn sampler(&mut self, sampler: &Ref<Sampler>) -> Supported<Handle<job::Sampler>> {
        let described = Sampler::clone(sampler)?;
        Ok(*self.samplers.entry(sampler.number).or_insert_with(|| self.job.samplers.add(described)))
    }

    /// `bytes` are those of each of the pieces.
    pub fn fill(&mut self, bytes: Vec<&[u8]>) {
        for ((source, span), bytes) in self.pieces.iter().zip(bytes) {
            let all = match span.resource {
                Resource::Buffer(buffer) => &mut self.job.buffers[buffer].data.bytes,
                Resource::Image(image) => &mut self.job.images[image].bytes,
            };
            all[span.bytes()].copy_from_slice(bytes);
            if matches!(source, Source::Image { image, .. } if image.info.has_packed_depth()) {
                const MOST: u32 = (1 << 24) - 1;
                let depth = |texel: [u8; 4]| ((u32::from_le_bytes(texel) & MOST) as f32 / MOST as f32).to_le_bytes();
                all[span.bytes()].as_chunks_mut().0.iter_mut().for_each(|texel| *texel = depth(*texel));
            }
        }
    }
}

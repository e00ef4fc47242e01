//! The names of a job's resources, and their device addresses.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use spvray_job::{BottomLevel, Buffer, Data, Dimension, Format, Handle, Image, Job, Resource, Sampler, TopLevel};

use super::camera::Camera;
use super::geometry::Model;
use super::node::{Names, Node};
use super::{Loader, samplers};
use crate::{Result, suggest};

/// Each address that we choose starts a slot this long, so that no buffer reaches the next.
const SLOT: u64 = 1 << 32;
const FIRST_SLOT: u64 = 0x100;

#[derive(Clone)]
pub enum Named<'a> {
    Buffer(Handle<Buffer>),
    Image(Handle<Image>),
    Sampler(Handle<Sampler>),
    TopLevel(Handle<TopLevel>),
    Mesh(Handle<BottomLevel>, Rc<Model<'a>>),
    Camera(Rc<Camera>),
}

#[derive(Default)]
pub struct Scope<'a> {
    names: Names,
    named: BTreeMap<String, Named<'a>>,
    taken_slots: HashSet<u64>,
    slots_tried: u64,
}

impl<'a> Scope<'a> {
    pub fn declare(&mut self, name: &str, at: Node, named: Named<'a>) -> Result<()> {
        self.names.claim(name, at)?;
        self.named.insert(name.into(), named);
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Named<'a>> {
        self.named.get(name)
    }

    /// Looks up a name among those that `select` accepts, which are each a `what`.
    pub fn find<T>(&self, what: &str, name: &str, at: Node, select: impl Fn(&Named<'a>) -> Option<T>) -> Result<T> {
        self.get(name).and_then(&select).ok_or_else(|| {
            let valid = self.named.iter().filter(|(_, named)| select(named).is_some()).map(|(name, _)| name);
            at.error(suggest::unknown(what, name, valid))
        })
    }

    pub fn buffer(&self, name: &str, at: Node) -> Result<Handle<Buffer>> {
        self.find("buffer", name, at, |named| if let Named::Buffer(it) = named { Some(*it) } else { None })
    }

    pub fn image(&self, name: &str, at: Node) -> Result<Handle<Image>> {
        self.find("image", name, at, |named| if let Named::Image(it) = named { Some(*it) } else { None })
    }

    pub fn sampler(&self, name: &str, at: Node) -> Result<Handle<Sampler>> {
        self.find("sampler", name, at, |named| if let Named::Sampler(it) = named { Some(*it) } else { None })
    }

    pub fn top_level(&self, name: &str, at: Node) -> Result<Handle<TopLevel>> {
        self.find("top level", name, at, |named| if let Named::TopLevel(it) = named { Some(*it) } else { None })
    }

    pub fn mesh(&self, name: &str, at: Node) -> Result<(Handle<BottomLevel>, Rc<Model<'a>>)> {
        self.find(
            "mesh",
            name,
            at,
            |named| if let Named::Mesh(it, model) = named { Some((*it, model.clone())) } else { None },
        )
    }

    /// The `address` that a table gives, which no chosen address may then come near.
    fn given_address(&mut self, table: Node) -> Result<Option<u64>> {
        let address = table.read("address", |node| node.within(1..=u64::MAX - Job::MAX_RESOURCE_BYTES as u64))?;
        self.taken_slots.extend(address.iter().flat_map(|address| [address / SLOT, address / SLOT + 1]));
        Ok(address)
    }

    fn free_address(&mut self) -> u64 {
        loop {
            let slot = FIRST_SLOT + self.slots_tried;
            self.slots_tried += 1;
            if !self.taken_slots.contains(&slot) {
                return slot * SLOT;
            }
        }
    }
}

impl<'a> Loader<'a> {
    /// Gives every name its handle. Contents that depend on other names are left empty.
    pub(super) fn declare_names(&mut self) -> Result<()> {
        type Declare<'a> = fn(&mut Loader<'a>, Node<'a>) -> Result<Named<'a>>;
        let sections: [(_, Declare); 6] = [
            ("buffers", |loader, node| {
                let (name, address) = (node.key.into(), loader.scope.given_address(node)?);
                Ok(Named::Buffer(loader.job.buffers.add(Buffer { name, data: Data::default(), address })))
            }),
            ("top_levels", |loader, node| {
                let (name, address) = (node.key.into(), loader.scope.given_address(node)?);
                Ok(Named::TopLevel(loader.job.top_levels.add(TopLevel { name, instances: Vec::new(), address })))
            }),
            ("images", |loader, node| {
                let (name, format, dimension) = (node.key.into(), Format::R8_UNORM, Dimension::Two);
                let image =
                    Image { name, format, dimension, extent: [1; 3], layers: 1, mip_levels: 1, bytes: Vec::new() };
                Ok(Named::Image(loader.job.images.add(image)))
            }),
            ("samplers", |loader, node| Ok(Named::Sampler(loader.job.samplers.add(samplers::read(node)?)))),
            ("cameras", |loader, node| Ok(Named::Camera(Rc::new(Camera::read(node, loader.root)?)))),
            ("meshes", |loader, node| {
                let level = loader.job.bottom_levels.add(BottomLevel { name: node.key.into(), geometries: Vec::new() });
                Ok(Named::Mesh(level, Rc::new(loader.model(node)?)))
            }),
        ];
        for (section, declare) in sections {
            for node in self.root.section(section)? {
                let named = declare(self, node)?;
                self.scope.declare(node.key, node, named)?;
            }
        }
        Ok(())
    }

    /// The device address of a buffer or top level. One that was given none gets one now.
    pub(super) fn address_of(&mut self, name: &str, at: Node) -> Result<u64> {
        let address = match self.scope.get(name) {
            Some(&Named::TopLevel(level)) => &mut self.job.top_levels[level].address,
            _ => &mut self.job.buffers[self.scope.buffer(name, at)?].address,
        };
        Ok(*address.get_or_insert_with(|| self.scope.free_address()))
    }

    /// The buffer, image or table that a node names.
    pub(super) fn resource(&self, node: Node) -> Result<Resource> {
        let name = node.string()?;
        let unknown =
            || suggest::unknown("buffer, image or table", name, self.job.resources().map(|it| self.job.name_of(it)));
        self.job.resources().find(|&resource| self.job.name_of(resource) == name).ok_or_else(|| node.error(unknown()))
    }
}

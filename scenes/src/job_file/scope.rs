//! The names of a job's resources, and their device addresses.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use spvray_job::{
    Alias, Buffer, BufferRange, Data, Dimension, Format, Handle, Image, Job, Level, Resource, Sampler, Structure,
};

use super::camera::Camera;
use super::meshes::Model;
use super::node::{Names, Node};
use super::{Loader, Target, samplers};
use crate::{Result, suggest};

/// Each address that we choose starts a slot this long, so that no buffer reaches the next.
const SLOT: u64 = 1 << 32;
const FIRST_SLOT: u64 = 0x100;

#[derive(Clone)]
pub enum Named<'a> {
    Buffer(Handle<Buffer>),
    /// By its place among the job's.
    Alias(usize),
    Image(Handle<Image>),
    Sampler(Handle<Sampler>),
    TopLevel(Handle<Structure>),
    Mesh(Handle<Structure>, Rc<Model<'a>>),
    Camera(Rc<Camera>),
}

#[derive(Default)]
pub struct Scope<'a> {
    names: Names,
    named: BTreeMap<String, Named<'a>>,
    taken_slots: HashSet<u64>,
    slots_tried: u64,
}

impl Named<'_> {
    pub fn structure(&self) -> Option<Handle<Structure>> {
        if let Self::Mesh(it, _) | Self::TopLevel(it) = self { Some(*it) } else { None }
    }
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

    /// A buffer with memory of its own.
    pub fn buffer(&self, name: &str, at: Node) -> Result<Handle<Buffer>> {
        if let Some(Named::Alias(_)) = self.get(name) {
            return Err(
                at.error(format!("`{name}` is `within` another buffer, and this needs one with its own memory"))
            );
        }
        self.find("buffer", name, at, |named| if let Named::Buffer(it) = named { Some(*it) } else { None })
    }

    pub fn image(&self, name: &str, at: Node) -> Result<Handle<Image>> {
        self.find("image", name, at, |named| if let Named::Image(it) = named { Some(*it) } else { None })
    }

    pub fn sampler(&self, name: &str, at: Node) -> Result<Handle<Sampler>> {
        self.find("sampler", name, at, |named| if let Named::Sampler(it) = named { Some(*it) } else { None })
    }

    pub fn top_level(&self, name: &str, at: Node) -> Result<Handle<Structure>> {
        self.find("top level", name, at, |named| if let Named::TopLevel(it) = named { Some(*it) } else { None })
    }

    pub fn mesh(&self, name: &str, at: Node) -> Result<(Handle<Structure>, Rc<Model<'a>>)> {
        self.find(
            "mesh",
            name,
            at,
            |named| if let Named::Mesh(it, model) = named { Some((*it, model.clone())) } else { None },
        )
    }

    pub fn structure(&self, name: &str, at: Node) -> Result<Handle<Structure>> {
        self.find("mesh or top level", name, at, Named::structure)
    }

    /// The `address` that a table gives, which no chosen address may then come near.
    fn given_address(&mut self, table: Node) -> Result<Option<u64>> {
        let address = table.read("address", |node| node.within(1..=u64::MAX - Job::MAX_RESOURCE_BYTES as u64))?;
        self.taken_slots.extend(address.iter().flat_map(|address| [address / SLOT, address / SLOT + 1]));
        Ok(address)
    }

    pub fn free_address(&mut self) -> u64 {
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
        let section = |name| self.root.section(name);
        let (aliases, buffers) = section("buffers")?.into_iter().partition(|node| node.get("within").is_some());
        let sections: [(Vec<_>, Declare); 7] = [
            (buffers, |loader, node| {
                let (name, address) = (node.name()?, loader.scope.given_address(node)?);
                Ok(Named::Buffer(loader.job.buffers.add(Buffer { name, data: Data::default(), address })))
            }),
            (aliases, Self::declare_alias),
            (section("top_levels")?, |loader, node| {
                let address = loader.scope.given_address(node)?;
                Ok(Named::TopLevel(loader.job.structures.add(structure(node, Level::Top, address)?)))
            }),
            (section("images")?, |loader, node| {
                let (name, format, dimension) = (node.name()?, Format::R8_UNORM, Dimension::Two);
                let image =
                    Image { name, format, dimension, extent: [1; 3], layers: 1, mip_levels: 1, bytes: Vec::new() };
                Ok(Named::Image(loader.job.images.add(image)))
            }),
            (section("samplers")?, |loader, node| Ok(Named::Sampler(loader.job.samplers.add(samplers::read(node)?)))),
            (section("cameras")?, |loader, node| Ok(Named::Camera(Rc::new(Camera::read(node, loader.root)?)))),
            (section("meshes")?, |loader, node| {
                let address = node.read("address", |it| it.within(1..=u64::MAX))?;
                let level = loader.job.structures.add(structure(node, Level::Bottom, address)?);
                Ok(Named::Mesh(level, Rc::new(loader.model(node)?)))
            }),
        ];
        for (nodes, declare) in sections {
            for node in nodes {
                let named = declare(self, node)?;
                self.scope.declare(node.key, node, named)?;
            }
        }
        self.check_given_names()
    }

    fn declare_alias(&mut self, node: Node<'a>) -> Result<Named<'a>> {
        let owner = node.require("within")?;
        let offset = node.read("offset", |offset| offset.within(0..=Job::MAX_RESOURCE_BYTES))?.unwrap_or(0);
        let range = BufferRange { buffer: self.scope.buffer(owner.string()?, owner)?, offset, size: 0 };
        self.job.aliases.push(Alias { name: node.name()?, range, address: self.scope.given_address(node)? });
        self.alias_shapes.push(None);
        Ok(Named::Alias(self.job.aliases.len() - 1))
    }

    /// Outputs are written under their names, so two must not share one.
    fn check_given_names(&self) -> Result<()> {
        let mut names = HashSet::new();
        for node in [self.root.section("buffers")?, self.root.section("images")?].concat() {
            if !names.insert(node.name()?) {
                return Err(node.error(format!("the name `{}` is already taken", node.name()?)));
            }
        }
        Ok(())
    }

    /// The device address of a buffer, mesh or top level. One that was given none gets one now.
    pub(super) fn address_of(&mut self, name: &str, at: Node) -> Result<u64> {
        let (address, offset) = match self.scope.get(name) {
            Some(&(Named::TopLevel(level) | Named::Mesh(level, _))) => (&mut self.job.structures[level].address, 0),
            Some(&Named::Alias(alias)) => match &mut self.job.aliases[alias] {
                Alias { address: given @ Some(_), .. } => (given, 0),
                Alias { range, .. } => (&mut self.job.buffers[range.buffer].address, range.offset),
            },
            _ => (&mut self.job.buffers[self.scope.buffer(name, at)?].address, 0),
        };
        Ok(*address.get_or_insert_with(|| self.scope.free_address()) + offset as u64)
    }

    /// The bytes of a buffer, which may be within another, or a pipeline's table.
    pub(super) fn buffer_range(&self, name: &str, at: Node) -> Result<BufferRange> {
        let table = || self.tables.keys().copied().find(|&table| self.job.buffers[table].name == name);
        let buffer = match self.scope.get(name) {
            Some(&Named::Alias(alias)) => return Ok(self.job.aliases[alias].range),
            _ => self.scope.buffer(name, at).or_else(|error| table().ok_or(error))?,
        };
        Ok(BufferRange { buffer, offset: 0, size: self.job.buffers[buffer].data.bytes.len() })
    }

    /// The buffer, image or table that a node names.
    pub(super) fn target(&self, node: Node) -> Result<Target> {
        let (name, job) = (node.string()?, &self.job);
        let unknown = || suggest::unknown("buffer, image or table", name, job.resources().map(|it| job.name_of(it)));
        let resource = match self.scope.get(name) {
            Some(&Named::Alias(alias)) => {
                return Ok(Target { span: job.aliases[alias].range.into(), shape: self.alias_shapes[alias].clone() });
            }
            Some(&Named::Buffer(buffer)) => Resource::Buffer(buffer),
            Some(&Named::Image(image)) => Resource::Image(image),
            _ => job.resources().find(|&it| job.name_of(it) == name).ok_or_else(|| node.error(unknown()))?,
        };
        let shape =
            if let Resource::Buffer(buffer) = resource { self.buffer_shapes.get(&buffer).cloned() } else { None };
        Ok(Target { span: job.whole(resource), shape })
    }
}

fn structure(node: Node, level: Level, address: Option<u64>) -> Result<Structure> {
    let is_destroyed = node.read("destroyed", Node::boolean)?.unwrap_or(false);
    Ok(Structure { name: node.name()?, level, address, is_destroyed })
}

//! A job that has been read, and its resources by name.

use std::collections::HashMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use spvray_job::{Buffer, Handle, Job, Resource};
use spvray_module::Shape;
use spvray_scenes::job_file::TypedJob;
use spvray_scenes::suggest;

use crate::error::{Error, Result};
use crate::image::Image;
use crate::view::{Memory, View};

pub struct Loaded {
    pub job: Arc<Job>,
    shapes: HashMap<Handle<Buffer>, Arc<Shape>>,
}

impl Loaded {
    pub fn new(typed: TypedJob) -> Self {
        Self { job: typed.job.into(), shapes: typed.buffer_shapes }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.job.resources().map(|resource| self.job.name_of(resource))
    }

    pub fn resource(&self, name: &str) -> Result<Resource> {
        self.find("buffer, image or table", name, |_| true)
    }

    pub fn size(&self, resource: Resource) -> usize {
        self.job.initial_bytes(resource).len()
    }

    /// The buffer that a key starts with, and its layout.
    pub fn buffer(&self, key: &str) -> Result<(Resource, &Shape)> {
        let name = key.split(['.', '[']).next().unwrap_or(key);
        let resource = self.find("buffer", name, |it| matches!(it, Resource::Buffer(_)))?;
        let shape = self.shapes.iter().find(|(buffer, _)| Resource::Buffer(**buffer) == resource);
        let untyped = || Error::input(format!("`{name}` has no layout: give it a `type`, or use its bytes"));
        Ok((resource, shape.ok_or_else(untyped)?.1))
    }

    pub fn get<'a, T: DeserializeOwned>(&self, key: &str, bytes: impl FnOnce(Resource) -> &'a [u8]) -> Result<T> {
        let (resource, shape) = self.buffer(key)?;
        View::new(shape, &Memory::new(bytes(resource))).read(key, 1)
    }

    pub fn image<'a>(&'a self, name: &str, bytes: impl FnOnce(Resource) -> &'a [u8]) -> Result<Image<'a>> {
        let images = &self.job.images;
        let unknown = || Error::input(suggest::unknown("image", name, images.iter().map(|image| &image.name)));
        let image = images.handles().find(|&image| images[image].name == name).ok_or_else(unknown)?;
        Ok(Image { description: &images[image], bytes: bytes(Resource::Image(image)) })
    }

    fn find(&self, what: &str, name: &str, suits: impl Fn(&Resource) -> bool) -> Result<Resource> {
        let job = &self.job;
        let unknown =
            || Error::input(suggest::unknown(what, name, job.resources().filter(&suits).map(|it| job.name_of(it))));
        job.resources().filter(&suits).find(|&resource| job.name_of(resource) == name).ok_or_else(unknown)
    }
}

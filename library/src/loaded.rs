//! A job that has been read, and its resources by name.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use spvray_job::{Job, Resource, Span};
use spvray_module::Shape;
use spvray_scenes::job_file::TypedJob;
use spvray_scenes::suggest;

use crate::error::{Error, Result};
use crate::image::Image;
use crate::layout::Layout;
use crate::view::{Memory, View};

pub struct Loaded {
    pub job: Arc<Job>,
    named: Vec<Named>,
}

/// A buffer, an alias or an image.
struct Named {
    name: String,
    span: Span,
    shape: Option<Arc<Shape>>,
}

impl Loaded {
    pub fn new(TypedJob { job, buffer_shapes, alias_shapes, .. }: TypedJob) -> Self {
        let whole = job.resources().map(|resource| Named {
            name: job.name_of(resource).into(),
            span: job.whole(resource),
            shape: if let Resource::Buffer(buffer) = resource { buffer_shapes.get(&buffer).cloned() } else { None },
        });
        let aliases = job.aliases.iter().zip(alias_shapes);
        let aliases = aliases.map(|(alias, shape)| Named { name: alias.name.clone(), span: alias.range.into(), shape });
        Self { named: whole.chain(aliases).collect(), job: job.into() }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.named.iter().map(|it| &*it.name)
    }

    pub fn span(&self, name: &str) -> Result<Span> {
        Ok(self.find("buffer, image or table", name, |_| true)?.span)
    }

    pub fn layout(&self, name: &str) -> Result<Option<Layout>> {
        let Named { span, shape, .. } = self.find("buffer, image or table", name, |_| true)?;
        Ok(match span.resource {
            Resource::Image(image) => Layout::of_image(&self.job.images[image]),
            Resource::Buffer(_) => shape.as_ref().map(|shape| Layout::of_buffer(shape, span.size)),
        })
    }

    /// The buffer that a key starts with, and its layout.
    pub fn buffer(&self, key: &str) -> Result<(Span, &Shape)> {
        let name = key.split(['.', '[']).next().unwrap_or(key);
        let buffer = self.find("buffer", name, |it| matches!(it.span.resource, Resource::Buffer(_)))?;
        let untyped = || Error::input(format!("`{name}` has no layout: give it a `type`, or use its bytes"));
        Ok((buffer.span, buffer.shape.as_ref().ok_or_else(untyped)?))
    }

    pub fn get<'a, T: DeserializeOwned>(&self, key: &str, bytes: impl FnOnce(Resource) -> &'a [u8]) -> Result<T> {
        let (span, shape) = self.buffer(key)?;
        View::new(shape, &Memory::new(&bytes(span.resource)[span.bytes()])).read(key, 1)
    }

    pub fn image<'a>(&'a self, name: &str, bytes: impl FnOnce(Resource) -> &'a [u8]) -> Result<Image<'a>> {
        let images = &self.job.images;
        let unknown = || Error::input(suggest::unknown("image", name, images.iter().map(|image| &image.name)));
        let image = images.handles().find(|&image| images[image].name == name).ok_or_else(unknown)?;
        Ok(Image { description: &images[image], bytes: bytes(Resource::Image(image)) })
    }

    fn find(&self, what: &str, name: &str, suits: impl Fn(&&Named) -> bool) -> Result<&Named> {
        let candidates = || self.named.iter().filter(&suits);
        let unknown = || Error::input(suggest::unknown(what, name, candidates().map(|it| &it.name)));
        candidates().find(|it| it.name == name).ok_or_else(unknown)
    }
}

//! Steps that say what a buffer, image or table must hold.

use std::path::Path;
use std::sync::Arc;

use spvray_format::words::COMPARATORS;
use spvray_job::{
    Color, Comparator, Condition, Dimension, Expectation, ExpectedValue, Format, GroupHandle, Image, Reference,
    Resource, Tolerance,
};
use spvray_module::{Number, Scalar, Shape};

use super::node::Node;
use super::step_kinds::EXPECT_KEYS as KEYS;
use super::values::{NO_FRAME, misfit_at};
use super::{Loader, Target, buffers, types};
use crate::file::read_as;
use crate::inputs::Role;
use crate::pictures::{self, Picture};
use crate::value::{Leaf, Misfit, visit};
use crate::{Error, Result};

/// Each condition, with the other keys that it takes.
const CONDITIONS: [(&str, &[&str]); 7] = [
    ("value", &["type", "record", "offset", "compare", "tolerance", "relative_tolerance"]),
    ("bytes", &["record", "offset"]),
    ("color", &["at", "size", "tolerance", "relative_tolerance"]),
    ("reference", &["outliers", "tolerance", "relative_tolerance"]),
    ("same_as", &["root_mean_square", "element", "histogram"]),
    ("scalars", &[]),
    ("rectangle", &[]),
];

/// In one step. A larger resource is better compared with `same_as`.
pub const MAX_VALUES: usize = 1 << 22;

impl Loader<'_> {
    pub(super) fn expectation(&mut self, step: Node, name: Node) -> Result<Expectation> {
        let (target, given) = (self.target(name)?, step.require_choice(&CONDITIONS.map(|(key, _)| key))?);
        let suits = |key: &&str| {
            *key == given.key || CONDITIONS.iter().any(|(it, keys)| *it == given.key && keys.contains(key))
        };
        step.forbid(&KEYS.into_iter().filter(|key| !suits(key)).collect::<Vec<_>>(), &format!("with `{}`", given.key))?;
        let resource = if ["value", "bytes"].contains(&given.key) { target.span.resource } else { self.whole(name)? };
        let condition = match (given.key, resource) {
            ("value" | "bytes", _) => Condition::Values(Arc::new(self.values(step, given, target)?)),
            ("scalars", _) => Condition::Values(Arc::new(self.scalars(given)?)),
            ("same_as", _) => self.likeness(step, self.whole(given)?)?,
            ("rectangle", _) => Condition::Color(self.rectangle(given)?),
            (_, Resource::Image(image)) if self.job.images[image].format.is_compressed() => {
                return Err(given.error(format!("`{}` has no meaning for a compressed image", given.key)));
            }
            ("color", Resource::Image(image)) => Condition::Color(color(step, given, &self.job.images[image])?),
            (_, Resource::Image(image)) => {
                let reference = self.reference_picture(step, given, &self.job.images[image])?;
                self.spend(given, size_of_val(&reference.texels[..]))?;
                Condition::Reference(reference)
            }
            _ => return Err(given.error(format!("only an image can have a `{}`", given.key))),
        };
        Ok(Expectation { place: name.place(), resource, condition })
    }

    /// The resource that a node names, for a condition that is of all its bytes.
    fn whole(&self, node: Node) -> Result<Resource> {
        match self.target(node)?.span {
            span if span == self.job.whole(span.resource) => Ok(span.resource),
            _ => Err(node.error("a buffer that is `within` another can only be expected to have a `value` or `bytes`")),
        }
    }

    fn values(&mut self, step: Node, given: Node, target: Target) -> Result<Vec<ExpectedValue>> {
        let (span, name) = (target.span, step.require("expect")?.string()?);
        let (start, own_shape) = self.subject(step, target)?;
        let (shape, value) = if given.key == "bytes" {
            let bytes = self.bytes(given)?;
            (
                types::packed(Scalar::Uint(8), 1),
                crate::value::Value::generated(bytes.len(), move |at| u32::from(bytes[at]).into()),
            )
        } else {
            let shape = step.read("type", |name| types::named(name, &self.job.shaders))?.or(own_shape);
            (shape.ok_or_else(|| buffers::untyped(name, given))?, self.value(given)?)
        };
        let comparator = step.read("compare", |it| it.word(&COMPARATORS))?.unwrap_or(Comparator::Equal);
        let (tolerance, size, mut values) = (tolerance(step)?, span.size, Vec::new());
        let visited = visit(&shape, &value, |offset, leaf| {
            let (scalar, expected) = number_of(leaf)?;
            if start + offset + scalar.size() > size {
                return Err(Misfit::new(format!("this lies past the {size} bytes of `{name}`")));
            }
            if values.len() == MAX_VALUES {
                return Err(Misfit::new(format!("a step may expect at most {MAX_VALUES} values; try `same_as`")));
            }
            let label = shape.leaf_at(offset as u32).map(|(path, ..)| path.trim_start_matches('.').into());
            values.push(ExpectedValue {
                offset: span.offset + start + offset,
                scalar,
                comparator,
                expected,
                tolerance,
                label,
            });
            Ok(())
        });
        visited.map_err(|misfit| misfit_at(given, misfit))?;
        self.spend(given, size_of_val(&values[..]))?;
        if values.is_empty() { Err(given.error("this expects nothing")) } else { Ok(values) }
    }

    /// Where the expected values start, and their type if the resource has one.
    fn subject(&self, step: Node, Target { span, shape }: Target) -> Result<(usize, Option<Arc<Shape>>)> {
        let offset = step.read("offset", |it| it.within(0..=span.size))?.unwrap_or(0);
        if let Resource::Buffer(buffer) = span.resource
            && let Some(table) = self.tables.get(&buffer)
        {
            let record = step.read("record", |record| record.within(0..=table.shapes.len() - 1))?.unwrap_or(0);
            return Ok((record * table.stride + GroupHandle::SIZE + offset, table.shapes[record].clone()));
        }
        step.forbid(&["record"], "outside a table")?;
        Ok((offset, shape))
    }

    fn reference_picture(&self, step: Node, file: Node, image: &Image) -> Result<Reference> {
        if image.dimension == Dimension::Three {
            return Err(file.error("a 3D image cannot be compared with a picture"));
        }
        let mut reference = Reference {
            path: file.path()?,
            extent: [0; 2],
            texels: Arc::default(),
            tolerance: [tolerance(step)?; 4],
            outliers: step.read("outliers", |count| count.within(0..=usize::MAX))?.unwrap_or(0),
        };
        // The job must run before its first reference can be written.
        if reference.path.try_exists().is_ok_and(|exists| !exists) {
            return Ok(reference);
        }
        let format = image.format;
        let picture = read_reference(&reference.path, format, self.limit()).map_err(|error| file.blame(error))?;
        let value = |bits: u32| format.component().decode(bits.into()).to_f64() as f32;
        let texels = picture.image.bytes.chunks(format.texel_size()).map(|texel| format.decode(texel).map(value));
        if !picture.has_alpha {
            reference.tolerance[3] = Tolerance::absolute(f64::INFINITY);
        }
        let [width, height, _] = picture.image.extent;
        Ok(Reference { extent: [width, height], texels: Arc::new(texels.collect()), ..reference })
    }
}

fn read_reference(path: &Path, format: Format, limit: usize) -> Result<Picture> {
    let file = read_as(Role::Reference, path, limit)?;
    pictures::decode_file(path, &file, Some(format)).map_err(|error| Error::in_file(path, error))
}

pub fn number_of(leaf: Leaf) -> std::result::Result<(Scalar, Number), Misfit> {
    match leaf {
        Leaf::Number { scalar, bits } => Ok((scalar, scalar.decode(bits))),
        Leaf::Address(address) => Ok((Scalar::Uint(64), Number::Int(address.into()))),
        Leaf::Frame(_) => Err(Misfit::new(NO_FRAME)),
    }
}

pub fn tolerance(step: Node) -> Result<Tolerance> {
    let bound = |node: Node| {
        node.float()
            .ok()
            .filter(|it| (0.0..f64::INFINITY).contains(it))
            .ok_or_else(|| node.expected("a number, 0 or more"))
    };
    Ok(Tolerance {
        absolute: step.read("tolerance", bound)?.unwrap_or(0.0),
        relative: step.read("relative_tolerance", bound)?.unwrap_or(0.0),
    })
}

/// One texel if `at` is given alone, and the whole first layer if neither it nor `size` is.
fn color(step: Node, given: Node, image: &Image) -> Result<Color> {
    let ([width, height, depth], format, numbers) = (image.extent, image.format, given.one_or_more());
    if !(1..=format.channels()).contains(&numbers.len()) {
        return Err(given.expected(format!("up to {} channels", format.channels())));
    }
    let mut channels = [None; 4];
    for (channel, number) in channels.iter_mut().zip(numbers) {
        let bits = crate::value::encode(format.component(), number.number()?).map_err(|misfit| number.error(misfit))?;
        *channel = Some(format.component().decode(bits).to_f64());
    }
    let at = step.read("at", |at| at.coordinates(0))?;
    let size =
        step.read("size", |size| size.coordinates(1))?.unwrap_or(if at.is_some() { [1, 1] } else { [width, height] });
    let [x, y, z] = at.unwrap_or_default();
    if x.saturating_add(size[0]) > width || y.saturating_add(size[1]) > height || z >= depth * image.layers {
        return Err(step.error(format!(
            "this lies outside `{}`, which is {width} by {height} by {}",
            image.name,
            depth * image.layers
        )));
    }
    Ok(Color {
        format,
        row_length: width,
        origin: [x, z * height + y],
        size,
        channels,
        tolerance: [tolerance(step)?; 4],
    })
}

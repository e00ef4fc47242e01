//! The steps `write`, `fill` and `copy`.

use std::ops::Range;

use spvray_job::{Data, Resource, Span, Step, StructureCopy};
use spvray_module::Scalar;

use super::node::Node;
use super::scope::Named;
use super::values::misfit_at;
use super::{Loader, Target, buffers, types};
use crate::Result;
use crate::value::{self, FrameCounter, Layout, Leaf, visit};

/// A write that is still to be told its frame.
pub struct Write {
    pub resource: Resource,
    pub offset: usize,
    pub layout: Layout,
}

impl Loader<'_> {
    /// One write for each run of bytes that is given, so that members left out keep their values.
    pub(super) fn writes(&mut self, step: Node, name: Node) -> Result<Vec<Write>> {
        let Target { span, shape } = self.target(name)?;
        let start = step.read("offset", |offset| offset.within(0..=span.size))?.unwrap_or(0);
        let source = step.require_choice(&["value", "bytes"])?;
        step.only_with("type", "value")?;
        let mut runs: Vec<Range<usize>> = Vec::new();
        let layout = if source.key == "bytes" {
            self.raw_data(step, "bytes", "addresses").inspect(|data| runs.push(0..data.bytes.len()))?.into()
        } else {
            let shape = step.read("type", |name| types::named(name, &self.job.shaders))?.or(shape);
            let shape = shape.ok_or_else(|| buffers::untyped(name.as_str().unwrap_or_default(), source))?;
            let visited = visit(&shape, &self.value(source)?, |offset, leaf| {
                let end = offset
                    + if let Leaf::Number { scalar, .. } | Leaf::Frame(scalar) = leaf { scalar.size() } else { 8 };
                match runs.last_mut() {
                    Some(run) if run.end == offset => run.end = end,
                    _ => runs.push(offset..end),
                }
                Ok(())
            });
            visited.map_err(|misfit| misfit_at(source, misfit))?;
            self.layout(source, &shape)?
        };
        let write = |run: Range<usize>| {
            if start + run.end > span.size {
                return Err(source.error(format!(
                    "this reaches byte {} of a buffer of {}",
                    start + run.end,
                    span.size
                )));
            }
            Ok(Write { resource: span.resource, offset: span.offset + start + run.start, layout: part(&layout, run) })
        };
        runs.into_iter().map(write).collect()
    }

    pub(super) fn fill(&mut self, step: Node, name: Node) -> Result<Step> {
        let span = within(self.target(name)?.span, step.get("offset"), step.get("size"))?;
        let source = step.require_choice(&["value", "bytes"])?;
        let pattern = if source.key == "bytes" {
            self.bytes(source)?
        } else {
            let word = value::encode(Scalar::Uint(32), source.number()?).map_err(|misfit| source.error(misfit))?;
            (word as u32).to_le_bytes().into()
        };
        if pattern.is_empty() { Err(source.expected("one byte or more")) } else { Ok(Step::Fill { span, pattern }) }
    }

    pub(super) fn copy(&self, step: Node, source: Node) -> Result<Step> {
        let target = step.require("to")?;
        if let Some(from) = self.scope.get(source.string()?).and_then(Named::structure) {
            step.forbid(&["offset", "to_offset", "size"], "for a mesh or a top level")?;
            let compact = step.read("compact", Node::boolean)?.unwrap_or(false);
            return Ok(Step::CopyStructure(StructureCopy { from, to: self.structure_like(target, from)?, compact }));
        }
        step.forbid(&["compact"], "for a buffer or an image")?;
        let from = within(self.target(source)?.span, step.get("offset"), step.get("size"))?;
        let to = within(self.target(target)?.span, step.get("to_offset"), step.get("size"))?;
        if from.size != to.size {
            let (given, room) = (from.size, to.size);
            return Err(target.error(format!("a copy needs equal sizes, but these are {given} and {room} bytes")));
        }
        Ok(Step::Copy { from, to })
    }
}

/// By default all of it, or all from the offset on.
fn within(span: Span, offset: Option<Node>, size: Option<Node>) -> Result<Span> {
    let offset = offset.map_or(Ok(0), |offset| offset.within(0..=span.size))?;
    let size = size.map_or(Ok(span.size - offset), |size| size.within(0..=span.size - offset))?;
    Ok(Span { offset: span.offset + offset, size, ..span })
}

fn part(Layout { data, counters }: &Layout, run: Range<usize>) -> Layout {
    let addresses = data.addresses.iter().filter(|at| run.contains(at)).map(|at| at - run.start).collect();
    let counters = counters.iter().filter(|it| run.contains(&it.offset));
    Layout {
        counters: counters.map(|&it| FrameCounter { offset: it.offset - run.start, ..it }).collect(),
        data: Data { bytes: data.bytes[run].into(), addresses },
    }
}

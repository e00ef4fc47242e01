//! The step `dispatch`.

use std::ops::Range;

use spirv::StorageClass;
use spvray_job::{Dispatch, Extent, Handle, Launch, Pipeline, Pointer, Stages, Table, Tables};

use super::node::Node;
use super::pointers::POINTER_KEYS;
use super::step_kinds::extent;
use super::{Loader, types};
use crate::value::Layout;
use crate::{Result, tables};

impl<'a> Loader<'a> {
    /// Its push constants are left empty, since they may hold the frame counter.
    pub(super) fn dispatch(&mut self, step: Node<'a>, name: Node<'a>) -> Result<Dispatch> {
        let (pipeline, tables) = self.pipeline(name)?;
        let launch = match self.job.pipelines[pipeline].stages {
            Stages::RayTracing { .. } => {
                step.forbid(&["workgroups", "inputs", "outputs"], "for rays, which take `size`")?;
                self.rays(step, name, pipeline, tables)?
            }
            Stages::Fragment(shader) => {
                step.forbid(&["workgroups", "indirect", "tables"], "for a fragment shader")?;
                self.fragments(step, shader)?
            }
            Stages::Compute(_) => {
                step.forbid(
                    &["size", "tables", "inputs", "outputs"],
                    "for a compute shader, which takes `workgroups`",
                )?;
                Launch::Workgroups(self.extent(step, "workgroups")?)
            }
        };
        let bindings = self.bindings(step, pipeline)?;
        let unset_push_constants = step.several("push_unset").into_iter().map(byte_range).collect::<Result<_>>()?;
        let is_harness = step.read("harness", Node::boolean)?.unwrap_or(false);
        Ok(Dispatch { unset_push_constants, is_harness, ..Dispatch::new(name.place(), pipeline, launch, bindings) })
    }

    /// `listed` are the pipeline's own tables.
    fn rays(&mut self, step: Node, name: Node, pipeline: Handle<Pipeline>, listed: Tables) -> Result<Launch> {
        let given = step.get("tables");
        if let Some(tables) = given.filter(|tables| !tables.is_table()) {
            tables.word(&[("indirect", ())])?;
            step.forbid(&["size"], "with indirect tables")?;
            return self.command(step.require("indirect")?).map(Launch::IndirectRays);
        }
        let mut regions = listed.all().map(Option::<&_>::cloned);
        given.map(|tables| tables.with_keys(&Tables::NAMES)).transpose()?;
        for (region, key) in regions.iter_mut().zip(Tables::NAMES) {
            match given.and_then(|tables| tables.get(key)) {
                Some(node) => *region = self.region(node)?,
                None if key == "raygen" => {
                    tables::check_start(&self.job, pipeline, &listed).map_err(|cause| name.error(cause))?;
                }
                None => {}
            }
        }
        Ok(Launch::Rays { tables: Tables::from(regions).into(), size: self.extent(step, "size")? })
    }

    /// A table in a buffer. Its size is not held to that: one that overruns is a finding. `{}` is no table.
    fn region(&mut self, node: Node) -> Result<Option<Table>> {
        if node.with_keys(&["buffer", "address", "offset", "stride", "size"])?.entries()?.is_empty() {
            return Ok(None);
        }
        let (start, length) = self.pointer(node)?;
        let stride = node.read("stride", |stride| stride.within(0..=u64::MAX))?.unwrap_or(32);
        let rest = if node.key == "raygen" && stride > 0 { stride } else { length as u64 };
        Ok(Some(Table { start, stride, size: node.read("size", |size| size.within(0..=u64::MAX))?.unwrap_or(rest) }))
    }

    fn extent(&mut self, step: Node, key: &str) -> Result<Extent> {
        match step.choice(&[key, "indirect"])? {
            Some(node) if node.key == "indirect" => self.command(node).map(Extent::Indirect),
            _ => extent(step.require(key)?).map(Extent::Given),
        }
    }

    fn command(&mut self, node: Node) -> Result<Pointer> {
        self.pointer(node.with_keys(&POINTER_KEYS)?).map(|(pointer, _)| pointer)
    }

    pub(super) fn push_constants(&mut self, step: Node, pipeline: Handle<Pipeline>) -> Result<Layout> {
        let declared = self.shaders.declared(self.job.pipelines[pipeline].shaders());
        let declared: Vec<_> = declared.filter(|it| it.variable.class == StorageClass::PushConstant).collect();
        let shape = types::merge(declared.iter().filter_map(|it| it.shape.as_ref()));
        match (step.choice(&["push_constants", "push_bytes"])?, shape, declared.iter().find(|it| it.variable.used)) {
            (Some(bytes), ..) if bytes.key == "push_bytes" => {
                self.raw_data(step, "push_bytes", "push_addresses").map(Layout::from)
            }
            (Some(value), Some(shape), _) => self.layout(value, &shape),
            (Some(value), None, _) => Err(value.error("no shader of this pipeline declares push constants")),
            (None, _, Some(used)) => {
                let shader = &self.job.shaders[used.shader].name;
                Err(step.error(format!("`{shader}` uses push constants, but this step has no `push_constants`")))
            }
            (None, _, None) => Ok(Layout::default()),
        }
    }
}

fn byte_range(node: Node) -> Result<Range<usize>> {
    node.with_keys(&["offset", "size"])?;
    let [offset, size] = ["offset", "size"].map(|key| node.require(key)?.within(0..=u32::MAX));
    let offset = offset? as usize;
    Ok(offset..offset + size? as usize)
}

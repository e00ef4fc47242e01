//! The tables that a pipeline lists, laid out in buffers of their own.

use std::sync::Arc;

use spirv::StorageClass;
use spvray_job::{Buffer, Data, GroupHandle, GroupShaders, Pointer, Table};
use spvray_module::Shape;

use super::node::Node;
use super::{Loader, buffers, step_kinds, types};
use crate::Result;

/// A group before it is in a pipeline.
#[derive(Clone, PartialEq)]
pub struct NamedGroup {
    pub name: String,
    pub shaders: GroupShaders,
}

/// A record before it is laid out. With no group, it has the all-zero handle.
pub struct Record<'a> {
    pub node: Node<'a>,
    pub group: Option<NamedGroup>,
}

/// How a table was laid out.
pub struct Laid {
    pub stride: usize,
    /// The type of each record's data, if its shaders declare one.
    pub shapes: Vec<Option<Arc<Shape>>>,
}

impl Loader<'_> {
    /// Records are written in order, so under too short a stride each spoils the end of the one before, as on a host.
    pub(super) fn add_table(
        &mut self,
        name: String,
        node: Node,
        records: &[Record],
        handle: impl Fn(&NamedGroup) -> GroupHandle,
    ) -> Result<Table> {
        let (mut shapes, mut contents) = (Vec::new(), Vec::new());
        for record in records {
            let (shape, data) = self.record_data(record)?;
            self.spend(record.node, data.bytes.len())?;
            shapes.push(shape);
            contents.push((record.group.as_ref().map_or(GroupHandle::ZERO, &handle), data));
        }
        let longest = GroupHandle::SIZE + contents.iter().map(|(_, data)| data.bytes.len()).max().unwrap_or(0);
        let given = node.read("stride", |stride| stride.within(0..=u32::MAX as usize))?;
        let stride = given.unwrap_or(longest.next_multiple_of(GroupHandle::SIZE));
        let needed = stride.saturating_mul(records.len() - 1).saturating_add(stride.max(longest));
        let size = node.read("size", |size| size.within(1..=usize::MAX))?.unwrap_or(needed);
        self.spend_on_resource(node, size.max(needed))?;
        let mut table = Data::from(vec![0; needed]);
        for (index, (handle, data)) in contents.into_iter().enumerate() {
            let (start, record) = (index * stride, [&handle.0[..], &data.bytes].concat());
            while table.addresses.pop_if(|offset| *offset + 8 > start).is_some() {}
            table.addresses.extend(data.addresses.iter().map(|offset| start + GroupHandle::SIZE + offset));
            table.bytes[start..][..record.len()].copy_from_slice(&record);
        }
        buffers::resize(&mut table, size);
        let address =
            self.job.shaders.iter().any(|it| it.module.finds_records_by_address()).then(|| self.scope.free_address());
        let buffer = self.job.buffers.add(Buffer { name, data: table, address });
        self.tables.insert(buffer, Laid { stride, shapes });
        Ok(Table { start: Pointer::Buffer { buffer, offset: 0 }, stride: stride as u64, size: size as u64 })
    }

    fn record_data(&mut self, record: &Record) -> Result<(Option<Arc<Shape>>, Data)> {
        record.node.only_with("addresses", "bytes")?;
        let declared = self.shaders.declared(record.group.iter().flat_map(|group| group.shaders.iter()));
        let declared: Vec<_> = declared.filter(|it| it.variable.class == StorageClass::ShaderRecordBufferKHR).collect();
        let shape = types::merge(declared.iter().filter_map(|it| it.shape.as_ref()));
        let data = match (record.node.choice(&["value", "bytes"])?, &shape, declared.iter().find(|it| it.variable.used))
        {
            (Some(bytes), ..) if bytes.key == "bytes" => self.raw_data(record.node, "bytes", "addresses")?,
            (Some(value), Some(shape), _) => self.data(value, shape)?,
            (Some(value), None, _) => {
                return Err(value.error("no shader of this group declares a shader record; use `bytes`"));
            }
            (None, _, Some(used)) => {
                let (shader, block) = (&self.job.shaders[used.shader].name, &used.variable.name);
                let advice = match step_kinds::small_test(record.node) {
                    Some(_) => "give this step a `record = { value = ... }`",
                    None => "in [pipelines], give its record as { group = ..., value = ... }",
                };
                return Err(record.node.error(format!("`{shader}` uses the shader record `{block}`: {advice}")));
            }
            (None, _, None) => Data::default(),
        };
        Ok((shape, data))
    }
}

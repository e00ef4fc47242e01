//! `[[steps]]`, one for one.

use std::collections::BTreeMap;

use spirv::StorageClass;
use spvray_job::{Data, Dispatch, Extent, Launch, Pointer, Resource, Span, Step, Tables, Varying};

use super::item::{Item, Table};
use super::{Result, Writer};
use crate::types::merge;

impl<'j> Writer<'j> {
    /// Gives also the file's `[bindings]`, if its dispatches agree on them all.
    pub(super) fn steps(&mut self) -> Result<(Vec<Table>, Option<Table>)> {
        let (job, descriptions, shared) = (self.job, self.descriptions(), self.shared_bindings());
        let mut steps = Vec::new();
        for step in &job.steps {
            match step {
                Step::Dispatch(dispatch) => steps.push(self.dispatch(dispatch, shared.is_none())),
                Step::Build(builds) => steps.extend(self.builds(builds, &descriptions)),
                Step::CopyStructure(copy) => {
                    let [from, to] = [copy.from, copy.to].map(|it| self.keys.structure(it));
                    steps.push(Table::default().with("copy", from).with("to", to).unless(
                        "compact",
                        copy.compact,
                        false,
                    ));
                }
                Step::Write { resource, offset, data } => steps.push(self.write(*resource, *offset, data)),
                Step::Fill { span, pattern } => {
                    let bytes = self.files.bytes("fill", &pattern[..]);
                    steps.push(self.start_of("fill", "offset", *span).with("size", span.size).with("bytes", bytes));
                }
                &Step::Copy { from, to } => {
                    let is_whole = from == job.whole(from.resource) && to == job.whole(to.resource);
                    let ends = self.start_of("copy", "offset", from).and(self.start_of("to", "to_offset", to));
                    steps.push(ends.maybe("size", (!is_whole).then_some(from.size)));
                }
                Step::Expect(expectation) => steps.push(self.expectation(expectation)?),
            }
        }
        Ok((steps, shared.filter(|bindings| !bindings.0.is_empty())))
    }

    fn shared_bindings(&mut self) -> Option<Table> {
        let (mut all, mut last) = (BTreeMap::new(), None);
        for dispatch in self.job.dispatches() {
            let own = self.bindings(dispatch);
            for (slot, item) in own.0.iter().filter(|_| last.as_ref() != Some(&own)) {
                let number: Vec<u32> = slot.split('.').filter_map(|part| part.parse().ok()).collect();
                (all.entry(number).or_insert_with(|| (slot.clone(), item.clone())).1 == *item).then_some(())?;
            }
            last = Some(own);
        }
        Some(all.into_values().collect())
    }

    fn start_of(&self, key: &str, offset_key: &str, span: Span) -> Table {
        Table::default().with(key, self.keys.resource(span.resource)).unless(offset_key, span.offset, 0)
    }

    /// A single word is written as a number, so that a frame counter can be seen to count.
    fn write(&mut self, resource: Resource, offset: usize, data: &'j Data) -> Table {
        let start = self.start_of("write", "offset", Span { resource, offset, size: 0 });
        match data.bytes[..].try_into() {
            Ok(word) => start.with("type", "uint[]").with("value", [u32::from_le_bytes(word)]),
            Err(_) => start.and(self.data("write", "bytes", "addresses", data)),
        }
    }

    fn data(&mut self, stem: &str, bytes_key: &str, addresses_key: &str, data: &'j Data) -> Table {
        let addresses = (!data.addresses.is_empty()).then(|| Item::list(data.addresses.iter().copied()));
        Table::default().with(bytes_key, self.files.bytes(stem, &data.bytes[..])).maybe(addresses_key, addresses)
    }

    fn dispatch(&mut self, dispatch: &'j Dispatch, has_own_bindings: bool) -> Table {
        let unset = dispatch.unset_push_constants.iter();
        let unset = unset.map(|range| Table::default().with("offset", range.start).with("size", range.len()));
        Table::default()
            .with("dispatch", self.pipeline(dispatch.pipeline))
            .and(self.launch(&dispatch.launch))
            .and(self.push_constants(dispatch))
            .unless("push_unset", Item::list(unset), Item::List(Vec::new()))
            .maybe("bindings", Some(self.bindings(dispatch)).filter(|it| has_own_bindings && !it.0.is_empty()))
            .unless("harness", dispatch.is_harness, false)
    }

    fn launch(&mut self, launch: &'j Launch) -> Table {
        match launch {
            Launch::Workgroups(count) => self.extent("workgroups", count),
            Launch::Rays { tables, size } => self.extent("size", size).with("tables", self.tables(tables)),
            Launch::IndirectRays(command) => self.indirect(command).with("tables", "indirect"),
            Launch::Fragments { size, inputs, outputs } => {
                let ports = |all: &[Varying], item: fn(&str) -> Item| {
                    let name = |it: &Varying| self.keys.resource(Resource::Buffer(it.buffer));
                    Table::from_iter(all.iter().map(|it| (it.location.to_string(), item(name(it)))))
                };
                Table::default()
                    .with("size", *size)
                    .unless(
                        "inputs",
                        ports(inputs, |name| Table::default().with("buffer", name).into()),
                        Table::default(),
                    )
                    .unless("outputs", ports(outputs, |name| name.into()), Table::default())
            }
        }
    }

    fn extent(&mut self, key: &str, extent: &'j Extent) -> Table {
        match extent {
            // The reader takes an empty launch for a mistake, unless it is indirect.
            Extent::Given(size) if size.contains(&0) => {
                let command = Table::default().with("bytes", self.files.bytes("", size.map(u32::to_le_bytes).concat()));
                Table::default().with("indirect", command)
            }
            Extent::Given(size) => Table::default().with(key, *size),
            Extent::Indirect(command) => self.indirect(command),
        }
    }

    fn indirect(&mut self, command: &'j Pointer) -> Table {
        Table::default().with("indirect", self.pointer("indirect", command))
    }

    fn tables(&mut self, tables: &'j Tables) -> Table {
        let entry = |(name, table): (&'static str, Option<&'j spvray_job::Table>)| match table {
            Some(it) => Some((name, self.pointer(name, &it.start).with("stride", it.stride).with("size", it.size))),
            None => (name == "raygen").then(|| (name, Table::default())),
        };
        Tables::NAMES.into_iter().zip(tables.all()).filter_map(entry).collect()
    }

    fn push_constants(&mut self, dispatch: &'j Dispatch) -> Table {
        let declared = self.declared_by(dispatch.pipeline).filter(|it| it.variable.class == StorageClass::PushConstant);
        let (declared, data): (Vec<_>, _) = (declared.collect(), &dispatch.push_constants);
        if data.bytes.is_empty() && declared.iter().all(|it| !it.variable.used) {
            return Table::default();
        }
        // The reader makes them as long as their type.
        let shape =
            merge(declared.iter().filter_map(|it| it.shape.as_ref())).filter(|it| it.size as usize == data.bytes.len());
        match shape.and_then(|shape| self.value(&shape, data)) {
            Some(value) => Table::default().with("push_constants", value),
            None => self.data("push-constants", "push_bytes", "push_addresses", data),
        }
    }
}

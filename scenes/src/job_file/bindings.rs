//! Which resource each descriptor of a dispatch gets.
//!
//! A dispatch's own `bindings` come first, then the file's `[bindings]`, then a resource named as the variable is.

use std::collections::BTreeMap;

use spirv::Op;
use spvray_format::declared::{Declared, slots};
use spvray_job::{Binding, Handle, Pipeline};
use spvray_module::{DescriptorKind, Slot};

use super::descriptors::Element;
use super::node::Node;
use super::{Loader, step_kinds};
use crate::{Result, suggest};

/// One set and binding, with every declaration of it in a pipeline.
struct Choice<'a> {
    slot: Slot,
    declared: Vec<Declared>,
    /// One, or those of an array.
    elements: Vec<Element<'a>>,
    at: Node<'a>,
}

/// The entries of a table of bindings, by variable name or as `SET.BINDING`.
type Given<'a> = BTreeMap<String, Node<'a>>;

impl<'a> Loader<'a> {
    /// Notes what each buffer and image is bound to, which gives it its type or format.
    pub(super) fn find_uses(&mut self) -> Result<()> {
        self.given_bindings(self.root)?;
        for step in step_kinds::all(self.root) {
            let pipeline = match (step_kinds::check_keys(step)?.get("dispatch"), step_kinds::small_test(step)) {
                (Some(name), _) => self.pipeline(name)?.0,
                (_, Some(subject)) => self.prepare_small_test(step, subject)?,
                _ => continue,
            };
            for choice in self.choices(step, pipeline)? {
                // A block at an offset says nothing of the layout from the start.
                let whole = choice.elements.iter().filter(|it| it.options.is_none_or(|it| it.get("offset").is_none()));
                for name in whole.filter_map(|element| element.name) {
                    self.uses.entry(name).or_default().extend(choice.declared.iter().cloned());
                }
            }
        }
        // What no step binds may still be named as a variable is.
        for node in [self.root.section("buffers")?, self.root.section("images")?].concat() {
            let namesakes = self.shaders.0.iter().flat_map(|shader| &shader.declared);
            let namesakes =
                namesakes.filter(|it| it.variable.slot.is_some() && it.names().any(|name| name == node.key));
            self.uses.entry(node.key).or_insert_with(|| namesakes.cloned().collect());
        }
        Ok(())
    }

    pub(super) fn bindings(&mut self, step: Node<'a>, pipeline: Handle<Pipeline>) -> Result<Vec<Binding>> {
        let mut bindings = Vec::new();
        for Choice { slot, declared, elements, at } in self.choices(step, pipeline)? {
            let mut descriptors = Vec::new();
            for element in elements {
                let more = self.descriptors(element, slot.kind, &declared[0])?;
                self.spend(at, size_of_val(&more[..]))?;
                descriptors.extend(more);
            }
            let capacity = declared.iter().map(|it| it.capacity).max().unwrap_or(1);
            if descriptors.len() > capacity || descriptors.is_empty() && capacity == 1 {
                let (name, given) = (&declared[0].variable.name, descriptors.len());
                return Err(at.error(format!("`{name}` has room for {capacity}, but {given} descriptors are given")));
            }
            bindings.push(Binding { set: slot.set, binding: slot.binding, descriptors });
        }
        Ok(bindings)
    }

    fn given_bindings(&self, owner: Node<'a>) -> Result<Given<'a>> {
        let is_number = |text: &str| text.parse::<u32>().is_ok();
        let mut given = Given::new();
        for entry in owner.section("bindings")? {
            if is_number(entry.key) {
                // TOML reads `0.1 = "name"` as the key `1` in a table `0`.
                let fault = |_| entry.error(format!("write a set and a binding, as in `0.{}`", entry.key));
                for inner in entry.entries().map_err(fault)? {
                    if !is_number(inner.key) {
                        return Err(inner.error(format!("expected the number of a binding, found `{}`", inner.key)));
                    }
                    given.insert(format!("{}.{}", entry.key, inner.key), inner);
                }
                continue;
            }
            let numbered = entry.key.split_once('.').is_some_and(|(set, binding)| is_number(set) && is_number(binding));
            if !numbered && !self.descriptor_names().any(|name| name == entry.key) {
                let mut names: Vec<_> = self.descriptor_names().collect();
                names.sort();
                names.dedup();
                return Err(entry.error(suggest::unknown("shader variable", entry.key, names)));
            }
            given.insert(entry.key.into(), entry);
        }
        Ok(given)
    }

    /// Those of every module, since an entry point need not list what it does not use.
    fn descriptor_names(&self) -> impl Iterator<Item = String> {
        self.job.shaders.iter().map(|shader| &shader.module).flat_map(|module| {
            let variables =
                module.globals().filter(|it| it.op == Op::Variable).filter_map(|it| module.variable(it, false).ok());
            variables
                .filter(|it| it.slot.is_some())
                .flat_map(|it| module.name_of(it.ty).map(String::from).into_iter().chain([it.name]))
        })
    }

    fn choices(&self, step: Node<'a>, pipeline: Handle<Pipeline>) -> Result<Vec<Choice<'a>>> {
        let (own, shared) = (self.given_bindings(step)?, self.given_bindings(self.root)?);
        let mut choices = Vec::new();
        for (slot, declared) in slots(self.shaders.declared(self.job.pipelines[pipeline].shaders())) {
            let (first, set, binding) = (&declared[0], slot.set, slot.binding);
            let number = format!("{set}.{binding}");
            let names = || declared.iter().flat_map(Declared::names);
            let given = |given: &Given<'a>| {
                [number.as_str()].into_iter().chain(names()).find_map(|key| given.get(key)).copied()
            };
            let (elements, at) = if let Some(node) = given(&own).or_else(|| given(&shared)) {
                (node.one_or_more().into_iter().map(Element::read).collect::<Result<_>>()?, node)
            } else if let Some(node) = names().find_map(|name| self.root.get(section_for(slot.kind))?.get(name)) {
                (vec![Element { name: Some(node.key), options: None, at: node }], node)
            } else if first.variable.used {
                let (shader, name, section) =
                    (&self.job.shaders[first.shader].name, &first.variable.name, section_for(slot.kind));
                return Err(step.error(format!(
                    "`{shader}` uses the {} `{name}` (set {set}, binding {binding}), but nothing is bound to it: \
                     add [{section}.{name}], or name a resource for it in [bindings]",
                    slot.kind
                )));
            } else {
                continue;
            };
            choices.push(Choice { slot, declared, elements, at });
        }
        Ok(choices)
    }
}

fn section_for(kind: DescriptorKind) -> &'static str {
    use DescriptorKind::*;
    match kind {
        UniformBuffer | StorageBuffer | UniformTexelBuffer | StorageTexelBuffer => "buffers",
        SampledImage | StorageImage | CombinedImageSampler => "images",
        Sampler => "samplers",
        AccelerationStructure => "top_levels",
    }
}

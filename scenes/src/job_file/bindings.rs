//! Which resource each descriptor of a dispatch gets.
//!
//! A dispatch's own `bindings` come first, then the file's `[bindings]`, then a resource named as the variable is.

use std::collections::BTreeMap;

use spirv::Op;
use spvray_job::{Binding, BufferRange, Descriptor, Format, Handle, Pipeline, Sampler};
use spvray_module::{DescriptorKind, Slot};

use super::node::Node;
use super::scope::Named;
use super::shaders::Declared;
use super::{Loader, small_tests, steps, types};
use crate::{Result, suggest};

/// One set and binding, with every declaration of it in a pipeline.
struct Choice<'a> {
    slot: Slot,
    declared: Vec<Declared>,
    /// One, or those of an array.
    elements: Vec<Element<'a>>,
    at: Node<'a>,
}

#[derive(Clone, Copy)]
struct Element<'a> {
    /// `None` makes a null descriptor.
    name: Option<&'a str>,
    options: Option<Node<'a>>,
    at: Node<'a>,
}

/// The entries of a table of bindings, by variable name or as `SET.BINDING`.
type Given<'a> = BTreeMap<String, Node<'a>>;

impl<'a> Loader<'a> {
    /// Notes what each buffer and image is bound to, which gives it its type or format.
    pub(super) fn find_uses(&mut self) -> Result<()> {
        self.given_bindings(self.root)?;
        for step in steps::all(self.root) {
            let pipeline = match (steps::check_keys(step)?.get("dispatch"), small_tests::kind_of(step)) {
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
        let mut slots: BTreeMap<_, Vec<Declared>> = BTreeMap::new();
        for declared in self.shaders.declared(self.job.pipelines[pipeline].shaders()) {
            if let Some(slot) = declared.variable.slot {
                slots.entry((slot.set, slot.binding)).or_default().push(declared.clone());
            }
        }
        let (own, shared) = (self.given_bindings(step)?, self.given_bindings(self.root)?);
        let mut choices = Vec::new();
        for ((set, binding), mut declared) in slots {
            // An image and its sampler may be declared apart, on one binding that holds both.
            let has = |kind| declared.iter().any(|it| it.variable.slot.is_some_and(|slot| slot.kind == kind));
            let combined = has(DescriptorKind::SampledImage) && has(DescriptorKind::Sampler);
            declared.sort_by_key(|it| !it.variable.used);
            let (first, number) = (&declared[0], format!("{set}.{binding}"));
            let mut slot = first.variable.slot.expect("only variables with slots were taken");
            slot.kind = if combined { DescriptorKind::CombinedImageSampler } else { slot.kind };
            let names = || declared.iter().flat_map(Declared::names);
            let given = |given: &Given<'a>| {
                [number.as_str()].into_iter().chain(names()).find_map(|key| given.get(key)).copied()
            };
            let (elements, at) = if let Some(node) = given(&own).or_else(|| given(&shared)) {
                (node.one_or_more().into_iter().map(element).collect::<Result<_>>()?, node)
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

    fn descriptors(
        &mut self,
        element: Element<'a>,
        kind: DescriptorKind,
        declared: &Declared,
    ) -> Result<Vec<Descriptor>> {
        use DescriptorKind::*;
        let Element { name, options, at } = element;
        let keys: &[&str] = match kind {
            UniformBuffer | StorageBuffer => &["buffer", "offset", "size"],
            UniformTexelBuffer | StorageTexelBuffer => &["buffer", "offset", "size", "format"],
            SampledImage | StorageImage => &["image", "base_level"],
            CombinedImageSampler => &["image", "base_level", "sampler"],
            Sampler => &["sampler"],
            AccelerationStructure => &[],
        };
        options.map(|options| options.with_keys(keys)).transpose()?;
        let Some(name) = name else {
            let fault = || at.error("only an acceleration structure may have a null descriptor");
            return if kind == AccelerationStructure { Ok(vec![Descriptor::TopLevel(None)]) } else { Err(fault()) };
        };
        let option = |key| options.and_then(|options| options.get(key));
        Ok(vec![match kind {
            UniformBuffer | StorageBuffer => Descriptor::Buffer(self.buffer_range(name, element)?),
            UniformTexelBuffer | StorageTexelBuffer => {
                let (range, given) =
                    (self.buffer_range(name, element)?, option("format").map(types::format).transpose()?);
                let own =
                    self.root.get("buffers").and_then(|it| it.get(name)).map(|it| self.texel_format(it)).transpose()?;
                let format = given.or(own.flatten()).or(declared.image.and_then(|it| Format::from_spirv(it.format)));
                Descriptor::TexelBuffer(
                    range,
                    format.ok_or_else(|| at.error(format!("the texel buffer `{name}` needs a `format`")))?,
                )
            }
            SampledImage | StorageImage | CombinedImageSampler => {
                return self.images(name, element, kind == CombinedImageSampler);
            }
            Sampler => Descriptor::Sampler(self.scope.sampler(name, at)?),
            AccelerationStructure => Descriptor::TopLevel(Some(self.scope.top_level(name, at)?)),
        }])
    }

    fn buffer_range(&self, name: &str, element: Element) -> Result<BufferRange> {
        let (buffer, options) = (self.scope.buffer(name, element.at)?, element.options);
        let within = |key, range| options.and_then(|options| options.get(key)).map(|it| it.within(range)).transpose();
        let length = self.job.buffers[buffer].data.bytes.len();
        let offset = within("offset", 0..=length.saturating_sub(1))?.unwrap_or(0);
        Ok(BufferRange { buffer, offset, size: within("size", 1..=length - offset)?.unwrap_or(length - offset) })
    }

    /// One image, or all of `MESH.textures`.
    fn images(&mut self, name: &'a str, element: Element, combined: bool) -> Result<Vec<Descriptor>> {
        let option = |key| element.options.and_then(|options| options.get(key));
        let own = self.root.get("images").and_then(|images| images.get(name)?.get("sampler"));
        let chosen = option("sampler").or(own).map(|it| self.scope.sampler(it.string()?, it)).transpose()?;
        let mut descriptors = match name.strip_suffix(".textures") {
            Some(mesh) => self.mesh_textures(mesh, element.at)?,
            None if matches!(self.scope.get(name), Some(Named::Mesh(..))) => {
                return Err(element.at.error(format!("`{name}` is a mesh; did you mean `{name}.textures`?")));
            }
            None => {
                vec![Descriptor::Image { image: self.scope.image(name, element.at)?, base_level: 0, sampler: None }]
            }
        };
        for descriptor in &mut descriptors {
            let Descriptor::Image { image, base_level, sampler } = descriptor else { continue };
            let last = self.job.images[*image].mip_levels - 1;
            *base_level = option("base_level").map_or(Ok(0), |level| level.within(0..=last))?;
            *sampler = combined.then(|| chosen.or(*sampler).unwrap_or_else(|| self.sampler_like(&Sampler::default())));
        }
        Ok(descriptors)
    }

    pub(super) fn sampler_like(&mut self, sampler: &Sampler) -> Handle<Sampler> {
        let known = self.job.samplers.handles().find(|&known| self.job.samplers[known] == *sampler);
        known.unwrap_or_else(|| self.job.samplers.add(sampler.clone()))
    }
}

fn element(node: Node) -> Result<Element> {
    if !node.is_table() {
        return Ok(Element { name: Some(node.string()?), options: None, at: node });
    }
    node.with_keys(&["buffer", "offset", "size", "format", "image", "base_level", "sampler"])?;
    let name = node.choice(&["buffer", "image"])?.or(node.get("sampler")).map(Node::string).transpose()?;
    Ok(Element { name, options: Some(node), at: node })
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

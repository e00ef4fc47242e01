//! What every job must be, wherever it came from, so that what runs it need not look again.

use std::collections::HashSet;
use std::fmt;

use spvray_module::Scalar;

use crate::buffer::named_mappings;
use crate::{
    Build, Condition, Data, Descriptor, Dispatch, Expectation, Extent, Format, Handle, Image, ImageView, Inputs, Job,
    Launch, Level, Mapping, Pipeline, Pointer, Resource, Span, Stages, Step, Store, Structure,
};

/// Why a job cannot be run at all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed {
    /// An object's name, or where a step was asked for.
    pub place: String,
    pub cause: String,
}

type Checked<T = ()> = Result<T, String>;

impl Job {
    /// Checks that handles and ranges are within bounds, that objects are whole and within the limits, and that each
    /// step names objects of the right kinds. Whatever else a host can get wrong is for a run to find.
    pub fn validate(&self) -> Result<(), Malformed> {
        let at = |place: String| move |cause| Malformed { place, cause };
        self.check_device().map_err(at("the job".into()))?;
        for buffer in self.buffers.iter() {
            check_data(&buffer.data).map_err(at(format!("the buffer `{}`", buffer.name)))?;
        }
        for alias in &self.aliases {
            self.check_span(alias.range.into()).map_err(at(format!("the buffer `{}`", alias.name)))?;
        }
        self.check_addresses()?;
        self.check_structure_addresses().map_err(at("the job".into()))?;
        for image in self.images.iter() {
            check_image(image).map_err(at(format!("the image `{}`", image.name)))?;
        }
        for pipeline in self.pipelines.iter() {
            let shaders = pipeline.shaders().into_iter().try_for_each(|shader| get(&self.shaders, shader).map(drop));
            shaders.map_err(at(format!("the pipeline `{}`", pipeline.name)))?;
        }
        // Repeated steps share what is long to check.
        let mut seen = HashSet::new();
        for (index, step) in self.steps.iter().enumerate() {
            self.check_step(step, &mut seen).map_err(|cause| {
                let place = step.dispatch().map_or_else(|| format!("step {index}"), |it| it.place.clone());
                Malformed { place, cause }
            })?;
        }
        Ok(())
    }

    fn check_device(&self) -> Checked {
        let (size, limits) = (self.subgroup_size, self.table_limits);
        require(size.is_power_of_two() && size <= 64, "the subgroup size must be a power of two up to 64")?;
        let aligned = limits.handle_alignment.is_power_of_two() && limits.base_alignment.is_power_of_two();
        require(aligned, "the alignments of tables must be powers of two")
    }

    /// Refuses a buffer whose address leads to other bytes in another. The place is its bare name.
    pub fn check_addresses(&self) -> Result<(), Malformed> {
        // Whatever a mapping overlaps agrees with the one that reaches furthest, so that one can stand for them all.
        let mut furthest: Option<(&str, Mapping)> = None;
        for (name, mapping) in named_mappings(&self.buffers, &self.aliases) {
            if let Some((other, _)) = furthest.filter(|&(_, other)| mapping.conflicts_with(other)) {
                let cause = format!("the address {:#x} is inside the buffer `{other}`", mapping.address);
                return Err(Malformed { place: name.into(), cause });
            }
            furthest = furthest.filter(|(_, other)| other.end() >= mapping.end()).or(Some((name, mapping)));
        }
        Ok(())
    }

    /// Instances know bottom levels by nothing else.
    fn check_structure_addresses(&self) -> Checked {
        let mut seen = HashSet::new();
        let mut bottom_levels = self.structures.iter().filter(|it| it.level == Level::Bottom);
        match bottom_levels.find(|it| it.address.is_some_and(|address| address == 0 || !seen.insert(address))) {
            Some(twin) => Err(format!("the address of `{}` is 0, or that of another bottom level", twin.name)),
            None => Ok(()),
        }
    }

    fn check_step(&self, step: &Step, seen: &mut HashSet<*const ()>) -> Checked {
        step.target().map_or(Ok(()), |span| self.check_span(span))?;
        match step {
            Step::Dispatch(dispatch) => self.check_dispatch(dispatch, seen),
            Step::Build(builds) => self.check_builds(builds, seen),
            Step::CopyStructure(copy) => self.check_level(copy.to, get(&self.structures, copy.from)?.level),
            Step::Write { data, .. } => check_data(data),
            Step::Fill { pattern, .. } => require(!pattern.is_empty(), "a fill needs bytes to repeat"),
            Step::Copy { from, to } => {
                self.check_span(*from)?;
                require(from.size == to.size, "a copy needs equal sizes")
            }
            Step::Expect(expectation) => self.check_expectation(expectation),
        }
    }

    fn check_dispatch(&self, dispatch: &Dispatch, seen: &mut HashSet<*const ()>) -> Checked {
        let Pipeline { name, stages } = get(&self.pipelines, dispatch.pipeline)?;
        match (stages, &dispatch.launch) {
            (Stages::RayTracing { .. }, Launch::Rays { .. } | Launch::IndirectRays(_))
            | (Stages::Compute(_), Launch::Workgroups(_)) => {}
            (Stages::Fragment(_), Launch::Fragments { inputs, outputs, .. }) => {
                inputs.iter().chain(outputs).try_for_each(|it| get(&self.buffers, it.buffer).map(drop))?;
            }
            _ => return Err(format!("this kind of launch is not for `{name}`")),
        }
        if let Launch::Rays { size: Extent::Given(size), .. } = dispatch.launch {
            let count = size.iter().fold(1u64, |count, &side| count.saturating_mul(side.max(1).into()));
            let excess = format!("a launch of {size:?} is over the limit of {} invocations", Self::MAX_INVOCATIONS);
            require(count <= Self::MAX_INVOCATIONS, &excess)?;
        }
        for table in dispatch.launch.tables().into_iter().flatten() {
            require(!matches!(table.start, Pointer::Bytes(_)), "a table must be in a buffer")?;
            self.check_pointer(&table.start)?;
        }
        if let Some((command, size)) = dispatch.launch.command() {
            let is_short = matches!(command, Pointer::Bytes(bytes) if bytes.len() < size);
            require(!is_short, &format!("this indirect command takes {size} bytes"))?;
            self.check_pointer(command)?;
        }
        check_data(&dispatch.push_constants)?;
        let is_new = seen.insert(std::sync::Arc::as_ptr(&dispatch.bindings).cast());
        for binding in dispatch.bindings.iter().filter(|_| is_new) {
            let checked = binding.descriptors.iter().try_for_each(|it| self.check_descriptor(it));
            checked.map_err(|cause| format!("set {}, binding {}: {cause}", binding.set, binding.binding))?;
        }
        Ok(())
    }

    fn check_descriptor(&self, descriptor: &Descriptor) -> Checked {
        descriptor.sampler().map(|sampler| get(&self.samplers, sampler)).transpose()?;
        match *descriptor {
            Descriptor::Buffer { range, .. } => self.check_span(range.into()),
            Descriptor::TexelBuffer(range, format) => {
                check_plain(format)?;
                self.check_span(range.into())
            }
            Descriptor::Image { view, .. } => self.check_view(view),
            Descriptor::TopLevel(structure) => self.check_level(structure, Level::Top),
            Descriptor::Sampler(_) | Descriptor::Null | Descriptor::Unwritten => Ok(()),
        }
    }

    fn check_view(&self, view: ImageView) -> Checked {
        let Image { name, format, mip_levels, layers, .. } = get(&self.images, view.image)?;
        let within =
            |first: u32, count: u32, all: u32| count > 0 && first.checked_add(count).is_some_and(|end| end <= all);
        if !within(view.base_level, view.levels, *mip_levels) || !within(view.base_layer, view.layers, *layers) {
            return Err(format!("the view is outside the {mip_levels} levels and {layers} layers of `{name}`"));
        }
        require(
            view.format.can_view(*format),
            &format!("`{name}` is {format}, which cannot be viewed as {}", view.format),
        )
    }

    fn check_builds(&self, builds: &[Build], seen: &mut HashSet<*const ()>) -> Checked {
        let targets: HashSet<_> = builds.iter().map(|build| build.target).collect();
        require(targets.len() == builds.len(), "one step builds a structure twice")?;
        for build in builds {
            let level = builds[0].inputs.level();
            require(build.inputs.level() == level, "one step builds structures of both levels")?;
            build.update_of.into_iter().chain([build.target]).try_for_each(|it| self.check_level(it, level))?;
            let is_shared = build.update_of.is_some_and(|source| source != build.target && targets.contains(&source));
            require(!is_shared, "one step builds a structure, and updates another from it")?;
            if seen.insert(std::sync::Arc::as_ptr(&build.inputs).cast()) {
                let name = &self.structures[build.target].name;
                self.check_inputs(&build.inputs).map_err(|cause| format!("`{name}` {cause}"))?;
            }
        }
        Ok(())
    }

    fn check_inputs(&self, inputs: &Inputs) -> Checked {
        if inputs.count() >= Self::MAX_PRIMITIVES {
            return Err(format!("is over the limit of {} primitives", Self::MAX_PRIMITIVES));
        }
        let wrong = |cause| format!("has a wrong input: {cause}");
        inputs.pointers().into_iter().try_for_each(|pointer| self.check_pointer(pointer)).map_err(wrong)?;
        match inputs {
            Inputs::Geometries(all) => {
                let formats: Vec<_> = all.iter().filter_map(|it| Some(it.triangles()?.format)).collect();
                require(formats.is_empty() || formats.len() == all.len(), "holds both triangles and boxes")?;
                let unfit = formats.iter().find(|it| it.is_compressed() || it.component() != Scalar::Float(32));
                unfit.map_or(Ok(()), |format| Err(format!("has vertices of {format}, which cannot be positions")))
            }
            Inputs::Instances(all) => {
                let mut levels = all.iter().filter_map(|it| it.bottom_level);
                levels.try_for_each(|level| self.check_level(level, Level::Bottom)).map_err(wrong)
            }
            Inputs::InstanceArray(_) => Ok(()),
        }
    }

    fn check_expectation(&self, expectation: &Expectation) -> Checked {
        self.size_of(expectation.resource)?;
        match (&expectation.condition, expectation.resource) {
            (
                Condition::SameAs(other) | Condition::RootMeanSquare { other, .. } | Condition::Histogram { other, .. },
                _,
            ) => self.size_of(*other).map(drop),
            (Condition::Color(color), _) => check_plain(color.format),
            (Condition::Reference(_), Resource::Image(image)) => check_plain(self.images[image].format),
            (Condition::Reference(_), Resource::Buffer(_)) | (Condition::Values(_), _) => Ok(()),
        }
    }

    fn check_level(&self, structure: Handle<Structure>, level: Level) -> Checked {
        let structure = get(&self.structures, structure)?;
        let word = if level == Level::Top { "top" } else { "bottom" };
        if structure.level == level { Ok(()) } else { Err(format!("`{}` is no {word} level", structure.name)) }
    }

    fn check_pointer(&self, pointer: &Pointer) -> Checked {
        if let Pointer::Buffer { buffer, .. } = pointer { get(&self.buffers, *buffer).map(drop) } else { Ok(()) }
    }

    fn check_span(&self, Span { resource, offset, size }: Span) -> Checked {
        let length = self.size_of(resource)?;
        if offset.checked_add(size).is_some_and(|end| end <= length) {
            return Ok(());
        }
        Err(format!("{size} bytes at {offset} do not fit in the {length} of `{}`", self.name_of(resource)))
    }

    fn size_of(&self, resource: Resource) -> Checked<usize> {
        match resource {
            Resource::Buffer(buffer) => get(&self.buffers, buffer).map(|it| it.data.bytes.len()),
            Resource::Image(image) => get(&self.images, image).map(|it| it.bytes.len()),
        }
    }
}

fn check_data(Data { bytes, addresses }: &Data) -> Checked {
    check_size(bytes.len())?;
    require(addresses.iter().all(|offset| offset.saturating_add(8) <= bytes.len()), "an address lies past the data")
}

fn check_image(image: &Image) -> Checked {
    image.check_extent()?;
    require((1..=image.most_levels()).contains(&image.mip_levels), "it cannot have that many mip levels")?;
    let (needed, given) = (image.level_offset(image.mip_levels), image.bytes.len());
    check_size(needed)?;
    if needed == given { Ok(()) } else { Err(format!("it takes {needed} bytes, but has {given}")) }
}

fn check_size(size: usize) -> Checked {
    let limit = Job::MAX_RESOURCE_BYTES;
    if size <= limit { Ok(()) } else { Err(format!("it takes more than the limit of {limit} bytes")) }
}

fn check_plain(format: Format) -> Checked {
    if format.is_compressed() { Err(format!("{format} is compressed, so it can only be sampled")) } else { Ok(()) }
}

fn get<T>(store: &Store<T>, handle: Handle<T>) -> Checked<&T> {
    store.get(handle.index()).ok_or_else(|| "it names an object of another job".into())
}

fn require(holds: bool, cause: &str) -> Checked {
    if holds { Ok(()) } else { Err(cause.into()) }
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.cause)
    }
}

impl std::error::Error for Malformed {}

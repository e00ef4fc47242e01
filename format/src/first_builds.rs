//! Which acceleration structures a job file builds before its first step.

use std::collections::{BTreeSet, HashMap, HashSet};

use spvray_job::{Descriptor, Dispatch, Handle, Inputs, Job, Level, Pipeline, Step, Structure};

/// The structures that no step fills before their first use, or at all.
pub fn used_before_built(job: &Job) -> BTreeSet<Handle<Structure>> {
    let (mut unfilled, mut found) = (BTreeSet::from_iter(job.structures.handles()), BTreeSet::new());
    let (mut reaches, mut seen) = (HashMap::new(), HashSet::new());
    for step in &job.steps {
        let (used, filled): (Vec<_>, Vec<_>) = match step {
            _ if unfilled.is_empty() => break,
            Step::Dispatch(dispatch)
                if seen.insert((dispatch.pipeline, std::sync::Arc::as_ptr(&dispatch.bindings))) =>
            {
                let reach = reaches.entry(dispatch.pipeline).or_insert_with(|| Reach::of(job, dispatch.pipeline));
                (reach.top_levels(job, dispatch), Vec::new())
            }
            Step::Build(builds) => {
                let used = builds.iter().flat_map(|it| bottom_levels(job, &it.inputs).into_iter().chain(it.update_of));
                (used.collect(), builds.iter().map(|build| build.target).collect())
            }
            Step::CopyStructure(copy) => (vec![copy.from], vec![copy.to]),
            Step::Dispatch(_) | Step::Write { .. } | Step::Fill { .. } | Step::Copy { .. } | Step::Expect(_) => {
                continue;
            }
        };
        found.extend(used.into_iter().filter(|structure| unfilled.remove(structure)));
        filled.iter().for_each(|structure| _ = unfilled.remove(structure));
    }
    found.append(&mut unfilled);
    found
}

/// Those that a build may refer to.
pub fn bottom_levels(job: &Job, inputs: &Inputs) -> Vec<Handle<Structure>> {
    match inputs {
        Inputs::Geometries(_) => Vec::new(),
        Inputs::Instances(all) => all.iter().filter_map(|instance| instance.bottom_level).collect(),
        Inputs::InstanceArray(_) => with_addresses(job, Level::Bottom).collect(),
    }
}

fn with_addresses(job: &Job, level: Level) -> impl Iterator<Item = Handle<Structure>> {
    job.structures
        .handles()
        .filter(move |&it| job.structures[it].level == level && job.structures[it].address.is_some())
}

/// How a pipeline's shaders get at top levels.
struct Reach {
    /// The sets and bindings that they use.
    slots: HashSet<(u32, u32)>,
    by_address: bool,
}

impl Reach {
    fn of(job: &Job, pipeline: Handle<Pipeline>) -> Self {
        let shaders: Vec<_> = job.pipelines[pipeline].shaders().into_iter().map(|it| &job.shaders[it]).collect();
        let variables = shaders.iter().flat_map(|it| it.module.interface(&it.entry).unwrap_or_default());
        Self {
            slots: variables.filter(|it| it.used).filter_map(|it| it.slot.map(|it| (it.set, it.binding))).collect(),
            by_address: shaders.iter().any(|shader| shader.module.finds_structures_by_address()),
        }
    }

    fn top_levels(&self, job: &Job, dispatch: &Dispatch) -> Vec<Handle<Structure>> {
        let bindings = dispatch.bindings.iter().filter(|it| self.slots.contains(&(it.set, it.binding)));
        let descriptors = bindings.flat_map(|binding| &binding.descriptors);
        let bound = descriptors.filter_map(Descriptor::top_level);
        bound.chain(with_addresses(job, Level::Top).filter(|_| self.by_address)).collect()
    }
}

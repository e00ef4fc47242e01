//! The steps `build` and `update`, and the builds that come before every step.

use std::collections::{HashMap, HashSet};

use spvray_format::words::BUILD_FLAGS;
use spvray_format::{bottom_levels, used_before_built};
use spvray_job::{Build, Handle, Inputs, Level, Step, Structure, build_flags};

use super::meshes::{self, STRUCTURE_KEYS};
use super::node::Node;
use super::{Loader, step_kinds};
use crate::Result;

impl<'a> Loader<'a> {
    pub(super) fn describe_structures(&mut self) -> Result<()> {
        let (mut addresses, allowed) = (HashSet::new(), self.needed_flags());
        for node in [self.root.section("meshes")?, self.root.section("top_levels")?].concat() {
            let target = self.scope.structure(node.key, node)?;
            let Structure { level, address, .. } = self.job.structures[target];
            let inputs = if level == Level::Top {
                self.instances(node.with_keys(&[&["instances", "bytes"], &STRUCTURE_KEYS[..]].concat())?)?
            } else if address.is_some_and(|address| !addresses.insert(address)) {
                return Err(node.get("address").unwrap_or(node).error("another mesh has this address"));
            } else {
                self.geometries(node, &self.scope.mesh(node.key, node)?.1)?.map(Inputs::Geometries)
            };
            let given = flags(node)?;
            self.descriptions.extend(inputs.map(|inputs| (target, build(target, inputs, given, allowed))));
        }
        Ok(())
    }

    /// What a build with no `flags` must allow, for the sake of later steps and of shaders.
    fn needed_flags(&self) -> u32 {
        let steps = step_kinds::all(self.root);
        let flag = |key, flag| if steps.iter().any(|step| step.get(key).is_some()) { flag } else { 0 };
        let moves = |node: &Node| ["end_positions", "end_vertices"].iter().any(|key| node.get(key).is_some());
        let mut owners = self.root.section("meshes").unwrap_or_default().into_iter().chain(steps.iter().copied());
        let has_moving_mesh = owners.any(|owner| moves(&owner) || owner.several("geometries").iter().any(moves));
        let motion = if has_moving_mesh || self.job.traces_in_time() { build_flags::MOTION } else { 0 };
        flag("update", build_flags::ALLOW_UPDATE) | flag("compact", build_flags::ALLOW_COMPACTION) | motion
    }

    /// `kind` is the key `build` or `update`.
    pub(super) fn builds(&mut self, step: Node<'a>, kind: Node<'a>) -> Result<Vec<Step>> {
        let (names, mut targets, mut builds) = (kind.one_or_more(), HashSet::new(), Vec::new());
        if names.len() != 1 {
            step.forbid(&["geometries", "instances", "from"], "for several structures")?;
        }
        for name in names {
            let target = self.scope.structure(name.string()?, name)?;
            if !targets.insert(target) {
                return Err(name.error("one step builds a structure only once"));
            }
            let mut build = self.build_of(step, name, target)?;
            build.flags = flags(step)?.unwrap_or(build.flags);
            let source = step.read("from", |from| self.structure_like(from, target))?;
            builds.push(Build { update_of: (kind.key == "update").then(|| source.unwrap_or(target)), ..build });
        }
        Ok(Step::building(builds).collect())
    }

    /// With the step's own inputs, or else the structure's.
    fn build_of(&mut self, step: Node<'a>, name: Node<'a>, target: Handle<Structure>) -> Result<Build> {
        let level = self.job.structures[target].level;
        let own = if level == Level::Top {
            step.forbid(&["geometries"], "for a top level")?;
            self.instances(step)?
        } else {
            step.forbid(&["instances"], "for a mesh")?;
            let model = step.read("geometries", |list| self.listed_model(list))?;
            model.map(|model| self.geometries(step, &model)).transpose()?.flatten().map(Inputs::Geometries)
        };
        let entry = self.entry(name.string()?).unwrap_or(name);
        match (own, self.descriptions.get(&target)) {
            (Some(inputs), Some(described)) => Ok(build(target, inputs, flags(entry)?, described.flags)),
            (Some(inputs), None) => Ok(build(target, inputs, flags(entry)?, self.needed_flags())),
            (None, described) => described.cloned().ok_or_else(|| undescribed(entry, level)),
        }
    }

    /// The structure that a node names, which must be of the same level as `other`.
    pub(super) fn structure_like(&self, node: Node, other: Handle<Structure>) -> Result<Handle<Structure>> {
        match self.job.structures[other].level {
            Level::Bottom => self.scope.mesh(node.string()?, node).map(|(mesh, _)| mesh),
            Level::Top => self.scope.top_level(node.string()?, node),
        }
    }

    fn entry(&self, name: &str) -> Option<Node<'a>> {
        ["meshes", "top_levels"].into_iter().find_map(|section| self.root.get(section)?.get(name))
    }

    /// Puts before all steps the builds of the structures that would otherwise be used with nothing in them.
    /// Gives the builds of all that may be built so.
    pub(super) fn add_first_builds(&mut self) -> Result<Vec<Build>> {
        let (mut entries, mut withheld) = (HashMap::new(), HashSet::new());
        for node in [self.root.section("meshes")?, self.root.section("top_levels")?].concat() {
            let structure = self.scope.structure(node.key, node)?;
            entries.insert(structure, node);
            withheld.extend(node.read("built", Node::boolean)?.filter(|built| !built).map(|_| structure));
        }
        let mut wanted = used_before_built(&self.job);
        let mut builds = Vec::new();
        for level in [Level::Top, Level::Bottom] {
            let is_due = |it: &Handle<Structure>| self.job.structures[*it].level == level && !withheld.contains(it);
            for target in wanted.clone().into_iter().filter(is_due) {
                let entry = entries.get(&target).copied();
                let described = self.descriptions.get(&target).cloned();
                let build = described.ok_or_else(|| undescribed(entry.unwrap_or(self.root), level))?;
                wanted.extend(bottom_levels(&self.job, &build.inputs));
                builds.push(build);
            }
        }
        self.job.steps.splice(..0, Step::building(builds));
        let allowed = self.job.structures.handles().filter(|structure| !withheld.contains(structure));
        Ok(allowed.filter_map(|structure| self.descriptions.remove(&structure)).collect())
    }
}

/// With the flags that were `given`, or else those that its inputs need and the `needed` ones.
fn build(target: Handle<Structure>, inputs: Inputs, given: Option<u32>, needed: u32) -> Build {
    // A bottom level that stands still needs no motion, and instances in memory are laid out as the user says.
    let needed = if let Inputs::Instances(_) = inputs { needed } else { needed & !build_flags::MOTION };
    let build = Build::new(target, inputs);
    Build { flags: given.unwrap_or(build.flags | needed), ..build }
}

fn flags(owner: Node) -> Result<Option<u32>> {
    owner.read("flags", |flags| flags.flags(&BUILD_FLAGS, u32::MAX))
}

fn undescribed(entry: Node, level: Level) -> crate::Error {
    if level == Level::Top { entry.error("this needs `instances` or `bytes`") } else { meshes::undescribed(entry) }
}

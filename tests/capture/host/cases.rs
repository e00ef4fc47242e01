//! The cases, and what spvray must say of each.

use super::plan::{
    Builds, Command, Descriptors, Ending, Fate, Launches, Linking, Memory, Mesh, Modules, Plan, Reference, Shaders,
    Timeline, Version,
};

pub struct Case {
    pub name: String,
    pub expected: Expected,
    pub(super) plan: Plan,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expected {
    /// The program makes this many dispatches that trace, all legal, and exits with 0.
    Pass {
        dispatches: u32,
    },
    /// A finding of this kind, whose message holds this debug name.
    Finding {
        kind: &'static str,
        object: &'static str,
    },
    /// The first of two dispatches is refused for using this extension, and the second passes.
    Refusal {
        extension: &'static str,
    },
    NothingTraced,
    /// The program traces legally until it is killed.
    Endless,
    /// The program traces once, legally, and exits with this status.
    Exit(i32),
    /// The program traces once, legally, and aborts.
    Abort,
}

/// Each fault is followed by its twin, `NAME-twin`.
pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for &(name, kind, object, change) in FAULTS {
        cases.push(case(name, Expected::Finding { kind, object }, |plan| change(plan, true)));
        cases.push(case(&format!("{name}-twin"), Expected::Pass { dispatches: 1 }, |plan| change(plan, false)));
    }
    cases.extend(HABITS.iter().map(|&(name, change)| case(name, Expected::Pass { dispatches: 1 }, change)));
    cases.extend([
        case("resubmitted", Expected::Pass { dispatches: 3 }, |p| p.resubmissions = 2),
        case("two-devices", Expected::Pass { dispatches: 2 }, |p| p.second_device = true),
        case("labels", Expected::Pass { dispatches: 2 }, |p| p.launches = Launches::Labelled),
        case("descriptor-buffer", Expected::Refusal { extension: "VK_EXT_descriptor_buffer" }, |p| {
            (p.version, p.launches) = (Version::V1_3, Launches::DescriptorBufferFirst);
        }),
        case("nothing-traced", Expected::NothingTraced, |p| p.launches = Launches::None),
        case("endless", Expected::Endless, |p| p.ending = Ending::Never),
        case("exit-7", Expected::Exit(7), |p| p.ending = Ending::Exit7),
        case("abort", Expected::Abort, |p| p.ending = Ending::Abort),
    ]);
    cases
}

fn case(name: &str, expected: Expected, change: impl Fn(&mut Plan)) -> Case {
    let mut plan = Plan { faulty: matches!(expected, Expected::Finding { .. }), ..Plan::default() };
    change(&mut plan);
    Case { name: name.to_owned(), expected, plan }
}

/// A name, a finding's kind and object, and a change that makes the fault if told `true` and the twin otherwise.
type Fault = (&'static str, &'static str, &'static str, fn(&mut Plan, bool));

const FAULTS: &[Fault] = &[
    ("table-past-buffer", "table-range", "hit-table", |p, wrong| p.hit_table.extra_records = if wrong { 2 } else { 1 }),
    ("raygen-size", "table-range", "raygen-table", |p, wrong| p.raygen_table.extra_records = wrong.into()),
    ("table-stride", "misaligned-record", "hit-table", |p, wrong| {
        p.hit_table.stride_halves = if wrong { 1 } else { 2 };
    }),
    ("table-address", "misaligned-record", "hit-table", |p, wrong| {
        p.hit_table.address_halves = if wrong { 1 } else { 2 };
    }),
    // The twin's junk lies just past the region.
    ("junk-handle", "wrong-group", "hit-table", |p, wrong| p.hit_table.junk_record = Some(if wrong { 1 } else { 2 })),
    ("stray-instance", "instance-reference", "scene-tlas", |p, wrong| {
        p.reference = if wrong { Reference::Stray } else { Reference::Null };
    }),
    ("destroyed-before-build", "instance-reference", "right-blas", |p, wrong| {
        p.mesh.fate = Fate::DestroyedBeforeTopLevel;
        p.reference = if wrong { Reference::RightMesh } else { Reference::LeftMesh };
    }),
    ("destroyed-before-trace", "instance-reference", "right-blas", |p, wrong| {
        p.mesh.fate = Fate::DestroyedAfterTopLevel;
        p.reference = if wrong { Reference::RightMesh } else { Reference::LeftMesh };
    }),
    ("trace-before-build", "unbuilt-structure", "scene-tlas", |p, wrong| {
        p.builds = if wrong { Builds::AfterLaunch } else { Builds::BeforeLaunch };
    }),
    ("update-changes-count", "illegal-update", "right-blas", |p, wrong| {
        p.mesh = Mesh { dropped_by_update: wrong.into(), ..updated() };
    }),
    ("update-not-allowed", "build-flags", "right-blas", |p, wrong| p.mesh = Mesh { allow_update: !wrong, ..updated() }),
    ("count-past-indices", "build-range", "right-indices", |p, wrong| p.mesh.extra_triangles = wrong.into()),
    ("offset-past-indices", "build-range", "right-indices", |p, wrong| {
        p.mesh = Mesh { first_triangle: if wrong { 2 } else { 1 }, ..padded() };
    }),
    ("offset-past-vertices", "build-range", "right-vertices", |p, wrong| {
        p.mesh = Mesh { first_vertex: if wrong { 4 } else { 3 }, ..padded() };
    }),
    ("unset-push-constants", "unset-push-constant", "grid-pipeline", |p, wrong| p.skip_push_constants = wrong),
];

fn updated() -> Mesh {
    Mesh { fate: Fate::Updated, allow_update: true, ..Mesh::default() }
}

fn padded() -> Mesh {
    Mesh { padding: 1, first_triangle: 1, first_vertex: 3, ..Mesh::default() }
}

/// A name, and a legal change that leaves one dispatch.
type Habit = (&'static str, fn(&mut Plan));

const HABITS: &[Habit] = &[
    ("plain", |_| {}),
    ("vulkan-1.1", |p| p.version = Version::V1_1),
    ("vulkan-1.3", |p| p.version = Version::V1_3),
    ("vulkan-1.4", |p| p.version = Version::V1_4),
    ("secondary", |p| p.secondary = true),
    ("submit2", |p| (p.version, p.submit2) = (Version::V1_3, true)),
    ("timeline", |p| p.timeline = Timeline::SignalledEarly),
    ("timeline-late", |p| p.timeline = Timeline::SignalledLate),
    ("timeline-late-submit2", |p| (p.version, p.submit2, p.timeline) = (Version::V1_3, true, Timeline::SignalledLate)),
    ("push-descriptors", |p| p.descriptors = Descriptors::Pushed),
    ("template", |p| p.descriptors = Descriptors::Templated),
    ("push-template", |p| p.descriptors = Descriptors::PushedByTemplate),
    ("copied-descriptors", |p| p.descriptors = Descriptors::Copied),
    ("partly-bound", |p| p.shaders = Shaders::PartlyBoundArray),
    ("update-after-bind", |p| p.descriptors = Descriptors::UpdatedAfterBind),
    ("dynamic-offset", |p| p.descriptors = Descriptors::DynamicOffset),
    ("libraries", |p| p.linking = Linking::Libraries),
    // On lavapipe, the validation layer crashes on this unless `VK_LAYER_UNIQUE_HANDLES=0` is set.
    ("deferred", |p| p.linking = Linking::Deferred),
    ("inline-modules", |p| (p.version, p.modules) = (Version::V1_3, Modules::Inline)),
    ("modules-destroyed", |p| p.modules = Modules::DestroyedEarly),
    ("specialization", |p| p.specialize = true),
    ("staging", |p| p.memory = Memory::Staged),
    ("suballocated", |p| p.memory = Memory::Suballocated),
    ("aliased", |p| p.memory = Memory::Aliased),
    ("compaction", |p| p.mesh.fate = Fate::Compacted),
    ("update", |p| p.mesh = updated()),
    ("inputs-freed", |p| p.free_inputs = true),
    ("computed-vertices", |p| p.builds = Builds::AfterCompute),
    ("instance-pointers", |p| p.instance_pointers = true),
    ("indirect", |p| p.command = Command::TraceIndirect),
    ("indirect2", |p| p.command = Command::TraceIndirect2),
    ("query", |p| p.command = Command::Query),
    ("query-indirect", |p| p.command = Command::QueryIndirect),
    ("images", |p| p.shaders = Shaders::Images),
];

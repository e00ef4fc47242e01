//! What an update may not change, and what vertices, boxes and instances may not be.

use glam::DMat3;

use super::contents::{BoxList, Contents, Primitives, TriangleList};
use super::fault::{Change, Fault, Flaw};
use crate::build_flags::{ALLOW_MICROMAP_DATA_UPDATE, ALLOW_MICROMAP_UPDATE, PREFER_FAST_BUILD, PREFER_FAST_TRACE};
use crate::instance_flags::{FORCE_NO_OPAQUE, FORCE_OPAQUE};
use crate::{Build, Geometry, Handle, Inputs, Instance, Motion, Structure, Transform};

/// The first thing that an update changes and may not, by Vulkan's "Acceleration Structure Update Rules".
pub fn update(build: &Build, new: &Contents, old_flags: u32, old_inputs: &Inputs, old: &Contents) -> Option<Fault> {
    let fault = |geometry, change| Fault { geometry, ..Fault::of(build.target, Flaw::Changed(change)) };
    if build.flags != old_flags {
        return Some(fault(None, Change::Flags(old_flags, build.flags)));
    }
    let (Inputs::Geometries(was), Inputs::Geometries(is)) = (old_inputs, &*build.inputs) else {
        let (was, is) = (old_inputs.count(), build.inputs.count());
        let count = (was != is).then_some(Change::PrimitiveCount(was, is));
        let is_active = |it: &Instance| it.bottom_level.is_some();
        let pairs = old.instances().iter().map(is_active).zip(new.instances().iter().map(is_active));
        return count.or_else(|| activity(pairs)).map(|change| fault(None, change));
    };
    if was.len() != is.len() {
        return Some(fault(None, Change::GeometryCount(was.len(), is.len())));
    }
    (0..is.len()).find_map(|index| {
        let data = || changed_data(&old.geometries()[index].0, &new.geometries()[index].0);
        changed_description(&was[index], &is[index], old_flags).or_else(data).map(|change| fault(Some(index), change))
    })
}

fn changed_description(was: &Geometry, is: &Geometry, flags: u32) -> Option<Change> {
    if (was.opaque, was.no_duplicate_any_hit) != (is.opaque, is.no_duplicate_any_hit) {
        return Some(Change::GeometryFlags);
    }
    if was.primitive_count != is.primitive_count {
        return Some(Change::PrimitiveCount(was.primitive_count.into(), is.primitive_count.into()));
    }
    let (was, is) = match (was.triangles(), is.triangles()) {
        (Some(was), Some(is)) => (was, is),
        (None, None) => return None,
        (Some(_), None) | (None, Some(_)) => return Some(Change::GeometryType),
    };
    let index_types = [was, is].map(|it| it.indices.as_ref().map(|&(_, ty)| ty));
    let may_swap = flags & (ALLOW_MICROMAP_UPDATE | ALLOW_MICROMAP_DATA_UPDATE) != 0;
    let changes = [
        (was.micromap.is_some() != is.micromap.is_some() || !may_swap && was.micromap != is.micromap, Change::Micromap),
        (was.format != is.format, Change::VertexFormat(was.format, is.format)),
        (was.vertex_count != is.vertex_count, Change::VertexCount(was.vertex_count, is.vertex_count)),
        (index_types[0] != index_types[1], Change::IndexType),
        (was.transform.is_some() != is.transform.is_some(), Change::Transform { added: is.transform.is_some() }),
    ];
    changes.into_iter().find_map(|(changed, change)| changed.then_some(change))
}

fn changed_data(was: &Primitives, is: &Primitives) -> Option<Change> {
    let count = was.count().min(is.count());
    if let (Primitives::Triangles(was), Primitives::Triangles(is)) = (was, is)
        && let Some(at) = (0..3 * count).find(|&at| was.index(at) != is.index(at))
    {
        return Some(Change::Index { at, was: was.index(at), is: is.index(at) });
    }
    activity((0..count).map(|primitive| (was.is_active(primitive), is.is_active(primitive))))
}

/// `pairs` tell whether each primitive or instance was active, and whether it is.
fn activity(pairs: impl Iterator<Item = (bool, bool)>) -> Option<Change> {
    pairs.enumerate().find(|(_, (was, is))| was != is).map(|(item, (_, active))| Change::Activity { item, active })
}

/// The pairs of a build's flags that exclude each other.
pub fn flags(build: &Build) -> impl Iterator<Item = Fault> {
    let pairs =
        [(PREFER_FAST_TRACE | PREFER_FAST_BUILD, false), (ALLOW_MICROMAP_UPDATE | ALLOW_MICROMAP_DATA_UPDATE, true)];
    let given = pairs.into_iter().filter(|&(pair, _)| build.flags & pair == pair);
    given.map(|(_, of_micromaps)| Fault::of(build.target, Flaw::ExclusiveFlags { of_micromaps }))
}

/// Each kind of flaw in each geometry, or among the instances.
pub fn flaws(structure: Handle<Structure>, contents: &Contents) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (index, (primitives, _)) in contents.geometries().iter().enumerate() {
        let found = match primitives {
            Primitives::Triangles(triangles) => of_triangles(structure, index, triangles),
            Primitives::Boxes(boxes) => of_boxes(structure, index, boxes),
        };
        faults.extend(found.into_iter().flatten());
        if let Primitives::Triangles(TriangleList { transform: Some(transform), count: 1.., .. }) = primitives {
            let singular = (!is_invertible(transform)).then_some(Flaw::SingularGeometry(*transform));
            faults.extend(Fault::first_of(structure, Some(index), singular.into_iter()));
        }
    }
    let active = || contents.instances().iter().enumerate().filter(|(_, it)| it.bottom_level.is_some());
    let singular =
        active().filter_map(|(instance, it)| Some(Flaw::SingularTransform { instance, transform: singular(it)? }));
    let torn = active().filter(|(_, it)| it.flags & FORCE_OPAQUE != 0 && it.flags & FORCE_NO_OPAQUE != 0);
    faults.extend(Fault::first_of(structure, None, singular));
    faults.extend(Fault::first_of(structure, None, torn.map(|(instance, _)| Flaw::ForcedBothWays { instance })));
    faults
}

fn of_triangles(structure: Handle<Structure>, geometry: usize, list: &TriangleList) -> [Option<Fault>; 2] {
    let (vertex_count, indexed) = (list.vertex_count, list.indices.is_some());
    let beyond = (0..list.count).filter(|&triangle| list.corners(triangle).iter().any(|&index| index >= vertex_count));
    let beyond =
        beyond.map(|triangle| Flaw::VertexIndex { triangle, indices: list.corners(triangle), vertex_count, indexed });
    let stray = (0..list.count).map(|triangle| (triangle, list.stored(triangle))).filter(|(_, corners)| {
        corners.iter().all(|at| !at[0].is_nan()) && corners.as_flattened().iter().any(|it| it.is_nan())
    });
    let stray = stray.map(|(triangle, corners)| Flaw::NanInTriangle { triangle, corners });
    [Fault::first_of(structure, Some(geometry), beyond), Fault::first_of(structure, Some(geometry), stray)]
}

fn of_boxes(structure: Handle<Structure>, geometry: usize, list: &BoxList) -> [Option<Fault>; 2] {
    let active = || (0..list.count).map(|index| (index, list.get(index))).filter(|(_, [min, _])| !min[0].is_nan());
    let stray = active().filter(|(_, corners)| corners.as_flattened().iter().any(|it| it.is_nan()));
    let inverted = active().filter(|(_, [min, max])| (0..3).any(|axis| min[axis] > max[axis]));
    [
        Fault::first_of(structure, Some(geometry), stray.map(|(index, corners)| Flaw::NanInBox { index, corners })),
        Fault::first_of(
            structure,
            Some(geometry),
            inverted.map(|(index, corners)| Flaw::InvertedBox { index, corners }),
        ),
    ]
}

/// A matrix of an instance that cannot be inverted, if it has one.
fn singular(instance: &Instance) -> Option<Transform> {
    let matrices = match instance.motion.as_deref() {
        None => std::slice::from_ref(&instance.transform),
        Some(Motion::Matrix(ends)) => ends,
        Some(Motion::Srt(_)) => &[],
    };
    matrices.iter().copied().find(|it| !is_invertible(it))
}

/// Each geometry's first triangle for which its micromap has nothing.
pub fn micromaps(structure: Handle<Structure>, contents: &Contents) -> impl Iterator<Item = Fault> {
    contents.geometries().iter().enumerate().filter_map(move |(index, (primitives, _))| {
        let Primitives::Triangles(TriangleList { micromap: Some(micromap), count, .. }) = primitives else {
            return None;
        };
        let flaw = |triangle| Some(Flaw::Micromap { triangle, flaw: micromap.subdivision(triangle).err()? });
        Fault::first_of(structure, Some(index), (0..*count).filter_map(flaw))
    })
}

fn is_invertible(transform: &Transform) -> bool {
    let linear = DMat3::from_cols_array_2d(&transform.map(|[x, y, z, _]| [x, y, z].map(f64::from)));
    linear.determinant() != 0.0 && transform.as_flattened().iter().all(|value| value.is_finite())
}

//! Keeps what micromaps are built from, and gives it to the geometries that use them.

use std::sync::Arc;

use spvray_job::{Inputs, Micromap, MicromapTriangle, Primitives};

use super::readback::Source;
use super::snapshots::{Claim, Snapshots, Wanted};
use super::timeline::Sequel;
use crate::record::work::{Attachment, MicromapBuild};
use crate::track::{Objects, Supported};

/// What to read before some builds, and what then to do.
pub fn prepare(objects: &Objects, builds: &[MicromapBuild]) -> (Vec<Source>, Sequel) {
    let mut wanted = Wanted::default();
    // How far the data reaches is known only once the triangles are read.
    let mut claim = |build: &MicromapBuild| -> Supported<_> {
        let size = build.count.saturating_mul(build.stride.max(MicromapTriangle::SIZE as u64));
        let triangles = wanted.add_address(objects, "a micromap's triangles", build.triangles, size)?;
        Ok([triangles, wanted.add_address(objects, "a micromap's states", build.data, u64::MAX)?])
    };
    let claimed: Vec<_> = builds.iter().map(|build| (build.clone(), claim(build))).collect();
    let sources = wanted.sources();
    let sequel: Sequel = Box::new(move |context, bytes| {
        let snapshots = bytes.map(|bytes| wanted.keep(context, bytes));
        for (build, claims) in claimed {
            let snapshots = snapshots.as_ref().map_err(String::clone);
            build.target.fill(snapshots.and_then(|snapshots| Ok(contents(&build, claims?, snapshots))));
        }
    });
    (sources, sequel)
}

fn contents(build: &MicromapBuild, [triangles, data]: [Claim; 2], snapshots: &Snapshots) -> Micromap {
    let bytes = triangles.read(snapshots, usize::MAX);
    let starts = (0..build.count).map(|index| index.saturating_mul(build.stride) as usize);
    let triangles = starts.take(bytes.len()).map_while(|start| bytes.get(start..)?.first_chunk());
    let triangles: Vec<_> = triangles.map(MicromapTriangle::from_bytes).collect();
    let ends = triangles.iter().filter(|it| it.check(usize::MAX).is_ok()).map(|it| it.offset as usize + it.size());
    Micromap {
        data: data.read(snapshots, ends.max().unwrap_or(0)).into(),
        triangles: triangles.into(),
        ..Micromap::default()
    }
}

/// The indices of each, if it has any.
pub fn claim_indices(objects: &Objects, all: &[Attachment], wanted: &mut Wanted) -> Supported<Vec<Option<Claim>>> {
    let claim = |it: &Attachment| {
        let size = it
            .index_stride
            .saturating_mul(it.count.saturating_sub(1).into())
            .saturating_add(it.index_type?.size() as u64);
        Some(wanted.add_address(objects, "a micromap's indices", it.indices, size))
    };
    all.iter().map(claim).map(Option::transpose).collect()
}

pub fn attach(
    inputs: &mut Inputs,
    all: &[Attachment],
    indices: &[Option<Claim>],
    snapshots: &Snapshots,
) -> Supported<()> {
    let Inputs::Geometries(geometries) = inputs else { return Ok(()) };
    for (it, indices) in all.iter().zip(indices) {
        let contents = it.micromap.as_ref().map(|micromap| micromap.contents()).transpose()?.unwrap_or_default();
        let indices = indices.as_ref().zip(it.index_type).map(|(claim, ty)| {
            let bytes = claim.read(snapshots, usize::MAX);
            let all = Micromap::read_indices(&bytes, ty.size(), it.index_stride as usize);
            // With a stride of 0, every triangle has the one index.
            if it.index_stride == 0 { all.repeat(it.count as usize) } else { all }
        });
        if let Primitives::Triangles(triangles) = &mut geometries[it.geometry].primitives {
            triangles.micromap = Some(Arc::new(Micromap { indices, base_triangle: it.base_triangle, ..contents }));
        }
    }
    Ok(())
}

//! A record's rays as a glTF scene, in world space, with the primitives that they met and those primitives' instances.

mod file;

use std::collections::BTreeMap;

use glam::Vec3;
use spvray_accel::{Geometry, Instance, Ray, Tlas};
use spvray_interp::record::{Path, Primitive, Record, Unseen};
use spvray_report::explain::{MAX_SEARCHES, words};

use self::file::{File, Mode, Paint};

/// The most primitives of whole instances. An instance that would pass it is left out.
const MAX_PRIMITIVES: usize = 1 << 21;

const HIT: Paint = Paint { name: "hit", colour: [0.1, 0.9, 0.2, 1.0], lit: false };
const MISS: Paint = Paint { name: "miss", colour: [1.0, 0.1, 0.1, 1.0], lit: false };
const CANDIDATE: Paint = Paint { name: "candidate", colour: [0.1, 0.4, 1.0, 1.0], lit: false };
const CULLED: Paint = Paint { name: "not seen", colour: [1.0, 0.6, 0.0, 1.0], lit: false };
const INSTANCE: Paint = Paint { name: "instance", colour: [0.7, 0.7, 0.7, 0.35], lit: true };

pub fn rays(record: &Record) -> Vec<u8> {
    let (mut file, mut instances) = (File::default(), BTreeMap::new());
    let reach = reach(record);
    for path in record.paths() {
        let (origin, direction) = (Vec3::from(path.ray.origin), Vec3::from(path.ray.direction));
        let (end, outcome, paint) = match &path.hit {
            Some(hit) => (hit.hit.t, "hit", HIT),
            None => (path.ray.t_max.min(path.ray.t_min + reach / direction.length()), "miss", MISS),
        };
        let ends = [path.ray.t_min, end].map(|t| origin + t * direction);
        file.add(&format!("ray {}: {outcome}", path.number), Mode::Lines, &ends, paint);

        let Some(scene) = path.scene else { continue };
        for (primitive, paint) in met(path) {
            let name = format!("ray {}, {}: {}", path.number, paint.name, words::primitive(primitive));
            let (mode, points) = one(record.scenery.scene(scene), primitive, &path.ray);
            file.add(&name, mode, &points, paint);
            instances.insert((scene, primitive.hit.instance), (primitive.mesh.clone(), path.ray));
        }
        if path.number <= MAX_SEARCHES {
            instances.extend(
                record.scenery.bystanders(path).into_iter().map(|it| ((scene, it.instance), (it.mesh, path.ray))),
            );
        }
    }
    let mut room = MAX_PRIMITIVES;
    // What moves is drawn where the last of its rays saw it.
    for ((scene, index), (mesh, ray)) in instances {
        let instance = record.scenery.scene(scene).instance(index);
        let count = geometries(instance).iter().map(|it| it.triangles().len() + 8 * it.boxes().len()).sum();
        let Some(left) = room.checked_sub(count) else { continue };
        room = left;
        let name = format!("instance {index} of {mesh}");
        let triangles = geometries(instance)
            .iter()
            .flat_map(|it| (0..).map_while(|index| it.triangle_at(index, ray.moment())))
            .flatten();
        file.add(&name, Mode::Triangles, &placed(instance, &ray, triangles), INSTANCE);
        let boxes = geometries(instance).iter().flat_map(Geometry::boxes).flat_map(edges);
        file.add(&name, Mode::Lines, &placed(instance, &ray, boxes), Paint { lit: false, ..INSTANCE });
    }
    file.finish()
}

/// The hit, the other candidates, and what was culled in front of the hit.
fn met(path: &Path) -> impl Iterator<Item = (&Primitive, Paint)> {
    let others = path.candidates.iter().filter(|it| it.fate != spvray_interp::record::Fate::Closest);
    let culled = path.unseen.iter().filter(|it| {
        matches!(it.reason, Unseen::Culled(_)) && path.hit.as_ref().is_none_or(|hit| it.primitive.hit.t < hit.hit.t)
    });
    let hit = path.hit.iter().map(|hit| (hit, HIT));
    hit.chain(others.map(|it| (&it.primitive, CANDIDATE))).chain(culled.map(|it| (&it.primitive, CULLED)))
}

/// How long to draw a miss: a little further than anything that a ray met or passed.
fn reach(record: &Record) -> f32 {
    let furthest = |path: &Path| {
        let (origin, speed) = (Vec3::from(path.ray.origin), Vec3::from(path.ray.direction).length());
        let passed = if path.number <= MAX_SEARCHES { record.scenery.bystanders(path) } else { Vec::new() };
        let corners = passed.into_iter().filter_map(|it| it.bounds).flatten().map(|it| origin.distance(it.into()));
        met(path).map(|(it, _)| it.hit.t * speed).chain(corners).filter(|it| it.is_finite()).fold(0.0, f32::max)
    };
    Some(1.25 * record.paths().map(furthest).fold(0.0, f32::max)).filter(|&reach| reach > 0.0).unwrap_or(1.0)
}

fn geometries(instance: &Instance) -> &[Geometry] {
    instance.blas.as_ref().map_or(&[], |blas| blas.geometries())
}

fn one(scene: &Tlas, Primitive { hit, .. }: &Primitive, ray: &Ray) -> (Mode, Vec<Vec3>) {
    let instance = scene.instance(hit.instance);
    let (geometry, index) = (&geometries(instance)[hit.geometry as usize], hit.primitive as usize);
    match hit.triangle {
        true => {
            (Mode::Triangles, placed(instance, ray, geometry.triangle_at(index, ray.moment()).into_iter().flatten()))
        }
        false => (Mode::Lines, placed(instance, ray, edges(&geometry.boxes()[index]))),
    }
}

/// The ends of a box's twelve edges.
fn edges(corners: &[[f32; 3]; 2]) -> impl Iterator<Item = [f32; 3]> {
    let ends = (0..8).flat_map(|low| [1, 2, 4].map(|axis| [low, low | axis])).filter(|[low, high]| low != high);
    ends.flatten().map(|corner: usize| [0, 1, 2].map(|axis| corners[corner >> axis & 1][axis]))
}

/// A node's matrix cannot shear, and an instance's can, so points are moved here.
fn placed(instance: &Instance, ray: &Ray, points: impl IntoIterator<Item = [f32; 3]>) -> Vec<Vec3> {
    let transform = instance.transform_for(ray);
    let moved = |[x, y, z]: [f32; 3]| transform.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3]);
    points.into_iter().map(|point| moved(point).into()).collect()
}

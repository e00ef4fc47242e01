//! The scenes that a record's rays went through, and where things stand when a ray crosses none of them.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{Affine3A, Mat3, Vec3};
use spvray_accel::{Blas, Hit, Instance, Ray, Tlas};
use spvray_job::{Handle, Job, Structure, Transform};

use super::story::{Path, Primitive};
use crate::bind::scene::Scenes;

/// The most instances that [`Scenery::bystanders`] returns.
const MAX_BYSTANDERS: usize = 3;

pub struct Scenery {
    scenes: Arc<Scenes>,
    /// By structure.
    names: Vec<Arc<str>>,
}

/// An instance that a ray's line does not cross.
#[derive(Clone, Debug)]
pub struct Bystander {
    pub instance: u32,
    pub mesh: Arc<str>,
    pub transform: Transform,
    /// The least and greatest corner in world space. `None` if it is inactive, or has no primitive.
    pub bounds: Option<[[f32; 3]; 2]>,
    /// A change with which the ray would cross it, and the `t` of that.
    pub remedy: Option<(Remedy, f32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// The transform's twelve numbers are read as four columns of three.
    ReadByColumns,
    /// The transform's first three columns are transposed.
    Transpose,
    /// The ray points the other way.
    Reverse,
}

impl Scenery {
    pub(super) fn new(job: &Job, scenes: Arc<Scenes>) -> Self {
        Self { scenes, names: job.structures.iter().map(|structure| structure.name.as_str().into()).collect() }
    }

    pub fn name(&self, scene: Handle<Structure>) -> &str {
        &self.names[scene.index()]
    }

    /// # Panics
    /// Unless it is the scene of one of the record's paths.
    pub fn scene(&self, scene: Handle<Structure>) -> &Tlas {
        self.scenes.top_level(scene).expect("a path names its scene only if that was built")
    }

    fn mesh(&self, scene: Handle<Structure>, instance: u32) -> Arc<str> {
        self.scenes.bottom_level(scene, instance).map_or_else(Arc::default, |mesh| self.names[mesh.index()].clone())
    }

    pub(super) fn primitive(&self, scene: Option<Handle<Structure>>, ray: &Ray, hit: Hit) -> Primitive {
        let scene = scene.expect("a ray meets primitives only in a scene");
        let instance @ &Instance { custom_index, mask, sbt_offset, flags, .. } =
            self.scene(scene).instance(hit.instance);
        let (mesh, micro_triangle) = (self.mesh(scene, hit.instance), instance.micro_triangle(&hit));
        Primitive {
            hit,
            mesh,
            custom_index,
            mask,
            sbt_offset,
            flags,
            micro_triangle,
            normal: normal(self.scene(scene), ray, &hit),
        }
    }

    /// For a ray whose line crosses nothing, the instances most likely to have been meant: those that a common mistake
    /// would have moved off it, and then those nearest to its direction.
    pub fn bystanders(&self, path: &Path) -> Vec<Bystander> {
        let Some(scene) = path.scene.filter(|_| path.crosses_nothing()) else { return Vec::new() };
        let (tlas, ray) = (self.scene(scene), &path.ray);
        let mut remedies = HashMap::new();
        let reversed = Ray { direction: ray.direction.map(|component| -component), ..*ray };
        let trials = [
            (Remedy::ReadByColumns, moved(tlas, by_columns).survey(ray)),
            (Remedy::Transpose, moved(tlas, transposed).survey(ray)),
            (Remedy::Reverse, tlas.survey(&reversed)),
        ];
        for (remedy, crossings) in trials {
            crossings.iter().for_each(|it| _ = remedies.entry(it.hit.instance).or_insert((remedy, it.hit.t)));
        }
        let mut extents = HashMap::new();
        let bystander = |(instance, index): (&Instance, u32)| {
            let extent =
                instance.blas.as_ref().and_then(|it| *extents.entry(Arc::as_ptr(it)).or_insert_with(|| extent(it)));
            Bystander {
                instance: index,
                mesh: self.mesh(scene, index),
                transform: instance.transform_for(ray),
                bounds: extent.and_then(|extent| placed(extent, &instance.transform_for(ray))),
                remedy: remedies.get(&index).copied(),
            }
        };
        let mut all: Vec<_> = tlas.instances().iter().zip(0..).map(bystander).collect();
        let angle = |it: &Bystander| {
            let towards = |[min, max]: [[f32; 3]; 2]| Vec3::from(min).midpoint(max.into()) - Vec3::from(ray.origin);
            it.bounds.map_or(0.0, |bounds| -towards(bounds).normalize_or_zero().dot(ray.direction.into()))
        };
        all.sort_by(|a, b| b.remedy.is_some().cmp(&a.remedy.is_some()).then(angle(a).total_cmp(&angle(b))));
        all.truncate(MAX_BYSTANDERS);
        all
    }
}

fn normal(scene: &Tlas, ray: &Ray, hit: &Hit) -> Option<[f32; 3]> {
    let [a, b, c] = scene.vertices(hit, ray).filter(|_| hit.triangle)?.map(Vec3::from);
    // The rows of the inverse are the columns of its transpose, which is what takes normals to the world.
    let to_world = Mat3::from_cols_array_2d(&scene.world_to_object(hit.instance, ray).map(|[x, y, z, _]| [x, y, z]));
    // Adding zero turns -0 into 0.
    Some(((to_world * (b - a).cross(c - a)).normalize_or_zero() + 0.0).into())
}

fn moved(tlas: &Tlas, change: fn(&Transform) -> Transform) -> Tlas {
    Tlas::build(tlas.instances().iter().map(|it| Instance { transform: change(&it.transform), ..it.clone() }).collect())
}

fn by_columns(transform: &Transform) -> Transform {
    [0, 1, 2].map(|row| [0, 1, 2, 3].map(|column| transform.as_flattened()[3 * column + row]))
}

fn transposed(transform: &Transform) -> Transform {
    [0, 1, 2].map(|row| [transform[0][row], transform[1][row], transform[2][row], transform[row][3]])
}

fn bounds(points: impl Iterator<Item = Vec3>) -> Option<[[f32; 3]; 2]> {
    let each = points.filter(|point| !point.is_nan()).map(|point| [point; 2]);
    each.reduce(|[min, max], [point, _]| [min.min(point), max.max(point)]).map(|corners| corners.map(Vec3::into))
}

fn extent(blas: &Blas) -> Option<[[f32; 3]; 2]> {
    let points = blas.geometries().iter().flat_map(|it| [it.triangles().as_flattened(), it.boxes().as_flattened()]);
    bounds(points.flatten().map(|&point| point.into()))
}

fn placed(extent: [[f32; 3]; 2], transform: &Transform) -> Option<[[f32; 3]; 2]> {
    let to_world = Affine3A::from_cols_array_2d(&[0, 1, 2, 3].map(|column| transform.map(|row| row[column])));
    let corner = |corner: usize| Vec3::from([0, 1, 2].map(|axis| extent[corner >> axis & 1][axis]));
    bounds((0..8).map(|index| to_world.transform_point3(corner(index))))
}

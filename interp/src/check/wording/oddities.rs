//! What is legal, and hardly ever meant. It breaks no rule.

use spvray_job::Job;

use super::Note;
use crate::bind::cells::Owner;
use crate::check::fault::Oddity;

pub fn note(job: &Job, oddity: &Oddity) -> Note {
    let message = match *oddity {
        Oddity::UnusedAnyHit(shader) => {
            format!("the any-hit shader `{}` never runs, since all its geometry is opaque", job.shaders[shader].name)
        }
        Oddity::UnfilledImage(owner) => {
            let name = if let Owner::Resource(image) = owner { job.name_of(image) } else { "" };
            format!("`{name}` is read before anything fills it: it is zero here, and in an application may be NaN")
        }
        Oddity::OverlappingVertices { mesh, geometry, stride, format } => format!(
            "the vertices in geometry {geometry} of `{}` overlap: they are {format}, with a stride of {stride} bytes",
            job.structures[mesh].name
        ),
        Oddity::HitOutsideBox { point, corners: [min, max] } => {
            format!(
                "a hit is at {point:?} in object space, outside its box from {min:?} to {max:?}: a device may miss it"
            )
        }
        Oddity::StaleMesh(mesh) => format!(
            "the buffer of `{}` has been written since it was built, and rays meet it as it was",
            job.structures[mesh].name
        ),
        Oddity::EveryRayMisses { count } => format!("all {count} rays meet nothing; `explain` shows what one passes"),
    };
    Note::new("", message)
}

//! From translated instructions to a program.
//!
//! [`simplify`], [`tables`] and [`dead`] remove what glslang's loads, stores and calls leave behind, and [`loops`] moves
//! work out of loops. [`shadow`] adds the tracking of undefined values to a checked program. [`fuse`] merges operations,
//! [`allocate`] finds registers, with the help of [`fill`] if they run short, and [`emit`] writes the result down.
//! [`stops`] finds where its lanes can be regrouped. No pass changes a bit of what a shader computes.

mod allocate;
mod bits;
mod blocks;
mod dead;
pub mod emit;
mod fill;
mod fuse;
mod liveness;
mod loops;
mod packing;
mod shadow;
mod simplify;
pub mod stops;
mod tables;
pub mod uniformity;
mod vary;

use spvray_job::{Handle, Shader};
use spvray_module::Result;

use super::context::{Lowering, Pass, Purpose};
use crate::code::finding_kind::Checks;
use crate::code::ir::Body;

/// Optimises a translated shader, and adds what `lowering` asks for.
pub fn run(mut body: Body, shader: &Shader, handle: Handle<Shader>, lowering: &mut Lowering) -> Result<Body> {
    blocks::tidy(&mut body);
    if let Err((site, cause)) = blocks::verify(&body) {
        return Err(shader.module.instruction(body.sites[site.0 as usize].instruction).invalid(cause));
    }
    // This comes first, so that probes cannot change the layout. The search for races goes by the order of accesses.
    if lowering.runs(Pass::DeferExits) && lowering.checks != Checks::All {
        loops::defer_exits(&mut body);
    }
    // The first round folds branches, which lets the second forward more.
    optimise(&mut body, lowering);
    optimise(&mut body, lowering);
    packing::note(&mut body, &shader.module);
    if lowering.purpose == Purpose::Vary {
        body = vary::add(body, shader);
        optimise(&mut body, lowering);
    }
    if lowering.checks != Checks::Off {
        let nans = (lowering.checks == Checks::All).then_some((&mut lowering.origins, handle));
        body = shadow::add(body, nans);
        optimise(&mut body, lowering);
    }
    if lowering.runs(Pass::Hoist) && loops::hoist(&mut body) {
        optimise(&mut body, lowering);
    }
    if lowering.runs(Pass::Fuse) {
        fuse::run(&mut body);
    }
    Ok(body)
}

fn optimise(body: &mut Body, lowering: &Lowering) {
    if lowering.runs(Pass::Simplify) {
        simplify::run(body);
        blocks::tidy(body);
        tables::run(body);
    }
    if lowering.runs(Pass::RemoveDeadCode) {
        dead::remove(body, lowering.checks != Checks::Off);
    }
}

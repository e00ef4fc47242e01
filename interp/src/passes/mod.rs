//! From translated instructions to a program.
//!
//! [`simplify`] and [`dead`] remove what glslang's loads, stores and calls leave behind. [`shadow`] adds the tracking of
//! undefined values to a checked program. [`fuse`] merges operations, [`allocate`] finds registers, and [`emit`] writes
//! the result down. No pass changes a bit of what a shader computes.

mod allocate;
mod blocks;
mod dead;
mod emit;
mod fuse;
mod shadow;
mod simplify;
mod vary;

use spvray_job::{Handle, Job, Shader};

use crate::check::Origins;
use crate::descriptor::Slots;
use crate::ir::Body;
use crate::program::Program;
use crate::{Checks, Result, translate};

/// What a program is lowered for. Only the last can change what it computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Run,
    Cover,
    Record,
    Vary,
}

/// What all the programs of a job share.
pub struct Lowering {
    pub purpose: Purpose,
    pub checks: Checks,
    pub subgroup_size: u32,
    pub origins: Origins,
    pub slots: Slots,
}

impl Lowering {
    pub fn new(purpose: Purpose, checks: Checks, subgroup_size: u32) -> Self {
        Self { purpose, checks, subgroup_size, origins: Origins::default(), slots: Slots::default() }
    }

    pub fn lower(&mut self, job: &Job, handle: Handle<Shader>) -> Result<Program> {
        let shader = &job.shaders[handle];
        let (mut body, signature) = translate::translate(shader, handle, self)?;
        blocks::tidy(&mut body);
        if let Err((site, cause)) = blocks::verify(&body) {
            return Err(shader.module.instruction(body.sites[site.0 as usize].instruction).invalid(cause).into());
        }
        let checked = self.checks != Checks::Off;
        // The first round folds branches, which lets the second forward more.
        optimise(&mut body, checked);
        optimise(&mut body, checked);
        if self.purpose == Purpose::Vary {
            body = vary::add(body, shader);
        }
        if checked {
            let nans = (self.checks == Checks::All).then_some((&mut self.origins, handle));
            body = shadow::add(body, nans);
            optimise(&mut body, checked);
        }
        fuse::run(&mut body);
        emit::program(body, signature).ok_or_else(|| {
            let entry = shader.module.instruction(shader.entry.instruction);
            entry.unsupported("a shader whose live values and variables take over 256 KiB").into()
        })
    }
}

fn optimise(body: &mut Body, checked: bool) {
    simplify::run(body);
    blocks::tidy(body);
    dead::remove(body, checked);
}

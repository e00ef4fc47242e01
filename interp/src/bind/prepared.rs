//! What does not change while a job runs: its programs.

use std::collections::BTreeSet;
use std::sync::Arc;

use fearless_simd::Level;
use spvray_job::{Handle, Job, Shader};

use super::cancellation::Cancellation;
use super::options::Options;
use crate::Result;
use crate::code::descriptor::Slots;
use crate::code::finding_kind::FindingKind;
use crate::code::origin::Origins;
use crate::code::program::{Action, Program};
use crate::code::site::{At, Spot};
use crate::lower::context::{Lowering, Pass, Purpose};
use crate::lower::lower;

pub struct Prepared {
    pub job: Arc<Job>,
    pub options: Options,
    pub purpose: Purpose,
    pub level: Level,
    /// By shader; `None` for one that no dispatch uses.
    programs: Vec<Option<Program>>,
    pub origins: Origins,
    pub slots: Slots,
    pub cancellation: Cancellation,
}

impl Prepared {
    /// Lowers the shaders that some dispatch uses.
    pub fn new(job: Arc<Job>, options: Options, purpose: Purpose) -> Result<Self> {
        let (mut programs, mut lowering) = lower_used(&job, &options, purpose, None)?;
        // The layout of its callers decides which lanes a callee runs with. And lanes that leave a loop in different
        // rounds must not seem to disagree on an index.
        let minds_layout = |it: &Program| it.is_callee() && it.depends_on_company() || it.signature.compares_indices;
        if programs.iter().flatten().any(minds_layout) {
            (programs, lowering) = lower_used(&job, &options, purpose, Some(Pass::DeferExits))?;
        }
        let level = if options.simd { Level::new() } else { Level::baseline() };
        let Lowering { origins, slots, .. } = lowering;
        let cancellation = options.cancellation.clone();
        Ok(Self { job, options, purpose, level, programs, origins, slots, cancellation })
    }

    /// The same job and cancellation, with the shaders lowered anew.
    pub fn lowered_for(&self, purpose: Purpose, options: Options) -> Result<Self> {
        Ok(Self { cancellation: self.cancellation.clone(), ..Self::new(self.job.clone(), options, purpose)? })
    }

    pub fn program(&self, shader: Handle<Shader>) -> &Program {
        self.programs[shader.index()].as_ref().expect("the shaders of every dispatched pipeline are lowered")
    }

    pub fn is_lowered(&self, shader: Handle<Shader>) -> bool {
        self.programs[shader.index()].is_some()
    }

    pub fn program_count(&self) -> usize {
        self.programs.iter().flatten().count()
    }

    /// The effects of every shader that the job runs.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.programs.iter().flatten().flat_map(Program::actions)
    }

    pub fn at(&self, Spot { shader, site }: Spot) -> At {
        At { shader, instruction: self.program(shader).sites[site.0 as usize].instruction }
    }

    pub fn reports(&self, kind: FindingKind) -> bool {
        kind == FindingKind::StepBudget || kind.level() <= self.options.checks && !self.options.allow.contains(&kind)
    }
}

fn lower_used(
    job: &Job,
    options: &Options,
    purpose: Purpose,
    also_skipped: Option<Pass>,
) -> Result<(Vec<Option<Program>>, Lowering)> {
    let used: BTreeSet<_> = job.dispatches().flat_map(|dispatch| job.pipelines[dispatch.pipeline].shaders()).collect();
    let mut lowering = Lowering::new(purpose, options.checks, job.subgroup_size);
    lowering.skipped_passes.extend(options.skipped_passes.iter().copied().chain(also_skipped));
    let program = |shader| used.contains(&shader).then(|| lower(job, shader, &mut lowering)).transpose();
    let programs = job.shaders.handles().map(program).collect::<Result<_>>()?;
    Ok((programs, lowering))
}

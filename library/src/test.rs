//! Small tests: one function, one shader or a list of rays.
//!
//! A test is one more step of its job, which runs alone. A shader may leave a result undefined, and that is a finding
//! only if the result is read. Which will be is not known until after the run. So the run asks for them all; if that
//! finds an undefined value, each read runs its case again, and asks for just what was read.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use spvray_interp::{FindingKind, Machine, Options, Outcome, Region};
use spvray_job::Resource;
use spvray_module::{Form, Shape};
use spvray_scenes::job_file::SmallTest;

use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::hit::Hit;
use crate::job::Job;
use crate::loaded::Loaded;
use crate::outputs::Outputs;
use crate::run::Run;
use crate::view::{Memory, View};

/// A small test, from [`Job::call`], [`Job::invoke`] or [`Job::trace`].
///
/// It has the job's resources as they are before the first step. The job's own steps do not run, and its `findings`
/// are not expected.
#[derive(Clone, Debug)]
#[must_use]
pub struct Test {
    job: Job,
}

/// What one case of a [`Test`] gave.
#[derive(Clone)]
pub struct Results {
    run: Arc<Shared>,
    case: usize,
}

/// Reads a [`Hit`], without making its serde form a promise.
#[derive(Deserialize)]
#[serde(remote = "Hit")]
struct HitResults {
    t: f32,
    instance: u32,
    custom_index: u32,
    geometry: u32,
    primitive: u32,
    front_face: bool,
    barycentrics: [f32; 2],
}

struct Shared {
    outputs: Outputs,
    test: SmallTest,
    /// Of one case's results.
    shape: Shape,
    /// If some result is undefined, how to run a case again.
    recheck: Option<Options>,
}

impl Job {
    /// A test of one function: `SHADER.FUNCTION`, or its name alone if the job has one shader.
    ///
    /// Choose among overloads by their types, as in `mix(vec3, float)`.
    #[track_caller]
    pub fn call(&self, function: &str) -> Test {
        Test::new(self, "call", function)
    }

    /// A test of one any-hit, closest-hit, intersection, miss or callable shader, with no ray to start it.
    #[track_caller]
    pub fn invoke(&self, shader: &str) -> Test {
        Test::new(self, "invoke", shader)
    }

    /// A test of what rays hit in a top level. Any-hit and intersection shaders take part.
    #[track_caller]
    pub fn trace(&self, top_level: &str) -> Test {
        Test::new(self, "trace", top_level)
    }
}

impl Test {
    #[track_caller]
    fn new(job: &Job, kind: &str, subject: &str) -> Self {
        Self { job: job.clone().set(&format!("steps[].{kind}"), subject) }
    }

    /// Gives a function's arguments in order, as a tuple or an array, or by name, as a struct.
    ///
    /// An `out` parameter needs none, if it comes last or the others are named.
    #[track_caller]
    pub fn args(self, arguments: impl Serialize) -> Self {
        self.set("cases[0].given", arguments)
    }

    /// Gives one input, or a part of one, to every case.
    ///
    /// An input is a parameter, a global variable, `payload`, `callable_data`, `attributes`, or a built-in such as
    /// `gl_WorldRayDirectionEXT`. For rays it is an operand of `traceRayEXT`, such as `flags` or `cull_mask`.
    #[track_caller]
    pub fn given(self, input: &str, value: impl Serialize) -> Self {
        self.set(&format!("given.{input}"), value)
    }

    /// Sets another key of the test's step, such as `push_constants.seed`, `record.value` or `pipeline`.
    #[track_caller]
    pub fn set(self, key: &str, value: impl Serialize) -> Self {
        Self { job: self.job.set(&format!("steps[-1].{key}"), value) }
    }

    /// Runs one case.
    ///
    /// # Errors
    /// For bad input, and for any finding that is not allowed.
    pub fn run(&self) -> Result<Results> {
        Ok(Results { run: Shared::of(&self.job)?, case: 0 })
    }

    /// Runs up to 65,535 cases together, which is far quicker than one by one. Each is as for [`args`](Self::args).
    #[track_caller]
    pub fn run_each(&self, cases: impl IntoIterator<Item = impl Serialize>) -> Result<Vec<Results>> {
        #[derive(Serialize)]
        struct Case<T> {
            given: T,
        }
        let cases: Vec<_> = cases.into_iter().map(|given| Case { given }).collect();
        let run = Shared::of(&self.clone().set("cases", &cases).job)?;
        Ok((0..cases.len()).map(|case| Results { run: run.clone(), case }).collect())
    }

    /// Runs a [`Job::trace`] test, and returns what each ray hits.
    ///
    /// A ray is `(origin, direction)` or `(origin, direction, t_min, t_max)`.
    #[track_caller]
    pub fn hits(&self, rays: impl IntoIterator<Item = impl Serialize>) -> Result<Vec<Option<Hit>>> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Read(#[serde(with = "HitResults")] Hit);
        let hit = |results: &Results| results.get::<bool>("hit")?.then(|| Ok(results.get::<Read>("")?.0)).transpose();
        self.run_each(rays)?.iter().map(hit).collect()
    }
}

impl Shared {
    fn of(job: &Job) -> Result<Arc<Self>> {
        let mut typed = job.resolve()?;
        let test = typed.small_tests.pop().expect("the last step is a small test");
        let steps = &mut typed.job.steps;
        let dispatch = steps.iter().rposition(|step| matches!(step, spvray_job::Step::Dispatch(_)));
        let builds = spvray_job::Step::building(std::mem::take(&mut typed.first_builds));
        steps.splice(..dispatch.expect("a small test has a dispatch"), builds);
        typed.job.expected_findings.clear();

        let size = test.interface.results_size();
        let (all, cases) = (vec![1; size as usize], test.cases as usize);
        let want_all = |machine: &mut Machine| (0..cases).for_each(|case| want(machine, &test, case, &all));
        let loaded = Loaded::new(typed);
        let (machine, mut run) = execute(&loaded, &job.options, want_all)?;
        let coverage = Coverage(spvray_report::coverage::of_job(&loaded.job, &job.path, &run.outcome.coverage));
        let recheck = undefined(&run.outcome).next().map(|_| Options { threads: 1, ..job.options.clone() });
        if recheck.is_some() {
            (_, run) = execute(&loaded, &job.options, |_| {})?;
        }
        let shape =
            Shape { size, form: Form::Struct { name: "results".into(), members: test.interface.results().into() } };
        let outputs = Outputs::new(loaded, &machine, Run::new(run, coverage))?;
        Ok(Arc::new(Self { outputs, test, shape, recheck }))
    }
}

/// Takes every step of a job, once `prepare` has had the machine.
fn execute(
    loaded: &Loaded,
    options: &Options,
    prepare: impl FnOnce(&mut Machine),
) -> Result<(Machine, spvray_report::run::Run)> {
    let mut machine = Machine::new(loaded.job.clone(), options).map_err(Error::of_report)?;
    prepare(&mut machine);
    let run = spvray_report::run::Run::on_cpu(&mut machine, &|_| {}).map_err(Error::of_report)?;
    Ok((machine, run))
}

fn want(machine: &mut Machine, test: &SmallTest, case: usize, wanted: &[u8]) {
    machine.write(Resource::Buffer(test.given), test.interface.wants_of(case), wanted);
}

fn undefined(outcome: &Outcome) -> impl Iterator<Item = &spvray_interp::Finding> {
    outcome.findings.iter().filter(|finding| finding.kind == FindingKind::UndefinedValue)
}

impl Results {
    /// What the function returned.
    pub fn returned<T: DeserializeOwned>(&self) -> Result<T> {
        self.get("return")
    }

    /// Reads a result, or a part of one such as `payload.color`. An empty key reads them all, as a struct.
    ///
    /// | Test | Results |
    /// |---|---|
    /// | `call` | `return`, each parameter that the function writes, and each global variable that it uses |
    /// | `invoke` | `payload` or `callable_data` |
    /// | of an any-hit shader | also `ignored` and `terminated` |
    /// | of an intersection shader | `hit`; and `t`, `kind` and `attributes` of the closest that it reported |
    /// | `trace` | `hit`; the fields of [`Hit`], and `kind`; and `payload`, if an any-hit shader takes one |
    ///
    /// What describes a hit can be read as an `Option`, which is `None` if there was no hit.
    ///
    /// # Errors
    /// If the key or the type does not fit; and with a finding, if the shader left that value undefined.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        let Shared { outputs, test, shape, recheck } = &*self.run;
        let size = shape.size as usize;
        let row = &outputs.bytes[&Resource::Buffer(test.results)][self.case * size..][..size];
        let mut memory = Memory::new(row);
        memory.absent = test.interface.absent_in(row);
        memory.touched = recheck.as_ref().map(|_| RefCell::new(vec![0; size]));
        let value = View::new(shape, &memory).read(key, 0)?;
        if let (Some(options), Some(touched)) = (recheck, memory.touched) {
            let region = Some(Region { origin: [self.case as u32, 0], size: [1, 1] });
            let want_read = |machine: &mut Machine| want(machine, test, self.case, &touched.into_inner());
            let (_, run) = execute(&outputs.loaded, &Options { region, ..options.clone() }, want_read)?;
            let findings: Vec<_> = undefined(&run.outcome).map(Finding::new).collect();
            if !findings.is_empty() {
                return Err(Error::of_run(findings, Vec::new()));
            }
        }
        Ok(value)
    }

    /// The job's buffers and images, once every case has run.
    pub fn outputs(&self) -> &Outputs {
        &self.run.outputs
    }
}

impl fmt::Debug for Results {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "case {} of {:#}", self.case, self.run.shape)
    }
}

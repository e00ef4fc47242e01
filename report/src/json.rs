//! Results as JSON. The fields of these structs are promised keys: add to them, and never rename one.

use std::collections::BTreeSet;

use serde::Serialize;
use spvray_interp::DispatchStats;
use spvray_oracle::report::{Report, Summary};

/// One line, with the keys of each object in the order of the alphabet.
pub fn text(value: &impl Serialize) -> String {
    serde_json::to_value(value).expect("every key is a string").to_string()
}

/// All that there is to say of bad input.
#[derive(Serialize)]
pub struct Refusal<'a> {
    error: Error<'a>,
}

#[derive(Serialize)]
pub struct Error<'a> {
    message: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    column: Option<u32>,
}

#[derive(Serialize)]
pub struct Run<'a> {
    device: &'a str,
    build_seconds: f64,
    dispatches: Vec<Dispatch<'a>>,
    findings: Vec<FindingOfRun<'a>>,
    expectations: usize,
    failures: Vec<String>,
    printed: Vec<Printed<'a>>,
    warnings: &'a BTreeSet<String>,
}

#[derive(Serialize)]
struct Dispatch<'a> {
    pipeline: &'a str,
    seconds: f64,
    invocations: u64,
    rays: u64,
    live_share: Option<f64>,
}

#[derive(Serialize)]
struct Printed<'a> {
    dispatch: usize,
    launch_id: [u32; 3],
    text: &'a str,
}

#[derive(Serialize)]
pub struct Comparison<'a> {
    #[serde(flatten)]
    summary: Summary,
    findings: Vec<Finding<'a>>,
    leads: Vec<Finding<'a>>,
}

/// What `run --vary` adds. Its findings are those that only variations make.
#[derive(Serialize)]
pub struct Varied<'a> {
    #[serde(flatten)]
    summary: Summary,
    findings: Vec<Finding<'a>>,
}

#[derive(Serialize)]
struct FindingOfRun<'a> {
    #[serde(flatten)]
    finding: Finding<'a>,
    expected: bool,
}

#[derive(Serialize)]
pub struct Finding<'a> {
    kind: &'static str,
    message: &'a str,
    rule: &'a str,
    at: Option<Location<'a>>,
    related: Vec<Remark<'a>>,
    stage: Option<&'a str>,
    shader: Option<&'a str>,
    chain: Vec<Remark<'a>>,
    dispatch: Option<usize>,
    count: u64,
    launch_ids: &'a [[u32; 3]],
}

#[derive(Serialize)]
struct Remark<'a> {
    label: &'a str,
    at: Location<'a>,
}

#[derive(Serialize)]
pub struct Location<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
    text: Option<&'a str>,
    module: &'a str,
    index: u32,
    instruction: &'a str,
}

impl<'a> Refusal<'a> {
    pub fn new(error: &'a spvray_scenes::Error) -> Self {
        Self { error: Error::new(error) }
    }
}

impl<'a> Error<'a> {
    pub fn new(error: &'a spvray_scenes::Error) -> Self {
        let place = error.place.as_ref();
        Self {
            message: &error.message,
            file: place.map(|place| place.file.as_str()),
            line: place.and_then(|place| place.line),
            column: place.and_then(|place| place.column),
        }
    }
}

impl<'a> Run<'a> {
    pub fn new(run: &'a crate::run::Run) -> Self {
        let outcome = &run.outcome;
        let dispatch = |&DispatchStats { ref pipeline, seconds, invocations, rays, live_share }: &'a _| Dispatch {
            pipeline,
            seconds,
            invocations,
            rays,
            live_share,
        };
        let finding = |it| FindingOfRun { finding: Finding::new(it), expected: run.expected.contains(&it.kind) };
        let printed =
            |it: &'a spvray_interp::Printed| Printed { dispatch: it.dispatch, launch_id: it.launch_id, text: &it.text };
        Self {
            device: &run.device,
            build_seconds: outcome.build_seconds,
            dispatches: outcome.dispatches.iter().map(dispatch).collect(),
            findings: outcome.findings.iter().map(finding).collect(),
            expectations: outcome.expectations,
            failures: run.failures(),
            printed: outcome.printed.iter().map(printed).collect(),
            warnings: &outcome.warnings,
        }
    }
}

impl<'a> Comparison<'a> {
    /// `findings` are the reference run's.
    pub fn new(report: &'a Report, findings: &'a [spvray_interp::Finding]) -> Self {
        let leads = report.comparison.leads.iter().map(Finding::new).collect();
        Self { summary: report.summary(), findings: findings.iter().map(Finding::new).collect(), leads }
    }
}

impl<'a> Varied<'a> {
    pub fn new(report: &'a Report) -> Self {
        Self { summary: report.summary(), findings: report.comparison.leads.iter().map(Finding::new).collect() }
    }
}

impl<'a> Finding<'a> {
    pub fn new(finding: &'a spvray_interp::Finding) -> Self {
        let remark = |it: &'a spvray_interp::Remark| Remark { label: &it.label, at: Location::new(&it.at) };
        Self {
            kind: finding.kind.name(),
            message: &finding.message,
            rule: &finding.rule,
            at: finding.at.as_ref().map(Location::new),
            related: finding.related.iter().map(remark).collect(),
            stage: finding.shader.as_ref().map(|(stage, _)| stage.as_str()),
            shader: finding.shader.as_ref().map(|(_, name)| name.as_str()),
            chain: finding.chain.iter().map(remark).collect(),
            dispatch: finding.dispatch,
            count: finding.count,
            launch_ids: &finding.launch_ids,
        }
    }
}

impl<'a> Location<'a> {
    pub fn new(at: &'a spvray_module::Location) -> Self {
        let source = at.source.as_ref();
        Self {
            file: source.map(|line| line.file.as_str()),
            line: source.map(|line| line.number),
            text: source.and_then(|line| line.text.as_deref()),
            module: &at.module,
            index: at.index,
            instruction: &at.instruction,
        }
    }
}

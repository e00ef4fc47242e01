//! Results as JSON. The keys are a promise: add to them, and never rename one.

use std::path::PathBuf;

use serde_json::{Value, json};
use spvray_interp::{DispatchStats, Finding, Printed, Remark};
use spvray_module::Location;
use spvray_scenes::Error;

use super::execute::Run;

pub fn error(error: &Error) -> Value {
    let place = error.place.as_ref();
    json!({
        "message": error.message,
        "file": place.map(|place| &place.file),
        "line": place.and_then(|place| place.line),
        "column": place.and_then(|place| place.column),
    })
}

pub fn paths(paths: &[PathBuf]) -> Value {
    paths.iter().map(|path| path.display().to_string()).collect()
}

pub fn run(run: &Run) -> Value {
    let outcome = &run.outcome;
    let marked = |it: &Finding| {
        let mut value = finding(it);
        value["expected"] = run.expected.contains(&it.kind).into();
        value
    };
    json!({
        "device": run.device,
        "build_seconds": outcome.build_seconds,
        "dispatches": Vec::from_iter(outcome.dispatches.iter().map(dispatch)),
        "findings": Vec::from_iter(outcome.findings.iter().map(marked)),
        "expectations": outcome.expectations,
        "failures": run.failures(),
        "printed": Vec::from_iter(outcome.printed.iter().map(printed)),
        "warnings": outcome.warnings,
    })
}

fn dispatch(DispatchStats { pipeline, seconds, invocations, rays }: &DispatchStats) -> Value {
    json!({ "pipeline": pipeline, "seconds": seconds, "invocations": invocations, "rays": rays })
}

fn printed(Printed { dispatch, launch_id, text }: &Printed) -> Value {
    json!({ "dispatch": dispatch, "launch_id": launch_id, "text": text })
}

pub fn finding(finding: &Finding) -> Value {
    let remark = |Remark { label, at }: &Remark| json!({ "label": label, "at": location(at) });
    json!({
        "kind": finding.kind.name(),
        "message": finding.message,
        "rule": finding.rule,
        "at": finding.at.as_ref().map(location),
        "related": Vec::from_iter(finding.related.iter().map(remark)),
        "stage": finding.shader.as_ref().map(|(stage, _)| stage),
        "shader": finding.shader.as_ref().map(|(_, name)| name),
        "chain": Vec::from_iter(finding.chain.iter().map(remark)),
        "dispatch": finding.dispatch,
        "count": finding.count,
        "launch_ids": finding.launch_ids,
    })
}

pub fn location(at: &Location) -> Value {
    let source = at.source.as_ref();
    json!({
        "file": source.map(|line| &line.file),
        "line": source.map(|line| line.number),
        "text": source.and_then(|line| line.text.as_ref()),
        "module": at.module,
        "index": at.index,
        "instruction": at.instruction,
    })
}

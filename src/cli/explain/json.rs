//! A record as JSON. The keys are a promise: add to them, and never rename one.

use serde_json::{Value as Json, json};
use spvray_accel::Culled;
use spvray_interp::record::*;
use spvray_interp::stage_name;
use spvray_module::{Number, Scalar};

use super::text::MAX_SEARCHES;
use super::{subject, words};
use crate::cli::json::{finding, location};

pub fn record(record: &Record) -> Json {
    let writes = record.events().into_iter().filter(|event| matches!(event.what, What::Write(_)));
    json!({
        "launch_id": record.launch_id,
        "launch_size": record.launch_size,
        "dispatch": record.dispatch,
        "pipeline": record.pipeline,
        "neighbours": record.companions,
        "complete": !record.halted,
        "rays": record.paths().count(),
        "run": run(record, &record.run),
        "writes": Vec::from_iter(writes.map(|it| event(record, it))),
        "printed": record.printed,
        "findings": Vec::from_iter(subject::distinct_findings(record).map(finding)),
    })
}

/// The union of two objects.
fn with(mut object: Json, more: Json) -> Json {
    if let (Json::Object(object), Json::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

/// JSON has no NaN and no infinity, so those are strings.
fn number(number: Number) -> Json {
    let text = number.to_string();
    serde_json::from_str(&text).unwrap_or(Json::String(text))
}

fn float(value: f32) -> Json {
    number(Number::Float(value.into()))
}

fn floats(values: &[f32]) -> Json {
    values.iter().copied().map(float).collect()
}

fn value(value: &Value) -> Json {
    match value.number() {
        Some(number) if value.scalar() == Some(Scalar::Bool) => (number != Number::Int(0)).into(),
        Some(own) => number(own),
        None if value.is_struct() => Json::Object(value.parts().map(|(name, it)| (name, self::value(&it))).collect()),
        None if value.part_count() > 0 => value.parts().map(|(_, part)| self::value(&part)).collect(),
        None => Json::Null,
    }
}

fn run(record: &Record, Run { shader, stage, events }: &Run) -> Json {
    let events = events.iter().map(|it| event(record, it)).collect();
    let mut run = json!({ "shader": shader, "stage": stage_name(*stage) });
    run["events"] = events;
    run
}

fn event(record: &Record, Event { at, what }: &Event) -> Json {
    let lookup = |it: &Option<Lookup>| it.as_ref().map_or(Json::Null, |it| lookup(record, it));
    let (kind, fields) = match what {
        What::Trace(trace) => {
            let own = json!({
                "sbt_offset": trace.sbt_offset,
                "sbt_stride": trace.sbt_stride,
                "miss_index": trace.miss_index,
                "payload": trace.payload.as_ref().map(exchange),
                "lookup": lookup(&trace.shading),
            });
            ("trace", with(path(record, &trace.path), own))
        }
        What::Query(query) => {
            let operations = query.operations.iter().map(|(at, it)| with(operation(it), json!({ "at": location(at) })));
            let own = json!({ "variable": query.variable, "operations": Vec::from_iter(operations) });
            ("query", with(path(record, &query.path), own))
        }
        What::Call(call) => {
            ("call", json!({ "data": call.data.as_ref().map(exchange), "lookup": lookup(&call.lookup) }))
        }
        What::Report(it) => (
            "report",
            json!({ "t": float(it.t), "hit_kind": it.kind, "accepted": it.accepted, "lookup": lookup(&it.any_hit) }),
        ),
        What::Ignore => ("ignore", json!({})),
        What::Terminate => ("terminate", json!({})),
        What::Print(text) => ("print", json!({ "text": text })),
        What::Write(it) => ("write", write(it)),
        What::Finding(it) => ("finding", json!({ "finding": finding(it) })),
    };
    with(fields, json!({ "kind": kind, "at": location(at) }))
}

fn write(write: &Write) -> Json {
    let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
    let stored = write.stored.iter().map(|(offset, bytes)| json!({ "offset": offset, "bytes": hex(bytes) }));
    json!({
        "target": write.target,
        "value": value(&write.value),
        "resource": write.resource.as_ref().map(|(_, name)| name),
        "stored": Vec::from_iter(stored),
    })
}

fn exchange(Exchange { name, before, after }: &Exchange) -> Json {
    json!({ "name": name, "before": value(before), "after": after.as_ref().map(value) })
}

fn path(record: &Record, path: &Path) -> Json {
    let candidate = |it: &Candidate| {
        let fate = match it.fate {
            Fate::Closest => "closest",
            Fate::Superseded => "superseded",
            Fate::Ignored => "ignored",
            Fate::Empty => "empty",
            Fate::Open => "open",
        };
        with(
            primitive(&it.primitive),
            json!({ "fate": fate, "lookup": it.lookup.as_ref().map(|it| lookup(record, it)) }),
        )
    };
    let unseen = |it: &Crossing| {
        with(primitive(&it.primitive), json!({ "reason": reason(it.reason), "message": words::unseen(it, &path.ray) }))
    };
    let passed = if path.number <= MAX_SEARCHES { record.scenery.bystanders(path) } else { Vec::new() };
    json!({
        "number": path.number,
        "scene": path.scene.map(|scene| record.scenery.name(scene)),
        "origin": floats(&path.ray.origin),
        "direction": floats(&path.ray.direction),
        "t_min": float(path.ray.t_min),
        "t_max": float(path.ray.t_max),
        "flags": path.ray.flags,
        "flag_names": words::flag_names(path.ray.flags),
        "cull_mask": path.ray.cull_mask,
        "candidates": Vec::from_iter(path.candidates.iter().map(candidate)),
        "unseen": Vec::from_iter(path.unseen.iter().map(unseen)),
        "passed": Vec::from_iter(passed.iter().map(bystander)),
        "hit": path.hit.as_ref().map(primitive),
    })
}

fn reason(reason: Unseen) -> &'static str {
    match reason {
        Unseen::Culled(Culled::Mask) => "mask",
        Unseen::Culled(Culled::Skipped) => "skip-flag",
        Unseen::Culled(Culled::Facing) => "facing",
        Unseen::Culled(Culled::Opacity) => "opacity",
        Unseen::Culled(Culled::BeforeTMin) => "before-tmin",
        Unseen::Culled(Culled::BeyondTMax) => "beyond-tmax",
        Unseen::Behind => "behind",
        Unseen::NotReached => "not-reached",
    }
}

fn bystander(it: &Bystander) -> Json {
    json!({
        "instance": it.instance,
        "mesh": *it.mesh,
        "transform": it.transform.map(|row| floats(&row)),
        "bounds": it.bounds.map(|corners| corners.map(|corner| floats(&corner))),
        "message": words::bystander(it),
    })
}

fn primitive(Primitive { hit, mesh, custom_index, mask, .. }: &Primitive) -> Json {
    json!({
        "type": if hit.triangle { "triangle" } else { "box" },
        "t": float(hit.t),
        "instance": hit.instance,
        "geometry": hit.geometry,
        "primitive": hit.primitive,
        "mesh": **mesh,
        "custom_index": custom_index,
        "mask": mask,
        "opaque": hit.opaque,
        "front_face": hit.triangle.then_some(hit.front_face),
        "barycentrics": hit.triangle.then(|| floats(&hit.barycentrics)),
    })
}

fn lookup(record: &Record, it: &Lookup) -> Json {
    let terms = it.terms.map(|Terms { instance_offset, geometry, stride, offset }| {
        json!({ "instance_offset": instance_offset, "geometry": geometry, "stride": stride, "offset": offset })
    });
    let (holds, group) = match &it.found {
        Found::Group(name) => ("group", Some(name)),
        Found::Zero => ("zero", None),
        Found::Foreign => ("foreign", None),
        Found::Nothing => ("nothing", None),
    };
    json!({
        "stage": stage_name(it.stage),
        "index": it.index,
        "terms": terms,
        "table": it.table.as_ref().map(|it| json!({ "name": it.name, "stride": it.stride, "records": it.records })),
        "holds": holds,
        "group": group,
        "run": it.run.as_ref().map(|it| run(record, it)),
    })
}

fn operation(operation: &Operation) -> Json {
    match operation {
        Operation::Proceed(candidate) => json!({ "kind": "proceed", "candidate": candidate }),
        Operation::Confirm => json!({ "kind": "confirm" }),
        Operation::Generate(t) => json!({ "kind": "generate", "t": float(*t) }),
        Operation::Terminate => json!({ "kind": "terminate" }),
        Operation::Get { property, committed, value: read } => {
            json!({ "kind": "get", "property": property, "committed": committed, "value": value(read) })
        }
    }
}

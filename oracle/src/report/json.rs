//! The report as JSON. The keys are a promise: add to them, and never rename one.

use serde_json::{Map, Value, json};
use spvray_job::Resource;
use spvray_module::Number;

use super::{Report, type_name};
use crate::judge::{Note, Sheet, Tally, Verdict, numbers};

/// How many elements with each verdict are listed for a resource.
const LISTED: usize = 50;

impl Report {
    pub fn json(&self) -> Value {
        let mut object = counts(&self.comparison.tally());
        object["resources"] = self.sheets().map(|(resource, sheet)| self.resource(resource, sheet)).collect();
        object["warnings"] = json!(self.warnings);
        if let Some(against) = &self.against {
            object["against"] = json!(against);
            object["passed"] = json!(self.comparison.passes() && !self.has_findings());
            object["unstable_allowed"] = json!(self.comparison.unstable_allowed());
        }
        object
    }

    fn resource(&self, resource: Resource, sheet: &Sheet) -> Value {
        let mut object = counts(&Tally::of([sheet]));
        object["name"] = json!(self.job().name_of(resource));
        object["worst"] = sheet.worst(LISTED).into_iter().map(|note| self.element(resource, note)).collect();
        object
    }

    fn element(&self, resource: Resource, Note { verdict, element, reference, device }: &Note) -> Value {
        let (texel, writer) = (self.texel(resource, element), element.writer);
        json!({
            "verdict": verdict.name(),
            "freedoms": Vec::from_iter(verdict.freedoms().iter().map(|freedom| freedom.name())),
            "offset": element.offset,
            "type": type_name(element.ty),
            "texel": texel.as_ref().map(|texel| texel.position),
            "level": texel.map(|texel| texel.level),
            "dispatch": writer.map(|writer| writer.dispatch),
            "launch_id": writer.filter(|writer| !writer.atomic).map(|writer| self.comparison.launch_id(writer)),
            "reference": Vec::from_iter(numbers(element.ty, reference).map(number)),
            "value": Vec::from_iter(numbers(element.ty, device).map(number)),
        })
    }
}

fn counts(tally: &Tally) -> Value {
    let verdicts = Verdict::NAMES.into_iter().zip(tally.verdicts).map(|(name, count)| (name.into(), count.into()));
    let freedoms = tally.freedoms.iter().map(|(freedom, &count)| (freedom.name().into(), count.into()));
    json!({ "elements": tally.elements(), "verdicts": Map::from_iter(verdicts), "freedoms": Map::from_iter(freedoms) })
}

/// JSON has no numbers for NaN and the infinities, so those are strings.
fn number(number: Number) -> Value {
    let text = number.to_string();
    text.parse().unwrap_or(Value::String(text))
}

//! The report as data. The fields are the promised keys of its JSON: add to them, and never rename one.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use spvray_job::Resource;
use spvray_module::Number;

use super::{Report, type_name};
use crate::judge::{Note, Part, Sheet, Statistic, Tally, Verdict, numbers};

/// How many elements with each verdict are listed for a resource.
const LISTED: usize = 50;

#[derive(Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub counts: Counts,
    pub resources: Vec<ResourceSummary>,
    pub warnings: Vec<String>,
    /// `None` if the other values come from variations.
    #[serde(flatten)]
    judgement: Option<Judgement>,
}

#[derive(Serialize)]
struct Judgement {
    against: String,
    passed: bool,
    unstable_allowed: usize,
}

#[derive(Serialize)]
pub struct Counts {
    pub elements: usize,
    pub verdicts: BTreeMap<&'static str, usize>,
    pub freedoms: BTreeMap<&'static str, usize>,
}

#[derive(Serialize)]
pub struct ResourceSummary {
    pub name: String,
    #[serde(flatten)]
    pub counts: Counts,
    pub worst: Vec<ElementSummary>,
    pub statistics: Vec<StatisticSummary>,
    #[serde(skip)]
    pub least_bias: Option<f64>,
}

#[derive(Serialize)]
pub struct StatisticSummary {
    pub dispatch: u32,
    pub layer: u32,
    pub level: u32,
    pub elements: usize,
    pub least_bias: Option<f64>,
    pub failure: Option<String>,
}

#[derive(Serialize)]
pub struct ElementSummary {
    #[serde(serialize_with = "by_name")]
    pub verdict: Verdict,
    pub freedoms: Vec<&'static str>,
    pub offset: usize,
    pub r#type: String,
    pub texel: Option<[usize; 3]>,
    pub level: Option<u32>,
    pub dispatch: Option<u32>,
    pub launch_id: Option<[u32; 3]>,
    pub reference: Vec<JsonNumber>,
    pub value: Vec<JsonNumber>,
    pub as_if: Option<String>,
}

/// A number with the digits that its precision needs. JSON has none for NaN and the infinities, so those are strings.
#[derive(Clone, Copy)]
pub struct JsonNumber(pub Number);

impl Report {
    pub fn summary(&self) -> Summary {
        let judgement = |against: &String| Judgement {
            against: against.clone(),
            passed: self.comparison.passes() && self.findings().is_empty(),
            unstable_allowed: self.comparison.unstable_allowed(),
        };
        Summary {
            counts: Counts::new(&self.comparison.tally()),
            resources: self.sheets().map(|(resource, sheet)| self.resource(resource, sheet)).collect(),
            warnings: self.warnings.clone(),
            judgement: self.against.as_ref().map(judgement),
        }
    }

    fn resource(&self, resource: Resource, sheet: &Sheet) -> ResourceSummary {
        ResourceSummary {
            name: self.job().name_of(resource).into(),
            counts: Counts::new(&Tally::of([sheet])),
            worst: sheet.worst(LISTED).into_iter().map(|note| self.element(resource, note)).collect(),
            statistics: sheet.statistics.iter().map(|it| StatisticSummary::new(sheet, it)).collect(),
            least_bias: sheet.least_bias(),
        }
    }

    fn element(&self, resource: Resource, Note { verdict, element, reference, device }: &Note) -> ElementSummary {
        let (texel, writer) = (self.texel(resource, element), element.writer);
        ElementSummary {
            verdict: *verdict,
            freedoms: verdict.freedoms().iter().map(|freedom| freedom.name()).collect(),
            offset: element.offset,
            r#type: type_name(element.ty),
            texel: texel.as_ref().map(|texel| texel.position),
            level: texel.map(|texel| texel.level),
            dispatch: writer.map(|writer| writer.dispatch),
            launch_id: writer.filter(|writer| !writer.atomic).map(|writer| self.comparison.launch_id(writer)),
            reference: numbers(element.ty, reference).map(JsonNumber).collect(),
            value: numbers(element.ty, device).map(JsonNumber).collect(),
            as_if: self.comparison.sheets[&resource].slips.get(&element.offset).map(ToString::to_string),
        }
    }
}

impl StatisticSummary {
    fn new(sheet: &Sheet, &Statistic { dispatch, part, elements, least_bias, ref failure }: &Statistic) -> Self {
        let Part { layer, level, .. } = sheet.parts[part];
        Self { dispatch, layer, level, elements, least_bias, failure: failure.clone() }
    }
}

impl Counts {
    fn new(tally: &Tally) -> Self {
        Self {
            elements: tally.elements(),
            verdicts: Verdict::NAMES.into_iter().zip(tally.verdicts).collect(),
            freedoms: tally.freedoms.iter().map(|(freedom, &count)| (freedom.name(), count)).collect(),
        }
    }
}

fn by_name<S: Serializer>(verdict: &Verdict, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(verdict.name())
}

impl Serialize for JsonNumber {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.0.to_string();
        match text.parse::<serde_json::Number>() {
            Ok(number) => number.serialize(serializer),
            Err(_) => serializer.serialize_str(&text),
        }
    }
}

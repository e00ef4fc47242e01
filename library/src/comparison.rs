//! Verdicts on a job's results, as data.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use spvray_oracle::judge;
use spvray_oracle::report::{self, JsonNumber, Report};
use spvray_report::json;

use crate::error::{Error, Result};
use crate::finding::Finding;

/// The verdicts of [`Job::compare_bytes`](crate::Job::compare_bytes) and its kin, or of
/// [`Job::vary`](crate::Job::vary). `Display` tells them as the command does.
#[non_exhaustive]
#[must_use = "a comparison may have mismatches; `check` makes an error of them"]
pub struct Comparison {
    /// Of all resources together.
    pub counts: Counts,
    /// Those in which anything was written.
    pub resources: Vec<ResourceComparison>,
    /// Those of the reference run. With any, there is no right answer.
    pub findings: Vec<Finding>,
    /// What the reference run did not find, but legal variations did, or every check did where elements mismatch.
    pub leads: Vec<Finding>,
    /// Such as an output that was not compared.
    pub warnings: Vec<String>,
    report: Report,
}

/// The verdicts on one buffer or image.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ResourceComparison {
    /// The resource's name.
    pub name: String,
    /// Of its elements.
    pub counts: Counts,
    /// Up to 50 elements of each verdict but a match: the worst verdict first, and then the greatest difference.
    pub worst: Vec<Element>,
    /// If statistics passed some of them, the least bias that those would have shown, as a share of the values.
    pub least_bias: Option<f64>,
}

/// How many elements got each verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// All that were judged.
    pub elements: usize,
    /// It has every verdict, with 0 for one that no element got.
    pub verdicts: BTreeMap<Verdict, usize>,
    /// The explained ones, by the name of each freedom that has a part, such as `precision`.
    pub freedoms: BTreeMap<String, usize>,
}

/// What accounts for an element's value, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// It is within rounding of the reference.
    Match,
    /// It is right, given the device's own results of earlier dispatches.
    Downstream,
    /// Legal variations of the invocation that wrote it account for it.
    Explained,
    /// Legal variations scatter too widely to judge.
    Unstable,
    /// It differs and was not replayed: the comparison had failed already, or its inputs were no longer kept.
    Skipped,
    /// Nothing that was tried accounts for it.
    Mismatch,
    /// It was judged together with others, and they are distributed as legal variations are. It ranks between
    /// [`Explained`](Self::Explained) and [`Unstable`](Self::Unstable).
    Statistical,
}

/// A texel, or a scalar in a buffer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Element {
    /// What accounts for its value.
    pub verdict: Verdict,
    /// The names of the freedoms that explain it.
    pub freedoms: Vec<String>,
    /// In bytes, from the start of its resource.
    pub offset: usize,
    /// A scalar's type in GLSL, or a texel's format.
    pub type_name: String,
    /// In an image: x, y, and the slice or layer.
    pub texel: Option<[usize; 3]>,
    /// In an image: the mip level.
    pub level: Option<u32>,
    /// The dispatch that wrote it, counting from 0.
    pub dispatch: Option<u32>,
    /// The invocation that wrote it, unless atomics did.
    pub launch_id: Option<[u32; 3]>,
    /// The reference's channels. Integers are rounded beyond 2<sup>53</sup>.
    pub reference: Vec<f64>,
    /// The device's channels, or the furthest that a variation took them.
    pub value: Vec<f64>,
    /// For a mismatch, one change to a ray that would give the device's value.
    pub as_if: Option<String>,
}

impl Comparison {
    pub(crate) fn new(report: Report) -> Self {
        let summary = report.summary();
        Self {
            counts: Counts::new(summary.counts),
            resources: summary.resources.into_iter().map(ResourceComparison::new).collect(),
            findings: report.findings().iter().map(Finding::new).collect(),
            leads: report.comparison.leads.iter().map(Finding::new).collect(),
            warnings: summary.warnings,
            report,
        }
    }

    /// Whether the results agree with the reference.
    ///
    /// # Errors
    /// Wherever `spvray compare` would fail; or after `vary`, for a finding or an element that depends on a freedom.
    pub fn check(&self) -> Result<()> {
        let (comparison, findings) = (&self.report.comparison, self.report.findings());
        let passes = match self.report.against {
            Some(_) => comparison.passes(),
            None => {
                comparison.sheets.values().all(|sheet| sheet.notes.is_empty())
                    && self.report.warnings.is_empty()
                    && self.leads.is_empty()
            }
        };
        match passes && findings.is_empty() {
            true => Ok(()),
            false => Err(Error::of_run(findings.iter().map(Finding::new).collect(), vec![self.report.text()])),
        }
    }

    /// As `spvray compare --json` prints it.
    pub fn json(&self) -> String {
        json::text(&json::Comparison::new(&self.report, &self.report.findings()))
    }

    /// One page for a browser, with both pictures and a map of the verdicts.
    pub fn html(&self) -> String {
        self.report.page()
    }
}

impl ResourceComparison {
    fn new(report::ResourceSummary { name, counts, worst, least_bias, .. }: report::ResourceSummary) -> Self {
        Self { name, counts: Counts::new(counts), worst: worst.into_iter().map(Element::new).collect(), least_bias }
    }
}

impl Counts {
    fn new(report::Counts { elements, verdicts, freedoms }: report::Counts) -> Self {
        let named = Verdict::ALL.into_iter().zip(judge::Verdict::NAMES);
        Self {
            elements,
            verdicts: named.map(|(verdict, name)| (verdict, verdicts[name])).collect(),
            freedoms: freedoms.into_iter().map(|(name, count)| (name.into(), count)).collect(),
        }
    }
}

impl Verdict {
    /// In the order of the judge's ranks.
    const ALL: [Self; judge::Verdict::NAMES.len()] = [
        Self::Match,
        Self::Downstream,
        Self::Explained,
        Self::Statistical,
        Self::Unstable,
        Self::Skipped,
        Self::Mismatch,
    ];
}

impl Ord for Verdict {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |verdict| Self::ALL.iter().position(|it| it == verdict);
        rank(self).cmp(&rank(other))
    }
}

impl PartialOrd for Verdict {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Element {
    fn new(element: report::ElementSummary) -> Self {
        let floats = |numbers: Vec<JsonNumber>| numbers.into_iter().map(|number| number.0.to_f64()).collect();
        Self {
            verdict: Verdict::ALL[element.verdict.rank()],
            freedoms: element.freedoms.into_iter().map(String::from).collect(),
            offset: element.offset,
            type_name: element.r#type,
            texel: element.texel,
            level: element.level,
            dispatch: element.dispatch,
            launch_id: element.launch_id,
            reference: floats(element.reference),
            value: floats(element.value),
            as_if: element.as_if,
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.report.text())
    }
}

impl fmt::Debug for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("Comparison");
        fields.field("counts", &self.counts).field("findings", &self.findings).field("warnings", &self.warnings);
        fields.finish_non_exhaustive()
    }
}

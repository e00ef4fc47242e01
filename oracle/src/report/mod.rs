//! A comparison in words, as data for JSON, and as a page for a browser.

mod page;
mod picture;
mod summary;
mod text;

use spvray_interp::Finding;
use spvray_interp::vary::{Element, ElementType};
use spvray_job::{Job, Resource};

pub use self::summary::{Counts, ElementSummary, JsonNumber, ResourceSummary, StatisticSummary, Summary};
use crate::judge::{Comparison, Part, Sheet, Tally, Verdict};

pub struct Report {
    pub comparison: Comparison,
    /// The job's path.
    pub job: String,
    /// The device or the folder that was judged. `None` if the other values come from variations.
    pub against: Option<String>,
    pub warnings: Vec<String>,
}

/// Where an element is in an image.
struct Texel {
    /// x, y, and the slice or layer.
    position: [usize; 3],
    level: u32,
}

impl Report {
    fn job(&self) -> &Job {
        self.comparison.reference.job()
    }

    /// The resources in which anything was written.
    fn sheets(&self) -> impl Iterator<Item = (Resource, &Sheet)> {
        let all = self.comparison.sheets.iter().map(|(&resource, sheet)| (resource, sheet));
        all.filter(|&(_, sheet)| Tally::of([sheet]).elements() > 0)
    }

    /// Those of the reference run.
    pub fn findings(&self) -> Vec<Finding> {
        self.comparison.reference.outcome().findings
    }

    /// The upshot, in one sentence.
    pub fn conclusion(&self) -> String {
        let tally = self.comparison.tally();
        let all = tally.elements();
        let of_all = |count: usize| format!("{count} of {all} {}", if all == 1 { "element" } else { "elements" });
        let Some(against) = &self.against else {
            return format!(
                "{} can differ between GPUs by more than rounding",
                of_all(all - tally.count(Verdict::Match))
            );
        };
        let disagrees = |count: String| match self.comparison.leads.is_empty() {
            true => format!("{against} disagrees with the reference in {count}"),
            false => format!("{against} disagrees with the reference in {count}, but the shaders may be at fault"),
        };
        match (tally.count(Verdict::Mismatch), tally.count(Verdict::Skipped), self.comparison.too_unstable()) {
            _ if !self.findings().is_empty() => "there is no right answer: the reference run has findings".into(),
            (0, 0, None) => format!("{against} agrees with the reference"),
            (0, skipped, None) => format!("{against} cannot be judged: {} could not be replayed", of_all(skipped)),
            (0, _, Some((resource, part, count))) => {
                let (name, allowed) =
                    (self.name_of(resource, part), part.unstable_allowed(self.comparison.max_unstable));
                format!(
                    "{against} cannot be judged: {count} of {} in {name} unstable, where {allowed} may be",
                    part.written
                )
            }
            (count, 0, _) => disagrees(of_all(count)),
            (count, ..) => disagrees(format!("at least {}", of_all(count))),
        }
    }

    fn name_of(&self, resource: Resource, part: &Part) -> String {
        match (self.job().name_of(resource), self.comparison.sheets[&resource].parts.len()) {
            (name, 1) => format!("`{name}`"),
            (name, _) => format!("layer {} of level {} of `{name}`", part.layer, part.level),
        }
    }

    fn texel(&self, resource: Resource, element: &Element) -> Option<Texel> {
        let Resource::Image(image) = resource else { return None };
        let image = Some(&self.job().images[image]).filter(|image| !image.format.is_compressed())?;
        let level = (0..image.mip_levels).rfind(|&level| image.level_offset(level) <= element.offset)?;
        let index = (element.offset - image.level_offset(level)) / image.format.texel_size();
        let [width, height, _] = image.level_extent(level).map(|side| side as usize);
        Some(Texel { position: [index % width, index / width % height, index / width / height], level })
    }
}

fn type_name(ty: ElementType) -> String {
    match ty {
        ElementType::Scalar(scalar) => scalar.to_string(),
        ElementType::Packed(_) => "uint".into(),
        ElementType::Texel(format) => format.to_string(),
    }
}

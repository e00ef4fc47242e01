//! A few lines for a terminal.

use spvray_interp::Finding;
use spvray_job::Resource;

use super::{Report, Texel, type_name};
use crate::judge::{Note, Sheet, Tally, Verdict, numbers};

/// How many elements of a resource are shown.
const SHOWN: usize = 5;

impl Report {
    pub fn text(&self) -> String {
        let (mut lines, mut first) = (Vec::new(), None);
        let (passes, tally) = (self.comparison.passes(), self.comparison.tally());
        let is_only_skipped = tally.count(Verdict::Mismatch) + tally.count(Verdict::Unstable) == 0;
        let shows = |verdict| match verdict {
            Verdict::Unstable => !passes,
            Verdict::Skipped => is_only_skipped,
            _ => verdict == Verdict::Mismatch || self.against.is_none(),
        };
        for (resource, sheet) in self.sheets() {
            lines.push(format!("{}: {}", self.job().name_of(resource), self.counts(&Tally::of([sheet]))));
            lines.extend(self.statistics(resource, sheet));
            for note in sheet.worst(SHOWN).into_iter().filter(|note| shows(note.verdict)).take(SHOWN) {
                lines.push(format!("  {}", self.describe(resource, note)));
                let slip = sheet.slips.get(&note.element.offset);
                lines.extend(slip.map(|slip| format!("    that is what it would be if {slip}")));
                first = first.or(note.element.writer.filter(|writer| !writer.atomic));
            }
        }
        for Finding { kind, message, .. } in &self.comparison.leads {
            lines.push(format!("note: variations or stricter checks find {}: {message}", kind.name()));
        }
        lines.extend(self.warnings.iter().map(|warning| format!("warning: {warning}")));
        if let Some(writer) = first {
            let at = position(self.comparison.launch_id(writer).map(|part| part as usize));
            let dispatch = match self.job().dispatches().count() {
                1 => String::new(),
                _ => format!(" --dispatch {}", writer.dispatch),
            };
            lines.push(format!("help: `spvray explain JOB --at {at}{dispatch}` shows what the first of these did"));
        }
        lines.push(self.conclusion());
        lines.join("\n")
    }

    /// The failure of a resource's statistics, or else how sharp the bluntest of them were.
    fn statistics(&self, resource: Resource, sheet: &Sheet) -> Option<String> {
        if let Some((it, failure)) = sheet.statistics.iter().find_map(|it| Some((it, it.failure.as_ref()?))) {
            let name = self.name_of(resource, &sheet.parts[it.part]);
            return Some(format!("  statistics fail {name} in dispatch {}: {failure}", it.dispatch));
        }
        Some(match sheet.least_bias()? {
            f64::INFINITY => "  statistics find nothing, but too few elements differ to show a bias".into(),
            bias => format!("  statistics find nothing, and would show a bias of {:.1}%", 100.0 * bias),
        })
    }

    fn counts(&self, tally: &Tally) -> String {
        let mut freedoms = Vec::from_iter(&tally.freedoms);
        freedoms.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
        let freedoms = Vec::from_iter(freedoms.iter().map(|(freedom, count)| format!("{count} {freedom}"))).join(", ");
        let part = |(name, count): (&str, usize)| match (name, &self.against) {
            ("match", None) => format!("{count} steady"),
            ("explained", None) => format!("{count} dependent ({freedoms})"),
            ("explained", _) if !freedoms.is_empty() => format!("{count} explained ({freedoms})"),
            _ => format!("{count} {name}"),
        };
        let given = Verdict::NAMES.into_iter().zip(tally.verdicts).filter(|&(_, count)| count > 0);
        Vec::from_iter(given.map(part)).join(", ")
    }

    fn describe(&self, resource: Resource, note: &Note) -> String {
        let element = &note.element;
        let place = match self.texel(resource, element) {
            Some(Texel { position: at, level: 0 }) => format!("texel {}", position(at)),
            Some(Texel { position: at, level }) => format!("texel {} of level {level}", position(at)),
            None => format!("{} at byte {}", type_name(element.ty), element.offset),
        };
        let writer = match element.writer {
            Some(writer) if writer.atomic => format!("atomics in dispatch {}", writer.dispatch),
            Some(writer) => {
                let id = position(self.comparison.launch_id(writer).map(|part| part as usize));
                format!("launch ID {id} in dispatch {}", writer.dispatch)
            }
            None => "the reference writes nothing there".into(),
        };
        let [reference, device] = [&note.reference, &note.device].map(|bytes| {
            match Vec::from_iter(numbers(element.ty, bytes).map(|number| number.to_string())).as_slice() {
                [one] => one.clone(),
                several => format!("({})", several.join(", ")),
            }
        });
        if self.against.is_some() {
            return format!("{}: {place} is {device}, not {reference}; {writer}", note.verdict.name());
        }
        let freedoms = Vec::from_iter(note.verdict.freedoms().iter().map(|freedom| freedom.name())).join(", ");
        format!("{freedoms}: {place} is {reference}, and may be {device}; {writer}")
    }
}

/// As `--at` takes it.
fn position([x, y, z]: [usize; 3]) -> String {
    if z == 0 { format!("{x},{y}") } else { format!("{x},{y},{z}") }
}

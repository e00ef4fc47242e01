//! A few lines for a terminal.

use spvray_job::Resource;

use super::{Report, Texel, type_name};
use crate::judge::{Note, Tally, Verdict, numbers};

/// How many elements of a resource are shown.
const SHOWN: usize = 5;

impl Report {
    pub fn text(&self) -> String {
        let (mut lines, mut first) = (Vec::new(), None);
        let shows = |verdict| match verdict {
            Verdict::Unstable => !self.comparison.passes(),
            _ => verdict == Verdict::Mismatch || self.against.is_none(),
        };
        for (resource, sheet) in self.sheets() {
            lines.push(format!("{}: {}", self.job().name_of(resource), self.counts(&Tally::of([sheet]))));
            for note in sheet.worst(SHOWN).into_iter().filter(|note| shows(note.verdict)).take(SHOWN) {
                lines.push(format!("  {}", self.describe(resource, note)));
                first = first.or(note.element.writer.filter(|writer| !writer.atomic));
            }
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

    fn counts(&self, tally: &Tally) -> String {
        let mut freedoms = Vec::from_iter(&tally.freedoms);
        freedoms.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
        let freedoms = Vec::from_iter(freedoms.iter().map(|(freedom, count)| format!("{count} {freedom}"))).join(", ");
        let part = |(name, count): (&str, usize)| match (name, &self.against) {
            ("match", None) => format!("{count} steady"),
            ("explained", None) => format!("{count} dependent ({freedoms})"),
            ("explained", _) => format!("{count} explained ({freedoms})"),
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

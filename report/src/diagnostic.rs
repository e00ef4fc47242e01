//! Errors and findings, in the manner of a compiler. The text has colours, which printing strips where they cannot show.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use spvray_interp::{Finding, Printed, Remark};
use spvray_module::Location;
use spvray_scenes::{Error, Place};

use crate::run::Run;

/// The most callers that are listed.
const MAX_CHAIN: usize = 8;

fn render(group: Group) -> String {
    Renderer::styled().render(&[group])
}

/// What a shader printed, after its launch ID.
pub fn printed(printed: &Printed) -> String {
    format!("[{}] {}", launch_id(printed.launch_id), printed.text.trim_end_matches('\n'))
}

/// A diagnostic without its colours.
pub fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

pub fn error(error: &Error) -> String {
    let group = Group::with_title(Level::ERROR.primary_title(&error.message));
    render(match &error.place {
        Some(Place { file, line: Some(line), column, text: Some(text) }) => {
            let start = column
                .and_then(|column| text.char_indices().nth(column as usize - 1))
                .map(|(start, c)| start..start + c.len_utf8());
            let mark = AnnotationKind::Primary.span(start.unwrap_or_else(|| code_in(text)));
            group.element(Snippet::source(text).path(file).line_start(*line as usize).annotation(mark))
        }
        Some(place) => group.element(Origin::path(place.to_string())),
        None => group,
    })
}

pub fn warning(text: &str) -> String {
    render(Group::with_title(Level::WARNING.primary_title(text)))
}

/// All that went wrong in a run.
pub fn problems(run: &Run) -> Vec<String> {
    let warnings = run.outcome.warnings.iter().map(|text| warning(text));
    let failures = run.failures().into_iter().map(|failure| error(&Error::new(failure)));
    run.unexpected().map(|it| finding(it) + "\n").chain(failures).chain(warnings).collect()
}

pub fn finding(finding: &Finding) -> String {
    let mut elements: Vec<Element> = Vec::new();
    let mut notes = Vec::new();
    let on_same_line =
        |related: &&Remark| finding.at.as_ref().is_some_and(|at| at.source == related.at.source && has_text(at));
    if let Some(at) = &finding.at {
        let label = finding.related.iter().find(on_same_line).map(|related| related.label.as_str());
        elements.push(place(at, AnnotationKind::Primary, label));
    }
    for related in finding.related.iter().filter(|related| !on_same_line(related)) {
        match has_text(&related.at) {
            true => elements.push(place(&related.at, AnnotationKind::Context, Some(&related.label))),
            false => notes.push(format!("{}: {}", related.label, related.at)),
        }
    }
    if let Some(at) = finding.at.as_ref().filter(|at| at.source.as_ref().is_some_and(|line| line.text.is_none())) {
        notes.push(format!("the instruction is `{}`", at.instruction));
    }
    notes.extend(finding.shader.as_ref().map(|(stage, name)| format!("in the {stage} shader `{name}`")));
    notes.extend(finding.chain.iter().take(MAX_CHAIN).map(|link| format!("{} at {}", link.label, link.at)));
    notes.extend(
        (finding.chain.len() > MAX_CHAIN).then(|| format!("and from {} more", finding.chain.len() - MAX_CHAIN)),
    );
    notes.extend(extent(finding));
    notes.push(format!("rule: {}", finding.rule));
    elements.extend(notes.into_iter().map(|note| Level::NOTE.message(note).into()));
    render(Group::with_title(Level::ERROR.primary_title(&finding.message).id(finding.kind.name())).elements(elements))
}

fn has_text(at: &Location) -> bool {
    at.source.as_ref().is_some_and(|line| line.text.is_some())
}

fn place<'a>(at: &'a Location, kind: AnnotationKind, label: Option<&'a str>) -> Element<'a> {
    match at.source.as_ref().and_then(|line| Some((line, line.text.as_ref()?))) {
        Some((line, text)) => {
            let mark = kind.span(code_in(text)).label(label);
            Snippet::source(text).path(&line.file).line_start(line.number as usize).annotation(mark).into()
        }
        None => Origin::path(at.to_string()).into(),
    }
}

/// A line without its indentation and its comment.
fn code_in(line: &str) -> std::ops::Range<usize> {
    let start = line.len() - line.trim_start().len();
    start..line.split("//").next().unwrap_or(line).trim_end().len().max(start)
}

/// How many invocations or items a finding concerns, and which.
fn extent(finding: &Finding) -> Option<String> {
    let Some(dispatch) = finding.dispatch else {
        return (finding.count > 1).then(|| format!("{} items have this fault", finding.count));
    };
    let ids: Vec<_> = finding.launch_ids.iter().map(|&id| launch_id(id)).collect();
    let more = if finding.count > ids.len() as u64 { " ..." } else { "" };
    Some(format!(
        "{}; in dispatch {dispatch} at launch ID {}{more}",
        counted(finding.count, "invocation"),
        ids.join(" ")
    ))
}

/// A launch ID as `--at` takes it.
pub fn launch_id([x, y, z]: [u32; 3]) -> String {
    if z == 0 { format!("{x},{y}") } else { format!("{x},{y},{z}") }
}

pub fn counted(count: u64, noun: &str) -> String {
    let ending = if count == 1 {
        ""
    } else if noun.ends_with("ch") {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{ending}")
}

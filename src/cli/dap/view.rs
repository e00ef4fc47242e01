//! Frames, sources and variables, as the editor asks for them.

use serde_json::{Value as Json, json};
use spvray_interp::record::{Value, VariableKind};
use spvray_report::diagnostic::plain;
use spvray_report::explain::story;

use crate::cli::debugger::expression::Datum;
use crate::cli::debugger::{Answer, Expression, Session};

/// The most variables in one reply. An editor asks for the rest of an array by ranges.
const MAX_VARIABLES: usize = 1000;

const SCOPES: [(&str, &[VariableKind]); 3] = [
    ("Locals", &[VariableKind::Argument, VariableKind::Local]),
    ("Globals", &[VariableKind::Global]),
    ("Built-ins", &[VariableKind::BuiltIn]),
];

/// A frame's id is its stop, a source's reference is its listing, and a variable's is its place in `opened`; each plus 1.
#[derive(Default)]
pub struct View {
    lines_from_0: bool,
    columns_from_0: bool,
    opened: Vec<Container>,
}

/// With the stop whose names it uses.
#[derive(Clone)]
enum Container {
    Scope(usize, &'static [VariableKind]),
    /// With the expression that gives it.
    Value(usize, String, Value),
}

impl View {
    pub fn for_client(client: &Json) -> Self {
        let [lines_from_0, columns_from_0] = ["linesStartAt1", "columnsStartAt1"].map(|key| client[key] == false);
        Self { lines_from_0, columns_from_0, opened: Vec::new() }
    }

    pub fn client_line(&self, line: u32) -> u32 {
        line.saturating_sub(self.lines_from_0.into())
    }

    pub fn own_line(&self, line: &Json) -> Answer<u32> {
        let line = line.as_u64().and_then(|line| u32::try_from(line).ok()).ok_or("a breakpoint needs a line")?;
        Ok(line.saturating_add(self.lines_from_0.into()))
    }

    /// References last until the invocation moves.
    pub fn forget(&mut self) {
        self.opened.clear();
    }

    pub fn stack_trace(&self, session: &Session, arguments: &Json) -> Json {
        let frame = |&stop: &usize| {
            let place = session.place(stop);
            json!({
                "id": stop + 1,
                "name": format!("{} [{}]", session.timeline.frame(stop).function, session.stage(stop)),
                "source": source(session, place.listing),
                "line": self.client_line(place.line),
                "column": u8::from(!self.columns_from_0),
            })
        };
        let (stops, (first, count)) = (session.backtrace(), page(arguments, "startFrame", "levels"));
        json!({ "stackFrames": Json::from_iter(stops.iter().skip(first).take(count).map(frame)), "totalFrames": stops.len() })
    }

    pub fn scopes(&mut self, session: &Session, arguments: &Json) -> Answer<Json> {
        let stop = stop_of(session, arguments)?;
        let scope = |(name, kinds)| json!({ "name": name, "variablesReference": self.open(Container::Scope(stop, kinds)), "expensive": false });
        Ok(json!({ "scopes": SCOPES.map(scope) }))
    }

    pub fn variables(&mut self, session: &Session, arguments: &Json) -> Answer<Json> {
        let container = self.container(arguments)?;
        let indexed = matches!(&container, Container::Value(.., value) if is_array(value));
        let unwanted = arguments["filter"] == if indexed { "named" } else { "indexed" };
        let (first, count) = page(arguments, "start", "count");
        let (stop, children) = container.children(session, first, if unwanted { 0 } else { count });
        let variable = |(name, path, value): (String, String, Value)| {
            let mut variable = self.describe(stop, &path, Datum::Stored(value), "value", arguments);
            (variable["name"], variable["evaluateName"]) = (name.into(), path.into());
            variable
        };
        Ok(json!({ "variables": Json::from_iter(children.into_iter().map(variable)) }))
    }

    /// In the debug console, `explain` gives the tree of rays.
    pub fn evaluate(&mut self, session: &Session, arguments: &Json) -> Answer<Json> {
        let (stop, text) = (stop_of(session, arguments)?, arguments["expression"].as_str().unwrap_or_default().trim());
        if arguments["context"] == "repl" && matches!(text, "explain" | "explain full") {
            return Ok(json!({ "result": plain(&story(&session.record, text != "explain")), "variablesReference": 0 }));
        }
        Ok(self.describe(stop, text, session.evaluate(&text.parse()?, stop)?, "result", arguments))
    }

    /// The id of a watchpoint is its stop and its expression, which [`watched`] reads back.
    pub fn watchable(&self, session: &Session, arguments: &Json) -> Answer<Json> {
        let name = arguments["name"].as_str().unwrap_or_default();
        let (stop, path) = match self.container(arguments) {
            Ok(Container::Value(stop, whole, _)) => (stop, path_to(&whole, name)),
            Ok(Container::Scope(stop, _)) => (stop, name.into()),
            Err(_) => (stop_of(session, arguments)?, name.into()),
        };
        Ok(json!({ "dataId": format!("{stop} {path}"), "description": path, "accessTypes": ["write"] }))
    }

    fn describe(&mut self, stop: usize, path: &str, datum: Datum, key: &str, arguments: &Json) -> Json {
        let bits = (arguments["format"]["hex"] == true).then(|| datum.hexadecimal().ok()).flatten();
        let mut description = json!({ key: bits.unwrap_or_else(|| datum.to_string()), "variablesReference": 0 });
        if let Datum::Stored(value) = datum {
            description["type"] = value.type_name().into();
            let value = value.pointee().unwrap_or(value);
            if is_array(&value) {
                description["indexedVariables"] = value.part_count().into();
            }
            if value.part_count() > 0 {
                description["variablesReference"] = self.open(Container::Value(stop, path.into(), value)).into();
            }
        }
        description
    }

    fn open(&mut self, container: Container) -> usize {
        self.opened.push(container);
        self.opened.len()
    }

    fn container(&self, arguments: &Json) -> Answer<Container> {
        let index = index(&arguments["variablesReference"], self.opened.len()).ok_or("there are no such variables")?;
        Ok(self.opened[index].clone())
    }
}

impl Container {
    /// Its stop; and each child's name, expression and value.
    fn children(self, session: &Session, first: usize, count: usize) -> (usize, Vec<(String, String, Value)>) {
        match self {
            Self::Scope(stop, kinds) => {
                let all =
                    session.timeline.variables(stop, session.now).into_iter().filter(|it| kinds.contains(&it.kind));
                (stop, all.skip(first).take(count).map(|it| (it.name.clone(), it.name, it.value)).collect())
            }
            Self::Value(stop, path, value) => {
                let parts =
                    (first..value.part_count()).filter_map(|index| Some((value.part_name(index), value.part(index)?)));
                (stop, parts.take(count).map(|(name, part)| (name.clone(), path_to(&path, &name), part)).collect())
            }
        }
    }
}

fn is_array(value: &Value) -> bool {
    value.part_count() > 0 && !value.is_struct() && !value.is_vector()
}

fn path_to(whole: &str, part: &str) -> String {
    format!("{whole}{}{part}", if part.starts_with('[') { "" } else { "." })
}

/// The first item and the number of items that are asked for.
fn page(arguments: &Json, first: &str, count: &str) -> (usize, usize) {
    let [first, count] = [first, count].map(|key| arguments[key].as_u64().unwrap_or(0) as usize);
    (first, if count == 0 { MAX_VARIABLES } else { count.min(MAX_VARIABLES) })
}

fn index(id: &Json, length: usize) -> Option<usize> {
    (id.as_u64()? as usize).checked_sub(1).filter(|&index| index < length)
}

fn stop_of(session: &Session, arguments: &Json) -> Answer<usize> {
    match &arguments["frameId"] {
        Json::Null => Ok(session.now),
        id => index(id, session.timeline.stops.len()).ok_or_else(|| format!("there is no frame {id}")),
    }
}

pub fn watched(session: &Session, id: &str) -> Answer<(usize, Expression)> {
    let (stop, path) = id.split_once(' ').unwrap_or_default();
    let stop = stop.parse().ok().filter(|&stop| stop < session.timeline.stops.len());
    Ok((stop.ok_or("that watchpoint is not of this invocation")?, path.parse()?))
}

pub fn listing(session: &Session, reference: &Json) -> Answer<usize> {
    index(reference, session.listings.all.len()).ok_or_else(|| format!("there is no source {reference}"))
}

fn source(session: &Session, index: usize) -> Json {
    let listing = &session.listings.all[index];
    let name = listing.name.rsplit(['/', '\\']).next();
    match &listing.path {
        Some(path) => json!({ "name": name, "path": path.to_string_lossy() }),
        None => json!({ "name": name, "sourceReference": index + 1 }),
    }
}

pub fn source_text(session: &Session, arguments: &Json) -> Answer<Json> {
    let listing = &session.listings.all[listing(session, &arguments["sourceReference"])?];
    Ok(json!({ "content": listing.require_text()? }))
}

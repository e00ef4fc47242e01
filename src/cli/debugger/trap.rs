//! Breakpoints and watchpoints.

use std::collections::BTreeSet;

use spvray_interp::record::StopKind;
use spvray_interp::stage_name;
use spvray_module::Instruction;
use spvray_module::spirv::{ExecutionModel, Op};
use spvray_scenes::suggest;

use super::expression::Datum;
use super::listing::Place;
use super::{Answer, Cause, Expression, Session};

/// A watched value is compared at every stop.
const MAX_WATCHED_SCALARS: usize = 1024;

pub enum Trap {
    Break(Site, Option<Expression>),
    /// With the stop whose names it uses.
    Watch(Expression, usize),
}

pub enum Site {
    Lines(Vec<Place>),
    Function(String),
    Stage(ExecutionModel),
    /// The entry point of the shader that the job gives this name.
    Shader(String),
}

/// Each stage's file extension and short name. Its full name serves too.
const STAGES: [(ExecutionModel, [&str; 2]); 8] = [
    (ExecutionModel::RayGenerationKHR, ["rgen", "raygen"]),
    (ExecutionModel::IntersectionKHR, ["rint", "intersection"]),
    (ExecutionModel::AnyHitKHR, ["rahit", "anyhit"]),
    (ExecutionModel::ClosestHitKHR, ["rchit", "closesthit"]),
    (ExecutionModel::MissKHR, ["rmiss", "miss"]),
    (ExecutionModel::CallableKHR, ["rcall", "callable"]),
    (ExecutionModel::GLCompute, ["comp", "compute"]),
    (ExecutionModel::Fragment, ["frag", "fragment"]),
];

impl Site {
    /// `LINE` in the listing of `stop`, `FILE:LINE`, a function, a stage or a shader. `stage NAME` is only a stage.
    pub fn parse(text: &str, session: &Session, stop: usize) -> Answer<Self> {
        if let Ok(line) = text.parse() {
            return Self::lines(&[session.place(stop).listing], line, session);
        }
        if let Some((file, Ok(line))) = text.rsplit_once(':').map(|(file, line)| (file, line.parse())) {
            return Self::lines(&session.listings.named(file)?, line, session);
        }
        if functions(session).contains(text) {
            return Ok(Self::Function(text.into()));
        }
        let plain = |name: &str| name.replace(['-', '_', ' '], "").to_lowercase();
        let word = plain(text.strip_prefix("stage ").unwrap_or(text));
        let mut stages = STAGES.iter();
        if let Some(&(stage, _)) = stages.find(|(it, names)| names.contains(&&*word) || plain(&stage_name(*it)) == word)
        {
            return match session.job.shaders.iter().any(|shader| shader.entry.model == stage) {
                true => Ok(Self::Stage(stage)),
                false => Err(format!("the job has no {} shader", stage_name(stage))),
            };
        }
        match session.job.shaders.iter().any(|shader| shader.name == text) {
            true => Ok(Self::Shader(text.into())),
            false => Err(suggest::unknown("function, stage or shader", text, Self::names(session))),
        }
    }

    pub fn lines(listings: &[usize], line: u32, session: &Session) -> Answer<Self> {
        let found = listings.iter().map(|&listing| session.listings.code_from(Place { listing, line }));
        let (places, errors): (Vec<_>, Vec<_>) = found.partition(Result::is_ok);
        let chosen = if places.is_empty() { errors } else { places };
        chosen.into_iter().collect::<Answer<_>>().map(Self::Lines)
    }

    /// The functions, stages and shaders of the job.
    pub fn names(session: &Session) -> BTreeSet<String> {
        let shaders =
            session.job.shaders.iter().flat_map(|shader| [stage_name(shader.entry.model), shader.name.clone()]);
        functions(session).into_iter().chain(shaders).collect()
    }

    pub fn describe(&self, session: &Session) -> String {
        match self {
            Self::Lines(places) => Vec::from_iter(places.iter().map(|&it| session.listings.describe(it))).join(" and "),
            Self::Function(name) => format!("the function {name}"),
            Self::Stage(stage) => format!("every {} shader", stage_name(*stage)),
            Self::Shader(name) => format!("the shader `{name}`"),
        }
    }

    pub fn holds(&self, session: &Session, stop: usize) -> bool {
        let frame = session.timeline.frame(stop);
        let (starts, shader) = (frame.start as usize == stop, &session.job.shaders[frame.shader]);
        match self {
            Self::Lines(places) => {
                session.timeline.stops[stop].kind == StopKind::Line && places.contains(&session.place(stop))
            }
            Self::Function(name) => starts && *frame.function == *name,
            Self::Stage(stage) => starts && frame.is_entry_point && shader.entry.model == *stage,
            Self::Shader(name) => starts && frame.is_entry_point && shader.name == *name,
        }
    }
}

fn functions(session: &Session) -> BTreeSet<String> {
    let instructions = session.job.shaders.iter().flat_map(|shader| shader.module.instructions());
    let name = |it: Instruction| match it.op {
        Op::Function => Some(it.module.function_name(it.result)),
        _ => it.module.debug_function_name(it.result),
    };
    instructions.filter_map(name).collect()
}

impl Trap {
    pub fn watch(expression: Expression, session: &Session, stop: usize) -> Answer<Self> {
        match session.evaluate(&expression, stop)? {
            Datum::Stored(value) if value.has_more_scalars_than(MAX_WATCHED_SCALARS) => {
                Err(format!("`{expression}` holds more than {MAX_WATCHED_SCALARS} numbers: watch a part of it"))
            }
            _ => Ok(Self::Watch(expression, stop)),
        }
    }

    /// Whether it stops a session that has just come from a neighbouring stop.
    pub(super) fn spring(&self, number: u32, session: &Session, from: usize) -> Option<Cause> {
        let now = session.now;
        match self {
            Self::Break(site, _) if !site.holds(session, now) => None,
            Self::Break(_, None) => Some(Cause::Breakpoint(number)),
            Self::Break(_, Some(condition)) => match session.evaluate(condition, now).and_then(|it| it.truth()) {
                Ok(holds) => holds.then_some(Cause::Breakpoint(number)),
                Err(cause) => Some(Cause::BadCondition(number, cause)),
            },
            Self::Watch(expression, stop) => {
                let values =
                    [from.min(now), from.max(now)].map(|time| session.evaluate_at(expression, *stop, time).ok());
                let changed = match &values {
                    [Some(before), Some(after)] => !before.same_as(after),
                    [before, after] => before.is_some() != after.is_some(),
                };
                changed.then(|| Cause::Watchpoint(number, values.into()))
            }
        }
    }

    pub fn describe(&self, session: &Session) -> String {
        match self {
            Self::Break(site, None) => format!("at {}", site.describe(session)),
            Self::Break(site, Some(condition)) => format!("at {} if {condition}", site.describe(session)),
            Self::Watch(expression, _) => format!("on {expression}"),
        }
    }
}

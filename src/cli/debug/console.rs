//! Carries out commands, and words their replies.

use serde::Serialize;
use spvray_interp::record::{StopKind, VariableKind};
use spvray_report::diagnostic;
use spvray_report::explain::story;

use super::command::{self, Verb};
use crate::cli::debugger::listing::Place;
use crate::cli::debugger::trap::{Site, Trap};
use crate::cli::debugger::{Answer, Cause, Direction, Motion, Session};
use crate::cli::explain::subject;

const LISTED_LINES: u32 = 10;
pub const TOPICS: [&str; 5] = ["locals", "args", "globals", "built-ins", "breakpoints"];

type Reply = Answer<Vec<String>>;

pub struct Console {
    pub session: Session,
    /// What an empty line does.
    pub repeatable: String,
    /// The frame that is looked from, counting from the innermost.
    level: usize,
    /// Where `list` goes on from.
    listed: Option<Place>,
    traps_made: u32,
}

/// Where the console is, as `--json` tells it.
#[derive(Serialize)]
pub struct Position {
    file: String,
    line: u32,
    function: String,
    stage: String,
}

impl Console {
    pub fn new(session: Session) -> Self {
        Self { session, repeatable: String::new(), level: 0, listed: None, traps_made: 0 }
    }

    pub fn greeting(&self) -> String {
        [subject::heading(&self.session.job, &self.session.record), self.frame(0), self.line(0)].join("\n")
    }

    /// The stop of the frame that is looked from.
    pub fn stop(&self) -> usize {
        self.session.backtrace()[self.level]
    }

    pub fn position(&self) -> Position {
        let (session, stop) = (&self.session, self.stop());
        let (place, function) = (session.place(stop), &*session.timeline.frame(stop).function);
        let file = session.listings.all[place.listing].name.clone();
        Position { file, line: place.line, function: function.into(), stage: session.stage(stop) }
    }

    /// The lines of the reply, or `None` to quit.
    pub fn obey(&mut self, line: &str) -> Answer<Option<Vec<String>>> {
        if line.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let (verb, operands) = command::parse(line)?;
        self.repeatable = match verb {
            Verb::Move(..) | Verb::Finish(_) | Verb::Up | Verb::Down => line.into(),
            Verb::List => "list".into(),
            _ => String::new(),
        };
        let count = |default| match operands {
            "" => Ok(default),
            _ => operands.parse::<usize>().map_err(|_| format!("`{operands}` is no whole number")),
        };
        let reply = match verb {
            Verb::Move(motion, direction) => Ok(self.go(motion, direction, count(1)?)),
            Verb::Finish(direction) => Ok(self.go(Motion::Finish(self.stop()), direction, 1)),
            Verb::Start | Verb::Run => Ok(self.restart(verb == Verb::Run)),
            Verb::Break => self.set_breakpoint(operands),
            Verb::Watch => {
                Trap::watch(operands.parse()?, &self.session, self.stop()).map(|it| self.add("Watchpoint", it))
            }
            Verb::Delete => self.delete(operands),
            Verb::Backtrace => Ok((0..self.session.backtrace().len()).map(|level| self.numbered(level)).collect()),
            Verb::Frame => self.look_from(Some(count(self.level)?)),
            Verb::Up => self.look_from(self.level.checked_add(count(1)?)),
            Verb::Down => self.look_from(self.level.checked_sub(count(1)?)),
            Verb::Print => self.print(operands),
            Verb::Info => self.info(operands),
            Verb::List => self.list(operands),
            Verb::Explain => Ok(vec![story(&self.session.record, operands.ends_with("full"))]),
            Verb::Help => Ok(command::help()),
            Verb::Quit => return Ok(None),
        };
        reply.map(Some)
    }

    fn go(&mut self, motion: Motion, direction: Direction, count: usize) -> Vec<String> {
        let (from, mut cause) = (self.session.now, Cause::Arrived);
        for _ in 0..count {
            cause = self.session.go(motion, direction);
            match cause {
                Cause::Arrived => {}
                Cause::Breakpoint(_) | Cause::Watchpoint(..) if motion == Motion::Continue => {}
                _ => break,
            }
        }
        let printed = self.session.printed_since(from).map(String::from).collect();
        let same_frame = self.session.timeline.stops[from].frame == self.session.timeline.stops[self.session.now].frame;
        [printed, self.arrive(cause, same_frame)].concat()
    }

    fn restart(&mut self, go_on: bool) -> Vec<String> {
        match self.session.rewind() {
            None if go_on => self.go(Motion::Continue, Direction::Forward, 1),
            cause => self.arrive(cause.unwrap_or(Cause::Arrived), false),
        }
    }

    fn arrive(&mut self, cause: Cause, same_frame: bool) -> Vec<String> {
        (self.level, self.listed) = (0, None);
        let (session, now) = (&self.session, self.session.now);
        let (frame, line) = (self.frame(now), self.line(now));
        let mut lines = match cause {
            Cause::Arrived if same_frame => vec![line],
            Cause::Arrived => vec![frame, line],
            Cause::Breakpoint(number) => vec![format!("Breakpoint {number}, {frame}"), line],
            Cause::BadCondition(number, cause) => {
                vec![format!("The condition of breakpoint {number} has no value: {cause}"), frame, line]
            }
            Cause::Watchpoint(number, values) => {
                let [old, new] = values.map(|value| value.map_or("<not in scope>".into(), |value| value.to_string()));
                let title = format!("Watchpoint {number} {}", session.traps[&number].describe(session));
                vec![title, format!("Old value = {old}"), format!("New value = {new}"), frame, line]
            }
            Cause::Finding(finding) => vec![diagnostic::finding(&finding), frame, line],
            Cause::Start => vec!["This is the start of the invocation.".into(), frame, line],
            Cause::End => vec![format!("{}. Its variables can still be read, and it can go back.", session.ending())],
        };
        let returned = session.timeline.result(now).filter(|_| session.timeline.stops[now].kind == StopKind::Return);
        lines.extend(returned.map(|value| format!("Value returned: {value}")));
        lines
    }

    fn set_breakpoint(&mut self, operands: &str) -> Reply {
        let padded = format!(" {operands}");
        let (site, condition) = padded.split_once(" if ").map_or((&*padded, None), |(site, rest)| (site, Some(rest)));
        let site = match site.trim() {
            "" => Site::Lines(vec![self.session.place(self.stop())]),
            site => Site::parse(site, &self.session, self.stop())?,
        };
        let reached = (0..self.session.timeline.stops.len()).any(|stop| site.holds(&self.session, stop));
        let mut lines = self.add("Breakpoint", Trap::Break(site, condition.map(str::parse).transpose()?));
        lines.extend((!reached).then(|| "This invocation never comes there.".into()));
        Ok(lines)
    }

    fn add(&mut self, title: &str, trap: Trap) -> Vec<String> {
        self.traps_made += 1;
        let line = format!("{title} {} {}", self.traps_made, trap.describe(&self.session));
        self.session.traps.insert(self.traps_made, trap);
        vec![line]
    }

    fn delete(&mut self, operands: &str) -> Reply {
        let traps = &mut self.session.traps;
        let known = |word: &str| {
            word.parse()
                .ok()
                .filter(|it| traps.contains_key(it))
                .ok_or_else(|| format!("there is no breakpoint {word}"))
        };
        let numbers: Vec<u32> = operands.split_whitespace().map(known).collect::<Answer<_>>()?;
        traps.retain(|number, _| !numbers.is_empty() && !numbers.contains(number));
        Ok(Vec::new())
    }

    fn look_from(&mut self, level: Option<usize>) -> Reply {
        let frames = self.session.backtrace().len();
        let level =
            level.filter(|&level| level < frames).ok_or_else(|| format!("the frames are 0 to {}", frames - 1))?;
        (self.level, self.listed) = (level, None);
        Ok(vec![self.numbered(level), self.line(self.stop())])
    }

    fn print(&self, operands: &str) -> Reply {
        let hexadecimal = operands.strip_prefix("/x");
        let expression = hexadecimal.unwrap_or(operands).parse()?;
        let datum = self.session.evaluate(&expression, self.stop())?;
        let shown = if hexadecimal.is_some() { datum.hexadecimal()? } else { datum.to_string() };
        Ok(vec![format!("{expression} = {shown}")])
    }

    fn info(&self, topic: &str) -> Reply {
        use VariableKind::*;
        let (session, topic) =
            (&self.session, command::choose("topic", if topic == "b" { "br" } else { topic }, &TOPICS)?);
        let lines = match [Local, Argument, Global, BuiltIn].get(topic) {
            Some(&kind) => self.variables(self.stop(), kind, " = "),
            None => session.traps.iter().map(|(number, trap)| format!("{number} {}", trap.describe(session))).collect(),
        };
        Ok(if lines.is_empty() { vec![format!("No {}.", TOPICS[topic])] } else { lines })
    }

    fn list(&mut self, operands: &str) -> Reply {
        let (session, here) = (&self.session, self.session.place(self.stop()));
        let around = |place: Place| Place { line: place.line.saturating_sub(LISTED_LINES / 2).max(1), ..place };
        let first = match operands.rsplit_once(':').map_or((None, operands), |(file, line)| (Some(file), line)) {
            (None, "") => self.listed.unwrap_or(around(here)),
            (file, line) => around(Place {
                listing: file.map_or(Ok(here.listing), |file| session.listings.named(file).map(|all| all[0]))?,
                line: line.parse().map_err(|_| format!("`{line}` is no line number"))?,
            }),
        };
        let listing = &session.listings.all[first.listing];
        let text = listing.require_text()?;
        let shown = (1..).zip(text.lines()).skip(first.line as usize - 1).take(LISTED_LINES as usize);
        let mark = |line| if here == (Place { line, ..first }) { '>' } else { ' ' };
        let lines =
            Vec::from_iter(shown.map(|(line, text)| format!("{line:<5}{} {text}", mark(line)).trim_end().into()));
        self.listed = Some(Place { line: first.line.saturating_add(LISTED_LINES), ..first });
        if lines.is_empty() {
            Err(format!("{} ends at line {}", listing.name, text.lines().count()))
        } else {
            Ok(lines)
        }
    }

    fn variables(&self, stop: usize, kind: VariableKind, equals: &str) -> Vec<String> {
        let all = self.session.timeline.variables(stop, self.session.now).into_iter();
        all.filter(|it| it.kind == kind).map(|it| format!("{}{equals}{}", it.name, it.value)).collect()
    }

    fn numbered(&self, level: usize) -> String {
        format!("#{level}  {}", self.frame(self.session.backtrace()[level]))
    }

    fn frame(&self, stop: usize) -> String {
        let (session, frame) = (&self.session, self.session.timeline.frame(stop));
        let arguments = self.variables(stop, VariableKind::Argument, "=").join(", ");
        let (place, shader) = (session.listings.describe(session.place(stop)), &session.job.shaders[frame.shader].name);
        format!("{} ({arguments}) at {place}, in the {} shader `{shader}`", frame.function, session.stage(stop))
    }

    /// A stop's line or, where the source is absent, its place and instruction.
    fn line(&self, stop: usize) -> String {
        let (session, place) = (&self.session, self.session.place(stop));
        let text = session.listings.all[place.listing].text();
        match text.and_then(|text| text.lines().nth(place.line.checked_sub(1)? as usize)) {
            Some(text) => format!("{:<6} {text}", place.line),
            None => {
                let instruction = session.timeline.module(stop).instruction(session.timeline.stops[stop].instruction);
                format!("{}  {instruction}", session.listings.describe(place))
            }
        }
    }
}

//! The commands' names. They are gdb's, and as in gdb any unambiguous start of one will do.

use spvray_scenes::suggest;

use crate::cli::debugger::Direction::{self, Backward, Forward};
use crate::cli::debugger::{Answer, Motion};

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Move(Motion, Direction),
    Finish(Direction),
    Start,
    Run,
    Break,
    Watch,
    Delete,
    Backtrace,
    Frame,
    Up,
    Down,
    Print,
    Info,
    List,
    Explain,
    Help,
    Quit,
}

pub struct Command {
    pub verb: Verb,
    /// Its name, then its short forms.
    pub names: &'static [&'static str],
    operands: &'static str,
    help: &'static str,
}

const fn command(verb: Verb, names: &'static [&'static str], operands: &'static str, help: &'static str) -> Command {
    Command { verb, names, operands, help }
}

pub const COMMANDS: [Command; 23] = [
    command(Verb::Move(Motion::Step, Forward), &["step", "s"], "[N]", "Go to the next line, into calls and traces"),
    command(Verb::Move(Motion::Next, Forward), &["next", "n"], "[N]", "Go to the next line, over calls and traces"),
    command(Verb::Finish(Forward), &["finish"], "", "Go out of the function or shader"),
    command(Verb::Move(Motion::Continue, Forward), &["continue", "c"], "[N]", "Go to a breakpoint, change or finding"),
    command(Verb::Move(Motion::Step, Backward), &["reverse-step", "rs"], "[N]", "Step, backwards"),
    command(Verb::Move(Motion::Next, Backward), &["reverse-next", "rn"], "[N]", "Next, backwards"),
    command(Verb::Finish(Backward), &["reverse-finish", "rf"], "", "Go back to the call or trace"),
    command(Verb::Move(Motion::Continue, Backward), &["reverse-continue", "rc"], "[N]", "Continue, backwards"),
    command(Verb::Start, &["start"], "", "Go to the first line"),
    command(Verb::Run, &["run", "r"], "", "Go to the first line, and continue"),
    command(Verb::Break, &["break", "b"], "[WHERE] [if EXPR]", "Stop at [FILE:]LINE, a function, a stage or a shader"),
    command(Verb::Watch, &["watch"], "EXPR", "Stop when a value changes"),
    command(Verb::Delete, &["delete", "d"], "[N...]", "Remove some breakpoints and watchpoints, or all"),
    command(Verb::Backtrace, &["backtrace", "bt", "where"], "", "Show the calls and traces that led here"),
    command(Verb::Frame, &["frame", "f"], "[N]", "Look from a frame of the backtrace"),
    command(Verb::Up, &["up"], "[N]", "Look from the caller"),
    command(Verb::Down, &["down"], "[N]", "Look from the callee"),
    command(Verb::Print, &["print", "p"], "[/x] EXPR", "Show a value, or with /x its bits"),
    command(Verb::Info, &["info", "i"], "WHAT", "Show locals, args, globals, built-ins or breakpoints"),
    command(Verb::List, &["list", "l"], "[[FILE:]LINE]", "Show the source"),
    command(Verb::Explain, &["explain"], "[full]", "Show the invocation's tree of rays"),
    command(Verb::Help, &["help", "h"], "", "Show this list"),
    command(Verb::Quit, &["quit", "q", "exit"], "", "Leave"),
];

/// A line's verb, and its operands.
pub fn parse(line: &str) -> Answer<(Verb, &str)> {
    let line = line.trim();
    let (word, operands) = line.split_at(line.find([' ', '\t', '/']).unwrap_or(line.len()));
    if let Some(command) = COMMANDS.iter().find(|command| command.names.contains(&word)) {
        return Ok((command.verb, operands.trim()));
    }
    let index = choose("command", word, &COMMANDS.map(|command| command.names[0]))?;
    Ok((COMMANDS[index].verb, operands.trim()))
}

/// The position of the only name that starts with `word`.
pub fn choose(what: &str, word: &str, names: &[&str]) -> Answer<usize> {
    match Vec::from_iter((0..names.len()).filter(|&index| names[index].starts_with(word)))[..] {
        [index] => Ok(index),
        [] => Err(suggest::unknown(what, word, names)),
        ref several => Err(format!("say which: {}", Vec::from_iter(several.iter().map(|&it| names[it])).join(", "))),
    }
}

pub fn help() -> Vec<String> {
    let line = |it: &Command| format!("{:<28} {}", format!("{} {}", it.names.join(", "), it.operands), it.help);
    COMMANDS.iter().map(line).collect()
}

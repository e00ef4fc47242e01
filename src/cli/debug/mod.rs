//! `spvray debug`.

mod command;
mod completion;
mod console;

use std::io::{self, IsTerminal};

use rustyline::error::ReadlineError;
use rustyline::{CompletionType, Config, Editor};
use serde::Serialize;
use spvray_report::diagnostic;
use spvray_scenes::{Error, Result};

use self::completion::Prompt;
use self::console::{Console, Position};
use super::debugger::Session;
use super::explain::subject::{self, Subject};
use super::output::{say, say_json, warn};
use super::status::Status;

const PROMPT: &str = "(spvray) ";

#[derive(clap::Args)]
#[command(after_help = "Commands come from the terminal or from a pipe. `help` lists them.")]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
}

#[derive(Serialize)]
struct Json {
    commands: Vec<Reply>,
}

#[derive(Serialize)]
struct Reply {
    command: String,
    output: Option<String>,
    error: Option<String>,
    at: Position,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let session = Session::open(&arguments.subject)?;
    let status = subject::status(&session.job, &session.record);
    session.record.earlier_findings.iter().for_each(|finding| warn(diagnostic::finding(finding) + "\n"));
    subject::warning(&session.record).into_iter().for_each(warn);
    let console = Console::new(session);
    if io::stdin().is_terminal() && !as_json {
        converse(console).map_err(|cause| Error::new(format!("the terminal cannot be read: {cause}")))?;
    } else {
        follow_script(console, as_json).map_err(|cause| Error::new(format!("the commands cannot be read: {cause}")))?;
    }
    Ok(status)
}

fn converse(console: Console) -> rustyline::Result<()> {
    say(console.greeting());
    let config = Config::builder().auto_add_history(true).completion_type(CompletionType::List).build();
    let mut editor = Editor::with_config(config)?;
    editor.set_helper(Some(Prompt(console)));
    loop {
        let line = match editor.readline(PROMPT) {
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            line => line?,
        };
        let Prompt(console) = editor.helper_mut().expect("it was set above");
        let line = if line.trim().is_empty() { console.repeatable.clone() } else { line };
        match console.obey(&line) {
            Ok(Some(lines)) => lines.iter().for_each(say),
            Ok(None) => return Ok(()),
            Err(cause) => warn(diagnostic::error(&Error::new(cause))),
        }
    }
}

/// Each command is echoed, so that the output reads like a conversation.
fn follow_script(mut console: Console, as_json: bool) -> io::Result<()> {
    let mut replies = Vec::new();
    if !as_json {
        say(console.greeting());
    }
    for line in io::stdin().lines() {
        let line = line?;
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let Some(reply) = console.obey(line).transpose() else { break };
        if as_json {
            let output = reply.as_ref().ok().map(|lines| diagnostic::plain(&lines.join("\n")));
            replies.push(Reply { command: line.into(), output, error: reply.err(), at: console.position() });
        } else {
            say(format_args!("{PROMPT}{line}"));
            reply.unwrap_or_else(|cause| vec![diagnostic::error(&Error::new(cause))]).iter().for_each(say);
        }
    }
    if as_json {
        say_json(&Json { commands: replies });
    }
    Ok(())
}

//! `spvray dap`: the Debug Adapter Protocol, on standard input and output. The invocation is the one thread.

mod breakpoints;
mod launch;
mod view;
mod wire;

use std::io;

use serde_json::{Value, json};
use spvray_report::diagnostic::{self, launch_id, plain};
use spvray_scenes::{Error, Result};

use self::breakpoints::Breakpoints;
use self::view::View;
use self::wire::Outbox;
use super::debugger::{Answer, Cause, Direction, Motion, Session};
use super::explain::subject;
use super::status::Status;

const THREAD: u32 = 1;

#[derive(clap::Args)]
pub struct Arguments {}

#[derive(Default)]
struct Adapter {
    outbox: Outbox,
    session: Option<Session>,
    breakpoints: Breakpoints,
    view: View,
    configured: bool,
    stop_on_entry: Option<bool>,
}

pub fn main(_: &Arguments, _: bool) -> Result<Status> {
    serve().map_err(|cause| Error::new(format!("the talk with the editor broke off: {cause}")))?;
    Ok(Status::Fine)
}

fn serve() -> io::Result<()> {
    let mut adapter = Adapter::default();
    while let Some(request) = wire::receive(&mut io::stdin().lock())? {
        let answer = adapter.answer(&request.command, &request.arguments);
        adapter.outbox.respond(&request, answer, &mut io::stdout().lock())?;
        if request.command == "disconnect" {
            break;
        }
    }
    Ok(())
}

impl Adapter {
    fn answer(&mut self, command: &str, arguments: &Value) -> Answer<Value> {
        use Direction::{Backward, Forward};
        let session = self.session.as_ref().ok_or_else(|| format!("`{command}` needs a job to have been launched"));
        match command {
            "initialize" => return Ok(self.initialize(arguments)),
            "setBreakpoints" | "setFunctionBreakpoints" | "setDataBreakpoints" => {
                return Ok(self.breakpoints.replace(command, arguments, self.session.as_mut(), &self.view));
            }
            "threads" => {
                let name =
                    session.map_or("invocation".into(), |it| format!("invocation {}", launch_id(it.record.launch_id)));
                return Ok(json!({ "threads": [{ "id": THREAD, "name": name }] }));
            }
            "stackTrace" => return Ok(self.view.stack_trace(session?, arguments)),
            "scopes" => return self.view.scopes(session?, arguments),
            "variables" => return self.view.variables(session?, arguments),
            "evaluate" => return self.view.evaluate(session?, arguments),
            "source" => return view::source_text(session?, arguments),
            "dataBreakpointInfo" => return self.view.watchable(session?, arguments),
            "launch" => self.launch(arguments)?,
            "configurationDone" => {
                self.configured = true;
                self.start();
            }
            "continue" => self.go(Motion::Continue, Forward)?,
            "reverseContinue" => self.go(Motion::Continue, Backward)?,
            "next" => self.go(Motion::Next, Forward)?,
            "stepBack" => self.go(Motion::Next, Backward)?,
            "stepIn" => self.go(Motion::Step, Forward)?,
            "stepOut" => self.go(Motion::Finish(session?.now), Forward)?,
            "setExceptionBreakpoints" | "pause" | "disconnect" => {}
            _ => return Err(format!("the request `{command}` is not supported")),
        }
        Ok(json!({}))
    }

    fn initialize(&mut self, arguments: &Value) -> Value {
        self.view = View::for_client(arguments);
        self.outbox.event("initialized", json!({}));
        json!({
            "supportsConfigurationDoneRequest": true,
            "supportsStepBack": true,
            "supportsFunctionBreakpoints": true,
            "supportsConditionalBreakpoints": true,
            "supportsDataBreakpoints": true,
            "supportsEvaluateForHovers": true,
            "supportsValueFormattingOptions": true,
        })
    }

    fn launch(&mut self, arguments: &Value) -> Answer<()> {
        let session = Session::open(&launch::subject(arguments)?).map_err(|error| error.to_string())?;
        let session = self.session.insert(session);
        self.stop_on_entry = arguments["stopOnEntry"].as_bool();
        self.outbox.output("console", &subject::heading(&session.job, &session.record));
        let findings = session.record.earlier_findings.iter().map(|finding| plain(&diagnostic::finding(finding)));
        findings.chain(subject::warning(&session.record)).for_each(|text| self.outbox.output("stderr", &text));
        for breakpoint in self.breakpoints.install_all(session, &self.view) {
            self.outbox.event("breakpoint", json!({ "reason": "changed", "breakpoint": breakpoint }));
        }
        self.start();
        Ok(())
    }

    /// Clients send `launch` and `configurationDone` in either order. The later one starts the invocation.
    fn start(&mut self) {
        let Some(session) = self.session.as_mut().filter(|_| self.configured) else { return };
        let waits = self.stop_on_entry.unwrap_or(session.traps.is_empty());
        let cause = match session.rewind() {
            _ if waits => Cause::Start,
            Some(cause) => cause,
            None => session.go(Motion::Continue, Direction::Forward),
        };
        self.arrive(0, cause, !waits);
    }

    fn go(&mut self, motion: Motion, direction: Direction) -> Answer<()> {
        let session = self.session.as_mut().ok_or("no job has been launched")?;
        let (from, cause) = (session.now, session.go(motion, direction));
        let may_end = motion == Motion::Continue || from == session.now;
        self.arrive(from, cause, may_end);
        Ok(())
    }

    /// A step onto the end stays there, so that the user can look and go back.
    fn arrive(&mut self, from: usize, cause: Cause, may_end: bool) {
        let Some(session) = &self.session else { return };
        self.view.forget();
        session.printed_since(from).for_each(|text| self.outbox.output("stdout", text));
        let mut body = match cause {
            Cause::End if may_end => {
                self.outbox.output("console", session.ending());
                self.outbox
                    .event("exited", json!({ "exitCode": subject::status(&session.job, &session.record) as u8 }));
                return self.outbox.event("terminated", json!({}));
            }
            Cause::End => json!({ "reason": "step", "description": session.ending() }),
            Cause::Start => json!({ "reason": "entry" }),
            Cause::Arrived => json!({ "reason": "step" }),
            Cause::Breakpoint(number) => json!({ "reason": "breakpoint", "hitBreakpointIds": [number] }),
            Cause::Watchpoint(number, _) => json!({ "reason": "data breakpoint", "hitBreakpointIds": [number] }),
            Cause::BadCondition(number, cause) => {
                self.outbox.output("stderr", &format!("the breakpoint's condition has no value: {cause}"));
                json!({ "reason": "breakpoint", "hitBreakpointIds": [number] })
            }
            Cause::Finding(finding) => {
                self.outbox.output("stderr", &plain(&diagnostic::finding(&finding)));
                json!({ "reason": "exception", "description": finding.kind.name(), "text": finding.message })
            }
        };
        (body["threadId"], body["allThreadsStopped"]) = (THREAD.into(), true.into());
        self.outbox.event("stopped", body);
    }
}

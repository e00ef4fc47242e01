//! The protocol's framing: a `Content-Length` header, a blank line, and that many bytes of JSON.

use std::io::{self, BufRead, Read, Write};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::cli::debugger::Answer;

const MAX_HEADER_BYTES: u64 = 1024;
const MAX_MESSAGE_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
pub struct Request {
    seq: u64,
    pub command: String,
    #[serde(default)]
    pub arguments: Value,
}

/// `None` at the end of the input.
pub fn receive(input: &mut impl BufRead) -> io::Result<Option<Request>> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.take(MAX_HEADER_BYTES).read_line(&mut line)? == 0 {
            return Ok(None);
        }
        match line.trim_end().split_once(':') {
            Some(("Content-Length", value)) => length = value.trim().parse().ok().filter(|&it| it <= MAX_MESSAGE_BYTES),
            Some(_) => {}
            None => break,
        }
    }
    let lacking = || io::Error::other(format!("a message needs a Content-Length of at most {MAX_MESSAGE_BYTES}"));
    let mut body = vec![0; length.ok_or_else(lacking)?];
    input.read_exact(&mut body)?;
    Ok(Some(serde_json::from_slice(&body)?))
}

/// Holds events back until the request that caused them has its response.
#[derive(Default)]
pub struct Outbox {
    sent: u64,
    events: Vec<Value>,
}

impl Outbox {
    pub fn event(&mut self, event: &str, body: Value) {
        self.events.push(json!({ "type": "event", "event": event, "body": body }));
    }

    pub fn output(&mut self, category: &str, text: &str) {
        self.event("output", json!({ "category": category, "output": format!("{text}\n") }));
    }

    pub fn respond(&mut self, request: &Request, answer: Answer<Value>, output: &mut impl Write) -> io::Result<()> {
        let mut response = json!({
            "type": "response", "request_seq": request.seq, "command": request.command, "success": answer.is_ok(),
        });
        match answer {
            Ok(body) => response["body"] = body,
            Err(message) => (response["message"], response["body"]) = (message.into(), json!({})),
        }
        for mut message in std::iter::once(response).chain(self.events.drain(..)) {
            self.sent += 1;
            message["seq"] = self.sent.into();
            let text = message.to_string();
            write!(output, "Content-Length: {}\r\n\r\n{text}", text.len())?;
        }
        output.flush()
    }
}

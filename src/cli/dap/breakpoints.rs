//! The breakpoints that the editor wants, which it may name before there is a session to set them in.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::view::View;
use crate::cli::debugger::trap::{Site, Trap};
use crate::cli::debugger::{Answer, Session};

#[derive(Default)]
pub struct Breakpoints {
    wanted: BTreeMap<u32, Wanted>,
    made: u32,
}

struct Wanted {
    /// The request and its source. The next request with the same two replaces it.
    group: (String, Value),
    breakpoint: Value,
}

impl Breakpoints {
    pub fn replace(
        &mut self,
        request: &str,
        arguments: &Value,
        mut session: Option<&mut Session>,
        view: &View,
    ) -> Value {
        let source = &arguments["source"];
        let reference = source["sourceReference"].as_u64().filter(|&reference| reference > 0);
        let group = (request.to_string(), reference.map_or_else(|| source["path"].clone(), Value::from));
        self.wanted.retain(|_, wanted| wanted.group != group);
        if let Some(session) = &mut session {
            session.traps.retain(|id, _| self.wanted.contains_key(id));
        }
        let mut replies = Vec::new();
        for breakpoint in arguments["breakpoints"].as_array().into_iter().flatten() {
            let wanted = Wanted { group: group.clone(), breakpoint: breakpoint.clone() };
            self.made += 1;
            replies.push(match &mut session {
                Some(session) => wanted.install(self.made, session, view),
                None => json!({ "id": self.made, "verified": false, "reason": "pending" }),
            });
            self.wanted.insert(self.made, wanted);
        }
        json!({ "breakpoints": replies })
    }

    pub fn install_all(&self, session: &mut Session, view: &View) -> Vec<Value> {
        self.wanted.iter().map(|(&id, wanted)| wanted.install(id, session, view)).collect()
    }
}

impl Wanted {
    fn install(&self, id: u32, session: &mut Session, view: &View) -> Value {
        let trap = match self.trap(session, view) {
            Ok(trap) => trap,
            Err(message) => return json!({ "id": id, "verified": false, "message": message }),
        };
        let mut reply = json!({ "id": id, "verified": true });
        if let Trap::Break(Site::Lines(places), _) = &trap {
            reply["line"] = view.client_line(places[0].line).into();
        }
        session.traps.insert(id, trap);
        reply
    }

    fn trap(&self, session: &Session, view: &View) -> Answer<Trap> {
        let text = |key: &str| self.breakpoint[key].as_str().filter(|text| !text.trim().is_empty());
        if let Some(id) = text("dataId") {
            let (stop, expression) = super::view::watched(session, id)?;
            return Trap::watch(expression, session, stop);
        }
        let site = match (text("name"), &self.group.1) {
            (Some(name), _) => Site::parse(name, session, session.now)?,
            (None, source) => {
                let listings = match source.as_str() {
                    Some(path) => session.listings.named(path)?,
                    None => vec![super::view::listing(session, source)?],
                };
                Site::lines(&listings, view.own_line(&self.breakpoint["line"])?, session)?
            }
        };
        Ok(Trap::Break(site, text("condition").map(str::parse).transpose()?))
    }
}

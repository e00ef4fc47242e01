//! What the Tab key offers.

use rustyline::completion::Completer;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::validate::Validator;
use rustyline::{Context, Helper};

use super::command::{self, COMMANDS, Verb};
use super::console::{Console, TOPICS};
use crate::cli::debugger::expression::Datum;
use crate::cli::debugger::trap::Site;

pub struct Prompt(pub Console);

impl Prompt {
    /// All that could stand at the end of a line, and the characters at which that word starts.
    fn offers(&self, line: &str) -> (Vec<String>, &'static str) {
        let session = &self.0.session;
        let files = session.listings.all.iter().filter(|listing| listing.has_code());
        let files = files.filter_map(|listing| Some(format!("{}:", listing.name.rsplit('/').next()?)));
        match command::parse(line) {
            _ if !line.trim_start().contains(' ') => (COMMANDS.iter().map(|it| it.names[0].into()).collect(), " "),
            Ok((Verb::Info, _)) => (TOPICS.map(String::from).into(), " "),
            Ok((Verb::List, _)) => (files.collect(), " "),
            Ok((Verb::Break, _)) if !line.contains(" if ") => (files.chain(Site::names(session)).collect(), " "),
            Ok((Verb::Break | Verb::Print | Verb::Watch, _)) => {
                (self.names(line).unwrap_or_default(), " .([!*/+-<>=&|")
            }
            _ => (Vec::new(), " "),
        }
    }

    /// The variables in scope or, after a dot, the members of what is before it.
    fn names(&self, line: &str) -> Option<Vec<String>> {
        let (session, stop) = (&self.0.session, self.0.stop());
        let path = line.rsplit([' ', '(', '!', '*', '/', '+', '-', '<', '>', '=', '&', '|']).next()?;
        let Some((whole, _)) = path.rsplit_once('.') else {
            return Some(session.timeline.variables(stop, session.now).into_iter().map(|it| it.name).collect());
        };
        let Datum::Stored(whole) = session.evaluate(&whole.parse().ok()?, stop).ok()? else { return None };
        let whole = whole.pointee().unwrap_or(whole);
        (whole.is_struct() || whole.is_vector()).then(|| whole.parts().map(|(name, _)| name).collect())
    }
}

impl Completer for Prompt {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let line = &line[..cursor];
        let (mut offers, separators) = self.offers(line);
        let start = line.rfind(|c| separators.contains(c)).map_or(0, |at| at + 1);
        offers.retain(|offer| offer.starts_with(&line[start..]));
        offers.sort();
        offers.dedup();
        Ok((start, offers))
    }
}

impl Hinter for Prompt {
    type Hint = String;
}

impl Highlighter for Prompt {}
impl Validator for Prompt {}
impl Helper for Prompt {}

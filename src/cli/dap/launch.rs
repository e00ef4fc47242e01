//! A launch configuration, read as the arguments of `spvray debug` that it stands for.

use clap::Parser;
use serde_json::Value;

use crate::cli::debugger::Answer;
use crate::cli::explain::subject::Subject;
use crate::cli::flags::cause_of;

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Line {
    #[command(flatten)]
    subject: Subject,
}

pub fn subject(configuration: &Value) -> Answer<Subject> {
    let needed = |key| word(&configuration[key]).ok_or_else(|| format!("the launch configuration needs `{key}`"));
    let (job, at) = (needed("job")?, needed("at")?);
    let flags = [("dispatch", "dispatch"), ("checks", "checks"), ("allow", "allow"), ("stepBudget", "step-budget")];
    let flags = flags.into_iter().filter_map(|(key, flag)| Some(format!("--{flag}={}", word(&configuration[key])?)));
    let line = Line::try_parse_from(flags.chain([format!("--at={at}"), "--".into(), job]));
    line.map(|line| line.subject).map_err(|error| cause_of(&error))
}

/// A list has commas between its items.
fn word(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => {
            Some(Vec::from_iter(items.iter().filter_map(word)).join(",")).filter(|it| !it.is_empty())
        }
        other => Some(other.to_string()),
    }
}

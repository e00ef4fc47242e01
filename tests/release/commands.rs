//! The release's commands, flags, exit statuses and JSON.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{Workspace, assert_pinned};

const COMMANDS: [&str; 10] =
    ["run", "test", "inspect", "compare", "explain", "debug", "dap", "init", "schema", "completions"];

/// The keys whose strings are words that a program may match. Other strings are names, or prose that may change.
const WORDS: [&str; 10] =
    ["kind", "stage", "verdict", "freedoms", "fate", "reason", "holds", "type", "flag_names", "device"];

/// Notes that a key is there, and what sort of value it has. A null may come to have a value.
fn describe(path: &str, key: &str, value: &Value, facts: &mut BTreeSet<String>) {
    let sort = match value {
        Value::Null => None,
        Value::Bool(truth) => Some(truth.to_string()),
        Value::Number(_) => Some("number".into()),
        Value::String(_) if WORDS.contains(&key) => Some(value.to_string()),
        Value::String(_) => Some("string".into()),
        Value::Array(items) => {
            items.iter().for_each(|item| describe(&format!("{path}[]"), key, item, facts));
            Some("list".into())
        }
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| describe(&format!("{path}.{key}"), key, member, facts));
            Some("object".into())
        }
    };
    facts.extend(sort.map(|sort| format!("{path} {sort}")));
    // Listing the keys that have values would say nothing new about the release.
    if value.is_null() || crate::release().is_none() {
        facts.insert(path.into());
    }
}

#[test]
fn each_command_line_has_its_status_and_its_json_keys() {
    let mut facts = BTreeSet::new();
    for line in include_str!("commands.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (status, line) = line.split_once(' ').unwrap();
        let output = Workspace::new().run(status.parse().unwrap(), line);
        if line.contains("--json") {
            let command = line.split(' ').next().unwrap();
            describe(command, command, &serde_json::from_slice(&output).unwrap(), &mut facts);
        }
    }
    assert_pinned("json.txt", &facts);
}

#[test]
fn each_command_has_its_flags_and_their_defaults() {
    let (workspace, mut facts) = (Workspace::new(), BTreeSet::new());
    for command in COMMANDS {
        let help = String::from_utf8(workspace.run(0, &format!("{command} -h"))).unwrap();
        for line in help.lines().map(str::trim).filter(|line| line.starts_with('-')) {
            let flags = line.split([' ', ',']).filter(|word| !word.is_empty()).take_while(|word| word.starts_with('-'));
            // A default of several words is prose.
            let default = line.split_once("[default: ").and_then(|(_, rest)| Some(rest.split_once(']')?.0));
            let default = default.filter(|default| !default.contains(' '));
            for flag in flags {
                facts.insert(format!("{command} {flag}"));
                facts.extend(default.map(|default| format!("{command} {flag} defaults to {default}")));
            }
        }
    }
    assert_pinned("flags.txt", &facts);
}

#[test]
fn each_kind_of_finding_keeps_its_name() {
    let kinds = Vec::from_iter(include_str!("findings.txt").lines()).join(",");
    Workspace::new().run(0, &format!("run words/modules.toml --allow {kinds}"));
}

#[test]
fn the_debugger_takes_each_of_its_commands() {
    let output = Workspace::new().run(0, "debug tour/tour.toml --json --at 0,0 --dispatch 0 < debug.txt");
    let report: Value = serde_json::from_slice(&output).unwrap();
    let taken = report["commands"].as_array().unwrap().iter().filter(|reply| reply["error"].is_null());
    assert_pinned(
        "debugger.txt",
        &taken.map(|reply| format!("{} ends at line {}", reply["command"], reply["at"]["line"])).collect(),
    );
}

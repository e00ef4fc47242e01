//! Writes to the terminal.

use std::fmt::Display;
use std::io::Write;

use serde::Serialize;
use spvray_report::json;

/// Prints a line on standard output. A reader that has gone away is no reason to stop.
pub fn say(line: impl Display) {
    _ = writeln!(anstream::stdout().lock(), "{line}");
}

/// Prints the one object of `--json`. Its fields are promised keys: add to them, and never rename one.
pub fn say_json(object: &impl Serialize) {
    say(json::text(object));
}

/// Prints a line on standard error.
pub fn warn(line: impl Display) {
    _ = writeln!(anstream::stderr().lock(), "{line}");
}

//! `spvray schema`.

use super::Status;
use super::output::say;

pub fn main() -> Status {
    say(include_str!("../../docs/job.schema.json").trim_end());
    Status::Fine
}

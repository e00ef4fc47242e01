//! `spvray schema`.

use super::output::say;
use super::status::Status;

pub fn main() -> Status {
    say(include_str!("../../docs/job.schema.json").trim_end());
    Status::Fine
}

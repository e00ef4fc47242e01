//! `spvray schema`.

use spvray_scenes::{Error, Result};

use super::Status;

#[derive(clap::Args)]
pub struct Arguments {}

pub fn main(_: &Arguments, _: bool) -> Result<Status> {
    Err(Error::new("`schema` is not supported yet"))
}

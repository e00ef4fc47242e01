//! The `spvray` command, on this machine or on a cluster.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use pyo3::prelude::*;
use spvray::cli::cluster::{Advance, Cluster};
use spvray_format::freeze::File;
use spvray_interp::Machine;
use spvray_scenes::{Error, Result};

use crate::cluster::Conductor;

/// A function that is given a conductor and its job's files, and returns when the job is done.
struct Conduct(Py<PyAny>);

impl Cluster for Conduct {
    fn run(&self, machine: Machine, files: &[File], advance: Advance) -> Result<Machine> {
        let files = BTreeMap::from_iter(files.iter().map(|(name, bytes)| (name, &bytes[..])));
        Python::attach(|py| {
            let conducted = Bound::new(py, Conductor::new(machine, advance)).and_then(|conductor| {
                self.0.call1(py, (&conductor, files))?;
                Ok(conductor.try_borrow_mut()?.take_machine().expect("only this takes it"))
            });
            conducted.map_err(|error| Error::new(error.value(py)))
        })
    }
}

/// Gives the exit status.
#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>, conduct: Option<Py<PyAny>>) -> u8 {
    let cluster = conduct.map(|function| Arc::new(Conduct(function)) as Arc<dyn Cluster>);
    py.detach(|| spvray::cli::main_with(&arguments, cluster))
}

//! The two sides of a split run. `spvray.cluster` carries the bytes between them.

use std::path::PathBuf;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use spvray::cli::cluster::Advance;
use spvray_interp::{Cancellation, Machine, split};

/// The fields of a [`split::Shard`], in order.
type Shard = (usize, usize, usize, usize);

fn raised(error: impl ToString) -> PyErr {
    PyRuntimeError::new_err(error.to_string())
}

#[pyclass(module = "spvray._native")]
pub struct Conductor {
    /// `None` once the command has it back.
    conductor: Option<split::Conductor>,
    advance: Advance,
    told: u64,
}

impl Conductor {
    pub fn new(machine: Machine, advance: Advance) -> Self {
        Self { conductor: Some(split::Conductor::new(machine)), advance, told: 0 }
    }

    pub fn take_machine(&mut self) -> Option<Machine> {
        self.conductor.take().map(split::Conductor::into_machine)
    }

    fn with<T: Send>(&mut self, py: Python, work: impl FnOnce(&mut split::Conductor) -> T + Send) -> PyResult<T> {
        let conductor = self.conductor.as_mut().ok_or_else(|| raised("the run has ended"))?;
        let result = py.detach(|| work(conductor));
        let more = conductor.done().saturating_sub(self.told);
        self.told += more;
        (self.advance)(more);
        Ok(result)
    }
}

#[pymethods]
impl Conductor {
    fn settings(&mut self, py: Python) -> PyResult<Vec<u8>> {
        self.with(py, |it| it.settings())
    }

    fn plan(&mut self, py: Python, threads: usize) -> PyResult<Vec<Shard>> {
        let shards = self.with(py, |it| it.plan(threads))?.map_err(raised)?;
        Ok(shards.into_iter().map(|it| (it.first_step, it.end_step, it.index, it.count)).collect())
    }

    fn snapshot(&mut self, py: Python) -> PyResult<Vec<u8>> {
        self.with(py, |it| it.snapshot())
    }

    fn notes(&mut self, py: Python) -> PyResult<Vec<u8>> {
        self.with(py, |it| it.notes())
    }

    fn resume(&mut self, py: Python, snapshot: &[u8], notes: &[u8]) -> PyResult<()> {
        self.with(py, |it| it.resume(snapshot, notes))?.map_err(raised)
    }

    fn accept(&mut self, py: Python, answer: &[u8]) -> PyResult<()> {
        self.with(py, |it| it.accept(answer))?.map_err(raised)
    }

    fn is_waiting(&mut self, py: Python) -> PyResult<bool> {
        self.with(py, |it| it.is_waiting())
    }
}

#[pyclass(module = "spvray._native", frozen)]
pub struct Replica {
    replica: split::Replica,
    cancellation: Cancellation,
}

#[pymethods]
impl Replica {
    #[new]
    fn new(py: Python, folder: PathBuf, settings: &[u8], threads: usize) -> PyResult<Self> {
        let cancellation = Cancellation::default();
        let job = py.detach(|| spvray_scenes::load(&folder.join(spvray_format::freeze::JOB_FILE))).map_err(raised)?;
        let replica = py.detach(|| split::Replica::new(job.into(), settings, threads, cancellation.clone()));
        Ok(Self { replica: replica.map_err(raised)?, cancellation })
    }

    fn run(&self, py: Python, shard: Shard, snapshot: &[u8]) -> PyResult<Vec<u8>> {
        let (first_step, end_step, index, count) = shard;
        py.detach(|| self.replica.run(split::Shard { first_step, end_step, index, count }, snapshot)).map_err(raised)
    }

    fn cancel(&self) {
        self.cancellation.cancel();
    }
}

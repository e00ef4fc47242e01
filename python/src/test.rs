//! Small tests, and their results.

use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;

use crate::convert::{self, Coverage, OrRaise};
use crate::session::{Texels, texels};
use crate::value::Value;
use crate::watch::Watch;

#[pyclass(module = "spvray._native", frozen)]
pub struct Test {
    pub test: spvray::Test,
    pub watch: Watch,
}

#[pymethods]
impl Test {
    fn set(&self, key: &str, value: Value) -> Self {
        Self { test: self.test.clone().set(key, value), watch: self.watch.clone() }
    }

    fn run(&self, py: Python) -> PyResult<Results> {
        self.watch.run(py, None, || self.test.run()).map(Results)
    }

    fn run_each(&self, py: Python, cases: Vec<Value>) -> PyResult<Vec<Results>> {
        Ok(self.watch.run(py, None, || self.test.run_each(cases))?.into_iter().map(Results).collect())
    }

    fn hits<'py>(&self, py: Python<'py>, rays: Vec<Value>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.watch.run(py, None, || self.test.hits(rays))?.iter().map(|hit| convert::hit(py, hit)).collect()
    }
}

/// One case's. All but `result` are of the job, once every case has run.
#[pyclass(module = "spvray._native", frozen)]
pub struct Results(spvray::Results);

#[pymethods]
impl Results {
    fn result(&self, py: Python, key: &str) -> PyResult<Option<Value>> {
        self.0.get(key).or_raise(py)
    }

    fn printed(&self) -> Vec<String> {
        self.0.outputs().printed().into()
    }

    fn coverage(&self) -> Coverage {
        Coverage(self.0.outputs().coverage().clone())
    }

    fn resources(&self) -> Vec<&str> {
        self.0.outputs().resources()
    }

    fn images(&self) -> Vec<&str> {
        self.0.outputs().images()
    }

    fn layout<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.0.outputs().layout(name).or_raise(py)?.map(|it| convert::layout(py, &it)).transpose()
    }

    fn read<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyArray1<u8>>> {
        Ok(PyArray1::from_slice(py, self.0.outputs().bytes(name).or_raise(py)?))
    }

    fn get(&self, py: Python, key: &str) -> PyResult<Value> {
        self.0.outputs().get(key).or_raise(py)
    }

    fn texels<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Texels<'py>> {
        Ok(texels(py, self.0.outputs().image(name).or_raise(py)?))
    }

    fn png(&self, py: Python, name: &str) -> PyResult<Vec<u8>> {
        self.0.outputs().image(name).and_then(spvray::Image::png).or_raise(py)
    }

    fn save(&self, py: Python, name: &str, path: PathBuf) -> PyResult<()> {
        self.0.outputs().image(name).and_then(|image| image.save(path)).or_raise(py)
    }
}

//! A job, and what can be done with one.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use spvray::Checks;

use crate::convert::{self, Object};
use crate::session::Session;
use crate::test::Test;
use crate::value::Value;
use crate::watch::{Listener, Watch};

#[pyclass(module = "spvray._native", frozen)]
pub struct Job(spvray::Job);

#[pymethods]
impl Job {
    #[new]
    fn new() -> Self {
        Self(spvray::Job::new())
    }

    #[staticmethod]
    fn from_file(path: PathBuf) -> Self {
        Self(spvray::Job::from_file(path))
    }

    #[staticmethod]
    fn from_toml(text: String) -> Self {
        Self(spvray::Job::from_toml(text))
    }

    fn blaming(&self, file: &str, line: u32) -> Self {
        Self(self.0.clone().blaming(file, line))
    }

    fn set(&self, key: &str, value: Value) -> Self {
        Self(self.0.clone().set(key, value))
    }

    fn contents(&self, name: &str, data: PyReadonlyArray1<u8>) -> PyResult<Self> {
        Ok(Self(self.0.clone().contents(name, data.as_slice()?)))
    }

    fn option(&self, name: &str, value: &Bound<PyAny>) -> PyResult<Self> {
        let job = self.0.clone();
        Ok(Self(match name {
            "checks" => job.checks(match &*value.extract::<String>()? {
                "off" => Checks::Off,
                "on" => Checks::On,
                "all" => Checks::All,
                other => {
                    return Err(PyValueError::new_err(format!("checks are 'off', 'on' or 'all', and not '{other}'")));
                }
            }),
            "allow" => value.extract::<Vec<String>>()?.iter().fold(job, |job, kind| job.allow(kind)),
            "threads" => job.threads(value.extract()?),
            "step_budget" => job.step_budget(value.extract()?),
            "coverage" => job.coverage(value.extract()?),
            "seed" => job.seed(value.extract()?),
            "max_unstable" => job.max_unstable(value.extract()?),
            "time_limit" => {
                let limit = Duration::try_from_secs_f64(value.extract()?);
                job.time_limit(limit.map_err(|cause| PyValueError::new_err(cause.to_string()))?)
            }
            other => return Err(PyValueError::new_err(format!("there is no option '{other}'"))),
        }))
    }

    fn session(&self, py: Python) -> PyResult<Session> {
        let watch = Watch::default();
        let session = watch.run(py, None, || watch.over(&self.0).session())?;
        Ok(Session::new(session, watch))
    }

    fn explain<'py>(&self, py: Python<'py>, launch_id: [u32; 3]) -> Object<'py> {
        let watch = Watch::default();
        convert::record(py, &watch.run(py, None, || watch.over(&self.0).explain(launch_id))?)
    }

    fn compare_bytes<'py>(
        &self,
        py: Python<'py>,
        results: IndexMap<String, PyReadonlyArray1<u8>>,
        listener: Listener,
    ) -> Object<'py> {
        let results =
            results.iter().map(|(name, bytes)| Ok((name, bytes.as_slice()?.to_vec()))).collect::<PyResult<Vec<_>>>()?;
        self.judge(py, listener, |job| job.compare_bytes(results))
    }

    fn compare_folder<'py>(&self, py: Python<'py>, folder: PathBuf, listener: Listener) -> Object<'py> {
        self.judge(py, listener, |job| job.compare_folder(folder))
    }

    fn compare_vulkan<'py>(&self, py: Python<'py>, device: Option<&str>, listener: Listener) -> Object<'py> {
        self.judge(py, listener, |job| job.compare_vulkan(device))
    }

    fn vary<'py>(&self, py: Python<'py>, listener: Listener) -> Object<'py> {
        self.judge(py, listener, spvray::Job::vary)
    }

    fn call(&self, function: &str) -> Test {
        self.test(|job| job.call(function))
    }

    fn invoke(&self, shader: &str) -> Test {
        self.test(|job| job.invoke(shader))
    }

    fn trace(&self, top_level: &str) -> Test {
        self.test(|job| job.trace(top_level))
    }
}

impl Job {
    fn judge<'py>(
        &self,
        py: Python<'py>,
        listener: Listener,
        compare: impl FnOnce(&spvray::Job) -> spvray::Result<spvray::Comparison> + Send,
    ) -> Object<'py> {
        let watch = Watch::default();
        convert::comparison(py, watch.run(py, listener, || compare(&watch.over(&self.0)))?)
    }

    fn test(&self, start: impl FnOnce(&spvray::Job) -> spvray::Test) -> Test {
        let watch = Watch::default();
        Test { test: start(&watch.over(&self.0)), watch }
    }
}

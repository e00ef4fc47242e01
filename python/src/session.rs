//! A job that is loaded, and its memory.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::convert::{self, Object, OrRaise};
use crate::value::Value;
use crate::watch::{Listener, Watch};

/// The width, the height, and four channels for each texel.
pub type Texels<'py> = (u32, u32, Bound<'py, PyArray1<f32>>);

pub fn texels<'py>(py: Python<'py>, image: spvray::Image) -> Texels<'py> {
    (image.width(), image.height(), PyArray1::from_vec(py, Vec::from_iter(image.texels()).into_flattened()))
}

#[pyclass(module = "spvray._native", frozen)]
pub struct Session {
    session: Mutex<spvray::Session>,
    watch: Watch,
}

impl Session {
    pub fn new(session: spvray::Session, watch: Watch) -> Self {
        Self { session: Mutex::new(session), watch }
    }

    /// Waiting here would hold the interpreter's lock, which the thread that has the session needs.
    fn lock(&self) -> PyResult<MutexGuard<'_, spvray::Session>> {
        self.session.try_lock().map_err(|_| PyRuntimeError::new_err("the session is running"))
    }
}

#[pymethods]
impl Session {
    fn run<'py>(&self, py: Python<'py>, region: Option<[u32; 4]>, listener: Listener) -> Object<'py> {
        let session = &mut *self.lock()?;
        self.watch.cancellation.clear();
        let run = self.watch.run(py, listener, || match region {
            Some([x, y, width, height]) => session.run_region([x, y], [width, height]),
            None => session.run(),
        });
        convert::run(py, run?)
    }

    fn cancel(&self) {
        self.watch.cancellation.cancel();
    }

    fn reset(&self) -> PyResult<()> {
        self.lock().map(|mut session| session.reset())
    }

    fn resources(&self) -> PyResult<Vec<String>> {
        Ok(self.lock()?.resources().into_iter().map(String::from).collect())
    }

    fn outputs(&self) -> PyResult<Vec<String>> {
        Ok(self.lock()?.outputs().into_iter().map(String::from).collect())
    }

    fn images(&self) -> PyResult<Vec<String>> {
        Ok(self.lock()?.images().into_iter().map(String::from).collect())
    }

    fn layout<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.lock()?.layout(name).or_raise(py)?.map(|it| convert::layout(py, &it)).transpose()
    }

    fn read<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyArray1<u8>>> {
        Ok(PyArray1::from_vec(py, self.lock()?.read(name).or_raise(py)?))
    }

    fn write(&self, py: Python, name: &str, offset: usize, data: PyReadonlyArray1<u8>) -> PyResult<()> {
        self.lock()?.write(name, offset, data.as_slice()?).or_raise(py)
    }

    fn get(&self, py: Python, key: &str) -> PyResult<Value> {
        self.lock()?.get(key).or_raise(py)
    }

    fn set(&self, py: Python, key: &str, value: Value) -> PyResult<()> {
        self.lock()?.set(key, value).or_raise(py)
    }

    fn texels<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Texels<'py>> {
        Ok(texels(py, self.lock()?.image(name).or_raise(py)?))
    }

    fn png(&self, py: Python, name: &str) -> PyResult<Vec<u8>> {
        self.lock()?.image(name).and_then(spvray::Image::png).or_raise(py)
    }

    fn save(&self, py: Python, name: &str, path: PathBuf) -> PyResult<()> {
        self.lock()?.image(name).and_then(|image| image.save(path)).or_raise(py)
    }
}

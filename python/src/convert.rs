//! The library's results, as the classes of `spvray.data` and `spvray.errors`.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyString};
use spvray::{Comparison, Counts, Element, Finding, Hit, Layout, Record, Run, Verdict};

pub type Object<'py> = PyResult<Bound<'py, PyAny>>;

/// An instance of a class. The fields before the `;` are copied from `from`.
macro_rules! make {
    ($py:expr, $class:literal, $from:expr => $($copied:ident),*; $($field:ident = $value:expr),* $(,)?) => {{
        let fields = PyDict::new($py);
        $(fields.set_item(stringify!($copied), &$from.$copied)?;)*
        $(fields.set_item(stringify!($field), $value)?;)*
        $py.import("spvray.data")?.getattr($class)?.call((), Some(&fields))
    }};
}

pub trait OrRaise<T> {
    fn or_raise(self, py: Python) -> PyResult<T>;
}

impl<T> OrRaise<T> for spvray::Result<T> {
    fn or_raise(self, py: Python) -> PyResult<T> {
        self.map_err(|error| exception(py, &error).map_or_else(|failure| failure, PyErr::from_value))
    }
}

fn exception<'py>(py: Python<'py>, error: &spvray::Error) -> Object<'py> {
    let arguments = (format!("{:?}", error.kind()), error.to_string(), each(py, error.findings(), finding)?);
    py.import("spvray.errors")?.call_method1("of_kind", arguments)
}

fn each<'py, T>(
    py: Python<'py>,
    items: &[T],
    convert: impl Fn(Python<'py>, &T) -> Object<'py>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    items.iter().map(|item| convert(py, item)).collect()
}

fn finding<'py>(py: Python<'py>, it: &Finding) -> Object<'py> {
    make!(py, "Finding", it => kind, message, rule, shader, count;
        file = it.location.as_ref().map(|at| &at.file),
        line = it.location.as_ref().map(|at| at.line),
        launch_ids = Vec::from_iter(it.launch_ids.iter().copied().map(triple)),
        report = it.to_string(),
    )
}

fn triple<T>([x, y, z]: [T; 3]) -> (T, T, T) {
    (x, y, z)
}

pub fn run<'py>(py: Python<'py>, it: Run) -> Object<'py> {
    make!(py, "Run", it => failures, printed, warnings, complete, shaders_lowered, structures_built;
        findings = each(py, &it.findings, finding)?,
        dispatches = each(py, &it.dispatches, |py, it| make!(py, "Dispatch", it => pipeline, invocations, rays, seconds;))?,
        error = it.check().err().map(|error| exception(py, &error)).transpose()?,
        coverage = Coverage(it.coverage),
    )
}

pub fn hit<'py>(py: Python<'py>, it: &Option<Hit>) -> Object<'py> {
    let Some(it) = it else { return Ok(py.None().into_bound(py)) };
    let [u, v] = it.barycentrics;
    make!(py, "Hit", it => t, instance, custom_index, geometry, primitive, front_face; barycentrics = (u, v))
}

pub fn record<'py>(py: Python<'py>, it: &Record) -> Object<'py> {
    let ray = |py: Python<'py>, it: &spvray::Ray| {
        make!(py, "Ray", it => t_min, t_max, flags, cull_mask, time;
            origin = triple(it.origin),
            direction = triple(it.direction),
            hit = hit(py, &it.hit)?,
        )
    };
    make!(py, "Record", it => printed, complete;
        rays = each(py, &it.rays, ray)?,
        findings = each(py, &it.findings, finding)?,
        json = it.json(),
        story = it.to_string(),
    )
}

pub fn comparison<'py>(py: Python<'py>, it: Comparison) -> Object<'py> {
    let resource = |py: Python<'py>, it: &spvray::ResourceComparison| {
        make!(py, "ResourceComparison", it => name, least_bias;
            counts = counts(py, &it.counts)?,
            worst = each(py, &it.worst, element)?,
        )
    };
    make!(py, "Comparison", it => warnings;
        counts = counts(py, &it.counts)?,
        resources = each(py, &it.resources, resource)?,
        findings = each(py, &it.findings, finding)?,
        leads = each(py, &it.leads, finding)?,
        error = it.check().err().map(|error| exception(py, &error)).transpose()?,
        json = it.json(),
        report = it.to_string(),
        html = PyCFunction::new_closure(py, None, None, move |_, _| it.html())?,
    )
}

fn counts<'py>(py: Python<'py>, it: &Counts) -> Object<'py> {
    let verdicts = BTreeMap::from_iter(it.verdicts.iter().map(|(&verdict, &count)| (name_of(verdict), count)));
    make!(py, "Counts", it => elements, freedoms; verdicts = verdicts)
}

fn element<'py>(py: Python<'py>, it: &Element) -> Object<'py> {
    make!(py, "Element", it => freedoms, offset, type_name, level, dispatch, reference, value, as_if;
        verdict = name_of(it.verdict),
        texel = it.texel.map(triple),
        launch_id = it.launch_id.map(triple),
    )
}

fn name_of(verdict: Verdict) -> String {
    format!("{verdict:?}").to_lowercase()
}

pub fn layout<'py>(py: Python<'py>, it: &Layout) -> Object<'py> {
    let scalar = |code: String| Ok(PyString::new(py, &code).into_any());
    match it {
        Layout::Float(size) => scalar(format!("<f{size}")),
        Layout::Int(size) => scalar(format!("<i{size}")),
        Layout::Uint(size) => scalar(format!("<u{size}")),
        Layout::Array { element, length, stride } => {
            make!(py, "Array", it => ; element = layout(py, element)?, length = length, stride = stride)
        }
        Layout::Struct(members) => {
            let members = members.iter().map(|(name, offset, it)| Ok((name, offset, layout(py, it)?)));
            make!(py, "Struct", it => ; members = members.collect::<PyResult<Vec<_>>>()?)
        }
        _ => unreachable!("the library and this module are of one version"),
    }
}

#[pyclass(module = "spvray._native")]
pub struct Coverage(pub spvray::Coverage);

#[pymethods]
impl Coverage {
    /// Each source, in the order of their paths.
    fn files<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        each(py, &self.0.files(), |py, it| {
            make!(py, "FileCoverage", it => path, lines;
                branches = each(py, &it.branches, |py, it| make!(py, "Branch", it => line, arms;))?,
                functions = each(py, &it.functions, |py, it| make!(py, "Function", it => name, line, count;))?,
            )
        })
    }

    /// The sum of two runs' counts.
    fn __add__(&self, other: PyRef<Self>) -> Self {
        let mut sum = self.0.clone();
        sum.merge(&other.0);
        Self(sum)
    }

    /// The text of an LCOV tracefile.
    fn lcov(&self) -> String {
        self.0.lcov()
    }
}

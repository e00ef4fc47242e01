//! Python's plain values, as the library takes and gives them.

use indexmap::IndexMap;
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

/// The variants are tried in this order, so `True` is no integer and `1` is no float.
#[derive(Serialize, Deserialize, FromPyObject, IntoPyObject)]
#[serde(untagged)]
pub enum Value {
    Bool(bool),
    Int(i64),
    Uint(u64),
    Float(f64),
    Text(String),
    List(Vec<Value>),
    Table(IndexMap<String, Value>),
}

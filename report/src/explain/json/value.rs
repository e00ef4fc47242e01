//! A shader's values.

use std::collections::BTreeMap;

use serde::Serialize;
use spvray_interp::record;
use spvray_module::{Number, Scalar};
use spvray_oracle::report::JsonNumber;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Value {
    Undefined,
    Bool(bool),
    Number(JsonNumber),
    List(Vec<Value>),
    Struct(BTreeMap<String, Value>),
}

impl Value {
    pub fn new(value: &record::Value) -> Self {
        match value.number() {
            Some(number) if value.scalar() == Some(Scalar::Bool) => Self::Bool(number != Number::Int(0)),
            Some(number) => Self::Number(JsonNumber(number)),
            None if value.is_struct() => Self::Struct(value.parts().map(|(name, it)| (name, Self::new(&it))).collect()),
            None if value.part_count() > 0 => Self::List(value.parts().map(|(_, it)| Self::new(&it)).collect()),
            None => Self::Undefined,
        }
    }
}

pub fn float(value: f32) -> JsonNumber {
    JsonNumber(Number::Float(value.into()))
}

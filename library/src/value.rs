//! A Rust value, as the value that a job file would give a buffer.

use serde::Serialize;
use spvray_module::Number;
use spvray_scenes::value::Value;
use toml::de::DeValue;

/// Through the text of TOML, which unlike its tree holds every `u64`, and unlike JSON every float.
pub fn to_toml(value: impl Serialize) -> Result<String, String> {
    let mut text = String::new();
    value.serialize(toml::ser::ValueSerializer::new(&mut text)).map_err(|cause| cause.to_string())?;
    Ok(text)
}

pub fn to_value(value: impl Serialize) -> Result<Value, String> {
    let text = to_toml(value)?;
    convert(DeValue::parse(&text).map_err(|cause| cause.message().to_string())?.get_ref())
}

fn convert(value: &DeValue) -> Result<Value, String> {
    Ok(match value {
        DeValue::Boolean(truth) => Value::Number(Number::Int((*truth).into())),
        DeValue::Integer(whole) => Value::Number(Number::Int(whole.as_str().parse().map_err(|_| "it is too large")?)),
        DeValue::Float(real) => Value::Number(Number::Float(real.as_str().parse().map_err(|_| "it is no number")?)),
        DeValue::Array(items) => Value::List(items.iter().map(|it| convert(it.get_ref())).collect::<Result<_, _>>()?),
        DeValue::Table(table) => {
            let members = table.iter().map(|(name, it)| Ok((name.get_ref().to_string(), convert(it.get_ref())?)));
            Value::Members(members.collect::<Result<_, String>>()?)
        }
        DeValue::String(_) | DeValue::Datetime(_) => {
            return Err("a session takes numbers; text such as \"&NAME\" is for `Job::set`".into());
        }
    })
}

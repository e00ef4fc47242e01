//! What expressions mean.

use std::cmp::Ordering;
use std::fmt;

use spvray_interp::record::Value;
use spvray_module::{Number, Scalar};
use spvray_scenes::suggest;

use super::Answer;
use super::syntax::{Expression, Node};

#[derive(Clone)]
pub enum Datum {
    /// A variable, or a part of one.
    Stored(Value),
    Swizzle(Vec<Value>),
    Number(Number),
    Truth(bool),
}

type Variables<'a> = &'a dyn Fn(&str) -> Option<Value>;

impl Expression {
    pub(super) fn evaluate(&self, variables: Variables) -> Answer<Datum> {
        evaluate(&self.root, variables)
    }
}

fn evaluate(node: &Node, variables: Variables) -> Answer<Datum> {
    let of = |node| evaluate(node, variables);
    Ok(match node {
        &Node::Number(number) => Datum::Number(number),
        &Node::Truth(truth) => Datum::Truth(truth),
        Node::Name(name) => Datum::Stored(variables(name).ok_or_else(|| format!("no variable `{name}` is in scope"))?),
        Node::Member(whole, name) => member(&of(whole)?.stored()?, name)?,
        Node::Element(parts) => Datum::Stored(element(&of(&parts[0])?.stored()?, of(&parts[1])?.number()?)?),
        Node::Unary(operator, operand) => unary(operator, of(operand)?)?,
        Node::Binary("&&", sides) => Datum::Truth(of(&sides[0])?.truth()? && of(&sides[1])?.truth()?),
        Node::Binary("||", sides) => Datum::Truth(of(&sides[0])?.truth()? || of(&sides[1])?.truth()?),
        Node::Binary(operator, sides) => binary(operator, of(&sides[0])?.number()?, of(&sides[1])?.number()?)?,
    })
}

/// As in GLSL, a buffer reference has the members of what it points to.
fn member(whole: &Value, name: &str) -> Answer<Datum> {
    let whole = whole.pointee().unwrap_or_else(|| whole.clone());
    let component = |letter| whole.part(["xyzw", "rgba", "stpq"].iter().find_map(|set| set.find(letter))?);
    match name.chars().map(component).collect::<Option<Vec<_>>>().filter(|_| whole.is_vector()) {
        Some(mut components) if components.len() == 1 => Ok(Datum::Stored(components.remove(0))),
        Some(components) => Ok(Datum::Swizzle(components)),
        None if whole.is_struct() => {
            let unknown = || suggest::unknown("member", name, whole.parts().map(|(name, _)| name));
            whole.member(name).map(Datum::Stored).ok_or_else(unknown)
        }
        None => Err(format!("a value of type {} has no `.{name}`", whole.type_name())),
    }
}

fn element(whole: &Value, index: Number) -> Answer<Value> {
    let Number::Int(index) = index else { return Err(format!("the index {index} is no whole number")) };
    let beyond =
        || format!("there is no element {index} in this {}, which has {}", whole.type_name(), whole.part_count());
    let pointee = || whole.pointee_at(index.try_into().ok()?);
    usize::try_from(index).ok().and_then(|index| whole.part(index)).or_else(pointee).ok_or_else(beyond)
}

fn unary(operator: &str, operand: Datum) -> Answer<Datum> {
    let any = |test: fn(f64) -> bool| Ok(Datum::Truth(operand.numbers()?.iter().any(|it| test(it.to_f64()))));
    match operator {
        "-" => binary("*", Number::Int(-1), operand.number()?),
        "!" => Ok(Datum::Truth(!operand.truth()?)),
        "*" => operand.stored()?.pointee().map(Datum::Stored).ok_or_else(|| "that is no buffer reference".into()),
        "isnan" => any(f64::is_nan),
        "isinf" => any(f64::is_infinite),
        _ => Err(format!("`{operator}` cannot be called here: only `isnan` and `isinf` can")),
    }
}

fn binary(operator: &str, left: Number, right: Number) -> Answer<Datum> {
    let order = match (left, right) {
        (Number::Int(left), Number::Int(right)) => Some(left.cmp(&right)),
        _ => left.to_f64().partial_cmp(&right.to_f64()),
    };
    Ok(Datum::Truth(match operator {
        "==" => order.is_some_and(Ordering::is_eq),
        "!=" => !order.is_some_and(Ordering::is_eq),
        "<" => order.is_some_and(Ordering::is_lt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">" => order.is_some_and(Ordering::is_gt),
        ">=" => order.is_some_and(Ordering::is_ge),
        _ => {
            let result = arithmetic(operator, left, right);
            return result.map(Datum::Number).ok_or_else(|| format!("{left} {operator} {right} has no value"));
        }
    }))
}

/// Whole numbers do not wrap. Floats are rounded to single precision if both sides are held by it, as a shader's are.
fn arithmetic(operator: &str, left: Number, right: Number) -> Option<Number> {
    if let (Number::Int(left), Number::Int(right)) = (left, right) {
        let result = match operator {
            "+" => left.checked_add(right),
            "-" => left.checked_sub(right),
            "*" => left.checked_mul(right),
            "/" => left.checked_div(right),
            "%" => left.checked_rem(right),
            "&" => Some(left & right),
            _ => Some(left | right),
        };
        return result.map(Number::Int);
    }
    let (left, right, single) = (left.to_f64(), right.to_f64(), |real: f64| f64::from(real as f32));
    let result = match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        _ => return None,
    };
    Some(Number::Float(if single(left) == left && single(right) == right { single(result) } else { result }))
}

impl Datum {
    fn stored(self) -> Answer<Value> {
        if let Self::Stored(value) = self { Ok(value) } else { Err(format!("{self} has no parts")) }
    }

    fn numbers(&self) -> Answer<Vec<Number>> {
        let numbers = match self {
            Self::Stored(value) if value.has_more_scalars_than(1 << 16) => return Err("that value is too large".into()),
            Self::Stored(value) => value.numbers(),
            Self::Swizzle(components) => components.iter().map(Value::number).collect(),
            &Self::Number(number) => Some(vec![number]),
            &Self::Truth(truth) => Some(vec![Number::Int(truth.into())]),
        };
        numbers.ok_or_else(|| format!("{self} is not a defined number"))
    }

    fn number(&self) -> Answer<Number> {
        if let [number] = self.numbers()?[..] { Ok(number) } else { Err(format!("{self} is not a single number")) }
    }

    pub fn truth(&self) -> Answer<bool> {
        Ok(self.number()?.to_f64() != 0.0)
    }

    pub fn same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Stored(own), Self::Stored(other)) => own.same_as(other),
            _ => self.to_string() == other.to_string(),
        }
    }

    /// The bits of its numbers.
    pub fn hexadecimal(&self) -> Answer<String> {
        let bits = |scalar: Scalar, number| scalar.encode(number).map(|bits| format!("{bits:#x}"));
        let all = |parts: &mut dyn Iterator<Item = Value>| {
            let each = parts.map(|part| Self::Stored(part).hexadecimal()).collect::<Answer<Vec<_>>>()?;
            Ok(format!("({})", each.join(", ")))
        };
        self.numbers()?;
        let shown = match self {
            Self::Stored(value) if value.part_count() > 0 => return all(&mut value.parts().map(|(_, part)| part)),
            Self::Swizzle(components) => return all(&mut components.iter().cloned()),
            Self::Stored(value) => bits(value.scalar().unwrap_or(Scalar::Uint(64)), self.number()?),
            &Self::Number(Number::Int(whole)) => {
                Some(format!("{}{:#x}", if whole < 0 { "-" } else { "" }, whole.unsigned_abs()))
            }
            &Self::Number(real) => bits(Scalar::Float(32), real),
            Self::Truth(_) => None,
        };
        Ok(shown.unwrap_or_else(|| self.to_string()))
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Stored(value) => value.fmt(f),
            Self::Swizzle(parts) => write!(f, "({})", Vec::from_iter(parts.iter().map(Value::to_string)).join(", ")),
            Self::Number(number) => number.fmt(f),
            Self::Truth(truth) => truth.fmt(f),
        }
    }
}

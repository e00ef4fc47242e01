//! Pairs the scalars of a value with their places in a type.

use spvray_format::shapes::wrapped_matrix;
use spvray_job::Job;
use spvray_module::{Form, Member, Number, Scalar, Sequence, Shape};

use super::{Key, Misfit, Value};
use crate::suggest;

type Result<T = ()> = std::result::Result<T, Misfit>;

/// The key with which a scalar of any type is given an integer's bits.
const BITS: &str = "bits";

/// One scalar of a value, known to fit its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leaf {
    Number { scalar: Scalar, bits: u64 },
    Address(u64),
    Frame(Scalar),
}

/// Calls `leaf` with the offset of each scalar in `value`. Returns the size of the type in bytes, with a runtime array
/// as long as the value needs. The size, and so every offset, is at most [`Job::MAX_RESOURCE_BYTES`].
pub fn visit(shape: &Shape, value: &Value, leaf: impl FnMut(usize, Leaf) -> Result) -> Result<usize> {
    let mut visitor = Visitor { leaf, size: 0 };
    visitor.reach(shape.size as usize)?;
    visitor.place(shape, 0, value)?;
    Ok(visitor.size)
}

struct Visitor<F> {
    leaf: F,
    size: usize,
}

impl<F: FnMut(usize, Leaf) -> Result> Visitor<F> {
    fn reach(&mut self, end: usize) -> Result {
        if end > Job::MAX_RESOURCE_BYTES {
            return Err(Misfit::new(format!("this takes more than the limit of {} bytes", Job::MAX_RESOURCE_BYTES)));
        }
        self.size = self.size.max(end);
        Ok(())
    }

    fn place(&mut self, shape: &Shape, at: usize, value: &Value) -> Result {
        match (&shape.form, value) {
            (Form::Struct { members, .. }, Value::Members(given)) if is_for_only_member(shape, given) => {
                self.only_member(shape, &members[0], at, value)
            }
            (Form::Struct { members, .. }, Value::Members(given)) => given.iter().try_for_each(|(name, value)| {
                let unknown = || suggest::unknown("member", name, members.iter().map(|member| &member.name));
                let member = members.iter().find(|member| member.name == *name).ok_or_else(|| Misfit::new(unknown()));
                member.and_then(|member| self.member(member, at, value)).map_err(|e| e.under(Key::Name(name.clone())))
            }),
            (Form::Struct { members, .. }, Value::Fields(fields)) => members.iter().try_for_each(|member| {
                let Some((name, value)) = fields.iter().find(|(name, _)| same_word(name, &member.name)) else {
                    let names: Vec<_> = fields.iter().map(|&(name, _)| name).collect();
                    let (member, names) = (&member.name, suggest::one_of(&names));
                    return Err(Misfit::new(format!("the member `{member}` is not named as a field is: {names}")));
                };
                self.member(member, at, value).map_err(|misfit| misfit.under(Key::Name(name.to_string())))
            }),
            (Form::Struct { members, .. }, _) if members.len() == 1 => self.only_member(shape, &members[0], at, value),
            (Form::Struct { .. }, Value::List(_)) => self.splice(shape, at, shape, Some(1), 0, value),
            (Form::Sequence { .. }, Value::Address(address)) if is_uvec2(shape) => {
                (self.leaf)(at, Leaf::Address(*address))
            }
            (Form::Sequence { .. }, Value::Members(given)) => given.iter().try_for_each(|(name, value)| {
                let index =
                    index_of(name).ok_or_else(|| Misfit::new(format!("{shape} has elements, not a member `{name}`")));
                index
                    .and_then(|index| self.element(shape, at, index, value))
                    .map_err(|e| e.under(Key::Name(name.clone())))
            }),
            (Form::Sequence { element, length, stride, .. }, _) if is_flat(element, value) => {
                self.splice(shape, at, element, *length, *stride, value)
            }
            (Form::Sequence { kind, length, stride, .. }, _) => {
                let items = value.items().ok_or_else(|| mismatch(shape, value))?;
                let (given, room) = (items.len(), length.map_or(usize::MAX, |length| length as usize));
                if given > room || given < room && *kind != Sequence::Array {
                    return Err(Misfit::new(format!("{shape} takes {room} items, not {given}")));
                }
                if length.is_none() {
                    self.reach(at.saturating_add(given.saturating_mul(*stride as usize)))?;
                }
                items.enumerate().try_for_each(|(index, item)| {
                    self.element(shape, at, index, &item).map_err(|misfit| misfit.under(Key::Index(index)))
                })
            }
            _ => (self.leaf)(at, leaf(shape, value)?),
        }
    }

    /// Blocks often wrap a single array or struct, whose name nobody remembers.
    fn only_member(&mut self, shape: &Shape, member: &Member, at: usize, value: &Value) -> Result {
        match wrapped_matrix(shape) {
            Some(matrix) => self.place(&matrix, at, value),
            None => self.member(member, at, value),
        }
    }

    fn member(&mut self, member: &Member, at: usize, value: &Value) -> Result {
        self.place(&member.shape, at + member.offset as usize, value)
    }

    fn element(&mut self, shape: &Shape, at: usize, index: usize, value: &Value) -> Result {
        let part = u32::try_from(index).ok().and_then(|index| shape.part(index));
        let (offset, element) = part.ok_or_else(|| Misfit::new(format!("{shape} has no element {index}")))?;
        if let Form::Sequence { length: None, stride, .. } = shape.form {
            self.reach(at + offset as usize + stride.max(element.size) as usize)?;
        }
        self.place(element, at + offset as usize, value)
    }

    /// Deals the scalars of `value`, in order, to the scalars of a run of elements.
    fn splice(
        &mut self,
        whole: &Shape,
        at: usize,
        element: &Shape,
        length: Option<u32>,
        stride: u32,
        value: &Value,
    ) -> Result {
        let width = element.leaf_count();
        if !(1..=1 << 20).contains(&width) {
            return Err(Misfit::new(format!("{whole} cannot be filled from a plain list; give its parts by name")));
        }
        let (leaves, stride) = (element.leaves(), stride as usize);
        let room = length.map_or(usize::MAX, |length| length as usize * leaves.len());
        let mut given = 0;
        for_each_scalar(value, &mut |scalar| {
            if given == room {
                return Err(Misfit::new(format!("{whole} takes only {room} numbers")));
            }
            let (start, (offset, shape)) = (at + given / leaves.len() * stride, leaves[given % leaves.len()]);
            given += 1;
            if length.is_none() {
                self.reach(start + stride.max(element.size as usize))?;
            }
            (self.leaf)(start + offset as usize, leaf(shape, scalar)?)
        })?;
        match whole.form {
            Form::Sequence { kind: Sequence::Array, .. } if given % leaves.len() == 0 => Ok(()),
            Form::Sequence { kind: Sequence::Array, .. } => {
                Err(Misfit::new(format!("{whole} takes {width} numbers for each element, but {given} are given")))
            }
            _ if given == room => Ok(()),
            _ => Err(Misfit::new(format!("{whole} takes {room} numbers, not {given}"))),
        }
    }
}

/// Whether a struct has one member, and a table names a part of that and not the member itself.
fn is_for_only_member(shape: &Shape, given: &[(String, Value)]) -> bool {
    let Form::Struct { members, .. } = &shape.form else { return false };
    let [only] = &members[..] else { return false };
    let is_part = |name: &str| match &only.shape.form {
        Form::Struct { members, .. } => {
            members.iter().any(|it| it.name == name) || is_for_only_member(&only.shape, given)
        }
        Form::Sequence { .. } => index_of(name).is_some(),
        _ => name == BITS,
    };
    given.iter().all(|(name, _)| *name != only.name) && given.first().is_some_and(|(name, _)| is_part(name))
}

/// The element that a key names.
fn index_of(name: &str) -> Option<usize> {
    ["x", "y", "z", "w"].iter().position(|&letter| letter == name).or(name.parse().ok())
}

fn for_each_scalar(value: &Value, each: &mut dyn FnMut(&Value) -> Result) -> Result {
    let Some(items) = value.items() else { return each(value) };
    items.enumerate().try_for_each(|(index, item)| for_each_scalar(&item, each).map_err(|e| e.under(Key::Index(index))))
}

/// Whether a list is a run of scalars, rather than one item for each `element`.
fn is_flat(element: &Shape, value: &Value) -> bool {
    let Some(mut items) = value.items() else { return false };
    matches!(element.form, Form::Scalar(_) | Form::Pointer(_))
        || matches!(value, Value::Generated(list) if list.flat)
        || items
            .next()
            .is_some_and(|first| matches!(*first, Value::Number(_)) || is_bits(&first) && !has_members(element))
}

fn has_members(shape: &Shape) -> bool {
    matches!(shape.form, Form::Struct { .. })
}

fn is_bits(value: &Value) -> bool {
    matches!(value, Value::Members(given) if matches!(&given[..], [(name, _)] if name == BITS))
}

fn is_uvec2(shape: &Shape) -> bool {
    matches!(&shape.form, Form::Sequence { element, length: Some(2), stride: 4, .. }
        if element.form == Form::Scalar(Scalar::Uint(32)))
}

/// Whether two names differ only as `base_color` and `baseColor` do.
fn same_word(a: &str, b: &str) -> bool {
    let letters = |name| str::bytes(name).filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase());
    letters(a).eq(letters(b))
}

fn leaf(shape: &Shape, value: &Value) -> Result<Leaf> {
    match (&shape.form, value) {
        (&Form::Scalar(scalar), &Value::Number(number)) => Ok(Leaf::Number { scalar, bits: encode(scalar, number)? }),
        (&Form::Scalar(scalar), Value::Members(given)) if is_bits(value) => match given[0].1 {
            Value::Frame => Ok(Leaf::Frame(Scalar::Uint(8 * scalar.size() as u8))),
            Value::Number(number @ Number::Int(whole)) => {
                let ty = if whole < 0 { Scalar::Int } else { Scalar::Uint };
                Ok(Leaf::Number { scalar, bits: encode(ty(8 * scalar.size() as u8), number)? })
            }
            _ => Err(Misfit::new("`bits` takes an integer")),
        },
        (&Form::Scalar(scalar), Value::Frame) => Ok(Leaf::Frame(scalar)),
        (Form::Pointer(_), &Value::Number(number)) => Ok(Leaf::Address(encode(Scalar::Uint(64), number)?)),
        (Form::Pointer(_) | Form::Scalar(Scalar::Uint(64) | Scalar::Int(64)), &Value::Address(address)) => {
            Ok(Leaf::Address(address))
        }
        _ => Err(mismatch(shape, value)),
    }
}

/// The bits of a number. A float may round, but not to infinity.
pub fn encode(scalar: Scalar, number: Number) -> Result<u64> {
    let overflows = |&bits: &u64| number.to_f64().is_finite() && scalar.decode(bits).to_f64().is_infinite();
    scalar
        .encode(number)
        .filter(|bits| !overflows(bits))
        .ok_or_else(|| Misfit::new(format!("{number} does not fit in {scalar}")))
}

fn mismatch(shape: &Shape, value: &Value) -> Misfit {
    let given = match value {
        Value::Number(_) => "a number",
        Value::Address(_) => "an address",
        Value::Frame => "the frame counter",
        Value::List(_) | Value::Generated(_) => "a list",
        Value::Members(_) | Value::Fields(_) => "named members",
    };
    Misfit::new(format!("expected {shape:#}, found {given}"))
}

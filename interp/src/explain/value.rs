//! A typed value as it was at one time. Its parts are read when they are asked for, so it may be a whole buffer.

use std::fmt;
use std::sync::Arc;

use spvray_module::{Form, Module, Number, Packing, Scalar, Sequence, Shape, Shapes, Type};

use crate::tape::history::Time;
use crate::tape::past::{Home, Past, Word, span_at};

/// The most elements of one array, and the most scalars in all, that a value shows of itself.
const SHOWN_ELEMENTS: usize = 16;
const SHOWN_SCALARS: usize = 256;

#[derive(Clone)]
pub struct Value {
    shape: Arc<Shape>,
    home: Home,
    /// Bytes from the start of the home.
    offset: usize,
    when: Moment,
}

/// What is needed to read a value, and to follow its pointers.
#[derive(Clone)]
pub struct Moment {
    pub past: Arc<Past>,
    pub module: Arc<Module>,
    pub time: Time,
}

impl Moment {
    pub fn value(&self, shape: Arc<Shape>, home: Home) -> Value {
        Value { shape, home, offset: 0, when: self.clone() }
    }
}

impl Value {
    /// The name of its type in GLSL.
    pub fn type_name(&self) -> String {
        format!("{}{}", self.shape, if matches!(self.home, Home::Descriptors(_)) { "[]" } else { "" })
    }

    /// The type of a scalar.
    pub fn scalar(&self) -> Option<Scalar> {
        if let Form::Scalar(scalar) = self.shape.form { Some(scalar) } else { None }
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.shape.form, Form::Sequence { kind: Sequence::Vector, .. })
    }

    /// A scalar's number, 0 or 1 for a bool, or a pointer's address. `None` if it is undefined, or none of those.
    pub fn number(&self) -> Option<Number> {
        match self.shape.form {
            Form::Scalar(Scalar::Bool) => Some(Number::Int((self.bits(4)? != 0).into())),
            Form::Scalar(scalar) => Some(scalar.decode(self.bits(scalar.size())?)),
            Form::Pointer(_) => Some(Number::Int(self.bits(8)?.into())),
            _ => None,
        }
    }

    /// All its numbers in order, if they are all defined.
    pub fn numbers(&self) -> Option<Vec<Number>> {
        match self.part_count() {
            0 => Some(vec![self.number()?]),
            _ => self.parts().map(|(_, part)| part.numbers()).collect::<Option<Vec<_>>>().map(|parts| parts.concat()),
        }
    }

    /// The number of its members, elements, columns or components.
    pub fn part_count(&self) -> usize {
        match (&self.home, &self.shape.form) {
            (&Home::Descriptors(first), _) => self.when.past.slot(first).len(),
            (_, Form::Struct { members, .. }) => members.len(),
            (_, &Form::Sequence { length: Some(length), .. }) => length as usize,
            (Home::Memory(Some(span)), Form::Sequence { element, stride, .. }) => {
                let last = (span.end - span.start).checked_sub(self.offset + element.size as usize);
                last.map_or(0, |last| last / (*stride as usize).max(1) + 1)
            }
            _ => 0,
        }
    }

    /// Counts no further than it must, since a value may be a whole buffer.
    pub fn has_more_scalars_than(&self, limit: usize) -> bool {
        fn fits(value: &Value, room: &mut usize) -> bool {
            match value.part_count() {
                0 => room.checked_sub(1).map(|left| *room = left).is_some(),
                _ => value.parts().all(|(_, part)| fits(&part, room)),
            }
        }
        !fits(self, &mut { limit })
    }

    pub fn part(&self, index: usize) -> Option<Self> {
        let index = u32::try_from(index).ok().filter(|_| index < self.part_count())?;
        if let Home::Descriptors(first) = self.home {
            let home = match self.shape.form {
                Form::Handle(_) => Home::Words([Word { bits: first + index, defined: true }].into()),
                _ => Home::Memory(self.when.past.slot(first + index)[0].1),
            };
            return Some(self.when.value(self.shape.clone(), home));
        }
        let (offset, shape) = self.shape.part(index)?;
        Some(Self { shape: shape.clone(), offset: self.offset + offset as usize, ..self.clone() })
    }

    /// A member's or component's name, or an element's index in brackets.
    pub fn part_name(&self, index: usize) -> String {
        match self.members() {
            Some(members) => members[index].name.clone(),
            None if self.is_vector() && index < 4 => "xyzw"[index..=index].into(),
            None => format!("[{index}]"),
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = (String, Self)> {
        (0..self.part_count()).filter_map(|index| Some((self.part_name(index), self.part(index)?)))
    }

    pub fn is_struct(&self) -> bool {
        self.members().is_some()
    }

    fn members(&self) -> Option<&[spvray_module::Member]> {
        match (&self.home, &self.shape.form) {
            (Home::Descriptors(_), _) => None,
            (_, Form::Struct { members, .. }) => Some(members),
            _ => None,
        }
    }

    pub fn member(&self, name: &str) -> Option<Self> {
        self.part(self.members()?.iter().position(|member| member.name == name)?)
    }

    /// What a buffer reference points to.
    pub fn pointee(&self) -> Option<Self> {
        self.pointee_at(0)
    }

    /// The same some elements further on, which takes a pointer whose type has a stride.
    pub fn pointee_at(&self, index: i64) -> Option<Self> {
        let (Form::Pointer(ty), module) = (&self.shape.form, &self.when.module) else { return None };
        let &Type::Pointer { class: spirv::StorageClass::PhysicalStorageBuffer, pointee } = module.ty(*ty)? else {
            return None;
        };
        let shape = Shapes::new(module).of(pointee, Packing::Explicit).ok()?;
        let stride = module.decoration(*ty, spirv::Decoration::ArrayStride).or((index == 0).then_some(0))?;
        let address = self.bits(8)?.wrapping_add_signed(index.wrapping_mul(stride.into()));
        Some(self.when.value(shape, Home::Memory(span_at(&self.when.past.memory, address))))
    }

    /// Whether it has the same bits as a value of its type, and is undefined in the same parts.
    pub fn same_as(&self, other: &Self) -> bool {
        match self.part_count() {
            0 => self.bits(self.shape.size.min(8) as usize) == other.bits(self.shape.size.min(8) as usize),
            count => {
                (0..count).all(|index| self.part(index).zip(other.part(index)).is_some_and(|(a, b)| a.same_as(&b)))
            }
        }
    }

    fn bits(&self, size: usize) -> Option<u64> {
        (self.offset..self.offset + size).rev().try_fold(0, |bits, at| Some(bits << 8 | u64::from(self.byte(at)?)))
    }

    fn byte(&self, at: usize) -> Option<u8> {
        let Moment { past, time, .. } = &self.when;
        let word = match self.home {
            Home::Words(ref words) => words.get(at / 4),
            Home::Cells { run, first } => past.cells.at((run, first.checked_add((at / 4) as u32)?), *time),
            Home::Memory(span) => {
                let span = span.filter(|span| span.start + at < span.end)?;
                return Some(past.byte(span.owner, span.start + at, *time));
            }
            Home::Descriptors(_) => None,
        };
        word.filter(|word| word.defined).map(|word| word.bits.to_le_bytes()[at % 4])
    }

    fn show(&self, f: &mut fmt::Formatter, room: &mut usize) -> fmt::Result {
        let count = self.part_count();
        if count == 0 {
            *room = room.saturating_sub(1);
            return self.show_leaf(f);
        }
        let (named, vector) = (self.is_struct(), self.is_vector());
        if vector && self.parts().all(|(_, part)| part.number().is_none()) {
            *room = room.saturating_sub(1);
            return f.write_str(self.absence());
        }
        let [open, close] = if named {
            ["{", "}"]
        } else if vector {
            ["(", ")"]
        } else {
            ["[", "]"]
        };
        f.write_str(open)?;
        for (index, (name, part)) in self.parts().enumerate() {
            f.write_str(if index > 0 { ", " } else { "" })?;
            if !vector && (*room == 0 || !named && index == SHOWN_ELEMENTS) {
                write!(f, "... {} more", count - index)?;
                break;
            }
            if named {
                write!(f, "{name} = ")?;
            }
            part.show(f, room)?;
        }
        f.write_str(close)
    }

    fn show_leaf(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.shape.form, self.number()) {
            (Form::Handle(Type::RayQuery), _) => write!(f, "<{}>", self.shape),
            (Form::Handle(_), _) => match self.bits(4).and_then(|word| self.when.past.slot(word as u32).first()) {
                Some((name, _)) => write!(f, "<{} {name}>", self.shape),
                None => f.write_str(self.absence()),
            },
            (Form::Struct { .. }, _) => f.write_str("{}"),
            (Form::Sequence { .. }, _) => f.write_str("[]"),
            (Form::Scalar(Scalar::Bool), Some(number)) => write!(f, "{}", number != Number::Int(0)),
            (Form::Pointer(_), Some(Number::Int(address))) => write!(f, "{address:#x}"),
            (_, Some(number)) => write!(f, "{number}"),
            (_, None) => f.write_str(self.absence()),
        }
    }

    fn absence(&self) -> &'static str {
        if matches!(self.home, Home::Memory(_)) { "<out of range>" } else { "<undefined>" }
    }
}

/// Long arrays are cut short.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.show(f, &mut { SHOWN_SCALARS })
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

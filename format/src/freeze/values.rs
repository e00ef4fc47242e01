//! Bytes as the values that a shader sees in them, where those give back the very same bytes.

use spvray_job::{Data, Resource};
use spvray_module::{Form, Number, Scalar, Sequence, Shape};

use super::Writer;
use super::item::{Item, Table};

/// More bytes than this are not worth reading.
pub const MAX_VALUE_BYTES: usize = 4096;

/// Some data, and which of its bytes have been given a value.
struct Reading<'d> {
    data: &'d Data,
    covered: Vec<bool>,
    addresses_met: usize,
}

impl Writer<'_> {
    /// `None` if anything would be lost: padding that is not zero, a NaN's payload, an address that has no name.
    pub(super) fn value(&self, shape: &Shape, data: &Data) -> Option<Item> {
        let covered = (data.bytes.len() <= MAX_VALUE_BYTES).then(|| vec![false; data.bytes.len()])?;
        let mut reading = Reading { data, covered, addresses_met: 0 };
        let value = self.part(shape, 0, &mut reading)?;
        let is_whole = data.bytes.iter().zip(&reading.covered).all(|(&byte, &covered)| covered || byte == 0);
        (is_whole && reading.addresses_met == data.addresses.len()).then_some(value)
    }

    fn part(&self, shape: &Shape, at: usize, reading: &mut Reading) -> Option<Item> {
        let is_marked = reading.data.addresses.contains(&at);
        match &shape.form {
            Form::Pointer(_) | Form::Scalar(Scalar::Uint(64)) | Form::Sequence { kind: Sequence::Vector, .. }
                if is_marked && holds_address(shape) =>
            {
                reading.addresses_met += 1;
                self.address(reading.take(at, 8)?)
            }
            Form::Pointer(_) => reading.take(at, 8).map(Item::hexadecimal),
            &Form::Scalar(scalar) => number(scalar, reading.take(at, scalar.size())?),
            &Form::Sequence { ref element, length, stride, .. } => {
                let fitting = reading.covered.len().saturating_sub(at).checked_div(stride as usize);
                let count = length.map(|it| it as usize).or(fitting).filter(|&count| count <= MAX_VALUE_BYTES)?;
                let items = (0..count).map(|index| self.part(element, at + index * stride as usize, reading));
                items.collect::<Option<_>>().map(Item::List)
            }
            Form::Struct { members, .. } => {
                let values = members.iter().enumerate().map(|(index, member)| {
                    let is_distinct = members[..index].iter().all(|earlier| earlier.name != member.name);
                    (is_distinct && member.name != "for_each").then_some(())?;
                    Some((&member.name, self.part(&member.shape, at + member.offset as usize, reading)?))
                });
                values.collect::<Option<Table>>().map(Item::Table)
            }
            Form::Handle(_) => None,
        }
    }

    /// `"&NAME"`, or `"&NAME + OFFSET"`.
    fn address(&self, address: u64) -> Option<Item> {
        let structures = &self.job.structures;
        if let Some(structure) = structures.handles().find(|&it| structures[it].address == Some(address)) {
            return Some(format!("&{}", self.keys.structure(structure)).into());
        }
        let buffer = self.addresses.before(address)?.range.buffer;
        let name = self.keys.resource(Resource::Buffer(buffer));
        Some(match address.checked_sub(self.job.buffers[buffer].address?)? {
            0 => format!("&{name}").into(),
            offset => format!("&{name} + {offset}").into(),
        })
    }
}

impl Reading<'_> {
    /// The bits of a scalar that shares no byte with another.
    fn take(&mut self, at: usize, size: usize) -> Option<u64> {
        let covered = self.covered.get_mut(at..at + size).filter(|covered| !covered.contains(&true))?;
        covered.fill(true);
        Some(self.data.bytes[at..at + size].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }
}

fn holds_address(shape: &Shape) -> bool {
    match &shape.form {
        Form::Sequence { element, length, stride, .. } => {
            (*length, *stride, &element.form) == (Some(2), 4, &Form::Scalar(Scalar::Uint(32)))
        }
        Form::Pointer(_) | Form::Scalar(_) => true,
        Form::Struct { .. } | Form::Handle(_) => false,
    }
}

/// The number that the reader turns into these bits, if there is one.
pub fn number(scalar: Scalar, bits: u64) -> Option<Item> {
    let number = match scalar.decode(bits) {
        Number::Float(real) if real.is_nan() => Number::Float(f64::NAN),
        number => number,
    };
    (scalar.encode(number) == Some(bits)).then(|| match (scalar, number) {
        (Scalar::Bool, _) => (bits != 0).into(),
        (Scalar::Float(16 | 32), Number::Float(real)) => (real as f32).into(),
        _ => number.into(),
    })
}

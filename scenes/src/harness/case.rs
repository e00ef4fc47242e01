//! Filling one case's row with what it gives, and with what follows from that.

use std::collections::HashSet;

use glam::{DAffine3, DVec3};
use spvray_job::Data;
use spvray_module::{Form, Member, Scalar};

use super::built_ins::{OBJECT_RAY, TO_OBJECT, TO_WORLD, WORLD_RAY};
use super::interface::{Interface, Need};
use crate::value::{Leaf, Misfit, Value, visit};

/// One row, while it is being filled.
#[derive(Clone)]
pub(crate) struct Case<'i> {
    interface: &'i Interface,
    row: Data,
    /// The offsets of what has been given.
    given: HashSet<u32>,
}

impl Interface {
    pub(crate) fn case(&self) -> Case<'_> {
        let row = vec![0; (self.given.size + self.results.size) as usize].into();
        let mut case = Case { interface: self, row, given: HashSet::new() };
        for member in &self.given.list {
            if let Need::Default(numbers) = &self.needs[&member.offset] {
                case.assume(&member.name, numbers);
            }
        }
        case
    }
}

impl Case<'_> {
    pub fn size(&self) -> usize {
        self.row.bytes.len()
    }

    pub fn give(&mut self, name: &str, value: &Value) -> Result<(), Misfit> {
        let member = self.interface.given.find("input", name).map_err(Misfit::new)?;
        let start = member.offset as usize;
        if self.given.insert(member.offset) && matches!(self.interface.needs[&member.offset], Need::Optional) {
            self.row.bytes[start - 4] = 1;
        }
        self.write(member, value)
    }

    fn write(&mut self, member: &Member, value: &Value) -> Result<(), Misfit> {
        let Data { bytes, addresses } = &mut self.row;
        let visited = visit(&member.shape, value, |offset, leaf| {
            let at = member.offset as usize + offset;
            addresses.retain(|&address| address != at);
            let (size, bits) = match leaf {
                Leaf::Number { scalar, bits } => (scalar.size(), bits),
                Leaf::Address(address) => {
                    addresses.extend((address != 0).then_some(at));
                    (8, address)
                }
                Leaf::Frame(_) => return Err(Misfit::new("a case cannot hold the frame counter")),
            };
            bytes[at..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
            Ok(())
        });
        visited.map(drop)
    }

    /// Sets one of our own inputs, unless the case has.
    fn assume(&mut self, name: &str, numbers: &[f64]) {
        let Some(member) = self.interface.given.list.iter().find(|it| it.name == name && !self.has(name)) else {
            return;
        };
        for ((offset, leaf), &number) in member.shape.leaves().into_iter().zip(numbers) {
            let bits =
                if leaf.form == Form::Scalar(Scalar::Float(32)) { (number as f32).to_bits() } else { number as u32 };
            self.row.bytes[(member.offset + offset) as usize..][..4].copy_from_slice(&bits.to_le_bytes());
        }
    }

    fn has(&self, name: &str) -> bool {
        self.interface.given.list.iter().any(|it| it.name == name && self.given.contains(&it.offset))
    }

    /// The floats of one of our own inputs.
    fn floats<const N: usize>(&self, name: &str) -> Option<[f64; N]> {
        let member = self.interface.given.list.iter().find(|it| it.name == name && it.shape.size == 4 * N as u32)?;
        let (words, _) = self.row.bytes[member.offset as usize..].as_chunks();
        Some(std::array::from_fn(|index| f32::from_le_bytes(words[index]).into()))
    }

    /// Asks for `size` bytes of the results.
    pub fn want(&mut self, offset: usize, size: usize) {
        self.row.bytes[self.interface.wants_of(0) + offset..][..size].fill(1);
    }

    pub fn finish(mut self) -> Result<Data, String> {
        let Interface { given, needs, .. } = self.interface;
        let lacking = |it: &&Member| matches!(needs[&it.offset], Need::Required) && !self.given.contains(&it.offset);
        if let Some(member) = given.list.iter().find(lacking) {
            return Err(format!("`{} {}` is not given", member.shape, member.name));
        }
        derive(&mut self);
        self.row.addresses.sort_unstable();
        Ok(self.row)
    }
}

/// Where a case gives one of the two transforms, or one of the two rays, the other follows from it.
fn derive(case: &mut Case) {
    let transform = |case: &Case, name| case.floats(name).map(|columns| DAffine3::from_cols_array(&columns));
    let (known, other) = if case.has(TO_OBJECT) { (TO_OBJECT, TO_WORLD) } else { (TO_WORLD, TO_OBJECT) };
    let Some(known) = transform(case, known) else { return };
    case.assume(other, &known.inverse().to_cols_array());
    for (part, apply) in [DAffine3::transform_point3, DAffine3::transform_vector3].into_iter().enumerate() {
        let (world, object) = (WORLD_RAY[part], OBJECT_RAY[part]);
        let (from, to, by) = if case.has(object) { (object, world, TO_WORLD) } else { (world, object, TO_OBJECT) };
        if let (Some(vector), Some(by)) = (case.floats(from), transform(case, by)) {
            case.assume(to, &apply(&by, DVec3::from(vector)).to_array());
        }
    }
}

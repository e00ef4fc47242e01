//! What a harness is given and what it yields, as the host sees them.
//!
//! A case's row of the first buffer has what is given, and then a word for each word of the results that says whether
//! it is wanted. A shader may leave a result undefined, which is a finding only if somebody wants it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use spvray_job::Data;
use spvray_module::{Form, Member, Packing, Scalar, Sequence, Shape};

use super::built_ins;
use crate::suggest;
use crate::value::{Leaf, Misfit, Value, visit};

/// In one parameter, payload or global variable.
const MAX_WORDS: u32 = 1 << 12;

#[derive(Debug, Default)]
pub struct Interface {
    given: Members,
    results: Members,
    needs: HashMap<u32, Need>,
    /// What a plain list gives, in order.
    pub(super) positional: Vec<String>,
    /// The offsets of the result `hit`, and of those after it that describe the hit.
    pub(super) hit: Range<u32>,
}

#[derive(Debug, Default)]
struct Members {
    list: Vec<Member>,
    size: u32,
}

/// What becomes of something that a case does not give.
#[derive(Clone, Debug)]
pub(super) enum Need {
    Required,
    Zero,
    Default(Vec<f64>),
    /// The shader leaves it alone. The word before it says whether it is given.
    Optional,
}

impl Members {
    fn add(&mut self, name: &str, shape: &Arc<Shape>) -> u32 {
        self.list.push(Member { name: name.into(), offset: self.size, shape: shape.clone() });
        self.size += shape.size;
        self.size - shape.size
    }

    fn find(&self, what: &str, name: &str) -> Result<&Member, String> {
        let unknown = || suggest::unknown(what, name, self.list.iter().map(|member| &member.name));
        self.list.iter().find(|member| member.name == name).ok_or_else(unknown)
    }
}

impl Interface {
    /// Returns its offset.
    pub(super) fn add_given(&mut self, name: &str, shape: &Arc<Shape>, need: Need) -> u32 {
        self.given.size += if matches!(need, Need::Optional) { 4 } else { 0 };
        self.needs.insert(self.given.size, need);
        self.given.add(name, shape)
    }

    /// Another name for what was added last.
    pub(super) fn add_alias(&mut self, name: &str) {
        self.given.list.extend(self.given.list.last().map(|last| Member { name: name.into(), ..last.clone() }));
    }

    /// Returns its offset.
    pub(super) fn add_result(&mut self, name: &str, shape: &Arc<Shape>) -> u32 {
        self.results.add(name, shape)
    }

    pub(super) fn given_size(&self) -> u32 {
        self.given.size
    }

    /// The bytes in one case's row of the results.
    pub fn results_size(&self) -> u32 {
        self.results.size
    }

    pub fn results(&self) -> &[Member] {
        &self.results.list
    }

    pub(crate) fn result(&self, name: &str) -> Result<&Member, String> {
        self.results.find("result", name)
    }

    /// For a result that means nothing without a hit, the `bool` that says whether there was one.
    pub(crate) fn condition_of(&self, offset: u32) -> Option<&Member> {
        let (hit, end) = (self.hit.start, self.hit.end);
        self.results().iter().find(|member| member.offset == hit).filter(|_| hit < offset && offset < end)
    }

    /// The offsets in a row of results that mean nothing, since there was no hit.
    pub fn absent_in(&self, row: &[u8]) -> Range<usize> {
        let (hit, end) = (self.hit.start as usize, self.hit.end as usize);
        if hit < end && row[hit] == 0 { hit + 4..end } else { 0..0 }
    }

    pub(crate) fn positional(&self) -> &[String] {
        &self.positional
    }

    /// Where, in the buffer of cases, the bytes start that say which results a case wants.
    pub fn wants_of(&self, case: usize) -> usize {
        case * (self.given.size + self.results.size) as usize + self.given.size as usize
    }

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

/// One row, while it is being filled.
#[derive(Clone)]
pub(crate) struct Case<'i> {
    interface: &'i Interface,
    row: Data,
    /// The offsets of what has been given.
    given: HashSet<u32>,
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
    pub(super) fn assume(&mut self, name: &str, numbers: &[f64]) {
        let Some(member) = self.interface.given.list.iter().find(|it| it.name == name && !self.has(name)) else {
            return;
        };
        for ((offset, leaf), &number) in member.shape.leaves().into_iter().zip(numbers) {
            let bits =
                if leaf.form == Form::Scalar(Scalar::Float(32)) { (number as f32).to_bits() } else { number as u32 };
            self.row.bytes[(member.offset + offset) as usize..][..4].copy_from_slice(&bits.to_le_bytes());
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.interface.given.list.iter().any(|it| it.name == name && self.given.contains(&it.offset))
    }

    /// The floats of one of our own inputs.
    pub(super) fn floats<const N: usize>(&self, name: &str) -> Option<[f64; N]> {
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
        built_ins::derive(&mut self);
        self.row.addresses.sort_unstable();
        Ok(self.row)
    }
}

/// Whether values of a type can pass through a row.
pub(super) fn is_data(shape: &Shape) -> bool {
    (1..=4 * MAX_WORDS).contains(&shape.size)
        && match &shape.form {
            Form::Scalar(_) | Form::Pointer(_) => true,
            Form::Sequence { element, .. } => is_data(element),
            Form::Struct { members, .. } => members.iter().all(|member| is_data(&member.shape)),
            Form::Handle(_) => false,
        }
}

pub(super) fn not_data(name: &str, shape: &Shape) -> String {
    format!("`{shape} {name}` cannot be tested: it must be 1 to {MAX_WORDS} words of numbers")
}

/// A scalar, or a vector of `count` of them.
pub(super) fn vector(scalar: Scalar, count: u32) -> Arc<Shape> {
    let scalar = Shape::scalar(scalar, Packing::Words);
    if count == 1 { scalar } else { sequence(Sequence::Vector, scalar, count) }
}

pub(super) fn sequence(kind: Sequence, element: Arc<Shape>, length: u32) -> Arc<Shape> {
    Shape::sequence(kind, element.clone(), Some(length), element.size).expect("our own types are small")
}

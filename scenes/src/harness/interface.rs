//! What a harness is given and what it yields, as the host sees them.
//!
//! A case's row of the first buffer has what is given, and then a word for each word of the results that says whether
//! it is wanted. A shader may leave a result undefined, which is a finding only if somebody wants it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use spvray_job::Data;
use spvray_module::{Form, Id, Member, Module, Packing, Scalar, Sequence, Shape};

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
    /// The results that mean nothing unless `hit` is true.
    pub(super) of_hit: Vec<&'static str>,
    /// For the pointer that a word of the results is stored through, that word's offset.
    pub(super) stores: HashMap<Id, u32>,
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

    pub fn result(&self, name: &str) -> Result<&Member, String> {
        self.results.find("result", name)
    }

    /// The result that must be true for this one to mean anything.
    pub fn condition_of(&self, name: &str) -> Option<&Member> {
        self.result("hit").ok().filter(|_| self.of_hit.contains(&name))
    }

    /// The offset of the result that an instruction of the harness stores, if it stores one.
    pub fn stored_by(&self, module: &Module, instruction: u32) -> Option<u32> {
        self.stores.get(&module.instruction(instruction).id(0).ok()?).copied()
    }

    pub(crate) fn positional(&self) -> &[String] {
        &self.positional
    }

    /// Makes every case of a buffer of rows want every result.
    pub fn want_all(&self, rows: &mut [u8]) {
        let (given, results) = (self.given.size as usize, self.results.size as usize);
        rows.chunks_mut(given + results).for_each(|row| row[given..].fill(1));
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
        let Some(member) = self.interface.given.list.iter().find(|it| it.name == name && !self.has(name)) else { return };
        for ((offset, leaf), &number) in member.shape.leaves().into_iter().zip(numbers) {
            let bits = if leaf.form == Form::Scalar(Scalar::Float(32)) { (number as f32).to_bits() } else { number as u32 };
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
        self.row.bytes[self.interface.given.size as usize + offset..][..size].fill(1);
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

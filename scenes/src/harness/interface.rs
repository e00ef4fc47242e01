//! What a harness is given and what it yields, as the host sees them.
//!
//! A case's row of the first buffer has what is given, and then a word for each word of the results that says whether
//! it is wanted. A shader may leave a result undefined, which is a finding only if somebody wants it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use spvray_module::{Form, Member, Packing, Scalar, Sequence, Shape};

use crate::suggest;

/// In one parameter, payload or global variable.
const MAX_WORDS: u32 = 1 << 12;

#[derive(Debug, Default)]
pub struct Interface {
    pub(super) given: Members,
    pub(super) results: Members,
    pub(super) needs: HashMap<u32, Need>,
    /// What a plain list gives, in order.
    pub(super) positional: Vec<String>,
    /// The offsets of the result `hit`, and of those after it that describe the hit.
    pub(super) hit: Range<u32>,
}

#[derive(Debug, Default)]
pub(super) struct Members {
    pub list: Vec<Member>,
    pub size: u32,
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

    pub fn find(&self, what: &str, name: &str) -> Result<&Member, String> {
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

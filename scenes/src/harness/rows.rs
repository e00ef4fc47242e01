//! The shader's side of the buffers of cases and results.
//!
//! Both are arrays of words, which values are built from and taken apart into. So a type needs no explicit layout, and
//! may hold what buffers cannot, such as a `bool`.

use spirv::{BuiltIn, Decoration, ExecutionModel, Op, StorageClass};
use spvray_module::{Member, Scalar};

use super::editor::{Editor, Section, Word};
use super::{Interface, Slots};

pub struct Rows {
    given: Word,
    results: Word,
    launch_id: Word,
    /// In words.
    given_size: u32,
    results_size: u32,
    layout: Vec<Member>,
}

/// Where the current case starts in each buffer. It is valid in the function that it was computed in.
#[derive(Clone, Copy)]
pub struct Row {
    given: Word,
    results: Word,
}

impl Rows {
    pub fn declare(e: &mut Editor, model: ExecutionModel, slots: &Slots, interface: &Interface) -> Self {
        let uint = e.scalar(Scalar::Uint(32));
        let words = e.fresh_type(Op::TypeRuntimeArray, &[uint]);
        let block = e.fresh_type(Op::TypeStruct, &[words]);
        e.decorate(words, Decoration::ArrayStride, &[4]);
        e.decorate(block, Decoration::Block, &[]);
        e.put(Section::Decorations, Op::MemberDecorate, &[block, 0, Decoration::Offset as Word, 0]);
        let given = e.resource(StorageClass::StorageBuffer, block, "given", slots.given);
        e.decorate(given, Decoration::NonWritable, &[]);
        let built_in = if model == ExecutionModel::GLCompute { BuiltIn::WorkgroupId } else { BuiltIn::LaunchIdKHR };
        let uvec3 = e.vector(uint, 3);
        Self {
            given,
            results: e.resource(StorageClass::StorageBuffer, block, "results", slots.results),
            launch_id: e.built_in(built_in, uvec3),
            given_size: interface.given_size() / 4,
            results_size: interface.results_size() / 4,
            layout: interface.results().into(),
        }
    }

    pub fn row(&self, e: &mut Editor) -> Row {
        let uint = e.scalar(Scalar::Uint(32));
        let uvec3 = e.vector(uint, 3);
        let id = e.op(Op::Load, uvec3, &[self.launch_id]);
        let case = e.on_uints(Op::CompositeExtract, &[id, 0]);
        let [given, results] = [self.given_size + self.results_size, self.results_size].map(|stride| {
            let stride = e.uint(stride);
            e.on_uints(Op::IMul, &[case, stride])
        });
        Row { given, results }
    }

    /// A value of the type `ty`, from a byte offset into the row.
    pub fn load(&self, e: &mut Editor, row: Row, ty: Word, offset: u32) -> Word {
        self.assemble(e, row, ty, &mut (offset / 4))
    }

    pub fn is_set(&self, e: &mut Editor, row: Row, offset: u32) -> Word {
        let ty = e.scalar(Scalar::Bool);
        self.load(e, row, ty, offset)
    }

    /// Stores the wanted words of a value at a byte offset into the results.
    pub fn store(&self, e: &mut Editor, row: Row, ty: Word, value: Word, offset: u32) {
        let mut words = Vec::new();
        take_apart(e, ty, value, &mut words);
        for (word, at) in words.into_iter().zip(offset / 4..) {
            let (wanted, zero) = (self.is_set(e, row, 4 * (self.given_size + at)), e.uint(0));
            let word = e.on_uints(Op::Select, &[wanted, word, zero]);
            let pointer = word_pointer(e, self.results, row.results, at);
            e.name(pointer, &self.path_to(4 * at));
            e.act(Op::Store, &[pointer, word]);
        }
    }

    fn path_to(&self, offset: u32) -> String {
        let path = |member: &Member| Some(member.name.clone() + &member.shape.leaf_at(offset - member.offset)?.0);
        self.layout.iter().rfind(|member| member.offset <= offset).and_then(path).unwrap_or_default()
    }

    fn assemble(&self, e: &mut Editor, row: Row, ty: Word, next: &mut u32) -> Word {
        if let Some(parts) = e.parts(ty) {
            let parts: Vec<_> = parts.into_iter().map(|part| self.assemble(e, row, part, next)).collect();
            return e.op(Op::CompositeConstruct, ty, &parts);
        }
        let mut word = |e: &mut Editor| {
            let pointer = word_pointer(e, self.given, row.given, *next);
            *next += 1;
            e.on_uints(Op::Load, &[pointer])
        };
        let (first, uint) = (word(e), e.scalar(Scalar::Uint(32)));
        match width(e, ty) {
            None => {
                let zero = e.uint(0);
                e.test(Op::INotEqual, &[first, zero])
            }
            Some(32) if ty == uint => first,
            Some(32) => e.op(Op::Bitcast, ty, &[first]),
            Some(64) => {
                let (second, pair) = (word(e), e.vector(uint, 2));
                let pair = e.op(Op::CompositeConstruct, pair, &[first, second]);
                e.op(Op::Bitcast, ty, &[pair])
            }
            Some(bits) => {
                let packed = e.vector(ty, 32 / bits);
                let packed = e.op(Op::Bitcast, packed, &[first]);
                e.op(Op::CompositeExtract, ty, &[packed, 0])
            }
        }
    }
}

fn take_apart(e: &mut Editor, ty: Word, value: Word, words: &mut Vec<Word>) {
    if let Some(parts) = e.parts(ty) {
        for (part, index) in parts.into_iter().zip(0..) {
            let value = e.op(Op::CompositeExtract, part, &[value, index]);
            take_apart(e, part, value, words);
        }
        return;
    }
    let uint = e.scalar(Scalar::Uint(32));
    match width(e, ty) {
        None => {
            let (one, zero) = (e.uint(1), e.uint(0));
            words.push(e.on_uints(Op::Select, &[value, one, zero]));
        }
        Some(32) if ty == uint => words.push(value),
        Some(32) => words.push(e.on_uints(Op::Bitcast, &[value])),
        Some(64) => {
            let pair = e.vector(uint, 2);
            let pair = e.op(Op::Bitcast, pair, &[value]);
            words.extend([0, 1].map(|half| e.on_uints(Op::CompositeExtract, &[pair, half])));
        }
        Some(bits) => {
            let (packed, mut parts) = (e.vector(ty, 32 / bits), vec![e.zero(ty); 32 / bits as usize]);
            parts[0] = value;
            let packed = e.op(Op::CompositeConstruct, packed, &parts);
            words.push(e.on_uints(Op::Bitcast, &[packed]));
        }
    }
}

/// The bits in a scalar or a pointer. A `bool` has none.
fn width(e: &Editor, ty: Word) -> Option<u32> {
    match e.definition(ty) {
        (Op::TypeInt | Op::TypeFloat, &[bits, ..]) => Some(bits),
        (Op::TypeBool, _) => None,
        _ => Some(64),
    }
}

fn word_pointer(e: &mut Editor, buffer: Word, start: Word, index: u32) -> Word {
    let (uint, zero, index) = (e.scalar(Scalar::Uint(32)), e.uint(0), e.uint(index));
    let (ty, index) = (e.pointer(StorageClass::StorageBuffer, uint), e.on_uints(Op::IAdd, &[start, index]));
    e.op(Op::AccessChain, ty, &[buffer, zero, index])
}

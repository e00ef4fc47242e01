//! Writes a SPIR-V module, from nothing or from the parts of another.

use std::collections::HashMap;

use spirv::{Capability, Decoration, ExecutionModel, Op, StorageClass};
use spvray_module::{Form, Module, Scalar, Sequence, Shape};

use crate::Result;

/// An id or a literal.
pub type Word = u32;

/// The logical layout of a module, from section 2.4 of the specification.
#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Capabilities,
    Extensions,
    Imports,
    Entry,
    Sources,
    Names,
    Decorations,
    Globals,
    Functions,
}

pub struct Editor {
    /// The magic number, the version and the generator.
    header: [Word; 3],
    bound: Word,
    sections: [Vec<Word>; 9],
    /// The opcode and operands of each type.
    types: HashMap<Word, (Op, Vec<Word>)>,
    /// The values of constants, for the lengths of arrays.
    lengths: HashMap<Word, u32>,
    /// Declarations that may or must be used again.
    shared: HashMap<(Op, Vec<Word>), Word>,
    /// The global variables that the entry point uses.
    pub variables: Vec<(Word, StorageClass)>,
}

impl Editor {
    /// `bound` is the first id that is free.
    pub fn new(header: [Word; 3], bound: Word) -> Self {
        let (types, lengths, shared) = Default::default();
        Self { header, bound, sections: Default::default(), types, lengths, shared, variables: Vec::new() }
    }

    pub fn for_ray_tracing() -> Self {
        let mut editor = Self::new([spirv::MAGIC_NUMBER, 0x0001_0400, 0], 1);
        editor.require(Capability::RayTracingKHR);
        editor.put(Section::Extensions, Op::Extension, &literal("SPV_KHR_ray_tracing"));
        let model = [spirv::AddressingModel::Logical as Word, spirv::MemoryModel::GLSL450 as Word];
        editor.put(Section::Imports, Op::MemoryModel, &model);
        editor
    }

    pub fn id(&mut self) -> Word {
        self.bound += 1;
        self.bound - 1
    }

    pub fn put(&mut self, section: Section, op: Op, words: &[Word]) {
        self.sections[section as usize].push((words.len() as Word + 1) << 16 | op as Word);
        self.sections[section as usize].extend(words);
    }

    fn require(&mut self, capability: Capability) {
        self.put(Section::Capabilities, Op::Capability, &[capability as Word]);
    }

    pub fn decorate(&mut self, target: Word, decoration: Decoration, parameters: &[Word]) {
        self.put(Section::Decorations, Op::Decorate, &[&[target, decoration as Word], parameters].concat());
    }

    pub fn name(&mut self, target: Word, name: &str) {
        self.put(Section::Names, Op::Name, &[vec![target], literal(name)].concat());
    }

    /// Takes note of a type that was copied in. SPIR-V forbids a second declaration of most.
    pub fn note_type(&mut self, id: Word, op: Op, operands: &[Word]) {
        if !matches!(op, Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray | Op::TypePointer) {
            self.shared.insert((op, operands.into()), id);
        }
        // An argument must have the very type of its parameter, not only an equal one.
        let passed = [StorageClass::Function, StorageClass::UniformConstant].map(|class| class as Word);
        if op == Op::TypePointer && operands.first().is_some_and(|class| passed.contains(class)) {
            self.shared.entry((op, operands.into())).or_insert(id);
        }
        self.types.insert(id, (op, operands.into()));
    }

    pub fn note_constant(&mut self, id: Word, value: u32) {
        self.lengths.insert(id, value);
    }

    pub fn ty(&mut self, op: Op, operands: &[Word]) -> Word {
        if let Some(&id) = self.shared.get(&(op, operands.into())) {
            return id;
        }
        let id = self.fresh_type(op, operands);
        self.shared.insert((op, operands.into()), id);
        id
    }

    /// A type that is to be decorated, and so must not be shared.
    pub fn fresh_type(&mut self, op: Op, operands: &[Word]) -> Word {
        let id = self.id();
        self.put(Section::Globals, op, &[&[id], operands].concat());
        self.types.insert(id, (op, operands.into()));
        id
    }

    pub fn scalar(&mut self, scalar: Scalar) -> Word {
        match scalar {
            Scalar::Bool => self.ty(Op::TypeBool, &[]),
            Scalar::Int(bits) => self.ty(Op::TypeInt, &[bits.into(), 1]),
            Scalar::Uint(bits) => self.ty(Op::TypeInt, &[bits.into(), 0]),
            Scalar::Float(bits) => self.ty(Op::TypeFloat, &[bits.into()]),
        }
    }

    pub fn vector(&mut self, component: Word, count: u32) -> Word {
        self.ty(Op::TypeVector, &[component, count])
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.ty(Op::TypePointer, &[class as Word, pointee])
    }

    /// A type with the scalars of `shape`, grouped in the same way. A pointer becomes a 64-bit integer.
    pub fn type_like(&mut self, shape: &Shape) -> Word {
        match &shape.form {
            Form::Sequence { kind, element, length, .. } => {
                let (element, length) = (self.type_like(element), length.unwrap_or(1));
                match kind {
                    Sequence::Vector => self.vector(element, length),
                    Sequence::Matrix => self.ty(Op::TypeMatrix, &[element, length]),
                    Sequence::Array => {
                        let length = self.uint(length);
                        self.ty(Op::TypeArray, &[element, length])
                    }
                }
            }
            Form::Struct { members, .. } => {
                let members: Vec<_> = members.iter().map(|member| self.type_like(&member.shape)).collect();
                self.ty(Op::TypeStruct, &members)
            }
            form => {
                let scalar = if let &Form::Scalar(scalar) = form { scalar } else { Scalar::Uint(64) };
                let before = self.bound;
                let ty = self.scalar(scalar);
                if let Some(capability) = capability_for(scalar).filter(|_| ty == before) {
                    self.require(capability);
                }
                ty
            }
        }
    }

    pub fn definition(&self, ty: Word) -> (Op, &[Word]) {
        self.types.get(&ty).map_or((Op::Nop, &[]), |(op, operands)| (*op, operands))
    }

    /// The types of a composite's members, elements, columns or components.
    pub fn parts(&self, ty: Word) -> Option<Vec<Word>> {
        match self.definition(ty) {
            (Op::TypeStruct, members) => Some(members.into()),
            (Op::TypeVector | Op::TypeMatrix, &[part, count, ..]) => Some(vec![part; count as usize]),
            (Op::TypeArray, &[element, length, ..]) => Some(vec![element; *self.lengths.get(&length)? as usize]),
            _ => None,
        }
    }

    pub fn constant(&mut self, op: Op, ty: Word, literals: &[Word]) -> Word {
        let key = (op, [&[ty], literals].concat());
        if let Some(&id) = self.shared.get(&key) {
            return id;
        }
        let id = self.id();
        self.put(Section::Globals, op, &[&[ty, id], literals].concat());
        self.shared.insert(key, id);
        id
    }

    pub fn uint(&mut self, value: u32) -> Word {
        let ty = self.scalar(Scalar::Uint(32));
        let id = self.constant(Op::Constant, ty, &[value]);
        self.note_constant(id, value);
        id
    }

    pub fn truth(&mut self, value: bool) -> Word {
        let ty = self.scalar(Scalar::Bool);
        self.constant(if value { Op::ConstantTrue } else { Op::ConstantFalse }, ty, &[])
    }

    pub fn zero(&mut self, ty: Word) -> Word {
        self.constant(Op::ConstantNull, ty, &[])
    }

    pub fn global(&mut self, class: StorageClass, ty: Word, name: &str) -> Word {
        let (pointer, id) = (self.pointer(class, ty), self.id());
        self.put(Section::Globals, Op::Variable, &[pointer, id, class as Word]);
        self.name(id, name);
        self.variables.push((id, class));
        id
    }

    /// A resource in set 0.
    pub fn resource(&mut self, class: StorageClass, ty: Word, name: &str, binding: u32) -> Word {
        let id = self.global(class, ty, name);
        self.decorate(id, Decoration::DescriptorSet, &[0]);
        self.decorate(id, Decoration::Binding, &[binding]);
        id
    }

    pub fn built_in(&mut self, built_in: spirv::BuiltIn, ty: Word) -> Word {
        let id = self.global(StorageClass::Input, ty, &format!("{built_in:?}"));
        self.decorate(id, Decoration::BuiltIn, &[built_in as Word]);
        id
    }

    /// Writes the function `id`. `body` gets its parameters, and ends with a terminator.
    pub fn function(&mut self, id: Word, name: &str, signature: &[Word], body: impl FnOnce(&mut Self, &[Word])) {
        let ty = self.ty(Op::TypeFunction, signature);
        self.name(id, name);
        self.act(Op::Function, &[signature[0], id, 0, ty]);
        let parameters: Vec<_> = signature[1..].iter().map(|&ty| self.op(Op::FunctionParameter, ty, &[])).collect();
        let label = self.id();
        self.act(Op::Label, &[label]);
        body(self, &parameters);
        self.act(Op::FunctionEnd, &[]);
    }

    /// Writes a function with no parameters and no result.
    pub fn procedure(&mut self, id: Word, name: &str, body: impl FnOnce(&mut Self)) {
        let void = self.ty(Op::TypeVoid, &[]);
        self.function(id, name, &[void], |editor, _| {
            body(editor);
            editor.act(Op::Return, &[]);
        });
    }

    pub fn call(&mut self, procedure: Word) {
        let void = self.ty(Op::TypeVoid, &[]);
        self.op(Op::FunctionCall, void, &[procedure]);
    }

    /// An instruction with no result.
    pub fn act(&mut self, op: Op, operands: &[Word]) {
        self.put(Section::Functions, op, operands);
    }

    pub fn op(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let id = self.id();
        self.act(op, &[&[ty, id], operands].concat());
        id
    }

    pub fn on_uints(&mut self, op: Op, operands: &[Word]) -> Word {
        let ty = self.scalar(Scalar::Uint(32));
        self.op(op, ty, operands)
    }

    pub fn test(&mut self, op: Op, operands: &[Word]) -> Word {
        let ty = self.scalar(Scalar::Bool);
        self.op(op, ty, operands)
    }

    pub fn copy(&mut self, ty: Word, from: Word, to: Word) {
        let value = self.op(Op::Load, ty, &[from]);
        self.act(Op::Store, &[to, value]);
    }

    pub fn when(&mut self, condition: Word, body: impl FnOnce(&mut Self)) {
        let (then, after) = (self.id(), self.id());
        self.act(Op::SelectionMerge, &[after, 0]);
        self.act(Op::BranchConditional, &[condition, then, after]);
        self.act(Op::Label, &[then]);
        body(self);
        self.act(Op::Branch, &[after]);
        self.act(Op::Label, &[after]);
    }

    /// Makes `main` the only entry point.
    pub fn finish(mut self, name: &str, model: ExecutionModel, main: Word) -> Result<Module> {
        // Before SPIR-V 1.4 an entry point lists only inputs and outputs, and before 1.3 storage buffers are extras.
        let version = self.header[1];
        let listed = self.variables.iter().filter(|(_, class)| version >= 0x0001_0400 || *class == StorageClass::Input);
        let entry = [vec![model as Word, main], literal("main"), listed.map(|&(id, _)| id).collect()].concat();
        let modes = std::mem::take(&mut self.sections[Section::Entry as usize]);
        self.put(Section::Entry, Op::EntryPoint, &entry);
        self.sections[Section::Entry as usize].extend(modes);
        if version < 0x0001_0300 {
            self.put(Section::Extensions, Op::Extension, &literal("SPV_KHR_storage_buffer_storage_class"));
        }
        Ok(Module::from_words(name, [&self.header[..], &[self.bound, 0], &self.sections.concat()].concat())?)
    }
}

fn capability_for(scalar: Scalar) -> Option<Capability> {
    Some(match scalar {
        Scalar::Int(8) | Scalar::Uint(8) => Capability::Int8,
        Scalar::Int(16) | Scalar::Uint(16) => Capability::Int16,
        Scalar::Int(64) | Scalar::Uint(64) => Capability::Int64,
        Scalar::Float(16) => Capability::Float16,
        Scalar::Float(64) => Capability::Float64,
        _ => return None,
    })
}

/// A name is cut short, so that its instruction's length fits in 16 bits.
fn literal(text: &str) -> Vec<Word> {
    let text: String = text.chars().take(1000).collect();
    [text.as_bytes(), &[0; 4]].concat().as_chunks().0.iter().copied().map(Word::from_le_bytes).collect()
}

//! The probes that give variables their names and their contents.

use std::ops::Range;
use std::sync::Arc;

use spirv::{Op, StorageClass};
use spvray_module::{Declaration, Form, Id, Instruction};

use crate::code::ir::Var;
use crate::code::probe::{Holder, Probe, Symbol, VariableKind};
use crate::lower::translate::Translator;
use crate::lower::translate::place::{Place, Pointer};
use crate::lower::translate::values::Val;

impl<'a> Translator<'a> {
    pub(super) fn name(&self, id: Id) -> Option<&'a str> {
        self.module.name_of(id).filter(|name| !name.is_empty())
    }

    pub(super) fn declare(&self, Declaration { variable, name, scope, holder }: Declaration) {
        let is_parameter = self.module.definition(holder).is_some_and(|it| it.op == Op::FunctionParameter);
        let kind = if is_parameter { VariableKind::Argument } else { VariableKind::Local };
        self.bind(holder, variable, name, kind, Some(scope));
    }

    /// Shows an id by its `OpName`, or else by its number. glslang's copies of arguments are left out.
    pub(super) fn show_id(&self, id: Id, kind: VariableKind) {
        let name = self.name(id).map_or_else(|| id.to_string(), String::from);
        if name != "param" || kind != VariableKind::Local {
            self.bind(id, id, name, kind, None);
        }
    }

    pub(super) fn show_constants(&self) {
        let named = self.module.globals().filter(|it| it.op.is_constant() && self.name(it.result).is_some());
        named.for_each(|it| self.show_id(it.result, VariableKind::Global));
    }

    pub(super) fn show_global(&self, it: Instruction) {
        let Ok(Val::Pointer(pointer)) = self.val(it.result) else { return };
        if matches!(pointer.place, Place::Local { built_in: Some(_), .. }) {
            return;
        }
        let name = pointer.variable.as_ref().map_or_else(|| it.result.to_string(), |variable| variable.0.clone());
        self.bind(it.result, it.result, name, VariableKind::Global, None);
        self.show_contents(it.result);
        let incoming =
            matches!(pointer.class, StorageClass::IncomingRayPayloadKHR | StorageClass::IncomingCallableDataKHR);
        if let Some(cells) = self.cells_of(it.result).filter(|_| incoming) {
            self.probe(Probe::Borrow(cells), &[]);
        }
    }

    /// Gives a name to the value `id`, or to what the pointer `id` points to.
    fn bind(&self, id: Id, key: Id, name: String, kind: VariableKind, scope: Option<Id>) {
        let (shape, holder, operands) = match self.val(id) {
            Ok(Val::Data(data)) if !data.words.is_empty() => (data.shape, Holder::Words, data.words.to_vec()),
            Ok(Val::Pointer(Pointer { shape, place, .. })) => match place {
                Place::Local { built_in: Some(_), .. } => return,
                Place::Local { vars, offset, index, .. } => {
                    let index = index.unwrap_or(self.b.constant(0));
                    (shape, Holder::Cells(vars.first.saturating_add(offset)), vec![index])
                }
                Place::Memory { space, at } => (shape, Holder::Memory(space), at.to_vec()),
                Place::Descriptors { first, .. } => (shape, Holder::Descriptors(first), Vec::new()),
                Place::Handle(descriptor) => (shape, Holder::Words, vec![descriptor]),
            },
            _ => return,
        };
        let is_block = matches!((&holder, &shape.form), (Holder::Memory(_), Form::Struct { .. }));
        let anonymous = is_block && kind == VariableKind::Global && self.name(id).is_none();
        // Names are listed in the order of their keys, which is that of the source.
        let key = self.module.definition(key).map_or(0, |it| it.index);
        self.probe(Probe::Bind(Arc::new(Symbol { key, name, kind, shape, scope, anonymous }), holder), &operands);
    }

    /// The cells that a pointer covers, if they are known.
    pub(super) fn cells_of(&self, id: Id) -> Option<Range<u32>> {
        let Val::Pointer(Pointer { shape, place, .. }) = self.val(id).ok()? else { return None };
        let Place::Local { vars, offset, index: None, .. } = place else { return None };
        let first = vars.first + offset.min(vars.len);
        Some(first..first + shape.size / 4)
    }

    /// Shows what has just been written through `id`, if that points to a local.
    pub(super) fn show_contents(&self, id: Id) {
        let Ok(Val::Pointer(Pointer { shape, place, .. })) = self.val(id) else { return };
        let Place::Local { vars, offset, index, built_in: None } = place else { return };
        let (b, words) = (self.b, offset.min(vars.len)..offset.saturating_add(shape.size / 4).min(vars.len));
        let read = |word: u32| match index {
            Some(index) => b.get_indexed(vars, self.saturating_offset(index, self.uint(word), 1)),
            None => b.get(Var(vars.first + word)),
        };
        let operands: Vec<_> = [index.unwrap_or(b.constant(0))].into_iter().chain(words.clone().map(read)).collect();
        self.probe(Probe::Set(vars.first + words.start..vars.first + vars.len), &operands);
    }
}

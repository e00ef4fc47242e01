//! Finds the function that a test names, and how it uses its parameters.

use std::collections::HashSet;

use spirv::{GlslStd450Op, Op, StorageClass};
use spvray_job::Shader;
use spvray_module::{Id, Instruction, Module, Packing, Type};

use crate::shader::OWN_MAIN;
use crate::suggest;
use crate::value::HostShapes;

pub struct Callee {
    pub id: Id,
    pub name: String,
    pub returns: Id,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub id: Id,
    /// Its position, if the module has no names.
    pub name: String,
    /// Of the value, however that is passed.
    pub ty: Id,
    /// The storage class, if a pointer to the value is passed.
    pub class: Option<StorageClass>,
}

impl Callee {
    /// `wanted` is a name, or one overload such as `mix(vec3, float)`.
    pub fn find(shader: &Shader, wanted: &str) -> Result<Self, String> {
        let module = &*shader.module;
        let functions = module.instructions().filter(|it| it.op == Op::Function).filter_map(Self::new);
        let is_entry =
            |it: &Self| it.name == OWN_MAIN || module.entry_points().iter().any(|entry| entry.function == it.id);
        let (name, plain) = (without_parameters(wanted), |text: &str| text.replace(char::is_whitespace, ""));
        let (named, others): (Vec<_>, Vec<_>) = functions.filter(|it| !is_entry(it)).partition(|it| it.name == name);
        if named.is_empty() {
            let unknown = suggest::unknown("function", name, others.iter().map(|it| &it.name));
            let is_source = crate::shader::is_of_functions(module);
            return Err(unknown + if is_source { "" } else { " (compilers drop those that are inlined or not called)" });
        }
        let signatures: Vec<_> = named.iter().map(|it| it.signature(shader)).collect();
        let chosen = match signatures.len() {
            1 if name == wanted => Some(0),
            _ => signatures.iter().position(|signature| plain(signature) == plain(wanted)),
        };
        let choices = || suggest::one_of(&signatures.iter().map(String::as_str).collect::<Vec<_>>());
        chosen.and_then(|index| named.into_iter().nth(index)).ok_or_else(|| format!("say which: {}", choices()))
    }

    fn new(it: Instruction) -> Option<Self> {
        let module = it.module;
        let parameter = |(position, &id): (usize, &Id)| {
            let (name, ty) = (module.name_of(id), module.definition(id)?.result_type);
            let (ty, class) = match *module.ty(ty)? {
                Type::Pointer { class, pointee } if class != StorageClass::PhysicalStorageBuffer => {
                    (pointee, Some(class))
                }
                _ => (ty, None),
            };
            Some(Parameter { id, name: name.map_or_else(|| position.to_string(), String::from), ty, class })
        };
        let parameters = module.function(it.result)?.parameters.iter().enumerate().map(parameter);
        let name = without_parameters(module.name_of(it.result)?).into();
        Some(Self { id: it.result, name, returns: it.result_type, parameters: parameters.collect::<Option<_>>()? })
    }

    fn signature(&self, shader: &Shader) -> String {
        let mut shapes = HostShapes::new(shader);
        let spell = |it: &Parameter| shapes.of(it.ty, Packing::Words).map_or("?".into(), |shape| shape.to_string());
        format!("{}({})", self.name, self.parameters.iter().map(spell).collect::<Vec<_>>().join(", "))
    }

    /// Whether the function may write through a parameter. SPIR-V does not keep `out` and `inout`.
    pub fn writes(&self, module: &Module, parameter: Id) -> bool {
        const THROUGH_POINTERS: [u32; 2] = [GlslStd450Op::Modf as u32, GlslStd450Op::Frexp as u32];
        let blocks = module.function(self.id).into_iter().flat_map(|function| &function.blocks);
        let mut pointers = HashSet::from([parameter.0]);
        blocks.flat_map(|block| block.instructions.clone()).map(|index| module.instruction(index)).any(|it| {
            match (it.op, it.operands) {
                (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, [base, ..]) => {
                    pointers.extend(pointers.contains(base).then_some(it.result.0));
                    false
                }
                (Op::Store | Op::CopyMemory, [target, ..]) => pointers.contains(target),
                (Op::FunctionCall, arguments) => arguments.iter().any(|argument| pointers.contains(argument)),
                (Op::ExtInst, [_, op, _, target]) if it.debug_info().is_none() => {
                    THROUGH_POINTERS.contains(op) && pointers.contains(target)
                }
                _ => false,
            }
        })
    }
}

/// glslang names a function as `mix(vf3;f1;`.
fn without_parameters(name: &str) -> &str {
    name.split('(').next().unwrap_or(name).trim()
}

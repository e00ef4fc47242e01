//! `spvray inspect`.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use spvray_interp::stage_name;
use spvray_job::Shader;
use spvray_module::spirv::{Decoration, Op, StorageClass};
use spvray_module::{DescriptorCount, EntryPoint, Form, Module, Packing, Sequence, Shape, Shapes, Type, Variable};
use spvray_report::{diagnostic, engine_error, json};
use spvray_scenes::{Error, Result};

use super::flags::Compiling;
use super::output::{say, say_json, warn};
use super::status::Status;

/// The most lines of layout that are shown for one variable.
const MAX_MEMBERS: usize = 1000;

#[derive(clap::Args)]
pub struct Arguments {
    /// SPIR-V as binary or text, or a shader's source
    module: PathBuf,
    #[command(flatten)]
    compiling: Compiling,
}

#[derive(Serialize)]
struct Json<'a> {
    version: String,
    capabilities: Vec<String>,
    extensions: &'a [String],
    constants: Vec<Constant>,
    entry_points: Vec<Entry>,
    unsupported: Vec<json::Error<'a>>,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    stage: String,
    variables: Vec<Item>,
}

#[derive(Serialize)]
struct Item {
    name: String,
    kind: String,
    set: Option<u32>,
    binding: Option<u32>,
    location: Option<u32>,
    #[serde(rename = "type")]
    ty: String,
    used: bool,
    members: Vec<Part>,
}

/// A member at any depth. Only what the host lays out has offsets.
#[derive(Serialize)]
struct Part {
    path: String,
    #[serde(rename = "type")]
    ty: String,
    offset: Option<u32>,
    stride: Option<u32>,
    row_major: bool,
}

#[derive(Serialize)]
struct Constant {
    id: u32,
    name: Option<String>,
    #[serde(rename = "type")]
    ty: String,
    default: String,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let module = Arc::new(spvray_scenes::load_module(&arguments.module, &arguments.compiling.options())?);
    let entries: Vec<_> = module.entry_points().iter().map(|entry| describe(&module, entry)).collect::<Result<_>>()?;
    let unsupported = unsupported(&module);
    let capabilities: Vec<_> = module.capabilities().iter().map(|capability| format!("{capability:?}")).collect();
    let (version, constants) = (format!("{}.{}", module.version().0, module.version().1), constants(&module));
    if as_json {
        let (extensions, unsupported) = (module.extensions(), unsupported.iter().map(json::Error::new).collect());
        say_json(&Json { version, capabilities, extensions, constants, entry_points: entries, unsupported });
    } else {
        say(format_args!("SPIR-V {version}\ncapabilities: {}", capabilities.join(", ")));
        if !module.extensions().is_empty() {
            say(format_args!("extensions: {}", module.extensions().join(", ")));
        }
        for Constant { id, name, ty, default } in constants {
            say(format_args!("specialization constant {id}: {ty} {} = {default}", name.unwrap_or_default()));
        }
        entries.iter().for_each(print);
    }
    unsupported.iter().map(diagnostic::error).for_each(warn);
    Ok(if unsupported.is_empty() { Status::Fine } else { Status::BadInput })
}

fn unsupported(module: &Arc<Module>) -> Vec<Error> {
    let mut errors = Vec::from_iter(
        module.entry_points().is_empty().then(|| Error::new(format!("{} has no entry point", module.name()))),
    );
    for entry in module.entry_points() {
        let shader = Shader {
            name: entry.name.clone(),
            module: module.clone(),
            entry: entry.clone(),
            specialization: <_>::default(),
        };
        let new: Vec<_> = spvray_interp::unsupported(&shader)
            .into_iter()
            .map(engine_error)
            .filter(|error| !errors.contains(error))
            .collect();
        errors.extend(new);
    }
    errors
}

fn constants(module: &Module) -> Vec<Constant> {
    let specializable =
        module.globals().filter(|it| matches!(it.op, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse));
    let describe = |it: spvray_module::Instruction| {
        let (id, Type::Scalar(ty)) = (module.decoration(it.result, Decoration::SpecId)?, module.ty(it.result_type)?)
        else {
            return None;
        };
        let default = ty.decode(module.constant(it.result)?).to_string();
        Some(Constant { id, name: module.name_of(it.result).map(String::from), ty: ty.to_string(), default })
    };
    specializable.filter_map(describe).collect()
}

fn describe(module: &Module, entry: &EntryPoint) -> Result<Entry> {
    let (mut shapes, mut variables) = (Shapes::new(module), Vec::new());
    for variable in module.interface(entry)? {
        let Some(kind) = kind(&variable) else { continue };
        // Why a type has no shape is told with what is unsupported.
        let shape = shapes.of(variable.ty, variable.packing()).ok();
        let mut members = Vec::new();
        shape.iter().for_each(|shape| {
            list_members(shape, "", (variable.packing() == Packing::Explicit).then_some(0), &mut members)
        });
        let count = match variable.slot.map(|slot| slot.count) {
            Some(DescriptorCount::Array(length)) => {
                format!("[{}]", module.constant(length).map(|n| n.to_string()).unwrap_or_default())
            }
            Some(DescriptorCount::Unsized) => "[]".into(),
            _ => String::new(),
        };
        let Variable { name, slot, location, used, .. } = variable;
        let ty = shape.map_or("?".into(), |shape| shape.to_string()) + &count;
        variables.push(Item {
            name,
            kind,
            set: slot.map(|slot| slot.set),
            binding: slot.map(|slot| slot.binding),
            location,
            ty,
            used,
            members,
        });
    }
    variables.sort_by_key(|item| (item.set.is_none(), item.set, item.binding));
    Ok(Entry { name: entry.name.clone(), stage: stage_name(entry.model), variables })
}

/// What a variable is to the host or to other shaders, if anything.
fn kind(variable: &Variable) -> Option<String> {
    let name = match (variable.slot, variable.class) {
        (Some(slot), _) => return Some(slot.kind.to_string()),
        _ if variable.built_in.is_some() => return None,
        (_, StorageClass::PushConstant) => "push constants",
        (_, StorageClass::ShaderRecordBufferKHR) => "shader record",
        (_, StorageClass::RayPayloadKHR) => "payload",
        (_, StorageClass::IncomingRayPayloadKHR) => "incoming payload",
        (_, StorageClass::CallableDataKHR) => "callable data",
        (_, StorageClass::IncomingCallableDataKHR) => "incoming callable data",
        (_, StorageClass::HitAttributeKHR) => "hit attributes",
        (_, StorageClass::HitObjectAttributeNV | StorageClass::HitObjectAttributeEXT) => "hit object attributes",
        (_, StorageClass::Input) => "input",
        (_, StorageClass::Output) => "output",
        _ => return None,
    };
    Some(name.into())
}

fn list_members(shape: &Shape, prefix: &str, base: Option<u32>, parts: &mut Vec<Part>) {
    match &shape.form {
        Form::Sequence { element, .. } => list_members(element, &format!("{prefix}[0]"), base, parts),
        Form::Struct { members, .. } => {
            for member in members.iter().take(MAX_MEMBERS.saturating_sub(parts.len())) {
                let path = if prefix.is_empty() { member.name.clone() } else { format!("{prefix}.{}", member.name) };
                let (stride, row_major) = match &member.shape.form {
                    Form::Sequence { kind: Sequence::Array, stride, .. } => (Some(*stride), false),
                    Form::Sequence { kind: Sequence::Matrix, element, stride, .. } => {
                        let down = element.part(1).map_or(0, |(offset, _)| offset);
                        (Some(down.max(*stride)), down > *stride)
                    }
                    _ => (None, false),
                };
                let offset = base.map(|base| base.saturating_add(member.offset));
                parts.push(Part {
                    path: path.clone(),
                    ty: member.shape.to_string(),
                    offset,
                    stride: offset.and(stride),
                    row_major,
                });
                list_members(&member.shape, &path, offset, parts);
            }
        }
        _ => {}
    }
}

fn print(entry: &Entry) {
    say(format_args!("\n{} shader `{}`", entry.stage, entry.name));
    for item in &entry.variables {
        let place = match (item.set.zip(item.binding), item.location) {
            (Some((set, binding)), _) => format!(" (set {set}, binding {binding})"),
            (_, Some(location)) => format!(" (location {location})"),
            _ => String::new(),
        };
        say(format_args!(
            "  {} `{}`{place}: {}{}",
            item.kind,
            item.name,
            item.ty,
            if item.used { "" } else { ", unused" }
        ));
        for Part { path, ty, offset, stride, row_major } in &item.members {
            let (offset, stride) =
                (offset.map(|offset| offset.to_string()), stride.map(|stride| format!(", stride {stride}")));
            let order = if *row_major { ", row-major" } else { "" };
            say(format_args!(
                "    {:>5}  {ty} {path}{}{order}",
                offset.unwrap_or_default(),
                stride.unwrap_or_default()
            ));
        }
    }
}

//! Holds the tables of `docs/spirv.md` to the grammar and to what the engine accepts.

use std::collections::BTreeSet;
use std::sync::Arc;

use spvray_job::Shader;
use spvray_module::Module;
use spvray_module::rspirv::dr::Operand;
use spvray_module::rspirv::grammar::{INSTRUCTION_TABLE, Instruction, OperandKind, OperandQuantifier};
use spvray_module::spirv::{Capability, Op};

const DORMANT: &str = "Capabilities that are refused where they are used";

/// The names in backquotes in the two columns of each row of the table under a heading.
fn table(heading: &str) -> Vec<[Vec<&'static str>; 2]> {
    let (_, section) = include_str!("../../docs/spirv.md").split_once(&format!("## {heading}\n")).unwrap();
    let rows = section.lines().take_while(|line| !line.starts_with('#')).filter(|line| line.starts_with("| "));
    let names = |row: &'static str, column| row.split('|').nth(column).unwrap().split('`').skip(1).step_by(2).collect();
    rows.map(|row| [names(row, 1), names(row, 2)]).collect()
}

fn capabilities() -> impl Iterator<Item = Capability> {
    (0..u16::MAX.into()).filter_map(Capability::from_u32)
}

/// Why a compute shader with this capability, and these words as its body, cannot run.
fn refusals(capability: Capability, body: &[u32]) -> Vec<String> {
    let text = format!(
        "OpCapability {capability:?}
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %4 \"main\"
        %1 = OpTypeInt 32 0
        %2 = OpTypeVoid
        %3 = OpTypeFunction %2
        %4 = OpFunction %2 None %3
        %5 = OpLabel
        OpReturn
        OpFunctionEnd"
    );
    let mut words = Module::from_text("probe", &text).unwrap().words().to_vec();
    words[3] = 100;
    words.splice(words.len() - 2..words.len() - 2, body.iter().copied());
    let Ok(module) = Module::from_words("probe", words).map(Arc::new) else { return Vec::new() };
    let entry = module.entry_points()[0].clone();
    let shader = Shader { name: "probe".into(), module, entry, specialization: <_>::default() };
    spvray_interp::unsupported(&shader).iter().map(ToString::to_string).collect()
}

#[test]
fn the_manual_lists_the_capabilities_that_load_with_their_extensions() {
    let rows = table("Capabilities");
    let dormant = Vec::from_iter(table(DORMANT).into_iter().flat_map(|[_, names]| names));
    let mut listed = 0;
    for capability in capabilities() {
        let (name, refusals) = (format!("{capability:?}"), refusals(capability, &[]));
        let row = rows.iter().find(|[_, names]| names.contains(&name.as_str()));
        if row.is_none() && !dormant.contains(&name.as_str()) {
            assert!(refusals.iter().any(|text| text.contains(&format!("capability {name}"))), "{name} is not listed");
            continue;
        }
        listed += 1;
        assert_eq!(refusals, [""; 0]);
        let Some([extensions, _]) = row else { continue };
        let required = Operand::Capability(capability).required_extensions();
        let agrees = extensions.first().map_or(required.is_empty(), |extension| required.contains(extension));
        assert!(agrees, "{name} belongs to {required:?}");
    }
    let names = dormant.len() + rows.iter().map(|[_, names]| names.len()).sum::<usize>();
    assert_eq!(listed, names, "a name is no capability");
}

#[test]
fn the_manual_lists_the_instructions_that_are_refused_under_those_capabilities() {
    let listed = Vec::from_iter(table("Capabilities").into_iter().flat_map(|[_, names]| names));
    let supported: Vec<_> = capabilities().filter(|it| listed.contains(&format!("{it:?}").as_str())).collect();
    let enabled =
        |it: &&Instruction| it.capabilities.is_empty() || it.capabilities.iter().any(|it| supported.contains(it));
    let declares = |op: Op| {
        op.is_type()
            || op.is_constant()
            || op.is_annotation()
            || op.is_debug()
            || matches!(op, Op::ExecutionModeId | Op::FunctionParameter)
    };
    let refused = |it: &&Instruction| {
        let required = it.operands.iter().filter(|operand| operand.quantifier == OperandQuantifier::One);
        let operands = Vec::from_iter(required.map(|operand| match operand.kind {
            OperandKind::IdResult => 99,
            OperandKind::IdResultType | OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics => 1,
            _ => 0,
        }));
        let body = [&[(operands.len() as u32 + 1) << 16 | it.opcode as u32], &operands[..]].concat();
        let refusal = format!("Op{:?} is not supported", it.opcode);
        refusals(Capability::Shader, &body).iter().any(|text| text.contains(&refusal))
    };
    let in_functions =
        INSTRUCTION_TABLE.iter().filter(|it| !declares(it.opcode) && it.opcode as u32 > Op::Capability as u32);
    let refused: BTreeSet<_> =
        in_functions.filter(enabled).filter(refused).map(|it| format!("Op{:?}", it.opcode)).collect();
    assert_eq!(
        refused,
        table("Refused instructions").into_iter().flat_map(|[_, names]| names).map(String::from).collect()
    );
}

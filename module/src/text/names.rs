//! The grammar's names for opcodes and enumerants, and the operands that each brings with it.

use std::collections::HashMap;
use std::sync::LazyLock;

use rspirv::binary::Disassemble;
use rspirv::dr::Operand;
use rspirv::grammar::{self, ExtInstOp, InstructionTable, LogicalOperand, OperandKind, OperandQuantifier};
use spirv::Op;

use super::Dialect;
use crate::module::instruction::{Grammar, grammar};

/// Looks up an opcode's name, given without `Op`.
pub(super) fn instruction(name: &str, dialect: Dialect) -> Option<Grammar> {
    macro_rules! aliases {
        ($($name:ident),*) => { [$((stringify!($name), Op::$name)),*] };
    }
    static BY_NAME: LazyLock<HashMap<&str, Op>> = LazyLock::new(|| {
        let aliases = aliases! {
            SDotKHR, UDotKHR, SUDotKHR, SDotAccSatKHR, UDotAccSatKHR, SUDotAccSatKHR, TypeCooperativeVectorNV,
            GroupNonUniformPartitionNV, ReportIntersectionNV, TypeAccelerationStructureNV, RayQueryGetClusterIdNV,
            DemoteToHelperInvocationEXT, DecorateStringGOOGLE, MemberDecorateStringGOOGLE
        };
        grammar::INSTRUCTION_TABLE.iter().map(|entry| (entry.opname, entry.opcode)).chain(aliases).collect()
    });
    grammar(spelled(name, "", dialect, |name| BY_NAME.get(name).copied())? as u32)
}

pub(super) fn instruction_set(name: &str) -> Option<&'static InstructionTable<ExtInstOp>> {
    // Later versions of the debug information only add to the first.
    let is_debug_info = name.starts_with("NonSemantic.Shader.DebugInfo.");
    grammar::ext_inst_table(if is_debug_info { "NonSemantic.Shader.DebugInfo.100" } else { name })
}

/// Tries `name` and then, in a listing, what glslang has meant by it over the years.
fn spelled<T>(name: &str, kind: &str, dialect: Dialect, find: impl Fn(&str) -> Option<T>) -> Option<T> {
    find(name).or_else(|| {
        let name = (dialect == Dialect::Listing).then(|| name.strip_prefix(kind).unwrap_or(name).replace(' ', ""))?;
        let renamings = [("", ""), ("", "KHR"), ("NVX", "NV"), ("ProvisionalKHR", "KHR"), ("HitTKHR", "HitTNV")];
        let misprints = [
            ("HitLLSSRadiiNV", "HitLSSRadiiNV"),
            ("ReorderExecuteEXT", "ReorderExecuteShaderEXT"),
            ("ObjectGetFrontFaceNV", "ObjectGetHitKindNV"),
        ];
        let mut endings = renamings.into_iter().chain(misprints);
        endings.find_map(|(old, new)| find(&format!("{}{new}", name.strip_suffix(old)?)))
    })
}

/// An operand kind whose values have names.
pub(super) struct Enumeration {
    pub kind: &'static str,
    /// How a value enumeration reads a name. A mask has none.
    parse: Option<fn(&str) -> Option<u32>>,
    describe: fn(u32) -> Option<(Operand, String)>,
}

macro_rules! enumerations {
    (masks: $($mask:ident),*; values: $($value:ident),*;) => {
        impl Enumeration {
            pub fn of(kind: OperandKind) -> Option<Self> {
                Some(match kind {
                    $(OperandKind::$mask => Self {
                        kind: stringify!($mask),
                        parse: None,
                        describe: |word| spirv::$mask::from_bits(word).map(|it| (it.into(), it.disassemble())),
                    },)*
                    $(OperandKind::$value => Self {
                        kind: stringify!($value),
                        parse: Some(|name| name.parse::<spirv::$value>().ok().map(|it| it as u32)),
                        describe: |word| spirv::$value::from_u32(word).map(|it| (it.into(), format!("{it:?}"))),
                    },)*
                    _ => return None,
                })
            }
        }
    };
}

enumerations! {
    masks: ImageOperands, FPFastMathMode, SelectionControl, LoopControl, FunctionControl, MemorySemantics, MemoryAccess,
        KernelProfilingInfo, RayFlags, FragmentShadingRate, RawAccessChainOperands, CooperativeMatrixOperands,
        CooperativeMatrixReduce, TensorAddressingOperands, MatrixMultiplyAccumulateOperands, TensorOperands;
    values: SourceLanguage, ExecutionModel, AddressingModel, MemoryModel, ExecutionMode, StorageClass, Dim,
        SamplerAddressingMode, SamplerFilterMode, ImageFormat, ImageChannelOrder, ImageChannelDataType, FPRoundingMode,
        FPDenormMode, QuantizationModes, FPOperationMode, OverflowModes, LinkageType, AccessQualifier,
        HostAccessQualifier, FunctionParameterAttribute, Decoration, BuiltIn, Scope, GroupOperation, KernelEnqueueFlags,
        Capability, RayQueryIntersection, RayQueryCommittedIntersectionType, RayQueryCandidateIntersectionType,
        PackedVectorFormat, CooperativeMatrixLayout, CooperativeMatrixUse, TensorClampMode, InitializationModeQualifier,
        LoadCacheControl, StoreCacheControl, NamedMaximumNumberOfRegisters, FPEncoding, CooperativeVectorMatrixLayout,
        ComponentType;
}

impl Enumeration {
    pub fn is_mask(&self) -> bool {
        self.parse.is_none()
    }

    /// The value, or the one bit of a mask, that is called `name`.
    pub fn value(&self, name: &str, dialect: Dialect) -> Option<u32> {
        match self.parse {
            Some(parse) if self.kind == "Dim" => parse(&format!("Dim{name}")),
            // This alias is newer than the tables.
            Some(parse) if name == "RayTracingOpacityMicromapKHR" => parse("RayTracingOpacityMicromapEXT"),
            Some(parse) => spelled(name, self.kind, dialect, parse),
            None if name == "None" => Some(0),
            None => {
                let mut bits = std::iter::once(0).chain((0..32).map(|bit| 1 << bit));
                bits.find(|&bit| (self.describe)(bit).is_some_and(|(_, own)| bit_stem(&own) == bit_stem(name)))
            }
        }
    }

    pub fn name(&self, word: u32) -> Option<String> {
        let (_, name) = (self.describe)(word)?;
        Some(if self.kind == "Dim" { name.replacen("Dim", "", 1) } else { name })
    }

    /// The operands that follow `word`. Those of a mask go from its lowest bit up.
    pub fn parameters(&self, word: u32) -> Vec<LogicalOperand> {
        let of = |word| (self.describe)(word).map_or(Vec::new(), |(operand, _)| operand.additional_operands());
        match self.is_mask() {
            true => (0..32).map(|bit| word & 1 << bit).filter(|&bit| bit != 0).flat_map(of).collect(),
            false => of(word),
        }
    }
}

/// The tables have no aliases for bits. Those differ in the vendor's tag alone, or in glslang's dropping of `Matrix`.
fn bit_stem(name: &str) -> &str {
    let name = name.strip_prefix("Matrix").unwrap_or(name);
    ["KHR", "EXT", "INTEL", "ALTERA"].into_iter().find_map(|tag| name.strip_suffix(tag)).unwrap_or(name)
}

/// The operands that an instruction has yet to give, the next one last.
#[derive(Default)]
pub(super) struct Expected(Vec<LogicalOperand>);

impl Expected {
    /// Expects `operands` next.
    pub fn push(&mut self, operands: &[LogicalOperand]) {
        self.0.extend(operands.iter().rev().cloned());
    }

    /// Expects the operands of `instruction` next, without its result and type.
    pub fn push_inputs(&mut self, instruction: Grammar) {
        let is_result = |it: &&LogicalOperand| matches!(it.kind, OperandKind::IdResult | OperandKind::IdResultType);
        self.push(&instruction.operands[instruction.operands.iter().take_while(is_result).count()..]);
    }

    /// Expects `operands` and nothing else; with none given, any number of ids.
    pub fn replace(&mut self, operands: Option<&[LogicalOperand]>) {
        self.0.clear();
        self.push(
            operands
                .unwrap_or(&[LogicalOperand { kind: OperandKind::IdRef, quantifier: OperandQuantifier::ZeroOrMore }]),
        );
    }

    /// The kind of the next operand, given that there is one. A pair comes in two turns, and the literal of a switch
    /// comes as a context-dependent number.
    pub fn next(&mut self) -> Option<OperandKind> {
        use OperandKind::*;
        let operand = self.0.pop()?;
        let (first, second) = match operand.kind {
            PairLiteralIntegerIdRef => (LiteralContextDependentNumber, Some(IdRef)),
            PairIdRefLiteralInteger => (IdRef, Some(LiteralInteger)),
            PairIdRefIdRef => (IdRef, Some(IdRef)),
            kind => (kind, None),
        };
        if operand.quantifier == OperandQuantifier::ZeroOrMore {
            self.0.push(operand);
        }
        self.0.extend(second.map(|kind| LogicalOperand { kind, quantifier: OperandQuantifier::One }));
        Some(first)
    }

    /// The kind of the next operand, if it may not be left out.
    pub fn required(&self) -> Option<OperandKind> {
        self.0.last().filter(|operand| operand.quantifier == OperandQuantifier::One).map(|operand| operand.kind)
    }
}

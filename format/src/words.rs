//! The words of job files, for their reader and their writer. AmberScript shares some.

use spirv::ExecutionModel;
use spvray_job::build_flags::*;
use spvray_job::instance_flags::*;
use spvray_job::pipeline_flags::*;
use spvray_job::{AddressMode, BorderColor, Comparator, CompareOp, Dimension, Filter, IndexType, Swizzle};

pub const FILTERS: [(&str, Filter); 2] = [("nearest", Filter::Nearest), ("linear", Filter::Linear)];

pub const ADDRESS_MODES: [(&str, AddressMode); 5] = [
    ("repeat", AddressMode::Repeat),
    ("mirrored_repeat", AddressMode::MirroredRepeat),
    ("clamp_to_edge", AddressMode::ClampToEdge),
    ("clamp_to_border", AddressMode::ClampToBorder),
    ("mirror_clamp_to_edge", AddressMode::MirrorClampToEdge),
];

pub const COMPARE_OPS: [(&str, CompareOp); 8] = [
    ("never", CompareOp::Never),
    ("less", CompareOp::Less),
    ("equal", CompareOp::Equal),
    ("less_or_equal", CompareOp::LessOrEqual),
    ("greater", CompareOp::Greater),
    ("not_equal", CompareOp::NotEqual),
    ("greater_or_equal", CompareOp::GreaterOrEqual),
    ("always", CompareOp::Always),
];

pub const BORDER_COLORS: [(&str, BorderColor); 3] = [
    ("transparent_black", BorderColor::TransparentBlack),
    ("opaque_black", BorderColor::OpaqueBlack),
    ("opaque_white", BorderColor::OpaqueWhite),
];

pub const DIMENSIONS: [(&str, Dimension); 4] =
    [("1d", Dimension::One), ("2d", Dimension::Two), ("3d", Dimension::Three), ("cube", Dimension::Cube)];

pub const SWIZZLES: [(char, Swizzle); 6] = [
    ('r', Swizzle::R),
    ('g', Swizzle::G),
    ('b', Swizzle::B),
    ('a', Swizzle::A),
    ('0', Swizzle::Zero),
    ('1', Swizzle::One),
];

pub const INDEX_TYPES: [(&str, IndexType); 3] =
    [("uint32", IndexType::Uint32), ("uint16", IndexType::Uint16), ("uint8", IndexType::Uint8)];

pub const COMPARATORS: [(&str, Comparator); 6] = [
    ("==", Comparator::Equal),
    ("!=", Comparator::NotEqual),
    ("<", Comparator::Less),
    ("<=", Comparator::LessOrEqual),
    (">", Comparator::Greater),
    (">=", Comparator::GreaterOrEqual),
];

pub const PIPELINE_FLAGS: [(&str, u32); 8] = [
    ("skip_triangles", SKIP_TRIANGLES),
    ("skip_aabbs", SKIP_AABBS),
    ("no_null_any_hit_shaders", NO_NULL_ANY_HIT_SHADERS),
    ("no_null_closest_hit_shaders", NO_NULL_CLOSEST_HIT_SHADERS),
    ("no_null_miss_shaders", NO_NULL_MISS_SHADERS),
    ("no_null_intersection_shaders", NO_NULL_INTERSECTION_SHADERS),
    ("allow_motion", ALLOW_MOTION),
    ("opacity_micromap", OPACITY_MICROMAP),
];

pub const INSTANCE_FLAGS: [(&str, u32); 6] = [
    ("triangle_facing_cull_disable", TRIANGLE_FACING_CULL_DISABLE as u32),
    ("triangle_flip_facing", TRIANGLE_FLIP_FACING as u32),
    ("force_opaque", FORCE_OPAQUE as u32),
    ("force_no_opaque", FORCE_NO_OPAQUE as u32),
    ("force_opacity_micromap_2_state", FORCE_MICROMAP_2_STATE as u32),
    ("disable_opacity_micromaps", DISABLE_MICROMAPS as u32),
];

pub const BUILD_FLAGS: [(&str, u32); 10] = [
    ("allow_update", ALLOW_UPDATE),
    ("allow_compaction", ALLOW_COMPACTION),
    ("prefer_fast_trace", PREFER_FAST_TRACE),
    ("prefer_fast_build", PREFER_FAST_BUILD),
    ("low_memory", LOW_MEMORY),
    ("motion", MOTION),
    ("allow_opacity_micromap_update", ALLOW_MICROMAP_UPDATE),
    ("allow_disable_opacity_micromaps", ALLOW_DISABLE_MICROMAPS),
    ("allow_opacity_micromap_data_update", ALLOW_MICROMAP_DATA_UPDATE),
    ("allow_data_access", ALLOW_DATA_ACCESS),
];

/// The word for something that a list has.
pub fn word_for<W: Copy, T: PartialEq>(words: &[(W, T)], meaning: T) -> W {
    words.iter().find(|(_, it)| *it == meaning).expect("each list has every value of its type").0
}

pub const STAGES: [(&str, ExecutionModel); 8] = [
    ("raygen", ExecutionModel::RayGenerationKHR),
    ("miss", ExecutionModel::MissKHR),
    ("closest_hit", ExecutionModel::ClosestHitKHR),
    ("any_hit", ExecutionModel::AnyHitKHR),
    ("intersection", ExecutionModel::IntersectionKHR),
    ("callable", ExecutionModel::CallableKHR),
    ("compute", ExecutionModel::GLCompute),
    ("fragment", ExecutionModel::Fragment),
];

//! The calls into glslang's C interface.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::{MaybeUninit, offset_of};
use std::sync::Once;
use std::{ptr, slice};

use glslang_sys::*;
use spirv::{ExecutionModel, Op};
use spvray_module::{Module, Type};

use super::include::Includer;

pub(super) struct Unit<'a> {
    /// The name and the text that the module's debug information is to carry.
    pub file: &'a str,
    pub source: &'a str,
    /// The text to compile.
    pub code: &'a str,
    pub stage: ExecutionModel,
    pub version: (u8, u8),
    pub entry: Option<&'a str>,
    pub keep_uncalled: bool,
}

/// The words of a module, or glslang's log.
pub(super) fn compile(unit: &Unit, includer: &mut Includer) -> Result<Vec<u32>, String> {
    static START: Once = Once::new();
    // SAFETY: it has no precondition. After it, threads may each compile their own shaders.
    START.call_once(|| _ = unsafe { glslang_initialize_process() });

    let c_string = |text: &str| CString::new(text).map_err(|cause| cause.to_string());
    let (code, file, entry) = (c_string(unit.code)?, c_string(unit.file)?, unit.entry.map(c_string).transpose()?);
    let (client_version, target_language_version) = target(unit.version)?;
    let (stage, limits) = (stage(unit.stage)?, limits());
    let mut messages = glslang_messages_t::SPV_RULES | glslang_messages_t::VULKAN_RULES;
    if unit.keep_uncalled {
        messages |= glslang_messages_t::KEEP_UNCALLED;
    }
    let input = glslang_input_t {
        language: glslang_source_t::GLSL,
        stage,
        client: glslang_client_t::Vulkan,
        client_version,
        target_language: glslang_target_language_t::SPIRV,
        target_language_version,
        code: code.as_ptr(),
        default_version: 100,
        default_profile: glslang_profile_t::None,
        force_default_version_and_profile: 0,
        forward_compatible: 0,
        messages,
        resource: &limits,
        callbacks: glsl_include_callbacks_t {
            include_system: Some(include::<false>),
            include_local: Some(include::<true>),
            free_include_result: Some(free_include),
        },
        callbacks_ctx: ptr::from_mut(includer).cast(),
    };

    // SAFETY: `input` and all that it points to outlive `objects`, whose shader and program are live until it drops.
    // Each stage runs only if the one before succeeded, and each log is copied before its owner is deleted.
    unsafe {
        let objects = Objects { shader: glslang_shader_create(&input), program: glslang_program_create() };
        let Objects { shader, program } = objects;
        // The parser preprocesses too, but only the separate pass takes an includer.
        if unit.source.contains("include") {
            check(glslang_shader_preprocess(shader, &input), || glslang_shader_get_info_log(shader))?;
        } else {
            glslang_shader_set_preprocessed_code(shader, code.as_ptr());
        }
        // Preprocessing would undo this.
        if let Some(entry) = &entry {
            glslang_shader_set_source_entry_point(shader, c"main".as_ptr());
            glslang_shader_set_entry_point(shader, entry.as_ptr());
        }
        check(glslang_shader_parse(shader, &input), || glslang_shader_get_info_log(shader))?;
        glslang_program_add_shader(program, shader);
        check(glslang_program_link(program, messages.0), || glslang_program_get_info_log(program))?;
        glslang_program_set_source_file(program, stage, file.as_ptr());
        glslang_program_add_source_text(program, stage, unit.source.as_ptr().cast(), unit.source.len());
        let generate = |non_semantic| {
            glslang_program_SPIRV_generate_with_options(program, stage, &mut spirv_options(non_semantic));
            let log = text(glslang_program_SPIRV_get_messages(program));
            if log.contains("error: ") || log.contains("Missing functionality") {
                return Err(log);
            }
            let mut words = vec![0; glslang_program_SPIRV_get_size(program)];
            glslang_program_SPIRV_get(program, words.as_mut_ptr());
            Ok(words)
        };
        let plain = generate(false)?;
        if has_only_common_types(&plain) { generate(true) } else { Ok(plain) }
    }
}

/// glslang aborts if asked for non-semantic debug information about a type that it cannot describe, such as a hit
/// object or a `spirv_type`. A module with one keeps `OpLine` instead.
fn has_only_common_types(words: &[u32]) -> bool {
    Module::from_words("", words.to_vec()).is_ok_and(|module| {
        module.globals().all(|it| match module.ty(it.result) {
            Some(Type::Other(_) | Type::HitObject) => it.op == Op::TypeFunction,
            _ => it.op != Op::SourceExtension || it.string(0).0 != "GL_EXT_spirv_intrinsics",
        })
    })
}

struct Objects {
    shader: *mut glslang_shader_t,
    program: *mut glslang_program_t,
}

impl Drop for Objects {
    fn drop(&mut self) {
        // SAFETY: both are live and owned. The program refers to the shader, so it goes first.
        unsafe {
            glslang_program_delete(self.program);
            glslang_shader_delete(self.shader);
        }
    }
}

/// # Safety
/// `log` returns null or a C string.
unsafe fn check(success: c_int, log: impl Fn() -> *const c_char) -> Result<(), String> {
    // SAFETY: the caller's promise.
    if success != 0 { Ok(()) } else { Err(unsafe { text(log()) }) }
}

/// # Safety
/// `pointer` is null or a C string.
unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if pointer.is_null() { String::new() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned() }
}

/// An answer to `#include`, with the strings that it points to.
#[repr(C)]
struct Included {
    result: glsl_include_result_t,
    name: CString,
    text: String,
}

unsafe extern "C" fn include<const QUOTED: bool>(
    context: *mut c_void,
    header: *const c_char,
    beside: *const c_char,
    depth: usize,
) -> *mut glsl_include_result_t {
    // SAFETY: glslang passes C strings, and the context from `compile`, which holds the only borrow of it.
    let (includer, header, beside) = unsafe { (&mut *context.cast::<Includer>(), text(header), text(beside)) };
    let (name, text) = match includer.find(&header, QUOTED.then_some(&beside), depth) {
        Ok(found) => found,
        // An empty name makes the text an error message.
        Err(cause) => (String::new(), cause),
    };
    let name = CString::new(name).unwrap_or_default();
    let result = glsl_include_result_t {
        header_name: name.as_ptr(),
        header_data: text.as_ptr().cast(),
        header_length: text.len(),
    };
    Box::into_raw(Box::new(Included { result, name, text })).cast()
}

unsafe extern "C" fn free_include(_context: *mut c_void, result: *mut glsl_include_result_t) -> c_int {
    // SAFETY: glslang hands back each result of `include` once, and the result is the first field of its box.
    drop(unsafe { Box::from_raw(result.cast::<Included>()) });
    0
}

fn stage(model: ExecutionModel) -> Result<glslang_stage_t, String> {
    Ok(match model {
        ExecutionModel::RayGenerationKHR => glslang_stage_t::RayGeneration,
        ExecutionModel::IntersectionKHR => glslang_stage_t::Intersect,
        ExecutionModel::AnyHitKHR => glslang_stage_t::AnyHit,
        ExecutionModel::ClosestHitKHR => glslang_stage_t::ClosestHit,
        ExecutionModel::MissKHR => glslang_stage_t::Miss,
        ExecutionModel::CallableKHR => glslang_stage_t::Callable,
        ExecutionModel::GLCompute => glslang_stage_t::Compute,
        ExecutionModel::Fragment => glslang_stage_t::Fragment,
        other => return Err(format!("the {other:?} stage is not supported")),
    })
}

fn target(version: (u8, u8)) -> Result<(glslang_target_client_version_t, glslang_target_language_version_t), String> {
    use glslang_target_client_version_t::*;
    use glslang_target_language_version_t::*;
    Ok(match version {
        (1, 0) => (Vulkan1_0, SPIRV1_0),
        (1, 1) => (Vulkan1_1, SPIRV1_1),
        (1, 2) => (Vulkan1_1, SPIRV1_2),
        (1, 3) => (Vulkan1_1, SPIRV1_3),
        (1, 4) => (Vulkan1_2, SPIRV1_4),
        (1, 5) => (Vulkan1_2, SPIRV1_5),
        (1, 6) => (Vulkan1_3, SPIRV1_6),
        (major, minor) => return Err(format!("there is no SPIR-V {major}.{minor}")),
    })
}

fn spirv_options(non_semantic: bool) -> glslang_spv_options_t {
    glslang_spv_options_t {
        generate_debug_info: true,
        strip_debug_info: false,
        disable_optimizer: true,
        optimize_size: false,
        optimize_performance: false,
        disassemble: false,
        validate: false,
        emit_nonsemantic_shader_debug_info: non_semantic,
        emit_nonsemantic_shader_debug_source: non_semantic,
        compile_only: false,
        optimize_allow_expanded_id_bound: false,
        compiler_signature: ptr::null(),
        command_line_arguments: ptr::null(),
        current_working_directory: ptr::null(),
    }
}

/// The limits that bear on our stages are those of glslang's command line. The rest need only be positive.
fn limits() -> glslang_resource_t {
    let mut limits = MaybeUninit::<glslang_resource_t>::zeroed();
    // SAFETY: the struct is C integers up to `limits`, and then flags, for which zero is valid.
    let others = unsafe {
        let count = offset_of!(glslang_resource_t, limits) / size_of::<c_int>();
        slice::from_raw_parts_mut(limits.as_mut_ptr().cast::<c_int>(), count).fill(32);
        limits.assume_init()
    };
    glslang_resource_t {
        max_combined_texture_image_units: 80,
        min_program_texel_offset: -8,
        max_program_texel_offset: 7,
        max_compute_work_group_count_x: 65535,
        max_compute_work_group_count_y: 65535,
        max_compute_work_group_count_z: 65535,
        max_compute_work_group_size_x: 1024,
        max_compute_work_group_size_y: 1024,
        max_compute_work_group_size_z: 64,
        limits: glslang_limits_t::default(),
        ..others
    }
}

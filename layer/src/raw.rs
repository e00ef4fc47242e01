//! Vulkan's arrays, strings and chains of structures.

use std::ffi::{CStr, c_char, c_void};

use ash::vk::{BaseInStructure, TaggedStructure};

/// A null pointer gives no items.
///
/// # Safety
/// `items` is null, or has `count` items that outlive the result.
pub unsafe fn slice<'a, T>(items: *const T, count: u32) -> &'a [T] {
    // SAFETY: as the caller promises.
    if items.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(items, count as usize) } }
}

/// # Safety
/// `text` is null, or ends with a zero.
pub unsafe fn string(text: *const c_char) -> String {
    // SAFETY: as the caller promises.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into() }
}

/// # Safety
/// `next` is a `pNext` whose structures outlive the result.
pub unsafe fn chain<'a>(next: *const c_void) -> impl Iterator<Item = &'a BaseInStructure<'a>> {
    // SAFETY: every structure in a chain starts as the base does.
    std::iter::successors(unsafe { next.cast::<BaseInStructure>().as_ref() }, |it| unsafe { it.p_next.as_ref() })
}

/// The structure of one type in a chain.
///
/// # Safety
/// As for [`chain`].
pub unsafe fn find<'a, T: TaggedStructure>(next: *const c_void) -> Option<&'a T> {
    // SAFETY: a structure is of the type that it says.
    unsafe { chain(next).find(|it| it.s_type == T::STRUCTURE_TYPE).map(|it| &*std::ptr::from_ref(it).cast()) }
}

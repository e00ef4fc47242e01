//! Sends any command to the present part of its command buffer, without knowing its parameters.
//!
//! Every command takes its command buffer first. So a few instructions can swap that argument, and jump to the next
//! layer with the others as they were. That serves the commands of extensions newer than this code too.

use std::arch::naked_asm;
use std::mem::offset_of;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk::{self, Handle};

use crate::process::lock;

/// More than Vulkan has commands.
const SLOTS: usize = 512;

/// The command in each slot, for all devices.
static NAMES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// The next layer's function for each slot.
pub struct Table(Box<[AtomicUsize; SLOTS]>);

/// The start of what a command buffer's handle points to.
#[repr(C)]
pub struct Header {
    /// The loader keeps its own table in the first word of every dispatchable object.
    loader: usize,
    pub current: vk::CommandBuffer,
    table: *const AtomicUsize,
    /// For each slot, whether its command has been recorded.
    seen: [bool; SLOTS],
}

impl Default for Table {
    fn default() -> Self {
        Self(Box::new([const { AtomicUsize::new(0) }; SLOTS]))
    }
}

impl Table {
    /// The function that stands in for `next`. `None` if the slots have run out.
    pub fn stand_in(&self, name: &str, next: unsafe extern "system" fn()) -> vk::PFN_vkVoidFunction {
        let mut names = lock(&NAMES);
        let slot = names.iter().position(|known| known == name).unwrap_or(names.len());
        self.0.get(slot)?.store(next as usize, Relaxed);
        if slot == names.len() {
            names.push(name.into());
        }
        Some(THUNKS[slot / 32][slot % 32])
    }
}

impl Header {
    /// # Safety
    /// `own` is a live command buffer, and `table` outlives the header.
    pub unsafe fn new(own: vk::CommandBuffer, table: &Table) -> Self {
        // SAFETY: a dispatchable handle points to the loader's word.
        let loader = unsafe { *(own.as_raw() as *const usize) };
        Self { loader, current: own, table: table.0.as_ptr(), seen: [false; SLOTS] }
    }

    pub fn forget_seen(&mut self) {
        self.seen = [false; SLOTS];
    }

    /// A command that was passed on unread, and whose effect a new part would lack.
    pub fn unknown_state(&self) -> Option<String> {
        lock(&NAMES).iter().zip(self.seen).find(|&(name, seen)| seen && sets_state(name)).map(|(name, _)| name.clone())
    }
}

/// By Vulkan's names, which have kept to this from the start.
fn sets_state(name: &str) -> bool {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    starts(&["vkCmdBind", "vkCmdSet", "vkCmdPush"])
        && !starts(&["vkCmdSetEvent", "vkCmdSetCheckpoint", "vkCmdSetPerformance"])
}

/// `$first` is the register of the first argument. `rax` and `x16` carry no argument, and need not be kept.
#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    ($first:literal) => {
        naked_asm!(
            concat!("mov byte ptr [", $first, " + {seen}], 1"),
            concat!("mov rax, [", $first, " + {table}]"),
            concat!("mov ", $first, ", [", $first, " + {current}]"),
            "jmp [rax + {entry}]",
            seen = const offset_of!(Header, seen) + 32 * ROW + COLUMN,
            table = const offset_of!(Header, table),
            current = const offset_of!(Header, current),
            entry = const 8 * (32 * ROW + COLUMN),
        )
    };
}

#[cfg(all(target_arch = "x86_64", not(windows)))]
#[unsafe(naked)]
unsafe extern "system" fn thunk<const ROW: usize, const COLUMN: usize>() {
    jump!("rdi")
}

#[cfg(all(target_arch = "x86_64", windows))]
#[unsafe(naked)]
unsafe extern "system" fn thunk<const ROW: usize, const COLUMN: usize>() {
    jump!("rcx")
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "system" fn thunk<const ROW: usize, const COLUMN: usize>() {
    naked_asm!(
        "mov w16, #1",
        "strb w16, [x0, #{seen}]",
        "ldr x16, [x0, #{table}]",
        "ldr x16, [x16, #{entry}]",
        "ldr x0, [x0, #{current}]",
        "br x16",
        seen = const offset_of!(Header, seen) + 32 * ROW + COLUMN,
        table = const offset_of!(Header, table),
        current = const offset_of!(Header, current),
        entry = const 8 * (32 * ROW + COLUMN),
    )
}

macro_rules! thunks {
    ([$($row:literal)*] $columns:tt) => { [$(thunks!($row $columns)),*] };
    ($row:literal [$($column:literal)*]) => { [$(thunk::<$row, $column>),*] };
}

static THUNKS: [[unsafe extern "system" fn(); 32]; SLOTS / 32] = thunks!(
    [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15]
    [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31]
);

#[cfg(test)]
mod tests {
    use super::*;

    type Wide = unsafe extern "system" fn(vk::CommandBuffer, u32, f32, u64, u64, u64, u64, u64, u64, u8, f64) -> f64;

    #[allow(clippy::too_many_arguments)]
    unsafe extern "system" fn sum(
        it: vk::CommandBuffer,
        a: u32,
        b: f32,
        c: u64,
        d: u64,
        e: u64,
        f: u64,
        g: u64,
        h: u64,
        i: u8,
        j: f64,
    ) -> f64 {
        (it.as_raw() + u64::from(a) + c + d + e + f + g + h + u64::from(i)) as f64 + f64::from(b) + j
    }

    #[test]
    fn a_thunk_swaps_the_command_buffer_and_keeps_registers_and_stack() {
        let table = Table::default();
        let mut header =
            Header { loader: 0, current: Handle::from_raw(1000), table: table.0.as_ptr(), seen: [false; SLOTS] };
        for (name, is_state) in [("vkCmdSetEvent9", false), ("vkCmdDraw9", false), ("vkCmdSetNovelty", true)] {
            // SAFETY: the thunk is called as the function that it stands in for, with a header for its handle.
            let total = unsafe {
                let thunk =
                    table.stand_in(name, std::mem::transmute::<Wide, unsafe extern "system" fn()>(sum)).unwrap();
                let handle = Handle::from_raw(std::ptr::from_mut(&mut header) as u64);
                std::mem::transmute::<unsafe extern "system" fn(), Wide>(thunk)(
                    handle, 1, 0.5, 2, 4, 8, 16, 32, 64, 128, 0.25,
                )
            };
            assert_eq!((total, header.unknown_state().as_deref()), (1255.75, is_state.then_some(name)));
        }
    }
}

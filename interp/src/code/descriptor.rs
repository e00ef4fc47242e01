//! A descriptor as one word: a flag, the number of its binding's slot, and its element in that binding.
//!
//! Slots are numbered across the whole job, so a shader is lowered once, whatever it is later bound to.

/// Set where the shader has declared that the descriptor may differ between invocations.
pub const NON_UNIFORM: u32 = 1 << 31;
const ELEMENT_BITS: u32 = 20;
/// Larger indices are clamped to this, and no binding has it.
pub const LAST_ELEMENT: u32 = (1 << ELEMENT_BITS) - 1;
/// The slot that has all the job's top levels, for those reached by address. Slot 0 is empty, for null.
pub const SCENES: usize = 1;
const RESERVED: usize = 2;

#[derive(Default)]
pub struct Slots {
    /// The set and binding of each slot after the reserved ones.
    bindings: Vec<(u32, u32)>,
}

impl Slots {
    /// Element 0 of a binding, or `None` if the slots have run out.
    pub fn first_descriptor(&mut self, set: u32, binding: u32) -> Option<u32> {
        let slot = self.find(set, binding).unwrap_or_else(|| {
            self.bindings.push((set, binding));
            self.count() - 1
        });
        (slot < (NON_UNIFORM >> ELEMENT_BITS) as usize).then(|| join(slot, 0))
    }

    pub fn find(&self, set: u32, binding: u32) -> Option<usize> {
        self.bindings.iter().position(|&known| known == (set, binding)).map(|index| RESERVED + index)
    }

    pub fn count(&self) -> usize {
        RESERVED + self.bindings.len()
    }

    /// The set and binding of a slot.
    pub fn binding(&self, slot: usize) -> Option<(u32, u32)> {
        self.bindings.get(slot.checked_sub(RESERVED)?).copied()
    }
}

pub fn join(slot: usize, element: usize) -> u32 {
    (slot as u32) << ELEMENT_BITS | element as u32
}

/// The slot and the element.
pub fn split(descriptor: u32) -> (usize, usize) {
    (((descriptor & !NON_UNIFORM) >> ELEMENT_BITS) as usize, (descriptor & LAST_ELEMENT) as usize)
}

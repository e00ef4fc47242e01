//! Registers of 64 lanes, and masks over them.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Index, IndexMut, Sub, SubAssign};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask32x16, u32x16};

pub const LANES: usize = 64;

/// One 32-bit word for each lane.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Register(pub [u32; LANES]);

/// A register's position in its frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reg(pub u16);

/// A set of lanes. Iterating gives their numbers, lowest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask(pub u64);

impl Register {
    pub const ZERO: Self = Self([0; LANES]);

    pub fn splat(word: u32) -> Self {
        Self([word; LANES])
    }

    /// All ones in the lanes of `mask`, and zero in the rest.
    pub fn set_to_mask(&mut self, level: Level, mask: Mask) {
        dispatch!(level, simd => self.update(simd, mask, #[inline(always)] |_, wanted, _| {
            wanted.select(u32x16::splat(simd, u32::MAX), u32x16::splat(simd, 0))
        }));
    }

    /// Adds one to the lanes of `mask`.
    pub fn increment(&mut self, level: Level, mask: Mask) {
        dispatch!(level, simd => self.update(simd, mask, #[inline(always)] |_, wanted, own| {
            wanted.select(own + 1, own)
        }));
    }

    pub fn lanes_equal(&self, level: Level, word: u32) -> Mask {
        dispatch!(level, simd => self.lanes_where(simd, #[inline(always)] |own| own.simd_eq(word)))
    }

    pub fn lanes_at_most(&self, level: Level, word: u32) -> Mask {
        dispatch!(level, simd => self.lanes_where(simd, #[inline(always)] |own| own.simd_le(word)))
    }

    /// The lanes that hold a multiple of `alignment`, which is a power of two.
    pub fn lanes_aligned(&self, level: Level, alignment: u32) -> Mask {
        dispatch!(level, simd => self.lanes_where(simd, #[inline(always)] |own| (own & (alignment - 1)).simd_eq(0)))
    }

    pub fn fill(&mut self, level: Level, word: u32) {
        dispatch!(level, _simd => self.0.fill(word));
    }

    pub fn lanes_nonzero(&self, level: Level) -> Mask {
        Mask::ALL - self.lanes_equal(level, 0)
    }

    #[inline(always)]
    fn lanes_where<S: Simd>(&self, simd: S, test: impl Fn(u32x16<S>) -> mask32x16<S>) -> Mask {
        let mut bits = 0;
        for (index, chunk) in self.0.as_chunks::<16>().0.iter().enumerate() {
            bits |= test(u32x16::load_array_ref(simd, chunk)).to_bitmask() << (16 * index);
        }
        Mask(bits)
    }

    /// Splits `mask` into the sets of lanes that hold the same word.
    pub fn groups(&self, level: Level, mut mask: Mask) -> impl Iterator<Item = (u32, Mask)> {
        std::iter::from_fn(move || {
            let word = self[mask.first()?];
            let group = mask & self.lanes_equal(level, word);
            mask -= group;
            Some((word, group))
        })
    }

    pub fn store_masked(&mut self, level: Level, source: &Self, mask: Mask) {
        dispatch!(level, simd => self.update(simd, mask, #[inline(always)] |first, wanted, own| {
            wanted.select(u32x16::from_slice(simd, &source.0[first..][..16]), own)
        }));
    }

    #[inline]
    pub fn fill_masked(&mut self, level: Level, word: u32, mask: Mask) {
        if !mask.is_empty() {
            dispatch!(level, simd => self.update(simd, mask, #[inline(always)] |_, wanted, own| {
                wanted.select(u32x16::splat(simd, word), own)
            }));
        }
    }

    /// Rewrites sixteen lanes at a time. `new` is given the first one's number, their part of `mask`, and their words.
    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S, mask: Mask, new: impl Fn(usize, mask32x16<S>, u32x16<S>) -> u32x16<S>) {
        #[cfg(test)]
        tests::LAST_USED.set(std::any::type_name::<S>());
        for (index, chunk) in self.0.as_chunks_mut::<16>().0.iter_mut().enumerate() {
            let wanted = mask32x16::from_bitmask(simd, mask.0 >> (16 * index));
            new(16 * index, wanted, u32x16::load_array_ref(simd, chunk)).store_slice(chunk);
        }
    }

    /// Writes the words of `mask` side by side. `to` must have room for a whole register, and may be written that far.
    #[inline(always)]
    pub fn pack<S: Simd>(&self, simd: S, mask: Mask, to: &mut [u32]) {
        let mut count = 0;
        for (index, chunk) in self.0.as_chunks::<16>().0.iter().enumerate() {
            let bits = mask.0 >> (16 * index) & 0xFFFF;
            let packed = simd.compress_u32x16(u32x16::load_array_ref(simd, chunk), mask32x16::from_bitmask(simd, bits));
            packed.store_slice(&mut to[count..][..16]);
            count += bits.count_ones() as usize;
        }
    }

    pub fn float(&self, lane: usize) -> f32 {
        f32::from_bits(self[lane])
    }
}

impl Default for Register {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Index<usize> for Register {
    type Output = u32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &u32 {
        &self.0[lane]
    }
}

impl IndexMut<usize> for Register {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut u32 {
        &mut self.0[lane]
    }
}

impl Index<Reg> for [Register] {
    type Output = Register;

    #[inline(always)]
    fn index(&self, reg: Reg) -> &Register {
        &self[usize::from(reg.0)]
    }
}

impl IndexMut<Reg> for [Register] {
    #[inline(always)]
    fn index_mut(&mut self, reg: Reg) -> &mut Register {
        &mut self[usize::from(reg.0)]
    }
}

impl Mask {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    pub fn lane(lane: usize) -> Self {
        Self(1 << lane)
    }

    /// `count` lanes from `first` on.
    pub fn run(first: usize, count: usize) -> Self {
        Self(u64::MAX.unbounded_shr((LANES - count) as u32) << first)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub fn has(self, lane: usize) -> bool {
        self.0 >> lane & 1 != 0
    }

    #[inline(always)]
    pub fn first(self) -> Option<usize> {
        (!self.is_empty()).then(|| self.0.trailing_zeros() as usize % LANES)
    }

    /// The lanes for which `test` holds.
    #[inline(always)]
    pub fn such_that(self, mut test: impl FnMut(usize) -> bool) -> Self {
        Self(self.fold(0, |bits, lane| bits | u64::from(test(lane)) << lane))
    }
}

impl Iterator for Mask {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lane = self.first()?;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}

macro_rules! set_operators {
    ($($trait:ident $method:ident, $assign:ident $assign_method:ident: |$a:ident, $b:ident| $bits:expr;)*) => {$(
        impl $trait for Mask {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self.0, other.0);
                Self($bits)
            }
        }

        impl $assign for Mask {
            fn $assign_method(&mut self, other: Self) {
                *self = $trait::$method(*self, other);
            }
        }
    )*};
}

set_operators! {
    BitAnd bitand, BitAndAssign bitand_assign: |a, b| a & b;
    BitOr bitor, BitOrAssign bitor_assign: |a, b| a | b;
    Sub sub, SubAssign sub_assign: |a, b| a & !b;
}

#[cfg(test)]
mod tests {
    use std::any::type_name_of_val;
    use std::cell::Cell;

    use super::*;

    thread_local! {
        /// The instruction set that the last masked operation ran in. All give the same words, so nothing else tells.
        pub static LAST_USED: Cell<&'static str> = const { Cell::new("") };
    }

    #[test]
    fn masked_operations_run_at_the_level_that_they_are_given() {
        let before = Register(std::array::from_fn(|lane| 3 * lane as u32));
        let source = Register(std::array::from_fn(|lane| 1000 + lane as u32));
        for level in [Level::baseline(), Level::new()] {
            for mask in [Mask::ALL, Mask::lane(0), Mask::lane(63), Mask(0x0123_4567_89AB_CDEF)] {
                // `expected` is given a lane's number, and whether it is in the mask.
                let check = |operation: &dyn Fn(&mut Register), expected: &dyn Fn(u32, bool) -> u32| {
                    let mut register = before;
                    LAST_USED.set("");
                    operation(&mut register);
                    assert_eq!(LAST_USED.get(), dispatch!(level, simd => type_name_of_val(&simd)));
                    assert_eq!(register.0, std::array::from_fn(|lane| expected(lane as u32, mask.has(lane))));
                };
                check(&|it| it.set_to_mask(level, mask), &|_, on| if on { u32::MAX } else { 0 });
                check(&|it| it.increment(level, mask), &|lane, on| 3 * lane + u32::from(on));
                check(&|it| it.store_masked(level, &source, mask), &|lane, on| if on { 1000 + lane } else { 3 * lane });
                check(&|it| it.fill_masked(level, 7, mask), &|lane, on| if on { 7 } else { 3 * lane });
            }
        }
    }
}

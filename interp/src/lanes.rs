//! Registers of 64 lanes, and masks over them.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Index, IndexMut, Sub, SubAssign};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask32x8, u32x8};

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
    #[inline(always)]
    pub fn of_mask(mask: Mask) -> Self {
        let mut register = Self::ZERO;
        for (half, bits) in register.0.as_chunks_mut::<32>().0.iter_mut().zip([mask.0 as u32, (mask.0 >> 32) as u32]) {
            for (lane, word) in half.iter_mut().enumerate() {
                *word = if bits & 1 << lane != 0 { u32::MAX } else { 0 };
            }
        }
        register
    }

    pub fn lanes_equal(&self, level: Level, word: u32) -> Mask {
        dispatch!(level, simd => self.lanes_where(simd, #[inline(always)] |own| own.simd_eq(word)))
    }

    pub fn lanes_at_most(&self, level: Level, word: u32) -> Mask {
        dispatch!(level, simd => self.lanes_where(simd, #[inline(always)] |own| own.simd_le(word)))
    }

    pub fn lanes_nonzero(&self, level: Level) -> Mask {
        Mask::ALL - self.lanes_equal(level, 0)
    }

    #[inline(always)]
    fn lanes_where<S: Simd>(&self, simd: S, test: impl Fn(u32x8<S>) -> mask32x8<S>) -> Mask {
        let mut bits = 0;
        for (index, chunk) in self.0.as_chunks::<8>().0.iter().enumerate() {
            bits |= test(u32x8::from_slice(simd, chunk)).to_bitmask() << (8 * index);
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

    pub fn store_masked(&mut self, source: &Self, mask: Mask) {
        let keep = Self::of_mask(mask);
        for lane in 0..LANES {
            self.0[lane] = source.0[lane] & keep.0[lane] | self.0[lane] & !keep.0[lane];
        }
    }

    pub fn fill_masked(&mut self, word: u32, mask: Mask) {
        mask.for_each(|lane| self[lane] = word);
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

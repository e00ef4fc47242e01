//! A hit object as plain words, so that variables, phis and origins need nothing new for it.
//!
//! Its words are a `HitObjectOperands` and then its attributes, in the order of the struct
//! that `spvray_module` gives its type.

/// The words before the attributes.
pub const HEAD_WORDS: usize = 20;

/// What a hit object's `state` holds.
pub mod state {
    pub const EMPTY: u32 = 0;
    pub const MISS: u32 = 1;
    pub const TRIANGLE: u32 = 2;
    pub const BOX: u32 = 3;
}

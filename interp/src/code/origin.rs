//! Where undefined values and NaNs come from.
//!
//! In a checked program every word has a second word, its origin, which is 0 if all is well. A result's origin is the
//! greatest of its operands'. From least to greatest come the origins of NaNs that were read, of NaNs that were made, of
//! undefined values, and [`STAND_IN`], so the graver news wins and the consequences of a reported fault stay quiet.

use std::sync::Arc;

use spvray_job::{Handle, Shader};
use spvray_module::Shape;

use super::site::At;

pub const FIRST_MADE_NAN: u32 = 1 << 29;
const FIRST_UNDEFINED: u32 = 1 << 30;
/// The origin of a value that stands in for the result of an operation that was reported.
pub const STAND_IN: u32 = u32::MAX;

/// Whether a word of this origin has a defined value, which may be a NaN.
#[inline(always)]
pub fn is_defined(origin: u32) -> bool {
    origin < FIRST_UNDEFINED
}

/// Whether an origin is that of a NaN.
pub fn is_nan(origin: u32) -> bool {
    origin != 0 && is_defined(origin)
}

pub fn is_loaded_nan(origin: u32) -> bool {
    (1..FIRST_MADE_NAN).contains(&origin)
}

pub enum Cause {
    /// A variable's name and shape, and the word of it, where that is known.
    Unwritten {
        variable: Arc<(String, Arc<Shape>)>,
        word: Option<u32>,
        lack: Lack,
    },
    /// A case in which SPIR-V leaves a result undefined.
    Poison(&'static str),
    Nan,
    LoadedNan,
}

/// Why a variable has no value.
#[derive(Clone, Copy)]
pub enum Lack {
    NeverWritten,
    /// It is a hit attribute, beyond those that the triangle or the intersection shader gave.
    NotInHit,
}

#[derive(Default)]
pub struct Origins(Vec<(At, Cause)>);

impl Origins {
    pub fn add(&mut self, shader: Handle<Shader>, instruction: u32, cause: Cause) -> u32 {
        let class = match cause {
            Cause::LoadedNan => 0,
            Cause::Nan => FIRST_MADE_NAN,
            Cause::Unwritten { .. } | Cause::Poison(_) => FIRST_UNDEFINED,
        };
        self.0.push((At { shader, instruction }, cause));
        class + self.0.len() as u32
    }

    pub fn get(&self, origin: u32) -> &(At, Cause) {
        &self.0[(origin % FIRST_MADE_NAN) as usize - 1]
    }

    pub fn place(&self, origin: u32) -> At {
        self.get(origin).0
    }
}

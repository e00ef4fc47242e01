//! What GPUs may do differently, and what one variation makes of that.

use std::fmt;

use super::slip::Slip;

/// One way in which conforming GPUs differ. Where several account for a value equally well, the first is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freedom {
    CandidateOrder,
    Duplicates,
    InvocationOrder,
    Tie,
    Edge,
    Filtering,
    Denormals,
    Folding,
    Fusing,
    Precision,
}

impl Freedom {
    pub const ALL: [Self; 10] = {
        use Freedom::*;
        [CandidateOrder, Duplicates, InvocationOrder, Tie, Edge, Filtering, Denormals, Folding, Fusing, Precision]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::CandidateOrder => "candidate-order",
            Self::Duplicates => "duplicate-any-hit",
            Self::InvocationOrder => "invocation-order",
            Self::Precision => "precision",
            Self::Fusing => "fusing",
            Self::Denormals => "denormals",
            Self::Folding => "folding",
            Self::Filtering => "filtering",
            Self::Tie => "tie",
            Self::Edge => "edge",
        }
    }
}

impl fmt::Display for Freedom {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Freedoms(u16);

impl Freedoms {
    pub const NONE: Self = Self(0);

    pub fn has(self, freedom: Freedom) -> bool {
        self.0 & 1 << freedom as u16 != 0
    }

    pub fn with(self, freedom: Freedom) -> Self {
        Self(self.0 | 1 << freedom as u16)
    }

    pub fn without(self, freedom: Freedom) -> Self {
        Self(self.0 & !(1 << freedom as u16))
    }

    pub fn iter(self) -> impl Iterator<Item = Freedom> {
        Freedom::ALL.into_iter().filter(move |&freedom| self.has(freedom))
    }
}

impl From<Freedom> for Freedoms {
    fn from(freedom: Freedom) -> Self {
        Self::NONE.with(freedom)
    }
}

impl FromIterator<Freedom> for Freedoms {
    fn from_iter<I: IntoIterator<Item = Freedom>>(freedoms: I) -> Self {
        freedoms.into_iter().fold(Self::NONE, Self::with)
    }
}

/// An imaginary GPU. With no freedoms it is the reference. What it makes of one freedom does not depend on the others.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Variation {
    pub seed: u32,
    pub freedoms: Freedoms,
    /// From 0, where errors are those of a careful GPU, to 1, where they are the greatest that Vulkan allows.
    pub severity: f32,
    /// With one, its errors go as far in one direction as they can, and do not average out.
    pub lean: Option<Lean>,
    /// With one, it is no conforming GPU.
    pub slip: Option<Slip>,
}

/// The directions, each 1 or -1, of the errors of elementary functions and of those of decoding sRGB.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lean {
    pub functions: f32,
    pub colours: f32,
}

//! Mistakes that a driver, or a host that differs from its job, could make. One may account for a mismatch.

use std::fmt;

use spvray_accel::ray_flags::{self, NO_OPAQUE, OPAQUE, SKIP_CLOSEST_HIT};

/// So many of an invocation's rays are tried one by one.
const FIRST_RAYS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slip {
    pub change: Change,
    /// Counts the invocation's rays from 1. With `None`, all are changed.
    pub ray: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    LosesNearest,
    IgnoresMask,
    IgnoresFlag(u32),
    /// All geometry counts as opaque, or none does.
    Opaque(bool),
    /// The hit or miss record that is so many after the right one.
    Record(i32),
}

impl Slip {
    /// The likelier first.
    pub fn all() -> impl Iterator<Item = Self> {
        use Change::*;
        let flags = (0..ray_flags::NAMES.len()).map(|bit| 1 << bit).filter(|&flag| flag != SKIP_CLOSEST_HIT);
        let changes = flags.map(IgnoresFlag).chain([IgnoresMask, Opaque(true), Opaque(false)]);
        let rays = || (1..=FIRST_RAYS).map(Some).chain([None]);
        changes
            .chain([LosesNearest, Record(1), Record(-1)])
            .flat_map(move |change| rays().map(move |ray| Self { change, ray }))
    }
}

impl Change {
    pub fn flags(self, flags: u32) -> u32 {
        match self {
            Self::IgnoresFlag(flag) => flags & !flag,
            Self::Opaque(opaque) => flags & !(OPAQUE | NO_OPAQUE) | if opaque { OPAQUE } else { NO_OPAQUE },
            _ => flags,
        }
    }
}

impl fmt::Display for Slip {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.ray {
            Some(number) => write!(f, "ray {number} ")?,
            None => write!(f, "every ray ")?,
        }
        match self.change {
            Change::LosesNearest => write!(f, "passed through the nearest thing that it meets"),
            Change::IgnoresMask => write!(f, "ignored its cull mask"),
            Change::IgnoresFlag(flag) => write!(f, "ignored its flag {}", ray_flags::NAMES[flag.ilog2() as usize]),
            Change::Opaque(true) => write!(f, "took all geometry for opaque"),
            Change::Opaque(false) => write!(f, "took no geometry for opaque"),
            Change::Record(by) => write!(f, "took the record {} its own", if by > 0 { "after" } else { "before" }),
        }
    }
}

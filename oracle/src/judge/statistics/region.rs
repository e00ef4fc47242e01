//! Squares of a picture, or runs of a buffer.

use std::fmt;

/// The sides of the squares. A run has as many elements as a square.
const SIDES: [usize; 2] = [16, 64];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Region {
    Whole,
    Square { corner: [usize; 2], side: usize },
    Run { first: usize, length: usize },
}

impl Region {
    /// Those that hold the element with this index, in a part whose rows have `width` texels.
    pub fn around(index: usize, width: Option<usize>) -> [Self; 3] {
        let [small, large] = SIDES.map(|side| match width {
            Some(width) => Self::Square { corner: [index % width, index / width].map(|at| at - at % side), side },
            None => Self::Run { first: index - index % (side * side), length: side * side },
        });
        [Self::Whole, large, small]
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Whole => write!(f, "overall"),
            Self::Square { corner: [x, y], side } => write!(f, "in the {side} × {side} texels from {x},{y}"),
            Self::Run { first, length } => write!(f, "in the {length} elements from number {first}"),
        }
    }
}

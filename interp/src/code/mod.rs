//! What a shader becomes: the form in which it is optimised, the program that runs, and the plain types that both hold.
//!
//! Nothing here knows about memory, launches or waves.

pub mod declared;
pub mod descriptor;
pub mod draw;
pub mod finding_kind;
pub mod freedom;
pub mod ir;
pub mod lanes;
pub mod math;
pub mod ops;
pub mod origin;
pub mod print;
pub mod probe;
pub mod program;
pub mod site;
pub mod slip;

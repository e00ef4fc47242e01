//! A finding, as it is reported.

use spvray_module::Location;

use crate::code::finding_kind::FindingKind;

/// One cause of undefined behaviour, however many invocations met it.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub kind: FindingKind,
    /// What happened to the first of the launch IDs.
    pub message: String,
    /// The rule that was broken: a VUID, or a part of a specification.
    pub rule: String,
    /// `None` for a fault in the scene.
    pub at: Option<Location>,
    /// The other places that have a part in it, such as where a value came from.
    pub related: Vec<Remark>,
    /// The stage and name of the shader.
    pub shader: Option<(String, String)>,
    /// The calls and traces that led there, innermost first.
    pub chain: Vec<Remark>,
    /// The first dispatch that met it, counting from 0.
    pub dispatch: Option<usize>,
    /// The number of invocations, over all dispatches, or of faulty items in the scene.
    pub count: u64,
    /// The lowest launch IDs in that dispatch, at most 16.
    pub launch_ids: Vec<[u32; 3]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    pub label: String,
    pub at: Location,
}

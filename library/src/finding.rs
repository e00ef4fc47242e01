//! Findings, as data.

use std::fmt;

use spvray_report::diagnostic::{self, plain};

/// One cause of undefined behaviour, however many invocations met it. `Display` gives the whole report.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// The name of its kind, such as `buffer-range`.
    pub kind: String,
    /// What happened to the first of the launch IDs. The wording may change.
    pub message: String,
    /// The rule that was broken: a VUID, or a part of a specification.
    pub rule: String,
    /// The shader's name. A fault in the scene has none.
    pub shader: Option<String>,
    /// Where in the source, if the module has lines.
    pub location: Option<Location>,
    /// The number of invocations that met it, or of faulty items in the scene.
    pub count: u64,
    /// The lowest few launch IDs in the first dispatch that met it. In a small test, x is the number of the case.
    pub launch_ids: Vec<[u32; 3]>,
    report: String,
}

/// A line of a shader's source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file, as the compiler was told its name.
    pub file: String,
    /// Counting from 1.
    pub line: u32,
}

impl Finding {
    pub(crate) fn new(finding: &spvray_interp::Finding) -> Self {
        Self {
            kind: finding.kind.name().into(),
            message: finding.message.clone(),
            rule: finding.rule.to_string(),
            shader: finding.shader.as_ref().map(|(_, name)| name.clone()),
            location: finding.at.as_ref().and_then(Location::new),
            count: finding.count,
            launch_ids: finding.launch_ids.clone(),
            report: plain(&diagnostic::finding(finding)),
        }
    }
}

impl Location {
    pub(crate) fn new(at: &spvray_module::Location) -> Option<Self> {
        at.source.as_ref().map(|line| Self { file: line.file.clone(), line: line.number })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.report)
    }
}

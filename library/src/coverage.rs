//! The lines and branches that runs reached.

use std::collections::BTreeMap;

use spvray_report::coverage::{self, Files};

/// How many invocations reached each part of the shaders' sources, as `spvray test --coverage` counts them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage(pub(crate) Files);

/// The counts of one source, zeros included.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileCoverage {
    /// From the working directory, if it is within that.
    pub path: String,
    /// For each line with code, the count of its busiest part.
    pub lines: BTreeMap<u32, u64>,
    /// In the order of their lines.
    pub branches: Vec<Branch>,
    /// In the order of their names.
    pub functions: Vec<Function>,
}

/// A conditional branch or a `switch`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Branch {
    /// Counting from 1.
    pub line: u32,
    /// The count of each arm: true and then false, or the cases and then the default.
    pub arms: Vec<u64>,
}

/// A function of a shader.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// As the source has it.
    pub name: String,
    /// Its first line with code.
    pub line: u32,
    /// How often it was called.
    pub count: u64,
}

impl Coverage {
    /// Each source, in the order of their paths.
    pub fn files(&self) -> Vec<FileCoverage> {
        let file = |(path, file): (&String, &spvray_interp::record::FileCoverage)| {
            let branches = file.branches.iter().map(|(&(line, _), arms)| Branch { line, arms: arms.clone() });
            let functions =
                file.functions.iter().map(|(name, &(line, count))| Function { name: name.clone(), line, count });
            FileCoverage {
                path: path.clone(),
                lines: file.lines.clone(),
                branches: branches.collect(),
                functions: functions.collect(),
            }
        };
        self.0.iter().map(file).collect()
    }

    /// Adds the counts of another run, of any job.
    pub fn merge(&mut self, other: &Self) {
        coverage::merge(&mut self.0, &other.0);
    }

    /// The text of an LCOV tracefile.
    pub fn lcov(&self) -> String {
        coverage::lcov(&self.0)
    }
}

//! Coverage by source file, and as an LCOV tracefile.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use spvray_interp::record::{Coverage, FileCoverage};
use spvray_job::Job;

use crate::files::portable_name;
use crate::sources::Sources;

/// By the path of the source.
pub type Files = BTreeMap<String, FileCoverage>;

/// A job's coverage, under the paths where its sources are found.
pub fn of_job(job: &Job, path: &Path, coverage: &Coverage) -> Files {
    let here = std::env::current_dir().and_then(dunce::canonicalize).unwrap_or_default();
    let (sources, mut files) = (Sources::of_job(job, path), Files::new());
    for (name, covered) in coverage.files() {
        let path =
            sources.find(&name).map_or(PathBuf::from(name), |path| path.strip_prefix(&here).unwrap_or(&path).into());
        files.entry(portable_name(&path)).or_default().merge(&covered);
    }
    files
}

/// Adds the counts of `other` to `sum`.
pub fn merge(sum: &mut Files, other: &Files) {
    other.iter().for_each(|(path, file)| sum.entry(path.clone()).or_default().merge(file));
}

pub fn lcov(files: &Files) -> String {
    files.iter().flat_map(|(path, file)| record(path, file)).map(|line| line + "\n").collect()
}

fn record(path: &str, file: &FileCoverage) -> Vec<String> {
    // The format has no escapes, and a comma ends a function's name.
    let function = |name: &str| name.replace(|c: char| c == ',' || c.is_control(), ";");
    let totals = |prefix: &str, counts: Vec<u64>| {
        [format!("{prefix}F:{}", counts.len()), format!("{prefix}H:{}", counts.iter().filter(|&&it| it > 0).count())]
    };
    let mut lines = vec![format!("SF:{}", path.replace(char::is_control, " "))];
    lines.extend(file.functions.iter().map(|(name, (line, _))| format!("FN:{line},{}", function(name))));
    lines.extend(file.functions.iter().map(|(name, (_, count))| format!("FNDA:{count},{}", function(name))));
    lines.extend(totals("FN", file.functions.values().map(|&(_, count)| count).collect()));
    for ((line, branch), arms) in &file.branches {
        let taken = |count: &u64| if arms.iter().all(|&it| it == 0) { "-".into() } else { count.to_string() };
        lines
            .extend(arms.iter().enumerate().map(|(arm, count)| format!("BRDA:{line},{branch},{arm},{}", taken(count))));
    }
    lines.extend(totals("BR", file.branches.values().flatten().copied().collect()));
    lines.extend(file.lines.iter().map(|(line, count)| format!("DA:{line},{count}")));
    lines.extend(totals("L", file.lines.values().copied().collect()));
    lines.push("end_of_record".into());
    lines
}

//! How often each line ran, and each arm of each branch was taken.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use spirv::Op;
use spvray_module::{Line, Module};

use crate::bind::launch::Launch;
use crate::lower::probed::{branch_cases, starts_stretch};

/// What the waves of one task reached.
#[derive(Clone, Debug, Default)]
pub struct Reached(HashMap<Counter, u64>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Counter {
    pub shader: usize,
    pub instruction: u32,
    /// `None` counts the invocations that came to the instruction.
    pub arm: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// By shader.
    modules: Vec<Arc<Module>>,
    reached: Reached,
}

/// Counts of invocations, zeros included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileCoverage {
    /// For each line with code, the count of its busiest part.
    pub lines: BTreeMap<u32, u64>,
    /// For each line and each branch on it, the count of each arm: true then false, or the cases then the default.
    pub branches: BTreeMap<(u32, u32), Vec<u64>>,
    /// The first line and the count of each function.
    pub functions: BTreeMap<String, (u32, u64)>,
}

impl Reached {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, counter: Counter, count: u64) {
        *self.0.entry(counter).or_default() += count;
    }

    pub fn append(&mut self, other: &mut Self) {
        if !other.is_empty() {
            other.0.drain().for_each(|(counter, count)| self.add(counter, count));
        }
    }
}

impl Coverage {
    pub(crate) fn add(&mut self, launch: &Launch, mut reached: Reached) {
        if self.modules.is_empty() && !reached.is_empty() {
            self.modules.extend(launch.prepared.job.shaders.iter().map(|shader| shader.module.clone()));
        }
        self.reached.append(&mut reached);
    }

    /// The coverage of each source file of the job's shaders, by the name that their modules give it.
    pub fn files(&self) -> BTreeMap<String, FileCoverage> {
        let mut files = BTreeMap::<_, FileCoverage>::new();
        for (shader, module) in self.modules.iter().enumerate() {
            for (file, own) in module.source_files().iter().zip(self.of_shader(shader, module)) {
                if !own.lines.is_empty() {
                    files.entry(file.name.clone()).or_default().merge(&own);
                }
            }
        }
        files
    }

    fn of_shader(&self, shader: usize, module: &Module) -> Vec<FileCoverage> {
        let count = |instruction, arm| self.reached.0.get(&Counter { shader, instruction, arm }).map_or(0, |&n| n);
        let mut files = vec![FileCoverage::default(); module.source_files().len()];
        for id in module.instructions().filter(|it| it.op == Op::Function).map(|it| it.result) {
            let blocks = module.function(id).map_or(&[][..], |function| &function.blocks);
            let mut arrivals = 0;
            let mut name = Some(module.function_name(id));
            // In a module with source lines, what lacks one is no part of the source.
            let sourced =
                blocks.iter().flat_map(|block| block.instructions.clone()).any(|at| module.line(at).is_some());
            for it in blocks.iter().flat_map(|block| block.instructions.clone()).map(|at| module.instruction(at)) {
                if starts_stretch(it) {
                    arrivals = count(it.index, None);
                }
                let line = if sourced { module.line(it.index) } else { module.position(it.index) };
                let Some(Line { file, number }) = line.filter(|_| it.is_statement()) else { continue };
                let file = &mut files[file as usize];
                file.lines.entry(number).and_modify(|most| *most = arrivals.max(*most)).or_insert(arrivals);
                if let Some(name) = name.take() {
                    file.functions.entry(name).or_insert((number, 0)).1 += count(blocks[0].instructions.start, None);
                }
                if let Some(cases) = branch_cases(it) {
                    let nth = file.branches.range((number, 0)..=(number, u32::MAX)).next_back();
                    let nth = nth.map_or(0, |(&(_, last), _)| last + 1);
                    let arms = (0..=cases.len()).map(|arm| count(it.index, Some(arm)));
                    file.branches.insert((number, nth), arms.collect());
                }
            }
        }
        files
    }
}

impl FileCoverage {
    /// Adds the counts of another shader or job with the same source.
    pub fn merge(&mut self, other: &Self) {
        other.lines.iter().for_each(|(&line, count)| *self.lines.entry(line).or_default() += count);
        for (&branch, arms) in &other.branches {
            let own = self.branches.entry(branch).or_default();
            own.resize(own.len().max(arms.len()), 0);
            own.iter_mut().zip(arms).for_each(|(own, count)| *own += count);
        }
        for (name, &(line, count)) in &other.functions {
            self.functions.entry(name.clone()).or_insert((line, 0)).1 += count;
        }
    }
}

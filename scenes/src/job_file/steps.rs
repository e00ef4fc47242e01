//! `[[steps]]`, with their repeats counted out.

use spvray_job::{Condition, Dispatch, Expectation, Resource, Step};

use super::node::Node;
use super::transfers::Write;
use super::{Loader, MAX_STEPS, step_kinds};
use crate::Result;
use crate::value::Layout;

/// A step that is still to be told its frame.
enum Planned {
    /// With its push constants.
    Dispatch(Dispatch, Layout),
    Write(Write),
    Fixed(Step),
}

impl<'a> Loader<'a> {
    /// Returns the frame that the steps leave in the buffers.
    pub(super) fn add_steps(&mut self) -> Result<u32> {
        let mut frame_in_buffers = 0;
        for step in self.root.several("steps") {
            let mut planned = Vec::new();
            for inner in step.get("steps").map_or(vec![step], Node::one_or_more) {
                if step.get("steps").is_some() {
                    inner.forbid(&["steps", "repeat", "first_frame"], "inside a block of `steps`")?;
                }
                planned.extend(self.plan(inner)?.into_iter().map(|it| (inner, it)));
            }
            let count = step.read("repeat", |count| count.within(1..=MAX_STEPS as u32))?.unwrap_or(1);
            let first = step.read("first_frame", |first| first.within(0..=u32::MAX - count))?.unwrap_or(0);
            for frame in first..first + count {
                for (node, planned) in &planned {
                    if matches!(planned, Planned::Dispatch(..))
                        && std::mem::replace(&mut frame_in_buffers, frame) != frame
                    {
                        self.write_counters(*node, frame)?;
                    }
                    self.add_step(*node, planned.at_frame(*node, frame)?)?;
                }
            }
        }
        if self.job.steps.is_empty() { Err(self.root.error("the job has no [[steps]]")) } else { Ok(frame_in_buffers) }
    }

    fn write_counters(&mut self, at: Node, frame: u32) -> Result<()> {
        self.counters.clone().into_iter().try_for_each(|(buffer, counter)| {
            let data = counter.bytes(frame).map_err(|misfit| at.error(format!("frame {misfit}")))?.into();
            self.add_step(at, Step::Write { resource: Resource::Buffer(buffer), offset: counter.offset, data })
        })
    }

    fn add_step(&mut self, at: Node, step: Step) -> Result<()> {
        if self.job.steps.len() == MAX_STEPS {
            return Err(at.error(format!("a job may have at most {MAX_STEPS} steps, with repeats counted out")));
        }
        let bytes = match &step {
            Step::Write { data, .. } | Step::Dispatch(Dispatch { push_constants: data, .. }) => data.bytes.len(),
            Step::Fill { pattern, .. } => pattern.len(),
            Step::Build(builds) => size_of_val(&builds[..]),
            // Each failure keeps its picture.
            Step::Expect(Expectation { resource, condition: Condition::Reference(_), .. }) => {
                self.job.initial_bytes(*resource).len()
            }
            Step::CopyStructure(_) | Step::Copy { .. } | Step::Expect(_) => 0,
        };
        self.spend(at, bytes)?;
        self.job.steps.push(step);
        Ok(())
    }

    fn plan(&mut self, step: Node<'a>) -> Result<Vec<Planned>> {
        let kind = step_kinds::kind(step)?;
        let (dispatch, expectation) = match kind.key {
            "dispatch" => (self.dispatch(step, kind)?, None),
            "call" | "invoke" | "trace" => self.small_test(step, kind)?,
            "build" | "update" => return Ok(self.builds(step, kind)?.into_iter().map(Planned::Fixed).collect()),
            "write" => return Ok(self.writes(step, kind)?.into_iter().map(Planned::Write).collect()),
            "fill" => return Ok(vec![Planned::Fixed(self.fill(step, kind)?)]),
            "copy" => return Ok(vec![Planned::Fixed(self.copy(step, kind)?)]),
            _ => return Ok(vec![Planned::Fixed(Step::Expect(self.expectation(step, kind)?))]),
        };
        let push_constants = self.push_constants(step, dispatch.pipeline)?;
        let checked = expectation.map(|it| Planned::Fixed(Step::Expect(it)));
        Ok([Planned::Dispatch(dispatch, push_constants)].into_iter().chain(checked).collect())
    }
}

impl Planned {
    fn at_frame(&self, at: Node, frame: u32) -> Result<Step> {
        let data = |layout: &Layout| layout.at_frame(frame).map_err(|misfit| at.error(format!("frame {misfit}")));
        Ok(match self {
            Self::Dispatch(dispatch, push) => {
                Step::Dispatch(Dispatch { push_constants: data(push)?, ..dispatch.clone() })
            }
            &Self::Write(Write { resource, offset, ref layout }) => {
                Step::Write { resource, offset, data: data(layout)? }
            }
            Self::Fixed(step) => step.clone(),
        })
    }
}

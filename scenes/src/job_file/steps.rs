//! `[[steps]]`: dispatches, writes and copies, and their repeats.

use std::sync::Arc;

use spirv::StorageClass;
use spvray_job::{Condition, Data, Dispatch, Expectation, Handle, Job, Launch, Pipeline, Stages, Step};

use super::node::Node;
use super::values::misfit_at;
use super::{Loader, MAX_STEPS, expectations, small_tests, types};
use crate::Result;
use crate::value::{Layout, Leaf, visit};

pub const KINDS: [(&str, &[&str]); 8] = [
    (
        "dispatch",
        &[
            "size",
            "workgroups",
            "bindings",
            "push_constants",
            "push_bytes",
            "push_addresses",
            "inputs",
            "outputs",
            "repeat",
            "first_frame",
        ],
    ),
    ("call", &small_tests::KEYS),
    ("invoke", &small_tests::KEYS),
    ("trace", &small_tests::KEYS),
    ("expect", &expectations::KEYS),
    ("write", &["value", "bytes", "addresses", "offset"]),
    ("copy", &["to"]),
    ("steps", &["repeat", "first_frame"]),
];

/// A step that is still to be told its frame.
enum Planned {
    Dispatch(Dispatch, Layout),
    Fixed(Step),
}

/// Every step, with those inside a repeated block.
pub fn all(root: Node) -> Vec<Node> {
    root.several("steps").into_iter().flat_map(|step| [vec![step], step.several("steps")].concat()).collect()
}

pub fn check_keys(step: Node) -> Result<Node> {
    let kinds = KINDS.map(|(kind, _)| kind);
    if step.choice(&kinds)?.is_none() {
        // The likeliest cause is a misspelt kind.
        step.with_keys(&[&kinds[..], &KINDS.map(|(_, keys)| keys).concat()].concat())?;
    }
    step.only_with("addresses", "bytes")?;
    step.only_with("push_addresses", "push_bytes")?;
    let kind = step.require_choice(&kinds)?.key;
    let own = KINDS.iter().filter(|(name, _)| *name == kind).flat_map(|(_, keys)| *keys);
    step.with_keys(&own.copied().chain([kind]).collect::<Vec<_>>())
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
            self.add_step(at, Step::Write { buffer, offset: counter.offset, data })
        })
    }

    fn add_step(&mut self, at: Node, step: Step) -> Result<()> {
        if self.job.steps.len() == MAX_STEPS {
            return Err(at.error(format!("a job may have at most {MAX_STEPS} steps, with repeats counted out")));
        }
        let bytes = match &step {
            Step::Write { data, .. } | Step::Dispatch(Dispatch { push_constants: data, .. }) => data.bytes.len(),
            // Each failure keeps its picture.
            Step::Expect(Expectation { resource, condition: Condition::Reference(_), .. }) => {
                self.job.initial_bytes(*resource).len()
            }
            _ => 0,
        };
        self.spend(at, bytes)?;
        self.job.steps.push(step);
        Ok(())
    }

    fn plan(&mut self, step: Node<'a>) -> Result<Vec<Planned>> {
        let kind = step.require_choice(&KINDS.map(|(kind, _)| kind))?;
        Ok(match kind.key {
            "dispatch" => vec![self.dispatch(step, kind)?],
            "call" | "invoke" | "trace" => {
                let (dispatch, expectation) = self.small_test(step, kind)?;
                let push_constants = self.push_constants(step, dispatch.pipeline)?;
                let checked = expectation.map(|it| Planned::Fixed(Step::Expect(it)));
                [Planned::Dispatch(dispatch, push_constants)].into_iter().chain(checked).collect()
            }
            "write" => self.writes(step, kind)?.into_iter().map(Planned::Fixed).collect(),
            "copy" => vec![Planned::Fixed(self.copy(kind, step.require("to")?)?)],
            _ => vec![Planned::Fixed(Step::Expect(self.expectation(step, kind)?))],
        })
    }

    fn dispatch(&mut self, step: Node<'a>, name: Node<'a>) -> Result<Planned> {
        let (pipeline, tables) = self.pipeline(name)?;
        let launch = match (&self.job.pipelines[pipeline].stages, tables) {
            (_, Some(tables)) => {
                step.forbid(&["workgroups", "inputs", "outputs"], "for rays, which take `size`")?;
                Launch::Rays { tables, size: extent(step.require("size")?)? }
            }
            (&Stages::Fragment(shader), _) => {
                step.forbid(&["workgroups"], "for a fragment shader")?;
                self.fragments(step, shader)?
            }
            _ => {
                step.forbid(&["size", "inputs", "outputs"], "for a compute shader, which takes `workgroups`")?;
                Launch::Workgroups(extent(step.require("workgroups")?)?)
            }
        };
        let bindings = Arc::new(self.bindings(step, pipeline)?);
        let dispatch = Dispatch {
            place: name.place(),
            pipeline,
            launch,
            bindings,
            push_constants: Data::default(),
            is_harness: false,
        };
        Ok(Planned::Dispatch(dispatch, self.push_constants(step, pipeline)?))
    }

    fn push_constants(&mut self, step: Node, pipeline: Handle<Pipeline>) -> Result<Layout> {
        let declared = self.shaders.declared(self.job.pipelines[pipeline].shaders());
        let declared: Vec<_> = declared.filter(|it| it.variable.class == StorageClass::PushConstant).collect();
        let shape = types::merge(declared.iter().filter_map(|it| it.shape.as_ref()));
        match (step.choice(&["push_constants", "push_bytes"])?, shape, declared.iter().find(|it| it.variable.used)) {
            (Some(bytes), ..) if bytes.key == "push_bytes" => {
                Ok(Layout { data: self.raw_data(step, "push_bytes", "push_addresses")?, counters: Vec::new() })
            }
            (Some(value), Some(shape), _) => self.layout(value, &shape),
            (Some(value), None, _) => Err(value.error("no shader of this pipeline declares push constants")),
            (None, _, Some(used)) => {
                let shader = &self.job.shaders[used.shader].name;
                Err(step.error(format!("`{shader}` uses push constants, but this step has no `push_constants`")))
            }
            (None, _, None) => Ok(Layout::default()),
        }
    }

    /// One write for each run of bytes that is given, so that members left out keep their values.
    fn writes(&mut self, step: Node, name: Node) -> Result<Vec<Step>> {
        let buffer = self.scope.buffer(name.string()?, name)?;
        let size = self.job.buffers[buffer].data.bytes.len();
        let start = step.read("offset", |offset| offset.within(0..=size))?.unwrap_or(0);
        let source = step.require_choice(&["value", "bytes"])?;
        let mut runs: Vec<(usize, usize)> = Vec::new();
        let data = if source.key == "bytes" {
            self.raw_data(step, "bytes", "addresses").inspect(|data| runs.push((0, data.bytes.len())))?
        } else {
            let shape = self.buffer_shape(buffer, source)?;
            let visited = visit(&shape, &self.value(source)?, |offset, leaf| {
                let end = offset + if let Leaf::Number { scalar, .. } = leaf { scalar.size() } else { 8 };
                match runs.last_mut() {
                    Some(run) if run.1 == offset => run.1 = end,
                    _ => runs.push((offset, end)),
                }
                Ok(())
            });
            visited.map_err(|misfit| misfit_at(source, misfit))?;
            self.data(source, &shape)?
        };
        let write = |(from, to): (usize, usize)| {
            if start + to > size {
                return Err(source.error(format!("this reaches byte {} of a buffer of {size}", start + to)));
            }
            let addresses = data.addresses.iter().filter(|at| (from..to).contains(at)).map(|at| at - from).collect();
            Ok(Step::Write {
                buffer,
                offset: start + from,
                data: Data { bytes: data.bytes[from..to].into(), addresses },
            })
        };
        runs.into_iter().map(write).collect()
    }

    fn copy(&self, source: Node, target: Node) -> Result<Step> {
        let (from, to) = (self.resource(source)?, self.resource(target)?);
        match [from, to].map(|resource| self.job.initial_bytes(resource).len()) {
            [given, room] if given == room => Ok(Step::Copy { from, to }),
            [given, room] => {
                Err(target.error(format!("a copy needs equal sizes, but these are {given} and {room} bytes")))
            }
        }
    }
}

impl Planned {
    fn at_frame(&self, at: Node, frame: u32) -> Result<Step> {
        Ok(match self {
            Self::Dispatch(dispatch, push) => {
                let push_constants = push.at_frame(frame).map_err(|misfit| at.error(format!("frame {misfit}")))?;
                Step::Dispatch(Dispatch { push_constants, ..dispatch.clone() })
            }
            Self::Fixed(step) => step.clone(),
        })
    }
}

pub fn extent<const N: usize>(node: Node) -> Result<[u32; N]> {
    let extent = node.coordinates(1)?;
    if extent.iter().fold(1, |count: u64, &side| count.saturating_mul(side.into())) > Job::MAX_INVOCATIONS {
        return Err(node.error(format!("a dispatch may have at most {} invocations", Job::MAX_INVOCATIONS)));
    }
    Ok(extent)
}

//! What a job does, in order, and the one walker of that.

use crate::buffer::Data;
use crate::build_command::{Build, StructureCopy};
use crate::dispatch::Dispatch;
use crate::expect::Expectation;
use crate::resource::{Resource, Span};
use crate::structure::Level;

/// A fill becomes writes of about this many bytes.
const FILL_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub enum Step {
    Dispatch(Dispatch),
    /// One `vkCmdBuildAccelerationStructuresKHR`: builds of one level, none of which touches another's target.
    Build(Vec<Build>),
    CopyStructure(StructureCopy),
    /// The host overwrites part of a resource, within its bounds.
    Write {
        resource: Resource,
        offset: usize,
        data: Data,
    },
    /// Repeats some bytes over a span. The last time may be cut short.
    Fill {
        span: Span,
        pattern: Vec<u8>,
    },
    /// The spans are of one size. If they overlap, all is read before any is written.
    Copy {
        from: Span,
        to: Span,
    },
    Expect(Expectation),
}

/// What takes steps: the engine, its replays, or a device. A new kind of work is a new method, which none can miss.
pub trait Executor {
    type Error;

    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<(), Self::Error>;
    fn build(&mut self, builds: &[Build]) -> Result<(), Self::Error>;
    fn copy_structure(&mut self, copy: StructureCopy) -> Result<(), Self::Error>;
    fn write(&mut self, to: Span, data: &Data) -> Result<(), Self::Error>;
    fn copy(&mut self, from: Span, to: Span) -> Result<(), Self::Error>;
    fn expect(&mut self, expectation: &Expectation) -> Result<(), Self::Error>;
}

impl Step {
    pub fn take<E: Executor>(&self, executor: &mut E) -> Result<(), E::Error> {
        match self {
            Self::Dispatch(dispatch) => executor.dispatch(dispatch),
            Self::Build(builds) => executor.build(builds),
            Self::CopyStructure(copy) => executor.copy_structure(*copy),
            &Self::Write { resource, offset, ref data } => {
                executor.write(Span { resource, offset, size: data.bytes.len() }, data)
            }
            Self::Fill { span, pattern } => {
                let mut data = Data::from(pattern.repeat(span.size.min(FILL_BYTES).div_ceil(pattern.len())));
                span.bytes().step_by(data.bytes.len().max(1)).try_for_each(|offset| {
                    data.bytes.truncate(span.bytes().end - offset);
                    executor.write(Span { offset, size: data.bytes.len(), ..*span }, &data)
                })
            }
            Self::Copy { from, to } => executor.copy(*from, *to),
            Self::Expect(expectation) => executor.expect(expectation),
        }
    }

    /// The steps that carry out builds of distinct structures: the bottom levels, and then the top levels.
    pub fn building(builds: Vec<Build>) -> impl Iterator<Item = Self> {
        let (bottom, top): (Vec<_>, Vec<_>) = builds.into_iter().partition(|it| it.inputs.level() == Level::Bottom);
        [bottom, top].into_iter().filter(|builds| !builds.is_empty()).map(Self::Build)
    }

    pub fn dispatch(&self) -> Option<&Dispatch> {
        if let Self::Dispatch(dispatch) = self { Some(dispatch) } else { None }
    }

    pub fn builds(&self) -> &[Build] {
        if let Self::Build(builds) = self { builds } else { &[] }
    }

    /// The bytes that it changes, other than by running shaders.
    pub fn target(&self) -> Option<Span> {
        match *self {
            Self::Write { resource, offset, ref data } => Some(Span { resource, offset, size: data.bytes.len() }),
            Self::Fill { span, .. } | Self::Copy { to: span, .. } => Some(span),
            Self::Dispatch(_) | Self::Build(_) | Self::CopyStructure(_) | Self::Expect(_) => None,
        }
    }
}

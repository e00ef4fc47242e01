//! The expectations that need no type and no image: all that AmberScript can ask, and what `freeze` writes.

use spvray_format::words::COMPARATORS;
use spvray_job::{Color, Comparator, Condition, Element, ExpectedValue, Job, Resource, Tolerance};

use super::expectations::{MAX_VALUES, tolerance};
use super::node::Node;
use super::{Loader, types};
use crate::Result;

const RUN_KEYS: [&str; 8] =
    ["offset", "type", "values", "bytes", "labels", "compare", "tolerance", "relative_tolerance"];

impl Loader<'_> {
    /// Runs of scalars, each of one type with nothing between them.
    pub(super) fn scalars(&mut self, node: Node) -> Result<Vec<ExpectedValue>> {
        let mut values = Vec::new();
        for run in node.one_or_more() {
            let scalar = types::scalar(run.with_keys(&RUN_KEYS)?.require("type")?)?;
            let start = run.read("offset", |it| it.within(0..=usize::MAX / 2))?.unwrap_or(0);
            let comparator = run.read("compare", |it| it.word(&COMPARATORS))?.unwrap_or(Comparator::Equal);
            let (tolerance, labels, source) =
                (tolerance(run)?, run.several("labels"), run.require_choice(&["values", "bytes"])?);
            let numbers: Vec<_> = if source.key == "bytes" {
                let bytes = self.bytes(source)?;
                bytes.chunks(scalar.size()).take(MAX_VALUES + 1).filter_map(|bytes| scalar.read(bytes)).collect()
            } else {
                source.one_or_more().into_iter().map(Node::number).collect::<Result<_>>()?
            };
            if values.len() + numbers.len() > MAX_VALUES {
                return Err(source.error(format!("a step may expect at most {MAX_VALUES} values; try `same_as`")));
            }
            for (index, expected) in numbers.into_iter().enumerate() {
                let label = labels.get(index).map(|label| label.string().map(String::from)).transpose()?;
                let offset = start + index * scalar.size();
                values.push(ExpectedValue { offset, scalar, comparator, expected, tolerance, label });
            }
        }
        self.spend(node, size_of_val(&values[..]))?;
        if values.is_empty() { Err(node.error("this expects nothing")) } else { Ok(values) }
    }

    /// How near a resource must be to `other`.
    pub(super) fn likeness(&self, step: Node, other: Resource) -> Result<Condition> {
        step.only_with("element", "root_mean_square")?;
        Ok(match step.choice(&["root_mean_square", "histogram"])? {
            None => Condition::SameAs(other),
            Some(limit) if limit.key == "histogram" => Condition::Histogram { other, limit: limit.float()? },
            Some(limit) => {
                Condition::RootMeanSquare { other, element: element(step.require("element")?)?, limit: limit.float()? }
            }
        })
    }

    pub(super) fn rectangle(&self, node: Node) -> Result<Color> {
        node.with_keys(&["format", "row_length", "at", "size", "channels"])?;
        let (mut channels, mut tolerances) = ([None; 4], [Tolerance::EXACT; 4]);
        let given = node.require("channels")?;
        let all =
            Some(given.items()?).filter(|all| all.len() <= 4).ok_or_else(|| given.expected("up to 4 channels"))?;
        for (index, channel) in all.into_iter().enumerate() {
            channel.with_keys(&["value", "tolerance", "relative_tolerance"])?;
            (channels[index], tolerances[index]) = (channel.read("value", Node::float)?, tolerance(channel)?);
        }
        Ok(Color {
            format: types::format(node.require("format")?)?,
            row_length: node.require("row_length")?.within(0..=u32::MAX)?,
            origin: node.read("at", |at| at.coordinates(0))?.unwrap_or_default(),
            size: node.require("size")?.coordinates(0)?,
            channels,
            tolerance: tolerances,
        })
    }
}

/// `{ size, scalars = { OFFSET = "TYPE" } }`.
fn element(node: Node) -> Result<Element> {
    let size = node.with_keys(&["size", "scalars"])?.require("size")?.within(1..=Job::MAX_RESOURCE_BYTES)?;
    let scalar = |entry: Node| {
        let offset =
            entry.key.parse().map_err(|_| entry.error(format!("expected an offset, found `{}`", entry.key)))?;
        Ok((offset, types::scalar(entry)?))
    };
    Ok(Element { size, scalars: node.require("scalars")?.entries()?.into_iter().map(scalar).collect::<Result<_>>()? })
}

//! The step `expect`.

use spvray_job::{Color, Comparator, Condition, Expectation, ExpectedValue, Reference, Tolerance};

use super::item::{Item, Table};
use super::{Error, Result, Writer};
use crate::words::{COMPARATORS, word_for};

/// A longer run of values goes into a file, without its labels.
const MAX_LISTED_VALUES: usize = 1024;

impl<'j> Writer<'j> {
    pub(super) fn expectation(&mut self, expectation: &'j Expectation) -> Result<Table> {
        let key = &self.keys.resource(expectation.resource).to_string();
        let step = Table::default().with("expect", key);
        Ok(match &expectation.condition {
            Condition::Values(values) => {
                step.with("scalars", Item::list(values.chunk_by(continues).map(|run| self.run(key, run))))
            }
            Condition::SameAs(other) => step.with("same_as", self.keys.resource(*other)),
            Condition::Histogram { other, limit } => {
                step.with("same_as", self.keys.resource(*other)).with("histogram", *limit)
            }
            Condition::RootMeanSquare { other, element, limit } => {
                let scalars = element.scalars.iter().map(|(offset, scalar)| (offset.to_string(), scalar.to_string()));
                let element = Table::default().with("size", element.size).with("scalars", Table::from_iter(scalars));
                step.with("same_as", self.keys.resource(*other))
                    .with("root_mean_square", *limit)
                    .with("element", element)
            }
            Condition::Color(color) => step.with("rectangle", rectangle(color)),
            Condition::Reference(reference) => step.and(self.reference(key, reference)?),
        })
    }

    fn run(&mut self, stem: &str, run: &[ExpectedValue]) -> Table {
        let &ExpectedValue { offset, scalar, comparator, tolerance: bounds, .. } = &run[0];
        let exact = |it: &ExpectedValue| scalar.encode(it.expected).filter(|&bits| scalar.decode(bits) == it.expected);
        let bits = (run.len() > MAX_LISTED_VALUES).then(|| run.iter().map(exact).collect::<Option<Vec<_>>>()).flatten();
        let values = match bits {
            Some(bits) => {
                let bytes = bits.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(scalar.size()));
                Table::default().with("bytes", self.files.bytes(&format!("{stem}-expected"), Vec::from_iter(bytes)))
            }
            None => Table::default()
                .with("values", Item::list(run.iter().map(|it| it.expected)))
                .maybe("labels", run[0].label.as_ref().map(|_| Item::list(run.iter().flat_map(|it| &it.label)))),
        };
        let word = |comparator| word_for(&COMPARATORS, comparator);
        Table::default()
            .with("offset", offset)
            .with("type", scalar.to_string())
            .unless("compare", word(comparator), word(Comparator::Equal))
            .and(tolerance(bounds))
            .and(values)
    }

    /// The picture is copied as it is. One that does not exist yet is named, for `--bless` to write.
    fn reference(&mut self, stem: &str, reference: &Reference) -> Result<Table> {
        let extension = reference.path.extension().unwrap_or_default().to_string_lossy();
        let path = if reference.exists() {
            let unreadable = |cause| Error::Reference { path: reference.path.clone(), cause };
            self.files.add("references", stem, &extension, std::fs::read(&reference.path).map_err(unreadable)?.into())
        } else {
            format!("{stem}.{extension}")
        };
        Ok(Table::default()
            .with("reference", path)
            .unless("outliers", reference.outliers, 0)
            .and(tolerance(reference.tolerance[0])))
    }
}

fn continues(last: &ExpectedValue, next: &ExpectedValue) -> bool {
    let kind = |it: &ExpectedValue| (it.scalar, it.comparator, it.tolerance, it.label.is_some());
    kind(last) == kind(next) && last.offset.checked_add(last.scalar.size()) == Some(next.offset)
}

fn tolerance(Tolerance { absolute, relative }: Tolerance) -> Table {
    Table::default().unless("tolerance", absolute, 0.0).unless("relative_tolerance", relative, 0.0)
}

fn rectangle(color: &Color) -> Table {
    let channel =
        |index: usize| Table::default().maybe("value", color.channels[index]).and(tolerance(color.tolerance[index]));
    Table::default()
        .with("format", color.format.to_string())
        .with("row_length", color.row_length)
        .with("at", color.origin)
        .with("size", color.size)
        .with("channels", [0, 1, 2, 3].map(channel))
}

//! `RUN`, `COPY`, `EXPECT` and `REPEAT`.

use std::rc::Rc;
use std::sync::Arc;

use spvray_job::{Color, Comparator, Condition, Element, ExpectedValue, Job, Tolerance};
use spvray_module::{Number, Scalar};

use super::buffer::{Buffer, encode};
use super::lexer::number;
use super::pipeline::LIBRARY;
use super::{Lexer, Script};
use crate::Result;

const MAX_COMMANDS: usize = 1 << 20;

const COMPARATORS: [(&str, Comparator); 6] = [
    ("EQ", Comparator::Equal),
    ("NE", Comparator::NotEqual),
    ("LT", Comparator::Less),
    ("LE", Comparator::LessOrEqual),
    ("GT", Comparator::Greater),
    ("GE", Comparator::GreaterOrEqual),
];

pub(super) struct Command {
    pub mark: usize,
    pub place: String,
    pub action: Action,
}

pub(super) enum Action {
    /// The tables are those for ray generation, misses, hits and callables.
    Run {
        pipeline: usize,
        tables: [Option<usize>; 4],
        size: [u32; 3],
    },
    Copy {
        from: usize,
        to: usize,
    },
    Expect {
        buffer: usize,
        condition: Condition,
    },
    Compare {
        buffer: usize,
        other: usize,
        measure: Measure,
    },
}

#[derive(Clone, Copy)]
pub(super) enum Measure {
    Same,
    RootMeanSquare(f64),
    Histogram(f64),
}

impl Script<'_> {
    pub(super) fn command(&mut self, keyword: &str, lexer: &mut Lexer) -> Result<()> {
        let (mark, place) = (lexer.mark, lexer.place());
        let action = match keyword {
            "RUN" => self.run(lexer)?,
            "COPY" => self.copy(lexer)?,
            "EXPECT" => self.expect(lexer)?,
            "CLEAR" | "CLEAR_COLOR" | "CLEAR_DEPTH" | "CLEAR_STENCIL" => return Err(lexer.graphics_only(keyword)),
            _ => return Err(lexer.unexpected(keyword, "an AmberScript command")),
        };
        self.commands.push(Rc::new(Command { mark, place, action }));
        lexer.end_line()
    }

    pub(super) fn repeat(&mut self, lexer: &mut Lexer) -> Result<()> {
        let (count, mark, start) = (lexer.positive("a count")? as usize, lexer.mark, self.commands.len());
        while let Some(keyword) = lexer.in_block("REPEAT")? {
            self.command(keyword, lexer)?;
        }
        let body = self.commands.split_off(start);
        let length = body.len().saturating_mul(count);
        if start.saturating_add(length) > MAX_COMMANDS {
            return Err(lexer.error_at(mark, format!("a script may run at most {MAX_COMMANDS} commands")));
        }
        self.commands.extend(body.into_iter().cycle().take(length));
        Ok(())
    }

    fn run(&self, lexer: &mut Lexer) -> Result<Action> {
        lexer.eat("TIMED_EXECUTION");
        let index = self.pipelines.find("pipeline", lexer)?;
        let (pipeline, mut tables) = (&self.pipelines[index], [None; 4]);
        if pipeline.flags & LIBRARY != 0 {
            return Err(lexer.error("a library cannot be run"));
        }
        while pipeline.traces_rays && lexer.peek().is_some_and(|word| number(word).is_none()) {
            let kind: usize = lexer.choice(&[("RAYGEN", 0), ("MISS", 1), ("HIT", 2), ("CALL", 3)])?;
            if tables[kind].replace(pipeline.tables.find("table", lexer)?).is_some() {
                return Err(lexer.error("this kind of table is already given"));
            }
        }
        let size: [u32; 3] = [lexer.whole("a width")?, lexer.whole("a height")?, lexer.whole("a depth")?];
        if size.iter().map(|&side| u128::from(side)).product::<u128>() > Job::MAX_INVOCATIONS.into() {
            return Err(lexer.error(format!("a run may have at most {} invocations", Job::MAX_INVOCATIONS)));
        }
        Ok(Action::Run { pipeline: index, tables, size })
    }

    fn copy(&mut self, lexer: &mut Lexer) -> Result<Action> {
        let from = self.buffers.find("buffer", lexer)?;
        lexer.keyword("TO")?;
        let to = self.buffers.find("buffer", lexer)?;
        if from == to {
            return Err(lexer.error("a buffer cannot be copied to itself"));
        }
        self.reshape(to, self.buffers[from].extent, self.buffers[from].bytes.len() as u64, lexer)?;
        Ok(Action::Copy { from, to })
    }

    fn expect(&self, lexer: &mut Lexer) -> Result<Action> {
        const FORMS: &str = "IDX, EQ_BUFFER, RMSE_BUFFER or EQ_HISTOGRAM_EMD_BUFFER";
        let buffer = self.buffers.find("buffer", lexer)?;
        let measure: Option<fn(f64) -> Measure> = match lexer.word(FORMS)? {
            "IDX" => {
                let (x, it) = (lexer.whole("an offset")?, &self.buffers[buffer]);
                let is_pixel = lexer.peek().and_then(number).is_some();
                let condition = if is_pixel { color(it, x, lexer)? } else { values(&it.element, x as usize, lexer)? };
                return Ok(Action::Expect { buffer, condition });
            }
            "EQ_BUFFER" => None,
            "RMSE_BUFFER" => Some(Measure::RootMeanSquare),
            "EQ_HISTOGRAM_EMD_BUFFER" => Some(Measure::Histogram),
            other => return Err(lexer.unexpected(other, FORMS)),
        };
        let other = self.buffers.find("buffer", lexer)?;
        let element = &self.buffers[buffer].element;
        let Some(measure) = measure else { return Ok(Action::Compare { buffer, other, measure: Measure::Same }) };
        if *element != self.buffers[other].element {
            return Err(lexer.error("buffers of different types cannot be compared"));
        }
        lexer.keyword("TOLERANCE")?;
        let measure = measure(lexer.number("a tolerance")?.to_f64());
        let four_bytes = element.size == 4 && element.scalars.iter().map(|it| it.1).eq([Scalar::Uint(8); 4]);
        if matches!(measure, Measure::Histogram(_)) && !four_bytes {
            return Err(lexer.error("histograms need four unsigned 8-bit channels"));
        }
        Ok(Action::Compare { buffer, other, measure })
    }
}

fn values(element: &Element, offset: usize, lexer: &mut Lexer) -> Result<Condition> {
    let Element { size, scalars } = element;
    let first =
        if offset.is_multiple_of(*size) { Some(0) } else { scalars.iter().position(|it| it.0 == offset % size) };
    let first = first.ok_or_else(|| lexer.error(format!("no value starts at byte {offset}")))?;
    let tolerances = tolerances(lexer)?;
    let comparator = lexer.choice(if tolerances.is_empty() { &COMPARATORS } else { &COMPARATORS[..1] })?;
    let mut values = Vec::new();
    while values.is_empty() || lexer.peek().is_some() {
        let index = first + values.len();
        let (within, scalar) = scalars[index % scalars.len()];
        let expected = match (scalar, lexer.number("a value")?) {
            (Scalar::Float(_), value) => Number::Float(value.to_f64()),
            (_, value) => scalar.decode(encode(scalar, value, lexer)?),
        };
        // amber allows a millionth of a percent, which only a double can tell from nothing.
        let least = if scalar == Scalar::Float(64) { Tolerance::relative(1e-8) } else { Tolerance::EXACT };
        let (offset, tolerance) = ((offset / size + index / scalars.len()) * size + within, tolerances.first());
        let tolerance = tolerance.copied().unwrap_or(least);
        values.push(ExpectedValue { offset, scalar, comparator, expected, tolerance, label: None });
    }
    Ok(Condition::Values(Arc::new(values)))
}

fn color(buffer: &Buffer, x: u32, lexer: &mut Lexer) -> Result<Condition> {
    let origin = [x, lexer.whole("a row")?];
    let format = buffer.format.ok_or_else(|| lexer.error("the buffer's type is not a texel format"))?;
    lexer.keyword("SIZE")?;
    let size = [lexer.positive("a width")?, lexer.positive("a height")?];
    let mut channels = [None; 4];
    for channel in &mut channels[..lexer.choice(&[("EQ_RGB", 3), ("EQ_RGBA", 4)])?] {
        *channel = Some(f64::from(f32::from(lexer.whole::<u8>("a channel from 0 to 255")?) / 255.0));
    }
    let tolerance = match tolerances(lexer)?[..] {
        [] => [Tolerance::absolute(0.002); 4],
        [red, green, blue, alpha] => [red, green, blue, alpha],
        [first, ..] => [first; 4],
    };
    Ok(Condition::Color(Color { format, row_length: buffer.extent[0], origin, size, channels, tolerance }))
}

fn tolerances(lexer: &mut Lexer) -> Result<Vec<Tolerance>> {
    let mut tolerances = Vec::new();
    if !lexer.eat("TOLERANCE") {
        return Ok(tolerances);
    }
    let follows = |lexer: &Lexer| lexer.peek().and_then(|word| number(word.trim_end_matches('%'))).is_some();
    while tolerances.is_empty() || tolerances.len() < 4 && follows(lexer) {
        let word = lexer.word("a tolerance")?;
        let bound = lexer.as_number(word.trim_end_matches('%'), "a tolerance")?.to_f64();
        let percent = word.ends_with('%') || lexer.eat("%");
        tolerances.push(if percent { Tolerance::relative(bound / 100.0) } else { Tolerance::absolute(bound) });
    }
    Ok(tolerances)
}

//! The syntax that OBJ files and their material libraries share.

use std::borrow::Cow;
use std::path::Path;

use super::{Mesh, names};
use crate::{Error, Result, file, read_bytes};

pub struct Statement<'t> {
    pub keyword: &'t str,
    /// With any comment, since only the reader of a name can tell that from a part of it, as in `Material #25`.
    pub rest: &'t str,
    /// Whether the file ends here, with no line break.
    pub may_be_cut: bool,
}

/// Calls `each` with every statement, and gives an error its line.
pub fn for_each_statement(path: &Path, mut each: impl FnMut(Statement) -> Result<()>) -> Result<()> {
    let bytes = read_bytes(path, Mesh::MAX_FILE_BYTES)?;
    let mut text = file::text(&bytes).map_err(|cause| Error::in_file(path, cause))?;
    if text.contains(char::REPLACEMENT_CHARACTER) {
        text = names::spelt_out(&bytes).trim_start_matches('\u{feff}').to_owned().into();
    }
    let (mut statement, mut start, mut end) = (String::new(), 0, 0);
    for line in text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' }) {
        end += line.len();
        let line = if line.trim_start().starts_with('#') { "" } else { line.trim() };
        let unfinished = without_comment(line).strip_suffix('\\');
        statement.extend([unfinished.unwrap_or(line), " "]);
        if unfinished.is_some() && end < text.len() {
            continue;
        }
        if let Some((keyword, rest)) =
            statement.split_once(char::is_whitespace).filter(|(keyword, _)| !keyword.is_empty())
        {
            let may_be_cut = end == text.len() && !text.ends_with(['\n', '\r']);
            each(Statement { keyword, rest: rest.trim(), may_be_cut })
                .map_err(|error| Error::at(&path.display().to_string(), &text, start, error))?;
        }
        statement.clear();
        start = end;
    }
    Ok(())
}

pub fn without_comment(text: &str) -> &str {
    let comment = text.match_indices('#').find(|&(at, _)| text[..at].ends_with([' ', '\t']));
    comment.map_or(text, |(at, _)| text[..at].trim_end())
}

/// The words up to any comment.
pub fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    without_comment(text).split_whitespace().take_while(|word| !word.starts_with('#'))
}

/// The numbers in `text`, of which there must be one of the `counts`.
pub fn numbers(text: &str, counts: &[usize]) -> Result<Vec<f32>> {
    read_numbers(text, counts, |_| None)
}

/// The same, but all zeros if one is not finite, as in the normals and coordinates of a face of no area.
pub fn numbers_or_zeros(text: &str, counts: &[usize]) -> Result<Vec<f32>> {
    // Older Microsoft runtimes print `-1.#IND00` and `1.#QNAN0`, and newer ones `-nan(ind)`.
    let text = if text.contains(".#") { Cow::from(text.replace("1.#", "nan")) } else { text.into() };
    let is_not_finite =
        |word: &str| ["nan", "inf"].iter().any(|it| word.to_lowercase().trim_start_matches(['-', '+']).starts_with(it));
    let mut numbers = read_numbers(&text, counts, |word| is_not_finite(word).then_some(f32::NAN))?;
    if numbers.iter().any(|number| number.is_nan()) {
        numbers.fill(0.0);
    }
    Ok(numbers)
}

fn read_numbers(text: &str, counts: &[usize], otherwise: impl Fn(&str) -> Option<f32>) -> Result<Vec<f32>> {
    let number = |word: &str| word.parse().ok().filter(|number: &f32| number.is_finite()).or_else(|| otherwise(word));
    let numbers =
        words(text).map(|word| number(word).ok_or_else(|| Error::new(format!("`{word}` is not a finite number"))));
    let numbers = numbers.collect::<Result<Vec<_>>>()?;
    if !counts.contains(&numbers.len()) {
        return Err(Error::new(format!("expected {} numbers, found {}", counts[0], numbers.len())));
    }
    Ok(numbers)
}
